/* The manual's YAML examples load, and damaged copies of them are loaded or refused cleanly. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/str.h"
#include "config/config.h"
#include "config/runbook.h"
#include "ui/ui.h"

static struct pool pool;
static struct err err;
static struct names examples;
static const char *program, *path;
static int descriptor;

/* A machine's keys go into a window. */
static const char *
in_place(const char *example)
{
	if (!str_starts(example, "bmc:") && !str_starts(example, "power:"))
		return example;

	const char *window = "name: w\nreplacements:\n- runbook: rke2-capacity-proof\n  new:\n"
			     "    name: a\n    ip: 192.0.2.1\n";

	for (char *rest = pool_str(&pool, example); rest;)
		window = pool_printf(&pool, "%s    %s\n", window, strsep(&rest, "\n"));
	return window;
}

static void
add_examples(const char *page)
{
	FILE *file = fopen(page, "r");
	const char *example = NULL;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		if (str_eq(line, "```yaml\n")) {
			example = "";
		} else if (example && str_eq(line, "```\n")) {
			names_add(&pool, &examples, in_place(example));
			example = NULL;
		} else if (example) {
			example = pool_printf(&pool, "%s%s", example, line);
		}
	}
	assert_true(file && fclose(file) == 0);
}

/* An example is a theme, a runbook, a window, or some keys of a window. */
static int
load(const char *example, const char *bytes, size_t len)
{
	static const char rest[] = "\nname: w\nreplacements: [{runbook: drain, old: {name: a}}]\n";
	struct pool scratch = { 0 };
	struct runbook runbook;
	struct window window;
	int status;

	assert_true(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes, len, 0) == (ssize_t)len);
	if (str_starts(example, "text:")) {
		struct theme *theme = theme_load(path, &err);

		status = theme ? 0 : -1;
		theme_free(theme);
		return status;
	}
	if (strstr(example, "steps:")) {
		status = runbook_load(&runbook, &scratch, path, &err);
		pool_fini(&scratch);
		return status;
	}
	if (!strstr(example, "replacements:"))
		assert_int_equal(pwrite(descriptor, rest, strlen(rest), (off_t)len), strlen(rest));
	status = window_load(&window, path, &err);
	window_fini(&window);
	return status;
}

static void
examples_load(void **state)
{
	assert_true(examples.len >= 3);
	EACH (example, &examples) {
		if (load(*example, *example, strlen(*example)) < 0)
			fail_msg("%s\n%s", *example, err.text);
	}
}

/* Replaces a few bytes with syntax, with a piece of an example, or with noise. */
static void
damage(struct buf *text, unsigned *seed)
{
	static const char *const syntax[] = {
		"",  "[", "]",  "{",    "}",      ": ", ", ",   "\n",      "\n- ",    "\n  ",
		"'", "~", "[]", "&a x", "&a {} ", "*a", "<<: ", "!!null ", "\n---\n", "99999999999999999999",
	};
	const char *example = examples.at[rand_r(seed) % examples.len];
	const char *piece = example + rand_r(seed) % strlen(example);
	size_t at = rand_r(seed) % (text->len + 1), cut = rand_r(seed) % 12;
	struct buf damaged = { 0 };
	int kind = rand_r(seed) % 8;

	buf_add(&damaged, text->at, at);
	if (kind == 0)
		buf_add(&damaged, &(char){ (char)rand_r(seed) }, 1);
	else if (kind < 3)
		buf_add(&damaged, piece, strnlen(piece, rand_r(seed) % 60));
	else
		buf_puts(&damaged, syntax[rand_r(seed) % COUNT(syntax)]);
	at = MIN(at + cut, text->len);
	buf_add(&damaged, text->at + at, text->len - at);
	buf_fini(text);
	*text = damaged;
}

static void
damaged_examples_are_refused_with_a_line(void **state)
{
	long rounds = strtol(str_or(getenv("FUZZ_ROUNDS"), "5000"), NULL, 10), refused = 0;
	const char *place = pool_printf(&pool, "%s:", path);
	unsigned seed = 1;

	for (long round = 0; round < rounds; round++) {
		const char *example = examples.at[round % examples.len];
		struct buf text = { 0 };

		buf_puts(&text, example);
		for (long i = 0; i <= round % 4; i++)
			damage(&text, &seed);
		if (load(example, text.at, text.len) < 0) {
			refused++;
			if (!str_starts(err.text, place) || strtol(err.text + strlen(place), NULL, 10) < 1 ||
			    strpbrk(err.text, "\033\n"))
				fail_msg("round %ld: %s\n%s", round, err.text, text.at);
		}
		buf_fini(&text);
	}
	assert_in_range(refused, 1, rounds - 1);
}

static int
set_up(void **state)
{
	glob_t pages;

	descriptor = memfd_create("example", 0);
	path = pool_printf(&pool, "/proc/self/fd/%d", descriptor);
	assert_int_equal(glob(pool_printf(&pool, "%.*s/pitwall-data/{README*,doc/*.md,doc/dev/*.md}",
	                                  (int)(strrchr(program, '/') - program), program),
	                      GLOB_BRACE, NULL, &pages),
	                 0);
	for (size_t i = 0; i < pages.gl_pathc; i++)
		add_examples(pages.gl_pathv[i]);
	globfree(&pages);
	return descriptor < 0 ? -1 : setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
}

static int
tear_down(void **state)
{
	pool_fini(&pool);
	return close(descriptor);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(examples_load),
		cmocka_unit_test(damaged_examples_are_refused_with_a_line),
	};

	program = argv[0];
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
