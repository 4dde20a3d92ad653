/* The point of no return is remembered for the machine, whatever later tries do. */
#include "tests/unit/sim/expect.h"

#define NOTICE "is past the point of no return, and stays out"

static const struct {
	const char *scenario, *old, *successor;
	const char *next; /* the first action that the new machine's fault can stop afterwards */
} crossings[] = {
	{ "rancher-takeover", "worker-1", "new/worker-1", "join" },
	{ "server-takeover", "server-1", "new/server-1", "join" },
	{ "talos-worker", "worker-1", "worker-3", "delete-node" },
};

static void
fail_a_try(struct sim *sim, const char *successor)
{
	cluster_set_faults(sim->cluster, machine(successor), FAULT_NOT_READY);
	sim_wait(sim, 35);
	expect(sim_run_to(sim, NULL) != NULL);
	expect_standing("STOP");
}

static void
test_a_second_try_never_brings_the_old_machine_back(void **state)
{
	for (size_t i = 0; i < COUNT(crossings); i++) {
		struct sim *sim = sim_at(crossings[i].scenario, crossings[i].next);

		for (int tries = 0; tries < 2; tries++) {
			fail_a_try(sim, crossings[i].successor);
			sim_restart(sim, false);
			sim_wait(sim, 3);
			expect_in(sim_view(sim)->banner.note, NOTICE);
			expect(!strstr(sim_view(sim)->banner.way_back, "power-on"));
			expect_ok(sim_roll_back(sim));
			expect(sim_do(sim, "power-on", crossings[i].old, NULL) != NULL);
			expect(!sim->cluster->machines[machine(crossings[i].old)].on);
			cluster_rebuild(sim->cluster, machine(crossings[i].successor));
		}
		cluster_set_faults(sim->cluster, machine(crossings[i].successor), 0);
		expect_ok(sim_run_to(sim, NULL));
		expect_ok(mismatch_when_finished(sim));
		sim_free(sim);
	}
}

static void
test_advice_on_the_new_machine_follows_the_notice(void **state)
{
	struct sim *sim = sim_at("rancher-takeover", "join");

	cluster_set_faults(sim->cluster, machine("new/worker-1"), FAULT_KUBELET);
	expect(sim_run_to(sim, NULL) != NULL);
	expect_in(sim_view(sim)->banner.note, NOTICE "; worker-1 has no Node, so delete any Machine");
	sim_free(sim);

	sim = sim_at("talos-worker", "delete-node");
	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_HUNG);
	sim_wait(sim, 90);
	expect_in(sim_view(sim)->banner.note, NOTICE "; worker-3 cannot be reset");
	sim_free(sim);
}

static void
test_a_lost_quorum_does_not_hide_the_notice(void **state)
{
	struct sim *sim = sim_at("server", "disable");

	cluster_set_faults(sim->cluster, machine("server-2"), FAULT_HUNG);
	cluster_set_faults(sim->cluster, machine("server-3"), FAULT_HUNG);
	sim_wait(sim, 20);
	expect_in(sim_view(sim)->banner.note, NOTICE "; quorum is not proven");
	sim_free(sim);
}

static void
test_a_deletion_that_never_reached_rancher_leaves_the_way_back(void **state)
{
	struct sim *sim = sim_at("rancher-worker", "delete-node");

	expect_way_back_after_lost_removal(sim);
	sim_free(sim);
}

static void
test_a_machine_that_someone_deleted_in_rancher_stays_out(void **state)
{
	struct sim *sim = sim_at("rancher-worker", "delete-node");

	rancher_delete(sim->cluster, machine("worker-1"));
	sim_wait(sim, 10);
	expect_in(sim_roll_back(sim), NOTICE);
	expect_in(sim_do(sim, "power-on", "worker-1", NULL), "Machine");
	expect_trace("");
	sim_free(sim);
}

/* Release 0.1.0 awaited etcd as step 19 of rke2-server, and only then disabled the server, as step 20. */
static void
test_a_journal_from_before_two_steps_were_swapped_skips_neither(void **state)
{
	struct sim *sim = sim_at("server", "disable");
	struct record pass = core_record(sim->core, RECORD_PASS, core_run(sim->core)->latest, NULL);

	record_set_number(&pass, FIELD_STEP, 19);
	record_set_text(&pass, FIELD_TITLE, "etcd");
	core_commit(sim->core, &pass);
	sim_wait(sim, 1);
	expect_ok(sim_start_step(sim));
	expect(sim->core->run.latest->action_run.step ==
	       replacement_step_index(sim->window->replacements.at, 20));
	expect_ok(sim_run_to(sim, NULL));
	expect_trace("disable server-1, shutdown server-1, delete-node server-1");
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_journal_from_before_two_steps_were_swapped_skips_neither),
		cmocka_unit_test(test_a_second_try_never_brings_the_old_machine_back),
		cmocka_unit_test(test_advice_on_the_new_machine_follows_the_notice),
		cmocka_unit_test(test_a_lost_quorum_does_not_hide_the_notice),
		cmocka_unit_test(test_a_deletion_that_never_reached_rancher_leaves_the_way_back),
		cmocka_unit_test(test_a_machine_that_someone_deleted_in_rancher_stays_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
