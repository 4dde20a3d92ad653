/* Rook gives each of these pods a Deployment that selects one host, so none of them can move. */
#pragma once

#include "core/cluster/context.h"

enum rook_part {
	ROOK_NONE,
	ROOK_HELPER, /* It is a crash collector or an exporter, which serves the Ceph daemons of its node. */
	ROOK_OSD,
	ROOK_MONITOR,
};

/* Returns ROOK_NONE for a pod that is not tied to a host, as a portable OSD's is not. */
enum rook_part rook_part(const struct pod *pod);
/* Tells whether the pod is an OSD or a monitor that is tied to a host. */
bool rook_is_daemon(const struct pod *pod);
/* Returns Ceph's own name for a daemon, such as "osd.0" or "mon.a". */
const char *rook_daemon_name(const struct context *context, const struct pod *pod);

/* Tells whether the pod cannot run because its Node is gone, or is a successor's that lacks its disks. */
bool rook_is_left_over(const struct context *context, const struct pod *pod);
/* Tells whether the pod is left over, or waits for a node of the window that is cordoned or taken out. */
bool rook_is_without_node(const struct context *context, const struct pod *pod);
/* Tells whether the pod is an OSD or a monitor whose data is on this node, even if it does not run now. */
bool rook_has_data_on(const struct context *context, const struct pod *pod, const struct node *node);

/* These count the daemons of one kind in one Ceph cluster, whether they are tied to a host or not. */
struct rook_peers {
	int all;
	int elsewhere, ready_elsewhere;
};

/* "Elsewhere" is on any other node than the daemon's own. */
struct rook_peers rook_peers(const struct context *context, const struct pod *daemon);
/* Returns the work that the left-over OSDs need, or NULL. */
const char *rook_follow_up(const struct context *context);
