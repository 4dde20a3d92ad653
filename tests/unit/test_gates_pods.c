#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "tests/unit/gate_cases.h"

#define WEB "Deployment/shop/web"
#define DNS "Deployment/kube-system/dns"
#define DB "StatefulSet/shop/db"

#define CANAL(node) POD(f, "kube-system/canal-" node)
#define CRASH(pod) fixture_unready(pod, "CrashLoopBackOff", MINUTES(6))
#define DRIVERS(node) (((struct csi_node *)fixture_get(f, SOURCE_CSI_NODES, NULL, node))->drivers)
#define TAINT(node, key)                                                                                     \
	*list_add(&f->pool, &NODE(f, node)->taints) = ((struct taint){ key, NULL, "NoSchedule" })

static void
service(void **state)
{
	struct table table = { &gate_service, "new", joined_worker };

	ROW(MET, "rke2-agent active");
	ROW(UNMET, "rke2-agent activating, 3 restarts: bad token",
	    struct service *unit = &HOST(f, f->successor)->service;
	    unit->state = "activating", unit->restarts = 3, fixture_add_name(f, &unit->log, "bad token"));
	ROW(DOUBTFUL, "at boot", HOST(f, f->successor)->service.enabled = false);
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_HOST, f->successor));
	table.id = "old";
	ROW(DOUBTFUL, "refused", fixture_fail(f, SOURCE_HOST, f->old, FEED_FAILED, "refused"));
	ROW(UNMET, "failed", HOST(f, f->old)->service.state = "failed");
	ROW(SKIPPED, "powered off", fixture_power_off(f));
}

static void
node_ready(void **state)
{
	struct table table = { &gate_node_ready, "new", joined_worker };

	ROW(MET, "Ready");
	ROW(UNMET, "NotReady: no CNI", NODE(f, "worker-4")->ready = ANSWER_NO,
	    NODE(f, "worker-4")->ready_message = "no CNI");
	ROW(UNMET, "not registered", fixture_delete(f, SOURCE_NODES, "worker-4"));
	ROW(UNMET, "cloud provider", TAINT("worker-4", "node.cloudprovider.kubernetes.io/uninitialized"));
	ROW(DOUBTFUL, "cordoned", NODE(f, "worker-4")->cordoned = true);
	ROW(DOUBTFUL, "DiskPressure", fixture_add_name(f, &NODE(f, "worker-4")->pressures, "DiskPressure"));
	ROW(UNKNOWN, "nodes", fixture_stale(f, SOURCE_NODES, NULL));
	table.id = "old";
	ROW(MET, "cordoned", NODE(f, "worker-1")->cordoned = true);
	ROW(UNMET, "NotReady", NODE(f, "worker-1")->ready = ANSWER_UNKNOWN);
	ROW(DOUBTFUL, "declared dead, but Ready", f->replacement->old.dead = true);
	table.id = "node/worker-2";
	ROW(DOUBTFUL, "NotReady", NODE(f, "worker-2")->ready = ANSWER_NO);
}

/* A DaemonSet outside kube-system, so far only on worker-2. */
static struct scheduling *
add_logs(struct fixture *f)
{
	struct workload *set = fixture_add_workload(f, "DaemonSet/ops/logs", 3);

	fixture_add_pod(f, "ops/logs-a", "worker-2", "DaemonSet/ops/logs");
	return &set->scheduling;
}

static void
daemonsets(void **state)
{
	struct table table = { &gate_daemonsets, "new", joined_worker };

	ROW(MET, "1 of 1");
	ROW(UNMET, "canal CrashLoopBackOff", CRASH(CANAL("worker-4")));
	ROW(DOUBTFUL, "as elsewhere", CRASH(CANAL("worker-4")), CRASH(CANAL("worker-1")));
	ROW(UNMET, "canal", CRASH(CANAL("worker-4")), fixture_kill(f));
	ROW(UNMET, "logs has no pod here", add_logs(f));
	ROW(DOUBTFUL, "as elsewhere", add_logs(f), CRASH(POD(f, "ops/logs-a")));
	ROW(MET, "1 of 1", fixture_set(f, &add_logs(f)->node_selector, "pool", "gpu"));
	ROW(MET, "0 of 0", TAINT("worker-4", "gpu"));
	ROW(MET, "1 of 1", TAINT("worker-4", "node.kubernetes.io/not-ready"));
	ROW(UNKNOWN, "daemon sets", fixture_stale(f, SOURCE_DAEMONSETS, NULL));
	table.id = "old";
	ROW(DOUBTFUL, "logs", add_logs(f));
	ROW(UNMET, "canal", CRASH(CANAL("worker-1")));
	table.id = "node/worker-3";
	ROW(DOUBTFUL, "canal", CRASH(CANAL("worker-3")));
}

static struct fixture *
added_worker(void)
{
	return fixture_join(fixture_replace(fixture_new(), NULL, "worker-4"));
}

static void
csi(void **state)
{
	struct table table = { &gate_csi, "new", joined_worker };

	ROW(MET, FIXTURE_DRIVER);
	ROW(UNMET, "driver " FIXTURE_DRIVER, DRIVERS("worker-4").len = 0);
	ROW(UNMET, "driver " FIXTURE_DRIVER, fixture_delete_node(f), DRIVERS("worker-4").len = 0);
	ROW(UNKNOWN, "CSI nodes", fixture_stale(f, SOURCE_CSI_NODES, NULL));
	table.given = worker;
	ROW(SKIPPED, "not joined");
	ROW(BROKEN, "disk.EnableUUID", POWER(f, f->successor)->disk_uuids = ANSWER_NO);
	ROW(SKIPPED, "", POWER(f, f->successor)->disk_uuids = ANSWER_NO, f->run.baseline.len = 0,
	    DRIVERS("worker-1").len = 0);
	table.given = added_worker;
	ROW(UNMET, "driver", DRIVERS("worker-4").len = 0);
	ROW(MET, "", fixture_add_name(f, &DRIVERS("worker-2"), "special"));
	table.id = "node/worker-2";
	ROW(DOUBTFUL, "driver", DRIVERS("worker-2").len = 0);
	/* A cold node pulls the driver's image as it pulls any other DaemonSet's. */
	assert_true(gate_csi.timeout_ms >= gate_daemonsets.timeout_ms);
}

static void
a_slow_join_does_not_spend_other_timeouts(void **state)
{
	struct fixture *f = fixture_start(worker());

	assert_int_equal(fixture_evaluate(f, &gate_csi, f->successor), UNMET);
	assert_int_equal(f->why.since_ms, FIXTURE_NOW_MS);
	fixture_join(f);
	DRIVERS("worker-4").len = 0;
	assert_int_equal(fixture_evaluate(f, &gate_csi, f->successor), UNMET);
	assert_int_equal(f->why.since_ms, NODE(f, "worker-4")->ready_changed_ms);
	fixture_free(f);
}

static struct fixture *
with_database(void)
{
	struct fixture *f = joined_worker();

	fixture_add_workload(f, DB, 1);
	fixture_add_claim(f, fixture_add_pod(f, "shop/db-0", "worker-1", DB), "pv-1");
	fixture_add_attachment(f, "pv-1", "worker-1");
	return f;
}

static struct claim *
move_database(struct fixture *f)
{
	struct pod *pod = fixture_add_pod(f, "shop/db-0", "worker-4", DB);

	fixture_moved(f, DB, 1);
	return fixture_add_claim(f, fixture_unready(pod, "ContainerCreating", SECONDS(5)), "pv-1");
}

#define ATTACH(node) fixture_add_attachment(f, "pv-1", node)
#define REBASE f->run.has_baseline = false, fixture_begin(f)

static void
volumes(void **state)
{
	struct table table = { &gate_volumes, "old", with_database };

	ROW(MET, "1 attached");
	ROW(SETTLING, "pv-1 is still attached", move_database(f));
	ROW(DOUBTFUL, "still attached", fixture_delete(f, SOURCE_PODS, "shop/db-0"));
	ROW(DOUBTFUL, "still attached", fixture_delete(f, SOURCE_PODS, "shop/db-0"), REBASE,
	    move_database(f));
	ROW(UNMET, "pv-1 cannot attach: busy", ATTACH("worker-1")->error = "busy");
	ROW(DOUBTFUL, "busy", ATTACH("worker-1")->error = "busy", REBASE);
	ROW(DOUBTFUL, "busy", ATTACH("worker-1")->error = "busy", f->run.has_baseline = false);
	ROW(DOUBTFUL, "declared dead", fixture_kill(f));
	ROW(UNKNOWN, "attachments", fixture_stale(f, SOURCE_ATTACHMENTS, NULL));
	table.id = "new";
	ROW(SETTLING, "claim shop/data-db-0 is still on worker-1", move_database(f));
	ROW(SETTLING, "not attached yet", move_database(f), ATTACH("worker-4")->attached = false);
	ROW(SETTLING, "not bound", move_database(f)->phase = "Pending");
	ROW(MET, "1 attached", move_database(f), ATTACH("worker-4"));
}

static struct pod *
add_dns(struct fixture *f, const char *node)
{
	fixture_add_workload(f, DNS, 1);
	return fixture_add_pod(f, "kube-system/dns-a", node, DNS);
}

#define CRITICAL(name) fixture_add_name(f, &f->window.critical, name)

static void
pods_healthy(void **state)
{
	struct table table = { &gate_pods_healthy, NULL, worker };

	ROW(MET, "8 ready");
	ROW(UNMET, "kube-system/dns-a CrashLoopBackOff for 6m", CRASH(add_dns(f, "worker-2")));
	ROW(SETTLING, "dns-a", CRASH(add_dns(f, "worker-2")), fixture_moved(f, DNS, 1));
	ROW(UNMET, "canal", CRASH(add_dns(f, "worker-2")), fixture_moved(f, DNS, 1),
	    CRASH(CANAL("worker-3")));
	ROW(UNMET, "dns-a CrashLoopBackOff for 6m; also kube-system/canal-worker-3 Error for 1m",
	    CRASH(add_dns(f, "worker-2")), fixture_unready(CANAL("worker-3"), "Error", MINUTES(1)));
	ROW(MET, "", CRASH(add_dns(f, "worker-2"))->phase = PHASE_FAILED);
	ROW(MET, "", CRASH(add_dns(f, "worker-2"))->meta.deleting = true);
	ROW(DOUBTFUL, "shop/web-b", CRASH(POD(f, "shop/web-b")));
	ROW(UNMET, "", CRASH(POD(f, "shop/web-b"))->priority_class = "system-node-critical");
	ROW(UNMET, "", CRASH(POD(f, "shop/web-b")), CRITICAL("shop"));
	ROW(UNMET, "", CRASH(POD(f, "shop/web-b")), CRITICAL("shop/web"));
	ROW(DOUBTFUL, "", CRASH(POD(f, "shop/web-b")), CRITICAL("shopping"), CRITICAL("shop/we"));
	ROW(MET, "", fixture_power_off(f));
	ROW(MET, "", fixture_delete_node(fixture_power_off(f)));
	ROW(DOUBTFUL, "canal", CRASH(CANAL("worker-3")), NODE(f, "worker-3")->ready = ANSWER_UNKNOWN);
	ROW(UNMET, "dns-a", CRASH(add_dns(f, "worker-3")), NODE(f, "worker-3")->ready = ANSWER_UNKNOWN);
	ROW(UNMET, "dns-a", add_dns(f, NULL));
	ROW(DOUBTFUL, "", add_dns(fixture_kill(f), NULL));
	ROW(DOUBTFUL, "", add_dns(fixture_delete_node(fixture_kill(f)), NULL));
	ROW(UNMET, "dns-a", add_dns(fixture_join(fixture_kill(f)), NULL));
	ROW(UNMET, "dns-a", CRASH(add_dns(fixture_kill(f), "worker-2")));
	ROW(UNKNOWN, "still reading pods", fixture_fail(f, SOURCE_PODS, NULL, FEED_LOADING, ""));
}

static void
a_ready_moment_does_not_end_a_crash_loop(void **state)
{
	struct fixture *f = worker();
	struct pod *pod = add_dns(f, "worker-2");

	pod->restarts = 5;
	pod->meta.created_ms = AGO(MINUTES(7));
	pod->restarted_ms = AGO(SECONDS(160));
	pod->ready_changed_ms = AGO(SECONDS(2));
	expect_verdict(f, &gate_pods_healthy, NULL, UNMET, "keeps restarting for 7m", __LINE__);
	assert_string_equal(f->why.node, "worker-2");
	assert_string_equal(f->why.pod, "kube-system/dns-a");

	/* An old pod's restarts may be spread over months, so its age says nothing. */
	pod->meta.created_ms = AGO(MINUTES(9000));
	expect_verdict(f, &gate_pods_healthy, NULL, UNMET, "keeps restarting", __LINE__);
	assert_int_equal(f->why.since_ms, 0);
	pod->ready_changed_ms = AGO(SECONDS(30));
	expect_verdict(f, &gate_pods_healthy, NULL, MET, "", __LINE__);
	fixture_free(f);
}

static struct fixture *
evicted(void)
{
	struct fixture *f = joined_worker();

	fixture_moved(f, WEB, 2);
	POD(f, "shop/web-a")->meta.deleting = true;
	return f;
}

#define DESIRED ((struct workload *)fixture_get(f, SOURCE_DEPLOYMENTS, NULL, "shop/web"))->desired

static void
workloads(void **state)
{
	struct table table = { &gate_workloads, NULL, evicted };

	ROW(SETTLING, "shop/web 1/2 ready: no new pod yet");
	ROW(MET, "recovered", fixture_add_pod(f, "shop/web-c", "worker-4", WEB));
	ROW(MET, "", DESIRED = 1);
	ROW(MET, "", DESIRED = 9, fixture_add_pod(f, "shop/web-c", "worker-4", WEB));
	ROW(MET, "", fixture_delete(f, SOURCE_DEPLOYMENTS, "shop/web"));
	ROW(UNKNOWN, "deployments", fixture_stale(f, SOURCE_DEPLOYMENTS, NULL));

	struct fixture *f = evicted();

	CRASH(fixture_add_pod(f, "shop/web-c", "worker-4", WEB));
	expect_verdict(f, &gate_workloads, NULL, SETTLING, "CrashLoopBackOff", __LINE__);
	assert_string_equal(f->why.node, "worker-4");
	assert_int_equal(f->why.since_ms, f->progress->evicted_ms);
	fixture_free(f);
}

static void
drain_filters(void **state)
{
	struct fixture *f = fixture_new();
	const struct context *context = fixture_context(f);
	struct pod *bare = fixture_add_pod(f, "shop/bare", "worker-1", NULL);

	bare->empty_dir = true;
	assert_true(pod_drain_verdict(context, bare).unmanaged && pod_drain_verdict(context, bare).empty_dir);
	bare->phase = PHASE_SUCCEEDED;
	assert_false(pod_drain_verdict(context, bare).unmanaged ||
	             pod_drain_verdict(context, bare).empty_dir);
	bare->mirror = true;
	assert_true(pod_drain_verdict(context, bare).stays);
	assert_true(pod_drain_verdict(context, CANAL("worker-1")).stays);
	fixture_delete(f, SOURCE_DAEMONSETS, "kube-system/canal");
	assert_true(pod_drain_verdict(context, CANAL("worker-1")).unmanaged);
	assert_string_equal(pod_workload_name(context, POD(f, "shop/web-a")), WEB);
	assert_null(pod_workload_name(context, bare));
	assert_false(pod_tolerates_cordon(bare));
	list_add(&f->pool, &bare->scheduling.tolerations)->exists = true;
	assert_true(pod_tolerates_cordon(bare));
	fixture_free(f);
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
