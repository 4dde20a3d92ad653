/* Questions about pods that gates, the drain and the panes share. */
#pragma once

#include "core/cluster/context.h"

/* What a drain does with a pod, by kubectl's filters. */
struct drain_verdict {
	bool stays;     /* a live DaemonSet's, or a mirror pod */
	bool empty_dir; /* unfinished, and its emptyDir data would be lost */
	bool unmanaged; /* unfinished, and nothing would make it again: no owner, or a DaemonSet that is gone
	                 */
};

/* What a pod is to its owner, which decides what takes its place after an eviction. */
enum pod_role {
	POD_OWNERLESS,
	POD_OF_NODE, /* It serves its own node, as a DaemonSet's pod does, and is not made elsewhere. */
	POD_BATCH,   /* It runs to an end, as a Job's pod does. */
	POD_REPLICA, /* Its controller, of whatever kind, keeps it running. */
};

enum pod_role pod_role(const struct pod *pod);
struct drain_verdict pod_drain_verdict(const struct context *context, const struct pod *pod);
bool pod_is_finished(const struct pod *pod);
bool pod_is_critical(const struct context *context, const struct pod *pod);
/* It is a running batch pod, and the window has the drain wait for those. */
bool pod_is_awaited(const struct context *context, const struct pod *pod);
/* It would be scheduled back onto a cordoned node. */
bool pod_tolerates_cordon(const struct pod *pod);
/* The first budget that selects it, or NULL. */
const struct budget *pod_budget(const struct context *context, const struct pod *pod);
/* It is neither finished nor terminating. */
bool pod_is_live(const struct pod *pod);
/* It is unready for a cause that waiting does not mend, such as a crash loop or a missing image. */
bool pod_is_failing(const struct context *context, const struct pod *pod);
/* The ReplicaSet or StatefulSet that makes it, or NULL. */
const struct workload *pod_set(const struct context *context, const struct pod *pod);
/* Its template names the node that it is on, so an eviction would only bring it back there. */
bool pod_is_pinned(const struct context *context, const struct pod *pod);
/* Why a batch pod's work would not be done again after an eviction, or NULL. */
const char *pod_unretried(const struct context *context, const struct pod *pod);
bool workload_is_critical(const struct context *context, const struct workload *workload);
/* Each gives NULL if there is none. `claim` may be NULL. */
const struct claim *pod_claim(const struct context *context, const struct pod *pod, const char *name);
const struct volume *claim_volume(const struct context *context, const struct claim *claim);

/* Whether the pod belongs to a run of the CronJob with this name, in the pod's own namespace. */
bool pod_is_of_cronjob(const struct pod *pod, const char *name);
/* Whether the pod is one of those that pitwall starts to try a node. */
bool pod_is_canary(const struct pod *pod);
