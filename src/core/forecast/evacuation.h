/* These forecast where Longhorn will put the replicas of a node that leaves. Results are in the context's
 * pool. */
#pragma once

#include "core/cluster/context.h"
#include "core/spec/evacuation.h"

/* Forecasts an evacuation that begins now, or is under way. */
struct evacuation evacuation_now(const struct context *context, const struct machine *machine);
/* Forecasts the evacuation that each runbook has ahead, on the cluster as the replacements before it leave
 * that. */
void evacuation_window(const struct context *contexts, size_t count, struct evacuation *evacuations);
