/* Carries a replacement or a rollback forward, one record at a time, and fires the stops. */
#include "base/str.h"
#include "core/canary.h"
#include "core/census.h"
#include "core/criteria.h"
#include "core/doubt.h"
#include "core/losses.h"
#include "core/state.h"

/* How long a confirmed action waits for its guards. A rollback's own earlier steps may take a while to show.
 */
#define PATIENCE_MS SECONDS(15)
#define ROLLBACK_PATIENCE_MS SECONDS(30)

static void
record_halt(struct core *core, const struct progress *progress, const char *by, const char *why)
{
	struct record record = core_record(core, RECORD_HALT, progress, NULL);

	record_set(&record, "by", by);
	record_set(&record, "reason", why);
	core_commit(core, &record);
}

void
runner_halt(struct core *core, const char *by, const char *why)
{
	const struct progress *active = run_active(&core->run), *latest = core->run.latest;

	if (active && task_is_running(&active->task))
		task_end(core, active, TASK_CUT, why);
	if (active && active->plan.active)
		record_halt(core, active, by, why);
	if (progress_is_open(latest) && !latest->halted)
		record_halt(core, latest, by, why);
	/* Between two replacements there is nothing to latch, but `run --all` must still hear of it. */
	else if (!active && core->window->name)
		record_halt(core, &core->run.loose, by, why);
}

void
runner_take_census(struct core *core, const struct scene *scene, const char *when)
{
	struct record record = core_record(core, RECORD_CENSUS, scene->progress, NULL);

	record_set(&record, "when", when);
	census_take(scene, &record);
	core_commit(core, &record);
}

static void
close_as(struct core *core, const struct progress *progress, enum course course)
{
	const struct scene *scene = core_scene(core, progress);
	struct record record = core_record(core, RECORD_CLOSE, progress, NULL);

	record_set(&record, "result", course_names[course]);
	if (core->window->staging) {
		record_set(&record, "parked", progress->replacement->new.name);
	} else if (course == COURSE_FINISHED) {
		struct pairs criteria = criteria_of(scene);

		record_set(&record, "caveat", progress->replacement->caveat);
		record_set_group(&record, "criteria", &criteria);
	}
	if (course == COURSE_ROLLED_BACK || course == COURSE_FINISHED)
		record_set(&record, "down", workloads_left_down(scene));
	if (course != COURSE_AHEAD)
		runner_take_census(core, scene, "after");
	core_commit(core, &record);
	/* An action that was confirmed now would begin the replacement all over again. */
	if (core->proposal.progress == progress && core->proposal.kind != PROPOSAL_ROLLBACK)
		core->proposal.kind = PROPOSAL_NONE;
}

static void
stop(struct core *core, const struct scene *scene, const char *cause, const struct party *party,
     const struct reason *why)
{
	const struct party *new = scene->new;
	struct record record = core_record(core, RECORD_STOP, scene->progress, party);
	bool implicates = new && (party ? party == new : str_eq(why->node, new->target.name));

	record_set(&record, "cause", cause);
	record_set(&record, "reason", why->text);
	record_set(&record, "implicates", implicates ? new->target.name : NULL);
	core_commit(core, &record);
	core->proposal.kind = PROPOSAL_NONE;
}

/* A verdict that needs no timeout must not rest on facts from before the step that was to put it right. */
static bool
is_premature(const struct scene *scene, const struct reading *reading)
{
	int64_t began_ms = scene->progress->step_began_ms;

	return reading->verdict == BROKEN && !reading->why.slow && reading->why.seen_ms &&
	       reading->why.seen_ms < began_ms && scene->now_ms < began_ms + PATIENCE_MS;
}

static bool
fire_overdue_stop(struct core *core, const struct scene *scene)
{
	const struct progress *progress = scene->progress;
	struct readings readings = step_readings(core, scene);
	const struct reading *cause = NULL;

	/* Of several at once, one on the new machine says best what to roll back. */
	EACH (reading, &readings) {
		if (reading->overdue && !is_premature(scene, reading) &&
		    (!cause ||
		     (reading->party && reading->party == scene->new && cause->party != scene->new)))
			cause = reading;
	}
	if (!cause)
		return false;
	stop(core, scene, cause->gate->name, cause->party, &cause->why);
	if (task_is_running(&progress->task)) {
		struct job job = task_job(core, progress, &progress->task);

		if (!task_rescues(&job))
			task_end(core, progress, TASK_CUT, "a stop fired");
	}
	return true;
}

/* Ends a task that did not get done, and with it whatever it was part of. */
static void
give_up(struct core *core, const struct job *job, enum task_state state, const char *why)
{
	const struct progress *progress = job->scene->progress;
	const struct move *move = &job->task->move;
	struct reason reason = { 0 };

	because(&reason, BROKEN, "%s", why);
	task_end(core, progress, state, reason.text);
	if (progress->plan.active)
		record_halt(core, progress, NULL,
		            pool_printf(job->scene->pool, "%s: %s", move_title(job->scene, move), why));
	else if (progress->course != COURSE_OPEN || progress->stop.cause || task_rescues(job))
		return;
	else if (state == TASK_FAILED)
		stop(core, job->scene, str_or(move->command, move->action->name), job->party, &reason);
	else if (canary_is_all_sent(progress) && !progress->step)
		close_as(core, progress, COURSE_AHEAD);
}

static void
send_order(struct core *core, const struct job *job, const struct order *order)
{
	const struct effect *effect = &order->effect;
	struct pool *pool = &core->outbox.pool;
	struct record record = core_record(core, RECORD_INTENT, job->scene->progress, NULL);
	uint64_t id = core->run.last_effect_id + 1;
	bool by_hand = effect_traits[effect->kind].switches && party_by_hand(job->scene, job->party);
	struct pairs losses = losses_of_effect(job, effect);

	record_set_number(&record, "id", (int64_t)id);
	record_set(&record, "effect", effect_names[effect->kind]);
	record_set(&record, "object", effect->object);
	record_set(&record, "uid", effect->uid);
	record_set(&record, "basis", order->basis);
	record_set_group(&record, "losses", &losses);
	core_commit(core, &record);
	if (by_hand) {
		core_outcome(core, id, OUTCOME_DONE, "left to a person", core->now_ms);
		return;
	}
	*list_add(pool, &core->outbox.effects) = (struct effect){
		.id = id,
		.kind = effect->kind,
		.target = target_copy(pool, &effect->target),
		.object = pool_str(pool, effect->object),
		.uid = pool_str(pool, effect->uid),
		.line = pool_str(pool, effect->line),
		.timeout_ms = effect->timeout_ms ? effect->timeout_ms : job_timeout(job),
		.values = pairs_copy(pool, &effect->values),
	};
}

static bool
hold(struct core *core, const char *why, bool paused)
{
	str_set(core->status, "%s", why);
	core->paused = paused;
	return false;
}

static bool
ask(struct core *core, const struct job *job, const char *why)
{
	if (core->proposal.kind != PROPOSAL_ANSWER)
		proposal_open(core, PROPOSAL_ANSWER, (struct progress *)job->scene->progress);
	return hold(core, why, false);
}

/* A rollback's plan confirms its steps, but not one that changes membership or loses something. */
static bool
needs_a_person(const struct job *job)
{
	if (job->task->confirmed)
		return false;
	EACH (outage, &job->task->outages) {
		if (!pairs_get(&job->scene->progress->plan.outages, outage->key))
			return true;
	}
	return job->task->move.action->asks_in_rollback || task_brief(job).consents.len;
}

/* A reading that rests on facts from before `since_ms`, or NULL. Slow sources are exempt. */
static const struct reading *
older_than(const struct readings *readings, int64_t since_ms)
{
	EACH (reading, readings) {
		if (reading->why.seen_ms && reading->why.seen_ms < since_ms && !reading->waived &&
		    !reading->why.slow)
			return reading;
	}
	return NULL;
}

/* Sends the job's orders, if its guards, the stop gates and the Lease all allow that now. */
static bool
send_orders(struct core *core, const struct job *job)
{
	const struct task *task = job->task;
	struct appraisal appraisal = task_appraise(core, job);
	const struct reading *blocker = readings_blocker(&appraisal.readings, task_underway(job));
	const char *why =
		appraisal.final || !blocker ? appraisal.refusal : reading_text(blocker, job->scene->pool);

	if (why) {
		bool hopeless = appraisal.final || (blocker && blocker->overdue && !task->rolls_back);

		core->hindered_ms = core->hindered_ms ? core->hindered_ms : core->now_ms;
		hopeless |= core->now_ms >=
		            core->hindered_ms + (task->rolls_back ? ROLLBACK_PATIENCE_MS : PATIENCE_MS);
		if (!hopeless || task_past_guards(job))
			return hold(core, why, true);
		give_up(core, job, TASK_REFUSED, why);
		return true;
	}
	core->hindered_ms = 0;
	if (!task_past_guards(job) && older_than(&appraisal.readings, task->started_ms))
		return hold(core, "checking the gates again", false);
	if (needs_a_person(job))
		return ask(core, job, "waiting for a person to confirm");
	if (!task_rescues(job) && !lease_is_held(core, job->scene))
		return hold(core, task_underway(job) ? "the Lease cannot be renewed" : "taking the Lease",
		            task_underway(job));
	EACH (order, &job->orders)
		send_order(core, job, order);
	return true;
}

static bool
work(struct core *core, const struct progress *progress)
{
	const struct task *task = &progress->task;
	struct job job = task_job(core, progress, task);
	const char *unread = core->now_ms < job.since_ms ? "an earlier change may still be on its way"
	                                                 : task_unread(&job, job.since_ms);
	enum turn control = canary_control(&job), turn = control;

	if (control == TURN_DONE)
		turn = unread ? job_wait(&job, "%s", unread) : task->move.action->next(&job);

	const char *status = str_or(job.status, "working");

	/* The watch can show a change before its reply comes, and only the reply says that it was ours. */
	if (turn == TURN_DONE && job_in_flight(&job))
		return hold(core, "waiting for the reply", false);
	if (turn == TURN_DONE) {
		task_end(core, progress, TASK_DONE, job.note);
		return true;
	}
	if (turn == TURN_FAILED) {
		give_up(core, &job, control == TURN_FAILED ? TASK_REFUSED : TASK_FAILED, status);
		return true;
	}
	if (turn == TURN_ASK)
		return ask(core, &job, status);
	if (core->proposal.kind != PROPOSAL_ANSWER &&
	    core->now_ms >= task->started_ms + job.delay_ms + job_timeout(&job)) {
		give_up(core, &job, TASK_FAILED,
		        pool_printf(job.scene->pool, "not done after %s: %s",
		                    units_duration(job_timeout(&job)).text,
		                    core->paused ? core->status : status));
		return true;
	}
	hold(core, status, false);
	return job.orders.len && send_orders(core, &job);
}

static bool
follow_plan(struct core *core, const struct progress *progress)
{
	const struct plan *plan = &progress->plan;

	if (plan->at == plan->moves.len) {
		close_as(core, progress, COURSE_ROLLED_BACK);
		return true;
	}

	struct job job = task_job(core, progress, task_draft(core, progress, plan->moves.at[plan->at], true));
	bool lists_pods = job.task->move.action->reads & NEEDS(PODS);
	const char *unread = lists_pods ? task_unread(&job, 0) : NULL;

	/* Its pods are pinned as it starts, so they must be known. */
	if (unread && core->now_ms < MAX(plan->started_ms, progress->task.started_ms) + job_timeout(&job))
		return hold(core, unread, true);
	if (unread) {
		record_halt(core, progress, NULL, unread);
		return true;
	}

	struct brief brief = task_brief(&job);

	task_start(core, &job, &brief, 0, NULL);
	return true;
}

static bool
pass_awaited(struct core *core, const struct scene *scene)
{
	const struct progress *progress = scene->progress;
	const struct step *step = step_next(scene, false);
	struct readings readings = { 0 };

	if (!step) {
		close_as(core, progress, COURSE_FINISHED);
		return true;
	}
	if (step->action)
		return false;
	judge_read_all(&core->judge, scene, &step->gates, step->side, &readings);
	if (readings_blocker(&readings, false) || older_than(&readings, progress->step_began_ms))
		return false;

	struct record record = core_record(core, RECORD_PASS, progress, step_party(scene, step));

	record_set_number(&record, "step", replacement_step_number(scene->replacement, step));
	record_set(&record, "title", step->title);
	record_set_number(&record, "took-ms", core->now_ms - progress->step_began_ms);
	core_commit(core, &record);
	return true;
}

/* A removal that never arrived has not crossed the point of no return. */
static bool
dismiss_removal(struct core *core, const struct scene *scene)
{
	const struct attempt *removal = doubt_removal(scene);

	if (!removal || !doubt_removal_missed(scene, removal))
		return false;
	core_settle(core, scene->progress, removal, OUTCOME_NOT_NOW, "it never took effect");
	return true;
}

bool
core_in_doubt(struct core *core)
{
	core_look(core);
	return progress_is_open(core->run.latest) && doubt_removal(core_scene(core, core->run.latest));
}

/* Whether it committed anything, which makes every scene out of date. */
static bool
advance_once(struct core *core)
{
	const struct progress *active = run_active(&core->run), *latest = core->run.latest;
	const struct scene *scene = core_scene(core, core_focus(core));
	bool forward = latest && latest->course == COURSE_OPEN && !latest->stop.cause &&
	               !latest->plan.active && !lease_other_copy(core);

	if (pins_add(core, scene) || pins_drop_lifted(core, scene) || dismiss_removal(core, scene) ||
	    (forward && fire_overdue_stop(core, scene)))
		return true;
	if (active)
		return task_is_running(&active->task) ? work(core, active) : follow_plan(core, active);
	/* Until the Lease has been read, this may be a copy of the journal that is out of date. */
	return forward && !latest->halted && scene_feed(scene, SOURCE_LEASE)->state != FEED_LOADING &&
	       pass_awaited(core, scene);
}

void
runner_advance(struct core *core)
{
	/* Each turn commits a record, so this ends; the bound is for a fault in an action's `next`. */
	for (int turns = 0; turns < 100; turns++) {
		core_look(core);
		if (!advance_once(core))
			break;
	}
	core_look(core);
}
