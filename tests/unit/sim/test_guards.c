/* Each confirmation meets the guards, and nothing is sent or dropped behind a person's back. */
#include "tests/unit/sim/expect.h"

static void
test_a_live_member_stays_until_its_replacement_has_joined(void **state)
{
	static const char *const cases[][2] = { { "server", "remove-member" }, { "talos-rename", "reset" } };

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = sim_at(cases[i][0], "power-on");

		expect_ok(sim_do(sim, "cordon", "server-1", NULL));
		for (int p = 0; p < MOST_PODS; p++) {
			struct fake_pod *pod = &sim->cluster->pods[p];

			if (pod->uid && pod->app != APP_CNI && pod->at == machine("server-1"))
				pod->at = machine("worker-2");
		}
		sim_wait(sim, 5);
		expect_in(sim_do(sim, cases[i][1], "server-1", NULL), "server-7 has not joined yet");
		expect_trace("cordon server-1");
		sim_free(sim);
	}
}

static void
test_a_drain_that_is_taken_up_again_meets_its_guards(void **state)
{
	struct sim *sim = sim_new("other-drain");

	expect_ok(sim_propose(sim, REQUEST_VERB, "drain", "worker-1", NULL));
	expect_ok(sim_confirm(sim));
	while (!strstr(sim_trace(sim), "evict"))
		sim_tick(sim, 50);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	cluster_set_faults(sim->cluster, machine("worker-2"), FAULT_CNI);
	sim_wait(sim, 60);
	sim_trace(sim);
	expect_in(sim_do(sim, "drain", "worker-1", NULL), "pods-healthy");
	expect_trace("");
	sim_free(sim);
}

static void
test_a_power_off_that_is_taken_up_again_needs_an_empty_node(void **state)
{
	struct sim *sim = sim_at("worker", "power-off");

	cluster_set_faults(sim->cluster, machine("worker-1"), FAULT_DEAF);
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 10);
	expect_trace("shutdown worker-1");
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	pods_deploy(sim->cluster, APP_SCRATCH, machine("worker-1"));
	sim_wait(sim, 150);
	expect_ok(sim_resume(sim));
	expect_in(sim_do(sim, "power-off", "worker-1", NULL), "still runs there");
	expect_trace("");
	sim_free(sim);
}

static void
test_an_effect_waiting_for_the_disk_ends_with_its_action(void **state)
{
	struct sim *sim = sim_at("worker", "drain");
	const struct run *run = core_run(sim->core);
	uint64_t before = run->last_effect_id;

	expect_ok(sim_start_step(sim));
	while (run->last_effect_id == before)
		sim_tick(sim, 50);

	uint64_t eviction = run->last_effect_id;

	expect(run_sender_is_running(run, eviction));
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	expect_ok(sim_confirm(sim));
	expect(run_active(run) && !run_sender_is_running(run, eviction));
	sim_free(sim);
}

static void
test_a_kill_after_a_halt_leaves_no_reply_awaited(void **state)
{
	struct sim *sim = sim_new("other-drain");

	sim->network.effect_ms = 5000;
	expect_ok(sim_propose(sim, REQUEST_VERB, "cordon", "worker-1", NULL));
	expect_ok(sim_confirm(sim));
	while (!sim->in_flight.len)
		sim_tick(sim, 1);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_restart(sim, false);
	sim_wait(sim, 30);
	expect_ok(sim_do(sim, "cordon", "worker-1", NULL));
	expect_machine("worker-1", "ready, cordoned");
	sim_free(sim);
}

/* As a window of many workers makes it, with an uncordon for each that waits its turn. */
static void
replay_long_rollback(struct sim *sim, int calls, bool rescue_only)
{
	struct record record = { .type = RECORD_ROLLBACK, .at_ms = sim->cluster->now_ms };

	record_set_text(&record, FIELD_REPLACEMENT, "worker-1");
	record_set_flag(&record, rescue_only ? FIELD_RESCUE_ONLY : FIELD_REMOVES_NEW, true);
	for (int i = 1; i <= calls; i++)
		record_add_entry(&record, FIELD_PLAN, pool_printf(&record.pool, "%d", i),
		                 i < calls ? "uncordon old/worker-1" : "power-off new/worker-3");
	core_replay(sim->core, &record);
	pool_fini(&record.pool);
}

static void
test_a_long_rollback_keeps_every_call(void **state)
{
	struct sim *sim = sim_at("worker", "join");

	replay_long_rollback(sim, 100, false);
	expect(core_run(sim->core)->latest->rollback.calls.len == 100);
	expect(sim_view(sim)->step_count == COUNT(sim_view(sim)->steps));
	sim->oracle.calls_left = 100;
	expect_ok(sim_settle(sim));
	expect_trace("shutdown worker-3");
	sim_free(sim);
}

static void
test_a_rescue_remembers_that_the_new_machine_was_leaving(void **state)
{
	struct sim *sim = sim_at("worker", "join");

	replay_long_rollback(sim, 1, false);
	replay_long_rollback(sim, 1, true);
	expect(core_run(sim->core)->latest->rollback.removes_new);
	sim_free(sim);
}

static void
test_a_key_from_an_earlier_stop_does_not_answer_the_next(void **state)
{
	struct sim *sim = sim_at("worker", "cordon");
	uint64_t plans[2];

	for (size_t i = 0; i < COUNT(plans); i++) {
		cluster_set_faults(sim->cluster, machine("worker-3"), 0);
		sim_wait(sim, 30);
		if (i)
			expect_ok(sim_resume(sim));
		cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_CNI);
		sim_wait(sim, 900);
		expect(sim_view(sim)->banner.standing == STANDING_STOPPED);
		plans[i] = sim_view(sim)->banner.plan_id;
	}
	expect(plans[0] != plans[1]);
	expect(!sim_request(sim, &(struct request){ .kind = REQUEST_ROLLBACK, .id = plans[0] }));
	expect(sim_view(sim)->proposal.id && !core_run(sim->core)->latest->rollback.active);
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_live_member_stays_until_its_replacement_has_joined),
		cmocka_unit_test(test_a_drain_that_is_taken_up_again_meets_its_guards),
		cmocka_unit_test(test_a_power_off_that_is_taken_up_again_needs_an_empty_node),
		cmocka_unit_test(test_an_effect_waiting_for_the_disk_ends_with_its_action),
		cmocka_unit_test(test_a_kill_after_a_halt_leaves_no_reply_awaited),
		cmocka_unit_test(test_a_key_from_an_earlier_stop_does_not_answer_the_next),
		cmocka_unit_test(test_a_long_rollback_keeps_every_call),
		cmocka_unit_test(test_a_rescue_remembers_that_the_new_machine_was_leaving),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
