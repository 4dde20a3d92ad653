/* A Talos config goes only to a certificate that a person or the window has vouched for. */
#include "core/plan.h"
#include "tests/unit/sim/scripted.h"

static void
test_an_apply_goes_only_to_the_certificate_that_was_confirmed(void **state)
{
	struct sim *sim = begin(TALOS("talos-rename", PAIR), NULL);
	struct request request = { .kind = REQUEST_CONFIRM,
		                   .text = "worker-3",
		                   .consents = ~(unsigned)CONSENT_FINGERPRINT };

	expect_in(core_consent_ahead(sim->core, false, CONSENT_FINGERPRINT).successor, "worker-3");
	expect_ok(sim_run_to(sim, "apply"));
	expect_in(dialog(sim), "first=");
	request.id = sim_view(sim)->proposal.id;
	expect(sim_request(sim, &request) != 0);
	expect_in(sim_refusal(sim), "not agreed to: Its console shows first=");

	expect_ok(sim_confirm(sim));
	site.fingerprint = "second=";
	expect_in(sim_settle(sim), "second=, which nobody has confirmed");
	expect(!site.applied_to);

	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, "cordon"));
	expect(str_eq(site.applied_to, "second=") &&
	       !core_consent_ahead(sim->core, true, CONSENT_FINGERPRINT).successor);
	sim_free(sim);
}

static void
test_a_window_that_settles_the_fingerprint_is_not_asked(void **state)
{
	static const struct pair cases[] = {
		{ TALOS("talos-add", NEW("worker-3", "23", ", fingerprint: " PIN)), PIN },
		{ TALOS("talos-add", NEW("worker-3", "23", ", fingerprint: none")), "anyone" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct sim *sim = begin(cases[i].key, NULL);

		expect(!core_consent_ahead(sim->core, true, CONSENT_FINGERPRINT).successor);
		expect_ok(sim_run_to(sim, NULL));
		expect(!(record_consents(recorded(sim, RECORD_START, "apply")) & CONSENT_FINGERPRINT));
		expect_in(site.applied_to, cases[i].value);
		sim_free(sim);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_apply_goes_only_to_the_certificate_that_was_confirmed),
		cmocka_unit_test(test_a_window_that_settles_the_fingerprint_is_not_asked),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
