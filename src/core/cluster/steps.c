/* Where a replacement is in its runbook. */
#include "core/actions/canary.h"
#include "core/cluster/machine.h"
#include "core/control/state.h"
#include "core/distro/talos/setup.h"

const struct machine *
step_machine(const struct context *context, const struct step *step)
{
	return step->side == SIDE_OLD ? context->old : step->side == SIDE_NEW ? context->successor : NULL;
}

bool
step_applies(const struct context *context, const struct step *step)
{
	const struct machine *machine = step_machine(context, step);
	const struct machine *subject = machine ? machine : context->old ? context->old : context->successor;

	if (step->implied && !canary_is_on(context->window))
		return false;
	if (step->if_dead && (step->if_dead == ANSWER_YES) != context->replacement->old.dead)
		return false;
	if (step->roles && subject && !(subject->target.roles & step->roles))
		return false;
	return !step->action || !step->action->applies || step->action->applies(context, machine);
}

const struct step *
step_next(const struct context *context, bool acting)
{
	const struct replacement *replacement = context->replacement;

	for (size_t i = context->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step_applies(context, step) && (step->action || !acting))
			return step;
	}
	return NULL;
}

struct action_call
step_call(const struct context *context, const struct step *step)
{
	const struct machine *machine = step_machine(context, step);

	return (struct action_call){ step->action, machine ? machine->target.id : NULL,
		                     step->command ? step->command->name : NULL };
}

bool
step_no_return(const struct context *context, const struct step *step)
{
	return step->action && step->action->no_return && step_applies(context, step) &&
	       step->action->no_return(context, step_machine(context, step));
}

struct gate_results
step_results(struct core *core, const struct context *context)
{
	struct gate_results results = { 0 };
	const struct step *step = step_next(context, false);

	if (!context->replacement)
		return results;
	gate_evaluate_all(&core->evaluator, context, &context->replacement->stops, SIDE_NONE, &results);
	for (; step && step < context->replacement->steps.at + context->replacement->steps.len; step++) {
		if (!step_applies(context, step))
			continue;
		if (step->action)
			break;
		gate_evaluate_all(&core->evaluator, context, &step->gates, step->side, &results);
	}
	return results;
}

/* The current replacement, or with `all` the first that is left, if it has such a step ahead; or NULL. */
static const struct replacement *
find_ahead(struct core *core, bool all, bool (*matches)(const struct context *, const struct step *))
{
	core_look(core);
	EACH (progress, &core->run.replacements) {
		if (all ? progress_state_is_final(progress->state) : progress != run_current(&core->run))
			continue;
		for (size_t i = progress->step; i < progress->replacement->steps.len; i++) {
			if (matches(core_context(core, progress), &progress->replacement->steps.at[i]))
				return progress->replacement;
		}
	}
	return NULL;
}

bool
core_no_return_ahead(struct core *core, bool all)
{
	return find_ahead(core, all, step_no_return) != NULL;
}

static bool
asks_for_fingerprint(const struct context *context, const struct step *step)
{
	return step->action == &action_apply && step_applies(context, step) &&
	       machine_awaits_join(context->successor) && talos_lacks_fingerprint(context->successor);
}

const char *
core_fingerprint_ahead(struct core *core, bool all)
{
	const struct replacement *replacement = find_ahead(core, all, asks_for_fingerprint);

	return replacement ? replacement->successor.name : NULL;
}
