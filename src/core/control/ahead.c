/* How the rest of the window will go, and what a person will be asked in it. */
#include "core/cluster/steps.h"
#include "core/control/state.h"
#include "core/plan/window_plan.h"

struct window_plan
core_plan(struct core *core)
{
	core_refresh(core);

	struct window_plan plan = window_plan_make(core_context(core, &core->run.outside), SIZE_MAX);
	const char *reused = reuse_trouble(core);

	if (reused)
		*list_add(&core->scratch, &plan.order.findings) = (struct order_finding){ reused, true };
	plan.go &= !reused;
	return plan;
}

static const char *
will_ask(const struct context *context, const struct step *step, enum consent consent)
{
	if (consent == CONSENT_NO_RETURN)
		return step_no_return(context, step) ? step->action->name : NULL;
	return step->action && step->action->will_ask && step_applies(context, step)
	               ? step->action->will_ask(context, context->successor, consent)
	               : NULL;
}

struct consent_ahead
core_consent_ahead(struct core *core, bool all, enum consent consent)
{
	core_refresh(core);
	EACH (progress, &core->run.replacements) {
		const struct replacement *replacement = progress->replacement;

		if (all ? progress_state_is_final(progress->state) : progress != run_current(&core->run))
			continue;
		for (size_t i = progress->step; i < replacement->steps.len; i++) {
			const char *what =
				will_ask(core_context(core, progress), &replacement->steps.at[i], consent);

			if (what)
				return (struct consent_ahead){ what, replacement->successor.name };
		}
	}
	return (struct consent_ahead){ 0 };
}
