#include "core/control/stops.h"

#include "base/str.h"
#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/control/rest.h"
#include "core/control/state.h"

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

const struct gate_result *
stop_cause(struct core *core, const struct context *context)
{
	const struct stop *stop = &context->progress->stop;
	const struct gate *gate = window_gate_find(core->window, stop->cause);
	const struct machine *machine = context_machine(context, stop->target_id);
	const struct gate_result *result = gate && gate_applies_to(gate, machine)
	                                           ? gate_evaluate(&core->evaluator, context, gate, machine)
	                                           : NULL;

	return result && !state_is_go(result->state) && (!stop->extended || result->overdue) ? result : NULL;
}

void
causes_add(struct causes *causes, const struct gate_result *result)
{
	struct cause cause = { result };

	if (state_is_go(result->state))
		return;
	EACH (known, causes) {
		if (known->result->gate == result->gate &&
		    machine_equals(known->result->machine, result->machine))
			return;
		cause.repeats |= result_repeats(result, known->result);
	}
	*list_add(result->context->pool, causes) = cause;
}

struct causes
stop_causes(struct core *core, const struct context *context, const struct gate *gate,
            const struct machine *machine)
{
	struct gate_results results = step_results(core, context);
	struct causes causes = { 0 };

	if (gate && gate_applies_to(gate, machine))
		causes_add(&causes, gate_evaluate(&core->evaluator, context, gate, machine));
	EACH (cause, &causes)
		cause->is_stop_cause = true;
	EACH (result, &results) {
		if (!result->why.loading)
			causes_add(&causes, result);
	}
	return causes;
}

bool
step_is_awaiting(const struct context *context)
{
	const struct step *step = step_next(context, false);

	return context->progress->state == PROGRESS_OPEN && !(step && step->action);
}

bool
core_is_paused(struct core *core)
{
	core_refresh(core);

	const struct progress *progress = core_focus(core);
	const struct context *context = core_context(core, progress);

	if (progress->state != PROGRESS_OPEN || progress_is_latched(progress))
		return rest_holds(core);

	struct gate_results results = step_results(core, context);

	return step_is_awaiting(context) || results_blocker(&results, true);
}
