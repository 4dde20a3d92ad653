/* Longhorn's node and volume controllers. Each machine has one disk, and a volume keeps one replica on a
 * node. */
#include "core/cluster/longhorn.h"
#include "tests/unit/sim/cluster.h"

#define START_MS SECONDS(6) /* from a Node's becoming Ready until its longhorn-manager reports */
#define COPY_MS SECONDS(8)

#define EACH_VOLUME(volume, cluster)                                                                         \
	for (__typeof__(&*(cluster)->longhorn.volumes) volume = (cluster)->longhorn.volumes;                 \
	     volume < (cluster)->longhorn.volumes + (cluster)->longhorn.volume_count; volume++)

/* Returns the machine whose disk is on record under this name, or NOWHERE. */
static int
recorded_as(const struct fake_cluster *cluster, const char *name)
{
	EACH_MACHINE (m, cluster) {
		if (cluster->longhorn.nodes[m].uid && str_eq(cluster->machines[m].name, name))
			return m;
	}
	return NOWHERE;
}

/* Returns the machine on which a manager serves this name, or NOWHERE. */
static int
manager_of(const struct fake_cluster *cluster, const char *name)
{
	int m = cluster_node_named(cluster, name);
	bool runs = m != NOWHERE && cluster->machines[m].roles & cluster->longhorn.roles &&
	            cluster->nodes[m].ready == ANSWER_YES &&
	            cluster->now_ms >= cluster->nodes[m].ready_ms + START_MS;

	return runs ? m : NOWHERE;
}

static bool
disk_is_ready(const struct fake_cluster *cluster, int m)
{
	return cluster->longhorn.nodes[m].uid && manager_of(cluster, cluster->machines[m].name) == m;
}

static bool
has_replicas(const struct fake_cluster *cluster, int m, bool only_backed)
{
	EACH_VOLUME(volume, cluster)
	{
		if (volume->replicas[m].state && (volume->backed || !only_backed))
			return true;
	}
	return false;
}

/* The webhook lets a Node be deleted only if it is empty and allows no scheduling. */
static void
step_node(struct fake_cluster *cluster, int m)
{
	struct fake_longhorn_node *node = &cluster->longhorn.nodes[m];
	const char *name = cluster->machines[m].name;

	if (recorded_as(cluster, name) == NOWHERE && manager_of(cluster, name) == m)
		*node = (struct fake_longhorn_node){ ++cluster->serial, .allows_scheduling = true };
	node->has_backing_image &=
		!node->evicting || cluster->longhorn.stalled || has_replicas(cluster, m, true);
	if (cluster_node_named(cluster, name) == NOWHERE && !node->allows_scheduling &&
	    !has_replicas(cluster, m, false))
		node->uid = 0;
}

static bool
is_evicted(const struct fake_cluster *cluster, int m)
{
	return cluster->longhorn.nodes[m].evicting && disk_is_ready(cluster, m);
}

static int
schedule(const struct fake_cluster *cluster, const struct fake_volume *volume)
{
	for (int m = cluster->machine_count; m--;) {
		if (disk_is_ready(cluster, m) && cluster->longhorn.nodes[m].allows_scheduling &&
		    !cluster->nodes[m].cordon && !(cluster->longhorn.full & 1U << m) &&
		    (!volume->replicas[m].state || volume->replicas[m].state == COPY_FAILED))
			return m;
	}
	return NOWHERE;
}

int
longhorn_copies(const struct fake_cluster *cluster, const struct fake_volume *volume)
{
	int count = 0;

	EACH_MACHINE (m, cluster)
		count += volume->replicas[m].state == COPY_HEALTHY && cluster->machines[m].on;
	return count;
}

/* Only a running engine fails a replica or rebuilds one. An eviction attaches the volume if it can move. */
static void
step_volume(struct fake_cluster *cluster, struct fake_volume *volume)
{
	int usable = 0, healthy = 0, evicted = NOWHERE, target = schedule(cluster, volume);
	bool copying = false;

	volume->fewest_copies = MIN(volume->fewest_copies, longhorn_copies(cluster, volume));
	EACH_MACHINE (m, cluster) {
		if (volume->replicas[m].state == COPY_HEALTHY && is_evicted(cluster, m))
			evicted = m;
		copying |= volume->replicas[m].state == COPY_BUILDING;
	}
	if (!volume->attached && !copying && (evicted == NOWHERE || target == NOWHERE))
		return;
	EACH_MACHINE (m, cluster) {
		struct fake_replica *replica = &volume->replicas[m];

		if (replica->state && !cluster->machines[m].on)
			replica->state = COPY_FAILED;
		if (replica->state == COPY_BUILDING && !cluster->longhorn.stalled &&
		    cluster->now_ms >= replica->began_ms + COPY_MS)
			replica->state = COPY_HEALTHY;
		healthy += replica->state == COPY_HEALTHY;
		usable += replica->state && replica->state != COPY_FAILED && m != evicted;
	}
	if (healthy && usable < volume->wanted && target != NOWHERE)
		volume->replicas[target] = (struct fake_replica){ COPY_BUILDING, cluster->now_ms };
	for (int m = 0; healthy > volume->wanted; m++) {
		if (volume->replicas[m].state == COPY_HEALTHY && (evicted == NOWHERE || m == evicted)) {
			volume->replicas[m].state = COPY_NONE;
			healthy--;
		}
	}
}

void
longhorn_step(struct fake_cluster *cluster)
{
	if (!cluster->longhorn.roles)
		return;
	EACH_MACHINE (m, cluster)
		step_node(cluster, m);
	EACH_VOLUME(volume, cluster)
	step_volume(cluster, volume);
}

struct fake_volume *
longhorn_add_volume(struct fake_cluster *cluster, unsigned machines, bool attached)
{
	struct fake_volume *volume = &cluster->longhorn.volumes[cluster->longhorn.volume_count++];

	EACH_MACHINE (m, cluster) {
		volume->replicas[m].state = machines & 1U << m ? COPY_HEALTHY : COPY_NONE;
		volume->wanted += volume->replicas[m].state == COPY_HEALTHY;
	}
	volume->attached = attached;
	volume->fewest_copies = volume->wanted;
	return volume;
}

int
longhorn_find(const struct fake_cluster *cluster, const char *uid)
{
	EACH_MACHINE (m, cluster) {
		if (str_starts(uid, "longhorn-") &&
		    cluster->longhorn.nodes[m].uid == strtol(uid + strlen("longhorn-"), NULL, 10))
			return m;
	}
	return NOWHERE;
}

enum outcome
longhorn_patch(struct fake_cluster *cluster, const struct change *change, int m, const char **why)
{
	if (!cluster_api_answers(cluster) || m == NOWHERE) {
		*why = m == NOWHERE ? "no Longhorn Node has that name and UID"
		                    : "the API server does not answer";
		return OUTCOME_NOT_NOW;
	}
	if (cluster->longhorn.refusal) {
		*why = "the patch is refused";
		return cluster->longhorn.refusal;
	}
	cluster->longhorn.nodes[m].evicting = change->kind == EFFECT_EVACUATE;
	cluster->longhorn.nodes[m].allows_scheduling = str_eq(change->detail, "schedulable");
	return OUTCOME_DONE;
}

/* `fields` are keys and values in turn. */
static struct resource *
add_object(struct source_answer *answer, const char *name, const char *const *fields)
{
	struct resource *object = ADD_FACT(answer, struct resource);
	struct pool *pool = &object->fact.pool;

	object->meta.space = "longhorn-system";
	object->meta.name = pool_str(pool, name);
	object->fact.key = pool_printf(pool, "%s/%s", object->meta.space, name);
	for (; *fields; fields += 2)
		pairs_add(pool, &object->fields, fields[0], fields[1]);
	return object;
}

#define ADD_OBJECT(answer, name, ...) add_object(answer, name, (const char *const[]){ __VA_ARGS__, NULL })
#define DISK "status.diskStatus.default."

static void
list_node(const struct fake_cluster *cluster, int m, struct source_answer *answer)
{
	const struct fake_longhorn_node *node = &cluster->longhorn.nodes[m];
	const char *name = cluster->machines[m].name;
	int manager = manager_of(cluster, name);
	bool full = cluster->longhorn.full & 1U << m;
	bool unfit = manager != NOWHERE && cluster->longhorn.unfit & 1U << manager;
	struct resource *object =
		ADD_OBJECT(answer, name, "spec.allowScheduling", node->allows_scheduling ? "true" : "false",
	                   "spec.evictionRequested", node->evicting ? "true" : "false",
	                   "spec.disks.default.allowScheduling", "true", "status.conditions.Ready.status",
	                   manager == NOWHERE ? "False" : "True", "status.conditions.RequiredPackages.status",
	                   unfit ? "False" : "True", "status.conditions.RequiredPackages.message",
	                   unfit ? "Missing packages: [open-iscsi]" : "", DISK "diskUUID",
	                   cluster->machines[m].label, DISK "conditions.Ready.status",
	                   manager == m ? "True" : "False", DISK "conditions.Ready.reason",
	                   manager == m         ? ""
	                   : manager == NOWHERE ? "NodeNotReady"
	                                        : "DiskFilesystemChanged",
	                   DISK "conditions.Schedulable.status", manager == m && !full ? "True" : "False",
	                   DISK "storageMaximum", "100", DISK "storageAvailable", full ? "20" : "90");

	pairs_add(&object->fact.pool, &object->fields, DISK "scheduledBackingImage.base",
	          node->has_backing_image ? "1" : NULL);
	object->meta.uid = pool_printf(&object->fact.pool, "longhorn-%d", node->uid);
}

static void
list_volume(const struct fake_cluster *cluster, const struct fake_volume *volume, const char *subject,
            struct source_answer *answer)
{
	char name[16], part[32], wanted[8];

	str_set(name, "pvc-%td", volume - cluster->longhorn.volumes + 1);
	str_set(wanted, "%d", volume->wanted);
	if (str_eq(subject, LONGHORN_VOLUMES))
		ADD_OBJECT(answer, name, "spec.numberOfReplicas", wanted, "spec.size", "10", "status.state",
		           volume->attached ? "attached" : "detached", "spec.backingImage",
		           volume->backed ? "base" : "");
	EACH_MACHINE (m, cluster) {
		enum copy_state state = volume->replicas[m].state;

		str_set(part, "%s-%d", name, m);
		if (state && str_eq(subject, LONGHORN_REPLICAS))
			ADD_OBJECT(answer, part, "spec.volumeName", name, "spec.nodeID",
			           cluster->machines[m].name, "spec.diskID", cluster->machines[m].label,
			           "spec.healthyAt", state == COPY_BUILDING ? "" : "then", "spec.failedAt",
			           state == COPY_FAILED ? "then" : "");
		if (state == COPY_BUILDING && str_eq(subject, LONGHORN_ENGINES))
			ADD_OBJECT(answer, part, "spec.volumeName", name,
			           "status.rebuildStatus.a.isRebuilding", "true",
			           "status.rebuildStatus.a.progress", "40");
	}
}

void
longhorn_answer(const struct fake_cluster *cluster, const char *subject, struct source_answer *answer)
{
	if (cluster->longhorn.forbidden && str_eq(subject, LONGHORN_NODES)) {
		facts_fail(answer, FEED_FAILED, "nodes.longhorn.io is forbidden");
		answer->forbidden = true;
		return;
	}
	EACH_MACHINE (m, cluster) {
		if (cluster->longhorn.nodes[m].uid && str_eq(subject, LONGHORN_NODES))
			list_node(cluster, m, answer);
	}
	EACH_VOLUME(volume, cluster)
	list_volume(cluster, volume, subject, answer);
}
