/* Whether an old machine is past the point of no return. The answer outlasts a rollback and every later try.
 */
#pragma once

#include "core/cluster/context.h"

/* Why the machine must never start again, or NULL. Only an old machine of the window can have a reason. */
const char *no_return_reason(const struct context *context, const struct machine *machine);
