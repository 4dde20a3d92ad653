/* Nothing goes until what replaces it works, and what cannot be had back needs consent by name. */
#include "tests/unit/sim/expect.h"

static const enum app replicated[] = { APP_API, APP_PG, APP_QUEUE };

/* The scenario, with all of the app's pods on worker-1. */
static struct sim *
sim_with(const char *scenario, enum app app)
{
	struct sim *sim = sim_new(scenario);

	pods_deploy(sim->cluster, app, machine("worker-1"));
	sim_wait(sim, 10);
	return sim;
}

static void
drain_by_hand(struct sim *sim, enum app app)
{
	EACH_POD (pod, sim->cluster) {
		if (pod->at == machine("worker-1") && pod->app != APP_CNI && pod->app != app)
			pods_delete(sim->cluster, pod);
	}
	sim_wait(sim, 10);
	EACH_POD (pod, sim->cluster) {
		if (pod->app == app)
			pods_delete(sim->cluster, pod);
	}
}

static void
test_a_drain_whose_successors_cannot_start_stops_with_a_pod_serving(void **state)
{
	for (size_t i = 0; i < COUNT(replicated); i++) {
		struct sim *sim = sim_with("worker", replicated[i]);

		sim->cluster->apps[replicated[i]].cannot_start = true;
		expect_in(sim_run_to(sim, NULL), "ImagePullBackOff");
		expect_standing("STOP");
		expect(pods_ready(sim->cluster, replicated[i]) == 1);
		expect_ok(sim_roll_back(sim));
		expect(pods_ready(sim->cluster, replicated[i]) == 1);
		sim_free(sim);
	}
}

static void
test_a_rollback_keeps_the_last_ready_pod_too(void **state)
{
	for (size_t i = 0; i < COUNT(replicated); i++) {
		struct sim *sim = sim_with("worker", replicated[i]);

		expect_ok(sim_run_to(sim, "power-off"));
		sim->cluster->apps[replicated[i]].cannot_start = true;
		for (int tries = 0; tries < 2; tries++) {
			expect_in(sim_roll_back(sim), "ImagePullBackOff");
			expect(pods_ready(sim->cluster, replicated[i]) == 1);
		}
		sim->cluster->apps[replicated[i]].cannot_start = false;
		expect_ok(sim_roll_back(sim));
		expect_ok(mismatch_when_rolled_back(sim));
		sim_free(sim);
	}
}

static void
test_a_drain_that_is_taken_up_again_waits_for_an_operator_to_make_its_pod(void **state)
{
	struct sim *sim = sim_with("worker", APP_PG);

	expect_ok(sim_run_to(sim, "drain"));
	expect_ok(sim_start_step(sim));
	while (pods_on(sim->cluster, APP_PG, machine("worker-1")) == 2)
		sim_wait(sim, 1);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_drain_after_an_abandonment_remembers_an_operators_replicas(void **state)
{
	struct sim *sim = sim_with("worker", APP_PG);

	sim->cluster->apps[APP_PG].cannot_start = true;
	expect_ok(sim_run_to(sim, "drain"));
	expect_ok(sim_start_step(sim));
	while (pods_on(sim->cluster, APP_PG, machine("worker-1")) == 2)
		sim_wait(sim, 1);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	expect_ok(sim_do(sim, "abandon", NULL, "it is known"));
	expect(sim_do(sim, "drain", "worker-1", NULL));
	expect(pods_ready(sim->cluster, APP_PG) == 1);
	sim_free(sim);
}

static void
test_a_pod_on_a_server_that_has_lost_its_member_is_an_outage(void **state)
{
	struct sim *sim = sim_at("server", "remove-member");

	expect_ok(sim_start_step(sim));
	while (!sim->in_flight.len)
		sim_tick(sim, 100);
	pods_deploy(sim->cluster, APP_TRAINER, machine("server-1"));
	EACH_POD (pod, sim->cluster)
		pod->ready |= pod->app == APP_TRAINER;
	expect_ok(sim_settle(sim));
	sim_do(sim, "drain", "server-1", NULL);
	expect_in(sim_trace(sim), "evict trainer-1");
	expect(sim->cluster->history.outage_shown[APP_TRAINER]);
	sim_free(sim);
}

static void
test_no_replacement_finishes_with_its_old_machine_powered_on_again(void **state)
{
	for (int forward = 0; forward < 2; forward++) {
		struct sim *sim = sim_at("control-plane-only", "delete-node");

		expect_ok(sim_start_step(sim));
		while (action_is_running(&core_run(sim->core)->latest->action_run))
			sim_tick(sim, 100);
		sim_do(sim, "power-on", "server-1", NULL);
		sim_wait(sim, 10);
		expect_standing("STOP");
		expect_in(sim_view(sim)->banner.headline, "powered on again");
		if (forward) {
			cluster_switch_power(sim->cluster, machine("server-1"), false);
			sim_wait(sim, 3);
			expect_ok(sim_resume(sim));
			expect_ok(sim_run_to(sim, NULL));
		} else {
			expect_ok(sim_roll_back(sim));
		}
		expect_machine("server-1", forward ? "off" : "ready");
		sim_free(sim);
	}
}

static void
test_an_eviction_that_never_arrived_leaves_its_pod_serving(void **state)
{
	struct sim *sim = sim_with("worker", APP_API);

	sim->cluster->apps[APP_API].cannot_start = true;
	expect_ok(sim_run_to(sim, "drain"));
	expect_ok(sim_start_step(sim));
	while (!sim->in_flight.len)
		sim_wait(sim, 1);
	EACH (sent, &sim->in_flight) {
		sent->arrives = !str_eq(sent->change.object, "shop/api-1");
		sent->reply = sent->arrives ? OUTCOME_PENDING : OUTCOME_UNKNOWN;
	}
	/* Its peer fails before the eviction is sent again, which makes it the last ready pod. */
	EACH_POD (pod, sim->cluster)
		pod->running &= !str_eq(pod->name, "api-2");
	expect(sim_settle(sim) != NULL);
	expect(pods_ready(sim->cluster, APP_API) == 1);
	sim_free(sim);
}

static void
test_a_single_replica_that_is_still_starting_does_not_stop_the_drain(void **state)
{
	struct sim *sim = sim_at("worker", "drain");

	pods_deploy(sim->cluster, APP_TRAINER, machine("worker-1"));
	sim_tick(sim, 1);
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_the_way_back_names_its_outages_and_asks_about_any_other(void **state)
{
	struct sim *sim = sim_at("worker", "delete-node");

	expect(!strstr(sim_view(sim)->banner.note, "outage"));
	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_CSI);
	sim_wait(sim, 25);
	expect_in(sim_view(sim)->banner.note, "outage of shop/db");
	expect_ok(sim_press_back(sim));
	sim_wait(sim, 60);
	expect_standing("GO");
	sim_free(sim);

	sim = sim_at("worker", "delete-node");
	expect_ok(sim_press_back(sim));
	pods_deploy(sim->cluster, APP_OPERATOR, machine("worker-3"));
	sim_wait(sim, 30);
	expect_in(sim_view(sim)->proposal.lines[0].text, "Outage: tigera/operator");
	expect(pods_on(sim->cluster, APP_OPERATOR, machine("worker-3")));
	sim_free(sim);
}

static void
test_a_waiver_lets_the_last_ready_pod_go(void **state)
{
	struct sim *sim = sim_with("worker", APP_API);

	sim->cluster->apps[APP_API].cannot_start = true;
	expect_in(sim_run_to(sim, NULL), "shop/api");
	expect_ok(sim_do(sim, "waive", NULL, "workloads"));
	expect_ok(sim_do(sim, "waive", "worker-1", "drain-forecast"));
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect(!pods_ready(sim->cluster, APP_API));
	sim_free(sim);
}

static void
test_a_machine_stays_on_while_its_single_replica_is_down(void **state)
{
	static const char *const cases[][2] = { { "worker", "power-off" },
		                                { "worker", "disable" },
		                                { "talos-worker", "reset" } };

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = sim_at(cases[i][0], "drain");

		sim->cluster->apps[APP_DB].cannot_start = true;
		expect_ok(sim_start_step(sim));
		sim_wait(sim, 15);
		expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
		expect_ok(sim_resume(sim));
		expect_in(sim_do(sim, cases[i][1], "worker-1", NULL), "shop/db");
		expect_machine("worker-1", "ready, cordoned");
		sim_free(sim);
	}
}

static void
test_a_node_that_was_drained_by_hand_waits_for_its_workloads(void **state)
{
	struct sim *sim = sim_with("worker", APP_PG);

	expect_ok(sim_run_to(sim, "drain"));
	sim->cluster->apps[APP_PG].cannot_start = true;
	drain_by_hand(sim, APP_PG);
	sim_wait(sim, 10);
	expect_in(sim_do(sim, "power-off", "worker-1", NULL), "shop/pg");
	sim->cluster->apps[APP_PG].cannot_start = false;
	sim_wait(sim, 5);
	expect_ok(sim_do(sim, "power-off", "worker-1", NULL));
	sim_free(sim);
}

static void
test_a_terminating_pod_is_still_on_its_node(void **state)
{
	struct sim *sim = sim_with("worker", APP_QUEUE);

	expect_ok(sim_run_to(sim, "drain"));
	drain_by_hand(sim, APP_QUEUE);
	sim_wait(sim, 6);
	expect(pods_ready(sim->cluster, APP_QUEUE) == 2);
	expect_in(sim_do(sim, "adopt", NULL, NULL), "shop/queue-1");
	expect_in(sim_do(sim, "power-off", "worker-1", NULL), "shop/queue-1");
	sim_wait(sim, 10);
	expect_ok(sim_do(sim, "adopt", NULL, NULL));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_pod_that_comes_back_with_a_volume_keeps_its_machine_on(void **state)
{
	static const char *const scenarios_of[] = { "worker", "talos-worker" };

	for (size_t i = 0; i < COUNT(scenarios_of); i++) {
		struct sim *sim = sim_with(scenarios_of[i], APP_METRICS);

		expect_in(sim_run_to(sim, NULL), "shop/metrics");
		expect(cluster_kubelet_runs(sim->cluster, machine("worker-1")));
		expect(pods_ready(sim->cluster, APP_METRICS) == 1);
		sim_free(sim);
	}
}

static void
test_a_pod_that_comes_back_without_a_volume_is_awaited_at_the_finish(void **state)
{
	struct sim *sim = sim_with("worker", APP_OPERATOR);

	cluster_set_faults(sim->cluster, machine("worker-1"), FAULT_LINGERS);
	expect_ok(sim_run_to(sim, "power-off"));
	expect(pods_on(sim->cluster, APP_OPERATOR, machine("worker-1")));
	sim->cluster->apps[APP_OPERATOR].cannot_start = true;
	expect_in(sim_run_to(sim, NULL), "tigera/operator");
	expect_machine("worker-1", "off");
	sim->cluster->apps[APP_OPERATOR].cannot_start = false;
	sim_wait(sim, 5);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
test_a_loss_without_consent_stops_the_first_change(void **state)
{
	static const struct {
		enum app app;
		enum consent consent;
		const char *name;
	} losses[] = {
		{ APP_SCRATCH, CONSENT_EMPTYDIR, "shop/scratch-1" },
		{ APP_SCRATCH, CONSENT_UNMANAGED, "shop/scratch-1" },
		{ APP_MIGRATE, CONSENT_UNMANAGED, "shop/migrate-1" },
		{ APP_TRAINER, CONSENT_UNMANAGED, "shop/trainer-1" },
		{ APP_BACKUPS, CONSENT_LOCAL_DATA, "shop/backups" },
	};

	for (size_t i = 0; i < COUNT(losses); i++) {
		struct sim *sim = sim_with("worker", losses[i].app);

		sim->withheld = losses[i].consent;
		expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
		expect_in(sim_confirm(sim), losses[i].name);
		expect(!sim->journal.len);

		/* Once it is given, it is not asked for again. */
		sim->withheld = 0;
		expect_ok(sim_start_step(sim));
		sim->withheld = losses[i].consent;
		sim_restart(sim, false);
		sim_wait(sim, 3);
		expect_ok(sim_resume(sim));
		expect_ok(sim_run_to(sim, NULL));
		sim_free(sim);
	}
}

/* Steps on to the action, and says why it cannot be confirmed. */
static const char *
next_refusal(struct sim *sim, const char *action)
{
	expect_ok(sim_run_to(sim, action));
	expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
	return sim_confirm(sim);
}

static void
test_a_consent_does_not_cover_a_later_loss(void **state)
{
	struct sim *sim = sim_with("worker", APP_TRAINER);

	expect_ok(sim_run_to(sim, "cordon"));
	pods_deploy(sim->cluster, APP_MIGRATE, machine("worker-1"));
	sim_wait(sim, 5);
	sim->withheld = CONSENT_UNMANAGED | CONSENT_LOCAL_DATA;
	expect_in(next_refusal(sim, "drain"), "shop/migrate-1");
	sim->withheld = 0;
	expect_ok(sim_run_to(sim, "power-off"));
	pods_deploy(sim->cluster, APP_BACKUPS, machine("worker-1"));
	sim->withheld = CONSENT_LOCAL_DATA;
	expect_in(next_refusal(sim, "delete-node"), "shop/backups");
	sim_free(sim);
}

static void
test_an_unready_pod_gets_no_tick(void **state)
{
	struct sim *sim = sim_at("worker", "delete-node");

	pods_deploy(sim->cluster, APP_API, machine("worker-2"));
	sim->cluster->apps[APP_API].cannot_start = true;
	sim_wait(sim, 10);
	expect_ok(sim_run_to(sim, NULL));

	const char *left = "";

	EACH (criterion, &core_run(sim->core)->latest->criteria) {
		if (str_eq(criterion->name, "critical pods healthy") && !criterion->done)
			left = criterion->detail;
	}
	expect(str_starts(left, "shop/api"));
	sim_free(sim);
}

static void
test_a_pod_that_tolerates_the_cordon_is_evicted_once_all_the_same(void **state)
{
	struct sim *sim = sim_at("worker", "power-off");

	/* The first try has moved every other pod, so the second finds only this one. */
	expect_ok(sim_roll_back(sim));
	EACH_APP (app, sim->cluster) {
		if (app != APP_CNI && pods_on(sim->cluster, app, machine("worker-1")))
			pods_uninstall(sim->cluster, app);
	}
	pods_deploy(sim->cluster, APP_OPERATOR, machine("worker-1"));
	sim_wait(sim, 10);
	expect_ok(sim_run_to(sim, "drain"));
	sim_wait(sim, 10);
	expect_in(sim_do(sim, "power-off", "worker-1", NULL), "operator-1 still runs there: drain it first");
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_drain_whose_successors_cannot_start_stops_with_a_pod_serving),
		cmocka_unit_test(test_a_rollback_keeps_the_last_ready_pod_too),
		cmocka_unit_test(test_a_drain_that_is_taken_up_again_waits_for_an_operator_to_make_its_pod),
		cmocka_unit_test(test_an_eviction_that_never_arrived_leaves_its_pod_serving),
		cmocka_unit_test(test_a_drain_after_an_abandonment_remembers_an_operators_replicas),
		cmocka_unit_test(test_a_pod_on_a_server_that_has_lost_its_member_is_an_outage),
		cmocka_unit_test(test_no_replacement_finishes_with_its_old_machine_powered_on_again),
		cmocka_unit_test(test_a_single_replica_that_is_still_starting_does_not_stop_the_drain),
		cmocka_unit_test(test_the_way_back_names_its_outages_and_asks_about_any_other),
		cmocka_unit_test(test_a_waiver_lets_the_last_ready_pod_go),
		cmocka_unit_test(test_a_machine_stays_on_while_its_single_replica_is_down),
		cmocka_unit_test(test_a_node_that_was_drained_by_hand_waits_for_its_workloads),
		cmocka_unit_test(test_a_terminating_pod_is_still_on_its_node),
		cmocka_unit_test(test_a_pod_that_comes_back_with_a_volume_keeps_its_machine_on),
		cmocka_unit_test(test_a_pod_that_comes_back_without_a_volume_is_awaited_at_the_finish),
		cmocka_unit_test(test_a_loss_without_consent_stops_the_first_change),
		cmocka_unit_test(test_a_consent_does_not_cover_a_later_loss),
		cmocka_unit_test(test_an_unready_pod_gets_no_tick),
		cmocka_unit_test(test_a_pod_that_tolerates_the_cordon_is_evicted_once_all_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
