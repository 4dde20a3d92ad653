/* What the API server itself loses while a pod is down: admission webhooks and aggregated APIs. */
#pragma once

#include "core/cluster/context.h"

#define API_SERVICES "/apis/apiregistration.k8s.io/v1/apiservices"

/* The subjects of SOURCE_RESOURCES that hold one Service, and one Namespace. */
const char *service_subject(struct pool *pool, const char *space, const char *name);
const char *namespace_subject(struct pool *pool, const char *name);

/* What only this pod's workload serves. Each is a name, or NULL. */
struct served {
	const char *webhook; /* It fails closed on new pods. */
	bool checks_itself;  /* The pod's successor depends on that webhook, directly or through another. */
	const char *api;
};

struct served webhooks_served_by(const struct context *context, const struct pod *pod);
/* Whether all that decides `served.webhook` is fresh. If it is not, `why` says so. */
bool webhooks_are_read(const struct context *context, const struct pod *pod, struct reason *why);
void webhooks_subscribe(const struct context *context, struct subscriber *subscriber);
