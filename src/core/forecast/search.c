/*
 * A search tries every way in which the other pods, its competitors, could exclude one pod from all of its
 * nodes.
 */
#include "core/forecast/search.h"

#include <string.h>

#include "base/str.h"

enum {
	NODES_MOST = 16,
	COMPETITORS_MOST = 48,
	FAILURES_MOST = 10, /* The trials end after this many failures. */
	STEPS_MOST = 50000, /* One search looks at a competitor this many times at most. */
};

/* An option is a node that a competitor may take. A set of nodes has a bit for each of `search.nodes`. */
struct option {
	int node;          /* This indexes `search.nodes`, or is -1 for a node that the pod cannot use. */
	unsigned excludes; /* A conflict then keeps the pod off these nodes. */
};

struct competitor {
	const struct pod_placement *placement;
	LIST(struct option) options;
	bool placed;
	bool repeats;          /* The competitor is interchangeable with the one before it. */
	bool may_go_elsewhere; /* The competitor may also go where it does the pod no harm. */
};

struct search {
	struct cluster_model *model;
	struct pod_placement *placement;
	struct model_node *nodes[NODES_MOST];
	struct quantities free[NODES_MOST];
	int count;
	unsigned excluded;  /* Conflicts exclude these nodes wherever the competitors go. */
	int64_t give_up_at; /* The search ends when the model has only this many steps left. */
	LIST(struct competitor) competitors;
};

static unsigned
excluded_by(const struct search *search, const struct model_pod *other, const struct model_node *node)
{
	unsigned excluded = 0;

	EACH (match, &search->placement->conflicts) {
		const int *of_node = match->topology->of_node;

		if (match->other != other || of_node[node->index] < 0)
			continue;
		for (int i = 0; i < MIN(search->count, NODES_MOST); i++)
			excluded |= (unsigned)(of_node[search->nodes[i]->index] == of_node[node->index]) << i;
	}
	return excluded;
}

static void
add_competitor(struct search *search, struct pod_placement *other, bool may_be_unplaced)
{
	struct cluster_model *model = search->model;
	struct competitor competitor = { other };

	EACH (node, &model->nodes) {
		struct option option = { -1 };
		bool known = false;

		if (!placement_may_be_on(model, other, node) &&
		    !(node == model->draining && placement_may_be_on_draining(other) && may_be_unplaced))
			continue;
		for (int i = 0; i < search->count; i++)
			option.node = search->nodes[i] == node ? i : option.node;
		option.excludes = excluded_by(search, other->model_pod, node);
		competitor.may_go_elsewhere |= option.node < 0 && !option.excludes;
		EACH (earlier, &competitor.options)
			known |= earlier->node == option.node && earlier->excludes == option.excludes;
		if (!known && (option.node >= 0 || option.excludes))
			*list_add(&model->scratch, &competitor.options) = option;
	}
	if (competitor.options.len && (may_be_unplaced || !competitor.may_go_elsewhere))
		*list_add(&model->scratch, &search->competitors) = competitor;
}

static bool
fits(const struct search *search, const struct pod_placement *placement, int at, bool after_termination)
{
	const struct quantities *terminating = &search->nodes[at]->usage->terminating;

	EACH_RESOURCE (r, search->model) {
		if (placement->requests.of[r] &&
		    placement->requests.of[r] >
		            search->free[at].of[r] + (after_termination ? terminating->of[r] : 0))
			return false;
	}
	return true;
}

/* Whether the competitors from `first` on could still exclude the node, if all of them chose it. */
static bool
can_exclude(const struct search *search, int at, size_t first)
{
	struct quantities left = search->free[at];

	for (size_t i = first; i < search->competitors.len; i++) {
		EACH (option, &search->competitors.at[i].options) {
			if (search->competitors.at[i].placed)
				break;
			if (option->excludes & 1U << at)
				return true;
			if (option->node == at)
				quantities_add(search->model, &left,
				               &search->competitors.at[i].placement->requests, -1);
		}
	}
	EACH_RESOURCE (r, search->model) {
		if (search->placement->requests.of[r] && search->placement->requests.of[r] > left.of[r])
			return true;
	}
	return false;
}

/* Returns the share, from 0 to 1, that the competitor supplies of what it takes to fill the node. */
static double
share_of(const struct search *search, const struct pod_placement *competitor, int at)
{
	const struct quantities *requests = &search->placement->requests;
	double share = 0;

	EACH_RESOURCE (r, search->model) {
		if (requests->of[r])
			share = MAX(share, (double)competitor->requests.of[r] /
			                           (double)(search->free[at].of[r] - requests->of[r] + 1));
	}
	return MIN(share, 1);
}

/* Whether the unplaced competitors could exclude every open node from `at` on, each with its best share. */
static bool
are_enough(const struct search *search, unsigned excluded, int at)
{
	double shares = 1e-9;

	for (int i = 0; i < search->count; i++) {
		excluded |= (unsigned)(i < at || !fits(search, search->placement, i, false)) << i;
		shares -= !(excluded & 1U << i);
	}
	EACH (competitor, &search->competitors) {
		double best = 0;

		for (size_t i = 0; !competitor->placed && i < competitor->options.len; i++) {
			const struct option *option = &competitor->options.at[i];
			double share = 0;

			if (option->node >= 0 && !(excluded & 1U << option->node))
				share = share_of(search, competitor->placement, option->node);
			best = MAX(best, share + __builtin_popcount(option->excludes & ~excluded));
		}
		shares += best;
	}
	return shares >= 0;
}

static void
take_option(struct search *search, const struct competitor *competitor, const struct option *option, int sign)
{
	if (option->node >= 0)
		quantities_add(search->model, &search->free[option->node], &competitor->placement->requests,
		               -sign);
}

static bool can_exclude_all(struct search *search, unsigned excluded, int at, size_t first);

static bool
can_exclude_all_with(struct search *search, unsigned excluded, int at, struct competitor *competitor,
                     const struct option *option)
{
	if (option->node >= 0 && !fits(search, competitor->placement, option->node, true))
		return false;
	competitor->placed = true;
	take_option(search, competitor, option, 1);

	bool found = can_exclude_all(search, excluded | option->excludes, at,
	                             (size_t)(competitor - search->competitors.at) + 1);

	take_option(search, competitor, option, -1);
	competitor->placed = false;
	return found;
}

/* Whether the competitors can exclude every node from `at` on. A search that runs too long answers yes. */
static bool
can_exclude_all(struct search *search, unsigned excluded, int at, size_t first)
{
	for (; at < search->count && (excluded & 1U << at || !fits(search, search->placement, at, false));
	     at++)
		first = 0;
	if (at == search->count || search->model->search_steps <= search->give_up_at)
		return true;
	search->model->search_steps -= (first ? 1 : search->count - at) * (int)search->competitors.len;
	if (!can_exclude(search, at, first))
		return false;
	for (int later = at + 1; !first && later < search->count; later++) {
		if (!(excluded & 1U << later) && !can_exclude(search, later, 0))
			return false;
	}
	if (!first && !are_enough(search, excluded, at))
		return false;
	for (size_t i = first; i < search->competitors.len; i++) {
		struct competitor *competitor = &search->competitors.at[i];

		if (competitor->repeats && !competitor[-1].placed)
			continue;
		EACH (option, &competitor->options) {
			if (!competitor->placed && (option->node == at || option->excludes & 1U << at) &&
			    can_exclude_all_with(search, excluded, at, competitor, option))
				return true;
		}
	}
	return false;
}

/* The largest competitors come first, because they fill a node soonest. */
static int
by_requests(const void *a, const void *b)
{
	const struct quantities *one = &((const struct competitor *)a)->placement->requests,
				*other = &((const struct competitor *)b)->placement->requests;

	for (size_t r = 0; r < RESOURCES_MOST; r++) {
		if (one->of[r] != other->of[r])
			return one->of[r] < other->of[r] ? 1 : -1;
	}
	return 0;
}

static bool
add_node(struct search *search, struct model_node *node)
{
	if (search->count == NODES_MOST)
		return false;
	EACH_RESOURCE (r, search->model)
		search->free[search->count].of[r] =
			model_node_allocatable(search->model, node, r) - node->usage->requested.of[r];
	search->nodes[search->count++] = node;
	return true;
}

static bool
sort_competitors(struct search *search)
{
	if (search->competitors.len)
		qsort(search->competitors.at, search->competitors.len, sizeof(*search->competitors.at),
		      by_requests);
	for (size_t i = 1; i < search->competitors.len; i++) {
		struct competitor *competitor = &search->competitors.at[i];

		competitor->repeats = !by_requests(competitor, competitor - 1) &&
		                      competitor->options.len == competitor[-1].options.len &&
		                      !memcmp(competitor->options.at, competitor[-1].options.at,
		                              competitor->options.len * sizeof(struct option));
	}
	return search->competitors.len <= COMPETITORS_MOST;
}

/* Returns false if there are too many nodes or competitors to search. */
static bool
search_begin(struct search *search, const bool *nodes)
{
	struct cluster_model *model = search->model;
	struct pod_placement *placement = search->placement;

	EACH (node, &model->nodes) {
		if (nodes[node->index] && !add_node(search, node))
			return false;
	}
	EACH (other, &model->placements) {
		if (search->count && *other != placement && !placement_precedes(placement, *other) &&
		    search->competitors.len <= COMPETITORS_MOST)
			add_competitor(search, *other, true);
	}
	/*
	 * A conflicting pod that stays, or has yet to leave, excludes its domain even if the match is
	 * uncertain.
	 */
	EACH (match, &placement->conflicts) {
		const struct model_node *node = model_pod_node(model, match->other);

		if (match->other->placement && placement_precedes(placement, match->other->placement))
			node = model->draining;
		search->excluded |= node && node->present ? excluded_by(search, match->other, node) : 0;
	}
	return sort_competitors(search);
}

bool
search_leaves_one_of(struct cluster_model *model, struct pod_placement *placement, const bool *nodes)
{
	struct search search = { model, placement, .give_up_at = MAX(model->search_steps - STEPS_MOST, 0) };

	return model->search_steps > 0 && search_begin(&search, nodes) &&
	       !can_exclude_all(&search, search.excluded, 0, 0);
}

/* Returns a number from 0 to 1. Every forecast draws the same sequence. */
static double
draw(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407;
	return (double)(*seed >> 40) / (1 << 24);
}

/* Returns the mean share of CPU, memory and the like that a competitor would leave free on the node. */
static double
free_share(struct search *search, const struct pod_placement *competitor, int at)
{
	double sum = 0, count = 1e-9;

	for (size_t r = RESOURCE_CPU; r < search->model->resource_count; r++) {
		if (!competitor->requests.of[r])
			continue;
		sum += (double)(search->free[at].of[r] - competitor->requests.of[r]) /
		       (double)MAX(model_node_allocatable(search->model, search->nodes[at], r), 1);
		count++;
	}
	return sum / count;
}

/*
 * One trial places the competitors in a random order, and says whether a node is left for the pod.
 * `strategy` is 1 to score by LeastAllocated, -1 by MostAllocated and 0 by neither. Noise stands for the
 * other scores.
 */
static bool
passes_trial(struct search *search, int strategy, uint64_t *seed)
{
	const struct competitor *order[COMPETITORS_MOST];
	const struct option *taken[COMPETITORS_MOST] = { 0 };
	double noise = draw(seed);
	unsigned excluded = search->excluded;
	bool open = false;

	for (size_t i = 0; i < search->competitors.len; i++) {
		size_t other = (size_t)(draw(seed) * (double)(i + 1));

		order[i] = other < i ? order[other] : NULL;
		order[other] = &search->competitors.at[i];
	}
	for (size_t i = 0; i < search->competitors.len; i++) {
		double best = 0;

		EACH (option, &order[i]->options) {
			if (option->node >= 0 && !fits(search, order[i]->placement, option->node, true))
				continue;

			double score = noise * draw(seed) +
			               (option->node < 0 ? 1
			                                 : strategy * free_share(search, order[i]->placement,
			                                                         option->node));

			if (!taken[i] || score > best) {
				taken[i] = option;
				best = score;
			}
		}
		search->model->search_steps -= 2 * (int64_t)order[i]->options.len;
		if (taken[i]) {
			take_option(search, order[i], taken[i], 1);
			excluded |= taken[i]->excludes;
		}
	}
	for (int at = 0; at < search->count; at++)
		open |= !(excluded & 1U << at) && fits(search, search->placement, at, false);
	for (size_t i = 0; i < search->competitors.len; i++) {
		if (taken[i])
			take_option(search, order[i], taken[i], -1);
	}
	return open;
}

int
search_run_trials(struct cluster_model *model, struct pod_placement *placement, const bool *nodes)
{
	struct search search = { model, placement };
	uint64_t seed = 0;
	int passed = 0;

	if (model->search_steps <= 0 || !search_begin(&search, nodes))
		return 0;
	for (int i = 0; i < TRIALS && i - passed < FAILURES_MOST; i++)
		passed += passes_trial(&search, i % 3 - 1, &seed);
	return passed;
}

/* Whether the competitors from `first` on can all be placed and leave a node. A long search answers yes. */
static bool
can_leave_one(struct search *search, unsigned excluded, size_t first)
{
	bool open = false;

	for (int at = 0; at < search->count; at++)
		open |= !(excluded & 1U << at) && fits(search, search->placement, at, true);
	search->model->search_steps -= search->count;
	if (!open || first == search->competitors.len || search->model->search_steps <= search->give_up_at)
		return open;

	const struct competitor *competitor = &search->competitors.at[first];

	EACH (option, &competitor->options) {
		if (option->node >= 0 && !fits(search, competitor->placement, option->node, true))
			continue;
		take_option(search, competitor, option, 1);

		bool found = can_leave_one(search, excluded | option->excludes, first + 1);

		take_option(search, competitor, option, -1);
		if (found)
			return true;
	}
	return false;
}

bool
search_leaves_none(struct cluster_model *model, struct pod_placement *placement)
{
	struct search search = { model, placement, .give_up_at = MAX(model->search_steps - STEPS_MOST, 0) };

	EACH (match, &placement->conflicts) {
		if (!match->sure)
			return false;
	}
	EACH (node, &model->nodes) {
		if (placement_filter(model, placement, node) == FILTER_PASSED && !add_node(&search, node))
			return false;
	}
	EACH (other, &model->placements) {
		if (placement_precedes(*other, placement) && (*other)->forecast.outcome == POD_MOVES)
			add_competitor(&search, *other, false);
	}
	return sort_competitors(&search) && !can_leave_one(&search, 0, 0);
}
