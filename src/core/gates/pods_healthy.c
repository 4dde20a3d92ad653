#include "base/str.h"
#include "core/cluster/pod_health.h"
#include "core/cluster/reboot.h"
#include "core/cluster/rook.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

/* How long a crash loop takes to come to this many restarts and wait out the next backoff. */
static int64_t
loop_span_ms(int restarts)
{
	int64_t span_ms = 0, backoff_ms = SECONDS(10);

	for (; restarts >= 0 && backoff_ms < BACKOFF_MAX_MS; restarts--, backoff_ms *= 2)
		span_ms += backoff_ms + RECOVERED_MS;
	return span_ms + ((int64_t)restarts + 1) * (BACKOFF_MAX_MS + RECOVERED_MS);
}

/* Returns 0 where the facts cannot tell, which leaves it to the evaluator's own clock. */
static int64_t
unhealthy_since_ms(const struct context *context, const struct pod *pod)
{
	if (!pod_is_looping(context, pod))
		return pod->ready_changed_ms ? pod->ready_changed_ms : pod->meta.created_ms;
	if (context->now_ms - pod->meta.created_ms <= loop_span_ms(pod->restarts))
		return pod->meta.created_ms;
	/* Each Ready moment moves the condition's time, so that counts only if it outlasted a restart. */
	return !pod->ready && pod->ready_changed_ms < pod->restarted_ms - RECOVERED_MS ? pod->ready_changed_ms
	                                                                               : 0;
}

/* A DaemonSet's pod names its node before it is scheduled. */
static const char *
node_of(const struct pod *pod)
{
	if (pod->fact.node)
		return pod->fact.node;
	EACH (term, &pod->scheduling.node_terms) {
		EACH (requirement, term) {
			if (requirement->on_name && requirement->match == MATCH_IN &&
			    requirement->values.len == 1)
				return requirement->values.at[0];
		}
	}
	return NULL;
}

/* A rollout or a CronJob starts pods all night. Only a critical replica is waited for while it starts. */
static bool
is_ordinary_start(const struct context *context, const struct pod *pod)
{
	return !pod_is_troubled(context, pod) &&
	       (pod_role(pod) == POD_BATCH || !pod_is_critical(context, pod));
}

static const struct machine *
machine_of(const struct context *context, const char *node)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (str_eq(machine->target.name, node))
			return context_machine_named(context, node);
	}
	return NULL;
}

/* This is what the window's dead nodes account for. */
struct dead_nodes {
	bool any;
	bool room;    /* A successor has yet to join, so pods may find no node. */
	bool volumes; /* A dead Node remains, and holds its volumes. */
};

static struct dead_nodes
find_dead_nodes(const struct context *context)
{
	struct dead_nodes dead = { 0 };

	EACH_WINDOW_MACHINE (machine, context) {
		const struct machine *old =
			machine_is_old(machine) ? machine : machine_predecessor(context, machine);

		if (!old || !machine_is_dead(old) || machine->progress->state == PROGRESS_FINISHED)
			continue;
		dead.any = true;
		dead.volumes |= old->node != NULL;
		if (machine_is_new(machine) || !machine->progress->replacement->successor.name)
			dead.room |= machine_is_old(machine) || !machine_serves(machine) ||
			             !machine_is_ready(machine);
	}
	return dead;
}

struct fault {
	const struct pod *pod;
	const char *node;
	enum verdict verdict; /* MET means that the fault does not count. */
	int64_t since_ms;
};

static struct fault
fault_of(const struct context *context, const struct pod *pod, const struct dead_nodes *dead)
{
	struct fault fault = { pod, node_of(pod), DOUBTFUL, unhealthy_since_ms(context, pod) };
	const struct machine *machine = machine_of(context, fault.node);
	const struct node *node = feed_get(context_feed(context, SOURCE_NODES), fault.node);
	bool unscheduled = !fault.node, unmounted = pod->phase == PHASE_PENDING && pod->claims.len;

	if ((fault.node && !node) || (machine && !machine_serves(machine))) {
		fault.verdict = node && machine_is_dead(machine) ? DOUBTFUL : MET;
		return fault;
	}
	/* Whether Ceph can do without a daemon is for storage-redundancy to say. */
	if (rook_is_without_node(context, pod)) {
		fault.verdict = rook_is_daemon(pod) ? DOUBTFUL : MET;
		return fault;
	}
	if (!pod_is_critical(context, pod) || (unscheduled && dead->room) || (unmounted && dead->volumes))
		return fault;
	if (node && node->ready != ANSWER_YES && (!machine || machine->side == SIDE_NONE) &&
	    (pod->mirror || str_eq(pod->meta.owner_kind, "DaemonSet")))
		return fault;
	fault.verdict = pod_was_moved(context, pod) ? SETTLING : UNMET;
	/* The time for which a dead or cordoned node explained it does not count against it. */
	if ((dead->any && (unscheduled || unmounted)) || (unscheduled && rook_part(pod)))
		fault.since_ms = 0;
	if (machine && fault.since_ms)
		fault.since_ms = MAX(fault.since_ms, machine_grace_ms(context, machine));
	return fault;
}

static bool
is_older(const struct fault *a, const struct fault *b)
{
	return a->since_ms && (!b->since_ms || a->since_ms < b->since_ms);
}

/* Nothing replaces or updates a released pod, so one that no drain is about to evict must not be forgotten.
 */
static enum verdict
name_leftovers(const struct context *context, const struct pod *pod, int count, struct reason *why)
{
	why->node = pod->fact.node;
	why->pod = pod->fact.key;
	return because(why, DOUBTFUL,
	               "%s%s is left outside its ReplicaSet by a surge of the window %s: drain %s, or label "
	               "it %s=%s",
	               pod->fact.key,
	               count > 1 ? pool_printf(context->pool, ", with %d more,", count - 1) : "",
	               pod->released->window, str_or(pod->fact.node, "its node"), TEMPLATE_HASH_LABEL,
	               pod->released->hash);
}

static bool
is_leftover(const struct context *context, const struct pod *pod)
{
	const struct progress *active = pod->released ? run_active(context->run) : NULL;

	return pod->released && pod_is_live(pod) &&
	       !(active && action_is_running(&active->action_run) &&
	         pairs_get(&active->action_run.pods, pod->fact.key));
}

static const char *
fault_text(const struct context *context, const struct fault *fault)
{
	bool timed = fault->since_ms && fault->since_ms < context->now_ms;

	return pool_printf(
		context->pool, "%s %s%s%s", fault->pod->fact.key,
		fault->pod->ready ? "keeps restarting" : str_or(fault->pod->trouble, "is not ready"),
		timed ? " for " : "", timed ? units_duration(context->now_ms - fault->since_ms).text : "");
}

static enum verdict
check_pods(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct dead_nodes dead = find_dead_nodes(context);
	struct fault worst = { .verdict = MET };
	const struct pod *leftover = NULL;
	LIST(struct fault) faults = { 0 };
	int ready = 0, leftovers = 0;

	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		if (is_leftover(context, pod)) {
			leftover = pod;
			leftovers++;
		}
		if (pod->ready && !pod_is_looping(context, pod)) {
			ready++;
			continue;
		}
		if (!pod_is_live(pod) || is_ordinary_start(context, pod) || pod_is_canary(pod) ||
		    pod_waits_for_node(context, pod))
			continue;

		struct fault fault = fault_of(context, pod, &dead);

		if (fault.verdict == MET || fault.verdict < worst.verdict)
			continue;
		*list_add(context->pool, &faults) = fault;
		if (fault.verdict != worst.verdict || is_older(&fault, &worst))
			worst = fault;
	}
	if (leftover && worst.verdict <= DOUBTFUL)
		return name_leftovers(context, leftover, leftovers, why);
	if (!worst.pod)
		return because(why, MET, "%d ready", ready);
	because(why, worst.verdict, "%s", fault_text(context, &worst));
	EACH (fault, &faults) {
		if (fault->verdict == worst.verdict && fault->pod != worst.pod)
			reason_add(why, why->unlisted ? "" : fault_text(context, fault));
	}
	why->node = worst.node;
	why->pod = worst.pod->fact.key;
	why->since_ms = worst.since_ms;
	return worst.verdict;
}

const struct gate gate_pods_healthy = {
	.name = "pods-healthy",
	.help = "Every critical pod is ready. Other unready pods warn.",
	.advice = "Read the pod's events and log, and fix it. Waive the gate if the fault has nothing to do "
		  "with the window.",
	.pane = PANE_PODS,
	.scope = ON_CLUSTER,
	.sources = NEEDS(NODES) | NEEDS(PODS) | NEEDS(REPLICASETS),
	.timeout_ms = MINUTES(5),
	.check = check_pods,
};
