/*
 * Admission webhooks and aggregated APIs are served by pods, so the API server loses them while those are
 * down.
 */
#pragma once

#include "core/cluster/context.h"

#define API_SERVICES "/apis/apiregistration.k8s.io/v1/apiservices"

/* Returns the subject of SOURCE_RESOURCES that holds one Namespace. */
const char *namespace_subject(struct pool *pool, const char *name);

/* This names what only one pod's workload serves. Each name may be NULL. */
struct served {
	const char *webhook; /* This webhook fails closed on new pods. */
	bool checks_itself;  /* The pod's successor depends on that webhook, directly or through another. */
	const char *api;
};

struct served webhooks_served_by(const struct context *context, const struct pod *pod);
/* Whether every fact that decides `served.webhook` is fresh. If one is not, `why` names it. */
bool webhooks_are_read(const struct context *context, const struct pod *pod, struct reason *why);
void webhooks_subscribe(const struct context *context, struct subscriber *subscriber);
