/* What each type of record does to a run. */
#include "core/fold.h"

#include "base/str.h"
#include "base/units.h"
#include "core/action.h"
#include "core/catalog.h"

const char *
fold_field(const struct fold *fold, const char *key)
{
	return pool_str(&fold->run->pool, record_get(fold->record, key));
}

struct pairs
fold_group(const struct fold *fold, const char *name)
{
	return record_group(fold->record, name, &fold->run->pool);
}

/* For a bystander, a state that nothing reads. */
struct machine_state *
fold_machine(struct run *run, const char *id)
{
	enum side side;
	struct progress *progress = run_locate(run, id, &side);

	return !progress ? &run->stray.old : side == SIDE_OLD ? &progress->old : &progress->new;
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
		.machine = fold_field(fold, "machine"),
		.during = fold->progress,
		.text = pool_printf(&run->pool, "%s%s%s %s by %s: %s", str_or(name, "?"), node ? " on " : "",
		                    str_or(node, ""), what, str_or(fold_field(fold, "by"), "?"),
		                    str_or(fold_field(fold, "reason"), "")),
	};
	return exception;
}

static void
on_attach(const struct fold *fold)
{
	fold->run->holder = str_or(fold->run->holder, fold_field(fold, "holder"));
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
		.shape = fold_field(fold, "shape"),
		.found = fold_group(fold, "nodes"),
		.effects_before = run->last_effect_id,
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
	fold_workloads(fold, &progress->hosted);
	if (progress == &run->stray)
		run->stray_name = fold_field(fold, "replacement");
	else
		run->latest = progress;
	if (!run->has_baseline)
		run->baseline = fold_group(fold, "baseline");
	run->has_baseline = true;
	run->servers = fold_group(fold, "servers");
}

static void
on_close(const struct fold *fold)
{
	struct run *run = fold->run;
	struct progress *progress = fold->progress;
	int course = record_choice(fold->record, "result", course_names, COUNT(course_names));

	progress->course = course < 0 ? COURSE_ABANDONED : (enum course)course;
	progress->closed_ms = fold->record->at_ms;
	progress->plan.active = false;
	progress->stop = (struct stop){ 0 };
	progress->halted = NULL;
	progress->criteria = fold_group(fold, "criteria");
	progress->left_down = fold_field(fold, "down");
	if (progress->course != COURSE_FINISHED)
		progress->step = 0;
	/* Another try starts without this one's waivers and extensions, though they stay on show. */
	EACH (exception, &run->exceptions) {
		if (exception->during == progress && progress->course == COURSE_ROLLED_BACK)
			exception->during = NULL;
	}
	if (progress->course == COURSE_AHEAD && run->latest == progress) {
		progress->course = progress->course_before;
		run->latest = progress->course == COURSE_AHEAD ? progress->earlier : progress;
		run->has_baseline = run->latest != NULL;
	}
	/* A machine that is wholly out may be rebuilt, or swapped for another, before the next try. */
	if (progress->new.expect.power == EXPECT_NO && progress->new.expect.node == EXPECT_NO)
		progress->new.identity = (struct identity){ 0 };
	if (record_get(fold->record, "reason"))
		add_exception(fold, fold_field(fold, "replacement"), course_names[progress->course]);
}

static void
on_pin(const struct fold *fold)
{
	const struct record *record = fold->record;
	struct identity *identity = &fold_machine(fold->run, record_get(record, "machine"))->identity;

	fold->run->cluster_uid = str_or(fold->run->cluster_uid, fold_field(fold, "cluster-uid"));
	if (!fold->run->servers.len)
		fold->run->servers = fold_group(fold, "servers");
	identity->node_uid = str_or(fold_field(fold, "node-uid"), identity->node_uid);
	identity->machine_id = str_or(fold_field(fold, "machine-id"), identity->machine_id);
	identity->uuid = str_or(fold_field(fold, "uuid"), identity->uuid);
	identity->host_key = str_or(fold_field(fold, "host-key"), identity->host_key);
	identity->address = str_or(fold_field(fold, "address"), identity->address);
	identity->answered |= record_get(record, "answered") != NULL;
	identity->roles = (unsigned)record_number(record, "roles", identity->roles);
	if (record_get(record, "member-id"))
		identity->member_id = strtoull(record_get(record, "member-id"), NULL, 16);
	if (record_get(record, "found-cordoned")) {
		identity->found_cordoned = str_eq(record_get(record, "found-cordoned"), "yes");
		identity->marked_ms = record->at_ms;
		identity->labels = fold_group(fold, "labels");
		identity->taints = fold_group(fold, "taints");
	}
}

static void
on_pass(const struct fold *fold)
{
	const struct action *adopted = action_find(record_get(fold->record, "action"));

	fold_finish_step(
		fold,
		replacement_step_index(fold->progress->replacement, record_number(fold->record, "step", 0)),
		fold->progress->step_began_ms);
	if (adopted) {
		fold_take_effect(fold->run, adopted, record_get(fold->record, "machine"));
		add_exception(fold, fold_field(fold, "title"), "adopted");
	}
}

static void
on_stop(const struct fold *fold)
{
	fold->progress->stop = (struct stop){
		.cause = str_or(fold_field(fold, "cause"), "?"),
		.node = fold_field(fold, "node"),
		.machine = fold_field(fold, "machine"),
		.reason = str_or(fold_field(fold, "reason"), ""),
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
		fold->progress->halted = str_or(fold_field(fold, "reason"), "halted");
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
	struct pairs moves = fold_group(fold, "plan");

	progress->plan = (struct plan){ .active = true,
		                        .started_ms = fold->record->at_ms,
		                        .removes_new = progress->plan.removes_new,
		                        .outages = fold_group(fold, "outages"),
		                        .rescue_only = record_get(fold->record, "rescue-only") };
	EACH (text, &moves) {
		struct move move = parse_move(pool_str(&fold->run->pool, text->value));

		if (move.action)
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

	fold_drop_holds(fold->run, record_get(fold->record, "node"), taint ? EFFECT_TAINT : EFFECT_CORDON);
}

static void
on_waive(const struct fold *fold)
{
	add_exception(fold, fold_field(fold, "gate"), "waived");
}

static void
on_extend(const struct fold *fold)
{
	int64_t extra_ms = record_number(fold->record, "extra-ms", 0);
	const char *what = pool_printf(&fold->run->pool, "given %s more", units_duration(extra_ms).text);
	struct exception *exception = add_exception(fold, fold_field(fold, "name"), what);

	exception->extra_ms = extra_ms;
	fold->progress->stop.extended |= str_eq(fold->progress->stop.cause, exception->name);
}

static void
on_outage(const struct fold *fold)
{
	*list_add(&fold->run->pool, &fold->run->outages) =
		(struct outage){ fold_field(fold, "probe"), record_number(fold->record, "from", 0),
		                 record_number(fold->record, "until", 0) };
}

void
run_apply(struct run *run, const struct record *record)
{
	static void (*const handlers[RECORD_TYPE_COUNT])(const struct fold *) = {
		[RECORD_ATTACH] = on_attach,     [RECORD_DETACH] = on_detach,
		[RECORD_BEGIN] = on_begin,       [RECORD_CLOSE] = on_close,
		[RECORD_PIN] = on_pin,           [RECORD_START] = fold_start,
		[RECORD_CONSENT] = fold_consent, [RECORD_INTENT] = fold_intent,
		[RECORD_OUTCOME] = fold_outcome, [RECORD_END] = fold_end,
		[RECORD_PASS] = on_pass,         [RECORD_STOP] = on_stop,
		[RECORD_HALT] = on_halt,         [RECORD_RESUME] = on_resume,
		[RECORD_ROLLBACK] = on_rollback, [RECORD_LIFTED] = on_lifted,
		[RECORD_WAIVE] = on_waive,       [RECORD_EXTEND] = on_extend,
		[RECORD_OUTAGE] = on_outage,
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
