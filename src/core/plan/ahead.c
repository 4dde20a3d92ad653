/* What a person will be asked in the rest of the window. */
#include "core/cluster/steps.h"
#include "core/control/state.h"
#include "core/plan.h"

/* Returns the current replacement if it has such a step ahead, or with `all` the first that has; or NULL. */
static const struct replacement *
find_ahead(struct core *core, bool all, bool (*matches)(const struct context *, const struct step *))
{
	core_refresh(core);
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
	return step->action && step->action->asks_for_fingerprint && step_applies(context, step) &&
	       step->action->asks_for_fingerprint(context->successor);
}

const char *
core_fingerprint_ahead(struct core *core, bool all)
{
	const struct replacement *replacement = find_ahead(core, all, asks_for_fingerprint);

	return replacement ? replacement->successor.name : NULL;
}
