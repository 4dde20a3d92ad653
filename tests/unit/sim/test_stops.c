/* Stops latch, one operator works at a time, and rescue is never locked out. */
#include "tests/unit/sim/expect.h"

static struct sim *
stopped_on_csi(void)
{
	struct sim *sim = sim_at("worker", "power-off");

	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_CSI);
	sim_wait(sim, 25);
	expect_standing("STOP");
	expect_in(sim_view(sim)->banner.headline, "csi on worker-3");
	return sim;
}

static void
test_a_stop_outlasts_its_cause_and_a_restart(void **state)
{
	struct sim *sim = stopped_on_csi();

	expect_in(sim_resume(sim), "the cause has not cleared");
	cluster_set_faults(sim->cluster, machine("worker-3"), 0);
	for (int politely = 0; politely < 2; politely++) {
		sim_restart(sim, politely);
		sim_wait(sim, 30);
		expect_standing("STOP");
		expect_in(sim_do(sim, "power-off", "worker-1", NULL), "is stopped");
	}
	expect_trace("");
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_an_unmet_gate_pauses_between_two_evictions(void **state)
{
	struct sim *sim = sim_at("worker", "drain");

	expect_ok(sim_start_step(sim));
	sim_wait(sim, 1);
	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_CNI);
	sim_wait(sim, 10);
	expect_standing("PAUSED");
	expect_trace("evict db-0, evict web-1");
	cluster_set_faults(sim->cluster, machine("worker-3"), 0);
	expect_ok(sim_settle(sim));
	expect_trace("evict web-2");
	sim_free(sim);
}

static void
test_a_waiver_lifts_a_stop_but_never_quorum(void **state)
{
	struct sim *sim = stopped_on_csi();

	expect_ok(sim_do(sim, "waive", "worker-3", "csi"));
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);

	sim = sim_at("server", "remove-member");
	cluster_set_faults(sim->cluster, machine("server-3"), FAULT_ETCD);
	expect_ok(sim_do(sim, "waive", NULL, "etcd-health"));
	expect_in(sim_do(sim, "waive", "server-1", "etcd-quorum"), "cannot be waived");
	expect_in(sim_do(sim, "remove-member", "server-1", NULL), "server-3");
	expect_in(sim_do(sim, "power-off", "server-1", NULL), "server-3");
	expect_trace("");
	sim_free(sim);
}

static void
test_stale_facts_pass_nothing(void **state)
{
	struct sim *sim = sim_at("worker", "join");

	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_SLOW);
	expect_in(sim_run_to(sim, NULL), "worker-3");
	expect_standing("STOP");
	expect_trace("");
	sim_free(sim);
}

static void
test_rescue_ignores_the_stop_and_the_lease(void **state)
{
	struct sim *sim = stopped_on_csi();

	str_set(sim->cluster->lease.holder, "rival");
	cluster_switch_power(sim->cluster, machine("worker-1"), false);
	sim_wait(sim, 3);
	expect_ok(sim_do(sim, "uncordon", "worker-1", NULL));
	sim->cluster->api_frozen = true;
	sim_restart(sim, false);
	sim_wait(sim, 2);
	expect_ok(sim_do(sim, "power-on", "worker-1", NULL));
	expect_trace("uncordon worker-1, power-on worker-1");
	expect_standing("STOP");
	sim_free(sim);
}

static void
test_a_second_window_waits_for_an_open_replacement(void **state)
{
	struct sim *first = sim_at("worker", "drain"), *sim = sim_new_peer(first, "other-drain");

	expect_in(sim_do(sim, "cordon", "worker-2", NULL), "first@bastion holds the Lease");
	/* Nor does a crash let it in. */
	sim_free(first);
	sim_wait(sim, 60);
	expect_in(sim_do(sim, "cordon", "worker-2", NULL), "holds the Lease for tonight/worker-1");
	expect_machine("worker-2", "ready");
	sim_free(sim);
}

static void
test_a_lease_that_was_released_is_taken_again(void **state)
{
	struct sim *sim = sim_at("drain", "drain");

	expect_ok(sim_start_step(sim));
	while (progress_is_open(core_run(sim->core)->latest))
		sim_wait(sim, 1);
	/* The release is made, and its reply is late. */
	sim->network.read_ms = 4000;
	sim_tick(sim, 1);
	expect(!*sim->cluster->lease.holder);
	EACH (reader, &sim->readers)
		reader->ends_ms = reader->feed->source == SOURCE_LEASE ? sim->cluster->now_ms + 3000 : 0;
	sim->network.read_ms = 0;
	expect_ok(sim_do(sim, "cordon", "worker-2", NULL));
	expect_machine("worker-2", "ready, cordoned");
	sim_free(sim);
}

static void
test_a_full_disk_refuses_the_change(void **state)
{
	struct sim *sim = sim_at("worker", "cordon");

	sim_fill_disk(sim, true);
	expect_in(sim_do(sim, "cordon", "worker-1", NULL), "the disk is full");
	expect_trace("");
	sim_fill_disk(sim, false);
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_a_failed_command_stops_and_is_undone(void **state)
{
	struct sim *sim = sim_new("failing-hook");

	expect_in(sim_run_to(sim, NULL), "exit status 1");
	expect_standing("STOP");
	expect_ok(sim_roll_back(sim));
	expect_trace("cordon worker-1, uncordon worker-1, clear page");
	sim_free(sim);
}

static void
test_a_dialog_does_not_outlast_its_replacement(void **state)
{
	struct sim *sim = sim_at("worker", "delete-node");

	expect_ok(sim_start_step(sim));
	while (run_active(core_run(sim->core)))
		sim_wait(sim, 1);
	expect_ok(sim_propose(sim, REQUEST_VERB, "cordon", "worker-3", NULL));
	sim_wait(sim, 5);
	expect_in(sim_confirm(sim), "nothing is proposed");
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_a_resume_just_before_the_finish_reads_the_last_gates_again(void **state)
{
	struct checkpoints checkpoints = { 0 };
	struct sim *whole = sim_at("worker", "delete-node"), *sim = whole;

	sim_collect(whole, &checkpoints);
	expect_ok(sim_run_to(whole, NULL));
	EACH (checkpoint, &checkpoints) {
		if (sim == whole && whole->journal.at[checkpoint->records - 1].type == RECORD_PASS)
			sim = sim_restore(checkpoint, false);
	}
	expect(sim != whole);
	expect_standing("HALTED");
	cluster_switch_power(sim->cluster, machine("worker-3"), false);
	sim_wait(sim, 15);
	expect_ok(sim_resume(sim));
	sim_wait(sim, 60);
	expect_standing("STOP");
	sim_free(sim);
	sim_free(whole);
	vec_fini(&checkpoints);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_stop_outlasts_its_cause_and_a_restart),
		cmocka_unit_test(test_an_unmet_gate_pauses_between_two_evictions),
		cmocka_unit_test(test_a_waiver_lifts_a_stop_but_never_quorum),
		cmocka_unit_test(test_stale_facts_pass_nothing),
		cmocka_unit_test(test_rescue_ignores_the_stop_and_the_lease),
		cmocka_unit_test(test_a_second_window_waits_for_an_open_replacement),
		cmocka_unit_test(test_a_lease_that_was_released_is_taken_again),
		cmocka_unit_test(test_a_full_disk_refuses_the_change),
		cmocka_unit_test(test_a_failed_command_stops_and_is_undone),
		cmocka_unit_test(test_a_dialog_does_not_outlast_its_replacement),
		cmocka_unit_test(test_a_resume_just_before_the_finish_reads_the_last_gates_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
