#include "core/control/deadline.h"

#include "base/str.h"
#include "core/cluster/steps.h"
#include "core/forecast/timetable.h"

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
		int64_t ms = step_applies(context, step) ? step_usual_ms(context, step) : 0;

		whole_ms += ms;
		ahead_ms += i >= progress->step ? ms : 0;
	}
	/* A rollback from the end retraces every step, so it is taken to last as long as the way in. */
	if (ahead_ms + whole_ms <= left_ms)
		return NULL;
	return pool_printf(context->pool, "%s are left, but finishing and rolling back would take about %s",
	                   units_duration(left_ms).text, units_duration(ahead_ms + whole_ms).text);
}
