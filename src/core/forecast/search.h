/*
 * The search decides the close cases that packing leaves, by trying the placements of the other moving pods.
 * It handles only a few nodes and pods, and a limited number of steps. Beyond those it proves nothing.
 */
#pragma once

#include "core/forecast/placement.h"

enum {
	TRIALS = 300,
};

/* Whether one of the flagged nodes is left for the pod, wherever the other pods go. */
bool search_leaves_one_of(struct cluster_model *model, struct pod_placement *placement, const bool *nodes);
/* Whether the pods that are scheduled before the pod leave it no node, wherever they go. */
bool search_leaves_none(struct cluster_model *model, struct pod_placement *placement);
/*
 * Places the other pods at random TRIALS times, and returns how often one of the nodes was left for the pod.
 * The trials end early after ten failures.
 */
int search_run_trials(struct cluster_model *model, struct pod_placement *placement, const bool *nodes);
