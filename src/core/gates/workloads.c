/* Whether the workloads that left the old node are back. */
#include "core/cluster/workloads.h"
#include "base/str.h"
#include "base/text.h"
#include "core/cluster/reboot.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"
#include "core/gates/observations.h"

static int
count_pods(const struct context *context, const struct replicas *replicas,
           bool (*counts)(const struct context *, const struct pod *))
{
	int count = 0;

	EACH (pod, &replicas->pods)
		count += !pod_is_finished(*pod) && counts(context, *pod);
	return count;
}

static bool
is_on_old(const struct context *context, const struct pod *pod)
{
	return context->old->node && str_eq(pod->fact.node, context->old->target.name);
}

/*
 * Somebody else has moved it off the cordoned node, or the Node is gone. A workload that has left no trace
 * may simply have been deleted.
 */
static bool
has_left_undrained(const struct context *context, const struct replicas *replicas)
{
	return (!context->old->node || context->old->node->cordoned) &&
	       (replicas->pods.len || replicas->sets.len) && !count_pods(context, replicas, is_on_old);
}

/* No more replicas are excused than the drain named, or than have a volume on the node. */
static int
count_waiting(const struct context *context, const struct replicas *replicas)
{
	int named = 0;

	if (!old_node_is_away(context))
		return 0;
	EACH (waiting, &context->progress->waiting)
		named += str_eq(waiting->value, replicas->name);
	return named ? named : count_pods(context, replicas, pod_waits_for_node);
}

struct shortfall {
	const char *text;
	const struct pod *pod; /* It is the pod at fault, or NULL. */
};

struct recovery {
	LIST(struct shortfall) shortfalls;
	size_t count;
};

static void
add_workload(const struct context *context, struct recovery *recovery, const struct replicas *replicas)
{
	int needed = replicas_needed(context, replicas);

	recovery->count++;
	/* A stranded pod must not hold the removal of its Node, which is the one step that frees it. */
	if (replicas->ready + count_pods(context, replicas, pod_is_stranded) +
	            count_waiting(context, replicas) >=
	    needed)
		return;

	struct shortfall *shortfall = list_add(context->pool, &recovery->shortfalls);

	shortfall->text = pool_printf(context->pool, "%s %d/%d ready: %s", replicas->key, replicas->ready,
	                              needed, replicas_trouble(context, replicas, &shortfall->pod));
}

static struct recovery
observe_recovery(const struct context *context)
{
	const struct progress *progress = context->progress;
	struct recovery recovery = { 0 };

	EACH (moved, &progress->moved) {
		struct replicas replicas = replicas_find(context, moved->workload, moved->uid);

		add_workload(context, &recovery, &replicas);
	}
	EACH (hosted, &progress->hosted) {
		if (!context->old || moved_find(&progress->moved, hosted->workload))
			continue;

		struct replicas replicas = replicas_find(context, hosted->workload, hosted->uid);

		if (has_left_undrained(context, &replicas))
			add_workload(context, &recovery, &replicas);
	}
	return recovery;
}

/* What a dead node took with it is not this window's doing, and may be beyond its mending. */
static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct recovery recovery = observe_recovery(context);
	bool lost = context->old && machine_is_dead(context->old) && !context->progress->moved.len;
	struct findings findings = { why };

	EACH (shortfall, &recovery.shortfalls) {
		if (!findings_add(&findings, lost ? DOUBTFUL : SETTLING, "%s", shortfall->text))
			continue;
		why->since_ms = context->progress->evicted_ms;
		why->node = shortfall->pod ? shortfall->pod->fact.node : NULL;
		why->pod = shortfall->pod ? shortfall->pod->fact.key : NULL;
	}
	if (!recovery.count)
		return because(why, MET, "none moved");
	return findings_end(&findings, MET, "%zu moved and recovered", recovery.count);
}

const char *
workloads_left_down(const struct context *context)
{
	struct recovery recovery = observe_recovery(context);
	struct reason why = { 0 };
	const char *text = NULL;

	if (recovery.count && !gate_need_all(context, gate_workloads.sources, &why))
		return pool_printf(context->pool, "not known (%s)", why.text);
	EACH (shortfall, &recovery.shortfalls)
		text = text ? pool_printf(context->pool, "%s; %s", text, shortfall->text) : shortfall->text;
	return text_cleaned(context->pool, text);
}

const struct gate gate_workloads = {
	.name = GATE_WORKLOADS,
	.help = "Each workload that left the node, whatever its owner, has as many ready pods as before.",
	.advice = "Fix what keeps the new pod from starting. If no node has room for it, add capacity or "
		  "roll back.",
	.pane = PANE_PODS,
	.scope = ON_CLUSTER,
	.sources = NEEDS(NODES) | NEEDS(PODS) | NEEDS(DEPLOYMENTS) | NEEDS(REPLICASETS) | NEEDS(STATEFULSETS),
	.timeout_ms = MINUTES(5),
	.check = check,
};
