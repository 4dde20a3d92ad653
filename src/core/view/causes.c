#include "core/view/causes.h"

#include "base/str.h"
#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/control/call_text.h"
#include "core/control/readiness.h"
#include "core/control/state.h"

#define ACTION_ADVICE "Fix what the reason names, and resume. If you did the step by hand, use :adopt."
#define ROLLBACK_ADVICE                                                                                      \
	"Fix what the reason names, and press B again. To leave both machines as they are, use :abandon."

/* An action's status names the pod that it waits for, if any. */
static const struct pod *
pod_named_in(const struct context *context, const char *reason)
{
	const struct feed *pods = context_feed(context, SOURCE_PODS);

	for (char *rest = pool_str(context->pool, reason); rest;) {
		const struct pod *pod = feed_get(pods, strsep(&rest, " :;,"));

		if (pod)
			return pod;
	}
	return NULL;
}

static void
add_guards(struct core *core, const struct context *context, struct causes *causes)
{
	const struct step *step = step_next(context, !progress_is_open(context->progress));

	if (!step || !step->action || run_active(&core->run) || context->progress != run_current(&core->run))
		return;

	struct action_context act = action_draft(core, context->progress, step_call(context, step), false);
	struct readiness readiness = action_readiness(core, &act);

	EACH (result, &readiness.results)
		causes_add(causes, result);
}

struct obstacle
obstacle_find(struct core *core, const struct context *context)
{
	const struct progress *progress = context->progress;
	const struct stop *stop = &progress->stop;
	const struct gate *gate = window_gate_find(core->window, stop->cause);
	const struct action_call *call = &progress->action_run.call;
	struct obstacle obstacle = { .machine = context_machine(context, stop->target_id) };

	if (progress->state == PROGRESS_ROLLING_BACK) {
		obstacle.failure =
			progress->rollback.active ? NULL : str_or(progress->halted, "it was interrupted");
		obstacle.advice = obstacle.failure ? ROLLBACK_ADVICE : NULL;
		obstacle.machine = context_machine(context, call->target_id);
	} else {
		obstacle.causes = stop_causes(core, context, gate, obstacle.machine);
	}
	if (!progress_is_latched(progress))
		add_guards(core, context, &obstacle.causes);
	if (stop->cause && !gate && !obstacle.failure && progress->state == PROGRESS_OPEN) {
		const struct action *action =
			str_or(call->command, NULL) && str_eq(call->command, stop->cause)
				? call->action
				: action_find(stop->cause);

		obstacle.failure = pool_printf(context->pool, "%s: %s", stop->cause, stop->reason);
		obstacle.advice = action && action->proof
		                          ? action->proof->advice
		                          : str_or(action ? action->advice : NULL, ACTION_ADVICE);
	}
	if (obstacle.failure)
		obstacle.pod = pod_named_in(context, obstacle.failure);
	else if (obstacle.causes.len)
		obstacle.advice = obstacle.causes.at->result->gate->advice;
	return obstacle;
}

void
obstacle_show(const struct context *context, const struct obstacle *obstacle, struct view_banner *out)
{
	struct lines lines = { .rows = out->causes, .room = COUNT(out->causes) };

	EACH (cause, &obstacle->causes) {
		const struct gate_result *result = cause->result;

		if (cause->repeats)
			continue;
		if (!cause->is_stop_cause)
			lines_add(&lines, TONE_WARN, "%s: %s", result_title(result, context->pool),
			          result->why.text);
		EACH (other, &result->why.others)
			lines_add(&lines, TONE_WARN, "%s: %s", result_title(result, context->pool), *other);
		if (result->why.unlisted)
			lines_add(&lines, TONE_WARN, "%s: %d more faults",
			          result_title(result, context->pool), result->why.unlisted);
	}
	out->cause_count = lines_kept(&lines);
	if (lines.total > out->cause_count)
		str_set(out->causes[out->cause_count - 1].text, "%zu more causes",
		        lines.total - out->cause_count + 1);
	clean_set(out->advice, "%s", str_or(obstacle->advice, ""));
}
