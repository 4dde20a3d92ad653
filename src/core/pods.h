/* Questions about pods that gates, the drain and the panes share. */
#pragma once

#include "core/scene.h"

/* What a drain does with a pod, by kubectl's filters. */
struct drain_verdict {
	bool stays;     /* a live DaemonSet's, or a mirror pod */
	bool empty_dir; /* unfinished, and its emptyDir data would be lost */
	bool unmanaged; /* unfinished, and nothing would make it again: no owner, or a DaemonSet that is gone
	                 */
};

struct drain_verdict pod_drain_verdict(const struct scene *scene, const struct pod *pod);
bool pod_is_finished(const struct pod *pod);
bool pod_is_critical(const struct scene *scene, const struct pod *pod);
/* A running Job's, which the window has the drain wait for. */
bool pod_is_awaited(const struct scene *scene, const struct pod *pod);
/* It would be scheduled back onto a cordoned node. */
bool pod_tolerates_cordon(const struct pod *pod);
/* The first budget that selects it, or NULL. */
const struct budget *pod_budget(const struct scene *scene, const struct pod *pod);
/* "Deployment/shop/web", for the workload that keeps it running; NULL for a Job's pod or one without. */
const char *pod_workload_name(const struct scene *scene, const struct pod *pod);
/* By such a name; NULL if it is gone. */
const struct workload *workload_find(const struct scene *scene, const char *name);
/* Counted from its pods, since its own status lags behind an eviction. Terminating pods do not count. */
int workload_ready_pods(const struct scene *scene, const struct workload *workload);
/* One of its pods that is neither ready, finished nor terminating, or NULL. */
const struct pod *workload_unready_pod(const struct scene *scene, const struct workload *workload);
bool workload_is_critical(const struct scene *scene, const struct workload *workload);
/* The scene's replacement has evicted from its workload. */
bool pod_was_moved(const struct scene *scene, const struct pod *pod);
