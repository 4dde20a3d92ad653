#include "tests/unit/drain_model.h"

#include <limits.h>
#include <stdio.h>

/* A pod's place in its workload, which the pod that replaces it takes over. */
struct member_status {
	struct model_pod pod;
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
	const struct model *model;
	FEW(struct member_status, PODS_MOST) members;
	int all[APPS_MOST][NODES_MOST];  /* the pods that have a node */
	int live[APPS_MOST][NODES_MOST]; /* those that are not terminating */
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
share_domain(const struct model *model, struct model_rule rule, int one, int other)
{
	int zone = model->nodes.at[one].zone;

	return rule.by_zone ? zone && zone == model->nodes.at[other].zone : one == other;
}

static bool
is_near(const struct play *play, struct model_rule rule, int node)
{
	EACH_INDEX (app, play->model->apps) {
		for (int other = 0; selects(rule.apps, app) && other < NODES_MOST; other++) {
			if (play->all[app][other] && share_domain(play->model, rule, node, other))
				return true;
		}
	}
	return false;
}

static bool
has_room(const struct play *play, const struct model_app *app, int node)
{
	int cpu = app->cpu, memory = app->memory;

	EACH_INDEX (i, play->model->apps) {
		const struct model_app *other = &play->model->apps.at[i];

		cpu += play->all[i][node] * other->cpu;
		memory += play->all[i][node] * other->memory;
		if (play->all[i][node] && other->has_port && app->has_port)
			return false;
	}
	return cpu <= play->model->nodes.at[node].cpu && memory <= play->model->nodes.at[node].memory;
}

static bool
tolerates(const struct model *model, const struct model_app *app, int node)
{
	return (app->tolerates_taint || !model->nodes.at[node].tainted) &&
	       (app->tolerates_cordon || !(model->nodes.at[node].cordoned || node == DRAINED));
}

static bool
suits(const struct model *model, const struct model_app *app, int node)
{
	return !app->needs_ssd || model->nodes.at[node].ssd;
}

/* A pod that seeks its own kind may go to any domain while no domain has one. */
static bool
meets_affinity(const struct play *play, int app, int node)
{
	struct model_rule rule = play->model->apps.at[app].seeks;
	bool first = selects(rule.apps, app) && share_domain(play->model, rule, node, node);

	EACH_INDEX (other, play->model->nodes)
		first = first && !is_near(play, rule, other);
	return !rule.apps || first || is_near(play, rule, node);
}

static bool
meets_anti_affinity(const struct play *play, int app, int node)
{
	EACH_INDEX (other, play->model->apps) {
		struct model_rule rule = play->model->apps.at[other].shuns;

		if (selects(rule.apps, app) &&
		    is_near(play, (struct model_rule){ 1U << other, rule.by_zone }, node))
			return false;
	}
	return !is_near(play, play->model->apps.at[app].shuns, node);
}

/* INT_MAX if none of the domain's nodes counts. */
static int
count_in_domain(const struct play *play, const struct model_app *app, int node)
{
	const struct model *model = play->model;
	int count = 0;
	bool exists = false;

	EACH_INDEX (other, model->nodes) {
		if (!share_domain(model, app->spreads, node, other) || !suits(model, app, other) ||
		    (app->honours_taints && !tolerates(model, app, other)))
			continue;
		exists = true;
		EACH_INDEX (peer, model->apps)
			count += selects(app->spreads.apps, peer) ? play->live[peer][other] : 0;
	}
	return exists ? count : INT_MAX;
}

static bool
meets_spread(const struct play *play, int index, int node)
{
	const struct model_app *app = &play->model->apps.at[index];
	int fewest = INT_MAX;

	if (!app->spreads.apps)
		return true;
	EACH_INDEX (other, play->model->nodes)
		fewest = MIN(fewest, count_in_domain(play, app, other));
	return share_domain(play->model, app->spreads, node, node) &&
	       count_in_domain(play, app, node) - fewest + selects(app->spreads.apps, index) <= app->max_skew;
}

static bool
is_feasible(const struct play *play, int index, int node)
{
	const struct model_app *app = &play->model->apps.at[index];

	return tolerates(play->model, app, node) && suits(play->model, app, node) &&
	       has_room(play, app, node) && meets_anti_affinity(play, index, node) &&
	       meets_affinity(play, index, node) && meets_spread(play, index, node);
}

static bool
is_schedulable(const struct play *play, const struct member_status *status)
{
	EACH_INDEX (node, play->model->nodes) {
		if (status->successor == PENDING && is_feasible(play, status->pod.app, node))
			return true;
	}
	return false;
}

/* The API server and the controllers. */

static bool
is_ready(const struct member_status *status)
{
	return status->old == RUNNING || status->successor == READY;
}

static bool
budget_allows(const struct play *play, int app)
{
	int ruling = 0, spare = 0;

	EACH (budget, &play->model->budgets) {
		if (!selects(budget->apps, app))
			continue;
		ruling++;
		spare = -budget->min_available;
		EACH (status, &play->members)
			spare += selects(budget->apps, status->pod.app) && is_ready(status);
	}
	return !ruling || (ruling == 1 && spare > 0);
}

static bool
is_due(const struct play *play, const struct member_status *status)
{
	int kind = play->model->apps.at[status->pod.app].kind;

	for (const struct member_status *earlier = play->members.at; kind == ORDERED_SET && earlier < status;
	     earlier++) {
		if (earlier->pod.app == status->pod.app && !is_ready(earlier))
			return false;
	}
	return kind != BARE_POD && status->successor == UNMADE &&
	       (kind == REPLICA_SET ? status->old != RUNNING : status->old == GONE);
}

/*
 * The drain, as core/actions/waves.c has it. That cannot tell which of a ReplicaSet's new pods is whose, so
 * it waits for them all. Its 20 s stand for the scheduler having tried again.
 */
static bool
is_settled(const struct play *play, const struct member_status *leader)
{
	bool counts = play->model->apps.at[leader->pod.app].kind == REPLICA_SET;

	EACH (status, &play->members) {
		if (status != leader &&
		    !(counts && status->pod.app == leader->pod.app && status->old != RUNNING))
			continue;
		if (status->successor == UNMADE ||
		    (status->successor == PENDING && (leader->old != GONE || is_schedulable(play, status))))
			return false;
	}
	return true;
}

static bool
can_evict(const struct play *play, const struct member_status *status)
{
	if (status->old != RUNNING || !budget_allows(play, status->pod.app))
		return false;
	EACH (other, &play->members) {
		if (other->pod.leads && other->pod.wave < status->pod.wave && !is_settled(play, other))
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
can_happen(const struct play *play, const struct member_status *status, enum event event)
{
	return event == EVICT  ? can_evict(play, status)
	       : event == END  ? status->old == TERMINATING
	       : event == MAKE ? is_due(play, status)
	       : event == BIND ? is_schedulable(play, status)
	                       : status->successor == STARTING;
}

static void
happen(struct play *play, struct member_status *status, enum event event, uint64_t *dice)
{
	int app = status->pod.app;

	if (event == EVICT) {
		status->old = TERMINATING;
		play->live[app][DRAINED]--;
	} else if (event == END) {
		status->old = GONE;
		play->all[app][DRAINED]--;
	} else if (event == BIND) {
		do
			status->new_node = roll(dice, (int)play->model->nodes.len);
		while (!is_feasible(play, app, status->new_node));
		status->successor = STARTING;
		play->all[app][status->new_node]++;
		play->live[app][status->new_node]++;
	} else {
		status->successor = event == MAKE ? PENDING : READY;
	}
}

static struct play
play_of(const struct model *model)
{
	struct play play = { model };

	EACH (pod, &model->pods) {
		struct member_status *status = &play.members.at[play.members.len++];

		if (pod->node == NOWHERE) {
			*status = (struct member_status){ *pod, GONE, PENDING };
			continue;
		}
		*status = (struct member_status){ *pod };
		play.all[pod->app][pod->node]++;
		play.live[pod->app][pod->node]++;
	}
	return play;
}

bool
model_has_room(const struct model *model, int app, int node)
{
	struct play play = play_of(model);

	return has_room(&play, &model->apps.at[app], node);
}

struct action_call {
	struct member_status *status;
	enum event event;
};

/* Each play has its own order of haste, since an even draw would hardly ever keep one event waiting long. */
void
model_play(const struct model *model, uint64_t dice, bool aloud, int moved[APPS_MOST])
{
	static const char *const words[] = { "is evicted", "ends", "is made anew", "is bound", "is ready" };
	struct play play = play_of(model);
	FEW(struct action_call, EVENTS * PODS_MOST) moves = { 0 };

	EACH (status, &play.members) {
		for (enum event event = EVICT; status->pod.node <= DRAINED && event < EVENTS; event++) {
			int at = roll(&dice, (int)++moves.len);

			moves.at[moves.len - 1] = moves.at[at];
			moves.at[at] = (struct action_call){ status, event };
		}
	}
	for (size_t i = 0; i < moves.len;) {
		struct action_call call = moves.at[i++];

		if (!can_happen(&play, call.status, call.event))
			continue;
		happen(&play, call.status, call.event, &dice);
		if (aloud)
			printf("app%d-%td %s%s%.0d\n", call.status->pod.app, call.status - play.members.at,
			       words[call.event], call.event == BIND ? " to worker-" : "",
			       call.event == BIND ? call.status->new_node + 1 : 0);
		vec_remove(&moves, i - 1);
		i = 0;
	}
	EACH (status, &play.members)
		moved[status->pod.app] += status->pod.node == DRAINED && status->successor >= STARTING &&
		                          status->new_node != DRAINED;
}
