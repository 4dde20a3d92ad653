/* These replay the records of one action, from its start to its end, and set what the run expects. */
#include "base/str.h"
#include "core/journal/replay.h"

static void
expect_also(struct expectation *expect, struct expectation change)
{
	expect->power = change.power ? change.power : expect->power;
	expect->service = change.service ? change.service : expect->service;
	expect->node = change.node ? change.node : expect->node;
	expect->member = change.member ? change.member : expect->member;
}

void
replay_drop_holds(struct run *run, const char *node, enum effect_kind kind)
{
	for (size_t i = run->holds.len; i--;) {
		if (run->holds.at[i].kind == kind && str_eq(run->holds.at[i].node, node))
			vec_remove(&run->holds, i);
	}
}

void
replay_finish_step(const struct replay *replay, int64_t step, int64_t began_ms)
{
	struct progress *progress = replay->progress;

	if (step < 0 || step >= (int64_t)COUNT(progress->took_ms))
		return;
	progress->took_ms[step] = replay->record->at_ms - began_ms;
	/* A journal from before two steps were swapped has the wait first, with the action still to come. */
	if (progress->step < (size_t)step && progress->replacement->steps.at[step - 1].swapped)
		progress->step = (size_t)step - 1;
	else
		progress->step = (size_t)step + 1;
	progress->step_began_ms = replay->record->at_ms;
}

static void
add_moved(const struct replay *replay)
{
	struct progress *progress = replay->progress;
	struct moved_list workloads = record_workloads(replay->record, &replay->run->pool);

	EACH (moved, &workloads)
		moved_add(&replay->run->pool, &progress->moved, *moved);
	if (workloads.len)
		progress->evicted_ms = replay->record->at_ms;
}

static void
add_agreed(const struct replay *replay)
{
	EACH (loss, record_map(replay->record, FIELD_AGREED))
		index_set_pair(&replay->run->pool, &replay->progress->agreed_index, &replay->progress->agreed,
		               loss->key, loss->value);
}

static void
add_services(const struct replay *replay)
{
	struct downtime *downtime = &replay->progress->downtime;

	EACH (unread, record_map(replay->record, FIELD_UNREAD))
		downtime->unread = pool_str(&replay->run->pool, unread->value);
	EACH (service, record_map(replay->record, FIELD_SERVICES))
		index_add_name(&replay->run->pool, &downtime->services_index, &downtime->services,
		               service->key);
}

void
replay_start(const struct replay *replay)
{
	struct progress *progress = replay->progress;
	bool rolls_back = progress->rollback.active;
	struct action_call call = {
		.action = replay->run->catalog->action_find(record_text(replay->record, FIELD_ACTION)),
		.target_id = replay_target(replay),
		.command = replay_text(replay, FIELD_COMMAND),
		.fences = record_flag(replay->record, FIELD_FENCES),
	};
	struct machine_state *state = replay_machine(replay->run, call.target_id);
	size_t first_sent = progress_first_sent(progress, &call, rolls_back);

	if (!progress->replacement && first_sent == progress->sent_effects.len) {
		progress->moved = (struct moved_list){ 0 };
		progress->agreed.len = 0;
		progress->agreed_index = (struct index){ 0 };
	}
	progress->action_run = (struct action_run){
		.call = call,
		.step = replacement_step_index(progress->replacement,
		                               record_number(replay->record, FIELD_STEP, 0)),
		.rolls_back = rolls_back,
		.confirmed = !rolls_back,
		.consents = record_consents(replay->record),
		.node_uid = replay_text(replay, FIELD_NODE_UID),
		.pinned = replay_text(replay, FIELD_PINNED),
		.pods = replay_map(replay, FIELD_PODS),
		.waves = record_waves(replay->record, &replay->run->pool),
		.outages = replay_map(replay, FIELD_OUTAGES),
		.surges = replay_map(replay, FIELD_SURGES),
		.first_sent = first_sent,
		.after_id = replay->run->last_effect_id,
		.started_ms = replay->record->at_ms,
	};
	if (!progress->replacement)
		progress->downtime = (struct downtime){ 0 };
	add_services(replay);
	add_moved(replay);
	if (action_does(call.action, DOES_DRAIN))
		progress->drained = progress->action_run.pods;
	EACH (pod, record_map(replay->record, FIELD_WAITING))
		index_set_pair(&replay->run->pool, &progress->waiting_index, &progress->waiting, pod->key,
		               pod->value);
	add_agreed(replay);
	EACH (setting, record_map(replay->record, FIELD_SETTINGS))
		pairs_set(&replay->run->pool, &state->settings, setting->key, setting->value);
	/* A machine that comes back registers afresh, and its machine-id tells which Node is its own. */
	if (call.action && call.action->after.node == EXPECT_YES && state->expect.node != EXPECT_YES)
		state->identity.node_uid = NULL;
}

void
replay_consent(const struct replay *replay)
{
	struct action_run *action_run = &replay->progress->action_run;

	action_run->confirmed = true;
	action_run->consents |= record_consents(replay->record);
	add_agreed(replay);
	action_run->started_ms = replay->record->at_ms;
}

/* A retirement counts for good. Any other effect counts only in the try at the replacement that sent it. */
static void
count_landed(const struct progress *progress, const struct sent_effect *sent, int sign)
{
	if (!sent_may_have_landed(sent))
		return;
	if (effect_traits[sent->kind].retires)
		sent->machine_state->retirements += sign;
	if (sent >= progress->sent_effects.at + progress->sent_before)
		sent->machine_state->landed[sent->kind] += sign;
}

static const char *
effect_key(struct pool *pool, const struct record *record)
{
	return pool_printf(pool, "%lld", (long long)record_number(record, FIELD_ID, 0));
}

void
replay_intent(const struct replay *replay)
{
	struct run *run = replay->run;
	struct progress *progress = replay->progress;
	struct action_run *action_run = &progress->action_run;
	struct machine_state *state = replay_machine(run, action_run->call.target_id);
	int kind = record_choice(replay->record, FIELD_EFFECT, effect_names, EFFECT_COUNT);

	if (kind < 0 || !action_run->call.action)
		return;
	index_add(&run->pool, &progress->sent_index, effect_key(&run->pool, replay->record),
	          progress->sent_effects.len);

	struct sent_effect *sent = list_add(&run->pool, &progress->sent_effects);

	*sent = (struct sent_effect){
		.id = (uint64_t)record_number(replay->record, FIELD_ID, 0),
		.kind = (enum effect_kind)kind,
		.object = replay_text(replay, FIELD_OBJECT),
		.uid = replay_text(replay, FIELD_UID),
		.basis = replay_text(replay, FIELD_BASIS),
		.sent_ms = replay->record->at_ms,
		.rolls_back = action_run->rolls_back,
		.machine_state = state,
		.before = state->expect,
	};
	run->last_effect_id = MAX(run->last_effect_id, sent->id);
	action_run->consents &= ~(unsigned)CONSENT_REPEAT;
	expect_also(&state->expect, effect_traits[kind].unsettles);
	if (sent->before.member == EXPECT_NO && effect_traits[kind].unsettles.service == EXPECT_SAME)
		state->expect.member = EXPECT_NO;
	count_landed(progress, sent, 1);
	progress->files.edits += kind == EFFECT_WRITE_BLOCK;
	progress->files.renders += kind == EFFECT_RENDER && progress->files.edits;
	state->power_touched |= effect_traits[kind].unsettles.power != EXPECT_SAME || kind == EFFECT_REBOOT;
	if (kind == EFFECT_REMOVE_CANARY)
		sent->verdict = canary_verdict_read(sent->basis);
	if (kind == EFFECT_POWER_ON)
		state->ended_boot = str_or(sent->basis, state->ended_boot);
	if (kind == EFFECT_COMMAND && !action_run->rolls_back &&
	    !names_has(&progress->commands, action_run->call.command))
		names_add(&run->pool, &progress->commands, action_run->call.command);
	if ((kind == EFFECT_CORDON || kind == EFFECT_TAINT || kind == EFFECT_EXCLUDE) &&
	    action_run->call.action->holds && !run_hold(run, sent->object, sent->kind))
		*vec_add(&run->holds) =
			(struct hold){ sent->object, sent->uid, sent->kind, progress, sent->id };
}

static void
note_done(const struct replay *replay, const struct sent_effect *sent)
{
	struct run *run = replay->run;

	if (sent->kind == EFFECT_EVICT || sent->kind == EFFECT_DELETE_POD)
		replay->progress->evicted_ms = sent->ended_ms;
	if (sent->kind == EFFECT_UNCORDON || sent->kind == EFFECT_DELETE_NODE)
		replay_drop_holds(run, sent->object, EFFECT_CORDON);
	if (sent->kind == EFFECT_UNTAINT || sent->kind == EFFECT_DELETE_NODE)
		replay_drop_holds(run, sent->object, EFFECT_TAINT);
	if (sent->kind == EFFECT_INCLUDE || sent->kind == EFFECT_DELETE_NODE)
		replay_drop_holds(run, sent->object, EFFECT_EXCLUDE);
	if (sent->kind == EFFECT_SNAPSHOT) {
		run->snapshot = sent->text;
		run->snapshot_ms = sent->sent_ms;
	}
}

static enum expect
settled(enum expect now, enum expect unsettled, enum expect before)
{
	return unsettled && now == EXPECT_EITHER ? before : now;
}

static void
note_not_done(const struct replay *replay, const struct sent_effect *sent)
{
	const struct progress *progress = replay->progress;
	const struct hold *hold = run_hold(replay->run, sent->object, sent->kind);
	struct expectation *expect = &sent->machine_state->expect,
			   unsettled = effect_traits[sent->kind].unsettles;

	if (hold && hold->effect_id == sent->id)
		replay_drop_holds(replay->run, sent->object, sent->kind);
	if (sent->outcome != OUTCOME_NOT_NOW && !effect_traits[sent->kind].atomic)
		return;
	/* What a later change has unsettled stays unsettled. */
	for (const struct sent_effect *later = sent + 1;
	     later < progress->sent_effects.at + progress->sent_effects.len; later++) {
		if (!unsettled.power && !unsettled.service && !unsettled.node && !unsettled.member)
			return;
		if (later->machine_state != sent->machine_state || later->outcome == OUTCOME_NOT_NOW)
			continue;

		const struct expectation *own = &effect_traits[later->kind].unsettles;

		unsettled.power = own->power ? EXPECT_SAME : unsettled.power;
		unsettled.service = own->service ? EXPECT_SAME : unsettled.service;
		unsettled.node = own->node ? EXPECT_SAME : unsettled.node;
		unsettled.member = own->member ? EXPECT_SAME : unsettled.member;
	}
	expect->power = settled(expect->power, unsettled.power, sent->before.power);
	expect->service = settled(expect->service, unsettled.service, sent->before.service);
	expect->node = settled(expect->node, unsettled.node, sent->before.node);
	expect->member = settled(expect->member, unsettled.member, sent->before.member);
}

/* A render that failed or was interrupted may have written some files, so only one that never ran is
 * forgotten. */
static void
note_files(struct file_changes *files, const struct sent_effect *sent)
{
	if (sent->kind == EFFECT_WRITE_BLOCK && sent->outcome == OUTCOME_FAILED && files->edits)
		files->edits--;
	if (sent->kind == EFFECT_RESTORE_BLOCK && sent->outcome == OUTCOME_DONE)
		files->edits = 0;
	if (sent->kind == EFFECT_RENDER && sent->outcome == OUTCOME_NOT_NOW && files->edits && files->renders)
		files->renders--;
	if (sent->kind == EFFECT_RENDER && sent->outcome == OUTCOME_DONE && !files->edits)
		files->renders = 0;
}

void
replay_outcome(const struct replay *replay)
{
	int outcome = record_choice(replay->record, FIELD_OUTCOME, outcome_names, COUNT(outcome_names));
	struct positions found =
		index_find(&replay->progress->sent_index, effect_key(&replay->run->pool, replay->record));

	EACH (position, &found) {
		struct sent_effect *sent = &replay->progress->sent_effects.at[*position];

		count_landed(replay->progress, sent, -1);
		sent->outcome = outcome < 0 ? OUTCOME_UNKNOWN : (enum outcome)outcome;
		count_landed(replay->progress, sent, 1);
		sent->text = str_or(replay_text(replay, FIELD_TEXT), "");
		sent->ended_ms = replay->record->at_ms;
		note_files(&replay->progress->files, sent);
		if (sent->outcome == OUTCOME_DONE)
			note_done(replay, sent);
		else if (sent->outcome != OUTCOME_UNKNOWN)
			note_not_done(replay, sent);
	}
}

static void
drop_settings_of_boot(struct pairs *settings, const struct distro *distro)
{
	for (size_t i = settings->len; distro->lasts_one_boot && i--;) {
		if (distro->lasts_one_boot(&settings->at[i]))
			vec_remove(settings, i);
	}
}

void
replay_take_effect(struct run *run, const struct action *action, struct target_id target_id)
{
	struct machine_state *state = replay_machine(run, target_id);

	const struct progress *progress = run_locate(run, target_id);

	expect_also(&state->expect, action->after);
	/* Where nothing disables a machine, one that left unwiped is to be wiped before the next try. */
	if (action_does(action, DOES_DELETE_NODE) && progress && target_id.side == SIDE_NEW &&
	    progress->replacement->distro->wipe && !progress->replacement->distro->disable)
		state->expect.service = EXPECT_NO;
	if (action->after.power == EXPECT_NO && progress)
		drop_settings_of_boot(&state->settings, progress->replacement->distro);
	if (action->after.power) {
		state->power_touched = true;
		state->attested = action->after.power == EXPECT_YES ? ANSWER_YES : ANSWER_NO;
	}
}

void
replay_end(const struct replay *replay)
{
	struct progress *progress = replay->progress;
	struct action_run *action_run = &progress->action_run;
	struct rollback_run *rollback = &progress->rollback;
	int result =
		record_choice(replay->record, FIELD_RESULT, action_state_names, COUNT(action_state_names));

	action_run->state = result <= ACTION_RUNNING ? ACTION_CUT : (enum action_state)result;
	action_run->why = str_or(replay_text(replay, FIELD_REASON), "");
	if (action_run->state != ACTION_DONE || !action_run->call.action)
		return;
	replay_take_effect(replay->run, action_run->call.action, action_run->call.target_id);
	if (action_does(action_run->call.action, DOES_POWER_OFF) && action_run->pinned)
		replay_machine(replay->run, action_run->call.target_id)->ended_boot = action_run->pinned;
	replay_finish_step(replay, action_run->step, action_run->started_ms);
	if (!action_run->rolls_back || rollback->at >= rollback->calls.len)
		return;
	rollback->calls.at[rollback->at++].took_ms = replay->record->at_ms - action_run->started_ms;
	rollback->active = !rollback->rescue_only || rollback->at < rollback->calls.len;
	for (size_t i = progress->commands.len; i--;) {
		if (str_eq(progress->commands.at[i], action_run->call.command))
			vec_remove(&progress->commands, i);
	}
}
