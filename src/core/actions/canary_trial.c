/* One trial, from its Jobs to its verdict. The verdict is journalled as the basis of their deletion. */
#include "core/actions/canary.h"

#include "base/str.h"
#include "core/cluster/images.h"
#include "core/gates/resources.h"

#define DEFAULT_IMAGE "docker.io/library/busybox:1.37"
#define CONTROL "control" /* stands in the journal where the UID of the Node that was tried would */
#define PEER "-peer"      /* ends the name of its Job */
#define ENDED "status.containerStatuses.0.state.terminated."
/* An existing node that cannot pull the image, or a pod that is refused, will not do better later. */
#define REFUSED_MS SECONDS(20)
/* The Jobs of an interrupted trial are still there for this long. */
#define RESUME_MS SECONDS(20)
/* A pod that outstays its Job is the cluster's to remove. */
#define LEAVE_MS SECONDS(20)

bool
canary_is_on(const struct window *window)
{
	return window->canary.on && !window->staging;
}

const char *
canary_pods(const struct context *context)
{
	return pool_printf(
		context->pool,
		"/api/v1/namespaces/%s/pods?labelSelector=app.kubernetes.io%%2Fname%%3D" CANARY_NAME,
		context->window->canary.space);
}

bool
pod_is_canary(const struct pod *pod)
{
	return str_eq(pairs_get(&pod->meta.labels, "app.kubernetes.io/name"), CANARY_NAME);
}

int64_t
canary_timeout_ms(const struct context *context)
{
	return context_timeout_ms(context, gate_canary.name, gate_canary.timeout_ms);
}

const char *
canary_verdict(const struct progress *progress, const char *uid)
{
	const struct sent_effect *removal = progress_last_sent(progress, EFFECT_REMOVE_CANARY,
	                                                       str_or(uid, CONTROL), progress->sent_before);

	return removal ? removal->basis : NULL;
}

static bool
is_busybox(struct pool *pool, const char *image)
{
	const char *full = image && strstr(image, "busybox") ? image_full_name(pool, image) : NULL;
	const char *last = full ? basename(full) : "", *name = pool_strn(pool, last, strcspn(last, ":@"));

	return str_eq(name, "busybox") || str_eq(name, "mirrored-library-busybox");
}

const char *
canary_image(const struct context *context)
{
	const struct progress *progress = context->progress;
	bool proven = str_starts(canary_verdict(progress, NULL), CANARY_PASSED);
	const char *found = NULL;

	if (context->window->canary.image)
		return context->window->canary.image;
	for (size_t i = progress->sent_effects.len; proven && i-- > progress->sent_before;) {
		if (progress->sent_effects.at[i].kind == EFFECT_START_CANARY &&
		    progress->sent_effects.at[i].basis)
			return progress->sent_effects.at[i].basis;
	}
	/* What runs here without credentials can be pulled and is admitted, on an air-gapped site too. */
	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		EACH (image, &pod->images) {
			if (image->digest && !image->never_pulled && !pod->has_pull_secret &&
			    is_busybox(context->pool, image->name) &&
			    (!found || strcmp(image->name, found) > 0))
				found = image->name;
		}
	}
	return str_or(found, DEFAULT_IMAGE);
}

/* Lower is better. The pods tolerate every taint, and a cordon too. */
static size_t
unfitness(const struct context *context, const struct node *node)
{
	size_t pods = feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name).len;
	bool full = false;

	EACH (amount, &node->allocatable)
		full |= str_eq(amount->name, "pods") && (int64_t)pods * 1000 >= amount->milli;
	/* The old node's own network may be the reason for its replacement. */
	return (context->old && node == context->old->node ? 1U << 26 : 0) + (full ? 1U << 25 : 0) +
	       (node->cordoned ? 1U << 24 : 0) + (node->taints.len << 16) + pods;
}

const struct node *
canary_node(const struct context *context, const char *taken)
{
	const struct node *best = NULL;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node->ready != ANSWER_YES || node->pressures.len || node->meta.deleting ||
		    str_eq(node->meta.name, taken) ||
		    str_eq(pairs_get(&node->meta.labels, "kubernetes.io/os"), "windows"))
			continue;
		/* A Node stays Ready for a while after its machine has gone. */
		if ((!best || unfitness(context, node) < unfitness(context, best)) &&
		    machine_serves(context_machine_named(context, node->meta.name)))
			best = node;
	}
	return best;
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

/* One of the two Jobs. */
struct part {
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

/* The key of the canary's Job. A confirmation starts a fresh trial, unless one was just cut short. */
static const char *
trial_key(const struct action_context *act)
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

static struct part
part_of(const struct action_context *act, const char *role, const char *suffix)
{
	const char *key = pool_printf(act->context->pool, "%s%s", trial_key(act), suffix);

	return (struct part){ role, key, pod_of(act->context, key) };
}

static bool
is_in_phase(const struct part *part, const char *phase)
{
	return part->pod && str_eq(resource_text(part->pod, "status.phase"), phase);
}

static const char *
last_words(struct pool *pool, const struct part *part)
{
	return str_trim(pool_str(pool, str_or(resource_text(part->pod, ENDED "message"),
	                                      str_or(resource_text(part->pod, "status.message"),
	                                             pool_printf(pool, "the %s's pod failed", part->role)))));
}

/* Says what keeps a Job's pod from its work. Returns whether it was denied its pod or its image. */
static bool
await_part(struct action_context *act, const struct part *part, const char *node)
{
	const struct context *context = act->context;
	const char *object = part->pod ? part->pod->fact.key : part->key;
	const struct pod *pod = part->pod ? feed_get(context_feed(context, SOURCE_PODS), object) : NULL;
	const struct event *last = NULL;

	EACH_FACT (struct event, event, feed_all(context_feed(context, SOURCE_EVENTS))) {
		if (str_eq(event->object, object) && (!last || event->at_ms > last->at_ms))
			last = event;
	}

	const char *detail = pod && pod->message ? pod->message : last ? last->message : NULL;

	action_wait(act, "the %s on %s is %s%s%s", part->role, node,
	            !pod ? "not created" : str_or(pod->trouble, "running"), detail ? ": " : "",
	            str_or(detail, ""));
	return pod ? pod->trouble && strstr(pod->trouble, "Image") : !part->pod && last;
}

/* Why it cannot be, or NULL while it is on its way. */
static const char *
create(struct action_context *act, const struct part *part, const char *node, const char *peer,
       const char *service)
{
	struct effect effect = { .kind = EFFECT_START_CANARY, .object = part->key };
	struct pool *pool = act->context->pool;
	const char *image = canary_image(act->context);

	pairs_add(pool, &effect.values, "node", node);
	pairs_add(pool, &effect.values, "role", part->role);
	pairs_add(pool, &effect.values, "image", image);
	pairs_add(pool, &effect.values, "peer", peer);
	pairs_add(pool, &effect.values, "service", service);
	pairs_add(pool, &effect.values, "deadline",
	          pool_printf(pool, "%lld", (long long)(canary_timeout_ms(act->context) / 1000) + 30));
	return action_send(act, effect, image) == RESULT_FAILED ? act->status : NULL;
}

static const char *
passed(const struct context *context, const struct part *peer, const char *service, bool wrote)
{
	struct pool *pool = context->pool;

	return pool_printf(pool, CANARY_PASSED "%s%s%s%s",
	                   service ? pool_printf(pool, "resolved and reached %s", service)
	                           : "ran, with no cluster DNS to try",
	                   peer->pod ? ", reached a pod on " : "",
	                   peer->pod ? resource_text(peer->pod, "spec.nodeName") : "",
	                   wrote ? ", wrote to a volume" : "");
}

/* Where a control run's canary goes. It shares the peer's node rather than depend on the old one. */
static const char *
control_node(const struct context *context, const char *peer_node)
{
	const struct node *other = canary_node(context, peer_node);

	return other && !(context->old && other == context->old->node) ? other->meta.name : peer_node;
}

/* Its verdict once it has one, else NULL. */
static const char *
advance(struct action_context *act, const struct node *tried)
{
	const struct context *context = act->context;
	struct part canary = part_of(act, tried ? "canary" : CONTROL, ""), peer = part_of(act, "peer", PEER);
	const struct node *other = canary_node(context, tried ? tried->meta.name : NULL);
	const char *service = canary_service(context, !tried), *refusal = NULL;
	const char *peer_ip = peer.pod ? resource_text(peer.pod, "status.podIP") : "";
	const char *peer_node = str_or(peer.pod ? resource_text(peer.pod, "spec.nodeName") : NULL,
	                               other ? other->meta.name : NULL);
	bool denied;

	if (is_in_phase(&canary, "Succeeded"))
		return passed(context, &peer, service, tried && context->window->canary.storage_class);
	if (is_in_phase(&canary, "Failed"))
		return last_words(context->pool, &canary);
	if (!canary.pod && is_in_phase(&peer, "Failed"))
		return last_words(context->pool, &peer);
	if (!tried && !peer_node)
		return "no existing node can run it";
	if (!canary.pod && peer_node && (!*peer_ip || !is_in_phase(&peer, "Running"))) {
		refusal = peer.pod ? NULL : create(act, &peer, peer_node, NULL, NULL);
		denied = await_part(act, &peer, peer_node);
	} else {
		const char *node = tried ? tried->meta.name : control_node(context, peer_node);

		refusal = canary.pod ? NULL : create(act, &canary, node, peer_ip, service);
		denied = await_part(act, &canary, node);
	}
	if (!refusal && denied && !tried && context->now_ms >= act->run->started_ms + REFUSED_MS)
		return act->status;
	return refusal;
}

/* Whether all that a trial reads is fresh. If not, the job's status says so. */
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

/* Deletes the Jobs of this try and of any that was cut short. Done once their pods are gone too. */
static enum action_result
clear_up(struct action_context *act, const char *uid, const char *verdict)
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
		names_add(context->pool, &keys, trial_key(act));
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
canary_try(struct action_context *act, const struct node *node, const char **verdict)
{
	const struct context *context = act->context;
	const char *uid = node ? node->meta.uid : CONTROL;
	const struct sent_effect *removal =
		progress_last_sent(context->progress, EFFECT_REMOVE_CANARY, uid, act->run->first_sent);

	/* A pass stands when the task is taken up again, and a failure is tried afresh. */
	if (removal &&
	    (removal->sent_ms >= act->run->started_ms || str_starts(removal->basis, CANARY_PASSED)))
		*verdict = removal->basis;
	if (!*verdict && is_readable(act))
		*verdict = advance(act, node);
	if (!*verdict && context->now_ms < act->run->started_ms + canary_timeout_ms(context))
		return RESULT_WAIT;
	*verdict =
		str_or(*verdict, pool_printf(context->pool, "after %s %s",
	                                     units_duration(canary_timeout_ms(context)).text, act->status));
	act->pending.len = 0;
	return clear_up(act, uid, *verdict);
}
