/* The gates on other systems: their objects carry the upstream field names. */
#include "core/actions/actions.h"
#include "core/cluster/canary.h"
#include "core/distro/rke2/rancher.h"
#include "tests/unit/site_fixture.h"

#define RANCHER_CLUSTERS "/apis/management.cattle.io/v3/clusters"
#define RANCHER_NODES "/apis/management.cattle.io/v3/namespaces/c-abcde/nodes"
#define KURED "/apis/apps/v1/namespaces/kube-system/daemonsets?fieldSelector=metadata.name%3Dkured"
#define VMS "virtualization/virtual-machines/"

#define LOCK "metadata.annotations.weave.works/kured-node-lock."
#define CONTAINER "spec.template.spec.containers.0."
#define TWO_AT_ONCE CONTAINER "args.3", "--concurrency=2"
#define HALF_AN_HOUR "1800000000000"

static void
kured(struct fixture *f, const char *const *fields)
{
	fixture_add_workload(f, "DaemonSet/kube-system/kured", 6);
	fixture_add_resource(f, SOURCE_RESOURCES, KURED, "kube-system/kured", fields);
}

static void
plan(struct fixture *f, const char *operator)
{
	ADD(f, UPGRADE_PLANS, "up/agents", "spec.nodeSelector.matchExpressions.0.key",
	    "kubernetes.io/hostname", "spec.nodeSelector.matchExpressions.0.operator", operator,
	    "spec.nodeSelector.matchExpressions.0.values.0", "worker-4", "status.latestVersion", "v1.34.1",
	    "status.latestHash", "f00d");
}

#define ON_LINUX "spec.nodeSelector.matchLabels.kubernetes.io/os", "linux", "status.latestHash", "f00d"

static void
controllers(void **state)
{
	struct table table = { &gate_controllers, NULL, ahead };

	ROW(SKIPPED, "no upgrade Plan", NODE(f, "worker-1")->cordoned = true);
	ROW(SKIPPED, "", fixture_forbid(f, SOURCE_RESOURCES, UPGRADE_PLANS, FORBIDDEN));
	ROW(UNKNOWN, "cannot list", fixture_forbid(f, SOURCE_RESOURCES, UPGRADE_PLANS, FORBIDDEN),
	    fixture_add_workload(f, "Deployment/up/system-upgrade-controller", 1));
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_RESOURCES, UPGRADE_PLANS));
	ROW(UNMET, "Plan agents is upgrading worker-3",
	    ADD(f, UPGRADE_PLANS, "up/agents", "status.applying.0", "worker-3"));
	ROW(DOUBTFUL, "would take worker-4 to v1.34.1", plan(f, "In"));
	ROW(MET, "nothing else", plan(f, "NotIn"));
	ROW(MET, "", ADD(f, UPGRADE_PLANS, "up/gpu", "spec.nodeSelector.matchLabels.gpu", "yes"));
	ROW(MET, "nothing else", ADD(f, UPGRADE_PLANS, "up/none", "status.latestHash", "f00d"));
	ROW(DOUBTFUL, "Plan all would take",
	    ADD(f, UPGRADE_PLANS, "up/all", "spec.nodeSelector", "", "status.latestHash", "f00d"));
	ROW(MET, "nothing else", ADD(f, UPGRADE_PLANS, "cattle-system/system-agent-upgrader", ON_LINUX));
	ROW(MET, "nothing else",
	    ADD(f, UPGRADE_PLANS, "cattle-system/system-agent-upgrader", "status.applying.0", "worker-4"));
	ROW(DOUBTFUL, "would take", ADD(f, UPGRADE_PLANS, "up/system-agent-upgrader", ON_LINUX));
	ROW(DOUBTFUL, "would take",
	    ADD(f, UPGRADE_PLANS, "cattle-system/system-agent-upgrader", ON_LINUX, "spec.cordon", "true"));
	ROW(DOUBTFUL, "would take", plan(f, "In"),
	    fixture_set(f, &NODE(f, "worker-1")->meta.labels, "plan.upgrade.cattle.io/agents", "f00d"));
	ROW(MET, "", plan(f, "In"),
	    fixture_set(f, &f->replacement->successor.labels, "plan.upgrade.cattle.io/agents", "disabled"));

	table.given = begun;
	ROW(MET, "nothing else", NODE(f, "worker-3")->cordoned = true);
	ROW(BROKEN, "worker-1 was cordoned", NODE(f, "worker-1")->cordoned = true);
	ROW(BROKEN, "worker-4 was cordoned", fixture_join(f), NODE(f, "worker-4")->cordoned = true);
	ROW(BROKEN, "worker-1 was deleted", fixture_delete(f, SOURCE_NODES, "worker-1"));
	ROW(MET, "", fixture_delete_node(fixture_power_off(f)));
	ROW(BROKEN, "worker-1 was uncordoned", last(f, EFFECT_CORDON, "worker-1", 0));
	ROW(MET, "", last(f, EFFECT_CORDON, "worker-1", 0)->outcome = OUTCOME_UNKNOWN);
	ROW(MET, "", last(f, EFFECT_CORDON, "worker-1", 9000), last(f, EFFECT_UNCORDON, "worker-1", 5000));
	ROW(MET, "", last(f, EFFECT_UNCORDON, "worker-1", 500), NODE(f, "worker-1")->cordoned = true);
	ROW(BROKEN, "was cordoned", last(f, EFFECT_UNCORDON, "worker-1", 5000),
	    NODE(f, "worker-1")->cordoned = true);
	ROW(MET, "", fixture_set(f, &f->progress->found, f->old, "cordoned"),
	    NODE(f, "worker-1")->cordoned = true);
	ROW(MET, "", NODE(f, "worker-1")->cordoned = true,
	    *list_add(&f->pool, &f->replacement->steps) =
	            (struct step){ "cordon", SIDE_OLD, &action_cordon });
}

static void
kured_s_lock_is_read_as_kured_reads_it(void **state)
{
	struct table table = { &gate_controllers, NULL, ahead };

	ROW(DOUBTFUL, "kured is not paused", kured(f, NULL));
	ROW(MET, "kured is paused", kured(f, FIELDS(LOCK "nodeID", "manual")));
	ROW(UNMET, "kured is rebooting worker-2",
	    kured(f, FIELDS(LOCK "nodeID", "worker-2", LOCK "TTL", "0")));
	ROW(UNMET, "kured is rebooting worker-2",
	    kured(f, FIELDS(LOCK "nodeID", "worker-2", LOCK "TTL", HALF_AN_HOUR, LOCK "created",
	                    units_time(AGO(MINUTES(29))).text)));
	ROW(DOUBTFUL, "not paused",
	    kured(f, FIELDS(LOCK "nodeID", "worker-2", LOCK "TTL", HALF_AN_HOUR, LOCK "created",
	                    units_time(AGO(MINUTES(30))).text)));
	ROW(DOUBTFUL, "not paused", kured(f, FIELDS(LOCK "nodeID", "manual", LOCK "ttl", HALF_AN_HOUR)));
	ROW(DOUBTFUL, "not paused",
	    kured(f, FIELDS(LOCK "nodeID", "manual", CONTAINER "command.1",
	                    "--lock-annotation=example.com/lock")));
	ROW(MET, "kured is paused",
	    kured(f, FIELDS("metadata.annotations.example.com/lock.nodeID", "manual", (CONTAINER "command.1"),
	                    "--lock-annotation=example.com/lock")));

	ROW(DOUBTFUL, "needs 2 entries under locks", kured(f, FIELDS(TWO_AT_ONCE, LOCK "nodeID", "manual")));
	ROW(DOUBTFUL, "needs 2 entries", kured(f, FIELDS(TWO_AT_ONCE, LOCK "locks.0.nodeID", "manual")));
	ROW(DOUBTFUL, "needs 3 entries",
	    kured(f, FIELDS(CONTAINER "command.1", "--concurrency", CONTAINER "command.2", "3", LOCK "nodeID",
	                    "manual")));
	ROW(DOUBTFUL, "needs 4 entries",
	    kured(f, FIELDS(TWO_AT_ONCE, CONTAINER "env.1.name", "KURED_CONCURRENCY", CONTAINER "env.1.value",
	                    "4")));
	ROW(DOUBTFUL, "KURED_CONCURRENCY",
	    kured(f, FIELDS(CONTAINER "env.1.name", "KURED_CONCURRENCY", LOCK "nodeID", "manual")));
	ROW(MET, "kured is paused",
	    kured(f, FIELDS(TWO_AT_ONCE, LOCK "locks.0.nodeID", "manual", LOCK "locks.1.nodeID", "manual")));
	ROW(DOUBTFUL, "not paused",
	    kured(f, FIELDS(TWO_AT_ONCE, LOCK "locks.0.nodeID", "manual", LOCK "locks.1.nodeID", "manual",
	                    LOCK "locks.2.nodeID", "worker-2", LOCK "locks.2.TTL", "1")));
	ROW(UNMET, "kured is rebooting worker-2",
	    kured(f,
	          FIELDS(TWO_AT_ONCE, LOCK "locks.0.nodeID", "manual", LOCK "locks.1.nodeID", "worker-2")));
}

static void
dns(void **state)
{
	struct table table = { &gate_dns, NULL, begun };

#define ENDPOINT(n, node, ready)                                                                             \
	"endpoints." #n ".addresses.0", "10.42.0." #n, "endpoints." #n ".nodeName", node,                    \
		"endpoints." #n ".conditions.ready", ready
	ROW(SKIPPED, "no Service", (void)0);
	ROW(UNMET, "no ready endpoint", ADD(f, DNS_SLICES, "kube-system/dns", "addressType", "IPv4"));
	ROW(UNMET, "no ready endpoint",
	    ADD(f, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-2", "false")));
	ROW(DOUBTFUL, "no ready", fixture_kill(f),
	    ADD(f, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-1", "false")));
	ROW(DOUBTFUL, "only on worker-1",
	    ADD(f, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-1", "true")));
	ROW(MET, "1 of 2",
	    ADD(f, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-1", "false"),
	        ENDPOINT(1, "worker-2", "true")));
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_RESOURCES, DNS_SLICES));
}

static void
managed(struct fixture *f, const char *connected, const char *ready)
{
	f->window.rancher.url = "https://rancher.test";
	f->window.rancher.cluster = "prod";
	fixture_add_resource(f, SOURCE_RANCHER, RANCHER_CLUSTERS, "c-abcde",
	                     FIELDS("spec.displayName", "prod", "status.conditions.Connected.status",
	                            connected, "status.conditions.Ready.status", ready));
	fixture_feed(f, SOURCE_RANCHER, RANCHER_NODES);
}

static void
rancher(void **state)
{
	struct table table = { &gate_rancher, NULL, begun };

	ROW(SKIPPED, "no rancher", (void)0);
	ROW(MET, "connected and ready", managed(f, "True", "True"));
	ROW(UNMET, "prod is disconnected", managed(f, "False", "True"));
	ROW(UNMET, "prod is not ready", managed(f, "True", "Unknown"));
	ROW(SETTLING, "disconnected", managed(f, "False", "False"),
	    fixture_moved(f, "Deployment/cattle-system/cattle-cluster-agent", 1));
	ROW(BROKEN, "no cluster test", managed(f, "True", "True"), f->window.rancher.cluster = "test");
	ROW(UNKNOWN, "HTTP 503", managed(f, "True", "True"),
	    fixture_fail(f, SOURCE_RANCHER, RANCHER_CLUSTERS, FEED_FAILED, "HTTP 503"));
	ROW(UNMET, "does not list worker-4", managed(fixture_join(f), "True", "True"));
	ROW(MET, "worker-4 listed", managed(fixture_join(f), "True", "True"),
	    fixture_add_resource(f, SOURCE_RANCHER, RANCHER_NODES, "c-abcde/m-1",
	                         FIELDS("status.nodeName", "worker-4")));
}

static void
planner_says(struct fixture *f, const char *status, const char *message)
{
	f->window.rancher.url = "https://rancher.test";
	f->window.rancher.cluster = "prod";
	f->window.rancher.registration = "env:R";
	fixture_feed(f, SOURCE_RANCHER, RANCHER_MACHINES);
	fixture_add_resource(f, SOURCE_RANCHER, RANCHER_CLUSTERS, "c-abcde",
	                     FIELDS("spec.displayName", "prod", "status.conditions.Connected.status", "True",
	                            "status.conditions.Ready.status", "True",
	                            "status.conditions.Updated.status", status,
	                            "status.conditions.Updated.message", message));
}

static void
no_replacement_begins_while_rancher_changes_nodes(void **state)
{
	static const char busy[] = "configuring worker node(s) custom-1: waiting for probes: kubelet";
	struct table table = { &gate_rancher, NULL, ahead };

	ROW(MET, "connected and ready", planner_says(f, "True", ""));
	ROW(UNMET, "Rancher has not finished: configuring worker", planner_says(f, "Unknown", busy));
	ROW(UNMET, "no plan secret", planner_says(f, "False", "no plan secret"));
	ROW(DOUBTFUL, "non-ready", planner_says(f, "Unknown", "non-ready worker machine(s) custom-1"));
	ROW(DOUBTFUL, "configuring", planner_says(f, "Unknown", busy), f->replacement->old.dead = true);
	ROW(MET, "", planner_says(f, "Unknown", busy), f->window.rancher.registration = NULL);

	ROW(DOUBTFUL, "restart RKE2 on each node that joined through server-1", planner_says(f, "True", ""),
	    f->replacement->old.name = "server-1",
	    *list_add(&f->pool, &f->replacement->steps) =
	            (struct step){ "delete-node", SIDE_OLD, &action_delete_node });
	ROW(MET, "", planner_says(f, "True", ""), f->replacement->old.name = "server-1");

	/* A join keeps Rancher busy too, and has gates of its own. */
	table.given = begun;
	ROW(MET, "connected and ready", planner_says(f, "Unknown", busy));
}

static void
recorded(struct fixture *f, const char *subject, const char *key, const char *status, const char *ip)
{
	f->window.netbox.url = "https://netbox.test";
	fixture_add_resource(f, SOURCE_NETBOX, subject, key, FIELDS("status", status, "ip4", ip));
}

static struct fixture *
replaced(void)
{
	struct fixture *f = fixture_delete_node(fixture_power_off(joined_worker()));

	f->replacement->old.vm = "/dc/vm/old";
	f->replacement->successor.vm = "/dc/vm/new";
	fixture_feed(f, SOURCE_NETBOX, VMS "old");
	fixture_feed(f, SOURCE_NETBOX, VMS "new");
	return f;
}

static void
netbox(void **state)
{
	static const struct gate *awaited[] = { &gate_netbox };
	struct table table = { &gate_netbox, NULL, replaced };

	ROW(SKIPPED, "no netbox.url", (void)0);
	ROW(MET, "2 machines", recorded(f, VMS "new", "0", "active", "10.0.0.40"));
	ROW(DOUBTFUL, "new is not recorded", recorded(f, VMS "old", "0", "offline", ""));
	ROW(DOUBTFUL, "recorded as planned", recorded(f, VMS "new", "0", "planned", "10.0.0.40"));
	ROW(DOUBTFUL, "primary IP none", recorded(f, VMS "new", "0", "active", ""));
	ROW(DOUBTFUL, "retired old is still active", recorded(f, VMS "new", "0", "active", "10.0.0.40"),
	    recorded(f, VMS "old", "0", "active", ""));
	ROW(DOUBTFUL, "2 records", recorded(f, VMS "new", "0", "active", "10.0.0.40"),
	    recorded(f, VMS "new", "1", "active", ""));
	ROW(UNMET, "not recorded", recorded(f, VMS "old", "0", "offline", ""),
	    *list_add(&f->pool, &f->replacement->steps) = (struct step){ "netbox", .gates = { awaited, 1 } });
	ROW(UNKNOWN, "no news", recorded(f, VMS "new", "0", "active", "10.0.0.40"),
	    fixture_stale(f, SOURCE_NETBOX, VMS "new"));
}

static void
probed(struct fixture *f, const char *node, const char *history)
{
	struct samples *samples = fact_new(struct samples);

	*list_add(&f->pool, &f->window.probes) = (struct window_probe){ "shop", .node = node };
	samples->history = history;
	samples->fault = "HTTP 502";
	samples->latency_ms = 12;
	samples->down_ms = str_ends(history, "X") ? AGO(SECONDS(4)) : 0;
	store_put_take(&f->store, fixture_feed(f, SOURCE_PROBE, "shop"), samples);
}

static void
probes(void **state)
{
	struct table table = { &gate_probes, NULL, begun };

	ROW(SKIPPED, "no probes", (void)0);
	ROW(MET, "1 up, within 12 ms; no outage", probed(f, NULL, "...."));
	ROW(UNMET, "shop down for 4", probed(f, NULL, "...X"));
	ROW(MET, "1 up", probed(f, NULL, "..........XXXXXXXXXXXX."));
	ROW(MET, "1 up", probed(f, NULL, "..........XXXX."));
	ROW(MET, "1 up", probed(f, NULL, "..X...X."));
	ROW(UNMET, "failed 3 of its last 10", probed(f, NULL, ".X..X..X."));
	ROW(DOUBTFUL, "shop down", probed(fixture_kill(f), NULL, "X"));
	ROW(UNKNOWN, "no news", probed(f, NULL, "."), fixture_stale(f, SOURCE_PROBE, "shop"));
	ROW(SKIPPED, "none applies", probed(f, "new", "X"));
	ROW(UNMET, "shop down", probed(fixture_join(f), "new", "X"));
	ROW(SKIPPED, "none applies", probed(f, "old", "X"), NODE(f, "worker-1")->cordoned = true);
	ROW(UNKNOWN, "no address of worker-9", probed(f, "worker-9", "."));
}

static void
canary(void **state)
{
	struct table table = { &gate_canary, "new", joined_worker };

#define WANTED f->window.canary.on = true
	ROW(SKIPPED, "canary: false", (void)0);
	ROW(UNMET, "no canary has run", WANTED);
	ROW(MET, "all is well", WANTED,
	    last(f, EFFECT_REMOVE_CANARY, "worker-4", 0)->verdict =
	            canary_verdict_read("passed: all is well"));
	ROW(BROKEN, "cannot resolve", WANTED,
	    last(f, EFFECT_REMOVE_CANARY, "worker-4", 0)->verdict = canary_verdict_read("cannot resolve"));
	ROW(UNMET, "no canary has run", WANTED,
	    last(f, EFFECT_REMOVE_CANARY, "worker-2", 0)->verdict =
	            canary_verdict_read("passed: another node"));
}

#define CANARY_NODE(taken) canary_node(fixture_context(f), taken)

static void
the_canary_finds_an_existing_node(void **state)
{
	static const struct taint taint = { "dedicated", "etcd", "NoExecute" };
	struct fixture *f = worker();

	EACH_FACT (struct node, node, feed_all(fixture_feed(f, SOURCE_NODES, NULL)))
		((struct node *)node)->ready = ANSWER_UNKNOWN;
	assert_null(CANARY_NODE(NULL));
	NODE(f, "worker-1")->ready = ANSWER_YES;
	assert_ptr_equal(CANARY_NODE(NULL), NODE(f, "worker-1"));
	f->replacement->old.dead = true;
	assert_null(CANARY_NODE(NULL));
	f->replacement->old.dead = false;

	/* Any other is better than the old node, and one that is open to all pods is best. */
	NODE(f, "server-1")->ready = ANSWER_YES;
	NODE(f, "server-1")->cordoned = true;
	*list_add(&f->pool, &NODE(f, "server-1")->taints) = taint;
	assert_ptr_equal(CANARY_NODE(NULL), NODE(f, "server-1"));
	NODE(f, "worker-3")->ready = ANSWER_YES;
	assert_ptr_equal(CANARY_NODE(NULL), NODE(f, "worker-3"));
	assert_ptr_equal(CANARY_NODE("worker-3"), NODE(f, "server-1"));
	fixture_free(f);
}

static struct pod *
running(struct fixture *f, const char *key, const char *image)
{
	struct pod *pod = fixture_add_pod(f, key, "worker-2", NULL);

	*list_add(&f->pool, &pod->images) = (struct pod_image){ image, "sha256:1" };
	return pod;
}

static void
the_canary_takes_a_busybox_that_the_cluster_runs(void **state)
{
	struct fixture *f = worker();

	running(f, "shop/like", "registry.example.com/busybox/plus:1");
	running(f, "shop/private", "secret.example.com/busybox:1")->has_pull_secret = true;
	running(f, "shop/typo", "wrong.example.com/busybox:1")->images.at->digest = NULL;
	assert_string_equal(canary_image(fixture_context(f)), "docker.io/library/busybox:1.37");
	running(f, "shop/helper", "mirror.example.com:5000/library/busybox:1.36");
	assert_string_equal(canary_image(fixture_context(f)), "mirror.example.com:5000/library/busybox:1.36");
	f->window.canary.image = "ours:1";
	assert_string_equal(canary_image(fixture_context(f)), "ours:1");
	fixture_free(f);
}

static void
node_ready_needs_the_boot_that_the_host_is_in(void **state)
{
	struct table table = { &gate_node_ready, "old", worker };

#define BOOTS(of_node, of_host) NODE(f, "worker-1")->boot_id = (of_node), HOST(f, f->old)->boot_id = (of_host)
	ROW(UNMET, "not reported since the machine booted", BOOTS("first", "second"));
	ROW(MET, "Ready", BOOTS("second", "second"));
	ROW(MET, "Ready", BOOTS("first", "first"), f->progress->old.ended_boot = "first");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(controllers),
		cmocka_unit_test(kured_s_lock_is_read_as_kured_reads_it),
		cmocka_unit_test(dns),
		cmocka_unit_test(rancher),
		cmocka_unit_test(no_replacement_begins_while_rancher_changes_nodes),
		cmocka_unit_test(netbox),
		cmocka_unit_test(probes),
		cmocka_unit_test(canary),
		cmocka_unit_test(the_canary_finds_an_existing_node),
		cmocka_unit_test(the_canary_takes_a_busybox_that_the_cluster_runs),
		cmocka_unit_test(node_ready_needs_the_boot_that_the_host_is_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
