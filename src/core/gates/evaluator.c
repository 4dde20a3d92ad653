#include "core/gates/evaluator.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/question.h"

/* A gate that nobody has evaluated for this long may have come and gone unseen. */
#define TIMER_IDLE_MS SECONDS(10)
/* One change takes this long to reach every member and every watch. */
#define SPREAD_MS SECONDS(3)

void
evaluator_fini(struct evaluator *evaluator)
{
	EACH (timer, &evaluator->timers)
		free(timer->target_id);
	vec_fini(&evaluator->timers);
	vec_fini(&evaluator->cache);
}

static const char *
id_of(const struct machine *machine)
{
	return machine ? machine->target.id.text : "";
}

/* A gate that is met loses its timer, and gets NULL. */
static struct gate_timer *
timer_of(struct evaluator *evaluator, const struct context *context, const struct gate_result *result,
         bool unmet)
{
	struct gate_timer *found = NULL;

	for (size_t i = evaluator->timers.len; i--;) {
		struct gate_timer *timer = &evaluator->timers.at[i];
		bool same = timer->gate == result->gate && timer->progress == context->progress &&
		            str_eq(timer->target_id, id_of(result->machine));

		if ((same && !unmet) || context->now_ms - timer->evaluated_ms > TIMER_IDLE_MS) {
			free(timer->target_id);
			vec_remove(&evaluator->timers, i);
		} else if (same) {
			found = timer;
			break;
		}
	}
	if (!unmet)
		return NULL;
	if (!found) {
		found = vec_add(&evaluator->timers);
		*found = (struct gate_timer){ result->gate, context->progress,
			                      xstrdup(id_of(result->machine)), context->now_ms };
	}
	found->evaluated_ms = context->now_ms;
	return found;
}

/* Reads of different moments may disagree. Those that all began well after it was first seen may not. */
static bool
dispute_stands(struct gate_timer *timer, const struct gate_result *result)
{
	if (!result->why.disputed_ms)
		timer->disputed_ms = 0;
	else if (!timer->disputed_ms)
		timer->disputed_ms = result->context->now_ms;
	return timer->disputed_ms && result->why.disputed_ms >= timer->disputed_ms + SPREAD_MS;
}

static bool
is_stop_gate(const struct context *context, const struct gate *gate)
{
	EACH (stop, &context->replacement->stops) {
		if (*stop == gate)
			return true;
	}
	return false;
}

/*
 * Outside a replacement, a fault is as old as the facts say. Inside one, only the time that pitwall
 * has itself waited counts, so that a skewed cluster clock cannot fire a stop.
 */
static int64_t
fault_began(const struct context *context, const struct gate_result *result, int64_t seen_ms)
{
	const struct progress *progress = context->progress;

	if (!progress_is_open(progress))
		return result->why.since_ms ? result->why.since_ms : seen_ms;

	int64_t watched_ms =
		is_stop_gate(context, result->gate) ? progress->resumed_ms : progress->step_began_ms;

	return MAX(MAX(seen_ms, watched_ms), MIN(result->why.since_ms, context->now_ms));
}

/* A fault that was read before a person's setting may be the very one that the setting mends. */
static bool
predates_setting(const struct gate_result *result)
{
	if (!result->machine || result->verdict != BROKEN)
		return false;

	const struct feed *host = machine_feed(result->context, result->machine, SOURCE_HOST);

	return host->state != FEED_LOADING && host->seen_ms < result->machine->state->set_ms;
}

const struct gate_result *
gate_evaluate(struct evaluator *evaluator, const struct context *context, const struct gate *gate,
              const struct machine *machine)
{
	static const enum state states[] = {
		[UNKNOWN] = STATE_UNKNOWN, [MET] = STATE_PASS,   [DOUBTFUL] = STATE_WARN,
		[SETTLING] = STATE_WAIT,   [UNMET] = STATE_WAIT, [BROKEN] = STATE_FAIL,
		[SKIPPED] = STATE_SKIP,
	};

	EACH (cached, &evaluator->cache) {
		if ((*cached)->gate == gate && (*cached)->context == context &&
		    machine_equals((*cached)->machine, machine))
			return *cached;
	}

	struct gate_result *result = pool_alloc(context->pool, sizeof(*result));

	*result = (struct gate_result){ .gate = gate, .machine = machine, .context = context };
	result->verdict = gate_check(gate, context, machine, &result->why);
	if (predates_setting(result))
		result->verdict = because(&result->why, UNKNOWN, "reading the machine again");
	result->state = states[result->verdict];
	*vec_add(&evaluator->cache) = result;

	struct gate_timer *timer = timer_of(evaluator, context, result, !state_is_go(result->state));

	if (!timer)
		return result;
	if (dispute_stands(timer, result))
		result->verdict = BROKEN;
	if (gate_is_waived(context, gate, machine)) {
		result->waived = true;
		result->state = STATE_WARN;
		return result;
	}

	/* A machine's gates do not time a person who has to answer for it, and start afresh after an answer.
	 */
	if (machine)
		timer->since_ms = machine_needs_answer(context, machine)
		                          ? context->now_ms
		                          : MAX(timer->since_ms, machine->state->set_ms);

	int64_t least_ms = result->verdict == UNKNOWN && result->why.loading ? LOADING_MS : 0;
	int64_t due_ms = fault_began(context, result, timer->since_ms) +
	                 MAX(context_timeout_ms(context, gate->name, gate->timeout_ms), least_ms);

	result->overdue = result->verdict == BROKEN || context->now_ms >= due_ms;
	result->left_ms = result->overdue ? 0 : due_ms - context->now_ms;
	if (result->overdue && result->state == STATE_WAIT)
		result->state = STATE_FAIL;
	return result;
}

void
results_add(struct gate_results *results, const struct context *context, const struct gate_result *result)
{
	EACH (known, results) {
		if (known->gate == result->gate && machine_equals(known->machine, result->machine)) {
			/* An action may take a stricter view of the same verdict. */
			if (!state_is_go(result->state))
				*known = *result;
			return;
		}
	}
	*list_add(context->pool, results) = *result;
}

void
gate_evaluate_all(struct evaluator *evaluator, const struct context *context, const struct gates *gates,
                  enum side side, struct gate_results *out)
{
	const struct machine *sides[] = { context->old, context->successor };

	EACH (gate, gates) {
		if (gate_applies_to(*gate, NULL))
			results_add(out, context, gate_evaluate(evaluator, context, *gate, NULL));
		for (size_t i = 0; i < COUNT(sides); i++) {
			if (sides[i] && (!side || sides[i]->side == side) && gate_applies_to(*gate, sides[i]))
				results_add(out, context, gate_evaluate(evaluator, context, *gate, sides[i]));
		}
	}
}

static int
severity(const struct gate_result *result)
{
	return result->state == STATE_FAIL ? 4 : result->overdue ? 3 : result->state == STATE_UNKNOWN ? 2 : 1;
}

const struct gate_result *
results_blocker(const struct gate_results *results, bool settling)
{
	const struct gate_result *worst = NULL;

	EACH (result, results) {
		if (state_is_go(result->state) ||
		    (settling && result->verdict == SETTLING && !result->overdue))
			continue;
		if (!worst || severity(result) > severity(worst))
			worst = result;
	}
	return worst;
}

const char *
result_title(const struct gate_result *result, struct pool *pool)
{
	return pool_printf(pool, "%s%s%s", result->gate->name, result->machine ? " on " : "",
	                   result->machine ? machine_title(result->machine, pool) : "");
}

const char *
result_text(const struct gate_result *result, struct pool *pool)
{
	return pool_printf(pool, "%s: %s", result_title(result, pool), reason_text(&result->why, pool));
}

bool
result_repeats(const struct gate_result *result, const struct gate_result *earlier)
{
	return machine_equals(result->machine, earlier->machine) &&
	       str_eq(result->why.text, earlier->why.text) && !result->why.others.len;
}
