/* What a Talos machine is to become, from the window, the talconfig and what the machine reports. */
#pragma once

#include "core/cluster/machine.h"

/* Whatever is not known yet is NULL or empty. */
struct talos_setup {
	const struct context *context;
	const struct machine *machine;
	const struct host *host;
	const struct talconfig_fact *files;
	const struct talos_node *block; /* This block of the talconfig has the machine's name. */
	const struct talos_node *peer;  /* A new block is modelled on this one. */
	bool control_plane;

	const struct talos_disk *disk;
	struct pairs selector;
	const char *mac;
	const char *hardware_fault; /* It says why a machine that answers has no disk or no MAC. */
	bool needs_disk, needs_mac; /* The fault is that several would do, so a person must choose. */

	const char *prefix, *gateway, *vip;
	const char *version;
	struct names schematics; /* The machine may run any of these. */
};

struct talos_setup talos_setup(const struct context *context, const struct machine *machine);
/* Returns the machine's host while that is fresh and came from the Talos API, and otherwise NULL. */
const struct host *talos_host(const struct context *context, const struct machine *machine);
/* Returns the value that a person has set for the machine, or else `stated`, which is the window's. */
const char *talos_setting(const struct machine *machine, const char *key, const char *stated);
const char *talos_maintenance_address(const struct machine *machine);

/* Returns how many of the machine's disks a selector matches. `disk` is then the last of them. */
size_t talos_match_disks(const struct talos_host *host, const struct pairs *selector,
                         const struct talos_disk **disk);
/* Returns the machine's first MAC that one of the patterns matches, or NULL. */
const char *talos_match_mac(const struct host *host, const struct names *patterns);
/* Returns a text such as "/dev/sda, 238.4 GiB, LAB SSD, serial S1". */
const char *talos_disk_text(struct pool *pool, const struct talos_disk *disk);
/* Returns a text such as "serial S1, type ssd". */
const char *talos_selector_text(struct pool *pool, const struct pairs *selector);

/* Returns the values of the host's subscription, which say where maintenance mode is. */
struct pairs talos_host_values(const struct context *context, const struct machine *machine);

/* Returns the rendered config, or NULL if that is unreadable or the runbook has yet to render it. */
const struct talos_node *talos_rendered(const struct talos_setup *setup);
bool talos_render_is_ahead(const struct context *context);
/* Returns why a service stands in the node's way, or NULL. */
const char *talos_service_trouble(struct pool *pool, const struct talos_service *service);
