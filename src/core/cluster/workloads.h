/* A workload is the pods of one controller, whatever its kind. */
#pragma once

#include "core/cluster/pods.h"

/* The gate that waits for workloads to come back. Its waiver also changes the forecast. */
#define GATE_WORKLOADS "workloads"

/*
 * A pod's controller, or the Deployment above its ReplicaSet. Another owner's ReplicaSets are workloads of
 * their own, since they may serve different Services, as in a blue-green rollout. All NULL without an owner.
 */
struct controller {
	const char *kind, *name, *uid;
};

struct controller pod_controller(const struct context *context, const struct pod *pod);
/* "Deployment/shop/web" or "Cluster/shop/pg"; NULL unless the pod is a replica. */
const char *pod_workload_name(const struct context *context, const struct pod *pod);
/* By such a name. NULL if it is gone, or of a kind that pitwall does not watch. */
const struct workload *workload_find(const struct context *context, const char *name);

/* How a workload stands. It is counted from the pods, since an owner's status lags behind an eviction. */
struct replicas {
	const char *name; /* "Deployment/shop/web" */
	const char *key;  /* "shop/web" */
	LIST(const struct pod *) pods;
	LIST(const struct workload *) sets; /* The ReplicaSets or the StatefulSet that make the pods. */
	int ready;
	int desired; /* INT_MAX where the kind does not tell, and 0 once the workload is being deleted. */
};

/* `uid` is the controller's, or NULL. */
struct replicas replicas_find(const struct context *context, const char *name, const char *uid);
/* The pod must be a replica. */
struct replicas replicas_of(const struct context *context, const struct pod *pod);
/* How many ready pods it had before the context's replacement moved any, as far as it still wants them. */
int replicas_needed(const struct context *context, const struct replicas *replicas);
/* How many pods it should have: what it desires, or what it needs where its kind does not tell. */
int replicas_expected(const struct context *context, const struct replicas *replicas);
/* It should have exactly one pod, and has no more. */
bool replicas_is_single(const struct context *context, const struct replicas *replicas);
/* Why one of its sets cannot make a pod, in the server's words; or NULL. */
const char *replicas_failure(const struct context *context, const struct replicas *replicas);
/* Why it lacks a ready pod. Sets `*blamed` to the pod at fault, or NULL. */
const char *replicas_trouble(const struct context *context, const struct replicas *replicas,
                             const struct pod **blamed);

/* Returns the latest warning about the object with this key, or NULL. With a `reason`, only such warnings
 * count. */
const struct event *event_latest(const struct context *context, const char *key, int64_t since_ms,
                                 const char *reason);

/* It is ready and not terminating, on a Node that exists and that the window has not taken out. */
bool pod_serves(const struct context *context, const struct pod *pod);
/* It is on a machine that the window has taken out, and can start elsewhere only once that Node is gone. */
bool pod_is_stranded(const struct context *context, const struct pod *pod);
/* The context's replacement has evicted from its workload. */
bool pod_was_moved(const struct context *context, const struct pod *pod);

/* Returns the workloads that have a pod on the node. `node` may be NULL. */
struct moved_list workloads_on_node(const struct context *context, const struct node *node);
