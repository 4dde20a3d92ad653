#include "core/forecast/webhooks.h"

#include "base/str.h"
#include "core/cluster/services.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"

static const char *const subjects[] = { VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS };

struct pod_webhooks {
	const struct pod_webhook **at;
	size_t len;
};

const char *
namespace_subject(struct pool *pool, const char *name)
{
	return pool_printf(pool, "/api/v1/namespaces?fieldSelector=metadata.name%%3D%s", name);
}

/* Returns the webhooks whose Service is in this namespace, or all webhooks if `space` is NULL. */
static struct pod_webhooks
list_webhooks(const struct context *context, const char *space)
{
	struct pod_webhooks list = { 0 };

	for (size_t i = 0; i < COUNT(subjects); i++) {
		EACH_FACT (struct webhook_config, config,
		           feed_all(store_feed(context->store, SOURCE_WEBHOOKS, subjects[i]))) {
			EACH (webhook, &config->webhooks) {
				if (!space || str_eq(webhook->space, space))
					*list_add(context->pool, &list) = webhook;
			}
		}
	}
	return list;
}

static struct facts
api_services(const struct context *context)
{
	return feed_all(store_feed(context->store, SOURCE_RESOURCES, API_SERVICES));
}

static bool
is_only_backend(const struct context *context, const struct pod *pod, const char *name)
{
	const struct kube_service *service =
		feed_get_in(context_feed(context, SOURCE_SERVICES), pod->meta.space, name);

	return service && selector_matches(&service->pods, &pod->meta.labels) &&
	       !service_is_served_elsewhere(context, service, pod->fact.node);
}

static bool
checks(const struct context *context, const struct pod_webhook *webhook, const struct pod *pod)
{
	const char *name = pod->meta.space;
	const struct resource *space = feed_get(
		store_feed(context->store, SOURCE_RESOURCES, namespace_subject(context->pool, name)), name);

	return selector_matches(&webhook->pods, &pod->meta.labels) &&
	       (!space || selector_matches(&webhook->spaces, &space->meta.labels));
}

/* Two webhooks never come back if each has its only pod on this node and each checks the other's pods. */
static bool
checks_its_checker(const struct context *context, const struct pod_webhook *webhook, const struct pod *pod)
{
	EACH_FACT (struct pod, other, feed_on_node(context_feed(context, SOURCE_PODS), pod->fact.node)) {
		struct pod_webhooks theirs = list_webhooks(context, other->meta.space);

		EACH (their, &theirs) {
			if (pod_role(other) == POD_REPLICA && checks(context, webhook, other) &&
			    checks(context, *their, pod) &&
			    is_only_backend(context, other, (*their)->service) &&
			    replicas_of(context, other).ready == 1)
				return true;
		}
	}
	return false;
}

struct served
webhooks_served_by(const struct context *context, const struct pod *pod)
{
	struct pod_webhooks webhooks = list_webhooks(context, pod->meta.space);
	struct served served = { 0 };

	EACH (webhook, &webhooks) {
		if (!served.checks_itself && is_only_backend(context, pod, (*webhook)->service))
			served = (struct served){ (*webhook)->name,
				                  checks(context, *webhook, pod) ||
				                          checks_its_checker(context, *webhook, pod) };
	}
	EACH_FACT (struct resource, api, api_services(context)) {
		const char *service = pairs_get(&api->fields, "spec.service.name");

		if (service && str_eq(pairs_get(&api->fields, "spec.service.namespace"), pod->meta.space) &&
		    is_only_backend(context, pod, service))
			served.api = api->meta.name;
	}
	return served;
}

bool
webhooks_are_read(const struct context *context, const struct pod *pod, struct reason *why)
{
	struct pod_webhooks webhooks = list_webhooks(context, pod->meta.space);
	bool read = true;

	for (size_t i = 0; read && i < COUNT(subjects); i++)
		read = gate_need(context, SOURCE_WEBHOOKS, subjects[i], why);
	EACH (each, &webhooks) {
		const struct pod_webhook *webhook = *each;

		read = read && gate_need(context, SOURCE_SERVICES, NULL, why) &&
		       (!webhook->spaces.len ||
		        gate_need(context, SOURCE_RESOURCES, namespace_subject(context->pool, webhook->space),
		                  why));
	}
	return read;
}

void
webhooks_subscribe(const struct context *context, struct subscriber *subscriber)
{
	struct pod_webhooks webhooks = list_webhooks(context, NULL);

	for (size_t i = 0; i < COUNT(subjects); i++)
		subscribe(subscriber, SOURCE_WEBHOOKS, subjects[i]);
	EACH (webhook, &webhooks)
		subscribe(subscriber, SOURCE_RESOURCES, namespace_subject(context->pool, (*webhook)->space));
	subscribe(subscriber, SOURCE_RESOURCES, API_SERVICES);
}
