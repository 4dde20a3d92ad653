/* Where a replacement is in its runbook. */
#pragma once

#include "core/cluster/context.h"

/* The machine that a step is about, or NULL if it is about the cluster or both sides. */
const struct machine *step_machine(const struct context *context, const struct step *step);
/* Whether a runbook's step has anything to do in this replacement. */
bool step_applies(const struct context *context, const struct step *step);
/* The first step that is left and applies, or with `acting` the first such action. NULL if there is none. */
const struct step *step_next(const struct context *context, bool acting);
struct action_call step_call(const struct context *context, const struct step *step);
/* Whether the step would cross the point of no return. */
bool step_no_return(const struct context *context, const struct step *step);
/* Whether an action that does this is among the steps that are left for the old machine. */
bool old_step_is_ahead(const struct context *context, enum does what);
/* Whether one of those steps ends the old machine's part in the cluster, and with it the use of its disks. */
bool old_retires(const struct context *context);

/* Whether one replacement is still to be done, and before another. Both are of the context's run. */
bool replacement_precedes(const struct context *context, const struct progress *first,
                          const struct progress *second);
