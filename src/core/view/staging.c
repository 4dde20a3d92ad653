/* These queries tell `pitwall stage` how its machines stand. */
#include "base/str.h"
#include "core/cluster/images.h"
#include "core/cluster/machine.h"
#include "core/control/state.h"
#include "core/gates/gates.h"
#include "core/status.h"
#include "core/view.h"

const char *
core_why_not_staged(const struct core *core, const struct replacement *replacement)
{
	const struct progress *progress = core_progress(core, replacement);

	if (progress->state == PROGRESS_FINISHED)
		return "its replacement is finished";
	if (progress->successor.expect.node != EXPECT_NO)
		return "it has joined";
	if (replacement->distro->access == ACCESS_NONE)
		return "its runbook reads no host";
	if (replacement->successor.power == POWER_NONE || !replacement->successor.ip)
		return "the window does not give both its power and its ip";
	return NULL;
}

static const char *
trouble_of(const struct progress *progress, bool begun, struct pool *pool)
{
	const struct action_run *action_run = &progress->action_run;

	if (progress->stop.cause)
		return pool_printf(pool, "%s: %s", progress->stop.cause, progress->stop.reason);
	if (begun && action_run->call.action && action_run->state == ACTION_REFUSED)
		return pool_printf(pool, "%s: %s", action_run->call.action->name, action_run->why);
	return progress->halted;
}

static int
count_sent(const struct progress *progress, enum effect_kind kind)
{
	int count = 0;

	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++)
		count += progress->sent_effects.at[i].kind == kind &&
		         progress->sent_effects.at[i].outcome != OUTCOME_NOT_NOW;
	return count;
}

struct staging_status
core_staging_status(const struct core *core, const struct replacement *replacement, bool begun,
                    struct pool *pool)
{
	const struct progress *progress = core_progress(core, replacement);

	return (struct staging_status){
		.trouble = trouble_of(progress, begun, pool),
		.boots = progress_is_open(progress) ? count_sent(progress, EFFECT_POWER_ON) : 0,
		.powered_on = progress->successor.expect.power == EXPECT_YES,
		.power_cut = replacement->successor.power != POWER_MANUAL &&
		             count_sent(progress, EFFECT_POWER_OFF),
	};
}

static void
find_images(const struct context *context, struct staging_findings *findings, struct pool *pool)
{
	if (!images_apply(context, context->successor) ||
	    (context->replacement->distro->stages_images &&
	     !machine_fact(context, context->successor, SOURCE_IMAGES)))
		return;

	struct images images = images_required(context, context->successor);

	list_make(pool, &findings->images, images.len);
	for (size_t i = 0; i < images.len; i++) {
		const struct image *image = &images.at[i];
		const char *failure = sent_ended(image->sent, OUTCOME_FAILED) ? image->sent->text : NULL;

		findings->images.at[i] = (struct staged_image){ pool_str(pool, image->name), image->place,
			                                        image->is_mutable, pool_str(pool, failure) };
	}
}

void
core_staging_findings(struct core *core, struct staging_findings *findings, struct pool *pool)
{
	struct verdicts verdicts = { 0 };

	core_check(core, &verdicts);
	findings->warnings = (struct names){ 0 };
	EACH (gate, &verdicts) {
		if (gate->state == STATE_WARN && str_eq(gate->name, gate_host_identity.name))
			names_add(pool, &findings->warnings, gate->reason);
	}
	vec_fini(&verdicts);

	const struct context *context = core_query_context(core);
	const struct host *host = machine_fact(context, context->successor, SOURCE_HOST);
	const struct gate_result *join =
		gate_evaluate(&core->evaluator, context, &gate_join_config, context->successor);

	if (join->state == STATE_WARN)
		names_add(pool, &findings->warnings, reason_text(&join->why, pool));
	if (host && machine_uses_ssh(context->successor))
		findings->version = str_or(pool_str(pool, host->version), findings->version);
	find_images(context, findings, pool);
}
