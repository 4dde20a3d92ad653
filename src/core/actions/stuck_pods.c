/* The two ways to empty a node that cannot be drained. */
#include "base/str.h"
#include "core/actions/actions.h"
#include "core/actions/occupancy.h"
#include "core/cluster/machine.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/gates/gates.h"

static struct facts
pods_on(const struct context *context, const struct machine *machine)
{
	return machine->node ? feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)
	                     : (struct facts){ 0 };
}

static enum action_result
delete_pod_next(struct action_context *act)
{
	enum action_result result = RESULT_DONE;

	EACH (confirmed, &act->run->pods) {
		const struct pod *pod = feed_get(context_feed(act->context, SOURCE_PODS), confirmed->key);
		struct effect effect = { .kind = EFFECT_DELETE_POD,
			                 .object = confirmed->key,
			                 .uid = confirmed->value };

		/* One that has become ready since is serving someone, and must go through its budget. */
		if (pod && str_eq(pod->meta.uid, confirmed->value) && !pod->ready && !pod->meta.deleting &&
		    result != RESULT_FAILED)
			result = action_send(act, effect, NULL);
	}
	return result;
}

static const char *
delete_pod_refuse(const struct action_context *act)
{
	const struct progress *progress = act->context->progress;

	if (!progress->stop.cause && progress->state != PROGRESS_ROLLING_BACK)
		return "this is only for a replacement that has failed";
	return act->machine->node && !act->machine->node->cordoned
	               ? "cordon it first, or the pods may come back"
	               : NULL;
}

static void
delete_pod_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN,
	             "Deletes the unready pods on %s that their budgets will not let be evicted:",
	             act->machine->target.name);
	EACH_FACT (struct pod, pod, pods_on(act->context, act->machine)) {
		if (!pod_is_stuck(act->context, pod))
			continue;
		pairs_add(preview->pool, &preview->pods, pod->fact.key, pod->meta.uid);
		preview_line(preview, TONE_WARN, "  %s  %s", pod->fact.key, str_or(pod->trouble, "unready"));
	}
}

const struct action action_delete_pod = {
	.name = "delete-pod",
	.help = "Delete the unready pods that a budget holds on a failed replacement.",
	.scope = ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(2),
	.reads = NEEDS(NODES) | NEEDS(PODS) | NEEDS(BUDGETS) | NEEDS(DAEMONSETS),
	.asks_in_rollback = true,
	.despite_stop = true,
	.pins_pods = true,
	.no_undo = "The pod's owner makes another.",
	.next = delete_pod_next,
	.describe = delete_pod_describe,
	.refuse = delete_pod_refuse,
};

static bool
is_stranded(const struct context *context, const struct pod *pod)
{
	static const struct taint taint = { TAINT_OUT_OF_SERVICE, "nodeshutdown", "NoExecute" };

	return !pod_drain_verdict(context, pod).stays && !pod_is_finished(pod) &&
	       !scheduling_tolerates(&pod->scheduling, &taint);
}

static enum action_result
out_of_service_next(struct action_context *act)
{
	const struct context *context = act->context;
	enum action_result result = RESULT_DONE;
	const struct node *node = action_node(act, &result);
	const struct attachment *attachment = node ? node_stray_attachment(context, node->meta.name) : NULL;
	const char *waiting = attachment ? attachment->volume : NULL;
	struct pairs taint = { 0 };

	EACH_FACT (struct pod, pod, pods_on(context, act->machine))
		waiting = is_stranded(context, pod) ? pod->fact.key : waiting;
	if (!node || !waiting)
		return result;
	if (node_has_taint(node, TAINT_OUT_OF_SERVICE))
		return action_wait(act, "%s has not been released yet", waiting);
	pairs_add(context->pool, &taint, TAINT_OUT_OF_SERVICE ":NoExecute", "nodeshutdown");
	return action_send_to(act, EFFECT_TAINT, node, taint);
}

static const char *
out_of_service_refuse(const struct action_context *act)
{
	return machine_power(act->context, act->machine) == ANSWER_NO
	               ? NULL
	               : "it is not confirmed off, and detaching the volumes of a running host corrupts them";
}

static void
out_of_service_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN,
	             "Taints %s out of service: its pods are deleted and its volumes detached at once.",
	             act->machine->target.name);
	EACH_FACT (struct pod, pod, pods_on(act->context, act->machine)) {
		if (is_stranded(act->context, pod))
			preview_line(preview, TONE_WARN, "  %s", pod->fact.key);
	}
}

const struct action action_out_of_service = {
	.name = "out-of-service",
	.help = "Release the pods and volumes of a machine that is confirmed off.",
	.scope = ON_OLD | ON_NEW,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(8),
	.reads = NEEDS(POWER) | NEEDS(NODES) | NEEDS(PODS) | NEEDS(DAEMONSETS) | NEEDS(ATTACHMENTS) |
	         NEEDS(VOLUMES),
	.guards = { { &gate_host_identity }, { &gate_node_identity } },
	.needs_power = true,
	.asks_in_rollback = true,
	.rechecks = true,
	.no_undo = "The taint leaves with the Node.",
	.next = out_of_service_next,
	.describe = out_of_service_describe,
	.refuse = out_of_service_refuse,
};
