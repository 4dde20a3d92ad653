#include "core/actions/action.h"

#include "base/str.h"
#include "base/text.h"
#include "core/cluster/in_flight.h"

#define RETRY_MS SECONDS(1)
#define SHOW_MS SECONDS(30)

PRINTF(2, 0)
static void
set_status(struct action_context *act, const char *format, va_list args)
{
	act->status = text_clean(pool_vprintf(act->context->pool, format, args));
}

enum action_result
action_wait(struct action_context *act, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_status(act, format, args);
	va_end(args);
	return RESULT_WAIT;
}

enum action_result
action_fail(struct action_context *act, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_status(act, format, args);
	va_end(args);
	return RESULT_FAILED;
}

enum action_result
action_ask(struct action_context *act, enum consent consent, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_status(act, format, args);
	va_end(args);
	act->ask.consent = consent;
	str_set(act->ask.text, "%s", act->status);
	return RESULT_ASK;
}

int64_t
action_timeout_ms(const struct action_context *act)
{
	const struct action *action = act->run->call.action;

	/* A command is killed at its own timeout; its check then gets as long again. */
	return context_timeout_ms(act->context, action->name,
	                          MAX(action->timeout_ms, act->command ? 2 * act->command->timeout_ms : 0)) +
	       (int64_t)act->run->pods.len * act->context->window->pace_ms;
}

size_t
action_in_flight(const struct action_context *act)
{
	const struct progress *progress = act->context->progress;
	size_t count = 0;

	for (size_t i = act->run->first_sent; i < progress->sent_effects.len; i++)
		count += progress->sent_effects.at[i].outcome == OUTCOME_PENDING;
	return count;
}

const struct sent_effect *
action_last_sent(const struct action_context *act, enum effect_kind kind, const char *object)
{
	const struct progress *progress = act->context->progress;
	/* Nothing but the journal remembers a command, whichever actions have run since. */
	size_t first = kind == EFFECT_COMMAND ? progress->sent_before : act->run->first_sent;

	for (size_t i = progress->sent_effects.len; i-- > first;) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->kind != kind || !str_eq(sent->object, object))
			continue;
		if (sent->rolls_back != act->run->rolls_back)
			return NULL;
		/* A person has since asked for another try. */
		return sent->outcome == OUTCOME_FAILED && sent->sent_ms < act->run->started_ms ? NULL : sent;
	}
	return NULL;
}

static struct effect
completed(const struct action_context *act, struct effect effect)
{
	if (!effect.target.id.text && act->machine)
		effect.target = act->machine->target;
	effect.object = str_or(effect.object, effect.target.name);
	return effect;
}

void
action_queue(struct action_context *act, struct effect effect, const char *basis)
{
	*list_add(act->context->pool, &act->pending) =
		(struct pending_effect){ completed(act, effect), basis };
}

enum action_result
action_send(struct action_context *act, struct effect effect, const char *basis)
{
	effect = completed(act, effect);

	const struct sent_effect *last = action_last_sent(act, effect.kind, effect.object);
	const char *name = effect_names[effect.kind];
	int64_t now_ms = act->context->now_ms;

	if (last && last->outcome == OUTCOME_FAILED)
		return action_fail(act, "%s %s: %s", name, effect.object, last->text);
	/* What an earlier try changed would have shown by now, so someone has changed it back. */
	if (last && last->outcome == OUTCOME_DONE && last->id <= act->run->after_id &&
	    MIN(now_ms, act->seen_ms) >= last->ended_ms + SHOW_MS)
		last = NULL;
	if (!last || (last->outcome == OUTCOME_NOT_NOW && now_ms >= last->ended_ms + RETRY_MS) ||
	    (last->outcome == OUTCOME_UNKNOWN && MIN(now_ms, act->seen_ms) >= sent_shows_by_ms(last)))
		action_queue(act, effect, basis);
	if (last && last->outcome != OUTCOME_DONE && !str_empty(last->text))
		return action_wait(act, "%s %s: %s", name, effect.object, last->text);
	if (sent_ended(last, OUTCOME_DONE))
		return action_wait(act, "waiting for the %s of %s to show", name, effect.object);
	return action_wait(act, "sending the %s of %s", name, effect.object);
}

enum action_result
action_send_to(struct action_context *act, enum effect_kind kind, const struct node *node,
               struct pairs values)
{
	struct effect effect = {
		.kind = kind, .object = node->meta.name, .uid = node->meta.uid, .values = values
	};

	return action_send(act, effect, NULL);
}

const struct node *
action_node(struct action_context *act, enum action_result *result)
{
	const struct machine *machine = act->machine;
	const char *confirmed = act->run->node_uid;

	if (machine->node && (!confirmed || str_eq(confirmed, machine->node->meta.uid)))
		return machine->node;
	if (machine->node ||
	    (machine->namesake && machine->state->expect.node == EXPECT_YES && !act->run->rolls_back))
		*result =
			action_fail(act, "the Node %s is not the one that was pinned", machine->target.name);
	else if (machine->state->expect.node == EXPECT_YES && !act->run->rolls_back)
		*result = action_fail(act, "there is no Node %s", machine->target.name);
	else
		*result = RESULT_DONE;
	return NULL;
}

void
preview_line(struct preview *preview, enum tone tone, const char *format, ...)
{
	struct line *line = list_add(preview->pool, &preview->lines);
	va_list args;

	va_start(args, format);
	str_set(line->text, "%s", text_clean(pool_vprintf(preview->pool, format, args)));
	va_end(args);
	line->tone = tone;
}

void
preview_consent(struct preview *preview, enum consent consent, const char *format, ...)
{
	struct consent_box *box = list_add(preview->pool, &preview->consents);
	va_list args;

	va_start(args, format);
	str_set(box->text, "%s", text_clean(pool_vprintf(preview->pool, format, args)));
	va_end(args);
	box->consent = consent;
}

enum action_result
action_send_until_done(struct action_context *act, struct effect effect)
{
	const struct sent_effect *last = action_last_sent(act, effect.kind, effect.object);

	return last && last->outcome == OUTCOME_DONE ? RESULT_DONE : action_send(act, effect, NULL);
}
