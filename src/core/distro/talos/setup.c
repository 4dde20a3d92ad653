#include "core/distro/talos/setup.h"

#include <fnmatch.h>

#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/talos.h"

const struct host *
talos_host(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	return host && host->talos ? host : NULL;
}

const char *
talos_setting(const struct machine *machine, const char *key, const char *stated)
{
	return str_or(pairs_get(&machine->state->settings, key), stated);
}

const char *
talos_maintenance_address(const struct machine *machine)
{
	return str_or(talos_setting(machine, "maintenance-ip", machine->target.spec->talos.maintenance_ip),
	              machine->target.address);
}

/* ">= 1TB", "4 GiB". Talos reads G as a power of ten, and Gi as one of two. */
static bool
size_matches(int64_t bytes, const char *condition)
{
	size_t len = strspn(condition, "<>=");
	char *unit;
	double size = strtod(condition + len, &unit);

	unit += strspn(unit, " ");
	for (const char *power = "KMGTP"; *unit && strcasestr(power, (char[]){ *unit, 0 }); power++)
		size *= unit[1] == 'i' || unit[1] == 'I' ? 1024 : 1000;
	if ((double)bytes == size)
		return !len || condition[len - 1] == '=';
	return *condition == ((double)bytes < size ? '<' : '>');
}

static bool
type_matches(const struct talos_disk *disk, const char *type)
{
	if (str_eq(type, "nvme") || str_eq(type, "sd"))
		return str_eq(disk->transport, str_eq(type, "sd") ? "mmc" : "nvme");
	return str_eq(type, disk->rotational ? "hdd" : "ssd");
}

static bool
disk_matches(const struct talos_disk *disk, const struct pair *term)
{
	struct pair texts[] = {
		{ "serial", disk->serial }, { "wwid", disk->wwid },         { "model", disk->model },
		{ "uuid", disk->uuid },     { "modalias", disk->modalias }, { "busPath", disk->bus_path },
	};
	const char *text = pairs_get(&(struct pairs){ texts, COUNT(texts) }, term->key);

	if (str_eq(term->key, "path"))
		return str_eq(disk->path, term->value) || names_has(&disk->symlinks, term->value);
	if (str_eq(term->key, "size"))
		return size_matches(disk->size_bytes, term->value);
	if (str_eq(term->key, "type"))
		return type_matches(disk, term->value);
	return text && fnmatch(term->value, text, 0) == 0;
}

size_t
talos_match_disks(const struct talos_host *host, const struct pairs *selector, const struct talos_disk **disk)
{
	size_t count = 0;

	EACH (candidate, &host->disks) {
		bool matches = selector->len;

		EACH (term, selector)
			matches &= disk_matches(candidate, term);
		count += matches;
		*disk = matches ? candidate : *disk;
	}
	return count;
}

const char *
talos_match_mac(const struct host *host, const struct names *patterns)
{
	EACH (pattern, patterns) {
		EACH (mac, &host->macs) {
			if (fnmatch(*pattern, *mac, FNM_CASEFOLD) == 0)
				return *mac;
		}
	}
	return NULL;
}

const char *
talos_disk_text(struct pool *pool, const struct talos_disk *disk)
{
	return pool_printf(pool, "%s, %s, %s, serial %s", disk->path, units_bytes(disk->size_bytes).text,
	                   str_or(disk->model, "no model"), str_or(disk->serial, "unknown"));
}

const char *
talos_selector_text(struct pool *pool, const struct pairs *selector)
{
	const char *text = "";

	EACH (term, selector)
		text = pool_printf(pool, "%s%s%s %s", text, *text ? ", " : "", term->key, term->value);
	return str_or(text, "nothing");
}

/* The stick that it booted from is no candidate. */
static struct pairs
select_only_disk(struct pool *pool, const struct talos_host *host)
{
	struct pairs selector = { 0 };

	EACH (disk, &host->disks) {
		if (str_eq(disk->transport, "usb"))
			continue;
		if (selector.len)
			return (struct pairs){ 0 };
		pairs_add(pool, &selector, disk->serial ? "serial" : "path",
		          str_or(disk->serial, disk->path));
	}
	return selector;
}

static const char *
choose_disk(struct talos_setup *setup)
{
	struct pool *pool = setup->context->pool;
	const struct talos_host *host = setup->host->talos;
	const struct talos_disk *disk = NULL;
	const char *listed = "";

	setup->selector = setup->machine->target.spec->talos.disk;
	if (talos_setting(setup->machine, "disk", NULL)) {
		const char *chosen = talos_setting(setup->machine, "disk", NULL);

		setup->selector = (struct pairs){ 0 };
		pairs_add(pool, &setup->selector, str_starts(chosen, "/dev/") ? "path" : "serial", chosen);
	}
	if (!setup->selector.len)
		setup->selector = setup->block && talos_match_disks(host, &setup->block->disk, &disk) == 1
		                          ? setup->block->disk
		                          : select_only_disk(pool, host);

	size_t count = talos_match_disks(host, &setup->selector, &disk);

	if (count == 1) {
		setup->disk = disk;
		return NULL;
	}
	EACH (each, &host->disks)
		listed = pool_printf(pool, "%s%s%s %s", listed, *listed ? ", " : "", each->path,
		                     str_or(each->serial, "without a serial"));
	setup->needs_disk = !setup->selector.len && host->disks.len;
	if (!setup->selector.len)
		return pool_printf(pool, "the window must name its disk; it has %s", str_or(listed, "none"));
	return pool_printf(pool, "%s %s; it has %s", count ? "several disks match" : "no disk matches",
	                   talos_selector_text(pool, &setup->selector), str_or(listed, "none"));
}

static const char *
choose_mac(struct talos_setup *setup)
{
	const struct host *host = setup->host;
	const char *stated = talos_setting(setup->machine, "mac", setup->machine->target.spec->talos.mac),
		   *listed = "";

	if (stated)
		setup->mac = talos_match_mac(host, &(struct names){ &stated, 1 });
	else if (setup->block)
		setup->mac = talos_match_mac(host, &setup->block->macs);
	EACH (prefix, &host->talos->prefixes) {
		if (!stated && !setup->mac &&
		    ip_equals(prefix->key, talos_maintenance_address(setup->machine)))
			setup->mac = str_or(prefix->value, NULL);
	}
	if (setup->mac)
		return NULL;
	setup->needs_mac = !stated && host->macs.len;
	EACH (mac, &host->macs)
		listed = pool_printf(setup->context->pool, "%s %s", listed, *mac);
	return pool_printf(setup->context->pool, "%s%s; it has%s",
	                   stated ? "no link has the MAC " : "the window must name its MAC",
	                   str_or(stated, ""), str_or(listed, " none"));
}

static bool
take_subnet(struct talos_setup *setup, const char *prefix, const char *gateway)
{
	const char *address = setup->machine->target.address;

	if (setup->prefix || !strchr(prefix, '/') || !ip_in_range(address, prefix))
		return false;
	setup->prefix = pool_printf(setup->context->pool, "%s%s", address, strchr(prefix, '/'));
	setup->gateway = str_or(setup->machine->target.spec->gateway, gateway);
	return true;
}

static void
take_subnet_of(struct talos_setup *setup, const struct talos_node *node)
{
	for (size_t i = 0; node && i < node->prefixes.len; i++)
		take_subnet(setup, node->prefixes.at[i], node->gateway);
}

/* The nodes that it should be like: its predecessor, else those with its role, else any. */
static void
choose_peers(struct talos_setup *setup)
{
	const struct machine *old = machine_predecessor(setup->context, setup->machine);
	const struct talos_node *predecessor = NULL;
	bool same_role = false;

	talos_choose_blocks(setup);
	EACH (node, &setup->files->nodes) {
		if (old && str_eq(node->hostname, old->target.name))
			predecessor = node;
		same_role |= node->control_plane == setup->control_plane && node != setup->block;
	}
	EACH (node, &setup->files->nodes) {
		if ((node == setup->block && node != predecessor) ||
		    (same_role && node->control_plane != setup->control_plane))
			continue;

		/* A block may spell its schematic out, and then only the running node tells the ID. */
		const struct host *host =
			talos_host(setup->context, context_machine_named(setup->context, node->hostname));
		const char *schematic =
			str_or(node->schematic, host && node != setup->block ? host->talos->schematic : NULL);

		setup->vip = setup->control_plane ? str_or(setup->vip, node->vip) : NULL;
		if (schematic && !names_has(&setup->schematics, schematic))
			names_add(setup->context->pool, &setup->schematics, schematic);
	}
	take_subnet_of(setup, setup->block);
	take_subnet_of(setup, setup->peer);
	EACH (node, &setup->files->nodes)
		take_subnet_of(setup, node);
}

struct talos_setup
talos_setup(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;
	struct talos_setup setup = {
		.context = context,
		.machine = machine,
		.host = talos_host(context, machine),
		.files = machine_fact(context, machine, SOURCE_TALCONFIG),
		.control_plane = machine->target.roles & ROLE_CONTROL_PLANE,
	};

	setup.version = str_or(spec->version, setup.files ? setup.files->version : NULL);
	if (setup.files)
		choose_peers(&setup);
	if (spec->talos.schematic) {
		setup.schematics = (struct names){ 0 };
		names_add(context->pool, &setup.schematics, spec->talos.schematic);
	}
	if (!setup.host)
		return setup;
	EACH (prefix, &setup.host->talos->prefixes)
		take_subnet(&setup, prefix->key, setup.host->gateway);

	const char *disk_fault = choose_disk(&setup), *mac_fault = choose_mac(&setup);

	setup.hardware_fault = str_or(disk_fault, mac_fault);
	return setup;
}

bool
talos_render_is_ahead(const struct context *context)
{
	const struct replacement *replacement = context->replacement;

	for (size_t i = context->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct action *action = replacement->steps.at[i].action;

		if (action == &action_render || action == &action_apply)
			return action == &action_render;
	}
	return context->window->staging;
}

const struct talos_node *
talos_rendered(const struct talos_setup *setup)
{
	const struct talconfig_fact *files = setup->files;

	return files && files->rendered.digest && !talos_render_is_ahead(setup->context)
	               ? &files->rendered.node
	               : NULL;
}

struct pairs
talos_host_values(const struct context *context, const struct machine *machine)
{
	struct pairs values = { 0 };
	enum expect service = machine->state->expect.service;

	if (machine_is_new(machine) && service != EXPECT_YES) {
		pairs_add(context->pool, &values, "maintenance", talos_maintenance_address(machine));
		pairs_add(context->pool, &values, "blank", service == EXPECT_NO ? "yes" : NULL);
	}
	return values;
}
