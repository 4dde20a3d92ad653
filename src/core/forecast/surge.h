/* These decide which pods of a drain get their successor first. */
#pragma once

#include "core/forecast/placement.h"

/* Lets a pod that its budget has blocked be scheduled after all, if it may get a surge. */
void surge_hold(struct cluster_model *model, struct pod_placement *placement);

/* For the next two, the outcomes of scheduling must be final. */
/* Gives the pod a surge for this reason if it can have one, and otherwise notes why not. */
bool surge_plan(struct cluster_model *model, struct pod_placement *placement, const char *reason);
/* Plans the surge that a budget or `surge: all` calls for. A pod that a budget holds is blocked without it.
 */
void surge_check(struct cluster_model *model, struct pod_placement *placement);
