/* What a Talos machine is to become, from the window, its config, its peers and what the machine reports. */
#pragma once

#include "core/cluster/machine.h"
#include "core/distro/talos/disks.h"

/* The confirmation of an apply keeps these settings, by which the installed machine is judged. */
#define APPLIED_NODE "applied-node"
#define APPLIED_DISK "applied-disk"
#define APPLIED_VERSION "applied-version"
#define APPLIED_SCHEMATIC "applied-schematic"
/* This is the value of one that could not be told from the config. */
#define APPLIED_UNKNOWN "unknown"

/* Whatever is not known yet is NULL or empty. */
struct talos_setup {
	const struct context *context;
	const struct machine *machine;
	const struct host *host;
	const struct talconfig_fact *files;
	const struct talos_node *block; /* This block of the talconfig has the machine's name. */
	const struct talos_node *peer;  /* A new block is modelled on this one. */
	bool control_plane;
	bool has_own_config;                 /* The window gives it a `machine-config`. */
	const struct machine_config *config; /* It is readable, and no render is to replace it first. */

	const struct talos_disk *disk; /* Talos is to run from this disk. */
	struct pairs selector;         /* It selects the disk for a block. */
	bool states_disk;              /* The window or a person chose the disk. */
	const char *mac;
	const char *hardware_fault; /* It says why a machine that answers has no disk or no MAC. */
	bool needs_disk, needs_mac; /* The fault is that several would do, so a person must choose. */

	/* The window states these, or else the talconfig or the running peers have them. */
	const char *prefix, *gateway, *vip;
	struct names versions, schematics; /* The machine may run any of these. */
	bool secure_boot;
	enum feed_state peers; /* It is live once a peer has answered. */
};

struct talos_setup talos_setup(const struct context *context, const struct machine *machine);
/* Returns the machine's host while that is fresh and came from the Talos API, and otherwise NULL. */
const struct host *talos_host(const struct context *context, const struct machine *machine);
/* Returns the value that a person has set for the machine, or else `stated`, which is the window's. */
const char *talos_setting(const struct machine *machine, const char *key, const char *stated);
const char *talos_maintenance_address(const struct machine *machine);
/* Returns the fingerprint that the machine's certificate must have in maintenance mode, or NULL. */
const char *talos_fingerprint(const struct machine *machine);
/* Returns the values of the host's subscription, which say where maintenance mode is. */
struct pairs talos_host_values(const struct context *context, const struct machine *machine);
/* Returns the machine's first MAC that one of the patterns matches, or NULL. */
const char *talos_match_mac(const struct host *host, const struct names *patterns);
/* Returns the first of the gateways that is of the address's family, or NULL. */
const char *talos_gateway_for(const char *address, const struct names *gateways);

/* hardware.c: sets the disk and the MAC by the window, the config, the block or the hardware itself. */
void talos_choose_hardware(struct talos_setup *setup);

/* peers.c: fills in what the machine should share with its peers. */
void talos_follow_peers(struct talos_setup *setup);
void talos_subscribe_peers(const struct context *context, const struct machine *machine,
                           struct subscriber *subscriber);

/* Returns why a service stands in the node's way, or NULL. */
const char *talos_service_trouble(struct pool *pool, const struct talos_service *service);
/* Tells whether the host has its config, but has yet to boot from the disk that it installs on. */
bool talos_is_installing(const struct talos_host *host);
