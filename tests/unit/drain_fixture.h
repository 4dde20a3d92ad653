/* A drain of the old node in a fixture, one look at a time. */
#pragma once

#include "core/cluster/workloads.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/plan_fixture.h"

static inline struct action_context
drain_context(struct fixture *f)
{
	const struct context *context = fixture_context(f);

	return (struct action_context){ .context = context,
		                        .run = &f->progress->action_run,
		                        .machine = context->old };
}

/* At a resume too, the pods, their order and the outages are pinned as they are by then. */
static inline struct preview
confirm(struct fixture *f)
{
	struct preview preview = { &f->pool };
	struct action_run action_run = { .call.action = &action_drain,
		                         .rolls_back = f->progress->action_run.rolls_back,
		                         .started_ms = FIXTURE_NOW_MS };
	struct action_context act = drain_context(f);

	act.run = &action_run;
	action_drain.describe(&act, &preview);
	action_run.pods = f->progress->drained = preview.pods;
	action_run.waves = preview.waves;
	action_run.outages = preview.outages;
	f->progress->action_run = action_run;
	return preview;
}

/* What the drain does now: "evict POD" for each pod, "done", or its status after "wait: " or "fail: ". */
static inline const char *
next(struct fixture *f)
{
	struct evaluator evaluator = { 0 };
	struct action_context act = drain_context(f);
	const char *text = "";

	act.evaluator = &evaluator;

	enum action_result result = action_drain.next(&act);

	evaluator_fini(&evaluator);
	EACH (pending, &act.pending)
		text = pool_printf(&f->pool, "%s%s%s %s", text, *text ? ", " : "",
		                   effect_names[pending->effect.kind], pending->effect.object);
	if (*text || result == RESULT_DONE)
		return str_or(text, "done");
	return pool_printf(&f->pool, "%s: %s", result == RESULT_FAILED ? "fail" : "wait",
	                   str_or(act.status, ""));
}

static inline struct sent_effect *
evicted(struct fixture *f, const char *key, enum outcome outcome)
{
	struct sent_effect *sent = list_add(&f->pool, &f->progress->sent_effects);

	*sent = (struct sent_effect){ .id = f->progress->sent_effects.len,
		                      .kind = EFFECT_EVICT,
		                      .object = key,
		                      .uid = POD(f, key)->meta.uid,
		                      .text = "denied",
		                      .outcome = outcome,
		                      .sent_ms = FIXTURE_NOW_MS,
		                      .ended_ms = FIXTURE_NOW_MS };
	return sent;
}
