/* Which RKE2 versions may join a cluster. */
#pragma once

#include "core/gates/gate.h"

enum {
	KUBELET_MINORS_BEHIND = 3,
};

/* A zeroed version is one that is not known. */
struct skew {
	struct version oldest, newest; /* among the API servers */
	struct version oldest_etcd;    /* among the members */
	struct version joiner_etcd;    /* where its etcd-image overrides that of its release */
};

/* The cluster as it stands, without its dead and powered-off machines and without `joiner`, if given. */
struct skew skew_observe(const struct context *context, const struct machine *joiner);
/* Counts one more API server. */
void skew_add_server(struct skew *skew, struct version version);
/* The oldest etcd that a release of RKE2 may carry, as far as the rule tells versions apart. */
struct version skew_etcd_of(struct version rke2);
/* The tag of the `etcd-image` that a new machine will join with, or zeros. */
struct version skew_pinned_etcd(const struct context *context, const struct machine *joiner);
/* MET, BROKEN or UNKNOWN for a node with these roles. One that replaces none may not bring a new version. */
enum verdict skew_check(const struct skew *skew, struct version version, unsigned roles, bool replaces,
                        struct reason *why);
