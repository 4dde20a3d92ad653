/* A surge leaves no gap and no orphan, however its drain ends; and the downtime that is recorded is true. */
#include "tests/unit/sim/expect.h"

static int
count_released(const struct sim *sim)
{
	int count = 0;

	EACH_POD (pod, sim->cluster)
		count += pod->released && !pod->deleting;
	return count;
}

static struct sim *
sim_in_surge(const char *scenario)
{
	struct sim *sim = sim_at(scenario, "drain");

	expect_ok(sim_start_step(sim));
	for (int i = 0; i < 100 && !count_released(sim); i++)
		sim_tick(sim, 100);
	expect(count_released(sim));
	return sim;
}

static const char *
closing_downtime(const struct sim *sim)
{
	const char *text = NULL;

	EACH (record, &sim->journal)
		text = str_or(record_text(record, FIELD_DOWNTIME), text);
	return text;
}

static void
test_only_the_pods_that_need_it_have_a_surge(void **state)
{
	struct sim *sim = sim_at("surge", "drain");

	expect_ok(sim_run_to(sim, NULL));

	const char *trace = sim_trace(sim);

	expect_in(trace, "release-pod solo-1");
	expect_in(trace, "release-pod door-1");
	expect(!strstr(trace, "release-pod fleet") && !strstr(trace, "restore-pod"));
	expect(str_eq(closing_downtime(sim), "Downtime: 0s for 3 Services"));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_surges_stay_within_max_surge(void **state)
{
	struct sim *sim = sim_in_surge("surge-all");
	int most = 0;

	while (sim_view(sim)->busy) {
		int live = 0;

		EACH_POD (pod, sim->cluster)
			live += pod->app == APP_FLEET && !pod->deleting;
		most = MAX(most, live);
		sim_tick(sim, 100);
	}
	expect(most == 5 && sim->cluster->apps[APP_FLEET].fewest_ready == 3);
	sim_free(sim);
}

static void
test_a_halt_or_a_rollback_at_any_moment_leaves_no_orphan_and_no_gap(void **state)
{
	for (int round = 0; round < 240; round++) {
		struct sim *sim = sim_at(round % 2 ? "surge" : "surge-all", "drain");
		int way = round / 2 % 3;

		sim->random = (uint64_t)round;
		sim->network = (struct network){ 300, 1500, 1500, round % 5 ? 0 : 30 };
		expect_ok(sim_start_step(sim));
		for (int i = 0; i < round / 6; i++)
			sim_tick(sim, 300);
		if (way == 0) {
			expect_ok(sim_roll_back(sim));
		} else {
			expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
			sim_wait(sim, way == 1 ? 30 : 0);
			expect(way == 2 || !count_released(sim));
			expect_ok(sim_resume(sim));
			expect_ok(sim_run_to(sim, NULL));
		}
		sim_wait(sim, 20);
		expect(!count_released(sim));
		expect(sim->cluster->apps[APP_SOLO].fewest_ready == 1 &&
		       sim->cluster->apps[APP_DOOR].fewest_ready == 1);
		expect(sim->cluster->apps[APP_FLEET].fewest_ready >= (round % 2 ? 1 : 3));
		sim_free(sim);
	}
}

static void
test_a_successor_that_cannot_start_never_costs_the_old_pod(void **state)
{
	struct sim *sim = sim_new("door");

	sim->cluster->apps[APP_DOOR].cannot_start = true;
	for (int tries = 0; tries < 2; tries++) {
		expect_in(sim_run_to(sim, NULL), "no successor served within 30s (ImagePullBackOff)");
		sim_wait(sim, 3);
		expect(!count_released(sim) && pods_on(sim->cluster, APP_DOOR, machine("worker-1")) == 1);
		expect_ok(sim_resume(sim));
	}
	sim->cluster->apps[APP_DOOR].cannot_start = false;
	expect_ok(sim_run_to(sim, NULL));
	expect(sim->cluster->apps[APP_DOOR].fewest_ready == 1);
	sim_free(sim);
}

static void
test_a_failed_surge_never_turns_into_an_outage_unasked(void **state)
{
	struct sim *sim = sim_new("door");

	sim->cluster->apps[APP_DOOR].cannot_start = true;
	expect_in(sim_run_to(sim, NULL), "has failed");
	sim->cluster->may_not_patch_pods = true;
	sim_wait(sim, 10);
	expect_ok(sim_resume(sim));
	expect_in(sim_run_to(sim, NULL), "may never start, since none did in its surge");
	expect(sim->cluster->apps[APP_DOOR].fewest_ready == 1);
	sim_free(sim);
}

static void
test_a_waiver_lets_a_pod_go_whose_successor_needs_its_lock(void **state)
{
	struct sim *sim = sim_new("door");

	sim->cluster->apps[APP_DOOR].needs_lock = true;
	expect_in(sim_run_to(sim, NULL), "waive drain-forecast to evict it without a surge");
	expect_ok(sim_do(sim, "waive", "worker-1", "drain-forecast"));
	sim_wait(sim, 3);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect(sim->cluster->history.outage_shown[APP_DOOR]);
	expect_in(closing_downtime(sim), "for shop/door");
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_without_a_surge_the_outage_is_named_and_measured(void **state)
{
	for (int denied = 0; denied < 2; denied++) {
		struct sim *sim = sim_new(denied ? "door" : "surge-never");

		sim->cluster->may_not_patch_pods = denied;
		sim_wait(sim, 5);
		expect_ok(sim_run_to(sim, NULL));
		expect(!strstr(sim_trace(sim), "release-pod") &&
		       sim->cluster->history.outage_shown[APP_DOOR]);

		const struct downtime *downtime = &core_run(sim->core)->latest->downtime;

		expect(downtime->down_ms >= SECONDS(1) && downtime->down_ms <= SECONDS(3) &&
		       !downtime->unknown_ms);
		sim_free(sim);
	}
}

static void
test_a_crash_leaves_a_pod_that_is_named_and_then_put_back(void **state)
{
	struct sim *sim = sim_in_surge("door");
	struct verdicts verdicts;
	bool named = false;

	sim_restart(sim, false);
	sim_wait(sim, 20);
	core_check(sim->core, &verdicts);
	EACH (row, &verdicts)
		named |= strstr(row->reason, "shop/door-1 is left outside its ReplicaSet") != NULL;
	vec_fini(&verdicts);
	expect(named && count_released(sim) == 1);
	expect_ok(sim_do(sim, "abandon", NULL, "not tonight"));
	sim_wait(sim, 2);
	expect(!count_released(sim) && sim->cluster->apps[APP_DOOR].fewest_ready == 1);
	sim_free(sim);
}

static void
test_a_gap_in_the_watch_is_never_zero(void **state)
{
	for (int crashes = 0; crashes < 2; crashes++) {
		struct sim *sim = sim_in_surge("door");

		if (crashes)
			sim_restart(sim, false);
		sim->cluster->api_frozen = !crashes;
		sim_wait(sim, 8);
		sim->cluster->api_frozen = false;
		sim_wait(sim, 2);
		expect_ok(sim_resume(sim));
		if (progress_is_open(core_run(sim->core)->latest))
			expect_ok(sim_run_to(sim, NULL));
		expect_in(closing_downtime(sim), "Downtime: unknown");
		sim_free(sim);
	}
}

static void
test_a_waiver_from_before_the_surge_does_not_cover_its_failure(void **state)
{
	struct sim *sim = sim_at("door", "drain");

	expect_ok(sim_do(sim, "waive", "worker-1", "drain-forecast"));
	sim->cluster->apps[APP_DOOR].cannot_start = true;
	expect_in(sim_run_to(sim, NULL), "has failed");
	sim_wait(sim, 3);
	sim->cluster->apps[APP_DOOR].cannot_start = false;
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect(sim->cluster->apps[APP_DOOR].fewest_ready == 1);
	sim_free(sim);
}

static void
test_an_idle_console_leaves_a_later_surge_of_the_same_pod_alone(void **state)
{
	struct sim *sim = sim_in_surge("door");

	sim->cluster->apps[APP_DOOR].cannot_start = true;
	expect_ok(sim_roll_back(sim));
	EACH_POD (pod, sim->cluster)
		pod->released = str_eq(pod->name, "door-1");
	sim_wait(sim, 20);
	expect(count_released(sim) == 1);
	sim_free(sim);
}

static void
test_a_pod_that_cannot_be_put_back_is_named(void **state)
{
	struct sim *sim = sim_in_surge("door");

	sim->cluster->api_frozen = true;
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 10);
	expect_in(core_surges_left(sim->core), "shop/door-1 is left outside its ReplicaSet");
	sim->cluster->api_frozen = false;
	sim_wait(sim, 10);
	expect(!core_surges_left(sim->core) && !count_released(sim));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_pods_that_need_it_have_a_surge),
		cmocka_unit_test(test_surges_stay_within_max_surge),
		cmocka_unit_test(test_a_halt_or_a_rollback_at_any_moment_leaves_no_orphan_and_no_gap),
		cmocka_unit_test(test_a_successor_that_cannot_start_never_costs_the_old_pod),
		cmocka_unit_test(test_a_failed_surge_never_turns_into_an_outage_unasked),
		cmocka_unit_test(test_a_waiver_lets_a_pod_go_whose_successor_needs_its_lock),
		cmocka_unit_test(test_without_a_surge_the_outage_is_named_and_measured),
		cmocka_unit_test(test_a_crash_leaves_a_pod_that_is_named_and_then_put_back),
		cmocka_unit_test(test_a_gap_in_the_watch_is_never_zero),
		cmocka_unit_test(test_a_waiver_from_before_the_surge_does_not_cover_its_failure),
		cmocka_unit_test(test_an_idle_console_leaves_a_later_surge_of_the_same_pod_alone),
		cmocka_unit_test(test_a_pod_that_cannot_be_put_back_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
