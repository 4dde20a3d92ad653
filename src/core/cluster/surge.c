#include "core/cluster/surge.h"

#include "core/cluster/losses.h"
#include "core/cluster/services.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"

#define PATCH_PODS "patch pods"

const struct workload *
pod_deployment(const struct context *context, const struct pod *pod)
{
	const char *name = pod_workload_name(context, pod);

	return str_starts(name, "Deployment/") ? workload_find(context, name) : NULL;
}

int
deployment_max_surge(const struct workload *deployment)
{
	return deployment->max_surge ? share_of(deployment->max_surge, deployment->desired) : 0;
}

static const char *
obstacle_of_workload(const struct context *context, const struct pod *pod)
{
	const struct workload *deployment = pod_deployment(context, pod), *set = pod_set(context, pod);

	if (str_eq(pod->meta.owner_kind, "StatefulSet"))
		return "a StatefulSet never runs a pod twice";
	if (!deployment || !set || !pairs_get(&pod->meta.labels, TEMPLATE_HASH_LABEL))
		return "it is not a Deployment's pod";
	if (!deployment->max_surge)
		return "its Deployment has the strategy Recreate";
	if (!deployment_max_surge(deployment))
		return "its Deployment has maxSurge 0";
	if (deployment->paused)
		return "its Deployment is paused";
	if (deployment->outdated || !deployment->current || deployment->meta.deleting || !set->desired)
		return "its Deployment is being rolled out";
	return set->pinned_to ? "its template has nodeName" : NULL;
}

static const char *
obstacle_of_pod(const struct context *context, const struct pod *pod)
{
	EACH (name, &pod->claims) {
		const struct claim *claim = pod_claim(context, pod, *name);
		const struct volume *volume = claim_volume(context, claim);

		/* The successor gets an ephemeral volume of its own. */
		if (claim && str_eq(claim->meta.owner_kind, "Pod"))
			continue;
		if (!claim || !claim_is_shareable(claim) || (volume && volume->local))
			return pool_printf(context->pool, "only one node can mount its claim %s", *name);
	}
	if (pod_has_host_data(context, pod))
		return "it keeps data in a hostPath volume";
	if (pod->scheduling.host_ports.len)
		return "it has a host port";
	return pod_tolerates_cordon(pod) ? "it tolerates the cordon, so its successor may start beside it"
	                                 : NULL;
}

/* Tells whether the selector would see the pod differently without its hash. */
static bool
depends_on_hash(const struct context *context, const struct selector *selector, const struct pod *pod)
{
	struct pairs rest = { 0 };

	if (!selector_has_key(selector, TEMPLATE_HASH_LABEL))
		return false;
	EACH (label, &pod->meta.labels) {
		if (!str_eq(label->key, TEMPLATE_HASH_LABEL))
			*list_add(context->pool, &rest) = *label;
	}
	return selector_matches(selector, &pod->meta.labels) != selector_matches(selector, &rest);
}

static bool
policy_depends_on_hash(const struct context *context, const struct network_policy *policy,
                       const struct pod *pod)
{
	bool depends = false;

	EACH (selector, &policy->near)
		depends |= str_eq(policy->meta.space, pod->meta.space) &&
		           depends_on_hash(context, selector, pod);
	EACH (selector, &policy->far)
		depends |= depends_on_hash(context, selector, pod);
	return depends;
}

static const char *
obstacle_of_selectors(const struct context *context, const struct pod *pod)
{
	static const char text[] = "%s %s selects on " TEMPLATE_HASH_LABEL;

	EACH_FACT (struct kube_service, service,
	           feed_in_space(context_feed(context, SOURCE_SERVICES), pod->meta.space)) {
		if (depends_on_hash(context, &service->pods, pod))
			return pool_printf(context->pool, text, "Service", service->fact.key);
	}
	EACH_FACT (struct budget, budget,
	           feed_in_space(context_feed(context, SOURCE_BUDGETS), pod->meta.space)) {
		if (depends_on_hash(context, &budget->pods, pod))
			return pool_printf(context->pool, text, "budget", budget->fact.key);
	}
	EACH_FACT (struct network_policy, policy, feed_all(context_feed(context, SOURCE_POLICIES))) {
		if (policy_depends_on_hash(context, policy, pod))
			return pool_printf(context->pool, text, "NetworkPolicy", policy->fact.key);
	}
	return NULL;
}

bool
pod_surge_has_failed(const struct context *context, const struct pod *pod)
{
	const struct progress *progress = context->progress;
	const struct sent_effect *release =
					 progress_last_sent(progress, EFFECT_RELEASE_POD, pod->meta.uid, 0),
				 *restore =
					 progress_last_sent(progress, EFFECT_RESTORE_POD, pod->meta.uid, 0);

	return sent_ended(release, OUTCOME_FAILED) || (restore && str_eq(restore->basis, SURGE_FAILED));
}

/* A successor may be unable to become ready while the old pod runs, as when it must be the leader. */
static const char *
obstacle_of_journal(const struct context *context, const struct pod *pod)
{
	const struct sent_effect *release =
		progress_last_sent(context->progress, EFFECT_RELEASE_POD, pod->meta.uid, 0);

	/* A waiver from before the surge was given for something else. */
	if (release && pod_surge_has_failed(context, pod) &&
	    (context_waives_since(context, GATE_WORKLOADS, NULL, release->id) ||
	     context_waives_since(context, GATE_DRAIN_FORECAST,
	                          context_machine_named(context, pod->fact.node), release->id)))
		return "its surge has failed, and a waiver lets it go without";
	return NULL;
}

static const char *
right_subject(const struct context *context, const char *space)
{
	return pool_printf(context->pool, PATCH_PODS " %s", space);
}

static bool
is_denied(const struct feed *right)
{
	const struct reply *reply = feed_one(right);

	return reply && !reply->ok;
}

static struct surge_obstacle
obstacle_of_rights(const struct context *context, const struct pod *pod)
{
	static const enum source sources[] = { SOURCE_SERVICES, SOURCE_SLICES, SOURCE_POLICIES };
	struct reason why = { 0 };
	const struct feed *right = gate_need(context, SOURCE_RIGHT, PATCH_PODS, &why);

	if (is_denied(right))
		right = gate_need(context, SOURCE_RIGHT, right_subject(context, pod->meta.space), &why);
	if (is_denied(right))
		return (struct surge_obstacle){ "this user may not " PATCH_PODS };
	for (size_t i = 0; i < COUNT(sources); i++) {
		if (context_feed(context, sources[i])->forbidden)
			return (struct surge_obstacle){ pool_printf(
				context->pool, "this user may not watch %s", source_name(sources[i])) };
		gate_need(context, sources[i], NULL, &why);
	}
	return (struct surge_obstacle){ pool_str(context->pool, str_or(why.text, NULL)), *why.text };
}

struct surge_obstacle
surge_obstacle(const struct context *context, const struct pod *pod)
{
	static const char *(*const rules[])(const struct context *, const struct pod *) = {
		obstacle_of_workload,
		obstacle_of_pod,
		obstacle_of_selectors,
		obstacle_of_journal,
	};
	const char *text =
		context->window->drain.surge == SURGE_NEVER ? "the window has 'surge: never'" : NULL;

	for (size_t i = 0; !text && i < COUNT(rules); i++)
		text = rules[i](context, pod);
	return text ? (struct surge_obstacle){ text } : obstacle_of_rights(context, pod);
}

/* Most users who may patch pods may do so everywhere, which spares asking for each namespace. */
void
surge_subscribe(const struct context *context, const struct names *nodes, struct subscriber *subscriber)
{
	if (context->window->drain.surge == SURGE_NEVER)
		return;
	subscribe(subscriber, SOURCE_RIGHT, PATCH_PODS);
	if (!is_denied(store_feed(context->store, SOURCE_RIGHT, PATCH_PODS)))
		return;
	EACH (node, nodes) {
		EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), *node)) {
			if (pod_deployment(context, pod))
				subscribe(subscriber, SOURCE_RIGHT, right_subject(context, pod->meta.space));
		}
	}
}
