/* Verdicts that must cover all that their reader takes them to: on later drains, a staging and a node's row.
 */
#include "core/cluster/pods.h"
#include "core/control/state.h"
#include "core/gates/resources.h"
#include "core/view.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/plan_fixture.h"

#define NEXT "v1.34.1+rke2r1"
#define CRONJOBS(space) "/apis/batch/v1/namespaces/" space "/cronjobs"

/* One row: in a window that drains worker-1 and worker-3, a part of "<the rows of that name>". */
#define CHECK(name, words, ...)                                                                              \
	do {                                                                                                 \
		struct fixture *f = sized_fixture();                                                         \
                                                                                                             \
		add_replacement(f, DRAIN, "worker-1", NULL);                                                 \
		add_replacement(f, DRAIN, "worker-3", NULL);                                                 \
		__VA_ARGS__;                                                                                 \
		expect_rows(f, name, words, __LINE__);                                                       \
		fixture_free(f);                                                                             \
	} while (0)

static void
expect_rows(struct fixture *f, const char *name, const char *words, int line)
{
	struct core *core = open_core(f);
	struct verdicts verdicts;
	char got[2048] = "<";

	core_check_window(core, &verdicts);
	EACH (row, &verdicts) {
		if (str_eq(row->name, name) && row->state != STATE_PASS)
			str_append(got, "%s %s: %s", state_names[row->state], row->node, row->reason);
	}
	str_append(got, ">");
	vec_fini(&verdicts);
	core_free(core);
	if (!strstr(got, words))
		fail_msg("line %d: \"%s\", not \"%s\"", line, got, words);
}

/* A pod that its budget will never let go. */
static void
add_held_pod(struct fixture *f, const char *node)
{
	struct budget *budget = add_budget(f, "shop/guard", "ledger");

	fixture_add_workload(f, "StatefulSet/shop/ledger", 1);
	fixture_set(f, &fixture_add_pod(f, "shop/ledger-0", node, "StatefulSet/shop/ledger")->meta.labels,
	            "app", "ledger");
	budget->min_available = "1";
	budget->expected = budget->healthy = budget->desired_healthy = 1;
}

static void
every_drain_is_forecast(void **state)
{
	CHECK("drain-forecast", "<fail worker-3: shop/ledger-0 blocked", add_held_pod(f, "worker-3"));
	CHECK("drain-forecast", "<fail worker-1: shop/ledger-0 blocked", add_held_pod(f, "worker-1"));
	CHECK("drain-forecast", "<>", add_held_pod(f, "worker-2"));
	CHECK("drain-forecast", "<>", add_held_pod(f, "worker-3"),
	      fixture_delete(f, SOURCE_BUDGETS, "shop/guard"));
	CHECK("plan", "<unknown : cannot read disruption budgets",
	      fixture_fail(f, SOURCE_BUDGETS, NULL, FEED_FAILED, "forbidden"));
}

static void
a_later_machine_must_fit_its_replacement(void **state)
{
	CHECK("plan", "<fail : there is no Node worker-3", fixture_delete(f, SOURCE_NODES, "worker-3"));
	CHECK("plan", "<fail : worker-3 is a worker, which runbook test does not replace",
	      f->window.replacements.at[1].roles = ROLE_SERVER);
	CHECK("plan", "server-1 runs the only API server", fixture_delete(f, SOURCE_NODES, "server-2"),
	      fixture_delete(f, SOURCE_NODES, "server-3"),
	      add_replacement(f, TAKE_OVER, "server-1", "server-1"));
}

static void
critical(struct fixture *f, const char *entry)
{
	fixture_add_name(f, &f->window.critical, entry);
	fixture_feed(f, SOURCE_RESOURCES, CRONJOBS("shop"));
	fixture_feed(f, SOURCE_RESOURCES, CRONJOBS("web"));
	fixture_add_resource(f, SOURCE_RESOURCES, CRONJOBS("batch"), "nightly",
	                     FIELDS("spec.schedule", "@daily"));
}

static struct pod *
add_owned_pod(struct fixture *f, const char *key, const char *kind, const char *owner)
{
	struct pod *pod = fixture_add_pod(f, key, "worker-2", NULL);

	pod->meta.owner_kind = kind;
	pod->meta.owner_name = owner;
	return pod;
}

static void
a_critical_entry_must_match_something(void **state)
{
	CHECK("plan", "<>", critical(f, "shop"), critical(f, "shop/web"), critical(f, "kube-system/canal"));
	CHECK("plan", "<>", fixture_add_workload(f, "Deployment/idle/none", 0), critical(f, "idle"),
	      critical(f, "idle/none"));
	CHECK("plan", "<>", add_owned_pod(f, "db/pg-1", "Cluster", "pg"), critical(f, "db/pg"),
	      critical(f, "db/pg-1"));
	CHECK("plan", "<>", critical(f, "batch"), critical(f, "batch/nightly"));
	CHECK("plan", "<fail : critical: shop/wbe matches no pod or workload; did you mean shop/web?>",
	      critical(f, "shop/wbe"));
	CHECK("plan", "<fail : critical: web matches no", critical(f, "web"));
	CHECK("plan", "<fail : critical: Shop/web matches no", critical(f, "Shop/web"));
	CHECK("plan", "<fail : critical: shop/web-* matches no", critical(f, "shop/web-*"));
	CHECK("plan", "<fail : critical: shop/ matches no", critical(f, "shop/"));
	CHECK("plan", "<fail : critical: batch/weekly matches no", critical(f, "batch/weekly"));
	CHECK("plan", "<warn : critical: batch matches no pod or workload, unless it is a CronJob",
	      critical(f, "batch"),
	      fixture_fail(f, SOURCE_RESOURCES, CRONJOBS("batch"), FEED_FAILED, "forbidden"));
}

static void
an_entry_that_names_a_cronjob_covers_its_pods(void **state)
{
	struct fixture *f = fixture_new();
	const struct pod *own = add_owned_pod(f, "batch/a", "Job", "nightly-29000000");
	const struct pod *other = add_owned_pod(f, "batch/b", "Job", "nightly-report-29000000");

	critical(f, "batch/nightly");
	assert_true(pod_is_critical(fixture_context(f), own));
	assert_false(pod_is_critical(fixture_context(f), other));
	fixture_free(f);
}

/* A staging whose last machine, a worker, is of the next minor. So are this many servers before it. */
static struct fixture *
upgrade_staging(int servers)
{
	struct fixture *f = sized_fixture();

	for (int i = 1; i <= servers; i++)
		add_replacement(f, REPLACE, pool_printf(&f->pool, "server-%d", i),
		                pool_printf(&f->pool, "server-%d", i + 3))
			->successor.version = NEXT;
	add_replacement(f, REPLACE, "worker-1", "worker-4")->successor.version = NEXT;
	f->progress = &f->run.replacements.at[servers];
	f->window.staging = true;
	return f;
}

static void
a_staging_evaluates_a_machine_as_of_its_turn(void **state)
{
	for (int servers = 0; servers <= 3; servers++) {
		struct fixture *f = upgrade_staging(servers);

		expect_verdict(f, &gate_version_skew, "new/worker-4", servers == 3 ? MET : BROKEN,
		               servers == 3 ? "fits API server v1.34.1" : "ahead of API server", __LINE__);
		fixture_free(f);
	}

	struct table table = { &gate_join_config, "new", booted_server };

	ROW(UNMET, "a dead member must go first", fixture_silence(f, "old/server-1"));
	ROW(MET, "ready to join", fixture_silence(f, "old/server-1"), f->window.staging = true);
}

static enum state
row_state(struct core *core, const char *name)
{
	static struct node_page page;

	core_nodes(core, name, 0, &page);
	core_node_states(core, &page, 1);
	assert_string_equal(page.rows[0].name, name);
	return page.rows[0].state;
}

static void
a_row_has_the_worst_state_of_its_gates(void **state)
{
	struct fixture *f = sized_fixture();

	fixture_feed(f, SOURCE_RESOURCES, LONGHORN_VOLUMES)->state = FEED_ABSENT;
	fixture_feed(f, SOURCE_RESOURCES, CEPH_CLUSTERS)->state = FEED_ABSENT;
	add_held_pod(f, "worker-3");
	fixture_unready(fixture_add_pod(f, "kube-system/sick", "server-2", NULL), "CrashLoopBackOff",
	                MINUTES(9));

	struct core *core = open_core(f);

	assert_int_equal(row_state(core, "worker-1"), STATE_PASS);
	assert_int_equal(row_state(core, "worker-3"), STATE_FAIL);
	assert_int_equal(row_state(core, "server-2"), STATE_FAIL);
	fixture_delete(f, SOURCE_BUDGETS, "shop/guard");
	core_tick(core, FIXTURE_NOW_MS + SECONDS(1));
	assert_int_not_equal(row_state(core, "worker-3"), STATE_FAIL);
	fixture_fail(f, SOURCE_BUDGETS, NULL, FEED_FAILED, "forbidden");
	assert_int_equal(row_state(core, "worker-1"), STATE_UNKNOWN);
	core_free(core);
	fixture_free(f);
}

static void
a_large_cluster_is_forecast_a_row_at_a_time(void **state)
{
	static struct node_page page;
	struct fixture *f = sized_fixture();

	fixture_feed(f, SOURCE_RESOURCES, LONGHORN_VOLUMES)->state = FEED_ABSENT;
	fixture_feed(f, SOURCE_RESOURCES, CEPH_CLUSTERS)->state = FEED_ABSENT;
	for (int i = 0; i < 26000; i++)
		fixture_add_pod(f, pool_printf(&f->pool, "zoo/pod-%05d", i), "server-1", NULL);

	struct core *core = open_core(f);

	for (size_t frame = 0; frame < 2; frame++) {
		core_nodes(core, "worker-", 0, &page);
		core_node_states(core, &page, 2);
		assert_int_equal(page.rows[0].state, STATE_PASS);
		assert_int_equal(page.rows[1].state, frame ? STATE_PASS : STATE_UNKNOWN);
	}
	core_free(core);
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_drain_is_forecast),
		cmocka_unit_test(a_later_machine_must_fit_its_replacement),
		cmocka_unit_test(a_critical_entry_must_match_something),
		cmocka_unit_test(an_entry_that_names_a_cronjob_covers_its_pods),
		cmocka_unit_test(a_staging_evaluates_a_machine_as_of_its_turn),
		cmocka_unit_test(a_row_has_the_worst_state_of_its_gates),
		cmocka_unit_test(a_large_cluster_is_forecast_a_row_at_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
