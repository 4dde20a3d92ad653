/* Nothing goes until what replaces it works. */
#include "tests/unit/sim/rules.h"

/* Those that were ready for long enough before the confirmation that its dialog must have counted them. */
static int
count_steady(const struct sim *sim, enum app app)
{
	int count = 0;

	EACH_POD (pod, sim->cluster)
		count += pod->app == app && pod->ready && !pod->deleting &&
		         pod->changed_ms < sim->oracle.confirmed_ms - WATCH_FRESH_MS;
	return MIN(count, apps[app].replicas);
}

void
rules_note_workloads(struct sim *sim, int m)
{
	struct oracle_history *history = &sim->cluster->history;

	EACH_APP (app, sim->cluster) {
		bool runs = pods_on(sim->cluster, app, m) && !rules_is_declared_dead(sim, m);

		history->baselines[m][app] = (struct baseline){ runs ? count_steady(sim, app) : 0 };
	}
}

static bool
is_being_evicted(const struct sim *sim, const struct fake_pod *pod)
{
	EACH (sent, &sim->in_flight) {
		if (sent->arrives && sent->change.kind == EFFECT_EVICT &&
		    pods_find(sim->cluster, sent->change.uid) == pod)
			return true;
	}
	EACH (change, &sim->unsent) {
		if (change->kind == EFFECT_EVICT && pods_find(sim->cluster, change->uid) == pod)
			return true;
	}
	return pod->deleting;
}

static bool
has_ready_peer(const struct sim *sim, const struct fake_pod *pod)
{
	EACH_POD (other, sim->cluster) {
		if (other != pod && other->app == pod->app && other->ready && !is_being_evicted(sim, other))
			return true;
	}
	return false;
}

static bool
has_failing_pod(const struct fake_cluster *cluster, enum app app)
{
	EACH_POD (pod, cluster) {
		if (pod->app == app && !pod->ready && (pod->running || pod->pull_fails || pod->at == NOWHERE))
			return true;
	}
	return false;
}

/* A replica that is older than the pod and fails already says nothing about the pod's successor. */
static bool
has_only_older_failing_peers(const struct fake_cluster *cluster, const struct fake_pod *pod)
{
	int peers = 0;

	EACH_POD (other, cluster) {
		if (other != pod && other->app == pod->app && !other->deleting) {
			if (other->ready || !other->running || other->created_ms >= pod->created_ms)
				return false;
			peers++;
		}
	}
	return peers == apps[pod->app].replicas - 1;
}

/*
 * No successor could start before the pod has gone. For several replicas a person must have overruled the
 * refusal, unless a takeover is rolled back, whose old machine cannot return until the new one has left.
 */
static bool
outage_is_unavoidable(const struct sim *sim, enum app app)
{
	bool hopeless = pods_schedule(sim->cluster, app) == NOWHERE || has_failing_pod(sim->cluster, app);
	bool swaps_back = sim->oracle.calls_left && rules_replacement(sim)->takeover;

	return apps[app].replicas == 1 ||
	       (hopeless && (swaps_back || rules_is_waived(sim, "drain-forecast")));
}

void
rules_check_eviction(struct sim *sim, const struct fake_pod *pod)
{
	struct fake_cluster *cluster = sim->cluster;
	struct baseline *baseline = &cluster->history.baselines[pod->at][pod->app];

	*baseline =
		(struct baseline){ MAX(baseline->evicted ? baseline->ready : 0, count_steady(sim, pod->app)),
		                   true };
	if (!apps[pod->app].replicas || !pod->ready || is_being_evicted(sim, pod) || has_ready_peer(sim, pod))
		return;
	if (rules_is_waived(sim, "workloads") || rules_is_unseen(sim, pod->changed_ms) ||
	    rules_is_unseen(sim, cluster->apps[pod->app].failed_ms))
		return;
	if (!outage_is_unavoidable(sim, pod->app) && !has_only_older_failing_peers(cluster, pod))
		rules_broken(sim, "successor: %s, the last ready pod of its workload, is evicted", pod->name);
	else if (!cluster->history.outage_shown[pod->app])
		rules_broken(sim, "successor: no dialog called the eviction of %s an outage", pod->name);
}

enum app
rules_missing_workload(const struct sim *sim, int m, bool at_finish)
{
	const struct fake_cluster *cluster = sim->cluster;

	EACH_APP (app, cluster) {
		/* A pod that has come back cannot start elsewhere until the Node is gone. */
		bool came_back = apps[app].tolerates && pods_on(cluster, app, m) && !at_finish;
		bool waits = apps[app].storage == STORAGE_LOCAL && !at_finish &&
		             rules_has_step(sim, "reboot") && cluster->history.outage_shown[app];

		if (pods_ready(cluster, app) < cluster->history.baselines[m][app].ready && !came_back &&
		    !waits && !rules_is_unseen(sim, cluster->apps[app].failed_ms))
			return app;
	}
	return APP_COUNT;
}

/* No drain can keep it away. It may go down with its machine if that strands no volume, and a dialog said so.
 */
static bool
may_stay(const struct sim *sim, const struct fake_pod *pod)
{
	bool came_back = apps[pod->app].tolerates && !pod->deleting &&
	                 sim->cluster->history.baselines[pod->at][pod->app].evicted;
	bool after_dialog = pod->created_ms >= sim->oracle.confirmed_ms - WATCH_FRESH_MS;

	/* In a rollback the plan is the dialog, and it names the workload. */
	bool in_plan = sim->oracle.calls_left && sim->cluster->history.outage_shown[pod->app];

	return pod->app == APP_CNI ||
	       (came_back && (!apps[pod->app].storage || rules_has_step(sim, "reboot")) &&
	        (pod->shown || sim->cluster->history.return_shown[pod->app] || after_dialog || in_plan));
}

/* A machine that is out of reach is fenced with its pods on it; any other machine is emptied first. */
static void
check_empty(struct sim *sim, const struct change *change, int m)
{
	const struct fake_cluster *cluster = sim->cluster;
	const struct fake_machine *machine = &cluster->machines[m];

	if (!cluster_kubelet_runs(cluster, m) ||
	    rules_is_news(sim, machine->outside_change_ms, MACHINE_FRESH_MS) ||
	    rules_is_unseen(sim, machine->outside_change_ms))
		return;
	EACH_POD (pod, cluster) {
		if (pod->at == m && !may_stay(sim, pod) && !rules_is_unseen(sim, pod->created_ms))
			rules_broken(sim, "data: %s %s while %s %s there", effect_names[change->kind],
			             machine->label, pod->name, pod->deleting ? "terminates" : "runs");
	}
}

void
rules_check_switch_off(struct sim *sim, const struct change *change, int m)
{
	const struct fake_machine *machine = &sim->cluster->machines[m];
	enum app missing = rules_missing_workload(sim, m, false);

	if (rules_is_declared_dead(sim, m))
		return;
	check_empty(sim, change, m);
	/* A guest that has been asked to shut down is past saving. */
	if (missing != APP_COUNT && !machine->is_new && cluster_is_up(sim->cluster, m) &&
	    !sim->oracle.switching_off && !rules_is_waived(sim, "workloads"))
		rules_broken(sim, "successor: %s %s while %s is not back", effect_names[change->kind],
		             machine->label, apps[missing].name);
	sim->oracle.switching_off = true;
}
