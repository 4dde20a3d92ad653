/* These facts are about a Talos machine and the files that describe it. Include core/facts/facts.h. */
#pragma once

struct talos_disk {
	const char *path, *serial, *wwid, *model, *uuid, *modalias, *bus_path, *transport;
	struct names symlinks;
	int64_t size_bytes;
	bool rotational;
};

struct talos_service {
	const char *id, *state; /* They are words such as "etcd" and "Running". */
	const char *event;      /* It is the service's last event. */
	enum answer healthy;
};

/* The Talos API adds this to struct host, whose `host_key` is the machine's UUID and one of its MACs. */
struct talos_host {
	bool maintenance;        /* It answered at its maintenance address, without credentials. */
	const char *fingerprint; /* It then showed a certificate with this fingerprint. */
	const char *stage;
	bool ready;
	const char *unmet;               /* It is the first condition that keeps the host from being ready. */
	const char *version, *schematic; /* They are NULL where the host does not tell. */
	struct names extensions;
	struct pairs prefixes; /* It maps a prefix such as "192.0.2.14/24" to its link's MAC, or "". */
	LIST(struct talos_disk) disks; /* Talos could be installed on these. */
	const char *system_disk;
	LIST(struct talos_service) services;
};

/* This is a node, as its block in the talconfig or its rendered config describes it. */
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

	struct {
		const char *path, *digest;
		const char *error; /* Without this or a digest, there is no such file. */
		bool ours; /* Its CA is the talosconfig's, and its cluster's name is the talconfig's. */
		struct talos_node node;
	} rendered;
};
