/*
 * Ready says nothing of a node's pod network. Two short-lived Jobs try it: a peer that listens on another
 * node, and the canary itself. The verdict is journalled as the basis of their deletion.
 */
#include "base/str.h"
#include "core/action.h"
#include "core/gates/resources.h"

#define PASSED "passed: "
#define ENDED "status.containerStatuses.0.state.terminated."

static const char *
pods_subject(const struct scene *scene)
{
	return pool_printf(
		scene->pool,
		"/api/v1/namespaces/%s/pods?labelSelector=app.kubernetes.io%%2Fname%%3D" CANARY_NAME,
		scene->window->canary.space);
}

static bool
applies(const struct scene *scene, const struct party *party)
{
	return scene->window->canary.image && !scene->window->staging;
}

/* Each confirmation is a fresh try, under names of its own. */
static const char *
job_key(const struct job *job, const char *suffix)
{
	const char *when = pool_printf(job->scene->pool, "%lld", (long long)job->task->started_ms);

	return pool_printf(job->scene->pool, "%s/" CANARY_NAME "-%08x%s", job->scene->window->canary.space,
	                   (unsigned)str_hash(str_hash(0, job->party->target.name), when), suffix);
}

static const struct resource *
pod_of(const struct job *job, const char *key)
{
	EACH_FACT (struct resource, pod,
	           feed_all(store_feed(job->scene->store, SOURCE_RESOURCES, pods_subject(job->scene)))) {
		if (str_eq(pod->meta.owner_name, basename(key)))
			return pod;
	}
	return NULL;
}

static const struct node *
peer_node(const struct job *job)
{
	const struct node *found = NULL;

	EACH_FACT (struct node, node, feed_all(scene_feed(job->scene, SOURCE_NODES))) {
		if (node != job->party->node && node->ready == ANSWER_YES && !node->cordoned &&
		    !node->pressures.len &&
		    !str_eq(pairs_get(&node->meta.labels, "kubernetes.io/os"), "windows") &&
		    (!found || node->taints.len < found->taints.len))
			found = node;
	}
	return found;
}

/* What keeps a Job's pod from its work, in the words of its status or of the latest warning. */
static const char *
hindrance(const struct job *job, const char *key, const struct resource *found)
{
	const struct pod *pod = found ? feed_get(scene_feed(job->scene, SOURCE_PODS), found->fact.key) : NULL;
	const struct event *last = NULL;

	EACH_FACT (struct event, event, feed_all(scene_feed(job->scene, SOURCE_EVENTS))) {
		if (str_eq(event->object, found ? found->fact.key : key) &&
		    (!last || event->at_ms > last->at_ms))
			last = event;
	}

	const char *detail = pod && pod->message ? pod->message : last ? last->message : NULL;

	return pool_printf(job->scene->pool, "%s%s%s", !pod ? "not created" : str_or(pod->trouble, "running"),
	                   detail ? ": " : "", str_or(detail, ""));
}

static int64_t
patience_ms(const struct job *job)
{
	return judge_timeout(job->scene, gate_canary.name, gate_canary.timeout_ms);
}

/* NULL while it is on its way. */
static const char *
create(struct job *job, const char *key, const char *node, const char *role, const char *peer)
{
	struct effect effect = { .kind = EFFECT_START_CANARY, .object = key };
	struct pool *pool = job->scene->pool;

	pairs_add(pool, &effect.values, "node", node);
	pairs_add(pool, &effect.values, "role", role);
	pairs_add(pool, &effect.values, "peer", peer);
	pairs_add(pool, &effect.values, "deadline",
	          pool_printf(pool, "%lld", (long long)(patience_ms(job) / 1000) + 30));
	return job_send(job, effect, NULL) == TURN_FAILED ? job->status : NULL;
}

/* Takes the try a step on. Its verdict once it has one, else NULL. */
static const char *
advance(struct job *job)
{
	struct pool *pool = job->scene->pool;
	const struct window_canary *canary = &job->scene->window->canary;
	const char *key = job_key(job, ""), *peer_key = job_key(job, "-peer"), *refusal = NULL;
	const struct resource *pod = pod_of(job, key), *peer = pod_of(job, peer_key);
	const struct node *other = peer_node(job);
	const char *peer_ip = peer ? resource_text(peer, "status.podIP") : "";

	if (pod && str_eq(resource_text(pod, "status.phase"), "Succeeded"))
		return pool_printf(pool, PASSED "resolved and reached %s%s%s%s", canary->service,
		                   peer ? ", reached a pod on " : "",
		                   peer ? resource_text(peer, "spec.nodeName") : "",
		                   canary->storage_class ? ", wrote to a volume" : "");
	if (pod && str_eq(resource_text(pod, "status.phase"), "Failed"))
		return str_trim(pool_str(
			pool, str_or(resource_text(pod, ENDED "message"),
		                     str_or(resource_text(pod, "status.message"), "its pod failed"))));
	if (!pod && other && (!*peer_ip || !str_eq(resource_text(peer, "status.phase"), "Running"))) {
		refusal = create(job, peer_key, other->meta.name, "peer", NULL);
		job_wait(job, "the peer on %s is %s", other->meta.name, hindrance(job, peer_key, peer));
	} else {
		refusal = pod ? NULL : create(job, key, job->party->target.name, "canary", peer_ip);
		job_wait(job, "the canary is %s", hindrance(job, key, pod));
	}
	if (!refusal && job->scene->now_ms < job->task->started_ms + patience_ms(job))
		return NULL;
	job->orders.len = 0;
	return refusal ? pool_str(pool, refusal)
	               : pool_printf(pool, "after %s %s", units_duration(patience_ms(job)).text, job->status);
}

static const char *
recorded_verdict(const struct progress *progress, const struct party *party, int64_t since_ms)
{
	for (size_t i = progress->attempts.len; party->node && i-- > progress->attempts_before;) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind == EFFECT_REMOVE_CANARY && attempt->sent_ms >= since_ms &&
		    str_eq(attempt->uid, party->node->meta.uid))
			return attempt->basis;
	}
	return NULL;
}

/* Deletes the Jobs of this try and of any that was cut short. Done once their pods are gone too. */
static enum turn
clear_up(struct job *job, const char *verdict)
{
	const struct progress *progress = job->scene->progress;
	struct names keys = { 0 };
	enum turn turn = TURN_DONE;

	names_add(job->scene->pool, &keys, job_key(job, ""));
	for (size_t i = job->task->first_attempt; i < progress->attempts.len; i++) {
		const struct attempt *attempt = &progress->attempts.at[i];

		if (attempt->kind == EFFECT_START_CANARY && !names_has(&keys, attempt->object))
			names_add(job->scene->pool, &keys, attempt->object);
	}
	if (job_in_flight(job))
		return job_wait(job, "removing the canary");
	EACH (key, &keys) {
		const struct attempt *last = job_attempt(job, EFFECT_REMOVE_CANARY, *key);
		struct effect effect = { .kind = EFFECT_REMOVE_CANARY,
			                 .object = *key,
			                 .uid = job->party->node->meta.uid };

		if (last && last->outcome == OUTCOME_DONE && !pod_of(job, *key))
			continue;
		if (job_send(job, effect, verdict) == TURN_FAILED)
			return TURN_FAILED;
		turn = job_wait(job, "removing the canary");
	}
	return turn;
}

static enum turn
canary_next(struct job *job)
{
	const struct scene *scene = job->scene;
	bool waived = judge_waived(scene, &gate_canary, job->party);
	struct reason why = { 0 };
	enum turn turn = TURN_DONE;

	if (!applies(scene, NULL))
		return job_fail(job, "the window has no canary");
	if (!job_node(job, &turn))
		return turn;
	if (!gate_need(scene, SOURCE_RESOURCES, pods_subject(scene), &why))
		return job_wait(job, "%s", why.text);

	const char *verdict = recorded_verdict(scene->progress, job->party, job->task->started_ms);

	if (!verdict)
		verdict = waived ? "waived" : advance(job);
	if (!verdict)
		return TURN_WAIT;
	turn = clear_up(job, verdict);
	return turn != TURN_DONE || waived || str_starts(verdict, PASSED) ? turn
	                                                                  : job_fail(job, "%s", verdict);
}

static const char *
canary_refuse(const struct job *job)
{
	if (!applies(job->scene, NULL))
		return "the window has no canary";
	return party_is_ready(job->party) ? NULL : "it is not Ready";
}

static void
canary_describe(const struct job *job, struct brief *brief)
{
	const struct window_canary *canary = &job->scene->window->canary;

	if (!canary->image)
		return;
	brief_line(brief, TONE_PLAIN, "Runs %s on %s, in the namespace %s, to:", canary->image,
	           job->party->target.name, canary->space);
	brief_line(brief, TONE_PLAIN, "  resolve %s and connect to its port %d", canary->service,
	           canary->port);
	if (peer_node(job))
		brief_line(brief, TONE_PLAIN, "  fetch a page from a second pod, on another node");
	if (canary->storage_class)
		brief_line(brief, TONE_PLAIN, "  write to a fresh volume of the class %s",
		           canary->storage_class);
	brief_line(brief, TONE_DIM,
	           "Its Jobs are then deleted. If pitwall dies first, the cluster deletes them.");
}

const struct action action_run_canary = {
	.name = "run-canary",
	.help = "Try DNS, a Service and the pod network from a short-lived pod on the new node.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(30),
	.reads = NEEDS(NODES) | NEEDS(PODS),
	.guards = { { &gate_node_identity } },
	.next = canary_next,
	.describe = canary_describe,
	.refuse = canary_refuse,
	.applies = applies,
};

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	const char *verdict = recorded_verdict(scene->progress, party, 0);

	if (!applies(scene, party) || party_excuse(party))
		return because(why, SKIPPED, "%s",
		               applies(scene, party) ? party_excuse(party) : "the window has no canary");
	if (!verdict)
		return because(why, UNMET, "no canary has run here yet");
	return str_starts(verdict, PASSED) ? because(why, MET, "%s", verdict + strlen(PASSED))
	                                   : because(why, BROKEN, "%s", verdict);
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	if (applies(scene, NULL) && scene->new)
		wanter_add(wanter, SOURCE_RESOURCES, pods_subject(scene));
}

const struct gate gate_canary = {
	.name = "canary",
	.help = "A pod on the new node has resolved a name, and reached a Service and a pod elsewhere.",
	.pane = PANE_SERVICE,
	.scope = ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(3),
	.check = check,
	.wants = wants,
};
