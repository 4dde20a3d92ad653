/* A scaffold from end to end: the talconfig's text, the peers' hardware and the new machine's. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/talos/talconfig_edit.h"
#include "core/actions/action.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/talos.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/scratch.h"

#define ID "c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac"
#define HEAD "clusterName: c\nnodes:\n"
#define SPEC (&f->replacement->successor)

/* Machine N has the MACs 02:00:00:00:N:01 to :03, and the disks SYS-N, A-N and B-N. */
#define BLOCK(name, n, host)                                                                                 \
	"  - hostname: " name "\n"                                                                           \
	"    ipAddress: 10.0.0." host "\n"                                                                   \
	"    controlPlane: true\n"                                                                           \
	"    installDiskSelector: {serial: SYS-" n "}\n"                                                     \
	"    networkInterfaces:\n"                                                                           \
	"      - deviceSelector: {hardwareAddr: '02:00:00:00:" n ":01'}\n"                                   \
	"        addresses: [10.0.0." host "/24, 'fd00::" host "/64']\n"                                     \
	"        routes:\n"                                                                                  \
	"          - {network: '::/0', gateway: 'fd00::1'}\n"                                                \
	"          - {network: 0.0.0.0/0, gateway: 10.0.0.1}\n"                                              \
	"        vip: {ip: \"${VIP}\"}\n"                                                                    \
	"        vlans:\n"                                                                                   \
	"          - {vlanId: 30, addresses: [\"${VLAN}.1" host "/24\"]}\n"                                  \
	"      - deviceSelector: {hardwareAddr: '02:00:00:00:" n ":03'}\n"                                   \
	"      - deviceSelector: {hardwareAddr: '02:00:00:00:" n ":02'}\n"                                   \
	"    userVolumes:\n"                                                                                 \
	"      - {name: b, provisioning: {diskSelector: {match: disk.serial == \"B-" n "\"}}}\n"             \
	"    patches:\n"                                                                                     \
	"      - |-\n"                                                                                       \
	"        kind: UserVolumeConfig\n"                                                                   \
	"        name: a\n"                                                                                  \
	"        provisioning:\n"                                                                            \
	"          diskSelector:\n"                                                                          \
	"            match: \"'/dev/disk/by-id/ata-A-" n "' in disk.symlinks\"\n"
#define FIRST BLOCK("server-1", "11", "11")
#define SECOND BLOCK("server-2", "12", "12")
#define SITE HEAD FIRST SECOND
#define PLAIN(name, host, more)                                                                              \
	"  - hostname: " name "\n    ipAddress: 10.0.0." host "\n    controlPlane: true\n"                   \
	"    installDisk: /dev/sda\n" more
#define LINK(addresses) "    networkInterfaces: [{interface: eth0, addresses: [" addresses "]}]\n"

static struct pool pool;
static struct fixture *f;
static struct talconfig config;
static struct pairs asked;
static char *scratch;

static void
assert_has(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("'%s' lacks '%s'", str_or(text, ""), part);
}

static struct talos_host *
equip(struct host *host, int n)
{
	struct talos_host *talos = pool_alloc(&pool, sizeof(*talos));

	host->macs = (struct names){ 0 };
	for (int i = 0; i < 3; i++) {
		const char *mac = pool_printf(&pool, "02:00:00:00:%d:0%d", n, i + 1);
		const char *serial = pool_printf(&pool, "%s-%d", i == 0 ? "SYS" : i == 1 ? "A" : "B", n);
		struct talos_disk *disk = list_add(&pool, &talos->disks);

		names_add(&pool, &host->macs, mac);
		*list_add(&pool, &talos->links) =
			(struct talos_link){ .name = pool_printf(&pool, "eth%d", i),
			                     .mac = mac,
			                     .bus_path = pool_printf(&pool, "0000:0%d:00.0", i) };
		*disk = (struct talos_disk){ pool_printf(&pool, "/dev/sd%c", 'a' + i), serial,
			                     .transport = "sata",
			                     .bus_path = pool_printf(&pool, "/ata%d", i) };
		names_add(&pool, &disk->symlinks, pool_printf(&pool, "/dev/disk/by-path/ata%d", i));
		names_add(&pool, &disk->symlinks, pool_printf(&pool, "/dev/disk/by-id/ata-%s", serial));
	}
	host->talos = talos;
	return talos;
}

static void
peer_runs(void)
{
	equip(fixture_add_host(f, "node/server-2", "server-2", "10.0.0.12", ROLE_CONTROL_PLANE), 12)
		->system_disk = "/dev/sda";
}

/* The new machine has 10.0.0.40, or its predecessor's address in a takeover. */
static void
plan(const char *text, const char *old, const char *successor)
{
	if (f)
		fixture_free(f);
	f = fixture_replace(fixture_new(), old, successor);
	f->replacement->distro = &distro_talos;
	f->window.talos.talconfig = "talconfig.yaml";
	*list_add(&f->pool, &f->replacement->steps) =
		(struct step){ .action = &action_scaffold, .side = SIDE_NEW };
	if (old && !str_eq(old, successor))
		*list_add(&f->pool, &f->replacement->steps) =
			(struct step){ .action = &action_remove_block, .side = SIDE_OLD };
	write_file("talconfig.yaml", text);
	write_file("talenv.yaml",
	           "VLAN: 10.0.30\nNET: 10.0.0\nDOMAIN: lab.example\nVIP: ENC[AES256_GCM,data:x]\n");
}

static struct talos_host *
boot(void)
{
	struct talos_host *talos = equip(HOST(fixture_power_on(f), f->successor), 40);

	talos->maintenance = true;
	pairs_add(&pool, &talos->prefixes, pool_printf(&pool, "%s/24", SPEC->ip), talos->links.at[0].mac);
	pairs_add(&pool, &SPEC->talos.disk, "serial", "SYS-40");
	return talos;
}

static struct talos_setup
setup(void)
{
	const struct context *context = fixture_context(f);

	return talos_setup(context, context->successor);
}

/* The edit that the core asks for depends on the nodes, so the talconfig is read twice. */
static const struct talos_edit *
edit(void)
{
	struct err err;

	if (talconfig_load(&config, &pool, "talconfig.yaml", &err) < 0)
		fail_msg("%s", err.text);
	store_put_take(&f->store, fixture_feed(f, SOURCE_TALCONFIG, f->successor),
	               talconfig_fact_new(&config, NULL, &(struct pairs){ 0 }));

	struct talos_setup now = setup();
	struct pairs values = talos_edit_values(now.context, now.machine);
	struct talconfig_fact *tried = talconfig_fact_new(&config, NULL, &values);

	asked = pairs_copy(&pool, &values);
	store_put_take(&f->store,
	               fixture_feed(f, SOURCE_TALCONFIG, talos_edit_subject(now.context, now.machine)),
	               tried);
	return &tried->edit;
}

static void
expect(enum verdict verdict, const char *reason)
{
	struct reason why = { 0 };
	struct findings findings = { &why };

	edit();

	struct talos_setup now = setup();

	talos_check_blocks(&findings, &now);
	if (findings_end(&findings, MET, "nothing") != verdict)
		fail_msg("another verdict: %s", why.text);
	assert_has(why.text, reason);
}

static const char *
refusal(void)
{
	edit();

	const struct context *context = fixture_context(f);

	return action_scaffold.refuse(
		&(struct action_context){ .context = context, .machine = context->successor });
}

/* Returns the text after the scaffold, which must leave nothing to do for a second one. */
static const char *
scaffold(void)
{
	const char *cause = refusal();
	struct splice splice;
	struct err err;

	if (cause)
		fail_msg("%s", cause);
	assert_int_equal(talconfig_try(&config, NULL, &asked, &splice, &err), 0);

	const char *text = splice_apply(&config, &splice);

	write_file("talconfig.yaml", text);
	expect(MET, "");
	assert_int_equal(edit()->diff.len, 0);
	return text;
}

static struct question
question(void)
{
	struct question open = { 0 };

	edit();

	struct talos_setup now = setup();

	assert_true(talos_block_question(&now, &open));
	return open;
}

static void
substitute(const char *old, const char *value)
{
	pairs_set(&pool, &SPEC->talos.substitutes, old, value);
}

static const char *
phrase(const struct names *names)
{
	return names_phrase(&pool, names, 9);
}

/* The window's selector comes in quotes. */
static const char *
with_quoted_disk(const char *text)
{
	const char *at = strstr(text, "SYS-40");

	return pool_printf(&pool, "%.*s\"SYS-40\"%s", (int)(at - text), text, at + strlen("SYS-40"));
}

static void
a_copy_follows_a_running_peer(void **state)
{
	plan(SITE, "server-1", "k8s-4");
	peer_runs();
	expect(MET, "");
	assert_has(refusal(), "not known yet");
	boot();
	expect(MET, "");
	assert_has(phrase(&edit()->notes), "The variable VIP is unset or encrypted");
	assert_has(phrase(&edit()->notes), "vlans[30].addresses[0] follows the pattern");
	assert_null(strstr(phrase(&edit()->diff), "10.0.30"));
	assert_string_equal(scaffold(), with_quoted_disk(SITE BLOCK("k8s-4", "40", "40")));
	assert_string_equal(setup().gateway, "10.0.0.1");
}

static void
a_takeover_gets_all_macs_and_serials(void **state)
{
	plan(SITE, "server-1", "server-1");
	peer_runs();
	expect(MET, "");

	struct talos_host *talos = boot();

	/* The links have other names, and the disks come up in another order. */
	talos->links.at[1].name = "enp1s0";
	talos->links.at[2].name = "enp2s0";
	talos->disks.at[1].path = "/dev/sdc";
	talos->disks.at[2].path = "/dev/sdb";
	assert_string_equal(scaffold(), with_quoted_disk(HEAD BLOCK("server-1", "40", "11") SECOND));
}

static void
without_a_peer_it_asks(void **state)
{
	plan(SITE, "server-1", "server-1");
	expect(DOUBTFUL,
	       "may have to ask what replaces 02:00:00:00:11:03, 02:00:00:00:11:02, B-11 and 1 more");
	boot();
	expect(UNMET, "under 'substitute'");
	assert_has(refusal(), "Which MAC does server-1 have for 02:00:00:00:11:03");
	assert_int_equal(question().choices.len, 2);
	assert_has(question().choices.at[1].value, "eth2");
	pairs_add(&pool, &f->progress->successor.settings, "02:00:00:00:11:03", "02:00:00:00:40:03");
	/* One link is left for the other MAC, but two disks for two volumes. */
	assert_string_equal(question().key, "B-11");
	assert_string_equal(question().choices.at[0].key, "A-40");
	substitute("B-11", "/dev/sdc");
	assert_string_equal(scaffold(), with_quoted_disk(HEAD BLOCK("server-1", "40", "11") SECOND));
}

static void
a_dead_machines_mac_never_passes(void **state)
{
	plan(HEAD BLOCK("server-1", "40",
	                "11") "      - '{deviceSelector: {hardwareAddr: 02:00:00:00:11:02}}'\n",
	     "server-1", "server-1");
	f->replacement->steps.len = 0;
	boot();
	expect(UNMET, "its block has 02:00:00:00:11:02, which the machine lacks");
	substitute("02:00:00:00:11:02", "02:00:00:00:11:02");
	expect(MET, "");
}

static void
a_wrong_substitute_is_named(void **state)
{
	static const char *const rows[][3] = {
		{ "02:00:00:00:11:03", "02:00:00:00:40:0F", "is no MAC of the machine" },
		{ "B-11", "C-40", "C-40 for B-11 is no disk of the machine" },
		{ "${VLAN}.111", "10.0.30.112", "is in the block of server-2" },
		{ "10.0.30.111", "fd00::9", "not an address of the same family" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		plan(SITE, "server-1", "k8s-4");
		peer_runs();
		boot();
		substitute(rows[i][0], rows[i][1]);
		expect(UNMET, rows[i][2]);
		assert_has(refusal(), rows[i][2]);
	}
	plan(SITE, "server-1", "k8s-4");
	substitute("B-12", "B-40");
	expect(BROKEN, "'substitute' names B-12, which is no MAC");
}

#define BOND(n)                                                                                              \
	"    networkInterfaces:\n      - interface: bond0\n        dhcp: true\n        bond:\n"              \
	"          deviceSelectors:\n            - permanentAddr: 02:00:00:00:" n ":01\n"                    \
	"            - permanentAddr: 02:00:00:00:" n ":02\n"

static void
a_bond_takes_the_links_that_are_left(void **state)
{
	plan(HEAD PLAIN("server-1", "11", BOND("AB")), "server-1", "k8s-4");
	boot()->links.len = 2;
	assert_has(scaffold(), BOND("40"));

	plan(HEAD PLAIN("server-1", "11", BOND("AB")), "server-1", "k8s-4");
	SPEC->talos.maintenance_ip = "10.0.0.140";
	substitute("02:00:00:00:ab:01", "02:00:00:00:40:01");
	substitute("02:00:00:00:ab:02", "02:00:00:00:40:02");
	expect(DOUBTFUL, "to DHCP, which gives it 10.0.0.140, not 10.0.0.40");
	SPEC->talos.maintenance_ip = NULL;
	boot();
	assert_has(scaffold(), BOND("40"));
}

static void
further_addresses_follow_an_evident_pattern(void **state)
{
	static const char *const rows[][3] = {
		{ "10.1.0.21/24", "10.1.0.22/24", "10.1.0.50/24" },
		{ "fd00::b/64", "fd00::c/64", "fd00::28/64" },
		{ "10.1.0.1/32", "10.1.0.2/32", "10.1.0.30/32" },
		{ "10.1.0.9/32", "10.1.0.9/32", "10.1.0.9/32" },
		{ "10.1.0.7/24", "10.1.0.99/24", NULL },
		{ "10.1.0.0/31", "10.1.0.1/31", NULL },
		{ "10.1.0.226/24", "10.1.0.227/24", NULL },
		{ "10.1.0.21/24", "10.1.0.22/24', '10.1.0.50/24", NULL },
		{ "${VIP}/24", "10.1.0.22/24", NULL },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		plan(pool_printf(&pool,
		                 HEAD PLAIN("server-1", "11", LINK("10.0.0.11/24, '%s'"))
		                         PLAIN("server-2", "12", LINK("10.0.0.12/24, '%s'")),
		                 rows[i][0], rows[i][1]),
		     "server-1", "k8s-4");
		if (!rows[i][2]) {
			expect(UNMET, rows[i][0]);
			assert_int_equal(question().choices.len, 0);
			substitute(question().key, "10.1.0.77");
		}
		boot();
		assert_has(scaffold(),
		           pool_printf(&pool, "[10.0.0.40/24, '%s", str_or(rows[i][2], "10.1.0.77/")));
	}
}

/* In a mesh, a node's address is in its peer's block too, as a gateway. */
static void
an_address_that_a_peer_routes_to_is_not_shared(void **state)
{
#define MESH(own, via) "    networkInterfaces: [{addresses: [" own "/31], routes: [{gateway: " via "}]}]\n"
	plan(HEAD PLAIN("server-1", "11", MESH("10.1.0.0", "10.1.0.1"))
	             PLAIN("server-2", "12", MESH("10.1.0.1", "10.1.0.0")),
	     "server-1", "k8s-4");
	expect(UNMET, "Which address does k8s-4 have for 10.1.0.0/31");
}

static void
a_name_takes_its_models_domain(void **state)
{
	static const char text[] = HEAD "  - hostname: server-1.${DOMAIN}\n    ipAddress: ${NET}.11\n"
					"    controlPlane: true\n    ignoreHostname: true\n";

	plan(text, "server-1", "k8s-4");
	boot();
	assert_has(scaffold(), "  - hostname: k8s-4.${DOMAIN}\n    ipAddress: ${NET}.40\n"
	                       "    controlPlane: true\n    ignoreHostname: true\n");
	plan(text, "server-1", "k8s-4.other.example");
	boot();
	assert_has(scaffold(), "hostname: k8s-4.other.example\n");
	plan(text, "server-1", "server-1");
	boot();
	assert_null(strstr(strstr(scaffold(), "hostname:") + 1, " hostname:"));
}

static void
the_model_is_the_most_typical_of_its_role(void **state)
{
	plan(HEAD PLAIN("server-1", "11", "") PLAIN("server-2", "12", "") PLAIN(
		     "server-3", "13", "    kernelModules: [{name: nvidia}]\n") "  - {hostname: worker-1, "
	                                                                        "ipAddress: 10.0.0.21}\n",
	     NULL, "k8s-4");
	SPEC->roles = ROLE_CONTROL_PLANE | ROLE_ETCD;
	edit();
	assert_string_equal(setup().peer->hostname, "server-2");
	SPEC->roles = ROLE_WORKER;
	assert_string_equal(setup().peer->hostname, "worker-1");
}

static void
another_subnet_or_lease_gets_its_own_route(void **state)
{
	plan(HEAD
	     "  - hostname: w\n    ipAddress: 10.9.0.5\n    nameservers: [10.9.0.1]\n    networkInterfaces:\n"
	     "      - addresses: [10.9.0.5/16]\n        routes: [{gateway: 10.9.0.1}]\n",
	     NULL, "k8s-4");
	SPEC->gateway = "10.0.0.1";
	boot();
	assert_has(scaffold(), "[10.9.0.1]\n    networkInterfaces:\n"
	                       "      - addresses: [10.0.0.40/24]\n        routes: [{gateway: 10.0.0.1}]\n");

	plan(HEAD PLAIN("server-1", "11", ""), "server-1", "k8s-4");
	SPEC->talos.maintenance_ip = "10.0.0.140";
	boot()->prefixes.at[0].key = "10.0.0.140/24";
	assert_has(scaffold(),
	           "{hardwareAddr: \"02:00:00:00:40:01\"}\n        addresses: [\"10.0.0.40/24\"]\n");
}

static void
an_own_patch_needs_consent_or_an_edit(void **state)
{
	static const char text[] = HEAD PLAIN("server-1", "11", "    patches: ['@net.yaml']\n");
	struct preview preview = { &pool };

	write_file("net.yaml", "kind: LinkAliasConfig\nselector:\n  match: mac(link.permanent_addr) == "
	                       "\"02:00:00:00:11:02\"\n");
	plan(text, "server-1", "k8s-4");
	expect(DOUBTFUL, "(--unverified): server-1's net.yaml holds its MAC and is left out");
	boot();
	edit();

	const struct context *context = fixture_context(f);

	action_scaffold.describe(
		&(struct action_context){ .context = context, .machine = context->successor }, &preview);
	assert_int_equal(preview.consents.len, 1);
	assert_int_equal(preview.consents.at[0].consent, CONSENT_UNVERIFIED);
	assert_has(preview.consents.at[0].text, "net.yaml");

	plan(text, "server-1", "server-1");
	expect(DOUBTFUL, "02:00:00:00:11:02 in net.yaml");
	boot();
	expect(BROKEN, "02:00:00:00:11:02 in net.yaml is not this machine's");
	assert_has(refusal(), "edit that file");
}

static void
refusals_come_before_the_boot(void **state)
{
	plan(HEAD "  - &base\n    hostname: server-1\n    ipAddress: 10.0.0.11\n    controlPlane: true\n"
	          "    installDiskSelector: {serial: SYS-11}\n  - {<<: *base, hostname: b, ipAddress: "
	          "10.0.0.12}\n",
	     "server-1", "k8s-4");
	expect(BROKEN, "remove-block would fail: talconfig.yaml:3: other blocks merge the block of server-1");
	plan(config.text, "server-1", "server-1");
	expect(BROKEN,
	       "scaffold would fail: talconfig.yaml: changing the block of server-1 would change more");
	plan(HEAD PLAIN("server-1", "11, 10.0.0.12", ""), "server-1", "k8s-4");
	expect(BROKEN, "serves 2 machines");
	plan("clusterName: c\nnodes: [{hostname: server-1, ipAddress: 10.0.0.11}]\n", "server-1", "k8s-4");
	expect(BROKEN, "one dash for each");
	plan("clusterName: c\nnodes: []\n", "server-1", "k8s-4");
	expect(BROKEN, "no node to follow");
	plan(HEAD PLAIN("server-1", "11", "    talosImageURL: ${IMAGE}\n"), "server-1", "k8s-4");
	expect(MET, "");
	SPEC->talos.schematic = ID;
	expect(BROKEN, "needs the variable IMAGE, which is unset or encrypted");

	plan(SITE, "server-1", "server-1");
	peer_runs();
	assert_int_equal(chmod("talconfig.yaml", 0400), 0);
	/* Root may write any file. */
	expect(geteuid() ? BROKEN : MET, geteuid() ? "talconfig.yaml cannot be written" : "");
	assert_int_equal(chmod("talconfig.yaml", 0600), 0);
}

static void
a_machine_config_has_no_block(void **state)
{
	plan(SITE, "server-1", "k8s-4");
	SPEC->talos.config_path = "/k8s-4.yaml";
	expect(MET, "");
	assert_has(refusal(), "'machine-config'");

	const struct context *context = fixture_context(f);

	assert_false(action_scaffold.applies(context, context->successor));
	assert_true(action_remove_block.applies(context, context->old));
	f->window.talos.talconfig = NULL;
	assert_false(action_remove_block.applies(context, context->old));
}

static int
set_up(void **state)
{
	scratch = pool_printf(&pool, "%s/pitwall-XXXXXX", str_or(getenv("TMPDIR"), "/tmp"));
	return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int
tear_down(void **state)
{
	int status = remove_tree(scratch);

	fixture_free(f);
	pool_fini(&pool);
	return status;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_follows_a_running_peer),
		cmocka_unit_test(a_takeover_gets_all_macs_and_serials),
		cmocka_unit_test(without_a_peer_it_asks),
		cmocka_unit_test(a_dead_machines_mac_never_passes),
		cmocka_unit_test(a_wrong_substitute_is_named),
		cmocka_unit_test(a_bond_takes_the_links_that_are_left),
		cmocka_unit_test(further_addresses_follow_an_evident_pattern),
		cmocka_unit_test(an_address_that_a_peer_routes_to_is_not_shared),
		cmocka_unit_test(a_name_takes_its_models_domain),
		cmocka_unit_test(the_model_is_the_most_typical_of_its_role),
		cmocka_unit_test(another_subnet_or_lease_gets_its_own_route),
		cmocka_unit_test(an_own_patch_needs_consent_or_an_edit),
		cmocka_unit_test(refusals_come_before_the_boot),
		cmocka_unit_test(a_machine_config_has_no_block),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
