/* etcd in trouble: a lost quorum, a failed join, and members that disagree. */
#include "tests/unit/sim/expect.h"

static bool
has_stopped(const struct sim *sim)
{
	return core_run(sim->core)->latest->stop.cause;
}

/* With the usual timeouts, ten minutes for etcd-health, and reads that are late. */
static struct sim *
patient_at(const char *action)
{
	struct sim *sim = sim_at("patient-server", action);

	sim->network = (struct network){ .read_ms = 2000, .watch_ms = 2000 };
	return sim;
}

/* Returns once the new server is a learner, and stays one. */
static struct sim *
learning(void)
{
	struct sim *sim = patient_at("join");

	cluster_set_faults(sim->cluster, machine("server-7"), FAULT_LEARNER);
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 60);
	expect_in(sim_view(sim)->banner.headline, "server-7");
	expect_machine("server-7", "on, learner");
	return sim;
}

/* The lines of the action's dialog, joined. */
static const char *
dialog(struct sim *sim, const char *action)
{
	static char text[4 * LINE_SIZE];

	expect_ok(sim_run_to(sim, action));
	expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));

	const struct view_proposal *proposal = &sim_view(sim)->proposal;

	*text = '\0';
	for (size_t i = 0; i < proposal->line_count; i++)
		str_append(text, "%s ", proposal->lines[i].text);
	return text;
}

static void
add_unknown_member(struct sim *sim, enum membership membership)
{
	sim->cluster->machines[machine("worker-2")].membership = membership;
	sim->cluster->machines[machine("worker-2")].member_id = 7;
}

static void
test_a_rollback_first_restores_quorum(void **state)
{
	struct sim *sim = sim_at("server-takeover", "remove-member");

	cluster_set_faults(sim->cluster, machine("server-2"), FAULT_HUNG);
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->banner.headline, "lost its quorum");
	expect_ok(sim_roll_back(sim));
	sim_wait(sim, 5);
	expect_trace("shutdown new/server-1, power-on server-1");
	expect(cluster_has_quorum(sim->cluster));
	sim_free(sim);
}

static void
test_a_takeover_that_was_swapped_back_keeps_the_old_member(void **state)
{
	struct sim *sim = sim_at("server-takeover", "remove-member");

	cluster_set_faults(sim->cluster, machine("server-2"), FAULT_HUNG);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	cluster_set_faults(sim->cluster, machine("server-2"), 0);
	sim_wait(sim, 60);
	expect_in(sim_do(sim, "remove-member", "server-1", NULL), "the new machine must be on");
	/* The rescue did not wait for the old node, so the rollback must. */
	cluster_set_faults(sim->cluster, machine("server-1"), FAULT_NOT_READY);
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->banner.way_back, "enable and uncordon the old server-1");
	cluster_set_faults(sim->cluster, machine("server-1"), 0);
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_first_start_without_quorum_finds_the_member_to_power_on(void **state)
{
	struct sim *sim = sim_new("server");

	cluster_set_faults(sim->cluster, machine("server-2"), FAULT_HUNG);
	cluster_switch_power(sim->cluster, machine("server-1"), false);
	sim_restart(sim, true);
	sim_wait(sim, 5);
	expect_in(sim_view(sim)->banner.headline, "lost its quorum: power on server-1");
	expect_ok(sim_roll_back(sim));
	sim_wait(sim, 5);
	expect(cluster_has_quorum(sim->cluster));
	sim_free(sim);
}

static void
test_a_stuck_learner_rolls_back_to_three_voters(void **state)
{
	struct sim *sim = sim_new("server");

	cluster_set_faults(sim->cluster, machine("server-7"), FAULT_LEARNER);
	expect_in(sim_run_to(sim, NULL), "server-7");
	expect_machine("server-7", "on, learner");
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

/* Of two voters, neither may be stopped; so it must be taken out of etcd first, though it cannot be drained.
 */
static void
test_a_voter_without_a_kubelet_is_removed_before_its_power_is_cut(void **state)
{
	static const char *const scenarios_of[] = { "server", "single-server" };

	for (size_t i = 0; i < COUNT(scenarios_of); i++) {
		struct sim *sim = sim_at(scenarios_of[i], "cordon");

		cluster_set_faults(sim->cluster, machine("server-7"), FAULT_KUBELET);
		sim_wait(sim, 900);
		expect_in(sim_view(sim)->banner.way_back, "move-leader, remove-member, disable, power-off");
		expect_ok(sim_roll_back(sim));
		expect_ok(mismatch_when_rolled_back(sim));
		sim_free(sim);
	}
}

static void
test_a_disagreement_that_later_reads_repeat_stops_the_run(void **state)
{
	struct sim *sim = patient_at("cordon");

	add_unknown_member(sim, LEARNER);
	sim_wait(sim, 15);
	expect_standing("STOP");
	expect_in(sim_view(sim)->banner.headline, "etcd-health: ambiguous: member worker-2");
	sim_restart(sim, false);
	sim_wait(sim, 3);
	expect_in(sim_resume(sim), "the cause has not cleared");
	add_unknown_member(sim, NO_MEMBER);
	sim_wait(sim, 10);
	expect_trace("");
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_wait(sim, 5);
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_a_disagreement_that_passes_only_pauses(void **state)
{
	struct sim *sim = learning();

	/* The gate has long been unmet for another reason, and each ambiguity starts afresh. */
	sim->network = (struct network){ 0 };
	for (int i = 0; i < 3; i++) {
		add_unknown_member(sim, LEARNER);
		sim_wait(sim, 2);
		expect(!has_stopped(sim));
		add_unknown_member(sim, NO_MEMBER);
		sim_wait(sim, 6);
	}
	expect(!has_stopped(sim));
	add_unknown_member(sim, LEARNER);
	sim_wait(sim, 8);
	expect_in(sim_view(sim)->banner.headline, "ambiguous");
	expect(has_stopped(sim));
	sim_free(sim);
}

static void
test_an_old_read_alone_never_stops_the_run(void **state)
{
	struct sim *sim = sim_at("patient-server", "cordon");

	add_unknown_member(sim, LEARNER);
	sim_wait(sim, 2);
	cluster_set_faults(sim->cluster, machine("server-2"), FAULT_SLOW);
	add_unknown_member(sim, NO_MEMBER);
	sim_wait(sim, 7);
	expect_in(sim_view(sim)->banner.headline, "list different members");
	sim_wait(sim, 5);
	expect(!has_stopped(sim));
	sim_free(sim);
}

static void
test_a_learner_that_rke2_evicted_joins_under_its_next_id(void **state)
{
	struct sim *sim = learning();

	expect(cluster_remove_member(sim->cluster, machine("server-7")));
	cluster_set_faults(sim->cluster, machine("server-7"), 0);
	/* Nobody sees it as a learner again. */
	for (int i = 0; i < 5; i++)
		cluster_step(sim->cluster, SECONDS(1));
	expect_ok(sim_run_to(sim, NULL));
	sim_wait(sim, 5);
	expect_ok(mismatch_when_finished(sim));
	expect(core_run(sim->core)->latest->successor.identity.member_id ==
	       sim->cluster->machines[machine("server-7")].member_id);
	sim_free(sim);
}

static void
test_a_stop_does_not_hide_the_members_to_power_on(void **state)
{
	struct sim *sim = sim_at("server", "join");

	cluster_switch_power(sim->cluster, machine("server-2"), false);
	cluster_switch_power(sim->cluster, machine("server-3"), false);
	sim_wait(sim, 60);
	expect_standing("STOP");
	expect_in(sim_view(sim)->banner.note, "etcd has lost its quorum: power on server-2, server-3");
	sim_free(sim);
}

static void
test_each_dialog_counts_the_votes_before_and_after(void **state)
{
	struct sim *sim = sim_new("server");

	expect_in(dialog(sim, "join"), "3 of 3 voters healthy, can spare 1 failure. After:    4 of 4");
	expect_in(dialog(sim, "move-leader"), "4 of 4 voters healthy, can spare 1 failure. After:    4 of 4");
	expect_in(dialog(sim, "remove-member"), "After:    3 of 3 voters healthy, can spare 1 failure");
	expect_in(dialog(sim, "power-off"), "no vote is at stake. etcd now: 3 of 3");
	sim_free(sim);
	sim = sim_new("server-takeover");
	expect_in(dialog(sim, "power-off"), "After:    2 of 3 voters healthy, can spare no failure");
	expect_in(dialog(sim, "remove-member"), "After:    2 of 2 voters healthy, can spare no failure");
	expect_in(dialog(sim, "join"), "can spare no failure. After:    3 of 3 voters healthy, can spare 1");
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_rollback_first_restores_quorum),
		cmocka_unit_test(test_a_takeover_that_was_swapped_back_keeps_the_old_member),
		cmocka_unit_test(test_a_first_start_without_quorum_finds_the_member_to_power_on),
		cmocka_unit_test(test_a_stuck_learner_rolls_back_to_three_voters),
		cmocka_unit_test(test_a_voter_without_a_kubelet_is_removed_before_its_power_is_cut),
		cmocka_unit_test(test_a_disagreement_that_later_reads_repeat_stops_the_run),
		cmocka_unit_test(test_a_disagreement_that_passes_only_pauses),
		cmocka_unit_test(test_an_old_read_alone_never_stops_the_run),
		cmocka_unit_test(test_a_learner_that_rke2_evicted_joins_under_its_next_id),
		cmocka_unit_test(test_a_stop_does_not_hide_the_members_to_power_on),
		cmocka_unit_test(test_each_dialog_counts_the_votes_before_and_after),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
