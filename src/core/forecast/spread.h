/* A topology spread constraint counts pods by domain. While pods are moving, each count is a range. */
#pragma once

#include "core/forecast/placement.h"

/* These are the counts for one constraint of one moving pod. The arrays have an element for each domain. */
struct spread_counts {
	const struct topology *topology;
	int max_skew;
	int self;               /* This is 1 if the constraint counts the pod itself. */
	int unlocated;          /* This many counted pods may be in one domain or another. */
	bool below_min_domains; /* There are fewer domains than minDomains, so the global minimum is 0. */
	bool *exists;           /* The domain has an eligible node. */
	int *least, *most;      /* The domain's count is within these bounds. */
	int *at_first;          /* This is `least` plus the pods that leave only in a later wave. */
	int least_minimum;      /* The global minimum is no lower than this when the pod is first tried. */
	int most_minimum;       /* The global minimum is never higher than this. */
};

struct spread_counts spread_count(struct cluster_model *model, struct pod_placement *placement,
                                  size_t constraint);
/* Whether the pod on this node would be within maxSkew. The answer is unknown if the bounds disagree. */
enum answer spread_admits(const struct spread_counts *counts, const struct model_node *node);
/* Whether the node may admit the pod while the pod that it replaces still counts in the same domain. */
bool spread_admits_second(struct cluster_model *model, const struct spread_counts *counts,
                          const struct model_node *node);
/* Whether one of these domains admits the pod, wherever the unlocated pods go. */
bool spread_admits_one_of(const struct spread_counts *counts, const bool *domains);
/* Returns how many replicas these domains can admit at most. */
int64_t spread_capacity(const struct spread_counts *counts, const bool *domains);
