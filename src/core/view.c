/* Answers the console's and the commands' questions. */
#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/panes.h"
#include "core/state.h"

enum {
	MOST_ANSWERS = 8,
};

static_assert(COUNT(((struct progress *)NULL)->took_ms) == COUNT(((struct view *)NULL)->steps),
              "each step has its time and its row");
static_assert(CONSENT_LAST == 1U << (COUNT(consent_names) - 1), "each consent has a name in the journal");
static_assert(sizeof(((struct proposal *)NULL)->machine) >= sizeof("node/") + NAME_SIZE,
              "a proposal names its machine in full");
static_assert((int)TEXT_SIZE >= (int)NAME_SIZE, "a confirmation carries the node's name");

/* Every gate on the cluster, and on the party if there is one. */
static struct readings
read_all(struct core *core, const struct scene *scene, const struct party *party)
{
	struct readings readings = { 0 };
	const struct gate *gate;

	for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
		if (gate_judges(gate, NULL) || gate_judges(gate, party))
			readings_add(&readings, scene,
			             judge_read(&core->judge, scene, gate,
			                        gate_judges(gate, NULL) ? NULL : party));
	}
	return readings;
}

static void
show_party(struct core *core, const struct scene *scene, const struct party *party, struct view_node *out)
{
	*out = (struct view_node){ 0 };
	if (party) {
		struct readings readings = read_all(core, scene, party);

		panes_show(scene, party, &readings, out);
	}
}

static struct view_step *
add_step(struct view *view, const char *title, const struct party *party)
{
	struct view_step *step = &view->steps[view->step_count++];

	str_set(step->title, "%s", title);
	str_set(step->node, "%s", party ? party->target.name : "");
	str_set(step->side, "%.3s", party && party->side ? party->target.id : "");
	text_clean(step->title);
	return step;
}

static void
show_plan(const struct scene *scene, struct view *view)
{
	const struct progress *progress = scene->progress;
	const struct plan *plan = &progress->plan;
	/* Of a plan that does not fit, the part around the move in hand. */
	size_t end = MIN(plan->moves.len, MAX(plan->at + COUNT(view->steps) / 2, COUNT(view->steps)));

	view->rollback_steps = true;
	for (size_t i = end - MIN(end, COUNT(view->steps)); i < end; i++) {
		const struct move *move = &plan->moves.at[i];
		struct view_step *step = add_step(view, str_or(move->command, move->action->name),
		                                  scene_party(scene, move->machine));

		step->state = i < plan->at   ? STEP_DONE
		              : i > plan->at ? STEP_AHEAD
		              : plan->active ? STEP_RUNNING
		                             : STEP_FAILED;
		step->took_ms = step->state == STEP_RUNNING ? scene->now_ms - progress->task.started_ms
		                                            : move->took_ms;
	}
}

static void
show_steps(const struct scene *scene, struct view *view)
{
	const struct progress *progress = scene->progress;
	const struct step *next = step_next(scene, false);
	bool open = progress_is_open(progress), marked = false;

	for (size_t i = 0; i < scene->replacement->steps.len; i++) {
		const struct step *step = &scene->replacement->steps.at[i];

		if (!step_applies(scene, step))
			continue;

		struct view_step *row = add_step(view, step->title, step_party(scene, step));
		bool acting = task_is_running(&progress->task) && progress->task.step == (int)i;

		row->awaits = !step->action;
		row->no_return = !marked && step_no_return(scene, step);
		marked |= row->no_return;
		if (i < progress->step) {
			row->state = STEP_DONE;
			row->took_ms = progress->took_ms[i];
		} else if (step == next && progress->stop.cause) {
			row->state = STEP_FAILED;
			row->took_ms = progress->stop.at_ms - progress->step_began_ms;
		} else if (acting || (step == next && row->awaits && open && !progress->halted)) {
			row->state = STEP_RUNNING;
			row->took_ms = scene->now_ms -
			               (acting ? progress->task.started_ms : progress->step_began_ms);
		} else if (step == next) {
			row->state = STEP_NEXT;
		}
	}
}

static int64_t
oldest_age(const struct scene *scene)
{
	int64_t oldest_ms = -1;

	EACH (feed, &scene->store->feeds) {
		enum source source = (*feed)->source;
		/* Other nodes' hosts are read rarely, and only for a setting. */
		bool named = source == SOURCE_HOST && scene_party(scene, (*feed)->subject)->side;
		bool shown =
			source <= SOURCE_EVENTS || source == SOURCE_POWER || named || source == SOURCE_ETCD;

		if (shown && source != SOURCE_LEASE && (*feed)->proven_ms &&
		    (source <= SOURCE_EVENTS || (*feed)->state == FEED_LIVE))
			oldest_ms = MAX(oldest_ms, MAX(scene->now_ms - (*feed)->proven_ms, 0));
	}
	return oldest_ms;
}

static void
show_probes(const struct scene *scene, struct view *view)
{
	static const enum tone order[] = { TONE_BAD, TONE_PLAIN, TONE_DIM };

	for (size_t i = 0; i < COUNT(order); i++) {
		EACH (probe, &scene->window->probes) {
			struct line line = probe_line(scene, probe, PROBE_GLANCE);

			if (line.tone == order[i] && view->probe_count < COUNT(view->probes))
				view->probes[view->probe_count++] = line;
		}
	}
}

void
core_view(struct core *core, struct view *view)
{
	core_look(core);

	const struct run *run = &core->run;
	const struct progress *progress = core_focus(core), *active = run_active(run);
	const struct scene *scene = core_scene(core, progress);
	const struct api *api = feed_one(scene_feed(scene, SOURCE_API));
	struct readings cluster = read_all(core, scene, NULL);

	memset(view, 0, sizeof(*view));
	view->now_ms = core->now_ms;
	str_set(view->cluster, "%s", core->options.cluster);
	str_set(view->window, "%s", str_or(core->window->name, ""));
	str_set(view->server, "%s", api && api->failed_over ? api->server : "");
	text_clean(view->cluster);
	text_clean(view->server);
	view->read_only = core->options.read_only || core_rival(core, scene);
	view->copilot = core->following;
	view->ends_ms = core->window->ends_ms;
	view->busy = active && !core->options.read_only;
	view->oldest_ms = oldest_age(scene);
	view->log_count = core->log.entries.len;
	EACH (reading, &cluster) {
		if (reading->gate->pane == PANE_CLUSTER && view->strip_count < COUNT(view->strip))
			reading_show(reading, core->now_ms, &view->strip[view->strip_count++]);
	}
	show_probes(scene, view);
	if (scene->replacement) {
		str_set(view->runbook, "%s", scene->replacement->runbook);
		view->replacement = (int)(progress - run->replacements.at) + 1;
		view->replacement_count = (int)run->replacements.len;
		if (active && active->plan.active)
			show_plan(core_scene(core, active), view);
		else if (progress->course == COURSE_ROLLING_BACK)
			show_plan(scene, view);
		else
			show_steps(scene, view);
	}
	show_party(core, scene, scene->old, &view->old);
	show_party(core, scene, scene->new, &view->new);
	for (size_t i = run->exceptions.len; i-- && view->exception_count < COUNT(view->exceptions);) {
		struct line *line = &view->exceptions[view->exception_count++];

		line->tone = TONE_WARN;
		str_set(line->text, "%s", run->exceptions.at[i].text);
		text_clean(line->text);
	}
	view->earlier_exceptions = run->exceptions.len - view->exception_count;
	banner_show(core, scene, &view->banner);
	proposal_show(core, &view->proposal);
}

const struct scene *
core_query_scene(struct core *core)
{
	/* Each answer leaves scratch behind, and a held key asks for many between two ticks. */
	core->stale |= ++core->answers > MOST_ANSWERS;
	core_look(core);
	return core_scene(core, core_focus(core));
}

void
core_nodes(struct core *core, const char *filter, size_t first, struct node_page *page)
{
	nodes_show(core_query_scene(core), filter, first, page);
}

void
core_node(struct core *core, const struct node_ref *node, struct view_node *view)
{
	const struct scene *scene = core_query_scene(core);

	show_party(core, scene, scene_resolve(scene, node), view);
}

void
core_log(struct core *core, const char *filter, size_t first, struct text_page *page)
{
	log_page(&core->log, filter, first, page);
}

void
core_evidence(struct core *core, const struct node_ref *node, enum pane pane, size_t first,
              struct text_page *page)
{
	const struct scene *scene = core_query_scene(core);
	const struct party *party = pane == PANE_CLUSTER ? NULL : scene_resolve(scene, node);
	struct readings readings = read_all(core, scene, party);
	const char *log = evidence_show(scene, party, &readings, party ? pane : PANE_CLUSTER, first, page);

	if (log) {
		str_set(core->pod_log, "%s", log);
		core->pod_log_ms = core->now_ms;
	}
}
