/* Whether a node is empty, and the two ways to empty one that cannot be drained. */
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

static bool
stays(const struct scene *scene, const struct pod *pod)
{
	return pod_drain_verdict(scene, pod).stays || pod_tolerates_cordon(pod);
}

const struct attachment *
node_stray_attachment(const struct scene *scene, const char *node)
{
	EACH_FACT (struct attachment, attachment, feed_on_node(scene_feed(scene, SOURCE_ATTACHMENTS), node)) {
		const struct volume *volume = feed_get(scene_feed(scene, SOURCE_VOLUMES), attachment->volume);
		bool used = false;

		EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), node)) {
			EACH (claim, &pod->claims) {
				used |= volume && !pod->meta.deleting && stays(scene, pod) &&
				        str_eq(volume->claim,
				               pool_printf(scene->pool, "%s/%s", pod->meta.space, *claim));
			}
		}
		if (!used)
			return attachment;
	}
	return NULL;
}

bool
party_unreachable(const struct scene *scene, const struct party *party)
{
	return party_power(scene, party) == ANSWER_NO ||
	       (party->node && party->node->ready == ANSWER_UNKNOWN) ||
	       party->state->expect.service == EXPECT_NO;
}

const char *
party_occupied(const struct job *job)
{
	static const enum source needed[] = { SOURCE_NODES, SOURCE_PODS, SOURCE_ATTACHMENTS };
	const struct scene *scene = job->scene;
	const struct party *party = job->party;
	struct reason why = { 0 };

	/* One that never joined holds nothing; one that is off, or declared dead, can give nothing up. */
	if ((party->state->expect.node == EXPECT_NO && !party->node) || party_is_dead(party) ||
	    party_power(scene, party) == ANSWER_NO)
		return NULL;
	for (size_t i = 0; i < COUNT(needed); i++) {
		if (!gate_need(scene, needed[i], NULL, &why))
			return pool_str(scene->pool, why.text);
	}
	if (!party->node)
		return NULL;
	if (!party->node->cordoned)
		return "it is not cordoned: drain it first";
	EACH_FACT (struct pod, pod, pods_on(scene, party)) {
		if (!stays(scene, pod) && !pod->meta.deleting && !pod_is_finished(pod))
			return pool_printf(scene->pool, "%s still runs there: drain it first", pod->fact.key);
	}

	const struct attachment *attachment = node_stray_attachment(scene, party->target.name);

	if (attachment && !judge_waived(scene, &gate_volumes, party))
		return pool_printf(scene->pool, "volume %s is still attached to it", attachment->volume);
	return NULL;
}

/* A machine that works goes only after its replacement has come. One that is down may have to go first. */
static bool
successor_is_missing(const struct scene *scene)
{
	const struct party *old = scene->old, *new = scene->new;

	if (party_is_dead(old) || party_power(scene, old) == ANSWER_NO)
		return false;
	return !party_serves(new) || (new->target.roles &ROLE_ETCD && !council_seat(&scene->council, new));
}

const char *
party_lacks_heir(const struct job *job)
{
	static const struct gate *const proofs[] = { &gate_host_identity, &gate_join_config,
		                                     &gate_version_skew };
	const struct scene *scene = job->scene;

	if (job->party != scene->old || !scene->new ||
	    !(scene->replacement->rke2 || scene->replacement->talos) ||
	    job->party->state->expect.member != EXPECT_YES)
		return NULL;
	if (!scene->replacement->takeover)
		return successor_is_missing(scene)
		               ? pool_printf(scene->pool, "%s has not joined yet", scene->new->target.name)
		               : NULL;
	if (scene->new->state->expect.power != EXPECT_YES)
		return "the new machine must be on, and pass its checks, first";
	for (size_t i = 0; i < COUNT(proofs); i++) {
		const struct reading *reading = judge_read(job->judge, scene, proofs[i], scene->new);

		if (!state_is_go(reading->state) || (reading->state == STATE_SKIP && proofs[i]->vital))
			return reading_text(reading, scene->pool);
	}
	return NULL;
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

		struct drain_verdict verdict = pod_drain_verdict(job->scene, pod);

		pairs_add(brief->pool, &brief->pods, pod->fact.key, pod->meta.uid);
		brief_line(brief, TONE_WARN, "  %s  %s%s%s", pod->fact.key, str_or(pod->trouble, "unready"),
		           verdict.empty_dir ? "; loses its emptyDir data" : "",
		           verdict.unmanaged ? "; has no owner" : "");
	}
	brief_losses(job, brief);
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

void
brief_losses(const struct job *job, struct brief *brief)
{
	const struct scene *scene = job->scene;
	size_t empty_dirs = 0, unmanaged = 0;

	EACH (listed, &brief->pods) {
		const struct pod *pod = feed_get(scene_feed(scene, SOURCE_PODS), listed->key);
		struct drain_verdict verdict = pod_drain_verdict(scene, pod);
		bool finishes = job->task->move.action == &action_drain && !job->task->rolls_back &&
		                pod_is_awaited(scene, pod);

		empty_dirs += verdict.empty_dir && !finishes;
		unmanaged += verdict.unmanaged;
	}
	if (empty_dirs && !scene->window->drain.delete_emptydir_data)
		brief_consent(brief, CONSENT_EMPTYDIR, "Delete the emptyDir data of %zu pod%s", empty_dirs,
		              str_plural(empty_dirs));
	if (unmanaged && !scene->window->drain.force)
		brief_consent(brief, CONSENT_UNMANAGED, "Delete %zu pod%s that nothing will recreate",
		              unmanaged, str_plural(unmanaged));
}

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
