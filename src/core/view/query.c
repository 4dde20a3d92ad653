/* Answers the console's and the commands' questions. */
#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/cluster/steps.h"
#include "core/control/lease.h"
#include "core/control/state.h"
#include "core/gates/probes.h"
#include "core/view/banner.h"
#include "core/view/dialog.h"
#include "core/view/evidence.h"
#include "core/view/panes.h"

static_assert(COUNT(((struct progress *)NULL)->took_ms) == COUNT(((struct view *)NULL)->steps),
              "each step has its time and its row");
static_assert(CONSENT_LAST == 1U << (COUNT(consent_names) - 1), "each consent has a name in the journal");
static_assert((int)TEXT_SIZE >= (int)NAME_SIZE, "a confirmation carries the node's name");

/* Every gate on the cluster, and on the machine if there is one. */
static struct gate_results
evaluate_gates(struct core *core, const struct context *context, const struct machine *machine)
{
	struct gate_results results = { 0 };
	const struct gate *gate;

	for (size_t i = 0; (gate = window_gate_at(core->window, i)); i++) {
		if (gate_applies_to(gate, NULL) || gate_applies_to(gate, machine))
			results_add(&results, context,
			            gate_evaluate(&core->evaluator, context, gate,
			                          gate_applies_to(gate, NULL) ? NULL : machine));
	}
	return results;
}

static void
show_machine(struct core *core, const struct context *context, const struct machine *machine,
             struct view_node *out)
{
	*out = (struct view_node){ 0 };
	if (machine) {
		struct gate_results results = evaluate_gates(core, context, machine);

		panes_show(context, machine, &results, out);
	}
}

static struct view_step *
add_step(struct view *view, const char *title, const struct machine *machine)
{
	struct view_step *step = &view->steps[view->step_count++];

	str_set(step->title, "%s", title);
	str_set(step->node, "%s", machine ? machine->target.name : "");
	str_set(step->side, "%s", machine ? side_name(machine->side) : "");
	text_clean(step->title);
	return step;
}

static void
show_rollback_steps(const struct context *context, struct view *view)
{
	const struct progress *progress = context->progress;
	const struct rollback_run *rollback = &progress->rollback;
	/* If the plan does not fit, the part around the current call is shown. */
	size_t end = MIN(rollback->calls.len, MAX(rollback->at + COUNT(view->steps) / 2, COUNT(view->steps)));

	view->rollback_steps = true;
	for (size_t i = end - MIN(end, COUNT(view->steps)); i < end; i++) {
		const struct action_call *call = &rollback->calls.at[i];
		struct view_step *step = add_step(view, str_or(call->command, call->action->name),
		                                  context_machine(context, call->target_id));

		step->state = i < rollback->at   ? STEP_DONE
		              : i > rollback->at ? STEP_AHEAD
		              : rollback->active ? STEP_RUNNING
		                                 : STEP_FAILED;
		step->took_ms = step->state == STEP_RUNNING
		                        ? context->now_ms - progress->action_run.started_ms
		                        : call->took_ms;
	}
}

static void
show_steps(const struct context *context, struct view *view)
{
	const struct progress *progress = context->progress;
	const struct step *next = step_next(context, false);
	bool open = progress_is_open(progress), marked = false;

	for (size_t i = 0; i < context->replacement->steps.len; i++) {
		const struct step *step = &context->replacement->steps.at[i];

		if (!step_applies(context, step))
			continue;

		struct view_step *row = add_step(view, step->title, step_machine(context, step));
		bool acting = action_is_running(&progress->action_run) && progress->action_run.step == (int)i;

		row->awaits = !step->action;
		row->no_return = !marked && step_no_return(context, step);
		marked |= row->no_return;
		if (i < progress->step) {
			row->state = STEP_DONE;
			row->took_ms = progress->took_ms[i];
		} else if (step == next && progress->stop.cause) {
			row->state = STEP_FAILED;
			row->took_ms = progress->stop.at_ms - progress->step_began_ms;
		} else if (acting || (step == next && row->awaits && open && !progress->halted)) {
			row->state = STEP_RUNNING;
			row->took_ms = context->now_ms -
			               (acting ? progress->action_run.started_ms : progress->step_began_ms);
		} else if (step == next) {
			row->state = STEP_NEXT;
		}
	}
}

static int64_t
oldest_age(const struct context *context)
{
	int64_t oldest_ms = -1;

	EACH (feed, &context->store->feeds) {
		enum source source = (*feed)->source;
		/* Other nodes' hosts, and the power of other replacements' machines, are read rarely. */
		const struct machine *machine =
			source == SOURCE_HOST || source == SOURCE_POWER
				? context_machine(context, target_id_parse(context->pool, (*feed)->subject))
				: NULL;
		bool shown = source <= SOURCE_EVENTS || source == SOURCE_ETCD ||
		             (machine && machine->side && machine->progress == context->progress);

		if (shown && source != SOURCE_LEASE && (*feed)->proven_ms &&
		    (source <= SOURCE_EVENTS || (*feed)->state == FEED_LIVE))
			oldest_ms = MAX(oldest_ms, MAX(context->now_ms - (*feed)->proven_ms, 0));
	}
	return oldest_ms;
}

static void
show_probes(const struct context *context, struct view *view)
{
	static const enum tone order[] = { TONE_BAD, TONE_PLAIN, TONE_DIM };

	for (size_t i = 0; i < COUNT(order); i++) {
		EACH (probe, &context->window->probes) {
			struct line line = probe_line(context, probe, PROBE_SAMPLES_SHOWN);

			if (line.tone == order[i] && view->probe_count < COUNT(view->probes))
				view->probes[view->probe_count++] = line;
		}
	}
}

/* A node's panes are about that node, so trouble with the pods or volumes of any other needs a place too. */
static bool
is_in_strip(const struct gate_result *result)
{
	return result->gate->pane == PANE_CLUSTER ||
	       (pane_is_local(result->gate->pane) && state_is_worse(result->state, STATE_PASS) &&
	        result->verdict != UNKNOWN);
}

void
core_view(struct core *core, struct view *view)
{
	core_refresh(core);

	const struct run *run = &core->run;
	const struct progress *progress = core_focus(core), *active = run_active(run);
	const struct context *context = core_context(core, progress);
	const struct api *api = feed_one(context_feed(context, SOURCE_API));
	struct gate_results cluster = evaluate_gates(core, context, NULL);

	memset(view, 0, sizeof(*view));
	view->now_ms = core->now_ms;
	str_set(view->cluster, "%s", core->options.cluster);
	str_set(view->window, "%s", str_or(core->window->name, ""));
	str_set(view->server, "%s", api && api->failed_over ? api->server : "");
	text_clean(view->cluster);
	text_clean(view->server);
	view->read_only = core->options.read_only || lease_of_another(core, context);
	view->copilot = core->following;
	view->ends_ms = core->window->ends_ms;
	view->runs_on = core->approval.state == APPROVAL_ACTIVE;
	view->busy = (active && !core->options.read_only) || view->runs_on;
	view->oldest_ms = oldest_age(context);
	view->log_count = core->log.entries.len;
	EACH (result, &cluster) {
		if (is_in_strip(result) && view->strip_count < COUNT(view->strip))
			result_show(result, core->now_ms, &view->strip[view->strip_count++]);
	}
	show_probes(context, view);
	if (context->replacement) {
		str_set(view->runbook, "%s", context->replacement->runbook);
		view->replacement = (int)(progress - run->replacements.at) + 1;
		view->replacement_count = (int)run->replacements.len;
		if (active && active->rollback.active)
			show_rollback_steps(core_context(core, active), view);
		else if (progress->state == PROGRESS_ROLLING_BACK)
			show_rollback_steps(context, view);
		else
			show_steps(context, view);
	}
	show_machine(core, context, context->old, &view->old);
	show_machine(core, context, context->successor, &view->successor);
	for (size_t i = run->overrides.len; i-- && view->override_count < COUNT(view->overrides);) {
		struct line *line = &view->overrides[view->override_count++];

		line->tone = TONE_WARN;
		str_set(line->text, "%s", run->overrides.at[i].text);
		text_clean(line->text);
	}
	view->earlier_overrides = run->overrides.len - view->override_count;
	banner_show(core, context, &view->banner);
	proposal_show(core, &view->proposal);
}

void
core_nodes(struct core *core, const char *filter, size_t first, struct node_page *page)
{
	nodes_show(core_query_context(core), filter, first, page);
}

void
core_node(struct core *core, const struct node_ref *node, struct view_node *view)
{
	const struct context *context = core_query_context(core);

	show_machine(core, context, context_resolve(context, node), view);
}

static void
log_page(const struct log *log, const char *filter, size_t first, struct text_page *page)
{
	page->total = page->count = 0;
	page->first = first;
	EACH (entry, &log->entries) {
		if ((!str_empty(filter) && !strcasestr(entry->text, filter)) || page->total++ < first ||
		    page->count == PAGE_ROWS)
			continue;
		page->at_ms[page->count] = entry->at_ms;
		page->rows[page->count].tone = entry->tone;
		str_set(page->rows[page->count].text, "%s", entry->text);
		page->count++;
	}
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
	const struct context *context = core_query_context(core);
	const struct machine *machine = pane == PANE_CLUSTER ? NULL : context_resolve(context, node);
	struct gate_results results = evaluate_gates(core, context, machine);

	evidence_want_log(
		core, evidence_show(context, machine, &results, machine ? pane : PANE_CLUSTER, first, page));
}
