#include "core/cluster/pods.h"

#include "base/str.h"
#include "core/cluster/rook.h"
#include "core/facts/labels.h"

#define STARTING_MS MINUTES(5)

/* Owners whose pods are not what their restartPolicy and scheduling suggest. */
static const struct {
	const char *kind;
	enum pod_role role;
} owner_roles[] = {
	{ "ReplicaSet", POD_REPLICA },
	{ "StatefulSet", POD_REPLICA },
	{ "Job", POD_BATCH },
	{ "DaemonSet", POD_OF_NODE },
	{ "Node", POD_OF_NODE },
	{ "VirtualMachineInstance", POD_REPLICA }, /* This is KubeVirt's. */
	{ "ShareManager", POD_REPLICA },           /* This and the next two are Longhorn's. */
	{ "InstanceManager", POD_OF_NODE },
	{ "BackingImageManager", POD_OF_NODE },
};

/* The node that its affinity or selector names as the only one for it, or NULL. */
static const char *
pod_named_node(const struct pod *pod)
{
	const struct terms *terms = &pod->scheduling.node_terms;

	for (size_t i = 0; terms->len == 1 && i < terms->at[0].len; i++) {
		const struct requirement *requirement = &terms->at[0].at[i];

		if ((requirement->on_name || str_eq(requirement->key, HOSTNAME_LABEL)) &&
		    requirement->match == MATCH_IN && requirement->values.len == 1)
			return requirement->values.at[0];
	}
	return pairs_get(&pod->scheduling.node_selector, HOSTNAME_LABEL);
}

enum pod_role
pod_role(const struct pod *pod)
{
	if (!pod->meta.owner_kind)
		return POD_OWNERLESS;
	if (rook_part(pod))
		return POD_OF_NODE;
	for (size_t i = 0; i < COUNT(owner_roles); i++) {
		if (str_eq(pod->meta.owner_kind, owner_roles[i].kind))
			return owner_roles[i].role;
	}
	if (pod->runs_once)
		return POD_BATCH;
	/* A pod with data of its own is a database that has been pinned, and no agent of the node. */
	return pod_named_node(pod) && !pod->claims.len ? POD_OF_NODE : POD_REPLICA;
}

bool
pod_is_canary(const struct pod *pod)
{
	return str_eq(pairs_get(&pod->meta.labels, "app.kubernetes.io/name"), CANARY_NAME);
}

bool
pod_is_finished(const struct pod *pod)
{
	return pod->phase == PHASE_SUCCEEDED || pod->phase == PHASE_FAILED;
}

bool
pod_is_unready(const struct pod *pod)
{
	return !pod->ready && !pod_is_finished(pod);
}

bool
pod_is_live(const struct pod *pod)
{
	return !pod->meta.deleting && !pod_is_finished(pod);
}

bool
pod_is_failing(const struct context *context, const struct pod *pod)
{
	int64_t since_ms = pod->ready_changed_ms ? pod->ready_changed_ms : pod->meta.created_ms;

	return !pod->ready &&
	       (str_ends(pod->trouble, "BackOff") || str_ends(pod->trouble, "Error") ||
	        str_starts(pod->trouble, "ErrImage") || str_eq(pod->trouble, "Unschedulable") ||
	        context->now_ms - since_ms > STARTING_MS);
}

struct drain_verdict
pod_drain_verdict(const struct context *context, const struct pod *pod)
{
	bool finished = pod_is_finished(pod);
	bool of_daemonset = !finished && str_eq(pod->meta.owner_kind, "DaemonSet");

	if (pod->mirror || (of_daemonset && feed_get_in(context_feed(context, SOURCE_DAEMONSETS),
	                                                pod->meta.space, pod->meta.owner_name)))
		return (struct drain_verdict){ .stays = true };
	return (struct drain_verdict){
		.empty_dir = !finished && pod->empty_dir,
		.unmanaged = !finished && (of_daemonset || !pod->meta.owner_kind),
	};
}

const struct workload *
pod_set(const struct context *context, const struct pod *pod)
{
	enum source source =
		str_eq(pod->meta.owner_kind, "ReplicaSet") ? SOURCE_REPLICASETS : SOURCE_STATEFULSETS;
	const struct workload *set =
		feed_get_in(context_feed(context, source), pod->meta.space, pod->meta.owner_name);

	return set && str_eq(set->meta.uid, pod->fact.owner) ? set : NULL;
}

bool
pod_is_pinned(const struct context *context, const struct pod *pod)
{
	const struct workload *set = pod_set(context, pod);

	return set && pod_is_live(pod) && str_eq(set->pinned_to, pod->fact.node);
}

/* Each pod of the Job that the same drain evicts counts as one more failure. */
const char *
pod_unretried(const struct context *context, const struct pod *pod)
{
	if (pod_role(pod) != POD_BATCH || !pod_is_live(pod))
		return NULL;

	const struct feed *jobs = context_feed(context, SOURCE_JOBS);
	const struct batch_job *job = feed_get_in(jobs, pod->meta.space, pod->meta.owner_name);
	int evicted = 0;

	if (!job || !str_eq(job->meta.uid, pod->fact.owner))
		return pool_printf(context->pool, "%s %s may not run it again%s", pod->meta.owner_kind,
		                   pod->meta.owner_name,
		                   jobs->state == FEED_FAILED ? " (Jobs cannot be read)" : "");
	EACH_FACT (struct pod, other, feed_owned_by(context_feed(context, SOURCE_PODS), pod->fact.owner))
		evicted += pod_is_live(other) && str_eq(other->fact.node, pod->fact.node);
	return evicted > job->retries
	               ? pool_printf(context->pool, "Job %s has no retry left, and fails for good",
	                             job->meta.name)
	               : NULL;
}

/* A CronJob names each Job after itself and the minute for which it was scheduled. */
static bool
is_of_cronjob(const struct pod *pod, const char *name)
{
	if (!str_eq(pod->meta.owner_kind, "Job") || !str_starts(pod->meta.owner_name, name))
		return false;

	const char *rest = pod->meta.owner_name + strlen(name);

	return *rest == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")];
}

static bool
is_critical(const struct context *context, const char *space, const char *name, const char *priority_class)
{
	if (str_eq(space, "kube-system") || str_starts(priority_class, "system-"))
		return true;
	EACH (entry, &context->window->critical) {
		const char *rest = str_starts(*entry, space) ? *entry + strlen(space) : NULL;

		if (rest && (!*rest || (*rest == '/' && str_eq(rest + 1, name))))
			return true;
	}
	return false;
}

bool
pod_is_critical(const struct context *context, const struct pod *pod)
{
	const struct workload *set = context->window->critical.len ? pod_set(context, pod) : NULL;

	EACH (entry, &context->window->critical) {
		const char *rest =
			str_starts(*entry, pod->meta.space) ? *entry + strlen(pod->meta.space) : "";

		if (*rest == '/' && is_of_cronjob(pod, rest + 1))
			return true;
	}
	return is_critical(context, pod->meta.space, pod->meta.name, pod->priority_class) ||
	       is_critical(context, pod->meta.space, pod->meta.owner_name, NULL) ||
	       (set && is_critical(context, pod->meta.space, set->meta.owner_name, NULL));
}

bool
workload_is_critical(const struct context *context, const struct workload *workload)
{
	return is_critical(context, workload->meta.space, workload->meta.name, workload->priority_class);
}

bool
pod_is_awaited(const struct context *context, const struct pod *pod)
{
	return context->window->drain.wait_for_jobs && pod->phase == PHASE_RUNNING && !pod->meta.deleting &&
	       pod_role(pod) == POD_BATCH;
}

bool
pod_tolerates_cordon(const struct pod *pod)
{
	static const struct taint cordon = { .key = "node.kubernetes.io/unschedulable",
		                             .effect = "NoSchedule" };

	return scheduling_tolerates(&pod->scheduling, &cordon);
}

const struct budget *
pod_budget(const struct context *context, const struct pod *pod)
{
	EACH_FACT (struct budget, budget,
	           feed_in_space(context_feed(context, SOURCE_BUDGETS), pod->meta.space)) {
		if (selector_matches(&budget->pods, &pod->meta.labels))
			return budget;
	}
	return NULL;
}

const struct claim *
pod_claim(const struct context *context, const struct pod *pod, const char *name)
{
	return feed_get_in(context_feed(context, SOURCE_CLAIMS), pod->meta.space, name);
}

const struct volume *
claim_volume(const struct context *context, const struct claim *claim)
{
	return claim && claim->volume ? feed_get(context_feed(context, SOURCE_VOLUMES), claim->volume) : NULL;
}

bool
claim_is_shareable(const struct claim *claim)
{
	return names_has(&claim->access_modes, "ReadWriteMany") ||
	       names_has(&claim->access_modes, "ReadOnlyMany");
}
