/* One confirmation for many steps: what it covers, what it asks again for, and what ends it. */
#include "tests/unit/sim/expect.h"

/* The plan waits for its dry runs, as a person would wait for the dialog. */
static void
propose(struct sim *sim, bool all)
{
	expect_ok(sim_propose(sim, all ? REQUEST_VERB : REQUEST_RUN, all ? "run-all" : NULL, NULL, NULL));
	for (int waited = 0; waited < 10 && *sim_view(sim)->proposal.refusal; waited++)
		sim_wait(sim, 1);
}

static void
approve(struct sim *sim, bool all)
{
	propose(sim, all);
	expect_ok(sim_confirm(sim));
}

/* Presses no key until pitwall has come to rest or asks. */
static void
watch(struct sim *sim)
{
	for (int waited = 0; sim_view(sim)->runs_on && !sim_view(sim)->proposal.id; waited++) {
		expect(waited < 1000);
		sim_wait(sim, 1);
	}
}

static void
watch_until(struct sim *sim, const char *change)
{
	for (int waited = 0; !strstr(sim_trace(sim), change); waited++) {
		expect(waited < 1000 && !sim_view(sim)->proposal.id);
		sim_tick(sim, 500);
	}
}

static enum progress_state
state_of(struct sim *sim, size_t index)
{
	return core_run(sim->core)->replacements.at[index].state;
}

static void
a_plain_worker_costs_one_dialog(void **state)
{
	struct sim *sim = sim_new("worker");

	propose(sim, false);
	expect_in(sim_dialog(sim), "Outage: shop/db");
	expect(str_starts(sim_dialog(sim), "Outage"));
	expect_in(sim_dialog(sim), "power-on");
	expect_in(sim_dialog(sim), "B rolls back");
	expect(sim_view(sim)->proposal.confirmation == CONFIRM_NAME);
	expect_in(sim_view(sim)->proposal.name, "worker-1");
	expect_trace("");
	expect_ok(sim_confirm(sim));
	watch(sim);
	expect(!sim_view(sim)->proposal.id);
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

/* Only a point of no return, a person's word for the power or a Talos certificate is asked for again. */
static void
every_runbook_runs_on_as_it_would_step_by_step(void **state)
{
	for (const struct scenario *scenario = scenarios; scenario < scenarios + scenario_count; scenario++) {
		if (!scenario_is_played_in_full(scenario) && !scenario->apps)
			continue;

		struct sim *sim = sim_new(scenario->name);
		int crossings = 0;

		approve(sim, false);
		for (watch(sim); sim_view(sim)->proposal.id; watch(sim)) {
			const struct view_proposal *proposal = &sim_view(sim)->proposal;
			unsigned consents = 0;

			for (size_t i = 0; i < proposal->consent_count; i++)
				consents |= proposal->consents[i].consent;
			crossings += (consents & CONSENT_NO_RETURN) != 0;
			expect_in(consents & (CONSENT_NO_RETURN | CONSENT_ATTEST) ? "due" : proposal->title,
			          "due");
			if (sim_confirm(sim))
				sim_wait(sim, 1);
		}
		expect_ok(mismatch_when_finished(sim));
		expect(!crossings == !scenario_point_of_no_return(scenario));
		expect_ok(rules_repeated(sim->cluster));
		sim_free(sim);
	}
}

static void
the_wrong_name_or_a_missing_consent_starts_nothing(void **state)
{
	struct sim *sim = sim_new("site-worker");

	propose(sim, false);

	struct request request = { REQUEST_CONFIRM, .id = sim_view(sim)->proposal.id, .text = "worker-2",
		                   .consents = ~0U };

	expect(sim_request(sim, &request) != 0);
	sim->withheld = CONSENT_UNMANAGED;
	expect(sim_confirm(sim) != NULL);
	sim_wait(sim, 10);
	expect_trace("");
	expect(!sim_view(sim)->runs_on);
	sim_free(sim);
}

static void
it_ends_with_its_replacement(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	approve(sim, false);
	watch(sim);
	sim_trace(sim);
	sim_wait(sim, 60);
	expect_trace("");
	expect(state_of(sim, 0) == PROGRESS_FINISHED && state_of(sim, 1) == PROGRESS_AHEAD);
	expect_in(sim_view(sim)->banner.way_back, "undo the finished replacement of worker-1: ");
	sim_free(sim);
}

static void
a_halt_holds_the_window_until_one_key_takes_it_up(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	propose(sim, true);
	expect_in(sim_view(sim)->proposal.name, "tonight");
	expect_ok(sim_confirm(sim));
	watch_until(sim, "power-on worker-3");
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 60);
	expect_trace("");
	expect_in(sim_view(sim)->banner.next, "S runs on through the window");
	propose(sim, false);
	expect(sim_view(sim)->proposal.confirmation == CONFIRM_KEY);
	expect_ok(sim_confirm(sim));
	watch(sim);
	expect(state_of(sim, 0) == PROGRESS_FINISHED && state_of(sim, 1) == PROGRESS_FINISHED);
	sim_free(sim);
}

static void
a_resume_with_the_small_key_takes_one_step(void **state)
{
	struct sim *sim = sim_new("worker");

	approve(sim, false);
	watch_until(sim, "power-on worker-3");
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 5);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, "cordon"));
	sim_trace(sim);
	sim_wait(sim, 60);
	expect_trace("");
	propose(sim, false);
	expect(sim_view(sim)->proposal.confirmation == CONFIRM_NAME);
	sim_free(sim);
}

static void
nothing_goes_on_by_itself_after_a_stop_a_restart_or_a_rollback(void **state)
{
	for (int way = 0; way < 3; way++) {
		struct sim *sim = sim_new("worker");

		approve(sim, false);
		watch_until(sim, "join worker-3");
		if (way == 0) {
			cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_NOT_READY);
			watch(sim);
			expect_standing("STOP");
			cluster_set_faults(sim->cluster, machine("worker-3"), 0);
		} else if (way == 1) {
			sim_restart(sim, false);
		} else {
			expect_ok(sim_roll_back(sim));
			expect_ok(mismatch_when_rolled_back(sim));
		}
		sim_trace(sim);
		sim_wait(sim, 120);
		expect_trace("");
		expect(!sim_view(sim)->runs_on);
		sim_free(sim);
	}
}

static void
a_loss_that_came_later_is_asked_for(void **state)
{
	static const enum app late[] = { APP_SCRATCH, APP_MIGRATE, APP_TRAINER };

	for (size_t i = 0; i < COUNT(late); i++) {
		struct sim *sim = sim_new("worker");

		approve(sim, false);
		watch_until(sim, "power-on worker-3");
		pods_deploy(sim->cluster, late[i], machine("worker-1"));
		watch(sim);
		expect(sim_view(sim)->proposal.asks_again);
		expect_in(sim_dialog(sim), "the loss of ");
		sim_wait(sim, 60);
		expect(pods_on(sim->cluster, late[i], machine("worker-1")) == 1);
		expect_ok(sim_confirm(sim));
		watch(sim);
		expect_ok(mismatch_when_finished(sim));
		sim_free(sim);
	}
}

static void
an_outage_that_was_not_shown_is_asked_for(void **state)
{
	struct sim *sim = sim_new("surge-never");

	pods_uninstall(sim->cluster, APP_DOOR);
	sim_wait(sim, 10);
	approve(sim, false);
	pods_deploy(sim->cluster, APP_DOOR, machine("worker-1"));
	watch(sim);
	expect_in(sim_dialog(sim), "the outage of shop/door was not shown");
	expect(pods_on(sim->cluster, APP_DOOR, machine("worker-1")) == 1);
	sim_free(sim);
}

static void
a_question_that_is_cancelled_ends_the_run(void **state)
{
	struct sim *sim = sim_new("server");

	approve(sim, false);
	watch(sim);
	expect_in(sim_dialog(sim), "this is the point of no return");
	expect_ok(sim_propose(sim, REQUEST_CANCEL, NULL, NULL, NULL));
	sim_trace(sim);
	sim_wait(sim, 60);
	expect_trace("");
	expect(!sim_view(sim)->runs_on && !sim_view(sim)->proposal.id);
	sim_free(sim);
}

static void
a_gate_that_waits_is_waited_for(void **state)
{
	struct sim *sim = sim_new("avoid-others");

	approve(sim, true);
	watch_until(sim, "delete-node worker-1");
	cluster_set_faults(sim->cluster, machine("server-3"), FAULT_CNI);
	sim_wait(sim, 20);
	expect(!strstr(sim_trace(sim), "worker-4"));
	cluster_set_faults(sim->cluster, machine("server-3"), 0);
	watch(sim);
	expect(state_of(sim, 1) == PROGRESS_FINISHED);
	sim_free(sim);
}

static void
a_halt_of_an_action_outside_the_window_starts_nothing(void **state)
{
	struct sim *sim = sim_new("worker");

	expect_ok(sim_do(sim, "cordon", "worker-2", NULL));
	expect_ok(sim_propose(sim, REQUEST_VERB, "drain", "worker-2", NULL));
	sim_wait(sim, 3);
	expect_ok(sim_confirm(sim));
	approve(sim, false);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	sim_wait(sim, 120);
	expect(state_of(sim, 0) == PROGRESS_AHEAD);
	sim_free(sim);
}

static void
a_stop_whose_cause_stands_is_not_cleared_behind_a_rescue(void **state)
{
	struct sim *sim = sim_at("worker", "drain");

	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_NOT_READY);
	sim_wait(sim, 90);
	propose(sim, false);
	expect_in(sim_confirm(sim), "has not cleared");
	sim->network.effect_ms = 20000;
	expect_ok(sim_propose(sim, REQUEST_VERB, "uncordon", "worker-1", NULL));
	expect_ok(sim_confirm(sim));
	expect_ok(sim_propose(sim, REQUEST_RUN, NULL, NULL, NULL));
	expect_in(sim_confirm(sim), "under way");
	expect(core_run(sim->core)->latest->stop.cause);
	sim_free(sim);
}

static void
a_deferred_replacement_comes_last_and_asks_once_the_window_has_closed(void **state)
{
	struct sim *sim = sim_new("avoid-others");
	struct window *window = (struct window *)sim->window;

	expect_ok(sim_do(sim, "defer", NULL, NULL));
	propose(sim, true);
	expect_in(sim_dialog(sim), "worker-2 > worker-4");
	expect(strstr(sim_dialog(sim), "worker-2 > ") < strstr(sim_dialog(sim), "worker-1 > "));
	expect_ok(sim_confirm(sim));
	watch_until(sim, "power-on worker-4");
	window->ends_ms = sim->cluster->now_ms;
	watch(sim);
	window->ends_ms = 0;
	expect(state_of(sim, 1) == PROGRESS_FINISHED && state_of(sim, 0) == PROGRESS_DEFERRED);
	sim_free(sim);
}

static void
one_replacement_s_consent_covers_only_the_pods_that_it_named(void **state)
{
	struct sim *sim = sim_new("worker");

	pods_declare(sim->cluster, APP_API, machine("worker-1"));
	sim->cluster->apps[APP_API].empty_dir = true;
	pods_add(sim->cluster, APP_API, machine("worker-1"));

	struct fake_pod *second = pods_add(sim->cluster, APP_API, machine("worker-2"));

	sim_wait(sim, 20);
	propose(sim, false);
	expect(sim_view(sim)->proposal.consent_count == 1);
	expect_ok(sim_confirm(sim));
	pods_delete(sim->cluster, second);
	pods_add(sim->cluster, APP_API, machine("worker-1"));
	sim_wait(sim, 120);
	expect(sim_view(sim)->proposal.asks_again && !strstr(sim_trace(sim), "evict"));
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plain_worker_costs_one_dialog),
		cmocka_unit_test(every_runbook_runs_on_as_it_would_step_by_step),
		cmocka_unit_test(the_wrong_name_or_a_missing_consent_starts_nothing),
		cmocka_unit_test(it_ends_with_its_replacement),
		cmocka_unit_test(a_halt_holds_the_window_until_one_key_takes_it_up),
		cmocka_unit_test(a_resume_with_the_small_key_takes_one_step),
		cmocka_unit_test(nothing_goes_on_by_itself_after_a_stop_a_restart_or_a_rollback),
		cmocka_unit_test(a_loss_that_came_later_is_asked_for),
		cmocka_unit_test(an_outage_that_was_not_shown_is_asked_for),
		cmocka_unit_test(a_question_that_is_cancelled_ends_the_run),
		cmocka_unit_test(a_halt_of_an_action_outside_the_window_starts_nothing),
		cmocka_unit_test(a_stop_whose_cause_stands_is_not_cleared_behind_a_rescue),
		cmocka_unit_test(a_deferred_replacement_comes_last_and_asks_once_the_window_has_closed),
		cmocka_unit_test(one_replacement_s_consent_covers_only_the_pods_that_it_named),
		cmocka_unit_test(a_gate_that_waits_is_waited_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
