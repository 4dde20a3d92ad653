/* Whether a window's replacements can be done at all, and in the order given. */
#pragma once

#include "core/cluster/context.h"
#include "core/plan.h"

/* `contexts` are of the replacements that are left, in the window's order. The result lives in their pool. */
struct order_check order_check(const struct context *contexts, size_t count);
