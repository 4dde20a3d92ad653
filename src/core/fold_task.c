/* The records of one action, from its start to its end, and what they lead the run to expect. */
#include "base/str.h"
#include "core/action.h"
#include "core/catalog.h"
#include "core/doubt.h"
#include "core/fold.h"

static void
expect_also(struct expectation *expect, struct expectation change)
{
	expect->power = change.power ? change.power : expect->power;
	expect->service = change.service ? change.service : expect->service;
	expect->node = change.node ? change.node : expect->node;
	expect->member = change.member ? change.member : expect->member;
}

void
fold_drop_holds(struct run *run, const char *node, enum effect_kind kind)
{
	for (size_t i = run->holds.len; i--;) {
		if (run->holds.at[i].kind == kind && str_eq(run->holds.at[i].node, node))
			vec_remove(&run->holds, i);
	}
}

void
fold_finish_step(const struct fold *fold, int64_t step, int64_t began_ms)
{
	struct progress *progress = fold->progress;

	if (step < 0 || step >= (int64_t)COUNT(progress->took_ms))
		return;
	progress->took_ms[step] = fold->record->at_ms - began_ms;
	progress->step = (size_t)step + 1;
	progress->step_began_ms = fold->record->at_ms;
}

static unsigned
consents_in(const struct fold *fold)
{
	struct pairs given = fold_group(fold, "consents");
	unsigned consents = 0;

	for (size_t bit = 0; bit < COUNT(consent_names); bit++)
		consents |= pairs_get(&given, consent_names[bit]) ? 1U << bit : 0;
	return consents;
}

const struct moved *
moved_find(const struct moved_list *list, const char *workload)
{
	EACH (moved, list) {
		if (str_eq(moved->workload, workload))
			return moved;
	}
	return NULL;
}

bool
fold_workloads(const struct fold *fold, struct moved_list *list)
{
	struct pairs workloads = fold_group(fold, "workloads");

	EACH (workload, &workloads) {
		char *uid;
		int ready = (int)strtol(workload->value, &uid, 10);

		if (!moved_find(list, workload->key))
			*list_add(&fold->run->pool, list) =
				(struct moved){ workload->key, ready, str_or(uid + strspn(uid, " "), NULL) };
	}
	return workloads.len;
}

static void
add_agreed(const struct fold *fold)
{
	struct pairs agreed = fold_group(fold, "agreed");

	EACH (loss, &agreed)
		pairs_set(&fold->run->pool, &fold->progress->agreed, loss->key, loss->value);
}

void
fold_start(const struct fold *fold)
{
	struct progress *progress = fold->progress;
	bool rolls_back = progress->plan.active;
	struct move move = {
		.action = action_find(record_get(fold->record, "action")),
		.machine = fold_field(fold, "machine"),
		.command = fold_field(fold, "command"),
		.fences = record_get(fold->record, "fences"),
	};
	struct machine_state *state = fold_machine(fold->run, move.machine);
	size_t first_attempt = progress_first_attempt(progress, &move, rolls_back);

	if (!progress->replacement && first_attempt == progress->attempts.len)
		progress->moved.len = progress->agreed.len = 0;
	progress->task = (struct task){
		.move = move,
		.step = replacement_step_index(progress->replacement, record_number(fold->record, "step", 0)),
		.rolls_back = rolls_back,
		.confirmed = !rolls_back,
		.consents = consents_in(fold),
		.node_uid = fold_field(fold, "node-uid"),
		.pinned = fold_field(fold, "pinned"),
		.pods = fold_group(fold, "pods"),
		.waves = fold_group(fold, "waves"),
		.outages = fold_group(fold, "outages"),
		.first_attempt = first_attempt,
		.after_id = fold->run->last_effect_id,
		.started_ms = fold->record->at_ms,
	};
	if (fold_workloads(fold, &progress->moved))
		progress->evicted_ms = fold->record->at_ms;
	if (move.action == &action_drain)
		progress->drained = progress->task.pods;
	add_agreed(fold);
	/* A machine that comes back registers afresh, and its machine-id tells which Node is its own. */
	if (move.action && move.action->after.node == EXPECT_YES && state->expect.node != EXPECT_YES)
		state->identity.node_uid = NULL;
}

void
fold_consent(const struct fold *fold)
{
	struct task *task = &fold->progress->task;

	task->confirmed = true;
	task->consents |= consents_in(fold);
	add_agreed(fold);
	task->started_ms = fold->record->at_ms;
}

void
fold_intent(const struct fold *fold)
{
	struct run *run = fold->run;
	struct progress *progress = fold->progress;
	struct task *task = &progress->task;
	struct machine_state *state = fold_machine(run, task->move.machine);
	int kind = record_choice(fold->record, "effect", effect_names, EFFECT_COUNT);

	if (kind < 0 || !task->move.action)
		return;

	struct attempt *attempt = list_add(&run->pool, &progress->attempts);

	*attempt = (struct attempt){
		.id = (uint64_t)record_number(fold->record, "id", 0),
		.kind = (enum effect_kind)kind,
		.object = fold_field(fold, "object"),
		.uid = fold_field(fold, "uid"),
		.basis = fold_field(fold, "basis"),
		.sent_ms = fold->record->at_ms,
		.rolls_back = task->rolls_back,
		.machine = state,
		.before = state->expect,
	};
	run->last_effect_id = MAX(run->last_effect_id, attempt->id);
	task->consents &= ~(unsigned)CONSENT_REPEAT;
	expect_also(&state->expect, effect_traits[kind].unsettles);
	if (attempt->before.member == EXPECT_NO && effect_traits[kind].unsettles.service == EXPECT_SAME)
		state->expect.member = EXPECT_NO;
	state->retirements += effect_traits[kind].retires;
	state->power_touched |= effect_traits[kind].unsettles.power != EXPECT_SAME;
	if (kind == EFFECT_POWER_ON)
		state->ended_boot = str_or(attempt->basis, state->ended_boot);
	if (kind == EFFECT_COMMAND && !task->rolls_back &&
	    !names_has(&progress->commands, task->move.command))
		names_add(&run->pool, &progress->commands, task->move.command);
	if ((kind == EFFECT_CORDON || kind == EFFECT_TAINT) && task->move.action->holds &&
	    !run_hold(run, attempt->object, attempt->kind))
		*vec_add(&run->holds) =
			(struct hold){ attempt->object, attempt->uid, attempt->kind, progress, attempt->id };
}

static void
note_done(const struct fold *fold, const struct attempt *attempt)
{
	struct run *run = fold->run;

	if (attempt->kind == EFFECT_EVICT || attempt->kind == EFFECT_DELETE_POD)
		fold->progress->evicted_ms = attempt->ended_ms;
	if (attempt->kind == EFFECT_UNCORDON || attempt->kind == EFFECT_DELETE_NODE)
		fold_drop_holds(run, attempt->object, EFFECT_CORDON);
	if (attempt->kind == EFFECT_UNTAINT || attempt->kind == EFFECT_DELETE_NODE)
		fold_drop_holds(run, attempt->object, EFFECT_TAINT);
	if (attempt->kind == EFFECT_SNAPSHOT) {
		run->snapshot = attempt->text;
		run->snapshot_ms = attempt->sent_ms;
	}
}

static enum expect
settled(enum expect now, enum expect unsettled, enum expect before)
{
	return unsettled && now == EXPECT_EITHER ? before : now;
}

static void
note_not_done(const struct fold *fold, const struct attempt *attempt)
{
	const struct progress *progress = fold->progress;
	const struct hold *hold = run_hold(fold->run, attempt->object, attempt->kind);
	struct expectation *expect = &attempt->machine->expect,
			   doubt = effect_traits[attempt->kind].unsettles;

	if (hold && hold->effect_id == attempt->id)
		fold_drop_holds(fold->run, attempt->object, attempt->kind);
	if (attempt->outcome != OUTCOME_NOT_NOW && !effect_traits[attempt->kind].atomic)
		return;
	/* A later change keeps its own doubts. */
	for (const struct attempt *later = attempt + 1;
	     later < progress->attempts.at + progress->attempts.len; later++) {
		if (later->machine != attempt->machine || later->outcome == OUTCOME_NOT_NOW)
			continue;

		const struct expectation *own = &effect_traits[later->kind].unsettles;

		doubt.power = own->power ? EXPECT_SAME : doubt.power;
		doubt.service = own->service ? EXPECT_SAME : doubt.service;
		doubt.node = own->node ? EXPECT_SAME : doubt.node;
		doubt.member = own->member ? EXPECT_SAME : doubt.member;
	}
	expect->power = settled(expect->power, doubt.power, attempt->before.power);
	expect->service = settled(expect->service, doubt.service, attempt->before.service);
	expect->node = settled(expect->node, doubt.node, attempt->before.node);
	expect->member = settled(expect->member, doubt.member, attempt->before.member);
}

static bool
may_have_retired(const struct attempt *attempt)
{
	return effect_traits[attempt->kind].retires && doubt_may_have_landed(attempt);
}

void
fold_outcome(const struct fold *fold)
{
	int outcome = record_choice(fold->record, "outcome", outcome_names, COUNT(outcome_names));
	uint64_t id = (uint64_t)record_number(fold->record, "id", 0);

	EACH (attempt, &fold->progress->attempts) {
		if (attempt->id != id)
			continue;
		attempt->machine->retirements -= may_have_retired(attempt);
		attempt->outcome = outcome < 0 ? OUTCOME_UNKNOWN : (enum outcome)outcome;
		attempt->machine->retirements += may_have_retired(attempt);
		attempt->text = str_or(fold_field(fold, "text"), "");
		attempt->ended_ms = fold->record->at_ms;
		if (attempt->outcome == OUTCOME_DONE)
			note_done(fold, attempt);
		else if (attempt->outcome != OUTCOME_UNKNOWN)
			note_not_done(fold, attempt);
	}
}

void
fold_take_effect(struct run *run, const struct action *action, const char *machine)
{
	struct machine_state *state = fold_machine(run, machine);
	enum side side;
	const struct progress *progress = run_locate(run, machine, &side);

	expect_also(&state->expect, action->after);
	/* Nothing disables Talos. A machine that left without a reset is to be wiped before the next try. */
	if (action == &action_delete_node && progress && side == SIDE_NEW && progress->replacement->talos)
		state->expect.service = EXPECT_NO;
	if (action->after.power) {
		state->power_touched = true;
		state->attested = action->after.power == EXPECT_YES ? ANSWER_YES : ANSWER_NO;
	}
}

void
fold_end(const struct fold *fold)
{
	struct progress *progress = fold->progress;
	struct task *task = &progress->task;
	struct plan *plan = &progress->plan;
	int state = record_choice(fold->record, "result", task_state_names, COUNT(task_state_names));

	task->state = state <= TASK_RUNNING ? TASK_CUT : (enum task_state)state;
	task->why = str_or(fold_field(fold, "reason"), "");
	if (task->state != TASK_DONE || !task->move.action)
		return;
	fold_take_effect(fold->run, task->move.action, task->move.machine);
	if (task->move.action == &action_power_off && task->pinned)
		fold_machine(fold->run, task->move.machine)->ended_boot = task->pinned;
	fold_finish_step(fold, task->step, task->started_ms);
	if (!task->rolls_back || plan->at >= plan->moves.len)
		return;
	plan->moves.at[plan->at++].took_ms = fold->record->at_ms - task->started_ms;
	plan->active = !plan->rescue_only || plan->at < plan->moves.len;
	for (size_t i = progress->commands.len; i--;) {
		if (str_eq(progress->commands.at[i], task->move.command))
			vec_remove(&progress->commands, i);
	}
}
