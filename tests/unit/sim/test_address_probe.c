/* A takeover probes the old machine's address before the new machine takes it. */
#include "tests/unit/sim/scripted.h"

static void
test_silence_is_proof_only_where_the_old_machine_was_heard(void **state)
{
	for (int i = 0; i < 3; i++) {
		struct sim *sim = begin(TAKEOVER, NULL);

		site.filtered = i == 1;
		site.no_route = i == 2;
		sim_wait(sim, 3);
		expect_ok(sim_run_to(sim, "power-on"));
		sim_restart(sim, true);
		sim_wait(sim, 3);
		expect_ok(sim_resume(sim));
		expect(!strstr(dialog(sim), "unproven that 192.0.2.21 is free") == !i);
		expect_ok(sim_run_to(sim, NULL));
		expect(!strstr(str_or(record_text(recorded(sim, RECORD_END, "power-on"), FIELD_REASON), ""),
		               "unproven") == !i);
		sim_free(sim);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_silence_is_proof_only_where_the_old_machine_was_heard),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
