#include "core/control/runner.h"

#include "base/str.h"
#include "core/actions/canary.h"
#include "core/actions/consents.h"
#include "core/actions/surge.h"
#include "core/catalog.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/control/ending.h"
#include "core/control/lease.h"
#include "core/control/pins.h"
#include "core/control/readiness.h"
#include "core/control/silence.h"
#include "core/control/state.h"
#include "core/control/stops.h"

/* A confirmed action waits this long for its guards. A rollback's earlier steps may be slow to show. */
#define PATIENCE_MS SECONDS(15)
#define ROLLBACK_PATIENCE_MS SECONDS(30)

void
runner_halt(struct core *core, const char *by, const char *why)
{
	const struct progress *active = run_active(&core->run), *latest = core->run.latest;

	approval_suspend(&core->approval, NULL);
	if (active && action_is_running(&active->action_run))
		action_end(core, active, ACTION_CUT, why);
	if (active && active->rollback.active)
		ending_halt(core, active, by, why);
	if (progress_is_open(latest) && !latest->halted)
		ending_halt(core, latest, by, why);
	/* Between two replacements there is nothing to latch, but `run --all` must still hear of it. */
	else if (!active && core->window->name)
		ending_halt(core, &core->run.outside, by, why);
}

/* A verdict that needs no timeout must not rest on facts from before the step that was to put it right. */
static bool
is_premature(const struct context *context, const struct gate_result *result)
{
	int64_t began_ms = progress_facts_from_ms(context->progress);

	return result->verdict == BROKEN && !result->why.slow && result->why.seen_ms &&
	       result->why.seen_ms < began_ms && context->now_ms < began_ms + PATIENCE_MS;
}

static bool
fire_overdue_stop(struct core *core, const struct context *context)
{
	const struct progress *progress = context->progress;
	struct gate_results results = step_results(core, context);
	const struct gate_result *cause = NULL;

	/* Of several at once, one on the new machine says best what to roll back. */
	EACH (result, &results) {
		if (result->overdue && !is_premature(context, result) &&
		    (!cause || (result->machine && result->machine == context->successor &&
		                cause->machine != context->successor)))
			cause = result;
	}
	if (!cause)
		return false;
	ending_stop(core, context, cause->gate->name, cause->machine, &cause->why);
	if (action_is_running(&progress->action_run)) {
		struct action_context act = action_current(core, progress);

		if (!action_rescues(&act))
			action_end(core, progress, ACTION_CUT, "a stop fired");
	}
	return true;
}

static void
send_effect(struct core *core, const struct action_context *act, const struct pending_effect *pending)
{
	const struct effect *effect = &pending->effect;
	struct pool *pool = &core->outbox.pool;
	struct record record = core_record(core, RECORD_INTENT, act->context->progress, NULL);
	uint64_t id = core->run.last_effect_id + 1;
	bool by_hand = effect_traits[effect->kind].switches && machine_by_hand(act->context, act->machine);
	struct pairs losses = losses_of_effect(act, effect);

	record_set_number(&record, FIELD_ID, (int64_t)id);
	record_set_text(&record, FIELD_EFFECT, effect_names[effect->kind]);
	record_set_text(&record, FIELD_OBJECT, effect->object);
	record_set_text(&record, FIELD_UID, effect->uid);
	record_set_text(&record, FIELD_BASIS, pending->basis);
	record_set_map(&record, FIELD_LOSSES, &losses);
	core_commit(core, &record);
	if (by_hand) {
		core_outcome(core, id, OUTCOME_DONE, "left to a person", core->now_ms);
		return;
	}
	*list_add(pool, &core->outbox.effects) = (struct effect){
		.id = id,
		.kind = effect->kind,
		.target = target_copy(pool, &effect->target),
		.object = pool_str(pool, effect->object),
		.uid = pool_str(pool, effect->uid),
		.line = pool_str(pool, effect->line),
		.timeout_ms = effect->timeout_ms ? effect->timeout_ms : action_timeout_ms(act),
		.values = pairs_copy(pool, &effect->values),
	};
}

/* Sets the status. It returns false, since nothing was committed. */
static bool
keep_waiting(struct core *core, const char *why, bool paused)
{
	str_set(core->status, "%s", why);
	core->paused = paused;
	core->status_of_lease = false;
	return false;
}

static bool
wait_for_lease(struct core *core, const char *why, bool paused)
{
	keep_waiting(core, why, paused);
	core->status_of_lease = true;
	return false;
}

static bool
ask(struct core *core, const struct action_context *act, const char *why)
{
	if (core->proposal.kind != PROPOSAL_ANSWER)
		proposal_open(core, PROPOSAL_ANSWER, (struct progress *)act->context->progress);
	return keep_waiting(core, why, false);
}

/* A rollback's plan confirms its steps, but not one that changes membership or loses something. */
static bool
needs_a_person(const struct action_context *act)
{
	if (act->run->confirmed)
		return false;
	EACH (outage, &act->run->outages) {
		if (!pairs_get(&act->context->progress->rollback.outages, outage->key))
			return true;
	}
	return act->run->call.action->asks_in_rollback || action_preview(act).consents.len;
}

/* Returns a result that rests on facts from before `since_ms`, or NULL. Slow sources are exempt. */
static const struct gate_result *
older_than(const struct gate_results *results, int64_t since_ms)
{
	EACH (result, results) {
		if (result->why.seen_ms && result->why.seen_ms < since_ms && !result->waived &&
		    !result->why.slow)
			return result;
	}
	return NULL;
}

/* An action that has made no change since its confirmation waits only so long for what blocks it. */
static bool
has_waited_enough(const struct core *core, const struct action_context *act,
                  const struct gate_result *blocker)
{
	if (act->run->rolls_back)
		return core->now_ms >= core->blocked_since_ms + ROLLBACK_PATIENCE_MS;
	return (blocker && blocker->overdue) || core->now_ms >= core->blocked_since_ms + PATIENCE_MS;
}

static bool
wait_or_refuse(struct core *core, const struct action_context *act, const struct readiness *readiness,
               const struct gate_result *blocker)
{
	const char *why = blocker ? result_text(blocker, act->context->pool) : readiness->refusal;

	core->blocked_since_ms = core->blocked_since_ms ? core->blocked_since_ms : core->now_ms;
	if (!action_is_past_guards(act) && (readiness->final || has_waited_enough(core, act, blocker))) {
		ending_give_up(core, act, ACTION_REFUSED, why);
		return true;
	}
	return readiness->of_lease && !blocker ? wait_for_lease(core, why, true)
	                                       : keep_waiting(core, why, true);
}

/* Sends the action's pending effects, if its guards, the stop gates and the Lease all allow that now. */
static bool
send_pending(struct core *core, const struct action_context *act)
{
	struct readiness readiness = action_readiness(core, act);
	const struct gate_result *blocker =
		readiness.final ? NULL : results_blocker(&readiness.results, action_is_underway(act));

	if (blocker || readiness.refusal)
		return wait_or_refuse(core, act, &readiness, blocker);
	core->blocked_since_ms = 0;
	if (!action_is_past_guards(act) && older_than(&readiness.results, act->run->started_ms))
		return keep_waiting(core, "checking the gates again", false);
	if (needs_a_person(act))
		return ask(core, act, "waiting for a person to confirm");
	if (!action_rescues(act) && !lease_is_held(core, act->context))
		return wait_for_lease(
			core, action_is_underway(act) ? "the Lease cannot be renewed" : "taking the Lease",
			action_is_underway(act));
	if (!action_rescues(act) && !act->run->rolls_back && !act->run->call.action->despite_stop &&
	    !action_is_underway(act) && silence_is_awaited(core))
		return keep_waiting(core, "silencing the node's alerts", false);
	EACH (pending, &act->pending)
		send_effect(core, act, pending);
	return true;
}

static bool
is_overdue(const struct action_context *act)
{
	const struct action *action = act->run->call.action;
	int64_t from_ms =
		MAX(act->run->started_ms + act->delay_ms, action->advanced_ms ? action->advanced_ms(act) : 0);

	return act->context->now_ms >= from_ms + action_timeout_ms(act);
}

static bool
advance_action(struct core *core, const struct progress *progress)
{
	const struct action_run *action_run = &progress->action_run;
	struct action_context act = action_current(core, progress);
	const char *unread = core->now_ms < act.since_ms ? "an earlier change may still be on its way"
	                                                 : action_unread(&act, act.since_ms);
	enum action_result control = canary_control(&act), result = control;

	terminations_track(&core->terminations, act.context);
	if (control == RESULT_DONE)
		result = unread ? action_wait(&act, "%s", unread) : action_run->call.action->next(&act);

	const char *status = str_or(act.status, "working");

	/* The watch can show a change before its reply comes, and only the reply says that it was ours. */
	if (result == RESULT_DONE && action_in_flight(&act))
		return keep_waiting(core, "waiting for the reply", false);
	if (result == RESULT_DONE && action_does(action_run->call.action, DOES_DRAIN) &&
	    downtime_is_ending(core, act.context))
		return keep_waiting(core, "waiting for the Services to list their new pods", false);
	if (result == RESULT_DONE) {
		action_end(core, progress, ACTION_DONE, act.note);
		return true;
	}
	if (result == RESULT_FAILED) {
		ending_give_up(core, &act, control == RESULT_FAILED ? ACTION_REFUSED : ACTION_FAILED, status);
		return true;
	}
	if (result == RESULT_ASK)
		return ask(core, &act, status);
	if (core->proposal.kind != PROPOSAL_ANSWER && is_overdue(&act)) {
		ending_give_up(core, &act, ACTION_FAILED,
		               pool_printf(act.context->pool, "not done after %s: %s",
		                           units_duration(action_timeout_ms(&act)).text,
		                           core->paused ? core->status : status));
		return true;
	}
	keep_waiting(core, status, false);
	return act.pending.len && send_pending(core, &act);
}

bool
runner_undo_surges(struct core *core)
{
	const struct progress *active = run_active(&core->run),
			      *all[] = { core->run.latest, &core->run.outside };
	bool unsettled = false;

	if (!core->undoes_surges || (active && action_is_running(&active->action_run) &&
	                             action_does(active->action_run.call.action, DOES_DRAIN)))
		return false;
	for (size_t i = 0; i < COUNT(all); i++) {
		if (!all[i] || !all[i]->action_run.call.action)
			continue;

		struct action_context act = action_current(core, all[i]);

		unsettled |= surges_undo(&act);
		EACH (pending, &act.pending)
			send_effect(core, &act, pending);
		core_refresh(core);
	}
	return unsettled;
}

const char *
core_surges_left(struct core *core)
{
	core_refresh(core);
	if (!core->undoes_surges)
		return NULL;
	return str_or(core->run.latest ? surges_left(core_context(core, core->run.latest)) : NULL,
	              surges_left(core_context(core, &core->run.outside)));
}

static bool
continue_rollback(struct core *core, const struct progress *progress)
{
	const struct rollback_run *rollback = &progress->rollback;

	if (!rollback->rescue_only && runner_undo_surges(core) &&
	    core->now_ms < rollback->started_ms + PATIENCE_MS)
		return keep_waiting(core, "putting released pods back in their ReplicaSets", false);
	if (rollback->at == rollback->calls.len) {
		const char *left = surges_left(core_context(core, progress));

		if (left)
			ending_halt(core, progress, NULL, left);
		else
			ending_close(core, progress, PROGRESS_ROLLED_BACK);
		return true;
	}

	struct action_context act = action_draft(core, progress, rollback->calls.at[rollback->at], true);
	bool lists_pods = act.run->call.action->reads & NEEDS(PODS);
	const char *unread = lists_pods ? action_unread(&act, 0) : NULL;

	/* Its pods are pinned as it starts, so they must be known. */
	if (unread && core->now_ms < MAX(rollback->started_ms, progress->action_run.started_ms) +
	                                     action_timeout_ms(&act))
		return keep_waiting(core, unread, true);
	if (unread) {
		ending_halt(core, progress, NULL, unread);
		return true;
	}

	struct preview preview = action_preview(&act);

	action_start(core, &act, &preview, 0, NULL);
	return true;
}

/* Powering the old machine on is a rescue, so nothing refuses it after the runbook has switched it off. */
static bool
old_was_powered_on_again(const struct context *context)
{
	const struct machine *old = context->old;
	bool off = false;

	EACH (step, &context->replacement->steps) {
		if (step->side == SIDE_OLD && step->action && step->action->after.power != EXPECT_SAME &&
		    step_applies(context, step))
			off = step->action->after.power == EXPECT_NO;
	}
	return off && old->state->power_touched && old->state->expect.power == EXPECT_YES &&
	       machine_power(context, old) != ANSWER_NO;
}

static void
finish(struct core *core, const struct context *context)
{
	struct reason why = { 0 };

	if (!old_was_powered_on_again(context)) {
		ending_close(core, context->progress, PROGRESS_FINISHED);
		return;
	}
	because(&why, BROKEN, "it was powered on again; roll back, or power it off by hand");
	ending_stop(core, context, "power-on", context->old, &why);
}

static bool
pass_awaited(struct core *core, const struct context *context)
{
	const struct progress *progress = context->progress;
	const struct step *step = step_next(context, false);
	struct gate_results results = { 0 };

	if (!step) {
		finish(core, context);
		return true;
	}
	if (step->action)
		return false;
	gate_evaluate_all(&core->evaluator, context, &step->gates, step->side, &results);
	if (results_blocker(&results, false) || older_than(&results, progress_facts_from_ms(progress)))
		return false;

	struct record record = core_record(core, RECORD_PASS, progress, step_machine(context, step));

	record_set_number(&record, FIELD_STEP, replacement_step_number(context->replacement, step));
	record_set_text(&record, FIELD_TITLE, step->title);
	record_set_number(&record, FIELD_TOOK_MS, core->now_ms - progress->step_began_ms);
	core_commit(core, &record);
	return true;
}

/* A removal that never arrived has not crossed the point of no return. */
static bool
dismiss_removal(struct core *core, const struct context *context)
{
	const struct sent_effect *removal = in_flight_removal(context);

	if (!removal || !removal_was_missed(context, removal))
		return false;
	core_commit_outcome(core, context->progress, removal, OUTCOME_NOT_NOW, "it never took effect");
	return true;
}

/* Whether it committed anything, which makes every context out of date. */
static bool
advance_once(struct core *core)
{
	const struct progress *active = run_active(&core->run), *latest = core->run.latest;
	const struct context *context = core_context(core, core_focus(core));
	bool forward = latest && latest->state == PROGRESS_OPEN && !latest->stop.cause &&
	               !latest->rollback.active && !lease_other_copy(core);

	if (pins_add(core, context) || pins_drop_lifted(core, context) || dismiss_removal(core, context) ||
	    (forward && fire_overdue_stop(core, context)))
		return true;
	if (active)
		return action_is_running(&active->action_run) ? advance_action(core, active)
		                                              : continue_rollback(core, active);
	/* Until the Lease has been read, this may be a copy of the journal that is out of date. */
	return forward && !latest->halted && context_feed(context, SOURCE_LEASE)->state != FEED_LOADING &&
	       pass_awaited(core, context);
}

void
runner_advance(struct core *core)
{
	/* Each pass commits a record, so this ends; the bound is for a fault in an action's `next`. */
	for (int passes = 0; passes < 100; passes++) {
		core_refresh(core);
		if (!advance_once(core))
			break;
	}
	core_refresh(core);
}

bool
core_removal_in_flight(struct core *core)
{
	core_refresh(core);
	return progress_is_open(core->run.latest) && in_flight_removal(core_context(core, core->run.latest));
}
