/* A PodDisruptionBudget makes the API server refuse an eviction. A drain calls these functions in order. */
#pragma once

#include "core/forecast/placement.h"

struct budget_statuses;

/*
 * Blocks the pods that their budgets do not let go, before any is scheduled. The result lasts until the end
 * of the drain.
 */
struct budget_statuses *budgets_block(struct cluster_model *model, const struct pod_placements *evicted);
/* Counts the pods that may not come back against their budgets, and blocks those beyond the limit. */
void budgets_count_disruptions(struct cluster_model *model, const struct budget_statuses *budgets);
/* Turns `moves` into `unknown` where such pods could spend the budget first. Says whether it did. */
bool budgets_withdraw_promises(struct cluster_model *model, const struct budget_statuses *budgets);
