/* k8s-4 at 10.0.0.40 replaces server-1 in a Talos cluster. It has three links and two disks. */
#pragma once

#include "config/talos/machine_config.h"
#include "core/distro/talos/config.h"
#include "core/distro/talos/talos.h"
#include "tests/unit/gate_cases.h"

#define ID "c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac"
#define MAC "02:00:00:00:0a:40"
#define TALOS_OF(f, id) ((struct talos_host *)HOST(f, id)->talos)
#define TALOS(f) TALOS_OF(f, (f)->successor)
#define FILES(f) ((struct talconfig_fact *)fixture_get(f, SOURCE_TALCONFIG, (f)->successor, ""))
#define SPEC(f) (&(f)->replacement->successor)
#define ONE(...) ((struct names){ (const char *[]){ __VA_ARGS__ }, 1 })

/* These are the parts of a machine config. MACHINE takes more lines of `machine`. */
#define MACHINE(more) "machine:\n  type: controlplane\n  ca: {crt: Q0E=}\n" more
#define KUBELET "  kubelet: {image: 'ghcr.io/siderolabs/kubelet:v1.33.4'}\n"
#define IMAGE "factory.talos.dev/metal-installer/" ID ":v1.13.2"
#define INSTALL(disk) "  install: {image: '" IMAGE "', " disk "}\n"
#define STATIC                                                                                               \
	"addresses: [10.0.0.40/24], routes: [{network: 0.0.0.0/0, gateway: 10.0.0.1}], vip: {ip: 10.0.0.10}"
#define NETWORK(devices) "  network: {hostname: k8s-4, interfaces: [" devices "]}\n"
#define ON_SDA INSTALL("diskSelector: {serial: SYS}")
#define ON_ETH0 NETWORK("{interface: eth0, " STATIC "}")
#define PLAIN MACHINE(KUBELET ON_SDA ON_ETH0)

static inline struct pairs
selector(struct fixture *f, const char *key, const char *value)
{
	struct pairs pairs = { 0 };

	pairs_add(&f->pool, &pairs, key, value);
	return pairs;
}

static inline struct reply *
knock(struct fixture *f, const char *address)
{
	struct reply *reply = fact_new(struct reply);

	store_put_take(&f->store, fixture_feed(f, SOURCE_ADDRESS, address), reply);
	return reply;
}

/* Gives the new machine this config, for the facts as they stand. NULL is a file that is missing. */
static inline struct machine_config *
configure(struct fixture *f, const char *text)
{
	const struct context *context = fixture_context(f);
	struct machine_config *config = fact_new(struct machine_config);
	struct err err;

	config->path = "k8s-4.yaml";
	if (text && machine_config_read(config, config->path, text, &err) < 0)
		config->error = pool_str(&config->fact.pool, err.text);
	else if (text)
		config->digest = "digest";
	config->ours = true;
	store_put_take(
		&f->store,
		fixture_feed(f, SOURCE_MACHINE_CONFIG, talos_config_subject(context, context->successor)),
		config);
	return config;
}

static inline struct talos_host *
run_talos(struct fixture *f, const char *id, const char *prefix)
{
	struct talos_host *talos = pool_alloc(&f->pool, sizeof(*talos));

	*talos = (struct talos_host){
		.stage = "running", .version = "v1.13.2", .schematic = ID, .ready = true
	};
	pairs_add(&f->pool, &talos->prefixes, prefix, MAC);
	names_add(&f->pool, &talos->gateways, "fe80::1");
	names_add(&f->pool, &talos->gateways, "10.0.0.1");
	names_add(&f->pool, &talos->vips, "10.0.0.10");
	*list_add(&f->pool, &talos->disks) =
		(struct talos_disk){ "/dev/sda", "SYS", .model = "SSD", .transport = "sata",
		                     .size_bytes = 256000000000 };
	*list_add(&f->pool, &talos->disks) = (struct talos_disk){
		"/dev/sdb",        "DATA", .model = "SSD", .transport = "sata", .size_bytes = 1000000000000,
		.rotational = true
	};
	*list_add(&f->pool, &talos->other_disks) =
		(struct talos_disk){ "/dev/dm-0", .size_bytes = 100000000000 };
	*list_add(&f->pool, &talos->other_disks) =
		(struct talos_disk){ "/dev/loop0", .size_bytes = 4096, .readonly = true };
	HOST(f, id)->talos = talos;
	return talos;
}

static inline void
add_link(struct fixture *f, const char *name, const char *mac, const char *driver, bool has_carrier)
{
	*list_add(&f->pool, &TALOS(f)->links) =
		(struct talos_link){ name, mac, .driver = driver, .has_carrier = has_carrier };
	names_add(&f->pool, &HOST(f, f->successor)->macs, mac);
}

/* The window names a file as its config, and has no talconfig. */
static inline struct fixture *
dress(struct fixture *f)
{
	struct talos_host *talos = run_talos(f, f->successor, "10.0.0.140/24");

	f->replacement->distro = &distro_talos;
	EACH_FACT (struct node, node, feed_all(fixture_feed(f, SOURCE_NODES, NULL)))
		((struct node *)node)->os = "Talos (v1.13.2)";
	run_talos(f, f->old, "10.0.0.11/24")->system_disk = "/dev/sda";
	run_talos(f, "node/server-2", "10.0.0.12/24");
	run_talos(f, "node/server-3", "10.0.0.13/24");
	SPEC(f)->talos.maintenance_ip = "10.0.0.140";
	SPEC(f)->talos.config_path = "k8s-4.yaml";
	talos->maintenance = true;
	talos->stage = "maintenance";
	HOST(f, f->successor)->macs = (struct names){ 0 };
	HOST(f, f->successor)->hostname = "talos-abc-def";
	add_link(f, "eth0", MAC, "igc", true);
	add_link(f, "eth1", "02:00:00:00:01:41", "ixgbe", true);
	add_link(f, "eth2", "02:00:00:00:01:40", "ixgbe", false);
	configure(f, PLAIN);
	knock(f, "10.0.0.40");
	return f;
}

static inline struct fixture *
named(const char *name)
{
	return dress(fixture_power_on(fixture_replace(fixture_new(), "server-1", name)));
}

static inline struct fixture *
blank(void)
{
	return named("k8s-4");
}

static inline struct fixture *
installed(void)
{
	struct fixture *f = dress(fixture_join(fixture_replace(fixture_new(), "server-1", "k8s-4")));
	struct talos_host *talos = TALOS(f);

	talos->maintenance = false;
	talos->stage = "running";
	talos->system_disk = "/dev/sda";
	fixture_set(f, &f->progress->successor.settings, APPLIED_DISK, "SYS");
	HOST(f, f->successor)->hostname = "k8s-4";
	*list_add(&f->pool, &talos->services) = (struct talos_service){ "etcd", "Running", "ok", ANSWER_YES };
	return f;
}
