#include "core/control/decision.h"

#include "base/str.h"
#include "core/actions/occupancy.h"
#include "core/catalog.h"
#include "core/cluster/steps.h"
#include "core/control/call_text.h"
#include "core/control/readiness.h"
#include "core/control/state.h"

static const char *
consider_waive(struct core *core, const struct context *context, struct preview *preview,
               struct record *record)
{
	const struct gate *gate = window_gate_find(core->window, core->proposal.argument);
	const struct machine *machine = context_machine(context, proposal_target(core));

	if (!gate)
		return "name the gate to waive";
	if (gate->unwaivable)
		return pool_printf(context->pool, "%s guards quorum or identity, and cannot be waived",
		                   gate->name);
	machine = gate->scope == ON_CLUSTER ? NULL : machine;
	if (!gate_applies_to(gate, machine))
		return pool_printf(context->pool, "name the node that %s is to be waived on", gate->name);

	const struct gate_result *result = gate_evaluate(&core->evaluator, context, gate, machine);

	preview_line(preview, TONE_WARN, "%s", result_text(result, context->pool));
	preview_line(preview, TONE_PLAIN,
	             "Once waived it only warns, whatever it finds, until this replacement ends.");
	if (record) {
		record->type = RECORD_WAIVE;
		record_set_text(record, FIELD_GATE, gate->name);
		record_set_text(record, FIELD_NODE, machine ? machine->target.name : NULL);
		record_set_text(record, FIELD_MACHINE, machine ? machine->target.id.text : NULL);
		record_set_text(record, FIELD_FOUND, reason_text(&result->why, context->pool));
	}
	return NULL;
}

static const char *
consider_extend(struct core *core, const struct context *context, struct preview *preview,
                struct record *record)
{
	char *rest = pool_str(context->pool, core->proposal.argument);
	const char *name = strsep(&rest, " ");
	const struct gate *gate = window_gate_find(core->window, name);
	const struct action *action = action_find(name);
	int64_t default_ms = gate ? gate->timeout_ms : action ? action->timeout_ms : 0;
	int64_t current_ms = context_timeout_ms(context, name, default_ms), extra_ms = current_ms;

	if (!gate && !action)
		return "name the gate or action that needs more time";
	if (!str_empty(rest) && !units_parse_duration(str_trim(rest), &extra_ms))
		return pool_printf(context->pool, "'%s' is not a duration such as 90s or 10m", rest);
	preview_line(preview, TONE_PLAIN, "%s gets %s in place of %s, for this replacement.", name,
	             units_duration(current_ms + extra_ms).text, units_duration(current_ms).text);
	if (record) {
		record->type = RECORD_EXTEND;
		record_set_text(record, FIELD_NAME, name);
		record_set_number(record, FIELD_EXTRA_MS, extra_ms);
	}
	return NULL;
}

static const char *
consider_adopt(struct core *core, const struct context *context, struct preview *preview,
               struct record *record)
{
	const struct step *step = step_next(context, false);

	if (context->progress->state != PROGRESS_OPEN || !step || run_active(&core->run))
		return "no step of an open replacement is waiting to be done";
	if (!step->action)
		return "the next step only awaits gates: waive the one that is in the way";

	struct action_call call = step_call(context, step);
	struct action_context act = action_draft(core, context->progress, call, false);
	const char *why = action_unread(&act, 0);

	/* Nothing can be seen of a site's command or render, so there a person's word must do. */
	if (!why && !step->action->invisible && step->action->next(&act) != RESULT_DONE)
		why = str_or(act.status, "it is not done");
	if (!why && step->action->pins_pods)
		why = machine_occupied(&act);
	if (why)
		return pool_printf(context->pool, "%s is not seen to be done: %s", call_title(context, &call),
		                   why);
	preview->pinned = call_title(context, &call);
	preview_line(preview, TONE_PLAIN, "Counts %s as done by hand, and goes on to the step after it.",
	             preview->pinned);
	if (record) {
		record->type = RECORD_PASS;
		record_set_number(record, FIELD_STEP, replacement_step_number(context->replacement, step));
		record_set_text(record, FIELD_TITLE, step->title);
		record_set_text(record, FIELD_ACTION, step->action->name);
		record_set_text(record, FIELD_NODE, act.machine ? act.machine->target.name : NULL);
		record_set_text(record, FIELD_MACHINE, call.target_id.text);
	}
	return NULL;
}

static const char *
consider_closing(struct core *core, const struct context *context, struct preview *preview,
                 struct record *record)
{
	const struct progress *progress = context->progress;
	bool defers = str_eq(core->proposal.decision->name, "defer");

	if (progress != run_current(&core->run))
		return "no replacement is left";
	if (run_active(&core->run))
		return "halt what is running first";
	if (defers && progress_is_open(progress))
		return "it has begun: finish it, roll it back or abandon it";
	preview->pinned = replacement_name(context->replacement);
	preview_line(preview, TONE_PLAIN,
	             defers ? "Puts the replacement of %s after all the others."
	                    : "Gives up the replacement of %s for this window.",
	             preview->pinned);
	if (progress_is_open(progress))
		preview_line(preview, TONE_BAD,
		             "Both machines stay exactly as they are now. It cannot be rolled back later.");
	EACH (step, &context->replacement->steps) {
		if (step->implied == IMPLIED_BY_FINALLY && progress_is_open(progress))
			preview_line(preview, TONE_WARN, "The finally of %s does not run.",
			             step->command->follows);
	}
	if (record) {
		record->type = RECORD_CLOSE;
		record_set_text(record, FIELD_RESULT,
		                progress_state_names[defers ? PROGRESS_DEFERRED : PROGRESS_ABANDONED]);
	}
	return NULL;
}

static const struct decision decisions[] = {
	{ "waive", "Let one gate, on one node, only warn for the rest of this replacement.", "GATE", true, 1,
	  consider_waive },
	{ "extend", "Give a gate or an action more time.", "NAME DURATION", false, 2, consider_extend },
	{ "adopt", "Count the next step, seen done by hand, as done.", NULL, false, 0, consider_adopt },
	{ "defer", "Put the next replacement after all the others.", NULL, false, 0, consider_closing },
	{ "abandon", "Give up the current replacement, undo nothing, and free the Lease.", NULL, false, 0,
	  consider_closing },
};

const struct decision *
decision_at(size_t index)
{
	return index < COUNT(decisions) ? &decisions[index] : NULL;
}

/* These verbs are neither actions nor decisions. */
static const struct verb other_verbs[] = {
	{ "run", "Confirm the rest of this replacement at once.", .console_only = true },
	{ "run-all", "Confirm the rest of the window at once.", .console_only = true },
	{ "reload", "Show what has been edited in the window's file, and go on with the edited file.",
	  .console_only = true },
	{ "note", "Add a note to the journal.", "TEXT..." },
	{ "set", "Give or correct what only a new machine's boot reveals.", "NODE KEY VALUE",
	  .most_words = 3 },
};

bool
verb_at(size_t index, struct verb *verb)
{
	const struct action *action;

	for (size_t i = 0; (action = action_at(i)); i++) {
		if (!action->unlisted && !index--) {
			*verb = (struct verb){ action->name, action->help, NULL,
				               action->scope != ON_CLUSTER };
			return true;
		}
	}
	if (index < COUNT(other_verbs)) {
		*verb = other_verbs[index];
		return true;
	}

	const struct decision *decision = decision_at(index - COUNT(other_verbs));

	if (decision)
		*verb = (struct verb){ decision->name, decision->help, decision->argument, decision->on_node,
			               decision->most_words };
	return decision;
}
