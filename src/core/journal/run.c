#include "core/journal/run.h"

#include "base/str.h"

void
run_init(struct run *run, const struct window *window, const struct catalog *catalog)
{
	*run = (struct run){ .catalog = catalog };
	EACH (replacement, &window->replacements) {
		index_add(&run->pool, &run->by_machine, replacement->old.name, run->replacements.len);
		index_add(&run->pool, &run->by_machine, replacement->successor.name, run->replacements.len);
		*list_add(&run->pool, &run->replacements) = (struct progress){
			.replacement = replacement,
			.old.expect = { EXPECT_YES, EXPECT_YES, EXPECT_YES, EXPECT_YES },
			.successor.expect = { EXPECT_NO, EXPECT_NO, EXPECT_NO, EXPECT_NO },
		};
	}
}

void
run_fini(struct run *run)
{
	vec_fini(&run->holds);
	pool_fini(&run->pool);
}

static void
rewind_progress(struct progress *progress, int64_t now_ms)
{
	progress->resumed_ms = MIN(progress->resumed_ms, now_ms);
	progress->halted_ms = MIN(progress->halted_ms, now_ms);
	progress->step_began_ms = MIN(progress->step_began_ms, now_ms);
	progress->successor.set_ms = MIN(progress->successor.set_ms, now_ms);
	progress->evicted_ms = MIN(progress->evicted_ms, now_ms);
	progress->action_run.started_ms = MIN(progress->action_run.started_ms, now_ms);
	EACH (sent, &progress->sent_effects) {
		sent->sent_ms = MIN(sent->sent_ms, now_ms);
		sent->ended_ms = MIN(sent->ended_ms, now_ms);
	}
}

void
run_rewind(struct run *run, int64_t now_ms)
{
	rewind_progress(&run->outside, now_ms);
	EACH (progress, &run->replacements)
		rewind_progress(progress, now_ms);
}

int
run_check(const struct run *run, const struct window *window, struct err *err)
{
	const struct progress *progress = run_current(run);
	struct pool pool = { 0 };
	int status = 0;

	if (progress_is_open(&run->unlisted))
		return err_set(
			err, "the replacement of %s is open, but the window no longer lists it: put it back",
			run->unlisted_name);
	/* A staging never resumes: it powers the pinned machine off, and starts again. */
	if (progress_is_open(progress) && !window->staging &&
	    !str_eq(progress->shape, replacement_shape(progress->replacement, &pool)))
		status = err_set(err,
		                 "the replacement of %s is open, but its machines or steps have been edited: "
		                 "undo the edit until it is finished, rolled back or abandoned",
		                 replacement_name(progress->replacement));
	pool_fini(&pool);
	return status;
}

struct progress *
run_current(const struct run *run)
{
	if (progress_is_open(run->latest))
		return run->latest;
	EACH (progress, &run->replacements) {
		if (progress->state == PROGRESS_AHEAD || progress->state == PROGRESS_ROLLED_BACK)
			return progress;
	}

	struct progress *first = NULL;

	EACH (progress, &run->replacements) {
		if (progress->state == PROGRESS_DEFERRED &&
		    (!first || progress->closed_ms < first->closed_ms))
			first = progress;
	}
	return first;
}

struct progress *
run_active(const struct run *run)
{
	EACH (progress, &run->replacements) {
		if (action_is_running(&progress->action_run) || progress->rollback.active)
			return progress;
	}
	return action_is_running(&run->outside.action_run) || run->outside.rollback.active
	               ? (struct progress *)&run->outside
	               : NULL;
}

bool
run_sender_is_running(const struct run *run, uint64_t effect_id)
{
	const struct progress *active = run_active(run);

	return active && action_is_running(&active->action_run) && effect_id > active->action_run.after_id;
}

const struct action_run *
run_last_action(const struct run *run)
{
	const struct action_run *last = &run->outside.action_run;

	EACH (progress, &run->replacements)
		last = progress->action_run.started_ms > last->started_ms ? &progress->action_run : last;
	return last;
}

const struct hold *
run_hold(const struct run *run, const char *node, enum effect_kind kind)
{
	EACH (hold, &run->holds) {
		if (hold->kind == kind && str_eq(hold->node, node))
			return hold;
	}
	return NULL;
}

struct progress *
run_locate(const struct run *run, struct target_id id)
{
	struct positions named = index_find(&run->by_machine, id.name);

	EACH (position, &named) {
		struct progress *progress = &run->replacements.at[*position];
		const struct replacement *replacement = progress->replacement;

		if (id.side && str_eq(id.name, id.side == SIDE_OLD ? replacement->old.name
		                                                   : replacement->successor.name))
			return progress;
	}
	return NULL;
}

bool
progress_state_is_final(enum progress_state state)
{
	return state == PROGRESS_FINISHED || state == PROGRESS_ABANDONED || state == PROGRESS_SKIPPED;
}

bool
progress_is_open(const struct progress *progress)
{
	return progress && (progress->state == PROGRESS_OPEN || progress->state == PROGRESS_ROLLING_BACK);
}

int64_t
progress_facts_from_ms(const struct progress *progress)
{
	return MAX(progress->step_began_ms, progress->successor.set_ms);
}

bool
progress_is_latched(const struct progress *progress)
{
	return progress->stop.cause || progress->halted || progress->state == PROGRESS_ROLLING_BACK;
}

size_t
progress_first_sent(const struct progress *progress, const struct action_call *call, bool rolls_back)
{
	const struct action_run *last = &progress->action_run;
	bool again = last->state != ACTION_DONE && last->rolls_back == rolls_back &&
	             call_equals(&last->call, call);

	return again ? last->first_sent : progress->sent_effects.len;
}

const struct sent_effect *
progress_last_sent(const struct progress *progress, enum effect_kind kind, const char *uid, size_t first)
{
	for (size_t i = progress->sent_effects.len; i-- > first;) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->kind == kind && str_eq(sent->uid, uid))
			return sent;
	}
	return NULL;
}

bool
action_is_running(const struct action_run *action_run)
{
	return action_run->call.action && action_run->state == ACTION_RUNNING;
}

bool
sent_may_have_landed(const struct sent_effect *sent)
{
	return sent->outcome == OUTCOME_PENDING || sent->outcome == OUTCOME_UNKNOWN ||
	       sent->outcome == OUTCOME_DONE;
}

bool
sent_ended(const struct sent_effect *sent, enum outcome outcome)
{
	return sent && sent->outcome == outcome;
}

bool
call_equals(const struct action_call *a, const struct action_call *b)
{
	return a->action == b->action && target_id_equals(a->target_id, b->target_id) &&
	       str_eq(str_or(a->command, ""), str_or(b->command, ""));
}
