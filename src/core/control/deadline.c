#include "core/control/deadline.h"

#include "base/str.h"
#include "core/cluster/steps.h"

/* Returns the mean time of the steps with this title in this window, or 0 if none has been timed. */
static int64_t
usual_ms(const struct run *run, const struct step *step)
{
	int64_t total_ms = 0, count = 0;

	EACH (progress, &run->replacements) {
		for (size_t i = 0; i < progress->step; i++) {
			const struct step *timed = &progress->replacement->steps.at[i];

			if (progress->took_ms[i] && timed->side == step->side &&
			    str_eq(timed->title, step->title)) {
				total_ms += progress->took_ms[i];
				count++;
			}
		}
	}
	return count ? total_ms / count : 0;
}

const char *
deadline_warning(const struct context *context)
{
	const struct progress *progress = context->progress;
	int64_t left_ms = context->window->ends_ms - context->now_ms, ahead_ms = 0, whole_ms = 0;

	if (!context->window->ends_ms || progress != run_current(context->run))
		return NULL;
	if (left_ms <= 0)
		return "the window has closed";
	for (size_t i = 0; i < context->replacement->steps.len; i++) {
		const struct step *step = &context->replacement->steps.at[i];
		int64_t ms = step_applies(context, step) ? usual_ms(context->run, step) : 0;

		whole_ms += ms;
		ahead_ms += i >= progress->step ? ms : 0;
	}
	/* A rollback from the end retraces every step, so it is taken to last as long as the way in. */
	if (ahead_ms + whole_ms <= left_ms)
		return NULL;
	return pool_printf(context->pool, "%s are left, but finishing and rolling back would take about %s",
	                   units_duration(left_ms).text, units_duration(ahead_ms + whole_ms).text);
}
