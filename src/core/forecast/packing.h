/*
 * Packing proves by counting that the other moving pods leave room for a pod, or that they cannot. It is fast
 * on any cluster, but leaves close cases undecided. `nodes` flags the pod's candidates.
 */
#pragma once

#include "core/forecast/placement.h"

/* Whether the node has room for the pod even if every pod that may come there does. */
bool packing_leaves_room(struct cluster_model *model, struct pod_placement *placement,
                         struct model_node *node);
/*
 * Whether one of the nodes is sure to be left for the pod. With `singly`, it shows only that no single
 * resource can run out on all of them.
 */
bool packing_leaves_one_of(struct cluster_model *model, struct pod_placement *placement, const bool *nodes,
                           bool singly);
/* Concludes `unschedulable` for as many of the undecided pods as certainly find no room. */
void packing_find_surplus(struct cluster_model *model, const struct pod_placements *undecided);
/* Whether the pod could get a node by preempting pods of lower priority. */
bool packing_can_preempt(struct cluster_model *model, struct pod_placement *placement);
