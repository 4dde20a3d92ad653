/* A fault that shows late must show before the next node is touched. control/rest.c does the watching. */
#include "core/gates/gates.h"

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	const struct run *run = context->run;
	int64_t rest_ms = context->window->rest_ms;

	if (!rest_ms)
		return because(why, SKIPPED, "the window gives no rest");
	if (!run->latest || run->latest->state != PROGRESS_FINISHED || context->progress != run_current(run))
		return because(why, SKIPPED, "it holds only between two replacements");

	const char *name = replacement_name(run->latest->replacement);
	int64_t since_ms = MAX(run->quiet.since_ms, run->latest->closed_ms);

	why->since_ms = since_ms;
	if (*run->quiet.fault)
		return because(why, UNMET, "not quiet after %s: %s", name, run->quiet.fault);
	why->since_ms += rest_ms;
	if (context->now_ms < why->since_ms)
		return because(why, UNMET, "%s to go after %s",
		               units_duration((why->since_ms - context->now_ms + 999) / 1000 * 1000).text,
		               name);
	return because(why, MET, "quiet for %s after %s", units_duration(rest_ms).text, name);
}

const struct gate gate_rest = {
	.name = "rest",
	.help = "Every stop gate has passed for the time that `rest` sets, since the previous replacement.",
	.advice = "Wait, or fix the gate that the reason names. A waiver skips the wait, this time only.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(15),
	.check = check,
};
