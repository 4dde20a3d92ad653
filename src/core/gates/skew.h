/* The skew decides which versions may join a cluster. */
#pragma once

#include "core/cluster/context.h"

enum {
	KUBELET_MINORS_BEHIND = 3,
};

/* A zeroed version is one that is not known. */
struct skew {
	struct version oldest, newest; /* They are the extremes among the API servers. */
	struct version oldest_etcd;    /* It is the oldest among the members. */
	struct version joiner_etcd;    /* It is set where an etcd-image overrides the joiner's release. */
	bool applies_charts;           /* A server that joins applies its release's charts for all. */
	struct version (*etcd_of)(struct version release); /* It is the distribution's, and may be NULL. */
};

/* Returns what is known of the joiner alone, with no server counted yet. `joiner` may be NULL. */
struct skew skew_for(const struct context *context, const struct machine *joiner);
/*
 * Returns the version of etcd that the joiner would bring with this release, or zeros if that is not known.
 */
struct version skew_etcd_of(const struct skew *skew, struct version version);
/*
 * Returns the cluster as it stands, without its dead and powered-off machines and without `joiner`, if given.
 */
struct skew skew_observe(const struct context *context, const struct machine *joiner);
/* Counts one more API server. */
void skew_add_server(struct skew *skew, struct version version);
/* Returns DOUBTFUL for a server that upgrades the charts. A node that replaces none may not bring a new
 * version. */
enum verdict skew_check(const struct skew *skew, struct version version, unsigned roles, bool replaces,
                        struct reason *why);
