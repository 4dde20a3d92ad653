/* Estimates how long a replacement will take. */
#pragma once

#include "core/forecast/estimate.h"

/* Returns the mean time of the step in this window, else its usual time in earlier ones, else 0. */
int64_t step_usual_ms(const struct context *context, const struct step *step);
/* Estimates the steps that are left. `forecast` is that of the old machine's drain. */
struct replacement_estimate replacement_estimate(const struct context *context,
                                                 const struct forecast *forecast);
