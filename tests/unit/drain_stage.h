/* A drain of the old node on a stage, one look at a time. */
#pragma once

#include "core/cluster/workloads.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/plan_stage.h"

static inline struct action_context
drain_context(struct stage *s)
{
	const struct context *context = stage_context(s);

	return (struct action_context){ .context = context,
		                        .run = &s->progress->action_run,
		                        .machine = context->old };
}

/* At a resume too, the pods, their order and the outages are pinned as they are by then. */
static inline struct preview
confirm(struct stage *s)
{
	struct preview preview = { &s->pool };
	struct action_run action_run = { .call.action = &action_drain,
		                         .rolls_back = s->progress->action_run.rolls_back,
		                         .started_ms = STAGE_NOW_MS };
	struct action_context act = drain_context(s);

	act.run = &action_run;
	action_drain.describe(&act, &preview);
	action_run.pods = s->progress->drained = preview.pods;
	action_run.waves = preview.waves;
	action_run.outages = preview.outages;
	s->progress->action_run = action_run;
	return preview;
}

/* What the drain does now: "evict POD" for each pod, "done", or its status after "wait: " or "fail: ". */
static inline const char *
next(struct stage *s)
{
	struct evaluator evaluator = { 0 };
	struct action_context act = drain_context(s);
	const char *text = "";

	act.evaluator = &evaluator;

	enum action_result result = action_drain.next(&act);

	evaluator_fini(&evaluator);
	EACH (pending, &act.pending)
		text = pool_printf(&s->pool, "%s%s%s %s", text, *text ? ", " : "",
		                   effect_names[pending->effect.kind], pending->effect.object);
	if (*text || result == RESULT_DONE)
		return str_or(text, "done");
	return pool_printf(&s->pool, "%s: %s", result == RESULT_FAILED ? "fail" : "wait",
	                   str_or(act.status, ""));
}

static inline struct sent_effect *
evicted(struct stage *s, const char *key, enum outcome outcome)
{
	struct sent_effect *sent = list_add(&s->pool, &s->progress->sent_effects);

	*sent = (struct sent_effect){ .id = s->progress->sent_effects.len,
		                      .kind = EFFECT_EVICT,
		                      .object = key,
		                      .uid = POD(s, key)->meta.uid,
		                      .text = "denied",
		                      .outcome = outcome,
		                      .sent_ms = STAGE_NOW_MS,
		                      .ended_ms = STAGE_NOW_MS };
	return sent;
}
