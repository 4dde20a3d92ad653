/* What each type of record does to a run. */
#include "core/journal/replay.h"

#include "base/str.h"

const char *
replay_field(const struct replay *replay, const char *key)
{
	return pool_str(&replay->run->pool, record_get(replay->record, key));
}

struct pairs
replay_group(const struct replay *replay, const char *name)
{
	return record_group(replay->record, name, &replay->run->pool);
}

/* For a other node, a state that nothing reads. */
struct machine_state *
replay_machine(struct run *run, const char *id)
{
	enum side side;
	struct progress *progress = run_locate(run, id, &side);

	return !progress ? &run->unlisted.old : side == SIDE_OLD ? &progress->old : &progress->successor;
}

static struct override *
add_override(const struct replay *replay, const char *name, const char *what)
{
	struct run *run = replay->run;
	struct override *override = list_add(&run->pool, &run->overrides);
	const char *node = record_get(replay->record, "node");

	*override = (struct override){
		.type = replay->record->type,
		.name = str_or(name, ""),
		.target_id = replay_field(replay, "machine"),
		.during = replay->progress,
		.text = pool_printf(&run->pool, "%s%s%s %s by %s: %s", str_or(name, "?"), node ? " on " : "",
		                    str_or(node, ""), what, str_or(replay_field(replay, "by"), "?"),
		                    str_or(replay_field(replay, "reason"), "")),
	};
	return override;
}

static void
on_attach(const struct replay *replay)
{
	replay->run->holder = str_or(replay->run->holder, replay_field(replay, "holder"));
	replay->run->attached = true;
}

static void
on_detach(const struct replay *replay)
{
	replay->run->attached = false;
}

static void
on_begin(const struct replay *replay)
{
	struct run *run = replay->run;
	struct progress *progress = replay->progress;

	*progress = (struct progress){
		.replacement = progress->replacement,
		.state = PROGRESS_OPEN,
		.shape = replay_field(replay, "shape"),
		.found = replay_group(replay, "nodes"),
		.effects_before = run->last_effect_id,
		.step_began_ms = replay->record->at_ms,
		.armed_ms = replay->record->at_ms,
		.old = progress->old,
		.successor = progress->successor,
		.sent_effects = { progress->sent_effects.at, progress->sent_effects.len },
		.sent_before = progress->sent_effects.len,
		.commands = progress->commands,
		.earlier = run->latest == progress ? progress->earlier : run->latest,
		.state_before = progress->state,
	};
	memset(progress->old.landed, 0, sizeof(progress->old.landed));
	memset(progress->successor.landed, 0, sizeof(progress->successor.landed));
	replay_workloads(replay, &progress->hosted);
	if (progress == &run->unlisted)
		run->unlisted_name = replay_field(replay, "replacement");
	else
		run->latest = progress;
	if (!run->has_baseline)
		run->baseline = replay_group(replay, "baseline");
	run->has_baseline = true;
	run->servers = replay_group(replay, "servers");
}

static void
on_close(const struct replay *replay)
{
	struct run *run = replay->run;
	struct progress *progress = replay->progress;
	int state =
		record_choice(replay->record, "result", progress_state_names, COUNT(progress_state_names));

	progress->state = state < 0 ? PROGRESS_ABANDONED : (enum progress_state)state;
	progress->closed_ms = replay->record->at_ms;
	progress->rollback.active = false;
	progress->stop = (struct stop){ 0 };
	progress->halted = NULL;
	progress->criteria = replay_group(replay, "criteria");
	progress->left_down = replay_field(replay, "down");
	if (progress->state != PROGRESS_FINISHED)
		progress->step = 0;
	/* Another try starts without this one's waivers and extensions, though they stay on show. */
	EACH (override, &run->overrides) {
		if (override->during == progress && progress->state == PROGRESS_ROLLED_BACK)
			override->during = NULL;
	}
	if (progress->state == PROGRESS_AHEAD && run->latest == progress) {
		progress->state = progress->state_before;
		run->latest = progress->state == PROGRESS_AHEAD ? progress->earlier : progress;
		run->has_baseline = run->latest != NULL;
	}
	/* A machine that is wholly out may be rebuilt, or swapped for another, before the next try. */
	if (progress->successor.expect.power == EXPECT_NO && progress->successor.expect.node == EXPECT_NO)
		progress->successor.identity = (struct identity){ 0 };
	if (record_get(replay->record, "reason"))
		add_override(replay, replay_field(replay, "replacement"),
		             progress_state_names[progress->state]);
}

static void
on_pin(const struct replay *replay)
{
	const struct record *record = replay->record;
	struct identity *identity = &replay_machine(replay->run, record_get(record, "machine"))->identity;

	replay->run->cluster_uid = str_or(replay->run->cluster_uid, replay_field(replay, "cluster-uid"));
	if (!replay->run->servers.len)
		replay->run->servers = replay_group(replay, "servers");
	identity->node_uid = str_or(replay_field(replay, "node-uid"), identity->node_uid);
	identity->machine_id = str_or(replay_field(replay, "machine-id"), identity->machine_id);
	identity->uuid = str_or(replay_field(replay, "uuid"), identity->uuid);
	identity->host_key = str_or(replay_field(replay, "host-key"), identity->host_key);
	identity->address = str_or(replay_field(replay, "address"), identity->address);
	identity->answered |= record_get(record, "answered") != NULL;
	identity->roles = (unsigned)record_number(record, "roles", identity->roles);
	if (record_get(record, "member-id"))
		identity->member_id = strtoull(record_get(record, "member-id"), NULL, 16);
	if (record_get(record, "found-cordoned")) {
		identity->found_cordoned = str_eq(record_get(record, "found-cordoned"), "yes");
		identity->marked_ms = record->at_ms;
		identity->labels = replay_group(replay, "labels");
		identity->taints = replay_group(replay, "taints");
	}
}

static void
on_pass(const struct replay *replay)
{
	const struct action *adopted =
		replay->run->catalog->action_find(record_get(replay->record, "action"));

	replay_finish_step(replay,
	                   replacement_step_index(replay->progress->replacement,
	                                          record_number(replay->record, "step", 0)),
	                   replay->progress->step_began_ms);
	if (adopted) {
		replay_take_effect(replay->run, adopted, record_get(replay->record, "machine"));
		add_override(replay, replay_field(replay, "title"), "adopted");
	}
}

static void
on_stop(const struct replay *replay)
{
	replay->progress->stop = (struct stop){
		.cause = str_or(replay_field(replay, "cause"), "?"),
		.node = replay_field(replay, "node"),
		.target_id = replay_field(replay, "machine"),
		.reason = str_or(replay_field(replay, "reason"), ""),
		.at_ms = replay->record->at_ms,
		.implicates_new = record_get(replay->record, "implicates"),
	};
}

static void
on_halt(const struct replay *replay)
{
	replay->run->halts++;
	replay->progress->rollback.active = false;
	if (progress_is_open(replay->progress))
		replay->progress->halted = str_or(replay_field(replay, "reason"), "halted");
}

static void
on_resume(const struct replay *replay)
{
	replay->progress->stop = (struct stop){ 0 };
	replay->progress->halted = NULL;
	replay->progress->armed_ms = replay->progress->step_began_ms = replay->record->at_ms;
}

/* Each move is "action machine [fence]", or "command machine name"; "-" stands for no machine. */
static struct action_call
parse_call(const struct catalog *catalog, char *text)
{
	struct action_call call = { .action = catalog->action_find(strsep(&text, " ")) };
	const char *target_id = strsep(&text, " ");

	call.target_id = str_eq(target_id, "-") ? NULL : target_id;
	call.command = action_does(call.action, DOES_COMMAND) ? text : NULL;
	call.fences = text && !call.command;
	return call;
}

static void
on_rollback(const struct replay *replay)
{
	struct progress *progress = replay->progress;
	struct pairs calls = replay_group(replay, "plan");

	progress->rollback =
		(struct rollback_run){ .active = true,
		                       .started_ms = replay->record->at_ms,
		                       .removes_new = progress->rollback.removes_new,
		                       .outages = replay_group(replay, "outages"),
		                       .rescue_only = record_get(replay->record, "rescue-only") };
	EACH (text, &calls) {
		struct action_call call =
			parse_call(replay->run->catalog, pool_str(&replay->run->pool, text->value));

		if (call.action)
			*list_add(&replay->run->pool, &progress->rollback.calls) = call;
	}
	if (progress->rollback.rescue_only)
		return;
	progress->state = PROGRESS_ROLLING_BACK;
	progress->rollback.removes_new = record_get(replay->record, "removes-new");
	progress->halted = NULL;
}

static void
on_lifted(const struct replay *replay)
{
	bool taint = str_eq(record_get(replay->record, "effect"), effect_names[EFFECT_TAINT]);

	replay_drop_holds(replay->run, record_get(replay->record, "node"),
	                  taint ? EFFECT_TAINT : EFFECT_CORDON);
}

static void
on_waive(const struct replay *replay)
{
	add_override(replay, replay_field(replay, "gate"), "waived");
}

static void
on_extend(const struct replay *replay)
{
	int64_t extra_ms = record_number(replay->record, "extra-ms", 0);
	const char *what = pool_printf(&replay->run->pool, "given %s more", units_duration(extra_ms).text);
	struct override *override = add_override(replay, replay_field(replay, "name"), what);

	override->extra_ms = extra_ms;
	replay->progress->stop.extended |= str_eq(replay->progress->stop.cause, override->name);
}

static void
on_outage(const struct replay *replay)
{
	*list_add(&replay->run->pool, &replay->run->outages) =
		(struct outage){ replay_field(replay, "probe"), record_number(replay->record, "from", 0),
		                 record_number(replay->record, "until", 0) };
}

void
run_apply(struct run *run, const struct record *record)
{
	static void (*const handlers[RECORD_TYPE_COUNT])(const struct replay *) = {
		[RECORD_ATTACH] = on_attach,
		[RECORD_DETACH] = on_detach,
		[RECORD_BEGIN] = on_begin,
		[RECORD_CLOSE] = on_close,
		[RECORD_PIN] = on_pin,
		[RECORD_START] = replay_start,
		[RECORD_CONSENT] = replay_consent,
		[RECORD_INTENT] = replay_intent,
		[RECORD_OUTCOME] = replay_outcome,
		[RECORD_END] = replay_end,
		[RECORD_PASS] = on_pass,
		[RECORD_STOP] = on_stop,
		[RECORD_HALT] = on_halt,
		[RECORD_RESUME] = on_resume,
		[RECORD_ROLLBACK] = on_rollback,
		[RECORD_LIFTED] = on_lifted,
		[RECORD_WAIVE] = on_waive,
		[RECORD_EXTEND] = on_extend,
		[RECORD_OUTAGE] = on_outage,
	};
	const char *name = record_get(record, "replacement");
	struct replay replay = { run, name ? &run->unlisted : &run->outside, record };

	EACH (progress, &run->replacements) {
		if (str_eq(replacement_name(progress->replacement), name))
			replay.progress = progress;
	}
	if (handlers[record->type])
		handlers[record->type](&replay);
}
