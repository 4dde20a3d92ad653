/*
 * A workload whose ready pods are all on the node that is drained. The drain keeps the last of them until a
 * successor is ready. Where no successor can start first, that is an outage, and the forecast names it.
 */
#include "base/str.h"
#include "core/cluster/workloads.h"
#include "core/forecast/webhooks.h"
#include "core/forecast/world.h"

static const struct trip *
leaving_trip(const struct world *world, const struct pod *pod)
{
	const struct trip *trip = world_tenant(world, pod)->trip;

	return trip && trip->moving ? trip : NULL;
}

static bool
keeps_serving(const struct world *world, const struct pod *pod)
{
	return pod_serves(world->context, pod) && !leaving_trip(world, pod);
}

/* The first few pods settle this for a large workload, which spares listing them all. */
static bool
has_twin_elsewhere(const struct world *world, const struct pod *pod)
{
	EACH_FACT (struct pod, twin,
	           feed_owned_by(context_feed(world->context, SOURCE_PODS), pod->fact.owner)) {
		if (twin != pod && keeps_serving(world, twin))
			return true;
	}
	return false;
}

/* The workload's other pods, as they bear on the last ready one. */
struct siblings {
	bool serves;               /* One is ready, and stays. */
	bool leaves_ready;         /* One is ready and leaves too, so its successor can come first. */
	bool may_become_ready;     /* One is starting, is yet to be made, or is evicted and made again. */
	bool has_node;             /* Some pod that leaves may find a node. */
	const struct pod *failing; /* One that is no older than the last ready pod. */
	const char *shared_claim;
};

/* A claim of the pod's that only one node can have at a time, and that the other pod has too; or NULL. */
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
is_failing(const struct world *world, const struct pod *pod)
{
	return pod_is_failing(world->context, pod) &&
	       (pod->fact.node || !world->newest || !world->newest->future);
}

/* Whoever waives `workloads` has given up on the pods that are missing. */
static int
expected_pods(const struct context *context, const struct replicas *replicas)
{
	return context_waives(context, GATE_WORKLOADS, NULL) ? 0 : replicas_expected(context, replicas);
}

static struct siblings
survey_siblings(const struct world *world, const struct trip *trip, const struct replicas *replicas)
{
	const struct pod *last = trip->pod;
	struct siblings siblings = { .has_node = trip->pod_forecast.outcome != POD_UNSCHEDULABLE };
	int live = 1;

	EACH (each, &replicas->pods) {
		const struct pod *pod = *each;

		if (pod == last || !pod_is_live(pod))
			continue;

		const struct trip *other = leaving_trip(world, pod);
		bool evicted = other && other->resident;

		live++;
		siblings.serves |= keeps_serving(world, pod);
		siblings.leaves_ready |= other && pod->ready;
		siblings.may_become_ready |= evicted || !is_failing(world, pod);
		siblings.has_node |= other && other->pod_forecast.outcome > POD_UNSCHEDULABLE;
		siblings.shared_claim =
			str_or(siblings.shared_claim, shared_claim(world->context, last, pod));
		if (is_failing(world, pod) && pod->meta.created_ms >= last->meta.created_ms)
			siblings.failing = pod;
	}
	siblings.may_become_ready |= live < expected_pods(world->context, replicas);
	return siblings;
}

/* Its pod affinity seeks its own kind, and no other node that it may use is near enough to this one. */
static bool
leaves_as_a_group(struct world *world, struct trip *trip)
{
	if (!trip->pod->placement.affinity.len || !trip_seeks_itself(trip))
		return false;
	EACH (site, &world->sites) {
		bool near = site->present && trip_bar(world, trip, site) == BAR_NONE;

		EACH (term, &trip->pod->placement.affinity) {
			const int *of_site = world_topology(world, term->topology_key)->of_site;

			near &= of_site[site->index] == of_site[world->leaving->index];
		}
		if (near)
			return false;
	}
	return true;
}

/* Why no successor can be ready before the last ready pod goes, or NULL. */
static const char *
outage_cause(struct world *world, struct trip *trip, const struct siblings *siblings, bool cannot_grow)
{
	if (siblings->shared_claim)
		return pool_printf(world->context->pool, "its pods share the ReadWriteOnce claim %s",
		                   siblings->shared_claim);
	if (!siblings->leaves_ready && (siblings->failing || cannot_grow || !siblings->may_become_ready))
		return "this is its only ready pod";
	if (!siblings->has_node)
		return "none of its pods has another node";
	return leaves_as_a_group(world, trip) ? "its pod affinity keeps its pods together" : NULL;
}

static void
weigh_api_server(struct world *world, struct trip *trip)
{
	struct served served = webhooks_served_by(world->context, trip->pod);
	struct pod_forecast *pod_forecast = &trip->pod_forecast;
	struct pool *pool = world->context->pool;

	if (served.checks_itself)
		trip_conclude(
			world, trip, POD_BLOCKED, "add a replica, or exempt its namespace from the webhook",
			"it alone serves the fail-closed webhook %s, without which no pod is made, not even "
			"its successor",
			served.webhook);
	else if (served.webhook)
		pod_forecast->warning =
			pool_printf(pool, "no pod that the webhook %s checks can be made until it is back",
		                    served.webhook);
	else if (served.api)
		pod_forecast->warning = pool_printf(pool, "the API %s is down until it is back", served.api);
}

void
last_pod_weigh(struct world *world, struct trip *trip)
{
	const struct context *context = world->context;
	const struct pod *pod = trip->pod;

	if (pod_role(pod) != POD_REPLICA || !pod_serves(context, pod) || has_twin_elsewhere(world, pod))
		return;

	struct replicas replicas = replicas_of(context, pod);
	struct siblings siblings = survey_siblings(world, trip, &replicas);
	const char *failure = replicas_failure(context, &replicas);
	const char *cause =
		siblings.serves || !replicas.desired ? NULL : outage_cause(world, trip, &siblings, failure);

	if (!cause)
		return;
	trip->pod_forecast.drops = replicas.key;
	trip->pod_forecast.outage = cause;
	trip->pod_forecast.may_stay_down = !siblings.has_node;
	if (pod_forecast_refuses(&trip->pod_forecast))
		return;
	if (siblings.failing)
		failure = pool_printf(context->pool, "its newer pod %s is failing (%s)",
		                      siblings.failing->meta.name,
		                      str_or(siblings.failing->trouble, "not ready"));
	if (failure)
		trip_conclude(world, trip, POD_BLOCKED, "mend the workload first",
		              "its successor may never start, since %s", failure);
	else
		weigh_api_server(world, trip);
	trip->pod_forecast.may_stay_down |= pod_forecast_refuses(&trip->pod_forecast);
}
