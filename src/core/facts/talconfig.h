/* These facts are about talhelper's talconfig. Include core/facts/facts.h. */
#pragma once

/* This is a node, as its block in the talconfig describes it. */
struct talos_node {
	const char *hostname;
	struct names ips;      /* They are a block's ipAddress, where talosctl reaches the node. */
	struct names prefixes; /* These are its static addresses, with their lengths. */
	struct names macs;     /* These are patterns. */
	struct names patches;  /* They are a block's own, as written, without the @. */
	struct pairs disk;     /* It is a selector, in which a device is the "path". */
	const char *gateway, *vip, *schematic;
	const char *version, *kubernetes;
	bool control_plane, dhcp;
};

/* This is what an edit would do to the talconfig. Without an error or a diff, the file is already so. */
struct talos_edit {
	const char *error;
	const char *digest; /* It covers the file before and after the edit. */
	struct names diff, notes;
};

/* This is the talconfig as it concerns one machine. It holds nothing secret. */
struct talconfig_fact {
	struct fact fact;
	const char *version, *kubernetes;
	LIST(struct talos_node) nodes;

	struct pairs asked; /* They are the subscription's values, which `edit` answers. */
	struct talos_edit edit;
};
