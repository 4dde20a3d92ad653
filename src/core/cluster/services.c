#include "core/cluster/services.h"

#include "core/cluster/workloads.h"
#include "core/facts/labels.h"

static bool
slice_lists(const struct endpoint_slice *slice, const struct pod *pod)
{
	uint64_t wanted = str_hash(0, pod->meta.uid);

	EACH (endpoint, &slice->ready) {
		if (*endpoint == wanted)
			return true;
	}
	return false;
}

/* The slices are asked, since a Service may have no selector, or one that no controller acts on. */
struct services
pod_services(const struct context *context, const struct pod *pod)
{
	struct services services = { 0 };

	EACH_FACT (struct endpoint_slice, slice,
	           feed_in_space(context_feed(context, SOURCE_SLICES), pod->meta.space)) {
		const struct kube_service *service =
			slice->fact.owner && slice_lists(slice, pod)
				? feed_get(context_feed(context, SOURCE_SERVICES), slice->fact.owner)
				: NULL;

		EACH (known, &services)
			service = *known == service ? NULL : service;
		if (service)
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
		struct services services = pod_services(context, pod);

		EACH (service, &services)
			names_add_once(context->pool, &keys, (*service)->fact.key);
	}
	return keys;
}

bool
service_has_endpoint(const struct context *context, const char *key, const struct pod *pod)
{
	EACH_FACT (struct endpoint_slice, slice, feed_owned_by(context_feed(context, SOURCE_SLICES), key)) {
		if (pod ? slice_lists(slice, pod) : slice->ready.len)
			return true;
	}
	return false;
}

bool
service_outlasts(const struct context *context, const char *key, const struct names *uids)
{
	EACH_FACT (struct endpoint_slice, slice, feed_owned_by(context_feed(context, SOURCE_SLICES), key)) {
		EACH (endpoint, &slice->ready) {
			bool goes = false;

			EACH (uid, uids)
				goes |= *endpoint == str_hash(0, *uid);
			if (!goes)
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
