/* This is a model of Longhorn's replica scheduler. Only evacuation.c uses it. */
#pragma once

#include "core/cluster/longhorn.h"

/* A storage node is a copy of a Longhorn Node, or a machine that will have one. */
struct storage_node {
	struct longhorn_node longhorn;
	bool present, cordoned, cordoned_by_window;
};

/* The nodes hold one replica each of a volume, complete or not. A node may be listed twice. */
struct storage_nodes {
	struct storage_node **at;
	size_t len;
};

struct replica_scheduler {
	const struct context *context;
	struct storage_nodes nodes;

	/* The rest are Longhorn's settings. */
	bool shares_nodes, shares_zones;
	bool untagged_nodes, untagged_disks; /* A volume without a selector may use one that has tags. */
	bool heeds_cordons;
	double overprovisioning, minimal_available; /* These are fractions of a disk. */
};

struct replica_placement {
	struct storage_node *node; /* It is NULL if the replica has nowhere to go. */
	const char *reason, *fix;  /* These two are set only then. */
};

/* The scheduler starts with the Longhorn Nodes that exist. It lives in the context's pool. */
struct replica_scheduler replica_scheduler_make(const struct context *context);
/* Adds a copy of a Longhorn Node. */
struct storage_node *replica_scheduler_add(struct replica_scheduler *scheduler,
                                           const struct longhorn_node *node);
/* Returns the node of this name that is present, or NULL. */
struct storage_node *replica_scheduler_find(const struct replica_scheduler *scheduler, const char *name);
/* Says how to get a cordoned node out of the way. */
const char *replica_cordon_fix(struct pool *pool, const struct storage_node *node);
/* Places one more replica of the volume, takes its room, and adds its node to `holders`. */
struct replica_placement replica_schedule(struct replica_scheduler *scheduler,
                                          const struct longhorn_volume *volume,
                                          struct storage_nodes *holders);
