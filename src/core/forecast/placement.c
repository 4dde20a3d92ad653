#include "core/forecast/placement.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/affinity.h"

struct pod_placement *
placement_of(struct cluster_model *model, struct model_pod *model_pod)
{
	struct pod_placement *placement = model_pod->placement;

	if (placement)
		return placement;
	placement = model_pod->placement = pool_alloc(&model->pool, sizeof(*placement));
	placement->model_pod = model_pod;
	placement->pod = model_pod->pod;
	placement->too_many_resources = !model_add_requests(model, placement->pod, &placement->requests);
	placement->tolerates_cordon = pod_tolerates_cordon(placement->pod);
	placement->may_be_on = pool_alloc(&model->pool, model->nodes.len);
	placement->static_filters = pool_alloc(&model->pool, model->nodes.len);
	placement->filters = pool_alloc(&model->pool, model->nodes.len);
	EACH (name, &placement->pod->claims) {
		const struct claim *claim = pod_claim(model->context, placement->pod, *name);
		const struct volume *volume = claim_volume(model->context, claim);

		/* An ephemeral volume ends with its pod, and the next one's is made anew. */
		if (volume && !str_eq(claim->meta.owner_kind, "Pod"))
			*list_add(&model->pool, &placement->volumes) = volume;
	}
	return placement;
}

void
placement_start(struct cluster_model *model, struct pod_placement *placement)
{
	placement->moving = true;
	placement->next_replica = NULL;
	placement->rank = placement->wave_from_last = placement->max_unavailable = 0;
	placement->in_conflict = NULL;
	placement->leader = NULL;
	placement->starts_group = placement->can_go_first = false;
	placement->forecast = placement->budget_wait = placement->held =
		(struct pod_forecast){ .pod = placement->pod };
	memset(placement->filters, FILTER_NOT_RUN, model->nodes.len);
}

/* Old volumes tell their zones by a label, as "a__b". A node without the label takes any. */
static bool
in_zone(const struct volume *volume, const struct node *object, const char *topic)
{
	static const char *const spaces[] = { "topology.kubernetes.io", "failure-domain.beta.kubernetes.io" };
	const char *zones = NULL, *zone = NULL;
	char all[LINE_SIZE], one[NAME_SIZE];

	for (size_t i = 0; i < COUNT(spaces) && volume->meta.labels.len; i++) {
		str_set(one, "%s/%s", spaces[i], topic);
		zones = str_or(zones, pairs_get(&volume->meta.labels, one));
		zone = str_or(zone, pairs_get(&object->meta.labels, one));
	}
	if (!zones || !zone)
		return true;
	str_set(all, "__%s__", zones);
	str_set(one, "__%s__", zone);
	return strstr(all, one);
}

bool
volume_reaches(const struct volume *volume, const struct model_node *node)
{
	/* A machine that takes over a name does not take over the disks. */
	if (volume->local && volume->node_terms.len && node->future)
		return false;
	return terms_match(&volume->node_terms, node->object) && in_zone(volume, node->object, "zone") &&
	       in_zone(volume, node->object, "region");
}

static enum filter
run_static_filters(const struct pod_placement *placement, const struct model_node *node)
{
	EACH (volume, &placement->volumes) {
		if (!volume_reaches(*volume, node))
			return FILTER_VOLUME;
	}
	if (!scheduling_selects(&placement->pod->scheduling, node->object))
		return FILTER_NODE_AFFINITY;
	EACH (taint, &node->taints) {
		if (!scheduling_tolerates(&placement->pod->scheduling, taint))
			return FILTER_TAINT;
	}
	return FILTER_PASSED;
}

int
placement_lacks(struct cluster_model *model, const struct pod_placement *placement, struct model_node *node)
{
	const struct node_usage *usage = model_node_usage(model, node);

	EACH_RESOURCE (r, model) {
		if (placement->requests.of[r] &&
		    usage->requested.of[r] - usage->terminating.of[r] + placement->requests.of[r] >
		            model_node_allocatable(model, node, r))
			return (int)r;
	}
	return -1;
}

static bool
is_in_conflict(struct cluster_model *model, struct pod_placement *placement, const struct model_node *node)
{
	if (!placement->conflicts.len)
		return false;
	if (placement->in_conflict)
		return placement->in_conflict[node->index];
	placement->in_conflict = pool_alloc(&model->scratch, model->nodes.len);
	EACH (topology, &model->topologies) {
		const int *of_node = (*topology)->of_node;
		bool *taken = NULL;

		EACH (match, &placement->conflicts) {
			const struct model_node *held =
				match->topology == *topology ? match_node(model, match) : NULL;

			if (!held || of_node[held->index] < 0)
				continue;
			taken = taken ? taken : pool_alloc(&model->scratch, (*topology)->domains);
			taken[of_node[held->index]] = true;
		}
		for (size_t i = 0; taken && i < model->nodes.len; i++)
			placement->in_conflict[i] |= of_node[i] >= 0 && taken[of_node[i]];
	}
	return placement->in_conflict[node->index];
}

enum filter
placement_run_filters(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	if (!placement->static_filters[node->index])
		placement->static_filters[node->index] = run_static_filters(placement, node);
	if (placement->static_filters[node->index] != FILTER_PASSED)
		return placement->static_filters[node->index];
	if (placement_lacks(model, placement, node) >= 0)
		return FILTER_RESOURCES;
	if (is_in_conflict(model, placement, node))
		return FILTER_CONFLICT;
	if (!node->present)
		return FILTER_ABSENT;
	return node == model->draining || (node->cordoned && !placement->tolerates_cordon) ? FILTER_CORDON
	                                                                                   : FILTER_PASSED;
}

bool
placement_precedes(const struct pod_placement *placement, const struct pod_placement *other)
{
	if (!other->moving || !other->evicted || !placement->evicted)
		return false;
	if (other->wave_from_last != placement->wave_from_last)
		return other->wave_from_last &&
		       (!placement->wave_from_last || other->wave_from_last < placement->wave_from_last);
	return placement->next_replica && other->rank > placement->rank &&
	       str_eq(other->pod->fact.owner, placement->pod->fact.owner);
}

bool
placement_leaves_behind(const struct pod_placement *placement, const struct pod_placement *other)
{
	return other->wave_from_last != placement->wave_from_last && placement_precedes(placement, other) &&
	       !other->pod->meta.deleting;
}

bool
placement_overlaps(const struct pod_placement *placement)
{
	return placement->evicted && str_eq(placement->pod->meta.owner_kind, "ReplicaSet");
}

/*
 * Returns the first node from `i` on that is among `nodes` and has the wanted flag, or the number of nodes.
 * Each drain asks this for every pod that has moved before, so it looks at eight nodes at a time.
 */
static size_t
next_node(const struct cluster_model *model, size_t i, const bool *nodes, const bool *flags, bool wanted)
{
	for (uint64_t among, set; i + sizeof(set) <= model->nodes.len; i += sizeof(set)) {
		memcpy(&among, nodes + i, sizeof(among));
		memcpy(&set, flags + i, sizeof(set));
		if (among & (wanted ? set : ~set))
			break;
	}
	while (i < model->nodes.len && !(nodes[i] && flags[i] == wanted))
		i++;
	return i;
}

/* Returns the first node from `i` on that has the wanted flag and passes the filters, as next_node does. */
static size_t
next_passed(struct cluster_model *model, struct pod_placement *placement, size_t i, const bool *flags,
            bool wanted)
{
	const bool *open = placement->tolerates_cordon ? model->open : model->uncordoned;

	while ((i = next_node(model, i, open, flags, wanted)) < model->nodes.len &&
	       placement_filter(model, placement, &model->nodes.at[i]) != FILTER_PASSED)
		i++;
	return i;
}

bool
placement_has_node(struct cluster_model *model, struct pod_placement *placement)
{
	return next_passed(model, placement, 0, model->open, true) < model->nodes.len;
}

bool
placement_may_be_among(struct cluster_model *model, struct pod_placement *placement, const bool *nodes)
{
	return next_node(model, 0, nodes, placement->may_be_on, true) < model->nodes.len ||
	       (placement->moving && next_passed(model, placement, 0, nodes, true) < model->nodes.len);
}

void
placement_widen(struct cluster_model *model, struct pod_placement *placement)
{
	for (size_t i = 0;
	     (i = next_passed(model, placement, i, placement->may_be_on, false)) < model->nodes.len; i++) {
		struct model_node *node = &model->nodes.at[i];

		placement->may_be_on[i] = true;
		quantities_add(model, &model_node_usage(model, node)->from_earlier_drains,
		               &placement->requests, 1);
	}
}

void
placement_end(struct cluster_model *model, struct pod_placement *placement)
{
	const bool *flags = placement->may_be_on;

	if (placement->may_be_on[model->draining->index])
		quantities_add(model, &model->draining->usage->from_earlier_drains, &placement->requests, -1);
	placement->may_be_on[model->draining->index] = false;
	placement->moving = placement->evicted = false;
	placement->displaced = true;

	size_t first = next_node(model, 0, flags, flags, true);

	placement->pending |= first == model->nodes.len;
	if (placement->pending || next_node(model, first + 1, flags, flags, true) < model->nodes.len)
		return;

	struct model_node *only = &model->nodes.at[first];

	placement->displaced = placement->may_be_on[only->index] = false;
	placement->model_pod->node = only;
	*list_add(&model->pool, &only->usage->pods) = placement->pod;
	quantities_add(model, &only->usage->from_earlier_drains, &placement->requests, -1);
	quantities_add(model, &only->usage->requested, &placement->requests, 1);
}
