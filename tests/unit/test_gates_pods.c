#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "tests/unit/gate_cases.h"

#define WEB "Deployment/shop/web"
#define DNS "Deployment/kube-system/dns"
#define DB "StatefulSet/shop/db"

#define CANAL(node) POD(s, "kube-system/canal-" node)
#define CRASH(pod) stage_unready(pod, "CrashLoopBackOff", MINUTES(6))
#define DRIVERS(node) (((struct csi_node *)stage_get(s, SOURCE_CSI_NODES, NULL, node))->drivers)
#define TAINT(node, key)                                                                                     \
	*list_add(&s->pool, &NODE(s, node)->taints) = ((struct taint){ key, NULL, "NoSchedule" })

static void
service(void **state)
{
	struct table table = { &gate_service, "new", joined_worker };

	ROW(MET, "rke2-agent active");
	ROW(UNMET, "rke2-agent activating, 3 restarts: bad token",
	    struct service *unit = &HOST(s, s->successor)->service;
	    unit->state = "activating", unit->restarts = 3, stage_add_name(s, &unit->log, "bad token"));
	ROW(DOUBTFUL, "at boot", HOST(s, s->successor)->service.enabled = false);
	ROW(UNKNOWN, "no news", stage_stale(s, SOURCE_HOST, s->successor));
	table.id = "old";
	ROW(DOUBTFUL, "refused", stage_fail(s, SOURCE_HOST, s->old, FEED_FAILED, "refused"));
	ROW(UNMET, "failed", HOST(s, s->old)->service.state = "failed");
	ROW(SKIPPED, "powered off", stage_power_off(s));
}

static void
node_ready(void **state)
{
	struct table table = { &gate_node_ready, "new", joined_worker };

	ROW(MET, "Ready");
	ROW(UNMET, "NotReady: no CNI", NODE(s, "worker-4")->ready = ANSWER_NO,
	    NODE(s, "worker-4")->ready_message = "no CNI");
	ROW(UNMET, "not registered", stage_delete(s, SOURCE_NODES, "worker-4"));
	ROW(UNMET, "cloud provider", TAINT("worker-4", "node.cloudprovider.kubernetes.io/uninitialized"));
	ROW(DOUBTFUL, "cordoned", NODE(s, "worker-4")->cordoned = true);
	ROW(DOUBTFUL, "DiskPressure", stage_add_name(s, &NODE(s, "worker-4")->pressures, "DiskPressure"));
	ROW(UNKNOWN, "nodes", stage_stale(s, SOURCE_NODES, NULL));
	table.id = "old";
	ROW(MET, "cordoned", NODE(s, "worker-1")->cordoned = true);
	ROW(UNMET, "NotReady", NODE(s, "worker-1")->ready = ANSWER_UNKNOWN);
	ROW(DOUBTFUL, "declared dead, but Ready", s->replacement->old.dead = true);
	table.id = "node/worker-2";
	ROW(DOUBTFUL, "NotReady", NODE(s, "worker-2")->ready = ANSWER_NO);
}

/* A DaemonSet outside kube-system, so far only on worker-2. */
static struct scheduling *
add_logs(struct stage *s)
{
	struct workload *set = stage_add_workload(s, "DaemonSet/ops/logs", 3);

	stage_add_pod(s, "ops/logs-a", "worker-2", "DaemonSet/ops/logs");
	return &set->scheduling;
}

static void
daemonsets(void **state)
{
	struct table table = { &gate_daemonsets, "new", joined_worker };

	ROW(MET, "1 of 1");
	ROW(UNMET, "canal CrashLoopBackOff", CRASH(CANAL("worker-4")));
	ROW(DOUBTFUL, "as elsewhere", CRASH(CANAL("worker-4")), CRASH(CANAL("worker-1")));
	ROW(UNMET, "canal", CRASH(CANAL("worker-4")), stage_kill(s));
	ROW(UNMET, "logs has no pod here", add_logs(s));
	ROW(DOUBTFUL, "as elsewhere", add_logs(s), CRASH(POD(s, "ops/logs-a")));
	ROW(MET, "1 of 1", stage_set(s, &add_logs(s)->node_selector, "pool", "gpu"));
	ROW(MET, "0 of 0", TAINT("worker-4", "gpu"));
	ROW(MET, "1 of 1", TAINT("worker-4", "node.kubernetes.io/not-ready"));
	ROW(UNKNOWN, "daemon sets", stage_stale(s, SOURCE_DAEMONSETS, NULL));
	table.id = "old";
	ROW(DOUBTFUL, "logs", add_logs(s));
	ROW(UNMET, "canal", CRASH(CANAL("worker-1")));
	table.id = "node/worker-3";
	ROW(DOUBTFUL, "canal", CRASH(CANAL("worker-3")));
}

static struct stage *
added_worker(void)
{
	return stage_join(stage_replace(stage_new(), NULL, "worker-4"));
}

static void
csi(void **state)
{
	struct table table = { &gate_csi, "new", joined_worker };

	ROW(MET, STAGE_DRIVER);
	ROW(UNMET, "driver " STAGE_DRIVER, DRIVERS("worker-4").len = 0);
	ROW(UNMET, "driver " STAGE_DRIVER, stage_delete_node(s), DRIVERS("worker-4").len = 0);
	ROW(UNKNOWN, "CSI nodes", stage_stale(s, SOURCE_CSI_NODES, NULL));
	table.given = worker;
	ROW(SKIPPED, "not joined");
	ROW(BROKEN, "disk.EnableUUID", POWER(s, s->successor)->disk_uuids = ANSWER_NO);
	ROW(SKIPPED, "", POWER(s, s->successor)->disk_uuids = ANSWER_NO, s->run.baseline.len = 0,
	    DRIVERS("worker-1").len = 0);
	table.given = added_worker;
	ROW(UNMET, "driver", DRIVERS("worker-4").len = 0);
	ROW(MET, "", stage_add_name(s, &DRIVERS("worker-2"), "special"));
	table.id = "node/worker-2";
	ROW(DOUBTFUL, "driver", DRIVERS("worker-2").len = 0);
}

static void
a_slow_join_does_not_spend_other_timeouts(void **state)
{
	struct stage *s = stage_start(worker());

	assert_int_equal(stage_evaluate(s, &gate_csi, s->successor), UNMET);
	assert_int_equal(s->why.since_ms, STAGE_NOW_MS);
	stage_join(s);
	DRIVERS("worker-4").len = 0;
	assert_int_equal(stage_evaluate(s, &gate_csi, s->successor), UNMET);
	assert_int_equal(s->why.since_ms, NODE(s, "worker-4")->ready_changed_ms);
	stage_free(s);
}

static struct stage *
with_database(void)
{
	struct stage *s = joined_worker();

	stage_add_workload(s, DB, 1);
	stage_add_claim(s, stage_add_pod(s, "shop/db-0", "worker-1", DB), "pv-1");
	stage_add_attachment(s, "pv-1", "worker-1");
	return s;
}

static struct claim *
move_database(struct stage *s)
{
	struct pod *pod = stage_add_pod(s, "shop/db-0", "worker-4", DB);

	stage_moved(s, DB, 1);
	return stage_add_claim(s, stage_unready(pod, "ContainerCreating", SECONDS(5)), "pv-1");
}

#define ATTACH(node) stage_add_attachment(s, "pv-1", node)
#define REBASE s->run.has_baseline = false, stage_begin(s)

static void
volumes(void **state)
{
	struct table table = { &gate_volumes, "old", with_database };

	ROW(MET, "1 attached");
	ROW(SETTLING, "pv-1 is still attached", move_database(s));
	ROW(DOUBTFUL, "still attached", stage_delete(s, SOURCE_PODS, "shop/db-0"));
	ROW(DOUBTFUL, "still attached", stage_delete(s, SOURCE_PODS, "shop/db-0"), REBASE, move_database(s));
	ROW(UNMET, "pv-1 cannot attach: busy", ATTACH("worker-1")->error = "busy");
	ROW(DOUBTFUL, "busy", ATTACH("worker-1")->error = "busy", REBASE);
	ROW(DOUBTFUL, "busy", ATTACH("worker-1")->error = "busy", s->run.has_baseline = false);
	ROW(DOUBTFUL, "declared dead", stage_kill(s));
	ROW(UNKNOWN, "attachments", stage_stale(s, SOURCE_ATTACHMENTS, NULL));
	table.id = "new";
	ROW(SETTLING, "claim shop/data-db-0 is still on worker-1", move_database(s));
	ROW(SETTLING, "not attached yet", move_database(s), ATTACH("worker-4")->attached = false);
	ROW(SETTLING, "not bound", move_database(s)->phase = "Pending");
	ROW(MET, "1 attached", move_database(s), ATTACH("worker-4"));
}

static struct pod *
add_dns(struct stage *s, const char *node)
{
	stage_add_workload(s, DNS, 1);
	return stage_add_pod(s, "kube-system/dns-a", node, DNS);
}

#define CRITICAL(name) stage_add_name(s, &s->window.critical, name)

static void
pods_healthy(void **state)
{
	struct table table = { &gate_pods_healthy, NULL, worker };

	ROW(MET, "8 ready");
	ROW(UNMET, "kube-system/dns-a CrashLoopBackOff for 6m", CRASH(add_dns(s, "worker-2")));
	ROW(SETTLING, "dns-a", CRASH(add_dns(s, "worker-2")), stage_moved(s, DNS, 1));
	ROW(UNMET, "canal", CRASH(add_dns(s, "worker-2")), stage_moved(s, DNS, 1), CRASH(CANAL("worker-3")));
	ROW(UNMET, "dns-a CrashLoopBackOff for 6m (+1 more)", CRASH(add_dns(s, "worker-2")),
	    stage_unready(CANAL("worker-3"), "Error", MINUTES(1)));
	ROW(MET, "", CRASH(add_dns(s, "worker-2"))->phase = PHASE_FAILED);
	ROW(MET, "", CRASH(add_dns(s, "worker-2"))->meta.deleting = true);
	ROW(DOUBTFUL, "shop/web-b", CRASH(POD(s, "shop/web-b")));
	ROW(UNMET, "", CRASH(POD(s, "shop/web-b"))->priority_class = "system-node-critical");
	ROW(UNMET, "", CRASH(POD(s, "shop/web-b")), CRITICAL("shop"));
	ROW(UNMET, "", CRASH(POD(s, "shop/web-b")), CRITICAL("shop/web"));
	ROW(DOUBTFUL, "", CRASH(POD(s, "shop/web-b")), CRITICAL("shopping"), CRITICAL("shop/we"));
	ROW(MET, "", stage_power_off(s));
	ROW(MET, "", stage_delete_node(stage_power_off(s)));
	ROW(DOUBTFUL, "canal", CRASH(CANAL("worker-3")), NODE(s, "worker-3")->ready = ANSWER_UNKNOWN);
	ROW(UNMET, "dns-a", CRASH(add_dns(s, "worker-3")), NODE(s, "worker-3")->ready = ANSWER_UNKNOWN);
	ROW(UNMET, "dns-a", add_dns(s, NULL));
	ROW(DOUBTFUL, "", add_dns(stage_kill(s), NULL));
	ROW(DOUBTFUL, "", add_dns(stage_delete_node(stage_kill(s)), NULL));
	ROW(UNMET, "dns-a", add_dns(stage_join(stage_kill(s)), NULL));
	ROW(UNMET, "dns-a", CRASH(add_dns(stage_kill(s), "worker-2")));
	ROW(UNKNOWN, "still reading pods", stage_fail(s, SOURCE_PODS, NULL, FEED_LOADING, ""));
}

static void
a_ready_moment_does_not_end_a_crash_loop(void **state)
{
	struct stage *s = worker();
	struct pod *pod = add_dns(s, "worker-2");

	pod->restarts = 5;
	pod->meta.created_ms = AGO(MINUTES(7));
	pod->restarted_ms = AGO(SECONDS(160));
	pod->ready_changed_ms = AGO(SECONDS(2));
	expect_verdict(s, &gate_pods_healthy, NULL, UNMET, "keeps restarting for 7m", __LINE__);
	assert_string_equal(s->why.node, "worker-2");
	assert_string_equal(s->why.pod, "kube-system/dns-a");

	/* An old pod's restarts may be spread over months, so its age says nothing. */
	pod->meta.created_ms = AGO(MINUTES(9000));
	expect_verdict(s, &gate_pods_healthy, NULL, UNMET, "keeps restarting", __LINE__);
	assert_int_equal(s->why.since_ms, 0);
	pod->ready_changed_ms = AGO(SECONDS(30));
	expect_verdict(s, &gate_pods_healthy, NULL, MET, "", __LINE__);
	stage_free(s);
}

static struct stage *
evicted(void)
{
	struct stage *s = joined_worker();

	stage_moved(s, WEB, 2);
	POD(s, "shop/web-a")->meta.deleting = true;
	return s;
}

#define DESIRED ((struct workload *)stage_get(s, SOURCE_DEPLOYMENTS, NULL, "shop/web"))->desired

static void
workloads(void **state)
{
	struct table table = { &gate_workloads, NULL, evicted };

	ROW(SETTLING, "shop/web 1/2 ready: no new pod yet");
	ROW(MET, "recovered", stage_add_pod(s, "shop/web-c", "worker-4", WEB));
	ROW(MET, "", DESIRED = 1);
	ROW(MET, "", DESIRED = 9, stage_add_pod(s, "shop/web-c", "worker-4", WEB));
	ROW(MET, "", stage_delete(s, SOURCE_DEPLOYMENTS, "shop/web"));
	ROW(UNKNOWN, "deployments", stage_stale(s, SOURCE_DEPLOYMENTS, NULL));

	struct stage *s = evicted();

	CRASH(stage_add_pod(s, "shop/web-c", "worker-4", WEB));
	expect_verdict(s, &gate_workloads, NULL, SETTLING, "CrashLoopBackOff", __LINE__);
	assert_string_equal(s->why.node, "worker-4");
	assert_int_equal(s->why.since_ms, s->progress->evicted_ms);
	stage_free(s);
}

static void
drain_filters(void **state)
{
	struct stage *s = stage_new();
	const struct context *context = stage_context(s);
	struct pod *bare = stage_add_pod(s, "shop/bare", "worker-1", NULL);

	bare->empty_dir = true;
	assert_true(pod_drain_verdict(context, bare).unmanaged && pod_drain_verdict(context, bare).empty_dir);
	bare->phase = PHASE_SUCCEEDED;
	assert_false(pod_drain_verdict(context, bare).unmanaged ||
	             pod_drain_verdict(context, bare).empty_dir);
	bare->mirror = true;
	assert_true(pod_drain_verdict(context, bare).stays);
	assert_true(pod_drain_verdict(context, CANAL("worker-1")).stays);
	stage_delete(s, SOURCE_DAEMONSETS, "kube-system/canal");
	assert_true(pod_drain_verdict(context, CANAL("worker-1")).unmanaged);
	assert_string_equal(pod_workload_name(context, POD(s, "shop/web-a")), WEB);
	assert_null(pod_workload_name(context, bare));
	assert_false(pod_tolerates_cordon(bare));
	list_add(&s->pool, &bare->scheduling.tolerations)->exists = true;
	assert_true(pod_tolerates_cordon(bare));
	stage_free(s);
}

static void
selectors(void **state)
{
	static const struct {
		const char *key, *value;
		enum match match;
		bool holds;
	} cases[] = {
		{ "cores", "8", MATCH_IN, true },      { "none", "8", MATCH_IN, false },
		{ "cores", "8", MATCH_NOT_IN, false }, { "none", "8", MATCH_NOT_IN, true },
		{ "cores", "", MATCH_EXISTS, true },   { "cores", "", MATCH_ABSENT, false },
		{ "cores", "7", MATCH_GREATER, true }, { "cores", "8", MATCH_GREATER, false },
		{ "cores", "10", MATCH_LESS, true },   { "cores", "9x", MATCH_LESS, false },
	};
	struct pairs labels = { &(struct pair){ "cores", "8" }, 1 };

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *value = cases[i].value;
		struct requirement requirement = { cases[i].key, cases[i].match, .values = { &value, 1 } };

		if (selector_matches(&(struct selector){ &requirement, 1, true }, &labels) != cases[i].holds)
			fail_msg("case %zu", i);
	}
	assert_true(selector_matches(&(struct selector){ .given = true }, &labels));
	assert_false(selector_matches(&(struct selector){ 0 }, &labels));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(service),
		cmocka_unit_test(node_ready),
		cmocka_unit_test(daemonsets),
		cmocka_unit_test(csi),
		cmocka_unit_test(a_slow_join_does_not_spend_other_timeouts),
		cmocka_unit_test(volumes),
		cmocka_unit_test(pods_healthy),
		cmocka_unit_test(a_ready_moment_does_not_end_a_crash_loop),
		cmocka_unit_test(workloads),
		cmocka_unit_test(drain_filters),
		cmocka_unit_test(selectors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
