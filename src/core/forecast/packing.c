#include "core/forecast/packing.h"

#include "base/str.h"
#include "core/forecast/affinity.h"
#include "core/forecast/explain.h"

static int64_t
free_on(struct cluster_model *model, struct model_node *node, size_t resource)
{
	return model_node_allocatable(model, node, resource) -
	       model_node_usage(model, node)->requested.of[resource];
}

/* Returns what is free once the terminating pods are gone. */
static int64_t
freed_on(struct cluster_model *model, struct model_node *node, size_t resource)
{
	return MAX(free_on(model, node, resource) + model_node_usage(model, node)->terminating.of[resource],
	           0);
}

static const struct node_usage *
usage_with_arrivals(struct cluster_model *model, struct model_node *node)
{
	struct node_usage *usage = model_node_usage(model, node);

	if (usage->round == model->round)
		return usage;
	usage->round = model->round;
	usage->from_drain = usage->from_pending = (struct quantities){ 0 };
	EACH (each, &model->placements) {
		struct pod_placement *placement = *each;

		if (placement->moving && !placement->wave_from_last &&
		    !placement->fits[node->index].may_be_on &&
		    placement_filter(model, placement, node) == FILTER_PASSED)
			quantities_add(model, placement->pending ? &usage->from_pending : &usage->from_drain,
			               &placement->requests, 1);
	}
	return usage;
}

/* Returns the most that moving pods, this pod among them, can request of a resource on the node. */
static int64_t
most_requested(struct cluster_model *model, struct pod_placement *placement, struct model_node *node,
               size_t r)
{
	const struct node_usage *usage = usage_with_arrivals(model, node);
	int64_t sum = usage->from_drain.of[r];

	for (struct pod_placement *replica = placement->next_replica; replica && !replica->wave_from_last;
	     replica = replica->next_replica)
		sum -= placement_filter(model, replica, node) == FILTER_PASSED ? replica->requests.of[r] : 0;
	return MIN(sum, model->most_evicted.of[r]) + usage->from_pending.of[r] +
	       usage->from_earlier_drains.of[r];
}

bool
packing_leaves_room(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	EACH_RESOURCE (r, model) {
		int64_t room = placement->requests.of[r] ? free_on(model, node, r) : 0;

		/* Late in a large window the earlier drains alone settle it, which saves time. */
		if (placement->requests.of[r] && (node->usage->from_earlier_drains.of[r] > room ||
		                                  most_requested(model, placement, node, r) > room))
			return false;
	}
	return true;
}

static bool
may_fill(struct cluster_model *model, struct model_node *node, size_t r)
{
	int64_t room = free_on(model, node, r) - model_node_usage(model, node)->from_earlier_drains.of[r];
	const struct node_usage *usage = room < 0 ? NULL : usage_with_arrivals(model, node);

	return !usage || usage->from_drain.of[r] + usage->from_pending.of[r] > room;
}

static int
ascending(const void *a, const void *b)
{
	int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;

	return (one > other) - (one < other);
}

/* A query asks for the pods that may come to these nodes, or else for those that can get no other. */
struct query {
	const bool *nodes;
	bool confined;
	struct quantities least; /* Smaller pods do not count. */
};

/* The pods of earlier drains are many, and the pods of one drain mostly ask the same about them. */
struct earlier_sum {
	struct query query;
	bool *others; /* These are the nodes that the query does not flag, less the draining one. */
	struct quantities sum;
};

static bool
needs_node(const struct pod_placement *placement)
{
	enum pod_outcome outcome = placement->forecast.outcome;

	return !placement->pending && !placement->wave_from_last &&
	       !(placement->evicted && (outcome < POD_UNKNOWN || outcome == POD_RETURNS));
}

static bool
is_asked_for(struct cluster_model *model, const struct earlier_sum *asked, struct pod_placement *placement)
{
	if (!asked->query.confined)
		return placement_may_be_among(model, placement, asked->query.nodes);
	EACH_RESOURCE (r, model) {
		if (placement->requests.of[r] < asked->query.least.of[r])
			return false;
	}
	return needs_node(placement) && !placement_may_be_among(model, placement, asked->others);
}

static const struct earlier_sum *
sum_earlier(struct cluster_model *model, const struct query *query)
{
	EACH (known, &model->earlier_sums) {
		if (known->query.confined == query->confined &&
		    memcmp(&known->query.least, &query->least, sizeof(query->least)) == 0 &&
		    memcmp(known->query.nodes, query->nodes, model->nodes.len) == 0)
			return known;
	}

	struct earlier_sum *added = list_add(&model->scratch, &model->earlier_sums);

	added->query = *query;
	added->query.nodes =
		memcpy(pool_alloc(&model->scratch, model->nodes.len), query->nodes, model->nodes.len);
	added->others = pool_alloc(&model->scratch, model->nodes.len);
	EACH (node, &model->nodes)
		added->others[node->index] = !query->nodes[node->index] && node != model->draining;
	for (size_t i = 0; i < model->earlier; i++) {
		if (is_asked_for(model, added, model->placements.at[i]))
			quantities_add(model, &added->sum, &model->placements.at[i]->requests, 1);
	}
	return added;
}

/* Returns the requests of the pods that are asked for. With `before`, that pod and those scheduled after it
 * do not count. */
static struct quantities
sum_requests(struct cluster_model *model, const struct query *query, const struct pod_placement *before)
{
	const struct earlier_sum *earlier = sum_earlier(model, query);
	struct quantities sum = earlier->sum;

	for (size_t i = model->earlier; i < model->placements.len; i++) {
		struct pod_placement *other = model->placements.at[i];

		if (other != before && !(before && placement_precedes(before, other)) &&
		    is_asked_for(model, earlier, other))
			quantities_add(model, &sum, &other->requests, 1);
	}
	return sum;
}

/* Returns how many of the nodes `supply` of one resource can fill, taking the fullest first. */
static size_t
most_filled(int64_t *slacks, size_t count, int64_t supply)
{
	size_t filled = 0;

	qsort(slacks, count, sizeof(*slacks), ascending);
	for (; filled < count && slacks[filled] < supply; filled++)
		supply -= MAX(slacks[filled] + 1, 0);
	return filled;
}

/* A conflicting pod excludes one domain at most, so N such pods exclude at most the N largest domains. */
static size_t
most_excluded(struct cluster_model *model, struct pod_placement *placement, const struct topology *topology,
              const bool *nodes)
{
	bool *contested = pool_alloc(&model->scratch, topology->domains);
	int64_t *sizes = pool_alloc(&model->scratch, topology->domains * sizeof(*sizes));
	size_t conflicts = 0, excluded = 0;

	EACH (match, &placement->conflicts) {
		if (match->topology == topology && !match_node(model, match))
			conflicts += match_mark_domains(model, match, topology, contested);
	}
	for (size_t i = 0; conflicts && i < model->nodes.len; i++) {
		if (nodes[i] && topology->of_node[i] >= 0)
			sizes[topology->of_node[i]] += contested[topology->of_node[i]];
	}
	if (conflicts)
		qsort(sizes, topology->domains, sizeof(*sizes), ascending);
	for (size_t i = 0; i < MIN(conflicts, topology->domains); i++)
		excluded += (size_t)sizes[topology->domains - 1 - i];
	return excluded;
}

/*
 * To keep the pod off a node, the others must fill the node in some resource or put a conflicting pod in its
 * domain. Each of them is on only one node, which bounds the nodes that they can take in either way.
 */
bool
packing_leaves_one_of(struct cluster_model *model, struct pod_placement *placement, const bool *nodes,
                      bool singly)
{
	struct quantities supply = sum_requests(model, &(struct query){ nodes }, placement);
	size_t count = 0, terminating = 0, taken = 0, filled = 0;

	EACH (node, &model->nodes) {
		count += nodes[node->index];
		terminating += nodes[node->index] && node->usage->terminating.of[RESOURCE_PODS];
	}
	for (size_t i = 0; placement->conflicts.len && i < model->topologies.len; i++)
		taken += most_excluded(model, placement, model->topologies.at[i], nodes);
	if (taken + terminating + (size_t)supply.of[RESOURCE_PODS] < count)
		return true;

	int64_t *slacks = pool_alloc(&model->scratch, count * sizeof(*slacks));

	EACH_RESOURCE (r, model) {
		size_t at_risk = 0;

		for (size_t i = 0; placement->requests.of[r] && i < model->nodes.len; i++) {
			struct model_node *node = &model->nodes.at[i];

			if (nodes[i] && may_fill(model, node, r))
				slacks[at_risk++] = free_on(model, node, r) - placement->requests.of[r];
		}

		size_t by_this = most_filled(slacks, at_risk, supply.of[r]);

		filled = singly ? MAX(filled, by_this) : filled + by_this;
	}
	return taken + filled < count;
}

/* Compares the places for pods of this size with the number of pods, this large or larger, that need them. */
static void
count_places(struct cluster_model *model, struct pod_placement *placement)
{
	bool *nodes = pool_alloc(&model->scratch, model->nodes.len);
	int64_t places = 0, pods = 0;
	size_t scarcest = 0;

	EACH (node, &model->nodes) {
		int64_t fit = INT64_MAX;

		nodes[node->index] = placement_filter(model, placement, node) == FILTER_PASSED;
		for (size_t r = 0; nodes[node->index] && r < model->resource_count; r++) {
			if (placement->requests.of[r] &&
			    freed_on(model, node, r) / placement->requests.of[r] < fit) {
				fit = freed_on(model, node, r) / placement->requests.of[r];
				scarcest = r;
			}
		}
		places += nodes[node->index] ? fit : 0;
	}
	if (places < (int64_t)model->placements.len)
		pods = sum_requests(model, &(struct query){ nodes, true, placement->requests }, NULL)
		               .of[RESOURCE_PODS];
	if (pods > places)
		explain_surplus(model, placement,
		                pool_printf(&model->scratch,
		                            "the nodes that suit it have %s for only %lld such pod%s",
		                            resource_name(model, scarcest), (long long)places,
		                            str_plural((size_t)places)));
}

/*
 * Compares one resource on the nodes that suit the pod with the requests of the pods that can go nowhere
 * else.
 */
static bool
count_amounts(struct cluster_model *model, struct pod_placement *placement, size_t resource)
{
	bool *nodes = pool_alloc(&model->scratch, model->nodes.len);
	int64_t room = 0;

	EACH (node, &model->nodes) {
		nodes[node->index] = node->present && !node->cordoned &&
		                     placement_filter(model, placement, node) >= FILTER_RESOURCES;
		if (nodes[node->index] || placement_filter(model, placement, node) == FILTER_PASSED)
			room += freed_on(model, node, resource);
	}

	int64_t wanted = sum_requests(model, &(struct query){ nodes, true }, NULL).of[resource];

	if (wanted <= room)
		return false;
	explain_surplus(model, placement,
	                pool_printf(&model->scratch, "the nodes that suit it are short of %s by %s",
	                            resource_name(model, resource),
	                            resource_amount(model, resource, wanted - room)));
	return true;
}

static void
find_surplus_among(struct cluster_model *model, const struct pod_placements *pods)
{
	for (size_t i = pods->len; i--;)
		count_places(model, pods->at[i]);
	EACH_RESOURCE (r, model) {
		struct pod_placement *largest;

		do {
			largest = NULL;
			EACH (each, pods) {
				if ((*each)->forecast.outcome == POD_UNKNOWN &&
				    (*each)->requests.of[r] >= (largest ? largest->requests.of[r] : 1))
					largest = *each;
			}
		} while (largest && count_amounts(model, largest, r));
	}
}

/* Only pods of the lowest priority can be surplus, since any other pod would preempt one of them. */
void
packing_find_surplus(struct cluster_model *model, const struct pod_placements *undecided)
{
	struct pod_placements lowest = { 0 };

	EACH (each, undecided) {
		if (lowest.len && (*each)->pod->priority < lowest.at[0]->pod->priority)
			lowest = (struct pod_placements){ 0 };
		if (!lowest.len || (*each)->pod->priority == lowest.at[0]->pod->priority)
			*list_add(&model->scratch, &lowest) = *each;
	}
	find_surplus_among(model, &lowest);
}

static bool
outranks_conflicts(struct cluster_model *model, const struct pod_placement *placement,
                   const struct model_node *node)
{
	EACH (match, &placement->conflicts) {
		const struct model_node *held = match_node(model, match);
		int domain = match->topology->of_node[node->index];

		if (held && domain >= 0 && match->topology->of_node[held->index] == domain &&
		    (held != node || match->other->pod->priority >= placement->pod->priority))
			return false;
	}
	return true;
}

static bool
can_preempt_on(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	struct quantities kept = { 0 };
	bool any = false;

	EACH (pod, &model_node_usage(model, node)->pods) {
		if ((*pod)->priority >= placement->pod->priority)
			model_add_requests(model, *pod, &kept);
		else
			any = true;
	}
	EACH (other, &model->placements)
		any |= (*other)->pod->priority < placement->pod->priority &&
		       placement_may_be_on(model, *other, node);
	EACH_RESOURCE (r, model)
		any &= !placement->requests.of[r] ||
		       kept.of[r] + placement->requests.of[r] <= model_node_allocatable(model, node, r);
	return any && outranks_conflicts(model, placement, node);
}

bool
packing_can_preempt(struct cluster_model *model, struct pod_placement *placement)
{
	for (size_t i = 0; placement->pod->priority > model->lowest_priority && i < model->nodes.len; i++) {
		struct model_node *node = &model->nodes.at[i];
		enum filter filter = placement_filter(model, placement, node);

		if ((filter == FILTER_RESOURCES || filter == FILTER_CONFLICT || filter == FILTER_PASSED) &&
		    node->present && !node->cordoned && can_preempt_on(model, placement, node))
			return true;
	}
	return false;
}
