#include "core/forecast/evacuation.h"
#include "base/str.h"
#include "core/cluster/steps.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

/* An evacuation that is asked for by name, or by a rollback, is no step of the runbook. */
static bool
has_begun(const struct context *context, const struct machine *machine)
{
	const struct action_run *action_run = &context->progress->action_run;

	return action_does(action_run->call.action, DOES_EVACUATE) && action_run->state != ACTION_DONE &&
	       target_id_equals(action_run->call.target_id, machine->target.id);
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };
	struct evacuation evacuation;
	bool begun = has_begun(context, machine);

	if (!begun && !(machine->side == SIDE_OLD && old_step_is_ahead(context, DOES_EVACUATE)))
		return because(why, SKIPPED, "no Longhorn replica is to leave it");
	if (!longhorn_need(context, why))
		return UNKNOWN;

	const struct longhorn_node *node = longhorn_node_named(context, machine->target.name);

	if (node && !node->ready)
		return because(why, UNMET,
		               "Longhorn is not Ready on it, and so evicts nothing; fix: repair its %s pod",
		               LONGHORN_MANAGER);
	if (begun)
		evacuation = evacuation_now(context, machine);
	else
		evacuation_window(context, 1, &evacuation);
	EACH (replica, &evacuation.replicas) {
		if (replica->outcome != REPLICA_MOVES)
			findings_add(&findings, replica->outcome == REPLICA_BLOCKED ? UNMET : DOUBTFUL, "%s",
			             replica_forecast_text(replica, context->pool));
	}
	return findings_end(&findings, MET, "%zu Longhorn replica%s will move", evacuation.replicas.len,
	                    str_plural(evacuation.replicas.len));
}

const struct gate gate_evacuation = {
	.name = "evacuation",
	.help = "Each Longhorn replica on a node that leaves has somewhere to go.",
	.advice = "Give another node the disk, space or tag that the reason names. A waiver leaves that "
		  "replica behind.",
	.pane = PANE_STORAGE,
	.scope = ON_OLD | ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(5),
	.hypothetical = true,
	.check = check,
	.subscribe = longhorn_subscribe,
};
