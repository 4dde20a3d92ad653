/* Stops latch, rescue is never locked out, and a change that is still on its way is not forgotten. */
#include "tests/unit/sim/expect.h"

static struct sim *
sim_at(const char *plot, const char *action)
{
	struct sim *sim = sim_new(plot);

	expect_ok(sim_run_to(sim, action));
	sim_trace(sim);
	return sim;
}

static struct sim *
stopped_on_csi(void)
{
	struct sim *sim = sim_at("worker", "power-off");

	world_set_faults(sim->world, machine("worker-3"), FAULT_CSI);
	sim_wait(sim, 25);
	expect_standing("STOP");
	expect_in(sim_view(sim)->banner.headline, "csi on worker-3");
	return sim;
}

/* Starts the next step, and returns once its change has been sent and has not arrived. */
static void
send_next(struct sim *sim)
{
	expect_ok(sim_start_step(sim));
	for (int i = 0; i < 5 && !sim->flights.len; i++)
		sim_wait(sim, 1);
	expect(sim->flights.len == 1);
}

static void
test_a_stop_outlasts_its_cause_and_a_restart(void **state)
{
	struct sim *sim = stopped_on_csi();

	expect_in(sim_resume(sim), "the cause has not cleared");
	world_set_faults(sim->world, machine("worker-3"), 0);
	for (int politely = 0; politely < 2; politely++) {
		sim_restart(sim, politely);
		sim_wait(sim, 30);
		expect_standing("STOP");
		expect_in(sim_do(sim, "power-off", "worker-1", NULL), "is stopped");
	}
	expect_trace("");
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(amiss_when_finished(sim));
	sim_free(sim);
}

static void
test_an_unmet_gate_pauses_between_two_evictions(void **state)
{
	struct sim *sim = sim_at("worker", "drain");

	expect_ok(sim_start_step(sim));
	sim_wait(sim, 1);
	world_set_faults(sim->world, machine("worker-3"), FAULT_CNI);
	sim_wait(sim, 10);
	expect_standing("PAUSED");
	expect_trace("evict db-0, evict web-1");
	world_set_faults(sim->world, machine("worker-3"), 0);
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
	world_set_faults(sim->world, machine("server-3"), FAULT_ETCD);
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

	world_set_faults(sim->world, machine("worker-3"), FAULT_SLOW);
	expect_in(sim_run_to(sim, NULL), "worker-3");
	expect_standing("STOP");
	expect_trace("");
	sim_free(sim);
}

static void
test_rescue_ignores_the_stop_and_the_lease(void **state)
{
	struct sim *sim = stopped_on_csi();

	str_set(sim->world->lease.holder, "rival");
	world_switch_power(sim->world, machine("worker-1"), false);
	sim_wait(sim, 3);
	expect_ok(sim_do(sim, "uncordon", "worker-1", NULL));
	sim->world->api_frozen = true;
	sim_restart(sim, false);
	sim_wait(sim, 2);
	expect_ok(sim_do(sim, "power-on", "worker-1", NULL));
	expect_trace("uncordon worker-1, power-on worker-1");
	expect_standing("STOP");
	sim_free(sim);
}

static void
test_a_rollback_first_restores_quorum(void **state)
{
	struct sim *sim = sim_at("server-takeover", "remove-member");

	world_set_faults(sim->world, machine("server-2"), FAULT_HUNG);
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->banner.headline, "lost its quorum");
	expect_ok(sim_roll_back(sim));
	sim_wait(sim, 5);
	expect_trace("shutdown new/server-1, power-on server-1");
	expect(world_has_quorum(sim->world));
	sim_free(sim);
}

static void
test_a_takeover_that_was_swapped_back_keeps_the_old_member(void **state)
{
	struct sim *sim = sim_at("server-takeover", "remove-member");

	world_set_faults(sim->world, machine("server-2"), FAULT_HUNG);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	world_set_faults(sim->world, machine("server-2"), 0);
	sim_wait(sim, 60);
	expect_in(sim_do(sim, "remove-member", "server-1", NULL), "the new machine must be on");
	/* The rescue did not wait for the old node, so the rollback must. */
	world_set_faults(sim->world, machine("server-1"), FAULT_NOT_READY);
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->banner.way_back, "enable and uncordon the old server-1");
	world_set_faults(sim->world, machine("server-1"), 0);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_ok(amiss_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_first_start_without_quorum_finds_the_member_to_power_on(void **state)
{
	struct sim *sim = sim_new("server");

	world_set_faults(sim->world, machine("server-2"), FAULT_HUNG);
	world_switch_power(sim->world, machine("server-1"), false);
	sim_restart(sim, true);
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->banner.headline, "lost its quorum: power on server-1");
	expect_ok(sim_roll_back(sim));
	sim_wait(sim, 5);
	expect(world_has_quorum(sim->world));
	sim_free(sim);
}

static void
test_a_stuck_learner_rolls_back_to_three_voters(void **state)
{
	struct sim *sim = sim_new("server");

	world_set_faults(sim->world, machine("server-7"), FAULT_LEARNER);
	expect_in(sim_run_to(sim, NULL), "server-7");
	expect_machine("server-7", "on, learner");
	expect_ok(sim_roll_back(sim));
	expect_ok(amiss_when_rolled_back(sim));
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
	sim->pace.read_ms = 4000;
	sim_tick(sim, 1);
	expect(!*sim->world->lease.holder);
	EACH (reader, &sim->readers)
		reader->ends_ms = reader->feed->source == SOURCE_LEASE ? sim->world->now_ms + 3000 : 0;
	sim->pace.read_ms = 0;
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
	expect_ok(amiss_when_finished(sim));
	sim_free(sim);
}

static void
test_a_rollback_waits_for_a_change_on_its_way(void **state)
{
	static const char *const actions[] = { "power-on", "join", "cordon", "power-off", "delete-node" };

	for (size_t i = 0; i < COUNT(actions); i++) {
		struct sim *sim = sim_at("worker", actions[i]);

		send_next(sim);
		sim->flights.at[0].lands_ms += SECONDS(8);
		expect_ok(sim_roll_back(sim));
		sim_wait(sim, 20);
		expect_ok(amiss_when_rolled_back(sim));
		sim_free(sim);
	}
}

static void
test_a_removal_that_never_arrived_leaves_the_way_back(void **state)
{
	struct sim *sim = sim_at("server-takeover", "remove-member");

	send_next(sim);
	sim->flights.len = 0;
	sim_restart(sim, false);
	sim_wait(sim, 1);
	expect_in(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL), "not known yet");
	expect_ok(sim_roll_back(sim));
	expect_ok(amiss_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_rollback_powers_off_a_twin_that_someone_started(void **state)
{
	struct sim *sim = sim_at("worker-takeover", "power-on");

	world_switch_power(sim->world, machine("new/worker-1"), true);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_trace("shutdown new/worker-1, power-on worker-1, uncordon worker-1");
	sim_free(sim);
}

static void
test_an_interrupted_command_without_a_check_asks(void **state)
{
	struct sim *sim = sim_at("blind-hook", "page");

	send_next(sim);
	sim_restart(sim, false);
	sim_wait(sim, 2);
	/* Another action in between must not make it look new. */
	expect_ok(sim_do(sim, "uncordon", "worker-1", NULL));
	expect_ok(sim_resume(sim));
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->proposal.consents[0].text, "may have run already");
	expect_trace("set page, uncordon worker-1");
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
test_a_rollback_leaves_another_s_cordon(void **state)
{
	struct sim *sim = sim_new("drain");

	world_set_cordon(sim->world, machine("worker-1"), true);
	expect_ok(sim_run_to(sim, "drain"));
	expect_ok(sim_do(sim, "drain", "worker-1", NULL));
	sim_roll_back(sim);
	expect_machine("worker-1", "ready, cordoned");
	sim_free(sim);
}

static void
test_a_change_that_someone_reverted_is_made_again(void **state)
{
	struct sim *sim = sim_at("worker", "power-on");

	send_next(sim);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 1);
	world_switch_power(sim->world, machine("worker-3"), false);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, "join"));
	expect_trace("power-on worker-3, power-on worker-3");
	sim_free(sim);
}

static void
test_an_undo_waits_for_its_command(void **state)
{
	struct sim *sim = sim_at("hooks", "dns");

	send_next(sim);
	sim->flights.at[0].lands_ms += SECONDS(8);
	expect_ok(sim_roll_back(sim));
	expect_trace("set dns, clear dns, shutdown worker-3");
	sim_free(sim);
}

static void
test_an_undo_whose_reply_was_lost_is_looked_for_before_it_is_sent_again(void **state)
{
	struct sim *sim = sim_at("hooks", "join");

	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	expect_ok(sim_confirm(sim));
	for (int i = 0; i < 5 && !sim->flights.len; i++)
		sim_wait(sim, 1);
	sim->flights.at[0].lands_ms = sim->world->now_ms + SECONDS(2);
	sim_restart(sim, false);
	expect_ok(sim_roll_back(sim));
	expect_trace("clear dns, shutdown worker-3");
	sim_free(sim);
}

static void
test_a_cordon_on_its_way_at_a_restart_is_still_ours(void **state)
{
	struct sim *sim = sim_at("drain", "cordon");

	send_next(sim);
	sim->flights.at[0].lands_ms = sim->world->now_ms + SECONDS(2);
	sim_restart(sim, false);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_trace("cordon worker-1, uncordon worker-1");
	sim_free(sim);
}

static void
test_a_machine_that_is_joining_does_not_count_as_deleted(void **state)
{
	struct sim *sim = sim_at("worker", "join");

	send_next(sim);
	sim->flights.at[0].lands_ms += SECONDS(20);
	sim_restart(sim, false);
	sim_wait(sim, 5);
	expect_ok(sim_resume(sim));
	expect_in(sim_do(sim, "delete-node", "worker-3", NULL), "not confirmed off");
	sim_free(sim);
}

static void
test_a_rollback_ends_although_someone_starts_the_new_machine_again(void **state)
{
	struct sim *sim = sim_at("server", "cordon");

	world_set_faults(sim->world, machine("server-7"), FAULT_HUNG);
	sim_wait(sim, 15);
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	expect_ok(sim_confirm(sim));
	sim_wait(sim, 10);
	expect_ok(sim_propose(sim, REQUEST_CANCEL, NULL, NULL, NULL));
	expect_machine("server-7", "off, Node, voter");
	world_set_faults(sim->world, machine("server-7"), 0);
	world_switch_power(sim->world, machine("server-7"), true);
	sim_wait(sim, 10);
	expect_ok(sim_roll_back(sim));
	expect_ok(amiss_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_no_reset_while_another_machine_may_answer(void **state)
{
	struct sim *sim = sim_at("talos-takeover", NULL);

	world_set_faults(sim->world, machine("worker-1"), FAULT_HUNG);
	world_switch_power(sim->world, machine("worker-1"), true);
	expect_in(sim_roll_back(sim), "is not confirmed off");
	expect(!strstr(sim_trace(sim), "reset"));
	sim_free(sim);
}

static void
test_a_rollback_ends_although_the_old_machine_answers_for_the_new(void **state)
{
	struct sim *sim = sim_at("worker-takeover", NULL);

	world_switch_power(sim->world, machine("worker-1"), true);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_ok(amiss_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_the_old_machine_is_never_pinned_as_the_new(void **state)
{
	struct sim *sim = sim_at("worker-takeover", "join");

	world_switch_power(sim->world, machine("worker-1"), true);
	sim_wait(sim, 10);
	expect(sim->world->nodes[machine("worker-1")].uid);
	expect(!core_run(sim->core)->latest->new.identity.node_uid);
	expect_ok(sim_roll_back(sim));
	expect(!strstr(sim_trace(sim), "delete-node"));
	expect_ok(amiss_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_wiped_machine_that_someone_started_is_powered_off(void **state)
{
	struct sim *sim = sim_at("talos-add", NULL);

	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	for (int i = 0; i < 60 && !sim->world->machines[machine("worker-3")].resetting; i++) {
		sim_confirm(sim);
		sim_wait(sim, 1);
	}
	sim_restart(sim, false);
	sim_wait(sim, 5);
	world_switch_power(sim->world, machine("worker-3"), true);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_in(sim_trace(sim), "reset worker-3, power-off worker-3");
	expect_ok(amiss_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_twin_is_read_again_before_a_power_on(void **state)
{
	struct sim *sim = sim_at("worker-takeover", "power-on");

	EACH (reader, &sim->readers) {
		reader->busy =
			reader->feed->source == SOURCE_POWER && str_eq(reader->feed->subject, "new/worker-1");
		reader->ends_ms = sim->world->now_ms + SECONDS(10);
	}
	world_switch_power(sim->world, machine("new/worker-1"), true);
	expect_ok(sim_propose(sim, REQUEST_VERB, "power-on", "worker-1", NULL));
	expect_ok(sim_confirm(sim));
	sim_wait(sim, 5);
	expect_trace("");
	sim_free(sim);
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
		cmocka_unit_test(test_a_rollback_first_restores_quorum),
		cmocka_unit_test(test_a_takeover_that_was_swapped_back_keeps_the_old_member),
		cmocka_unit_test(test_a_first_start_without_quorum_finds_the_member_to_power_on),
		cmocka_unit_test(test_a_stuck_learner_rolls_back_to_three_voters),
		cmocka_unit_test(test_a_second_window_waits_for_an_open_replacement),
		cmocka_unit_test(test_a_lease_that_was_released_is_taken_again),
		cmocka_unit_test(test_a_full_disk_refuses_the_change),
		cmocka_unit_test(test_a_rollback_waits_for_a_change_on_its_way),
		cmocka_unit_test(test_a_removal_that_never_arrived_leaves_the_way_back),
		cmocka_unit_test(test_a_rollback_powers_off_a_twin_that_someone_started),
		cmocka_unit_test(test_an_interrupted_command_without_a_check_asks),
		cmocka_unit_test(test_a_failed_command_stops_and_is_undone),
		cmocka_unit_test(test_a_rollback_leaves_another_s_cordon),
		cmocka_unit_test(test_a_change_that_someone_reverted_is_made_again),
		cmocka_unit_test(test_an_undo_waits_for_its_command),
		cmocka_unit_test(test_an_undo_whose_reply_was_lost_is_looked_for_before_it_is_sent_again),
		cmocka_unit_test(test_a_cordon_on_its_way_at_a_restart_is_still_ours),
		cmocka_unit_test(test_a_machine_that_is_joining_does_not_count_as_deleted),
		cmocka_unit_test(test_a_rollback_ends_although_someone_starts_the_new_machine_again),
		cmocka_unit_test(test_no_reset_while_another_machine_may_answer),
		cmocka_unit_test(test_a_rollback_ends_although_the_old_machine_answers_for_the_new),
		cmocka_unit_test(test_the_old_machine_is_never_pinned_as_the_new),
		cmocka_unit_test(test_a_wiped_machine_that_someone_started_is_powered_off),
		cmocka_unit_test(test_a_twin_is_read_again_before_a_power_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
