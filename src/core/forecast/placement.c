#include "core/forecast/placement.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/affinity.h"

/* Each drain goes over the fits of every pod that has moved before, so it takes a word of them at a time. */
enum {
	WORD = sizeof(uint64_t)
};

static uint64_t
word_at(const void *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, WORD);
	return word;
}

static uint64_t
word_of(struct fit fit)
{
	return word_at((struct fit[WORD]){ fit, fit, fit, fit, fit, fit, fit, fit });
}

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
	placement->fits = pool_alloc(&model->pool, roundup(model->nodes.len, WORD));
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
	placement->forecast = (struct pod_forecast){ .pod = placement->pod };
	placement->budget_wait = placement->held = NULL;
	placement_set_filters(model, placement, FILTER_NOT_RUN);
}

void
placement_set_filters(const struct cluster_model *model, struct pod_placement *placement, enum filter filter)
{
	uint64_t kept = ~word_of((struct fit){ .filter = 0xf }),
		 set = word_of((struct fit){ .filter = filter });

	for (struct fit *fits = placement->fits, *end = fits + model->nodes.len; fits < end; fits += WORD)
		memcpy(fits, &(uint64_t){ (word_at(fits) & kept) | set }, WORD);
}

const struct pod_forecast *
placement_set_aside(struct cluster_model *model, struct pod_placement *placement)
{
	struct pod_forecast *so_far = pool_alloc(&model->scratch, sizeof(*so_far));

	*so_far = placement->forecast;
	placement->forecast = (struct pod_forecast){ .pod = placement->pod };
	return so_far;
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

/* Returns the filter that keeps the pod off the node, or else the next one to run. */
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
	return FILTER_RESOURCES;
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
	struct fit *fit = &placement->fits[node->index];

	if (!fit->static_filter)
		fit->static_filter = run_static_filters(placement, node);
	if (fit->static_filter < FILTER_RESOURCES)
		return fit->static_filter;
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
 * Returns the first of `nodes` from `i` on whose fit has this `may_be_on`, or the number of nodes. With NULL
 * for `nodes`, any node will do.
 */
static size_t
next_node(const struct cluster_model *model, const struct pod_placement *placement, size_t i,
          const bool *nodes, bool may_be_on)
{
	const struct fit *fits = placement->fits;
	uint64_t flags = word_of((struct fit){ .may_be_on = true });

	for (; i + WORD <= model->nodes.len; i += WORD) {
		uint64_t wanted = flags & (may_be_on ? word_at(fits + i) : ~word_at(fits + i));

		if (nodes ? wanted & word_at(nodes + i) * UINT8_MAX : wanted)
			break;
	}
	while (i < model->nodes.len && ((nodes && !nodes[i]) || fits[i].may_be_on != may_be_on))
		i++;
	return i;
}

static const bool *
open_to(const struct cluster_model *model, const struct pod_placement *placement)
{
	return placement->tolerates_cordon ? model->open : model->uncordoned;
}

/* Whether any of the flagged nodes passes the pod's filters. */
static bool
passes_among(struct cluster_model *model, struct pod_placement *placement, const bool *nodes)
{
	const bool *open = open_to(model, placement);

	for (size_t i = 0, len = model->nodes.len; i < len; i++) {
		while (i + WORD < len && !(word_at(open + i) & word_at(nodes + i)))
			i += WORD;
		if (open[i] && nodes[i] &&
		    placement_filter(model, placement, &model->nodes.at[i]) == FILTER_PASSED)
			return true;
	}
	return false;
}

bool
placement_has_node(struct cluster_model *model, struct pod_placement *placement)
{
	return passes_among(model, placement, model->open);
}

bool
placement_may_be_among(struct cluster_model *model, struct pod_placement *placement, const bool *nodes)
{
	return next_node(model, placement, 0, nodes, true) < model->nodes.len ||
	       (placement->moving && passes_among(model, placement, nodes));
}

void
placement_widen(struct cluster_model *model, struct pod_placement *placement)
{
	const bool *open = open_to(model, placement);

	for (size_t i = 0; (i = next_node(model, placement, i, open, false)) < model->nodes.len; i++) {
		struct model_node *node = &model->nodes.at[i];

		if (placement_filter(model, placement, node) != FILTER_PASSED)
			continue;
		placement->fits[i].may_be_on = true;
		quantities_add(model, &model_node_usage(model, node)->from_earlier_drains,
		               &placement->requests, 1);
	}
}

void
placement_end(struct cluster_model *model, struct pod_placement *placement)
{
	struct fit *on_draining = &placement->fits[model->draining->index];

	if (on_draining->may_be_on)
		quantities_add(model, &model->draining->usage->from_earlier_drains, &placement->requests, -1);
	on_draining->may_be_on = false;
	placement->moving = placement->evicted = false;
	placement->displaced = true;

	size_t first = next_node(model, placement, 0, NULL, true);

	placement->pending |= first == model->nodes.len;
	if (placement->pending || next_node(model, placement, first + 1, NULL, true) < model->nodes.len)
		return;

	struct model_node *only = &model->nodes.at[first];

	placement->displaced = placement->fits[first].may_be_on = false;
	placement->model_pod->node = only;
	*list_add(&model->pool, &only->usage->pods) = placement->pod;
	quantities_add(model, &only->usage->from_earlier_drains, &placement->requests, -1);
	quantities_add(model, &only->usage->requested, &placement->requests, 1);
}
