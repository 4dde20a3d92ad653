/* The gates that hold a replacement, and when it may be resumed. */
#pragma once

#include "core/gates/evaluator.h"

struct core;

/* Evaluates the stop gates, and the gates that are awaited before the next action. */
struct gate_results step_results(struct core *core, const struct context *context);
/* Returns the result that caused a stop while it still blocks a resume, and otherwise NULL. */
const struct gate_result *stop_cause(struct core *core, const struct context *context);
/* Whether the open replacement has no action next, and so goes on by itself. */
bool step_is_awaiting(const struct context *context);

struct cause {
	const struct gate_result *result;
	bool is_stop_cause;
	bool repeats; /* An earlier cause has the same reason, such as one SSH error. */
};

struct causes {
	struct cause *at;
	size_t len;
};

/* Returns every gate that blocks the replacement now. `gate` on `machine` comes first, and may be NULL. */
struct causes stop_causes(struct core *core, const struct context *context, const struct gate *gate,
                          const struct machine *machine);
/* Adds the result unless it allows going on, or is listed already. */
void causes_add(struct causes *causes, const struct gate_result *result);
