/* Each action's undo adds its calls to one plan. */
#pragma once

#include "core/cluster/machine.h"

struct undo_plan {
	const struct context *context;
	bool shown;         /* The next key starts this plan, so it names its outages. */
	bool old_returns;   /* The old machine is brought back. */
	bool old_stays_out; /* There is an old machine, and it is dead or past the point of no return. */
	bool removes_new;   /* The new machine is taken out. */

	struct action_calls calls;
	struct pairs outages; /* These workloads go down on the way: name -> "namespace/name". */
	const char *note; /* It says what the plan leaves as it is, and what it takes down. It may be NULL. */
};

/* `machine` is NULL for an action on the cluster. The call is valid until the next is added. */
struct action_call *undo_add(struct undo_plan *plan, const struct action *action,
                             const struct machine *machine);
void undo_note(struct undo_plan *plan, const char *format, ...) PRINTF(2, 3);

/* Several actions share these undos. */
extern const struct undo undo_cordon;
extern const struct undo undo_new_machine;
/* Starts the old machine's service again where that is needed, and waits until its Node is Ready. */
void undo_enable_old(struct undo_plan *plan);

/* These two tell IS_JOINED and IS_DRAINABLE of the replacement's new machine. */
bool new_machine_has_joined(const struct context *context);
bool new_machine_is_drainable(const struct context *context);
/* Whether the new machine has neither joined nor been powered on, or has been taken out again. */
bool new_machine_is_out(const struct context *context);
