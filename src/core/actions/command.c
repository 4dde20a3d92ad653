/* A site's own tool, and in a rollback its undo. */
#include "base/str.h"
#include "core/action.h"
#include "core/doubt.h"

struct pairs
command_environment(const struct scene *scene, const struct party *party)
{
	const struct {
		const char *prefix;
		const struct party *party;
	} sides[] = { { "PITWALL_OLD", scene->old },
		      { "PITWALL_NEW", scene->new },
		      { "PITWALL_NODE", party } };
	struct pairs environment = { 0 };

	pairs_add(scene->pool, &environment, "PITWALL_WINDOW", scene->window->name);
	for (size_t i = 0; i < COUNT(sides); i++) {
		if (!sides[i].party)
			continue;
		pairs_add(scene->pool, &environment, sides[i].prefix, sides[i].party->target.name);
		pairs_add(scene->pool, &environment, pool_printf(scene->pool, "%s_IP", sides[i].prefix),
		          sides[i].party->target.address);
	}
	return environment;
}

static const char *
direction(const struct job *job)
{
	return job->task->rolls_back ? "undo" : NULL;
}

const struct attempt *
command_last(const struct job *job)
{
	const struct progress *progress = job->scene->progress;

	for (size_t i = progress->attempts.len; i-- > progress->attempts_before;) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind != EFFECT_COMMAND || !str_eq(attempt->object, job->command->name))
			continue;
		return i >= job->task->first_attempt || !attempt->basis == !direction(job) ? attempt : NULL;
	}
	return NULL;
}

/* What the command's check says of the time since it ended. */
static enum answer
checked(const struct job *job, const struct attempt *last)
{
	const struct feed *feed = store_feed(job->scene->store, SOURCE_CHECK, job->command->name);
	const struct reply *reply = feed_one(feed);

	if (!reply || feed->state != FEED_LIVE || feed->seen_ms < doubt_ends_ms(last))
		return ANSWER_UNKNOWN;
	return reply->ok ? ANSWER_YES : ANSWER_NO;
}

static enum turn
command_next(struct job *job)
{
	const struct command *command = job->command;
	bool undoes = job->task->rolls_back;
	struct effect effect = {
		.kind = EFFECT_COMMAND,
		.object = command->name,
		.line = undoes ? command->undo : command->run,
		.timeout_ms = command->timeout_ms,
		.values = command_environment(job->scene, job->party),
	};
	const struct attempt *last = command_last(job);

	/* An undo must not overtake what it undoes. */
	EACH (attempt, &job->scene->progress->attempts) {
		if (attempt->kind == EFFECT_COMMAND && attempt->outcome == OUTCOME_PENDING)
			return job_wait(job, "%s is running", attempt->object);
	}
	if (!last || (last->outcome != OUTCOME_DONE && last->outcome != OUTCOME_UNKNOWN))
		return job_send(job, effect, direction(job));
	if (last->outcome == OUTCOME_DONE && (undoes || !command->check))
		return TURN_DONE;
	if (command->check) {
		enum answer in_effect = checked(job, last);

		if (in_effect == (undoes ? ANSWER_NO : ANSWER_YES))
			return TURN_DONE;
		if (in_effect == ANSWER_UNKNOWN || last->outcome == OUTCOME_DONE)
			return job_wait(job, "the check of %s has not passed", command->name);
	} else if (!(job->task->consents & CONSENT_REPEAT)) {
		return job_ask(job, CONSENT_REPEAT, "Run %s again, although it may have run already",
		               command->name);
	}
	job_order(job, effect, direction(job));
	return job_wait(job, "command %s", command->name);
}

static void
command_describe(const struct job *job, struct brief *brief)
{
	const struct command *command = job->command;

	brief_line(brief, TONE_PLAIN, "%s the site's command %s:", job->task->rolls_back ? "Undoes" : "Runs",
	           command->name);
	brief_line(brief, TONE_COMMAND, "%s", job->task->rolls_back ? command->undo : command->run);
	if (!command->undo)
		brief_line(brief, TONE_WARN, "It declares no undo, so a rollback leaves its work as it is.");
}

const struct action action_command = {
	.name = "command",
	.help = "Run one of the site's own commands.",
	.timeout_ms = MINUTES(10),
	.unlisted = true,
	.invisible = true,
	.next = command_next,
	.describe = command_describe,
};
