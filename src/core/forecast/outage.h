/* An outage is a time in which a workload has no ready pod. */
#pragma once

#include "core/forecast/placement.h"

/*
 * Names the outage that the pod's eviction causes, if any, and blocks the pod if its successor may never
 * start. The outcomes of scheduling must be final.
 */
void outage_check(struct cluster_model *model, struct pod_placement *placement);
