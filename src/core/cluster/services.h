/* These tell which Services a pod is behind, and whether those have ready endpoints. */
#pragma once

#include "core/cluster/context.h"

struct services {
	const struct kube_service **at;
	size_t len;
};

/* Returns the Services that have the pod as a ready endpoint. */
struct services pod_services(const struct context *context, const struct pod *pod);
/* Returns the keys of the Services that have a ready endpoint on the node. `node` may be NULL. */
struct names node_services(const struct context *context, const struct node *node);
/* Tells whether the Service with this key has the pod as a ready endpoint, or with NULL any at all. */
bool service_has_endpoint(const struct context *context, const char *key, const struct pod *pod);
/* Tells whether the Service has a ready endpoint besides the pods with these UIDs. */
bool service_outlasts(const struct context *context, const char *key, const struct names *uids);
/* Tells whether the Service selects a serving pod on any node but this one, which may be NULL. */
bool service_is_served_elsewhere(const struct context *context, const struct kube_service *service,
                                 const char *node);
