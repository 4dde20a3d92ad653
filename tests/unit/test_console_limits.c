/* What the console does with more than it has room for. */
#include "tests/console/rig.h"

static void
type_letters(size_t count)
{
	while (count--)
		field_type(&rig.model, 'x');
	rig_frame();
}

static void
a_reason_is_sent_whole_or_not_at_all(void **state)
{
	rig_open("running", 80, 24);
	fake_propose(&rig.fake, "waive", "worker-1");
	rig_frame();
	type_letters(2 * TEXT_SIZE);
	rig_type("\r");
	assert_int_equal(rig.fake.request_count, 0);
	assert_true(rig_shows("too long"));
	field_erase(&rig.model, true);
	type_letters(TEXT_SIZE - 1);
	rig_type("\r");
	assert_int_equal(strlen(rig.fake.request.text), TEXT_SIZE - 1);
}

static void
too_long_a_note_is_refused(void **state)
{
	rig_open("running", 80, 24);
	rig_type(":note ");
	type_letters(2 * TEXT_SIZE);
	rig_type("\r");
	assert_int_equal(rig.fake.request_count, 0);
	assert_true(rig_shows("too long"));
}

static void
a_plan_that_the_banner_cannot_show_is_asked_about(void **state)
{
	rig_open("stop", 80, 24);
	memset(rig.fake.view.banner.way_back, 'x', 3 * BANNER_PLAN_SIZE);
	rig_frame();
	assert_true(rig_shows("a long plan"));
	rig_type("B");
	assert_int_equal(rig.fake.request.kind, REQUEST_ROLLBACK);
	assert_int_equal(rig.fake.request.id, 0);
}

static void
the_banner_counts_the_overrides_that_it_leaves_off(void **state)
{
	rig_open("running", 120, 40);
	rig.fake.view.override_count = 8;
	rig.fake.view.earlier_overrides = 1;
	rig_frame();
	assert_true(rig_shows("9 exceptions, all in the event log"));
}

static void
only_the_nodes_on_screen_are_evaluated(void **state)
{
	rig_open("nodes", 80, 24);
	assert_in_range(rig.fake.rows_evaluated, 1, 24);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reason_is_sent_whole_or_not_at_all),
		cmocka_unit_test(too_long_a_note_is_refused),
		cmocka_unit_test(a_plan_that_the_banner_cannot_show_is_asked_about),
		cmocka_unit_test(the_banner_counts_the_overrides_that_it_leaves_off),
		cmocka_unit_test(only_the_nodes_on_screen_are_evaluated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
