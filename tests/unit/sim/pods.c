/* The controllers, the scheduler and the kubelets' work on pods and the volume. */
#include "tests/unit/sim/world.h"

#include <limits.h>

#define START_MS SECONDS(1)
#define TERMINATE_MS SECONDS(1)

const struct app_info apps[APP_COUNT] = {
	[APP_WEB] = { "shop", "web", "ReplicaSet", 3 },
	[APP_DB] = { "shop", "db", "StatefulSet", 1 },
	[APP_DNS] = { "kube-system", "dns", "ReplicaSet", 1 },
	[APP_CNI] = { "kube-system", "cni", "DaemonSet" },
	[APP_SCRATCH] = { "shop", "scratch" },
};

#define EACH_POD(pod, world)                                                                                 \
	for (__typeof__(&*(world)->pods) pod = (world)->pods; pod < (world)->pods + MOST_PODS; pod++)        \
		if (pod->uid)

struct fake_pod *
pods_add(struct world *world, enum app app, int at)
{
	struct fake_pod *pod = world->pods;

	while (pod->uid) {
		if (++pod == world->pods + MOST_PODS)
			return NULL;
	}
	*pod = (struct fake_pod){ .uid = ++world->serial,
		                  .app = app,
		                  .at = at,
		                  .created_ms = world->now_ms,
		                  .changed_ms = world->now_ms };
	str_set(pod->name, "%s-%d", apps[app].name, app == APP_DB ? 0 : ++world->counts[app]);
	return pod;
}

const struct fake_pod *
pods_find(const struct world *world, const char *uid)
{
	EACH_POD (pod, world) {
		if (str_starts(uid, "pod-") && pod->uid == strtol(uid + strlen("pod-"), NULL, 10))
			return pod;
	}
	return NULL;
}

int
pods_ready(const struct world *world, enum app app)
{
	int count = 0;

	EACH_POD (pod, world)
		count += pod->app == app && pod->ready && !pod->deleting;
	return count;
}

static int
count_on(const struct world *world, enum app app, int m)
{
	int count = 0;

	EACH_POD (pod, world)
		count += pod->app == app && pod->at == m;
	return count;
}

/* A StatefulSet waits for its pod to be gone; a ReplicaSet replaces one that is still terminating. */
static void
run_controllers(struct world *world)
{
	int counts[APP_COUNT] = { 0 };

	EACH_POD (pod, world)
		counts[pod->app] += !pod->deleting || pod->app == APP_DB;
	for (enum app app = 0; app < APP_COUNT; app++) {
		for (int i = counts[app]; i < apps[app].replicas; i++)
			pods_add(world, app, NOWHERE);
	}
	EACH_MACHINE (m, world) {
		if (world->nodes[m].uid && !world->nodes[m].out_of_service && !count_on(world, APP_CNI, m))
			pods_add(world, APP_CNI, m);
	}
}

/* New workers are the emptiest, so they come first. */
static int
schedule(const struct world *world)
{
	int best = NOWHERE, best_cost = INT_MAX;

	EACH_MACHINE (m, world) {
		const struct fake_node *node = &world->nodes[m];
		int cost = 4 * node->retiring + 2 * (world->machines[m].roles != ROLE_WORKER) +
		           !world->machines[m].is_new;

		if (node->ready == ANSWER_YES && !node->cordon && !node->out_of_service && cost < best_cost) {
			best = m;
			best_cost = cost;
		}
	}
	return best;
}

static void
move_volume(struct world *world)
{
	int at = world->volume.at;

	if (at != NOWHERE && count_on(world, APP_DB, at)) {
		world->volume.attached = true;
	} else if (at != NOWHERE) {
		bool unmounts = world_kubelet_runs(world, at) && !(world->machines[at].faults & FAULT_DETACH);

		if (unmounts || !world->nodes[at].uid || world->nodes[at].out_of_service)
			world->volume.at = NOWHERE;
	} else {
		EACH_POD (pod, world) {
			if (pod->app == APP_DB && pod->at != NOWHERE && world->nodes[pod->at].csi)
				world->volume.at = pod->at;
		}
		world->volume.attached = false;
	}
}

static void
step_pod(struct world *world, struct fake_pod *pod)
{
	const struct fake_node *node = &world->nodes[pod->at];
	bool kubelet = world_kubelet_runs(world, pod->at),
	     ready = pod->ready && node->ready != ANSWER_UNKNOWN;
	bool mounted = pod->app != APP_DB || (world->volume.at == pod->at && world->volume.attached);

	if (!node->uid || (node->out_of_service && node->ready != ANSWER_YES) ||
	    (pod->deleting && kubelet && world->now_ms >= pod->changed_ms + TERMINATE_MS)) {
		*pod = (struct fake_pod){ 0 };
		return;
	}
	if (kubelet && !pod->deleting) {
		pod->running |= mounted && world->now_ms >= pod->created_ms + START_MS;
		ready = pod->running &&
		        !(world->machines[pod->at].faults & (pod->app == APP_CNI ? FAULT_CNI : FAULT_APPS));
	}
	if (pod->ready != ready)
		pod->changed_ms = world->now_ms;
	pod->ready = ready;
}

void
pods_step(struct world *world)
{
	EACH_POD (pod, world) {
		if (pod->at != NOWHERE)
			step_pod(world, pod);
	}
	run_controllers(world);
	EACH_POD (pod, world) {
		if (pod->at == NOWHERE)
			pod->at = schedule(world);
	}
	move_volume(world);
}
