/* How far an operator's decisions reach, and the window's end. */
#include "tests/unit/sim/expect.h"

static void
test_a_waiver_ends_with_its_try(void **state)
{
	struct sim *sim = sim_new("worker");

	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_CSI);
	expect_ok(sim_run_to(sim, "join"));
	expect_ok(sim_do(sim, "waive", "worker-3", "csi"));
	expect_ok(sim_run_to(sim, "cordon"));
	expect_ok(sim_roll_back(sim));
	expect(sim_run_to(sim, "cordon") != NULL);
	expect_standing("STOP");
	expect_in(sim_view(sim)->banner.headline, "csi on worker-3");
	expect(sim_view(sim)->override_count == 1);
	sim_free(sim);
}

static void
test_a_later_rollback_leaves_what_was_abandoned(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	expect_ok(sim_run_to(sim, "cordon-others"));
	expect_ok(sim_do(sim, "abandon", NULL, NULL));
	expect_ok(sim_run_to(sim, "join"));
	sim_trace(sim);
	expect_ok(sim_roll_back(sim));
	expect_trace("shutdown worker-4");
	sim_free(sim);
}

static void
test_the_end_of_the_window_is_estimated_from_the_steps_so_far(void **state)
{
	struct sim *sim = sim_new("avoid-others");
	struct window *window = (struct window *)scenario_window(scenario_find("avoid-others"));
	int64_t began_ms = sim->cluster->now_ms;

	window->ends_ms = began_ms + SECONDS(1);
	expect(!strstr(sim_view(sim)->banner.note, "are left"));
	expect_ok(sim_run_to(sim, NULL));
	expect_in(sim_view(sim)->banner.note, "the window has closed");

	int64_t took_ms = sim->cluster->now_ms - began_ms;

	window->ends_ms = sim->cluster->now_ms + 2 * took_ms;
	expect(!strstr(sim_view(sim)->banner.note, "are left"));
	window->ends_ms = sim->cluster->now_ms + took_ms;
	expect_in(sim_view(sim)->banner.note, "are left, but finishing and rolling back would take about");
	window->ends_ms = 0;
	sim_free(sim);
}

static void
test_the_latest_to_be_deferred_goes_last(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	for (int i = 0; i < 4; i++) {
		expect(sim_view(sim)->replacement == 1 + i % 2);
		expect_ok(sim_do(sim, "defer", NULL, NULL));
		sim_wait(sim, 1);
	}
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_waiver_ends_with_its_try),
		cmocka_unit_test(test_a_later_rollback_leaves_what_was_abandoned),
		cmocka_unit_test(test_the_latest_to_be_deferred_goes_last),
		cmocka_unit_test(test_the_end_of_the_window_is_estimated_from_the_steps_so_far),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
