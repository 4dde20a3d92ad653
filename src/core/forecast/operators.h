/* Some operators lift their budgets by themselves, but count no copy that is on a cordoned node. */
#pragma once

#include "core/forecast/placement.h"

/* Blocks the pod if a cordon on another node keeps its operator from lifting the budget. Says whether it did.
 */
bool operators_block(struct cluster_model *model, const struct budget *budget,
                     struct pod_placement *placement);
/* Tells whether the budget is that of a Longhorn instance manager. */
bool budget_is_longhorns(const struct budget *budget);
