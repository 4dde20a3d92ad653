/* Composes the way back from each action's undo, and from how things stand now. */
#pragma once

#include "core/journal/run.h"

struct core;

struct rollback_plan {
	struct progress *progress;
	struct action_calls calls;
	struct pairs outages; /* These workloads go down on the way: name -> "namespace/name". */
	bool possible, rescue_only, removes_new;
	const char *text; /* It gives the plan in one sentence, or says why there is none. */
	const char *note; /* It says what the plan leaves as it is, and what it takes down. It may be NULL. */
	uint64_t id;
};

/* With `asked`, the new machine is taken out even if the stop was not its fault. */
struct rollback_plan rollback_compose(struct core *core, bool asked);
void rollback_start(struct core *core, const struct rollback_plan *rollback, const char *by);
