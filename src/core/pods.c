#include "core/pods.h"

#include "base/str.h"
#include "core/labels.h"

static const struct {
	const char *name;
	enum source source;
} kinds[] = {
	{ "Deployment", SOURCE_DEPLOYMENTS },
	{ "ReplicaSet", SOURCE_REPLICASETS },
	{ "StatefulSet", SOURCE_STATEFULSETS },
	{ "DaemonSet", SOURCE_DAEMONSETS },
};

bool
pod_is_finished(const struct pod *pod)
{
	return pod->phase == PHASE_SUCCEEDED || pod->phase == PHASE_FAILED;
}

struct drain_verdict
pod_drain_verdict(const struct scene *scene, const struct pod *pod)
{
	bool finished = pod_is_finished(pod);
	bool of_daemonset = !finished && str_eq(pod->meta.owner_kind, "DaemonSet");

	if (pod->mirror || (of_daemonset && feed_get_in(scene_feed(scene, SOURCE_DAEMONSETS), pod->meta.space,
	                                                pod->meta.owner_name)))
		return (struct drain_verdict){ .stays = true };
	return (struct drain_verdict){
		.empty_dir = !finished && pod->empty_dir,
		.unmanaged = !finished && (of_daemonset || !pod->meta.owner_kind),
	};
}

/* The object whose owner is the pod's workload: the ReplicaSet of a Deployment's pod, else the pod. */
static const struct meta *
last_owned(const struct scene *scene, const struct pod *pod)
{
	const struct workload *set = NULL;

	if (str_eq(pod->meta.owner_kind, "ReplicaSet"))
		set = feed_get_in(scene_feed(scene, SOURCE_REPLICASETS), pod->meta.space,
		                  pod->meta.owner_name);
	return set && str_eq(set->meta.owner_kind, "Deployment") ? &set->meta : &pod->meta;
}

static bool
is_critical(const struct scene *scene, const char *space, const char *name, const char *priority_class)
{
	if (str_eq(space, "kube-system") || str_starts(priority_class, "system-"))
		return true;
	EACH (entry, &scene->window->critical) {
		const char *rest = str_starts(*entry, space) ? *entry + strlen(space) : NULL;

		if (rest && (!*rest || (*rest == '/' && str_eq(rest + 1, name))))
			return true;
	}
	return false;
}

bool
pod_is_critical(const struct scene *scene, const struct pod *pod)
{
	return is_critical(scene, pod->meta.space, pod->meta.name, pod->priority_class) ||
	       (scene->window->critical.len &&
	        is_critical(scene, pod->meta.space, last_owned(scene, pod)->owner_name, NULL));
}

bool
workload_is_critical(const struct scene *scene, const struct workload *workload)
{
	return is_critical(scene, workload->meta.space, workload->meta.name, workload->priority_class);
}

bool
pod_is_awaited(const struct scene *scene, const struct pod *pod)
{
	return scene->window->drain.wait_for_jobs && pod->phase == PHASE_RUNNING && !pod->meta.deleting &&
	       str_eq(pod->meta.owner_kind, "Job");
}

bool
pod_tolerates_cordon(const struct pod *pod)
{
	static const struct taint cordon = { .key = "node.kubernetes.io/unschedulable",
		                             .effect = "NoSchedule" };

	return placement_tolerates(&pod->placement, &cordon);
}

const struct budget *
pod_budget(const struct scene *scene, const struct pod *pod)
{
	EACH_FACT (struct budget, budget, feed_in_space(scene_feed(scene, SOURCE_BUDGETS), pod->meta.space)) {
		if (selector_matches(&budget->pods, &pod->meta.labels))
			return budget;
	}
	return NULL;
}

const char *
pod_workload_name(const struct scene *scene, const struct pod *pod)
{
	const struct meta *owned = last_owned(scene, pod);

	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (str_eq(owned->owner_kind, kinds[i].name))
			return pool_printf(scene->pool, "%s/%s/%s", kinds[i].name, owned->space,
			                   owned->owner_name);
	}
	return NULL;
}

bool
pod_was_moved(const struct scene *scene, const struct pod *pod)
{
	const char *name = scene->progress->moved.len ? pod_workload_name(scene, pod) : NULL;

	EACH (moved, &scene->progress->moved) {
		if (str_eq(moved->workload, name))
			return true;
	}
	return false;
}

const struct workload *
workload_find(const struct scene *scene, const char *name)
{
	for (size_t i = 0; i < COUNT(kinds); i++) {
		size_t len = strlen(kinds[i].name);

		if (str_starts(name, kinds[i].name) && name[len] == '/')
			return feed_get(scene_feed(scene, kinds[i].source), name + len + 1);
	}
	return NULL;
}

/* Counts the ready pods under an owner and its ReplicaSets, and keeps an unready one, a placed one first. */
static int
survey(const struct scene *scene, const char *uid, bool through_sets, const struct pod **unready)
{
	int ready = 0;

	EACH_FACT (struct pod, pod, feed_owned_by(scene_feed(scene, SOURCE_PODS), uid)) {
		if (pod->meta.deleting || pod_is_finished(pod))
			continue;
		if (pod->ready)
			ready++;
		else if (!*unready || (!(*unready)->fact.node && pod->fact.node))
			*unready = pod;
	}
	if (through_sets) {
		EACH_FACT (struct workload, set, feed_owned_by(scene_feed(scene, SOURCE_REPLICASETS), uid))
			ready += survey(scene, set->meta.uid, false, unready);
	}
	return ready;
}

int
workload_ready_pods(const struct scene *scene, const struct workload *workload)
{
	const struct pod *unready = NULL;

	return survey(scene, workload->meta.uid, true, &unready);
}

const struct pod *
workload_unready_pod(const struct scene *scene, const struct workload *workload)
{
	const struct pod *unready = NULL;

	survey(scene, workload->meta.uid, true, &unready);
	return unready;
}
