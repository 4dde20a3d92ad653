#include "base/str.h"
#include "core/gates/parties.h"
#include "core/workloads.h"

static struct names
volumes_used_on(const struct scene *scene, const char *node)
{
	struct names volumes = { 0 };

	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), node)) {
		EACH (name, &pod->claims) {
			const struct claim *claim = pod_claim(scene, pod, *name);

			if (claim && claim->volume && !pod_is_finished(pod))
				*list_add(scene->pool, &volumes) = claim->volume;
		}
	}
	return volumes;
}

/* An inline volume has no name to tell its users by. */
static bool
is_idle(const struct attachment *attachment, const struct names *used)
{
	return attachment->volume && !names_has(used, attachment->volume);
}

static const char *
key_of(const struct scene *scene, const struct attachment *attachment)
{
	return pool_printf(scene->pool, "attachment/%s", attachment->fact.key);
}

static void
baseline(const struct scene *scene, struct pairs *notes)
{
	EACH (party, &scene->machines) {
		const char *name = party->node ? party->target.name : NULL;
		struct names used = volumes_used_on(scene, name);

		EACH_FACT (struct attachment, attachment,
		           feed_on_node(scene_feed(scene, SOURCE_ATTACHMENTS), name)) {
			if (attachment->error || is_idle(attachment, &used))
				pairs_add(scene->pool, notes, key_of(scene, attachment), "faulty");
		}
	}
}

static void
check_attachment(struct tally *tally, const struct scene *scene, const struct party *party,
                 const struct attachment *attachment, const struct names *used)
{
	const struct progress *progress = scene->progress;
	const char *volume = str_or(attachment->volume, attachment->fact.key);
	bool drained =
		progress->evicted_ms && (party->side == SIDE_OLD || progress->course == COURSE_ROLLING_BACK);

	if (!attachment->error && !is_idle(attachment, used))
		return;

	bool ours = scene->run->has_baseline && !pairs_get(&scene->run->baseline, key_of(scene, attachment));

	if (attachment->error)
		tally_add(tally, ours ? party_fault(party, UNMET) : DOUBTFUL, "%s cannot %s: %s", volume,
		          attachment->meta.deleting ? "detach" : "attach", attachment->error);
	else if (tally_add(tally, ours && drained ? party_fault(party, SETTLING) : DOUBTFUL,
	                   "%s is still attached", volume))
		tally->why->since_ms = progress->evicted_ms;
}

/* What keeps a claim from a pod on this node, or NULL. Not every driver attaches its volumes. */
static const char *
obstacle(const struct scene *scene, const struct claim *claim, const char *node)
{
	const char *elsewhere = NULL;

	if (!claim || !str_eq(claim->phase, "Bound"))
		return "is not bound";
	EACH_FACT (struct attachment, attachment, feed_all(scene_feed(scene, SOURCE_ATTACHMENTS))) {
		if (!str_eq(attachment->volume, claim->volume))
			continue;
		if (str_eq(attachment->fact.node, node))
			return attachment->attached ? NULL : "is not attached yet";
		elsewhere = attachment->fact.node;
	}
	return elsewhere ? pool_printf(scene->pool, "is still on %s", elsewhere) : NULL;
}

static void
check_claims(struct tally *tally, const struct scene *scene, const struct party *party, const struct pod *pod)
{
	EACH (name, &pod->claims) {
		const char *cause = obstacle(scene, pod_claim(scene, pod, *name), pod->fact.node);

		if (cause && tally_add(tally, party_fault(party, SETTLING), "claim %s/%s %s", pod->meta.space,
		                       *name, cause)) {
			tally->why->pod = pod->fact.key;
			tally->why->since_ms = scene->progress->evicted_ms;
		}
	}
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	const char *name = party->target.name;
	struct facts attachments = feed_on_node(scene_feed(scene, SOURCE_ATTACHMENTS), name);
	struct tally tally = { why };

	if (party_excuse(party) && party->node && attachments.len)
		return because(why, DOUBTFUL, "%zu still attached; %s", attachments.len, party_excuse(party));
	if (party_excuse(party))
		return because(why, SKIPPED, "%s", party_excuse(party));

	struct names used = volumes_used_on(scene, attachments.len ? name : NULL);

	EACH_FACT (struct attachment, attachment, attachments)
		check_attachment(&tally, scene, party, attachment, &used);
	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), name)) {
		if (pod->phase == PHASE_PENDING && pod->claims.len && !pod->meta.deleting &&
		    pod_was_moved(scene, pod))
			check_claims(&tally, scene, party, pod);
	}
	return tally_end(&tally, MET, "%zu attached", attachments.len);
}

const struct gate gate_volumes = {
	.name = "volumes",
	.help = "Volumes attach where their pods are, and detach where they have left.",
	.pane = PANE_STORAGE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES) | NEEDS(PODS) | NEEDS(REPLICASETS) | NEEDS(ATTACHMENTS) | NEEDS(CLAIMS),
	.timeout_ms = MINUTES(5),
	.check = check,
	.baseline = baseline,
};
