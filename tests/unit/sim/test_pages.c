/* What the console is given to show: the causes of a stop, the pods, and the window. */
#include "tests/unit/sim/expect.h"

static char text[16384];

static const char *
explanation(struct sim *sim, const char *pod)
{
	static struct text_page page;

	core_explain(sim->core, pod, 0, &page);
	text[0] = '\0';
	for (size_t i = 0; i < page.count; i++)
		str_append(text, "%s\n", page.rows[i].text);
	return text;
}

/* The summary comes first, and then each row with bars between its cells. */
static const char *
table(struct sim *sim, enum table_kind kind, const char *filter)
{
	static struct table_page page;

	page.first = 0;
	page.count = PAGE_ROWS;
	core_table(sim->core, kind, filter, &page);
	str_set(text, "%s\n", page.summary.text);
	for (size_t i = 0; i < page.count; i++) {
		for (int column = 0; column < TABLE_COLUMNS; column++)
			str_append(text, "%s%c", page.rows[i].cells[column].text,
			           column + 1 < TABLE_COLUMNS ? '|' : '\n');
	}
	return text;
}

static const char *
causes(struct sim *sim)
{
	const struct view_banner *banner = &sim_view(sim)->banner;

	str_set(text, "%s\n", banner->headline);
	for (size_t i = 0; i < banner->cause_count; i++)
		str_append(text, "%s\n", banner->causes[i].text);
	return text;
}

static void
a_stop_gives_every_cause_as_it_stands_now(void **state)
{
	struct sim *sim = sim_at("worker", "join");

	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_CSI | FAULT_CNI);
	expect(sim_run_to(sim, NULL) != NULL);
	expect_standing("STOP");
	expect_in(causes(sim), "csi on worker-3");
	expect_in(causes(sim), "CrashLoopBackOff");
	expect(*sim_view(sim)->banner.advice && !strstr(causes(sim), "more)"));
	expect_in(explanation(sim, ""), "What to do: ");
	expect_in(explanation(sim, ""), "Pod kube-system/");

	cluster_set_faults(sim->cluster, machine("worker-3"), 0);
	sim_wait(sim, 60);
	expect_standing("STOP");
	expect_in(causes(sim), "the cause has cleared");
	expect(!sim_view(sim)->banner.cause_count && !*sim_view(sim)->banner.advice);
	expect_in(explanation(sim, ""), "Press s to resume");
	sim_free(sim);
}

static void
a_drain_that_fails_opens_the_pod_that_held_it(void **state)
{
	struct sim *sim = sim_at("worker", "drain");

	expect_ok(sim_start_step(sim));
	sim->cluster->apps[APP_WEB].cannot_start = true;
	expect(sim_settle(sim) != NULL);
	expect_standing("STOP");
	expect(*sim_view(sim)->banner.advice);
	expect_in(explanation(sim, ""), "Pod shop/web-");
	expect_in(explanation(sim, ""), "Its budget shop/web allows 0");
	sim_free(sim);
}

static void
another_node_s_trouble_is_in_the_strip_and_first_among_the_pods(void **state)
{
	struct sim *sim = sim_new("worker");
	bool in_strip = false;

	expect_in(table(sim, TABLE_PODS, ""), "is in trouble");
	expect(str_starts(text, "None of "));
	cluster_set_faults(sim->cluster, machine("server-3"), FAULT_CNI);
	sim_wait(sim, 90);

	const struct view *view = sim_view(sim);

	for (size_t i = 0; i < view->strip_count; i++)
		in_strip |= str_eq(view->strip[i].name, "pods-healthy");
	expect(in_strip && !strstr(view->old.panes[PANE_PODS].summary, "CrashLoopBackOff"));
	expect(str_starts(table(sim, TABLE_PODS, ""), "1 of "));

	char *first = strchr(text, '\n') + 1;

	*strchr(first, '\n') = '\0';
	expect_in(first, "|CrashLoopBackOff|server-3|");
	expect(!strstr(table(sim, TABLE_PODS, "SHOP/"), "kube-system"));
	expect_in(text, "shop/db-0|Ready|worker-1|");
	expect_in(explanation(sim, "shop/db-0"), "Pod shop/db-0 on worker-1");
	expect_in(explanation(sim, "shop/gone"), "There is no pod shop/gone");
	sim_free(sim);
}

static void
the_window_lists_what_was_measured_and_what_is_forecast(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	table(sim, TABLE_WINDOW, "");
	sim_wait(sim, 3);
	expect_in(table(sim, TABLE_WINDOW, ""), "2 of 2 left. Ends about ");
	expect_in(text, "worker-1 > worker-3|next||");
	expect_in(text, "shop/db for ");
	expect_ok(sim_run_to(sim, NULL));
	expect_in(table(sim, TABLE_WINDOW, ""), "1 of 2 left.");
	expect_in(text, "worker-1 > worker-3|finished|");
	expect(!strstr(text, "finished||"));
	expect_in(text, "worker-2 > worker-4|next||");
	expect(!strstr(table(sim, TABLE_WINDOW, "worker-4"), "worker-1"));
	sim_free(sim);
}

static void
uncordon_says_that_it_removes_the_taint(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	expect_ok(sim_run_to(sim, "drain"));
	expect_ok(sim_propose(sim, REQUEST_VERB, "uncordon", "worker-2", NULL));
	expect_in(sim_dialog(sim), "kubectl taint node worker-2 pitwall/retiring-");
	expect(!strstr(sim_dialog(sim), "kubectl uncordon"));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stop_gives_every_cause_as_it_stands_now),
		cmocka_unit_test(a_drain_that_fails_opens_the_pod_that_held_it),
		cmocka_unit_test(another_node_s_trouble_is_in_the_strip_and_first_among_the_pods),
		cmocka_unit_test(the_window_lists_what_was_measured_and_what_is_forecast),
		cmocka_unit_test(uncordon_says_that_it_removes_the_taint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
