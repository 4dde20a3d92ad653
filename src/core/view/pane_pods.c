/* The node's pods: how far a drain has come, what holds it, and which pods are unwell. */
#include "base/str.h"
#include "core/cluster/pod_health.h"
#include "core/cluster/workloads.h"
#include "core/forecast/forecast.h"
#include "core/gates/gates.h"
#include "core/view/panes.h"

/* Returns the progress whose latest action evicts from this machine, or NULL. */
static const struct progress *
drain_of(const struct pane_content *content)
{
	const struct progress *const candidates[] = {
		content->context->progress,
		content->machine->progress,
		&content->context->run->outside,
	};

	for (size_t i = 0; i < COUNT(candidates); i++) {
		const struct progress *progress = candidates[i];

		if (progress && progress->action_run.pods.len &&
		    target_id_equals(progress->action_run.call.target_id, content->machine->target.id))
			return progress;
	}
	return NULL;
}

/* A confirmed pod while it is still there. A StatefulSet's next one has the name, but not the UID. */
static const struct pod *
remaining(const struct feed *pods, const struct pair *confirmed)
{
	const struct pod *pod = feed_get(pods, confirmed->key);

	return pod && str_eq(pod->meta.uid, confirmed->value) ? pod : NULL;
}

/* The latest answer to its eviction, if that was a refusal which still stands. */
static const struct sent_effect *
refusal_of(const struct progress *drain, const struct pod *pod)
{
	for (size_t i = drain->sent_effects.len; !pod->meta.deleting && i-- > drain->action_run.first_sent;) {
		const struct sent_effect *sent = &drain->sent_effects.at[i];

		if (sent->kind == EFFECT_EVICT && str_eq(sent->uid, pod->meta.uid) &&
		    sent->outcome != OUTCOME_PENDING)
			return sent->outcome == OUTCOME_DONE ? NULL : sent;
	}
	return NULL;
}

static const char *
drain_status(const struct pane_content *content, const struct pod *pod, const struct sent_effect *refusal)
{
	if (!refusal)
		return pod->meta.deleting ? "Terminating" : "not yet evicted";
	if (refusal->outcome != OUTCOME_HELD)
		return phrase(content, "not evicted: %s",
		              str_or(refusal->text, outcome_names[refusal->outcome]));

	const struct budget *budget = pod_budget(content->context, pod);

	return budget ? phrase(content, "held by budget %s", budget->fact.key) : "held by a budget";
}

/* Moved pods without a node go under the one that should take them, or under the old one if there is none. */
static bool
shows_unscheduled(const struct pane_content *content)
{
	return content->machine->side == (content->context->successor ? SIDE_NEW : SIDE_OLD);
}

static bool
is_unscheduled(const struct pod *pod)
{
	return !pod->fact.node && pod_is_unready(pod);
}

static void
overview_of_drain(struct pane_content *content, const struct feed *pods, const struct progress *drain)
{
	content->total = (int)drain->action_run.pods.len;
	EACH (confirmed, &drain->action_run.pods) {
		const struct pod *pod = remaining(pods, confirmed);
		const struct sent_effect *refusal = pod ? refusal_of(drain, pod) : NULL;

		content->done += !pod;
		if (refusal)
			lines_add(&content->lines, TONE_WARN, "%s  %s", pod->fact.key,
			          drain_status(content, pod, refusal));
	}
	content->summary = phrase(content, "%d/%d moved", content->done, content->total);
}

static void
overview_of_pod(struct pane_content *content, const struct pod *pod)
{
	bool troubled = pod_is_troubled(content->context, pod);

	content->warns |= troubled && pod->fact.node && machine_serves(content->machine);
	lines_add(&content->lines, troubled ? TONE_WARN : TONE_DIM, "%s  %s", pod->fact.key,
	          pod_trouble(content, pod));
}

static void
overview(struct pane_content *content)
{
	const struct feed *nodes = content_need(content, SOURCE_NODES),
			  *pods = content_need(content, SOURCE_PODS);
	const struct progress *drain = drain_of(content);
	size_t count = 0, pending = 0, unready = 0;

	if (!nodes || !pods)
		return;
	if (drain)
		overview_of_drain(content, pods, drain);
	EACH_FACT (struct pod, pod, machine_node_facts(content->machine, pods)) {
		count += !pod_is_finished(pod);
		if (!pod_is_unready(pod) || pod->meta.deleting)
			continue;
		pending += pod->phase == PHASE_PENDING;
		unready += pod->phase != PHASE_PENDING;
		overview_of_pod(content, pod);
	}
	EACH_FACT (struct pod, pod, shows_unscheduled(content) ? feed_all(pods) : (struct facts){ 0 }) {
		if (is_unscheduled(pod) && pod_was_moved(content->context, pod)) {
			pending++;
			overview_of_pod(content, pod);
		}
	}
	EACH_FACT (struct pod, pod, machine_node_facts(content->machine, pods)) {
		if (pod->meta.deleting && !pod_is_finished(pod))
			overview_of_pod(content, pod);
	}

	const char *counts = phrase(
		content, "%s%s%s", pending ? phrase(content, "%zu pending  ", pending) : "",
		unready ? phrase(content, "%zu unready  ", unready) : "",
		content->machine->node || count ? phrase(content, "%zu pod%s", count, str_plural(count))
						: machine_status(content->context, content->machine));

	if (drain)
		lines_add(&content->lines, TONE_PLAIN, "%s", counts);
	else
		content->summary = counts;
}

static void
write_budget(struct pane_content *content, const struct pod *pod)
{
	const struct budget *budget = pod_budget(content->context, pod);

	if (!budget || !content_feed(content, SOURCE_BUDGETS, NULL))
		return;
	lines_add(&content->lines, TONE_DIM, "    the budget allows %d: %d of %d healthy, and it needs %d",
	          budget->allowed, budget->healthy, budget->expected, budget->desired_healthy);
	content_involve(content, "PodDisruptionBudget", budget->fact.key);
}

static void
write_drain(struct pane_content *content, const struct feed *pods, const struct progress *drain)
{
	size_t moved = 0;

	EACH (confirmed, &drain->action_run.pods)
		moved += !remaining(pods, confirmed);
	lines_heading(&content->lines, "Drain: %zu/%zu moved", moved, drain->action_run.pods.len);
	EACH (confirmed, &drain->action_run.pods) {
		const struct pod *pod = remaining(pods, confirmed);
		const struct sent_effect *refusal = pod ? refusal_of(drain, pod) : NULL;

		if (!pod)
			continue;
		lines_add(&content->lines, refusal ? TONE_WARN : TONE_PLAIN, "  %s  %s", pod->fact.key,
		          drain_status(content, pod, refusal));
		if (refusal && refusal->outcome == OUTCOME_HELD)
			write_budget(content, pod);
		content_involve(content, "Pod", pod->fact.key);
	}
	EACH (confirmed, &drain->action_run.pods) {
		if (!remaining(pods, confirmed))
			lines_add(&content->lines, TONE_DIM, "  %s  moved", confirmed->key);
	}
}

static void
write_forecast(struct pane_content *content)
{
	const struct context *context = content->context;
	struct reason why;
	enum verdict verdict = gate_applies_to(&gate_drain_forecast, content->machine)
	                               ? gate_check(&gate_drain_forecast, context, content->machine, &why)
	                               : SKIPPED;

	if (verdict == SKIPPED || verdict == UNKNOWN)
		return;

	struct forecast forecast = forecast_node(context, content->machine);

	lines_heading(&content->lines, "Drain forecast: %s", forecast_totals(&forecast, context->pool));
	EACH (pod_forecast, &forecast.pods) {
		lines_add(&content->lines, pod_forecast_tone(pod_forecast), "  %s: %s",
		          pod_forecast_title(&forecast, pod_forecast, context->pool), pod_forecast->reason);
		if (pod_forecast->fix)
			lines_add(&content->lines, TONE_DIM, "    fix: %s", pod_forecast->fix);
	}
	if (forecast.assumed)
		lines_add(&content->lines, TONE_DIM, "  assumed: %s", forecast.assumed);
}

static void
write_unready(struct pane_content *content, const struct pod *pod)
{
	bool critical = pod_is_critical(content->context, pod);

	lines_add(&content->lines,
	          !pod_is_troubled(content->context, pod) ? TONE_PLAIN
	          : critical                              ? TONE_BAD
	                                                  : TONE_WARN,
	          "  %s  %s%s", pod->fact.key, pod_trouble(content, pod), critical ? "  critical" : "");
	if (pod->message)
		lines_add(&content->lines, TONE_DIM, "    %s", pod->message);
}

static void
write_own(struct pane_content *content, const struct feed *pods)
{
	struct facts own = machine_node_facts(content->machine, pods);
	size_t before = content->lines.total;

	EACH_FACT (struct pod, pod, own) {
		if (pod_is_unready(pod)) {
			write_unready(content, pod);
			content_involve(content, "Pod", pod->fact.key);
		}
	}
	EACH_FACT (struct pod, pod, own) {
		if (pod->ready && !pod_is_finished(pod))
			lines_add(&content->lines, TONE_PLAIN, "  %s  %s", pod->fact.key,
			          pod->meta.deleting ? "Terminating" : "ready");
	}
	if (content->lines.total == before)
		lines_add(&content->lines, TONE_DIM, "  none");
}

static void
facts(struct pane_content *content)
{
	const struct feed *pods = context_feed(content->context, SOURCE_PODS);
	const struct progress *drain = drain_of(content);

	if (drain && feed_fresh(pods, content->context->now_ms))
		write_drain(content, pods, drain);
	write_forecast(content);
	lines_heading(&content->lines, "Pods on %s", content->machine->target.name);
	if (!content_feed(content, SOURCE_PODS, NULL))
		return;
	write_own(content, pods);
}

static void
commands(struct pane_content *content)
{
	const char *on_node = phrase(content, "spec.nodeName=%s", content->machine->target.name);

	content_kubectl(content, WORDS("get", "pods", "-A", "-o", "wide", "--field-selector", on_node));
	content_kubectl(content, WORDS("get", "poddisruptionbudgets", "-A"));
}

const struct pane_writer pane_pods = { .overview = overview, .facts = facts, .commands = commands };
