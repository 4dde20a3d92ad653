/* Works out how the rest of a window will go. */
#pragma once

#include "core/cluster/context.h"
#include "core/plan.h"

/* Plans at most `most` replacements from the current one on. The plan lives as long as `now`. */
struct window_plan window_plan_make(const struct context *now, size_t most);
