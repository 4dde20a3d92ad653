/* The gates on other systems: their objects carry the upstream field names. */
#include "core/actions/actions.h"
#include "core/cluster/canary.h"
#include "core/cluster/inventory.h"
#include "core/gates/resources.h"
#include "tests/unit/gate_cases.h"

#define RANCHER_CLUSTERS "/apis/management.cattle.io/v3/clusters"
#define RANCHER_NODES "/apis/management.cattle.io/v3/namespaces/c-abcde/nodes"
#define KURED "/apis/apps/v1/namespaces/kube-system/daemonsets?fieldSelector=metadata.name%3Dkured"
#define VMS "virtualization/virtual-machines/"
#define FORBIDDEN "forbidden: user \"alex\" cannot list resource"
#define ADD(s, subject, name, ...) stage_add_resource(s, SOURCE_RESOURCES, subject, name, FIELDS(__VA_ARGS__))

static struct stage *
read_all(struct stage *s)
{
	static const char *const subjects[] = { UPGRADE_PLANS,     DNS_SLICES,       LONGHORN_VOLUMES,
		                                LONGHORN_REPLICAS, LONGHORN_ENGINES, CEPH_CLUSTERS };

	for (size_t i = 0; i < COUNT(subjects); i++)
		stage_feed(s, SOURCE_RESOURCES, subjects[i]);
	return s;
}

static struct stage *
begun(void)
{
	struct stage *s = read_all(worker());

	controllers_note_nodes(stage_context(s), &s->progress->found);
	s->progress->found = pairs_copy(&s->pool, &s->progress->found);
	return s;
}

static struct stage *
ahead(void)
{
	return read_all(stage_replace(stage_new(), "worker-1", "worker-4"));
}

static struct sent_effect *
last(struct stage *s, enum effect_kind kind, const char *node, int64_t ago_ms)
{
	struct sent_effect *sent = list_add(&s->pool, &s->progress->sent_effects);

	*sent = (struct sent_effect){
		s->progress->sent_effects.len, kind, node, NODE(s, node)->meta.uid, .outcome = OUTCOME_DONE,
		.ended_ms = AGO(ago_ms)
	};
	return sent;
}

static void
kured(struct stage *s, const char *lock)
{
	stage_add_workload(s, "DaemonSet/kube-system/kured", 6);
	ADD(s, KURED, "kube-system/kured", "metadata.annotations.weave.works/kured-node-lock", lock);
}

static void
plan(struct stage *s, const char *operator)
{
	ADD(s, UPGRADE_PLANS, "up/agents", "spec.nodeSelector.matchExpressions.0.key",
	    "kubernetes.io/hostname", "spec.nodeSelector.matchExpressions.0.operator", operator,
	    "spec.nodeSelector.matchExpressions.0.values.0", "worker-4", "status.latestVersion", "v1.34.1",
	    "status.latestHash", "f00d");
}

static void
controllers(void **state)
{
	struct table table = { &gate_controllers, NULL, ahead };

	ROW(SKIPPED, "no upgrade Plan", NODE(s, "worker-1")->cordoned = true);
	ROW(SKIPPED, "", stage_forbid(s, SOURCE_RESOURCES, UPGRADE_PLANS, FORBIDDEN));
	ROW(UNKNOWN, "cannot list", stage_forbid(s, SOURCE_RESOURCES, UPGRADE_PLANS, FORBIDDEN),
	    stage_add_workload(s, "Deployment/up/system-upgrade-controller", 1));
	ROW(UNKNOWN, "no news", stage_stale(s, SOURCE_RESOURCES, UPGRADE_PLANS));
	ROW(UNMET, "Plan agents is upgrading worker-3",
	    ADD(s, UPGRADE_PLANS, "up/agents", "status.applying.0", "worker-3"));
	ROW(DOUBTFUL, "would take worker-4 to v1.34.1", plan(s, "In"));
	ROW(MET, "nothing else", plan(s, "NotIn"));
	ROW(MET, "", ADD(s, UPGRADE_PLANS, "up/gpu", "spec.nodeSelector.matchLabels.gpu", "yes"));
	ROW(DOUBTFUL, "would take", plan(s, "In"),
	    stage_set(s, &NODE(s, "worker-1")->meta.labels, "plan.upgrade.cattle.io/agents", "f00d"));
	ROW(MET, "", plan(s, "In"),
	    stage_set(s, &s->replacement->successor.labels, "plan.upgrade.cattle.io/agents", "disabled"));
	ROW(DOUBTFUL, "kured is not paused", kured(s, ""));
	ROW(MET, "kured is paused", kured(s, "{\"nodeID\": \"manual\"}"));
	ROW(UNMET, "kured is rebooting worker-2",
	    kured(s, "{\"maxOwners\":2,\"locks\":[{\"nodeID\":\"worker-2\"}]}"));
	ROW(DOUBTFUL, "not paused", kured(s, "{\"nodeID\""));

	table.given = begun;
	ROW(MET, "nothing else", NODE(s, "worker-3")->cordoned = true);
	ROW(BROKEN, "worker-1 was cordoned", NODE(s, "worker-1")->cordoned = true);
	ROW(BROKEN, "worker-4 was cordoned", stage_join(s), NODE(s, "worker-4")->cordoned = true);
	ROW(BROKEN, "worker-1 was deleted", stage_delete(s, SOURCE_NODES, "worker-1"));
	ROW(MET, "", stage_delete_node(stage_power_off(s)));
	ROW(BROKEN, "worker-1 was uncordoned", last(s, EFFECT_CORDON, "worker-1", 0));
	ROW(MET, "", last(s, EFFECT_CORDON, "worker-1", 0)->outcome = OUTCOME_UNKNOWN);
	ROW(MET, "", last(s, EFFECT_CORDON, "worker-1", 9000), last(s, EFFECT_UNCORDON, "worker-1", 5000));
	ROW(MET, "", last(s, EFFECT_UNCORDON, "worker-1", 500), NODE(s, "worker-1")->cordoned = true);
	ROW(BROKEN, "was cordoned", last(s, EFFECT_UNCORDON, "worker-1", 5000),
	    NODE(s, "worker-1")->cordoned = true);
	ROW(MET, "", stage_set(s, &s->progress->found, s->old, "cordoned"),
	    NODE(s, "worker-1")->cordoned = true);
	ROW(MET, "", NODE(s, "worker-1")->cordoned = true,
	    *list_add(&s->pool, &s->replacement->steps) =
	            (struct step){ "cordon", SIDE_OLD, &action_cordon });
}

static void
dns(void **state)
{
	struct table table = { &gate_dns, NULL, begun };

#define ENDPOINT(n, node, ready)                                                                             \
	"endpoints." #n ".addresses.0", "10.42.0." #n, "endpoints." #n ".nodeName", node,                    \
		"endpoints." #n ".conditions.ready", ready
	ROW(SKIPPED, "no Service", (void)0);
	ROW(UNMET, "no ready endpoint", ADD(s, DNS_SLICES, "kube-system/dns", "addressType", "IPv4"));
	ROW(UNMET, "no ready endpoint",
	    ADD(s, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-2", "false")));
	ROW(DOUBTFUL, "no ready", stage_kill(s),
	    ADD(s, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-1", "false")));
	ROW(DOUBTFUL, "only on worker-1",
	    ADD(s, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-1", "true")));
	ROW(MET, "1 of 2",
	    ADD(s, DNS_SLICES, "kube-system/dns", ENDPOINT(0, "worker-1", "false"),
	        ENDPOINT(1, "worker-2", "true")));
	ROW(UNKNOWN, "no news", stage_stale(s, SOURCE_RESOURCES, DNS_SLICES));
}

static void
managed(struct stage *s, const char *connected, const char *ready)
{
	s->window.rancher.url = "https://rancher.test";
	s->window.rancher.cluster = "prod";
	stage_add_resource(s, SOURCE_RANCHER, RANCHER_CLUSTERS, "c-abcde",
	                   FIELDS("spec.displayName", "prod", "status.conditions.Connected.status", connected,
	                          "status.conditions.Ready.status", ready));
	stage_feed(s, SOURCE_RANCHER, RANCHER_NODES);
}

static void
rancher(void **state)
{
	struct table table = { &gate_rancher, NULL, begun };

	ROW(SKIPPED, "no rancher", (void)0);
	ROW(MET, "connected and ready", managed(s, "True", "True"));
	ROW(UNMET, "prod is disconnected", managed(s, "False", "True"));
	ROW(UNMET, "prod is not ready", managed(s, "True", "Unknown"));
	ROW(SETTLING, "disconnected", managed(s, "False", "False"),
	    stage_moved(s, "Deployment/cattle-system/cattle-cluster-agent", 1));
	ROW(BROKEN, "no cluster test", managed(s, "True", "True"), s->window.rancher.cluster = "test");
	ROW(UNKNOWN, "HTTP 503", managed(s, "True", "True"),
	    stage_fail(s, SOURCE_RANCHER, RANCHER_CLUSTERS, FEED_FAILED, "HTTP 503"));
	ROW(UNMET, "does not list worker-4", managed(stage_join(s), "True", "True"));
	ROW(MET, "worker-4 listed", managed(stage_join(s), "True", "True"),
	    stage_add_resource(s, SOURCE_RANCHER, RANCHER_NODES, "c-abcde/m-1",
	                       FIELDS("status.nodeName", "worker-4")));
}

static void
recorded(struct stage *s, const char *subject, const char *key, const char *status, const char *ip)
{
	s->window.netbox.url = "https://netbox.test";
	stage_add_resource(s, SOURCE_NETBOX, subject, key, FIELDS("status", status, "ip4", ip));
}

static struct stage *
replaced(void)
{
	struct stage *s = stage_delete_node(stage_power_off(joined_worker()));

	s->replacement->old.vm = "/dc/vm/old";
	s->replacement->successor.vm = "/dc/vm/new";
	stage_feed(s, SOURCE_NETBOX, VMS "old");
	stage_feed(s, SOURCE_NETBOX, VMS "new");
	return s;
}

static void
netbox(void **state)
{
	static const struct gate *awaited[] = { &gate_netbox };
	struct table table = { &gate_netbox, NULL, replaced };

	ROW(SKIPPED, "no netbox.url", (void)0);
	ROW(MET, "2 machines", recorded(s, VMS "new", "0", "active", "10.0.0.40"));
	ROW(DOUBTFUL, "new is not recorded", recorded(s, VMS "old", "0", "offline", ""));
	ROW(DOUBTFUL, "recorded as planned", recorded(s, VMS "new", "0", "planned", "10.0.0.40"));
	ROW(DOUBTFUL, "primary IP none", recorded(s, VMS "new", "0", "active", ""));
	ROW(DOUBTFUL, "retired old is still active", recorded(s, VMS "new", "0", "active", "10.0.0.40"),
	    recorded(s, VMS "old", "0", "active", ""));
	ROW(DOUBTFUL, "2 records", recorded(s, VMS "new", "0", "active", "10.0.0.40"),
	    recorded(s, VMS "new", "1", "active", ""));
	ROW(UNMET, "not recorded", recorded(s, VMS "old", "0", "offline", ""),
	    *list_add(&s->pool, &s->replacement->steps) = (struct step){ "netbox", .gates = { awaited, 1 } });
	ROW(UNKNOWN, "no news", recorded(s, VMS "new", "0", "active", "10.0.0.40"),
	    stage_stale(s, SOURCE_NETBOX, VMS "new"));
}

static struct stage *
volume(struct stage *s, const char *volume_state, const char *first, const char *second,
       const char *second_failed)
{
	ADD(s, LONGHORN_VOLUMES, "lh/pvc-1", "spec.numberOfReplicas", "2", "status.state", volume_state);
	ADD(s, LONGHORN_REPLICAS, "lh/a", "spec.volumeName", "pvc-1", "spec.nodeID", first, "spec.healthyAt",
	    "then");
	ADD(s, LONGHORN_REPLICAS, "lh/b", "spec.volumeName", "pvc-1", "spec.nodeID", second, "spec.healthyAt",
	    "then", "spec.failedAt", second_failed);
	return s;
}

static void
rebuilding(struct stage *s)
{
	ADD(s, LONGHORN_ENGINES, "lh/e", "spec.volumeName", "pvc-1",
	    "status.rebuildStatus.tcp://10.42.0.1:1.isRebuilding", "true",
	    "status.rebuildStatus.tcp://10.42.0.1:1.progress", "37");
}

static void
ceph(struct stage *s, const char *health, const char *detail)
{
	ADD(s, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", health,
	    pool_printf(&s->pool, "status.ceph.details.%s.message", detail), detail);
}

static void
storage(void **state)
{
	struct table table = { &gate_storage_redundancy, "old", begun };

	ROW(SKIPPED, "no Longhorn", (void)0);
	ROW(MET, "1 Longhorn volume", volume(s, "attached", "worker-1", "worker-2", ""),
	    NODE(s, "worker-1")->cordoned = true);
	ROW(DOUBTFUL, "last healthy replica of pvc-1", volume(s, "detached", "worker-1", "worker-2", "now"));
	ROW(UNMET, "last healthy replica", volume(s, "detached", "worker-1", "worker-2", "now"),
	    NODE(s, "worker-1")->cordoned = true);
	ROW(UNMET, "last healthy replica", volume(s, "detached", "worker-1", "gone", ""),
	    NODE(s, "worker-1")->cordoned = true);
	ROW(UNMET, "last healthy replica", volume(s, "detached", "worker-1", "worker-1", ""),
	    NODE(s, "worker-1")->cordoned = true);
	ROW(UNMET, "last healthy replica", volume(s, "attached", "worker-1", "worker-2", ""),
	    s->progress->evicted_ms = AGO(1), NODE(s, "worker-1")->cordoned = true,
	    NODE(s, "worker-2")->ready = ANSWER_UNKNOWN);
	ROW(UNMET, "1 of 2 replicas healthy", volume(s, "attached", "worker-2", "worker-3", "now"));
	ROW(DOUBTFUL, "1 of 2", volume(s, "detached", "worker-2", "worker-3", "now"));
	ROW(UNMET, "rebuilding, at 37%", rebuilding(volume(s, "attached", "worker-2", "worker-3", "now")));
	ROW(DOUBTFUL, "rebuilding", rebuilding(volume(s, "attached", "worker-2", "worker-1", "now")),
	    s->progress->evicted_ms = AGO(1));
	ROW(UNKNOWN, "no news", volume(s, "attached", "worker-1", "worker-2", ""),
	    stage_stale(s, SOURCE_RESOURCES, LONGHORN_REPLICAS));
	ROW(MET, "HEALTH_OK", ADD(s, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", "HEALTH_OK"));
	ROW(UNKNOWN, "no recent health",
	    ADD(s, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", "HEALTH_OK", "status.ceph.lastChecked",
	        "2027-01-15T07:40:00Z"));
	ROW(DOUBTFUL, "RECENT_CRASH", ceph(s, "HEALTH_WARN", "RECENT_CRASH"));
	ROW(UNMET, "PG_DEGRADED", ceph(s, "HEALTH_WARN", "PG_DEGRADED"));
	ROW(UNMET, "OSD_DOWN", ceph(s, "HEALTH_WARN", "OSD_DOWN"));
	ROW(DOUBTFUL, "PG_DEGRADED", ceph(s, "HEALTH_WARN", "PG_DEGRADED"), s->progress->evicted_ms = AGO(1));
	ROW(UNMET, "HEALTH_ERR", ceph(s, "HEALTH_ERR", "OSD_FULL"), s->progress->evicted_ms = AGO(1));
	ROW(DOUBTFUL, "the data of rook/osd-0 ends",
	    stage_set(s, &stage_add_pod(s, "rook/osd-0", "worker-1", NULL)->meta.labels, "app",
	              "rook-ceph-osd"));

	table.given = ahead;
	ROW(DOUBTFUL, "1 of 2", volume(s, "attached", "worker-2", "worker-3", "now"));
	ROW(DOUBTFUL, "1 of 2", stage_begin(volume(s, "attached", "worker-2", "worker-3", "now")));
	ROW(UNMET, "rebuilding", rebuilding(volume(s, "attached", "worker-2", "worker-3", "now")));
	ROW(DOUBTFUL, "OSD_DOWN", ceph(s, "HEALTH_WARN", "OSD_DOWN"), stage_begin(s));
}

static void
probed(struct stage *s, const char *node, const char *history)
{
	struct samples *samples = fact_new(struct samples);

	*list_add(&s->pool, &s->window.probes) = (struct window_probe){ "shop", .node = node };
	samples->history = history;
	samples->fault = "HTTP 502";
	samples->latency_ms = 12;
	samples->down_ms = str_ends(history, "X") ? AGO(SECONDS(4)) : 0;
	store_put_take(&s->store, stage_feed(s, SOURCE_PROBE, "shop"), samples);
}

static void
probes(void **state)
{
	struct table table = { &gate_probes, NULL, begun };

	ROW(SKIPPED, "no probes", (void)0);
	ROW(MET, "1 up, within 12 ms; no outage", probed(s, NULL, "...."));
	ROW(UNMET, "shop down for 4", probed(s, NULL, "...X"));
	ROW(MET, "1 up", probed(s, NULL, "..........XXXXXXXXXXXX."));
	ROW(MET, "1 up", probed(s, NULL, "..........XXXX."));
	ROW(MET, "1 up", probed(s, NULL, "..X...X."));
	ROW(UNMET, "failed 3 of its last 10", probed(s, NULL, ".X..X..X."));
	ROW(DOUBTFUL, "shop down", probed(stage_kill(s), NULL, "X"));
	ROW(UNKNOWN, "no news", probed(s, NULL, "."), stage_stale(s, SOURCE_PROBE, "shop"));
	ROW(SKIPPED, "none applies", probed(s, "new", "X"));
	ROW(UNMET, "shop down", probed(stage_join(s), "new", "X"));
	ROW(SKIPPED, "none applies", probed(s, "old", "X"), NODE(s, "worker-1")->cordoned = true);
	ROW(UNKNOWN, "no address of worker-9", probed(s, "worker-9", "."));
}

static void
canary(void **state)
{
	struct table table = { &gate_canary, "new", joined_worker };

#define WANTED s->window.canary.on = true
	ROW(SKIPPED, "canary: false", (void)0);
	ROW(UNMET, "no canary has run", WANTED);
	ROW(MET, "all is well", WANTED,
	    last(s, EFFECT_REMOVE_CANARY, "worker-4", 0)->verdict =
	            canary_verdict_read("passed: all is well"));
	ROW(BROKEN, "cannot resolve", WANTED,
	    last(s, EFFECT_REMOVE_CANARY, "worker-4", 0)->verdict = canary_verdict_read("cannot resolve"));
	ROW(UNMET, "no canary has run", WANTED,
	    last(s, EFFECT_REMOVE_CANARY, "worker-2", 0)->verdict =
	            canary_verdict_read("passed: another node"));
}

#define CANARY_NODE(taken) canary_node(stage_context(s), taken)

static void
the_canary_finds_an_existing_node(void **state)
{
	static const struct taint taint = { "dedicated", "etcd", "NoExecute" };
	struct stage *s = worker();

	EACH_FACT (struct node, node, feed_all(stage_feed(s, SOURCE_NODES, NULL)))
		((struct node *)node)->ready = ANSWER_UNKNOWN;
	assert_null(CANARY_NODE(NULL));
	NODE(s, "worker-1")->ready = ANSWER_YES;
	assert_ptr_equal(CANARY_NODE(NULL), NODE(s, "worker-1"));
	s->replacement->old.dead = true;
	assert_null(CANARY_NODE(NULL));
	s->replacement->old.dead = false;

	/* Any other is better than the old node, and one that is open to all pods is best. */
	NODE(s, "server-1")->ready = ANSWER_YES;
	NODE(s, "server-1")->cordoned = true;
	*list_add(&s->pool, &NODE(s, "server-1")->taints) = taint;
	assert_ptr_equal(CANARY_NODE(NULL), NODE(s, "server-1"));
	NODE(s, "worker-3")->ready = ANSWER_YES;
	assert_ptr_equal(CANARY_NODE(NULL), NODE(s, "worker-3"));
	assert_ptr_equal(CANARY_NODE("worker-3"), NODE(s, "server-1"));
	stage_free(s);
}

static struct pod *
running(struct stage *s, const char *key, const char *image)
{
	struct pod *pod = stage_add_pod(s, key, "worker-2", NULL);

	*list_add(&s->pool, &pod->images) = (struct pod_image){ image, "sha256:1" };
	return pod;
}

static void
the_canary_takes_a_busybox_that_the_cluster_runs(void **state)
{
	struct stage *s = worker();

	running(s, "shop/like", "registry.example.com/busybox/plus:1");
	running(s, "shop/private", "secret.example.com/busybox:1")->has_pull_secret = true;
	running(s, "shop/typo", "wrong.example.com/busybox:1")->images.at->digest = NULL;
	assert_string_equal(canary_image(stage_context(s)), "docker.io/library/busybox:1.37");
	running(s, "shop/helper", "mirror.example.com:5000/library/busybox:1.36");
	assert_string_equal(canary_image(stage_context(s)), "mirror.example.com:5000/library/busybox:1.36");
	s->window.canary.image = "ours:1";
	assert_string_equal(canary_image(stage_context(s)), "ours:1");
	stage_free(s);
}

static void
node_ready_needs_the_boot_that_the_host_is_in(void **state)
{
	struct table table = { &gate_node_ready, "old", worker };

#define BOOTS(of_node, of_host) NODE(s, "worker-1")->boot_id = (of_node), HOST(s, s->old)->boot_id = (of_host)
	ROW(UNMET, "not reported since the machine booted", BOOTS("first", "second"));
	ROW(MET, "Ready", BOOTS("second", "second"));
	ROW(MET, "Ready", BOOTS("first", "first"), s->progress->old.ended_boot = "first");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(controllers),
		cmocka_unit_test(dns),
		cmocka_unit_test(rancher),
		cmocka_unit_test(netbox),
		cmocka_unit_test(storage),
		cmocka_unit_test(probes),
		cmocka_unit_test(canary),
		cmocka_unit_test(the_canary_finds_an_existing_node),
		cmocka_unit_test(the_canary_takes_a_busybox_that_the_cluster_runs),
		cmocka_unit_test(node_ready_needs_the_boot_that_the_host_is_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
