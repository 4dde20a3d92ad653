#include "core/cluster/canary.h"
#include "core/cluster/machine.h"
#include "core/gates/gates.h"

static bool
step_is_behind(const struct progress *progress)
{
	for (size_t i = 0; i < MIN(progress->step, progress->replacement->steps.len); i++) {
		if (action_does(progress->replacement->steps.at[i].action, DOES_CANARY))
			return true;
	}
	return false;
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct canary_verdict verdict = machine->node
	                                        ? canary_verdict(context->progress, machine->node->meta.uid)
	                                        : (struct canary_verdict){ CANARY_UNDECIDED };

	if (!canary_is_on(context->window) || machine_skip_reason(machine))
		return because(why, SKIPPED, "%s",
		               canary_is_on(context->window) ? machine_skip_reason(machine) : CANARY_OFF);
	if (verdict.outcome == CANARY_UNDECIDED && step_is_behind(context->progress))
		return because(why, SKIPPED, "the canary was off when its step came");
	if (verdict.outcome == CANARY_UNDECIDED)
		return because(why, UNMET, "no canary has run here yet");
	return because(why, verdict.outcome == CANARY_PASSED ? MET : BROKEN, "%s", verdict.detail);
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	if (canary_is_on(context->window) && context->successor)
		subscribe(subscriber, SOURCE_RESOURCES, canary_pods(context));
}

const struct gate gate_canary = {
	.name = "canary",
	.help = "A pod on the new node has resolved a name, and reached a Service and a pod elsewhere.",
	.advice =
		"Look at the CNI, at kube-proxy and at the firewall between the nodes. A resume tries again.",
	.pane = PANE_SERVICE,
	.scope = ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(3),
	.check = check,
	.subscribe = subscribe_sources,
};
