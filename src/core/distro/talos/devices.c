#include "core/distro/talos/devices.h"

#include <fnmatch.h>

#include "base/str.h"
#include "core/facts/identifiers.h"

const struct host *
talos_block_host(const struct talos_setup *setup, const struct talos_node *node)
{
	const struct context *context = setup->context;
	const char *names[] = { node->hostname, host_name_short(context->pool, node->hostname) };

	for (size_t i = 0; i < COUNT(names); i++) {
		const struct machine *machine =
			context_machine_named(context, str_lower(pool_str(context->pool, names[i])));
		const struct host *host;

		if (machine_equals(machine, setup->machine))
			machine = machine_taken_over(context, machine);
		if (machine && (host = talos_host(context, machine)) && !host->talos->maintenance)
			return host;
	}
	return NULL;
}

struct devices
devices_of(struct pool *pool, const struct talos_host *host, enum talos_identifier_kind kind,
           const char *system_disk)
{
	struct devices devices = { 0 };

	for (size_t i = 0; kind == TALOS_MAC && i < host->links.len; i++) {
		const struct talos_link *link = &host->links.at[i];
		struct device *device = list_add(pool, &devices);

		*device = (struct device){ link->name, link->bus_path };
		device->text = pool_printf(pool, "%s, %s, %s", link->name, str_or(link->driver, "no driver"),
		                           link->has_carrier ? "cable in" : "no carrier");
		pairs_add(pool, &device->ids, "mac", link->mac);
	}
	/* A disk's name depends on the order in which the kernel finds it, so only its bus path places it. */
	for (size_t i = 0; kind == TALOS_DISK && i < host->disks.len + host->other_disks.len; i++) {
		bool is_other = i >= host->disks.len;
		const struct talos_disk *disk =
			is_other ? &host->other_disks.at[i - host->disks.len] : &host->disks.at[i];

		if (disk->readonly || disk->cdrom)
			continue;

		struct device *device = list_add(pool, &devices);

		*device = (struct device){ .bus_path = disk->bus_path,
			                   .is_system = str_eq(disk->path, system_disk),
			                   .text = talos_disk_text(pool, disk) };
		device->reserved = device->is_system || is_other || str_eq(disk->transport, "usb");
		pairs_add(pool, &device->ids, "serial", disk->serial);
		pairs_add(pool, &device->ids, "wwid", disk->wwid);
		pairs_add(pool, &device->ids, "uuid", disk->uuid);
		EACH (symlink, &disk->symlinks)
			pairs_add(pool, &device->ids, "path", *symlink);
		pairs_add(pool, &device->ids, "path", disk->path);
	}
	return devices;
}

size_t
devices_find(const struct devices *devices, const char *value, const struct talos_identifier *old,
             const struct device **found)
{
	size_t count = 0;

	EACH (device, devices) {
		bool matches = false;

		EACH (id, &device->ids) {
			if (!old || !old->field || str_eq(id->key, old->field))
				matches |= old && old->partial
				                   ? strstr(id->value, value) != NULL
				                   : fnmatch(value, id->value,
				                             str_eq(id->key, "mac") ? FNM_CASEFOLD : 0) == 0;
		}
		count += matches;
		*found = matches ? device : *found;
	}
	return count;
}

static size_t
common_len(const char *a, const char *b)
{
	size_t len = 0;

	while (a[len] && a[len] == b[len])
		len++;
	return len;
}

const char *
device_value(const struct device *device, const struct talos_identifier *old)
{
	const char *best = NULL;

	EACH (id, &device->ids) {
		if (!str_eq(id->key, str_or(old->field, "mac")) || !*id->value)
			continue;
		if (!best || common_len(id->value, old->value) > common_len(best, old->value) ||
		    (str_starts(best, "/dev/disk/") && !str_starts(old->value, "/dev/disk/")))
			best = id->value;
	}
	return best;
}

/* Returns the device that a running node has for its identifier at the same place, or NULL. */
static const struct device *
device_on(const struct talos_setup *setup, const struct talos_node *node, const struct talos_identifier *old)
{
	EACH (identifier, &node->identifiers) {
		if (identifier->kind != old->kind || !str_eq(identifier->place, old->place))
			continue;

		const struct host *host = talos_block_host(setup, node);
		const struct device *device = NULL;
		struct devices devices = host ? devices_of(setup->context->pool, host->talos, old->kind,
		                                           host->talos->system_disk)
		                              : (struct devices){ 0 };

		return devices_find(&devices, identifier->value, identifier, &device) == 1 ? device : NULL;
	}
	return NULL;
}

static const struct device *
counterpart(const struct devices *devices, const struct device *peers)
{
	const struct device *found = NULL;
	size_t count = 0;

	EACH (device, devices) {
		if (str_eq(device->name, peers->name) || (device->is_system && peers->is_system))
			return device;
		if (!str_empty(peers->bus_path) && str_eq(device->bus_path, peers->bus_path) &&
		    !device->reserved) {
			found = device;
			count++;
		}
	}
	return count == 1 ? found : NULL;
}

const struct device *
devices_like_peers(const struct devices *devices, const struct talos_setup *setup,
                   const struct talos_node *model, const struct talos_identifier *old)
{
	const struct device *own = device_on(setup, model, old), *found = NULL;

	if (own)
		return counterpart(devices, own);
	EACH (node, &setup->files->nodes) {
		const struct device *peers = device_on(setup, node, old);
		const struct device *device = peers ? counterpart(devices, peers) : NULL;

		if (device && found && device != found)
			return NULL;
		found = device ? device : found;
	}
	return found;
}

bool
devices_peers_tell(const struct talos_setup *setup, const struct talos_identifier *old)
{
	EACH (node, &setup->files->nodes) {
		if (device_on(setup, node, old))
			return true;
	}
	return false;
}
