/* The forecast, where a pod's place depends on other pods. */
#include "core/actions/waves.h"
#include "core/control/state.h"
#include "tests/unit/forecast_cases.h"

static struct pod *
anti_affinity(struct fixture *f, struct pod *pod, const char *app, const char *key)
{
	*list_add(&f->pool, &pod->scheduling.anti_affinity) =
		(struct pod_term){ selector_of(f, "app", app), .topology_key = key };
	return pod;
}

static void
affinity(struct fixture *f, struct pod *pod, const char *app)
{
	*list_add(&f->pool, &pod->scheduling.affinity) =
		(struct pod_term){ selector_of(f, "app", app), .topology_key = HOSTNAME };
}

static struct pod *
affinity_by(struct fixture *f, struct pod *pod, const char *app, const char *key)
{
	affinity(f, pod, app);
	pod->scheduling.affinity.at->topology_key = key;
	return pod;
}

static struct spread *
spreads(struct fixture *f, struct pod *pod, const char *key)
{
	struct spread *spread = list_add(&f->pool, &pod->scheduling.spreads);

	*spread = (struct spread){ selector_of(f, "app", "app"), .topology_key = key, .max_skew = 1 };
	fixture_set(f, &pod->scheduling.node_selector, "pool", "main");
	for (int i = 1; i <= 3; i++)
		fixture_set(f, &NODE(f, pool_printf(&f->pool, "worker-%d", i))->meta.labels, "pool", "main");
	return spread;
}

static struct pod *
host_port(struct fixture *f, struct pod *pod, const char *protocol)
{
	*list_add(&f->pool, &pod->scheduling.host_ports) = (struct host_port){ NULL, protocol, 443 };
	return pod;
}

/* A NULL key is any. */
static void
tolerates(struct fixture *f, struct pod *pod, const char *key)
{
	*list_add(&f->pool, &pod->scheduling.tolerations) = (struct toleration){ key, .exists = true };
}

static void
on_the_others(struct fixture *f, const struct pod *pod)
{
	replica(f, pod, "worker-2");
	replica(f, pod, "worker-3");
}

static void
constraints(void **state)
{
	given = drained;
	FORECAST(POD_UNSCHEDULABLE, "needs the label disk=ssd", needs_label(f, p));
	FORECAST(POD_MOVES, "worker-3",
	         *list_add(&f->pool, &p->scheduling.node_terms) = selector_of(f, ZONE, "b"));
	FORECAST(POD_UNSCHEDULABLE, "does not tolerate the taint", add_taint(f, "worker-2", "x"),
	         add_taint(f, "worker-3", "x"));
	FORECAST(POD_MOVES, "worker-3", replica(f, anti_affinity(f, p, "app", HOSTNAME), "worker-2"));
	FORECAST(POD_UNSCHEDULABLE, "anti-affinity with shop/app-1",
	         on_the_others(f, anti_affinity(f, p, "app", HOSTNAME)));
	FORECAST(POD_MOVES, "worker-2", replica(f, anti_affinity(f, p, "app", ZONE), "worker-3"));
	FORECAST(POD_UNSCHEDULABLE, "anti-affinity with shop/db-0",
	         anti_affinity(f, add(f, DB, "worker-2"), "app", HOSTNAME),
	         anti_affinity(f, add(f, DB, "worker-3"), "app", ZONE));
	/*
	 * A Pending pod has room only on the draining node, where its anti-affinity would exclude the zone.
	 */
	FORECAST(POD_UNKNOWN, "", CORDON("worker-3"), fill_others(f, 3000, 3000),
	         tolerates(f, asks(f, anti_affinity(f, add(f, DB, NULL), "app", ZONE), "cpu", 2000),
	                   "node.kubernetes.io/unschedulable"));
	FORECAST(POD_MOVES, "worker-3", add(f, DB, "worker-3"), affinity(f, p, "db"));
	FORECAST(POD_MOVES, "it follows shop/db-0", add(f, DB, "worker-1"), affinity(f, p, "db"));
	FORECAST(POD_MOVES, "it follows shop/db-0",
	         fixture_set(f, &NODE(f, "server-1")->meta.labels, ZONE, "b"),
	         fixture_delete(f, SOURCE_NODES, "server-2"), fixture_delete(f, SOURCE_NODES, "server-3"),
	         add(f, DB, "worker-1"),
	         list_add(&f->pool, &POD(f, "shop/db-0")->scheduling.tolerations)->key = "CriticalAddonsOnly",
	         affinity(f, p, "db"), p->scheduling.affinity.at->topology_key = ZONE);
	FORECAST(POD_UNSCHEDULABLE, "pod affinity", affinity(f, p, "db"));
	FORECAST(POD_UNSCHEDULABLE, "host port is taken", on_the_others(f, host_port(f, p, "TCP")));
	FORECAST(POD_MOVES, "", CORDON("worker-3"), host_port(f, p, "TCP"),
	         host_port(f, add(f, DB, "worker-2"), "UDP"));
	FORECAST(POD_UNSCHEDULABLE, "nodeTaintsPolicy", spreads(f, p, HOSTNAME), on_the_others(f, p));
	FORECAST(POD_MOVES, "", spreads(f, p, HOSTNAME)->honours_taints = true, on_the_others(f, p));
	FORECAST(POD_MOVES, "worker-2", spreads(f, p, ZONE), replica(f, p, "worker-3"));
}

/* shop/db-0 is on worker-1 too, and the pod must be in its zone. */
static struct pod *
near_db(struct fixture *f, struct pod *pod)
{
	affinity_by(f, pod, "db", ZONE);
	return add(f, DB, "worker-1");
}

static void
holds_db(struct fixture *f)
{
	struct budget *budget = add_budget(f, "shop/db", "db");

	budget->min_available = "1";
	budget->expected = budget->healthy = budget->desired_healthy = 1;
}

/* Two replicas on worker-1 have affinity for each other, and their budget lets one go at a time. */
static void
keep_together(struct fixture *f, struct pod *pod, const char *key)
{
	replica(f, affinity_by(f, pod, "app", key), "worker-1");
	guard(f, NULL, "1", 2, 1);
}

static void
followers(void **state)
{
	given = drained;
	/* A leader that a budget holds keeps its zone open. */
	FORECAST(POD_MOVES, "worker-2 has room", near_db(f, p), holds_db(f));
	FORECAST(POD_UNSCHEDULABLE, "pod affinity", near_db(f, p), holds_db(f),
	         add_taint(f, "worker-2", "x"));
	/* So does one that will not come back, for as long as its eviction is put off. */
	FORECAST(POD_MOVES, "wave 1 leads", near_db(f, p)->meta.owner_kind = NULL);
	FORECAST_OF("shop/db-0", POD_LOST, "wave 2.", near_db(f, p)->meta.owner_kind = NULL);
	FORECAST(POD_MOVES, "wave 1 leads", asks(f, near_db(f, p), "gpu", 1000));
	/* One that might leave for a zone without room waits too, unless its own zone has none. */
	FORECAST(POD_MOVES, "wave 1 leads", near_db(f, p), fill_others(f, 0, 3500), asks(f, p, "cpu", 1000));
	FORECAST_OF("shop/db-0", POD_MOVES, "wave 2.", near_db(f, p), fill_others(f, 0, 3500),
	            asks(f, p, "cpu", 1000));
	FORECAST(POD_UNKNOWN, "", near_db(f, p), fill_others(f, 3500, 0), asks(f, p, "cpu", 1000));
	/* A group with affinity for itself starts anew once all of it has left, which a budget prevents. */
	FORECAST(POD_MOVES, "", affinity(f, p, "app"), replica(f, p, "worker-1"));
	FORECAST(POD_UNSCHEDULABLE, "pod affinity", keep_together(f, p, HOSTNAME));
	FORECAST_OF("shop/app-1", POD_BLOCKED, "is spent", keep_together(f, p, HOSTNAME));
	FORECAST_OF("shop/app-1", POD_MOVES, "worker-2 has room", keep_together(f, p, ZONE));
	FORECAST(POD_UNKNOWN, "", keep_together(f, p, HOSTNAME),
	         CRASH(POD(f, "shop/app-1"))->meta.created_ms--);
	/* A dead node's pods all go at once. */
	given = replaced;
	FORECAST(POD_UNSCHEDULABLE, "pod affinity", asks(f, near_db(f, p), "gpu", 1000),
	         FIRST->old.dead = true);
}

/* The scheduler counts them in the old node's domain, which may shut that domain or open another. */
static void
replicas_that_are_yet_to_leave(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "", spreads(f, p, ZONE), CORDON("worker-3"), replica(f, p, "worker-1"));
	FORECAST(POD_UNSCHEDULABLE, "fix: uncordon worker-3", spreads(f, p, ZONE), CORDON("worker-3"),
	         replica(f, p, "worker-1"), guard(f, NULL, "1", 2, 1));
	FORECAST(POD_UNKNOWN, "", spreads(f, p, ZONE), CORDON("worker-3"), replica(f, p, "worker-1"),
	         guard(f, NULL, "1", 2, 1)->meta.owner_kind = "Cluster");
	FORECAST(POD_MOVES, "wave 1 leads", spreads(f, p, ZONE), fixture_delete(f, SOURCE_NODES, "worker-2"),
	         replica(f, p, "worker-1"), replica(f, p, "worker-3"));
	FORECAST_OF("shop/app-1", POD_UNSCHEDULABLE, "wave 2.", spreads(f, p, ZONE),
	            fixture_delete(f, SOURCE_NODES, "worker-2"), replica(f, p, "worker-1"),
	            replica(f, p, "worker-3"));
}

#define CACHE "Deployment/shop/cache"

static void
groups_with_affinity_for_themselves(void **state)
{
	given = drained;
	/* The pod that is terminating keeps its zone open for a while. */
	FORECAST(POD_UNKNOWN, "worker-2", replica(f, affinity_by(f, p, "app", ZONE), "worker-3"),
	         add_taint(f, "worker-3", "x"));
	/* One on a node without the label binds the group to nothing. */
	FORECAST(POD_UNKNOWN, "", replica(f, affinity_by(f, p, "app", ZONE), "server-1"),
	         add_taint(f, "worker-2", "x"));
	FORECAST(POD_UNKNOWN, "", keep_together(f, p, "rack"),
	         fixture_set(f, &NODE(f, "worker-2")->meta.labels, "rack", "1"));
}

/* One budget for the whole namespace, which lets one pod go at a time. */
static void
share_budget(struct fixture *f)
{
	struct budget *budget = add_budget(f, "shop/all", NULL);

	budget->min_available = "1";
	budget->expected = budget->healthy = 2;
	budget->desired_healthy = budget->allowed = 1;
}

/* Three replicas and shop/db have affinity for each other, so no wave can part them. One is sure of room. */
static void
add_mutual_affinity(struct fixture *f, struct pod *pod)
{
	fixture_set(f, &NODE(f, "worker-2")->meta.labels, ZONE, "b");
	set_amount(f, &NODE(f, "worker-3")->allocatable, "cpu", 16000);
	affinity(f, asks(f, pod, "cpu", 1600), "db");
	replica(f, pod, "worker-1");
	replica(f, pod, "worker-1");
	guard(f, NULL, "1", 3, 2);
	asks(f, affinity_by(f, add(f, DB, "worker-1"), "app", ZONE), "cpu", 1000);
	asks(f, add(f, DB, "worker-2"), "cpu", 1000);
	add(f, CACHE, "worker-1");
}

static void
budgets_that_another_pod_may_spend(void **state)
{
	given = drained;
	/* A follower that went first would keep its leader from going. */
	FORECAST_OF("shop/db-0", POD_MOVES, "wave 1 leads", add(f, DB, "worker-1"), affinity(f, p, "db"),
	            share_budget(f));
	FORECAST(POD_UNKNOWN, "holds it if shop/db-0", affinity(f, add(f, DB, "worker-1"), "nobody"),
	         tolerates(f, POD(f, "shop/db-0"), NULL), share_budget(f));
	FORECAST(POD_UNKNOWN, "holds it if shop/db-1", CRASH(add(f, DB, "worker-2")), add(f, DB, "worker-1"),
	         WORKLOAD(DB)->ordered = true, share_budget(f));
	/* Of those that do not come back, the one that is called blocked may be the first to go. */
	FORECAST(POD_UNKNOWN, "holds it", spreads(f, p, HOSTNAME), replica(f, p, "worker-1"),
	         replica(f, p, "worker-3"), affinity(f, add(f, DB, "worker-1"), "nobody"), share_budget(f));
	FORECAST(POD_UNKNOWN, "holds it if shop/app-", add_mutual_affinity(f, p));
}

/* Three pods must share a node, where only two fit. */
static void
add_oversized_group(struct fixture *f)
{
	for (int i = 0; i < 3; i++)
		affinity(f, asks(f, add(f, CACHE, "worker-1"), "cpu", 1500), "cache");
	CORDON("worker-3");
}

/* The next wave goes once a pod has found no node for a while, and may take what it was waiting for. */
static void
waits_that_a_later_wave_cuts_short(void **state)
{
	given = drained;
	FORECAST(POD_UNKNOWN, "", fill_others(f, 3000, 0), asks(f, p, "cpu", 1000),
	         asks(f, anti_affinity(f, add(f, CACHE, "worker-1"), "app", ZONE), "cpu", 1000),
	         asks(f, add(f, DB, "worker-1"), "cpu", 500));
	FORECAST(POD_UNKNOWN, "", spreads(f, asks(f, p, "cpu", 3000), ZONE)->max_skew = 2,
	         replica(f, p, "worker-1"), replica(f, p, "worker-1"), CORDON("worker-3"),
	         tolerates(f, asks(f, add(f, DB, "worker-1"), "cpu", 1500), "CriticalAddonsOnly"));
	FORECAST(POD_UNKNOWN, "", add_oversized_group(f), affinity(f, asks(f, p, "cpu", 500), "cache"));
}

/* Both fit, unless the small one is placed first and takes the larger gap. */
static struct pod *
compete(struct fixture *f, struct pod *pod)
{
	fill_others(f, 2000, 3000);
	asks(f, pod, "cpu", 2000);
	return asks(f, add(f, DB, "worker-1"), "cpu", 1000);
}

/* Shutting a small pod out takes every large one on worker-2, and then every lean one on worker-3. */
static void
fill_exactly(struct fixture *f, struct pod *pod)
{
	const int64_t gib = (INT64_C(1) << 30) * 1000;

	for (int i = 0; i < 8; i++) {
		asks(f, asks(f, i ? add(f, APP, "worker-1") : pod, "cpu", 10), "memory", 2 * gib);
		asks(f, asks(f, add(f, "Deployment/shop/lean", "worker-1"), "cpu", 500), "memory", 1000);
	}
	asks(f, asks(f, add(f, DB, "worker-1"), "cpu", 10), "memory", 1000);
}

static void
waves(void **state)
{
	given = drained;
	FORECAST(POD_MOVES, "wave 1.", asks(f, add(f, DB, "worker-1"), "cpu", 1000));
	FORECAST(POD_MOVES, "wave 1 leads", compete(f, p));
	FORECAST_OF("shop/db-0", POD_MOVES, "wave 2.", compete(f, p));
	/* Of two that want the one gap, the larger goes last, unless it has priority. */
	FORECAST(POD_UNSCHEDULABLE, "wave 2.", compete(f, p), CORDON("worker-3"));
	FORECAST_OF("shop/db-0", POD_MOVES, "wave 1 leads", compete(f, p), CORDON("worker-3"));
	FORECAST(POD_MOVES, "wave 1 leads", compete(f, p), CORDON("worker-3"), p->priority = 10);
	FORECAST_OF("shop/db-0", POD_UNSCHEDULABLE, "the pods that go before it leave it no node",
	            CORDON("worker-3"), host_port(f, p, "TCP"),
	            asks(f, host_port(f, add(f, DB, "worker-1"), "TCP"), "cpu", 100));
	FORECAST_OF("shop/db-0", POD_UNSCHEDULABLE, "", compete(f, p), CORDON("worker-3"), p->priority = 10,
	            POD(f, "shop/hog-0")->priority = 10);
	/* A follower goes after its leader, which the drain would otherwise wait for in vain. */
	FORECAST_OF("shop/db-0", POD_MOVES, "wave 2 leads", compete(f, p),
	            affinity(f, add(f, "Deployment/shop/cache", "worker-1"), "db"));
	FORECAST_OF("shop/db-0", POD_MOVES, "in each of 300 rehearsals", fill_exactly(f, p));
	/* Nothing orders the pods of a dead node. */
	given = replaced;
	FORECAST(POD_UNKNOWN, "wave 1.", compete(f, p), FIRST->old.dead = true, FIRST->successor.cpus = 1);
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
	struct fixture *f = drained();
	size_t counts[POD_COUNT] = { 0 };

	for (size_t i = 0; i < COUNT(loads); i++) {
		for (int n = 0; n < loads[i].replicas; n++)
			asks(f, asks(f, add(f, loads[i].workload, loads[i].node), "cpu", loads[i].cpu),
			     "memory", ((int64_t)loads[i].mib << 20) * 1000);
	}

	struct core *core = open_core(f);
	struct window_plan plan = core_plan(core);

	EACH (entry, &plan.items.at->forecast.pods)
		counts[entry->outcome]++;
	assert_in_range(counts[POD_UNKNOWN], 1, 2);
	assert_int_equal(counts[POD_UNSCHEDULABLE], 0);
	core_free(core);
	fixture_free(f);
}

static void
the_drain_keeps_to_the_waves(void **state)
{
	struct fixture *f = drained();
	struct pod *first = POD(f, "shop/app-0"), *second = compete(f, first);
	struct preview preview = { &f->pool };
	struct action_run action_run = { 0 };
	struct action_context act = { .context = fixture_context(f), .run = &action_run };
	struct forecast forecast = forecast_node(act.context, act.context->old);

	SET->desired = 1;
	pairs_add(&f->pool, &preview.pods, "shop/app-0", pool_str(&f->pool, first->meta.uid));
	pairs_add(&f->pool, &preview.pods, second->fact.key, second->meta.uid);
	preview_waves(&act, &preview, &forecast);
	action_run = (struct action_run){ .pods = preview.pods, .waves = preview.waves };
	assert_true(wave_has(&act, wave_open(&act), first));
	assert_false(wave_has(&act, wave_open(&act), second));

	first->meta.deleting = true;
	assert_string_equal(wave_open(&act).awaited, "shop/app-0");

	struct pod *successor = fixture_unready(fixture_add_pod(f, "shop/app-1", NULL, APP), "Pending", 0);

	assert_false(wave_has(&act, wave_open(&act), second));
	successor->trouble = "Unschedulable";
	assert_false(wave_has(&act, wave_open(&act), second));
	store_delete(&f->store, store_open(&f->store, SOURCE_PODS, NULL), "shop/app-0");
	action_run.started_ms = act.context->now_ms;
	assert_false(wave_has(&act, wave_open(&act), second));
	action_run.started_ms -= SECONDS(20);
	assert_true(wave_has(&act, wave_open(&act), second));
	fixture_add_pod(f, "shop/app-1", "worker-2", APP);
	assert_null(wave_open(&act).awaited);
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(constraints),
		cmocka_unit_test(followers),
		cmocka_unit_test(replicas_that_are_yet_to_leave),
		cmocka_unit_test(groups_with_affinity_for_themselves),
		cmocka_unit_test(budgets_that_another_pod_may_spend),
		cmocka_unit_test(waits_that_a_later_wave_cuts_short),
		cmocka_unit_test(waves),
		cmocka_unit_test(few_go_without_a_promise_in_a_tight_drain),
		cmocka_unit_test(the_drain_keeps_to_the_waves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
