#include "base/str.h"
#include "core/cluster/workloads.h"
#include "core/forecast/forecast.h"
#include "core/forecast/webhooks.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

/* Half-way through a drain, spent budgets and pods without a node are only its own doing. */
static bool
is_draining(const struct context *context, const struct machine *machine)
{
	const struct progress *active = run_active(context->run);

	if (!active || !action_is_running(&active->action_run) ||
	    !action_does(active->action_run.call.action, DOES_DRAIN) ||
	    !target_id_equals(active->action_run.call.target_id, machine->target.id))
		return false;
	for (size_t i = active->action_run.first_sent; i < active->sent_effects.len; i++) {
		const struct sent_effect *sent = &active->sent_effects.at[i];

		if ((sent->kind == EFFECT_EVICT || sent->kind == EFFECT_RELEASE_POD) &&
		    sent->outcome == OUTCOME_DONE)
			return true;
	}
	return false;
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };
	size_t moving = 0, surges = 0;
	const char *outage = NULL;
	bool lasts = false;

	if (machine_skip_reason(machine) || !machine->node)
		return because(why, SKIPPED, "%s", str_or(machine_skip_reason(machine), "it has no Node"));
	if (is_draining(context, machine))
		return because(why, SKIPPED, "its drain is under way");

	struct forecast forecast = forecast_node(context, machine);

	/* What is unread may be the very thing that lifts a block. */
	if (!forecast_is_read(context, machine, &forecast, why))
		return UNKNOWN;
	EACH (pod_forecast, &forecast.pods) {
		enum verdict verdict = pod_forecast_verdict(pod_forecast);

		moving += pod_forecast->outcome == POD_MOVES;
		surges += pod_forecast->surge != NULL;
		outage = str_or(outage, pod_forecast->drops);
		lasts |= verdict != MET && (verdict != DOUBTFUL || !pod_forecast->is_churn ||
		                            pod_forecast->loses_data || pod_forecast->warning);
		if (verdict != MET &&
		    findings_add(&findings, verdict, "%s %s: %s%s%s", pod_forecast->pod->fact.key,
		                 pod_outcome_names[pod_forecast->outcome], pod_forecast->reason,
		                 pod_forecast->fix ? "; fix: " : "", str_or(pod_forecast->fix, "")))
			why->pod = pod_forecast->pod->fact.key;
	}
	why->is_churn = !lasts;
	if (!moving)
		return findings_end(&findings, MET, "no pod has to move");
	return findings_end(&findings, MET, "%zu pod%s will move%s%s%s", moving, str_plural(moving),
	                    surges ? pool_printf(context->pool, ", %zu by a surge", surges) : "",
	                    outage ? ", with an outage of " : "", str_or(outage, ""));
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	subscribe(subscriber, SOURCE_JOBS, NULL);
	subscribe(subscriber, SOURCE_SERVICES, NULL);
	subscribe(subscriber, SOURCE_SLICES, NULL);
	if (context->window->drain.surge != SURGE_NEVER)
		subscribe(subscriber, SOURCE_POLICIES, NULL);
	webhooks_subscribe(context, subscriber);
}

const struct gate gate_drain_forecast = {
	.name = GATE_DRAIN_FORECAST,
	.help = "No budget blocks an eviction forever, and each evicted pod will be recreated on another "
		"node.",
	.advice = "Make the fix that the reason gives; `pitwall plan` lists every pod. To accept the outage, "
		  "waive the gate on that node.",
	.pane = PANE_PODS,
	.scope = ON_ANY & ~ON_NEW,
	.sources = FORECAST_SOURCES,
	.timeout_ms = MINUTES(2),
	.hypothetical = true,
	.check = check,
	.subscribe = subscribe_sources,
};
