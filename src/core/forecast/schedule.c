#include "core/forecast/schedule.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/affinity.h"
#include "core/forecast/explain.h"
#include "core/forecast/packing.h"
#include "core/forecast/search.h"
#include "core/forecast/spread.h"

struct cycle {
	struct cluster_model *model;
	struct pod_placement *placement;
	bool *near;       /* A pod that stays in the node's domain meets the pod's affinity. */
	bool *old_domain; /* A pod on the draining node would meet the pod's affinity. */
	bool *contested;  /* A conflicting pod may come into the node's domain. */
	LIST(struct spread_counts) spreads;
};

static bool *
new_flags(const struct cycle *cycle, size_t count)
{
	return pool_alloc(&cycle->model->scratch, count);
}

static void
filter_out(struct cycle *cycle, struct model_node *node, enum filter filter)
{
	if (placement_filter(cycle->model, cycle->placement, node) > filter)
		cycle->placement->fits[node->index].filter = filter;
}

/*
 * Pods with affinity only for each other are bound to the old node's domain until the last has gone, and may
 * then start anywhere. The first replica can count on that, unless a budget keeps another replica behind or
 * a later wave may take the room while the first waits.
 */
static bool
starts_anew(struct cluster_model *model, const struct pod_placement *placement)
{
	return !model->waves && (!placement->next_replica || !pod_budget(model->context, placement->pod));
}

/*
 * Whether the budget never lets all of such a group be away at once, so that the group cannot leave its
 * domain.
 */
static bool
is_bound_to_domain(const struct pod_placement *placement)
{
	bool bound = placement->max_unavailable &&
	             placement->affinity_targets.len >= (size_t)placement->max_unavailable;

	EACH (match, &placement->affinity_targets) {
		const struct pod_placement *other = match->other->placement;

		bound &= match->sure && other && other->evicted && other->max_unavailable &&
		         str_eq(other->pod->fact.owner, placement->pod->fact.owner);
	}
	return bound && affinity_selects_self(placement);
}

/* Returns the node that an affinity target is certainly on when the pod is scheduled, or NULL. */
static const struct model_node *
target_node(const struct cluster_model *model, const struct pod_placement *placement,
            const struct pod_match *match)
{
	const struct pod_placement *other = match->other->placement;
	const struct model_node *node = match_node(model, match);

	if (match->sure && other && other->evicted &&
	    (!other->moving || placement_leaves_behind(placement, other)))
		return model->draining;
	return node == model->draining ? NULL : node;
}

/* The scheduler overlooks an affinity target on a node that has none of the terms' topology keys. */
static bool
is_in_a_domain(struct cluster_model *model, const struct pod_placement *placement,
               const struct model_node *node)
{
	EACH (term, &placement->pod->scheduling.affinity) {
		if (node && model_topology(model, term->topology_key)->of_node[node->index] >= 0)
			return true;
	}
	return false;
}

static void
filter_by_affinity(struct cycle *cycle)
{
	struct cluster_model *model = cycle->model;
	struct pod_placement *placement = cycle->placement;
	bool bound = is_bound_to_domain(placement) && is_in_a_domain(model, placement, model->draining);
	/* A ReplicaSet's new pod can have its affinity met by the terminating pod that it replaces. */
	bool may_stay_in_domain =
		bound || (affinity_selects_self(placement) && placement_overlaps(placement));
	/* The first pod of a group with affinity only for itself may go anywhere. */
	bool may_start_group = !bound && affinity_selects_self(placement), first = may_start_group;

	EACH (match, &placement->affinity_targets) {
		const struct pod_placement *other = match->other->placement;

		may_start_group &= !is_in_a_domain(model, placement, match_node(model, match));
		first &= other && other->rank && placement_precedes(placement, other);
	}
	placement->starts_group = first && starts_anew(model, placement);
	cycle->near = memset(new_flags(cycle, model->nodes.len), true, model->nodes.len);
	cycle->old_domain = memset(new_flags(cycle, model->nodes.len), true, model->nodes.len);
	EACH (term, &placement->pod->scheduling.affinity) {
		const struct topology *topology = model_topology(model, term->topology_key);
		bool *surely = new_flags(cycle, topology->domains),
		     *perhaps = new_flags(cycle, topology->domains);

		EACH (match, &placement->affinity_targets) {
			const struct model_node *node = target_node(model, placement, match);

			if (!bound)
				match_mark_domains(model, match, topology, perhaps);
			if (node && topology->of_node[node->index] >= 0)
				surely[topology->of_node[node->index]] = true;
		}
		EACH (node, &model->nodes) {
			int domain = topology->of_node[node->index];
			bool old_domain = domain >= 0 && domain == topology->of_node[model->draining->index];

			cycle->old_domain[node->index] &= old_domain;
			cycle->near[node->index] &=
				domain >= 0 && (surely[domain] || (old_domain && (first || bound)) ||
			                        placement->starts_group);
			if (domain < 0 ||
			    !(may_start_group || perhaps[domain] || (old_domain && may_stay_in_domain)))
				filter_out(cycle, node, FILTER_POD_AFFINITY);
		}
	}
}

static void
find_contested(struct cycle *cycle)
{
	struct cluster_model *model = cycle->model;

	cycle->contested = new_flags(cycle, model->nodes.len);
	for (size_t i = 0; i < model->topologies.len; i++) {
		const struct topology *topology = model->topologies.at[i];
		bool *domains = new_flags(cycle, topology->domains), any = false;

		EACH (match, &cycle->placement->conflicts) {
			if (match->topology == topology)
				any |= match_mark_domains(model, match, topology, domains);
		}
		for (size_t s = 0; any && s < model->nodes.len; s++)
			cycle->contested[s] |= topology->of_node[s] >= 0 && domains[topology->of_node[s]];
	}
}

static void
filter_by_spread(struct cycle *cycle, size_t constraint)
{
	struct cluster_model *model = cycle->model;
	struct spread_counts *counts = list_add(&model->scratch, &cycle->spreads);

	*counts = spread_count(model, cycle->placement, constraint);

	bool *domains = new_flags(cycle, counts->topology->domains);

	EACH (node, &model->nodes) {
		if (node->present && spread_admits(counts, node) == ANSWER_NO)
			filter_out(cycle, node, FILTER_SPREAD);
		else if (placement_filter(model, cycle->placement, node) == FILTER_PASSED)
			domains[counts->topology->of_node[node->index]] = true;
	}
	/* The replicas before this one have used up the skew, wherever they went. */
	if (cycle->placement->rank && spread_capacity(counts, domains) <= cycle->placement->rank) {
		EACH (node, &model->nodes) {
			if (placement_filter(model, cycle->placement, node) == FILTER_PASSED)
				filter_out(cycle, node, FILTER_SPREAD);
		}
	}
}

/* Whether only the other moving pods, or the spread constraint `except`, could keep the pod off the node. */
static bool
is_candidate(const struct cycle *cycle, struct model_node *node, const struct spread_counts *except)
{
	if (node->uncertain || placement_filter(cycle->model, cycle->placement, node) != FILTER_PASSED)
		return false;
	EACH (taint, &node->possible_taints) {
		if (!scheduling_tolerates(&cycle->placement->pod->scheduling, taint))
			return false;
	}
	EACH (counts, &cycle->spreads) {
		if (counts != except && spread_admits(counts, node) != ANSWER_YES)
			return false;
	}
	return true;
}

static bool
is_near(const struct cycle *cycle, const struct model_node *node)
{
	return !cycle->near || cycle->near[node->index];
}

static bool
is_safe(const struct cycle *cycle, struct model_node *node, const struct spread_counts *except)
{
	return !(cycle->contested && cycle->contested[node->index]) && is_candidate(cycle, node, except) &&
	       packing_leaves_room(cycle->model, cycle->placement, node);
}

static struct model_node *
find_safe_node(const struct cycle *cycle)
{
	struct model_node *newest = cycle->model->newest;

	if (newest && is_near(cycle, newest) && is_safe(cycle, newest, NULL))
		return newest;
	EACH (node, &cycle->model->nodes) {
		if (is_near(cycle, node) && is_safe(cycle, node, NULL))
			return node;
	}
	return NULL;
}

static bool
has_safe_domain(const struct cycle *cycle)
{
	EACH (counts, &cycle->spreads) {
		bool *domains = new_flags(cycle, counts->topology->domains);

		EACH (node, &cycle->model->nodes) {
			if (is_near(cycle, node) && is_safe(cycle, node, counts))
				domains[counts->topology->of_node[node->index]] = true;
		}
		if (spread_admits_one_of(counts, domains))
			return true;
	}
	return false;
}

/*
 * Whether the leader, or a pod that the leader follows, may be unable to go first. This pod may have spent
 * their shared budget, or the leader may start a group that a later wave keeps in the old domain.
 */
static bool
may_lag(const struct cluster_model *model, const struct pod_placement *placement,
        const struct pod_placement *leader)
{
	const struct budget *budget = pod_budget(model->context, placement->pod);

	for (; leader && leader->moving; leader = leader->leader) {
		if ((leader->starts_group && model->waves) ||
		    (budget && !placement_precedes(leader, placement) &&
		     pod_budget(model->context, leader->pod) == budget))
			return true;
	}
	return false;
}

/* Returns an affinity target that is sure of a node and has room near every node that it may get, or NULL. */
static const struct pod_placement *
find_leader(const struct cycle *cycle)
{
	struct cluster_model *model = cycle->model;
	const struct scheduling *rules = &cycle->placement->pod->scheduling;

	if (!cycle->placement->affinity_targets.len)
		return NULL;

	/* With several terms, only the leader's own node is sure to meet them all. */
	const struct topology *topology =
		model_topology(model, rules->affinity.len == 1 ? rules->affinity.at->topology_key : NULL);
	bool *safe = new_flags(cycle, topology->domains);

	EACH (node, &model->nodes) {
		if (topology->of_node[node->index] >= 0 && is_safe(cycle, node, NULL))
			safe[topology->of_node[node->index]] = true;
	}
	EACH (match, &cycle->placement->affinity_targets) {
		struct pod_placement *leader = match->other->placement;
		bool follows = match->sure && leader && !leader->pending && !leader->gone &&
		               (leader->moving ? leader->forecast.outcome == POD_MOVES : leader->displaced);

		for (size_t i = 0; follows && i < model->nodes.len; i++)
			follows = !placement_may_be_on(model, leader, &model->nodes.at[i]) ||
			          (topology->of_node[i] >= 0 && safe[topology->of_node[i]]);
		if (follows && !may_lag(model, cycle->placement, leader))
			return leader;
	}
	return NULL;
}

static bool
is_safe_in_old_domain(const struct cycle *cycle)
{
	for (size_t i = 0; cycle->old_domain && i < cycle->model->nodes.len; i++) {
		if (cycle->old_domain[i] && is_safe(cycle, &cycle->model->nodes.at[i], NULL))
			return true;
	}
	return false;
}

/*
 * A conflicting pod excludes both its old domain and its new one while it terminates. A later wave does not
 * wait for that to end.
 */
static bool
may_conflict_twice(const struct cycle *cycle, const struct model_node *node)
{
	const struct cluster_model *model = cycle->model;

	for (size_t i = 0; model->waves && i < cycle->placement->conflicts.len; i++) {
		const struct pod_match *match = &cycle->placement->conflicts.at[i];
		int domain = match->topology->of_node[node->index];

		if (match->other->placement && placement_overlaps(match->other->placement) && domain >= 0 &&
		    domain == match->topology->of_node[model->draining->index])
			return true;
	}
	return false;
}

static void
conclude_by_count(const struct cycle *cycle)
{
	struct cluster_model *model = cycle->model;
	struct pod_placement *placement = cycle->placement;
	bool *candidates = new_flags(cycle, model->nodes.len);
	const struct model_node *possible = NULL;
	size_t candidate_count = 0;

	EACH (node, &model->nodes) {
		candidates[node->index] = is_near(cycle, node) && is_candidate(cycle, node, NULL) &&
		                          !may_conflict_twice(cycle, node);
		candidate_count += candidates[node->index];
		if (placement_filter(model, placement, node) == FILTER_PASSED)
			possible = node;
	}
	placement->candidates = candidates;
	if (!possible)
		explain_unschedulable(model, placement);
	else if (candidate_count && (packing_leaves_one_of(model, placement, candidates, false) ||
	                             search_leaves_one_of(model, placement, candidates)))
		placement_conclude(model, placement, POD_MOVES, NULL,
		                   "a node has room for it, wherever the others go");
	else
		explain_unknown(model, placement, possible);
}

void
schedule_pod(struct cluster_model *model, struct pod_placement *placement)
{
	struct cycle cycle = { model, placement };
	const struct scheduling *rules = &placement->pod->scheduling;

	if (rules->affinity.len)
		filter_by_affinity(&cycle);
	for (size_t i = 0; i < rules->spreads.len; i++)
		filter_by_spread(&cycle, i);
	if (placement->conflicts.len)
		find_contested(&cycle);

	const struct model_node *node = find_safe_node(&cycle);

	placement->leader = node ? NULL : find_leader(&cycle);
	if (node)
		placement_conclude(model, placement, POD_MOVES, NULL, "%s has room for it",
		                   node->object->meta.name);
	else if (placement->leader)
		placement_conclude(model, placement, POD_MOVES, NULL, "it follows %s",
		                   placement->leader->pod->fact.key);
	else if (has_safe_domain(&cycle))
		placement_conclude(model, placement, POD_MOVES, NULL,
		                   "its topology spread leaves a node with room for it");
	else
		conclude_by_count(&cycle);
	placement->can_go_first = placement->forecast.outcome == POD_UNKNOWN && is_safe_in_old_domain(&cycle);
}
