/* These facts are about talhelper's talconfig. Include core/facts/facts.h. */
#pragma once

#include "base/ip.h"

enum talos_identifier_kind {
	TALOS_MAC, /* It selects a link, and may be a pattern. */
	TALOS_DISK,
	TALOS_ADDRESS,
	TALOS_ROUTE,  /* It is a route's gateway, source or destination. */
	TALOS_UNIQUE, /* No two machines may share it, as with a private key. The value is a hash. */
};

/* This is a value in a block that belongs to one machine, apart from its hostname and install disk. */
struct talos_identifier {
	enum talos_identifier_kind kind;
	const char *value;   /* A variable that is unset or encrypted stays in it, as ${name}. */
	const char *written; /* This is the value with its variables left in. Only this may be shown. */
	const char *place;   /* It is a path such as "networkInterfaces[1].addresses[0]". */
	const char *field;   /* A disk is named by its "serial", "wwid", "uuid" or "path". */
	const char *length;  /* An address has a length such as "/24", or "". */
	const char *file;    /* It stands in this patch file, which no other block lists. */
	int link;            /* This counts the block's interfaces from 1. It is 0 outside them. */
	bool on_main_link;   /* That interface has the node's own address. */
	bool shared;         /* Another block has the same value for the same use. */
	bool partial;        /* It is only a part of the disk's field. */
};

/* This is a node, as its block in the talconfig describes it. */
struct talos_node {
	const char *hostname;
	struct names ips;      /* They are a block's ipAddress, where talosctl reaches the node. */
	struct names prefixes; /* These are its static addresses, with their lengths. */
	struct names macs;     /* These are patterns. */
	struct names patches;  /* They are a block's own, as written, without the @. */
	struct pairs disk;     /* It is a selector, in which a device is the "path". */
	const char *gateway, *vip, *schematic;
	bool control_plane, dhcp;
	LIST(struct talos_identifier) identifiers;
	int typicality; /* It rises with each setting that a block of its role shares, and falls with any
	                   other. */
};

static inline bool
talos_node_has_address(const struct talos_node *node, const char *address)
{
	return ip_is_among(address, &node->ips) || ip_is_among(address, &node->prefixes);
}

/* This is what an edit would do to the talconfig. Without an error or a diff, the file is already so. */
struct talos_edit {
	const char *error;
	const char *digest; /* It covers the file before and after the edit. */
	struct names diff, notes;
	struct names unverified;   /* These things could not be carried over to a new block. */
	const char *removal_error; /* It says why the predecessor's block could not be removed afterwards. */
};

/* This is the talconfig as it concerns one machine. It holds nothing secret. */
struct talconfig_fact {
	struct fact fact;
	const char *version, *kubernetes;
	LIST(struct talos_node) nodes;

	struct talos_edit edit; /* It answers the subscription's values. */
};
