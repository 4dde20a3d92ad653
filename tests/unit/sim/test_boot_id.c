/* These test what a machine's power and boot tell, and how often they are read. */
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

/* Returns how often the machine's power is read in a minute. The fact must stay fresh throughout. */
static int
power_reads(struct sim *sim, size_t index)
{
	const struct context *context = core_context(sim->core, core_focus(sim->core));
	const struct feed *feed =
		store_feed(&sim->store, SOURCE_POWER, context_machine_at(context, index)->target.id.text);
	int reads = 0;

	for (int i = 0; i < 60; i++) {
		int64_t seen_ms = feed->seen_ms;

		sim_wait(sim, 1);
		reads += feed->seen_ms != seen_ms;
		expect(feed_fresh(feed, sim->cluster->now_ms));
	}
	return reads;
}

static void
test_parked_and_retired_vms_are_read_rarely(void **state)
{
	enum {
		FIRST_OLD,
		FIRST_NEW,
		SECOND_OLD,
		SECOND_NEW
	};
	struct sim *sim =
		begin("replacements: [{runbook: rke2-worker, " PAIR
	              "}, {runbook: rke2-worker, " OLD("worker-2", "") ", " NEW("worker-4", "24", "") "}]\n",
	              NULL);

	sim_wait(sim, 5);
	expect(power_reads(sim, FIRST_NEW) == 30);
	expect(power_reads(sim, SECOND_OLD) == 30);
	expect(power_reads(sim, SECOND_NEW) == 2);
	expect_ok(sim_run_to(sim, NULL));
	sim_wait(sim, 5);
	expect(power_reads(sim, FIRST_OLD) == 2);
	expect(power_reads(sim, SECOND_NEW) == 30);

	/* No step starts on the strength of an old read. */
	sim_trace(sim);
	cluster_switch_power(sim->cluster, machine("worker-1"), true);
	expect_in(sim_run_to(sim, "join"), "runs again");
	expect_trace("");
	sim_free(sim);
}

static void
test_a_slow_power_source_stays_fresh_until_it_falls_silent(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	sim->network.power_ms = SECONDS(16);
	sim_wait(sim, 20);
	expect(power_reads(sim, 0) >= 3);

	const struct context *context = core_context(sim->core, core_focus(sim->core));
	const struct feed *feed = store_feed(&sim->store, SOURCE_POWER, context->old->target.id.text);

	sim->network.power_ms = MINUTES(60);
	sim_wait(sim, 16 + 48);
	expect(!feed_fresh(feed, sim->cluster->now_ms));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_node_ready_needs_the_boot_that_followed_a_power_cycle),
		cmocka_unit_test(test_a_slow_power_source_stays_fresh_until_it_falls_silent),
		cmocka_unit_test(test_parked_and_retired_vms_are_read_rarely),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
