#include "base/str.h"
#include "core/actions/actions.h"
#include "core/actions/occupancy.h"
#include "core/actions/successor.h"
#include "core/actions/surge.h"
#include "core/actions/undo.h"
#include "core/actions/waves.h"
#include "core/cluster/steps.h"
#include "core/cluster/workloads.h"
#include "core/forecast/admission.h"
#include "core/forecast/estimate.h"
#include "core/forecast/timetable.h"
#include "core/gates/gates.h"

enum {
	MOST_IN_FLIGHT = 16,
};

/* How long a rollback lets a budget hold only unready pods before it says that this will not pass. */
#define STUCK_MS SECONDS(10)
#define BACKOFF_MOST_MS SECONDS(30)

/* Names the state of the budget that an eviction is sent on. An unready pod spends none of it. */
static const char *
basis_of(const struct action_context *act, const struct pod *pod, const struct budget *budget)
{
	if (!budget)
		return NULL;
	return pool_printf(act->context->pool, "%s@%s%s", budget->fact.key, budget->revision,
	                   pod->ready ? "" : " unready");
}

static int
spent_on(const struct action_context *act, const char *basis)
{
	const struct progress *progress = act->context->progress;
	int spent = 0;

	for (size_t i = act->run->first_sent; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		spent += str_eq(sent->basis, basis) &&
		         (sent->outcome == OUTCOME_PENDING || sent->outcome == OUTCOME_DONE);
	}
	EACH (pending, &act->pending)
		spent += str_eq(pending->basis, basis);
	return spent;
}

/* Nothing tells when a webhook will relent, so the wait doubles with each denial. */
static int64_t
backoff_ms(const struct action_context *act, const struct pod *pod)
{
	const struct progress *progress = act->context->progress;
	int64_t wait_ms = SECONDS(1);

	for (size_t i = act->run->first_sent; i < progress->sent_effects.len; i++) {
		if (str_eq(progress->sent_effects.at[i].uid, pod->meta.uid))
			wait_ms = MIN(2 * wait_ms, BACKOFF_MOST_MS);
	}
	return wait_ms;
}

/*
 * The API server decides; the budget's watch only says when asking is worthwhile. So a held pod goes
 * the moment that its budget allows, and no more go at once than it does allow.
 */
static enum action_result
evict(struct action_context *act, const struct pod *pod)
{
	const struct budget *budget = pod_budget(act->context, pod);
	const struct sent_effect *last = action_last_sent(act, EFFECT_EVICT, pod->fact.key);
	const char *basis = basis_of(act, pod, budget);
	struct effect effect = { .kind = EFFECT_EVICT, .object = pod->fact.key, .uid = pod->meta.uid };
	bool held = last && last->outcome == OUTCOME_HELD;
	bool counts = budget && pod->ready;

	if (last && !str_eq(last->uid, pod->meta.uid)) {
		action_queue(act, effect, basis);
		return action_wait(act, "evict %s", pod->fact.key);
	}
	if (counts && (held || budget->allowed > 0) && spent_on(act, basis) >= budget->allowed)
		return action_wait(act, "%s is held by budget %s", pod->fact.key, budget->fact.key);
	if (!held)
		return action_send(act, effect, basis);
	if ((budget && !str_eq(last->basis, basis)) ||
	    ((!budget || budget->allowed > 0) &&
	     act->context->now_ms >= last->ended_ms + backoff_ms(act, pod)))
		action_queue(act, effect, basis);
	return action_wait(act, "%s is held: %s", pod->fact.key, last->text);
}

static bool
is_held_for_good(const struct action_context *act, const struct pod *pod)
{
	const struct sent_effect *last = action_last_sent(act, EFFECT_EVICT, pod->fact.key);

	return last && last->outcome == OUTCOME_HELD && pod_is_stuck(act->context, pod) &&
	       act->context->now_ms >= last->ended_ms + STUCK_MS;
}

/* Whoever waives the forecast knows that a pod cannot be evicted, and wants the others gone first. */
static bool
is_refused_as_forecast(const struct action_context *act, const struct pod *pod)
{
	const struct sent_effect *last = action_last_sent(act, EFFECT_EVICT, pod->fact.key);

	return last && last->outcome == OUTCOME_FAILED && !pod->meta.deleting &&
	       gate_is_waived(act->context, &gate_drain_forecast, act->machine);
}

/* With a pace, whether the next eviction must wait for the one before. */
static bool
is_paced(struct action_context *act)
{
	const struct progress *progress = act->context->progress;
	int64_t pace_ms = act->run->rolls_back ? 0 : act->context->window->pace_ms, left_ms = 0;

	for (size_t i = act->run->first_sent; pace_ms && i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		if (sent->kind == EFFECT_EVICT && sent->outcome == OUTCOME_DONE)
			left_ms = sent->ended_ms + pace_ms - act->context->now_ms;
	}
	if (left_ms > 0)
		action_wait(act, "the next eviction in %s", units_duration(MAX(left_ms, SECONDS(1))).text);
	return left_ms > 0 || (pace_ms && action_in_flight(act) + act->pending.len);
}

/* No stop gate runs in a rollback, so there the wait for a successor has the gate's timeout of its own. */
static enum action_result
evict_unless_last(struct action_context *act, const struct pod *pod)
{
	const struct context *context = act->context;
	enum action_result surge = surge_next(act, pod);

	if (surge != RESULT_DONE)
		return surge;

	const char *why = pod_awaits_successor(act, pod);
	int64_t due_ms = MAX(context->progress->evicted_ms, act->run->started_ms) +
	                 context_timeout_ms(context, gate_workloads.name, gate_workloads.timeout_ms);

	if (!why)
		return evict(act, pod);
	if (pod_has_no_successor(act, pod) && act->run->rolls_back)
		return action_fail(
			act,
			"%s is its workload's only pod, and may not start elsewhere: fix that, or waive "
			"workloads to accept the outage",
			pod->fact.key);
	if (pod_has_no_successor(act, pod))
		return action_fail(act, "%s is now its workload's only pod: drain again to accept the outage",
		                   pod->fact.key);
	return act->run->rolls_back && context->now_ms >= due_ms ? action_fail(act, "%s", why)
	                                                         : action_wait(act, "%s", why);
}

static enum action_result
evict_confirmed(struct action_context *act)
{
	const struct feed *pods = context_feed(act->context, SOURCE_PODS);
	const struct pod *leaving = NULL, *awaited = NULL, *refused = NULL;
	struct wave open = wave_open(act);
	size_t left = 0, staying = 0, refusals = 0;

	EACH (confirmed, &act->run->pods) {
		const struct pod *pod = feed_get(pods, confirmed->key);

		/* Nothing runs in a finished pod, so a finalizer that keeps it does not hold the drain. */
		if (!pod || !str_eq(pod->meta.uid, confirmed->value) ||
		    (pod->finalizer && pod_is_finished(pod)))
			continue;
		left++;
		staying += !pod->meta.deleting;
		if (is_refused_as_forecast(act, pod)) {
			refused = pod;
			refusals++;
			continue;
		}
		if (pod->meta.deleting)
			leaving = pod;
		else if (!act->run->rolls_back && pod_is_awaited(act->context, pod))
			awaited = pod;
		else if (act->run->rolls_back && is_held_for_good(act, pod))
			return action_fail(act, "%s is unready, and its budget will not let it go",
			                   pod->fact.key);
		else if (wave_has(act, open, pod) && !is_paced(act) &&
		         action_in_flight(act) + act->pending.len < MOST_IN_FLIGHT &&
		         evict_unless_last(act, pod) == RESULT_FAILED)
			return RESULT_FAILED;
	}
	if (!left)
		return RESULT_DONE;
	if (refused && left == refusals)
		return evict(act, refused);
	if (!act->status && awaited)
		action_wait(act, "waiting for Job %s/%s to finish", awaited->meta.space,
		            awaited->meta.owner_name);
	if (!act->status && open.awaited)
		action_wait(act, "wave %d: %s is yet to get a node", MAX(open.number, 1), open.awaited);
	if (!act->status)
		action_wait(act, "%s is terminating", leaving ? leaving->fact.key : "a pod");
	return action_wait(act, "%zu of %zu pods evicted; %s", act->run->pods.len - staying,
	                   act->run->pods.len, act->status);
}

static bool
is_switched_off_next(const struct action_context *act)
{
	return act->run->rolls_back ||
	       (act->machine->side == SIDE_OLD &&
	        (old_retires(act->context) || old_step_is_ahead(act->context, DOES_POWER_OFF)));
}

/* "Drained" means that the pods are gone, their owners have recovered and their volumes are detached. */
static enum action_result
await_drained(struct action_context *act, const struct node *node)
{
	const struct context *context = act->context;
	const struct attachment *attachment = node_stray_attachment(context, node->meta.name);
	const struct gate_result *owners = gate_evaluate(act->evaluator, context, &gate_workloads, NULL);

	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name)) {
		const char *obstacle = is_switched_off_next(act) ? pod_holds_machine(context, pod) : NULL;

		if (obstacle)
			return action_fail(act, "%s", obstacle);
		if (pod_is_finished(pod) || pod_drain_verdict(context, pod).stays ||
		    pod_came_back(context, pod))
			continue;
		if (pod->meta.deleting)
			return action_wait(act, "%s is terminating", pod->fact.key);
		return action_fail(act, "%s arrived after the confirmation: drain again", pod->fact.key);
	}
	if (attachment && !gate_is_waived(context, &gate_volumes, act->machine))
		return action_wait(act, "volume %s is still attached", attachment->volume);
	if (!act->run->rolls_back && !state_is_go(owners->state))
		return action_wait(act, "%s", owners->why.text);
	return RESULT_DONE;
}

static enum action_result
drain_next(struct action_context *act)
{
	enum action_result result;
	const struct node *node = action_node(act, &result);

	if (!node)
		return result;
	if (!node->cordoned) {
		const struct sent_effect *cordon = action_last_sent(act, EFFECT_CORDON, node->meta.name);
		const struct progress *progress = act->context->progress;
		bool ours = run_hold(act->context->run, node->meta.name, EFFECT_CORDON);
		bool evicting = progress->sent_effects.len > act->run->first_sent &&
		                progress->sent_effects.at[progress->sent_effects.len - 1].sent_ms >=
		                        act->run->started_ms;

		if (ours || (cordon && cordon->outcome != OUTCOME_DONE))
			return action_send_to(act, EFFECT_CORDON, node, (struct pairs){ 0 });
		if (evicting)
			return action_fail(act, "someone has uncordoned %s", node->meta.name);
		action_queue(act, (struct effect){ .kind = EFFECT_CORDON, .uid = node->meta.uid }, NULL);
		return action_wait(act, "cordon %s", node->meta.name);
	}
	result = evict_confirmed(act);
	result = result == RESULT_DONE ? await_drained(act, node) : result;
	if (result == RESULT_WAIT && act->run->rolls_back &&
	    machine_unreachable(act->context, act->machine)) {
		act->pending.len = 0;
		return action_fail(act, "%s is out of reach, so its pods cannot leave", node->meta.name);
	}
	return result;
}

static void
suggest_uncordon(const struct action_context *act, const struct forecast *forecast, struct preview *preview)
{
	const struct machine *machine = act->machine;
	const char *opening = NULL;
	bool refused = false;

	EACH (pod_forecast, &forecast->pods) {
		opening = str_or(opening, pod_forecast->opening);
		refused |= pod_forecast_refuses(pod_forecast);
	}
	if (opening)
		preview_line(preview, TONE_COMMAND, "To make room: cancel, then :uncordon %s", opening);
	else if (refused && machine->node && machine->node->cordoned &&
	         !gate_is_waived(act->context, &gate_drain_forecast, machine))
		preview_line(preview, TONE_COMMAND, "To put it back in service: cancel, then :uncordon %s",
		             machine->target.name);
}

/* The gravest come first, since the list may not fit. */
static void
describe_forecast(const struct action_context *act, const struct forecast *forecast, struct preview *preview)
{
	const char *fix = NULL;

	suggest_uncordon(act, forecast, preview);
	preview_waves(act, preview, forecast);
	EACH (pod_forecast, &forecast->pods) {
		bool plain = pod_forecast_is_plain(pod_forecast) && pod_forecast->outcome == POD_MOVES;

		if (!pairs_get(&preview->pods, pod_forecast->pod->fact.key) && !pod_forecast->warning)
			continue;
		preview_line(preview, pod_forecast_tone(pod_forecast), "%s%s%s",
		             pod_forecast_title(forecast, pod_forecast, preview->pool), plain ? "" : ": ",
		             plain ? "" : pod_forecast->reason);
		/* What can be consented to is asked for below. */
		if (pod_forecast->fix && !str_eq(pod_forecast->fix, fix) &&
		    pod_forecast->outcome != POD_LOST && pod_forecast->outcome != POD_MOVES)
			preview_line(preview, TONE_DIM, "  fix: %s", pod_forecast->fix);
		fix = pod_forecast->fix;
	}
}

static void
drain_describe(const struct action_context *act, struct preview *preview)
{
	const struct context *context = act->context;
	const char *name = act->machine->target.name;
	struct facts pods = act->machine->node ? feed_on_node(context_feed(context, SOURCE_PODS), name)
	                                       : (struct facts){ 0 };
	struct forecast forecast = forecast_node(context, act->machine);

	EACH_FACT (struct pod, pod, pods) {
		if (!pod_drain_verdict(context, pod).stays && !pod_is_pinned(context, pod))
			pairs_add(preview->pool, &preview->pods, pod->fact.key, pod->meta.uid);
	}
	preview->workloads = workloads_on_node(context, act->machine->node);
	preview->estimate = act->machine->side == SIDE_OLD && old_step_is_ahead(context, DOES_DRAIN)
	                            ? replacement_estimate(context, &forecast).drain
	                            : drain_estimate(context, &forecast);
	EACH (entry, &forecast.pods)
		pairs_add(preview->pool, &preview->waiting, entry->pod->fact.key,
		          entry->waits ? pod_workload_name(context, entry->pod) : NULL);
	preview_outages(act, preview, &forecast);
	preview_surges(preview, &forecast);
	preview_line(preview, TONE_PLAIN,
	             "Evicts %zu pod%s from %s, within budgets; %zu DaemonSet or static stay.",
	             preview->pods.len, str_plural(preview->pods.len), name, pods.len - preview->pods.len);
	preview_line(preview, TONE_PLAIN, "Takes about %s%s.",
	             units_duration(MAX(preview->estimate.ms, SECONDS(1))).text,
	             preview->outages.len || preview->estimate.outages.len ? "" : ", with no outage");
	describe_forecast(act, &forecast, preview);

	const char *unproved = admissions_unproved(context);

	if (unproved)
		preview_line(preview, TONE_DIM, "Note: %s.", unproved);
}

static const char *
drain_refuse(const struct action_context *act)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;

	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (machine->node && machine_unreachable(context, machine) &&
		    !pod_drain_verdict(context, pod).stays)
			return "its kubelet is out of reach, so its pods would never finish terminating";
	}
	if (machine->side == SIDE_OLD && context->successor && !context->replacement->takeover &&
	    !machine_serves(context->successor))
		return pool_printf(context->pool, "%s has not joined yet", context->successor->target.name);
	return NULL;
}

const struct action action_drain = {
	.name = "drain",
	.help = "Cordon a node and evict its pods, within their disruption budgets.",
	.advice = "Fix the pod or the budget that the reason names, and resume. `:extend drain 10m` gives "
		  "it more time.",
	.does = DOES_DRAIN,
	.scope = ON_ANY,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(15),
	.reads = NEEDS(NODES) | NEEDS(PODS) | NEEDS(BUDGETS) | NEEDS(DAEMONSETS) | NEEDS(REPLICASETS) |
	         NEEDS(DEPLOYMENTS) | NEEDS(STATEFULSETS) | NEEDS(ATTACHMENTS) | NEEDS(VOLUMES),
	.guards = { { &gate_api_ready },
	            { &gate_pods_healthy },
	            { &gate_node_identity },
	            { &gate_drain_forecast },
	            { &gate_storage_redundancy },
	            { &gate_canary, GUARD_NEW },
	            { &gate_node_ready, GUARD_NEW },
	            { &gate_daemonsets, GUARD_NEW },
	            { &gate_charts, GUARD_NEW },
	            { &gate_csi, GUARD_NEW },
	            { &gate_image_cache, GUARD_NEW },
	            { &gate_node_parity, GUARD_NEW } },
	.holds = true,
	.pins_pods = true,
	.undo = &undo_cordon,
	.next = drain_next,
	.describe = drain_describe,
	.refuse = drain_refuse,
};
