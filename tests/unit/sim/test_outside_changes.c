/* A rollback ends, on the right machines, whatever others have done to them. */
#include "tests/unit/sim/expect.h"

/* Rolls back until the new machine's reset has been sent, and has not arrived. */
static void
send_reset(struct sim *sim)
{
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	for (int i = 0; i < 60 && !(sim->in_flight.len && sim->in_flight.at[0].change.kind == EFFECT_RESET);
	     i++) {
		sim_confirm(sim);
		sim_wait(sim, 1);
	}
	expect(sim->in_flight.len == 1);
}

static void
test_a_rollback_powers_off_a_twin_that_someone_started(void **state)
{
	struct sim *sim = sim_at("worker-takeover", "power-on");

	cluster_switch_power(sim->cluster, machine("new/worker-1"), true);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_trace("shutdown new/worker-1, power-on worker-1, uncordon worker-1");
	sim_free(sim);
}

static void
test_a_reset_that_reaches_the_twin_wipes_nothing(void **state)
{
	struct sim *sim = sim_new("talos-takeover");
	int old = machine("worker-1");

	expect_ok(sim_run_to(sim, NULL));
	expect_ok(sim_press_back(sim));
	for (int i = 0; !sim->in_flight.len || sim->in_flight.at[0].change.kind != EFFECT_RESET; i++) {
		expect(i < 100);
		sim_confirm(sim);
		sim_wait(sim, 1);
	}
	cluster_switch_power(sim->cluster, machine("new/worker-1"), false);
	cluster_switch_power(sim->cluster, old, true);
	sim->in_flight.at[0].lands_ms += SECONDS(5);
	sim_wait(sim, 10);
	expect(!sim->cluster->machines[old].wiped);
	sim_free(sim);
}

static void
test_a_rollback_leaves_another_s_cordon(void **state)
{
	struct sim *sim = sim_new("drain");

	cluster_set_cordon(sim->cluster, machine("worker-1"), true);
	expect_ok(sim_run_to(sim, "drain"));
	expect_ok(sim_do(sim, "drain", "worker-1", NULL));
	sim_roll_back(sim);
	expect_machine("worker-1", "ready, cordoned");
	sim_free(sim);
}

static void
test_a_rollback_ends_although_someone_starts_the_new_machine_again(void **state)
{
	struct sim *sim = sim_at("server", "cordon");

	cluster_set_faults(sim->cluster, machine("server-7"), FAULT_HUNG);
	sim_wait(sim, 15);
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	expect_ok(sim_confirm(sim));
	sim_wait(sim, 10);
	expect_ok(sim_propose(sim, REQUEST_CANCEL, NULL, NULL, NULL));
	expect_machine("server-7", "off, Node, voter");
	cluster_set_faults(sim->cluster, machine("server-7"), 0);
	cluster_switch_power(sim->cluster, machine("server-7"), true);
	sim_wait(sim, 10);
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_no_reset_while_another_machine_may_answer(void **state)
{
	struct sim *sim = sim_at("talos-takeover", NULL);

	cluster_set_faults(sim->cluster, machine("worker-1"), FAULT_HUNG);
	cluster_switch_power(sim->cluster, machine("worker-1"), true);
	expect_in(sim_roll_back(sim), "is not confirmed off");
	expect(!strstr(sim_trace(sim), "reset"));
	sim_free(sim);
}

static void
test_a_rollback_ends_although_the_old_machine_answers_for_the_new(void **state)
{
	struct sim *sim = sim_at("worker-takeover", NULL);

	cluster_switch_power(sim->cluster, machine("worker-1"), true);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_the_old_machine_is_never_pinned_as_the_new(void **state)
{
	struct sim *sim = sim_at("worker-takeover", "join");

	cluster_switch_power(sim->cluster, machine("worker-1"), true);
	sim_wait(sim, 10);
	expect(sim->cluster->nodes[machine("worker-1")].uid);
	expect(!core_run(sim->core)->latest->successor.identity.node_uid);
	expect_ok(sim_roll_back(sim));
	expect(!strstr(sim_trace(sim), "delete-node"));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_wiped_machine_that_someone_started_is_powered_off(void **state)
{
	struct sim *sim = sim_at("talos-add", NULL);

	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	for (int i = 0; i < 60 && !sim->cluster->machines[machine("worker-3")].resetting; i++) {
		sim_confirm(sim);
		sim_wait(sim, 1);
	}
	sim_restart(sim, false);
	sim_wait(sim, 5);
	cluster_switch_power(sim->cluster, machine("worker-3"), true);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_in(sim_trace(sim), "reset worker-3, power-off worker-3");
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_block_from_an_earlier_try_is_restored(void **state)
{
	struct sim *sim = sim_at("talos-add", "apply");

	/* The stop is not the new machine's fault, so the first rollback keeps the machine and its block. */

	expect_ok(sim_start_step(sim));
	expect_ok(sim_settle(sim));
	cluster_switch_power(sim->cluster, machine("server-2"), false);
	sim_wait(sim, 150);
	cluster_switch_power(sim->cluster, machine("server-2"), true);
	sim_wait(sim, 60);
	expect_in(sim_view(sim)->banner.note, "worker-3 stays");
	expect_ok(sim_roll_back(sim));
	expect(sim->cluster->machines[machine("worker-3")].has_block);

	expect_ok(sim_start_step(sim));
	sim_wait(sim, 10);
	expect_ok(sim_roll_back(sim));
	expect_in(sim_trace(sim), "restore-block worker-3, render");
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_twin_is_read_again_before_a_power_on(void **state)
{
	struct sim *sim = sim_at("worker-takeover", "power-on");

	EACH (reader, &sim->readers) {
		reader->busy =
			reader->feed->source == SOURCE_POWER && str_eq(reader->feed->subject, "new/worker-1");
		reader->ends_ms = sim->cluster->now_ms + SECONDS(10);
	}
	cluster_switch_power(sim->cluster, machine("new/worker-1"), true);
	expect_ok(sim_propose(sim, REQUEST_VERB, "power-on", "worker-1", NULL));
	expect_ok(sim_confirm(sim));
	sim_wait(sim, 5);
	expect_trace("");
	sim_free(sim);
}

static void
test_a_kubelet_that_outlived_its_node_is_restarted(void **state)
{
	static const char *const takeovers[] = { "worker-takeover", "talos-takeover" };

	for (size_t i = 0; i < COUNT(takeovers); i++) {
		struct sim *sim = sim_at(takeovers[i], "delete-node");

		send_next(sim);
		sim->in_flight.at[0].lands_ms += SECONDS(8);
		cluster_switch_power(sim->cluster, machine("worker-1"), true);
		sim_wait(sim, 20);
		expect_machine("worker-1", "on");
		expect_ok(sim_roll_back(sim));
		expect_in(sim_trace(sim), "restart worker-1");
		expect_ok(mismatch_when_rolled_back(sim));
		sim_free(sim);
	}
}

static void
test_a_member_that_someone_removed_never_starts_again(void **state)
{
	struct sim *sim = sim_at("server", "drain");

	sim->cluster->nodes[machine("server-1")].deleting = true;
	sim_wait(sim, 20);
	cluster_switch_power(sim->cluster, machine("server-1"), false);
	sim_wait(sim, 5);
	expect_in(sim_roll_back(sim), "server-1 is past the point of no return");
	expect_in(sim_do(sim, "power-on", "server-1", NULL), "must never start again");
	expect_trace("");
	sim_free(sim);
}

static void
test_a_machine_that_is_silent_after_its_reset_is_powered_off(void **state)
{
	struct sim *sim = sim_at("talos-takeover", NULL);

	send_reset(sim);
	sim->in_flight.len = 0;
	sim_restart(sim, false);
	cluster_switch_power(sim->cluster, machine("worker-1"), true);
	sim_wait(sim, 20);
	expect_in(sim_roll_back(sim), "roll back again to power it off");
	expect_in(sim_view(sim)->banner.note, "wipe its disk");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_machine_whose_reset_never_ends_is_powered_off(void **state)
{
	for (int hangs = 0; hangs < 2; hangs++) {
		struct sim *sim = sim_at("talos-rename", "cordon");
		struct fake_machine *successor = &sim->cluster->machines[machine("server-7")];

		send_reset(sim);
		sim->in_flight.at[0].arrives = false;
		sim->in_flight.at[0].reply = OUTCOME_DONE;
		successor->resetting = hangs;
		sim_wait(sim, 100);
		expect_standing("ROLLING BACK");
		sim_wait(sim, hangs ? 510 : 30);
		expect_in(sim_view(sim)->banner.headline, "roll back again to power it off");
		expect_ok(sim_roll_back(sim));
		expect_ok(mismatch_when_rolled_back(sim));
		sim_free(sim);
	}
}

static void
test_a_server_that_joins_in_mid_rollback_is_taken_out(void **state)
{
	struct sim *sim = sim_at("talos-rename", "apply");

	expect_ok(sim_start_step(sim));
	while (!sim->cluster->machines[machine("server-7")].enabled)
		sim_wait(sim, 1);
	cluster_switch_power(sim->cluster, machine("server-7"), false);
	sim_wait(sim, 3);
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	expect_ok(sim_confirm(sim));
	while (core_run(sim->core)->latest->successor.expect.member != EXPECT_NO)
		sim_wait(sim, 1);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	cluster_switch_power(sim->cluster, machine("server-7"), true);
	sim_wait(sim, 15);
	expect_machine("server-7", "ready, voter");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_node_that_registers_again_in_mid_rollback_is_deleted_again(void **state)
{
	struct sim *sim = sim_at("worker-takeover", NULL);
	int successor = machine("new/worker-1");

	cluster_set_faults(sim->cluster, successor, FAULT_HUNG);
	sim_wait(sim, 20);
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	for (int i = 0; i < 60 && core_run(sim->core)->latest->successor.expect.node != EXPECT_NO; i++) {
		sim_confirm(sim);
		sim_wait(sim, 1);
	}
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	cluster_set_faults(sim->cluster, successor, 0);
	cluster_switch_power(sim->cluster, successor, true);
	sim_wait(sim, 15);
	expect_machine("new/worker-1", "ready");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_node_that_is_not_read_yet_is_drained(void **state)
{
	struct sim *sim = sim_at("worker", "power-off");

	sim_restart(sim, false);
	expect_ok(sim_roll_back(sim));
	expect_in(sim_trace(sim), "cordon worker-3, evict");
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_node_that_is_back_in_reach_is_not_fenced(void **state)
{
	struct sim *sim = sim_at("worker", "delete-node");

	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_KUBELET);
	sim_wait(sim, 12);
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));
	expect_ok(sim_confirm(sim));
	cluster_set_faults(sim->cluster, machine("worker-3"), 0);
	sim_wait(sim, 60);
	expect_in(sim_view(sim)->banner.headline, "back in reach");
	expect_trace("power-on worker-1, uncordon worker-1");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_fenced_node_that_someone_started_is_drained(void **state)
{
	struct sim *sim = sim_at("worker", "power-off");

	cluster_switch_power(sim->cluster, machine("worker-3"), false);
	sim_wait(sim, 12);
	expect_ok(sim_press_back(sim));
	sim_wait(sim, 15);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	cluster_switch_power(sim->cluster, machine("worker-3"), true);
	sim_wait(sim, 20);
	expect_in(sim_view(sim)->banner.way_back, "cordon, drain, disable");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_deletion_is_not_sent_again_once_the_machine_is_on(void **state)
{
	struct sim *sim = sim_at("capacity-proof", NULL);

	expect_ok(sim_press_back(sim));
	for (int i = 0;
	     i < 60 && !(sim->in_flight.len && sim->in_flight.at[0].change.kind == EFFECT_DELETE_NODE); i++)
		sim_wait(sim, 1);
	expect(sim->in_flight.len == 1);
	sim->in_flight.at[0].arrives = false;
	sim->in_flight.at[0].reply = OUTCOME_UNKNOWN;
	cluster_switch_power(sim->cluster, machine("worker-3"), true);
	sim_trace(sim);
	sim_wait(sim, 20);
	expect_trace("");
	sim_free(sim);
}

static void
test_a_node_that_outlives_its_machine_in_rancher_is_deleted(void **state)
{
	struct sim *sim = sim_at("rancher-worker", "cordon");
	int successor = machine("worker-3");

	cluster_switch_power(sim->cluster, successor, false);
	sim_wait(sim, 12);
	expect_ok(sim_press_back(sim));
	for (int i = 0; i < 60 && !cluster_has_left(sim->cluster, successor); i++) {
		sim_confirm(sim);
		sim_wait(sim, 1);
	}
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 10);
	cluster_switch_power(sim->cluster, successor, true);
	sim_wait(sim, 15);
	expect_machine("worker-3", "ready");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_rollback_powers_off_a_twin_that_someone_started),
		cmocka_unit_test(test_a_reset_that_reaches_the_twin_wipes_nothing),
		cmocka_unit_test(test_a_rollback_leaves_another_s_cordon),
		cmocka_unit_test(test_a_rollback_ends_although_someone_starts_the_new_machine_again),
		cmocka_unit_test(test_no_reset_while_another_machine_may_answer),
		cmocka_unit_test(test_a_rollback_ends_although_the_old_machine_answers_for_the_new),
		cmocka_unit_test(test_the_old_machine_is_never_pinned_as_the_new),
		cmocka_unit_test(test_a_wiped_machine_that_someone_started_is_powered_off),
		cmocka_unit_test(test_a_twin_is_read_again_before_a_power_on),
		cmocka_unit_test(test_a_kubelet_that_outlived_its_node_is_restarted),
		cmocka_unit_test(test_a_member_that_someone_removed_never_starts_again),
		cmocka_unit_test(test_a_machine_that_is_silent_after_its_reset_is_powered_off),
		cmocka_unit_test(test_a_machine_whose_reset_never_ends_is_powered_off),
		cmocka_unit_test(test_a_server_that_joins_in_mid_rollback_is_taken_out),
		cmocka_unit_test(test_a_node_that_registers_again_in_mid_rollback_is_deleted_again),
		cmocka_unit_test(test_a_node_that_is_not_read_yet_is_drained),
		cmocka_unit_test(test_a_node_that_is_back_in_reach_is_not_fenced),
		cmocka_unit_test(test_a_fenced_node_that_someone_started_is_drained),
		cmocka_unit_test(test_a_deletion_is_not_sent_again_once_the_machine_is_on),
		cmocka_unit_test(test_a_node_that_outlives_its_machine_in_rancher_is_deleted),
		cmocka_unit_test(test_a_block_from_an_earlier_try_is_restored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
