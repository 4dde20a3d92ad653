#include "core/forecast/spread.h"

#include <limits.h>

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/affinity.h"

/* By default a node's domain counts even though the node is cordoned or tainted. */
static bool
is_eligible(struct cluster_model *model, const struct pod_placement *placement, const struct spread *spread,
            const struct model_node *node)
{
	const struct scheduling *rules = &placement->pod->scheduling;

	if (!node->present || (!spread->ignores_affinity && !scheduling_selects(rules, node->object)))
		return false;
	EACH (each, &rules->spreads) {
		if (model_topology(model, each->topology_key)->of_node[node->index] < 0)
			return false;
	}
	if (!spread->honours_taints)
		return true;
	EACH (taint, &node->taints) {
		if (!scheduling_tolerates(rules, taint))
			return false;
	}
	return !node->cordoned || placement->tolerates_cordon;
}

/*
 * A pod that is scheduled later can only be still on the draining node. If their budget is spent by then, it
 * stays until this pod is ready. If it is merely in a later wave, it stays until this pod has been tried.
 */
static void
count_later_pod(struct cluster_model *model, const struct pod_placement *placement,
                struct spread_counts *counts, const struct pod_placement *other)
{
	int old_domain = counts->topology->of_node[model->draining->index];
	bool held = placement->max_unavailable && other->max_unavailable &&
	            other->rank >= placement->rank + placement->max_unavailable &&
	            str_eq(other->pod->fact.owner, placement->pod->fact.owner);

	counts->most[old_domain]++;
	counts->least[old_domain] += held;
	counts->at_first[old_domain] += !held && placement_leaves_behind(placement, other);
	/* A late departure matters only if a budget keeps the pod or a later wave takes the room. */
	counts->unlocated += !held && (model->waves || pod_budget(model->context, other->pod));
}

static void
count_pod(struct cluster_model *model, struct pod_placement *placement, struct spread_counts *counts,
          const struct pod_match *match, const bool *counted)
{
	const int *of_node = counts->topology->of_node;
	const struct model_node *held = model_pod_node(model, match->other);
	const struct pod_placement *other = match->other->placement;

	/* The scheduler leaves out a terminating pod, but not the one that is made in its place. */
	if (held || !other) {
		if (held && match->sure && counted[held->index]) {
			counts->least[of_node[held->index]]++;
			counts->most[of_node[held->index]]++;
		}
		return;
	}
	if (placement_precedes(placement, other)) {
		if (counted[model->draining->index])
			count_later_pod(model, placement, counts, other);
		return;
	}

	bool *seen = pool_alloc(&model->scratch, counts->topology->domains), any = false;
	bool placed = placement_precedes(other, placement);

	EACH (node, &model->nodes) {
		if (!counted[node->index] || seen[of_node[node->index]] ||
		    (placed && node == model->draining) || !match_may_be_on(model, match, node))
			continue;
		any = seen[of_node[node->index]] = true;
		counts->most[of_node[node->index]]++;
	}
	counts->unlocated += any;
}

struct spread_counts
spread_count(struct cluster_model *model, struct pod_placement *placement, size_t constraint)
{
	const struct spread *spread = &placement->pod->scheduling.spreads.at[constraint];
	const struct topology *topology = model_topology(model, spread->topology_key);
	bool *counted = pool_alloc(&model->scratch, model->nodes.len);
	struct spread_counts counts = {
		.topology = topology,
		.max_skew = spread->max_skew,
		.self = spread_selects(spread, placement->pod, placement->pod),
		.exists = pool_alloc(&model->scratch, topology->domains),
		.least = pool_alloc(&model->scratch, topology->domains * sizeof(int)),
		.most = pool_alloc(&model->scratch, topology->domains * sizeof(int)),
		.at_first = pool_alloc(&model->scratch, topology->domains * sizeof(int)),
		.least_minimum = INT_MAX,
		.most_minimum = INT_MAX,
	};
	int domains = 0;

	EACH (node, &model->nodes) {
		counted[node->index] = is_eligible(model, placement, spread, node);
		if (counted[node->index])
			counts.exists[topology->of_node[node->index]] = true;
	}
	EACH (match, &placement->spread_pods[constraint])
		count_pod(model, placement, &counts, match, counted);
	for (size_t d = 0; d < topology->domains; d++) {
		if (!counts.exists[d])
			continue;
		domains++;
		counts.at_first[d] += counts.least[d];
		counts.least_minimum = MIN(counts.least_minimum, counts.at_first[d]);
		counts.most_minimum = MIN(counts.most_minimum, counts.most[d]);
	}
	counts.below_min_domains = domains < MAX(spread->min_domains, 1);
	if (counts.below_min_domains)
		counts.least_minimum = counts.most_minimum = 0;
	return counts;
}

enum answer
spread_admits(const struct spread_counts *counts, const struct model_node *node)
{
	int domain = counts->topology->of_node[node->index];

	if (domain < 0 || counts->least[domain] + counts->self - counts->most_minimum > counts->max_skew)
		return ANSWER_NO;
	return counts->most[domain] + counts->self - counts->least_minimum <= counts->max_skew
	               ? ANSWER_YES
	               : ANSWER_UNKNOWN;
}

/* Returns the lowest count outside `domains`, or INT_MAX if there is no other domain. */
static int
minimum_outside(const struct spread_counts *counts, const bool *domains, const int *counts_by_domain)
{
	int minimum = counts->below_min_domains ? 0 : INT_MAX;

	for (size_t d = 0; d < counts->topology->domains; d++) {
		if (counts->exists[d] && !domains[d])
			minimum = MIN(minimum, counts_by_domain[d]);
	}
	return minimum;
}

bool
spread_admits_second(struct cluster_model *model, const struct spread_counts *counts,
                     const struct model_node *node)
{
	bool *own = pool_alloc(&model->scratch, counts->topology->domains);
	int domain = counts->topology->of_node[node->index], count = counts->least[domain] + counts->self;

	own[domain] = true;
	return count + counts->self - MIN(minimum_outside(counts, own, counts->most), count) <=
	       counts->max_skew;
}

/*
 * The emptiest domain always admits a pod. So to exclude all of `domains`, the emptiest must be another, and
 * there must be enough unlocated pods to lift each of them beyond maxSkew from it.
 */
bool
spread_admits_one_of(const struct spread_counts *counts, const bool *domains)
{
	int64_t excluded_at = (int64_t)minimum_outside(counts, domains, counts->at_first) + counts->max_skew +
	                      1 - counts->self;
	int64_t needed = 0;

	for (size_t d = 0; d < counts->topology->domains; d++) {
		if (!domains[d])
			continue;
		if (counts->most[d] < excluded_at)
			return true;
		needed += MAX(excluded_at - counts->least[d], 0);
	}
	return needed > counts->unlocated;
}

int64_t
spread_capacity(const struct spread_counts *counts, const bool *domains)
{
	int64_t full_at = (int64_t)minimum_outside(counts, domains, counts->most) + counts->max_skew;
	int64_t room = 0;

	for (size_t d = 0; d < counts->topology->domains; d++)
		room += domains[d] ? MAX(full_at - counts->least[d], 0) : 0;
	return counts->self ? room : INT_MAX;
}
