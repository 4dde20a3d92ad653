#include "base/str.h"
#include "core/action.h"
#include "core/forecast/forecast.h"
#include "core/workloads.h"

enum {
	MOST_IN_FLIGHT = 16,
};

/* How long a rollback lets a budget hold only unready pods before it says that this will not pass. */
#define STUCK_MS SECONDS(10)
#define BACKOFF_MOST_MS SECONDS(30)

/* Names the state of the budget that an eviction is sent on. An unready pod spends none of it. */
static const char *
basis_of(const struct job *job, const struct pod *pod, const struct budget *budget)
{
	if (!budget)
		return NULL;
	return pool_printf(job->scene->pool, "%s@%s%s", budget->fact.key, budget->revision,
	                   pod->ready ? "" : " unready");
}

static int
spent_on(const struct job *job, const char *basis)
{
	const struct progress *progress = job->scene->progress;
	int spent = 0;

	for (size_t i = job->task->first_attempt; i < progress->attempts.len; i++) {
		const struct attempt *attempt = &progress->attempts.at[i];

		spent += str_eq(attempt->basis, basis) &&
		         (attempt->outcome == OUTCOME_PENDING || attempt->outcome == OUTCOME_DONE);
	}
	EACH (order, &job->orders)
		spent += str_eq(order->basis, basis);
	return spent;
}

/* Nothing tells when a webhook will relent, so the wait doubles with each denial. */
static int64_t
backoff_ms(const struct job *job, const struct pod *pod)
{
	const struct progress *progress = job->scene->progress;
	int64_t wait_ms = SECONDS(1);

	for (size_t i = job->task->first_attempt; i < progress->attempts.len; i++) {
		if (str_eq(progress->attempts.at[i].uid, pod->meta.uid))
			wait_ms = MIN(2 * wait_ms, BACKOFF_MOST_MS);
	}
	return wait_ms;
}

/*
 * The API server decides; the budget's watch only says when asking is worthwhile. So a held pod goes
 * the moment that its budget allows, and no more go at once than it does allow.
 */
static enum turn
evict(struct job *job, const struct pod *pod)
{
	const struct budget *budget = pod_budget(job->scene, pod);
	const struct attempt *last = job_attempt(job, EFFECT_EVICT, pod->fact.key);
	const char *basis = basis_of(job, pod, budget);
	struct effect effect = { .kind = EFFECT_EVICT, .object = pod->fact.key, .uid = pod->meta.uid };
	bool held = last && last->outcome == OUTCOME_HELD;
	bool counts = budget && pod->ready;

	if (last && !str_eq(last->uid, pod->meta.uid)) {
		job_order(job, effect, basis);
		return job_wait(job, "evict %s", pod->fact.key);
	}
	if (counts && (held || budget->allowed > 0) && spent_on(job, basis) >= budget->allowed)
		return job_wait(job, "%s is held by budget %s", pod->fact.key, budget->fact.key);
	if (!held)
		return job_send(job, effect, basis);
	if ((budget && !str_eq(last->basis, basis)) ||
	    ((!budget || budget->allowed > 0) && job->scene->now_ms >= last->ended_ms + backoff_ms(job, pod)))
		job_order(job, effect, basis);
	return job_wait(job, "%s is held: %s", pod->fact.key, last->text);
}

static bool
is_held_for_good(const struct job *job, const struct pod *pod)
{
	const struct attempt *last = job_attempt(job, EFFECT_EVICT, pod->fact.key);

	return last && last->outcome == OUTCOME_HELD && pod_is_stuck(job->scene, pod) &&
	       job->scene->now_ms >= last->ended_ms + STUCK_MS;
}

/* Whoever waives the forecast knows that a pod cannot be evicted, and wants the others gone first. */
static bool
is_refused_as_foretold(const struct job *job, const struct pod *pod)
{
	const struct attempt *last = job_attempt(job, EFFECT_EVICT, pod->fact.key);

	return last && last->outcome == OUTCOME_FAILED && !pod->meta.deleting &&
	       judge_waived(job->scene, &gate_drain_forecast, job->party);
}

/* With a pace, whether the next eviction must wait for the one before. */
static bool
is_paced(struct job *job)
{
	const struct progress *progress = job->scene->progress;
	int64_t pace_ms = job->task->rolls_back ? 0 : job->scene->window->pace_ms, left_ms = 0;

	for (size_t i = job->task->first_attempt; pace_ms && i < progress->attempts.len; i++) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind == EFFECT_EVICT && attempt->outcome == OUTCOME_DONE)
			left_ms = attempt->ended_ms + pace_ms - job->scene->now_ms;
	}
	if (left_ms > 0)
		job_wait(job, "the next eviction in %s", units_duration(MAX(left_ms, SECONDS(1))).text);
	return left_ms > 0 || (pace_ms && job_in_flight(job) + job->orders.len);
}

/* No stop gate runs in a rollback, so there the wait for a successor has the gate's timeout of its own. */
static enum turn
evict_unless_last(struct job *job, const struct pod *pod)
{
	const struct scene *scene = job->scene;
	const char *why = pod_awaits_successor(job, pod);
	int64_t due_ms = MAX(scene->progress->evicted_ms, job->task->started_ms) +
	                 judge_timeout(scene, gate_workloads.name, gate_workloads.timeout_ms);

	if (!why)
		return evict(job, pod);
	if (pod_has_no_successor(job, pod) && job->task->rolls_back)
		return job_fail(
			job,
			"%s is its workload's only pod, and may not start elsewhere: mend that, or waive "
			"workloads to accept the outage",
			pod->fact.key);
	if (pod_has_no_successor(job, pod))
		return job_fail(job, "%s is now its workload's only pod: drain again to accept the outage",
		                pod->fact.key);
	return job->task->rolls_back && scene->now_ms >= due_ms ? job_fail(job, "%s", why)
	                                                        : job_wait(job, "%s", why);
}

static enum turn
evict_confirmed(struct job *job)
{
	const struct feed *pods = scene_feed(job->scene, SOURCE_PODS);
	const struct pod *leaving = NULL, *awaited = NULL, *refused = NULL;
	struct wave open = wave_open(job);
	size_t left = 0, refusals = 0;

	EACH (confirmed, &job->task->pods) {
		const struct pod *pod = feed_get(pods, confirmed->key);

		/* Nothing runs in a finished pod, so a finalizer that keeps it does not hold the drain. */
		if (!pod || !str_eq(pod->meta.uid, confirmed->value) ||
		    (pod->finalizer && pod_is_finished(pod)))
			continue;
		left++;
		if (is_refused_as_foretold(job, pod)) {
			refused = pod;
			refusals++;
			continue;
		}
		if (pod->meta.deleting)
			leaving = pod;
		else if (!job->task->rolls_back && pod_is_awaited(job->scene, pod))
			awaited = pod;
		else if (job->task->rolls_back && is_held_for_good(job, pod))
			return job_fail(job, "%s is unready, and its budget will not let it go",
			                pod->fact.key);
		else if (wave_has(job, open, pod) && !is_paced(job) &&
		         job_in_flight(job) + job->orders.len < MOST_IN_FLIGHT &&
		         evict_unless_last(job, pod) == TURN_FAILED)
			return TURN_FAILED;
	}
	if (!left)
		return TURN_DONE;
	if (refused && left == refusals)
		return evict(job, refused);
	if (!job->status && awaited)
		job_wait(job, "waiting for Job %s/%s to finish", awaited->meta.space,
		         awaited->meta.owner_name);
	if (!job->status && open.awaited)
		job_wait(job, "wave %ld: %s is yet to get a node", MAX(open.number, 1), open.awaited);
	if (!job->status)
		job_wait(job, "%s is terminating", leaving ? leaving->fact.key : "a pod");
	return job_wait(job, "%zu of %zu pods left; %s", left, job->task->pods.len, job->status);
}

static bool
is_switched_off_next(const struct job *job)
{
	return job->task->rolls_back ||
	       (job->party->side == SIDE_OLD &&
	        (old_retires(job->scene) || old_step_is_ahead(job->scene, &action_power_off)));
}

/* "Drained" means that the pods are gone, their owners have recovered and their volumes are detached. */
static enum turn
settle(struct job *job, const struct node *node)
{
	const struct scene *scene = job->scene;
	const struct attachment *attachment = node_stray_attachment(scene, node->meta.name);
	const struct reading *owners = judge_read(job->judge, scene, &gate_workloads, NULL);

	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), node->meta.name)) {
		const char *holds = is_switched_off_next(job) ? pod_holds_machine(scene, pod) : NULL;

		if (holds)
			return job_fail(job, "%s", holds);
		if (pod_is_finished(pod) || pod_drain_verdict(scene, pod).stays || pod_came_back(scene, pod))
			continue;
		if (pod->meta.deleting)
			return job_wait(job, "%s is terminating", pod->fact.key);
		return job_fail(job, "%s arrived after the confirmation: drain again", pod->fact.key);
	}
	if (attachment && !judge_waived(scene, &gate_volumes, job->party))
		return job_wait(job, "volume %s is still attached", attachment->volume);
	if (!job->task->rolls_back && !state_is_go(owners->state))
		return job_wait(job, "%s", owners->why.text);
	return TURN_DONE;
}

static enum turn
drain_next(struct job *job)
{
	enum turn turn;
	const struct node *node = job_node(job, &turn);

	if (!node)
		return turn;
	if (!node->cordoned) {
		const struct attempt *cordon = job_attempt(job, EFFECT_CORDON, node->meta.name);
		const struct progress *progress = job->scene->progress;
		bool ours = run_hold(job->scene->run, node->meta.name, EFFECT_CORDON);
		bool evicting =
			progress->attempts.len > job->task->first_attempt &&
			progress->attempts.at[progress->attempts.len - 1].sent_ms >= job->task->started_ms;

		if (ours || (cordon && cordon->outcome != OUTCOME_DONE))
			return job_send_to(job, EFFECT_CORDON, node, (struct pairs){ 0 });
		if (evicting)
			return job_fail(job, "someone has uncordoned %s", node->meta.name);
		job_order(job, (struct effect){ .kind = EFFECT_CORDON, .uid = node->meta.uid }, NULL);
		return job_wait(job, "cordon %s", node->meta.name);
	}
	turn = evict_confirmed(job);
	turn = turn == TURN_DONE ? settle(job, node) : turn;
	if (turn == TURN_WAIT && job->task->rolls_back && party_unreachable(job->scene, job->party)) {
		job->orders.len = 0;
		return job_fail(job, "%s is out of reach, so its pods cannot leave", node->meta.name);
	}
	return turn;
}

static void
offer_uncordon(const struct job *job, const struct forecast *forecast, struct brief *brief)
{
	const struct party *party = job->party;
	const char *opening = NULL;
	bool refused = false;

	EACH (prospect, &forecast->pods) {
		opening = str_or(opening, prospect->opening);
		refused |= prospect_refuses(prospect);
	}
	if (opening)
		brief_line(brief, TONE_COMMAND, "To make room: cancel, then :uncordon %s", opening);
	else if (refused && party->node && party->node->cordoned &&
	         !judge_waived(job->scene, &gate_drain_forecast, party))
		brief_line(brief, TONE_COMMAND, "To put it back in service: cancel, then :uncordon %s",
		           party->target.name);
}

/* The gravest come first, since the list may not fit. */
static void
describe_forecast(const struct job *job, const struct forecast *forecast, struct brief *brief)
{
	const char *fix = NULL;

	offer_uncordon(job, forecast, brief);
	brief_waves(job, brief, forecast);
	EACH (prospect, &forecast->pods) {
		bool plain = prospect_is_plain(prospect) && prospect->fate == FATE_MOVES;

		if (!pairs_get(&brief->pods, prospect->pod->fact.key) && !prospect->warning)
			continue;
		brief_line(brief, prospect_tone(prospect), "%s%s%s",
		           prospect_title(forecast, prospect, brief->pool), plain ? "" : ": ",
		           plain ? "" : prospect->reason);
		/* What can be consented to is asked for below. */
		if (prospect->fix && !str_eq(prospect->fix, fix) && prospect->fate != FATE_LOST &&
		    prospect->fate != FATE_MOVES)
			brief_line(brief, TONE_DIM, "  fix: %s", prospect->fix);
		fix = prospect->fix;
	}
}

static void
drain_describe(const struct job *job, struct brief *brief)
{
	const struct scene *scene = job->scene;
	const char *name = job->party->target.name;
	struct facts pods =
		job->party->node ? feed_on_node(scene_feed(scene, SOURCE_PODS), name) : (struct facts){ 0 };
	struct forecast forecast = forecast_node(scene, job->party);

	EACH_FACT (struct pod, pod, pods) {
		if (!pod_drain_verdict(scene, pod).stays && !pod_is_pinned(scene, pod))
			pairs_add(brief->pool, &brief->pods, pod->fact.key, pod->meta.uid);
	}
	brief->workloads = workloads_on_node(scene, job->party->node);
	brief_outages(job, brief, &forecast);
	brief_line(brief, TONE_PLAIN,
	           "Evicts %zu pod%s from %s, within budgets; %zu DaemonSet or static stay.", brief->pods.len,
	           str_plural(brief->pods.len), name, pods.len - brief->pods.len);
	describe_forecast(job, &forecast, brief);
}

static const char *
drain_refuse(const struct job *job)
{
	const struct scene *scene = job->scene;
	const struct party *party = job->party;

	EACH_FACT (struct pod, pod, feed_on_node(scene_feed(scene, SOURCE_PODS), party->target.name)) {
		if (party->node && party_unreachable(scene, party) && !pod_drain_verdict(scene, pod).stays)
			return "its kubelet is out of reach, so its pods would never finish terminating";
	}
	if (party->side == SIDE_OLD && scene->new && !scene->replacement->takeover &&
	    !party_serves(scene->new))
		return pool_printf(scene->pool, "%s has not joined yet", scene->new->target.name);
	return NULL;
}

const struct action action_drain = {
	.name = "drain",
	.help = "Cordon a node and evict its pods, within their disruption budgets.",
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
	            { &gate_csi, GUARD_NEW },
	            { &gate_image_cache, GUARD_NEW },
	            { &gate_node_parity, GUARD_NEW } },
	.holds = true,
	.pins_pods = true,
	.next = drain_next,
	.describe = drain_describe,
	.refuse = drain_refuse,
};
