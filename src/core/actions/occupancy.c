/* Whether a machine may go: nothing is left on it, and what replaces it works. */
#include "base/str.h"
#include "core/action.h"
#include "core/workloads.h"

static struct facts
pods_on(const struct scene *scene, const char *node)
{
	return feed_on_node(scene_feed(scene, SOURCE_PODS), node);
}

bool
pod_came_back(const struct scene *scene, const struct pod *pod)
{
	const struct pairs *drained = &scene->progress->drained;

	if (!pod_is_live(pod) || pod_drain_verdict(scene, pod).stays ||
	    str_eq(pairs_get(drained, pod->fact.key), pod->meta.uid))
		return false;
	return pod_tolerates_cordon(pod) || pod_is_pinned(scene, pod) ||
	       (pod->bound_by_owner && pod->meta.owner_kind &&
	        (drained->len || pod_role(pod) == POD_OF_NODE));
}

const char *
pod_holds_machine(const struct scene *scene, const struct pod *pod)
{
	if (!pod->claims.len || !pod_came_back(scene, pod))
		return NULL;
	return pool_printf(scene->pool, "%s runs on %s with its claim %s, past the cordon: %s", pod->fact.key,
	                   pod->fact.node, pod->claims.at[0],
	                   pod_tolerates_cordon(pod) ? "narrow its tolerations, and drain again"
	                                             : "have its owner move it");
}

const struct attachment *
node_stray_attachment(const struct scene *scene, const char *node)
{
	EACH_FACT (struct attachment, attachment, feed_on_node(scene_feed(scene, SOURCE_ATTACHMENTS), node)) {
		const struct volume *volume = feed_get(scene_feed(scene, SOURCE_VOLUMES), attachment->volume);
		bool used = false;

		EACH_FACT (struct pod, pod, pods_on(scene, node)) {
			EACH (claim, &pod->claims) {
				used |= volume && !pod->meta.deleting &&
				        (pod_drain_verdict(scene, pod).stays || pod_came_back(scene, pod)) &&
				        str_eq(volume->claim,
				               pool_printf(scene->pool, "%s/%s", pod->meta.space, *claim));
			}
		}
		if (!used)
			return attachment;
	}
	return NULL;
}

/* A machine that was fenced could not be disabled, so it serves again if someone powers it on. */
static bool
is_seen_running(const struct scene *scene, const struct party *party)
{
	const struct host *host = party_fact(scene, party, SOURCE_HOST);

	return host && party->node && party->node->ready == ANSWER_YES &&
	       (host->talos ? host->talos->ready : str_eq(host->service.state, "active"));
}

bool
party_unreachable(const struct scene *scene, const struct party *party)
{
	return party_power(scene, party) == ANSWER_NO ||
	       (party->node && party->node->ready == ANSWER_UNKNOWN) ||
	       (party->state->expect.service == EXPECT_NO && !is_seen_running(scene, party));
}

/* A kubelet that is out of reach never reports the end of a pod, so waiting for that would never end. */
static const char *
pod_in_the_way(const struct scene *scene, const struct party *party, const struct pod *pod)
{
	if (pod_is_finished(pod) || pod_drain_verdict(scene, pod).stays)
		return NULL;
	if (pod->meta.deleting)
		return party_unreachable(scene, party)
		               ? NULL
		               : pool_printf(scene->pool, "%s is still shutting down there", pod->fact.key);
	if (pod_came_back(scene, pod))
		return pod_holds_machine(scene, pod);
	return pool_printf(scene->pool, "%s still runs there: drain it first", pod->fact.key);
}

/* A machine may have come back since the window declared it dead, and its power is cut without a drain. */
static const char *
dead_but_serving(const struct scene *scene, const struct party *party)
{
	bool ready = party->node && party->node->ready == ANSWER_YES;

	EACH_FACT (struct pod, pod, pods_on(scene, ready ? party->target.name : NULL)) {
		if (pod->ready && pod_in_the_way(scene, party, pod))
			return pool_printf(scene->pool,
			                   "it is declared dead, but is Ready and runs %s: drain it first",
			                   pod->fact.key);
	}
	return NULL;
}

const char *
party_occupied(const struct job *job)
{
	const struct scene *scene = job->scene;
	const struct party *party = job->party;
	struct reason why = { 0 };

	/* One that never joined holds nothing, and one that is off can give nothing up. */
	if ((party->state->expect.node == EXPECT_NO && !party->node) ||
	    party_power(scene, party) == ANSWER_NO)
		return NULL;
	if (party_is_dead(party))
		return dead_but_serving(scene, party);
	if (!gate_need_all(scene, NEEDS(NODES) | NEEDS(PODS) | NEEDS(ATTACHMENTS), &why))
		return pool_str(scene->pool, why.text);
	if (!party->node)
		return NULL;
	if (!party->node->cordoned)
		return "it is not cordoned: drain it first";
	EACH_FACT (struct pod, pod, pods_on(scene, party->target.name)) {
		const char *obstacle = pod_in_the_way(scene, party, pod);

		if (obstacle)
			return obstacle;
	}

	const struct attachment *attachment = node_stray_attachment(scene, party->target.name);

	if (attachment && !judge_waived(scene, &gate_volumes, party))
		return pool_printf(scene->pool, "volume %s is still attached to it", attachment->volume);
	if (job->task->rolls_back || judge_waived(scene, &gate_workloads, NULL) ||
	    gate_check(&gate_workloads, scene, NULL, &why) == MET)
		return NULL;
	return pool_printf(scene->pool, "what it ran is not back yet: %s", why.text);
}

void
brief_remaining_pods(const struct job *job, struct brief *brief)
{
	const struct scene *scene = job->scene;

	EACH_FACT (struct pod, pod, pods_on(scene, job->party->node ? job->party->target.name : NULL)) {
		if (pod_came_back(scene, pod) && pod_role(pod) != POD_OF_NODE)
			brief_line(brief, TONE_BAD,
			           "Outage: %s runs there past the cordon, and is down until the Node is "
			           "deleted.",
			           pod->fact.key);
	}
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
