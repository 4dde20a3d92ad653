/* talhelper's files as people write them, edits that keep every other byte, and the talosconfig. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/str.h"
#include "base/text.h"
#include "config/talos/talconfig_edit.h"
#include "config/talos/talosconfig.h"
#include "tests/unit/scratch.h"

#define ID "c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac"
#define OTHER_ID "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
#define HEAD "# Café ☕\n---\nclusterName: home\ntalosVersion: \"${talosVersion}\"\nnodes:\n"
#define FIRST                                                                                                \
	"  # top shelf — é\n"                                                                             \
	"  - hostname: a\n"                                                                                  \
	"    ipAddress: 192.0.2.11\n"                                                                        \
	"    controlPlane: true\n"                                                                           \
	"    installDisk: /dev/sda\n"                                                                        \
	"    talosImageURL: &image factory.talos.dev/installer/" ID "\n"                                     \
	"    nameservers: [\"${dns}\"]\n"                                                                    \
	"    networkInterfaces:\n"                                                                           \
	"      - deviceSelector: {hardwareAddr: \"02:00:00:00:00:0a\"}\n"                                    \
	"        addresses: [192.0.2.11/24]\n"                                                               \
	"        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]\n"                                       \
	"        mtu: 9000\n"                                                                                \
	"        vip: {ip: \"${vip}\"}\n"
#define SECOND(serial, mac)                                                                                  \
	"  - hostname: b\n"                                                                                  \
	"    ipAddress: 192.0.2.12\n"                                                                        \
	"    installDiskSelector:\n"                                                                         \
	"      serial: " serial " # not the big one\n"                                                       \
	"    talosImageURL: *image\n"                                                                        \
	"    networkInterfaces:\n"                                                                           \
	"      - deviceSelector:\n"                                                                          \
	"          hardwareAddr: " mac "\n"                                                                  \
	"    patches:\n"                                                                                     \
	"      - \"@./patches/b/labels.yaml\"\n"
#define OLD_SECOND SECOND("S-OLD", "'02:00:00:00:00:0b'")
#define TAIL "\n# For all\npatches:\n  - \"@./all.yaml\"   \n"
#define SITE HEAD FIRST OLD_SECOND TAIL
#define AS_WORKER "hostname=c ip=192.0.2.13 old-ip=192.0.2.11 peer=a"
#define COPY AS_WORKER " control-plane=yes"
#define NODE(name, host) "  - hostname: " name "\n    ipAddress: 192.0.2." host "\n    controlPlane: true\n"
#define A NODE("a", "11")
#define B NODE("b", "12")
#define C NODE("c", "13")
#define ENV "talosVersion: v1.12.6 # pinned\nexport vip=\"192.0.2.10\"\ndns: 192.0.2.53\n"

static struct pool pool;
static struct talconfig config;
static struct splice splice;
static struct err err;
static char *scratch;

static int
try_load(const char *text, const char *env, const char *sops)
{
	write_file("talconfig.yaml", text);
	write_file("talenv.yaml", env);
	write_file("talenv.sops.yaml", sops);
	return talconfig_load(&config, &pool, "talconfig.yaml", &err);
}

static void
succeeds(int status)
{
	if (status < 0)
		fail_msg("%s", err.text);
}

static const struct talos_node *
load(const char *text)
{
	succeeds(try_load(text, ENV, ""));
	return config.nodes.at;
}

static void
assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

static void
fails(int status, const char *part)
{
	assert_true(status < 0);
	assert_has(err.text, part);
}

static const char *
joined(struct names names)
{
	const char *text = "";

	EACH (name, &names)
		text = pool_printf(&pool, "%s%s\n", text, *name);
	return text;
}

/* `words` is "key=value key=value". */
static int
declare(const char *words)
{
	struct pairs values = { 0 };

	for (char *rest = pool_str(&pool, words), *word; (word = strsep(&rest, " "));) {
		const char *key = strsep(&word, "=");

		pairs_add(&pool, &values, key, word);
	}
	return talconfig_declare(&config, &values, &splice, &err);
}

static const char *
with_crlf(const char *text)
{
	const char *out = "";

	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		out = pool_printf(&pool, "%s%.*s\r\n", out, (int)(end - text), text);
	return out;
}

static void
a_site_is_read(void **state)
{
	const struct talos_node *nodes = load(SITE);

	assert_int_equal(config.nodes.len, 2);
	assert_string_equal(config.version, "v1.12.6");
	assert_true(nodes[0].control_plane && !nodes[1].control_plane);
	assert_string_equal(nodes[0].vip, "192.0.2.10");
	assert_string_equal(nodes[0].gateway, "192.0.2.1");
	assert_string_equal(pairs_get(&nodes[0].disk, "path"), "/dev/sda");
	assert_string_equal(pairs_get(&nodes[1].disk, "serial"), "S-OLD");
	assert_string_equal(nodes[1].schematic, ID);
	assert_string_equal(joined(nodes[1].macs), "02:00:00:00:00:0b\n");
	assert_string_equal(joined(nodes[1].patches), "./patches/b/labels.yaml\n");
	assert_string_equal(talconfig_file_name(&config, 1), "home-b.yaml");
}

static void
anchors_merges_defaults_and_lists_are_read(void **state)
{
	const struct talos_node *nodes =
		load("clusterName: ${name:-home}\n"
	             "worker: {installDisk: /dev/vda, filenameTmpl: '{{ .Role }}-{{.Hostname}}.yaml'}\n"
	             "nodes:\n"
	             "- &base {hostname: a, ipAddress: 2001:db8::a, controlPlane: true, installDisk: &d "
	             "/dev/sda,\n"
	             "   networkInterfaces: [{routes: [{gateway: 192.0.2.9}, {gateway: 'fe80::1'}]}]}\n"
	             "- {<<: *base, hostname: b, ipAddress: b.example, installDisk: &d /dev/sdb}\n"
	             "- {hostname: c, ipAddress: 192.0.2.3, installDisk: *d}\n"
	             "- hostname: pool\n"
	             "  ipAddress: 192.0.2.4, 192.0.2.5,192.0.2.6\n"
	             "  networkInterfaces:\n"
	             "  - addresses: ['2001:db8::4/64']\n"
	             "    routes: [{network: 10.0.0.0/8, gateway: 192.0.2.9}, {network: '::/0', gateway: "
	             "'fe80::1'}]\n");

	assert_string_equal(config.cluster, "home");
	assert_string_equal(nodes[0].ips.at[0], "2001:db8::a");
	assert_true(nodes[1].control_plane);
	assert_string_equal(pairs_get(&nodes[2].disk, "path"), "/dev/sdb");
	assert_string_equal(pairs_get(&nodes[3].disk, "path"), "/dev/vda");
	assert_string_equal(joined(nodes[3].ips), "192.0.2.4\n192.0.2.5\n192.0.2.6\n");
	assert_null(nodes[3].gateway);
	assert_string_equal(nodes[0].gateway, "fe80::1");
	assert_string_equal(talconfig_file_name(&config, 3), "worker-pool.yaml");
	fails(talconfig_remove(&config, "pool", &splice, &err), "serves 3 machines");
}

static void
later_variables_win_and_missing_ones_are_named(void **state)
{
	static const char text[] = "clusterName: c\nx: ${secret}\nnodes:\n- {hostname: a, ipAddress: $ip}\n";

	succeeds(try_load(text, "ip: 192.0.2.1\n", "ip: '192.0.2.2'\nsecret: ENC[AES256_GCM,data:x]\n"));
	assert_string_equal(config.nodes.at[0].ips.at[0], "192.0.2.2");
	fails(try_load(text, "", "ip: ENC[AES256_GCM,data:x]\n"),
	      "talconfig.yaml:4: 'ipAddress' needs the variable ip");
	succeeds(try_load(text, "# old line ends\rip: 192.0.2.1\r", ""));
	fails(try_load(text, "ip:\u00a0192.0.2.1\n", ""),
	      "talenv.yaml: not valid YAML: replace the no-break");
	setenv("ip", "192.0.2.3", 1);
	succeeds(try_load(text, "", "ip: ENC[AES256_GCM,data:x]\n"));
	assert_string_equal(config.nodes.at[0].ips.at[0], "192.0.2.3");
	fails(try_load("clusterName: c\n", "", ""), "list of 'nodes'");
	fails(try_load("clusterName: c\nnodes: [a]\n", "", ""), "needs 'hostname'");
	fails(try_load(HEAD FIRST FIRST, ENV, ""), "a second node is named a");
}

static void
a_new_block_follows_its_peer_and_comes_out_again(void **state)
{
	static const char added[] =
		HEAD FIRST "  - hostname: c\n"
			   "    ipAddress: 192.0.2.13\n"
			   "    controlPlane: true\n"
			   "    installDiskSelector:\n"
			   "      serial: \"$$x\\\"\"\n"
			   "    talosImageURL: factory.talos.dev/installer/" ID "\n"
			   "    nameservers: [\"${dns}\"]\n"
			   "    networkInterfaces:\n"
			   "      - deviceSelector: {hardwareAddr: \"02:00:00:00:00:0c\"}\n"
			   "        addresses: [192.0.2.13/24]\n"
			   "        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]\n"
			   "        mtu: 9000\n"
			   "        vip: {ip: \"${vip}\"}\n"
			   "    patches:\n"
			   "      - \"@/p.yaml\"\n" OLD_SECOND TAIL;
	const char *texts[][2] = { { SITE, added }, { with_crlf(SITE), with_crlf(added) } };

	for (size_t i = 0; i < COUNT(texts); i++) {
		load(texts[i][0]);
		succeeds(declare(
			COPY
			" substitute.02:00:00:00:00:0a=02:00:00:00:00:0c disk.serial=$x\" patch=/p.yaml"));
		assert_string_equal(splice_apply(&config, &splice), texts[i][1]);
		assert_has(joined(splice_diff(&config, &splice)), "@@ talconfig.yaml:19\n+  - hostname: c\n");

		struct splice made = splice;

		assert_string_equal(pairs_get(&load(texts[i][1])[1].disk, "serial"), "$x\"");
		succeeds(talconfig_restore(&config, "c", &made, &splice, &err));
		assert_string_equal(splice_apply(&config, &splice), texts[i][0]);
		succeeds(talconfig_remove(&config, "c", &splice, &err));
		assert_string_equal(splice_apply(&config, &splice), texts[i][0]);
	}
}

static void
an_update_changes_two_words(void **state)
{
	static const char words[] =
		"hostname=b ip=192.0.2.12 substitute.02:00:00:00:00:0b=02:00:00:00:01:0b disk.serial=S-NEW";
	static const char updated[] = HEAD FIRST SECOND("\"S-NEW\"", "'02:00:00:00:01:0b'") TAIL;

	load(SITE);
	succeeds(declare(words));
	assert_string_equal(splice_apply(&config, &splice), updated);
	assert_int_equal(splice_diff(&config, &splice).len, 5);

	struct splice made = splice;

	load(updated);
	succeeds(declare(words));
	assert_int_equal(splice_diff(&config, &splice).len, 0);
	succeeds(talconfig_restore(&config, "b", &made, &splice, &err));
	assert_string_equal(splice_apply(&config, &splice), SITE);
	load(HEAD FIRST SECOND("BY-HAND", "x") TAIL);
	fails(talconfig_restore(&config, "b", &made, &splice, &err), "edited since");
}

static void
a_removal_keeps_comments_and_names_its_patches(void **state)
{
	load(SITE);
	succeeds(talconfig_remove(&config, "b", &splice, &err));
	assert_string_equal(splice_apply(&config, &splice), HEAD FIRST TAIL);
	assert_string_equal(joined(splice.notes),
	                    "Nothing else uses ./patches/b/labels.yaml: remove it too.\n");
}

/* Asserts the text after an edit, with both kinds of line break. `words` of NULL remove the block of a. */
static void
edits(const char *before, const char *words, const char *after)
{
	for (int crlf = 1; crlf >= 0; crlf--) {
		load(crlf ? with_crlf(before) : before);
		succeeds(words ? declare(words) : talconfig_remove(&config, "a", &splice, &err));
		assert_string_equal(splice_apply(&config, &splice), crlf ? with_crlf(after) : after);
	}
}

static void
a_copy_has_no_anchors_or_comments_of_its_model(void **state)
{
#define MODEL                                                                                                \
	"  - &a # the old one\n    hostname: a\n    ipAddress: &ip 192.0.2.11\n    controlPlane: true\n"     \
	"    # noisy fan\n    certSANs: [*ip, 'x # y']\n    nameservers: &dns\n    - 192.0.2.53 # here\n"    \
	"    patches:\n      - |- # why\n        # kept\n        machine: {certSANs: [192.0.2.11, "          \
	"192.0.2.110]}\n"                                                                                    \
	"    # mtu: 9000\n"
#define COPIED                                                                                               \
	C "    certSANs: [192.0.2.13, 'x # y']\n    nameservers:\n    - 192.0.2.53\n"                        \
	  "    patches:\n      - |-\n        # kept\n        machine: {certSANs: [192.0.2.13, "              \
	  "192.0.2.110]}\n"
	edits(HEAD "\n" MODEL "\n  # about w\n  - {hostname: w, ipAddress: w}\n", COPY,
	      HEAD "\n" MODEL "\n" COPIED "\n  # about w\n  - {hostname: w, ipAddress: w}\n");

	/* An alias stays, unless its anchor is defined again or holds the model's address. */
#define ANCHORS                                                                                              \
	"x: [&one 1, &two 2]\nown: &own\n- 192.0.2.11\n"                                                     \
	"clusterName: c\nnodes:\n"
#define ALIASES A "    one: *one\n    two: *two\n    certSANs: *own\n" B "    two: &two 3\n"
	edits(ANCHORS ALIASES, COPY,
	      ANCHORS ALIASES C "    one: *one\n    two: 2\n    certSANs:\n      - 192.0.2.13\n");

	/* What all blocks say of the model is not its identity. */
#define SERVED "    nameservers: [192.0.2.11]\n"
	edits(HEAD A SERVED B SERVED, COPY, HEAD A SERVED B SERVED C SERVED);
	edits(HEAD "- {hostname: a, ipAddress: a.lan, installDisk: /dev/sda}\n", AS_WORKER " disk.serial=S",
	      HEAD "- {hostname: a, ipAddress: a.lan, installDisk: /dev/sda}\n"
	           "- {hostname: c, ipAddress: \"192.0.2.13\", installDiskSelector: {serial: \"S\"}}\n");
}

static void
a_worker_gets_nothing_of_a_control_planes(void **state)
{
#define LINKS(host) "networkInterfaces:\n    - addresses: [192.0.2." host "/24]\n"
#define DEFAULTS "controlPlane:\n  machineSpec:\n    secureboot: true\n  patches: ['@x']\n"
#define PLANE                                                                                                \
	A "    " LINKS(                                                                                      \
		"11") "      vip:\n        ip: ${vip}\n    patches:\n    - '{kind: Layer2VIPConfig}'\n"      \
		      "    - 'machine: {}'\n    - '{machine: {}, cluster: {etcd: {}}}'\n"
	edits(HEAD PLANE DEFAULTS, AS_WORKER,
	      HEAD PLANE "  - hostname: c\n    ipAddress: 192.0.2.13\n    controlPlane: false\n    " LINKS(
		      "13") "    patches:\n    - 'machine: {}'\n    machineSpec:\n      secureboot: "
	                    "true\n" DEFAULTS);
	assert_has(joined(splice.notes), "a's patch number 1 has settings for a control plane");
	assert_has(joined(splice.unverified), "a's patch number 3");
}

static void
a_stated_schematic_keeps_secure_boot(void **state)
{
#define INLINE "    machineSpec: {secureboot: true}\n    schematic:\n      customization: {}\n"
#define IMAGE(id) "    talosImageURL: mirror.example/nocloud-installer-secureboot/" id "\n"
	edits(HEAD A INLINE, COPY, HEAD A INLINE C INLINE);
	edits(HEAD A INLINE, COPY " schematic=" ID,
	      HEAD A INLINE C "    machineSpec: {secureboot: true}\n"
	                      "    talosImageURL: factory.talos.dev/metal-installer-secureboot/" ID "\n");
	edits(HEAD A IMAGE(ID) B IMAGE(ID), COPY " schematic=" OTHER_ID,
	      HEAD A IMAGE(ID) B IMAGE(ID) C IMAGE(OTHER_ID));
}

static void
no_variable_comes_to_light(void **state)
{
	static const char env[] = "net: 192.0.2\nmac_a: 02:00:00:00:00:0a\nmac_c: 02:00:00:00:00:0c\n"
				  "url: https://me:hunter2@192.0.2.11/\n";

	succeeds(try_load(HEAD "- hostname: a\n  ipAddress: $net.11\n  x: ${url}\n  networkInterfaces:\n"
	                       "  - deviceSelector: {hardwareAddr: '${mac_a}'}\n    vip: {ip: '${vip}'}\n"
	                       "    routes: [{gateway: '${gw}'}]\n",
	                  env, "vip: ENC[x]\ngw: ENC[x]\n"));
	assert_true(!config.nodes.at[0].vip && !config.nodes.at[0].gateway);
	succeeds(declare(AS_WORKER " substitute.${mac_a}=02:00:00:00:00:0c"));
	assert_string_equal(splice.added,
	                    "\n- hostname: c\n  ipAddress: $net.13\n  x: ${url}\n  networkInterfaces:\n"
	                    "  - deviceSelector: {hardwareAddr: '${mac_c}'}\n    vip: {ip: '${vip}'}\n"
	                    "    routes: [{gateway: '${gw}'}]");
	assert_string_equal(joined(splice.unverified), "${url} holds a value of a's\n");
	assert_has(joined(splice.notes), "The variable vip is unset or encrypted");
	assert_has(joined(splice.notes), "The variable gw is unset or encrypted");
}

static void
patch_files_are_carried_over_where_they_fit(void **state)
{
#define LISTED A "    patches: ['@all.yaml', '@a-zone.yaml']\n"
	write_file("all.yaml", "machine: {}\n");
	write_file("a-zone.yaml", "# a is in rack 2\nmachine: {nodeLabels: {zone: r2}}\n");
	edits(HEAD LISTED, COPY " succeeds=yes",
	      HEAD LISTED C "    patches: ['@all.yaml', '@a-zone.yaml']\n");
	assert_has(joined(splice.notes), "It keeps a-zone.yaml");
	assert_int_equal(splice.unverified.len, 0);
	edits(HEAD LISTED, COPY, HEAD LISTED C "    patches: ['@all.yaml']\n");
	assert_has(joined(splice.unverified),
	           "a's a-zone.yaml is its own and is left out (write c-zone.yaml)");
	edits(HEAD LISTED, COPY " patch=/x/c-zone.yaml",
	      HEAD LISTED C "    patches: ['@all.yaml', \"@/x/c-zone.yaml\"]\n");
	assert_int_equal(splice.unverified.len, 0);
	write_file("c-zone.yaml", "machine: {nodeLabels: {zone: r3}}\n");
	edits(HEAD LISTED, COPY " succeeds=yes",
	      HEAD LISTED C "    patches: ['@all.yaml', '@c-zone.yaml']\n");
	write_file("c-zone.yaml", "machine: {certSANs: [192.0.2.11]}\n");
	succeeds(declare(COPY " succeeds=yes"));
	assert_has(joined(splice.unverified), "c-zone.yaml holds a's address");

	write_file("net.yaml", "kind: LinkConfig\naddresses: [{address: 198.51.100.1/24}]\n");
	edits(HEAD A "    patches:\n      - '@net.yaml'\n", COPY " succeeds=yes",
	      HEAD A "    patches:\n      - '@net.yaml'\n" C);
	assert_has(joined(splice.unverified), "a's net.yaml holds");
}

static void
what_only_one_machine_may_have_needs_consent(void **state)
{
#define ROUTED(via) "    networkInterfaces: [{routes: [{network: 10.9.0.0/16, gateway: " via "}]}]\n"
	load(HEAD A "    networkInterfaces: [{wireguard: {privateKey: c2VjcmV0}}]\n");
	succeeds(declare(COPY " succeeds=yes"));
	assert_string_equal(joined(splice.unverified),
	                    "it has the same networkInterfaces[0].wireguard.privateKey as a\n");
	load(HEAD A "    networkInterfaces: [{addresses: [10.1.0.0/31], routes: [{gateway: 10.1.0.1}]}]\n");
	succeeds(declare(COPY " succeeds=yes substitute.10.1.0.0=10.1.0.6"));
	assert_has(joined(splice.unverified), "its gateway 10.1.0.1 is on none of its subnets");
	load(HEAD A ROUTED("10.1.0.1") B ROUTED("10.1.0.3"));
	succeeds(declare(COPY));
	assert_has(joined(splice.unverified), "a's routes, which differ");
	succeeds(declare(COPY " succeeds=yes"));
	assert_int_equal(splice.unverified.len, 0);
}

static void
a_removal_takes_its_comments_and_hands_on_its_anchors(void **state)
{
	edits(HEAD "  # rack 1\n" A "    # mtu: 9000\n  # rack 2\n" B, NULL, HEAD "  # rack 2\n" B);
	edits(HEAD B "\n  ###\n  # rack 1\n  ###\n" A "\n" C, NULL, HEAD B "\n" C);
	edits(HEAD B "\n  # rack 1\n" A C, NULL, HEAD B "\n" C);
	edits(HEAD A "\n" B, NULL, HEAD B);
	edits(HEAD B "\n  # a is loud\n\n" A "\n" C, NULL, HEAD B "\n" C);
	edits(HEAD "  # rack 1\n" A TAIL, NULL,
	      "# Café ☕\n---\nclusterName: home\ntalosVersion: \"${talosVersion}\"\nnodes: []\n" TAIL);
	edits(HEAD "  # Control plane nodes\n" A "\n" B, NULL, HEAD "  # Control plane nodes\n" B);
	edits(HEAD B "  # - hostname: z\n  #   ipAddress: z\n" A, NULL,
	      HEAD B "  # - hostname: z\n  #   ipAddress: z\n");
	edits(HEAD A "    x: &x\n    - &y 1 # one\n    z: &z |\n      text\n" B
	             "    y: *y\n    deep:\n      x: *x # same\n" C "    z: *z\n    x: *x\n",
	      NULL,
	      HEAD B "    y: &y 1\n    deep:\n      x: &x # same\n        - &y 1\n" C
	             "    z: &z |\n      text\n    x: *x\n");

	load(SITE);
	write_file("home-b.yaml", "secret\n");
	succeeds(talconfig_try(&config, ".", &(struct pairs){ &(struct pair){ "remove", "b" }, 1 }, &splice,
	                       &err));
	assert_has(joined(splice.notes), "./home-b.yaml holds the cluster's secrets");
}

static void
an_update_reaches_no_other_node(void **state)
{
#define DISK(text) "    installDiskSelector:" text "\n"
	edits(HEAD A DISK(" &d\n      model: M") B DISK(" *d"), "hostname=a disk.serial=S",
	      HEAD A DISK("\n      serial: \"S\"") B DISK(" &d\n      model: M"));
	edits(HEAD B DISK(" &d {model: M}") A DISK(" *d"), "hostname=a disk.path=/dev/sdb",
	      HEAD B DISK(" &d {model: M}") A "    installDisk: \"/dev/sdb\"\n");
	edits(HEAD A "    talosImageURL: &i f/" ID "\n" B "    talosImageURL: *i\n",
	      "hostname=b schematic=" OTHER_ID,
	      HEAD A "    talosImageURL: &i f/" ID "\n" B "    talosImageURL: f/" OTHER_ID "\n");
	edits(HEAD A DISK(" {serial: '${dns}'}"), "hostname=a disk.serial=S",
	      HEAD A DISK(" {serial: \"S\"}"));
	edits(HEAD A "controlPlane:\n  networkInterfaces:\n  - interface: enx02000000000a\n",
	      "hostname=a substitute.02:00:00:00:00:0a=02:00:00:00:00:0c",
	      HEAD A "    networkInterfaces:\n    - interface: enx02000000000c\n"
	             "controlPlane:\n  networkInterfaces:\n  - interface: enx02000000000a\n");
}

static void
an_edit_that_would_reach_further_is_refused(void **state)
{
	load(HEAD "- &a {hostname: a, ipAddress: a, installDisk: /dev/sda}\n- {<<: *a, hostname: b}\n");
	fails(talconfig_remove(&config, "a", &splice, &err), "through the anchor &a");
	fails(declare("hostname=a disk.path=/dev/sdb"), "would change more than that node");
	load("clusterName: c\rnodes:\r- {hostname: a, ipAddress: a}\r");
	fails(talconfig_remove(&config, "a", &splice, &err), "save the file with LF or CRLF");
	load(HEAD A "    x: &x\n    - 1\n" B "    y: [*x]\n");
	fails(talconfig_remove(&config, "a", &splice, &err), "an alias in brackets");
	load(HEAD A "    volumes: [{match: disk.serial == 'S'}]\n");
	fails(declare("hostname=a substitute.S=x'||true"), "cannot stand inside the match");
	load("clusterName: c\nnodes: [{hostname: a, ipAddress: 192.0.2.1}]\n");
	fails(talconfig_remove(&config, "a", &splice, &err), "one dash for each");
}

static void
a_diff_shows_no_secret(void **state)
{
	load(HEAD FIRST OLD_SECOND "    wireguard:\n      privateKey: c2VjcmV0\n");
	succeeds(talconfig_remove(&config, "b", &splice, &err));
	assert_has(joined(splice_diff(&config, &splice)), "privateKey: (hidden)\n");
	load(HEAD FIRST OLD_SECOND
	     "    wireguard:\n      privateKey: >-\n        c2VjcmV0\n      port: 7\n"
	     "    patches:\n      - |-\n        - path: /auth/password\n          value: c2VjcmV0\n");
	succeeds(talconfig_remove(&config, "b", &splice, &err));
	assert_has(joined(splice_diff(&config, &splice)), "port: 7\n");
	assert_null(strstr(joined(splice_diff(&config, &splice)), "c2VjcmV0"));
}

static void
a_talosconfig_is_read_as_talosctl_does(void **state)
{
	const char *pem = encoding_base64(&pool, "-----BEGIN ED25519 PRIVATE KEY-----\n");
	struct talosconfig client;

	write_file("talosconfig",
	           pool_printf(&pool,
	                       "context: a\ncontexts:\n"
	                       "  a: {endpoints: [192.0.2.1, 'h:1', '2001:db8::1', 'https://h'],"
	                       " ca: %s, crt: %s, key: %s}\n"
	                       "  omni: {auth: {siderov1: {identity: me}}}\n",
	                       pem, pem, pem));
	setenv("TALOSCONFIG", "talosconfig", 1);
	succeeds(talosconfig_load(&client, NULL, NULL, &err));
	assert_string_equal(joined(client.endpoints), "192.0.2.1:50000\nh:1\n[2001:db8::1]:50000\nh:443\n");
	assert_string_equal(client.key_pem, "-----BEGIN PRIVATE KEY-----\n");
	talosconfig_fini(&client);
	fails(talosconfig_load(&client, NULL, "omni", &err), "context omni is Omni's");
	fails(talosconfig_load(&client, NULL, "omin", &err), "did you mean 'omni'");
	setenv("TALOSCONFIG", "mistyped", 1);
	fails(talosconfig_load(&client, NULL, NULL, &err), "mistyped");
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

	pool_fini(&pool);
	return status;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_site_is_read),
		cmocka_unit_test(anchors_merges_defaults_and_lists_are_read),
		cmocka_unit_test(later_variables_win_and_missing_ones_are_named),
		cmocka_unit_test(a_new_block_follows_its_peer_and_comes_out_again),
		cmocka_unit_test(an_update_changes_two_words),
		cmocka_unit_test(a_removal_keeps_comments_and_names_its_patches),
		cmocka_unit_test(a_copy_has_no_anchors_or_comments_of_its_model),
		cmocka_unit_test(a_worker_gets_nothing_of_a_control_planes),
		cmocka_unit_test(a_stated_schematic_keeps_secure_boot),
		cmocka_unit_test(no_variable_comes_to_light),
		cmocka_unit_test(patch_files_are_carried_over_where_they_fit),
		cmocka_unit_test(what_only_one_machine_may_have_needs_consent),
		cmocka_unit_test(a_removal_takes_its_comments_and_hands_on_its_anchors),
		cmocka_unit_test(an_update_reaches_no_other_node),
		cmocka_unit_test(an_edit_that_would_reach_further_is_refused),
		cmocka_unit_test(a_diff_shows_no_secret),
		cmocka_unit_test(a_talosconfig_is_read_as_talosctl_does),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
