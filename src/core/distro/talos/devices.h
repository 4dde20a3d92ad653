/* A machine's links and disks, as a block names them and as its peers have theirs. */
#pragma once

#include "core/distro/talos/setup.h"

/* This is a link or a disk, as far as matching it goes. */
struct device {
	const char *name; /* Only a link has one. */
	const char *bus_path;
	struct pairs ids; /* Each maps a field to a value by which a block can name the device. */
	const char *text;
	bool is_system; /* Talos is installed on it, or will be. */
	bool reserved;  /* Only a person can give it another use, as with the install disk or a USB stick. */
};

struct devices {
	struct device *at;
	size_t len;
};

/* Returns the host of the running node that a block describes, or NULL. */
const struct host *talos_block_host(const struct talos_setup *setup, const struct talos_node *node);

/* Returns the host's links for TALOS_MAC, and its disks for TALOS_DISK. */
struct devices devices_of(struct pool *pool, const struct talos_host *host, enum talos_identifier_kind kind,
                          const char *system_disk);
/* Counts the devices that a value names, and sets `found` to the last. Without `old`, any field will do. */
size_t devices_find(const struct devices *devices, const char *value, const struct talos_identifier *old,
                    const struct device **found);
/* Returns what names the device in the way that the old value named its own, or NULL. */
const char *device_value(const struct device *device, const struct talos_identifier *old);

/*
 * Returns the device with the name or bus path that a running node has for its value at the same place, or
 * NULL. The model's own machine decides if it runs. Otherwise the peers must agree.
 */
const struct device *devices_like_peers(const struct devices *devices, const struct talos_setup *setup,
                                        const struct talos_node *model, const struct talos_identifier *old);
/* Tells whether any running node shows which device it has at that place. */
bool devices_peers_tell(const struct talos_setup *setup, const struct talos_identifier *old);
