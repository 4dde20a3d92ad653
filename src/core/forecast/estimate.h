/* Estimates how long a drain and its outages will take. */
#pragma once

#include "core/forecast/forecast.h"

/* A successor must have been ready for this long, since a container without a probe is Ready until it
 * crashes. */
#define STEADY_MS SECONDS(3)

struct drain_estimate drain_estimate(const struct context *context, const struct forecast *forecast);
/* Returns how long the workload with this key is down, or 0. */
int64_t outage_estimate_ms(const struct drain_estimate *estimate, const char *workload);
