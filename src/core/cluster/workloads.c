#include "core/cluster/workloads.h"

#include <limits.h>

#include "base/str.h"
#include "core/cluster/machine.h"

static const struct {
	const char *prefix;
	enum source source;
} kinds[] = {
	{ "Deployment/", SOURCE_DEPLOYMENTS },
	{ "ReplicaSet/", SOURCE_REPLICASETS },
	{ "StatefulSet/", SOURCE_STATEFULSETS },
	{ "DaemonSet/", SOURCE_DAEMONSETS },
};

/*
 * This is a pod's controller, or the Deployment above its ReplicaSet. Another owner's ReplicaSets are
 * workloads of their own, since they may serve different Services, as in a blue-green rollout.
 */
struct controller {
	const char *kind, *name, *uid;
};

static struct controller
pod_controller(const struct context *context, const struct pod *pod)
{
	const struct workload *set =
		str_eq(pod->meta.owner_kind, "ReplicaSet") ? pod_set(context, pod) : NULL;

	if (set && str_eq(set->meta.owner_kind, "Deployment"))
		return (struct controller){ set->meta.owner_kind, set->meta.owner_name, set->fact.owner };
	return (struct controller){ pod->meta.owner_kind, pod->meta.owner_name, pod->fact.owner };
}

const char *
pod_workload_name(const struct context *context, const struct pod *pod)
{
	if (pod_role(pod) != POD_REPLICA)
		return NULL;

	struct controller controller = pod_controller(context, pod);

	return pool_printf(context->pool, "%s/%s/%s", controller.kind, pod->meta.space, controller.name);
}

/* The feed of the kind that a workload's name starts with, or NULL. */
static const struct feed *
feed_of_kind(const struct context *context, const char *name)
{
	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (str_starts(name, kinds[i].prefix))
			return context_feed(context, kinds[i].source);
	}
	return NULL;
}

const struct workload *
workload_find(const struct context *context, const char *name)
{
	const struct feed *feed = feed_of_kind(context, name);

	return feed ? feed_get(feed, strchr(name, '/') + 1) : NULL;
}

bool
pod_is_stranded(const struct context *context, const struct pod *pod)
{
	const struct machine *old = context->old;

	return old && old->node && !machine_serves(old) && str_eq(pod->fact.node, old->target.name) &&
	       (!machine_is_dead(old) || old->node->ready != ANSWER_YES ||
	        old->state->expect.power != EXPECT_YES);
}

bool
pod_serves(const struct context *context, const struct pod *pod)
{
	return pod->ready && !pod->meta.deleting && !pod_is_stranded(context, pod) &&
	       feed_get(context_feed(context, SOURCE_NODES), pod->fact.node);
}

static void
add_pod(const struct context *context, struct replicas *replicas, const struct pod *pod)
{
	*list_add(context->pool, &replicas->pods) = pod;
	replicas->ready += pod_serves(context, pod);
}

static void
add_pods_of(const struct context *context, struct replicas *replicas, const char *uid)
{
	EACH_FACT (struct pod, pod, feed_owned_by(context_feed(context, SOURCE_PODS), uid))
		add_pod(context, replicas, pod);
}

/* An owner may be made again under its name, as a KubeVirt machine's is when the machine restarts. */
static void
add_pods_by_name(const struct context *context, struct replicas *replicas)
{
	const char *space = pool_strn(context->pool, replicas->key, strcspn(replicas->key, "/"));

	EACH_FACT (struct pod, pod, feed_in_space(context_feed(context, SOURCE_PODS), space)) {
		if (pod->meta.owner_name && str_ends(replicas->name, pod->meta.owner_name) &&
		    str_eq(pod_workload_name(context, pod), replicas->name))
			add_pod(context, replicas, pod);
	}
}

struct replicas
replicas_find(const struct context *context, const char *name, const char *uid)
{
	const struct workload *workload = workload_find(context, name);
	struct replicas replicas = { .name = name, .key = name + strcspn(name, "/") };

	replicas.key += *replicas.key == '/';
	if (!workload && feed_of_kind(context, name))
		return replicas;
	uid = workload ? workload->meta.uid : uid;
	add_pods_of(context, &replicas, uid);
	EACH_FACT (struct workload, set, feed_owned_by(context_feed(context, SOURCE_REPLICASETS), uid)) {
		*list_add(context->pool, &replicas.sets) = set;
		add_pods_of(context, &replicas, set->meta.uid);
	}
	if (!workload) {
		replicas.desired = INT_MAX;
		if (!replicas.pods.len)
			add_pods_by_name(context, &replicas);
		return replicas;
	}
	replicas.desired = workload->meta.deleting ? 0 : workload->desired;
	if (!replicas.sets.len)
		*list_add(context->pool, &replicas.sets) = workload;
	return replicas;
}

struct replicas
replicas_of(const struct context *context, const struct pod *pod)
{
	return replicas_find(context, pod_workload_name(context, pod), pod_controller(context, pod).uid);
}

/* A pod may have begun to leave between the replacement's start and its drain, so the greater count holds. */
static int
ready_at_first(const struct progress *progress, const struct replicas *replicas)
{
	const struct moved *moved = moved_find(&progress->moved, replicas->name);
	const struct moved *hosted = moved_find(&progress->hosted, replicas->name);

	return MAX(moved ? moved->ready : 0, hosted ? hosted->ready : 0);
}

int
replicas_needed(const struct context *context, const struct replicas *replicas)
{
	return MIN(ready_at_first(context->progress, replicas), replicas->desired);
}

/* An abandoned drain may have evicted a replica that its operator has yet to make again. */
int
replicas_expected(const struct context *context, const struct replicas *replicas)
{
	const struct progress *latest = context->run->latest;
	int abandoned = latest && latest->state == PROGRESS_ABANDONED ? ready_at_first(latest, replicas) : 0;

	return replicas->desired < INT_MAX ? replicas->desired
	                                   : MAX(replicas_needed(context, replicas), abandoned);
}

bool
replicas_is_single(const struct context *context, const struct replicas *replicas)
{
	int live = 0;

	EACH (pod, &replicas->pods)
		live += pod_is_live(*pod);
	return MAX(live, replicas_expected(context, replicas)) == 1;
}

const struct event *
event_latest(const struct context *context, const char *key, int64_t since_ms, const char *reason)
{
	const char *space = pool_strn(context->pool, key, strcspn(key, "/"));
	const struct event *latest = NULL;

	EACH_FACT (struct event, event, feed_in_space(context_feed(context, SOURCE_EVENTS), space)) {
		if (str_eq(event->object, key) && event->at_ms >= since_ms &&
		    (!reason || str_eq(event->reason, reason)) && (!latest || event->at_ms > latest->at_ms))
			latest = event;
	}
	return latest;
}

/* A warning from before the object was made is about an earlier object of its name. */
static const char *
latest_warning(const struct context *context, const struct meta *meta, const char *key, const char *reason)
{
	const struct event *latest = event_latest(context, key, meta->created_ms, reason);

	return latest ? latest->message : NULL;
}

const char *
replicas_failure(const struct context *context, const struct replicas *replicas)
{
	EACH (set, &replicas->sets) {
		if ((*set)->failure && (*set)->desired)
			return pool_printf(context->pool, "ReplicaSet %s cannot make a pod: %s",
			                   (*set)->meta.name, (*set)->failure);
	}
	return NULL;
}

/* Of several unready pods, the one that best explains what is missing ranks highest. 0 explains nothing. */
static int
blame_rank(const struct context *context, const struct pod *pod)
{
	if (!pod_is_live(pod))
		return pod->meta.deleting && !str_eq(pod->meta.owner_kind, "ReplicaSet");
	return pod_serves(context, pod) ? 0 : 2 + (pod->fact.node != NULL) + 2 * pod_is_failing(context, pod);
}

static const char *
describe_unready(const struct context *context, const struct pod *pod)
{
	if (pod->finalizer && pod_is_finished(pod))
		return pool_printf(context->pool, "the finalizer %s holds %s", pod->finalizer,
		                   pod->meta.name);
	if (pod->meta.deleting)
		return pool_printf(context->pool, "%s is terminating", pod->meta.name);
	if (pod->fact.node && !feed_get(context_feed(context, SOURCE_NODES), pod->fact.node))
		return pool_printf(context->pool, "%s is still bound to %s, which is gone", pod->meta.name,
		                   pod->fact.node);

	/* Only an event tells of a Secret that cannot be mounted, or of a probe that fails. */
	bool vague = !pod->message || str_eq(pod->trouble, "NotReady");
	const char *detail =
		str_or(vague ? latest_warning(context, &pod->meta, pod->fact.key, NULL) : NULL, pod->message);

	return pool_printf(context->pool, "%s%s%s", str_or(pod->trouble, "starting"), detail ? ": " : "",
	                   str_or(detail, ""));
}

const char *
replicas_trouble(const struct context *context, const struct replicas *replicas, const struct pod **blamed)
{
	const char *failure = replicas_failure(context, replicas);
	int highest = 0;

	*blamed = NULL;
	if (failure)
		return failure;
	EACH (pod, &replicas->pods) {
		int rank = blame_rank(context, *pod);

		*blamed = rank > highest ? *pod : *blamed;
		highest = MAX(highest, rank);
	}
	if (*blamed)
		return describe_unready(context, *blamed);
	/* A StatefulSet has no condition for it. */
	EACH (set, &replicas->sets)
		failure = str_or(latest_warning(context, &(*set)->meta, (*set)->fact.key, "FailedCreate"),
		                 failure);
	return failure ? pool_printf(context->pool, "no new pod yet: %s", failure) : "no new pod yet";
}

bool
pod_was_moved(const struct context *context, const struct pod *pod)
{
	const char *name = context->progress->moved.len ? pod_workload_name(context, pod) : NULL;

	return name && moved_find(&context->progress->moved, name);
}

struct moved_list
workloads_on_node(const struct context *context, const struct node *node)
{
	struct moved_list workloads = { 0 };

	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(context, SOURCE_PODS), node ? node->meta.name : NULL)) {
		const char *name = pod_is_finished(pod) ? NULL : pod_workload_name(context, pod);

		if (!name || moved_find(&workloads, name))
			continue;

		struct replicas replicas = replicas_of(context, pod);
		int had = replicas.ready;

		/* The pods of a dead node are unready by now, and should come back all the same. */
		EACH (each, &replicas.pods)
			had += pod_is_stranded(context, *each) && !pod_is_finished(*each);
		moved_add(context->pool, &workloads,
		          (struct moved){ name, had, pod_controller(context, pod).uid });
	}
	return workloads;
}
