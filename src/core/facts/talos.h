/* These facts are about a Talos machine. Include core/facts/facts.h. */
#pragma once

struct talos_disk {
	const char *path, *serial, *wwid, *model, *uuid, *modalias, *bus_path, *transport;
	struct names symlinks;
	int64_t size_bytes;
	bool rotational, readonly, cdrom;
};

/* This is a physical link. */
struct talos_link {
	const char *name;
	const char *mac; /* It is the permanent address, which a bond does not change. */
	const char *bus_path, *driver, *pci_id;
	struct names other_names; /* These are its alias and its alternative names. */
	const char *present_mac;  /* A bond or a config may have given it this address. */
	bool has_carrier;
};

struct talos_volume {
	const char *id;   /* It is a name such as "EPHEMERAL" or "u-data". */
	const char *disk; /* It is NULL for a directory, and for a volume that is not provisioned. */
	bool is_directory;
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
	struct names gateways; /* They are those of the main table's default routes. */
	struct names vips;     /* It would announce these. */
	LIST(struct talos_link) links;
	struct names logical_links;          /* These are its bonds, bridges, VLANs and dummies. */
	LIST(struct talos_disk) disks;       /* Talos could be installed on these. */
	LIST(struct talos_disk) other_disks; /* These are read-only, or have no transport. */
	const char *system_disk;
	LIST(struct talos_volume) volumes;
	enum answer secure_boot;
	const char *install_phase, *install_error; /* Only an unattended install has these. */
	LIST(struct talos_service) services;
};
