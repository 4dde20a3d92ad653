#include "core/cluster/services.h"

#include "core/cluster/workloads.h"
#include "core/facts/labels.h"

struct services
pod_services(const struct context *context, const struct pod *pod)
{
	struct services services = { 0 };

	EACH_FACT (struct kube_service, service,
	           feed_in_space(context_feed(context, SOURCE_SERVICES), pod->meta.space)) {
		if (selector_matches(&service->pods, &pod->meta.labels))
			*list_add(context->pool, &services) = service;
	}
	return services;
}

struct names
node_services(const struct context *context, const struct node *node)
{
	struct names keys = { 0 };

	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(context, SOURCE_PODS), node ? node->meta.name : NULL)) {
		struct services services = pod->ready ? pod_services(context, pod) : (struct services){ 0 };

		EACH (service, &services)
			names_add_once(context->pool, &keys, (*service)->fact.key);
	}
	return keys;
}

bool
service_has_endpoint(const struct context *context, const char *key, const struct pod *pod)
{
	uint64_t wanted = pod ? str_hash(0, pod->meta.uid) : 0;

	EACH_FACT (struct endpoint_slice, slice, feed_owned_by(context_feed(context, SOURCE_SLICES), key)) {
		EACH (endpoint, &slice->ready) {
			if (!pod || *endpoint == wanted)
				return true;
		}
	}
	return false;
}

bool
service_is_served_elsewhere(const struct context *context, const struct kube_service *service,
                            const char *node)
{
	EACH_FACT (struct pod, pod, feed_in_space(context_feed(context, SOURCE_PODS), service->meta.space)) {
		if (!str_eq(pod->fact.node, node) && selector_matches(&service->pods, &pod->meta.labels) &&
		    pod_serves(context, pod))
			return true;
	}
	return false;
}
