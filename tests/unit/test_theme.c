#include <unistd.h>

#include "tests/console/rig.h"
#include "ui/ui.h"

static struct theme *
load_text(const char *text, struct err *err)
{
	char path[] = "/tmp/theme-XXXXXX";
	int fd = mkstemp(path);
	struct theme *theme;

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
	theme = theme_load(path, err);
	unlink(path);
	return theme;
}

static void
shipped_themes_are_legible_with_any_number_of_colours(void **state)
{
	static const char *const names[] = { NULL, "dark", "light", "high-contrast", "mono" };
	static const int counts[] = { 8, 16, 256 };
	struct theme colourless = theme_colourless();
	struct err err;

	for (size_t i = 0; i < COUNT(names); i++) {
		struct theme *theme = theme_load(names[i], &err);

		assert_non_null(theme);
		for (size_t n = 0; n < COUNT(counts) * ROLE_COUNT; n++) {
			const struct style *style = &theme->styles[n / COUNT(counts)];
			int count = counts[n % COUNT(counts)];
			int fore = theme_colour(style->fore, count), back = theme_colour(style->back, count);

			assert_true(fore < count && back < count && (fore != back || fore == -1));
		}
		if (str_eq(names[i], "mono"))
			assert_memory_equal(theme, &colourless, sizeof(colourless));
		theme_free(theme);
	}
}

static void
a_role_inherits_the_colours_of_text(void **state)
{
	struct err err;
	struct theme *theme = load_text("fail: Bold 208/bright-red\ntext: white on 17/blue\n", &err);
	struct style style;

	assert_non_null(theme);
	style = theme->styles[ROLE_FAIL];
	assert_int_equal(style.attributes, STYLE_BOLD);
	assert_int_equal(theme_colour(style.fore, 256), 208);
	assert_int_equal(theme_colour(style.fore, 16), 9);
	assert_int_equal(theme_colour(style.fore, 8), 1);
	assert_int_equal(theme_colour(style.back, 256), 17);
	assert_int_equal(theme->styles[ROLE_SELECTED].attributes, STYLE_REVERSE);
	theme_free(theme);
}

static void
errors_name_the_line_and_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "text: red\nwran: red\n", ":2: unknown key 'wran'; did you mean 'warn'?" },
		{ "fail: bold rde\n", ":1: unknown colour 'rde'; did you mean 'red'?" },
		{ "fail: 256/red\n", ":1: '256/red' should be a number from 0 to 255" },
		{ "fail: 208\n", ":1: '208' should be a number from 0 to 255 and a name" },
		{ "fail: red blue\n", ":1: 'blue' is a second colour" },
		{ "fail: red on\n", ":1: 'on' needs a colour" },
		{ "text: red\nfail: [red]\n", ":2: " },
		{ "fail: red\nfail: blue\n", ":2: " },
		{ "", "the theme is empty" },
	};
	struct err err;

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_null(load_text(cases[i][0], &err));
		if (!strstr(err.text, cases[i][1]))
			fail_msg("'%s' lacks '%s'", err.text, cases[i][1]);
	}
	assert_null(theme_load("ligth", &err));
	assert_non_null(strstr(err.text, "did you mean 'light'?"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shipped_themes_are_legible_with_any_number_of_colours),
		cmocka_unit_test(a_role_inherits_the_colours_of_text),
		cmocka_unit_test(errors_name_the_line_and_the_cause),
	};

	/* A theme of the user's own must not stand in for a shipped one. */
	setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
