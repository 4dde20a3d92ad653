#include "core/pods.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/outlook_stage.h"

#define APP "Deployment/shop/app"
#define DB "StatefulSet/shop/db"
#define WORKLOAD(name) ((struct workload *)workload_find(stage_scene(s), name))
#define CORDON(name) (NODE(s, name)->cordoned = true)
#define CRASH(pod) stage_unready(pod, "CrashLoopBackOff", MINUTES(6))
#define FIRST (&s->window.replacements.at[0])

/* One row: `p`, the only pod of shop/app, is on worker-1. After the changes, a pod's fate and a part of
 * "reason; fix: fix", in the first drain that lists it. */
#define FATE_OF(key, fate, words, ...)                                                                       \
	do {                                                                                                 \
		struct stage *s = given();                                                                   \
		struct pod *p = POD(s, "shop/app-0");                                                        \
                                                                                                             \
		(void)p;                                                                                     \
		__VA_ARGS__;                                                                                 \
		expect_fate(s, key, fate, words, __LINE__);                                                  \
		stage_free(s);                                                                               \
	} while (0)
#define FATE(...) FATE_OF("shop/app-0", __VA_ARGS__)

static void
expect_fate(struct stage *s, const char *key, enum fate fate, const char *words, int line)
{
	struct core *core = open_core(s);
	struct outlook outlook = core_outlook(core);
	const char *got = NULL;

	EACH (item, &outlook.items) {
		EACH (prospect, &item->forecast.pods) {
			if (!got && str_eq(prospect->pod->fact.key, key))
				got = pool_printf(&s->pool, "%s: %s; fix: %s; again: %s; wave %d%s",
				                  fate_names[prospect->fate], prospect->reason,
				                  str_or(prospect->fix, "-"), str_or(prospect->again, "-"),
				                  prospect->wave, prospect->leads ? " leads" : ".");
		}
	}
	core_free(core);
	if (!got || !str_starts(got, fate_names[fate]) || !strstr(got, words))
		fail_msg("line %d: \"%s\", not %s \"%s\"", line, str_or(got, "unlisted"), fate_names[fate],
		         words);
}

/* The next pod of a workload. Its label `app` is the workload's name. */
static struct pod *
add(struct stage *s, const char *name, const char *node)
{
	struct workload *workload = WORKLOAD(name) ? WORKLOAD(name) : stage_add_workload(s, name, 0);
	const char *key = pool_printf(&s->pool, "%s-%d", workload->fact.key, workload->desired++);
	struct pod *pod = stage_add_pod(s, key, node, name);

	stage_set(s, &pod->meta.labels, "app", workload->meta.name);
	return pod;
}

/* Another replica of the pod, as it is by now. */
static struct pod *
twin(struct stage *s, const struct pod *pod, const char *node)
{
	struct pod *other = add(s, APP, node);

	other->placement = pod->placement;
	return other;
}

static struct pod *
asks(struct stage *s, struct pod *pod, const char *resource, int64_t milli)
{
	set_amount(s, &pod->placement.requests, resource, milli);
	return pod;
}

/* Takes this much CPU on worker-2 and -3. */
static void
crowd(struct stage *s, int64_t second, int64_t third)
{
	asks(s, add(s, "Deployment/shop/hog", "worker-2"), "cpu", second);
	asks(s, add(s, "Deployment/shop/hog", "worker-3"), "cpu", third);
}

static struct stage *
planned(enum recipe recipe, const char *new)
{
	struct stage *s = sized_stage();

	stage_delete(s, SOURCE_PODS, "shop/web-a");
	add(s, APP, "worker-1");
	add_replacement(s, recipe, "worker-1", new);
	return s;
}

static struct stage *
drained(void)
{
	return planned(DRAIN, NULL);
}

static struct stage *
replaced(void)
{
	return planned(REPLACE, "worker-4");
}

static struct stage *
taken_over(void)
{
	return planned(TAKE_OVER, "worker-1");
}

static struct stage *(*given)(void);

static void
owners(void **state)
{
	given = drained;
	FATE(FATE_MOVES, "shop/app drops to zero");
	FATE(FATE_MOVES, "has room for it; fix", twin(s, p, "worker-2"));
	FATE_OF("kube-system/canal-worker-1", FATE_STAYS, "DaemonSet");
	FATE(FATE_STAYS, "static", p->mirror = true);
	FATE(FATE_LOST, "consent with drain.force", p->meta.owner_kind = NULL);
	FATE(FATE_INTERRUPTED, "drain.wait-for-jobs", p->meta.owner_kind = "Job");
	FATE(FATE_STAYS, "waits for its Job", p->meta.owner_kind = "Job",
	     s->window.drain.wait_for_jobs = true);
	FATE(FATE_UNKNOWN, "up to Cluster", p->meta.owner_kind = "Cluster");
	FATE(FATE_UNSCHEDULABLE, "nodeName", WORKLOAD("ReplicaSet/shop/app-rs")->pinned_to = "worker-1");
	FATE(FATE_UNKNOWN, "scheduling gate", WORKLOAD("ReplicaSet/shop/app-rs")->gated = true);
	FATE(FATE_MOVES, "loses the data of its hostPath", p->host_data = true);
	FATE(FATE_UNKNOWN, "does not model scheduler x", p->placement.unmodelled = "scheduler x");
	FATE(FATE_RETURNS, "tolerates the cordon",
	     list_add(&s->pool, &p->placement.tolerations)->exists = true);
	FATE(FATE_MOVES, "loses its emptyDir data", p->empty_dir = true);
	FATE_OF("shop/db-1", FATE_MOVES, "", CRASH(add(s, DB, "worker-2")), add(s, DB, "worker-1"));
	FATE_OF("shop/db-1", FATE_UNKNOWN, "only once shop/db-0 is ready", CRASH(add(s, DB, "worker-2")),
	        add(s, DB, "worker-1"), WORKLOAD(DB)->ordered = true);
	FATE_OF("shop/db-1", FATE_UNKNOWN, "only once shop/db-0 is ready",
	        asks(s, add(s, DB, "worker-1"), "gpu", 1000), add(s, DB, "worker-1"),
	        WORKLOAD(DB)->ordered = true);
}

/* With the status that the controller would give it. */
static struct budget *
guard(struct stage *s, const char *min, const char *max, int healthy, int wanted)
{
	struct budget *budget = add_budget(s, "shop/app", "app");

	budget->min_available = min;
	budget->max_unavailable = max;
	budget->expected = WORKLOAD(APP)->desired;
	budget->healthy = healthy;
	budget->desired_healthy = wanted;
	budget->allowed = MAX(healthy - wanted, 0);
	return budget;
}

static void
budgets(void **state)
{
	given = drained;
	FATE(FATE_MOVES, "", guard(s, NULL, "1", 1, 0));
	FATE(FATE_BLOCKED, "can never allow one: minAvailable is 1, with 1 pod; fix: add a replica",
	     guard(s, "1", NULL, 1, 1));
	FATE(FATE_BLOCKED, "maxUnavailable is 0", twin(s, p, "worker-2"), guard(s, NULL, "0", 2, 2));
	FATE(FATE_BLOCKED, "minAvailable is 51%", twin(s, p, "worker-2"), guard(s, "51%", NULL, 2, 2));
	FATE(FATE_MOVES, "", twin(s, p, "worker-2"), guard(s, "50%", NULL, 2, 1));
	FATE(FATE_BLOCKED, "shop/all and shop/app overlap", guard(s, NULL, "1", 1, 0),
	     add_budget(s, "shop/all", NULL));
	FATE(FATE_MOVES, "", guard(s, NULL, "1", 1, 0), add_budget(s, "other/all", NULL));
	FATE(FATE_MOVES, "", guard(s, "1", NULL, 1, 1)->pods = (struct selector){ 0 });
	FATE(FATE_BLOCKED, "while shop/app-1 is unready (CrashLoopBackOff)", CRASH(twin(s, p, "worker-2")),
	     guard(s, NULL, "1", 1, 1));
	FATE(FATE_MOVES, "", twin(s, CRASH(p), "worker-2"), guard(s, NULL, "1", 1, 1));
	FATE(FATE_BLOCKED, "AlwaysAllow", CRASH(p), guard(s, NULL, "1", 0, 0));
	FATE(FATE_MOVES, "", CRASH(p), guard(s, NULL, "1", 0, 0)->always_allows_unhealthy = true);
	FATE(FATE_MOVES, "", stage_unready(p, "ContainerCreating", 0), guard(s, "1", NULL, 0, 1));
	FATE_OF("shop/db-0", FATE_MOVES, "", crowd(s, 3000, 4000), asks(s, p, "cpu", 1000),
	        guard(s, "1", NULL, 1, 1), asks(s, add(s, DB, "worker-1"), "cpu", 1000));
	FATE(FATE_UNSCHEDULABLE, "gpu", asks(s, p, "gpu", 1000),
	     stage_unready(add(s, APP, "worker-2"), "ContainerCreating", 0), guard(s, NULL, "1", 1, 1));
	FATE(FATE_UNKNOWN, "no status yet", guard(s, NULL, "1", 0, 0)->current = false);
	FATE(FATE_BLOCKED, "cannot tell how many", p->meta.owner_kind = "Job",
	     guard(s, NULL, "1", 0, 0)->current = false);
	FATE(FATE_UNKNOWN, "Longhorn lifts budget shop/app once pvc-7 is detached",
	     guard(s, "1", NULL, 1, 1)->meta.name = "instance-manager-0a1b",
	     stage_add_attachment(s, "pvc-7", "worker-1")->driver = "driver.longhorn.io");
	FATE(FATE_UNKNOWN, "unless its Cluster, pg, changes",
	     struct meta *meta = &guard(s, "1", NULL, 1, 1)->meta;
	     meta->owner_kind = "Cluster", meta->owner_name = "pg");
	FATE_OF("shop/app-1", FATE_BLOCKED, "is spent on pods that do not come back",
	        twin(s, asks(s, p, "gpu", 1000), "worker-1"), guard(s, NULL, "1", 2, 1));
	FATE(FATE_MOVES, "", crowd(s, 3000, 4000), twin(s, asks(s, p, "cpu", 1000), "worker-1"),
	     guard(s, NULL, "1", 2, 1));
}

static void
room(void **state)
{
	given = drained;
	FATE(FATE_MOVES, "worker-3 has room", crowd(s, 3001, 3000), asks(s, p, "cpu", 1000));
	FATE(FATE_UNSCHEDULABLE, "it needs 1000m, and worker-2 has 999m free", crowd(s, 3001, 3001),
	     asks(s, p, "cpu", 1000));
	FATE(FATE_MOVES, "", crowd(s, 4000, 4000), POD(s, "shop/hog-0")->phase = PHASE_SUCCEEDED,
	     asks(s, p, "cpu", 1000));
	FATE(FATE_UNSCHEDULABLE, "enough nvidia.com/gpu", asks(s, p, "nvidia.com/gpu", 1000));
	FATE(FATE_UNSCHEDULABLE, "pod slots", CORDON("worker-3"),
	     set_amount(s, &NODE(s, "worker-3")->allocatable, "pods", 1000),
	     set_amount(s, &NODE(s, "worker-2")->allocatable, "pods", 2000));
	FATE(FATE_UNSCHEDULABLE, "fix: uncordon worker-2", CORDON("worker-2"), CORDON("worker-3"));
	FATE(FATE_UNKNOWN, "which is not Ready", CORDON("worker-2"), NODE(s, "worker-3")->ready = ANSWER_NO);
	FATE(FATE_UNKNOWN, "preempt", crowd(s, 4000, 4000), asks(s, p, "cpu", 1000)->priority = 10);
	FATE_OF("shop/app-1", FATE_MOVES, "", crowd(s, 3000, 3000),
	        twin(s, asks(s, p, "cpu", 1000), "worker-1"));
	FATE_OF("shop/app-1", FATE_UNSCHEDULABLE, "cpu for only 1 such pod", crowd(s, 3000, 4000),
	        twin(s, asks(s, p, "cpu", 1000), "worker-1"));
	FATE(FATE_UNKNOWN, "", crowd(s, 3000, 4000), asks(s, p, "cpu", 1000),
	     asks(s, add(s, DB, NULL), "cpu", 500));
}

static struct pod *
shuns(struct stage *s, struct pod *pod, const char *app, const char *key)
{
	*list_add(&s->pool, &pod->placement.anti_affinity) =
		(struct pod_term){ selector_of(s, "app", app), .topology_key = key };
	return pod;
}

static void
seeks(struct stage *s, struct pod *pod, const char *app)
{
	*list_add(&s->pool, &pod->placement.affinity) =
		(struct pod_term){ selector_of(s, "app", app), .topology_key = HOSTNAME };
}

static struct spread *
spreads(struct stage *s, struct pod *pod, const char *key)
{
	struct spread *spread = list_add(&s->pool, &pod->placement.spreads);

	*spread = (struct spread){ selector_of(s, "app", "app"), .topology_key = key, .max_skew = 1 };
	stage_set(s, &pod->placement.node_selector, "pool", "main");
	for (int i = 1; i <= 3; i++)
		stage_set(s, &NODE(s, pool_printf(&s->pool, "worker-%d", i))->meta.labels, "pool", "main");
	return spread;
}

static struct pod *
listens(struct stage *s, struct pod *pod, const char *protocol)
{
	*list_add(&s->pool, &pod->placement.host_ports) = (struct host_port){ NULL, protocol, 443 };
	return pod;
}

static void
on_the_others(struct stage *s, const struct pod *pod)
{
	twin(s, pod, "worker-2");
	twin(s, pod, "worker-3");
}

static void
needs_label(struct stage *s, struct pod *pod)
{
	stage_set(s, &NODE(s, "worker-1")->meta.labels, "disk", "ssd");
	stage_set(s, &pod->placement.node_selector, "disk", "ssd");
}

static void
constraints(void **state)
{
	given = drained;
	FATE(FATE_UNSCHEDULABLE, "needs the label disk=ssd", needs_label(s, p));
	FATE(FATE_MOVES, "worker-3",
	     *list_add(&s->pool, &p->placement.node_terms) = selector_of(s, ZONE, "b"));
	FATE(FATE_UNSCHEDULABLE, "does not tolerate the taint", add_taint(s, "worker-2", "x"),
	     add_taint(s, "worker-3", "x"));
	FATE(FATE_MOVES, "worker-3", twin(s, shuns(s, p, "app", HOSTNAME), "worker-2"));
	FATE(FATE_UNSCHEDULABLE, "anti-affinity with shop/app-1",
	     on_the_others(s, shuns(s, p, "app", HOSTNAME)));
	FATE(FATE_MOVES, "worker-2", twin(s, shuns(s, p, "app", ZONE), "worker-3"));
	FATE(FATE_UNSCHEDULABLE, "anti-affinity with shop/db-0",
	     shuns(s, add(s, DB, "worker-2"), "app", HOSTNAME),
	     shuns(s, add(s, DB, "worker-3"), "app", ZONE));
	FATE(FATE_MOVES, "worker-3", add(s, DB, "worker-3"), seeks(s, p, "db"));
	FATE(FATE_MOVES, "it follows shop/db-0", add(s, DB, "worker-1"), seeks(s, p, "db"));
	FATE(FATE_MOVES, "it follows shop/db-0", stage_set(s, &NODE(s, "server-1")->meta.labels, ZONE, "b"),
	     stage_delete(s, SOURCE_NODES, "server-2"), stage_delete(s, SOURCE_NODES, "server-3"),
	     add(s, DB, "worker-1"),
	     list_add(&s->pool, &POD(s, "shop/db-0")->placement.tolerations)->key = "CriticalAddonsOnly",
	     seeks(s, p, "db"), p->placement.affinity.at->topology_key = ZONE);
	FATE(FATE_UNSCHEDULABLE, "pod affinity", seeks(s, p, "db"));
	FATE(FATE_UNSCHEDULABLE, "host port is taken", on_the_others(s, listens(s, p, "TCP")));
	FATE(FATE_MOVES, "", CORDON("worker-3"), listens(s, p, "TCP"),
	     listens(s, add(s, DB, "worker-2"), "UDP"));
	FATE(FATE_UNSCHEDULABLE, "nodeTaintsPolicy", spreads(s, p, HOSTNAME), on_the_others(s, p));
	FATE(FATE_MOVES, "", spreads(s, p, HOSTNAME)->honours_taints = true, on_the_others(s, p));
	FATE(FATE_MOVES, "worker-2", spreads(s, p, ZONE), twin(s, p, "worker-3"));
}

/* Both fit, unless the small one is placed first and takes the larger gap. */
static struct pod *
contest(struct stage *s, struct pod *pod)
{
	crowd(s, 2000, 3000);
	asks(s, pod, "cpu", 2000);
	return asks(s, add(s, DB, "worker-1"), "cpu", 1000);
}

/* Shutting a small pod out takes every large one on worker-2, and then every lean one on worker-3. */
static void
brim(struct stage *s, struct pod *pod)
{
	const int64_t gib = (INT64_C(1) << 30) * 1000;

	for (int i = 0; i < 8; i++) {
		asks(s, asks(s, i ? add(s, APP, "worker-1") : pod, "cpu", 10), "memory", 2 * gib);
		asks(s, asks(s, add(s, "Deployment/shop/lean", "worker-1"), "cpu", 500), "memory", 1000);
	}
	asks(s, asks(s, add(s, DB, "worker-1"), "cpu", 10), "memory", 1000);
}

static void
waves(void **state)
{
	given = drained;
	FATE(FATE_MOVES, "wave 1.", asks(s, add(s, DB, "worker-1"), "cpu", 1000));
	FATE(FATE_MOVES, "wave 1 leads", contest(s, p));
	FATE_OF("shop/db-0", FATE_MOVES, "wave 2.", contest(s, p));
	/* Of two that want the one gap, the larger goes last, unless it has priority. */
	FATE(FATE_UNSCHEDULABLE, "wave 2.", contest(s, p), CORDON("worker-3"));
	FATE_OF("shop/db-0", FATE_MOVES, "wave 1 leads", contest(s, p), CORDON("worker-3"));
	FATE(FATE_MOVES, "wave 1 leads", contest(s, p), CORDON("worker-3"), p->priority = 10);
	FATE_OF("shop/db-0", FATE_UNSCHEDULABLE, "the pods that go before it leave it no node",
	        CORDON("worker-3"), listens(s, p, "TCP"),
	        asks(s, listens(s, add(s, DB, "worker-1"), "TCP"), "cpu", 100));
	FATE_OF("shop/db-0", FATE_UNSCHEDULABLE, "", contest(s, p), CORDON("worker-3"), p->priority = 10,
	        POD(s, "shop/hog-0")->priority = 10);
	/* A follower goes after its leader, which the drain would otherwise wait for in vain. */
	FATE_OF("shop/db-0", FATE_MOVES, "wave 2 leads", contest(s, p),
	        seeks(s, add(s, "Deployment/shop/cache", "worker-1"), "db"));
	/* A group that seeks itself starts anew once all of it has left, which a budget can prevent. */
	FATE(FATE_MOVES, "", seeks(s, p, "app"), twin(s, p, "worker-1"));
	FATE(FATE_UNKNOWN, "", seeks(s, p, "app"), twin(s, p, "worker-1"), guard(s, NULL, "1", 2, 1));
	FATE_OF("shop/db-0", FATE_MOVES, "in each of 300 rehearsals", brim(s, p));
	/* Nothing orders the pods of a dead node. */
	given = replaced;
	FATE(FATE_UNKNOWN, "wave 1.", contest(s, p), FIRST->old.dead = true, FIRST->new.cpus = 1);
}

/* All fit, with 110m to spare. Sending the smallest last, one by one, would leave most of them unknown. */
static void
few_go_without_a_promise_in_a_tight_drain(void **state)
{
	static const struct {
		const char *workload, *node;
		int replicas, cpu, mib;
	} loads[] = {
		{ "Deployment/shop/hog", "worker-2", 1, 2510, 14528 },
		{ "Deployment/shop/hog", "worker-3", 1, 2960, 10432 },
		{ "Deployment/shop/a", "worker-1", 3, 500, 512 },
		{ "Deployment/shop/b", "worker-1", 2, 250, 256 },
		{ "Deployment/shop/c", "worker-1", 2, 100, 64 },
		{ "Deployment/shop/d", "worker-1", 3, 50, 256 },
		{ "Deployment/shop/e", "worker-1", 1, 50, 1024 },
	};
	struct stage *s = drained();
	size_t counts[FATE_COUNT] = { 0 };

	for (size_t i = 0; i < COUNT(loads); i++) {
		for (int n = 0; n < loads[i].replicas; n++)
			asks(s, asks(s, add(s, loads[i].workload, loads[i].node), "cpu", loads[i].cpu),
			     "memory", ((int64_t)loads[i].mib << 20) * 1000);
	}

	struct core *core = open_core(s);
	struct outlook outlook = core_outlook(core);

	EACH (prospect, &outlook.items.at->forecast.pods)
		counts[prospect->fate]++;
	assert_in_range(counts[FATE_UNKNOWN], 1, 2);
	assert_int_equal(counts[FATE_UNSCHEDULABLE], 0);
	core_free(core);
	stage_free(s);
}

static void
the_drain_keeps_to_the_waves(void **state)
{
	struct stage *s = drained();
	struct pod *first = POD(s, "shop/app-0"), *second = contest(s, first);
	struct brief brief = { &s->pool };
	struct task task = { 0 };
	struct job job = { .scene = stage_scene(s), .task = &task };
	struct forecast forecast = forecast_node(job.scene, job.scene->old);

	WORKLOAD("ReplicaSet/shop/app-rs")->desired = 1;
	pairs_add(&s->pool, &brief.pods, "shop/app-0", pool_str(&s->pool, first->meta.uid));
	pairs_add(&s->pool, &brief.pods, second->fact.key, second->meta.uid);
	brief_waves(&job, &brief, &forecast);
	task = (struct task){ .pods = brief.pods, .waves = brief.waves };
	assert_true(wave_has(&job, wave_open(&job), first));
	assert_false(wave_has(&job, wave_open(&job), second));

	first->meta.deleting = true;
	assert_string_equal(wave_open(&job).awaited, "shop/app-0");

	struct pod *successor = stage_unready(stage_add_pod(s, "shop/app-1", NULL, APP), "Pending", 0);

	assert_false(wave_has(&job, wave_open(&job), second));
	successor->trouble = "Unschedulable";
	assert_false(wave_has(&job, wave_open(&job), second));
	store_delete(&s->store, store_open(&s->store, SOURCE_PODS, NULL), "shop/app-0");
	task.started_ms = job.scene->now_ms;
	assert_false(wave_has(&job, wave_open(&job), second));
	task.started_ms -= SECONDS(20);
	assert_true(wave_has(&job, wave_open(&job), second));
	stage_add_pod(s, "shop/app-1", "worker-2", APP);
	assert_null(wave_open(&job).awaited);
	stage_free(s);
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
	FATE(FATE_MOVES, "worker-2", mounts(s, p, ZONE, "a"));
	FATE(FATE_UNSCHEDULABLE, "cannot be reached", mounts(s, p, ZONE, "a"),
	     stage_delete(s, SOURCE_NODES, "worker-2"));
	FATE(FATE_UNSCHEDULABLE, "pv is local, and its data ends with worker-1",
	     mounts(s, p, HOSTNAME, "worker-1")->local = true);
	FATE(FATE_MOVES, "loses the data of its hostPath volume", mounts(s, p, NULL, NULL)->local = true);
	FATE(FATE_UNKNOWN, "shares the ReadWriteOnce claim", mounts(s, p, NULL, NULL),
	     add(s, DB, "worker-1")->claims = p->claims);
	FATE(FATE_UNKNOWN, "needs a new volume", stage_add_claim(s, p, NULL));
	FATE(FATE_UNSCHEDULABLE, "claim gone is missing", stage_add_name(s, &p->claims, "gone"));
	given = taken_over;
	FATE(FATE_UNSCHEDULABLE, "pv is local", mounts(s, p, HOSTNAME, "worker-1")->local = true);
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
	struct outlook outlook = core_outlook(core);

	assert_true(names_has(&outlook.items.at[0].local_data, "shop/data-db-0"));
	assert_int_equal(outlook.items.at[1].local_data.len, 0);
	core_free(core);
	stage_free(s);
}

static void
windows(void **state)
{
	given = replaced;
	FATE(FATE_MOVES, "worker-4 has room", crowd(s, 4000, 4000), asks(s, p, "cpu", 4000));
	FATE(FATE_UNSCHEDULABLE, "worker-4 has 2000m free", crowd(s, 4000, 4000), asks(s, p, "cpu", 3000),
	     FIRST->new.cpus = 2);
	FATE(FATE_UNSCHEDULABLE, "worker-4 has 3500m free", crowd(s, 4000, 4000), asks(s, p, "cpu", 4000),
	     asks(s, POD(s, "kube-system/canal-server-1"), "cpu", 500));
	FATE(FATE_UNSCHEDULABLE, "fix: state the label under new.labels of worker-4", needs_label(s, p));
	FATE(FATE_MOVES, "worker-4", needs_label(s, p), stage_set(s, &FIRST->new.labels, "disk", "ssd"));
	FATE(FATE_MOVES, "worker-4", needs_label(s, p),
	     stage_set(s, &FIRST->new.config, "node-label[]", "disk=ssd"));
	FATE(FATE_UNKNOWN, "only if that has no taint x", CORDON("worker-2"), CORDON("worker-3"),
	     add_taint(s, "worker-1", "x"));
	FATE(FATE_MOVES, "again: worker-2", add_replacement(s, REPLACE, "worker-2", "worker-5"));
	FATE(FATE_BLOCKED, "again: worker-2", add_replacement(s, REPLACE, "worker-2", "worker-5"),
	     guard(s, "1", NULL, 1, 1));
	FATE(FATE_MOVES, "again: -", add_replacement(s, REPLACE, "worker-2", "worker-5"),
	     s->window.drain.others = OTHERS_CORDONED);
	FATE(FATE_MOVES, "", FIRST->old.dead = true, guard(s, "1", NULL, 1, 1));
	given = taken_over;
	FATE(FATE_UNSCHEDULABLE, "Pending until the new worker-1 has joined", crowd(s, 4000, 4000),
	     asks(s, p, "cpu", 100));
	given = drained;
	FATE(FATE_UNSCHEDULABLE, "fix: set drain.others to avoid", add_taint(s, "worker-3", "x"),
	     add_replacement(s, DRAIN, "worker-2", NULL), s->window.drain.others = OTHERS_CORDONED);
	/* The first drain takes the room that the second would have had. */
	FATE_OF("shop/db-0", FATE_UNSCHEDULABLE, "worker-3 has 1000m free", asks(s, p, "cpu", 3000),
	        asks(s, add(s, DB, "worker-2"), "cpu", 2000), add_replacement(s, DRAIN, "worker-2", NULL));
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
		cmocka_unit_test(room),
		cmocka_unit_test(constraints),
		cmocka_unit_test(volumes),
		cmocka_unit_test(local_data_is_listed_even_without_a_pod),
		cmocka_unit_test(windows),
		cmocka_unit_test(waves),
		cmocka_unit_test(few_go_without_a_promise_in_a_tight_drain),
		cmocka_unit_test(gate),
		cmocka_unit_test(the_drain_keeps_to_the_waves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
