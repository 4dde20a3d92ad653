/* Which of a new machine's disks and links are meant. */
#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/config.h"

static struct pairs
selector_of(struct pool *pool, const char *key, const char *value)
{
	struct pairs selector = { 0 };

	pairs_add(pool, &selector, key, value);
	return selector;
}

/* The stick that it booted from is no candidate. */
static const struct talos_disk *
only_disk(const struct talos_host *host)
{
	const struct talos_disk *only = NULL;

	EACH (disk, &host->disks) {
		if (str_eq(disk->transport, "usb"))
			continue;
		if (only)
			return NULL;
		only = disk;
	}
	return only;
}

/* Without a word from the window or a person, the block's selector stays if it fits. */
static struct pairs
suggest_selector(const struct talos_setup *setup)
{
	const struct talos_host *host = setup->host->talos;
	const struct talos_disk *disk = host->system_disk ? talos_system_disk(host) : only_disk(host);
	struct disk_match match = { 0 };

	if (setup->block && !setup->has_own_config)
		match = talos_match_disks(host, &setup->block->disk, NULL);
	if (match.count == 1 && (!host->system_disk || match.first == disk))
		return setup->block->disk;
	if (!disk)
		return (struct pairs){ 0 };
	return disk->serial && disk->transport ? selector_of(setup->context->pool, "serial", disk->serial)
	                                       : selector_of(setup->context->pool, "path", disk->path);
}

static const char *
choose_disk(struct talos_setup *setup)
{
	struct pool *pool = setup->context->pool;
	const struct talos_host *host = setup->host->talos;
	const char *chosen = talos_setting(setup->machine, "disk", NULL);

	setup->selector = chosen ? selector_of(pool, str_starts(chosen, "/dev/") ? "path" : "serial", chosen)
	                         : setup->machine->target.spec->talos.disk;
	setup->states_disk = setup->selector.len;
	if (!setup->states_disk)
		setup->selector = suggest_selector(setup);

	struct disk_match match = talos_match_disks(host, &setup->selector, NULL);

	setup->needs_disk = !setup->selector.len && host->disks.len;
	if (!setup->selector.len)
		return pool_printf(pool, "its 'disk' must be chosen; it has %s",
		                   talos_disks_text(pool, host));
	if (match.count != 1 || match.first->readonly || match.first->cdrom)
		return pool_printf(pool, "%s %s; it has %s",
		                   match.count > 1 ? "several disks match" : "no disk matches",
		                   talos_selector_text(pool, &setup->selector), talos_disks_text(pool, host));
	setup->disk = match.first;
	if (host->maintenance && host->system_disk && setup->disk != talos_system_disk(host))
		return pool_printf(
			pool,
			"Talos is on %s already, and would skip the install on %s: wipe that disk first",
			host->system_disk, setup->disk->path);
	return NULL;
}

static const char *
choose_mac(struct talos_setup *setup)
{
	const struct host *host = setup->host;
	const struct machine_spec *spec = setup->machine->target.spec;
	const char *stated = talos_setting(setup->machine, "mac", spec->talos.mac), *listed = "";

	EACH (prefix, &host->talos->prefixes) {
		if (!stated && ip_equals(prefix->key, talos_maintenance_address(setup->machine)))
			setup->mac = str_or(prefix->value, NULL);
	}
	if (stated)
		setup->mac = talos_match_mac(host, &(struct names){ &stated, 1 });
	else if (setup->block && !setup->has_own_config && setup->block->macs.len == 1)
		setup->mac = str_or(talos_match_mac(host, &setup->block->macs), setup->mac);
	if (setup->mac || (!stated && spec->talos.config_path))
		return NULL;
	setup->needs_mac = !stated && host->macs.len;
	EACH (mac, &host->macs)
		listed = pool_printf(setup->context->pool, "%s %s", listed, *mac);
	return pool_printf(setup->context->pool, "%s%s; it has%s",
	                   stated ? "no link has the MAC " : "its 'mac' must be chosen", str_or(stated, ""),
	                   str_or(listed, " none"));
}

/* Without a stated disk, a machine's own config chooses. Returns what is then left of the fault. */
static const char *
follow_config(struct talos_setup *setup, const char *fault)
{
	struct pool *pool = setup->context->pool;
	struct disk_match match = { 0 };

	if (setup->config)
		match = talos_match_disks(setup->host->talos, &setup->config->install.disk, NULL);
	/* Its command has had only a placeholder, and could make nothing of that. */
	if (setup->needs_disk && !match.count && !match.unknown &&
	    !(setup->config && setup->config->builds_arrays) &&
	    talos_config_fact(setup->context, setup->machine) &&
	    talos_config_is_trial(setup->context, setup->machine))
		return fault;
	setup->needs_disk = match.count > 1 && !match.unknown;
	setup->disk = match.unknown || setup->needs_disk ? NULL : match.first;
	if (!setup->needs_disk)
		return NULL;
	return pool_printf(
		pool, "its config selects several disks, and Talos would take %s: its 'disk' must be chosen",
		talos_disk_text(pool, match.first));
}

void
talos_choose_hardware(struct talos_setup *setup)
{
	const char *disk_fault = choose_disk(setup);

	if (setup->has_own_config && !setup->states_disk && !setup->host->talos->system_disk)
		disk_fault = follow_config(setup, disk_fault);

	const char *mac_fault = choose_mac(setup);

	setup->hardware_fault = str_or(disk_fault, mac_fault);
}
