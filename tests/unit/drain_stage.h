/* A drain of the old node on a stage, one look at a time. */
#pragma once

#include "core/workloads.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/outlook_stage.h"

static inline struct job
job_of(struct stage *s)
{
	const struct scene *scene = stage_scene(s);

	return (struct job){ .scene = scene, .task = &s->progress->task, .party = scene->old };
}

/* At a resume too, the pods, their order and the outages are pinned as they are by then. */
static inline struct brief
confirm(struct stage *s)
{
	struct brief brief = { &s->pool };
	struct task task = { .move.action = &action_drain,
		             .rolls_back = s->progress->task.rolls_back,
		             .started_ms = STAGE_NOW_MS };
	struct job job = job_of(s);

	job.task = &task;
	action_drain.describe(&job, &brief);
	task.pods = s->progress->drained = brief.pods;
	task.waves = brief.waves;
	task.outages = brief.outages;
	s->progress->task = task;
	return brief;
}

/* What the drain does now: "evict POD" for each pod, "done", or its status after "wait: " or "fail: ". */
static inline const char *
next(struct stage *s)
{
	struct judge judge = { 0 };
	struct job job = job_of(s);
	const char *text = "";

	job.judge = &judge;

	enum turn turn = action_drain.next(&job);

	judge_fini(&judge);
	EACH (order, &job.orders)
		text = pool_printf(&s->pool, "%s%s%s %s", text, *text ? ", " : "",
		                   effect_names[order->effect.kind], order->effect.object);
	if (*text || turn == TURN_DONE)
		return str_or(text, "done");
	return pool_printf(&s->pool, "%s: %s", turn == TURN_FAILED ? "fail" : "wait", str_or(job.status, ""));
}

static inline struct attempt *
evicted(struct stage *s, const char *key, enum outcome outcome)
{
	struct attempt *attempt = list_add(&s->pool, &s->progress->attempts);

	*attempt = (struct attempt){ .id = s->progress->attempts.len,
		                     .kind = EFFECT_EVICT,
		                     .object = key,
		                     .uid = POD(s, key)->meta.uid,
		                     .text = "denied",
		                     .outcome = outcome,
		                     .sent_ms = STAGE_NOW_MS,
		                     .ended_ms = STAGE_NOW_MS };
	return attempt;
}
