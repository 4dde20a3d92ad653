/* The catalog's tables keep the promises that their types make in comments, which no compiler checks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"
#include "config/data.h"
#include "core/catalog.h"
#include "core/distro/generic.h"
#include "core/spec/sizes.h"

/* A failure names the row and the condition. */
#define expect(row, condition)                                                                               \
	do {                                                                                                 \
		if (!(condition))                                                                            \
			fail_msg("%s: not %s", (row)->name, #condition);                                     \
	} while (0)

static bool
lists(const struct distro *distro, const struct action *action)
{
	const struct action *const *each = distro->actions;

	while (each && *each && *each != action)
		each++;
	return each && *each;
}

static bool
is_offered(const struct action *action)
{
	EACH_DISTRO (distro, &builtin_catalog) {
		if (distro_offers(distro, action))
			return true;
	}
	return false;
}

static void
an_action_has_an_undo_or_says_why_not(void **state)
{
	const struct action *action;

	for (size_t i = 0; (action = action_at(i)); i++)
		expect(action, !action->undo != !action->no_undo);
}

static void
some_distribution_offers_each_action(void **state)
{
	const struct action *action;

	for (size_t i = 0; (action = action_at(i)); i++)
		expect(action, is_offered(action));
}

static void
names_are_unique(void **state)
{
	for (size_t i = 0; action_at(i); i++) {
		for (size_t k = 0; k < i; k++)
			assert_string_not_equal(action_at(i)->name, action_at(k)->name);
	}
	for (size_t i = 0; gate_at(i); i++) {
		assert_string_not_equal(gate_at(i)->name, staging_gate->name);
		for (size_t k = 0; k < i; k++)
			assert_string_not_equal(gate_at(i)->name, gate_at(k)->name);
	}
	for (size_t i = 0; distro_at(i); i++) {
		for (size_t k = 0; k < i; k++)
			assert_string_not_equal(distro_at(i)->name, distro_at(k)->name);
	}
}

static void
the_view_has_room_for_every_gate(void **state)
{
	size_t count = 0;

	while (gate_at(count))
		count++;
	assert_in_range(count, 1, MOST_GATES - MOST_SITE_GATES);
}

static void
the_generic_distribution_comes_first(void **state)
{
	assert_ptr_equal(distro_at(0), &distro_generic);
	assert_int_equal(distro_generic.access, ACCESS_NONE);
}

static void
a_distribution_gives_what_is_needed(void **state)
{
	EACH_DISTRO (distro, &builtin_catalog) {
		if (distro == &distro_generic)
			continue;
		expect(distro, distro->removal && distro->removal->action);
		expect(distro, distro->restore_needs);
		expect(distro, distro->title && distro->article);
		expect(distro, distro->access != ACCESS_NONE);
		expect(distro, distro->host_is_running && distro->host_is_ready);
		expect(distro, distro->names_member && distro->remove_member_command);
		expect(distro, distro->subscribe_machine && distro->join);
		expect(distro, distro->access != ACCESS_SSH || distro->unit_name);
		expect(distro, !distro->wipe || distro->can_wipe);
	}
}

static void
a_distribution_offers_the_actions_that_it_names(void **state)
{
	EACH_DISTRO (distro, &builtin_catalog) {
		expect(distro, !distro->join || lists(distro, distro->join));
		expect(distro, !distro->disable || lists(distro, distro->disable));
		expect(distro, !distro->wipe || lists(distro, distro->wipe));
		for (const struct removal_step *step = distro->removal; step && step->action; step++) {
			if (!distro_offers(distro, step->action))
				fail_msg("%s does not offer %s", distro->name, step->action->name);
		}
	}
}

static bool
is_strictly_guarded(const struct action *action, const char *gate)
{
	for (const struct guard *guard = action ? action->guards : NULL; guard && guard->gate; guard++) {
		if (guard->on == GUARD_STRICT && str_eq(guard->gate->name, gate))
			return true;
	}
	return false;
}

static void
a_join_proves_the_machine_first_and_can_be_undone(void **state)
{
	EACH_DISTRO (distro, &builtin_catalog) {
		if (distro == &distro_generic)
			continue;
		expect(distro, action_does(distro->join, DOES_JOIN) && distro->join->undo);
		expect(distro, is_strictly_guarded(distro->join, "host-identity"));
		expect(distro, is_strictly_guarded(distro->join, "node-identity"));
		expect(distro, is_strictly_guarded(distro->join, "join-config"));
	}
}

static void
a_distribution_ships_a_runbook_for_staging(void **state)
{
	EACH_DISTRO (distro, &builtin_catalog) {
		struct pool pool = { 0 };
		struct err err;

		if (distro != &distro_generic &&
		    !data_find(&pool, "runbooks", pool_printf(&pool, "%s-stage", distro->name), &err))
			fail_msg("%s", err.text);
		pool_fini(&pool);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_action_has_an_undo_or_says_why_not),
		cmocka_unit_test(some_distribution_offers_each_action),
		cmocka_unit_test(names_are_unique),
		cmocka_unit_test(the_view_has_room_for_every_gate),
		cmocka_unit_test(the_generic_distribution_comes_first),
		cmocka_unit_test(a_distribution_gives_what_is_needed),
		cmocka_unit_test(a_distribution_offers_the_actions_that_it_names),
		cmocka_unit_test(a_join_proves_the_machine_first_and_can_be_undone),
		cmocka_unit_test(a_distribution_ships_a_runbook_for_staging),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
