#include "core/actions/surge.h"

#include "core/actions/successor.h"
#include "core/cluster/in_flight.h"
#include "core/cluster/services.h"
#include "core/cluster/surge.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "core/gates/gates.h"

#define RETRY_MS SECONDS(2)

void
preview_surges(struct preview *preview, const struct forecast *forecast)
{
	EACH (entry, &forecast->pods) {
		if (pairs_get(&preview->pods, entry->pod->fact.key))
			pairs_add(preview->pool, &preview->surges, entry->pod->fact.key, entry->surge);
	}
}

static const struct sent_effect *
last_sent(const struct context *context, enum effect_kind kind, const struct pod *pod)
{
	return progress_last_sent(context->progress, kind, pod->meta.uid, 0);
}

/* Returns the pod's latest restoration, unless it has been released again since. */
static const struct sent_effect *
restoration(const struct context *context, const struct pod *pod)
{
	const struct sent_effect *restored = last_sent(context, EFFECT_RESTORE_POD, pod),
				 *released = last_sent(context, EFFECT_RELEASE_POD, pod);

	return restored && released && restored->id > released->id ? restored : NULL;
}

/* Returns why a ready pod cannot take the released one's place yet, or NULL. */
static const char *
not_serving_yet(const struct context *context, const struct pod *pod, const struct pod *released)
{
	const struct workload *deployment = pod_deployment(context, pod);
	struct services services = pod_services(context, released);
	struct reason why = { 0 };

	if (!pod_is_steady(context, pod, deployment ? deployment->min_ready_ms : 0))
		return "it has only just become ready";
	if (!gate_need_all(context, NEEDS(SERVICES) | NEEDS(SLICES), &why))
		return pool_str(context->pool, why.text);
	EACH (service, &services) {
		if (selector_matches(&(*service)->pods, &pod->meta.labels) &&
		    !service_has_endpoint(context, (*service)->fact.key, pod))
			return pool_printf(context->pool, "Service %s does not list it yet",
			                   (*service)->fact.key);
	}
	return NULL;
}

/*
 * Returns why the workload would fall short without the released pod, or NULL. Replicas cannot be told apart,
 * so any successor will do. `*blamed` is the pod at fault, or NULL.
 */
static const char *
shortfall(const struct action_context *act, const struct pod *pod, const struct pod **blamed)
{
	const struct context *context = act->context;
	struct replicas replicas = replicas_of(context, pod);
	int missing = MAX(replicas_needed(context, &replicas), replicas.desired > 0);
	const char *why = NULL;

	*blamed = NULL;
	EACH (other, &replicas.pods) {
		if (*other == pod || !pod_serves(context, *other) || pod_is_being_evicted(act, *other))
			continue;

		const char *not_yet = (*other)->released ? NULL : not_serving_yet(context, *other, pod);

		missing -= !not_yet;
		why = str_or(why, not_yet);
	}
	return missing <= 0 ? NULL : why ? why : replicas_trouble(context, &replicas, blamed);
}

static int64_t
timeout_ms(const struct context *context)
{
	return context_timeout_ms(context, gate_workloads.name, gate_workloads.timeout_ms);
}

/* A resumed drain gives the successor its whole time again. */
static bool
is_overdue(const struct action_context *act, const struct pod *pod)
{
	const struct sent_effect *released = last_sent(act->context, EFFECT_RELEASE_POD, pod);

	return act->context->now_ms >=
	       MAX(released ? released->sent_ms : 0, act->run->started_ms) + timeout_ms(act->context);
}

/* Without the right to a dry run, a full quota shows only once the ReplicaSet has tried. */
static bool
is_out_of_quota(const struct context *context, const struct pod *pod)
{
	const struct workload *set = pod_set(context, pod);

	return set && set->failure && strstr(set->failure, "exceeded quota");
}

/* A waiver helps only a pod that this replacement can put back first. */
static enum action_result
give_up(struct action_context *act, const struct pod *pod, const char *why)
{
	const struct context *context = act->context;
	const struct workload *set = pod_set(context, pod);
	const char *way = last_sent(context, EFFECT_RELEASE_POD, pod) && set && set->desired
	                          ? pool_printf(context->pool, "waive %s to evict it without a surge",
	                                        act->run->rolls_back ? GATE_WORKLOADS : GATE_DRAIN_FORECAST)
	                          : "delete the pod by hand";

	return action_fail(act, "the surge of %s has failed: %s. The pod runs on; fix that, or %s",
	                   pod->fact.key, why, way);
}

static enum action_result
await_successor(struct action_context *act, const struct pod *pod)
{
	const struct pod *blamed;
	const char *why = pod_eviction_is_sent(act->context, pod) ? NULL : shortfall(act, pod, &blamed);

	if (!why)
		return RESULT_DONE;
	if (is_out_of_quota(act->context, pod))
		return give_up(act, pod, why);
	if (is_overdue(act, pod))
		return give_up(act, pod,
		               pool_printf(act->context->pool, "no successor served within %s (%s)",
		                           units_duration(timeout_ms(act->context)).text, why));
	return action_wait(act, "surge of %s, whose successor must serve first: %s", pod->fact.key, why);
}

static bool
is_surging(const struct action_context *act, const struct pod *pod)
{
	const struct sent_effect *released = last_sent(act->context, EFFECT_RELEASE_POD, pod);

	EACH (pending, &act->pending) {
		if (pending->effect.kind == EFFECT_RELEASE_POD && str_eq(pending->effect.uid, pod->meta.uid))
			return true;
	}
	return pod_is_live(pod) && !pod_is_being_evicted(act, pod) &&
	       (pod->released ||
	        (released && sent_may_have_landed(released) && !restoration(act->context, pod)));
}

static bool
has_room_in_max_surge(const struct action_context *act, const struct pod *pod)
{
	int room = deployment_max_surge(pod_deployment(act->context, pod));

	EACH_FACT (struct pod, other, feed_owned_by(context_feed(act->context, SOURCE_PODS), pod->fact.owner))
		room -= other != pod && str_eq(other->fact.node, pod->fact.node) && is_surging(act, other);
	return room > 0;
}

static enum action_result
release(struct action_context *act, const struct pod *pod)
{
	const struct context *context = act->context;
	const struct sent_effect *last = action_last_sent(act, EFFECT_RELEASE_POD, pod->fact.key);
	struct effect effect = { .kind = EFFECT_RELEASE_POD, .object = pod->fact.key, .uid = pod->meta.uid };

	if (sent_ended(last, OUTCOME_FAILED))
		return give_up(act, pod, last->text);
	if (!has_room_in_max_surge(act, pod))
		return action_wait(act, "%s waits for room within maxSurge", pod->fact.key);
	pairs_add(context->pool, &effect.values, "annotation",
	          pool_printf(context->pool, "%s %s %s %s", pairs_get(&pod->meta.labels, TEMPLATE_HASH_LABEL),
	                      pod->meta.owner_name, pod->fact.owner, str_or(context->window->name, "-")));
	if (restoration(context, pod))
		action_queue(act, effect, NULL);
	else
		action_send(act, effect, NULL);
	return action_wait(act, "surge of %s", pod->fact.key);
}

enum action_result
surge_next(struct action_context *act, const struct pod *pod)
{
	const struct context *context = act->context;

	/* Its ReplicaSet is about to delete one pod, and may pick the very one that looks like a successor.
	 */
	if (pod_change_may_lag(context, restoration(context, pod)))
		return action_wait(act, "%s is going back to its ReplicaSet", pod->fact.key);
	if (pod->released)
		return await_successor(act, pod);
	if (!pairs_get(&act->run->surges, pod->fact.key) || pod_eviction_is_sent(context, pod))
		return RESULT_DONE;

	struct surge_obstacle obstacle = surge_obstacle(context, pod);

	if (obstacle.unread)
		return action_wait(act, "%s", obstacle.text);
	if (!obstacle.text && pod_serves(context, pod))
		return release(act, pod);
	return pod_change_may_lag(context, last_sent(context, EFFECT_RELEASE_POD, pod))
	               ? action_wait(act, "surge of %s", pod->fact.key)
	               : RESULT_DONE;
}

/*
 * With its label back, the ReplicaSet has a pod too many and deletes an unready one first. But a set that a
 * rollout has emptied would delete the pod itself, whether or not anything else serves.
 */
static void
restore(struct action_context *act, const struct pod *pod)
{
	const struct context *context = act->context;
	const struct workload *set = pod_set(context, pod);
	const struct pod *blamed;
	const char *lack = shortfall(act, pod, &blamed);
	bool failed = lack && (is_overdue(act, pod) || is_out_of_quota(context, pod) ||
	                       (blamed && pod_is_failing(context, blamed)));
	struct effect effect = { .kind = EFFECT_RESTORE_POD, .object = pod->fact.key, .uid = pod->meta.uid };

	pairs_add(context->pool, &effect.values, "hash",
	          pod->released ? pod->released->hash : pairs_get(&pod->meta.labels, TEMPLATE_HASH_LABEL));
	if (set && (set->desired || !lack) && effect.values.len)
		action_queue(act, effect, failed ? SURGE_FAILED : NULL);
}

/* A release whose reply was lost may land even after the pod has been restored. Any other is not ours. */
static bool
is_released_again(const struct context *context, const struct pod *pod)
{
	bool lost = false;

	EACH (sent, &context->progress->sent_effects)
		lost |= sent->kind == EFFECT_RELEASE_POD && sent->outcome == OUTCOME_UNKNOWN &&
		        str_eq(sent->uid, pod->meta.uid);
	return lost && pod->released;
}

static bool
is_due_again(const struct context *context, const struct pod *pod, const struct sent_effect *last)
{
	if (last->outcome == OUTCOME_DONE)
		return is_released_again(context, pod) && !pod_change_may_lag(context, last);
	return (last->outcome == OUTCOME_NOT_NOW || last->outcome == OUTCOME_UNKNOWN) &&
	       context->now_ms >= last->ended_ms + RETRY_MS;
}

struct released_pods {
	const struct pod **at;
	size_t len;
};

/* Returns the live pods that the replacement has ever released, unless another window has since. */
static struct released_pods
released_pods(const struct context *context)
{
	struct released_pods pods = { 0 };

	EACH (sent, &context->progress->sent_effects) {
		const struct pod *pod = sent->kind == EFFECT_RELEASE_POD && sent_may_have_landed(sent)
		                                ? feed_get(context_feed(context, SOURCE_PODS), sent->object)
		                                : NULL;

		EACH (known, &pods)
			pod = *known == pod ? NULL : pod;
		if (pod && str_eq(pod->meta.uid, sent->uid) && pod_is_live(pod) &&
		    (!pod->released || str_eq(pod->released->window, str_or(context->window->name, "-"))))
			*list_add(context->pool, &pods) = pod;
	}
	return pods;
}

bool
surges_undo(struct action_context *act)
{
	const struct context *context = act->context;
	struct released_pods pods = released_pods(context);
	bool unsettled = false;

	EACH (each, &pods) {
		const struct pod *pod = *each;
		const struct sent_effect *last = restoration(context, pod);
		bool in_flight = last_sent(context, EFFECT_RELEASE_POD, pod)->outcome == OUTCOME_PENDING ||
		                 pod_eviction_is_sent(context, pod);

		if (!in_flight && feed_fresh(context_feed(context, SOURCE_PODS), context->now_ms) &&
		    (!last || is_due_again(context, pod, last)))
			restore(act, pod);
		unsettled |= !sent_ended(last, OUTCOME_DONE) || is_released_again(context, pod) ||
		             pod_change_may_lag(context, last);
	}
	return unsettled;
}

const char *
surges_left(const struct context *context)
{
	struct released_pods pods = released_pods(context);

	EACH (each, &pods) {
		const struct pod *pod = *each;

		if (!sent_ended(restoration(context, pod), OUTCOME_DONE) &&
		    !pod_eviction_is_sent(context, pod))
			return pool_printf(
				context->pool,
				"%s is left outside its ReplicaSet; `pitwall check` says how to fix that",
				pod->fact.key);
	}
	return NULL;
}
