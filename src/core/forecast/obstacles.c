#include "core/forecast/obstacles.h"

#include "base/str.h"
#include "core/cluster/rook.h"
#include "core/cluster/workloads.h"
#include "core/forecast/admission.h"
#include "core/forecast/explain.h"

/* Rook makes no budget for fewer than three monitors, and a site may have turned its budgets off. */
static void
decide_rook(struct cluster_model *model, struct pod_placement *placement)
{
	const struct pod *pod = placement->pod;
	bool serves = rook_is_daemon(pod) && pod_serves(model->context, pod);
	bool monitor = rook_part(pod) == ROOK_MONITOR;
	struct rook_peers peers = serves ? rook_peers(model->context, pod) : (struct rook_peers){ 0 };
	int needed = monitor ? peers.all / 2 + 1 : 1;

	if (!serves || peers.ready_elsewhere >= needed) {
		placement_conclude(model, placement, POD_ENDS, NULL, "Rook ties it to this node");
		return;
	}

	bool for_now = peers.elsewhere >= needed;

	placement_conclude(model, placement, POD_BLOCKED,
	                   for_now   ? "wait for Ceph to recover"
	                   : monitor ? "raise mon.count in the CephCluster"
	                             : "add OSDs on other nodes",
	                   "Ceph needs %d ready %s%s on other nodes, and has %d", needed,
	                   monitor ? "monitor" : "OSD", str_plural((size_t)needed), peers.ready_elsewhere);
	placement->forecast.for_now = for_now;
}

/* A policy may judge the operator otherwise than the controller, so a waiver leaves only a warning. */
static bool
admission_decides(struct cluster_model *model, struct pod_placement *placement)
{
	const struct context *context = model->context;
	const struct admission *admission = pod_admission(context, placement->pod);

	if (!admission || !admission->refusal)
		return false;
	if (context_waives(context, GATE_DRAIN_FORECAST,
	                   context_machine_named(context, placement->pod->fact.node)))
		placement->forecast.warning =
			pool_printf(context->pool, "it may not start again: %s", admission->refusal);
	else
		placement_conclude(model, placement, POD_WILL_NOT_START,
		                   "repair that first, since the pod runs only until it is evicted", "%s",
		                   admission->refusal);
	return !placement->forecast.warning;
}

static bool
owner_decides(struct cluster_model *model, struct pod_placement *placement)
{
	const struct pod *pod = placement->pod;
	const struct workload *owner = pod_set(model->context, pod);
	const char *revision = pairs_get(&pod->meta.labels, "controller-revision-hash");
	const char *unretried = pod_unretried(model->context, pod);
	bool has_set =
		str_eq(pod->meta.owner_kind, "ReplicaSet") || str_eq(pod->meta.owner_kind, "StatefulSet");
	bool rolls_out = owner && owner->revision && revision && !str_eq(owner->revision, revision);

	if (pod->released)
		placement_conclude(model, placement, POD_ENDS, NULL, "it has left its ReplicaSet");
	else if (pod_drain_verdict(model->context, pod).unmanaged)
		placement_conclude(model, placement, POD_LOST,
		                   model->context->window->drain.force
		                           ? NULL
		                           : "give it an owner, or consent with drain.force",
		                   "it has no owner, so nothing recreates it");
	else if (unretried)
		placement_conclude(
			model, placement, POD_LOST,
			model->context->window->drain.force
				? NULL
				: "let it finish with drain.wait-for-jobs, or consent with drain.force",
			"%s", unretried);
	else if (pod_role(pod) == POD_BATCH)
		placement_conclude(model, placement, POD_INTERRUPTED,
		                   "set drain.wait-for-jobs to let it finish",
		                   "Job %s loses this run, and starts it again", pod->meta.owner_name);
	else if (rook_part(pod))
		decide_rook(model, placement);
	else if (pod_role(pod) == POD_OF_NODE || (has_set && (!owner || owner->meta.deleting)))
		placement_conclude(model, placement, POD_UNKNOWN, NULL,
		                   "whether and how it comes back is up to %s %s", pod->meta.owner_kind,
		                   pod->meta.owner_name);
	else if (owner && owner->pinned_to)
		placement_conclude(model, placement, POD_UNSCHEDULABLE, "remove nodeName from the template",
		                   "its template has nodeName %s, so it cannot move", owner->pinned_to);
	else if (owner && owner->gated)
		placement_conclude(model, placement, POD_UNKNOWN, NULL,
		                   "it comes back behind a scheduling gate, which something else must lift");
	else if (rolls_out)
		placement_conclude(model, placement, POD_UNKNOWN, "finish the rollout first",
		                   "it may come back from a newer template of %s", owner->fact.key);
	else if (pod->scheduling.unmodelled || placement->too_many_resources)
		placement_conclude(model, placement, POD_UNKNOWN, NULL, "the forecast does not model %s",
		                   str_or(pod->scheduling.unmodelled, "so many kinds of resource"));
	placement->forecast.is_churn = placement->forecast.outcome == POD_INTERRUPTED ||
	                               (rolls_out && placement->forecast.outcome == POD_UNKNOWN);
	return placement->forecast.reason;
}

bool
obstacles_decide(struct cluster_model *model, struct pod_placement *placement)
{
	if ((!placement->pod->released && admission_decides(model, placement)) ||
	    owner_decides(model, placement))
		return true;
	EACH (name, &placement->pod->claims) {
		const struct claim *claim = pod_claim(model->context, placement->pod, *name);

		if (!claim || claim->meta.deleting) {
			placement_conclude(model, placement, POD_WILL_NOT_START,
			                   "save its data, and make the claim again", "claim %s %s", *name,
			                   claim ? "is being deleted, and goes with the pod" : "is missing");
			return true;
		}
	}
	return false;
}

/* Returns another pod on the node that mounts the same ReadWriteOnce claim, or NULL. */
static const struct pod *
sharer_of(struct cluster_model *model, const struct pod_placement *placement, const struct claim *claim)
{
	if (claim_is_shareable(claim))
		return NULL;
	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(model->context, SOURCE_PODS), placement->pod->fact.node)) {
		if (pod != placement->pod && pod_is_live(pod) && str_eq(pod->meta.space, claim->meta.space) &&
		    names_has(&pod->claims, claim->meta.name))
			return pod;
	}
	return NULL;
}

void
obstacles_check_volumes(struct cluster_model *model, struct pod_placement *placement)
{
	EACH (name, &placement->pod->claims) {
		const struct claim *claim = pod_claim(model->context, placement->pod, *name);
		const struct volume *volume = claim_volume(model->context, claim);
		const struct pod *sharer =
			volume && !volume->local ? sharer_of(model, placement, claim) : NULL;

		if (!volume || str_eq(claim->meta.owner_kind, "Pod"))
			placement_conclude(
				model, placement, POD_UNKNOWN, NULL,
				"claim %s needs a new volume, and where that can be made is not modelled",
				*name);
		else if (sharer)
			placement_conclude(
				model, placement, POD_UNKNOWN, "keep them together with pod affinity",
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

/* Whether the pod is ready now, and will be ready after this drain. */
static bool
is_dependable(const struct cluster_model *model, const struct pod *pod)
{
	const struct pod_placement *placement = model_find_pod(model, pod)->placement;

	if (!placement || !placement->evicted)
		return pod->ready;
	return pod->ready &&
	       (placement->forecast.outcome == POD_BLOCKED || placement->forecast.outcome >= POD_RETURNS);
}

void
obstacles_check_ordinals(struct cluster_model *model, struct pod_placement *placement)
{
	const struct pod *pod = placement->pod;
	const struct workload *owner = pod_set(model->context, pod);

	if (!owner || !owner->ordered)
		return;
	EACH_FACT (struct pod, other,
	           feed_owned_by(context_feed(model->context, SOURCE_PODS), pod->fact.owner)) {
		if (ordinal_of(other) < ordinal_of(pod) && !is_dependable(model, other)) {
			placement_conclude(
				model, placement, POD_UNKNOWN, other->ready ? NULL : "repair that pod first",
				"its StatefulSet makes it again only once %s is ready", other->fact.key);
			return;
		}
	}
}
