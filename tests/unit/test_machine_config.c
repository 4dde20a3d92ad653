/* What join-config makes of machine configs in the styles of Talos 1.11 to 1.14. */
#include "base/text.h"
#include "config/talos/scrub.h"
#include "core/actions/action.h"
#include "core/distro/talos/cel.h"
#include "tests/unit/talos_fixture.h"

#define CONFIG(verdict, reason, text, ...) ROW(verdict, reason, (void)0, ##__VA_ARGS__, configure(f, text))
#define DEVICES(devices) MACHINE(KUBELET ON_SDA NETWORK(devices))
#define DISK(disk) MACHINE(KUBELET INSTALL(disk) ON_ETH0)

#define DOCUMENT(kind, rest) "---\n{apiVersion: v1alpha1, kind: " kind "Config, " rest "}\n"
#define ADDRESS "addresses: [{address: 10.0.0.40/24}], routes: [{gateway: 10.0.0.1}]"
#define ALIAS(name, match) DOCUMENT("LinkAlias", "name: " name ", selector: {match: '" match "'}")
#define BY_MAC(mac) "mac(link.permanent_addr) == \"" mac "\""
#define IDENTITY DOCUMENT("Hostname", "hostname: k8s-4") DOCUMENT("Layer2VIP", "name: 10.0.0.10")
#define LINKS(documents) MACHINE(KUBELET ON_SDA) IDENTITY documents
#define NATIVE(installer, match)                                                                             \
	MACHINE("")                                                                                          \
	IDENTITY DOCUMENT("Link", "name: eth0, " ADDRESS)                                                    \
		DOCUMENT("Kubelet", "image: 'ghcr.io/siderolabs/kubelet:v1.33.4'") DOCUMENT(                 \
			"UnattendedInstall", installer "provisioning: {diskSelector: {match: '" match "'}}")
#define INSTALLER "installer: {image: 'factory.talos.dev/metal-installer/" ID ":v1.14.0'}, "
#define VOLUME(kind, match)                                                                                  \
	PLAIN DOCUMENT(kind, "name: V, provisioning: {diskSelector: {match: '" match "'}}")

static void
a_config_is_this_clusters_and_this_machines(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	ROW(MET, "fits the machine and the cluster");
	ROW(BROKEN, "another cluster", configure(f, PLAIN)->ours = false);
	ROW(BROKEN, "is a worker's", configure(f, PLAIN)->control_plane = false);
	ROW(BROKEN, "gives a worker the VIP", SPEC(f)->roles = ROLE_WORKER,
	    configure(f, PLAIN)->control_plane = false);
	ROW(DOUBTFUL, "lacks its peers' VIP 10.0.0.10", configure(f, PLAIN)->vips.len = 0);
	ROW(BROKEN, "lacks its peers' VIP", configure(f, PLAIN)->vips.at[0] = "10.0.0.9");
	ROW(BROKEN, "hostname server-2, not k8s-4", configure(f, PLAIN)->hostname = "server-2");
	ROW(MET, "fits", configure(f, PLAIN)->hostname = "k8s-4.lab.example");
	ROW(BROKEN, "installs schematic none, not c9078f94",
	    configure(f, PLAIN)->install.schematic = STOCK_SCHEMATIC);
	ROW(BROKEN, "k8s-4.yaml is missing", configure(f, NULL));
	ROW(BROKEN, "refuses 'mode: no-reboot'", f->window.talos.no_reboot = true,
	    TALOS(f)->version = "v1.12.6");
	ROW(MET, "fits", f->window.talos.no_reboot = true);
}

static void
a_config_is_read_as_leniently_as_talos_reads_it(void **state)
{
	struct fixture *f = blank();
	/* A site may give all its nodes the VIP's document, since a worker never announces it. */
	struct machine_config *config = configure(
		f, "machine: {type: join, ca: {crt: Q0E=}}\n" DOCUMENT("Hostname", "hostname: K8S-4.Lab")
			   DOCUMENT("Layer2VIP", "name: 10.0.0.10"));
	const struct context *context = fixture_context(f);
	struct talos_setup setup = talos_setup(context, context->successor);

	assert_null(config->error);
	assert_false(config->control_plane);
	assert_int_equal(config->vips.len, 0);
	assert_string_equal(talos_outcome(&setup).node, "k8s-4");
	fixture_free(f);
}

static struct fixture *
still_off(void)
{
	struct fixture *f = blank();

	f->progress->successor.expect.power = EXPECT_NO;
	fixture_fail(f, SOURCE_HOST, f->successor, FEED_FAILED, "no route");
	return f;
}

static void
all_but_the_hardware_is_judged_before_the_boot(void **state)
{
	struct table table = { &gate_join_config, "new", still_off };

	ROW(SKIPPED, "fits the cluster");
	ROW(BROKEN, "another cluster", configure(f, PLAIN)->ours = false);
	CONFIG(BROKEN, "has the address 10.0.0.41/24",
	       DEVICES("{interface: eth0, addresses: [10.0.0.41/24]}"));
	CONFIG(BROKEN, "neither the address", LINKS(DOCUMENT("Link", "name: eth0, mtu: 9000")));
	CONFIG(BROKEN, "leaves its address to DHCP, which gave it 10.0.0.140", DEVICES(""));
	CONFIG(DOUBTFUL, "names no disk", MACHINE(KUBELET "  install: {image: '" IMAGE "'}\n" ON_ETH0));
}

static void
the_address_is_followed_to_a_link_in_v1alpha1(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	CONFIG(BROKEN, "on enp3s0, which it lacks; it has eth0 " MAC,
	       DEVICES("{interface: enp3s0, " STATIC "}"));
	CONFIG(MET, "fits", DEVICES("{interface: enp3s0, " STATIC "}"),
	       fixture_add_name(f, &TALOS(f)->links.at[0].other_names, "enp3s0"));
	CONFIG(MET, "fits",
	       DEVICES("{deviceSelector: {hardwareAddr: '02:*:0a:40', driver: igc}, " STATIC "}"));
	CONFIG(BROKEN, "in lower case",
	       DEVICES("{deviceSelector: {hardwareAddr: '02:00:00:00:0A:40'}, " STATIC "}"));
	CONFIG(BROKEN, "hardwareAddr 02:00:00:00:00:99, which it lacks",
	       DEVICES("{deviceSelector: {hardwareAddr: '02:00:00:00:00:99'}, " STATIC
	               "}, {deviceSelector: {hardwareAddr: '" MAC "'}}"));
	CONFIG(DOUBTFUL, "names the link driver mlx5, which it lacks",
	       DEVICES("{interface: eth0, " STATIC
	               "}, {deviceSelector: {driver: mlx5}, addresses: [10.9.0.4/24]}"));
	CONFIG(UNMET, "on eth2, which has no carrier", DEVICES("{interface: eth2, " STATIC "}"));
	CONFIG(DOUBTFUL, "on each of 2 links", DEVICES("{deviceSelector: {physical: true}, " STATIC "}"));
	CONFIG(DOUBTFUL, "not on the link with the window's MAC", DEVICES("{interface: eth1, " STATIC "}"),
	       SPEC(f)->talos.mac = MAC);
	CONFIG(MET, "fits",
	       DEVICES("{interface: bond0, bond: {deviceSelectors: [{driver: ixgbe}]}, vlans: [{vlanId: "
	               "7, " STATIC "}]}"));
	CONFIG(BROKEN, "on eno1, which it lacks",
	       DEVICES("{interface: bond0, bond: {interfaces: [eno1, eno2]}, " STATIC "}"));
	CONFIG(MET, "fits",
	       DEVICES("{interface: br0, bridge: {stp: {enabled: true}}, " STATIC
	               "}, {deviceSelector: {driver: igc}, bridgePort: {master: br0}}"));
	CONFIG(BROKEN, "no link", DEVICES("{interface: br0, bridge: {interfaces: [br0]}, " STATIC "}"));
	CONFIG(BROKEN, "neither the address", DEVICES("{interface: eth0, ignore: true, " STATIC "}"));
	CONFIG(BROKEN, "also has server-2's address",
	       DEVICES("{interface: eth0, " STATIC "}, {interface: eth1, addresses: [10.0.0.12/24]}"));
	CONFIG(DOUBTFUL, "its subnet is /24", DEVICES("{interface: eth0, cidr: 10.0.0.40/16}"));
	CONFIG(MET, "fits",
	       DEVICES("{interface: eth0, addresses: ['2001:db8::4/64', 10.0.0.40/24], vip: {ip: 10.0.0.10},"
	               " routes: [{network: '::/0', gateway: '2001:db8::1'}, {gateway: 10.0.0.1}]}"),
	       SPEC(f)->gateway = "10.0.0.1");
}

static void
the_address_is_followed_to_a_link_in_the_documents(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	CONFIG(MET, "fits", LINKS(ALIAS("net", BY_MAC(MAC)) DOCUMENT("Link", "name: net, " ADDRESS)));
	CONFIG(BROKEN, "which it lacks",
	       LINKS(ALIAS("net", BY_MAC("02:00:00:00:00:99")) DOCUMENT("Link", "name: net, " ADDRESS)));
	CONFIG(BROKEN, "an alias of 2 links",
	       LINKS(ALIAS("net", "link.driver == \"ixgbe\"") DOCUMENT("Link", "name: net, " ADDRESS)));
	/* A pattern counts the links in the order of their MACs. */
	CONFIG(UNMET, "eth2, which has no carrier",
	       LINKS(ALIAS("net%d", "link.driver == \"ixgbe\"") DOCUMENT("Link", "name: net0, " ADDRESS)));
	CONFIG(MET, "fits",
	       LINKS(ALIAS("net%d", "link.driver == \"ixgbe\"") DOCUMENT("Link", "name: net1, " ADDRESS)));
	CONFIG(BROKEN, "which it lacks",
	       LINKS(ALIAS("b", BY_MAC(MAC)) ALIAS("a", "link.driver == \"igc\"")
	                     DOCUMENT("Link", "name: b, " ADDRESS)));
	CONFIG(MET, "fits",
	       LINKS(ALIAS("net", BY_MAC(MAC)) DOCUMENT("Bond", "name: bond0, links: [net]")
	                     DOCUMENT("VLAN", "name: bond0.7, vlanID: 7, parent: bond0")
	                             DOCUMENT("Bridge", "name: br0, links: [bond0.7], " ADDRESS)));
	CONFIG(BROKEN, "on bond1, which it lacks",
	       LINKS(DOCUMENT("VLAN", "name: v, vlanID: 7, parent: bond1, " ADDRESS)));
	CONFIG(DOUBTFUL, "cannot evaluate; apply will need consent",
	       LINKS(ALIAS("net", "link.speed_megabits > 1000") DOCUMENT("Link", "name: net, " ADDRESS)));
	CONFIG(DOUBTFUL, "not a physical one", LINKS(DOCUMENT("DummyLink", "name: d, " ADDRESS)));
}

#define KERNEL_NAMES "disk: /dev/sda, extraKernelArgs: [net.ifnames=0]"
#define TWO_ALIASES(version)                                                                                 \
	MACHINE(KUBELET "  install: {disk: /dev/sda, image: 'r.example/installer/" ID ":" version "'}\n")    \
	IDENTITY ALIAS("b", BY_MAC(MAC)) ALIAS("a", "link.driver == \"igc\"")

static void
links_have_the_names_that_talos_will_give_them(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	/* Talos 1.12 gives out aliases in the order of their documents, and has no patterns. */
	CONFIG(MET, "fits", TWO_ALIASES("v1.12.6") DOCUMENT("Link", "name: b, " ADDRESS));
	CONFIG(BROKEN, "which it lacks", TWO_ALIASES("v1.12.6") DOCUMENT("Link", "name: a, " ADDRESS));
	CONFIG(BROKEN, "alias with %d, which needs Talos 1.13",
	       LINKS(ALIAS("net%d", BY_MAC(MAC)) DOCUMENT("Link", "name: net0, " ADDRESS)),
	       TALOS(f)->version = "v1.12.6");
	CONFIG(DOUBTFUL, "cannot evaluate",
	       LINKS(ALIAS("a", "link.mtu == 1500u") ALIAS("b", BY_MAC(MAC))
	                     DOCUMENT("Link", "name: b, " ADDRESS)));
	CONFIG(DOUBTFUL, "the name eth0 under net.ifnames=0", DISK(KERNEL_NAMES),
	       TALOS(f)->links.at[0].name = "enp1s0", TALOS(f)->links.at[1].name = "enp2s0",
	       TALOS(f)->links.at[2].name = "enp3s0");
	CONFIG(BROKEN, "on eth7, which it lacks",
	       MACHINE(KUBELET INSTALL(KERNEL_NAMES) NETWORK("{interface: eth7, " STATIC "}")));
	CONFIG(MET, "fits",
	       DEVICES("{deviceSelector: {driver: igc}, vlans: [{vlanId: 7}]},"
	               " {interface: br0, bridge: {interfaces: [eth0.7]}, " STATIC "}"));
	CONFIG(BROKEN, "on eth0.8, which it lacks",
	       DEVICES("{deviceSelector: {driver: igc}, vlans: [{vlanId: 7}]},"
	               " {interface: br0, bridge: {interfaces: [eth0.8]}, " STATIC "}"));
	CONFIG(MET, "fits",
	       DEVICES("{interface: eth0, " STATIC "}, {deviceSelector: {busPath: 0-1.0}, mtu: 65520}")
	               ALIAS("tb", "link.driver == \"thunderbolt-net\"") DOCUMENT("Link", "name: tb"));
	CONFIG(DOUBTFUL, "busPath 0000:03:00.0, which it lacks",
	       DEVICES("{interface: eth0, " STATIC "}, {deviceSelector: {busPath: '0000:03:00.0'}}"));
}

static void
an_address_belongs_on_a_master_and_not_on_its_port(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	CONFIG(DOUBTFUL, "on eth0, which is a port of b; apply will need consent",
	       LINKS(DOCUMENT("Link", "name: eth0, " ADDRESS)
	                     DOCUMENT("Bond", "name: b, links: [eth1, eth0]")));
	CONFIG(MET, "fits",
	       LINKS(DOCUMENT("Link", "name: eth0, " ADDRESS)
	                     DOCUMENT("VLAN", "name: v, vlanID: 7, parent: eth0")
	                             DOCUMENT("Bridge", "name: b, links: [v]")));
	CONFIG(MET, "fits",
	       LINKS(DOCUMENT("Link", "name: eth0, " ADDRESS) DOCUMENT("VRF", "name: r, links: [eth0]")));
}

static void
the_gateway_is_the_one_in_the_subnet(void **state)
{
	struct fixture *f = blank();
	const char *ids[] = { f->old, "node/server-2", "node/server-3" };

	for (size_t i = 0; i < COUNT(ids); i++)
		TALOS_OF(f, ids[i])->gateways.at[0] = "172.16.0.1";

	const struct context *context = fixture_context(f);

	assert_true(str_eq(talos_setup(context, context->successor).gateway, "10.0.0.1"));
	fixture_free(f);
}

static struct fixture *
reserved(void)
{
	struct fixture *f = blank();

	SPEC(f)->talos.maintenance_ip = NULL;
	TALOS(f)->prefixes.at[0].key = "10.0.0.40/24";
	f->window.talos.dhcp = (struct names){ 0 };
	fixture_add_name(f, &f->window.talos.dhcp, "10.0.0.32/27");
	return f;
}

#define NAMELESS(devices)                                                                                    \
	MACHINE(KUBELET ON_SDA "  network: {interfaces: [" devices "]}\n")                                   \
	DOCUMENT("Layer2VIP", "name: 10.0.0.10")

static void
dhcp_runs_only_where_talos_runs_it(void **state)
{
	struct table table = { &gate_join_config, "new", reserved };

	CONFIG(MET, "fits", LINKS(""));
	CONFIG(MET, "fits", LINKS(DOCUMENT("DHCPv4", "name: eth0")));
	CONFIG(MET, "fits", DEVICES("{interface: eth0, dhcp: true, vip: {ip: 10.0.0.10}}"));
	CONFIG(BROKEN, "neither the address", DEVICES("{interface: eth0, vip: {ip: 10.0.0.10}}"));
	/* Any link document ends the default, even one about another link. */
	CONFIG(BROKEN, "neither the address", LINKS(DOCUMENT("Link", "name: eth1, mtu: 9000")));
	CONFIG(DOUBTFUL, "DHCP, which must give it 10.0.0.40",
	       LINKS(DOCUMENT("Bond", "name: b, links: [eth1, eth0]") DOCUMENT("DHCPv4", "name: b")));
	/* A bond asks with the MAC of its first link, unless it is given another. */
	CONFIG(MET, "fits",
	       LINKS(DOCUMENT("Bond", "name: b, links: [eth0, eth1]") DOCUMENT("DHCPv4", "name: b")));
	CONFIG(MET, "fits",
	       DEVICES("{interface: b, bond: {deviceSelectors: [{driver: igc}]}, dhcp: true, vip: {ip: "
	               "10.0.0.10}}"));
	CONFIG(DOUBTFUL, "DHCP, which must give it",
	       LINKS(DOCUMENT("Bond", "name: b, links: [eth0], hardwareAddr: '02:00:00:00:00:77'")
	                     DOCUMENT("DHCPv4", "name: b")));
	CONFIG(DOUBTFUL, "DHCP, which must give it",
	       LINKS(DOCUMENT("Bond", "name: b, links: [eth0]") DOCUMENT(
		       "VLAN", "name: v, vlanID: 7, parent: b") DOCUMENT("DHCPv4", "name: v")));
	CONFIG(DOUBTFUL, "DHCP, which must give it",
	       LINKS(DOCUMENT("Bridge", "name: b, links: [eth0]") DOCUMENT("DHCPv4", "name: b")));
	CONFIG(MET, "fits",
	       DEVICES("{interface: b, bond: {deviceSelectors: [{physical: true}]}, dhcp: true, vip: {ip: "
	               "10.0.0.10}}"));
	CONFIG(BROKEN, "asks DHCP on eno1, which it lacks", LINKS(DOCUMENT("DHCPv4", "name: eno1")));
	CONFIG(DOUBTFUL, "has the address 10.0.0.41/24 beside 10.0.0.40",
	       DEVICES("{interface: eth0, dhcp: true, addresses: [10.0.0.41/24], vip: {ip: 10.0.0.10}}"));
	/* A cloud, or the cloud-init drive of a VM, may give the address. */
	CONFIG(DOUBTFUL, "its platform must give it 10.0.0.40",
	       DEVICES("{interface: eth0, vip: {ip: 10.0.0.10}}"), TALOS(f)->system_disk = "/dev/sda");
	CONFIG(DOUBTFUL, "its platform must give it 10.0.0.40",
	       MACHINE(KUBELET "  install: {disk: /dev/sda, image: 'r.example/nocloud-installer/" ID
	                       ":v1.13.2'}\n") IDENTITY DOCUMENT("Link", "name: eth0, mtu: 9000"));
	CONFIG(DOUBTFUL, "sets no hostname",
	       NAMELESS("") DOCUMENT("DHCPv4", "name: eth0, ignoreHostname: true"),
	       HOST(f, f->successor)->hostname = "k8s-4");
	CONFIG(BROKEN, "in the DHCP range", PLAIN);
	CONFIG(MET, "fits", NAMELESS(""), HOST(f, f->successor)->hostname = "k8s-4");
	CONFIG(BROKEN, "DHCP leaves it talos-abc-def", NAMELESS(""));
	table.given = blank;
	CONFIG(DOUBTFUL, "sets no hostname", NAMELESS("{interface: eth0, " STATIC "}"));
}

static struct fixture *
on_1_14(void)
{
	struct fixture *f = blank();

	TALOS(f)->version = SPEC(f)->version = "v1.14.0";
	return f;
}

static void
the_disk_that_is_written_is_known(void **state)
{
	struct table table = { &gate_join_config, "new", on_1_14 };

	CONFIG(MET, "fits", NATIVE(INSTALLER, "disk.serial == \"SYS\""));
	CONFIG(MET, "fits", NATIVE("", "disk.serial == \"SYS\""));
	CONFIG(BROKEN, "names no installer, so it keeps schematic none", NATIVE("", "disk.serial == \"SYS\""),
	       TALOS(f)->schematic = NULL);
	CONFIG(BROKEN, "needs Talos 1.14, and it has booted v1.13.2", NATIVE(INSTALLER, "true"),
	       TALOS(f)->version = "v1.13.2");
	CONFIG(BROKEN, "selects no disk by disk.serial == \"X\"", NATIVE(INSTALLER, "disk.serial == \"X\""));
	CONFIG(BROKEN, "/dev/loop0 by disk.size < 1u * GB, and that is read-only",
	       NATIVE(INSTALLER, "disk.size < 1u * GB"));
	CONFIG(DOUBTFUL, "an array that it has yet to build",
	       NATIVE(INSTALLER, "\"/dev/disk/by-id/md-name-talos:os\" in disk.symlinks")
	               DOCUMENT("RAIDArray", "name: os"));
	CONFIG(DOUBTFUL, "an array that it has yet to build",
	       NATIVE(INSTALLER, "disk.serial == \"SYS\"") DOCUMENT(
		       "Volume",
		       "name: V, provisioning: {diskSelector: {match: 'disk.dev_path == \"/dev/md0\"'}}")
	               DOCUMENT("RAIDArray", "name: data"));
	CONFIG(BROKEN, "no disk for volume V", VOLUME("Volume", "!system_disk"), TALOS(f)->disks.len = 1,
	       TALOS(f)->other_disks.at[0].readonly = true);
	/* A selector whose terms are all empty matches any disk, and still overrules the path. */
	CONFIG(BROKEN, "installs on /dev/sda, not /dev/sdb",
	       DISK("disk: /dev/sdb, diskSelector: {serial: ''}"),
	       SPEC(f)->talos.disk = selector(f, "serial", "DATA"));
	CONFIG(BROKEN, "would stay there: fix that, or give it that 'disk'", PLAIN,
	       TALOS(f)->system_disk = "/dev/sdb");
	CONFIG(MET, "fits", PLAIN, TALOS(f)->system_disk = "/dev/sdb",
	       SPEC(f)->talos.disk = selector(f, "serial", "DATA"));
	CONFIG(DOUBTFUL, "cannot evaluate", NATIVE(INSTALLER, "disk.sector_size == 4096u"));
	CONFIG(BROKEN, "installs on /dev/sdb, not /dev/sda", DISK("disk: /dev/sdb"),
	       SPEC(f)->talos.disk = selector(f, "serial", "SYS"));
	CONFIG(BROKEN, "selects no disk by path /dev/nvme0n1", DISK("disk: /dev/nvme0n1"));
	CONFIG(DOUBTFUL, "on USB", DISK("disk: /dev/sda"), TALOS(f)->disks.at[0].transport = "usb");
	CONFIG(BROKEN, "no disk for volume V", VOLUME("Volume", "disk.transport == \"nvme\""));
	CONFIG(DOUBTFUL, "no disk for volume V", VOLUME("UserVolume", "disk.transport == \"nvme\""));
	CONFIG(MET, "fits", VOLUME("Volume", "!system_disk && disk.rotational"));

	/* Talos takes the first of several, which a person must then have meant. */
	CONFIG(MET, "fits", DISK("diskSelector: {model: SSD}"),
	       SPEC(f)->talos.disk = selector(f, "serial", "SYS"));
	CONFIG(BROKEN, "installs on /dev/sda, not /dev/sdb", DISK("diskSelector: {model: SSD}"),
	       SPEC(f)->talos.disk = selector(f, "serial", "DATA"));
	table.gate = &gate_host_identity;
	CONFIG(UNMET, "selects several disks", DISK("diskSelector: {model: SSD}"));
	CONFIG(MET, "installs on /dev/sdb", DISK("disk: /dev/sda, diskSelector: {type: hdd}"));
}

static void
secure_boot_needs_a_signed_installer(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	ROW(BROKEN, "enforces secure boot", TALOS(f)->secure_boot = ANSWER_YES);
	ROW(DOUBTFUL, "peers use secure boot", TALOS_OF(f, f->old)->secure_boot = ANSWER_YES);
	CONFIG(MET, "fits",
	       MACHINE(KUBELET ON_ETH0
	               "  install: {disk: /dev/sda, image: 'mirror.example/metal-installer-secureboot/" ID
	               ":v1.13.2@sha256:00'}\n"),
	       TALOS(f)->secure_boot = ANSWER_YES);
	CONFIG(DOUBTFUL, "whose extensions pitwall cannot tell",
	       MACHINE(KUBELET ON_ETH0 "  install: {disk: /dev/sda, image: 'r.example:5000/own:v1.13.2'}\n"));
}

static void
what_talos_would_refuse_is_refused_without_a_quote(void **state)
{
	struct table table = { &gate_join_config, "new", blank };

	CONFIG(BROKEN, "type must be", "machine: {type: init, ca: {crt: Q0E=}}\n");
	CONFIG(BROKEN, "not a whole Talos machine config", "a: b\n");
	CONFIG(BROKEN, "is encrypted", PLAIN "sops: {version: 3}\n");
	CONFIG(BROKEN, "placeholders", MACHINE("  token: op://vault/talos/token\n"));
	CONFIG(BROKEN, "k8s-4.yaml:4: an alias of no earlier anchor", MACHINE("  token: *a-secret\n"));
	ROW(BROKEN, "k8s-4.yaml:4",
	    assert_null(strstr(configure(f, MACHINE("  token: *a-secret\n"))->error, "a-secret")));
	ROW(BROKEN, "not valid YAML",
	    assert_null(strstr(configure(f, MACHINE("  token: \"a-secret\\q\"\n"))->error, "a-secret")));
	CONFIG(BROKEN, "indent with spaces, not tabs", "machine:\n\ttype: worker\n");
	CONFIG(BROKEN, "a second document v1alpha1", PLAIN "---\n" PLAIN);
	CONFIG(BROKEN, "without a kind", PLAIN "---\nnote: rendered\n");
	CONFIG(BROKEN, "HostnameConfig beside machine.network.hostname",
	       PLAIN DOCUMENT("Hostname", "auto: stable"));
	CONFIG(BROKEN, "ResolverConfig beside machine.network.nameservers",
	       MACHINE("  network: {nameservers: [10.0.0.1]}\n") DOCUMENT("Resolver", "nameservers: []"));
	CONFIG(BROKEN, "KubeProxyConfig beside cluster.proxy",
	       PLAIN "cluster: {proxy: {}}\n" DOCUMENT("KubeProxy", "enabled: false"));
	CONFIG(MET, "fits",
	       MACHINE(KUBELET ON_SDA
	               "  network: {nameservers: [], hostname: ''}\n  features: {stableHostname: false}\n")
	               IDENTITY DOCUMENT("Link", "name: eth0, " ADDRESS)
	                       DOCUMENT("Resolver", "nameservers: []"));
	CONFIG(BROKEN, "needs 'auto: off'",
	       MACHINE("") DOCUMENT("Hostname", "auto: stable, hostname: k8s-4"));
	CONFIG(BROKEN, "without an apiVersion", PLAIN "---\n{kind: LinkConfig, name: eth1}\n");
	CONFIG(BROKEN, "k8s-4.yaml:1: Talos knows no such key", "Rendering: k8s-4\n" PLAIN);
	CONFIG(BROKEN, "Talos knows no such key", DISK("diskSelector: {match: disk.serial == 'SYS'}"));
	CONFIG(BROKEN, "is one string", "\"machine:\\n  type: worker\\n\"\n");
	CONFIG(BROKEN, "is one string", "<<EOT\n" PLAIN "EOT\n");
	CONFIG(MET, "fits", "\xef\xbb\xbf# saved on Windows\r\n" PLAIN);
	CONFIG(DOUBTFUL, "has a LnkConfig", PLAIN DOCUMENT("Lnk", "name: eth0"));
	CONFIG(MET, "fits",
	       "---\n" PLAIN
	       "  token: abcdef.0123456789abcdef\n  files: [{content: \"a\\n--- b\"}]\n...\n---\n");
	assert_null(strstr(text_clean((char[]){ "bad abcdef.0123456789abcdef" }), "0123"));
}

static void
what_talos_would_refuse_is_refused_before_the_boot(void **state)
{
	struct table table = { &gate_join_config, "new", still_off };

	CONFIG(BROKEN, "no longer selects a disk by 'name'", DISK("diskSelector: {name: /sys/block/sda}"));
	CONFIG(BROKEN, "must be ssd, hdd, nvme or sd", DISK("diskSelector: {type: NVMe}"));
	CONFIG(SKIPPED, "fits", DISK("diskSelector: {type: nvme, name: ''}"));
	CONFIG(BROKEN, "LinkConfig beside a BondConfig of the same name",
	       LINKS(DOCUMENT("Bond", "name: bond0, links: [eth0]")
	                     DOCUMENT("Link", "name: bond0, " ADDRESS)));
	CONFIG(SKIPPED, "fits",
	       LINKS(ALIAS("net", "true") DOCUMENT("Link", "name: net, " ADDRESS)
	                     DOCUMENT("DHCPv6", "name: net")));
	CONFIG(BROKEN, "KubeProxyConfig on a worker",
	       "machine: {type: worker, ca: {crt: Q0E=}}\n" DOCUMENT("KubeProxy", "enabled: false"));
	CONFIG(BROKEN, "KubeNodeConfig beside machine.kubelet.nodeIP",
	       MACHINE("  kubelet: {nodeIP: {validSubnets: [10.0.0.0/24]}}\n")
	               DOCUMENT("KubeNode", "labels: {}"));
	CONFIG(BROKEN, "DiscoveryServiceConfig beside cluster.discovery",
	       PLAIN
	       "cluster: {discovery: {enabled: false}}\n" DOCUMENT("DiscoveryService", "name: default"));
}

#define TOKEN "uvwxyz.0123456789abcdef"
#define KEY "LS0tLS1CRUdJTiBFRDI1NTE5/+BQUklWQVRF=="

static void
a_commands_message_loses_its_secrets(void **state)
{
	static const struct pair cases[] = {
		{ "bad token " TOKEN, "bad token ******" },
		{ "bad token " TOKEN ".", "bad token ******." },
		{ "+ TOKEN=" TOKEN, "+ TOKEN=******" },
		{ "--set machine.ca.key=" KEY, "--set machine.ca.key=******" },
		{ "cannot parse " KEY "...", "cannot parse ******..." },
		{ "cannot open /home/Me/cluster/talos/k8s4.yaml.",
		  "cannot open /home/Me/cluster/talos/k8s4.yaml." },
	};
	struct pool pool = { 0 };

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(talos_scrub(&pool, cases[i].key), cases[i].value);
	pool_fini(&pool);
}

static struct fixture *
by_command(void)
{
	struct fixture *f = blank();

	SPEC(f)->talos.config_path = NULL;
	SPEC(f)->talos.config_command = "render";
	return f;
}

static const char *
variable(struct fixture *f, const char *name)
{
	struct subscriptions all = { 0 };
	const struct context *context = fixture_context(f);

	talos_subscribe_config(context, context->successor, &(struct subscriber){ &all });

	const char *value = pool_str(&f->pool, pairs_get(&all.list.at[0].values, name));

	pool_fini(&all.pool);
	return value;
}

static void
a_command_is_told_the_hardware(void **state)
{
	struct table table = { &gate_host_identity, "new", by_command };
	struct fixture *own = by_command();

	assert_string_equal(variable(own, "PITWALL_MAC"), MAC);
	assert_string_equal(variable(own, "PITWALL_IP"), "10.0.0.40");
	assert_string_equal(variable(own, "PITWALL_TRIAL"), "yes");
	fixture_set(own, &own->progress->successor.settings, "disk", "/dev/sdb");
	assert_string_equal(variable(own, "PITWALL_DISK_SERIAL"), "DATA");
	assert_string_equal(variable(own, "PITWALL_TRIAL"), "");
	fixture_fail(own, SOURCE_HOST, own->successor, FEED_FAILED, "a missed read");
	assert_string_equal(variable(own, "PITWALL_DISK_SERIAL"), "DATA");
	fixture_free(own);

	/* Once the machine has taken its config, its new addresses must not have the command run again. */
	struct subscriptions none = { 0 };

	own = by_command();
	own->progress->successor.expect.service = EXPECT_EITHER;
	assert_string_equal(variable(own, "PITWALL_MAC"), MAC);
	TALOS(own)->maintenance = false;

	const struct context *context = fixture_context(own);

	talos_subscribe_config(context, context->successor, &(struct subscriber){ &none });
	assert_int_equal(none.list.len, 0);
	fixture_free(own);

	CONFIG(MET, "installs on /dev/sda", PLAIN);
	CONFIG(UNMET, "'disk' must be chosen", DISK("diskSelector: {serial: not-known-yet}"));
	table.gate = &gate_join_config;
	ROW(UNKNOWN, "still reading the machine config", configure(f, PLAIN),
	    SPEC(f)->talos.mac = "02:00:00:00:01:41");
}

static void
what_cannot_be_evaluated_needs_consent(void **state)
{
	struct fixture *f = on_1_14();
	struct preview preview = { .pool = &f->pool };

	SPEC(f)->talos.unpinned = true;
	configure(f, NATIVE(INSTALLER, "disk.sector_size == 4096u"));

	struct action_context act = { .context = fixture_context(f), .run = &f->progress->action_run };

	act.machine = act.context->successor;
	action_apply.describe(&act, &preview);
	assert_int_equal(preview.consents.len, 1);
	assert_int_equal(preview.consents.at[0].consent, CONSENT_UNVERIFIED);
	assert_non_null(strstr(preview.consents.at[0].text, "disk.sector_size == 4096u"));
	assert_string_equal(pairs_get(&preview.settings, APPLIED_DISK), APPLIED_UNKNOWN);
	fixture_free(f);
}

static void
expressions_are_evaluated_or_unknown(void **state)
{
	const struct cel_variable variables[] = {
		{ "disk.size", { CEL_UINT, 500000000000 } },
		{ "disk.model", cel_text("Samsung [Pro] 990") },
		{ "disk.symlinks", { CEL_LIST, .items = ONE("/dev/disk/by-id/nvme-1") } },
		{ "system_disk", cel_bool(false) },
		{ "link.permanent_addr", { CEL_BYTES, .text = MAC } },
		{ 0 },
	};
	static const struct {
		const char *expression;
		enum answer answer;
	} rows[] = {
		{ "disk.size >= 500u * GB && disk.size < 466u*GiB", ANSWER_YES },
		{ "!(disk.size > 1u * TB) // small\n && !!!system_disk", ANSWER_YES },
		{ "true || false && false", ANSWER_YES },
		{ "glob('Samsung [Pro]*', disk.model)", ANSWER_YES },
		{ "glob('samsung*', disk.model)", ANSWER_NO },
		{ "disk.model.startsWith(\"Sam\") && disk.model.contains('Pro') && !disk.model.endsWith('0 "
		  "')",
		  ANSWER_YES },
		{ "disk.model.matches(r'^Sam.*\\] 9[89]0$')", ANSWER_YES },
		{ "disk.model.matches(r'\\d')", ANSWER_UNKNOWN },
		{ "'/dev/disk/by-id/nvme-1' in disk.symlinks", ANSWER_YES },
		{ "disk.model in ['a', 'b']", ANSWER_NO },
		{ "disk.symlinks.exists(s, s.endsWith('nvme-1')) && size(disk.symlinks) == 1", ANSWER_YES },
		{ "disk.symlinks.all(s, s == 'x')", ANSWER_NO },
		{ "system_disk && disk.other", ANSWER_NO },
		{ "!system_disk && disk.other", ANSWER_UNKNOWN },
		{ "disk.size == 'big'", ANSWER_UNKNOWN },
		{ "disk.size + 1u > 2u", ANSWER_UNKNOWN },
		/* Talos refuses to mix a signed number with an unsigned one, or bytes with a text. */
		{ "disk.size > 100 * GB", ANSWER_UNKNOWN },
		{ "disk.size > 100", ANSWER_UNKNOWN },
		{ "link.permanent_addr == '" MAC "'", ANSWER_UNKNOWN },
		{ "mac(link.permanent_addr) == '" MAC "'", ANSWER_YES },
		{ "disk.model.matches('^Sx+?amsung')", ANSWER_UNKNOWN },
		{ "disk.model.matches('((((((((((a+)+)+)+)+)+)+)+)+)+)+')", ANSWER_UNKNOWN },
		{ "disk.model.matches('((|)(|))+')", ANSWER_UNKNOWN },
		{ "disk.model.matches('^(Samsung|Intel) .* (9[0-9]+)?$')", ANSWER_YES },
		{ "PB * PB > 0u", ANSWER_UNKNOWN },
		{ "true && (", ANSWER_UNKNOWN },
		{ "'open", ANSWER_UNKNOWN },
		{ "", ANSWER_UNKNOWN },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		if (cel_match(rows[i].expression, variables) != rows[i].answer)
			fail_msg("%s", rows[i].expression);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_config_is_this_clusters_and_this_machines),
		cmocka_unit_test(all_but_the_hardware_is_judged_before_the_boot),
		cmocka_unit_test(the_address_is_followed_to_a_link_in_v1alpha1),
		cmocka_unit_test(the_address_is_followed_to_a_link_in_the_documents),
		cmocka_unit_test(links_have_the_names_that_talos_will_give_them),
		cmocka_unit_test(an_address_belongs_on_a_master_and_not_on_its_port),
		cmocka_unit_test(the_gateway_is_the_one_in_the_subnet),
		cmocka_unit_test(a_config_is_read_as_leniently_as_talos_reads_it),
		cmocka_unit_test(dhcp_runs_only_where_talos_runs_it),
		cmocka_unit_test(the_disk_that_is_written_is_known),
		cmocka_unit_test(secure_boot_needs_a_signed_installer),
		cmocka_unit_test(what_talos_would_refuse_is_refused_without_a_quote),
		cmocka_unit_test(what_talos_would_refuse_is_refused_before_the_boot),
		cmocka_unit_test(a_commands_message_loses_its_secrets),
		cmocka_unit_test(a_command_is_told_the_hardware),
		cmocka_unit_test(what_cannot_be_evaluated_needs_consent),
		cmocka_unit_test(expressions_are_evaluated_or_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
