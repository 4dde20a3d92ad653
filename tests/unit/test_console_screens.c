/* Whole frames, against tests/console/screens. UPDATE_SCREENS=1 rewrites those, for review in a diff. */
#include <stdio.h>

#include "tests/console/rig.h"

static const struct {
	const char *name, *context, *keys;
	int width, height;
} screens[] = {
	{ "running", "running", "", 80, 24 },        { "stop", "stop", "l", 80, 24 },
	{ "stop-large", "stop", "l", 140, 40 },      { "dialog", "dialog", " work", 80, 24 },
	{ "single", "single", "", 80, 24 },          { "nodes", "nodes", "jj", 80, 24 },
	{ "log", "running", ":log\r/db\r", 80, 24 }, { "palette", "running", ":", 80, 24 },
	{ "evidence", "stop", "l\r", 80, 24 },       { "question", "question", "2", 80, 24 },
	{ "window", "running", "\tj", 80, 24 },      { "pods", "running", ":pods\r", 80, 24 },
};

static void
screens_match_their_dumps(void **state)
{
	for (size_t i = 0; i < COUNT(screens); i++) {
		char path[256];
		FILE *file;

		rig_open(screens[i].context, screens[i].width, screens[i].height);
		rig_type(screens[i].keys);
		str_set(path, "%s/tests/console/screens/%s.txt", str_or(getenv("srcdir"), "."),
		        screens[i].name);
		if (getenv("UPDATE_SCREENS") && (file = fopen(path, "w"))) {
			fputs(rig.screen.at, file);
			fclose(file);
		}
		str_set(path, "tests/console/screens/%s.txt", screens[i].name);
		if (!str_eq(rig.screen.at, rig_source(path)))
			fail_msg("%s differs from:\n%s", path, rig.screen.at);
	}
}

static void
every_size_draws_and_ascii_is_ascii(void **state)
{
	static const int sizes[][2] = { { 1, 1 },   { 59, 15 },  { 60, 16 },
		                        { 80, 23 }, { 132, 17 }, { 250, 150 } };

	for (size_t i = 0; i < COUNT(screens); i++) {
		rig_open(screens[i].context, 80, 24);
		rig_type(screens[i].keys);
		rig.canvas.ascii = true;
		for (size_t size = 0; size < COUNT(sizes); size++) {
			rig_resize(sizes[size][0], sizes[size][1]);
			for (const char *at = rig.screen.at; *at; at++)
				assert_true(*at == '\n' ||
				            (*at >= ' ' && *at <= '~' && (*at != '?' || at[1] == ' ')));
			assert_int_equal(rig_shows("prod"), size >= 2);
		}
	}
}

static void
fill(char *text, size_t size, const char *last)
{
	text[0] = '\0';
	while (strlen(text) + 30 < size)
		str_format(text + strlen(text), size - strlen(text), "and then uncordon ");
	str_format(text + strlen(text), size - strlen(text), "%s", last);
}

static void
the_longest_plan_and_cause_are_shown_whole(void **state)
{
	struct view_banner *banner = &rig.fake.view.banner;

	rig_open("stop", 80, 24);
	fill(banner->way_back, BANNER_PLAN_SIZE, "END-PLAN");
	fill(banner->headline, LINE_SIZE, "END-CAUSE");
	fill(banner->note, sizeof(banner->note), "END");
	fill(banner->next, sizeof(banner->next), "END");
	rig_frame();
	assert_true(rig_shows("END-PLAN") && rig_shows("END-CAUSE"));
}

static void
a_cramped_board_shows_the_panes_that_do_not_pass(void **state)
{
	rig_open("stop", 60, 17);
	assert_true(rig_shows("storage  FAIL") && !rig_shows("identity"));
}

static void
the_current_step_stays_in_sight(void **state)
{
	struct view *view = &rig.fake.view;

	rig_open("running", 80, 24);
	view->step_count = COUNT(view->steps);
	for (size_t current = 0; current < view->step_count; current++) {
		for (size_t i = 0; i < view->step_count; i++) {
			str_set(view->steps[i].title, "%s", i == current ? "this" : "other");
			view->steps[i].state = i < current    ? STEP_DONE
			                       : i == current ? STEP_RUNNING
			                                      : STEP_AHEAD;
		}
		rig_frame();
		assert_true(rig_shows("now  this"));
	}
}

static void
wide_and_hostile_text_keeps_the_borders_in_place(void **state)
{
	struct view *view = &rig.fake.view;
	int rows = 0;

	rig_open("running", 80, 24);
	str_set(view->old.name, "節点節点節点節点節点節点節点節点節点");
	str_set(view->successor.panes[0].summary, "e\xcc\x81 節点節点節点節点節点節点節点節点節点節点");
	str_set(view->banner.headline, "\033]52;c;x\a %%s \xff");
	rig_frame();
	assert_true(rig_shows("e\xcc\x81") && rig_shows("?]52;c;x? %s ?"));
	for (char *rest = rig.screen.at, *row; (row = strsep(&rest, "\n"));) {
		if (str_starts(row, "│") || str_starts(row, "╭")) {
			assert_int_equal(canvas_measure(&rig.canvas, row), 80);
			assert_true(str_ends(row, "│") || str_ends(row, "╮"));
			rows++;
		}
	}
	assert_true(rows > 10);
}

static void
the_log_follows_its_end_until_it_is_scrolled(void **state)
{
	rig_open("running", 80, 24);
	rig_type(":log\r");
	rig.fake.view.log_count++;
	rig_frame();
	assert_true(rig_shows("01:05:00"));
	rig_type("g");
	rig.fake.view.log_count++;
	rig_frame();
	assert_true(rig_shows("01:00:00"));
	rig_type("G");
	assert_true(rig_shows("01:05:01"));
}

static void
a_stop_rings_once(void **state)
{
	rig_open("running", 80, 24);
	fake_context(&rig.fake, "stop");
	model_update(&rig.model);
	assert_true(rig.model.bell);
	rig_frame();
	model_update(&rig.model);
	assert_false(rig.model.bell);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(screens_match_their_dumps),
		cmocka_unit_test(every_size_draws_and_ascii_is_ascii),
		cmocka_unit_test(the_longest_plan_and_cause_are_shown_whole),
		cmocka_unit_test(a_cramped_board_shows_the_panes_that_do_not_pass),
		cmocka_unit_test(the_current_step_stays_in_sight),
		cmocka_unit_test(wide_and_hostile_text_keeps_the_borders_in_place),
		cmocka_unit_test(the_log_follows_its_end_until_it_is_scrolled),
		cmocka_unit_test(a_stop_rings_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
