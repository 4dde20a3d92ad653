/* Services, their EndpointSlices, and NetworkPolicies. */
#include "core/facts/labels.h"
#include "platform/kube/objects.h"

/* A Service without a selector selects nothing. */
void *
object_service(const void *message)
{
	const Service *from = message;
	const Service__Spec *spec = OR_EMPTY(from->spec);
	const Selector labels = { .labels = spec->selector, .n_labels = spec->n_selector };
	struct kube_service *service = fact_new(struct kube_service);

	service->meta = object_meta(&service->fact, from->meta);
	service->pods = object_selector(&service->fact.pool, spec->n_selector ? &labels : NULL);
	return service;
}

/* With publishNotReadyAddresses every endpoint says `ready`, and only `serving` tells the truth. */
static bool
is_ready(const EndpointSlice__Conditions *conditions)
{
	return !conditions || (conditions->ready && conditions->serving && !conditions->terminating);
}

void *
object_endpoint_slice(const void *message)
{
	const EndpointSlice *from = message;
	struct endpoint_slice *slice = fact_new(struct endpoint_slice);
	struct meta meta = object_meta(&slice->fact, from->meta);
	const char *service = pairs_get(&meta.labels, "kubernetes.io/service-name");

	slice->fact.owner =
		service ? pool_printf(&slice->fact.pool, "%s/%s", str_or(meta.space, ""), service) : NULL;
	list_make(&slice->fact.pool, &slice->ready, from->n_endpoints);
	slice->ready.len = 0;
	EACH_OF (endpoint, from, endpoints) {
		if (is_ready(endpoint->conditions))
			slice->ready.at[slice->ready.len++] = str_hash(0, OR_EMPTY(endpoint->target)->uid);
	}
	return slice;
}

static void
add_selector(struct network_policy *policy, const Selector *from, bool far)
{
	struct pool scratch = { 0 }, *pool = &policy->fact.pool;
	struct selector selector = object_selector(&scratch, from);

	if (selector_has_key(&selector, TEMPLATE_HASH_LABEL))
		*(far ? list_add(pool, &policy->far) : list_add(pool, &policy->near)) =
			object_selector(pool, from);
	pool_fini(&scratch);
}

static void
add_peers(struct network_policy *policy, const NetworkPolicy__Rule *rule)
{
	EACH_OF (peer, rule, peers)
		add_selector(policy, peer->pods, peer->spaces);
}

void *
object_network_policy(const void *message)
{
	const NetworkPolicy *from = message;
	const NetworkPolicy__Spec *spec = OR_EMPTY(from->spec);
	struct network_policy *policy = fact_new(struct network_policy);

	policy->meta = object_meta(&policy->fact, from->meta);
	add_selector(policy, spec->pods, false);
	EACH_OF (rule, spec, ingress)
		add_peers(policy, rule);
	EACH_OF (rule, spec, egress)
		add_peers(policy, rule);
	return policy;
}
