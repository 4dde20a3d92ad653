#include "core/plan/window_plan.h"

#include "core/actions/canary.h"
#include "core/actions/successor.h"
#include "core/cluster/longhorn.h"
#include "core/cluster/losses.h"
#include "core/cluster/reboot.h"
#include "core/cluster/steps.h"
#include "core/forecast/admission.h"
#include "core/forecast/evacuation.h"
#include "core/forecast/forecast.h"
#include "core/forecast/timetable.h"
#include "core/plan/order.h"

static void
list_steps(struct replacement_plan *item, const struct context *context)
{
	const struct machine *old = context->old;
	bool crossed = old && old->target.roles & ROLE_ETCD && old->state->expect.member == EXPECT_NO;

	item->canary = canary_summary(context);
	item->skip = reboot_is_needless(context);
	for (size_t i = 0; i < context->replacement->steps.len; i++) {
		const struct step *step = &context->replacement->steps.at[i];
		const struct machine *machine = step_machine(context, step);
		bool done = i < context->progress->step;

		if (!step_applies(context, step))
			continue;
		crossed |= step_no_return(context, step);
		*list_add(context->pool, &item->steps) =
			(struct planned_step){ step, machine ? machine->target.name : NULL, done, !crossed };
	}
}

static void
list_losses(struct replacement_plan *item, const struct context *context)
{
	item->local_data = node_local_claims(
		context,
		context->old && !replacement_reboots(context->replacement) ? context->old->node : NULL);
	item->losses = losses_ahead(context);
	EACH (each, &item->steps) {
		const struct command *command = each->step->command;

		if (action_does(each->step->action, DOES_REBOOT))
			names_add(context->pool, &item->cannot_undo,
			          "the reboot, and any patch that it starts: a patch has no undo");
		if (command && !command->undo && !command->follows)
			names_add(context->pool, &item->cannot_undo,
			          pool_printf(context->pool, "the command %s, which has no undo",
			                      command->name));
	}
	EACH (loss, &item->losses)
		names_add(context->pool, &item->cannot_undo, loss->text);
}

static const char *
forecast_unread(const struct context *context, const struct forecast *forecast)
{
	struct reason why = { 0 };

	return !context->old || forecast_is_read(context, context->old, forecast, &why)
	               ? NULL
	               : pool_str(context->pool, why.text);
}

/*
 * A start is safe if this replacement and each that follows can still be finished and then rolled back before
 * the window ends. A rollback is taken to last as long as the way in.
 */
static void
plan_times(struct window_plan *window_plan, const struct context *contexts, const size_t *order, size_t count)
{
	int64_t needed_ms = 0;

	for (size_t i = count; i--;) {
		struct replacement_plan *item = &window_plan->items.at[order[i]];
		int64_t ends_ms = contexts[i].window->ends_ms;

		item->estimate = item->skip ? (struct replacement_estimate){ 0 }
		                            : replacement_estimate(&contexts[i], &item->forecast);

		int64_t rest_ms = needed_ms && item->estimate.ms ? contexts[i].window->rest_ms : 0;

		needed_ms = item->estimate.ms + MAX(rest_ms + needed_ms, item->estimate.ms);
		item->last_start_ms = ends_ms ? ends_ms - needed_ms : 0;
		window_plan->estimate_ms += item->estimate.ms + rest_ms;
	}
}

/* Makes a context on a copy of the run, in which the first `count` of the order are finished. */
static struct context
copy_with_finished(const struct context *now, const size_t *order, size_t count)
{
	struct run *run = pool_alloc(now->pool, sizeof(*run));
	struct context context;

	*run = *now->run;
	list_make(now->pool, &run->replacements, now->run->replacements.len);
	for (size_t i = 0; i < run->replacements.len; i++)
		run->replacements.at[i] = now->run->replacements.at[i];
	for (size_t i = 0; i < count; i++)
		run->replacements.at[order[i]].state = PROGRESS_FINISHED;
	context_init(&context, now->pool, now->store, now->window, run, &run->outside, now->now_ms);
	return context;
}

/* Makes each context as it will be when the replacements before its own are over. */
static void
look_ahead(struct context *contexts, const struct context *now, const size_t *order, size_t count)
{
	struct context base = copy_with_finished(now, order, 0);
	struct look_ahead *ahead = pool_alloc(now->pool, sizeof(*ahead));
	size_t *turns = pool_alloc(now->pool, now->run->replacements.len * sizeof(*turns));

	for (size_t i = 0; i < now->run->replacements.len; i++)
		turns[i] = SIZE_MAX;
	for (size_t i = 0; i < count; i++)
		turns[order[i]] = i;
	if (count > 1) {
		*ahead = (struct look_ahead){ turns, copy_with_finished(now, order, count).table };
		base.ahead = ahead;
	}
	for (size_t i = 0; i < count; i++)
		context_derive(&contexts[i], now->pool, &base, &base.run->replacements.at[order[i]]);
}

/* The open replacement comes first, and those that were deferred last. */
static size_t
list_remaining(const struct run *run, size_t *order)
{
	static const int lateness[] = {
		[PROGRESS_OPEN] = 1,        [PROGRESS_ROLLING_BACK] = 1, [PROGRESS_AHEAD] = 2,
		[PROGRESS_ROLLED_BACK] = 2, [PROGRESS_DEFERRED] = 3,     [PROGRESS_SKIPPED] = 0,
	};
	size_t count = 0;

	for (int late = 1; late <= 3; late++) {
		for (size_t i = 0; i < run->replacements.len; i++) {
			if (lateness[run->replacements.at[i].state] == late)
				order[count++] = i;
		}
	}
	return count;
}

static const char *
unread(const struct context *context)
{
	struct reason why = { 0 };

	if (!gate_need_all(context, FORECAST_SOURCES | NEEDS(API), &why))
		return pool_str(context->pool, why.text);
	return NULL;
}

static void
plan_evacuations(struct window_plan *window_plan, const struct context *contexts, const size_t *order,
                 size_t count)
{
	struct reason why = { 0 };
	bool ahead = false;

	for (size_t i = 0; i < count; i++)
		ahead |= old_step_is_ahead(&contexts[i], DOES_EVACUATE);
	if (!ahead)
		return;
	if (!longhorn_need(contexts, &why)) {
		*list_add(contexts->pool, &window_plan->order.findings) =
			(struct order_finding){ pool_str(contexts->pool, why.text), true };
		return;
	}

	struct evacuation *evacuations = pool_alloc(contexts->pool, count * sizeof(*evacuations));

	evacuation_window(contexts, count, evacuations);
	for (size_t i = 0; i < count; i++) {
		window_plan->items.at[order[i]].evacuation = evacuations[i];
		EACH (replica, &evacuations[i].replicas)
			window_plan->go &= replica->outcome != REPLICA_BLOCKED;
	}
}

struct window_plan
window_plan_make(const struct context *now, size_t most)
{
	struct pool *pool = now->pool;
	struct window_plan window_plan = { .go = true };
	size_t *order = pool_alloc(pool, now->run->replacements.len * sizeof(*order));
	size_t remaining = list_remaining(now->run, order), count = MIN(remaining, most);
	struct context *contexts = pool_alloc(pool, count * sizeof(*contexts));
	struct forecast *forecasts = pool_alloc(pool, count * sizeof(*forecasts));
	const char *unknown = unread(now);

	window_plan.items.len = now->run->replacements.len;
	window_plan.items.at = pool_alloc(pool, window_plan.items.len * sizeof(*window_plan.items.at));
	for (size_t i = 0; i < window_plan.items.len; i++) {
		const struct progress *progress = &now->run->replacements.at[i];

		window_plan.items.at[i] = (struct replacement_plan){ progress->replacement, progress->state };
	}
	look_ahead(contexts, now, order, count);
	if (unknown) {
		*list_add(pool, &window_plan.order.findings) = (struct order_finding){ unknown, true };
	} else {
		/* The forecast comes first, so that the rest can use the memory that it frees. */
		forecast_window(contexts, count, forecasts);
		window_plan.order = order_check(contexts, count);
		plan_evacuations(&window_plan, contexts, order, count);
	}

	for (size_t i = 0; i < count; i++) {
		struct replacement_plan *item = &window_plan.items.at[order[i]];

		item->turn = i + 1;
		list_steps(item, &contexts[i]);
		list_losses(item, &contexts[i]);
		item->forecast = forecasts[i];
		item->outages = outages_ahead(&contexts[i], &item->forecast);
		if (!unknown && (unknown = forecast_unread(&contexts[i], &item->forecast)))
			*list_add(pool, &window_plan.order.findings) =
				(struct order_finding){ unknown, true };
		EACH (pod_forecast, &item->forecast.pods)
			window_plan.go &= pod_forecast->outcome > POD_UNSCHEDULABLE;
	}
	window_plan.unread = unknown;
	plan_times(&window_plan, contexts, order, count);

	const char *unproved = count ? admissions_unproved(contexts) : NULL;

	if (unproved)
		*list_add(pool, &window_plan.order.findings) = (struct order_finding){ unproved, false };
	EACH (finding, &window_plan.order.findings)
		window_plan.go &= !finding->blocks;
	return window_plan;
}
