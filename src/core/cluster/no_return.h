/* An old machine that is past the point of no return stays so, through a rollback and every later try. */
#pragma once

#include "core/cluster/context.h"

/* Returns why the machine must never start again, or NULL. Only an old machine can have a reason. */
const char *no_return_reason(const struct context *context, const struct machine *machine);
