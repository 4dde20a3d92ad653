/* The canary's control run and its trial of a new node. */
#include "tests/unit/sim/scripted.h"

/* Each Job that was asked for, as "role node". */
static const char *
jobs(void)
{
	const char *text = "";

	for (size_t i = 0; i < site.job_count; i++)
		text = pool_printf(&site.pool, "%s%s%s %s", text, i ? ", " : "",
		                   pairs_get(&site.jobs[i].values, "role"),
		                   pairs_get(&site.jobs[i].values, "node"));
	return text;
}

static bool
jobs_are_gone(void)
{
	for (size_t i = 0; i < site.job_count; i++) {
		if (site.jobs[i].exists)
			return false;
	}
	return true;
}

static void
test_a_dead_pod_network_stops_every_kind_of_join(void **state)
{
	static const struct {
		const char *window, *steps, *node;
	} cases[] = {
		{ WORKER, NULL, "worker-3" },
		{ TAKEOVER, NULL, "worker-1" },
		{ DEAD_SERVER, NULL, "server-7" },
		{ TALOS("talos-rename", PAIR), NULL, "worker-3" },
		{ ONE("./own.yaml", PAIR), JOIN LEAVE, "worker-3" },
		{ ONE("./own.yaml", NEW("worker-3", "23", "")), JOIN, "worker-3" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = begin(cases[i].window, cases[i].steps);

		site.dead_network = cases[i].node;
		expect_in(sim_run_to(sim, NULL), "cannot reach the peer");
		expect(core_run(sim->core)->latest->stop.implicates_new && jobs_are_gone());
		expect(window.replacements.at->takeover || !strstr(sim_trace(sim), "evict"));

		site.dead_network = NULL;
		expect_ok(sim_resume(sim));
		expect_ok(sim_run_to(sim, NULL));
		expect_in(record_text(recorded(sim, RECORD_END, "run-canary"), FIELD_REASON),
		          "reached a pod on");
		sim_free(sim);
	}
}

static void
test_a_site_that_cannot_run_the_canary_is_refused_untouched(void **state)
{
	static const char *const windows[] = { WORKER, TAKEOVER, DEAD_SERVER, TALOS("talos-rename", PAIR) };

	for (size_t i = 0; i < COUNT(windows); i++) {
		struct sim *sim = begin(windows[i], NULL);

		site.dead_network = "";
		expect_in(sim_run_to(sim, NULL), "NetworkPolicy is the cause, allow this or set "
		                                 "canary.namespace, or set 'canary: false'");
		site.refusal = pool_printf(&site.pool, "denied by a policy %0300d", 0);
		expect_in(sim_run_to(sim, NULL), "is admitted, or set 'canary: false'");
		expect_trace("");
		expect(jobs_are_gone() && core_run(sim->core)->replacements.at->state == PROGRESS_AHEAD);

		site.dead_network = site.refusal = NULL;
		expect_ok(sim_run_to(sim, NULL));
		sim_free(sim);
	}
}

static void
test_a_power_on_by_name_has_the_control_run_first(void **state)
{
	struct sim *sim = begin(ONE("rke2-server", OLD("server-1", "") ", " NEW("server-7", "17", "")), NULL);

	site.dead_network = "";
	expect_in(sim_do(sim, "power-on", "server-7", NULL), "the canary fails on existing nodes");
	expect_machine("server-7", "off");
	expect_ok(sim_do(sim, "waive", "server-7", "canary"));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_slow_control_run_does_not_spend_the_time_of_its_action(void **state)
{
	struct sim *sim = begin("timeouts: {power-on: 30s}\n" WORKER, NULL);

	site.no_image = true;
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 100);
	expect_trace("");
	site.no_image = false;
	expect_ok(sim_settle(sim));
	expect_trace("power-on worker-3");
	sim_free(sim);
}

static void
test_an_interrupted_control_run_is_cleared_and_repeated(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	site.no_image = true;
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 10);
	sim_restart(sim, false);
	site.no_image = false;
	sim_wait(sim, 30);
	expect(!jobs_are_gone());
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect(jobs_are_gone());
	sim_free(sim);
}

static void
test_a_trial_ends_though_pitwall_is_killed_after_every_change(void **state)
{
	struct sim *sim = begin(ONE("rke2-capacity-proof", NEW("worker-3", "23", "")), NULL);

	for (int kills = 0; run_current(core_run(sim->core)); kills++) {
		uint64_t sent = core_run(sim->core)->last_effect_id;

		expect(kills < 20);
		expect_ok(sim_resume(sim));
		sim_start_step(sim);
		for (int i = 0; i < 100 && sent == core_run(sim->core)->last_effect_id; i++)
			sim_tick(sim, 100);
		sim_restart(sim, false);
		sim_wait(sim, 3);
	}
	expect(site.job_count == 4 && jobs_are_gone());
	sim_free(sim);
}

static void
test_the_control_run_comes_once_and_avoids_the_old_node(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	site.has_dns = true;
	site.dead_network = "worker-1";
	expect_in(dialog(sim), "First the canary must pass on existing nodes");
	expect_ok(sim_run_to(sim, NULL));
	expect(site.job_count == 4 && !strstr(jobs(), "worker-1") && str_ends(jobs(), "canary worker-3"));
	expect(!str_eq(pairs_get(&site.jobs[0].values, "node"), pairs_get(&site.jobs[1].values, "node")));
	expect_in(pairs_get(&site.jobs[1].values, "service"), "kubernetes.default");
	expect_in(pairs_get(&site.jobs[3].values, "service"), "kubernetes.default");
	sim_free(sim);
}

static void
test_without_cluster_dns_only_a_named_service_is_tried(void **state)
{
	struct sim *sim = begin(WORKER, NULL);

	expect_ok(sim_run_to(sim, NULL));
	expect(!pairs_get(&site.jobs[1].values, "service") && !pairs_get(&site.jobs[3].values, "service"));
	sim_free(sim);

	sim = begin("canary: {service: 'web.shop:80'}\n" WORKER, NULL);
	expect_ok(sim_run_to(sim, NULL));
	expect_in(pairs_get(&site.jobs[3].values, "service"), "web.shop");
	sim_free(sim);
}

static void
test_the_canary_can_be_turned_off(void **state)
{
	struct sim *sim = begin("canary: false\n" ONE("./own.yaml", PAIR), JOIN LEAVE);

	expect_ok(sim_run_to(sim, NULL));
	expect(!site.job_count);
	sim_free(sim);
}

/* With `canary: false` the journal is that of a release in which the canary was off unless asked for. */
static void
test_a_replacement_that_began_without_the_canary_goes_on(void **state)
{
	static const struct {
		const char *window, *next, *shape;
		int drain_step;
		size_t jobs;
	} cases[] = {
		{ WORKER, "join", "41f7d88d658b6bfb", 12, 4 },
		{ WORKER, "drain", "41f7d88d658b6bfb", 12, 0 },
		{ ONE("./own.yaml", PAIR), "cordon", "a8218b6c6f36591d", 4, 2 },
		{ ONE("./own.yaml", PAIR), "drain", "a8218b6c6f36591d", 4, 0 },
	};

	for (size_t i = 0; i < 2 * COUNT(cases); i++) {
		const char *text = cases[i / 2].window;
		char off[LINE_SIZE];
		struct window upgraded;

		str_set(off, "canary: false\n%s", text);

		struct sim *sim = begin(off, JOIN LEAVE);

		expect_ok(sim_run_to(sim, cases[i / 2].next));
		expect_in(core_run(sim->core)->latest->shape, cases[i / 2].shape);
		load(&upgraded, text);
		sim->window = &upgraded;
		sim_restart(sim, true);
		sim_wait(sim, 3);
		if (i % 2) {
			expect_ok(sim_roll_back(sim));
			expect_ok(mismatch_when_rolled_back(sim));
		} else {
			expect_ok(sim_resume(sim));
			expect_ok(sim_run_to(sim, NULL));
			expect(record_number(recorded(sim, RECORD_START, "drain"), FIELD_STEP, 0) ==
			       cases[i / 2].drain_step);
		}
		expect(site.job_count == (i % 2 ? 0 : cases[i / 2].jobs));
		sim_free(sim);
		window_fini(&upgraded);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_dead_pod_network_stops_every_kind_of_join),
		cmocka_unit_test(test_a_site_that_cannot_run_the_canary_is_refused_untouched),
		cmocka_unit_test(test_a_power_on_by_name_has_the_control_run_first),
		cmocka_unit_test(test_a_slow_control_run_does_not_spend_the_time_of_its_action),
		cmocka_unit_test(test_an_interrupted_control_run_is_cleared_and_repeated),
		cmocka_unit_test(test_a_trial_ends_though_pitwall_is_killed_after_every_change),
		cmocka_unit_test(test_the_control_run_comes_once_and_avoids_the_old_node),
		cmocka_unit_test(test_without_cluster_dns_only_a_named_service_is_tried),
		cmocka_unit_test(test_the_canary_can_be_turned_off),
		cmocka_unit_test(test_a_replacement_that_began_without_the_canary_goes_on),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
