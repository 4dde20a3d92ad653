/* The one place where a gate's verdict meets its timeout and its waivers. */
#pragma once

#include "core/cluster/context.h"

/* A gate's verdict after timeouts and waivers. */
struct gate_result {
	const struct context *context;
	const struct gate *gate;
	const struct machine *machine;
	enum verdict verdict;
	enum state state;
	struct reason why;
	int64_t left_ms;
	bool overdue, waived;
};

struct gate_results {
	struct gate_result *at;
	size_t len;
};

struct timer {
	const struct gate *gate;
	const struct progress *progress;
	char *target_id;
	int64_t since_ms; /* when the gate was first seen unmet or unknown */
	int64_t read_ms;
	int64_t disputed_ms; /* when it was first seen to rest on a disagreement; 0 while it does not */
};

struct evaluator {
	VEC(struct timer) timers;
	/* The readings already taken of each context; whoever ends the contexts empties it. */
	VEC(struct gate_result *) taken;
};

void evaluator_fini(struct evaluator *evaluator);
/* Lives as long as the context. */
const struct gate_result *gate_evaluate(struct evaluator *evaluator, const struct context *context,
                                        const struct gate *gate, const struct machine *machine);
/* Adds each gate on the cluster, or on `side`, or on every side that it judges, unless it is there. */
void gate_evaluate_all(struct evaluator *evaluator, const struct context *context, const struct gates *gates,
                       enum side side, struct gate_results *out);
void results_add(struct gate_results *results, const struct context *context,
                 const struct gate_result *result);
/* The gravest that is not go, or NULL. With `settling`, a drain's expected effects are let through. */
const struct gate_result *results_blocker(const struct gate_results *results, bool settling);
/* "csi on worker-4: driver x is not registered" */
const char *result_text(const struct gate_result *result, struct pool *pool);

bool gate_is_waived(const struct context *context, const struct gate *gate, const struct machine *machine);

/* The verdict alone, with the gate's sources checked first. */
enum verdict gate_check(const struct gate *gate, const struct context *context, const struct machine *machine,
                        struct reason *why);
/* Whether the gate is about this machine, or with NULL about the cluster. */
bool gate_applies_to(const struct gate *gate, const struct machine *machine);
