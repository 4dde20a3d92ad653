/* A reload: what it shows, what it refuses, and that the journal fits the window afterwards. */
#include "tests/unit/sim/scripted.h"

#define ITEM(old, new, host) "  - {runbook: rke2-worker, " OLD(old, "") ", " NEW(new, host, "") "}\n"
#define FIRST(host) "canary: false\nreplacements:\n" ITEM("worker-1", "worker-3", host)
#define SECOND(host) ITEM("worker-2", "worker-4", host)

static struct window edited;

static const char *
propose(struct sim *sim, const char *text)
{
	window_fini(&edited);
	load(&edited, text);
	return core_propose_reload(sim->core, &edited, ++sim->cluster->now_ms, &sim->err) ? sim_refusal(sim)
	                                                                                  : NULL;
}

static const char *
reload(struct sim *sim, const char *text)
{
	if (propose(sim, text) || sim_confirm(sim))
		return sim_refusal(sim);
	expect(core_is_reloaded(sim->core));
	sim->window = &edited;
	sim_restart(sim, true);
	sim_tick(sim, 100);
	sim_tick(sim, 100);
	sim_wait(sim, 3);
	return NULL;
}

static const struct record *
last_window(const struct sim *sim)
{
	const struct record *record = &sim->journal.at[sim->journal.len - 1];

	while (record->type != RECORD_WINDOW)
		record--;
	return record;
}

static size_t
windows_recorded(const struct sim *sim)
{
	size_t count = 0;

	EACH (record, &sim->journal)
		count += record->type == RECORD_WINDOW;
	return count;
}

static void
a_later_replacement_is_corrected_while_one_is_open(void **state)
{
	struct sim *sim = begin(FIRST("23") SECOND("24"), NULL);

	expect_ok(sim_run_to(sim, "cordon"));
	expect_in(propose(sim, FIRST("23") SECOND("24")), "nothing in ");
	expect_ok(propose(sim, FIRST("23") SECOND("42")));
	expect(sim_view(sim)->proposal.line_count == 1);
	expect_in(sim_view(sim)->proposal.lines[0].text,
	          "replacements[worker-2].new.ip: 192.0.2.42, was 192.0.2.24");
	expect(!core_is_reloaded(sim->core) && windows_recorded(sim) == 1);
	expect_ok(reload(sim, FIRST("23") SECOND("42")));
	expect_in(record_text(last_window(sim), FIELD_BY), "first@bastion");
	expect_ok(sim_run_to(sim, NULL));
	expect_ok(mismatch_when_finished(sim));
	expect(windows_recorded(sim) == 2);
	sim_free(sim);
}

static void
a_reload_leaves_the_downtime_known(void **state)
{
	struct sim *sim = begin(FIRST("23"), NULL);

	pods_deploy(sim->cluster, APP_DOOR, machine("worker-1"));
	expect_ok(sim_run_to(sim, "power-off"));
	expect_ok(reload(sim, "ticket: CHG-1\n" FIRST("23")));
	expect_ok(sim_run_to(sim, NULL));
	expect(core_run(sim->core)->latest->downtime.services.len &&
	       !core_run(sim->core)->latest->downtime.unknown_ms);
	sim_free(sim);
}

static void
a_machine_that_is_only_powered_on_is_corrected(void **state)
{
	struct sim *sim = begin(FIRST("32"), NULL);

	str_set(sim->cluster->machines[machine("worker-3")].address, "192.0.2.23");
	expect_in(sim_run_to(sim, NULL), "worker-3");
	sim_wait(sim, 600);
	expect_standing("STOP");
	expect_trace("power-on worker-3");
	expect_ok(reload(sim, FIRST("23")));
	sim_wait(sim, 10);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect(!strstr(sim_trace(sim), "power-on"));
	expect_ok(mismatch_when_finished(sim));
	sim_free(sim);
}

static void
a_corrected_machine_is_still_powered_off_by_a_rollback(void **state)
{
	struct sim *sim = begin(FIRST("32"), NULL);

	str_set(sim->cluster->machines[machine("worker-3")].address, "192.0.2.23");
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 20);
	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	expect_ok(reload(sim, FIRST("23")));
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
what_has_been_acted_on_cannot_change(void **state)
{
	static const struct {
		const char *until, *text, *refusal;
	} cases[] = {
		{ "cordon", FIRST("32"), "worker-3 has joined" },
		{ NULL, FIRST("32"), "worker-3 has joined" },
		{ "join", "canary: false\nreplacements:\n" SECOND("24"),
		  "worker-1 is open, so it must stay" },
		{ "join", "canary: false\nreplacements:\n" ITEM("worker-1", "worker-4", "23"),
		  "would be left on" },
		{ "join", "canary: false\n" ONE("drain", OLD("worker-1", "")), "its steps cannot change" },
		{ "cordon",
		  "canary: false\n" ONE("rke2-worker",
		                        OLD("worker-1", ", dead: true") ", " NEW("worker-3", "23", "")),
		  "its old machine" },
		{ "join", "cluster: {context: other}\n" FIRST("23"), "another window" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = begin(FIRST("23"), NULL);

		expect_ok(sim_run_to(sim, cases[i].until));
		expect_in(reload(sim, cases[i].text), cases[i].refusal);
		expect(!core_is_reloaded(sim->core) && windows_recorded(sim) == 1);
		sim_free(sim);
	}
}

static void
a_step_under_way_is_not_interrupted(void **state)
{
	struct sim *sim = begin(FIRST("23"), NULL);

	expect_ok(sim_start_step(sim));
	expect_in(reload(sim, "ticket: CHG-1\n" FIRST("23")), "a step is under way");
	expect_ok(sim_settle(sim));
	expect_ok(reload(sim, "ticket: CHG-1\n" FIRST("23")));
	sim_free(sim);
}

static void
a_command_is_journalled_only_as_a_hash(void **state)
{
	struct sim *sim = begin(FIRST("23"), NULL);

	expect_ok(reload(sim, "ticket: CHG-1\nhooks: {after-delete: [{name: page, run: curl -u me:hunter2, "
	                      "check: none, undo: none}]}\n" FIRST("23")));

	const struct pairs *values = record_map(last_window(sim), FIELD_VALUES);

	expect_in(pairs_get(values, "ticket"), "CHG-1");
	EACH (value, values)
		expect(!strstr(value->key, "hunter2") && !strstr(value->value, "hunter2"));
	sim_free(sim);
}

static void
a_co_pilot_does_not_take_over_with_the_window_from_before(void **state)
{
	struct sim *sim = begin(FIRST("23") SECOND("24"), NULL);
	struct core *copilot =
		core_new(&window, &sim->store, &(struct core_options){ "prod", .read_only = "a co-pilot" });
	struct err err;

	assert_int_equal(core_start(copilot, sim->cluster->now_ms, &err), 0);
	expect_ok(sim_run_to(sim, "cordon"));
	expect_ok(reload(sim, FIRST("23")));
	EACH (record, &sim->journal)
		core_replay(copilot, record);
	expect(core_take_over(copilot, sim->cluster->now_ms, &err) != 0);
	expect_in(err.text, ":reload");
	core_free(copilot);
	sim_free(sim);
}

static int
tear_down(void **state)
{
	window_fini(&edited);
	return scripted_tear_down(state);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_later_replacement_is_corrected_while_one_is_open),
		cmocka_unit_test(a_machine_that_is_only_powered_on_is_corrected),
		cmocka_unit_test(a_corrected_machine_is_still_powered_off_by_a_rollback),
		cmocka_unit_test(what_has_been_acted_on_cannot_change),
		cmocka_unit_test(a_step_under_way_is_not_interrupted),
		cmocka_unit_test(a_co_pilot_does_not_take_over_with_the_window_from_before),
		cmocka_unit_test(a_reload_leaves_the_downtime_known),
		cmocka_unit_test(a_command_is_journalled_only_as_a_hash),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, tear_down);
}
