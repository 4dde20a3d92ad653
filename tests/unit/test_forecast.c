#include "tests/unit/forecast_cases.h"

static void
owners(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "shop/app drops to zero");
	FORECAST(POD_MOVES, "has room for it; fix", replica(s, p, "worker-2"));
	FORECAST_OF("kube-system/canal-worker-1", POD_STAYS, "DaemonSet");
	FORECAST(POD_STAYS, "static", p->mirror = true);
	FORECAST(POD_LOST, "consent with drain.force", p->meta.owner_kind = NULL);
	FORECAST(POD_INTERRUPTED, "drain.wait-for-jobs", stage_add_job(s, p, 1));
	FORECAST(POD_LOST, "has no retry left", stage_add_job(s, p, 0));
	FORECAST(POD_LOST, "Workflow app-rs may not run it again", p->meta.owner_kind = "Workflow",
	         p->runs_once = true);
	FORECAST(POD_MOVES, "asks not to be evicted (x/y); fix: consent with drain.force",
	         p->do_not_evict = "x/y");
	FORECAST(POD_STAYS, "the finalizer x/y holds it", p->phase = PHASE_FAILED, p->finalizer = "x/y");
	FORECAST(POD_STAYS, "waits for its Job", p->meta.owner_kind = "Job",
	         s->window.drain.wait_for_jobs = true);
	FORECAST(POD_MOVES, "has room for it", p->meta.owner_kind = "Cluster");
	FORECAST(POD_UNSCHEDULABLE, "gpu", asks(s, p, "gpu", 1000)->meta.owner_kind = "Cluster");
	FORECAST(POD_UNKNOWN, "up to InstanceManager", p->meta.owner_kind = "InstanceManager");
	FORECAST(POD_STAYS, "nodeName", SET->pinned_to = "worker-1");
	FORECAST(POD_UNKNOWN, "scheduling gate", SET->gated = true);
	FORECAST(POD_MOVES, "loses the data of its hostPath", p->host_data = true);
	FORECAST(POD_UNKNOWN, "does not model scheduler x", p->scheduling.unmodelled = "scheduler x");
	FORECAST(POD_RETURNS, "tolerates the cordon",
	         list_add(&s->pool, &p->scheduling.tolerations)->exists = true);
	FORECAST(POD_MOVES, "loses its emptyDir data", p->empty_dir = true);
	FORECAST_OF("shop/db-1", POD_MOVES, "", CRASH(add(s, DB, "worker-2")), add(s, DB, "worker-1"),
	            add(s, DB, "worker-3"));
	FORECAST_OF("shop/db-1", POD_UNKNOWN, "only once shop/db-0 is ready", CRASH(add(s, DB, "worker-2")),
	            add(s, DB, "worker-1"), add(s, DB, "worker-3"), WORKLOAD(DB)->ordered = true);
	FORECAST_OF("shop/db-1", POD_UNKNOWN, "only once shop/db-0 is ready",
	            asks(s, add(s, DB, "worker-1"), "gpu", 1000), add(s, DB, "worker-1"),
	            WORKLOAD(DB)->ordered = true);
	given = replaced;
	FORECAST(POD_UNSCHEDULABLE, "nodeName", SET->pinned_to = "worker-1");
}

/* The budget picks the first pod alone, by its role. */
static struct budget *
guard_primary(struct stage *s, const char *owner_kind)
{
	struct budget *budget = guard(s, "1", NULL, 1, 1);

	stage_set(s, &POD(s, "shop/app-0")->meta.labels, "role", "primary");
	budget->pods = selector_of(s, "role", "primary");
	budget->meta.owner_kind = owner_kind;
	budget->meta.owner_name = "pg";
	return budget;
}

static void
operators_budgets(void **state)
{
	given = drained;
	FORECAST(POD_UNKNOWN, "unless its Cluster, pg, changes", replica(s, p, "worker-2"),
	         guard_primary(s, "Cluster"));
	FORECAST(POD_BLOCKED, "can never allow one", guard_primary(s, "Cluster"));
	FORECAST(POD_UNKNOWN, "until another takes its role", replica(s, p, "worker-2"),
	         guard_primary(s, NULL));
	FORECAST(POD_BLOCKED, "can never allow one", guard_primary(s, NULL));
	FORECAST(POD_UNKNOWN, "unless its VirtualMachineInstance",
	         guard_primary(s, "VirtualMachineInstance"));
	FORECAST(POD_BLOCKED, "does not implement the scale subresource", replica(s, p, "worker-2"),
	         guard(s, NULL, "1", 2, 1)->sync_error =
	                 "jobs.batch does not implement the scale subresource");
}

static void
budgets(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "", guard(s, NULL, "1", 1, 0));
	FORECAST(POD_BLOCKED, "can never allow one: minAvailable is 1, with 1 pod; fix: add a replica",
	         guard(s, "1", NULL, 1, 1));
	FORECAST(POD_BLOCKED, "maxUnavailable is 0", replica(s, p, "worker-2"), guard(s, NULL, "0", 2, 2));
	FORECAST(POD_BLOCKED, "minAvailable is 51%", replica(s, p, "worker-2"), guard(s, "51%", NULL, 2, 2));
	FORECAST(POD_MOVES, "", replica(s, p, "worker-2"), guard(s, "50%", NULL, 2, 1));
	FORECAST(POD_BLOCKED, "shop/all and shop/app overlap", guard(s, NULL, "1", 1, 0),
	         add_budget(s, "shop/all", NULL));
	FORECAST(POD_MOVES, "", guard(s, NULL, "1", 1, 0), add_budget(s, "other/all", NULL));
	FORECAST(POD_MOVES, "", guard(s, "1", NULL, 1, 1)->pods = (struct selector){ 0 });
	FORECAST(POD_BLOCKED, "while shop/app-1 is unready (CrashLoopBackOff)",
	         CRASH(replica(s, p, "worker-2")), guard(s, NULL, "1", 1, 1));
	FORECAST(POD_MOVES, "", replica(s, CRASH(p), "worker-2"), guard(s, NULL, "1", 1, 1));
	FORECAST(POD_BLOCKED, "AlwaysAllow", CRASH(p), guard(s, NULL, "1", 0, 0));
	FORECAST(POD_MOVES, "", CRASH(p), guard(s, NULL, "1", 0, 0)->always_allows_unhealthy = true);
	FORECAST(POD_MOVES, "", stage_unready(p, "ContainerCreating", 0), guard(s, "1", NULL, 0, 1));
	FORECAST_OF("shop/db-0", POD_MOVES, "", fill_others(s, 3000, 4000), asks(s, p, "cpu", 1000),
	            guard(s, "1", NULL, 1, 1), asks(s, add(s, DB, "worker-1"), "cpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "gpu", asks(s, p, "gpu", 1000),
	         stage_unready(add(s, APP, "worker-2"), "ContainerCreating", 0), guard(s, NULL, "1", 1, 1));
	FORECAST(POD_UNKNOWN, "no status yet", guard(s, NULL, "1", 0, 0)->current = false);
	FORECAST(POD_BLOCKED, "cannot tell how many", p->meta.owner_kind = "Job",
	         guard(s, NULL, "1", 0, 0)->current = false);
	FORECAST(POD_UNKNOWN, "Longhorn lifts budget shop/app once pvc-7 is detached",
	         guard(s, "1", NULL, 1, 1)->meta.name = "instance-manager-0a1b",
	         stage_add_attachment(s, "pvc-7", "worker-1")->driver = "driver.longhorn.io");
	FORECAST_OF("shop/app-1", POD_BLOCKED, "is spent on pods that do not come back",
	            replica(s, asks(s, p, "gpu", 1000), "worker-1"), guard(s, NULL, "1", 2, 1));
	FORECAST(POD_MOVES, "", fill_others(s, 3000, 4000), replica(s, asks(s, p, "cpu", 1000), "worker-1"),
	         guard(s, NULL, "1", 2, 1));
}

static void
room(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "worker-3 has room", fill_others(s, 3001, 3000), asks(s, p, "cpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "it needs 1000m, and worker-2 has 999m free", fill_others(s, 3001, 3001),
	         asks(s, p, "cpu", 1000));
	FORECAST(POD_MOVES, "", fill_others(s, 4000, 4000), POD(s, "shop/hog-0")->phase = PHASE_SUCCEEDED,
	         asks(s, p, "cpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "enough nvidia.com/gpu", asks(s, p, "nvidia.com/gpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "pod slots", CORDON("worker-3"),
	         set_amount(s, &NODE(s, "worker-3")->allocatable, "pods", 1000),
	         set_amount(s, &NODE(s, "worker-2")->allocatable, "pods", 2000));
	FORECAST(POD_UNSCHEDULABLE, "fix: uncordon worker-2", CORDON("worker-2"), CORDON("worker-3"));
	FORECAST(POD_UNKNOWN, "which is not Ready", CORDON("worker-2"),
	         NODE(s, "worker-3")->ready = ANSWER_NO);
	FORECAST(POD_UNKNOWN, "preempt", fill_others(s, 4000, 4000), asks(s, p, "cpu", 1000)->priority = 10);
	FORECAST_OF("shop/app-1", POD_MOVES, "", fill_others(s, 3000, 3000),
	            replica(s, asks(s, p, "cpu", 1000), "worker-1"));
	FORECAST_OF("shop/app-1", POD_UNSCHEDULABLE, "cpu for only 1 such pod", fill_others(s, 3000, 4000),
	            replica(s, asks(s, p, "cpu", 1000), "worker-1"));
	FORECAST(POD_UNKNOWN, "", fill_others(s, 3000, 4000), asks(s, p, "cpu", 1000),
	         asks(s, add(s, DB, NULL), "cpu", 500));
}

static struct volume *
mounts(struct stage *s, struct pod *pod, const char *key, const char *value)
{
	struct volume *volume = fact_new(struct volume);

	volume->fact.key = volume->meta.name = stage_add_claim(s, pod, "pv")->volume;
	if (key)
		*list_add(&s->pool, &volume->node_terms) = selector_of(s, key, value);
	store_put_take(&s->store, stage_feed(s, SOURCE_VOLUMES, NULL), volume);
	return volume;
}

static void
volumes(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "worker-2", mounts(s, p, ZONE, "a"));
	FORECAST(POD_UNSCHEDULABLE, "cannot be reached", mounts(s, p, ZONE, "a"),
	         stage_delete(s, SOURCE_NODES, "worker-2"));
	FORECAST(POD_UNSCHEDULABLE, "pv is local, and its data ends with worker-1",
	         mounts(s, p, HOSTNAME, "worker-1")->local = true);
	FORECAST(POD_MOVES, "loses the data of its hostPath volume", mounts(s, p, NULL, NULL)->local = true);
	FORECAST(POD_UNKNOWN, "shares the ReadWriteOnce claim", mounts(s, p, NULL, NULL),
	         add(s, DB, "worker-1")->claims = p->claims);
	FORECAST(POD_UNKNOWN, "needs a new volume", stage_add_claim(s, p, NULL));
	FORECAST(POD_UNSCHEDULABLE, "claim gone is missing", stage_add_name(s, &p->claims, "gone"));
	given = taken_over;
	FORECAST(POD_UNSCHEDULABLE, "pv is local", mounts(s, p, HOSTNAME, "worker-1")->local = true);
}

static void
local_data_is_listed_even_without_a_pod(void **state)
{
	struct stage *s = drained();
	struct pod *idle = add(s, DB, NULL);

	mounts(s, idle, HOSTNAME, "worker-1")->claim = "shop/data-db-0";
	stage_delete(s, SOURCE_PODS, "shop/db-0");
	add_replacement(s, DRAIN, "worker-2", NULL);

	struct core *core = open_core(s);
	struct window_plan plan = core_plan(core);

	assert_true(names_has(&plan.items.at[0].local_data, "shop/data-db-0"));
	assert_int_equal(plan.items.at[1].local_data.len, 0);
	core_free(core);
	stage_free(s);
}

static void
windows(void **state)
{
	given = replaced;
	FORECAST(POD_MOVES, "worker-4 has room", fill_others(s, 4000, 4000), asks(s, p, "cpu", 4000));
	FORECAST(POD_UNSCHEDULABLE, "worker-4 has 2000m free", fill_others(s, 4000, 4000),
	         asks(s, p, "cpu", 3000), FIRST->successor.cpus = 2);
	FORECAST(POD_UNSCHEDULABLE, "worker-4 has 3500m free", fill_others(s, 4000, 4000),
	         asks(s, p, "cpu", 4000), asks(s, POD(s, "kube-system/canal-server-1"), "cpu", 500));
	FORECAST(POD_UNSCHEDULABLE, "fix: state the label under new.labels of worker-4", needs_label(s, p));
	FORECAST(POD_MOVES, "worker-4", needs_label(s, p),
	         stage_set(s, &FIRST->successor.labels, "disk", "ssd"));
	FORECAST(POD_MOVES, "worker-4", needs_label(s, p),
	         stage_set(s, &FIRST->successor.config, "node-label[]", "disk=ssd"));
	FORECAST(POD_UNKNOWN, "only if that has no taint x", CORDON("worker-2"), CORDON("worker-3"),
	         add_taint(s, "worker-1", "x"));
	FORECAST(POD_MOVES, "again: worker-2", add_replacement(s, REPLACE, "worker-2", "worker-5"));
	FORECAST(POD_BLOCKED, "again: worker-2", add_replacement(s, REPLACE, "worker-2", "worker-5"),
	         guard(s, "1", NULL, 1, 1));
	FORECAST(POD_MOVES, "again: -", add_replacement(s, REPLACE, "worker-2", "worker-5"),
	         s->window.drain.others = OTHERS_CORDONED);
	FORECAST(POD_MOVES, "", FIRST->old.dead = true, guard(s, "1", NULL, 1, 1));
	given = taken_over;
	FORECAST(POD_UNSCHEDULABLE, "Pending until the new worker-1 has joined", fill_others(s, 4000, 4000),
	         asks(s, p, "cpu", 100));
	given = drained;
	FORECAST(POD_UNSCHEDULABLE, "fix: set drain.others to avoid", add_taint(s, "worker-3", "x"),
	         add_replacement(s, DRAIN, "worker-2", NULL), s->window.drain.others = OTHERS_CORDONED);
	/* The first drain takes the room that the second would have had. */
	FORECAST_OF("shop/db-0", POD_UNSCHEDULABLE, "worker-3 has 1000m free", asks(s, p, "cpu", 3000),
	            asks(s, add(s, DB, "worker-2"), "cpu", 2000),
	            add_replacement(s, DRAIN, "worker-2", NULL));
}

static void
gate(void **state)
{
	struct table table = { &gate_drain_forecast, "old/worker-1", drained };

	ROW(MET, "1 pod will move");
	ROW(BROKEN, "shop/app-0 blocked: budget shop/app can never", guard(s, "1", NULL, 1, 1));
	ROW(BROKEN, "fix: uncordon worker-2", CORDON("worker-2"), CORDON("worker-3"));
	ROW(DOUBTFUL, "is unready (ContainerCreating)",
	    stage_unready(add(s, APP, "worker-2"), "ContainerCreating", 0), guard(s, NULL, "1", 1, 1));
	ROW(DOUBTFUL, "lost", stage_add_pod(s, "shop/debug", "worker-1", NULL));
	ROW(SKIPPED, "declared dead", FIRST->old.dead = true);
	ROW(UNKNOWN, "no news", stage_stale(s, SOURCE_BUDGETS, NULL));
	table.id = "node/worker-3";
	ROW(MET, "no pod has to move");
	/* What a parked machine will be is a guess, and no ground for a refusal. */
	table = (struct table){ &gate_drain_forecast, "old/worker-1", replaced };
	ROW(DOUBTFUL, "will lack", needs_label(s, POD(s, "shop/app-0")));
	ROW(BROKEN, "is local", mounts(s, POD(s, "shop/app-0"), HOSTNAME, "worker-1")->local = true);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(owners),
		cmocka_unit_test(budgets),
		cmocka_unit_test(operators_budgets),
		cmocka_unit_test(room),
		cmocka_unit_test(volumes),
		cmocka_unit_test(local_data_is_listed_even_without_a_pod),
		cmocka_unit_test(windows),
		cmocka_unit_test(gate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
