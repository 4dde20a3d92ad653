/*
 * Holds a drain to the order that its forecast assumed. The order is pinned with the pods: each has its
 * wave, and one that leads also its owner and how many pods that had, as in "2 ReplicaSet/shop/web-5d9c 3".
 */
#include <limits.h>

#include "base/str.h"
#include "core/action.h"
#include "core/forecast/forecast.h"
#include "core/pods.h"

/* An owner's pods that have a node, or that the scheduler has found none for; or else all its live ones. */
static int
count_pods(const struct scene *scene, const char *owner_uid, bool ruled_on)
{
	int count = 0;

	EACH_FACT (struct pod, pod, feed_owned_by(scene_feed(scene, SOURCE_PODS), owner_uid))
		count += !pod->meta.deleting && !pod_is_finished(pod) && (!ruled_on || pod_is_ruled_on(pod));
	return count;
}

void
brief_waves(const struct job *job, struct brief *brief, const struct forecast *forecast)
{
	int waves = forecast_waves(forecast);

	if (waves == 1 || job->task->rolls_back)
		return;
	brief_line(brief, TONE_PLAIN, "Room is tight, so they go in %d waves, the hardest to place first.",
	           waves);
	EACH (prospect, &forecast->pods) {
		const struct pod *pod = prospect->pod;
		const char *entry = pool_printf(brief->pool, "%d", prospect->wave);

		if (prospect->leads)
			entry = pool_printf(brief->pool, "%s %s/%s/%s %d", entry, pod->meta.owner_kind,
			                    pod->meta.space, pod->meta.owner_name,
			                    count_pods(job->scene, pod->fact.owner, false));
		if (pairs_get(&brief->pods, pod->fact.key))
			pairs_add(brief->pool, &brief->waves, pod->fact.key, entry);
	}
}

/* `owner` is the rest of its entry. A StatefulSet's pod is made anew under the same name. */
static bool
is_replaced(const struct job *job, const char *key, const char *owner)
{
	const struct scene *scene = job->scene;
	const struct pod *pod = feed_get(scene_feed(scene, SOURCE_PODS), key);
	size_t len = strcspn(owner, " ");
	const struct workload *workload = workload_find(scene, pool_strn(scene->pool, owner, len));

	if (pod && !str_eq(pod->meta.uid, pairs_get(&job->task->pods, key)))
		return pod_is_ruled_on(pod);
	if (!workload || workload->meta.deleting)
		return true;
	return (!pod || pod->meta.deleting) && count_pods(scene, workload->meta.uid, true) >=
	                                               MIN(strtol(owner + len, NULL, 10), workload->desired);
}

struct wave
wave_open(const struct job *job)
{
	struct wave open = { INT_MAX };

	EACH (entry, &job->task->waves) {
		char *owner;
		long number = strtol(entry->value, &owner, 10);

		if (*owner && number < open.number && !is_replaced(job, entry->key, owner + 1))
			open = (struct wave){ number, entry->key };
	}
	return open;
}

bool
wave_has(const struct job *job, struct wave open, const struct pod *pod)
{
	return strtol(str_or(pairs_get(&job->task->waves, pod->fact.key), "0"), NULL, 10) <= open.number;
}
