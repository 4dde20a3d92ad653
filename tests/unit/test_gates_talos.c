/* The gates on a Talos machine: k8s-4 at 10.0.0.40 replaces server-1, and is in maintenance mode. */
#include "core/actions/action.h"
#include "core/distro/talos/talos.h"
#include "tests/unit/gate_cases.h"

#define ID "c9078f9419961640"
#define MAC "02:00:00:00:00:40"
#define TALOS(s) ((struct talos_host *)HOST(s, (s)->successor)->talos)
#define FILES(s) ((struct talconfig_fact *)stage_get(s, SOURCE_TALCONFIG, (s)->successor, ""))
#define RENDERED(s) (&FILES(s)->rendered.node)
#define SPEC(s) (&(s)->replacement->successor)
#define ONE(...) ((struct names){ (const char *[]){ __VA_ARGS__ }, 1 })

static struct pairs
selector(struct stage *s, const char *key, const char *value)
{
	struct pairs pairs = { 0 };

	pairs_add(&s->pool, &pairs, key, value);
	return pairs;
}

static struct talos_node
block(struct stage *s, const char *hostname, const char *prefix, const char *mac)
{
	struct talos_node node = { hostname, .gateway = "10.0.0.1", .vip = "10.0.0.10", .schematic = ID,
		                   .control_plane = true };

	names_add(&s->pool, &node.prefixes, prefix);
	names_add(&s->pool, &node.macs, mac);
	return node;
}

static struct reply *
knock(struct stage *s, const char *address)
{
	struct reply *reply = fact_new(struct reply);

	store_put_take(&s->store, stage_feed(s, SOURCE_ADDRESS, address), reply);
	return reply;
}

static void
describe_site(struct stage *s)
{
	struct talconfig_fact *files = fact_new(struct talconfig_fact);

	files->version = "v1.12.6";
	*list_add(&s->pool, &files->nodes) = block(s, "server-1", "10.0.0.11/24", "02:00:00:00:00:11");
	*list_add(&s->pool, &files->nodes) = block(s, "server-2", "10.0.0.12/24", "02:00:00:00:00:12");
	files->rendered.node = block(s, "k8s-4", "10.0.0.40/24", MAC);
	files->rendered.node.disk = selector(s, "serial", "SYS");
	files->rendered.node.version = "v1.12.6";
	files->rendered.node.kubernetes = "v1.33.4";
	files->rendered.digest = "digest";
	files->rendered.ours = true;
	store_put_take(&s->store, stage_feed(s, SOURCE_TALCONFIG, s->successor), files);
}

static struct stage *
dress(struct stage *s)
{
	struct talos_host *talos = pool_alloc(&s->pool, sizeof(*talos));
	struct host *host = HOST(s, s->successor);

	s->replacement->distro = &distro_talos;
	SPEC(s)->talos.maintenance_ip = "10.0.0.140";
	SPEC(s)->talos.disk = selector(s, "serial", "SYS");
	*talos = (struct talos_host){ .maintenance = true, .stage = "maintenance", .schematic = ID };
	*list_add(&s->pool, &talos->disks) =
		(struct talos_disk){ "/dev/sda", "SYS", .model = "SSD", .size_bytes = 256000000000 };
	*list_add(&s->pool, &talos->disks) =
		(struct talos_disk){ "/dev/sdb", "DATA", .model = "SSD", .size_bytes = 1000000000000,
		                     .rotational = true };
	pairs_add(&s->pool, &talos->prefixes, "10.0.0.140/24", MAC);
	host->macs = (struct names){ 0 };
	names_add(&s->pool, &host->macs, MAC);
	host->talos = talos;
	host->gateway = "10.0.0.1";
	describe_site(s);
	knock(s, "10.0.0.40");
	return s;
}

static struct stage *
blank(void)
{
	return dress(stage_power_on(stage_replace(stage_new(), "server-1", "k8s-4")));
}

static struct stage *
installed(void)
{
	struct stage *s = dress(stage_join(stage_replace(stage_new(), "server-1", "k8s-4")));
	struct talos_host *talos = TALOS(s);

	talos->maintenance = false;
	talos->stage = "running";
	talos->ready = true;
	talos->system_disk = "/dev/sda";
	HOST(s, s->successor)->hostname = "k8s-4";
	*list_add(&s->pool, &talos->services) = (struct talos_service){ "etcd", "Running", "ok", ANSWER_YES };
	return s;
}

static void
the_hardware_is_the_windows(void **state)
{
	struct table table = { &gate_host_identity, "new", blank };

	ROW(MET, "installs on /dev/sda");
	ROW(BROKEN, "no disk matches serial X; it has /dev/sda SYS, /dev/sdb DATA",
	    SPEC(s)->talos.disk = selector(s, "serial", "X"));
	ROW(BROKEN, "several disks match model S*", SPEC(s)->talos.disk = selector(s, "model", "S*"));
	ROW(MET, "/dev/sda", SPEC(s)->talos.disk = selector(s, "size", "< 1TB"));
	ROW(BROKEN, "several", SPEC(s)->talos.disk = selector(s, "size", "<= 1TB"));
	ROW(MET, "/dev/sdb", SPEC(s)->talos.disk = selector(s, "size", ">=900 GiB"));
	ROW(BROKEN, "no disk", SPEC(s)->talos.disk = selector(s, "size", "1TiB"));
	ROW(MET, "/dev/sdb", SPEC(s)->talos.disk = selector(s, "type", "hdd"));
	ROW(MET, "/dev/sdb", SPEC(s)->talos.disk = selector(s, "path", "/dev/sdb"));
	ROW(BROKEN, "must name its disk", SPEC(s)->talos.disk.len = 0);
	ROW(MET, "/dev/sdb", SPEC(s)->talos.disk.len = 0, TALOS(s)->disks.at[0].transport = "usb");
	ROW(BROKEN, "no link has the MAC 02:00:00:00:00:99", SPEC(s)->talos.mac = "02:00:00:00:00:99");
	ROW(BROKEN, "is also server-2's", FILES(s)->nodes.at[1].macs.at[0] = MAC);
	ROW(BROKEN, "another machine answers", HOST(s, s->successor)->uuid = "other");
	ROW(BROKEN, "not its peers' c9078f94", TALOS(s)->schematic = "other");
	ROW(MET, "maintenance", TALOS(s)->schematic = NULL);
	ROW(MET, "maintenance", SPEC(s)->talos.schematic = "other");
	ROW(UNMET, "not in maintenance mode", TALOS(s)->stage = "installing");
	ROW(UNMET, "clock", HOST(s, s->successor)->time_synced = ANSWER_NO);
	ROW(UNKNOWN, "host", stage_stale(s, SOURCE_HOST, s->successor));
	ROW(UNKNOWN, "talconfig", stage_stale(s, SOURCE_TALCONFIG, s->successor));
	ROW(BROKEN, "no disk", s->progress->successor.expect.power = EXPECT_NO, TALOS(s)->disks.len = 0);

	table.given = installed;
	ROW(MET, "");
	ROW(BROKEN, "installed on /dev/sdb, not /dev/sda", TALOS(s)->system_disk = "/dev/sdb");
	ROW(BROKEN, "hostname is k8s, not k8s-4", HOST(s, s->successor)->hostname = "k8s");
	ROW(BROKEN, "runs schematic none", TALOS(s)->schematic = NULL);
	ROW(BROKEN, "not the window's other", SPEC(s)->talos.schematic = "other");
}

static void
render_is_next(struct stage *s)
{
	list_add(&s->pool, &s->replacement->steps)->action = &action_render;
}

static void
the_config_is_this_machines(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	ROW(MET, "fits");
	ROW(BROKEN, "hostname server-2, not k8s-4", RENDERED(s)->hostname = "server-2");
	ROW(SKIPPED, "not rendered yet", RENDERED(s)->hostname = "server-2", render_is_next(s));
	ROW(BROKEN, "address 10.0.0.12/24", RENDERED(s)->prefixes.at[0] = "10.0.0.12/24");
	ROW(BROKEN, "also has server-2's address", stage_add_name(s, &RENDERED(s)->prefixes, "10.0.0.12/24"));
	ROW(BROKEN, "leaves its address to DHCP", RENDERED(s)->prefixes.len = 0);
	ROW(BROKEN, "another cluster", FILES(s)->rendered.ours = false);
	ROW(BROKEN, "is a worker's", RENDERED(s)->control_plane = false);
	ROW(BROKEN, "gives a worker the VIP", RENDERED(s)->control_plane = false,
	    SPEC(s)->roles = ROLE_WORKER);
	ROW(DOUBTFUL, "lacks its peers' VIP", RENDERED(s)->vip = NULL);
	ROW(BROKEN, "installs on /dev/sdb", RENDERED(s)->disk = selector(s, "serial", "DATA"));
	ROW(BROKEN, "selects 2 disks", RENDERED(s)->disk = selector(s, "model", "SSD"));
	ROW(BROKEN, "which it lacks", RENDERED(s)->macs.at[0] = "02:00:00:00:01:*");
	ROW(BROKEN, "installs schematic none", RENDERED(s)->schematic = NULL);
	ROW(BROKEN, "no block", FILES(s)->rendered.digest = NULL);
}

static void
the_name_and_address_are_free(void **state)
{
	struct table table = { &gate_join_config, "new", blank };
	struct names dhcp = ONE("10.0.0.32/27");

	ROW(BROKEN, "in the DHCP range", s->window.talos.dhcp = dhcp);
	ROW(BROKEN, "is the VIP", SPEC(s)->ip = "10.0.0.10");
	ROW(BROKEN, "in no subnet", SPEC(s)->ip = "10.0.1.40");
	ROW(BROKEN, "is outside 10.0.0.40/24", SPEC(s)->gateway = "10.0.1.1");
	ROW(BROKEN, "server-2's in the talconfig", FILES(s)->nodes.at[1].prefixes.at[0] = "10.0.0.40/24");
	ROW(UNMET, "something answers", knock(s, "10.0.0.40")->ok = true);
	ROW(MET, "fits", knock(s, "10.0.0.40")->ok = true, SPEC(s)->talos.maintenance_ip = NULL);
	ROW(BROKEN, "a member of etcd has its name", stage_add_member(s, "k8s-4", "10.0.0.99", true));
	ROW(UNMET, "server-2 does not answer", stage_silence(s, "node/server-2"));

	static const struct pair names[] = { { "worker", "reserved" },
		                             { "K8s-4", "lower-case" },
		                             { "k8s-", "inner hyphens" },
		                             { "k_4", "letters" } };

	for (size_t i = 0; i < COUNT(names); i++)
		ROW(BROKEN, names[i].value, stage_free(s),
		    s = dress(stage_power_on(stage_replace(stage_new(), "server-1", names[i].key))));
}

static void
versions_and_services_are_judged(void **state)
{
	struct table table = { &gate_version_skew, "new", blank };

	ROW(MET, "v1.33.4 fits");
	ROW(BROKEN, "runs Talos v1.11.5, not v1.12.6", TALOS(s)->version = "v1.11.5");
	ROW(BROKEN, "installs Talos v1.12.6, not 1.13.0", SPEC(s)->version = "1.13.0");
	ROW(BROKEN, "skips a minor", RENDERED(s)->kubernetes = "v1.35.0");

	table = (struct table){ &gate_service, "new", installed };
	ROW(MET, "running");
	ROW(UNMET, "etcd Failed", TALOS(s)->services.at[0].state = "Failed");
	ROW(UNMET, "etcd unhealthy", TALOS(s)->services.at[0].healthy = ANSWER_NO);
	ROW(MET, "running", TALOS(s)->services.at[0].state = "Finished");
	ROW(UNMET, "is booting", TALOS(s)->stage = "booting");
	ROW(UNMET, "not ready: time", TALOS(s)->ready = false, TALOS(s)->unmet = "time");
	ROW(UNKNOWN, "host", stage_stale(s, SOURCE_HOST, s->successor));
}

static struct stage *
with_flux(void)
{
	static const struct gate *gates[] = { &gate_flux };
	struct stage *s = blank();

	list_add(&s->pool, &s->replacement->steps)->gates = (struct gates){ gates, 1 };
	stage_feed(s, SOURCE_RESOURCES, FLUX_KUSTOMIZATIONS);
	stage_feed(s, SOURCE_RESOURCES, FLUX_RELEASES);
	return s;
}

static void
release(struct stage *s, const char *status, const char *reason, const char *suspend)
{
	stage_add_resource(s, SOURCE_RESOURCES, FLUX_RELEASES, "shop/web",
	                   FIELDS("status.conditions.Ready.status", status, "status.conditions.Ready.reason",
	                          reason, "spec.suspend", suspend));
}

static void
flux_is_ready_but_for_a_dead_node(void **state)
{
	struct table table = { &gate_flux, NULL, with_flux };

	ROW(SKIPPED, "no Flux");
	ROW(MET, "1 ready", release(s, "True", "", "false"));
	ROW(UNMET, "HelmRelease shop/web UpgradeFailed", release(s, "False", "UpgradeFailed", "false"));
	ROW(DOUBTFUL, "suspended", release(s, "False", "UpgradeFailed", "true"));
	ROW(DOUBTFUL, "Progressing", release(s, "Unknown", "Progressing", "false"), stage_kill(s));
	ROW(UNMET, "BuildFailed", release(s, "False", "BuildFailed", "false"), stage_kill(s));
	ROW(SKIPPED, "no Flux", stage_forbid(s, SOURCE_RESOURCES, FLUX_RELEASES, "forbidden"));
	ROW(UNKNOWN, "forbidden", stage_forbid(s, SOURCE_RESOURCES, FLUX_RELEASES, "forbidden"),
	    stage_add_workload(s, "Deployment/flux-system/helm-controller", 1));
	ROW(SKIPPED, "does not ask", s->replacement->steps.len = 0);
}

/* Cheap boards share a UUID, and a rollback drains whichever Node is the new machine's. */
static void
a_live_namesake_is_never_the_new_machines(void **state)
{
	struct stage *s = dress(stage_power_on(stage_replace(stage_new(), "server-1", "server-2")));

	s->progress->successor.identity.host_key =
		pool_printf(&s->pool, "%s " MAC, NODE(s, "server-2")->system_uuid);
	assert_null(stage_context(s)->successor->node);
	s->progress->successor.expect.node = EXPECT_YES;
	assert_non_null(stage_context(s)->successor->node);
	s->progress->successor.identity.host_key = "other " MAC;
	assert_null(stage_context(s)->successor->node);
	stage_free(s);
}

static void
a_node_is_not_wiped_until_it_is_empty(void **state)
{
	struct stage *s = installed();
	struct action_context act = { .context = stage_context(s), .run = &s->progress->action_run };

	act.machine = act.context->old;
	assert_string_equal(action_reset.refuse(&act), "it is not cordoned: drain it first");
	NODE(s, "server-1")->cordoned = true;
	stage_add_pod(s, "shop/web-9", "server-1", "Deployment/shop/web");
	assert_string_equal(action_reset.refuse(&act), "shop/web-9 still runs there: drain it first");
	stage_delete(s, SOURCE_PODS, "shop/web-9");
	assert_null(action_reset.refuse(&act));
	stage_add_attachment(s, "pv-1", "server-1");
	assert_string_equal(action_reset.refuse(&act), "volume pv-1 is still attached to it");
	stage_free(s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_hardware_is_the_windows),
		cmocka_unit_test(the_config_is_this_machines),
		cmocka_unit_test(the_name_and_address_are_free),
		cmocka_unit_test(versions_and_services_are_judged),
		cmocka_unit_test(flux_is_ready_but_for_a_dead_node),
		cmocka_unit_test(a_live_namesake_is_never_the_new_machines),
		cmocka_unit_test(a_node_is_not_wiped_until_it_is_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
