/* Gates, the drain and the panes share these questions about pods. */
#pragma once

#include "core/cluster/context.h"

/* A role is what a pod is to its owner, which decides what takes its place after an eviction. */
enum pod_role {
	POD_OWNERLESS,
	POD_OF_NODE, /* It serves its own node, as a DaemonSet's pod does, and is not made elsewhere. */
	POD_BATCH,   /* It runs to an end, as a Job's pod does. */
	POD_REPLICA, /* Its controller, of whatever kind, keeps it running. */
};

/* This is what a drain does with a pod, by kubectl's filters. */
struct drain_verdict {
	bool stays;     /* The pod is a live DaemonSet's, or a mirror pod. */
	bool empty_dir; /* The pod is unfinished, and its emptyDir data would be lost. */
	bool unmanaged; /* The pod is unfinished, and has no owner or a DaemonSet that is gone. */
};

enum pod_role pod_role(const struct pod *pod);
/* Tells whether the pod is one of those that pitwall starts to try a node. */
bool pod_is_canary(const struct pod *pod);
bool pod_is_critical(const struct context *context, const struct pod *pod);
bool workload_is_critical(const struct context *context, const struct workload *workload);

bool pod_is_finished(const struct pod *pod);
/* A finished pod is not unready. */
bool pod_is_unready(const struct pod *pod);
/* Tells whether the pod is neither finished nor terminating. */
bool pod_is_live(const struct pod *pod);
/* Tells whether the pod is unready for a cause that waiting does not mend, such as a crash loop. */
bool pod_is_failing(const struct context *context, const struct pod *pod);

struct drain_verdict pod_drain_verdict(const struct context *context, const struct pod *pod);
/* Tells whether the pod's template names its node, so that an eviction would only bring it back there. */
bool pod_is_pinned(const struct context *context, const struct pod *pod);
/* Returns why a batch pod's work would not be done again after an eviction, or NULL. */
const char *pod_unretried(const struct context *context, const struct pod *pod);
/* Tells whether it is a running batch pod, and the window has the drain wait for those. */
bool pod_is_awaited(const struct context *context, const struct pod *pod);
/* Tells whether the pod could be scheduled back onto a cordoned node. */
bool pod_tolerates_cordon(const struct pod *pod);

/* Returns the ReplicaSet or StatefulSet that makes the pod, or NULL. */
const struct workload *pod_set(const struct context *context, const struct pod *pod);
/* Returns the first budget that selects the pod, or NULL. */
const struct budget *pod_budget(const struct context *context, const struct pod *pod);
/* Each returns NULL if there is none. `claim` may be NULL. */
const struct claim *pod_claim(const struct context *context, const struct pod *pod, const char *name);
const struct volume *claim_volume(const struct context *context, const struct claim *claim);
/* Tells whether pods on several nodes can mount the claim at once. */
bool claim_is_shareable(const struct claim *claim);
