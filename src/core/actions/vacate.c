/* The two ways to empty a node that cannot be drained. */
#include "base/str.h"
#include "core/action.h"
#include "core/labels.h"
#include "core/pods.h"

static struct facts
pods_on(const struct scene *scene, const struct party *party)
{
	return party->node ? feed_on_node(scene_feed(scene, SOURCE_PODS), party->target.name)
	                   : (struct facts){ 0 };
}

bool
pod_is_stuck(const struct scene *scene, const struct pod *pod)
{
	if (pod->phase != PHASE_RUNNING || pod->ready || pod->meta.deleting ||
	    pod_drain_verdict(scene, pod).stays)
		return false;

	const struct budget *budget = pod_budget(scene, pod);

	return budget && !budget->always_allows_unhealthy && budget->healthy < budget->desired_healthy;
}

static enum turn
delete_pod_next(struct job *job)
{
	enum turn turn = TURN_DONE;

	EACH (confirmed, &job->task->pods) {
		const struct pod *pod = feed_get(scene_feed(job->scene, SOURCE_PODS), confirmed->key);
		struct effect effect = { .kind = EFFECT_DELETE_POD,
			                 .object = confirmed->key,
			                 .uid = confirmed->value };

		/* One that has become ready since is serving someone, and must go through its budget. */
		if (pod && str_eq(pod->meta.uid, confirmed->value) && !pod->ready && !pod->meta.deleting &&
		    turn != TURN_FAILED)
			turn = job_send(job, effect, NULL);
	}
	return turn;
}

static const char *
delete_pod_refuse(const struct job *job)
{
	const struct progress *progress = job->scene->progress;

	if (!progress->stop.cause && progress->course != COURSE_ROLLING_BACK)
		return "this is only for a replacement that has failed";
	return job->party->node && !job->party->node->cordoned ? "cordon it first, or the pods may come back"
	                                                       : NULL;
}

static void
delete_pod_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN,
	           "Deletes the unready pods on %s that their budgets will not let be evicted:",
	           job->party->target.name);
	EACH_FACT (struct pod, pod, pods_on(job->scene, job->party)) {
		if (!pod_is_stuck(job->scene, pod))
			continue;
		pairs_add(brief->pool, &brief->pods, pod->fact.key, pod->meta.uid);
		brief_line(brief, TONE_WARN, "  %s  %s", pod->fact.key, str_or(pod->trouble, "unready"));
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
	.next = delete_pod_next,
	.describe = delete_pod_describe,
	.refuse = delete_pod_refuse,
};

static bool
is_stranded(const struct scene *scene, const struct pod *pod)
{
	static const struct taint taint = { TAINT_OUT_OF_SERVICE, "nodeshutdown", "NoExecute" };

	return !pod_drain_verdict(scene, pod).stays && !pod_is_finished(pod) &&
	       !placement_tolerates(&pod->placement, &taint);
}

static enum turn
out_of_service_next(struct job *job)
{
	const struct scene *scene = job->scene;
	enum turn turn = TURN_DONE;
	const struct node *node = job_node(job, &turn);
	const struct attachment *attachment = node ? node_stray_attachment(scene, node->meta.name) : NULL;
	const char *waiting = attachment ? attachment->volume : NULL;
	struct pairs taint = { 0 };

	EACH_FACT (struct pod, pod, pods_on(scene, job->party))
		waiting = is_stranded(scene, pod) ? pod->fact.key : waiting;
	if (!node || !waiting)
		return turn;
	if (node_has_taint(node, TAINT_OUT_OF_SERVICE))
		return job_wait(job, "%s has not been released yet", waiting);
	pairs_add(scene->pool, &taint, TAINT_OUT_OF_SERVICE ":NoExecute", "nodeshutdown");
	return job_send_to(job, EFFECT_TAINT, node, taint);
}

static const char *
out_of_service_refuse(const struct job *job)
{
	return party_power(job->scene, job->party) == ANSWER_NO
	               ? NULL
	               : "it is not confirmed off, and detaching the volumes of a running host corrupts them";
}

static void
out_of_service_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN,
	           "Taints %s out of service: its pods are deleted and its volumes detached at once.",
	           job->party->target.name);
	EACH_FACT (struct pod, pod, pods_on(job->scene, job->party)) {
		if (is_stranded(job->scene, pod))
			brief_line(brief, TONE_WARN, "  %s", pod->fact.key);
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
	.next = out_of_service_next,
	.describe = out_of_service_describe,
	.refuse = out_of_service_refuse,
};
