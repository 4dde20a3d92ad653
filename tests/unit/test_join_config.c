/* The gate join-config on RKE2, and the settings that a join writes. */
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rancher.h"
#include "core/spec/rke2_options.h"
#include "tests/unit/gate_cases.h"

#define SPEC (f->replacement->successor)
#define NEW_HOST HOST(f, f->successor)
#define PEER HOST(f, "node/server-2")
#define OLD(key, value) fixture_set(f, &HOST(f, f->old)->config, key, value)
#define PEERS(key, value) peers_have(f, key, value)
#define STATED(key, value) fixture_set(f, &f->window.rke2.config, key, value)
#define OWN(key, value) fixture_set(f, &NEW_HOST->config, key, value)
#define SERVER(url) f->window.rke2.server = url
#define RANCHERS fixture_set(f, &NODE(f, "worker-1")->meta.labels, "rke.cattle.io/machine", "m")
#define WITH_RANCHER f->window.rancher.url = "https://r", f->window.rancher.registration = "env:R"
#define MACHINE(uid, kind)                                                                                   \
	fixture_add_resource(f, SOURCE_RANCHER, RANCHER_MACHINES, "fleet-default/m",                         \
	                     FIELDS("status.nodeRef.name", "worker-1", "status.nodeRef.uid", uid,            \
	                            "spec.infrastructureRef.kind", kind))

static void
peers_have(struct fixture *f, const char *key, const char *value)
{
	const struct context *context = fixture_context(f);

	EACH (server, &context->servers) {
		if (!machine_is_new(server))
			fixture_set(f, &HOST(f, server->target.id.text)->config, key, value);
	}
}

static void
join_config(void **state)
{
	struct table table = { &gate_join_config, "new", booted_worker };

	ROW(MET, "ready to join");
	ROW(BROKEN, "no server", SERVER(NULL));
	ROW(MET, "", SERVER(NULL), OWN("server", "https://lb.example.com:9345"));
	ROW(BROKEN, "itself", SERVER("https://10.0.0.40:9345"));
	ROW(BROKEN, "itself", SERVER("https://[::1]:9345"));
	ROW(BROKEN, "6443", SERVER("https://10.0.0.12:6443"));
	ROW(BROKEN, "no token", NEW_HOST->has_token = false);
	ROW(BROKEN, "another cluster", NEW_HOST->token_ca = "other");
	ROW(UNKNOWN, "host", fixture_stale(f, SOURCE_HOST, f->successor));
	ROW(MET, "joined", fixture_start(f), SERVER(NULL));
	ROW(BROKEN, "Rancher owns", RANCHERS);
	ROW(BROKEN, "Rancher owns", HOST(f, f->old)->has_rancher_config = true);
	/* Rancher installs its agent on an imported cluster too. */
	ROW(MET, "ready to join", HOST(f, f->old)->has_rancher_agent = true);
	ROW(MET, "Rancher writes", RANCHERS, WITH_RANCHER, SERVER(NULL),
	    MACHINE("uid-worker-1", "CustomMachine"));
	ROW(BROKEN, "node-driver", RANCHERS, WITH_RANCHER, MACHINE("uid-worker-1", "VmwarevsphereMachine"));
	ROW(BROKEN, "no Machine", RANCHERS, WITH_RANCHER, MACHINE("of-another-cluster", "CustomMachine"));
	ROW(UNKNOWN, "Rancher", WITH_RANCHER);

	table.given = booted_server;
	ROW(MET, "ready to join");
	ROW(BROKEN, "found a new cluster", SERVER(NULL));
	ROW(BROKEN, "being retired", SERVER("https://10.0.0.11:9345"));
	ROW(BROKEN, "being retired", SERVER("https://server-1.example.com:9345"));
	ROW(MET, "", SERVER("https://server-10:9345"));
	ROW(BROKEN, "embedded-registry is true", OWN("embedded-registry", "true"));
	ROW(DOUBTFUL, "does not answer it: refused", NEW_HOST->server_fault = "refused");
	ROW(BROKEN, "server token", NEW_HOST->password = PEER->agent_password = "a",
	    PEER->server_password = "b");
	ROW(MET, "", NEW_HOST->password = PEER->server_password = "b");
	ROW(BROKEN, "old etcd data", NEW_HOST->has_etcd_data = true);
	ROW(BROKEN, "cluster-cidr is 10.9.0.0/16; server-1 has 10.42.0.0/16",
	    OWN("cluster-cidr", "10.9.0.0/16"));
	ROW(MET, "", OWN("cluster-cidr", "10.42.0.0/16"));
	ROW(MET, "", OWN("cni", "cilium"), fixture_set(f, &SPEC.config, "cni[]", "canal"));
	ROW(BROKEN, "agent-token differs from", OWN("agent-token", "digest"));
	ROW(DOUBTFUL, "profile", OWN("profile", "cis"));
	ROW(BROKEN, "tls-san lacks api.example.com", peers_have(f, "tls-san", "server-2,api.example.com"));
	ROW(DOUBTFUL, "tls-san", peers_have(f, "tls-san", "server-2,api"), OWN("tls-san", "api"));
	ROW(MET, "", peers_have(f, "tls-san", "api"), fixture_set(f, &SPEC.config, "tls-san[]", "new"));
	ROW(BROKEN, "etcd-s3 is off", peers_have(f, "etcd-s3", "true"));
	ROW(MET, "", peers_have(f, "etcd-s3", "true"), fixture_set(f, &SPEC.config, "etcd-s3", "false"));
	ROW(BROKEN, "has its name", fixture_add_member(f, "server-4-0123abcd", "10.0.0.99", false));
	ROW(BROKEN, "has its address", fixture_add_member(f, NULL, "10.0.0.40", true));
	ROW(UNMET, "ambiguous", fixture_add_member(f, "server-4-b-0123abcd", "10.0.0.99", true));
	ROW(UNMET, "must go first", fixture_kill(f));
	ROW(MET, "", fixture_remove_member(fixture_kill(f)));

	table.given = swapped_server;
	ROW(MET, "ready to join");
	ROW(MET, "ready to join", fixture_delete_node(f));
	ROW(UNKNOWN, "no quorum", fixture_silence(f, "node/server-2"), fixture_silence(f, "node/server-3"));
}

static void
assert_pairs(struct pairs pairs, const char *expected)
{
	char text[512] = "";

	EACH (pair, &pairs)
		str_append(text, "%s=%s ", pair->key, pair->value);
	assert_string_equal(text, expected);
}

static void
join_writes_what_the_host_lacks(void **state)
{
	struct fixture *f = booted_server();

	OWN("node-label", "rack=7");
	OWN("node-ip", "10.0.0.40,fd00::40");
	NEW_HOST->hostname = "server-4.example.com";
	SPEC.roles = ROLE_CONTROL_PLANE;
	fixture_set(f, &f->window.rke2.config, "tls-san[]", "window");
	fixture_set(f, &SPEC.config, "tls-san[]", "machine");
	fixture_set(f, &SPEC.labels, "pool", "a");
	fixture_set(f, &SPEC.labels, "node-role.kubernetes.io/infra", "true");
	*list_add(&f->pool, &SPEC.taints) = (struct taint){ "only", NULL, "NoSchedule" };

	const struct context *context = fixture_context(f);

	assert_pairs(join_settings(context, context->successor, NEW_HOST),
	             "tls-san[]=machine server=https://10.0.0.13:9345 node-name=server-4 disable-etcd=true "
	             "node-label[]=rack=7 node-label[]=pool=a node-taint[]=only:NoSchedule ");
	assert_pairs(join_late_labels(context, context->successor), "node-role.kubernetes.io/infra=true ");
	assert_pairs(rancher_join_flags(context, context->successor),
	             "--controlplane= --node-name=server-4 --internal-address=10.0.0.40 "
	             "--label=pool=a --taints=only:NoSchedule ");
	fixture_free(f);
}

static void
a_worker_of_a_dual_stack_cluster_gets_both_addresses(void **state)
{
	static const struct pair cases[] = {
		{ "10.42.0.0/16", "10.0.0.40" },
		{ "10.42.0.0/16,fd42::/56", "10.0.0.40,fd00::40" },
		{ "fd42::/56,10.42.0.0/16", "fd00::40,10.0.0.40" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct fixture *f = booted_worker();

		PEERS("cluster-cidr", cases[i].key);
		OWN("node-ip", "10.0.0.40");
		fixture_set(f, &NEW_HOST->links, "fd09::40", "storage");
		fixture_set(f, &NEW_HOST->links, "10.0.0.40", "eth0");
		fixture_set(f, &NEW_HOST->links, "fd00::40", "eth0");
		expect_verdict(f, &gate_join_config, "new", MET, "ready", __LINE__);

		const struct context *context = fixture_context(f);
		struct pairs settings = join_outcome(context, context->successor, NEW_HOST);

		assert_string_equal(pairs_get(&settings, "node-ip"), cases[i].value);
		fixture_free(f);
	}

	struct table table = { &gate_join_config, "new", booted_worker };

	ROW(BROKEN, "node-ip has no IPv6 address", PEERS("cluster-cidr", "10.42.0.0/16,fd42::/56"));
}

static void
a_server_may_not_change_the_clusters_charts(void **state)
{
	struct table table = { &gate_join_config, "new", booted_server };

	ROW(BROKEN,
	    "disable is rke2-coredns; server-1 has unset, so the join would remove or install charts "
	    "everywhere: set it as there, or state it in rke2.config",
	    OWN("disable", "rke2-coredns"));
	ROW(BROKEN, "disable is unset", PEERS("disable", "rke2-ingress-nginx"));
	ROW(BROKEN, "server-2 has a", fixture_set(f, &PEER->config, "disable", "a"));
	ROW(MET, "", PEERS("disable", "a,b"), OWN("disable", "b, a,b"));
	ROW(DOUBTFUL, "as the window states", STATED("disable[]", "a"));
	ROW(DOUBTFUL, "as the window states", PEERS("disable", "a"), OWN("disable", "a"),
	    STATED("disable+[]", "b"));
	ROW(BROKEN, "disable is c and b", OWN("disable", "c"), STATED("disable+[]", "b"));
	ROW(BROKEN, "CSI driver everywhere", PEERS("cloud-provider-name", "rancher-vsphere"),
	    OWN("disable-cloud-controller", "true"));
	ROW(BROKEN, "cloud-provider-name is external", PEERS("cloud-provider-name", "rancher-vsphere"),
	    OWN("cloud-provider-name", "external"));
	ROW(BROKEN, "system-default-registry is unset",
	    PEERS("system-default-registry", "mirror.example.com"));
	ROW(BROKEN, "cni is canal", PEERS("cni", "cilium"));
	ROW(BROKEN, "ingress-controller is ingress-nginx", PEERS("ingress-controller", "traefik"));
	ROW(MET, "", PEERS("ingress-controller", "ingress-nginx"));
	ROW(BROKEN, "ingress-controller", PEERS("ingress-controller", "a,b"),
	    OWN("ingress-controller", "b,a"));
	ROW(MET, "", PEERS("ingress-controller", "traefik"), NEW_HOST->version = "v1.36.0+rke2r1");
	ROW(BROKEN, "ingress", PEERS("ingress-controller", "none"), NEW_HOST->version = "v1.36.0+rke2r1");
	ROW(BROKEN, "ingress-controller is traefik", PEERS("disable", "rke2-ingress-nginx"),
	    OWN("disable", "rke2-ingress-nginx"), NEW_HOST->version = "v1.36.0+rke2r1");
	ROW(BROKEN, "cni", PEERS("cni", "multus,cilium"), OWN("cni", "cilium,multus"));
	ROW(BROKEN, "cni is cilium", STATED("cni", ""),
	    fixture_set(f, &NEW_HOST->environment, "cni", "cilium"));
	ROW(DOUBTFUL, "as the window states", STATED("disable-kube-proxy", "true"));
	/* A server that SSH cannot reach is known by its Node. */
	ROW(BROKEN, "server-2 has cilium",
	    fixture_fail(f, SOURCE_HOST, "node/server-2", FEED_FAILED, "refused"),
	    fixture_set(f, &NODE(f, "server-2")->annotations, "rke2.io/node-args", "[\"--cni\",\"cilium\"]"));
	/* A server with etcd alone applies no chart. */
	ROW(MET, "", PEERS("cni", "cilium"), SPEC.roles = ROLE_ETCD);
}

static void
equal_settings_may_be_written_differently(void **state)
{
	struct table table = { &gate_join_config, "new", booted_server };

	ROW(MET, "", PEERS("service-cidr", "10.96.0.0/12"), OWN("service-cidr", "10.96.0.0/12"),
	    OWN("cluster-dns", "10.96.0.10"));
	ROW(BROKEN, "cluster-dns is 10.43.0.10; server-1 has 10.96.0.10 and fd43::a",
	    PEERS("service-cidr", "10.96.0.0/12,fd43::/112"),
	    OWN("service-cidr", "10.96.0.0/12,FD43:0::/112"), OWN("cluster-dns", "10.43.0.10"));
	ROW(MET, "", PEERS("cloud-provider-name", "rancher-vsphere"),
	    PEERS("disable-cloud-controller", "true"), OWN("cloud-provider-name", "rancher-vsphere"));
	ROW(MET, "", PEERS("embedded-registry", "True"), OWN("embedded-registry", "yes"));
	ROW(MET, "", PEERS("supervisor-metrics", "False"), PEERS("debug", "false"));
	ROW(MET, "", PEERS("kubelet-arg", "a=1,b=2"), OWN("kubelet-arg", "b=2,a=1"));
	ROW(MET, "", PEERS("tls-san", "api"), OLD("tls-san", "api,server-1"),
	    OWN("tls-san", "10.0.0.40,api"));
	ROW(MET, "", PEERS("advertise-address", "10.0.0.11"), OWN("advertise-address", "10.0.0.40"));
}

static void
other_differences_are_named(void **state)
{
	struct table table = { &gate_join_config, "new", booted_server };

	ROW(BROKEN, "enable-servicelb is false; server-1 has true, so RKE2 would refuse",
	    PEERS("enable-servicelb", "true"));
	ROW(BROKEN, "would refuse the join", STATED("cluster-domain", "other"));
	ROW(DOUBTFUL, "differs from the old host in debug and kube-apiserver-arg", OWN("debug", "true"),
	    OLD("kube-apiserver-arg", "oidc-issuer-url=x"));
	ROW(MET, "", STATED("kube-apiserver-arg[]", "v=2"));
	ROW(DOUBTFUL, "differs from server-2 in etcd-s3-bucket", PEERS("etcd-s3-bucket", "b"),
	    fixture_fail(f, SOURCE_HOST, f->old, FEED_FAILED, "refused"));

	table.given = booted_worker;
	ROW(BROKEN, "cloud-provider-name is not rancher-vsphere, unlike worker-1's",
	    OLD("cloud-provider-name", "rancher-vsphere"));
	ROW(MET, "", OLD("cloud-provider-name", "rancher-vsphere"), OWN("cloud-provider-name", "external"));
	ROW(MET, "", OLD("cloud-provider-name", "external"), STATED("cloud-provider-name", ""));
	ROW(MET, "", OLD("cni", "cilium"), OLD("node-label", "a=1"));
}

#define NOTED(what, json) fixture_set(f, &NODE(f, "worker-1")->annotations, "rke2.io/node-" what, json)

/* In a takeover the old host is off by the time the new one can be read. */
static void
an_old_host_that_is_off_is_known_by_its_node(void **state)
{
	struct table table = { &gate_join_config, "new", swapped_worker };

	ROW(BROKEN, "unlike worker-1's", NOTED("args", "[\"agent\",\"--cloud-provider-name\",\"external\"]"));
	ROW(BROKEN, "unlike worker-1's", NOTED("args", "[\"agent\"]"),
	    NOTED("env", "{\"RKE2_CLOUD_PROVIDER_NAME\":\"external\"}"));
	ROW(MET, "", OWN("kubelet-arg", "--v=2,eviction-hard=memory.available<1Gi"), OWN("selinux", "true"),
	    NOTED("args", "[\"agent\",\"--token\",\"********\",\"--kubelet-arg\",\"--v=2\",\"--selinux\","
	                  "\"--kubelet-arg\",\"eviction-hard=memory.available\\u003c1Gi\"]"),
	    NOTED("env", "{\"RKE2_DATA_DIR\":\"/var/lib/rancher/rke2/data/abc\"}"));
	ROW(DOUBTFUL, "in kubelet-arg", NOTED("args", "[\"agent\",\"--kubelet-arg\",\"v=2\",\"\\"));
	ROW(BROKEN, "unlike server-1's", PEERS("cloud-provider-name", "rancher-vsphere"));
}

#define OVERRIDE(key, value) OWN(key, value), fixture_set(f, &NEW_HOST->overrides, key, value)

static void
a_host_on_which_rke2_would_not_start_is_refused(void **state)
{
	struct table table = { &gate_join_config, "new", booted_server };

	ROW(BROKEN, "user and group etcd", OWN("profile", "cis"), NEW_HOST->lacks_etcd_user = true);
	ROW(BROKEN, "kernel.panic=10, not 0", STATED("profile", "cis"),
	    fixture_set(f, &NEW_HOST->sysctls, "kernel.panic", "0"));
	ROW(MET, "", NEW_HOST->lacks_etcd_user = true,
	    fixture_set(f, &NEW_HOST->sysctls, "kernel.panic", "0"));
	ROW(BROKEN, "no profile hard", OWN("profile", "hard"));
	ROW(BROKEN, "no profile cis-1.23", OWN("profile", "cis-1.23"));
	ROW(BROKEN, "etcd-s3 is empty", OWN("etcd-s3", SETTING_EMPTY));
	ROW(BROKEN, "curl is missing", fixture_add_name(f, &NEW_HOST->missing_programs, "curl"));

	table.given = booted_worker;
	ROW(MET, "", STATED("profile", "cis"), NEW_HOST->lacks_etcd_user = true);
	ROW(MET, "", OWN("node-label", "failure-domain.beta.kubernetes.io/zone=a"));
	ROW(BROKEN, "RKE2_CONFIG_FILE", OWN("config", "/opt/rke2.yaml"));
	ROW(BROKEN,
	    "node-role.kubernetes.io/worker, with which no kubelet starts: move it to the machine's labels",
	    OWN("node-label", "a=1,node-role.kubernetes.io/worker=true"));
	ROW(BROKEN, "token-file /t, which wins", OWN("token-file", "/t"), NEW_HOST->token_shadowed = true,
	    NEW_HOST->password = "stale", PEER->server_password = "b");
	ROW(MET, "", NEW_HOST->token_shadowed = true, NEW_HOST->password = PEER->server_password = "b");
	ROW(BROKEN, "the join's server would lose", OVERRIDE("server", "https://other:9345"));
	ROW(MET, "", OVERRIDE("node-name", "worker-4"));
	ROW(BROKEN, "both node-external-ip and", OWN("node-external-ip", "192.0.2.1"),
	    STATED("cloud-provider-name", "external"));
	ROW(MET, "", NEW_HOST->has_rancher_agent = true);
	ROW(BROKEN, "Rancher has registered", NEW_HOST->has_rancher_config = true);

	table.given = worker;
	ROW(BROKEN, "no kubelet starts", STATED("node-label+[]", "node-role.kubernetes.io/worker=true"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(join_config),
		cmocka_unit_test(join_writes_what_the_host_lacks),
		cmocka_unit_test(a_worker_of_a_dual_stack_cluster_gets_both_addresses),
		cmocka_unit_test(a_server_may_not_change_the_clusters_charts),
		cmocka_unit_test(equal_settings_may_be_written_differently),
		cmocka_unit_test(other_differences_are_named),
		cmocka_unit_test(an_old_host_that_is_off_is_known_by_its_node),
		cmocka_unit_test(a_host_on_which_rke2_would_not_start_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
