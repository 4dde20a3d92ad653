/*
 * If all the ready pods of a workload are on the draining node, the drain keeps the last of them until a
 * successor is ready. Where no successor can start first, the eviction is an outage.
 */
#include "core/forecast/outage.h"

#include "base/str.h"
#include "core/cluster/surge.h"
#include "core/cluster/workloads.h"
#include "core/forecast/affinity.h"
#include "core/forecast/explain.h"
#include "core/forecast/surge.h"
#include "core/forecast/webhooks.h"

static const struct pod_placement *
moving_placement(const struct cluster_model *model, const struct pod *pod)
{
	const struct pod_placement *placement = model_find_pod(model, pod)->placement;

	return placement && placement->moving ? placement : NULL;
}

static bool
keeps_serving(const struct cluster_model *model, const struct pod *pod)
{
	return pod_serves(model->context, pod) && !moving_placement(model, pod);
}

/* The search goes on where the last one ended, since the replicas before that have mostly moved. */
static bool
has_replica_elsewhere(const struct cluster_model *model, const struct pod *pod)
{
	struct facts replicas = feed_owned_by(context_feed(model->context, SOURCE_PODS), pod->fact.owner);
	unsigned *at =
		replicas.len ? &model_find_pod(model, (const struct pod *)replicas.at[0])->serving : NULL;

	for (size_t tried = 0; tried < replicas.len; tried++, *at = (unsigned)((*at + 1) % replicas.len)) {
		const struct pod *replica = (const struct pod *)replicas.at[*at];

		if (replica != pod && keeps_serving(model, replica))
			return true;
	}
	return false;
}

/* This is what the workload's other pods mean for its last ready pod. */
struct siblings {
	bool serves;               /* Some pod is ready, and stays. */
	bool leaves_ready;         /* Some pod is ready and leaves too, so its successor can be first. */
	bool may_become_ready;     /* Some pod is starting, is yet to be made, or is evicted too. */
	bool has_node;             /* Some pod that leaves may find a node. */
	const struct pod *failing; /* This pod fails, and is no older than the last ready pod. */
	const char *shared_claim;
};

/* Returns a claim that both pods have and that only one node can mount at a time, or NULL. */
static const char *
shared_claim(const struct context *context, const struct pod *pod, const struct pod *other)
{
	EACH (name, &pod->claims) {
		const struct claim *claim = pod_claim(context, pod, *name);

		if (claim && names_has(&other->claims, *name) && !claim_is_shareable(claim))
			return *name;
	}
	return NULL;
}

/* A pod that has no node today may get the machine that joins before this drain. */
static bool
is_failing(const struct cluster_model *model, const struct pod *pod)
{
	return pod_is_failing(model->context, pod) &&
	       (pod->fact.node || !model->newest || !model->newest->future);
}

/* Whoever waives `workloads` has given up on the pods that are missing. */
static int
expected_pods(const struct context *context, const struct replicas *replicas)
{
	return context_waives(context, GATE_WORKLOADS, NULL) ? 0 : replicas_expected(context, replicas);
}

static struct siblings
survey_siblings(const struct cluster_model *model, const struct pod_placement *placement,
                const struct replicas *replicas)
{
	const struct pod *last = placement->pod;
	struct siblings siblings = { .has_node = placement->forecast.outcome != POD_UNSCHEDULABLE &&
		                                 !placement->forecast.waits };
	int live = 1;

	EACH (each, &replicas->pods) {
		const struct pod *pod = *each;

		if (pod == last || !pod_is_live(pod))
			continue;

		const struct pod_placement *other = moving_placement(model, pod);
		bool evicted = other && other->evicted;

		live++;
		siblings.serves |= keeps_serving(model, pod);
		siblings.leaves_ready |= other && pod->ready;
		siblings.may_become_ready |= evicted || !is_failing(model, pod);
		siblings.has_node |= other && pod_forecast_finds_node(&other->forecast);
		siblings.shared_claim =
			str_or(siblings.shared_claim, shared_claim(model->context, last, pod));
		if (is_failing(model, pod) && pod->meta.created_ms >= last->meta.created_ms)
			siblings.failing = pod;
	}
	siblings.may_become_ready |= live < expected_pods(model->context, replicas);
	return siblings;
}

/* Whether the pod has affinity for its own replicas, and no other node that it may use is in their domain. */
static bool
leaves_as_a_group(struct cluster_model *model, struct pod_placement *placement)
{
	if (!placement->pod->scheduling.affinity.len || !affinity_selects_self(placement))
		return false;
	EACH (node, &model->nodes) {
		bool near = node->present && placement_filter(model, placement, node) == FILTER_PASSED;

		EACH (term, &placement->pod->scheduling.affinity) {
			const int *of_node = model_topology(model, term->topology_key)->of_node;

			near &= of_node[node->index] == of_node[model->draining->index];
		}
		if (near)
			return false;
	}
	return true;
}

/* Returns why no successor can be ready before the last ready pod goes, or NULL. */
static const char *
outage_cause(struct cluster_model *model, struct pod_placement *placement, const struct siblings *siblings,
             bool cannot_grow)
{
	if (siblings->shared_claim)
		return pool_printf(model->context->pool, "its pods share the ReadWriteOnce claim %s",
		                   siblings->shared_claim);
	if (!siblings->leaves_ready && (siblings->failing || cannot_grow || !siblings->may_become_ready))
		return "this is its only ready pod";
	if (!siblings->has_node)
		return "none of its pods has another node";
	return leaves_as_a_group(model, placement) ? "its pod affinity keeps its pods together" : NULL;
}

static void
check_api_server(struct cluster_model *model, struct pod_placement *placement)
{
	struct served served = webhooks_served_by(model->context, placement->pod);
	struct pod_forecast *entry = &placement->forecast;
	struct pool *pool = model->context->pool;

	if (served.checks_itself)
		placement_conclude(
			model, placement, POD_BLOCKED,
			"add a replica, or exempt its namespace from the webhook",
			"it alone serves the fail-closed webhook %s, without which no pod is made, not even "
			"its successor",
			served.webhook);
	else if (served.webhook)
		entry->warning =
			pool_printf(pool, "no pod that the webhook %s checks can be made until it is back",
		                    served.webhook);
	else if (served.api)
		entry->warning = pool_printf(pool, "the API %s is down until it is back", served.api);
}

static bool
is_spared_by_surge(struct cluster_model *model, struct pod_placement *placement,
                   const struct replicas *replicas)
{
	struct served served = webhooks_served_by(model->context, placement->pod);
	struct pool *pool = model->context->pool;
	const char *reason =
		served.webhook ? pool_printf(pool, "it is the only pod of the webhook %s", served.webhook)
		: served.api   ? pool_printf(pool, "it is the only pod of the API %s", served.api)
			       : pool_printf(pool, "%s would drop to zero", replicas->key);

	return placement->held
	               ? placement->forecast.surge != NULL
	               : !pod_forecast_refuses(&placement->forecast) && surge_plan(model, placement, reason);
}

void
outage_check(struct cluster_model *model, struct pod_placement *placement)
{
	const struct context *context = model->context;
	const struct pod *pod = placement->pod;

	if (pod_role(pod) != POD_REPLICA || !pod_serves(context, pod) || pod->released ||
	    has_replica_elsewhere(model, pod))
		return;

	struct replicas replicas = replicas_of(context, pod);
	struct siblings siblings = survey_siblings(model, placement, &replicas);
	const char *failure = replicas_failure(context, &replicas);
	const char *cause = siblings.serves || !replicas.desired
	                            ? NULL
	                            : outage_cause(model, placement, &siblings, failure);

	if (!cause || (!failure && !siblings.failing && is_spared_by_surge(model, placement, &replicas)))
		return;
	placement->forecast.surge = NULL;
	placement->forecast.drops = replicas.key;
	placement->forecast.outage = placement->forecast.waits ? "it waits for its node" : cause;
	placement->forecast.may_stay_down = !siblings.has_node && !placement->forecast.waits;
	if (pod_forecast_refuses(&placement->forecast))
		return;
	if (!failure && context->window->drain.surge != SURGE_NEVER && pod_surge_has_failed(context, pod))
		failure = "none did in its surge";
	if (siblings.failing)
		failure = pool_printf(context->pool, "its newer pod %s is failing (%s)",
		                      siblings.failing->meta.name,
		                      str_or(siblings.failing->trouble, "not ready"));
	if (failure)
		placement_conclude(model, placement, POD_BLOCKED, "repair the workload first",
		                   "its successor may never start, since %s", failure);
	else
		check_api_server(model, placement);
	placement->forecast.may_stay_down |= pod_forecast_refuses(&placement->forecast);
}
