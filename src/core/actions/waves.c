/*
 * Holds a drain to the order that its forecast assumed. The order is pinned with the pods: each has its
 * wave, and one that leads also its owner and how many pods that had, as in "2 ReplicaSet/shop/web-5d9c 3".
 */
#include <limits.h>

#include "base/str.h"
#include "core/action.h"
#include "core/forecast/forecast.h"
#include "core/workloads.h"

/* The scheduler backs off for up to 10 s before it tries a pod again. */
#define RETRY_MS SECONDS(20)

enum milestone {
	MADE,
	RULED_ON, /* the scheduler has given it a node, or has found none */
	PLACED,
};

static bool
has_come(const struct pod *pod, enum milestone far)
{
	return pod_is_live(pod) &&
	       (far == MADE || pod->fact.node || (far == RULED_ON && str_eq(pod->trouble, "Unschedulable")));
}

static int
count_pods(const struct scene *scene, const char *owner_uid, enum milestone far)
{
	int count = 0;

	EACH_FACT (struct pod, pod, feed_owned_by(scene_feed(scene, SOURCE_PODS), owner_uid))
		count += has_come(pod, far);
	return count;
}

/*
 * The forecast leaves out a ReplicaSet's pod that is terminating, though its successor may still need its
 * room. So one that led the earlier try of this drain goes on leading, as wave 0.
 */
static void
keep_leaders(const struct job *job, struct brief *brief)
{
	const struct task *earlier = &job->scene->progress->task;

	EACH (entry, &earlier->waves) {
		const struct pod *pod = feed_get(scene_feed(job->scene, SOURCE_PODS), entry->key);
		const char *owner = strchr(entry->value, ' ');

		if (owner && pod && pod->meta.deleting && str_eq(pod->meta.owner_kind, "ReplicaSet") &&
		    pairs_get(&brief->pods, entry->key))
			pairs_add(brief->pool, &brief->waves, entry->key,
			          pool_printf(brief->pool, "0%s", owner));
	}
}

void
brief_waves(const struct job *job, struct brief *brief, const struct forecast *forecast)
{
	int waves = forecast_waves(forecast);

	if (job->task->rolls_back)
		return;
	keep_leaders(job, brief);
	if (waves == 1 && !brief->waves.len)
		return;
	if (waves > 1)
		brief_line(brief, TONE_PLAIN,
		           "Room is tight, so they go in %d waves, the hardest to place first.", waves);
	EACH (prospect, &forecast->pods) {
		const struct pod *pod = prospect->pod;
		const char *entry = pool_printf(brief->pool, "%d", prospect->wave);

		if (prospect->leads)
			entry = pool_printf(brief->pool, "%s %s/%s/%s %d", entry, pod->meta.owner_kind,
			                    pod->meta.space, pod->meta.owner_name,
			                    count_pods(job->scene, pod->fact.owner, MADE) +
			                            pod->meta.deleting);
		if (pairs_get(&brief->pods, pod->fact.key))
			pairs_add(brief->pool, &brief->waves, pod->fact.key, entry);
	}
}

/*
 * `owner` is the rest of its entry. A StatefulSet's pod is made anew under the same name. "No node" is not
 * final while the evicted pod still holds its zone or its volume, nor before the scheduler has tried again.
 */
static bool
is_settled(const struct job *job, const char *key, const char *owner)
{
	const struct scene *scene = job->scene;
	const struct pod *pod = feed_get(scene_feed(scene, SOURCE_PODS), key);
	const struct attempt *eviction = job_attempt(job, EFFECT_EVICT, key);
	size_t len = strcspn(owner, " ");
	const struct workload *workload = workload_find(scene, pool_strn(scene->pool, owner, len));
	bool lingers = pod && str_eq(pod->meta.uid, pairs_get(&job->task->pods, key));
	bool retried = scene->now_ms >= (eviction ? eviction->ended_ms : job->task->started_ms) + RETRY_MS;
	enum milestone enough = retried && !lingers ? RULED_ON : PLACED;

	if (pod && !lingers)
		return has_come(pod, enough);
	if (!workload || workload->meta.deleting)
		return true;
	if (pod && !pod->meta.deleting)
		return eviction && eviction->outcome == OUTCOME_FAILED;
	return count_pods(scene, workload->meta.uid, enough) >=
	       MIN(strtol(owner + len, NULL, 10), workload->desired);
}

struct wave
wave_open(const struct job *job)
{
	struct wave open = { INT_MAX };

	EACH (entry, &job->task->waves) {
		char *owner;
		long number = strtol(entry->value, &owner, 10);

		if (*owner && number < open.number && !is_settled(job, entry->key, owner + 1))
			open = (struct wave){ number, entry->key };
	}
	return open;
}

bool
wave_has(const struct job *job, struct wave open, const struct pod *pod)
{
	return strtol(str_or(pairs_get(&job->task->waves, pod->fact.key), "0"), NULL, 10) <= open.number;
}
