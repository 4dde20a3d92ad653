/* These facts are about a Talos machine config. They hold nothing secret. Include core/facts/facts.h. */
#pragma once

/*
 * A selector is a struct pairs whose terms must all hold. Its keys are those of a diskSelector or a
 * deviceSelector. A device is its "path", and a CEL expression is its "match".
 */

enum link_role {
	LINK_SETTINGS, /* It only configures links that exist by other means. */
	LINK_ALIAS,
	LINK_BOND,
	LINK_BRIDGE,
	LINK_VRF,
	LINK_VLAN,
	LINK_VIRTUAL, /* It needs no hardware, as with a dummy or a WireGuard link. */
};

/* This is one entry of `machine.network.interfaces`, one of its VLANs, or one document about a link. */
struct link_config {
	enum link_role role;
	const char *name; /* It is the name that the entry defines, or NULL. */
	/* Talos names a v1alpha1 VLAN after a selected link, or shortens the name. It then only ends in this.
	 */
	const char *suffix;
	/* The entry rests on the links with these names, and on those that the selectors match. */
	struct names lower;
	LIST(struct pairs) selectors;
	struct names prefixes;
	struct names gateways; /* They are those of its default routes. */
	bool dhcp4, dhcp6;
	bool ignores_hostname; /* It takes none from DHCP. */
	bool has_own_mac;
	bool down; /* It is ignored, or is set not to come up. */
};

struct volume_config {
	const char *name;
	struct pairs disk;
	bool is_system; /* Talos does not finish booting without it. */
};

struct install_config {
	struct pairs disk; /* It is empty if the config installs nothing. */
	const char *image;
	const char *version; /* It is the image's tag, or NULL. */
	const char
		*schematic; /* It is NULL for an image that is neither Image Factory's nor the stock one. */
	bool secure_boot;
	bool unattended; /* An UnattendedInstallConfig says all this. */
	bool reboots;
	bool has_platform; /* The image is for a cloud or for cloud-init, which may configure the network. */
	bool kernel_names; /* With net.ifnames=0, the installed Talos calls its links eth0 and so on. */
};

/* This Image Factory schematic has no extensions, like the stock installer. */
#define STOCK_SCHEMATIC "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

struct machine_config {
	struct fact fact;
	const char *path;   /* It is NULL for a command's output. */
	const char *error;  /* Without this or a digest, there is no such file or nothing was printed. */
	const char *digest; /* The members below are set only with a digest. */

	const char *ca_pem, *cluster;
	bool ours; /* Its CA is the talosconfig's. */
	bool control_plane;
	const char *hostname; /* It is NULL where DHCP, the platform or Talos chooses one. */
	bool registers_fqdn;
	const char *kubernetes;
	struct install_config install;
	LIST(struct volume_config) volumes;
	bool builds_arrays; /* It makes disks that maintenance mode does not show. */

	LIST(struct link_config) links;
	bool default_dhcp; /* Each physical link that it leaves alone asks DHCP. */
	struct names vips;

	const char *newest_kind; /* Of its documents and their features, this needs the latest Talos. It may
	                            be NULL. */
	int newest_minor;        /* That is Talos 1.MINOR. */
	struct names unknown_kinds;
};
