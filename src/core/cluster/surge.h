/*
 * A surge starts a pod's successor before the pod is evicted. It releases the pod, by taking away the label
 * pod-template-hash: the ReplicaSet then makes another, while Services and budgets still select the old one.
 */
#pragma once

#include "core/cluster/context.h"

/* A restored pod's surge had failed if the effect has this basis. */
#define SURGE_FAILED "failed"

struct surge_obstacle {
	const char *text; /* It is NULL if the pod can have a surge. */
	bool unread;      /* The facts that would tell are not there yet. */
};

/* Judges all but whether there is a node and a quota for the second pod. */
struct surge_obstacle surge_obstacle(const struct context *context, const struct pod *pod);
/* Tells whether the replacement has tried a surge of the pod, and no successor came of it. */
bool pod_surge_has_failed(const struct context *context, const struct pod *pod);
/* Returns the Deployment above the pod, or NULL. */
const struct workload *pod_deployment(const struct context *context, const struct pod *pod);
/* Returns how many pods beyond its replicas the Deployment allows. */
int deployment_max_surge(const struct workload *deployment);
/* Subscribes to the rights that a surge on these nodes needs. */
void surge_subscribe(const struct context *context, const struct names *nodes, struct subscriber *subscriber);
