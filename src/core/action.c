#include "core/action.h"

#include "base/str.h"
#include "base/text.h"
#include "core/doubt.h"

#define RETRY_MS SECONDS(1)
#define SHOW_MS SECONDS(30)

PRINTF(2, 0)
static void
set_status(struct job *job, const char *format, va_list args)
{
	job->status = text_clean(pool_vprintf(job->scene->pool, format, args));
}

enum turn
job_wait(struct job *job, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_status(job, format, args);
	va_end(args);
	return TURN_WAIT;
}

enum turn
job_fail(struct job *job, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_status(job, format, args);
	va_end(args);
	return TURN_FAILED;
}

enum turn
job_ask(struct job *job, enum consent consent, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_status(job, format, args);
	va_end(args);
	job->ask.consent = consent;
	str_set(job->ask.text, "%s", job->status);
	return TURN_ASK;
}

int64_t
job_timeout(const struct job *job)
{
	const struct action *action = job->task->move.action;

	/* A command is killed at its own timeout; its check then gets as long again. */
	return judge_timeout(job->scene, action->name,
	                     MAX(action->timeout_ms, job->command ? 2 * job->command->timeout_ms : 0)) +
	       (int64_t)job->task->pods.len * job->scene->window->pace_ms;
}

size_t
job_in_flight(const struct job *job)
{
	const struct progress *progress = job->scene->progress;
	size_t count = 0;

	for (size_t i = job->task->first_attempt; i < progress->attempts.len; i++)
		count += progress->attempts.at[i].outcome == OUTCOME_PENDING;
	return count;
}

const struct attempt *
job_attempt(const struct job *job, enum effect_kind kind, const char *object)
{
	const struct progress *progress = job->scene->progress;
	/* Nothing but the journal remembers a command, whichever actions have run since. */
	size_t first = kind == EFFECT_COMMAND ? progress->attempts_before : job->task->first_attempt;

	for (size_t i = progress->attempts.len; i-- > first;) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind != kind || !str_eq(attempt->object, object))
			continue;
		if (attempt->rolls_back != job->task->rolls_back)
			return NULL;
		/* A person has since asked for another try. */
		return attempt->outcome == OUTCOME_FAILED && attempt->sent_ms < job->task->started_ms
		               ? NULL
		               : attempt;
	}
	return NULL;
}

static struct effect
completed(const struct job *job, struct effect effect)
{
	if (!effect.target.id && job->party)
		effect.target = job->party->target;
	effect.object = str_or(effect.object, effect.target.name);
	return effect;
}

void
job_order(struct job *job, struct effect effect, const char *basis)
{
	*list_add(job->scene->pool, &job->orders) = (struct order){ completed(job, effect), basis };
}

enum turn
job_send(struct job *job, struct effect effect, const char *basis)
{
	effect = completed(job, effect);

	const struct attempt *last = job_attempt(job, effect.kind, effect.object);
	const char *name = effect_names[effect.kind];
	int64_t now_ms = job->scene->now_ms;

	if (last && last->outcome == OUTCOME_FAILED)
		return job_fail(job, "%s %s: %s", name, effect.object, last->text);
	/* What an earlier try changed would have shown by now, so someone has changed it back. */
	if (last && last->outcome == OUTCOME_DONE && last->id <= job->task->after_id &&
	    MIN(now_ms, job->seen_ms) >= last->ended_ms + SHOW_MS)
		last = NULL;
	if (!last || (last->outcome == OUTCOME_NOT_NOW && now_ms >= last->ended_ms + RETRY_MS) ||
	    (last->outcome == OUTCOME_UNKNOWN && MIN(now_ms, job->seen_ms) >= doubt_ends_ms(last)))
		job_order(job, effect, basis);
	if (last && last->outcome != OUTCOME_DONE && !str_empty(last->text))
		return job_wait(job, "%s %s: %s", name, effect.object, last->text);
	if (last && last->outcome == OUTCOME_DONE)
		return job_wait(job, "waiting for the %s of %s to show", name, effect.object);
	return job_wait(job, "sending the %s of %s", name, effect.object);
}

enum turn
job_send_to(struct job *job, enum effect_kind kind, const struct node *node, struct pairs values)
{
	struct effect effect = {
		.kind = kind, .object = node->meta.name, .uid = node->meta.uid, .values = values
	};

	return job_send(job, effect, NULL);
}

const struct node *
job_node(struct job *job, enum turn *turn)
{
	const struct party *party = job->party;
	const char *confirmed = job->task->node_uid;

	if (party->node && (!confirmed || str_eq(confirmed, party->node->meta.uid)))
		return party->node;
	if (party->node ||
	    (party->namesake && party->state->expect.node == EXPECT_YES && !job->task->rolls_back))
		*turn = job_fail(job, "the Node %s is not the one that was pinned", party->target.name);
	else if (party->state->expect.node == EXPECT_YES && !job->task->rolls_back)
		*turn = job_fail(job, "there is no Node %s", party->target.name);
	else
		*turn = TURN_DONE;
	return NULL;
}

bool
old_step_is_ahead(const struct scene *scene, const struct action *action)
{
	const struct replacement *replacement = scene->replacement;

	for (size_t i = scene->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->side == SIDE_OLD && step->action == action && step_applies(scene, step))
			return true;
	}
	return false;
}

bool
action_retires(const struct action *action)
{
	return action == &action_delete_node || action == &action_reset;
}

bool
old_retires(const struct scene *scene)
{
	return old_step_is_ahead(scene, &action_delete_node) || old_step_is_ahead(scene, &action_reset);
}

void
brief_line(struct brief *brief, enum tone tone, const char *format, ...)
{
	struct line *line = list_add(brief->pool, &brief->lines);
	va_list args;

	va_start(args, format);
	str_set(line->text, "%s", text_clean(pool_vprintf(brief->pool, format, args)));
	va_end(args);
	line->tone = tone;
}

void
brief_consent(struct brief *brief, enum consent consent, const char *format, ...)
{
	struct view_consent *box = list_add(brief->pool, &brief->consents);
	va_list args;

	va_start(args, format);
	str_set(box->text, "%s", text_clean(pool_vprintf(brief->pool, format, args)));
	va_end(args);
	box->consent = consent;
}
