/* An obstacle keeps a pod from coming back whatever the scheduler does. It is the pod's owner or a claim. */
#pragma once

#include "core/forecast/placement.h"

/* Concludes if the pod's outcome does not depend on the scheduler. Returns whether it has an outcome. */
bool obstacles_decide(struct cluster_model *model, struct pod_placement *placement);
/* Turns `moves` into `unknown` if the pod needs a new volume, or shares a ReadWriteOnce claim. */
void obstacles_check_volumes(struct cluster_model *model, struct pod_placement *placement);
/* Turns `moves` into `unknown` if the pod's StatefulSet may wait for a pod with a lower ordinal. */
void obstacles_check_ordinals(struct cluster_model *model, struct pod_placement *placement);
