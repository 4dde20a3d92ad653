/* These say where a replacement is in its runbook. */
#pragma once

#include "core/cluster/context.h"

/* Returns the machine that a step is about, or NULL if it is about the cluster or both sides. */
const struct machine *step_machine(const struct context *context, const struct step *step);
/* Tells whether a runbook's step has anything to do in this replacement. */
bool step_applies(const struct context *context, const struct step *step);
/* Returns the first step that is left and applies, or with `acting` the first such action, or NULL. */
const struct step *step_next(const struct context *context, bool acting);
struct action_call step_call(const struct context *context, const struct step *step);
/* Tells whether the step would cross the point of no return. */
bool step_no_return(const struct context *context, const struct step *step);
/* Tells whether an action that does this is among the steps that are left for the old machine. */
bool old_step_is_ahead(const struct context *context, enum does what);
/* Tells whether one of those steps ends the old machine's part in the cluster, and the use of its disks. */
bool old_retires(const struct context *context);

/* Tells whether one replacement is still to be done, and before another. Both are of the context's run. */
bool replacement_precedes(const struct context *context, const struct progress *first,
                          const struct progress *second);
