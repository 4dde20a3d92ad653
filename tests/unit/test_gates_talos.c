/* The gates on a Talos machine: k8s-4 at 10.0.0.40 replaces server-1, and is in maintenance mode. */
#include "core/actions/action.h"
#include "core/distro/talos/talos.h"
#include "core/gates/resources.h"
#include "tests/unit/gate_cases.h"

#define ID "c9078f9419961640"
#define MAC "02:00:00:00:00:40"
#define TALOS(f) ((struct talos_host *)HOST(f, (f)->successor)->talos)
#define FILES(f) ((struct talconfig_fact *)fixture_get(f, SOURCE_TALCONFIG, (f)->successor, ""))
#define RENDERED(f) (&FILES(f)->rendered.node)
#define SPEC(f) (&(f)->replacement->successor)
#define ONE(...) ((struct names){ (const char *[]){ __VA_ARGS__ }, 1 })

static struct pairs
selector(struct fixture *f, const char *key, const char *value)
{
	struct pairs pairs = { 0 };

	pairs_add(&f->pool, &pairs, key, value);
	return pairs;
}

static struct talos_node
block(struct fixture *f, const char *hostname, const char *prefix, const char *mac)
{
	struct talos_node node = { hostname, .gateway = "10.0.0.1", .vip = "10.0.0.10", .schematic = ID,
		                   .control_plane = true };

	names_add(&f->pool, &node.prefixes, prefix);
	names_add(&f->pool, &node.macs, mac);
	return node;
}

static struct reply *
knock(struct fixture *f, const char *address)
{
	struct reply *reply = fact_new(struct reply);

	store_put_take(&f->store, fixture_feed(f, SOURCE_ADDRESS, address), reply);
	return reply;
}

static void
describe_site(struct fixture *f)
{
	struct talconfig_fact *files = fact_new(struct talconfig_fact);

	files->version = "v1.12.6";
	*list_add(&f->pool, &files->nodes) = block(f, "server-1", "10.0.0.11/24", "02:00:00:00:00:11");
	*list_add(&f->pool, &files->nodes) = block(f, "server-2", "10.0.0.12/24", "02:00:00:00:00:12");
	files->rendered.node = block(f, "k8s-4", "10.0.0.40/24", MAC);
	files->rendered.node.disk = selector(f, "serial", "SYS");
	files->rendered.node.version = "v1.12.6";
	files->rendered.node.kubernetes = "v1.33.4";
	files->rendered.digest = "digest";
	files->rendered.ours = true;
	store_put_take(&f->store, fixture_feed(f, SOURCE_TALCONFIG, f->successor), files);
}

static struct fixture *
dress(struct fixture *f)
{
	struct talos_host *talos = pool_alloc(&f->pool, sizeof(*talos));
	struct host *host = HOST(f, f->successor);

	f->replacement->distro = &distro_talos;
	SPEC(f)->talos.maintenance_ip = "10.0.0.140";
	SPEC(f)->talos.disk = selector(f, "serial", "SYS");
	*talos = (struct talos_host){ .maintenance = true, .stage = "maintenance", .schematic = ID };
	*list_add(&f->pool, &talos->disks) =
		(struct talos_disk){ "/dev/sda", "SYS", .model = "SSD", .size_bytes = 256000000000 };
	*list_add(&f->pool, &talos->disks) =
		(struct talos_disk){ "/dev/sdb", "DATA", .model = "SSD", .size_bytes = 1000000000000,
		                     .rotational = true };
	pairs_add(&f->pool, &talos->prefixes, "10.0.0.140/24", MAC);
	host->macs = (struct names){ 0 };
	names_add(&f->pool, &host->macs, MAC);
	host->talos = talos;
	host->gateway = "10.0.0.1";
	describe_site(f);
	knock(f, "10.0.0.40");
	return f;
}

static struct fixture *
blank(void)
{
	return dress(fixture_power_on(fixture_replace(fixture_new(), "server-1", "k8s-4")));
}

static struct fixture *
installed(void)
{
	struct fixture *f = dress(fixture_join(fixture_replace(fixture_new(), "server-1", "k8s-4")));
	struct talos_host *talos = TALOS(f);

	talos->maintenance = false;
	talos->stage = "running";
	talos->ready = true;
	talos->system_disk = "/dev/sda";
	HOST(f, f->successor)->hostname = "k8s-4";
	*list_add(&f->pool, &talos->services) = (struct talos_service){ "etcd", "Running", "ok", ANSWER_YES };
	return f;
}

static void
the_hardware_is_the_windows(void **state)
{
	struct table table = { &gate_host_identity, "new", blank };

	ROW(MET, "installs on /dev/sda");
	ROW(BROKEN, "no disk matches serial X; it has /dev/sda SYS, /dev/sdb DATA",
	    SPEC(f)->talos.disk = selector(f, "serial", "X"));
	ROW(BROKEN, "several disks match model S*", SPEC(f)->talos.disk = selector(f, "model", "S*"));
	ROW(MET, "/dev/sda", SPEC(f)->talos.disk = selector(f, "size", "< 1TB"));
	ROW(BROKEN, "several", SPEC(f)->talos.disk = selector(f, "size", "<= 1TB"));
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk = selector(f, "size", ">=900 GiB"));
	ROW(BROKEN, "no disk", SPEC(f)->talos.disk = selector(f, "size", "1TiB"));
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk = selector(f, "type", "hdd"));
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk = selector(f, "path", "/dev/sdb"));
	ROW(BROKEN, "must name its disk", SPEC(f)->talos.disk.len = 0);
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk.len = 0, TALOS(f)->disks.at[0].transport = "usb");
	ROW(BROKEN, "no link has the MAC 02:00:00:00:00:99", SPEC(f)->talos.mac = "02:00:00:00:00:99");
	ROW(BROKEN, "is also server-2's", FILES(f)->nodes.at[1].macs.at[0] = MAC);
	ROW(BROKEN, "another machine answers", HOST(f, f->successor)->uuid = "other");
	ROW(BROKEN, "not its peers' c9078f94", TALOS(f)->schematic = "other");
	ROW(MET, "maintenance", TALOS(f)->schematic = NULL);
	ROW(MET, "maintenance", SPEC(f)->talos.schematic = "other");
	ROW(UNMET, "not in maintenance mode", TALOS(f)->stage = "installing");
	ROW(UNMET, "clock", HOST(f, f->successor)->time_synced = ANSWER_NO);
	ROW(UNKNOWN, "host", fixture_stale(f, SOURCE_HOST, f->successor));
	ROW(UNKNOWN, "talconfig", fixture_stale(f, SOURCE_TALCONFIG, f->successor));
	ROW(BROKEN, "no disk", f->progress->successor.expect.power = EXPECT_NO, TALOS(f)->disks.len = 0);

	table.given = installed;
	ROW(MET, "");
	ROW(BROKEN, "installed on /dev/sdb, not /dev/sda", TALOS(f)->system_disk = "/dev/sdb");
	ROW(BROKEN, "hostname is k8s, not k8s-4", HOST(f, f->successor)->hostname = "k8s");
	ROW(BROKEN, "runs schematic none", TALOS(f)->schematic = NULL);
	ROW(BROKEN, "not the window's other", SPEC(f)->talos.schematic = "other");
}

static void
render_is_next(struct fixture *f)
{
	list_add(&f->pool, &f->replacement->steps)->action = &action_render;
}

static void
the_config_is_this_machines(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	ROW(MET, "fits");
	ROW(BROKEN, "hostname server-2, not k8s-4", RENDERED(f)->hostname = "server-2");
	ROW(SKIPPED, "not rendered yet", RENDERED(f)->hostname = "server-2", render_is_next(f));
	ROW(BROKEN, "address 10.0.0.12/24", RENDERED(f)->prefixes.at[0] = "10.0.0.12/24");
	ROW(BROKEN, "also has server-2's address",
	    fixture_add_name(f, &RENDERED(f)->prefixes, "10.0.0.12/24"));
	ROW(BROKEN, "leaves its address to DHCP", RENDERED(f)->prefixes.len = 0);
	ROW(BROKEN, "another cluster", FILES(f)->rendered.ours = false);
	ROW(BROKEN, "is a worker's", RENDERED(f)->control_plane = false);
	ROW(BROKEN, "gives a worker the VIP", RENDERED(f)->control_plane = false,
	    SPEC(f)->roles = ROLE_WORKER);
	ROW(DOUBTFUL, "lacks its peers' VIP", RENDERED(f)->vip = NULL);
	ROW(BROKEN, "installs on /dev/sdb", RENDERED(f)->disk = selector(f, "serial", "DATA"));
	ROW(BROKEN, "selects 2 disks", RENDERED(f)->disk = selector(f, "model", "SSD"));
	ROW(BROKEN, "which it lacks", RENDERED(f)->macs.at[0] = "02:00:00:00:01:*");
	ROW(BROKEN, "installs schematic none", RENDERED(f)->schematic = NULL);
	ROW(BROKEN, "no block", FILES(f)->rendered.digest = NULL);
}

static void
the_name_and_address_are_free(void **state)
{
	struct table table = { &gate_join_config, "new", blank };
	struct names dhcp = ONE("10.0.0.32/27");

	ROW(BROKEN, "in the DHCP range", f->window.talos.dhcp = dhcp);
	ROW(BROKEN, "is the VIP", SPEC(f)->ip = "10.0.0.10");
	ROW(BROKEN, "in no subnet", SPEC(f)->ip = "10.0.1.40");
	ROW(BROKEN, "is outside 10.0.0.40/24", SPEC(f)->gateway = "10.0.1.1");
	ROW(BROKEN, "server-2's in the talconfig", FILES(f)->nodes.at[1].prefixes.at[0] = "10.0.0.40/24");
	ROW(UNMET, "something answers", knock(f, "10.0.0.40")->ok = true);
	ROW(MET, "fits", knock(f, "10.0.0.40")->ok = true, SPEC(f)->talos.maintenance_ip = NULL);
	ROW(BROKEN, "a member of etcd has its name", fixture_add_member(f, "k8s-4", "10.0.0.99", true));
	ROW(UNMET, "server-2 does not answer", fixture_silence(f, "node/server-2"));

	static const struct pair names[] = { { "worker", "reserved" },
		                             { "K8s-4", "lower-case" },
		                             { "k8s-", "inner hyphens" },
		                             { "k_4", "letters" } };

	for (size_t i = 0; i < COUNT(names); i++)
		ROW(BROKEN, names[i].value, fixture_free(f),
		    f = dress(fixture_power_on(fixture_replace(fixture_new(), "server-1", names[i].key))));
}

static void
versions_and_services_are_checked(void **state)
{
	struct table table = { &gate_version_skew, "new", blank };

	ROW(MET, "v1.33.4 fits");
	ROW(BROKEN, "runs Talos v1.11.5, not v1.12.6", TALOS(f)->version = "v1.11.5");
	ROW(BROKEN, "installs Talos v1.12.6, not 1.13.0", SPEC(f)->version = "1.13.0");
	ROW(BROKEN, "skips a minor", RENDERED(f)->kubernetes = "v1.35.0");

	table = (struct table){ &gate_service, "new", installed };
	ROW(MET, "running");
	ROW(UNMET, "etcd Failed", TALOS(f)->services.at[0].state = "Failed");
	ROW(UNMET, "etcd unhealthy", TALOS(f)->services.at[0].healthy = ANSWER_NO);
	ROW(MET, "running", TALOS(f)->services.at[0].state = "Finished");
	ROW(UNMET, "is booting", TALOS(f)->stage = "booting");
	ROW(UNMET, "not ready: time", TALOS(f)->ready = false, TALOS(f)->unmet = "time");
	ROW(UNKNOWN, "host", fixture_stale(f, SOURCE_HOST, f->successor));
}

static struct fixture *
with_flux(void)
{
	static const struct gate *gates[] = { &gate_flux };
	struct fixture *f = blank();

	list_add(&f->pool, &f->replacement->steps)->gates = (struct gates){ gates, 1 };
	fixture_feed(f, SOURCE_RESOURCES, FLUX_KUSTOMIZATIONS);
	fixture_feed(f, SOURCE_RESOURCES, FLUX_RELEASES);
	return f;
}

static void
release(struct fixture *f, const char *status, const char *reason, const char *suspend)
{
	fixture_add_resource(f, SOURCE_RESOURCES, FLUX_RELEASES, "shop/web",
	                     FIELDS("status.conditions.Ready.status", status,
	                            "status.conditions.Ready.reason", reason, "spec.suspend", suspend));
}

static void
flux_is_ready_but_for_a_dead_node(void **state)
{
	struct table table = { &gate_flux, NULL, with_flux };

	ROW(SKIPPED, "no Flux");
	ROW(MET, "1 ready", release(f, "True", "", "false"));
	ROW(UNMET, "HelmRelease shop/web UpgradeFailed", release(f, "False", "UpgradeFailed", "false"));
	ROW(DOUBTFUL, "suspended", release(f, "False", "UpgradeFailed", "true"));
	ROW(DOUBTFUL, "Progressing", release(f, "Unknown", "Progressing", "false"), fixture_kill(f));
	ROW(UNMET, "BuildFailed", release(f, "False", "BuildFailed", "false"), fixture_kill(f));
	ROW(SKIPPED, "no Flux", fixture_forbid(f, SOURCE_RESOURCES, FLUX_RELEASES, "forbidden"));
	ROW(UNKNOWN, "forbidden", fixture_forbid(f, SOURCE_RESOURCES, FLUX_RELEASES, "forbidden"),
	    fixture_add_workload(f, "Deployment/flux-system/helm-controller", 1));
	ROW(SKIPPED, "does not ask", f->replacement->steps.len = 0);
}

/* Cheap boards share a UUID, and a rollback drains whichever Node is the new machine's. */
static void
a_live_namesake_is_never_the_new_machines(void **state)
{
	struct fixture *f = dress(fixture_power_on(fixture_replace(fixture_new(), "server-1", "server-2")));

	f->progress->successor.identity.host_key =
		pool_printf(&f->pool, "%s " MAC, NODE(f, "server-2")->system_uuid);
	assert_null(fixture_context(f)->successor->node);
	f->progress->successor.expect.node = EXPECT_YES;
	assert_non_null(fixture_context(f)->successor->node);
	f->progress->successor.identity.host_key = "other " MAC;
	assert_null(fixture_context(f)->successor->node);
	fixture_free(f);
}

static void
a_node_is_not_wiped_until_it_is_empty(void **state)
{
	struct fixture *f = installed();
	struct action_context act = { .context = fixture_context(f), .run = &f->progress->action_run };

	act.machine = act.context->old;
	assert_string_equal(action_reset.refuse(&act), "it is not cordoned: drain it first");
	NODE(f, "server-1")->cordoned = true;
	fixture_add_pod(f, "shop/web-9", "server-1", "Deployment/shop/web");
	assert_string_equal(action_reset.refuse(&act), "shop/web-9 still runs there: drain it first");
	fixture_delete(f, SOURCE_PODS, "shop/web-9");
	assert_null(action_reset.refuse(&act));
	fixture_add_attachment(f, "pv-1", "server-1");
	assert_string_equal(action_reset.refuse(&act), "volume pv-1 is still attached to it");
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_hardware_is_the_windows),
		cmocka_unit_test(the_config_is_this_machines),
		cmocka_unit_test(the_name_and_address_are_free),
		cmocka_unit_test(versions_and_services_are_checked),
		cmocka_unit_test(flux_is_ready_but_for_a_dead_node),
		cmocka_unit_test(a_live_namesake_is_never_the_new_machines),
		cmocka_unit_test(a_node_is_not_wiped_until_it_is_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
