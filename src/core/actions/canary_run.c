/* Runs the canary once. The verdict is journalled as the basis of the deletion of its Jobs. */
#include "base/str.h"
#include "core/actions/canary.h"
#include "core/cluster/canary.h"
#include "core/cluster/machine.h"
#include "core/cluster/workloads.h"
#include "core/facts/resource.h"
#include "core/gates/gates.h"

#define PEER "-peer" /* It ends the name of the peer's Job. */
#define ENDED "status.containerStatuses.0.state.terminated."
/* An existing node that cannot pull the image, or a pod that is refused, will not do better later. */
#define REFUSED_MS SECONDS(20)
/* The Jobs of an interrupted run are still there for this long. */
#define RESUME_MS SECONDS(20)
/* A pod that outstays its Job is the cluster's to remove. */
#define LEAVE_MS SECONDS(20)

int64_t
canary_timeout_ms(const struct context *context)
{
	return context_timeout_ms(context, gate_canary.name, gate_canary.timeout_ms);
}

const char *
canary_service(const struct context *context, bool control)
{
	const char *named = context->window->canary.service;
	enum verdict dns = gate_check(&gate_dns, context, NULL, &(struct reason){ 0 });

	/* DNS may have died with the old node, and be waiting for the new one. */
	if (control && context->old && machine_is_dead(context->old) && dns == DOUBTFUL)
		return NULL;
	return str_or(named, dns == SKIPPED ? NULL : "kubernetes.default");
}

struct canary_job {
	const char *role, *key;
	const struct resource *pod;
};

static const struct resource *
pod_of(const struct context *context, const char *key)
{
	EACH_FACT (struct resource, pod,
	           feed_all(store_feed(context->store, SOURCE_RESOURCES, canary_pods(context)))) {
		if (str_eq(pod->meta.owner_name, basename(key)))
			return pod;
	}
	return NULL;
}

/* Returns the key of the canary's Job. A confirmation starts a fresh run, unless one was just cut short. */
static const char *
canary_key(const struct action_context *act)
{
	const struct context *context = act->context;
	const char *prefix = pool_printf(context->pool, "%s/" CANARY_NAME, context->window->canary.space);
	int64_t started_ms = act->run->started_ms;

	for (size_t i = context->progress->sent_effects.len; i-- > act->run->first_sent;) {
		const struct sent_effect *sent = &context->progress->sent_effects.at[i];

		if (sent->sent_ms < started_ms &&
		    (sent->kind != EFFECT_START_CANARY || sent->sent_ms < started_ms - RESUME_MS ||
		     !str_starts(sent->object, prefix) || !str_eq(sent->basis, canary_image(context))))
			break;
		if (sent->kind == EFFECT_START_CANARY)
			return pool_strn(context->pool, sent->object,
			                 strlen(sent->object) -
			                         (str_ends(sent->object, PEER) ? strlen(PEER) : 0));
	}

	const char *when = pool_printf(context->pool, "%lld", (long long)started_ms);

	return pool_printf(context->pool, "%s-%08x", prefix,
	                   (unsigned)str_hash(str_hash(0, context->successor->target.name), when));
}

static struct canary_job
job_of(const struct action_context *act, const char *role, const char *suffix)
{
	const char *key = pool_printf(act->context->pool, "%s%s", canary_key(act), suffix);

	return (struct canary_job){ role, key, pod_of(act->context, key) };
}

static bool
is_in_phase(const struct canary_job *job, const char *phase)
{
	return job->pod && str_eq(resource_text(job->pod, "status.phase"), phase);
}

static const char *
failure_message(struct pool *pool, const struct canary_job *job)
{
	return str_trim(pool_str(pool, str_or(resource_text(job->pod, ENDED "message"),
	                                      str_or(resource_text(job->pod, "status.message"),
	                                             pool_printf(pool, "the %s's pod failed", job->role)))));
}

/* Says what keeps a Job's pod from its work. Returns whether it was denied its pod or its image. */
static bool
await_job(struct action_context *act, const struct canary_job *job, const char *node)
{
	const struct context *context = act->context;
	const char *object = job->pod ? job->pod->fact.key : job->key;
	const struct pod *pod = job->pod ? feed_get(context_feed(context, SOURCE_PODS), object) : NULL;
	const struct event *last = event_latest(context, object, INT64_MIN, NULL);
	const char *detail = pod && pod->message ? pod->message : last ? last->message : NULL;

	action_wait(act, "the %s on %s is %s%s%s", job->role, node,
	            !pod ? "not created" : str_or(pod->trouble, "running"), detail ? ": " : "",
	            str_or(detail, ""));
	return pod ? pod->trouble && strstr(pod->trouble, "Image") : !job->pod && last;
}

/* Returns why the Job cannot be created, or NULL while it is on its way. */
static const char *
create(struct action_context *act, const struct canary_job *job, const char *node, const char *peer,
       const char *service)
{
	struct effect effect = { .kind = EFFECT_START_CANARY, .object = job->key };
	struct pool *pool = act->context->pool;
	const char *image = canary_image(act->context);

	pairs_add(pool, &effect.values, "node", node);
	pairs_add(pool, &effect.values, "role", job->role);
	pairs_add(pool, &effect.values, "image", image);
	pairs_add(pool, &effect.values, "peer", peer);
	pairs_add(pool, &effect.values, "service", service);
	pairs_add(pool, &effect.values, "deadline",
	          pool_printf(pool, "%lld", (long long)(canary_timeout_ms(act->context) / 1000) + 30));
	return action_send(act, effect, image) == RESULT_FAILED ? act->status : NULL;
}

static struct canary_verdict
passed(const struct context *context, const struct canary_job *peer, const char *service, bool wrote)
{
	struct pool *pool = context->pool;
	const char *detail = pool_printf(pool, "%s%s%s%s",
	                                 service ? pool_printf(pool, "resolved and reached %s", service)
	                                         : "ran, with no cluster DNS to try",
	                                 peer->pod ? ", reached a pod on " : "",
	                                 peer->pod ? resource_text(peer->pod, "spec.nodeName") : "",
	                                 wrote ? ", wrote to a volume" : "");

	return (struct canary_verdict){ CANARY_PASSED, detail };
}

/* Where a control run's canary goes. It shares the peer's node rather than depend on the old one. */
static const char *
control_node(const struct context *context, const char *peer_node)
{
	const struct node *other = canary_node(context, peer_node);

	return other && !(context->old && other == context->old->node) ? other->meta.name : peer_node;
}

/* The verdict is undecided while the run goes on. */
static struct canary_verdict
advance(struct action_context *act, const struct node *tried)
{
	const struct context *context = act->context;
	struct canary_job canary = job_of(act, tried ? "canary" : CANARY_CONTROL, ""),
			  peer = job_of(act, "peer", PEER);
	const struct node *other = canary_node(context, tried ? tried->meta.name : NULL);
	const char *service = canary_service(context, !tried), *refusal = NULL;
	const char *peer_ip = peer.pod ? resource_text(peer.pod, "status.podIP") : "";
	const char *peer_node = str_or(peer.pod ? resource_text(peer.pod, "spec.nodeName") : NULL,
	                               other ? other->meta.name : NULL);
	bool denied;

	if (is_in_phase(&canary, "Succeeded"))
		return passed(context, &peer, service, tried && context->window->canary.storage_class);
	if (is_in_phase(&canary, "Failed"))
		return canary_failure(failure_message(context->pool, &canary));
	if (!canary.pod && is_in_phase(&peer, "Failed"))
		return canary_failure(failure_message(context->pool, &peer));
	if (!tried && !peer_node)
		return canary_failure("no existing node can run it");
	if (!canary.pod && peer_node && (!*peer_ip || !is_in_phase(&peer, "Running"))) {
		refusal = peer.pod ? NULL : create(act, &peer, peer_node, NULL, NULL);
		denied = await_job(act, &peer, peer_node);
	} else {
		const char *node = tried ? tried->meta.name : control_node(context, peer_node);

		refusal = canary.pod ? NULL : create(act, &canary, node, peer_ip, service);
		denied = await_job(act, &canary, node);
	}
	if (!refusal && denied && !tried && context->now_ms >= act->run->started_ms + REFUSED_MS)
		return canary_failure(act->status);
	return canary_failure(refusal);
}

/* Whether all that the canary reads is fresh. If not, the action's status says so. */
static bool
is_readable(struct action_context *act)
{
	const struct context *context = act->context;
	struct reason why = { 0 }, of_dns = { 0 };

	if (!gate_need_all(context, NEEDS(NODES) | NEEDS(PODS), &why) ||
	    !gate_need(context, SOURCE_RESOURCES, canary_pods(context), &why))
		action_wait(act, "%s", why.text);
	else if (gate_check(&gate_dns, context, NULL, &of_dns) == UNKNOWN && of_dns.loading)
		action_wait(act, "%s", of_dns.text);
	else
		return true;
	return false;
}

/* Deletes the Jobs of this try and of any that was cut short. It is done once their pods are gone too. */
static enum action_result
delete_jobs(struct action_context *act, const char *uid, const char *verdict)
{
	const struct context *context = act->context;
	struct names keys = { 0 };
	enum action_result result = RESULT_DONE;

	for (size_t i = act->run->first_sent; i < context->progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &context->progress->sent_effects.at[i];

		if (sent->kind == EFFECT_START_CANARY && sent->outcome == OUTCOME_PENDING)
			return action_wait(act, "removing the canary");
		if (sent->kind == EFFECT_START_CANARY && !names_has(&keys, sent->object))
			names_add(context->pool, &keys, sent->object);
	}
	/* A verdict that needed no Job is journalled all the same. */
	if (!keys.len)
		names_add(context->pool, &keys, canary_key(act));
	EACH (key, &keys) {
		const struct sent_effect *last = action_last_sent(act, EFFECT_REMOVE_CANARY, *key);
		struct effect effect = { .kind = EFFECT_REMOVE_CANARY, .object = *key, .uid = uid };
		bool done = last && last->outcome == OUTCOME_DONE;

		if (pod_of(context, *key) ? done && context->now_ms >= last->ended_ms + LEAVE_MS
		                          : done || (last && last->outcome == OUTCOME_UNKNOWN))
			continue;
		if (action_send(act, effect, verdict) == RESULT_FAILED)
			return RESULT_FAILED;
		result = action_wait(act, "removing the canary");
	}
	return result;
}

enum action_result
canary_try(struct action_context *act, const struct node *node, struct canary_verdict *verdict)
{
	const struct context *context = act->context;
	const char *uid = node ? node->meta.uid : CANARY_CONTROL;
	const struct sent_effect *removal =
		progress_last_sent(context->progress, EFFECT_REMOVE_CANARY, uid, act->run->first_sent);

	/* A pass stands when the action is taken up again, and a failure is tried afresh. */
	if (removal &&
	    (removal->sent_ms >= act->run->started_ms || removal->verdict.outcome == CANARY_PASSED))
		*verdict = removal->verdict;
	if (verdict->outcome == CANARY_UNDECIDED && is_readable(act))
		*verdict = advance(act, node);
	if (verdict->outcome == CANARY_UNDECIDED &&
	    context->now_ms < act->run->started_ms + canary_timeout_ms(context))
		return RESULT_WAIT;
	if (str_empty(verdict->detail))
		*verdict = canary_failure(pool_printf(context->pool, "after %s %s",
		                                      units_duration(canary_timeout_ms(context)).text,
		                                      act->status));
	act->pending.len = 0;
	return delete_jobs(act, uid, canary_verdict_write(context->pool, *verdict));
}
