/* One action on one machine, from its draft to its end. A key, a runbook and a script all come here. */
#include "base/str.h"
#include "core/canary.h"
#include "core/doubt.h"
#include "core/losses.h"
#include "core/secrets.h"
#include "core/state.h"

struct job
task_job(struct core *core, const struct progress *progress, const struct task *task)
{
	const struct scene *scene = core_scene(core, progress);
	struct job job = {
		.judge = &core->judge,
		.scene = scene,
		.task = task,
		.party = scene_party(scene, task->move.machine),
		.seen_ms = INT64_MAX,
	};

	job.since_ms = MAX(task->started_ms, doubt_before(scene, job.party, task));
	for (size_t i = 0; task->move.command && i < scene->replacement->steps.len; i++) {
		const struct command *command = scene->replacement->steps.at[i].command;

		if (command && str_eq(command->name, task->move.command))
			job.command = command;
	}
	return job;
}

struct task *
task_draft(struct core *core, const struct progress *progress, struct move move, bool rolls_back)
{
	const struct scene *scene = core_scene(core, progress);
	const struct step *step = step_next(scene, progress->course != COURSE_OPEN);
	struct move next = step && step->action ? step_move(scene, step) : (struct move){ 0 };
	bool latched = progress->stop.cause || progress->halted || progress->course == COURSE_ROLLING_BACK;
	struct task *task = pool_alloc(scene->pool, sizeof(*task));

	*task = (struct task){
		.move = move,
		.step = !rolls_back && !latched && move_equals(&move, &next)
		                ? (int)(step - scene->replacement->steps.at)
		                : -1,
		.rolls_back = rolls_back,
		.first_attempt = progress_first_attempt(progress, &move, rolls_back),
		.after_id = core->run.last_effect_id,
		.started_ms = scene->now_ms,
	};
	return task;
}

bool
task_rescues(const struct job *job)
{
	const struct task *task = job->task;

	if (task->rolls_back && job->scene->progress->plan.rescue_only)
		return true;
	return task->step < 0 && task->move.action->rescues && task->move.action->rescues(job->party);
}

static bool
has_changed_since(const struct job *job, uint64_t after_id)
{
	const struct progress *progress = job->scene->progress;

	for (size_t i = job->task->first_attempt; i < progress->attempts.len; i++) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->id > after_id && attempt->outcome != OUTCOME_NOT_NOW &&
		    attempt->outcome != OUTCOME_FAILED && !effect_traits[attempt->kind].prelude)
			return true;
	}
	return false;
}

bool
task_underway(const struct job *job)
{
	return has_changed_since(job, 0);
}

bool
task_past_guards(const struct job *job)
{
	return has_changed_since(job, job->task->move.action->upsets_guards ? 0 : job->task->after_id);
}

static const char *
unread(struct job *job, enum source source, const char *subject, int64_t since_ms)
{
	struct reason why = { 0 };

	if (!gate_need(job->scene, source, subject, &why))
		return pool_str(job->scene->pool, why.text);
	job->seen_ms = MIN(job->seen_ms, why.seen_ms);
	return why.seen_ms < since_ms ? pool_printf(job->scene->pool, "reading %s again", source_name(source))
	                              : NULL;
}

const char *
task_unread(struct job *job, int64_t since_ms)
{
	const struct scene *scene = job->scene;
	const char *why = NULL;

	for (enum source source = 0; source < SOURCE_COUNT && !why; source++) {
		if (!(job->task->move.action->reads & 1U << source))
			continue;
		if (source == SOURCE_ETCD) {
			why = scene->council.quorum ? NULL : "etcd's quorum is not proven";
			EACH (seat, &scene->council.seats) {
				if (!why && seat->report && seat->party)
					why = unread(job, source, seat->party->target.id, since_ms);
			}
		} else if (source != SOURCE_POWER || !party_by_hand(scene, job->party)) {
			why = unread(job, source, source_is_of_machine(source) ? job->party->target.id : NULL,
			             since_ms);
		}
	}

	const struct party *twin = job->party && job->task->move.action->reads & NEEDS(POWER)
	                                   ? party_twin(scene, job->party)
	                                   : NULL;

	/* A change that goes to an address relies on the other machine with it being off, as of now. */
	if (!why && twin && party_fact(scene, twin, SOURCE_POWER))
		why = unread(job, SOURCE_POWER, twin->target.id, since_ms);
	return why;
}

static void
add_guard(const struct job *job, const struct guard *guard, struct readings *readings)
{
	const struct scene *scene = job->scene;
	const struct party *party = job->party;

	if (guard->on == GUARD_MEMBER &&
	    (!(party->target.roles & ROLE_ETCD) ||
	     (party->side == SIDE_OLD && party->state->expect.member == EXPECT_NO)))
		return;
	if (guard->on == GUARD_NEW) {
		if (party->side != SIDE_OLD || !scene->new || !party_serves(scene->new))
			return;
		party = scene->new;
	}
	party = guard->gate->scope == ON_CLUSTER ? NULL : party;
	if (!gate_judges(guard->gate, party))
		return;

	struct reading reading = *judge_read(job->judge, scene, guard->gate, party);

	if (guard->on == GUARD_STRICT && reading.state == STATE_SKIP)
		reading.state = STATE_UNKNOWN;
	readings_add(readings, scene, &reading);
}

static const char *
lease_refusal(const struct core *core, const struct scene *scene, bool *final)
{
	struct reason why = { 0 };
	const struct lease *rival = core_rival(core, scene);

	if (!gate_need(scene, SOURCE_LEASE, NULL, &why))
		return pool_str(scene->pool, why.text);
	if (!rival)
		return NULL;
	*final = rival->replacement;
	return rival_text(rival, scene->pool);
}

/* Without an API server nothing could be drained, joined or rolled back. */
static bool
would_end_the_api(const struct scene *scene)
{
	if (!scene->old || !scene->new || !(scene->old->target.roles & ROLE_CONTROL_PLANE) ||
	    (scene->new->target.roles &ROLE_CONTROL_PLANE && !scene->replacement->takeover))
		return false;
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		if (node != scene->old->node && node_roles(node) & ROLE_CONTROL_PLANE)
			return false;
	}
	return true;
}

/* What a runbook may be used on, checked before its first change. */
static const char *
begin_refusal(const struct scene *scene)
{
	const char *misfit = scene_misfit(scene);

	if (!misfit && scene->old && would_end_the_api(scene))
		return pool_printf(scene->pool, "%s runs the only API server: add another server first",
		                   scene->old->target.name);
	return misfit;
}

static const char *
own_refusal(const struct job *job)
{
	const struct action *action = job->task->move.action;
	struct job trial = *job;
	const char *why = str_or(task_unread(&trial, 0), losses_unread(job));

	if (!why && job->task->move.fences)
		why = rollback_fence_refusal(job);
	if (why || !action->refuse)
		return why;
	/* There is no harm in finding a change already made. A draft has no pods yet, so it only seems done.
	 */
	return !action->pins_pods && action->next(&trial) == TURN_DONE ? NULL : action->refuse(job);
}

struct appraisal
task_appraise(struct core *core, const struct job *job)
{
	const struct scene *scene = job->scene;
	const struct task *task = job->task;
	const struct action *action = task->move.action;
	struct appraisal appraisal = { 0 };
	bool rescues = task_rescues(job), underway = task_past_guards(job);

	/* Guards may be upset by the action's own work, but quorum is checked before every change. */
	for (const struct guard *guard = action->guards; guard->gate && !rescues; guard++) {
		if (guard->gate->every_change || (!underway && !task->rolls_back))
			add_guard(job, guard, &appraisal.readings);
	}
	if (!rescues && !task->rolls_back && !action->despite_stop) {
		struct readings stops = { 0 };

		if (task->step >= 0 && !progress_is_open(scene->progress))
			stops = step_readings(core, scene);
		else if (scene->replacement)
			judge_read_all(&core->judge, scene, &scene->replacement->stops, SIDE_NONE, &stops);
		EACH (reading, &stops)
			readings_add(&appraisal.readings, scene, reading);
	}
	if (task->step >= 0 && !underway && !core->following) {
		const struct reading *secrets = judge_read(&core->judge, scene, &gate_secrets, NULL);

		if (secrets->state != STATE_SKIP)
			readings_add(&appraisal.readings, scene, secrets);
	}
	if (*core->journal_error && !core_excuses_journal(job))
		appraisal.refusal = core->journal_error;
	if (!appraisal.refusal && !rescues && scene->replacement && !progress_is_open(scene->progress))
		appraisal.refusal = begin_refusal(scene);
	appraisal.final = appraisal.refusal;
	if (!appraisal.refusal && !rescues)
		appraisal.refusal = lease_refusal(core, scene, &appraisal.final);
	/* The Lease of a process that died must be seen to lapse. */
	appraisal.patience_ms = appraisal.final ? 0 : appraisal.refusal ? SECONDS(20) : SECONDS(2);
	if (!appraisal.refusal && (!underway || action->rechecks))
		appraisal.refusal = own_refusal(job);
	return appraisal;
}

struct brief
task_brief(const struct job *job)
{
	const struct action *action = job->task->move.action;
	struct brief brief = { .pool = job->scene->pool };

	/* A server's kubelet stops with its member, before the power goes. */
	if (action->after.power == EXPECT_NO || action->after.service == EXPECT_NO ||
	    action == &action_remove_member)
		brief_remaining_pods(job, &brief);
	action->describe(job, &brief);
	canary_describe_control(job, &brief);
	losses_ask(job, &brief);
	if (action->no_return && action->no_return(job->scene, job->party))
		brief_consent(&brief, CONSENT_NO_RETURN,
		              "Cross the point of no return: %s cannot be brought back",
		              job->party->target.name);
	return brief;
}

const char *
move_title(const struct scene *scene, const struct move *move)
{
	const struct party *party = scene_party(scene, move->machine);

	if (move->command || !party)
		return str_or(move->command, move->action->name);
	return pool_printf(scene->pool, "%s %s", move->action->name, party_title(party, scene->pool));
}

void
record_consents(struct record *record, unsigned consents)
{
	for (size_t bit = 0; bit < COUNT(consent_names); bit++) {
		if (consents & 1U << bit)
			record_set(record, pool_printf(&record->pool, "consents.%s", consent_names[bit]),
			           "yes");
	}
}

static struct record
move_record(struct core *core, enum record_type type, const struct job *job)
{
	struct record record = core_record(core, type, job->scene->progress, job->party);

	record_set(&record, "action", job->task->move.action->name);
	record_set(&record, "command", job->task->move.command);
	return record;
}

void
task_start(struct core *core, const struct job *job, const struct brief *brief, unsigned consents,
           const char *by)
{
	struct record record = move_record(core, RECORD_START, job);

	record_set(&record, "by", by);
	if (job->task->step >= 0) {
		const struct replacement *replacement = job->scene->replacement;
		const struct step *step = &replacement->steps.at[job->task->step];

		record_set_number(&record, "step", replacement_step_number(replacement, step));
	}
	record_set(&record, "fences", job->task->move.fences ? "yes" : NULL);
	record_set(&record, "node-uid", job->party && job->party->node ? job->party->node->meta.uid : NULL);
	record_set(&record, "pinned", brief->pinned);
	record_consents(&record, consents);
	record_set_group(&record, "pods", &brief->pods);
	record_set_group(&record, "waves", &brief->waves);
	record_set_group(&record, "workloads", &brief->workloads);
	record_set_group(&record, "outages", &brief->outages);
	record_set_group(&record, "agreed", consents ? &brief->losses : &(struct pairs){ 0 });
	core_commit(core, &record);
	core->hindered_ms = 0;
}

void
task_end(struct core *core, const struct progress *progress, enum task_state state, const char *why)
{
	struct job job = task_job(core, progress, &progress->task);
	struct record record = move_record(core, RECORD_END, &job);

	record_set(&record, "result", task_state_names[state]);
	record_set(&record, "reason", why);
	record_set_number(&record, "took-ms", core->now_ms - progress->task.started_ms);
	core_commit(core, &record);
	if (core->proposal.kind == PROPOSAL_ANSWER)
		core->proposal.kind = PROPOSAL_NONE;
}
