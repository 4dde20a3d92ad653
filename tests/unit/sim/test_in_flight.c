/* A change that is still on its way, or whose reply was lost, is not forgotten. */
#include "tests/unit/sim/expect.h"

static void
test_a_rollback_waits_for_a_change_on_its_way(void **state)
{
	static const char *const actions[] = { "power-on", "join", "cordon", "power-off", "delete-node" };

	for (size_t i = 0; i < COUNT(actions); i++) {
		struct sim *sim = sim_at("worker", actions[i]);

		send_next(sim);
		sim->in_flight.at[0].lands_ms += SECONDS(8);
		expect_ok(sim_roll_back(sim));
		sim_wait(sim, 20);
		expect_ok(mismatch_when_rolled_back(sim));
		sim_free(sim);
	}
}

static void
test_a_removal_that_never_arrived_leaves_the_way_back(void **state)
{
	struct sim *sim = sim_at("server-takeover", "remove-member");

	expect_way_back_after_lost_removal(sim);
	sim_free(sim);
}

static void
test_a_guest_that_could_not_be_asked_yet_keeps_its_power(void **state)
{
	struct sim *sim = sim_at("worker", "power-off");
	size_t records = sim->journal.len;

	sim->network.effect_ms = SECONDS(1);
	expect_ok(sim_start_step(sim));
	for (int i = 0; i < 500; i++) {
		for (size_t n = 0; n < sim->in_flight.len; n++) {
			sim->in_flight.at[n].arrives = false;
			sim->in_flight.at[n].reply = OUTCOME_NOT_NOW;
		}
		sim_tick(sim, 100);
	}
	expect_trace("");
	expect(sim->journal.len - records < 30);
	expect_ok(sim_run_to(sim, "delete-node"));
	expect_trace("shutdown worker-1");
	sim_free(sim);
}

/* The second request finds VMware Tools stopped already. */
static void
test_a_shutdown_whose_reply_was_lost_is_not_cut_short(void **state)
{
	struct sim *sim = sim_at("worker", "power-off");

	cluster_set_faults(sim->cluster, machine("worker-1"), FAULT_LINGERS);
	send_next(sim);
	sim->in_flight.at[0].reply = OUTCOME_UNKNOWN;
	expect_ok(sim_run_to(sim, "delete-node"));
	expect_trace("shutdown worker-1");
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
test_a_change_that_someone_reverted_is_made_again(void **state)
{
	struct sim *sim = sim_at("worker", "power-on");

	send_next(sim);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 1);
	cluster_switch_power(sim->cluster, machine("worker-3"), false);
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
	sim->in_flight.at[0].lands_ms += SECONDS(8);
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
	for (int i = 0; i < 5 && !sim->in_flight.len; i++)
		sim_wait(sim, 1);
	sim->in_flight.at[0].lands_ms = sim->cluster->now_ms + SECONDS(2);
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
	sim->in_flight.at[0].lands_ms = sim->cluster->now_ms + SECONDS(2);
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
	sim->in_flight.at[0].lands_ms += SECONDS(20);
	sim_restart(sim, false);
	sim_wait(sim, 5);
	expect_ok(sim_resume(sim));
	expect_in(sim_do(sim, "delete-node", "worker-3", NULL), "not confirmed off");
	sim_free(sim);
}

static void
test_a_power_off_by_hand_is_undone_although_the_host_has_just_answered(void **state)
{
	struct sim *sim = sim_at("manual-power", "power-off");

	expect_ok(sim_start_step(sim));
	sim_wait(sim, 3);
	expect_ok(sim_confirm(sim));
	expect_machine("worker-1", "off, Node, cordoned");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_power_on_by_hand_may_find_the_machine_on(void **state)
{
	struct sim *sim = sim_at("manual-power", "cordon");

	cluster_set_faults(sim->cluster, machine("worker-1"), FAULT_SSH);
	sim_wait(sim, 5);
	expect_ok(sim_do(sim, "power-on", "worker-1", NULL));
	cluster_set_faults(sim->cluster, machine("worker-1"), 0);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_rollback_waits_for_a_change_on_its_way),
		cmocka_unit_test(test_a_removal_that_never_arrived_leaves_the_way_back),
		cmocka_unit_test(test_a_guest_that_could_not_be_asked_yet_keeps_its_power),
		cmocka_unit_test(test_a_shutdown_whose_reply_was_lost_is_not_cut_short),
		cmocka_unit_test(test_an_interrupted_command_without_a_check_asks),
		cmocka_unit_test(test_a_change_that_someone_reverted_is_made_again),
		cmocka_unit_test(test_an_undo_waits_for_its_command),
		cmocka_unit_test(test_an_undo_whose_reply_was_lost_is_looked_for_before_it_is_sent_again),
		cmocka_unit_test(test_a_cordon_on_its_way_at_a_restart_is_still_ours),
		cmocka_unit_test(test_a_machine_that_is_joining_does_not_count_as_deleted),
		cmocka_unit_test(test_a_power_off_by_hand_is_undone_although_the_host_has_just_answered),
		cmocka_unit_test(test_a_power_on_by_hand_may_find_the_machine_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
