/* Nothing goes until what replaces it works. */
#include "tests/unit/sim/rules.h"

/* Those that were ready for long enough before the confirmation that its dialog must have counted them. */
static int
count_steady(const struct sim *sim, enum app app)
{
	int count = 0;

	EACH_POD (pod, sim->world)
		count += pod->app == app && pod->ready && !pod->deleting &&
		         pod->changed_ms < sim->witness.confirmed_ms - WATCH_FRESH_MS;
	return MIN(count, apps[app].replicas);
}

void
rules_note_workloads(struct sim *sim, int m)
{
	struct ledger *ledger = &sim->world->ledger;

	EACH_APP (app, sim->world) {
		bool runs = pods_on(sim->world, app, m) && !rules_is_declared_dead(sim, m);

		ledger->owed[m][app] = (struct debt){ runs ? count_steady(sim, app) : 0 };
	}
}

static bool
is_being_evicted(const struct sim *sim, const struct fake_pod *pod)
{
	EACH (flight, &sim->flights) {
		if (flight->arrives && flight->change.kind == EFFECT_EVICT &&
		    pods_find(sim->world, flight->change.uid) == pod)
			return true;
	}
	EACH (change, &sim->unsent) {
		if (change->kind == EFFECT_EVICT && pods_find(sim->world, change->uid) == pod)
			return true;
	}
	return pod->deleting;
}

static bool
has_ready_peer(const struct sim *sim, const struct fake_pod *pod)
{
	EACH_POD (other, sim->world) {
		if (other != pod && other->app == pod->app && other->ready && !is_being_evicted(sim, other))
			return true;
	}
	return false;
}

static bool
has_failing_pod(const struct world *world, enum app app)
{
	EACH_POD (pod, world) {
		if (pod->app == app && !pod->ready && (pod->running || pod->pull_fails || pod->at == NOWHERE))
			return true;
	}
	return false;
}

/*
 * No successor could start before the pod has gone. For several replicas a person must have overruled the
 * refusal, unless a takeover is rolled back, whose old machine cannot return until the new one has left.
 */
static bool
outage_is_unavoidable(const struct sim *sim, enum app app)
{
	bool hopeless = pods_schedule(sim->world, app) == NOWHERE || has_failing_pod(sim->world, app);
	bool swaps_back = sim->witness.calls_left && rules_replacement(sim)->takeover;

	return apps[app].replicas == 1 ||
	       (hopeless && (swaps_back || rules_is_waived(sim, "drain-forecast")));
}

void
rules_check_eviction(struct sim *sim, const struct fake_pod *pod)
{
	struct world *world = sim->world;
	struct debt *debt = &world->ledger.owed[pod->at][pod->app];

	*debt = (struct debt){ MAX(debt->evicted ? debt->ready : 0, count_steady(sim, pod->app)), true };
	if (!apps[pod->app].replicas || !pod->ready || is_being_evicted(sim, pod) || has_ready_peer(sim, pod))
		return;
	if (rules_is_waived(sim, "workloads") || rules_is_unseen(sim, pod->changed_ms) ||
	    rules_is_unseen(sim, world->apps[pod->app].failed_ms))
		return;
	if (!outage_is_unavoidable(sim, pod->app))
		rules_broken(sim, "successor: %s, the last ready pod of its workload, is evicted", pod->name);
	else if (!world->ledger.outage_shown[pod->app])
		rules_broken(sim, "successor: no dialog called the eviction of %s an outage", pod->name);
}

enum app
rules_missing_workload(const struct sim *sim, int m, bool at_finish)
{
	const struct world *world = sim->world;

	EACH_APP (app, world) {
		/* A pod that has come back cannot start elsewhere until the Node is gone. */
		bool came_back = apps[app].tolerates && pods_on(world, app, m) && !at_finish;

		if (pods_ready(world, app) < world->ledger.owed[m][app].ready && !came_back &&
		    !rules_is_unseen(sim, world->apps[app].failed_ms))
			return app;
	}
	return APP_COUNT;
}

/* No drain can keep it away. It may go down with its machine if it has no volume, and a dialog said so. */
static bool
may_stay(const struct sim *sim, const struct fake_pod *pod)
{
	bool came_back = apps[pod->app].tolerates && !pod->deleting &&
	                 sim->world->ledger.owed[pod->at][pod->app].evicted;
	bool after_dialog = pod->created_ms >= sim->witness.confirmed_ms - WATCH_FRESH_MS;

	return pod->app == APP_CNI || (came_back && !apps[pod->app].storage && (pod->shown || after_dialog));
}

/* A machine that is out of reach is fenced with its pods on it; any other machine is emptied first. */
static void
check_empty(struct sim *sim, const struct change *change, int m)
{
	const struct world *world = sim->world;
	const struct fake_machine *machine = &world->machines[m];

	if (!world_kubelet_runs(world, m) || rules_is_news(sim, machine->meddled_ms, MACHINE_FRESH_MS) ||
	    rules_is_unseen(sim, machine->meddled_ms))
		return;
	EACH_POD (pod, world) {
		if (pod->at == m && !may_stay(sim, pod) && !rules_is_unseen(sim, pod->created_ms))
			rules_broken(sim, "data: %s %s while %s %s there", effect_names[change->kind],
			             machine->label, pod->name, pod->deleting ? "terminates" : "runs");
	}
}

void
rules_check_switch_off(struct sim *sim, const struct change *change, int m)
{
	const struct fake_machine *machine = &sim->world->machines[m];
	enum app missing = rules_missing_workload(sim, m, false);

	if (rules_is_declared_dead(sim, m))
		return;
	check_empty(sim, change, m);
	/* A guest that has been asked to shut down is past saving. */
	if (missing != APP_COUNT && !machine->is_new && world_is_up(sim->world, m) &&
	    !sim->witness.switching_off && !rules_is_waived(sim, "workloads"))
		rules_broken(sim, "successor: %s %s while %s is not back", effect_names[change->kind],
		             machine->label, apps[missing].name);
	sim->witness.switching_off = true;
}
