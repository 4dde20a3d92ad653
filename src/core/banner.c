/* Is it safe to go on? If not, why? What will the next key do? How do I get back? */
#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/criteria.h"
#include "core/state.h"

const struct reading *
stop_cause(struct core *core, const struct scene *scene)
{
	const struct stop *stop = &scene->progress->stop;
	const struct gate *gate = window_gate_find(core->window, stop->cause);
	const struct party *party = scene_party(scene, stop->machine);
	const struct reading *reading =
		gate && gate_judges(gate, party) ? judge_read(&core->judge, scene, gate, party) : NULL;

	return reading && !state_is_go(reading->state) && (!stop->extended || reading->overdue) ? reading
	                                                                                        : NULL;
}

void
banner_note(struct view_banner *banner, const char *format, ...)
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
with_countdown(const struct reading *reading, bool stops)
{
	const char *text = reading_text(reading, reading->scene->pool);

	if (!stops || !reading->left_ms)
		return text;
	return pool_printf(reading->scene->pool, "%s (stop in %s)", text,
	                   units_duration(MAX(reading->left_ms, 1000)).text);
}

static void
show_activity(struct core *core, const struct progress *active, struct view_banner *out)
{
	const struct scene *scene = core_scene(core, active);
	const struct plan *plan = &active->plan;
	bool running = task_is_running(&active->task);
	struct readings readings = plan->active ? (struct readings){ 0 } : step_readings(core, scene);
	const struct reading *blocker =
		active->course == COURSE_OPEN ? readings_blocker(&readings, true) : NULL;

	out->standing = plan->active   ? STANDING_ROLLING_BACK
	                : core->paused ? STANDING_PAUSED
	                               : STANDING_RUNNING;
	str_set(out->headline, "%s: %s", running ? move_title(scene, &active->task.move) : "rollback",
	        str_or(core->status, "under way in another process"));
	if (blocker)
		str_set(out->note, "%s", with_countdown(blocker, true));
}

static void
show_stop(struct core *core, const struct scene *scene, struct view_banner *out)
{
	const struct stop *stop = &scene->progress->stop;
	const struct reading *cause = stop_cause(core, scene);
	const struct party *party = scene_party(scene, stop->machine);

	out->standing = STANDING_STOPPED;
	str_set(out->headline, "%s%s%s: %s", stop->cause, party ? " on " : "",
	        party ? party_title(party, scene->pool) : "", stop->reason);
	if (cause)
		str_set(out->next, "resume, once %s passes%s", stop->cause,
		        cause->gate->vital ? "" : " or is waived");
	else
		str_set(out->next, "resume");
	if (!cause && window_gate_find(core->window, stop->cause))
		str_set(out->note, stop->extended ? "it has been given more time" : "the cause has cleared");
}

static void
show_next(struct core *core, const struct scene *scene, struct view_banner *out)
{
	const struct progress *progress = scene->progress;
	const struct step *step = step_next(scene, !progress_is_open(progress));
	struct appraisal appraisal = { .readings = step_readings(core, scene) };
	const char *title = step ? step->title : "finish";

	if (step && step->action) {
		struct job job =
			task_job(core, progress, task_draft(core, progress, step_move(scene, step), false));

		appraisal = task_appraise(core, &job);
		title = move_title(scene, &job.task->move);
		str_set(out->next, "%s%s", title,
		        step_no_return(scene, step) ? " (the point of no return)" : "");
	}

	const struct reading *blocker = appraisal.final ? NULL : readings_blocker(&appraisal.readings, false);
	struct readings stops = step_readings(core, scene);
	bool stops_it = progress_is_open(progress) && readings_blocker(&stops, false);
	const char *why = blocker ? with_countdown(blocker, stops_it) : appraisal.refusal;

	if (!*out->next) {
		out->standing = STANDING_RUNNING;
		str_set(out->headline, "%s: %s", title, str_or(why, "checking the gates again"));
		return;
	}
	out->standing = why ? STANDING_NO_GO : STANDING_GO;
	str_set(out->headline, "%s", why ? why : pool_printf(scene->pool, "every gate allows %s", title));
}

static void
show_finished(const struct progress *progress, struct view_banner *out)
{
	size_t open = 0;

	EACH (criterion, &progress->criteria)
		open += criterion_is_open(criterion);
	str_set(out->note, "The replacement of %s is finished", replacement_name(progress->replacement));
	if (open)
		str_append(out->note, ", with %zu follow-up%s in the event log", open, str_plural(open));
	str_append(out->note, ".");
	if (progress->replacement->caveat)
		banner_note(out, "%s", progress->replacement->caveat);
}

static void
show_others(struct core *core, const struct scene *scene, struct view_banner *out)
{
	const struct lease *rival = core_rival(core, scene);
	const char *late = deadline_warning(scene);

	if (*core->orphan)
		banner_note(out, "%s", core->orphan);
	if (core->following)
		presence_show(core, out);
	else if (lease_other_copy(core))
		banner_note(out, "%s", lease_other_copy(core));
	else if (rival && !strstr(out->headline, "Lease"))
		banner_note(out, "%s", rival_text(rival, scene->pool));
	if (late)
		banner_note(out, "%s", late);
	if (core->window_edited)
		banner_note(out, "the window's file has been edited since it was loaded");
}

/* What last happened, while nothing else has. */
static void
show_aftermath(const struct core *core, const struct scene *scene, struct view_banner *out)
{
	const struct progress *latest = core->run.latest;
	const struct task *own = &scene->progress->task, *loose = &core->run.loose.task;
	const struct task *task = loose->started_ms > own->started_ms ? loose : own;

	if (task->move.action && (task->state == TASK_REFUSED || task->state == TASK_FAILED))
		str_set(out->note, "%s %s: %s", move_title(scene, &task->move), task_state_names[task->state],
		        task->why);
	else if (latest && latest->course == COURSE_FINISHED)
		show_finished(latest, out);
	else if (latest && latest->course == COURSE_ROLLED_BACK)
		str_set(out->note, "The replacement of %s is rolled back.",
		        replacement_name(latest->replacement));
	if (latest && !progress_is_open(latest) && latest->left_down)
		banner_note(out, "Down as it ended: %s.", latest->left_down);
}

static void
show_idle(struct core *core, const struct scene *scene, struct view_banner *out)
{
	const struct reading *api = judge_read(&core->judge, scene, &gate_api_ready, NULL);
	const struct reading *pods = judge_read(&core->judge, scene, &gate_pods_healthy, NULL);
	const struct reading *worst = api->state != STATE_PASS    ? api
	                              : pods->state != STATE_PASS ? pods
	                                                          : NULL;
	size_t nodes = feed_all(scene_feed(scene, SOURCE_NODES)).len;

	out->standing = core->window->replacements.len ? STANDING_FINISHED : STANDING_WATCHING;
	if (worst)
		str_set(out->headline, "%s", reading_text(worst, scene->pool));
	else if (core->window->replacements.len)
		str_set(out->headline, "no replacement is left in this window");
	else
		str_set(out->headline, "%zu node%s; the API is ready and every pod is healthy", nodes,
		        str_plural(nodes));
}

/* All else that fails then is a consequence. It names members that B cannot reach, too. */
static const char *
lost_quorum(const struct scene *scene)
{
	const char *text = "etcd has lost its quorum", *joint = ": power on";

	EACH (party, &scene->servers) {
		const struct seat *seat = council_seat(&scene->council, party);

		if ((seat && (seat->report || seat->member->learner)) || !party_could_vote_again(party) ||
		    party_power(scene, party) == ANSWER_YES)
			continue;
		text = pool_printf(scene->pool, "%s%s %s", text, joint, party->target.name);
		joint = ",";
	}
	return text;
}

static bool
is_awaiting(const struct scene *scene)
{
	const struct step *step = step_next(scene, false);

	return scene->progress->course == COURSE_OPEN && !(step && step->action);
}

bool
core_is_paused(struct core *core)
{
	core_look(core);

	const struct progress *progress = core_focus(core);
	const struct scene *scene = core_scene(core, progress);

	if (progress->course != COURSE_OPEN || progress->stop.cause || progress->halted)
		return false;

	struct readings readings = step_readings(core, scene);

	return is_awaiting(scene) || readings_blocker(&readings, true);
}

void
banner_show(struct core *core, const struct scene *scene, struct view_banner *out)
{
	const struct progress *progress = scene->progress, *active = run_active(&core->run);
	struct rollback rollback = rollback_plan(core, false);
	const char *conflict = reuse_conflict(core);

	if (active) {
		show_activity(core, active, out);
	} else if (progress->course == COURSE_ROLLING_BACK) {
		out->standing = STANDING_HELD;
		str_set(out->headline, "the rollback is held: %s",
		        str_or(progress->halted, "it was interrupted"));
	} else if (progress->stop.cause) {
		show_stop(core, scene, out);
	} else if (progress->halted) {
		const struct step *step = step_next(scene, false);

		out->standing = STANDING_HALTED;
		str_set(out->headline, "%s, at step %s", progress->halted, step ? step->title : "finish");
		str_set(out->next, "resume");
	} else if (scene->council.leaderless) {
		/* A step that only waits goes on by itself, or ends in a stop. */
		out->standing = is_awaiting(scene) ? STANDING_PAUSED : STANDING_NO_GO;
		str_set(out->headline, "%s", lost_quorum(scene));
	} else if (conflict) {
		out->standing = STANDING_NO_GO;
		str_set(out->headline, "%s", conflict);
	} else {
		bool live = scene_feed(scene, SOURCE_PODS)->state == FEED_LIVE;
		const char *trouble = live ? reuse_lapsed(core) : NULL;

		(progress == run_current(&core->run) ? show_next : show_idle)(core, scene, out);
		show_aftermath(core, scene, out);
		if (trouble)
			banner_note(out, "%s", trouble);
	}
	if (scene->council.leaderless && !str_eq(out->headline, lost_quorum(scene)))
		banner_note(out, "%s", lost_quorum(scene));
	if (!rollback.progress->plan.active && rollback.possible) {
		out->plan_id = rollback.id;
		str_set(out->way_back, "%s", rollback.text);
	}
	if (rollback.note && !rollback.progress->plan.active &&
	    (progress_is_open(progress) || rollback.rescue_only))
		banner_note(out, "%s", rollback.note);
	show_others(core, scene, out);
	text_clean(out->headline);
	text_clean(out->note);
	text_clean(out->way_back);
}
