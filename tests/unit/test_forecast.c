#include "tests/unit/forecast_cases.h"
#include "tests/unit/longhorn_fixture.h"

static void
owners(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "shop/app drops to zero");
	FORECAST(POD_MOVES, "has room for it; fix", replica(f, p, "worker-2"));
	FORECAST_OF("kube-system/canal-worker-1", POD_STAYS, "DaemonSet");
	FORECAST(POD_STAYS, "static", p->mirror = true);
	FORECAST(POD_LOST, "consent with drain.force", p->meta.owner_kind = NULL);
	FORECAST(POD_INTERRUPTED, "drain.wait-for-jobs", fixture_add_job(f, p, 1));
	FORECAST(POD_LOST, "has no retry left", fixture_add_job(f, p, 0));
	FORECAST(POD_LOST, "Workflow app-rs may not run it again", p->meta.owner_kind = "Workflow",
	         p->runs_once = true);
	FORECAST(POD_MOVES, "asks not to be evicted (x/y); fix: consent with drain.force",
	         p->do_not_evict = "x/y");
	FORECAST(POD_STAYS, "the finalizer x/y holds it", p->phase = PHASE_FAILED, p->finalizer = "x/y");
	FORECAST(POD_STAYS, "waits for its Job", p->meta.owner_kind = "Job",
	         f->window.drain.wait_for_jobs = true);
	FORECAST(POD_MOVES, "has room for it", p->meta.owner_kind = "Cluster");
	FORECAST(POD_UNSCHEDULABLE, "gpu", asks(f, p, "gpu", 1000)->meta.owner_kind = "Cluster");
	FORECAST(POD_UNKNOWN, "up to InstanceManager", p->meta.owner_kind = "InstanceManager");
	FORECAST(POD_STAYS, "nodeName", SET->pinned_to = "worker-1");
	FORECAST(POD_UNKNOWN, "scheduling gate", SET->gated = true);
	FORECAST(POD_MOVES, "loses the data of its hostPath", p->host_data = true);
	FORECAST(POD_UNKNOWN, "does not model scheduler x", p->scheduling.unmodelled = "scheduler x");
	FORECAST(POD_RETURNS, "tolerates the cordon",
	         list_add(&f->pool, &p->scheduling.tolerations)->exists = true);
	FORECAST(POD_MOVES, "loses its emptyDir data", p->empty_dir = true);
	FORECAST_OF("shop/db-1", POD_MOVES, "", CRASH(add(f, DB, "worker-2")), add(f, DB, "worker-1"),
	            add(f, DB, "worker-3"));
	FORECAST_OF("shop/db-1", POD_UNKNOWN, "only once shop/db-0 is ready", CRASH(add(f, DB, "worker-2")),
	            add(f, DB, "worker-1"), add(f, DB, "worker-3"), WORKLOAD(DB)->ordered = true);
	FORECAST_OF("shop/db-1", POD_UNKNOWN, "only once shop/db-0 is ready",
	            asks(f, add(f, DB, "worker-1"), "gpu", 1000), add(f, DB, "worker-1"),
	            WORKLOAD(DB)->ordered = true);
	given = replaced;
	FORECAST(POD_UNSCHEDULABLE, "nodeName", SET->pinned_to = "worker-1");
}

/* The budget picks the first pod alone, by its role. */
static struct budget *
guard_primary(struct fixture *f, const char *owner_kind)
{
	struct budget *budget = guard(f, "1", NULL, 1, 1);

	fixture_set(f, &POD(f, "shop/app-0")->meta.labels, "role", "primary");
	budget->pods = selector_of(f, "role", "primary");
	budget->meta.owner_kind = owner_kind;
	budget->meta.owner_name = "pg";
	return budget;
}

static void
operators_budgets(void **state)
{
	given = drained;
	FORECAST(POD_UNKNOWN, "unless its Cluster, pg, changes", replica(f, p, "worker-2"),
	         guard_primary(f, "Cluster"));
	FORECAST(POD_BLOCKED, "can never allow one", guard_primary(f, "Cluster"));
	FORECAST(POD_UNKNOWN, "until another takes its role", replica(f, p, "worker-2"),
	         guard_primary(f, NULL));
	FORECAST(POD_BLOCKED, "can never allow one", guard_primary(f, NULL));
	FORECAST(POD_UNKNOWN, "unless its VirtualMachineInstance",
	         guard_primary(f, "VirtualMachineInstance"));
	FORECAST(POD_BLOCKED, "does not implement the scale subresource", replica(f, p, "worker-2"),
	         guard(f, NULL, "1", 2, 1)->sync_error =
	                 "jobs.batch does not implement the scale subresource");
}

/* worker-2 is drained next, and the window does this with it meanwhile. */
static void
drain_two(struct fixture *f, enum cordon_others others)
{
	add_replacement(f, DRAIN, "worker-2", NULL);
	f->window.drain.others = others;
}

static void
postgres(struct fixture *f, const char *standby)
{
	fixture_set(f, &replica(f, POD(f, "shop/app-0"), standby)->meta.labels, "cnpg.io/cluster", "pg");
	fixture_set(f, &POD(f, "shop/app-0")->meta.labels, "cnpg.io/cluster", "pg");
	guard_primary(f, "Cluster")->meta.name = "pg-primary";
}

static void
instance_manager(struct fixture *f, const char *workers)
{
	guard(f, "1", NULL, 1, 1)->meta.name = "instance-manager-0a1b";
	add_longhorn_volume(install_longhorn(f), "pvc-1", workers);
}

static void
copies_on_cordoned_nodes(void **state)
{
	given = drained;
	FORECAST(POD_BLOCKED, "such as worker-2; fix: set drain.others to avoid", postgres(f, "worker-2"),
	         drain_two(f, OTHERS_CORDONED));
	FORECAST(POD_BLOCKED, "fix: uncordon worker-3", postgres(f, "worker-3"), CORDON("worker-3"));
	FORECAST(POD_UNKNOWN, "unless its Cluster", postgres(f, "worker-2"), drain_two(f, OTHERS_AVOIDED));
	FORECAST(POD_UNKNOWN, "unless its Cluster", postgres(f, "worker-1"), drain_two(f, OTHERS_CORDONED));
	FORECAST(POD_UNKNOWN, "unless its Cluster", postgres(f, "worker-2"), replica(f, p, "worker-3"),
	         drain_two(f, OTHERS_CORDONED));

	FORECAST(POD_BLOCKED, "such as worker-2; fix: set drain.others to avoid", instance_manager(f, "12"),
	         drain_two(f, OTHERS_CORDONED));
	FORECAST(POD_UNKNOWN, "Longhorn lifts", instance_manager(f, "12"), drain_two(f, OTHERS_AVOIDED));
	FORECAST(POD_UNKNOWN, "Longhorn lifts", instance_manager(f, "123"), drain_two(f, OTHERS_CORDONED));
	FORECAST(POD_UNKNOWN, "Longhorn lifts", instance_manager(f, "2"), drain_two(f, OTHERS_CORDONED));
	FORECAST(POD_UNKNOWN, "Longhorn lifts", instance_manager(f, "12"), drain_two(f, OTHERS_CORDONED),
	         SETTING("node-drain-policy", "always-allow"));
}

static void
budgets(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "", guard(f, NULL, "1", 1, 0));
	FORECAST(POD_BLOCKED,
	         "can never allow one: minAvailable is 1, with 1 pod; no surge, as it is not a Deployment's "
	         "pod; fix: add a replica",
	         guard(f, "1", NULL, 1, 1));
	FORECAST(POD_BLOCKED, "maxUnavailable is 0", replica(f, p, "worker-2"), guard(f, NULL, "0", 2, 2));
	FORECAST(POD_BLOCKED, "minAvailable is 51%", replica(f, p, "worker-2"), guard(f, "51%", NULL, 2, 2));
	FORECAST(POD_MOVES, "", replica(f, p, "worker-2"), guard(f, "50%", NULL, 2, 1));
	FORECAST(POD_BLOCKED, "shop/all and shop/app overlap", guard(f, NULL, "1", 1, 0),
	         add_budget(f, "shop/all", NULL));
	FORECAST(POD_MOVES, "", guard(f, NULL, "1", 1, 0), add_budget(f, "other/all", NULL));
	FORECAST(POD_MOVES, "", guard(f, "1", NULL, 1, 1)->pods = (struct selector){ 0 });
	FORECAST(POD_BLOCKED, "while shop/app-1 is unready (CrashLoopBackOff)",
	         CRASH(replica(f, p, "worker-2")), guard(f, NULL, "1", 1, 1));
	FORECAST(POD_MOVES, "", replica(f, CRASH(p), "worker-2"), guard(f, NULL, "1", 1, 1));
	FORECAST(POD_BLOCKED, "AlwaysAllow", CRASH(p), guard(f, NULL, "1", 0, 0));
	FORECAST(POD_MOVES, "", CRASH(p), guard(f, NULL, "1", 0, 0)->always_allows_unhealthy = true);
	FORECAST(POD_MOVES, "", fixture_unready(p, "ContainerCreating", 0), guard(f, "1", NULL, 0, 1));
	FORECAST_OF("shop/db-0", POD_MOVES, "", fill_others(f, 3000, 4000), asks(f, p, "cpu", 1000),
	            guard(f, "1", NULL, 1, 1), asks(f, add(f, DB, "worker-1"), "cpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "gpu", asks(f, p, "gpu", 1000),
	         fixture_unready(add(f, APP, "worker-2"), "ContainerCreating", 0), guard(f, NULL, "1", 1, 1));
	FORECAST(POD_UNKNOWN, "no status yet", guard(f, NULL, "1", 0, 0)->current = false);
	FORECAST(POD_BLOCKED, "cannot tell how many", p->meta.owner_kind = "Job",
	         guard(f, NULL, "1", 0, 0)->current = false);
	FORECAST(POD_UNKNOWN, "Longhorn lifts budget shop/app once pvc-7 is detached",
	         guard(f, "1", NULL, 1, 1)->meta.name = "instance-manager-0a1b",
	         fixture_add_attachment(f, "pvc-7", "worker-1")->driver = "driver.longhorn.io");
	FORECAST_OF("shop/app-1", POD_BLOCKED, "is spent on pods that do not come back",
	            replica(f, asks(f, p, "gpu", 1000), "worker-1"), guard(f, NULL, "1", 2, 1));
	FORECAST(POD_MOVES, "", fill_others(f, 3000, 4000), replica(f, asks(f, p, "cpu", 1000), "worker-1"),
	         guard(f, NULL, "1", 2, 1));
}

static void
room(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "worker-3 has room", fill_others(f, 3001, 3000), asks(f, p, "cpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "it needs 1000m, and worker-2 has 999m free", fill_others(f, 3001, 3001),
	         asks(f, p, "cpu", 1000));
	FORECAST(POD_MOVES, "", fill_others(f, 4000, 4000), POD(f, "shop/hog-0")->phase = PHASE_SUCCEEDED,
	         asks(f, p, "cpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "enough nvidia.com/gpu", asks(f, p, "nvidia.com/gpu", 1000));
	FORECAST(POD_UNSCHEDULABLE, "pod slots", CORDON("worker-3"),
	         set_amount(f, &NODE(f, "worker-3")->allocatable, "pods", 1000),
	         set_amount(f, &NODE(f, "worker-2")->allocatable, "pods", 2000));
	FORECAST(POD_UNSCHEDULABLE, "fix: uncordon worker-2", CORDON("worker-2"), CORDON("worker-3"));
	FORECAST(POD_UNKNOWN, "which is not Ready", CORDON("worker-2"),
	         NODE(f, "worker-3")->ready = ANSWER_NO);
	FORECAST(POD_UNKNOWN, "preempt", fill_others(f, 4000, 4000), asks(f, p, "cpu", 1000)->priority = 10);
	FORECAST_OF("shop/app-1", POD_MOVES, "", fill_others(f, 3000, 3000),
	            replica(f, asks(f, p, "cpu", 1000), "worker-1"));
	FORECAST_OF("shop/app-1", POD_UNSCHEDULABLE, "cpu for only 1 such pod", fill_others(f, 3000, 4000),
	            replica(f, asks(f, p, "cpu", 1000), "worker-1"));
	FORECAST(POD_UNKNOWN, "", fill_others(f, 3000, 4000), asks(f, p, "cpu", 1000),
	         asks(f, add(f, DB, NULL), "cpu", 500));
}

static struct volume *
mounts(struct fixture *f, struct pod *pod, const char *key, const char *value)
{
	struct volume *volume = fact_new(struct volume);

	volume->fact.key = volume->meta.name = fixture_add_claim(f, pod, "pv")->volume;
	if (key)
		*list_add(&f->pool, &volume->node_terms) = selector_of(f, key, value);
	store_put_take(&f->store, fixture_feed(f, SOURCE_VOLUMES, NULL), volume);
	return volume;
}

static void
volumes(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "worker-2", mounts(f, p, ZONE, "a"));
	FORECAST(POD_UNSCHEDULABLE, "cannot be reached", mounts(f, p, ZONE, "a"),
	         fixture_delete(f, SOURCE_NODES, "worker-2"));
	FORECAST(POD_UNSCHEDULABLE, "pv is local, and its data ends with worker-1",
	         mounts(f, p, HOSTNAME, "worker-1")->local = true);
	FORECAST(POD_MOVES, "loses the data of its hostPath volume", mounts(f, p, NULL, NULL)->local = true);
	FORECAST(POD_UNKNOWN, "shares the ReadWriteOnce claim", mounts(f, p, NULL, NULL),
	         add(f, DB, "worker-1")->claims = p->claims);
	FORECAST(POD_UNKNOWN, "needs a new volume", fixture_add_claim(f, p, NULL));
	FORECAST(POD_WILL_NOT_START, "claim gone is missing", fixture_add_name(f, &p->claims, "gone"));
	given = taken_over;
	FORECAST(POD_UNSCHEDULABLE, "pv is local", mounts(f, p, HOSTNAME, "worker-1")->local = true);
}

static void
local_data_is_listed_even_without_a_pod(void **state)
{
	struct fixture *f = drained();
	struct pod *idle = add(f, DB, NULL);

	mounts(f, idle, HOSTNAME, "worker-1")->claim = "shop/data-db-0";
	fixture_delete(f, SOURCE_PODS, "shop/db-0");
	add_replacement(f, DRAIN, "worker-2", NULL);

	struct core *core = open_core(f);
	struct window_plan plan = core_plan(core);

	assert_true(names_has(&plan.items.at[0].local_data, "shop/data-db-0"));
	assert_int_equal(plan.items.at[1].local_data.len, 0);
	core_free(core);
	fixture_free(f);
}

static void
windows(void **state)
{
	given = replaced;
	FORECAST(POD_MOVES, "worker-4 has room", fill_others(f, 4000, 4000), asks(f, p, "cpu", 4000));
	FORECAST(POD_UNSCHEDULABLE, "worker-4 has 2000m free", fill_others(f, 4000, 4000),
	         asks(f, p, "cpu", 3000), FIRST->successor.cpus = 2);
	FORECAST(POD_UNSCHEDULABLE, "worker-4 has 3500m free", fill_others(f, 4000, 4000),
	         asks(f, p, "cpu", 4000), asks(f, POD(f, "kube-system/canal-server-1"), "cpu", 500));
	FORECAST(POD_UNSCHEDULABLE, "fix: state the label under new.labels of worker-4", needs_label(f, p));
	FORECAST(POD_MOVES, "worker-4", needs_label(f, p),
	         fixture_set(f, &FIRST->successor.labels, "disk", "ssd"));
	FORECAST(POD_MOVES, "worker-4", needs_label(f, p),
	         fixture_set(f, &FIRST->successor.config, "node-label[]", "disk=ssd"));
	FORECAST(POD_UNKNOWN, "only if that has no taint x", CORDON("worker-2"), CORDON("worker-3"),
	         add_taint(f, "worker-1", "x"));
	FORECAST(POD_MOVES, "again: worker-2", add_replacement(f, REPLACE, "worker-2", "worker-5"));
	FORECAST(POD_BLOCKED, "again: worker-2", add_replacement(f, REPLACE, "worker-2", "worker-5"),
	         guard(f, "1", NULL, 1, 1));
	FORECAST(POD_MOVES, "again: -", add_replacement(f, REPLACE, "worker-2", "worker-5"),
	         f->window.drain.others = OTHERS_CORDONED);
	FORECAST(POD_MOVES, "", FIRST->old.dead = true, guard(f, "1", NULL, 1, 1));
	given = taken_over;
	FORECAST(POD_UNSCHEDULABLE, "Pending until the new worker-1 has joined", fill_others(f, 4000, 4000),
	         asks(f, p, "cpu", 100));
	given = drained;
	FORECAST(POD_UNSCHEDULABLE, "fix: set drain.others to avoid", add_taint(f, "worker-3", "x"),
	         add_replacement(f, DRAIN, "worker-2", NULL), f->window.drain.others = OTHERS_CORDONED);
	/* The first drain takes the room that the second would have had. */
	FORECAST_OF("shop/db-0", POD_UNSCHEDULABLE, "worker-3 has 1000m free", asks(f, p, "cpu", 3000),
	            asks(f, add(f, DB, "worker-2"), "cpu", 2000),
	            add_replacement(f, DRAIN, "worker-2", NULL));
}

static void
gate(void **state)
{
	struct table table = { &gate_drain_forecast, "old/worker-1", drained };

	ROW(MET, "1 pod will move");
	ROW(BROKEN, "shop/app-0 blocked: budget shop/app can never", guard(f, "1", NULL, 1, 1));
	ROW(BROKEN, "fix: uncordon worker-2", CORDON("worker-2"), CORDON("worker-3"));
	ROW(DOUBTFUL, "is unready (ContainerCreating)",
	    fixture_unready(add(f, APP, "worker-2"), "ContainerCreating", 0), guard(f, NULL, "1", 1, 1));
	ROW(DOUBTFUL, "lost", fixture_add_pod(f, "shop/debug", "worker-1", NULL));
	ROW(SKIPPED, "declared dead", FIRST->old.dead = true);
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_BUDGETS, NULL));
	table.id = "node/worker-3";
	ROW(MET, "no pod has to move");
	/* What a parked machine will be is a guess, and no ground for a refusal. */
	table = (struct table){ &gate_drain_forecast, "old/worker-1", replaced };
	ROW(DOUBTFUL, "will lack", needs_label(f, POD(f, "shop/app-0")));
	ROW(BROKEN, "is local", mounts(f, POD(f, "shop/app-0"), HOSTNAME, "worker-1")->local = true);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(owners),
		cmocka_unit_test(budgets),
		cmocka_unit_test(operators_budgets),
		cmocka_unit_test(copies_on_cordoned_nodes),
		cmocka_unit_test(room),
		cmocka_unit_test(volumes),
		cmocka_unit_test(local_data_is_listed_even_without_a_pod),
		cmocka_unit_test(windows),
		cmocka_unit_test(gate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
