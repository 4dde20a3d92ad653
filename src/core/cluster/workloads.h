/* A workload is the pods of one controller, whatever its kind. */
#pragma once

#include "core/cluster/pods.h"

/* A waiver of either gate also changes the forecast. */
#define GATE_WORKLOADS "workloads"
#define GATE_DRAIN_FORECAST "drain-forecast"

/* Returns a name such as "Deployment/shop/web" or "Cluster/shop/pg", or NULL unless the pod is a replica. */
const char *pod_workload_name(const struct context *context, const struct pod *pod);
/* Finds a workload by such a name. Returns NULL if it is gone, or of a kind that pitwall does not watch. */
const struct workload *workload_find(const struct context *context, const char *name);

/* This is how a workload stands. It is counted from the pods, since an owner's status lags an eviction. */
struct replicas {
	const char *name; /* It is a name such as "Deployment/shop/web". */
	const char *key;  /* It is a key such as "shop/web". */
	LIST(const struct pod *) pods;
	LIST(const struct workload *) sets; /* These ReplicaSets, or this StatefulSet, make the pods. */
	int ready;
	/* It is INT_MAX where the kind does not tell, and 0 once the workload is being deleted. */
	int desired;
};

/* `uid` is the controller's, or NULL. */
struct replicas replicas_find(const struct context *context, const char *name, const char *uid);
/* The pod must be a replica. */
struct replicas replicas_of(const struct context *context, const struct pod *pod);
/* Returns how many ready pods it had before the replacement moved any, as far as it still desires them. */
int replicas_needed(const struct context *context, const struct replicas *replicas);
/* Returns how many pods it should have: what it desires, or what it needs where its kind does not tell. */
int replicas_expected(const struct context *context, const struct replicas *replicas);
/* Tells whether the workload should have exactly one pod, and has no more. */
bool replicas_is_single(const struct context *context, const struct replicas *replicas);
/* Returns why one of its sets cannot make a pod, in the server's words; or NULL. */
const char *replicas_failure(const struct context *context, const struct replicas *replicas);
/* Returns why it lacks a ready pod. Sets `*blamed` to the pod at fault, or NULL. */
const char *replicas_trouble(const struct context *context, const struct replicas *replicas,
                             const struct pod **blamed);

/* Returns the latest warning about the object with this key, or NULL. A `reason` narrows the search. */
const struct event *event_latest(const struct context *context, const char *key, int64_t since_ms,
                                 const char *reason);

/* Tells whether the pod is ready and not terminating, on a Node that exists and has not been taken out. */
bool pod_serves(const struct context *context, const struct pod *pod);
/* Tells whether the pod's machine has been taken out, so that it can move only once that Node is gone. */
bool pod_is_stranded(const struct context *context, const struct pod *pod);
/* Tells whether the context's replacement has evicted from the pod's workload. */
bool pod_was_moved(const struct context *context, const struct pod *pod);

/* Returns the workloads that have a pod on the node. `node` may be NULL. */
struct moved_list workloads_on_node(const struct context *context, const struct node *node);
