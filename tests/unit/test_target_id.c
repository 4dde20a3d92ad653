/* A target's ID is stored as text, and comes back from a journal that anyone may have edited. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"
#include "core/spec/target_id.h"

static struct pool pool;

static void
expect_id(struct target_id found, struct target_id wanted)
{
	assert_string_equal(found.text ? found.text : "(null)", wanted.text ? wanted.text : "(null)");
	assert_string_equal(found.name ? found.name : "(null)", wanted.name ? wanted.name : "(null)");
	assert_int_equal(found.side, wanted.side);
}

static void
an_id_is_read_as_it_was_written(void **state)
{
	static const struct target_id rows[] = {
		{ SIDE_OLD, "worker-1", "old/worker-1" },
		{ SIDE_NEW, "worker-1", "new/worker-1" },
		{ SIDE_NONE, "server-2", "node/server-2" },
		{ SIDE_NONE, "old", "node/old" },
		{ SIDE_OLD, "new/a", "old/new/a" },
		{ SIDE_NEW, "%s b", "new/%s b" },
		{ SIDE_OLD, "", "old/" },
		{ 0 },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		expect_id(target_id_make(&pool, rows[i].side, rows[i].name), rows[i]);
		expect_id(target_id_parse(&pool, rows[i].text), rows[i]);
	}
	expect_id(target_id_make(&pool, SIDE_OLD, NULL), (struct target_id){ 0 });
}

static void
odd_text_never_names_a_side(void **state)
{
	static const struct {
		const char *text;
		struct target_id id;
	} rows[] = {
		{ "", { 0 } },
		{ "old", { SIDE_NONE, "old", "node/old" } },
		{ "worker-1", { SIDE_NONE, "worker-1", "node/worker-1" } },
		{ "/", { SIDE_NONE, "", "node/" } },
		{ "/old/a", { SIDE_NONE, "old/a", "node/old/a" } },
		{ "OLD/a", { SIDE_NONE, "a", "node/a" } },
		{ "older/a", { SIDE_NONE, "a", "node/a" } },
		{ "ne/a", { SIDE_NONE, "a", "node/a" } },
	};

	for (size_t i = 0; i < COUNT(rows); i++)
		expect_id(target_id_parse(&pool, rows[i].text), rows[i].id);
}

static void
an_id_outlives_its_input(void **state)
{
	char text[] = "old/a";
	struct target_id parsed = target_id_parse(&pool, text);
	struct target_id made = target_id_make(&pool, SIDE_NEW, text + strlen("old/"));

	assert_string_equal(text, "old/a");
	memset(text, 'x', strlen(text));
	expect_id(parsed, (struct target_id){ SIDE_OLD, "a", "old/a" });
	expect_id(made, (struct target_id){ SIDE_NEW, "a", "new/a" });
}

static void
an_id_equals_only_itself(void **state)
{
	static const char *const texts[] = { NULL, "old/a", "new/a", "node/a", "old/A", "old/ab", "old/" };

	for (size_t i = 0; i < COUNT(texts); i++) {
		for (size_t k = 0; k < COUNT(texts); k++) {
			bool equal = target_id_equals(target_id_parse(&pool, texts[i]),
			                              target_id_parse(&pool, texts[k]));

			if (equal != (i == k))
				fail_msg("%s and %s are %s", str_or(texts[i], "no ID"),
				         str_or(texts[k], "no ID"), equal ? "equal" : "not equal");
		}
	}
}

static int
tear_down(void **state)
{
	pool_fini(&pool);
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_id_is_read_as_it_was_written),
		cmocka_unit_test(odd_text_never_names_a_side),
		cmocka_unit_test(an_id_outlives_its_input),
		cmocka_unit_test(an_id_equals_only_itself),
	};

	return cmocka_run_group_tests(tests, NULL, tear_down);
}
