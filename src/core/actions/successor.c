/*
 * A workload's last ready pod waits for a ready successor. This rests on the pods as they are, so it holds
 * where the forecast is wrong. Only an outage that the confirmation named is let through.
 */
#include "base/str.h"
#include "core/action.h"
#include "core/doubt.h"
#include "core/forecast/forecast.h"
#include "core/workloads.h"

/* A container without a probe is Ready until it first crashes, and proxies need a moment to follow. */
#define STEADY_MS SECONDS(3)
#define WATCH_LAG_MS SECONDS(5)

static void
add_outage(const struct job *job, struct brief *brief, const struct pod *pod, const char *cause)
{
	struct replicas replicas = replicas_of(job->scene, pod);

	if (pairs_get(&brief->outages, replicas.name) || !pairs_get(&brief->pods, pod->fact.key))
		return;
	pairs_add(brief->pool, &brief->outages, replicas.name, cause);
	brief_line(brief, TONE_BAD, "Outage: %s is down until its successor is ready, as %s.", replicas.key,
	           cause);
}

/* It may be ready by the time of its eviction, and would then wait for a successor that cannot come. */
static bool
is_only_pod_and_unready(const struct scene *scene, const struct pod *pod)
{
	if (pod_role(pod) != POD_REPLICA || !pod_is_live(pod) || pod->ready)
		return false;

	struct replicas replicas = replicas_of(scene, pod);

	return replicas_is_single(scene, &replicas);
}

/*
 * The forecast refuses an outage that may not end, but no gate guards a rollback's drain. There such a pod
 * is kept, unless the old machine can come back only once this one has gone.
 */
static bool
is_acceptable(const struct job *job, const struct prospect *prospect)
{
	return !job->task->rolls_back || !prospect->may_stay_down || job->scene->replacement->takeover ||
	       judge_waived(job->scene, &gate_workloads, NULL);
}

void
brief_outages(const struct job *job, struct brief *brief, const struct forecast *forecast)
{
	EACH (prospect, &forecast->pods) {
		if (prospect->drops && is_acceptable(job, prospect))
			add_outage(job, brief, prospect->pod, prospect->outage);
		else if (is_only_pod_and_unready(job->scene, prospect->pod))
			add_outage(job, brief, prospect->pod, "this is its only pod");
	}
}

/* The pod's latest eviction, by whichever task; or NULL. */
static const struct attempt *
eviction_of(const struct job *job, const struct pod *pod)
{
	return progress_last_attempt(job->scene->progress, EFFECT_EVICT, pod->meta.uid, 0);
}

/* The watch shows an eviction only some time after it was sent. One that never shows has not arrived. */
static bool
is_being_evicted(const struct job *job, const struct pod *pod)
{
	const struct attempt *last = eviction_of(job, pod);

	EACH (order, &job->orders) {
		if (str_eq(order->effect.uid, pod->meta.uid))
			return true;
	}
	if (last && last->outcome == OUTCOME_UNKNOWN)
		return scene_feed(job->scene, SOURCE_PODS)->seen_ms < doubt_ends_ms(last) + WATCH_LAG_MS;
	return last && doubt_may_have_landed(last);
}

/* The time is the cluster's. A clock that is far off only costs the wait, and never prolongs it. */
static bool
is_steady(const struct scene *scene, const struct pod *pod)
{
	bool crashed_lately = pod->restarts && scene->now_ms - pod->restarted_ms < 10 * STEADY_MS;

	return llabs(scene->now_ms - pod->ready_changed_ms) >= (crashed_lately ? 10 * STEADY_MS : STEADY_MS);
}

const char *
pod_awaits_successor(const struct job *job, const struct pod *pod)
{
	const struct scene *scene = job->scene;
	const struct attempt *own = eviction_of(job, pod);
	/* An eviction whose reply was lost is sent again, and so must wait like the first. */
	bool sent = own && (own->outcome == OUTCOME_PENDING || own->outcome == OUTCOME_DONE);
	const struct pod *blamed;

	if (pod_role(pod) != POD_REPLICA || !pod_serves(scene, pod) || sent)
		return NULL;

	struct replicas replicas = replicas_of(scene, pod);
	bool fresh = false;

	if (!replicas.desired || pairs_get(&job->task->outages, replicas.name))
		return NULL;
	EACH (other, &replicas.pods) {
		if (*other == pod || !pod_serves(scene, *other) || is_being_evicted(job, *other))
			continue;
		if (is_steady(scene, *other))
			return NULL;
		fresh = true;
	}
	return pool_printf(scene->pool, "%s is the last ready pod of %s, and waits for a successor: %s",
	                   pod->meta.name, replicas.key,
	                   fresh ? "that has only just become ready"
	                         : replicas_trouble(scene, &replicas, &blamed));
}

bool
pod_has_no_successor(const struct job *job, const struct pod *pod)
{
	struct replicas replicas = replicas_of(job->scene, pod);

	return replicas.desired == 1 && replicas.pods.len == 1;
}
