#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/file.h"
#include "engine/codec.h"
#include "engine/journal.h"

#define NOTE(text) "{\"v\":1,\"at\":\"2026-06-14T02:00:00.000Z\",\"type\":\"note\",\"text\":\"" text "\"}\n"

static char path[] = "/tmp/pitwall-journal.XXXXXX";
static struct journal journal;
static struct buf seen;
static struct err err;

static void
write_again(void *arg, const struct record *record)
{
	codec_write(&seen, record);
}

static int
open_with(const char *bytes, size_t len)
{
	FILE *file = fopen(path, "w");

	assert_true(file && fwrite(bytes, 1, len, file) == len && fclose(file) == 0);
	journal_fini(&journal);
	journal_init(&journal, path);
	buf_fini(&seen);
	return journal_read(&journal, write_again, NULL, &err);
}

#define OPEN(literal) open_with(literal, sizeof(literal) - 1)

static int
append(const char *lines)
{
	return journal_append(&journal, &(struct buf){ (char *)lines, strlen(lines) }, &err);
}

static void
assert_file(const char *expected)
{
	struct buf bytes = { 0 };

	assert_int_equal(file_read_bytes(path, 1 << 20, &bytes, &err), 0);
	assert_string_equal(buf_text(&bytes), expected);
	buf_fini(&bytes);
}

static void
a_line_torn_anywhere_loses_nothing_before_it(void **state)
{
	static const char both[] = NOTE("one") NOTE("two");

	for (size_t len = strlen(NOTE("one")); len < strlen(both); len++) {
		assert_int_equal(open_with(both, len), 0);
		assert_string_equal(seen.at, NOTE("one"));
		assert_int_equal(append(NOTE("3")), 0);
		assert_file(NOTE("one") NOTE("3"));
	}
	assert_int_equal(OPEN(NOTE("one") "\0\0\0\0\"two\"}\n"), 0);
	assert_string_equal(seen.at, NOTE("one"));
}

static void
damage_is_named_by_its_line(void **state)
{
	static const struct pair cases[] = {
		{ NOTE("one") "{oops}\n" NOTE("two"), ":2: not JSON" },
		{ NOTE("one") "[]\n", ":2: not a record" },
		{ "{\"v\":2,\"at\":\"2026-06-14T02:00:00Z\"}\n",
		  ":1: written in format 2 by a newer pitwall" },
		{ "{\"v\":1,\"at\":\"2026-06-14T02:00:00Z\",\"type\":\"x\"}\n",
		  ":1: unknown type of record 'x'" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_not_equal(open_with(cases[i].key, strlen(cases[i].key)), 0);
		assert_non_null(strstr(err.text, cases[i].value));
		assert_file(cases[i].key);
	}
	assert_int_not_equal(OPEN(NOTE("one") "\0\0\0\0\"two\"}\n" NOTE("six")), 0);
	assert_non_null(strstr(err.text, ":2: zero bytes, with records after them"));
}

static void
a_write_that_does_not_fit_leaves_none_of_itself(void **state)
{
	struct rlimit limit;

	assert_int_equal(OPEN(NOTE("one")), 0);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 2 * strlen(NOTE("one")) + 9, limit.rlim_max });

	int status = append(NOTE("two") NOTE("six"));

	setrlimit(RLIMIT_FSIZE, &limit);
	assert_int_not_equal(status, 0);
	assert_non_null(strstr(err.text, "cannot write the journal"));
	assert_file(NOTE("one"));
	assert_int_equal(append(NOTE("two")), 0);
	assert_file(NOTE("one") NOTE("two"));
}

static void
one_writes_and_others_follow(void **state)
{
	struct journal other;

	assert_int_equal(OPEN(""), 0);
	assert_int_equal(append(NOTE("one")), 0);
	journal_init(&other, path);
	assert_int_equal(journal_lock(&other, &err), 1);
	assert_int_equal(journal_read(&other, write_again, NULL, &err), 0);
	assert_int_equal(append(NOTE("two")), 0);
	assert_int_equal(journal_read(&other, write_again, NULL, &err), 0);
	assert_string_equal(seen.at, NOTE("one") NOTE("two"));
	journal_unlock(&journal);
	assert_int_equal(journal_lock(&other, &err), 0);
	journal_fini(&other);
}

static void
put(const char *text)
{
	FILE *file = fopen(path, "w");

	assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void
a_journal_that_is_removed_or_cut_is_written_again(void **state)
{
	struct journal follower;
	char aside[PATH_MAX];

	assert_int_equal(OPEN(NOTE("one")), 0);
	assert_int_equal(append(NOTE("two")), 0);
	journal_init(&follower, path);
	assert_int_equal(journal_read(&follower, write_again, NULL, &err), 0);
	assert_true(journal_is_in_place(&journal) && !journal.rewritten);

	unlink(path);
	assert_false(journal_is_in_place(&journal));
	assert_int_equal(append(NOTE("3")), 0);
	assert_file(NOTE("one") NOTE("two") NOTE("3"));
	assert_true(journal.rewritten && journal_is_taken(path));
	assert_int_equal(journal_read(&follower, write_again, NULL, &err), 0);
	assert_true(str_ends(seen.at, NOTE("two") NOTE("3")));
	journal_fini(&follower);

	put("");
	assert_int_equal(append(NOTE("4")), 0);
	assert_file(NOTE("one") NOTE("two") NOTE("3") NOTE("4"));

	unlink(path);
	put(NOTE("a colleague's"));
	assert_int_equal(append(NOTE("5")), 0);
	assert_file(NOTE("one") NOTE("two") NOTE("3") NOTE("4") NOTE("5"));
	str_set(aside, "%s.replaced", path);
	assert_int_equal(unlink(aside), 0);
}

static void
a_longer_journal_in_its_place_is_left_alone(void **state)
{
	assert_int_equal(OPEN(""), 0);
	assert_int_equal(append(NOTE("one")), 0);
	put(NOTE("one") NOTE("from a copy"));
	assert_int_not_equal(append(NOTE("two")), 0);
	assert_file(NOTE("one") NOTE("from a copy"));
}

static void
a_real_journal_is_read_whole(void **state)
{
	struct buf sample = { 0 };
	char source[PATH_MAX];

	str_set(source, "%s/tests/journals/format-1.jsonl", str_or(getenv("srcdir"), "."));
	assert_int_equal(file_read_bytes(source, 1 << 20, &sample, &err), 0);
	assert_int_equal(open_with(sample.at, sample.len), 0);
	assert_string_equal(seen.at, sample.at);
	buf_fini(&sample);
}

static int
set_up(void **state)
{
	signal(SIGXFSZ, SIG_IGN);
	journal_init(&journal, path);
	return close(mkstemp(path));
}

static int
tear_down(void **state)
{
	journal_fini(&journal);
	buf_fini(&seen);
	return unlink(path);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_torn_anywhere_loses_nothing_before_it),
		cmocka_unit_test(damage_is_named_by_its_line),
		cmocka_unit_test(a_write_that_does_not_fit_leaves_none_of_itself),
		cmocka_unit_test(one_writes_and_others_follow),
		cmocka_unit_test(a_journal_that_is_removed_or_cut_is_written_again),
		cmocka_unit_test(a_longer_journal_in_its_place_is_left_alone),
		cmocka_unit_test(a_real_journal_is_read_whole),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
