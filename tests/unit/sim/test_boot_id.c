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
		cluster_set_faults(sim->cluster, m, FAULT_SSH);
		sim->cluster->machines[m].enabled = false;
		if (by_hand)
			cluster_switch_power(sim->cluster, m, true);
		expect_ok(sim_start_step(sim));
		for (int i = 0; i < 20; i++) {
			sim->cluster->nodes[m].ready = ANSWER_YES;
			sim->cluster->machines[m].heartbeat_ms = sim->cluster->now_ms;
			sim_wait(sim, 1);
		}
		expect_in(sim_view(sim)->banner.headline, "has not reported since the machine booted");
		sim->cluster->machines[m].enabled = true;
		cluster_start_unit(sim->cluster, m);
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
