/* A custom cluster of Rancher's: the roles that a host registers with, and what deleting a Machine sets off.
 */
#include "tests/unit/sim/expect.h"

static const char *
dialog(struct sim *sim)
{
	static char text[4096];

	*text = '\0';
	expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
	for (size_t i = 0; i < sim_view(sim)->proposal.line_count; i++)
		str_append(text, "%s\n", sim_view(sim)->proposal.lines[i].text);
	return text;
}

/* Plays the scenario to its end, and tells whether the new server registered as a worker too. */
static bool
joins_as_worker(const char *scenario, bool old_is_worker)
{
	struct sim *sim = sim_new(scenario);

	sim->cluster->machines[machine("server-1")].rancher.worker = old_is_worker;
	/* A new process lists the Nodes again. */
	sim_restart(sim, true);
	expect_ok(sim_run_to(sim, NULL));

	bool worker = sim->cluster->machines[machine("server-7")].rancher.worker;

	sim_free(sim);
	return worker;
}

static void
test_a_server_is_a_worker_if_the_old_one_is_or_the_window_says_so(void **state)
{
	assert_true(joins_as_worker("rancher-server", true));
	assert_false(joins_as_worker("rancher-server", false));
	assert_true(joins_as_worker("rancher-all-roles", false));
	assert_false(joins_as_worker("rancher-no-worker", true));
}

static void
test_a_join_that_costs_a_worker_says_so(void **state)
{
	struct sim *sim = sim_at("rancher-no-worker", "join");

	expect_in(dialog(sim), "server-1 is a worker too");
	sim_free(sim);
}

static void
test_the_restarts_are_announced(void **state)
{
	struct sim *sim = sim_at("rancher-server", "delete-node");

	expect_in(dialog(sim), "restart RKE2 on each node that joined through server-1");
	expect_in(dialog(sim), "server-2, server-3, server-7, worker-1");
	sim_free(sim);
	sim = sim_at("rancher-worker", "delete-node");
	expect(!strstr(dialog(sim), "restart"));
	sim_free(sim);
}

/* The restarts take far longer together than the timeout of delete-node, or that of the gate. */
static void
test_the_replacement_ends_only_after_the_last_restart(void **state)
{
	static const char *const names[] = { "rancher-server", "rancher-control-plane", "rancher-unnamed" };

	for (size_t i = 0; i < COUNT(names); i++) {
		struct sim *sim = sim_at(names[i], "delete-node");

		sim->cluster->rancher_restart_ms = MINUTES(2);
		expect_ok(sim_start_step(sim));
		sim_wait(sim, 10);
		for (int left = 900; left && rancher_is_busy(sim->cluster); left--) {
			expect(sim->core->run.latest->state == PROGRESS_OPEN);
			expect_ok(sim->core->run.latest->stop.reason);
			sim_wait(sim, 1);
		}
		expect_ok(sim_run_to(sim, NULL));
		expect_ok(mismatch_when_finished(sim));
		sim_free(sim);
	}
}

static void
test_a_restart_that_never_ends_is_a_stop_that_names_the_node(void **state)
{
	struct sim *sim = sim_at("rancher-server", "delete-node");

	sim->cluster->rancher_restart_ms = MINUTES(60);
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 320);
	expect_in(sim->core->run.latest->stop.reason, "Rancher is configuring server-2: waiting for plan");
	sim->cluster->rancher_restart_ms = 0;
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_server_is_a_worker_if_the_old_one_is_or_the_window_says_so),
		cmocka_unit_test(test_a_join_that_costs_a_worker_says_so),
		cmocka_unit_test(test_the_restarts_are_announced),
		cmocka_unit_test(test_the_replacement_ends_only_after_the_last_restart),
		cmocka_unit_test(test_a_restart_that_never_ends_is_a_stop_that_names_the_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
