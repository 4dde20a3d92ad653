/* Composes the way back from each action's undo, and from how things stand now. */
#pragma once

#include "core/journal/run.h"

struct core;

struct rollback_plan {
	struct progress *progress;
	struct action_calls calls;
	struct pairs outages; /* workload -> "namespace/name" */
	bool possible, rescue_only, removes_new;
	const char *text; /* the plan in one sentence, or why there is none */
	const char *note; /* what it leaves as it is, and what it takes down; or NULL */
	uint64_t id;
};

/* With `asked`, the replacement leaves even if the stop was not its fault. */
struct rollback_plan rollback_compose(struct core *core, bool asked);
void rollback_start(struct core *core, const struct rollback_plan *rollback, const char *by);
