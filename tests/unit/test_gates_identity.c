#include "core/facts/labels.h"
#include "core/gates/skew.h"
#include "tests/unit/gate_cases.h"

#define SPEC (f->replacement->successor)
#define NEW_HOST HOST(f, f->successor)
#define PEER HOST(f, "node/server-2")
#define OLD_HOST HOST(f, f->old)
#define NEW_VM POWER(f, f->successor)
#define OLD_VM POWER(f, f->old)
#define API ((struct api *)fixture_get(f, SOURCE_API, NULL, ""))
#define SECRETS fixture_password_subject(f, SPEC.name)

static void
api_ready(void **state)
{
	struct table table = { &gate_api_ready, NULL, fixture_new };

	ROW(MET, "v1.33.4");
	ROW(UNMET, "fails: etcd", API->ready = false, API->failing = "etcd");
	ROW(DOUBTFUL, "moved to https://b", API->failed_over = true, API->server = "https://b");
	ROW(BROKEN, "another cluster", fixture_fail(f, SOURCE_API, NULL, FEED_IMPOSTOR, "UID differs"));
	ROW(MET, "", fixture_feed(f, SOURCE_API, NULL)->seen_ms = AGO(4499));
	ROW(UNKNOWN, "no news", fixture_feed(f, SOURCE_API, NULL)->seen_ms = AGO(4500));
}

static void
old_vms(void **state)
{
	struct table table = { &gate_old_vms, NULL, worker };

	ROW(MET, "1 VM unchanged");
	ROW(BROKEN, "worker-1 cpus changed: 4 -> 8", fixture_set(f, &OLD_VM->shape, "cpus", "8"));
	ROW(BROKEN, "power changed: on -> off", OLD_VM->on = ANSWER_NO);
	ROW(UNMET, "is suspended", OLD_VM->on = ANSWER_UNKNOWN, OLD_VM->state = "suspended");
	ROW(BROKEN, "was restarted", OLD_VM->booted = "second");
	ROW(MET, "", OLD_VM->booted = "second", f->progress->old.power_touched = true);
	ROW(MET, "", fixture_kill(f), OLD_VM->on = ANSWER_NO);
	ROW(BROKEN, "cpus", fixture_power_off(f), fixture_set(f, &OLD_VM->shape, "cpus", "8"));
	ROW(MET, "", fixture_delete_node(fixture_power_off(f)), fixture_set(f, &OLD_VM->shape, "cpus", "8"));
	ROW(BROKEN, "runs again", fixture_delete_node(fixture_power_off(f)), OLD_VM->on = ANSWER_YES);
	ROW(BROKEN, "not found", fixture_fail(f, SOURCE_POWER, f->old, FEED_ABSENT, ""));
	ROW(MET, "", fixture_delete_node(fixture_power_off(f)),
	    fixture_fail(f, SOURCE_POWER, f->old, FEED_ABSENT, ""));
	ROW(BROKEN, "another machine", fixture_fail(f, SOURCE_POWER, f->old, FEED_IMPOSTOR, ""));
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_POWER, f->old));
	ROW(SKIPPED, "", f->replacement->old.power = POWER_MANUAL);
}

static void
new_host_against_the_window(void **state)
{
	struct table table = { &gate_host_identity, "new", booted_worker };

	ROW(MET, "Ubuntu 24.04");
	ROW(BROKEN, "hostname is ubuntu, not worker-4", NEW_HOST->hostname = "ubuntu");
	ROW(BROKEN, "hostname", NEW_HOST->hostname = "worker-40");
	ROW(BROKEN, "hostname", NEW_HOST->hostname = NULL);
	ROW(MET, "", NEW_HOST->hostname = "Worker-4.example.com");
	ROW(BROKEN, "address 10.0.0.40 is missing", NEW_HOST->addresses.at[0] = "169.254.0.9");
	ROW(MET, "", SPEC.os = "Ubuntu 24.04", SPEC.kernel = "6.8", SPEC.version = "1.33.4");
	ROW(BROKEN, "OS is", SPEC.os = "Ubuntu 22.04");
	ROW(BROKEN, "RKE2 is", SPEC.version = "v1.33.4", NEW_HOST->version = "v1.33.41+rke2r1");
	ROW(BROKEN, "gateway", SPEC.gateway = "10.0.0.1", NEW_HOST->gateway = "10.0.0.10");
	ROW(BROKEN, "resolver 10.0.0.3", fixture_add_name(f, &SPEC.resolvers, "10.0.0.3"));
	ROW(BROKEN, "mount /data", fixture_add_name(f, &SPEC.mounts, "/data"));
	ROW(DOUBTFUL, "mount /data", fixture_add_name(f, &OLD_HOST->mounts, "/data"));
	ROW(MET, "", fixture_add_name(f, &OLD_HOST->mounts, "/var/lib/kubelet/pods/x"));
	ROW(BROKEN, "4 CPUs, not 8", SPEC.cpus = 8);
	ROW(DOUBTFUL, "the old host has 8", OLD_HOST->cpus = 8);
	ROW(MET, "", OLD_HOST->cpus = 8, SPEC.cpus = 4);
	ROW(MET, "", SPEC.memory_bytes = INT64_C(8) << 30);
	ROW(BROKEN, "memory", SPEC.memory_bytes = INT64_C(16) << 30);
}

static void
clock_is_ahead(struct fixture *f, int64_t ms)
{
	NEW_HOST->time_synced = ANSWER_NO;
	NEW_HOST->has_clock = true;
	NEW_HOST->clock_ahead_ms = ms;
}

static void
new_host_itself(void **state)
{
	struct table table = { &gate_host_identity, "new", booted_worker };

	ROW(UNMET, "cloud-init is still", NEW_HOST->cloud_init = "running", NEW_HOST->hostname = "ubuntu");
	ROW(BROKEN, "afresh", NEW_HOST->cloud_init_fresh = true);
	ROW(UNMET, "clock", NEW_HOST->time_synced = ANSWER_NO);
	ROW(MET, "", clock_is_ahead(f, 61000), PEER->has_clock = true, PEER->clock_ahead_ms = 60000);
	ROW(UNMET, "1m off server-2's", clock_is_ahead(f, 0), PEER->has_clock = true,
	    PEER->clock_ahead_ms = 60000);
	ROW(MET, "", clock_is_ahead(f, -500));
	ROW(UNMET, "5s off pitwall's", clock_is_ahead(f, -5000));
	ROW(BROKEN, "rke2-agent.service is missing", NEW_HOST->service.missing = true);
	ROW(BROKEN, "sudo", NEW_HOST->sudo = false);
	ROW(BROKEN, "not installed", NEW_HOST->version = NULL);
	ROW(MET, "", NEW_HOST->version = NULL, f->window.rancher.registration = "env:R");
	ROW(BROKEN, "rke2-agent is enabled", NEW_HOST->service.enabled = true);
	ROW(BROKEN, "running", NEW_HOST->service.state = "activating");
	ROW(MET, "", fixture_start(f));
	ROW(BROKEN, "machine-id is also worker-2's", NEW_HOST->machine_id = NODE(f, "worker-2")->machine_id);
	ROW(BROKEN, "MAC", NEW_VM->macs = OLD_VM->macs);
	ROW(BROKEN, "is also worker-2's", NODE(f, "worker-2")->addresses.at[0] = "10.0.0.40");
	ROW(BROKEN, "guest's UUID", NEW_HOST->uuid = "52010203-0405-0607-0809-0a0b0c0d0e0f");
	ROW(MET, "", NEW_VM->bios_uuid = "42010203-0405-0607-0809-0a0b0c0d0e0f",
	    NEW_HOST->uuid = "03020142-0504-0706-0809-0A0B0C0D0E0F");
	ROW(BROKEN, "key changed", fixture_fail(f, SOURCE_HOST, f->successor, FEED_IMPOSTOR, "key changed"));
	ROW(UNKNOWN, "refused", fixture_fail(f, SOURCE_HOST, f->successor, FEED_FAILED, "refused"));
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_HOST, f->successor));
	ROW(UNKNOWN, "nodes", fixture_stale(f, SOURCE_NODES, NULL));
	ROW(UNMET, "powered off", NEW_VM->on = ANSWER_NO);

	table.given = worker;
	ROW(SKIPPED, "parked");
	ROW(BROKEN, "template", NEW_VM->is_template = true);
	ROW(BROKEN, "/vm/new not found", fixture_fail(f, SOURCE_POWER, f->successor, FEED_ABSENT, ""));
	ROW(BROKEN, "is node worker-2", NEW_VM->bios_uuid = NODE(f, "worker-2")->system_uuid);

	table.given = swapped_worker;
	ROW(MET, "", NEW_VM->macs = OLD_VM->macs);
	ROW(BROKEN, "machine-id", NEW_HOST->machine_id = NODE(f, "worker-1")->machine_id);
}

static void
old_host(void **state)
{
	struct table table = { &gate_host_identity, "old", worker };

	ROW(MET, "Ubuntu");
	ROW(BROKEN, "UUIDs differ", OLD_VM->bios_uuid = NODE(f, "worker-2")->system_uuid);
	ROW(MET, "", OLD_VM->bios_uuid = NULL, fixture_add_name(f, &OLD_VM->addresses, "10.0.0.21"));
	ROW(BROKEN, "lacks 10.0.0.21", OLD_VM->bios_uuid = NULL,
	    fixture_add_name(f, &OLD_VM->addresses, "10.0.0.22"));
	ROW(UNKNOWN, "no UUID or address", OLD_VM->bios_uuid = NULL);
	ROW(BROKEN, "another machine answers", OLD_HOST->machine_id = "other");
	ROW(DOUBTFUL, "refused", fixture_fail(f, SOURCE_HOST, f->old, FEED_FAILED, "refused"));
	ROW(UNKNOWN, "still reading", fixture_fail(f, SOURCE_HOST, f->old, FEED_LOADING, ""));
	table.given = server;
	ROW(UNKNOWN, "refused", fixture_fail(f, SOURCE_HOST, f->old, FEED_FAILED, "refused"));
}

static void
node_identity(void **state)
{
	struct table table = { &gate_node_identity, "old", worker };

	ROW(MET, "Node uid-");
	ROW(BROKEN, "was deleted", fixture_delete(f, SOURCE_NODES, "worker-1"));
	ROW(BROKEN, "being deleted", NODE(f, "worker-1")->meta.deleting = true);
	ROW(MET, "", NODE(f, "worker-1")->meta.deleting = true, f->progress->old.expect.node = EXPECT_EITHER);
	ROW(BROKEN, "replaced", NODE(f, "worker-1")->meta.uid = "other");
	ROW(BROKEN, "adopted", NODE(f, "worker-1")->machine_id = "other");
	ROW(BROKEN, "not 10.0.0.99", f->replacement->old.ip = "10.0.0.99");
	ROW(BROKEN, "registered again", fixture_delete_node(f),
	    fixture_add_node(f, "worker-1", "x", "10.0.0.21", 0));
	ROW(UNKNOWN, "nodes", fixture_stale(f, SOURCE_NODES, NULL));

	table = (struct table){ &gate_node_identity, "new", booted_worker };
	ROW(MET, "free");
	ROW(BROKEN, "exists already", fixture_add_node(f, "worker-4", "other", "10.0.0.99", 0));
	ROW(BROKEN, "before its join", fixture_add_node(f, "worker-4", "new", "10.0.0.40", 0));
	ROW(BROKEN, "is also worker-2's", SPEC.ip = "10.0.0.22");
	ROW(UNMET, "left over", fixture_add_resource(f, SOURCE_RESOURCES, SECRETS, "secret", NULL));
	ROW(DOUBTFUL, "no right", fixture_forbid(f, SOURCE_RESOURCES, SECRETS, "forbidden: user x"));
	ROW(UNKNOWN, "reset", fixture_fail(f, SOURCE_RESOURCES, SECRETS, FEED_FAILED, "reset"));
	ROW(UNMET, "not registered yet", fixture_start(f));
	ROW(BROKEN, "another machine's",
	    fixture_add_node(fixture_start(f), "worker-4", "other", "10.0.0.99", 0));

	table.given = joined_worker;
	ROW(MET, "Node uid-new");
	ROW(BROKEN, "not 10.0.0.40", NODE(f, "worker-4")->addresses.at[0] = "10.0.0.41");
	ROW(BROKEN, "another VM", NODE(f, "worker-4")->provider_id = NODE(f, "worker-1")->provider_id);
	ROW(UNMET, "no provider ID", fixture_delete_node(f), NODE(f, "worker-4")->provider_id = NULL);
	ROW(BROKEN, "was deleted", fixture_delete(f, SOURCE_NODES, "worker-4"));

	table.given = swapped_worker;
	ROW(MET, "takes over", fixture_add_resource(f, SOURCE_RESOURCES, SECRETS, "secret", NULL));
	ROW(UNMET, "left over",
	    fixture_add_resource(fixture_delete_node(f), SOURCE_RESOURCES, SECRETS, "secret", NULL));
	ROW(UNKNOWN, "no right", fixture_forbid(f, SOURCE_RESOURCES, SECRETS, "forbidden: user x"));
	ROW(BROKEN, "registered again", fixture_start(fixture_delete_node(f)),
	    fixture_add_node(f, "worker-1", "worker-1", "10.0.0.21", 0)->meta.uid = "again");
}

#define LABEL(node) fixture_set(f, &NODE(f, node)->meta.labels, "pool", "gpu")
#define SELECT(pod) fixture_set(f, &POD(f, pod)->scheduling.node_selector, "pool", "gpu")
#define TAINT(node, key)                                                                                     \
	*list_add(&f->pool, &NODE(f, node)->taints) = ((struct taint){ key, NULL, "NoSchedule" })

static void
node_parity(void **state)
{
	struct table table = { &gate_node_parity, "new", joined_worker };

	ROW(MET, "match");
	ROW(DOUBTFUL, "lacks pool=gpu; copy-labels", LABEL("worker-1"));
	ROW(MET, "match",
	    fixture_set(f, &NODE(f, "worker-1")->meta.labels, "plan.cattle.io/machine-name", "m"),
	    fixture_set(f, &NODE(f, "worker-1")->meta.labels, "upgrade.cattle.io/kubernetes-upgrade",
	                "true"));
	ROW(UNMET, "shop/web-a needs", LABEL("worker-1"), SELECT("shop/web-a"));
	ROW(DOUBTFUL, "lacks", LABEL("worker-1"), LABEL("worker-2"), SELECT("shop/web-a"));
	ROW(MET, "", LABEL("worker-1"), LABEL("worker-4"), SELECT("shop/web-a"));
	ROW(DOUBTFUL, "lacks taint gpu:NoSchedule", TAINT("worker-1", "gpu"));
	ROW(DOUBTFUL, "not on the old", TAINT("worker-4", "gpu"));
	ROW(MET, "", TAINT("worker-1", "node.kubernetes.io/unschedulable"),
	    TAINT("worker-1", TAINT_RETIRING));
	ROW(UNKNOWN, "pods", fixture_stale(f, SOURCE_PODS, NULL));
	table.given = worker;
	ROW(SKIPPED, "not joined");
}

#define ZONE "topology.kubernetes.io/zone"
#define PLACE(node, key, value) fixture_set(f, &NODE(f, node)->meta.labels, key, value)

static void
node_parity_of_zones(void **state)
{
	struct table table = { &gate_node_parity, "new", joined_worker };

	ROW(MET, "match", PLACE("worker-1", ZONE, "a"), PLACE("worker-4", ZONE, "a"));
	ROW(MET, "match", PLACE("worker-4", ZONE, "a"));
	ROW(DOUBTFUL, "lacks " ZONE "=a; no step copies it", PLACE("worker-1", ZONE, "a"), LABEL("worker-1"));
	ROW(DOUBTFUL, "lacks topology.kubernetes.io/region=eu",
	    PLACE("worker-1", "topology.kubernetes.io/region", "eu"));
	ROW(DOUBTFUL, "cloud controller has yet to set it", PLACE("worker-1", ZONE, "a"),
	    TAINT("worker-4", "node.cloudprovider.kubernetes.io/uninitialized"));
	ROW(DOUBTFUL, "has " ZONE "=b, and the old node a", PLACE("worker-1", ZONE, "a"),
	    PLACE("worker-4", ZONE, "b"));
	ROW(MET, "match", PLACE("worker-1", ZONE, "a"), PLACE("worker-4", ZONE, "b"),
	    fixture_set(f, &f->replacement->successor.labels, ZONE, "b"));
	ROW(UNMET, "shop/web-a needs", PLACE("worker-1", ZONE, "a"),
	    fixture_set(f, &POD(f, "shop/web-a")->scheduling.node_selector, ZONE, "a"));
	ROW(MET, "match", PLACE("worker-1", "failure-domain.beta.kubernetes.io/zone", "a"),
	    PLACE("worker-4", ZONE, "a"));
	ROW(DOUBTFUL, "lacks " ZONE "=a", PLACE("worker-1", ZONE, "a"),
	    gate_node_parity.baseline(fixture_context(f), &f->run.baseline),
	    f->progress->old.identity.node_uid = "gone", fixture_delete_node(f));
	ROW(MET, "match", PLACE("worker-1", "extensions.talos.dev/iscsi-tools", "v0.1.6"),
	    PLACE("worker-4", "extensions.talos.dev/iscsi-tools", "v0.2.0"));
}

static void
skew_rule(void **state)
{
	static const struct {
		const char *oldest, *newest, *etcd, *version;
		unsigned roles;
		bool replaces;
		enum verdict verdict;
	} cases[] = {
		{ "1.33.4", "1.33.4", "3.5.21", "1.33.9", ROLE_WORKER, true, MET },
		{ "1.33.4", "1.34.1", "3.5.26", "1.34.1", ROLE_WORKER, true, BROKEN },
		{ "1.33.4", "1.33.4", "3.5.21", "1.30.0", ROLE_WORKER, true, MET },
		{ "1.33.4", "1.34.0", "3.5.21", "1.30.0", ROLE_WORKER, true, BROKEN },
		{ "1.33.8", "1.33.8", "3.5.26", "1.34.1", ROLE_SERVER, true, MET },
		{ "1.33.8", "1.33.8", "3.5.26", "1.34.1", ROLE_ETCD, true, BROKEN },
		{ "1.33.8", "1.33.8", "3.5.26", "1.35.0", ROLE_SERVER, true, BROKEN },
		{ "1.33.8", "1.33.8", "3.5.26", "1.32.9", ROLE_SERVER, true, BROKEN },
		{ "1.33.4", "1.33.4", "3.5.25", "1.33.10", ROLE_SERVER, true, MET },
		{ "1.33.4", "1.33.4", "3.5.25", "1.33.11", ROLE_SERVER, true, BROKEN },
		{ "1.33.4", "1.33.4", "3.5.25", "1.34.1", ROLE_CONTROL_PLANE, true, MET },
		{ "1.33.11", "1.33.11", "3.6.7", "1.33.10", ROLE_SERVER, true, BROKEN },
		{ "1.33.11", "1.33.11", "3.6.7", "1.33.10", ROLE_CONTROL_PLANE, true, MET },
		{ "1.33.4", "1.33.4", "0.0.0", "1.34.1", ROLE_SERVER, true, UNKNOWN },
		{ "1.33.4", "1.33.4", "3.5.21", "1.33.4", ROLE_WORKER, false, MET },
		{ "1.33.4", "1.33.4", "3.5.21", "1.33.5", ROLE_WORKER, false, BROKEN },
		{ "0.0.0", "0.0.0", "3.5.21", "1.33.4", ROLE_WORKER, true, UNKNOWN },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct skew skew = { .etcd_of = distro_rke2.etcd_of };
		struct version version;
		struct reason why;

		assert_true(units_parse_version(cases[i].oldest, &skew.oldest));
		assert_true(units_parse_version(cases[i].newest, &skew.newest));
		assert_true(units_parse_version(cases[i].etcd, &skew.oldest_etcd));
		assert_true(units_parse_version(cases[i].version, &version));
		if (skew_check(&skew, version, cases[i].roles, cases[i].replaces, &why) != cases[i].verdict)
			fail_msg("case %zu: %s", i, why.text);
	}
}

static void
version_skew(void **state)
{
	struct table table = { &gate_version_skew, "new", worker };

	ROW(SKIPPED, "no version");
	ROW(BROKEN, "ahead", SPEC.version = "v1.34.1");
	table.given = booted_worker;
	ROW(MET, "fits");
	ROW(BROKEN, "ahead of API server v1.32.9", NODE(f, "server-2")->version = "v1.32.9+rke2r1");
	ROW(UNKNOWN, "host", fixture_stale(f, SOURCE_HOST, f->successor));
	table.given = booted_server;
	ROW(MET, "fits");
	ROW(BROKEN, "back from v1.33.4: install that release, or waive",
	    NEW_HOST->version = "v1.33.0+rke2r1");
	ROW(DOUBTFUL, "v1.33.6 upgrades the whole cluster's CNI", NEW_HOST->version = "v1.33.6+rke2r1");
	ROW(MET, "fits", NEW_HOST->version = "v1.33.0+rke2r1", SPEC.roles = ROLE_ETCD);
	ROW(BROKEN, "v1.33.4 build 1 would take", NODE(f, "server-2")->version = "v1.33.4+rke2r3");
	ROW(DOUBTFUL, "v1.33.4 build 2 upgrades", NEW_HOST->version = "v1.33.4+rke2r2");
	ROW(BROKEN, "3.5.26", NEW_HOST->version = "v1.34.1+rke2r1");
	ROW(UNKNOWN, "member's version", NEW_HOST->version = "v1.34.1+rke2r1",
	    fixture_silence(f, "node/server-2"));
}

static struct fixture *
joined_newer_server(void)
{
	struct fixture *f = joined_server();

	NODE(f, "server-4")->version = "v1.33.6+rke2r1";
	NODE(f, "server-4")->meta.created_ms = AGO(MINUTES(1));
	return f;
}

static struct pod *
add_fresh_pod(struct fixture *f, const char *key, const char *chart)
{
	struct pod *pod = fixture_add_pod(f, key, "worker-1", NULL);

	pod->meta.created_ms = AGO(1000);
	if (chart)
		fixture_set(f, &pod->meta.labels, "helmcharts.helm.cattle.io/chart", chart);
	return pod;
}

#define CANAL ((struct workload *)fixture_get(f, SOURCE_DAEMONSETS, NULL, "kube-system/canal"))

static void
charts(void **state)
{
	struct table table = { &gate_charts, "new", joined_newer_server };

	ROW(MET, "have rolled out");
	ROW(UNMET, "chart rke2-canal is being applied",
	    add_fresh_pod(f, "kube-system/helm-install", "rke2-canal"));
	ROW(MET, "", add_fresh_pod(f, "kube-system/helm-install", "rke2-canal")->phase = PHASE_SUCCEEDED);
	ROW(UNMET, "chart a has failed", add_fresh_pod(f, "kube-system/first", "a")->phase = PHASE_FAILED);
	ROW(MET, "", add_fresh_pod(f, "kube-system/first", "a")->phase = PHASE_FAILED,
	    add_fresh_pod(f, "kube-system/second", "a")->phase = PHASE_SUCCEEDED);
	ROW(UNMET, "about to roll out", CANAL->current = false);
	ROW(UNMET, "kube-system/canal is rolling out: 2 pods to go", CANAL->outdated = 2);
	ROW(UNMET, "kube-system/last is not ready",
	    add_fresh_pod(f, "kube-system/last", NULL)->ready = false);
	ROW(MET, "", add_fresh_pod(f, "shop/other", NULL)->ready = false);
	ROW(UNKNOWN, "", fixture_stale(f, SOURCE_DEPLOYMENTS, NULL));
	table.given = joined_server;
	ROW(SKIPPED, "", CANAL->outdated = 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(api_ready),
		cmocka_unit_test(old_vms),
		cmocka_unit_test(new_host_against_the_window),
		cmocka_unit_test(new_host_itself),
		cmocka_unit_test(old_host),
		cmocka_unit_test(node_identity),
		cmocka_unit_test(node_parity),
		cmocka_unit_test(node_parity_of_zones),
		cmocka_unit_test(skew_rule),
		cmocka_unit_test(version_skew),
		cmocka_unit_test(charts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
