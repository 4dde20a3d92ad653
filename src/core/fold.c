/* What each type of record does to a run. */
#include "base/str.h"
#include "base/units.h"
#include "core/action.h"
#include "core/catalog.h"

struct fold {
	struct run *run;
	struct progress *progress;
	const struct record *record;
};

static const char *
field(const struct fold *fold, const char *key)
{
	return pool_str(&fold->run->pool, record_get(fold->record, key));
}

static struct pairs
group(const struct fold *fold, const char *name)
{
	return record_group(fold->record, name, &fold->run->pool);
}

/* For a bystander, a state that nothing reads. */
static struct machine_state *
state_of(struct run *run, const char *id)
{
	enum side side;
	struct progress *progress = run_locate(run, id, &side);

	return !progress ? &run->stray.old : side == SIDE_OLD ? &progress->old : &progress->new;
}

static void
expect_also(struct expectation *expect, struct expectation change)
{
	expect->power = change.power ? change.power : expect->power;
	expect->service = change.service ? change.service : expect->service;
	expect->node = change.node ? change.node : expect->node;
	expect->member = change.member ? change.member : expect->member;
}

static void
drop_holds(struct run *run, const char *node, enum effect_kind kind)
{
	for (size_t i = run->holds.len; i--;) {
		if (run->holds.at[i].kind == kind && str_eq(run->holds.at[i].node, node))
			vec_remove(&run->holds, i);
	}
}

static struct exception *
add_exception(const struct fold *fold, const char *name, const char *what)
{
	struct run *run = fold->run;
	struct exception *exception = list_add(&run->pool, &run->exceptions);
	const char *node = record_get(fold->record, "node");

	*exception = (struct exception){
		.type = fold->record->type,
		.name = str_or(name, ""),
		.machine = field(fold, "machine"),
		.during = fold->progress,
		.text = pool_printf(&run->pool, "%s%s%s %s by %s: %s", str_or(name, "?"), node ? " on " : "",
		                    str_or(node, ""), what, str_or(field(fold, "by"), "?"),
		                    str_or(field(fold, "reason"), "")),
	};
	return exception;
}

static void
finish_step(const struct fold *fold, int64_t step, int64_t began_ms)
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
	struct pairs given = group(fold, "consents");
	unsigned consents = 0;

	for (size_t bit = 0; bit < COUNT(consent_names); bit++)
		consents |= pairs_get(&given, consent_names[bit]) ? 1U << bit : 0;
	return consents;
}

static void
on_attach(const struct fold *fold)
{
	fold->run->holder = str_or(fold->run->holder, field(fold, "holder"));
	fold->run->attached = true;
}

static void
on_detach(const struct fold *fold)
{
	fold->run->attached = false;
}

static void
on_begin(const struct fold *fold)
{
	struct run *run = fold->run;
	struct progress *progress = fold->progress;

	*progress = (struct progress){
		.replacement = progress->replacement,
		.course = COURSE_OPEN,
		.shape = field(fold, "shape"),
		.step_began_ms = fold->record->at_ms,
		.armed_ms = fold->record->at_ms,
		.old = progress->old,
		.new = progress->new,
		.attempts = { progress->attempts.at, progress->attempts.len },
		.attempts_before = progress->attempts.len,
		.commands = progress->commands,
		.earlier = run->latest == progress ? progress->earlier : run->latest,
		.course_before = progress->course,
	};
	if (progress == &run->stray)
		run->stray_name = field(fold, "replacement");
	else
		run->latest = progress;
	if (!run->has_baseline)
		run->baseline = group(fold, "baseline");
	run->has_baseline = true;
	run->servers = group(fold, "servers");
}

static void
on_close(const struct fold *fold)
{
	struct run *run = fold->run;
	struct progress *progress = fold->progress;
	int course = record_choice(fold->record, "result", course_names, COUNT(course_names));

	progress->course = course < 0 ? COURSE_ABANDONED : (enum course)course;
	progress->plan.active = false;
	progress->stop = (struct stop){ 0 };
	progress->halted = NULL;
	progress->criteria = group(fold, "criteria");
	if (progress->course != COURSE_FINISHED)
		progress->step = 0;
	if (progress->course == COURSE_AHEAD && run->latest == progress) {
		progress->course = progress->course_before;
		run->latest = progress->course == COURSE_AHEAD ? progress->earlier : progress;
		run->has_baseline = run->latest != NULL;
	}
	/* A machine that is wholly out may be rebuilt, or swapped for another, before the next try. */
	if (progress->new.expect.power == EXPECT_NO && progress->new.expect.node == EXPECT_NO)
		progress->new.identity = (struct identity){ 0 };
	if (record_get(fold->record, "reason"))
		add_exception(fold, field(fold, "replacement"), course_names[progress->course]);
}

static void
on_pin(const struct fold *fold)
{
	const struct record *record = fold->record;
	struct identity *identity = &state_of(fold->run, record_get(record, "machine"))->identity;

	fold->run->cluster_uid = str_or(fold->run->cluster_uid, field(fold, "cluster-uid"));
	if (!fold->run->servers.len)
		fold->run->servers = group(fold, "servers");
	identity->node_uid = str_or(field(fold, "node-uid"), identity->node_uid);
	identity->machine_id = str_or(field(fold, "machine-id"), identity->machine_id);
	identity->uuid = str_or(field(fold, "uuid"), identity->uuid);
	identity->host_key = str_or(field(fold, "host-key"), identity->host_key);
	identity->address = str_or(field(fold, "address"), identity->address);
	identity->roles = (unsigned)record_number(record, "roles", identity->roles);
	if (record_get(record, "member-id"))
		identity->member_id = strtoull(record_get(record, "member-id"), NULL, 16);
	if (record_get(record, "found-cordoned")) {
		identity->found_cordoned = str_eq(record_get(record, "found-cordoned"), "yes");
		identity->marked_ms = record->at_ms;
		identity->labels = group(fold, "labels");
		identity->taints = group(fold, "taints");
	}
}

static void
add_moved(const struct fold *fold)
{
	struct progress *progress = fold->progress;
	struct pairs workloads = group(fold, "workloads");

	EACH (workload, &workloads) {
		bool known = false;

		EACH (moved, &progress->moved)
			known |= str_eq(moved->workload, workload->key);
		if (!known)
			*list_add(&fold->run->pool, &progress->moved) =
				(struct moved){ workload->key, (int)strtol(workload->value, NULL, 10) };
		progress->evicted_ms = fold->record->at_ms;
	}
}

static void
on_start(const struct fold *fold)
{
	struct progress *progress = fold->progress;
	bool rolls_back = progress->plan.active;
	struct move move = {
		.action = action_find(record_get(fold->record, "action")),
		.machine = field(fold, "machine"),
		.command = field(fold, "command"),
		.fences = record_get(fold->record, "fences"),
	};
	struct machine_state *state = state_of(fold->run, move.machine);
	size_t first_attempt = progress_first_attempt(progress, &move, rolls_back);

	if (!progress->replacement && first_attempt == progress->attempts.len)
		progress->moved.len = 0;
	progress->task = (struct task){
		.move = move,
		.step = (int)record_number(fold->record, "step", 0) - 1,
		.rolls_back = rolls_back,
		.confirmed = !rolls_back,
		.consents = consents_in(fold),
		.node_uid = field(fold, "node-uid"),
		.pods = group(fold, "pods"),
		.first_attempt = first_attempt,
		.started_ms = fold->record->at_ms,
	};
	add_moved(fold);
	/* A machine that comes back registers afresh, and its machine-id tells which Node is its own. */
	if (move.action && move.action->after.node == EXPECT_YES && state->expect.node != EXPECT_YES)
		state->identity.node_uid = NULL;
}

static void
on_consent(const struct fold *fold)
{
	struct task *task = &fold->progress->task;

	task->confirmed = true;
	task->consents |= consents_in(fold);
	task->started_ms = fold->record->at_ms;
}

static void
on_intent(const struct fold *fold)
{
	static const struct expectation unsettles[EFFECT_COUNT] = {
		[EFFECT_POWER_ON] = { .power = EXPECT_EITHER },
		[EFFECT_SHUTDOWN] = { .power = EXPECT_EITHER },
		[EFFECT_POWER_OFF] = { .power = EXPECT_EITHER },
		[EFFECT_JOIN] = { .service = EXPECT_EITHER, .node = EXPECT_EITHER, .member = EXPECT_EITHER },
		[EFFECT_REGISTER] = { .service = EXPECT_EITHER,
		                      .node = EXPECT_EITHER,
		                      .member = EXPECT_EITHER },
		[EFFECT_ENABLE] = { .service = EXPECT_EITHER },
		[EFFECT_DISABLE] = { .service = EXPECT_EITHER },
		[EFFECT_REMOVE_MEMBER] = { .member = EXPECT_EITHER },
		[EFFECT_DELETE_NODE] = { .node = EXPECT_EITHER, .member = EXPECT_EITHER },
		[EFFECT_DELETE_MACHINE] = { .node = EXPECT_EITHER, .member = EXPECT_EITHER },
	};
	struct run *run = fold->run;
	struct progress *progress = fold->progress;
	struct task *task = &progress->task;
	struct machine_state *state = state_of(run, task->move.machine);
	int kind = record_choice(fold->record, "effect", effect_names, EFFECT_COUNT);

	if (kind < 0 || !task->move.action)
		return;

	struct attempt *attempt = list_add(&run->pool, &progress->attempts);

	*attempt = (struct attempt){
		.id = (uint64_t)record_number(fold->record, "id", 0),
		.kind = (enum effect_kind)kind,
		.object = field(fold, "object"),
		.uid = field(fold, "uid"),
		.basis = field(fold, "basis"),
		.sent_ms = fold->record->at_ms,
		.machine = state,
		.before = state->expect,
	};
	run->last_effect_id = MAX(run->last_effect_id, attempt->id);
	task->consents &= ~(unsigned)CONSENT_REPEAT;
	expect_also(&state->expect, unsettles[kind]);
	if (attempt->before.member == EXPECT_NO && unsettles[kind].service == EXPECT_SAME)
		state->expect.member = EXPECT_NO;
	state->power_touched |= unsettles[kind].power != EXPECT_SAME;
	if (kind == EFFECT_POWER_ON)
		state->ended_boot = attempt->basis;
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
		drop_holds(run, attempt->object, EFFECT_CORDON);
	if (attempt->kind == EFFECT_UNTAINT || attempt->kind == EFFECT_DELETE_NODE)
		drop_holds(run, attempt->object, EFFECT_TAINT);
	if (attempt->kind == EFFECT_SNAPSHOT) {
		run->snapshot = attempt->text;
		run->snapshot_ms = attempt->sent_ms;
	}
}

static void
note_not_done(const struct fold *fold, const struct attempt *attempt)
{
	const struct progress *progress = fold->progress;
	const struct hold *hold = run_hold(fold->run, attempt->object, attempt->kind);

	if (hold && hold->effect_id == attempt->id)
		drop_holds(fold->run, attempt->object, attempt->kind);
	/* A script that failed may have got part of the way; a later change has its own expectations. */
	if ((attempt->outcome == OUTCOME_NOT_NOW || attempt->kind == EFFECT_REMOVE_MEMBER) &&
	    attempt == &progress->attempts.at[progress->attempts.len - 1] &&
	    progress->task.first_attempt < progress->attempts.len && progress->task.state != TASK_DONE)
		attempt->machine->expect = attempt->before;
}

static void
on_outcome(const struct fold *fold)
{
	int outcome = record_choice(fold->record, "outcome", outcome_names, COUNT(outcome_names));

	EACH (attempt, &fold->progress->attempts) {
		if (attempt->id != (uint64_t)record_number(fold->record, "id", 0))
			continue;
		attempt->outcome = outcome < 0 ? OUTCOME_UNKNOWN : (enum outcome)outcome;
		attempt->text = str_or(field(fold, "text"), "");
		attempt->ended_ms = fold->record->at_ms;
		if (attempt->outcome == OUTCOME_DONE)
			note_done(fold, attempt);
		else if (attempt->outcome != OUTCOME_UNKNOWN)
			note_not_done(fold, attempt);
	}
}

static void
take_effect(struct run *run, const struct action *action, const char *machine)
{
	struct machine_state *state = state_of(run, machine);

	expect_also(&state->expect, action->after);
	if (action->after.power) {
		state->power_touched = true;
		state->attested = action->after.power == EXPECT_YES ? ANSWER_YES : ANSWER_NO;
	}
}

static void
on_end(const struct fold *fold)
{
	struct progress *progress = fold->progress;
	struct task *task = &progress->task;
	struct plan *plan = &progress->plan;
	int state = record_choice(fold->record, "result", task_state_names, COUNT(task_state_names));

	task->state = state <= TASK_RUNNING ? TASK_CUT : (enum task_state)state;
	task->why = str_or(field(fold, "reason"), "");
	if (task->state != TASK_DONE || !task->move.action)
		return;
	take_effect(fold->run, task->move.action, task->move.machine);
	finish_step(fold, task->step, task->started_ms);
	if (!task->rolls_back || plan->at >= MIN(plan->moves.len, COUNT(plan->took_ms)))
		return;
	plan->took_ms[plan->at++] = fold->record->at_ms - task->started_ms;
	plan->active = !plan->rescue_only || plan->at < plan->moves.len;
	for (size_t i = progress->commands.len; i--;) {
		if (str_eq(progress->commands.at[i], task->move.command))
			vec_remove(&progress->commands, i);
	}
}

static void
on_pass(const struct fold *fold)
{
	const struct action *adopted = action_find(record_get(fold->record, "action"));

	finish_step(fold, record_number(fold->record, "step", 0) - 1, fold->progress->step_began_ms);
	if (adopted) {
		take_effect(fold->run, adopted, record_get(fold->record, "machine"));
		add_exception(fold, field(fold, "title"), "adopted");
	}
}

static void
on_stop(const struct fold *fold)
{
	fold->progress->stop = (struct stop){
		.cause = str_or(field(fold, "cause"), "?"),
		.node = field(fold, "node"),
		.machine = field(fold, "machine"),
		.reason = str_or(field(fold, "reason"), ""),
		.at_ms = fold->record->at_ms,
		.implicates_new = record_get(fold->record, "implicates"),
	};
}

static void
on_halt(const struct fold *fold)
{
	fold->run->halts++;
	fold->progress->plan.active = false;
	if (progress_is_open(fold->progress))
		fold->progress->halted = str_or(field(fold, "reason"), "halted");
}

static void
on_resume(const struct fold *fold)
{
	fold->progress->stop = (struct stop){ 0 };
	fold->progress->halted = NULL;
	fold->progress->armed_ms = fold->progress->step_began_ms = fold->record->at_ms;
}

/* Each move is "action machine [fence]", or "command machine name"; "-" stands for no machine. */
static struct move
parse_move(char *text)
{
	struct move move = { .action = action_find(strsep(&text, " ")) };
	const char *machine = strsep(&text, " ");

	move.machine = str_eq(machine, "-") ? NULL : machine;
	move.command = move.action == &action_command ? text : NULL;
	move.fences = text && !move.command;
	return move;
}

static void
on_rollback(const struct fold *fold)
{
	struct progress *progress = fold->progress;
	struct pairs moves = group(fold, "plan");

	progress->plan = (struct plan){ .active = true,
		                        .started_ms = fold->record->at_ms,
		                        .rescue_only = record_get(fold->record, "rescue-only") };
	EACH (text, &moves) {
		struct move move = parse_move(pool_str(&fold->run->pool, text->value));

		if (move.action && progress->plan.moves.len < COUNT(progress->plan.took_ms))
			*list_add(&fold->run->pool, &progress->plan.moves) = move;
	}
	if (progress->plan.rescue_only)
		return;
	progress->course = COURSE_ROLLING_BACK;
	progress->plan.removes_new = record_get(fold->record, "removes-new");
	progress->halted = NULL;
}

static void
on_lifted(const struct fold *fold)
{
	bool taint = str_eq(record_get(fold->record, "effect"), effect_names[EFFECT_TAINT]);

	drop_holds(fold->run, record_get(fold->record, "node"), taint ? EFFECT_TAINT : EFFECT_CORDON);
}

static void
on_waive(const struct fold *fold)
{
	add_exception(fold, field(fold, "gate"), "waived");
}

static void
on_extend(const struct fold *fold)
{
	int64_t extra_ms = record_number(fold->record, "extra-ms", 0);
	const char *what = pool_printf(&fold->run->pool, "given %s more", units_duration(extra_ms).text);
	struct exception *exception = add_exception(fold, field(fold, "name"), what);

	exception->extra_ms = extra_ms;
	fold->progress->stop.extended |= str_eq(fold->progress->stop.cause, exception->name);
}

void
run_apply(struct run *run, const struct record *record)
{
	static void (*const handlers[RECORD_TYPE_COUNT])(const struct fold *) = {
		[RECORD_ATTACH] = on_attach,   [RECORD_DETACH] = on_detach, [RECORD_BEGIN] = on_begin,
		[RECORD_CLOSE] = on_close,     [RECORD_PIN] = on_pin,       [RECORD_START] = on_start,
		[RECORD_CONSENT] = on_consent, [RECORD_INTENT] = on_intent, [RECORD_OUTCOME] = on_outcome,
		[RECORD_END] = on_end,         [RECORD_PASS] = on_pass,     [RECORD_STOP] = on_stop,
		[RECORD_HALT] = on_halt,       [RECORD_RESUME] = on_resume, [RECORD_ROLLBACK] = on_rollback,
		[RECORD_LIFTED] = on_lifted,   [RECORD_WAIVE] = on_waive,   [RECORD_EXTEND] = on_extend,
	};
	const char *name = record_get(record, "replacement");
	struct fold fold = { run, name ? &run->stray : &run->loose, record };

	EACH (progress, &run->replacements) {
		if (str_eq(replacement_name(progress->replacement), name))
			fold.progress = progress;
	}
	if (handlers[record->type])
		handlers[record->type](&fold);
}
