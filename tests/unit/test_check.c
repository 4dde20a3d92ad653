/* What `check` says of a whole window, and what a run finds out before its first change. */
#include "base/str.h"
#include "core/control/state.h"
#include "tests/unit/sim/expect.h"

static struct sim *
covered(const char *scenario)
{
	struct sim *sim = sim_new(scenario);

	core_cover_window(sim->core);
	sim_wait(sim, 3);
	return sim;
}

/* The rows that are neither pass nor skip, a line each. Valid until the next call. */
static const char *
troubles(struct sim *sim, void (*check)(struct core *, struct verdicts *))
{
	static char text[16 * LINE_SIZE];
	struct verdicts verdicts;

	check(sim->core, &verdicts);
	*text = '\0';
	EACH (row, &verdicts) {
		if (row->state != STATE_PASS && row->state != STATE_SKIP)
			str_append(text, "%s %s %s: %s\n", state_names[row->state], row->name, row->node,
			           row->reason);
	}
	vec_fini(&verdicts);
	return text;
}

#define expect_only_ahead(words)                                                                             \
	do {                                                                                                 \
		expect_ok(troubles(sim, core_check));                                                        \
		expect_in(troubles(sim, core_check_window), words);                                          \
	} while (0)

/* It lasts until the simulator next reads that feed. */
static void
lose(struct sim *sim, enum source source, const char *subject, enum feed_state state, const char *why)
{
	struct feed *feed = store_open(&sim->store, source, subject);

	expect(feed->state != FEED_LOADING);
	store_fail(&sim->store, feed, state, sim->cluster->now_ms, why);
}

static void
expect_nothing_new(struct sim *sim)
{
	char next[16 * LINE_SIZE];

	str_set(next, "%s", troubles(sim, core_check));
	expect_text(sim, troubles(sim, core_check_window), next, true, __LINE__);
}

static void
test_a_sound_window_has_nothing_more_to_say_at_any_step(void **state)
{
	for (size_t i = 0; i < scenario_count; i++) {
		/* A site's losses and returning pods are rightly warned of before their step. */
		if (scenarios[i].apps & (1U << APP_BACKUPS | 1U << APP_METRICS | 1U << APP_OPERATOR))
			continue;

		struct sim *sim = covered(scenarios[i].name);

		expect_nothing_new(sim);
		while (run_current(core_run(sim->core)) && !sim_start_step(sim)) {
			expect_ok(sim_settle(sim));
			sim_wait(sim, 10);
			expect_nothing_new(sim);
		}
		expect(!run_current(core_run(sim->core)));
		sim_free(sim);
	}
}

static void
test_every_later_machine_is_found(void **state)
{
	struct sim *sim = covered("avoid-others");

	lose(sim, SOURCE_POWER, "new/worker-4", FEED_FAILED, "the BMC does not answer");
	expect_only_ahead("unknown host-identity worker-4: cannot read power state: the BMC does not answer");
	sim_wait(sim, 3);
	store_replace_take(&sim->store, store_open(&sim->store, SOURCE_POWER, "new/worker-4"),
	                   (struct facts){ 0 });
	expect_only_ahead("fail host-identity worker-4: VM /dc/vm/new-worker-4 not found");
	sim_wait(sim, 3);
	lose(sim, SOURCE_HOST, "old/worker-2", FEED_IMPOSTOR, "another host key");
	expect_only_ahead("fail host-identity worker-2: cannot read the host: another host key");
	sim_free(sim);
}

static void
test_a_later_join_must_name_a_server_that_is_there_by_then(void **state)
{
	struct window *window = (struct window *)scenario_window(scenario_find("three-servers"));
	struct pairs *config = &window->replacements.at[1].successor.config;
	struct sim *sim = covered("three-servers");

	pairs_set(&window->pool, config, "server", "https://server-1:9345");
	sim_wait(sim, 1);
	expect_in(troubles(sim, core_check_window),
	          "fail join-config server-8: server server-1 is retired before this machine joins");
	pairs_set(&window->pool, config, "server", "https://server-7:9345");
	sim_wait(sim, 1);
	expect_ok(troubles(sim, core_check_window));
	*config = (struct pairs){ 0 };
	sim_free(sim);
}

static void
test_the_order_and_the_end_of_the_window_count(void **state)
{
	struct window *window = (struct window *)scenario_window(scenario_find("avoid-others"));
	struct sim *sim = covered("avoid-others");

	window->replacements.at[1].successor.version = "v1.99.0+rke2r1";
	expect_only_ahead("fail plan : worker-4 cannot join in its turn");
	window->replacements.at[1].successor.version = NULL;
	window->ends_ms = sim->cluster->now_ms - MINUTES(1);
	expect_only_ahead("fail plan : the window has closed");
	window->ends_ms = 0;
	sim_free(sim);
}

static void
test_no_runbook_that_joins_begins_without_its_token(void **state)
{
	static const char *const names[] = { "worker", "dead-worker", "server", "worker-takeover" };

	for (size_t i = 0; i < COUNT(names); i++) {
		struct sim *sim = sim_new(names[i]);

		lose(sim, SOURCE_SECRET, SECRET_TOKEN, FEED_FAILED, "rke2.token: $RKE2_TOKEN is not set");
		expect_in(troubles(sim, core_check), "fail secrets : rke2.token: $RKE2_TOKEN is not set");
		expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
		expect_in(sim_view(sim)->proposal.refusal, "secrets: rke2.token: $RKE2_TOKEN is not set");
		sim_free(sim);
	}
}

static void
test_a_secret_is_not_read_unless_a_join_is_ahead(void **state)
{
	struct sim *sim = covered("drain");

	expect(store_feed(&sim->store, SOURCE_SECRET, SECRET_TOKEN)->state == FEED_LOADING);
	sim_free(sim);
	sim = sim_at("worker", "cordon");
	expect(store_feed(&sim->store, SOURCE_SECRET, SECRET_TOKEN)->state == FEED_LOADING);
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_sound_window_has_nothing_more_to_say_at_any_step),
		cmocka_unit_test(test_every_later_machine_is_found),
		cmocka_unit_test(test_a_later_join_must_name_a_server_that_is_there_by_then),
		cmocka_unit_test(test_the_order_and_the_end_of_the_window_count),
		cmocka_unit_test(test_no_runbook_that_joins_begins_without_its_token),
		cmocka_unit_test(test_a_secret_is_not_read_unless_a_join_is_ahead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
