#include "base/str.h"
#include "core/cluster/workloads.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static struct names
volumes_used_on(const struct context *context, const char *node)
{
	struct names volumes = { 0 };

	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), node)) {
		EACH (name, &pod->claims) {
			const struct claim *claim = pod_claim(context, pod, *name);

			if (claim && claim->volume && !pod_is_finished(pod))
				*list_add(context->pool, &volumes) = claim->volume;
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
key_of(const struct context *context, const struct attachment *attachment)
{
	return pool_printf(context->pool, "attachment/%s", attachment->fact.key);
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		const char *name = machine->node ? machine->target.name : NULL;
		struct names used = volumes_used_on(context, name);

		EACH_FACT (struct attachment, attachment,
		           feed_on_node(context_feed(context, SOURCE_ATTACHMENTS), name)) {
			if (attachment->error || is_idle(attachment, &used))
				pairs_add(context->pool, notes, key_of(context, attachment), "faulty");
		}
	}
}

static void
check_attachment(struct findings *findings, const struct context *context, const struct machine *machine,
                 const struct attachment *attachment, const struct names *used)
{
	const struct progress *progress = context->progress;
	const char *volume = str_or(attachment->volume, attachment->fact.key);
	bool drained = progress->evicted_ms &&
	               (machine->side == SIDE_OLD || progress->state == PROGRESS_ROLLING_BACK);

	if (!attachment->error && !is_idle(attachment, used))
		return;

	bool ours = context->run->has_baseline &&
	            !pairs_get(&context->run->baseline, key_of(context, attachment));

	if (attachment->error)
		findings_add(findings, ours ? machine_fault(machine, UNMET) : DOUBTFUL, "%s cannot %s: %s",
		             volume, attachment->meta.deleting ? "detach" : "attach", attachment->error);
	else if (findings_add(findings, ours && drained ? machine_fault(machine, SETTLING) : DOUBTFUL,
	                      "%s is still attached", volume))
		findings->why->since_ms = progress->evicted_ms;
}

/* What keeps a claim from a pod on this node, or NULL. Not every driver attaches its volumes. */
static const char *
obstacle(const struct context *context, const struct claim *claim, const char *node)
{
	const char *elsewhere = NULL;

	if (!claim || !str_eq(claim->phase, "Bound"))
		return "is not bound";
	EACH_FACT (struct attachment, attachment, feed_all(context_feed(context, SOURCE_ATTACHMENTS))) {
		if (!str_eq(attachment->volume, claim->volume))
			continue;
		if (str_eq(attachment->fact.node, node))
			return attachment->attached ? NULL : "is not attached yet";
		elsewhere = attachment->fact.node;
	}
	return elsewhere ? pool_printf(context->pool, "is still on %s", elsewhere) : NULL;
}

static void
check_claims(struct findings *findings, const struct context *context, const struct machine *machine,
             const struct pod *pod)
{
	EACH (name, &pod->claims) {
		const char *cause = obstacle(context, pod_claim(context, pod, *name), pod->fact.node);

		if (cause && findings_add(findings, machine_fault(machine, SETTLING), "claim %s/%s %s",
		                          pod->meta.space, *name, cause)) {
			findings->why->pod = pod->fact.key;
			findings->why->since_ms = context->progress->evicted_ms;
		}
	}
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	const char *name = machine->target.name;
	struct facts attachments = feed_on_node(context_feed(context, SOURCE_ATTACHMENTS), name);
	struct findings findings = { why };

	if (machine_skip_reason(machine) && machine->node && attachments.len)
		return because(why, DOUBTFUL, "%zu still attached; %s", attachments.len,
		               machine_skip_reason(machine));
	if (machine_skip_reason(machine))
		return because(why, SKIPPED, "%s", machine_skip_reason(machine));

	struct names used = volumes_used_on(context, attachments.len ? name : NULL);

	EACH_FACT (struct attachment, attachment, attachments)
		check_attachment(&findings, context, machine, attachment, &used);
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), name)) {
		if (pod->phase == PHASE_PENDING && pod->claims.len && !pod->meta.deleting &&
		    pod_was_moved(context, pod))
			check_claims(&findings, context, machine, pod);
	}
	return findings_end(&findings, MET, "%zu attached", attachments.len);
}

const struct gate gate_volumes = {
	.name = "volumes",
	.help = "Volumes attach where their pods are, and detach where they have left.",
	.advice = "`kubectl describe volumeattachment` has the driver's error. Do not power off a node that "
		  "still holds a volume.",
	.pane = PANE_STORAGE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES) | NEEDS(PODS) | NEEDS(REPLICASETS) | NEEDS(ATTACHMENTS) | NEEDS(CLAIMS),
	.timeout_ms = MINUTES(5),
	.check = check,
	.baseline = baseline,
};
