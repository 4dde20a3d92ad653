/* Times the forecast on a cluster in memory: forecast [NODES [REPLACEMENTS [PODS-A-NODE]]]. */
#include <stdio.h>
#include <time.h>

#include "tests/unit/plan_fixture.h"

enum {
	REPLICAS = 10,
	ROUNDS = 5,
	KINDS = 5, /* of workload */
};

static double
cpu_ms(void)
{
	return (double)clock() * 1000 / CLOCKS_PER_SEC;
}

static const char *
node_name(struct fixture *f, int index)
{
	return pool_printf(&f->pool, "node-%05d", index);
}

/* Every second workload has a budget, every fifth anti-affinity, and every fifth a spread over zones. */
static void
add_app(struct fixture *f, int index, int nodes)
{
	const char *app = pool_printf(&f->pool, "app-%05d", index);
	const char *key = pool_printf(&f->pool, "shop/%s", app),
		   *name = pool_printf(&f->pool, "Deployment/%s", key);
	struct selector own = selector_of(f, "app", app);

	fixture_add_workload(f, name, REPLICAS);
	for (int i = 0; i < REPLICAS; i++) {
		struct pod *pod =
			fixture_add_pod(f, pool_printf(&f->pool, "%s-%d", key, i),
		                        node_name(f, (index + i * (nodes / REPLICAS)) % nodes), name);

		fixture_set(f, &pod->meta.labels, "app", app);
		fixture_set(f, &pod->meta.labels, "pod-template-hash", "5d9c8b7f6");
		set_amount(f, &pod->scheduling.requests, "cpu", 50 + index % KINDS * 25);
		set_amount(f, &pod->scheduling.requests, "memory", (INT64_C(256) << 20) * 1000);
		if (index % KINDS == 1)
			*list_add(&f->pool, &pod->scheduling.anti_affinity) =
				(struct pod_term){ own, .topology_key = HOSTNAME };
		if (index % KINDS == 2)
			*list_add(&f->pool, &pod->scheduling.spreads) =
				(struct spread){ own, .topology_key = ZONE, .max_skew = 2 };
	}
	if (index % 2) {
		struct budget *budget = add_budget(f, key, app);

		budget->max_unavailable = "1";
		budget->expected = budget->healthy = REPLICAS;
		budget->desired_healthy = REPLICAS - 1;
		budget->allowed = 1;
	}
}

static void
time_window(struct fixture *f)
{
	size_t counts[POD_COUNT] = { 0 };
	struct core *core = open_core(f);
	double began = cpu_ms();
	struct window_plan plan = core_plan(core);

	printf("  window of %zu: %.1f ms;", plan.items.len, cpu_ms() - began);
	EACH (item, &plan.items) {
		EACH (entry, &item->forecast.pods)
			counts[entry->outcome]++;
	}
	for (size_t outcome = 0; outcome < POD_COUNT; outcome++)
		printf(" %s %zu", pod_outcome_names[outcome], counts[outcome]);
	putchar('\n');
	core_free(core);
}

/* The slowest of the first nodes, which differ in their kinds of workload. */
static void
time_gate(struct fixture *f)
{
	struct reason why = { 0 };
	double most = 0;

	for (int node = 0; node < KINDS; node++) {
		double began = cpu_ms();

		for (int i = 0; i < ROUNDS; i++)
			fixture_evaluate(f, &gate_drain_forecast,
			                 pool_printf(&f->pool, "node/%s", node_name(f, node)));

		double took = (cpu_ms() - began) / ROUNDS;

		why = took > most ? f->why : why;
		most = MAX(most, took);
	}
	printf("  gate: %.2f ms; %.70s\n", most, why.text);
}

/* Each node gets CPU for its own pods, and `spare` thousandths more. */
static void
run(const char *title, int nodes, int replacements, int pods_a_node, int64_t spare, int pending)
{
	struct fixture *f = sized_fixture();

	for (int i = 1; i <= 3; i++)
		add_taint(f, pool_printf(&f->pool, "worker-%d", i), "apart");
	for (int i = 0; i < nodes; i++) {
		struct node *node =
			fixture_add_node(f, node_name(f, i), node_name(f, i), "10.1.0.1", ROLE_WORKER);

		fixture_set(f, &size_node(f, node)->meta.labels, ZONE,
		            pool_printf(&f->pool, "%c", 'a' + i % 3));
		fixture_add_pod(f, pool_printf(&f->pool, "kube-system/canal-%d", i), node_name(f, i),
		                "DaemonSet/kube-system/canal");
		set_amount(f, &node->allocatable, "memory", (INT64_C(64) << 30) * 1000);
		set_amount(f, &node->allocatable, "pods", 250000);
	}
	for (int i = 0; i < nodes * pods_a_node / REPLICAS; i++)
		add_app(f, i, nodes);
	for (int i = 0; i < nodes; i++) {
		int64_t cpu = spare;

		EACH_FACT (struct pod, pod, feed_on_node(fixture_feed(f, SOURCE_PODS, NULL), node_name(f, i)))
			cpu += pod->scheduling.requests.len ? pod->scheduling.requests.at->milli : 0;
		set_amount(f, &NODE(f, node_name(f, i))->allocatable, "cpu", cpu);
	}
	fixture_add_workload(f, "Deployment/shop/queue", pending);
	for (int i = 0; i < pending; i++) {
		struct pod *pod = fixture_add_pod(f, pool_printf(&f->pool, "shop/queue-%d", i), NULL,
		                                  "Deployment/shop/queue");

		set_amount(f, &pod->scheduling.requests, "cpu", i % 2 ? 100 : 64000);
	}
	printf("%s: %d nodes with %lldm spare, %d pods and %d Pending; processor time\n", title, nodes,
	       (long long)spare, nodes * pods_a_node, pending);
	time_gate(f);
	for (int i = 0; i < MIN(replacements, nodes); i++)
		add_replacement(f, REPLACE, node_name(f, i), node_name(f, nodes + i));
	time_window(f);
	fixture_free(f);
}

int
main(int argc, char **argv)
{
	int nodes = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 500;
	int replacements = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 50;
	int pods_a_node = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 30;

	run("roomy", nodes, replacements, pods_a_node, 1000, 0);
	run("tight", nodes, replacements, pods_a_node, 150, 0);
	run("full", nodes, replacements, pods_a_node, 60, 0);
	run("backlog", nodes, replacements, pods_a_node, 150, nodes);
	return 0;
}
