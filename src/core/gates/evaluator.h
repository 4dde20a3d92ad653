/* The evaluator is the one place where a gate's verdict meets its timeout and its waivers. */
#pragma once

#include "core/cluster/context.h"

/* A result is a gate's verdict after timeouts and waivers. */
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

struct gate_timer {
	const struct gate *gate;
	const struct progress *progress;
	char *target_id;
	int64_t since_ms; /* The gate was first seen unmet or unknown at this time. */
	int64_t evaluated_ms;
	int64_t disputed_ms; /* It has rested on reads that disagree since this time, or it is 0. */
};

struct evaluator {
	VEC(struct gate_timer) timers;
	/* It holds the results for each context. Whoever ends the contexts empties it. */
	VEC(struct gate_result *) cache;
};

/* Returns the verdict alone, once the gate's sources are fresh. */
enum verdict gate_check(const struct gate *gate, const struct context *context, const struct machine *machine,
                        struct reason *why);
/* Tells whether the gate is about this machine, or with NULL about the cluster. */
bool gate_applies_to(const struct gate *gate, const struct machine *machine);
bool gate_is_waived(const struct context *context, const struct gate *gate, const struct machine *machine);

void evaluator_fini(struct evaluator *evaluator);
/* The result lives as long as the context. */
const struct gate_result *gate_evaluate(struct evaluator *evaluator, const struct context *context,
                                        const struct gate *gate, const struct machine *machine);
/* Adds each gate's result on the cluster, on `side`, or on every side in its scope, unless it is there. */
void gate_evaluate_all(struct evaluator *evaluator, const struct context *context, const struct gates *gates,
                       enum side side, struct gate_results *out);
void results_add(struct gate_results *results, const struct context *context,
                 const struct gate_result *result);
/* Returns the gravest result that is not go, or NULL. `settling` lets a drain's expected effects through. */
const struct gate_result *results_blocker(const struct gate_results *results, bool settling);
/* Returns text such as "csi on worker-4". */
const char *result_title(const struct gate_result *result, struct pool *pool);
/* Returns text such as "csi on worker-4: driver x is not registered". */
const char *result_text(const struct gate_result *result, struct pool *pool);
/* Tells whether `result` says no more than `earlier`. One host that cannot be read does that to several
 * gates. */
bool result_repeats(const struct gate_result *result, const struct gate_result *earlier);
