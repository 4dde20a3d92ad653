/* A Node counts as Ready only with the boot that followed its power cycle. */
#include "tests/unit/sim/scripted.h"

static void
test_node_ready_needs_the_boot_that_followed_a_power_cycle(void **state)
{
	for (int by_hand = 0; by_hand < 2; by_hand++) {
		struct sim *sim = begin(ONE("./own.yaml", OLD("worker-1", "")),
		                        LEAVE "- {do: power-off, node: old}\n- {do: power-on, node: old}\n"
		                              "- {await: [node-ready], node: old}\n");
		int m = machine("worker-1");

		expect_ok(sim_run_to(sim, "power-on"));
		/* Nothing but the journal can then tell which boot the Node reports. */
		world_set_faults(sim->world, m, FAULT_SSH);
		sim->world->machines[m].enabled = false;
		if (by_hand)
			world_switch_power(sim->world, m, true);
		expect_ok(sim_start_step(sim));
		for (int i = 0; i < 20; i++) {
			sim->world->nodes[m].ready = ANSWER_YES;
			sim->world->machines[m].heartbeat_ms = sim->world->now_ms;
			sim_wait(sim, 1);
		}
		expect_in(sim_view(sim)->banner.headline, "has not reported since the machine booted");
		sim->world->machines[m].enabled = true;
		world_start_unit(sim->world, m);
		expect_ok(sim_run_to(sim, NULL));
		sim_free(sim);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_node_ready_needs_the_boot_that_followed_a_power_cycle),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
