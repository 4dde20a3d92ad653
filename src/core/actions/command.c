#include "core/actions/command.h"

#include "base/str.h"
#include "core/actions/actions.h"
#include "core/actions/undo.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/steps.h"

static const char *
direction(const struct action_context *act)
{
	return act->run->rolls_back && !act->command->follows ? "undo" : NULL;
}

const struct sent_effect *
command_last(const struct action_context *act)
{
	const struct progress *progress = act->context->progress;

	for (size_t i = progress->sent_effects.len; i-- > progress->sent_before;) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->kind != EFFECT_COMMAND || !str_eq(sent->object, act->command->name))
			continue;
		return i >= act->run->first_sent || !sent->basis == !direction(act) ? sent : NULL;
	}
	return NULL;
}

/* What the command's check says of the time since it ended. */
static enum answer
checked(const struct action_context *act, const struct sent_effect *last)
{
	const struct feed *feed = store_feed(act->context->store, SOURCE_CHECK, act->command->name);
	const struct reply *reply = feed_one(feed);

	if (!reply || feed->state != FEED_LIVE || feed->seen_ms < sent_shows_by_ms(last))
		return ANSWER_UNKNOWN;
	return reply->ok ? ANSWER_YES : ANSWER_NO;
}

static enum action_result
command_next(struct action_context *act)
{
	const struct command *command = act->command;
	bool undoes = direction(act);
	struct effect effect = {
		.kind = EFFECT_COMMAND,
		.object = command->name,
		.line = undoes ? command->undo : command->run,
		.timeout_ms = command->timeout_ms,
		.values = command_environment(act->context, act->machine),
	};
	const struct sent_effect *last = command_last(act);

	/* An undo must not overtake what it undoes. */
	EACH (sent, &act->context->progress->sent_effects) {
		if (sent->kind == EFFECT_COMMAND && sent->outcome == OUTCOME_PENDING)
			return action_wait(act, "%s is running", sent->object);
	}
	if (!last || (last->outcome != OUTCOME_DONE && last->outcome != OUTCOME_UNKNOWN))
		return action_send(act, effect, direction(act));
	if (last->outcome == OUTCOME_DONE && (undoes || !command->check))
		return RESULT_DONE;
	if (command->check) {
		enum answer in_effect = checked(act, last);

		if (in_effect == (undoes ? ANSWER_NO : ANSWER_YES))
			return RESULT_DONE;
		if (in_effect == ANSWER_UNKNOWN || last->outcome == OUTCOME_DONE)
			return action_wait(act, "the check of %s has not passed", command->name);
	} else if (!(act->run->consents & CONSENT_REPEAT)) {
		return action_ask(act, CONSENT_REPEAT, "Run %s again, although it may have run already",
		                  command->name);
	}
	action_queue(act, effect, direction(act));
	return action_wait(act, "command %s", command->name);
}

static void
command_describe(const struct action_context *act, struct preview *preview)
{
	const struct command *command = act->command;

	preview_line(preview, TONE_PLAIN, "%s the site's command %s:",
	             command->follows ? "Cleans up after"
	             : direction(act) ? "Undoes"
	                              : "Runs",
	             str_or(command->follows, command->name));
	preview_line(preview, TONE_COMMAND, "%s", direction(act) ? command->undo : command->run);
	if (!command->undo && !command->follows)
		preview_line(preview, TONE_WARN,
		             "It declares no undo, so a rollback leaves its work as it is.");
}

/* The commands of one side are undone in the reverse of the order in which they were sent. */
static void
undo_commands(struct undo_plan *plan, bool of_new)
{
	const struct context *context = plan->context;
	const struct names *sent = &context->progress->commands;

	for (size_t i = sent->len; i--;) {
		EACH (step, &context->replacement->steps) {
			if (step->command && step->command->undo &&
			    str_eq(step->command->name, sent->at[i]) && (step->side == SIDE_NEW) == of_new)
				*list_add(context->pool, &plan->calls) = step_call(context, step);
		}
	}
}

static void
undo_for_old(struct undo_plan *plan)
{
	if (!plan->old_stays_out)
		undo_commands(plan, false);
}

static void
undo_for_new(struct undo_plan *plan)
{
	if (plan->removes_new)
		undo_commands(plan, true);
}

/* A command that failed may have got part of the way, so its `finally` is due too. */
static bool
finally_is_due(const struct progress *progress, const struct command *finally)
{
	bool due = false;

	EACH (sent, &progress->sent_effects) {
		if (sent->kind != EFFECT_COMMAND || sent->outcome == OUTCOME_NOT_NOW)
			continue;
		due |= str_eq(sent->object, finally->follows) && !sent->rolls_back;
		due &= !(str_eq(sent->object, finally->name) && sent->outcome == OUTCOME_DONE);
	}
	return due;
}

static void
run_finally(struct undo_plan *plan)
{
	const struct context *context = plan->context;

	EACH (step, &context->replacement->steps) {
		if (step->implied == IMPLIED_BY_FINALLY && finally_is_due(context->progress, step->command))
			*list_add(context->pool, &plan->calls) = step_call(context, step);
	}
}

static const struct undo undo_command = { .in[UNDO_FINALLY] = run_finally,
	                                  .in[UNDO_OLD_COMMANDS] = undo_for_old,
	                                  .in[UNDO_NEW_COMMANDS] = undo_for_new };

const struct action action_command = {
	.name = "command",
	.help = "Run one of the site's own commands.",
	.advice = "Fix what made the command fail, and resume to run it again. If you did its work by hand, "
		  "use :adopt.",
	.does = DOES_COMMAND,
	.timeout_ms = MINUTES(10),
	.unlisted = true,
	.invisible = true,
	.undo = &undo_command,
	.next = command_next,
	.describe = command_describe,
};
