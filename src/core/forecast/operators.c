#include "core/forecast/operators.h"

#include "base/str.h"
#include "core/cluster/longhorn.h"
#include "core/cluster/pods.h"
#include "core/forecast/explain.h"

#define CNPG_CLUSTER "cnpg.io/cluster"

/* The copies are those of one volume or one database, apart from the copy that is being drained. */
struct copies {
	const struct model_node *cordoned; /* This node has a copy. A cordon by the window is preferred. */
	bool may_serve;                    /* Some copy is on an open node, or may be by then. */
};

/* `node` is NULL if it is not known where the copy will be. */
static void
add_copy(struct copies *copies, const struct model_node *node)
{
	if (!node || !node->present || !node->cordoned)
		copies->may_serve = true;
	else if (!copies->cordoned || node->cordoned_by_window)
		copies->cordoned = node;
}

static const char *
fix_for(const struct cluster_model *model, const struct model_node *cordoned)
{
	return cordoned->cordoned_by_window
	               ? "set drain.others to avoid"
	               : pool_printf(model->context->pool, "uncordon %s", cordoned->object->meta.name);
}

static bool
block_instance_manager(struct cluster_model *model, const struct budget *budget,
                       struct pod_placement *placement)
{
	const struct context *context = model->context;
	const char *here = model->draining->object->meta.name;

	/* The forecast of an evacuation answers for the replicas that stay. */
	if (model->draining->evacuated ||
	    !str_eq(longhorn_drain_policy(context), LONGHORN_DEFAULT_DRAIN_POLICY))
		return false;
	EACH (volume, &longhorn_of(context)->volumes) {
		struct copies copies = { 0 };
		bool holds_data = false;

		EACH (replica, &volume->replicas) {
			const struct node *node =
				feed_get(context_feed(context, SOURCE_NODES), replica->node);

			if (str_eq(replica->node, here))
				holds_data |= replica->built || replica->failed;
			else if (node && !replica->failed)
				add_copy(&copies, model_find_node(model, node));
		}
		if (!holds_data || copies.may_serve || !copies.cordoned)
			continue;
		placement_conclude(
			model, placement, POD_BLOCKED, fix_for(model, copies.cordoned),
			"Longhorn keeps budget %s while %s has other replicas only on cordoned nodes, "
			"such as %s",
			budget->fact.key, volume->name, copies.cordoned->object->meta.name);
		return true;
	}
	return false;
}

/* A standby on the node that is being drained starts again elsewhere, and can be promoted there. */
static bool
block_primary(struct cluster_model *model, const struct budget *budget, struct pod_placement *placement)
{
	const struct pod *primary = placement->pod;
	const char *cluster = pairs_get(&primary->meta.labels, CNPG_CLUSTER);
	struct copies copies = { 0 };

	EACH_FACT (struct pod, pod,
	           feed_owned_by(context_feed(model->context, SOURCE_PODS), primary->fact.owner)) {
		if (pod == primary || !pod_is_live(pod))
			continue;

		const struct model_node *node = model_pod_node(model, model_find_pod(model, pod));

		add_copy(&copies, node == model->draining ? NULL : node);
	}
	if (copies.may_serve || !copies.cordoned)
		return false;
	placement_conclude(model, placement, POD_BLOCKED, fix_for(model, copies.cordoned),
	                   "budget %s holds the primary of %s, and CloudNativePG promotes no standby on a "
	                   "cordoned node, such as %s",
	                   budget->fact.key, cluster, copies.cordoned->object->meta.name);
	return true;
}

bool
budget_is_longhorns(const struct budget *budget)
{
	return str_starts(budget->meta.name, "instance-manager-");
}

bool
operators_block(struct cluster_model *model, const struct budget *budget, struct pod_placement *placement)
{
	if (budget_is_longhorns(budget))
		return block_instance_manager(model, budget, placement);
	return pairs_get(&placement->pod->meta.labels, CNPG_CLUSTER) &&
	       str_ends(budget->meta.name, "-primary") && block_primary(model, budget, placement);
}
