/* The gates on a Talos machine, but for what its config must say. */
#include "core/actions/action.h"
#include "core/gates/resources.h"
#include "tests/unit/talos_fixture.h"

static struct talos_node
block(struct fixture *f, const char *hostname, const char *prefix, const char *mac)
{
	struct talos_node node = { hostname, .gateway = "10.0.0.1", .vip = "10.0.0.10", .schematic = ID,
		                   .control_plane = true };

	names_add(&f->pool, &node.prefixes, prefix);
	names_add(&f->pool, &node.macs, mac);
	return node;
}

static struct fixture *
use_talconfig(struct fixture *f)
{
	struct talconfig_fact *files = fact_new(struct talconfig_fact);

	files->version = "v1.13.2";
	*list_add(&f->pool, &files->nodes) = block(f, "server-1", "10.0.0.11/24", "02:00:00:00:00:11");
	*list_add(&f->pool, &files->nodes) = block(f, "server-2", "10.0.0.12/24", "02:00:00:00:00:12");
	store_put_take(&f->store, fixture_feed(f, SOURCE_TALCONFIG, f->successor), files);
	f->window.talos.talconfig = "talconfig.yaml";
	SPEC(f)->talos.config_path = NULL;
	SPEC(f)->talos.disk = selector(f, "serial", "SYS");
	return f;
}

static struct fixture *
with_talconfig(void)
{
	return use_talconfig(blank());
}

static void
the_hardware_is_the_windows(void **state)
{
	struct table table = { &gate_host_identity, "new", with_talconfig };

	ROW(MET, "installs on /dev/sda");
	ROW(BROKEN, "no disk matches serial X; it has /dev/sda SYS, /dev/sdb DATA",
	    SPEC(f)->talos.disk = selector(f, "serial", "X"));
	ROW(BROKEN, "several disks match model S*", SPEC(f)->talos.disk = selector(f, "model", "S*"));
	/* The device-mapper disk is that small too, but has no transport. */
	ROW(MET, "/dev/sda", SPEC(f)->talos.disk = selector(f, "size", "< 1TB"));
	ROW(BROKEN, "several", SPEC(f)->talos.disk = selector(f, "size", "<= 1TB"));
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk = selector(f, "size", ">=900 GiB"));
	ROW(BROKEN, "no disk", SPEC(f)->talos.disk = selector(f, "size", "1TiB"));
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk = selector(f, "type", "hdd"));
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk = selector(f, "path", "/dev/sdb"));
	ROW(BROKEN, "no disk", SPEC(f)->talos.disk = selector(f, "path", "/dev/loop0"));
	ROW(UNMET, "'disk' must be chosen", SPEC(f)->talos.disk.len = 0);
	ROW(MET, "/dev/sdb", SPEC(f)->talos.disk.len = 0, TALOS(f)->disks.at[0].transport = "usb");
	ROW(MET, "/dev/sdb", fixture_set(f, &f->progress->successor.settings, "disk", "DATA"));
	ROW(BROKEN, "no link has the MAC 02:00:00:00:00:99", SPEC(f)->talos.mac = "02:00:00:00:00:99");
	ROW(BROKEN, "another machine answers", HOST(f, f->successor)->uuid = "other");
	ROW(UNMET, "not in maintenance mode", TALOS(f)->stage = "installing");
	ROW(UNMET, "clock", HOST(f, f->successor)->time_synced = ANSWER_NO);
	ROW(UNKNOWN, "host", fixture_stale(f, SOURCE_HOST, f->successor));
	ROW(UNKNOWN, "talconfig", fixture_stale(f, SOURCE_TALCONFIG, f->successor));
	ROW(BROKEN, "no disk", f->progress->successor.expect.power = EXPECT_NO, TALOS(f)->disks.len = 0);
	ROW(DOUBTFUL, "without secure boot", TALOS_OF(f, f->old)->secure_boot = ANSWER_YES,
	    TALOS(f)->secure_boot = ANSWER_NO);

	table.given = installed;
	ROW(MET, "");
	ROW(BROKEN, "installed on /dev/sdb, not on SYS", TALOS(f)->system_disk = "/dev/sdb");
	ROW(MET, "", TALOS(f)->system_disk = "/dev/sdb", TALOS(f)->disks.at[0].path = "/dev/sdb",
	    TALOS(f)->disks.at[1].path = "/dev/sda");
	ROW(BROKEN, "hostname is k8s, not k8s-4", HOST(f, f->successor)->hostname = "k8s");
	ROW(BROKEN, "runs schematic none", TALOS(f)->schematic = NULL);
	ROW(BROKEN, "not the window's other", SPEC(f)->talos.schematic = "other");
	ROW(MET, "", TALOS(f)->schematic = NULL,
	    fixture_set(f, &f->progress->successor.settings, APPLIED_SCHEMATIC, APPLIED_UNKNOWN));
	ROW(DOUBTFUL, "gateway is missing, not 10.0.0.1", TALOS(f)->gateways.len = 1);
}

static void
another_boot_medium_only_warns(void **state)
{
	struct table table = { &gate_host_identity, "new", blank };

	ROW(DOUBTFUL, "has booted schematic other, not c9078f94", TALOS(f)->schematic = "other");
	ROW(DOUBTFUL, "has booted schematic none", TALOS(f)->schematic = NULL);
	table.gate = &gate_version_skew;
	ROW(DOUBTFUL, "has booted Talos v1.11.5, not v1.13.2", TALOS(f)->version = "v1.11.5");
	table.gate = &gate_join_config;
	ROW(MET, "fits", TALOS(f)->version = "v1.11.5", TALOS(f)->schematic = NULL);
}

static struct fixture *
preinstalled(void)
{
	struct fixture *f = blank();

	TALOS(f)->system_disk = "/dev/sda";
	return f;
}

static void
what_is_installed_already_must_fit(void **state)
{
	struct table table = { &gate_host_identity, "new", preinstalled };

	ROW(MET, "Talos is on /dev/sda already");
	ROW(BROKEN, "would skip the install on /dev/sdb",
	    SPEC(f)->talos.disk = selector(f, "serial", "DATA"));
	ROW(BROKEN, "skips the install, and so keeps schematic none", TALOS(f)->schematic = NULL);
	table.gate = &gate_version_skew;
	ROW(BROKEN, "so it keeps v1.12.6, not v1.13.2", TALOS(f)->version = "v1.12.6");
	table.gate = &gate_join_config;
	ROW(MET, "fits", configure(f, MACHINE(KUBELET ON_ETH0)));
	ROW(BROKEN, "installs on /dev/sda, but Talos is on /dev/sdb already",
	    TALOS(f)->system_disk = "/dev/sdb");
}

static void
the_boot_medium_is_not_the_installed_machine(void **state)
{
	static const struct {
		const char *stage, *system_disk, *phase, *service;
		bool installing;
	} rows[] = {
		{ "maintenance", NULL, NULL, "apid", true },
		{ "booting", NULL, NULL, "apid", true },
		{ "installing", "/dev/sda", NULL, "apid", true },
		{ "rebooting", "/dev/sda", NULL, "apid", true },
		{ "booting", "/dev/sda", NULL, "apid", true },
		{ "booting", "/dev/sda", "waiting-for-reboot", "kubelet", true },
		{ "booting", "/dev/sda", "installed", "kubelet", false },
		{ "booting", "/dev/sda", NULL, "kubelet", false },
		{ "running", "/dev/sda", NULL, "apid", false },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct fixture *f = installed();
		struct action_context act = { .context = fixture_context(f),
			                      .run = &f->progress->action_run };

		act.machine = act.context->successor;
		f->progress->successor.expect.service = EXPECT_EITHER;
		TALOS(f)->stage = rows[i].stage;
		TALOS(f)->system_disk = rows[i].system_disk;
		TALOS(f)->install_phase = rows[i].phase;
		TALOS(f)->services.at[0].id = rows[i].service;
		assert_int_equal(action_apply.next(&act), rows[i].installing ? RESULT_WAIT : RESULT_DONE);
		assert_int_equal(talos_can_reset(act.context, act.machine), !rows[i].installing);
		assert_int_equal(str_eq(action_reset.refuse(&act), "it has yet to boot from its disk"),
		                 rows[i].installing);
		fixture_free(f);
	}
}

static void
render_is_next(struct fixture *f)
{
	list_add(&f->pool, &f->replacement->steps)->action = &action_render;
}

static void
a_rendered_config_is_judged_once_it_is_rendered(void **state)
{
	struct table table = { &gate_join_config, "new", with_talconfig };

	ROW(MET, "fits");
	ROW(BROKEN, "hostname server-2, not k8s-4", configure(f, PLAIN)->hostname = "server-2");
	ROW(SKIPPED, "not rendered yet", configure(f, PLAIN)->hostname = "server-2", render_is_next(f));
	ROW(BROKEN, "nothing was rendered at k8s-4.yaml", configure(f, NULL));
	ROW(BROKEN, "no block", configure(f, NULL)->path = NULL);
	ROW(BROKEN, "is also server-2's", FILES(f)->nodes.at[1].macs.at[0] = MAC);
}

static void
the_name_and_address_are_free(void **state)
{
	struct table table = { &gate_join_config, "new", with_talconfig };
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
		ROW(BROKEN, names[i].value, fixture_free(f), f = use_talconfig(named(names[i].key)));
}

static void
versions_and_services_are_checked(void **state)
{
	struct table table = { &gate_version_skew, "new", blank };

	ROW(MET, "v1.33.4 fits");
	ROW(BROKEN, "installs Talos v1.13.2, not 1.14.0", SPEC(f)->version = "1.14.0");
	ROW(BROKEN, "installs Talos v1.14.0, not v1.13.2", configure(f, PLAIN)->install.version = "v1.14.0");
	ROW(BROKEN, "skips a minor", configure(f, PLAIN)->kubernetes = "v1.35.0");
	ROW(DOUBTFUL, "names no kubelet", configure(f, MACHINE(ON_SDA ON_ETH0)));
	table.given = installed;
	ROW(BROKEN, "runs Talos v1.11.5, not v1.13.2", TALOS(f)->version = "v1.11.5");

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

static void
add_volume(struct fixture *f, const char *id, const char *disk)
{
	*list_add(&f->pool, &TALOS_OF(f, f->old)->volumes) = (struct talos_volume){ id, disk, !disk };
}

static void
expect_reset_says(struct fixture *f, const char *expected)
{
	struct action_context act = { .context = fixture_context(f), .run = &f->progress->action_run };
	struct preview preview = { .pool = &f->pool };
	const char *text = "";

	act.machine = act.context->old;
	action_reset.describe(&act, &preview);
	EACH (line, &preview.lines) {
		if (str_starts(line->text, "Wipes") || str_starts(line->text, "Keeps"))
			text = pool_printf(&f->pool, "%s%.*s; ", text, (int)strcspn(line->text, ",."),
			                   line->text);
	}
	assert_string_equal(text, expected);
}

static void
a_reset_names_all_that_it_wipes(void **state)
{
	struct fixture *f = installed();

	/* Without its volumes, no disk is known to be kept. */
	expect_reset_says(f, "Wipes /dev/sda; Wipes /dev/sdb; ");
	add_volume(f, "EPHEMERAL", "/dev/sda");
	add_volume(f, "u-data", "/dev/sdb");
	expect_reset_says(f, "Wipes /dev/sda; Keeps /dev/sdb; ");
	add_volume(f, "u-cache", NULL);
	TALOS_OF(f, f->old)->volumes.at[0].disk = "/dev/sdb";
	expect_reset_says(f, "Wipes /dev/sda; Wipes /dev/sdb; Wipes user volume u-data on /dev/sdb; "
	                     "Wipes user volume u-cache on EPHEMERAL; ");
	fixture_free(f);
}

static void
a_node_has_the_hostname_without_its_domain(void **state)
{
	struct fixture *f = named("k8s-4.lab.example");

	assert_string_equal(fixture_context(f)->successor->target.name, "k8s-4");
	assert_non_null(context_machine_named(fixture_context(f), "k8s-4.lab.example")->progress);
	fixture_add_node(f, "db.lab.example", "db", "10.0.0.50", ROLE_WORKER);
	assert_string_equal(fixture_context(f)->successor->target.name, "k8s-4.lab.example");
	fixture_set(f, &f->progress->successor.settings, APPLIED_NODE, "k8s-4");
	assert_string_equal(fixture_context(f)->successor->target.name, "k8s-4");
	f->replacement->old.name = "server-1.lab.example";
	assert_ptr_equal(fixture_context(f)->old->node, NODE(f, "server-1"));
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_hardware_is_the_windows),
		cmocka_unit_test(another_boot_medium_only_warns),
		cmocka_unit_test(what_is_installed_already_must_fit),
		cmocka_unit_test(the_boot_medium_is_not_the_installed_machine),
		cmocka_unit_test(a_rendered_config_is_judged_once_it_is_rendered),
		cmocka_unit_test(a_reset_names_all_that_it_wipes),
		cmocka_unit_test(a_node_has_the_hostname_without_its_domain),
		cmocka_unit_test(the_name_and_address_are_free),
		cmocka_unit_test(versions_and_services_are_checked),
		cmocka_unit_test(flux_is_ready_but_for_a_dead_node),
		cmocka_unit_test(a_live_namesake_is_never_the_new_machines),
		cmocka_unit_test(a_node_is_not_wiped_until_it_is_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
