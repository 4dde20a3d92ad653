/* Scheduling decides whether one pod finds a node, whichever nodes the scheduler gives the other pods. */
#pragma once

#include "core/forecast/placement.h"

/* Concludes `moves` or `unschedulable` where it can prove that, and `unknown` otherwise. */
void schedule_pod(struct cluster_model *model, struct pod_placement *placement);
