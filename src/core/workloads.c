#include "core/workloads.h"

#include <limits.h>

#include "base/str.h"

static const struct {
	const char *prefix;
	enum source source;
} kinds[] = {
	{ "Deployment/", SOURCE_DEPLOYMENTS },
	{ "ReplicaSet/", SOURCE_REPLICASETS },
	{ "StatefulSet/", SOURCE_STATEFULSETS },
	{ "DaemonSet/", SOURCE_DAEMONSETS },
};

struct controller
pod_controller(const struct scene *scene, const struct pod *pod)
{
	const struct workload *set = str_eq(pod->meta.owner_kind, "ReplicaSet") ? pod_set(scene, pod) : NULL;

	if (set && str_eq(set->meta.owner_kind, "Deployment"))
		return (struct controller){ set->meta.owner_kind, set->meta.owner_name, set->fact.owner };
	return (struct controller){ pod->meta.owner_kind, pod->meta.owner_name, pod->fact.owner };
}

const char *
pod_workload_name(const struct scene *scene, const struct pod *pod)
{
	if (pod_role(pod) != POD_REPLICA)
		return NULL;

	struct controller controller = pod_controller(scene, pod);

	return pool_printf(scene->pool, "%s/%s/%s", controller.kind, pod->meta.space, controller.name);
}

/* The feed of the kind that a workload's name starts with, or NULL. */
static const struct feed *
feed_of_kind(const struct scene *scene, const char *name)
{
	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (str_starts(name, kinds[i].prefix))
			return scene_feed(scene, kinds[i].source);
	}
	return NULL;
}

const struct workload *
workload_find(const struct scene *scene, const char *name)
{
	const struct feed *feed = feed_of_kind(scene, name);

	return feed ? feed_get(feed, strchr(name, '/') + 1) : NULL;
}

bool
pod_is_stranded(const struct scene *scene, const struct pod *pod)
{
	const struct party *old = scene->old;

	return old && old->node && !party_serves(old) && str_eq(pod->fact.node, old->target.name) &&
	       (!party_is_dead(old) || old->node->ready != ANSWER_YES ||
	        old->state->expect.power != EXPECT_YES);
}

bool
pod_serves(const struct scene *scene, const struct pod *pod)
{
	return pod->ready && !pod->meta.deleting && !pod_is_stranded(scene, pod) &&
	       feed_get(scene_feed(scene, SOURCE_NODES), pod->fact.node);
}

static void
add_pod(const struct scene *scene, struct replicas *replicas, const struct pod *pod)
{
	*list_add(scene->pool, &replicas->pods) = pod;
	replicas->ready += pod_serves(scene, pod);
}

static void
add_pods_of(const struct scene *scene, struct replicas *replicas, const char *uid)
{
	EACH_FACT (struct pod, pod, feed_owned_by(scene_feed(scene, SOURCE_PODS), uid))
		add_pod(scene, replicas, pod);
}

/* An owner may be made again under its name, as a KubeVirt machine's is when the machine restarts. */
static void
add_pods_by_name(const struct scene *scene, struct replicas *replicas)
{
	const char *space = pool_strn(scene->pool, replicas->key, strcspn(replicas->key, "/"));

	EACH_FACT (struct pod, pod, feed_in_space(scene_feed(scene, SOURCE_PODS), space)) {
		if (pod->meta.owner_name && str_ends(replicas->name, pod->meta.owner_name) &&
		    str_eq(pod_workload_name(scene, pod), replicas->name))
			add_pod(scene, replicas, pod);
	}
}

struct replicas
replicas_find(const struct scene *scene, const char *name, const char *uid)
{
	const struct workload *workload = workload_find(scene, name);
	struct replicas replicas = { .name = name, .key = name + strcspn(name, "/") };

	replicas.key += *replicas.key == '/';
	if (!workload && feed_of_kind(scene, name))
		return replicas;
	uid = workload ? workload->meta.uid : uid;
	add_pods_of(scene, &replicas, uid);
	EACH_FACT (struct workload, set, feed_owned_by(scene_feed(scene, SOURCE_REPLICASETS), uid)) {
		*list_add(scene->pool, &replicas.sets) = set;
		add_pods_of(scene, &replicas, set->meta.uid);
	}
	if (!workload) {
		replicas.desired = INT_MAX;
		if (!replicas.pods.len)
			add_pods_by_name(scene, &replicas);
		return replicas;
	}
	replicas.desired = workload->meta.deleting ? 0 : workload->desired;
	if (!replicas.sets.len)
		*list_add(scene->pool, &replicas.sets) = workload;
	return replicas;
}

struct replicas
replicas_of(const struct scene *scene, const struct pod *pod)
{
	return replicas_find(scene, pod_workload_name(scene, pod), pod_controller(scene, pod).uid);
}

/* A pod may have begun to leave between the replacement's start and its drain, so the greater count holds. */
int
replicas_needed(const struct scene *scene, const struct replicas *replicas)
{
	const struct moved *moved = moved_find(&scene->progress->moved, replicas->name);
	const struct moved *hosted = moved_find(&scene->progress->hosted, replicas->name);

	return MIN(MAX(moved ? moved->ready : 0, hosted ? hosted->ready : 0), replicas->desired);
}

int
replicas_expected(const struct scene *scene, const struct replicas *replicas)
{
	return replicas->desired < INT_MAX ? replicas->desired : replicas_needed(scene, replicas);
}

bool
replicas_is_single(const struct scene *scene, const struct replicas *replicas)
{
	int live = 0;

	EACH (pod, &replicas->pods)
		live += pod_is_live(*pod);
	return MAX(live, replicas_expected(scene, replicas)) == 1;
}

/* The message of the object's latest warning, or NULL. With a `reason`, only such warnings count. */
static const char *
latest_warning(const struct scene *scene, const struct meta *meta, const char *key, const char *reason)
{
	const struct event *latest = NULL;

	EACH_FACT (struct event, event, feed_in_space(scene_feed(scene, SOURCE_EVENTS), meta->space)) {
		if (str_eq(event->object, key) && event->at_ms >= meta->created_ms &&
		    (!reason || str_eq(event->reason, reason)) && (!latest || event->at_ms > latest->at_ms))
			latest = event;
	}
	return latest ? latest->message : NULL;
}

const char *
replicas_failure(const struct scene *scene, const struct replicas *replicas)
{
	EACH (set, &replicas->sets) {
		if ((*set)->failure && (*set)->desired)
			return pool_printf(scene->pool, "ReplicaSet %s cannot make a pod: %s",
			                   (*set)->meta.name, (*set)->failure);
	}
	return NULL;
}

/* Of several unready pods, the one that best explains what is missing ranks highest. 0 explains nothing. */
static int
blame_rank(const struct scene *scene, const struct pod *pod)
{
	if (!pod_is_live(pod))
		return pod->meta.deleting && !str_eq(pod->meta.owner_kind, "ReplicaSet");
	return pod_serves(scene, pod) ? 0 : 2 + (pod->fact.node != NULL) + 2 * pod_is_failing(scene, pod);
}

static const char *
pod_trouble(const struct scene *scene, const struct pod *pod)
{
	if (pod->finalizer && pod_is_finished(pod))
		return pool_printf(scene->pool, "the finalizer %s holds %s", pod->finalizer, pod->meta.name);
	if (pod->meta.deleting)
		return pool_printf(scene->pool, "%s is terminating", pod->meta.name);
	if (pod->fact.node && !feed_get(scene_feed(scene, SOURCE_NODES), pod->fact.node))
		return pool_printf(scene->pool, "%s is still bound to %s, which is gone", pod->meta.name,
		                   pod->fact.node);

	/* Only an event tells of a Secret that cannot be mounted, or of a probe that fails. */
	bool vague = !pod->message || str_eq(pod->trouble, "NotReady");
	const char *detail =
		str_or(vague ? latest_warning(scene, &pod->meta, pod->fact.key, NULL) : NULL, pod->message);

	return pool_printf(scene->pool, "%s%s%s", str_or(pod->trouble, "starting"), detail ? ": " : "",
	                   str_or(detail, ""));
}

const char *
replicas_trouble(const struct scene *scene, const struct replicas *replicas, const struct pod **blamed)
{
	const char *failure = replicas_failure(scene, replicas);
	int highest = 0;

	*blamed = NULL;
	if (failure)
		return failure;
	EACH (pod, &replicas->pods) {
		int rank = blame_rank(scene, *pod);

		*blamed = rank > highest ? *pod : *blamed;
		highest = MAX(highest, rank);
	}
	if (*blamed)
		return pod_trouble(scene, *blamed);
	/* A StatefulSet has no condition for it. */
	EACH (set, &replicas->sets)
		failure = str_or(latest_warning(scene, &(*set)->meta, (*set)->fact.key, "FailedCreate"),
		                 failure);
	return failure ? pool_printf(scene->pool, "no new pod yet: %s", failure) : "no new pod yet";
}

bool
pod_was_moved(const struct scene *scene, const struct pod *pod)
{
	const char *name = scene->progress->moved.len ? pod_workload_name(scene, pod) : NULL;

	return name && moved_find(&scene->progress->moved, name);
}

struct pairs
workloads_on_node(const struct scene *scene, const struct node *node)
{
	struct pairs workloads = { 0 };

	EACH_FACT (struct pod, pod,
	           feed_on_node(scene_feed(scene, SOURCE_PODS), node ? node->meta.name : NULL)) {
		const char *name = pod_is_finished(pod) ? NULL : pod_workload_name(scene, pod);

		if (!name || pairs_get(&workloads, name))
			continue;

		struct replicas replicas = replicas_of(scene, pod);
		int had = replicas.ready;

		/* The pods of a dead node are unready by now, and should come back all the same. */
		EACH (each, &replicas.pods)
			had += pod_is_stranded(scene, *each) && !pod_is_finished(*each);
		pairs_add(scene->pool, &workloads, name,
		          pool_printf(scene->pool, "%d %s", had, str_or(pod_controller(scene, pod).uid, "")));
	}
	return workloads;
}
