/* This fact comes from a machine's power control. Include core/facts/facts.h. */
#pragma once

struct power {
	struct fact fact;
	enum answer on;        /* It is unknown while the machine is suspended or in between. */
	const char *state;     /* It is in the provider's words. */
	const char *uuid;      /* It is the pin, since it survives renames and moves. */
	const char *bios_uuid; /* The guest sees this UUID. */
	const char *question;  /* This question blocks the VM. */
	struct names macs, addresses;
	bool reports_addresses; /* It is false where the provider never can. */
	bool is_template;
	enum answer disk_uuids; /* It is disk.EnableUUID, which the vSphere CSI driver needs. */
	struct pairs shape;     /* These must not change on an old VM: "cpus", "memory", "networks"... */
	const char *booted;     /* It is opaque, and changes with each power-on. A migration may unset it. */
	bool lacks_tools; /* The VM runs without VMware Tools, so its guest cannot be asked to shut down. */
	struct names denied;          /* The user lacks these privileges to switch the machine. */
	const char *privileges_error; /* The provider would not tell the privileges, for this reason. */
};
