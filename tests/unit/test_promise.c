/*
 * The forecast must give no false `moves`. This test compares it, on random small clusters, with many plays
 * of each drain in drain_reference.c. CLUSTERS of them run, from FIRST on. SEED replays one aloud.
 */
#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/drain_reference.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/plan_fixture.h"

enum {
	SAMPLE = 5000,
	SEEDS_SHOWN = 10,
	PLAYS = 40,
	PLAYS_UNKNOWN = 1000, /* A refused pod must get a node in this many plays to count as moving. */
};

#define CHANCE(percent) (roll(dice, 100) < (percent))
#define PICK(...) ((const int[]){ __VA_ARGS__ }[roll(dice, COUNT(((const int[]){ __VA_ARGS__ })))])

/* A rule mostly selects one app, which is the pod's own in `own` percent of the draws. */
static unsigned
draw_apps(uint64_t *dice, const struct ref_cluster *cluster, int app, int own)
{
	unsigned apps = 1U << (CHANCE(own) ? app : roll(dice, (int)cluster->apps.len));

	return CHANCE(10) ? apps | 1U << roll(dice, (int)cluster->apps.len) : apps;
}

static struct ref_rule
draw_rule(uint64_t *dice, const struct ref_cluster *cluster, int app, int own)
{
	struct ref_rule rule = { 0 };

	if (CHANCE(25)) {
		rule.apps = draw_apps(dice, cluster, app, own);
		rule.by_zone = CHANCE(55);
	}
	return rule;
}

/* Its pods are wherever a kubelet would run them: rules bind only when a pod is scheduled. */
static void
draw_app(uint64_t *dice, struct ref_cluster *cluster, int index)
{
	struct ref_app *app = &cluster->apps.at[index];

	app->kind = PICK(REPLICA_SET, REPLICA_SET, REPLICA_SET, REPLICA_SET, REPLICA_SET, STATEFUL_SET,
	                 ORDERED_SET, BARE_POD);
	app->cpu = PICK(1, 1, 1, 2, 3, 5);
	app->memory = PICK(1, 1, 1, 2, 3, 5);
	app->needs_ssd = CHANCE(12);
	app->tolerates_taint = CHANCE(25);
	app->tolerates_cordon = CHANCE(6);
	app->has_port = CHANCE(10);
	app->affinity = draw_rule(dice, cluster, index, 20);
	app->anti_affinity = draw_rule(dice, cluster, index, 50);
	app->spreads = draw_rule(dice, cluster, index, 85);
	app->max_skew = PICK(1, 1, 2);
	app->honours_taints = CHANCE(30);
	for (int left = app->kind == BARE_POD ? 1 : 1 + roll(dice, REPLICAS_MOST); left; left--) {
		int node = CHANCE(45) ? DRAINED : roll(dice, (int)cluster->nodes.len);

		if (ref_has_room(cluster, index, node))
			cluster->pods.at[cluster->pods.len++] =
				(struct ref_pod){ index, CHANCE(3) ? NOWHERE : node };
	}
}

static int
count_pods(const struct ref_cluster *cluster, unsigned apps)
{
	int count = 0;

	EACH (pod, &cluster->pods)
		count += (apps & 1U << pod->app) != 0;
	return count;
}

static struct ref_cluster
draw_cluster(uint64_t *dice)
{
	struct ref_cluster cluster = { 0 };

	cluster.nodes.len = PICK(3, 4, 5);
	cluster.apps.len = PICK(2, 3, 4, 5, 6);
	EACH (node, &cluster.nodes) {
		bool drained = node == &cluster.nodes.at[DRAINED];

		node->zone = CHANCE(3) ? 0 : PICK(1, 1, 2, 2, 3);
		node->cpu = drained ? 20 : PICK(4, 8, 12, 20);
		node->memory = drained ? 20 : PICK(4, 8, 12, 20);
		node->ssd = CHANCE(60);
		node->tainted = CHANCE(12);
		node->cordoned = CHANCE(10);
	}
	for (int app = 0; app < (int)cluster.apps.len; app++)
		draw_app(dice, &cluster, app);
	for (int app = 0; app < (int)cluster.apps.len; app++) {
		unsigned apps = draw_apps(dice, &cluster, app, 100);
		int wanted = count_pods(&cluster, apps) - PICK(0, 1, 1, 1, 1, 2);

		if (CHANCE(30))
			cluster.budgets.at[cluster.budgets.len++] =
				(struct ref_budget){ apps, MAX(wanted, 0) };
	}
	return cluster;
}

/* The same cluster as facts. */

#define NAME(...) pool_printf(&f->pool, __VA_ARGS__)

static struct selector
select_apps(struct fixture *f, unsigned apps)
{
	struct selector selector = selector_of(f, "app", NAME("app%d", __builtin_ctz(apps)));

	while (apps &= apps - 1)
		fixture_add_name(f, &selector.at->values, NAME("app%d", __builtin_ctz(apps)));
	return selector;
}

static struct pod_term
term_of(struct fixture *f, struct ref_rule rule)
{
	return (struct pod_term){ select_apps(f, rule.apps), .topology_key = rule.by_zone ? ZONE : HOSTNAME };
}

static struct scheduling
scheduling_of(struct fixture *f, const struct ref_app *app)
{
	struct scheduling scheduling = { 0 };

	set_amount(f, &scheduling.requests, "cpu", app->cpu * INT64_C(1000));
	set_amount(f, &scheduling.requests, "memory", app->memory * INT64_C(1000));
	if (app->needs_ssd)
		fixture_set(f, &scheduling.node_selector, "disk", "ssd");
	if (app->tolerates_taint)
		list_add(&f->pool, &scheduling.tolerations)->key = "dedicated";
	if (app->tolerates_cordon)
		list_add(&f->pool, &scheduling.tolerations)->key = "node.kubernetes.io/unschedulable";
	if (app->has_port)
		*list_add(&f->pool, &scheduling.host_ports) = (struct host_port){ NULL, "TCP", 443 };
	if (app->affinity.apps)
		*list_add(&f->pool, &scheduling.affinity) = term_of(f, app->affinity);
	if (app->anti_affinity.apps)
		*list_add(&f->pool, &scheduling.anti_affinity) = term_of(f, app->anti_affinity);
	if (app->spreads.apps)
		*list_add(&f->pool, &scheduling.spreads) = (struct spread){
			select_apps(f, app->spreads.apps),
			.topology_key = app->spreads.by_zone ? ZONE : HOSTNAME,
			.max_skew = app->max_skew,
			.honours_taints = app->honours_taints,
		};
	return scheduling;
}

static void
add_node_facts(struct fixture *f, const struct ref_cluster *cluster)
{
	for (int i = 1; i <= 3; i++)
		fixture_delete(f, SOURCE_NODES, NAME("server-%d", i));
	EACH (from, &cluster->nodes) {
		const char *name = NAME("worker-%td", from - cluster->nodes.at + 1);
		struct node *node = size_node(f, fixture_add_node(f, name, name, name, ROLE_WORKER));

		set_amount(f, &node->allocatable, "cpu", from->cpu * INT64_C(1000));
		set_amount(f, &node->allocatable, "memory", from->memory * INT64_C(1000));
		fixture_set(f, &node->meta.labels, "disk", from->ssd ? "ssd" : "hdd");
		node->cordoned = from->cordoned;
		if (from->zone)
			fixture_set(f, &node->meta.labels, ZONE, NAME("%d", from->zone));
		if (from->tainted)
			add_taint(f, name, "dedicated");
	}
}

static void
add_app_facts(struct fixture *f, const struct ref_cluster *cluster, int index)
{
	const struct ref_app *app = &cluster->apps.at[index];
	const char *owner =
		NAME("%s/shop/app%d", app->kind == REPLICA_SET ? "Deployment" : "StatefulSet", index);

	fixture_add_workload(f, owner, count_pods(cluster, 1U << index))->ordered = app->kind == ORDERED_SET;
	EACH (from, &cluster->pods) {
		if (from->app != index)
			continue;

		struct pod *pod =
			fixture_add_pod(f, NAME("shop/app%d-%td", index, from - cluster->pods.at),
		                        from->node == NOWHERE ? NULL : NAME("worker-%d", from->node + 1),
		                        app->kind == BARE_POD ? NULL : owner);

		fixture_set(f, &pod->meta.labels, "app", NAME("app%d", index));
		pod->scheduling = scheduling_of(f, app);
		if (from->node == NOWHERE)
			fixture_unready(pod, NULL, SECONDS(1));
	}
}

static struct fixture *
fixture_of(const struct ref_cluster *cluster)
{
	struct fixture *f = fixture_new();

	fixture_delete(f, SOURCE_PODS, "shop/web-a");
	fixture_delete(f, SOURCE_PODS, "shop/web-b");
	add_node_facts(f, cluster);
	for (int app = 0; app < (int)cluster->apps.len; app++)
		add_app_facts(f, cluster, app);
	EACH (from, &cluster->budgets) {
		struct budget *budget =
			add_budget(f, NAME("shop/budget%td", from - cluster->budgets.at), NULL);

		budget->pods = select_apps(f, from->apps);
		budget->min_available = NAME("%d", from->min_available);
		budget->desired_healthy = from->min_available;
		budget->expected = count_pods(cluster, from->apps);
		EACH (pod, &cluster->pods)
			budget->healthy += from->apps & 1U << pod->app && pod->node != NOWHERE;
		budget->allowed = MAX(budget->healthy - budget->desired_healthy, 0);
	}
	add_replacement(f, DRAIN, "worker-1", NULL);
	return f;
}

/* The comparison. Replicas cannot be told apart, so it is by app. */

enum ruling {
	SOUND,
	FALSE_MOVES,
	NEEDLESS_REFUSAL, /* Every pod moves in every play. */
	WRONG_BLAME,      /* The drain does fail, but never on an app that it is refused for. */
	RULINGS,
};

static const char *const ruling_names[] = { "sound", "false moves", "needless refusal", "wrong blame" };

struct findings {
	size_t outcomes[POD_COUNT], pods, plays;
	size_t rulings[RULINGS];
};

struct claims {
	int evicted[APPS_MOST], promised[APPS_MOST];
	unsigned refused;
};

/* This also gives the cluster's pods their waves. */
static struct claims
take_forecast(struct ref_cluster *cluster, struct findings *findings, bool aloud)
{
	struct fixture *f = fixture_of(cluster);
	const struct context *context = fixture_context(f);
	struct forecast forecast = forecast_node(context, context->old);
	struct claims claims = { 0 };

	EACH (entry, &forecast.pods) {
		if (entry->outcome == POD_STAYS)
			continue;

		struct ref_pod *pod =
			&cluster->pods.at[strtol(strchr(entry->pod->meta.name, '-') + 1, NULL, 10)];

		pod->wave = entry->wave;
		pod->leads = entry->leads;
		claims.evicted[pod->app]++;
		claims.promised[pod->app] +=
			entry->outcome == POD_MOVES && !strstr(entry->reason, "rehearsals");
		claims.refused |= (unsigned)pod_forecast_refuses(entry) << pod->app;
		findings->outcomes[entry->outcome]++;
		findings->pods++;
		if (aloud)
			printf("%s%s: %s\n", pod_forecast_title(&forecast, entry, &f->pool),
			       entry->leads ? " and leads" : "", entry->reason);
	}
	fixture_free(f);
	return claims;
}

static enum ruling
try_cluster(struct ref_cluster *cluster, struct findings *findings, bool aloud)
{
	struct claims claims = take_forecast(cluster, findings, aloud);
	bool all_move = true;

	for (uint64_t play = 0; play < (claims.refused ? PLAYS_UNKNOWN : PLAYS); play++) {
		int moved[APPS_MOST] = { 0 };

		ref_play(cluster, play, false, moved);
		findings->plays++;
		for (int app = 0; app < APPS_MOST; app++) {
			all_move &= moved[app] == claims.evicted[app];
			if (moved[app] < claims.evicted[app])
				claims.refused &= ~(1U << app);
			if (moved[app] >= claims.promised[app])
				continue;
			if (aloud)
				ref_play(cluster, play, true, moved);
			return FALSE_MOVES;
		}
	}
	return !claims.refused ? SOUND : all_move ? NEEDLESS_REFUSAL : WRONG_BLAME;
}

static uint64_t
setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : otherwise;
}

static void
a_pod_that_moves_gets_a_node_in_every_play(void **state)
{
	bool aloud = getenv("SEED");
	uint64_t first = setting("SEED", setting("FIRST", 1)),
		 count = aloud ? 1 : setting("CLUSTERS", SAMPLE);
	struct findings findings = { 0 };

	for (uint64_t seed = first; seed < first + count; seed++) {
		struct ref_cluster cluster = draw_cluster(&(uint64_t){ seed });
		enum ruling ruling = try_cluster(&cluster, &findings, aloud);

		if (findings.rulings[ruling]++ < SEEDS_SHOWN && ruling != SOUND)
			printf("SEED=%" PRIu64 ": %s\n", seed, ruling_names[ruling]);
	}
	printf("%" PRIu64 " clusters, %zu plays; of %zu pods, %zu move and %zu are unknown\n", count,
	       findings.plays, findings.pods, findings.outcomes[POD_MOVES], findings.outcomes[POD_UNKNOWN]);
	for (size_t i = 0; i < RULINGS; i++)
		printf("%s: %zu\n", ruling_names[i], findings.rulings[i]);
	fflush(stdout);
	assert_int_equal(findings.rulings[FALSE_MOVES], 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_pod_that_moves_gets_a_node_in_every_play) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
