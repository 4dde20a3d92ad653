/* What holds for all gates: no false stop, no pass on the unknown, and a row in the manual. */
#include <stdio.h>

#include "tests/unit/gate_cases.h"

static const struct gate *const stops[] = {
	&gate_api_ready, &gate_old_vms,      &gate_host_identity, &gate_node_identity,
	&gate_service,   &gate_node_ready,   &gate_daemonsets,    &gate_csi,
	&gate_volumes,   &gate_pods_healthy, &gate_workloads,     &gate_etcd_health,
};

static void
expect_go(struct stage *s, const char *state, size_t step)
{
	const char *ids[] = { NULL, s->old, s->successor };

	for (size_t i = 0; i < COUNT(stops); i++) {
		for (size_t j = 0; j < COUNT(ids); j++) {
			if (!gate_applies_to(stops[i], context_machine(stage_context(s),
			                                               target_id_parse(&s->pool, ids[j]))))
				continue;

			enum verdict verdict = stage_evaluate(s, stops[i], ids[j]);

			if ((verdict != MET && verdict != DOUBTFUL && verdict != SKIPPED) || !*s->why.text)
				fail_msg("%s, after %zu steps: %s on %s: %s", state, step, stops[i]->name,
				         str_or(ids[j], "the cluster"), s->why.text);
		}
	}
}

static struct stage *
disable(struct stage *s)
{
	HOST(s, s->old)->service = (struct service){ "rke2-server", "inactive", "dead" };
	s->progress->old.expect.service = EXPECT_NO;
	return s;
}

static struct stage *
finish(struct stage *s)
{
	s->progress->state = PROGRESS_FINISHED;
	return s;
}

static void
no_resting_point_is_a_stop(void **state)
{
	static const struct {
		const char *name, *old, *successor;
		bool dead;
		struct stage *(*steps[8])(struct stage *);
	} courses[] = {
		{ "worker",
		  "worker-1",
		  "worker-4",
		  false,
		  { stage_power_on, stage_join, disable, stage_power_off, stage_delete_node, finish } },
		{ "server",
		  "server-1",
		  "server-4",
		  false,
		  { stage_power_on, stage_join, stage_remove_member, disable, stage_power_off,
		    stage_delete_node, finish } },
		{ "capacity proof", NULL, "worker-4", false, { stage_power_on, stage_join, finish } },
		{ "worker takeover",
		  "worker-1",
		  "worker-1",
		  false,
		  { stage_power_off, stage_power_on, stage_delete_node, stage_join, finish } },
		{ "server takeover",
		  "server-1",
		  "server-1",
		  false,
		  { stage_power_off, stage_power_on, stage_remove_member, stage_delete_node, stage_join,
		    finish } },
		{ "dead worker",
		  "worker-1",
		  "worker-4",
		  true,
		  { stage_power_on, stage_join, stage_power_off, stage_delete_node, finish } },
		{ "dead server",
		  "server-1",
		  "server-4",
		  true,
		  { stage_power_off, stage_remove_member, stage_delete_node, stage_power_on, stage_join,
		    finish } },
		{ "dead server's takeover",
		  "server-1",
		  "server-1",
		  true,
		  { stage_power_off, stage_power_on, stage_remove_member, stage_delete_node, stage_join,
		    finish } },
	};

	for (size_t i = 0; i < COUNT(courses); i++) {
		struct stage *s = stage_replace(stage_new(), courses[i].old, courses[i].successor);

		expect_go(courses[i].dead ? stage_kill(s) : s, courses[i].name, 0);
		for (size_t step = 0; courses[i].steps[step]; step++)
			expect_go(courses[i].steps[step](s), courses[i].name, step + 1);
		stage_free(s);
	}
}

static void
a_change_under_way_is_no_stop(void **state)
{
	struct stage *s = server();

	s->progress->successor.expect.power = EXPECT_EITHER;
	expect_go(s, "power-on", 0);
	stage_start(s)->progress->successor.expect =
		(struct expectation){ EXPECT_YES, EXPECT_EITHER, EXPECT_EITHER, EXPECT_EITHER };
	expect_go(s, "join", 0);
	stage_add_member(s, NULL, "10.0.0.40", true);
	expect_go(s, "join", 1);
	stage_free(s);

	s = stage_remove_member(joined_server());
	s->progress->old.expect.member = EXPECT_EITHER;
	expect_go(s, "remove-member", 0);
	stage_power_off(stage_remove_member(s))->progress->old.expect.power = EXPECT_EITHER;
	expect_go(s, "power-off", 0);
	stage_delete_node(stage_power_off(s))->progress->old.expect.node = EXPECT_EITHER;
	expect_go(s, "delete-node", 0);
	stage_free(s);
}

static void
a_plain_drain_needs_no_host_or_power(void **state)
{
	struct stage *s = stage_drain_only(stage_new(), "server-1");

	expect_go(s, "drain", 0);
	expect_go(stage_begin(s), "drain", 1);
	expect_verdict(s, &gate_host_identity, s->old, SKIPPED, "", __LINE__);
	expect_verdict(s, &gate_etcd_quorum, s->old, UNKNOWN, "no server to ask", __LINE__);
	stage_free(s);
}

static void
without_news_every_stop_gate_is_unknown(void **state)
{
	struct stage *s = joined_server();

	EACH (feed, &s->store.feeds)
		(*feed)->seen_ms = AGO(MINUTES(2));
	for (size_t i = 0; i < COUNT(stops); i++) {
		expect_verdict(s, stops[i], stops[i]->scope ? s->old : NULL, UNKNOWN, "no news", __LINE__);
		expect_verdict(s, stops[i], stops[i]->scope ? s->successor : NULL, UNKNOWN, "no news",
		               __LINE__);
	}
	stage_free(s);
}

static bool
overdue_after(struct stage *s, int64_t ms)
{
	struct context context = *stage_context(s);
	struct evaluator evaluator = { 0 };
	bool overdue = false;

	for (; context.now_ms <= STAGE_NOW_MS + ms; context.now_ms += SECONDS(1)) {
		evaluator.taken.len = 0;
		overdue = gate_evaluate(&evaluator, &context, &gate_api_ready, NULL)->overdue;
	}
	evaluator_fini(&evaluator);
	return overdue;
}

static void
a_first_read_outlasts_a_short_timeout(void **state)
{
	struct stage *s = stage_begin(stage_drain_only(stage_new(), "worker-1"));
	struct timeout timeout = { "api-ready", SECONDS(1) };

	s->window.timeouts.at = &timeout;
	s->window.timeouts.len = 1;
	stage_fail(s, SOURCE_API, NULL, FEED_LOADING, "");
	assert_false(overdue_after(s, SECONDS(19)));
	assert_true(overdue_after(s, SECONDS(20)));
	stage_fail(s, SOURCE_API, NULL, FEED_FAILED, "refused");
	assert_true(overdue_after(s, SECONDS(1)));
	stage_free(s);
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
the_manual_lists_every_gate(void **state)
{
	char line[1024], row[sizeof(line)], path[PATH_MAX];
	size_t count = 0;

	str_set(path, "%s/doc/gates.md", str_or(getenv("srcdir"), "."));

	FILE *file = fopen(path, "r");

	assert_non_null(file);
	while (fgets(line, sizeof(line), file) && !str_starts(line, "## When")) {
		if (!str_starts(line, "| `") || !strstr(line, "m | "))
			continue;

		const struct gate *gate = gate_at(count++);

		assert_non_null(gate);
		str_set(row, "| `%s` | %s | %s | %s |\n", gate->name, units_duration(gate->timeout_ms).text,
		        gate->unwaivable ? "no" : "yes", gate->help);
		assert_string_equal(line, row);
	}
	assert_null(gate_at(count));
	for (count = 0; fgets(line, sizeof(line), file);) {
		if (gate_at(count))
			str_set(row, "| `%s` | ", gate_at(count)->name);
		count += gate_at(count) && str_starts(line, row);
	}
	assert_null(gate_at(count));
	fclose(file);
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
		cmocka_unit_test(the_manual_lists_every_gate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
