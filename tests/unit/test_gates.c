/* What holds for all gates: no false stop, no pass on the unknown, and a row in the manual. */
#include <stdio.h>

#include "tests/unit/gate_cases.h"

static const struct gate *const stops[] = {
	&gate_api_ready, &gate_old_vms,      &gate_host_identity, &gate_node_identity,
	&gate_service,   &gate_node_ready,   &gate_daemonsets,    &gate_csi,
	&gate_volumes,   &gate_pods_healthy, &gate_workloads,     &gate_etcd_health,
};

static void
expect_go(struct fixture *f, const char *state, size_t step)
{
	const char *ids[] = { NULL, f->old, f->successor };

	for (size_t i = 0; i < COUNT(stops); i++) {
		for (size_t j = 0; j < COUNT(ids); j++) {
			if (!gate_applies_to(stops[i], context_machine(fixture_context(f),
			                                               target_id_parse(&f->pool, ids[j]))))
				continue;

			enum verdict verdict = fixture_evaluate(f, stops[i], ids[j]);

			if ((verdict != MET && verdict != DOUBTFUL && verdict != SKIPPED) || !*f->why.text)
				fail_msg("%s, after %zu steps: %s on %s: %s", state, step, stops[i]->name,
				         str_or(ids[j], "the cluster"), f->why.text);
		}
	}
}

static struct fixture *
disable(struct fixture *f)
{
	HOST(f, f->old)->service = (struct service){ "rke2-server", "inactive", "dead" };
	f->progress->old.expect.service = EXPECT_NO;
	return f;
}

static struct fixture *
finish(struct fixture *f)
{
	f->progress->state = PROGRESS_FINISHED;
	return f;
}

static void
no_resting_point_is_a_stop(void **state)
{
	static const struct {
		const char *name, *old, *successor;
		bool dead;
		struct fixture *(*steps[8])(struct fixture *);
	} courses[] = {
		{ "worker",
		  "worker-1",
		  "worker-4",
		  false,
		  { fixture_power_on, fixture_join, disable, fixture_power_off, fixture_delete_node,
		    finish } },
		{ "server",
		  "server-1",
		  "server-4",
		  false,
		  { fixture_power_on, fixture_join, fixture_remove_member, disable, fixture_power_off,
		    fixture_delete_node, finish } },
		{ "capacity proof", NULL, "worker-4", false, { fixture_power_on, fixture_join, finish } },
		{ "worker takeover",
		  "worker-1",
		  "worker-1",
		  false,
		  { fixture_power_off, fixture_power_on, fixture_delete_node, fixture_join, finish } },
		{ "server takeover",
		  "server-1",
		  "server-1",
		  false,
		  { fixture_power_off, fixture_power_on, fixture_remove_member, fixture_delete_node,
		    fixture_join, finish } },
		{ "dead worker",
		  "worker-1",
		  "worker-4",
		  true,
		  { fixture_power_on, fixture_join, fixture_power_off, fixture_delete_node, finish } },
		{ "dead server",
		  "server-1",
		  "server-4",
		  true,
		  { fixture_power_off, fixture_remove_member, fixture_delete_node, fixture_power_on,
		    fixture_join, finish } },
		{ "dead server's takeover",
		  "server-1",
		  "server-1",
		  true,
		  { fixture_power_off, fixture_power_on, fixture_remove_member, fixture_delete_node,
		    fixture_join, finish } },
	};

	for (size_t i = 0; i < COUNT(courses); i++) {
		struct fixture *f = fixture_replace(fixture_new(), courses[i].old, courses[i].successor);

		expect_go(courses[i].dead ? fixture_kill(f) : f, courses[i].name, 0);
		for (size_t step = 0; courses[i].steps[step]; step++)
			expect_go(courses[i].steps[step](f), courses[i].name, step + 1);
		fixture_free(f);
	}
}

static void
a_change_under_way_is_no_stop(void **state)
{
	struct fixture *f = server();

	f->progress->successor.expect.power = EXPECT_EITHER;
	expect_go(f, "power-on", 0);
	fixture_start(f)->progress->successor.expect =
		(struct expectation){ EXPECT_YES, EXPECT_EITHER, EXPECT_EITHER, EXPECT_EITHER };
	expect_go(f, "join", 0);
	fixture_add_member(f, NULL, "10.0.0.40", true);
	expect_go(f, "join", 1);
	fixture_free(f);

	f = fixture_remove_member(joined_server());
	f->progress->old.expect.member = EXPECT_EITHER;
	expect_go(f, "remove-member", 0);
	fixture_power_off(fixture_remove_member(f))->progress->old.expect.power = EXPECT_EITHER;
	expect_go(f, "power-off", 0);
	fixture_delete_node(fixture_power_off(f))->progress->old.expect.node = EXPECT_EITHER;
	expect_go(f, "delete-node", 0);
	fixture_free(f);
}

static void
a_plain_drain_needs_no_host_or_power(void **state)
{
	struct fixture *f = fixture_drain_only(fixture_new(), "server-1");

	expect_go(f, "drain", 0);
	expect_go(fixture_begin(f), "drain", 1);
	expect_verdict(f, &gate_host_identity, f->old, SKIPPED, "", __LINE__);
	expect_verdict(f, &gate_etcd_quorum, f->old, UNKNOWN, "no server to ask", __LINE__);
	fixture_free(f);
}

static void
without_news_every_stop_gate_is_unknown(void **state)
{
	struct fixture *f = joined_server();

	EACH (feed, &f->store.feeds)
		(*feed)->seen_ms = AGO(MINUTES(2));
	for (size_t i = 0; i < COUNT(stops); i++) {
		expect_verdict(f, stops[i], stops[i]->scope ? f->old : NULL, UNKNOWN, "no news", __LINE__);
		expect_verdict(f, stops[i], stops[i]->scope ? f->successor : NULL, UNKNOWN, "no news",
		               __LINE__);
	}
	fixture_free(f);
}

static bool
overdue_after(struct fixture *f, int64_t ms)
{
	struct context context = *fixture_context(f);
	struct evaluator evaluator = { 0 };
	bool overdue = false;

	for (; context.now_ms <= FIXTURE_NOW_MS + ms; context.now_ms += SECONDS(1)) {
		evaluator.cache.len = 0;
		overdue = gate_evaluate(&evaluator, &context, &gate_api_ready, NULL)->overdue;
	}
	evaluator_fini(&evaluator);
	return overdue;
}

static void
a_first_read_outlasts_a_short_timeout(void **state)
{
	struct fixture *f = fixture_begin(fixture_drain_only(fixture_new(), "worker-1"));
	struct timeout timeout = { "api-ready", SECONDS(1) };

	f->window.timeouts.at = &timeout;
	f->window.timeouts.len = 1;
	fixture_fail(f, SOURCE_API, NULL, FEED_LOADING, "");
	assert_false(overdue_after(f, SECONDS(19)));
	assert_true(overdue_after(f, SECONDS(20)));
	fixture_fail(f, SOURCE_API, NULL, FEED_FAILED, "refused");
	assert_true(overdue_after(f, SECONDS(1)));
	fixture_free(f);
}

static void
a_long_list_is_awaited_while_it_advances(void **state)
{
	struct store store = { 0 };
	struct feed *pods = store_open(&store, SOURCE_PODS, NULL);

	assert_true(store_is_loading(&store, 0, SECONDS(19)));
	assert_false(store_is_loading(&store, 0, SECONDS(20)));
	pods->paged_ms = SECONDS(50);
	assert_true(store_is_loading(&store, 0, SECONDS(69)));
	assert_false(store_is_loading(&store, 0, SECONDS(70)));
	store_fini(&store);
}

static void
many_hosts_are_awaited_while_they_answer_in_turn(void **state)
{
	struct store store = { 0 };
	struct feed *first = store_open(&store, SOURCE_HOST, "first");

	store_open(&store, SOURCE_HOST, "second");
	first->took_ms = SECONDS(15);
	store_seen(&store, first, 0);
	assert_true(store_is_loading(&store, 0, SECONDS(34)));
	store_seen(&store, first, SECONDS(17));
	assert_false(store_is_loading(&store, 0, SECONDS(35)));
	store_fini(&store);
}

/* A control plane's host is read whatever the runbook names, so the core must know what to make of it. */
static void
a_runbook_without_a_platform_still_judges_a_host(void **state)
{
	struct fixture *f = fixture_drain_only(fixture_new(), "worker-1");
	const struct context *context = fixture_context(f);
	struct host host = { .service.state = "active" };

	assert_ptr_equal(f->replacement->distro, &distro_generic);
	assert_true(context->distro->host_is_running && context->distro->host_is_running(&host));
	assert_true(context->distro->host_is_ready && context->distro->host_is_ready(&host));
	assert_non_null(context->distro->title);
	fixture_free(f);
}

static void
write_rule_row(struct buf *row, const struct gate *gate)
{
	buf_printf(row, "| `%s` | %s | %s | %s |", gate->name, units_duration(gate->timeout_ms).text,
	           gate->unwaivable ? "no" : "yes", gate->help);
}

static void
write_advice_row(struct buf *row, const struct gate *gate)
{
	assert_non_null(gate->advice);
	buf_printf(row, "| `%s` | %s |", gate->name, gate->advice);
}

/* The table under `header` must have one row for each gate, in the catalog's order, and no other row. */
static void
expect_gate_table(const char *header, void (*write_row)(struct buf *, const struct gate *))
{
	char line[1024] = "", path[PATH_MAX];
	const struct gate *gate;

	str_set(path, "%s/doc/gates.md", str_or(getenv("srcdir"), "."));

	FILE *file = fopen(path, "r");

	assert_non_null(file);
	while (!str_starts(line, header)) {
		if (!fgets(line, sizeof(line), file))
			fail_msg("doc/gates.md has no table under:\n%s", header);
	}
	assert_true(fgets(line, sizeof(line), file) && str_starts(line, "|---"));
	for (size_t i = 0; (gate = gate_at(i)); i++) {
		struct buf row = { 0 };

		write_row(&row, gate);
		buf_puts(&row, "\n");
		if (!fgets(line, sizeof(line), file) || !str_eq(line, row.at))
			fail_msg("in doc/gates.md, row %zu under \"%s\" should be:\n%s", i + 1, header,
			         row.at);
		buf_fini(&row);
	}
	if (fgets(line, sizeof(line), file) && *line == '|')
		fail_msg("doc/gates.md has a row for no gate:\n%s", line);
	fclose(file);
}

static void
the_manual_lists_every_gate(void **state)
{
	expect_gate_table("| Gate | Timeout | Waivable | Passes when |", write_rule_row);
}

static void
the_manual_gives_each_gates_advice(void **state)
{
	expect_gate_table("| Gate | What to do |", write_advice_row);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_resting_point_is_a_stop),
		cmocka_unit_test(a_change_under_way_is_no_stop),
		cmocka_unit_test(a_plain_drain_needs_no_host_or_power),
		cmocka_unit_test(without_news_every_stop_gate_is_unknown),
		cmocka_unit_test(a_first_read_outlasts_a_short_timeout),
		cmocka_unit_test(a_long_list_is_awaited_while_it_advances),
		cmocka_unit_test(many_hosts_are_awaited_while_they_answer_in_turn),
		cmocka_unit_test(a_runbook_without_a_platform_still_judges_a_host),
		cmocka_unit_test(the_manual_lists_every_gate),
		cmocka_unit_test(the_manual_gives_each_gates_advice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
