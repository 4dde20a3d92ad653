/* The node's pods: how far a drain has come, what holds it, and which pods are unwell. */
#include "core/cluster/content.h"
#include "core/cluster/pods.h"
#include "core/forecast/forecast.h"

/* The progress whose latest task evicts from this machine, or NULL. */
static const struct progress *
drain_of(const struct sheet *sheet)
{
	const struct progress *const candidates[] = {
		sheet->context->progress,
		sheet->machine->progress,
		&sheet->context->run->outside,
	};

	for (size_t i = 0; i < COUNT(candidates); i++) {
		const struct progress *progress = candidates[i];

		if (progress && progress->action_run.pods.len &&
		    str_eq(progress->action_run.call.target_id, sheet->machine->target.id))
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
drain_status(const struct sheet *sheet, const struct pod *pod, const struct sent_effect *refusal)
{
	if (!refusal)
		return pod->meta.deleting ? "Terminating" : "not yet evicted";
	if (refusal->outcome != OUTCOME_HELD)
		return phrase(sheet, "not evicted: %s",
		              str_or(refusal->text, outcome_names[refusal->outcome]));

	const struct budget *budget = pod_budget(sheet->context, pod);

	return budget ? phrase(sheet, "held by budget %s", budget->fact.key) : "held by a budget";
}

/* Pods without a node go under the one that should take them, or under the old one if there is none. */
static bool
shows_unscheduled(const struct sheet *sheet)
{
	return sheet->machine->side == (sheet->context->successor ? SIDE_NEW : SIDE_OLD);
}

static bool
is_unscheduled(const struct pod *pod)
{
	return !pod->fact.node && pod_is_unready(pod);
}

static void
glance_at_drain(struct sheet *sheet, const struct feed *pods, const struct progress *drain)
{
	sheet->total = (int)drain->action_run.pods.len;
	EACH (confirmed, &drain->action_run.pods) {
		const struct pod *pod = remaining(pods, confirmed);
		const struct sent_effect *refusal = pod ? refusal_of(drain, pod) : NULL;

		sheet->done += !pod;
		if (refusal)
			lines_add(&sheet->lines, TONE_WARN, "%s  %s", pod->fact.key,
			          drain_status(sheet, pod, refusal));
	}
	sheet->summary = phrase(sheet, "%d/%d moved", sheet->done, sheet->total);
}

static void
glance_at_pod(struct sheet *sheet, const struct pod *pod)
{
	lines_add(&sheet->lines, pod->meta.deleting ? TONE_DIM : TONE_WARN, "%s  %s", pod->fact.key,
	          pod_trouble(sheet, pod));
}

static void
glance(struct sheet *sheet)
{
	const struct feed *nodes = sheet_need(sheet, SOURCE_NODES), *pods = sheet_need(sheet, SOURCE_PODS);
	const struct progress *drain = drain_of(sheet);
	size_t count = 0, pending = 0, unready = 0;

	if (!nodes || !pods)
		return;
	if (drain)
		glance_at_drain(sheet, pods, drain);
	EACH_FACT (struct pod, pod, machine_share(sheet->machine, pods)) {
		count += !pod_is_finished(pod);
		if (!pod_is_unready(pod) || pod->meta.deleting)
			continue;
		pending += pod->phase == PHASE_PENDING;
		unready += pod->phase != PHASE_PENDING;
		glance_at_pod(sheet, pod);
	}
	EACH_FACT (struct pod, pod, shows_unscheduled(sheet) ? feed_all(pods) : (struct facts){ 0 }) {
		if (is_unscheduled(pod)) {
			pending++;
			glance_at_pod(sheet, pod);
		}
	}
	EACH_FACT (struct pod, pod, machine_share(sheet->machine, pods)) {
		if (pod->meta.deleting && !pod_is_finished(pod))
			glance_at_pod(sheet, pod);
	}

	const char *findings =
		phrase(sheet, "%s%s%s", pending ? phrase(sheet, "%zu pending  ", pending) : "",
	               unready ? phrase(sheet, "%zu unready  ", unready) : "",
	               sheet->machine->node || count ? phrase(sheet, "%zu pod%s", count, str_plural(count))
	                                             : machine_status(sheet->context, sheet->machine));

	if (drain)
		lines_add(&sheet->lines, TONE_PLAIN, "%s", findings);
	else
		sheet->summary = findings;
}

static void
write_budget(struct sheet *sheet, const struct pod *pod)
{
	const struct budget *budget = pod_budget(sheet->context, pod);

	if (!budget || !sheet_feed(sheet, SOURCE_BUDGETS, NULL))
		return;
	lines_add(&sheet->lines, TONE_DIM, "    the budget allows %d: %d of %d healthy, and it needs %d",
	          budget->allowed, budget->healthy, budget->expected, budget->desired_healthy);
	sheet_involve(sheet, "PodDisruptionBudget", budget->fact.key);
}

static void
write_drain(struct sheet *sheet, const struct feed *pods, const struct progress *drain)
{
	size_t moved = 0;

	EACH (confirmed, &drain->action_run.pods)
		moved += !remaining(pods, confirmed);
	lines_heading(&sheet->lines, "Drain: %zu/%zu moved", moved, drain->action_run.pods.len);
	EACH (confirmed, &drain->action_run.pods) {
		const struct pod *pod = remaining(pods, confirmed);
		const struct sent_effect *refusal = pod ? refusal_of(drain, pod) : NULL;

		if (!pod)
			continue;
		lines_add(&sheet->lines, refusal ? TONE_WARN : TONE_PLAIN, "  %s  %s", pod->fact.key,
		          drain_status(sheet, pod, refusal));
		if (refusal && refusal->outcome == OUTCOME_HELD)
			write_budget(sheet, pod);
		sheet_involve(sheet, "Pod", pod->fact.key);
	}
	EACH (confirmed, &drain->action_run.pods) {
		if (!remaining(pods, confirmed))
			lines_add(&sheet->lines, TONE_DIM, "  %s  moved", confirmed->key);
	}
}

static void
write_forecast(struct sheet *sheet)
{
	const struct context *context = sheet->context;
	struct reason why;
	enum verdict verdict = gate_applies_to(&gate_drain_forecast, sheet->machine)
	                               ? gate_check(&gate_drain_forecast, context, sheet->machine, &why)
	                               : SKIPPED;

	if (verdict == SKIPPED || verdict == UNKNOWN)
		return;

	struct forecast forecast = forecast_node(context, sheet->machine);

	lines_heading(&sheet->lines, "Drain forecast: %s", forecast_totals(&forecast, context->pool));
	EACH (pod_forecast, &forecast.pods) {
		lines_add(&sheet->lines, pod_forecast_tone(pod_forecast), "  %s: %s",
		          pod_forecast_title(&forecast, pod_forecast, context->pool), pod_forecast->reason);
		if (pod_forecast->fix)
			lines_add(&sheet->lines, TONE_DIM, "    fix: %s", pod_forecast->fix);
	}
	if (forecast.assumed)
		lines_add(&sheet->lines, TONE_DIM, "  assumed: %s", forecast.assumed);
}

static void
write_unready(struct sheet *sheet, const struct pod *pod, const char *where)
{
	bool critical = pod_is_critical(sheet->context, pod);

	lines_add(&sheet->lines, critical ? TONE_BAD : TONE_WARN, "  %s  %s%s%s", pod->fact.key,
	          pod_trouble(sheet, pod), where, critical ? "  critical" : "");
	if (pod->message)
		lines_add(&sheet->lines, TONE_DIM, "    %s", pod->message);
}

static void
write_own(struct sheet *sheet, const struct feed *pods)
{
	struct facts own = machine_share(sheet->machine, pods);
	size_t before = sheet->lines.total;

	EACH_FACT (struct pod, pod, own) {
		if (pod_is_unready(pod)) {
			write_unready(sheet, pod, "");
			sheet_involve(sheet, "Pod", pod->fact.key);
		}
	}
	EACH_FACT (struct pod, pod, own) {
		if (pod->ready && !pod_is_finished(pod))
			lines_add(&sheet->lines, TONE_PLAIN, "  %s  %s", pod->fact.key,
			          pod->meta.deleting ? "Terminating" : "ready");
	}
	if (sheet->lines.total == before)
		lines_add(&sheet->lines, TONE_DIM, "  none");
}

static void
write_elsewhere(struct sheet *sheet, const struct feed *pods)
{
	const struct machine *machine = sheet->machine;
	size_t before = sheet->lines.total;

	EACH_FACT (struct pod, pod, feed_all(pods)) {
		if (!pod_is_unready(pod) ||
		    (!machine->namesake && str_eq(pod->fact.node, machine->target.name)))
			continue;
		write_unready(sheet, pod,
		              is_unscheduled(pod) ? "  on no node"
		                                  : phrase(sheet, "  on %s", pod->fact.node));
		if (is_unscheduled(pod) && shows_unscheduled(sheet))
			sheet_involve(sheet, "Pod", pod->fact.key);
	}
	if (sheet->lines.total == before)
		lines_add(&sheet->lines, TONE_DIM, "  none");
}

static void
facts(struct sheet *sheet)
{
	const struct feed *pods = context_feed(sheet->context, SOURCE_PODS);
	const struct progress *drain = drain_of(sheet);

	if (drain && feed_fresh(pods, sheet->context->now_ms))
		write_drain(sheet, pods, drain);
	write_forecast(sheet);
	lines_heading(&sheet->lines, "Pods on %s", sheet->machine->target.name);
	if (!sheet_feed(sheet, SOURCE_PODS, NULL))
		return;
	write_own(sheet, pods);
	lines_heading(&sheet->lines, "Unhealthy pods elsewhere");
	write_elsewhere(sheet, pods);
}

static void
commands(struct sheet *sheet)
{
	const char *on_node = phrase(sheet, "spec.nodeName=%s", sheet->machine->target.name);

	sheet_kubectl(sheet, WORDS("get", "pods", "-A", "-o", "wide", "--field-selector", on_node));
	sheet_kubectl(sheet, WORDS("get", "pods", "-A", "--field-selector", "status.phase=Pending"));
	sheet_kubectl(sheet, WORDS("get", "poddisruptionbudgets", "-A"));
}

const struct pane_writer pane_pods = { .glance = glance, .facts = facts, .commands = commands };
