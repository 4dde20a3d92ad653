/* What decides a pod's fate before the scheduler is asked, or where its answer would not be the last word. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/forecast/world.h"

static bool
decided_by_owner(struct world *world, struct trip *trip)
{
	const struct pod *pod = trip->pod;
	const struct workload *owner = pod_set(world->context, pod);
	const char *revision = pairs_get(&pod->meta.labels, "controller-revision-hash");
	const char *unretried = pod_unretried(world->context, pod);
	bool has_set =
		str_eq(pod->meta.owner_kind, "ReplicaSet") || str_eq(pod->meta.owner_kind, "StatefulSet");

	if (pod_drain_verdict(world->context, pod).unmanaged)
		trip_conclude(world, trip, POD_LOST,
		              world->context->window->drain.force
		                      ? NULL
		                      : "give it an owner, or consent with drain.force",
		              "it has no owner, so nothing recreates it");
	else if (unretried)
		trip_conclude(world, trip, POD_LOST,
		              world->context->window->drain.force
		                      ? NULL
		                      : "let it finish with drain.wait-for-jobs, or consent with drain.force",
		              "%s", unretried);
	else if (pod_role(pod) == POD_BATCH)
		trip_conclude(world, trip, POD_INTERRUPTED, "set drain.wait-for-jobs to let it finish",
		              "Job %s loses this run, and starts it again", pod->meta.owner_name);
	else if (pod_role(pod) == POD_OF_NODE || (has_set && (!owner || owner->meta.deleting)))
		trip_conclude(world, trip, POD_UNKNOWN, NULL, "whether and how it comes back is up to %s %s",
		              pod->meta.owner_kind, pod->meta.owner_name);
	else if (owner && owner->pinned_to)
		trip_conclude(world, trip, POD_UNSCHEDULABLE, "remove nodeName from the template",
		              "its template has nodeName %s, so it cannot move", owner->pinned_to);
	else if (owner && owner->gated)
		trip_conclude(world, trip, POD_UNKNOWN, NULL,
		              "it comes back behind a scheduling gate, which something else must lift");
	else if (owner && owner->revision && revision && !str_eq(owner->revision, revision))
		trip_conclude(world, trip, POD_UNKNOWN, "finish the rollout first",
		              "it may come back from a newer template of %s", owner->fact.key);
	else if (pod->placement.unmodelled || trip->overflows)
		trip_conclude(world, trip, POD_UNKNOWN, NULL, "the forecast does not model %s",
		              str_or(pod->placement.unmodelled, "so many kinds of resource"));
	return trip->pod_forecast.reason;
}

bool
obstacle_decides(struct world *world, struct trip *trip)
{
	if (decided_by_owner(world, trip))
		return true;
	EACH (name, &trip->pod->claims) {
		const struct claim *claim = pod_claim(world->context, trip->pod, *name);

		if (!claim || claim->meta.deleting) {
			trip_conclude(world, trip, POD_UNSCHEDULABLE,
			              "save its data, and make the claim again", "claim %s %s", *name,
			              claim ? "is being deleted, and goes with the pod" : "is missing");
			return true;
		}
	}
	return false;
}

bool
claim_is_shareable(const struct claim *claim)
{
	return names_has(&claim->access_modes, "ReadWriteMany") ||
	       names_has(&claim->access_modes, "ReadOnlyMany");
}

/* Another pod that holds the same claim, and so the volume, on a node of its own choosing; or NULL. */
static const struct pod *
sharer_of(struct world *world, const struct trip *trip, const struct claim *claim)
{
	if (claim_is_shareable(claim))
		return NULL;
	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(world->context, SOURCE_PODS), trip->pod->fact.node)) {
		if (pod != trip->pod && pod_is_live(pod) && str_eq(pod->meta.space, claim->meta.space) &&
		    names_has(&pod->claims, claim->meta.name))
			return pod;
	}
	return NULL;
}

void
obstacle_qualifies(struct world *world, struct trip *trip)
{
	EACH (name, &trip->pod->claims) {
		const struct claim *claim = pod_claim(world->context, trip->pod, *name);
		const struct volume *volume = claim_volume(world->context, claim);
		const struct pod *sharer = volume && !volume->local ? sharer_of(world, trip, claim) : NULL;

		if (!volume || str_eq(claim->meta.owner_kind, "Pod"))
			trip_conclude(
				world, trip, POD_UNKNOWN, NULL,
				"claim %s needs a new volume, and where that can be made is not modelled",
				*name);
		else if (sharer)
			trip_conclude(world, trip, POD_UNKNOWN, "keep them together with pod affinity",
			              "it shares the ReadWriteOnce claim %s with %s, and starts only on the "
			              "same node",
			              *name, sharer->fact.key);
	}
}

static long
ordinal_of(const struct pod *pod)
{
	const char *dash = strrchr(pod->meta.name, '-');

	return dash ? strtol(dash + 1, NULL, 10) : 0;
}

/* It is ready, and will be again after this drain. */
static bool
is_dependable(const struct world *world, const struct pod *pod)
{
	const struct trip *trip = world_tenant(world, pod)->trip;

	if (!trip || !trip->resident)
		return pod->ready;
	return pod->ready &&
	       (trip->pod_forecast.outcome == POD_BLOCKED || trip->pod_forecast.outcome >= POD_RETURNS);
}

void
obstacle_in_line(struct world *world, struct trip *trip)
{
	const struct pod *pod = trip->pod;
	const struct workload *owner = pod_set(world->context, pod);

	if (!owner || !owner->ordered)
		return;
	EACH_FACT (struct pod, other,
	           feed_owned_by(context_feed(world->context, SOURCE_PODS), pod->fact.owner)) {
		if (ordinal_of(other) < ordinal_of(pod) && !is_dependable(world, other)) {
			trip_conclude(world, trip, POD_UNKNOWN, other->ready ? NULL : "mend that pod first",
			              "its StatefulSet makes it again only once %s is ready",
			              other->fact.key);
			return;
		}
	}
}
