#include "core/view/banner.h"

#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/cluster/reboot.h"
#include "core/cluster/steps.h"
#include "core/control/call_text.h"
#include "core/control/deadline.h"
#include "core/control/lease.h"
#include "core/control/readiness.h"
#include "core/control/setting.h"
#include "core/control/state.h"
#include "core/control/stops.h"
#include "core/gates/gates.h"
#include "core/view/causes.h"

const char *const standing_names[] = {
	[STANDING_WATCHING] = "WATCHING", [STANDING_GO] = "GO",
	[STANDING_NO_GO] = "NO-GO",       [STANDING_RUNNING] = "RUNNING",
	[STANDING_PAUSED] = "PAUSED",     [STANDING_HALTED] = "HALTED",
	[STANDING_STOPPED] = "STOP",      [STANDING_ROLLING_BACK] = "ROLLING BACK",
	[STANDING_HELD] = "HELD",         [STANDING_FINISHED] = "FINISHED",
};

static void PRINTF(2, 3) banner_note(struct view_banner *banner, const char *format, ...)
{
	char text[LINE_SIZE];
	va_list args;

	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	str_append(banner->note, "%s%s",
	           !*banner->note                ? ""
	           : str_ends(banner->note, ".") ? " "
	                                         : "; ",
	           text);
}

static const char *
with_countdown(const struct gate_result *result, bool stops)
{
	const char *text = result_text(result, result->context->pool);

	if (!stops || !result->left_ms)
		return text;
	return pool_printf(result->context->pool, "%s (stop in %s)", text,
	                   units_duration(MAX(result->left_ms, 1000)).text);
}

static void
show_activity(struct core *core, const struct progress *active, struct view_banner *out)
{
	const struct context *context = core_context(core, active);
	const struct rollback_run *rollback = &active->rollback;
	bool running = action_is_running(&active->action_run);
	struct gate_results results =
		rollback->active ? (struct gate_results){ 0 } : step_results(core, context);
	const struct gate_result *blocker =
		active->state == PROGRESS_OPEN ? results_blocker(&results, true) : NULL;

	out->standing = rollback->active ? STANDING_ROLLING_BACK
	                : core->paused   ? STANDING_PAUSED
	                                 : STANDING_RUNNING;
	str_set(out->headline, "%s: %s", running ? call_title(context, &active->action_run.call) : "rollback",
	        str_or(core->status, "under way in another process"));
	if (blocker)
		str_set(out->note, "%s", with_countdown(blocker, true));
}

static void
show_stop(struct core *core, const struct context *context, struct view_banner *out)
{
	const struct stop *stop = &context->progress->stop;
	const struct gate_result *cause = stop_cause(core, context);
	const struct machine *machine = context_machine(context, stop->target_id);
	const struct gate *gate = window_gate_find(core->window, stop->cause);
	const char *reason = stop->reason;

	if (gate && gate_applies_to(gate, machine)) {
		const struct gate_result *now = gate_evaluate(&core->evaluator, context, gate, machine);

		/* Until the gate has been read, as after a restart, the journal knows more. */
		if (!state_is_go(now->state) && !now->why.loading)
			reason = now->why.text;
		else if (state_is_go(now->state))
			reason = pool_printf(context->pool, "%s; it was: %s",
			                     now->waived ? "waived" : "the cause has cleared", stop->reason);
	}
	out->standing = STANDING_STOPPED;
	str_set(out->headline, "%s%s%s: %s", stop->cause, machine ? " on " : "",
	        machine ? machine_title(machine, context->pool) : "", reason);
	if (cause)
		str_set(out->next, "resume, once %s passes%s", stop->cause,
		        cause->gate->unwaivable ? "" : " or is waived");
	else
		str_set(out->next, "resume");
	if (!cause && gate && stop->extended)
		str_set(out->note, "it has been given more time");
}

/* Returns whether the headline is about the Lease. */
static bool
show_next(struct core *core, const struct context *context, struct view_banner *out)
{
	const struct progress *progress = context->progress;
	const struct step *step = step_next(context, !progress_is_open(progress));
	struct readiness readiness = { .results = step_results(core, context) };
	const char *title = step ? step->title : "finish";

	if (reboot_is_needless(context)) {
		out->standing = STANDING_GO;
		str_set(out->headline, "%s needs no reboot: %s", context->old->target.name,
		        reboot_is_needless(context));
		str_set(out->next, "skip %s", context->old->target.name);
		return false;
	}
	if (step && step->action) {
		struct action_context act = action_draft(core, progress, step_call(context, step), false);

		readiness = action_readiness(core, &act);
		title = call_title(context, &act.run->call);
		str_set(out->next, "%s%s", title,
		        step_no_return(context, step) ? " (the point of no return)" : "");
	}

	const struct gate_result *blocker =
		readiness.final ? NULL : results_blocker(&readiness.results, false);
	struct gate_results stops = step_results(core, context);
	bool stops_it = progress_is_open(progress) && results_blocker(&stops, false);
	const char *why = blocker ? with_countdown(blocker, stops_it) : readiness.refusal;
	bool of_lease = !blocker && readiness.of_lease;

	if (!*out->next) {
		out->standing = STANDING_RUNNING;
		str_set(out->headline, "%s: %s", title, str_or(why, "checking the gates again"));
		return of_lease;
	}
	out->standing = why ? STANDING_NO_GO : STANDING_GO;
	str_set(out->headline, "%s", why ? why : pool_printf(context->pool, "every gate allows %s", title));
	return of_lease;
}

static void
show_finished(const struct progress *progress, struct view_banner *out)
{
	size_t open = 0;

	EACH (criterion, &progress->criteria)
		open += !criterion->done;
	str_set(out->note, "The %s of %s is finished",
	        replacement_reboots(progress->replacement) ? "reboot" : "replacement",
	        replacement_name(progress->replacement));
	if (open)
		str_append(out->note, ", with %zu follow-up%s in the event log", open, str_plural(open));
	str_append(out->note, ".");
	if (progress->replacement->caveat)
		banner_note(out, "%s", progress->replacement->caveat);
}

static void
show_driver(const struct core *core, struct view_banner *banner)
{
	const struct presence *driver = &core->driver;

	if (!*driver->by)
		str_set(banner->next, "take over, since the driver has gone");
	else if (*driver->confirming)
		banner_note(banner, "%s drives, and is about to confirm: %s", driver->by, driver->confirming);
	else
		banner_note(banner, "%s drives; X halts", driver->by);
}

static void
show_others(struct core *core, const struct context *context, bool tells_of_lease, struct view_banner *out)
{
	const struct lease *foreign = lease_of_another(core, context);
	const char *late = deadline_warning(context);

	if (*core->orphan)
		banner_note(out, "%s", core->orphan);
	if (core->following)
		show_driver(core, out);
	else if (lease_other_copy(core))
		banner_note(out, "%s", lease_other_copy(core));
	else if (foreign && !tells_of_lease)
		banner_note(out, "%s", lease_holder_text(foreign, context->pool));
	if (late)
		banner_note(out, "%s", late);
	if (core->window_edited)
		banner_note(out, "the window's file has been edited; :reload shows how");
}

/* Says what last happened, while nothing else has. */
static void
show_last_result(const struct core *core, const struct context *context, struct view_banner *out)
{
	const struct progress *latest = core->run.latest;
	const struct action_run *own = &context->progress->action_run,
				*outside = &core->run.outside.action_run;
	const struct action_run *action_run = outside->started_ms > own->started_ms ? outside : own;

	if (action_run->call.action &&
	    (action_run->state == ACTION_REFUSED || action_run->state == ACTION_FAILED))
		str_set(out->note, "%s %s: %s", call_title(context, &action_run->call),
		        action_state_names[action_run->state], action_run->why);
	else if (latest && latest->state == PROGRESS_FINISHED)
		show_finished(latest, out);
	else if (latest && latest->state == PROGRESS_ROLLED_BACK)
		str_set(out->note, "The replacement of %s is rolled back.",
		        replacement_name(latest->replacement));
	if (latest && !progress_is_open(latest) && latest->left_down)
		banner_note(out, "Down as it ended: %s.", latest->left_down);
}

static void
show_idle(struct core *core, const struct context *context, struct view_banner *out)
{
	const struct gate_result *api = gate_evaluate(&core->evaluator, context, &gate_api_ready, NULL);
	const struct gate_result *pods = gate_evaluate(&core->evaluator, context, &gate_pods_healthy, NULL);
	const struct gate_result *worst = api->state != STATE_PASS    ? api
	                                  : pods->state != STATE_PASS ? pods
	                                                              : NULL;
	size_t nodes = feed_all(context_feed(context, SOURCE_NODES)).len;

	out->standing = core->window->replacements.len ? STANDING_FINISHED : STANDING_WATCHING;
	if (worst)
		str_set(out->headline, "%s", result_text(worst, context->pool));
	else if (core->window->replacements.len)
		str_set(out->headline, "no replacement is left in this window");
	else
		str_set(out->headline, "%zu node%s; the API is ready and every pod is healthy", nodes,
		        str_plural(nodes));
}

/* All else that fails then is a consequence. It names members that B cannot reach, too. */
static const char *
lost_quorum(const struct context *context)
{
	const char *text = "etcd has lost its quorum", *joint = ": power on";

	EACH (machine, &context->servers) {
		const struct member_status *status = etcd_member_of(&context->etcd, machine);

		if ((status && (status->report || status->member->learner)) ||
		    !machine_could_vote_again(machine) || machine_power(context, machine) == ANSWER_YES)
			continue;
		text = pool_printf(context->pool, "%s%s %s", text, joint, machine->target.name);
		joint = ",";
	}
	return text;
}

/* A latch or a lost quorum keeps the headline. So does a wait that may end by itself, with its countdown. */
static void
show_question(struct core *core, const struct context *context, struct view_banner *out)
{
	struct question question;

	if (!question_is_next(core, context, &question))
		return;

	str_set(out->question.key, "%s", question.key);
	str_set(out->question.window_key, "%s", str_or(question.window_key, question.key));
	out->question.may_settle = question.may_settle;
	if (question.may_settle || progress_is_latched(context->progress) || context->etcd.leaderless) {
		str_set(out->next, "answer%s: %s",
		        question.may_settle && !context->progress->stop.cause ? ", or wait" : "",
		        question.text);
		return;
	}
	out->standing = progress_is_open(context->progress) ? STANDING_PAUSED : STANDING_NO_GO;
	str_set(out->headline, "your answer is needed: %s", question.text);
	str_set(out->next, "%s", question.choices.len ? "choose from a list" : "type the answer");
}

static void
show_approval(const struct approval *approval, struct view_banner *out)
{
	const char *scope = approval->scope.all ? "the window" : "this replacement";

	if (approval->state == APPROVAL_SUSPENDED && *approval->why &&
	    !strstr(out->headline, approval->why) && !strstr(out->note, approval->why))
		banner_note(out, "pitwall no longer runs on: %s", approval->why);
	if (approval->state == APPROVAL_SUSPENDED && *out->next)
		str_append(out->next, "; S runs on through %s", scope);
	if (approval->state != APPROVAL_ACTIVE || *out->question.key)
		return;
	out->standing = out->standing == STANDING_NO_GO ? STANDING_PAUSED : out->standing;
	*out->next = '\0';
	banner_note(out, "pitwall runs on through %s, until X halts it.", scope);
}

/* The header names the next replacement by then, so the plan must say which one it undoes. */
static void
show_way_back(const struct rollback_plan *rollback, struct view_banner *out)
{
	const struct progress *undone = rollback->progress;

	out->plan_id = rollback->id;
	if (undone->state == PROGRESS_FINISHED && !rollback->rescue_only)
		str_set(out->way_back,
		        "undo the finished replacement of %s: ", replacement_name(undone->replacement));
	str_append(out->way_back, "%s", rollback->text);
}

void
banner_show(struct core *core, const struct context *context, struct view_banner *out)
{
	const struct progress *progress = context->progress, *active = run_active(&core->run);
	struct rollback_plan rollback = rollback_compose(core, false);
	const char *conflict = reuse_conflict(core);
	const struct progress *measured = active ? active : core->run.latest;
	const char *downtime = measured ? downtime_text(core, core_context(core, measured)) : NULL;
	/* A note does not repeat what the headline tells. */
	bool tells_of_lease = false, tells_of_quorum = false;

	if (active) {
		show_activity(core, active, out);
		tells_of_lease = core->status_of_lease;
	} else if (progress->state == PROGRESS_ROLLING_BACK) {
		out->standing = STANDING_HELD;
		str_set(out->headline, "the rollback is held: %s",
		        str_or(progress->halted, "it was interrupted"));
		tells_of_lease = progress->halted && progress->halt_of_lease;
	} else if (progress->stop.cause) {
		show_stop(core, context, out);
		tells_of_lease = progress->stop.of_lease;
	} else if (progress->halted) {
		const struct step *step = step_next(context, false);

		out->standing = STANDING_HALTED;
		str_set(out->headline, "%s, at step %s", progress->halted, step ? step->title : "finish");
		str_set(out->next, "resume");
		tells_of_lease = progress->halt_of_lease;
	} else if (context->etcd.leaderless) {
		/* A step that only waits goes on by itself, or ends in a stop. */
		out->standing = step_is_awaiting(context) ? STANDING_PAUSED : STANDING_NO_GO;
		str_set(out->headline, "%s", lost_quorum(context));
		tells_of_quorum = true;
	} else if (conflict) {
		out->standing = STANDING_NO_GO;
		str_set(out->headline, "%s", conflict);
	} else {
		bool live = context_feed(context, SOURCE_PODS)->state == FEED_LIVE;
		const char *trouble = live ? reuse_lapsed(core) : NULL;

		if (progress == run_current(&core->run))
			tells_of_lease = show_next(core, context, out);
		else
			show_idle(core, context, out);
		show_last_result(core, context, out);
		if (trouble)
			banner_note(out, "%s", trouble);
	}
	if (downtime)
		banner_note(out, "%s", downtime);
	if (!conflict)
		show_question(core, context, out);
	if (context->etcd.leaderless && !tells_of_quorum)
		banner_note(out, "%s", lost_quorum(context));
	show_approval(&core->approval, out);
	if (out->standing == STANDING_STOPPED || out->standing == STANDING_HELD) {
		struct obstacle obstacle = obstacle_find(core, context);

		obstacle_show(context, &obstacle, out);
	}
	out->explains = out->standing == STANDING_STOPPED || out->standing == STANDING_HELD ||
	                out->standing == STANDING_NO_GO || out->standing == STANDING_PAUSED;
	if (!rollback.progress->rollback.active && rollback.possible)
		show_way_back(&rollback, out);
	if (rollback.note && !rollback.progress->rollback.active &&
	    (progress_is_open(progress) || rollback.rescue_only))
		banner_note(out, "%s", rollback.note);
	show_others(core, context, tells_of_lease, out);
	text_clean(out->headline);
	text_clean(out->note);
	text_clean(out->next);
	text_clean(out->question.key);
	text_clean(out->way_back);
}
