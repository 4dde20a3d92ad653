/* Records who each machine is, so that no later change can land on another. */
#pragma once

#include "core/cluster/context.h"

struct core;

/* Each commits at most one record, and says whether it did. */
bool pins_add(struct core *core, const struct context *context);
bool pins_drop_lifted(struct core *core, const struct context *context);
