#include "core/control/ending.h"

#include "base/str.h"
#include "core/actions/canary.h"
#include "core/catalog.h"
#include "core/cluster/steps.h"
#include "core/control/call_text.h"
#include "core/control/criteria.h"
#include "core/control/readiness.h"
#include "core/control/state.h"
#include "core/control/stops.h"
#include "core/gates/observations.h"

void
ending_halt(struct core *core, const struct progress *progress, const char *by, const char *why)
{
	struct record record = core_record(core, RECORD_HALT, progress, NULL);

	record_set_text(&record, FIELD_BY, by);
	record_set_text(&record, FIELD_REASON, why);
	core_commit(core, &record);
}

void
inventory_commit(struct core *core, const struct context *context, enum inventory_time when)
{
	struct record record = core_record(core, RECORD_INVENTORY, context->progress, NULL);

	record_set_inventory_time(&record, when);
	inventory_take(context, &record);
	core_commit(core, &record);
}

void
ending_close(struct core *core, const struct progress *progress, enum progress_state state)
{
	downtime_track(core, true);

	const struct context *context = core_context(core, progress);
	struct record record = core_record(core, RECORD_CLOSE, progress, NULL);

	record_set_text(&record, FIELD_DOWNTIME, downtime_text(core, context));
	record_set_text(&record, FIELD_RESULT, progress_state_names[state]);
	if (core->window->staging) {
		record_set_text(&record, FIELD_PARKED, progress->replacement->successor.name);
	} else if (state == PROGRESS_FINISHED) {
		struct criteria criteria = criteria_of(context);

		record_set_text(&record, FIELD_CAVEAT, progress->replacement->caveat);
		record_set_criteria(&record, &criteria);
	}
	if (state == PROGRESS_ROLLED_BACK || state == PROGRESS_FINISHED)
		record_set_text(&record, FIELD_DOWN, workloads_left_down(context));
	if (state != PROGRESS_AHEAD)
		inventory_commit(core, context, INVENTORY_AFTER);
	core_commit(core, &record);
	/* An action that was confirmed now would begin the replacement all over again. */
	if (core->proposal.progress == progress && core->proposal.kind != PROPOSAL_ROLLBACK)
		core->proposal.kind = PROPOSAL_NONE;
}

void
ending_stop(struct core *core, const struct context *context, const char *cause,
            const struct machine *machine, const struct reason *why)
{
	const struct machine *successor = context->successor;
	struct record record = core_record(core, RECORD_STOP, context->progress, machine);
	bool implicates =
		successor && (machine ? machine == successor : str_eq(why->node, successor->target.name));
	struct causes causes = stop_causes(core, context, window_gate_find(core->window, cause), machine);

	record_set_text(&record, FIELD_CAUSE, cause);
	record_set_text(&record, FIELD_REASON, reason_text(why, context->pool));
	EACH (other, &causes) {
		if (!other->is_stop_cause)
			record_add_entry(&record, FIELD_LISTED, result_title(other->result, context->pool),
			                 reason_text(&other->result->why, context->pool));
	}

	const struct step *awaited = step_is_awaiting(context) ? step_next(context, false) : NULL;

	if (awaited) {
		const struct progress *progress = context->progress;

		record_set_text(&record, FIELD_TITLE, awaited->title);
		record_set_number(&record, FIELD_TOOK_MS,
		                  core->now_ms - MAX(progress->step_began_ms, progress->resumed_ms));
	}
	record_set_text(&record, FIELD_IMPLICATES, implicates ? successor->target.name : NULL);
	core_commit(core, &record);
	/* The answer that is being typed may be the very remedy. */
	if (core->proposal.kind != PROPOSAL_QUESTION)
		core->proposal.kind = PROPOSAL_NONE;
}

void
ending_give_up(struct core *core, const struct action_context *act, enum action_state state, const char *why)
{
	const struct progress *progress = act->context->progress;
	const struct action_call *call = &act->run->call;
	struct reason reason = { 0 };

	because(&reason, BROKEN, "%s", why);
	action_end(core, progress, state, reason.text);
	if (progress->rollback.active)
		ending_halt(core, progress, NULL,
		            pool_printf(act->context->pool, "%s: %s", call_title(act->context, call), why));
	else if (progress->state != PROGRESS_OPEN || progress->stop.cause || action_rescues(act))
		return;
	else if (state == ACTION_FAILED)
		ending_stop(core, act->context, str_or(call->command, call->action->name), act->machine,
		            &reason);
	else if (canary_alone_was_sent(progress) && !progress->step)
		ending_close(core, progress, PROGRESS_AHEAD);
}
