/* The files that read a Talos machine share this header. */
#pragma once

#include "platform/talos/talos.h"

/* These are the queries of a host's batch. */
enum {
	MACHINE_STATUS,
	EXTENSIONS,
	BRIEFLY, /* A node that is neither named in the window nor a peer is asked only what comes before. */
	SYSTEM = BRIEFLY,
	LINKS,
	ADDRESSES,
	ROUTES,
	HOSTNAME,
	DISKS,
	SYSTEM_DISK,
	CLOCK,
	SECURITY,
	RELEASE,
	VERSION,
	IN_MAINTENANCE, /* Maintenance mode answers only what comes before. */
	SERVICES = IN_MAINTENANCE,
	VOLUMES,
	OPERATORS,
	INSTALL,
	QUERY_COUNT,
};

/* Returns a copy of a resource's text, or NULL where that is absent or empty. */
const char *host_field(struct host *host, const struct yaml *resource, const char *key);
void host_read_network(struct host *host, struct talos_host *talos, const struct response *responses);
void host_read_disks(struct host *host, struct talos_host *talos, const struct response *responses);
