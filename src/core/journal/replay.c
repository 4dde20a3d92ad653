/* This is what each type of record does to a run. */
#include "core/journal/replay.h"

#include "base/str.h"

const char *
replay_text(const struct replay *replay, struct text_field field)
{
	return pool_str(&replay->run->pool, record_text(replay->record, field));
}

struct target_id
replay_target(const struct replay *replay)
{
	return target_id_parse(&replay->run->pool, record_text(replay->record, FIELD_MACHINE));
}

struct pairs
replay_map(const struct replay *replay, struct map_field field)
{
	return pairs_copy(&replay->run->pool, record_map(replay->record, field));
}

struct machine_state *
replay_machine(struct run *run, struct target_id id)
{
	struct progress *progress = run_locate(run, id);

	return !progress ? &run->unlisted.old : id.side == SIDE_OLD ? &progress->old : &progress->successor;
}

static struct override *
add_override(const struct replay *replay, const char *name, const char *what)
{
	struct run *run = replay->run;
	struct override *override = list_add(&run->pool, &run->overrides);
	const char *node = record_text(replay->record, FIELD_NODE);

	*override = (struct override){
		.type = replay->record->type,
		.name = str_or(name, ""),
		.target_id = replay_target(replay),
		.during = replay->progress,
		.after_id = run->last_effect_id,
		.text = pool_printf(&run->pool, "%s%s%s %s by %s: %s", str_or(name, "?"), node ? " on " : "",
		                    str_or(node, ""), what, str_or(replay_text(replay, FIELD_BY), "?"),
		                    str_or(replay_text(replay, FIELD_REASON), "")),
	};
	return override;
}

static void
on_attach(const struct replay *replay)
{
	replay->run->holder = str_or(replay->run->holder, replay_text(replay, FIELD_HOLDER));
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
		.shape = replay_text(replay, FIELD_SHAPE),
		.found = replay_map(replay, FIELD_NODES),
		.effects_before = run->last_effect_id,
		.began_ms = replay->record->at_ms,
		.estimate_ms = record_number(replay->record, FIELD_ESTIMATE_MS, 0),
		.step_began_ms = replay->record->at_ms,
		.resumed_ms = replay->record->at_ms,
		.old = progress->old,
		.successor = progress->successor,
		.sent_effects = { progress->sent_effects.at, progress->sent_effects.len },
		.sent_before = progress->sent_effects.len,
		.sent_index = progress->sent_index,
		.first_override = progress->first_override,
		.commands = progress->commands,
		.files = progress->files,
		.earlier = run->latest == progress ? progress->earlier : run->latest,
		.state_before = progress->state,
	};
	memset(progress->old.landed, 0, sizeof(progress->old.landed));
	memset(progress->successor.landed, 0, sizeof(progress->successor.landed));
	progress->hosted = record_workloads(replay->record, &run->pool);
	if (progress == &run->unlisted)
		run->unlisted_name = replay_text(replay, FIELD_REPLACEMENT);
	else
		run->latest = progress;
	if (!run->has_baseline) {
		run->began_ms = replay->record->at_ms;
		run->baseline = replay_map(replay, FIELD_BASELINE);
		run->images = baseline_images(&run->baseline, &run->pool);
	}
	run->has_baseline = true;
	run->servers = replay_map(replay, FIELD_SERVERS);
}

/* Another try starts without this one's waivers and extensions, though they stay on show. */
static void
end_overrides(struct run *run, struct progress *progress)
{
	for (size_t i = progress->first_override; i < run->overrides.len; i++) {
		if (run->overrides.at[i].during == progress)
			run->overrides.at[i].during = NULL;
	}
	progress->first_override = run->overrides.len;
}

static void
on_close(const struct replay *replay)
{
	struct run *run = replay->run;
	struct progress *progress = replay->progress;
	int result = record_choice(replay->record, FIELD_RESULT, progress_state_names,
	                           COUNT(progress_state_names));

	progress->state = result < 0 ? PROGRESS_ABANDONED : (enum progress_state)result;
	progress->closed_ms = replay->record->at_ms;
	progress->rollback.active = false;
	progress->stop = (struct stop){ 0 };
	progress->halted = NULL;
	progress->criteria = record_criteria(replay->record, &run->pool);
	progress->left_down = replay_text(replay, FIELD_DOWN);
	if (progress->state != PROGRESS_FINISHED)
		progress->step = 0;
	else if (progress->replacement)
		progress->step = progress->replacement->steps.len;
	if (progress->state == PROGRESS_ROLLED_BACK)
		end_overrides(run, progress);
	if (progress->state == PROGRESS_AHEAD && run->latest == progress) {
		progress->state = progress->state_before;
		run->latest = progress->state == PROGRESS_AHEAD ? progress->earlier : progress;
		run->has_baseline = run->latest != NULL;
	}
	/* A machine that is wholly out may be rebuilt, or swapped for another, before the next try. */
	if (progress->successor.expect.power == EXPECT_NO && progress->successor.expect.node == EXPECT_NO) {
		progress->successor.identity = (struct identity){ 0 };
		if (result != PROGRESS_AHEAD && result != PROGRESS_DEFERRED)
			progress->successor.settings = (struct pairs){ 0 };
	}
	if (record_text(replay->record, FIELD_REASON))
		add_override(replay, replay_text(replay, FIELD_REPLACEMENT),
		             progress_state_names[progress->state]);
}

static void
on_pin(const struct replay *replay)
{
	const struct record *record = replay->record;
	struct identity *identity = &replay_machine(replay->run, replay_target(replay))->identity;

	replay->run->cluster_uid = str_or(replay->run->cluster_uid, replay_text(replay, FIELD_CLUSTER_UID));
	if (!replay->run->servers.len)
		replay->run->servers = replay_map(replay, FIELD_SERVERS);
	identity->node_uid = str_or(replay_text(replay, FIELD_NODE_UID), identity->node_uid);
	identity->machine_id = str_or(replay_text(replay, FIELD_MACHINE_ID), identity->machine_id);
	identity->uuid = str_or(replay_text(replay, FIELD_UUID), identity->uuid);
	identity->host_key = str_or(replay_text(replay, FIELD_HOST_KEY), identity->host_key);
	identity->address = str_or(replay_text(replay, FIELD_ADDRESS), identity->address);
	identity->answered |= record_flag(record, FIELD_ANSWERED);
	identity->roles = (unsigned)record_number(record, FIELD_ROLES, identity->roles);
	identity->member_id = (uint64_t)record_number(record, FIELD_MEMBER_ID, (int64_t)identity->member_id);
	if (record_has(record, FIELD_FOUND_CORDONED)) {
		identity->found_cordoned = record_answer(record, FIELD_FOUND_CORDONED) == ANSWER_YES;
		identity->metadata_ms = record->at_ms;
		identity->labels = replay_map(replay, FIELD_LABELS);
		identity->taints = replay_map(replay, FIELD_TAINTS);
	}
}

static void
on_pass(const struct replay *replay)
{
	const struct action *adopted =
		replay->run->catalog->action_find(record_text(replay->record, FIELD_ACTION));

	replay_finish_step(replay,
	                   replacement_step_index(replay->progress->replacement,
	                                          record_number(replay->record, FIELD_STEP, 0)),
	                   replay->progress->step_began_ms);
	if (adopted) {
		replay_take_effect(replay->run, adopted, replay_target(replay));
		add_override(replay, replay_text(replay, FIELD_TITLE), "adopted");
	}
}

static void
on_stop(const struct replay *replay)
{
	replay->progress->stop = (struct stop){
		.cause = str_or(replay_text(replay, FIELD_CAUSE), "?"),
		.node = replay_text(replay, FIELD_NODE),
		.target_id = replay_target(replay),
		.reason = str_or(replay_text(replay, FIELD_REASON), ""),
		.at_ms = replay->record->at_ms,
		.implicates_new = record_has(replay->record, FIELD_IMPLICATES),
		.of_lease = record_is_about_lease(replay->record),
	};
}

static void
on_halt(const struct replay *replay)
{
	replay->run->halts++;
	replay->progress->rollback.active = false;
	if (!progress_is_open(replay->progress))
		return;
	replay->progress->halted = str_or(replay_text(replay, FIELD_REASON), "halted");
	replay->progress->halted_ms = replay->record->at_ms;
	replay->progress->halt_of_lease = record_is_about_lease(replay->record);
}

/* Whether the step that was done last awaited gates, and no step that always applies comes after it. */
static bool
has_passed_last_gates(const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;

	if (!replacement || !progress->step || replacement->steps.at[progress->step - 1].action)
		return false;
	for (size_t i = progress->step; i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->action || !(step->roles || step->if_dead))
			return false;
	}
	return true;
}

static void
on_resume(const struct replay *replay)
{
	/* What those gates showed before the pause says nothing of the finish that follows it. */
	if (has_passed_last_gates(replay->progress))
		replay->progress->step--;
	replay->progress->stop = (struct stop){ 0 };
	replay->progress->halted = NULL;
	replay->progress->resumed_ms = replay->progress->step_began_ms = replay->record->at_ms;
}

static void
on_rollback(const struct replay *replay)
{
	struct progress *progress = replay->progress;
	struct run *run = replay->run;

	progress->rollback =
		(struct rollback_run){ .calls = record_calls(replay->record, run->catalog, &run->pool),
		                       .active = true,
		                       .started_ms = replay->record->at_ms,
		                       .removes_new = progress->rollback.removes_new,
		                       .outages = replay_map(replay, FIELD_OUTAGES),
		                       .rescue_only = record_flag(replay->record, FIELD_RESCUE_ONLY) };
	if (progress->rollback.rescue_only)
		return;
	progress->state = PROGRESS_ROLLING_BACK;
	progress->rollback.removes_new = record_flag(replay->record, FIELD_REMOVES_NEW);
	progress->halted = NULL;
}

static void
on_lifted(const struct replay *replay)
{
	int kind = record_choice(replay->record, FIELD_EFFECT, effect_names, EFFECT_COUNT);

	replay_drop_holds(replay->run, record_text(replay->record, FIELD_NODE),
	                  kind < 0 ? EFFECT_CORDON : (enum effect_kind)kind);
}

static void
on_waive(const struct replay *replay)
{
	add_override(replay, replay_text(replay, FIELD_GATE), "waived");
}

static void
on_extend(const struct replay *replay)
{
	int64_t extra_ms = record_number(replay->record, FIELD_EXTRA_MS, 0);
	const char *what = pool_printf(&replay->run->pool, "given %s more", units_duration(extra_ms).text);
	struct override *override = add_override(replay, replay_text(replay, FIELD_NAME), what);

	override->extra_ms = extra_ms;
	replay->progress->stop.extended |= str_eq(replay->progress->stop.cause, override->name);
}

static void
on_outage(const struct replay *replay)
{
	*list_add(&replay->run->pool, &replay->run->outages) =
		(struct outage){ replay_text(replay, FIELD_PROBE),
		                 record_number(replay->record, FIELD_FROM, 0),
		                 record_number(replay->record, FIELD_UNTIL, 0) };
}

static void
on_downtime(const struct replay *replay)
{
	struct downtime *downtime = &replay->progress->downtime;
	const char *service = record_text(replay->record, FIELD_SERVICE);

	*(service ? &downtime->down_ms : &downtime->unknown_ms) +=
		MAX(record_number(replay->record, FIELD_TOOK_MS, 0), 1);
	index_add_name(&replay->run->pool, &downtime->down_index, &downtime->down, service);
}

static void
on_set(const struct replay *replay)
{
	struct machine_state *state = replay_machine(replay->run, replay_target(replay));
	const char *key = record_text(replay->record, FIELD_NAME),
		   *value = record_text(replay->record, FIELD_TEXT);

	if (!key || !value)
		return;
	pairs_set(&replay->run->pool, &state->settings, key, value);
	state->set_ms = replay->record->at_ms;
}

/* A reload may correct an open replacement's new machine, of which only its power then stands. */
static void
on_window(const struct replay *replay)
{
	struct progress *progress = replay->progress;
	struct target_id successor = replay_target(replay);
	enum answer power = record_answer(replay->record, FIELD_POWERED_ON);
	bool on = power != ANSWER_NO;

	replay->run->values_hash = pairs_hash(record_map(replay->record, FIELD_VALUES));
	progress->shape = str_or(replay_text(replay, FIELD_SHAPE), progress->shape);
	if (!successor.name)
		return;
	progress->successor = (struct machine_state){
		.identity.uuid = replay_text(replay, FIELD_UUID),
		.expect = { EXPECT_NO, EXPECT_NO, EXPECT_NO, EXPECT_NO },
		.settings = replay_map(replay, FIELD_SETTINGS),
		.set_ms = replay->record->at_ms,
		.landed[EFFECT_POWER_ON] = on,
		.power_touched = on,
	};
	progress->successor.expect.power = power == ANSWER_YES ? EXPECT_YES : on ? EXPECT_EITHER : EXPECT_NO;
	if (progress->stop.target_id.side == SIDE_NEW)
		progress->stop.target_id = successor;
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
		[RECORD_SET] = on_set,
		[RECORD_DOWNTIME] = on_downtime,
		[RECORD_WINDOW] = on_window,
	};
	const char *name = record_text(record, FIELD_REPLACEMENT);
	struct replay replay = { run, name ? &run->unlisted : &run->outside, record };
	struct positions named = index_find(&run->by_machine, name);

	EACH (position, &named) {
		if (str_eq(replacement_name(run->replacements.at[*position].replacement), name))
			replay.progress = &run->replacements.at[*position];
	}
	run->last_record_ms = record->at_ms;
	if (handlers[record->type])
		handlers[record->type](&replay);
}
