#include "tests/unit/drain_reference.h"

#include <limits.h>
#include <stdio.h>

/* A slot is a pod's place in its workload, which the pod's successor takes over. */
struct slot {
	struct ref_pod pod;
	enum {
		RUNNING,
		TERMINATING,
		GONE
	} old;
	enum {
		UNMADE,
		PENDING,
		STARTING,
		READY
	} successor;
	int new_node;
};

struct play {
	const struct ref_cluster *cluster;
	FEW(struct slot, PODS_MOST) members;
	int all[APPS_MOST][NODES_MOST];  /* This counts the pods that have a node. */
	int live[APPS_MOST][NODES_MOST]; /* This counts only the pods that are not terminating. */
};

#define EACH_INDEX(i, few) for (int i = 0; i < (int)(few).len; i++)

int
roll(uint64_t *dice, int sides)
{
	uint64_t bits = *dice += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (int)((bits >> 32) % (unsigned)sides);
}

static bool
selects(unsigned apps, int app)
{
	return apps & 1U << app;
}

/* The scheduler's filters. A node without the rule's label is in no domain, not even its own. */

static bool
share_domain(const struct ref_cluster *cluster, struct ref_rule rule, int one, int other)
{
	int zone = cluster->nodes.at[one].zone;

	return rule.by_zone ? zone && zone == cluster->nodes.at[other].zone : one == other;
}

static bool
is_near(const struct play *play, struct ref_rule rule, int node)
{
	EACH_INDEX (app, play->cluster->apps) {
		for (int other = 0; selects(rule.apps, app) && other < NODES_MOST; other++) {
			if (play->all[app][other] && share_domain(play->cluster, rule, node, other))
				return true;
		}
	}
	return false;
}

static bool
has_room(const struct play *play, const struct ref_app *app, int node)
{
	int cpu = app->cpu, memory = app->memory;

	EACH_INDEX (i, play->cluster->apps) {
		const struct ref_app *other = &play->cluster->apps.at[i];

		cpu += play->all[i][node] * other->cpu;
		memory += play->all[i][node] * other->memory;
		if (play->all[i][node] && other->has_port && app->has_port)
			return false;
	}
	return cpu <= play->cluster->nodes.at[node].cpu && memory <= play->cluster->nodes.at[node].memory;
}

static bool
tolerates(const struct ref_cluster *cluster, const struct ref_app *app, int node)
{
	return (app->tolerates_taint || !cluster->nodes.at[node].tainted) &&
	       (app->tolerates_cordon || !(cluster->nodes.at[node].cordoned || node == DRAINED));
}

static bool
suits(const struct ref_cluster *cluster, const struct ref_app *app, int node)
{
	return !app->needs_ssd || cluster->nodes.at[node].ssd;
}

/* A pod with affinity for its own app may go to any domain while no domain has such a pod. */
static bool
meets_affinity(const struct play *play, int app, int node)
{
	struct ref_rule rule = play->cluster->apps.at[app].affinity;
	bool first = selects(rule.apps, app) && share_domain(play->cluster, rule, node, node);

	EACH_INDEX (other, play->cluster->nodes)
		first = first && !is_near(play, rule, other);
	return !rule.apps || first || is_near(play, rule, node);
}

static bool
meets_anti_affinity(const struct play *play, int app, int node)
{
	EACH_INDEX (other, play->cluster->apps) {
		struct ref_rule rule = play->cluster->apps.at[other].anti_affinity;

		if (selects(rule.apps, app) &&
		    is_near(play, (struct ref_rule){ 1U << other, rule.by_zone }, node))
			return false;
	}
	return !is_near(play, play->cluster->apps.at[app].anti_affinity, node);
}

/* Returns INT_MAX if none of the domain's nodes is eligible. */
static int
count_in_domain(const struct play *play, const struct ref_app *app, int node)
{
	const struct ref_cluster *cluster = play->cluster;
	int count = 0;
	bool exists = false;

	EACH_INDEX (other, cluster->nodes) {
		if (!share_domain(cluster, app->spreads, node, other) || !suits(cluster, app, other) ||
		    (app->honours_taints && !tolerates(cluster, app, other)))
			continue;
		exists = true;
		EACH_INDEX (peer, cluster->apps)
			count += selects(app->spreads.apps, peer) ? play->live[peer][other] : 0;
	}
	return exists ? count : INT_MAX;
}

static bool
meets_spread(const struct play *play, int index, int node)
{
	const struct ref_app *app = &play->cluster->apps.at[index];
	int fewest = INT_MAX;

	if (!app->spreads.apps)
		return true;
	EACH_INDEX (other, play->cluster->nodes)
		fewest = MIN(fewest, count_in_domain(play, app, other));
	return share_domain(play->cluster, app->spreads, node, node) &&
	       count_in_domain(play, app, node) - fewest + selects(app->spreads.apps, index) <= app->max_skew;
}

static bool
is_feasible(const struct play *play, int index, int node)
{
	const struct ref_app *app = &play->cluster->apps.at[index];

	return tolerates(play->cluster, app, node) && suits(play->cluster, app, node) &&
	       has_room(play, app, node) && meets_anti_affinity(play, index, node) &&
	       meets_affinity(play, index, node) && meets_spread(play, index, node);
}

static bool
is_schedulable(const struct play *play, const struct slot *slot)
{
	EACH_INDEX (node, play->cluster->nodes) {
		if (slot->successor == PENDING && is_feasible(play, slot->pod.app, node))
			return true;
	}
	return false;
}

/* The API server and the controllers. */

static bool
is_ready(const struct slot *slot)
{
	return slot->old == RUNNING || slot->successor == READY;
}

static bool
budget_allows(const struct play *play, int app)
{
	int ruling = 0, spare = 0;

	EACH (budget, &play->cluster->budgets) {
		if (!selects(budget->apps, app))
			continue;
		ruling++;
		spare = -budget->min_available;
		EACH (slot, &play->members)
			spare += selects(budget->apps, slot->pod.app) && is_ready(slot);
	}
	return !ruling || (ruling == 1 && spare > 0);
}

static bool
is_due(const struct play *play, const struct slot *slot)
{
	int kind = play->cluster->apps.at[slot->pod.app].kind;

	for (const struct slot *earlier = play->members.at; kind == ORDERED_SET && earlier < slot;
	     earlier++) {
		if (earlier->pod.app == slot->pod.app && !is_ready(earlier))
			return false;
	}
	return kind != BARE_POD && slot->successor == UNMADE &&
	       (kind == REPLICA_SET ? slot->old != RUNNING : slot->old == GONE);
}

/*
 * The drain, as core/actions/waves.c has it. That cannot tell which of a ReplicaSet's new pods is whose, so
 * it waits for them all. Its 20 s stand for the scheduler having tried again.
 */
static bool
is_settled(const struct play *play, const struct slot *leader)
{
	bool counts = play->cluster->apps.at[leader->pod.app].kind == REPLICA_SET;

	EACH (slot, &play->members) {
		if (slot != leader && !(counts && slot->pod.app == leader->pod.app && slot->old != RUNNING))
			continue;
		if (slot->successor == UNMADE ||
		    (slot->successor == PENDING && (leader->old != GONE || is_schedulable(play, slot))))
			return false;
	}
	return true;
}

static bool
can_evict(const struct play *play, const struct slot *slot)
{
	if (slot->old != RUNNING || !budget_allows(play, slot->pod.app))
		return false;
	EACH (other, &play->members) {
		if (other->pod.leads && other->pod.wave < slot->pod.wave && !is_settled(play, other))
			return false;
	}
	return true;
}

enum event {
	EVICT,
	END,
	MAKE,
	BIND,
	START,
	EVENTS
};

static bool
can_happen(const struct play *play, const struct slot *slot, enum event event)
{
	return event == EVICT  ? can_evict(play, slot)
	       : event == END  ? slot->old == TERMINATING
	       : event == MAKE ? is_due(play, slot)
	       : event == BIND ? is_schedulable(play, slot)
	                       : slot->successor == STARTING;
}

static void
happen(struct play *play, struct slot *slot, enum event event, uint64_t *dice)
{
	int app = slot->pod.app;

	if (event == EVICT) {
		slot->old = TERMINATING;
		play->live[app][DRAINED]--;
	} else if (event == END) {
		slot->old = GONE;
		play->all[app][DRAINED]--;
	} else if (event == BIND) {
		do
			slot->new_node = roll(dice, (int)play->cluster->nodes.len);
		while (!is_feasible(play, app, slot->new_node));
		slot->successor = STARTING;
		play->all[app][slot->new_node]++;
		play->live[app][slot->new_node]++;
	} else {
		slot->successor = event == MAKE ? PENDING : READY;
	}
}

static struct play
play_of(const struct ref_cluster *cluster)
{
	struct play play = { cluster };

	EACH (pod, &cluster->pods) {
		struct slot *slot = &play.members.at[play.members.len++];

		if (pod->node == NOWHERE) {
			*slot = (struct slot){ *pod, GONE, PENDING };
			continue;
		}
		*slot = (struct slot){ *pod };
		play.all[pod->app][pod->node]++;
		play.live[pod->app][pod->node]++;
	}
	return play;
}

bool
ref_has_room(const struct ref_cluster *cluster, int app, int node)
{
	struct play play = play_of(cluster);

	return has_room(&play, &cluster->apps.at[app], node);
}

struct slot_event {
	struct slot *slot;
	enum event event;
};

/* Each play ranks the events anew, since an even draw would hardly ever keep one event waiting long. */
void
ref_play(const struct ref_cluster *cluster, uint64_t dice, bool aloud, int moved[APPS_MOST])
{
	static const char *const words[] = { "is evicted", "ends", "is made anew", "is bound", "is ready" };
	struct play play = play_of(cluster);
	FEW(struct slot_event, EVENTS * PODS_MOST) events = { 0 };

	EACH (slot, &play.members) {
		for (enum event event = EVICT; slot->pod.node <= DRAINED && event < EVENTS; event++) {
			int at = roll(&dice, (int)++events.len);

			events.at[events.len - 1] = events.at[at];
			events.at[at] = (struct slot_event){ slot, event };
		}
	}
	for (size_t i = 0; i < events.len;) {
		struct slot_event next = events.at[i++];

		if (!can_happen(&play, next.slot, next.event))
			continue;
		happen(&play, next.slot, next.event, &dice);
		if (aloud)
			printf("app%d-%td %s%s%.0d\n", next.slot->pod.app, next.slot - play.members.at,
			       words[next.event], next.event == BIND ? " to worker-" : "",
			       next.event == BIND ? next.slot->new_node + 1 : 0);
		vec_remove(&events, i - 1);
		i = 0;
	}
	EACH (slot, &play.members)
		moved[slot->pod.app] +=
			slot->pod.node == DRAINED && slot->successor >= STARTING && slot->new_node != DRAINED;
}
