/* Holds a drain to the order that its forecast assumed. That order is pinned with the pods. */
#include "core/actions/waves.h"

#include <limits.h>

#include "base/str.h"
#include "core/cluster/workloads.h"

/* The scheduler backs off for up to 10 s before it tries a pod again. */
#define RETRY_MS SECONDS(20)

enum milestone {
	CREATED,
	ATTEMPTED, /* The scheduler has given the pod a node, or has found none. */
	PLACED,
};

static bool
has_reached(const struct pod *pod, enum milestone milestone)
{
	return pod_is_live(pod) && (milestone == CREATED || pod->fact.node ||
	                            (milestone == ATTEMPTED && str_eq(pod->trouble, "Unschedulable")));
}

static int
count_pods(const struct context *context, const char *owner_uid, enum milestone milestone)
{
	int count = 0;

	EACH_FACT (struct pod, pod, feed_owned_by(context_feed(context, SOURCE_PODS), owner_uid))
		count += has_reached(pod, milestone);
	return count;
}

/*
 * The forecast leaves out a ReplicaSet's pod that is terminating, though its successor may still need its
 * room. So one that led the earlier try of this drain goes on leading, as wave 0.
 */
static void
keep_leaders(const struct action_context *act, struct preview *preview)
{
	const struct action_run *earlier = &act->context->progress->action_run;

	EACH (wave, &earlier->waves) {
		const struct pod *pod = feed_get(context_feed(act->context, SOURCE_PODS), wave->pod);

		if (wave->owner && pod && pod->meta.deleting && str_eq(pod->meta.owner_kind, "ReplicaSet") &&
		    pairs_get(&preview->pods, wave->pod))
			*list_add(preview->pool, &preview->waves) =
				(struct pod_wave){ wave->pod, 0, wave->owner, wave->owner_pods };
	}
}

void
preview_waves(const struct action_context *act, struct preview *preview, const struct forecast *forecast)
{
	int waves = forecast_waves(forecast);

	if (act->run->rolls_back)
		return;
	keep_leaders(act, preview);
	if (waves == 1 && !preview->waves.len)
		return;
	if (waves > 1)
		preview_line(preview, TONE_PLAIN,
		             "Room is tight, so they go in %d waves, the hardest to place first.", waves);
	EACH (pod_forecast, &forecast->pods) {
		const struct pod *pod = pod_forecast->pod;
		struct pod_wave wave = { pod->fact.key, pod_forecast->wave };

		if (pod_forecast->leads) {
			wave.owner = pool_printf(preview->pool, "%s/%s/%s", pod->meta.owner_kind,
			                         pod->meta.space, pod->meta.owner_name);
			wave.owner_pods =
				count_pods(act->context, pod->fact.owner, CREATED) + pod->meta.deleting;
		}
		if (pairs_get(&preview->pods, pod->fact.key))
			*list_add(preview->pool, &preview->waves) = wave;
	}
}

/*
 * A StatefulSet's pod is made anew under the same name. "No node" is not
 * final while the evicted pod still holds its zone or its volume, nor before the scheduler has tried again.
 */
static bool
leader_is_placed(const struct action_context *act, const struct pod_wave *leader)
{
	const struct context *context = act->context;
	const char *key = leader->pod;
	const struct pod *pod = feed_get(context_feed(context, SOURCE_PODS), key);
	const struct sent_effect *eviction = action_last_sent(act, EFFECT_EVICT, key);
	const struct workload *workload = workload_find(context, leader->owner);
	bool lingers = pod && str_eq(pod->meta.uid, pairs_get(&act->run->pods, key));
	bool retried = context->now_ms >= (eviction ? eviction->ended_ms : act->run->started_ms) + RETRY_MS;
	enum milestone enough = retried && !lingers ? ATTEMPTED : PLACED;

	if (pod && !lingers)
		return has_reached(pod, enough);
	if (!workload || workload->meta.deleting)
		return true;
	if (pod && !pod->meta.deleting)
		return eviction && eviction->outcome == OUTCOME_FAILED;
	return count_pods(context, workload->meta.uid, enough) >= MIN(leader->owner_pods, workload->desired);
}

struct wave
wave_open(const struct action_context *act)
{
	struct wave open = { INT_MAX };

	EACH (wave, &act->run->waves) {
		if (wave->owner && wave->number < open.number && !leader_is_placed(act, wave))
			open = (struct wave){ wave->number, wave->pod };
	}
	return open;
}

bool
wave_has(const struct action_context *act, struct wave open, const struct pod *pod)
{
	EACH (wave, &act->run->waves) {
		if (str_eq(wave->pod, pod->fact.key))
			return wave->number <= open.number;
	}
	return true;
}
