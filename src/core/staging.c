#include "core/staging.h"

#include "base/str.h"
#include "core/gates/parties.h"
#include "core/state.h"

static enum verdict
check_parked(const struct scene *scene, const struct party *party, struct reason *why)
{
	const struct party *twin = party_taken_over(scene, party);
	const char *address = party->target.address;
	struct tally tally = { why };

	if (party->state->expect.power != EXPECT_NO)
		return because(why, MET, "powered on to be staged");

	const struct power *power = party_has_power(party) ? party_need_power(&tally, scene, party) : NULL;

	if (power && power->on != ANSWER_NO)
		return because(why, BROKEN, "it is not powered off, and is left as it is");
	if (twin && party_power(scene, twin) != ANSWER_NO && str_eq(twin->target.address, address))
		return because(why, BROKEN, "it takes over %s, which the old %s still holds", address,
		               twin->target.name);

	const struct feed *feed = tally_need(&tally, scene, SOURCE_ADDRESS, address, UNKNOWN);
	const struct reply *reply = feed ? feed_one(feed) : NULL;

	/* The answer may be its own, from just before it was powered off. */
	if (reply && reply->ok)
		tally_add(&tally, UNMET, "its address %s is live", address);
	return tally_end(&tally, MET, "powered off, and %s is silent", address);
}

const struct gate gate_parked = {
	.name = "parked",
	.help = "The machine is off, and nothing answers at its address.",
	.pane = PANE_IDENTITY,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.vital = true,
	.check = check_parked,
};

static void
close_as(struct core *core, const struct progress *progress, enum course course, const char *why)
{
	struct record record = core_record(core, RECORD_CLOSE, progress, NULL);

	record_set(&record, "result", course_names[course]);
	record_set(&record, "by", core->options.operator_name);
	record_set(&record, "reason", why);
	record_set(&record, "new", progress->replacement->new.name);
	record_set(&record, "staging", why ? "given up" : "due again");
	core_commit(core, &record);
}

const char *
staging_why_skipped(const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;

	if (progress->course == COURSE_FINISHED)
		return "its replacement is finished";
	if (progress->new.expect.node != EXPECT_NO)
		return "it has joined";
	if (!replacement->rke2 && !replacement->talos)
		return "its runbook reads no host";
	if (replacement->new.power == POWER_NONE || !replacement->new.ip)
		return "the window does not give both its power and its ip";
	return NULL;
}

static void
restart(struct core *core)
{
	bool begun = false;

	EACH (progress, &core->run.replacements)
		begun |= progress->course != COURSE_AHEAD;
	/* All or none, since those that are deferred come after the others. */
	for (size_t i = 0; begun && i < core->run.replacements.len; i++)
		close_as(core, &core->run.replacements.at[i], COURSE_DEFERRED, NULL);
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
		close_as(core, current, COURSE_ABANDONED, str_or(request->text, "it was set aside"));
	return 0;
}

const char *
staging_trouble(const struct progress *progress, bool begun, struct pool *pool)
{
	const struct task *task = &progress->task;

	if (progress->stop.cause)
		return pool_printf(pool, "%s: %s", progress->stop.cause, progress->stop.reason);
	if (begun && task->move.action && task->state == TASK_REFUSED)
		return pool_printf(pool, "%s: %s", task->move.action->name, task->why);
	return progress->halted;
}

static int
count_sent(const struct progress *progress, enum effect_kind kind)
{
	int count = 0;

	for (size_t i = progress->attempts_before; i < progress->attempts.len; i++)
		count += progress->attempts.at[i].kind == kind &&
		         progress->attempts.at[i].outcome != OUTCOME_NOT_NOW;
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
	return progress->replacement->new.power != POWER_MANUAL &&count_sent(progress, EFFECT_POWER_OFF);
}

bool
staging_images(struct core *core, struct images *images)
{
	core_look(core);

	const struct scene *scene = core_scene(core, core_focus(core));

	if (!images_apply(scene, scene->new) ||
	    !(party_is_talos(scene->new) || party_fact(scene, scene->new, SOURCE_IMAGES)))
		return false;
	*images = images_survey(scene, scene->new);
	return true;
}

const char *
staging_version(struct core *core)
{
	const struct scene *scene = core_query_scene(core);
	const struct host *host = party_fact(scene, scene->new, SOURCE_HOST);

	return host && party_has_host(scene->new) ? host->version : NULL;
}

const char *
staging_join_warning(struct core *core)
{
	const struct scene *scene = core_query_scene(core);
	const struct reading *reading = judge_read(&core->judge, scene, &gate_join_config, scene->new);

	return reading->state == STATE_WARN ? reading->why.text : NULL;
}
