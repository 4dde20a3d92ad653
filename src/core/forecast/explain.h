/* A conclusion is a pod's outcome, with the reason and the fix that the operator reads. */
#pragma once

#include "core/forecast/placement.h"

/* Replaces any earlier conclusion. `fix` may be NULL. */
void placement_conclude(const struct cluster_model *model, struct pod_placement *placement,
                        enum pod_outcome outcome, const char *fix, const char *format, ...) PRINTF(5, 6);
/* Concludes `unschedulable`, because no node passes the pod's filters. */
void explain_unschedulable(struct cluster_model *model, struct pod_placement *placement);
/* Concludes `unschedulable`, because the nodes have room for only some of several pods. */
void explain_surplus(struct cluster_model *model, struct pod_placement *placement, const char *shortage);
/* Concludes `unknown`, though `node` might take the pod. */
void explain_unknown(struct cluster_model *model, struct pod_placement *placement,
                     const struct model_node *node);

/* These return text that lasts at least until the end of the drain. */
const char *resource_name(struct cluster_model *model, size_t resource);
const char *resource_amount(struct cluster_model *model, size_t resource, int64_t amount);
