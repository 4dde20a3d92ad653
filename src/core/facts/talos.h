/* Facts about a Talos machine, and about the files that describe it. Include core/facts/facts.h. */
#pragma once

struct talos_disk {
	const char *path, *serial, *wwid, *model, *uuid, *modalias, *bus_path, *transport;
	struct names symlinks;
	int64_t size_bytes;
	bool rotational;
};

struct talos_service {
	const char *id, *state; /* "etcd", "Running" */
	const char *event;      /* its last */
	enum answer healthy;
};

/* What the API adds to struct host, whose `host_key` is the machine's UUID and one of its MACs. */
struct talos_host {
	bool maintenance;        /* it answered at its maintenance address, without credentials */
	const char *fingerprint; /* of the certificate that it then showed */
	const char *stage;
	bool ready;
	const char *unmet;               /* the first condition that keeps it from being ready */
	const char *version, *schematic; /* NULL where it does not tell */
	struct names extensions;
	struct pairs prefixes;         /* "192.0.2.14/24" -> the MAC of its link, or "" */
	LIST(struct talos_disk) disks; /* those that could be installed on */
	const char *system_disk;
	LIST(struct talos_service) services;
};

/* A node, as its block in the talconfig or its rendered config describes it. */
struct talos_node {
	const char *hostname;
	struct names ips;      /* a block's ipAddress: where talosctl reaches it */
	struct names prefixes; /* its static addresses, with their lengths */
	struct names macs;     /* patterns */
	struct names patches;  /* a block's own, as written, without the @ */
	struct pairs disk;     /* a selector; a device is its "path" */
	const char *gateway, *vip, *schematic;
	const char *version, *kubernetes;
	bool control_plane, dhcp;
};

/* What an edit would do to the talconfig. Without an error or a diff, it is already so. */
struct talos_edit {
	const char *error;
	const char *digest; /* of the file before and after */
	struct names diff, notes;
};

/* The talconfig as it concerns one machine. It holds nothing secret. */
struct talconfig_fact {
	struct fact fact;
	const char *version, *kubernetes;
	LIST(struct talos_node) nodes;

	struct pairs asked; /* the want's values, which `edit` answers */
	struct talos_edit edit;

	struct {
		const char *path, *digest;
		const char *error; /* without this or a digest, there is no such file */
		bool ours;         /* its CA is the talosconfig's, and its cluster's name the talconfig's */
		struct talos_node node;
	} rendered;
};
