#include "core/control/staging.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/control/state.h"
#include "core/gates/gates.h"

static void
close_as(struct core *core, const struct progress *progress, enum progress_state state, const char *why)
{
	struct record record = core_record(core, RECORD_CLOSE, progress, NULL);

	record_set_text(&record, FIELD_RESULT, progress_state_names[state]);
	record_set_text(&record, FIELD_BY, core->options.operator_name);
	record_set_text(&record, FIELD_REASON, why);
	record_set_text(&record, FIELD_NEW, progress->replacement->successor.name);
	record_set_text(&record, FIELD_STAGING, why ? "given up" : "due again");
	core_commit(core, &record);
}

const char *
staging_why_skipped(const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;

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

static void
restart(struct core *core)
{
	bool begun = false;

	EACH (progress, &core->run.replacements)
		begun |= progress->state != PROGRESS_AHEAD;
	/* All or none, since those that are deferred come after the others. */
	for (size_t i = 0; begun && i < core->run.replacements.len; i++)
		close_as(core, &core->run.replacements.at[i], PROGRESS_DEFERRED, NULL);
}

int
staging_request(struct core *core, const struct request *request, struct err *err)
{
	const struct progress *current = run_current(&core->run);

	if (!core->window->staging || progress_is_open(core->run.latest))
		return err_set(err, "that is only for a staging, between its machines");
	if (request->kind == REQUEST_RESTAGE)
		restart(core);
	else if (current)
		close_as(core, current, PROGRESS_ABANDONED, str_or(request->text, "it was set aside"));
	return 0;
}

const char *
staging_trouble(const struct progress *progress, bool begun, struct pool *pool)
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

int
staging_boots(const struct progress *progress)
{
	return progress_is_open(progress) ? count_sent(progress, EFFECT_POWER_ON) : 0;
}

bool
staging_cut_power(const struct progress *progress)
{
	return progress->replacement->successor.power != POWER_MANUAL &&
	       count_sent(progress, EFFECT_POWER_OFF);
}

bool
staging_images(struct core *core, struct images *images)
{
	core_look(core);

	const struct context *context = core_context(core, core_focus(core));

	if (!images_apply(context, context->successor) ||
	    (context->replacement->distro->stages_images &&
	     !machine_fact(context, context->successor, SOURCE_IMAGES)))
		return false;
	*images = images_survey(context, context->successor);
	return true;
}

const char *
staging_version(struct core *core)
{
	const struct context *context = core_query_context(core);
	const struct host *host = machine_fact(context, context->successor, SOURCE_HOST);

	return host && machine_uses_ssh(context->successor) ? host->version : NULL;
}

const char *
staging_join_warning(struct core *core)
{
	const struct context *context = core_query_context(core);
	const struct gate_result *result =
		gate_evaluate(&core->evaluator, context, &gate_join_config, context->successor);

	return result->state == STATE_WARN ? result->why.text : NULL;
}
