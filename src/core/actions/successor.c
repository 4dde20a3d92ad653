/*
 * A workload's last ready pod waits for a ready successor. This rests on the pods as they are, so it holds
 * where the forecast is wrong. Only an outage that the confirmation named is let through.
 */
#include "core/actions/successor.h"

#include "base/str.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/workloads.h"
#include "core/forecast/estimate.h"
#include "core/gates/gates.h"

static void
add_outage(const struct action_context *act, struct preview *preview, const struct pod *pod,
           const char *cause)
{
	struct replicas replicas = replicas_of(act->context, pod);
	int64_t ms = outage_estimate_ms(&preview->estimate, replicas.key);

	if (pairs_get(&preview->outages, replicas.name) || !pairs_get(&preview->pods, pod->fact.key))
		return;
	pairs_add(preview->pool, &preview->outages, replicas.name, cause);
	names_add(preview->pool, &preview->down, replicas.key);
	preview_line(preview, TONE_BAD, "Outage: %s is down %s, as %s.", replicas.key,
	             ms ? pool_printf(preview->pool, "for about %s", units_duration(ms).text)
	                : "until its successor is ready",
	             cause);
}

/* It may be ready by the time of its eviction, and would then wait for a successor that cannot come. */
static bool
is_only_pod_and_unready(const struct context *context, const struct pod *pod)
{
	if (pod_role(pod) != POD_REPLICA || !pod_is_live(pod) || pod_serves(context, pod))
		return false;

	struct replicas replicas = replicas_of(context, pod);

	return replicas_is_single(context, &replicas);
}

/*
 * The forecast refuses an outage that may not end, but no gate guards a rollback's drain. There such a pod
 * is kept, unless the old machine can come back only once this one has gone.
 */
static bool
is_acceptable(const struct action_context *act, const struct pod_forecast *pod_forecast)
{
	return !act->run->rolls_back || !pod_forecast->may_stay_down || act->context->replacement->takeover ||
	       gate_is_waived(act->context, &gate_workloads, NULL);
}

struct pairs
outages_ahead(const struct context *context, const struct forecast *forecast)
{
	struct pairs outages = { 0 };

	EACH (entry, &forecast->pods) {
		if (entry->drops ||
		    (entry->outcome != POD_STAYS && is_only_pod_and_unready(context, entry->pod)))
			pairs_set(context->pool, &outages, replicas_of(context, entry->pod).key,
			          str_or(entry->outage, "this is its only pod"));
	}
	return outages;
}

void
preview_outages(const struct action_context *act, struct preview *preview, const struct forecast *forecast)
{
	EACH (pod_forecast, &forecast->pods) {
		if (pod_forecast->drops && is_acceptable(act, pod_forecast))
			add_outage(act, preview, pod_forecast->pod, pod_forecast->outage);
		else if (is_only_pod_and_unready(act->context, pod_forecast->pod))
			add_outage(act, preview, pod_forecast->pod, "this is its only pod");
	}
	EACH (outage, &preview->estimate.outages) {
		bool named = !outage->service;

		EACH (whole, &preview->outages)
			named |= str_eq(strchr(whole->key, '/') + 1, outage->workload);
		if (named)
			continue;
		names_add(preview->pool, &preview->down,
		          pool_printf(preview->pool, "Service %s", outage->service));
		preview_line(preview, TONE_BAD, "Outage: Service %s has no ready endpoint %s.",
		             outage->service,
		             outage->ms ? pool_printf(preview->pool, "for about %s",
		                                      units_duration(outage->ms).text)
		                        : "until another pod takes it over");
	}
}

bool
pod_is_being_evicted(const struct action_context *act, const struct pod *pod)
{
	EACH (pending, &act->pending) {
		if (pending->effect.kind == EFFECT_EVICT && str_eq(pending->effect.uid, pod->meta.uid))
			return true;
	}
	return pod_eviction_is_sent(act->context, pod);
}

/* The time is the cluster's. A clock that is far off only costs the wait, and never prolongs it. */
bool
pod_is_steady(const struct context *context, const struct pod *pod, int64_t least_ms)
{
	bool crashed_lately = pod->restarts && context->now_ms - pod->restarted_ms < 10 * STEADY_MS;

	return llabs(context->now_ms - pod->ready_changed_ms) >=
	       MAX(least_ms, crashed_lately ? 10 * STEADY_MS : 0);
}

const char *
pod_awaits_successor(const struct action_context *act, const struct pod *pod)
{
	const struct context *context = act->context;
	const struct sent_effect *own = progress_last_sent(context->progress, EFFECT_EVICT, pod->meta.uid, 0);
	/* An eviction whose reply was lost is sent again, and so must wait like the first. */
	bool sent = own && (own->outcome == OUTCOME_PENDING || own->outcome == OUTCOME_DONE);
	const struct pod *blamed;

	if (pod_role(pod) != POD_REPLICA || !pod_serves(context, pod) || sent)
		return NULL;

	struct replicas replicas = replicas_of(context, pod);
	bool fresh = false;

	if (!replicas.desired || pairs_get(&act->run->outages, replicas.name))
		return NULL;
	EACH (other, &replicas.pods) {
		if (*other == pod || !pod_serves(context, *other) || pod_is_being_evicted(act, *other))
			continue;
		if (pod_is_steady(context, *other, STEADY_MS))
			return NULL;
		fresh = true;
	}
	return pool_printf(context->pool, "%s is the last ready pod of %s, and waits for a successor: %s",
	                   pod->meta.name, replicas.key,
	                   fresh ? "that has only just become ready"
	                         : replicas_trouble(context, &replicas, &blamed));
}

bool
pod_has_no_successor(const struct action_context *act, const struct pod *pod)
{
	struct replicas replicas = replicas_of(act->context, pod);

	return replicas.desired == 1 && replicas.pods.len == 1;
}
