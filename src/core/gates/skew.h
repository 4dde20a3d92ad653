/* Which versions may join a cluster. */
#pragma once

#include "core/cluster/context.h"

enum {
	KUBELET_MINORS_BEHIND = 3,
};

/* A zeroed version is one that is not known. */
struct skew {
	struct version oldest, newest; /* among the API servers */
	struct version oldest_etcd;    /* among the members */
	struct version joiner_etcd;    /* where its etcd-image overrides that of its release */
	struct version (*etcd_of)(struct version release); /* It is the distribution's, and may be NULL. */
};

/* What is known of the joiner alone, with no server counted yet. `joiner` may be NULL. */
struct skew skew_for(const struct context *context, const struct machine *joiner);
/* The version of etcd that the joiner would bring with this release, or zeros if that is not known. */
struct version skew_etcd_of(const struct skew *skew, struct version version);
/* The cluster as it stands, without its dead and powered-off machines and without `joiner`, if given. */
struct skew skew_observe(const struct context *context, const struct machine *joiner);
/* Counts one more API server. */
void skew_add_server(struct skew *skew, struct version version);
/* MET, BROKEN or UNKNOWN for a node with these roles. One that replaces none may not bring a new version. */
enum verdict skew_check(const struct skew *skew, struct version version, unsigned roles, bool replaces,
                        struct reason *why);
