/* A hand-built cluster, and what is shown of it as text. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"
#include "base/text.h"
#include "core/catalog.h"
#include "core/distro/rke2/rke2.h"
#include "core/spec/lines.h"
#include "core/view/evidence.h"

/* worker-1 is being replaced by worker-4, beside three servers. */
static struct {
	struct pool pool;
	struct store store;
	struct replacement replacement;
	struct window window;
	struct run run;
	struct progress *progress;
	struct gate_results results;
	struct context context;
	int64_t now_ms;
	const char *log_subject;
} fixture;

#define OLD "old/worker-1"
#define NEW "new/worker-4"

#define text(...) pool_printf(&fixture.pool, __VA_ARGS__)
#define assert_has(all, part) assert_string_equal(strstr(all, part) ? (part) : (all), part)
#define assert_lacks(all, part) assert_null(strstr(all, part))

static inline void *
put(enum source source, const char *subject, void *fact, const char *key, const char *node)
{
	struct feed *feed = store_open(&fixture.store, source, subject);

	((struct fact *)fact)->key = key;
	((struct fact *)fact)->node = node;
	store_put_take(&fixture.store, feed, fact);
	store_seen(&fixture.store, feed, fixture.now_ms);
	return fact;
}

static inline struct node *
add_node(const char *name, const char *address)
{
	struct node *node = put(SOURCE_NODES, NULL, fact_new(struct node), name, NULL);

	node->meta.name = node->meta.uid = node->machine_id = name;
	node->ready = ANSWER_YES;
	node->os = "Ubuntu 20.04.6 LTS";
	node->version = "v1.33.4";
	names_add(&fixture.pool, &node->addresses, address);
	return node;
}

static inline struct node *
old_node(void)
{
	return (struct node *)feed_get(store_feed(&fixture.store, SOURCE_NODES, NULL), "worker-1");
}

static inline struct pod *
add_pod(const char *name, const char *node, const char *trouble)
{
	struct pod *pod = put(SOURCE_PODS, NULL, fact_new(struct pod), text("shop/%s", name), node);

	pod->meta = (struct meta){ .space = "shop", .name = name, .uid = name };
	pod->phase = node ? PHASE_RUNNING : PHASE_PENDING;
	pod->ready = !trouble;
	pod->trouble = trouble;
	return pod;
}

static inline struct host *
add_host(const char *id, const char *name)
{
	struct host *host = put(SOURCE_HOST, id, fact_new(struct host), "", NULL);

	host->hostname = host->machine_id = name;
	host->os = "Ubuntu 24.04.1 LTS";
	host->service = (struct service){ .name = "rke2-agent", .state = "active", .substate = "running" };
	return host;
}

static inline struct node *
join_new(void)
{
	add_host(NEW, "worker-4");
	return add_node("worker-4", "192.0.2.24");
}

static inline void
set_power(const char *id, enum answer on)
{
	((struct power *)put(SOURCE_POWER, id, fact_new(struct power), "", NULL))->on = on;
}

static inline struct etcd_report *
add_report(int server, bool quorum)
{
	struct etcd_report *report =
		put(SOURCE_ETCD, text("node/server-%d", server), fact_new(struct etcd_report), "", NULL);

	report->member_id = 0xa0 + server;
	report->leader_id = quorum ? 0xa1 : 0;
	report->quorum = quorum;
	report->version = "3.5.26";
	for (int i = 1; i <= 3; i++) {
		*list_add(&fixture.pool, &report->members) = (struct member){
			.id = 0xa0 + i, .name = text("server-%d", i), .address = text("192.0.2.1%d", i)
		};
	}
	return report;
}

static inline void
lose(enum source source, const char *subject)
{
	store_fail(&fixture.store, store_open(&fixture.store, source, subject), FEED_FAILED, fixture.now_ms,
	           "refused");
}

static inline const struct context *
look(void)
{
	context_init(&fixture.context, &fixture.pool, &fixture.store, &fixture.window, &fixture.run,
	             fixture.progress, fixture.now_ms);
	return &fixture.context;
}

static inline struct reason *
add_result(const char *name, enum pane pane, const char *id, enum state state, const char *reason)
{
	struct gate *gate = pool_alloc(&fixture.pool, sizeof(*gate));
	struct gate_result *result = list_add(&fixture.pool, &fixture.results);

	*gate = (struct gate){ .name = name,
		               .pane = pane,
		               .help = text("Help for %s.", name),
		               .advice = text("Advice for %s.", name) };
	gate->hypothetical = gate_find(name) && gate_find(name)->hypothetical;
	*result = (struct gate_result){ .gate = gate,
		                        .context = look(),
		                        .machine = context_machine(look(), target_id_parse(look()->pool, id)),
		                        .state = state,
		                        .verdict = state == STATE_UNKNOWN ? UNKNOWN
		                                   : state == STATE_PASS  ? MET
		                                                          : UNMET };
	str_set(result->why.text, "%s", reason);
	return &result->why;
}

static inline const struct view_node *
view(const char *id)
{
	struct view_node *out = pool_alloc(&fixture.pool, sizeof(*out));
	const struct context *context = look();

	panes_show(context, context_machine(context, target_id_parse(look()->pool, id)), &fixture.results,
	           out);
	return out;
}

static inline const char *
joined(const struct line *rows, size_t count)
{
	const char *all = "";

	for (size_t i = 0; i < count; i++)
		all = text("%s%s\n", all, rows[i].text);
	return all;
}

/* "state: summary", and then its lines. */
static inline const char *
pane(const char *id, enum pane which)
{
	const struct view_pane *out = &view(id)->panes[which];

	return text("%s: %s\n%s", state_names[out->state], out->summary, joined(out->lines, out->line_count));
}

static inline const char *
evidence(const char *id, enum pane which)
{
	static struct text_page page;
	const struct context *context = look();

	fixture.log_subject =
		evidence_show(context, context_machine(context, target_id_parse(look()->pool, id)),
	                      &fixture.results, which, 0, &page);
	return joined(page.rows, page.count);
}

static inline int
set_up(void **state)
{
	memset(&fixture, 0, sizeof(fixture));
	fixture.now_ms = MINUTES(1000);
	fixture.replacement = (struct replacement){
		.distro = &distro_rke2,
		.old = { .name = "worker-1", .power = POWER_VSPHERE, .vm = "/dc1/vm/worker-1" },
		.successor = { .name = "worker-4",
		               .power = POWER_VSPHERE,
		               .vm = "/dc 1/vm/it's",
		               .ip = "192.0.2.24" },
	};
	fixture.window.replacements.at = &fixture.replacement;
	fixture.window.replacements.len = 1;
	run_init(&fixture.run, &fixture.window, &builtin_catalog);
	fixture.progress = fixture.run.replacements.at;
	for (enum source source = SOURCE_API; source <= SOURCE_EVENTS; source++)
		store_seen(&fixture.store, store_open(&fixture.store, source, NULL), fixture.now_ms);
	add_node("worker-1", "192.0.2.21");
	add_host(OLD, "worker-1");
	set_power(OLD, ANSWER_YES);
	for (int i = 1; i <= 3; i++) {
		struct node *server = add_node(text("server-%d", i), text("192.0.2.1%d", i));

		pairs_add(&fixture.pool, &server->meta.labels, "node-role.kubernetes.io/etcd", "true");
		add_report(i, true);
	}
	return 0;
}

static inline int
tear_down(void **state)
{
	run_fini(&fixture.run);
	store_fini(&fixture.store);
	pool_fini(&fixture.pool);
	return 0;
}
