/* A wave is a set of pods that are evicted together. A drain has several if its pods compete for nodes. */
#pragma once

#include "core/forecast/placement.h"

/* Schedules the pods. With `ordered`, it puts them in the waves that promise a node to the most of them. */
void waves_schedule(struct cluster_model *model, const struct pod_placements *placements, bool ordered);
/* Sets `wave` and `leads` in each pod's forecast. The outcomes must be final. */
void waves_number(const struct cluster_model *model, const struct pod_placements *evicted);
