#include "core/actions/occupancy.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/pods.h"
#include "core/cluster/reboot.h"
#include "core/cluster/rook.h"
#include "core/cluster/workloads.h"
#include "core/gates/gates.h"

static struct facts
pods_on(const struct context *context, const char *node)
{
	return feed_on_node(context_feed(context, SOURCE_PODS), node);
}

bool
pod_came_back(const struct context *context, const struct pod *pod)
{
	const struct pairs *drained = &context->progress->drained;

	if (!pod_is_live(pod) || pod_drain_verdict(context, pod).stays ||
	    str_eq(pairs_get(drained, pod->fact.key), pod->meta.uid))
		return false;
	return pod_tolerates_cordon(pod) || pod_is_pinned(context, pod) ||
	       (pod->bound_by_owner && pod->meta.owner_kind &&
	        (drained->len || pod_role(pod) == POD_OF_NODE));
}

const char *
pod_holds_machine(const struct context *context, const struct pod *pod)
{
	if (!pod->claims.len || old_node_returns(context) || !pod_came_back(context, pod))
		return NULL;
	return pool_printf(context->pool, "%s runs on %s with its claim %s, past the cordon: %s",
	                   pod->fact.key, pod->fact.node, pod->claims.at[0],
	                   pod_tolerates_cordon(pod) ? "narrow its tolerations, and drain again"
	                                             : "have its owner move it");
}

bool
pod_is_stuck(const struct context *context, const struct pod *pod)
{
	if (pod->phase != PHASE_RUNNING || pod->ready || pod->meta.deleting ||
	    pod_drain_verdict(context, pod).stays)
		return false;

	const struct budget *budget = pod_budget(context, pod);

	return budget && !budget->always_allows_unhealthy && budget->healthy < budget->desired_healthy;
}

const struct attachment *
node_stray_attachment(const struct context *context, const char *node)
{
	EACH_FACT (struct attachment, attachment,
	           feed_on_node(context_feed(context, SOURCE_ATTACHMENTS), node)) {
		const struct volume *volume =
			feed_get(context_feed(context, SOURCE_VOLUMES), attachment->volume);
		bool used = false;

		EACH_FACT (struct pod, pod, pods_on(context, node)) {
			EACH (claim, &pod->claims) {
				used |= volume && !pod->meta.deleting &&
				        (pod_drain_verdict(context, pod).stays ||
				         pod_came_back(context, pod)) &&
				        str_eq(volume->claim,
				               pool_printf(context->pool, "%s/%s", pod->meta.space, *claim));
			}
		}
		if (!used)
			return attachment;
	}
	return NULL;
}

/* A pod that tolerates the cordon may still land elsewhere, so it gets one drain in each try. */
static bool
has_yet_to_be_evicted(const struct context *context, const struct machine *machine, const struct pod *pod)
{
	return machine->side == SIDE_OLD && !context->progress->drained.len &&
	       (pod_role(pod) == POD_REPLICA || rook_is_daemon(pod)) && !pod_is_pinned(context, pod);
}

/* A kubelet that is out of reach never reports the end of a pod, so waiting for that would never end. */
static const char *
pod_in_the_way(const struct context *context, const struct machine *machine, const struct pod *pod)
{
	if (pod_is_finished(pod) || pod_drain_verdict(context, pod).stays)
		return NULL;
	if (pod->meta.deleting)
		return machine_unreachable(context, machine)
		               ? NULL
		               : pool_printf(context->pool, "%s is still shutting down there", pod->fact.key);
	if (pod_came_back(context, pod) && !has_yet_to_be_evicted(context, machine, pod))
		return pod_holds_machine(context, pod);
	return pool_printf(context->pool, "%s still runs there: drain it first", pod->fact.key);
}

/* A machine may have come back since the window declared it dead, and its power is cut without a drain. */
static const char *
dead_but_serving(const struct context *context, const struct machine *machine)
{
	bool ready = machine->node && machine->node->ready == ANSWER_YES;

	EACH_FACT (struct pod, pod, pods_on(context, ready ? machine->target.name : NULL)) {
		if (pod->ready && pod_in_the_way(context, machine, pod))
			return pool_printf(context->pool,
			                   "it is declared dead, but is Ready and runs %s: drain it first",
			                   pod->fact.key);
	}
	return NULL;
}

const char *
machine_occupied(const struct action_context *act)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;
	struct reason why = { 0 };

	/* One that never joined holds nothing, and one that is off can give nothing up. */
	if ((machine->state->expect.node == EXPECT_NO && !machine->node) ||
	    machine_power(context, machine) == ANSWER_NO)
		return NULL;
	if (machine_is_dead(machine))
		return dead_but_serving(context, machine);
	if (!gate_need_all(context, NEEDS(NODES) | NEEDS(PODS) | NEEDS(ATTACHMENTS), &why))
		return pool_str(context->pool, why.text);
	if (!machine->node)
		return NULL;
	if (!machine->node->cordoned)
		return "it is not cordoned: drain it first";
	EACH_FACT (struct pod, pod, pods_on(context, machine->target.name)) {
		const char *obstacle = pod_in_the_way(context, machine, pod);

		if (obstacle)
			return obstacle;
	}

	const struct attachment *attachment = node_stray_attachment(context, machine->target.name);

	if (attachment && !gate_is_waived(context, &gate_volumes, machine))
		return pool_printf(context->pool, "volume %s is still attached to it", attachment->volume);
	if (act->run->rolls_back || gate_is_waived(context, &gate_workloads, NULL) ||
	    gate_check(&gate_workloads, context, NULL, &why) == MET)
		return NULL;
	return pool_printf(context->pool, "what it ran is not back yet: %s", why.text);
}

const char *
occupancy_refusal(const struct action_context *act)
{
	return act->run->call.fences ? NULL : machine_occupied(act);
}

const char *
fence_refusal(const struct action_context *act)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;
	struct reason why = { 0 };

	if (!gate_need_all(context, NEEDS(NODES) | NEEDS(PODS), &why))
		return pool_str(context->pool, why.text);
	if (!machine->node || machine_unreachable(context, machine))
		return NULL;
	EACH_FACT (struct pod, pod, pods_on(context, machine->target.name)) {
		if (!pod_drain_verdict(context, pod).stays && !pod_is_finished(pod))
			return pool_printf(context->pool,
			                   "it is back in reach and runs %s; roll back again to drain it",
			                   pod->fact.key);
	}
	return NULL;
}

const char *
pod_past_cordon(const struct context *context, const struct pod *pod)
{
	return pool_printf(context->pool, "%s, if it comes back past the cordon",
	                   pod_role(pod) == POD_REPLICA ? replicas_of(context, pod).key : pod->fact.key);
}

void
preview_remaining_pods(const struct action_context *act, struct preview *preview)
{
	const struct context *context = act->context;

	EACH_FACT (struct pod, pod, pods_on(context, act->machine->node ? act->machine->target.name : NULL)) {
		if (!pod_came_back(context, pod) || pod_role(pod) == POD_OF_NODE)
			continue;
		names_add(preview->pool, &preview->down, pod_past_cordon(context, pod));
		preview_line(preview, TONE_BAD,
		             "Outage: %s runs there past the cordon, and is down until the Node is %s.",
		             pod->fact.key, old_node_returns(context) ? "back" : "deleted");
	}
}
