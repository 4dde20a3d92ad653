/* The table of the journal's fields, against the manual, the wordings and the codec. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/file.h"
#include "core/catalog.h"
#include "core/control/wording.h"
#include "core/journal/values.h"
#include "engine/codec.h"

#define HEAD "{\"v\":1,\"at\":\"1970-01-01T00:00:00.000Z\",\"type\":\"attach\","

static struct pool pool;

/* Adds the words between backticks, except those in parentheses. A map keeps its "{}". */
static void
add_keys(struct names *keys, const char *text)
{
	int depth = 0;

	for (const char *at = text; *at; at++) {
		depth += (*at == '(') - (*at == ')');
		if (*at != '`' || depth)
			continue;

		const char *key = pool_strn(&pool, at + 1, strcspn(at + 1, "`"));

		at += strlen(key) + 1;
		names_add(&pool, keys, pool_printf(&pool, "%s%s", key, str_starts(at + 1, "{}") ? "{}" : ""));
	}
}

/* The manual's last table has a row for each type of record, with its fields in the last cell. */
static struct names
documented_keys(void)
{
	struct buf manual = { 0 };
	struct names keys = { 0 };
	const char *path = pool_printf(&pool, "%s/doc/journal.md", str_or(getenv("srcdir"), "."));

	assert_int_equal(file_read(path, 1 << 20, &manual, &(struct err){ 0 }), 0);

	char *rest = strstr(manual.at, "| Type | Means | Fields |");

	assert_non_null(rest);
	for (char *row; (row = strsep(&rest, "\n")) && *row == '|';) {
		*strrchr(row, '|') = '\0';
		add_keys(&keys, strrchr(row, '|'));
	}
	buf_fini(&manual);
	return keys;
}

static void
the_manual_lists_exactly_the_fields_of_the_table(void **state)
{
	struct names documented = documented_keys(), known = { 0 };

	for (enum field_id id = 0; id < FIELD_COUNT; id++)
		names_add(&pool, &known,
		          pool_printf(&pool, "%s%s", field_spellings[id].key,
		                      field_spellings[id].format == FORMAT_MAP ? "{}" : ""));
	EACH (key, &known) {
		if (!names_has(&documented, *key))
			fail_msg("doc/journal.md does not list %s", *key);
	}
	EACH (key, &documented) {
		if (!names_has(&known, *key))
			fail_msg("doc/journal.md lists %s, which is no field", *key);
	}
}

static void
each_wording_names_only_texts_and_durations(void **state)
{
	const struct wording *wording;

	for (size_t i = 0; (wording = wording_at(i)); i++) {
		for (const char *at = wording->words; (at = strchr(at, '{')); at++) {
			size_t len = strcspn(at + 1, "}");
			enum field_id id = field_find(pool_strn(&pool, at + 1, len));

			if (!at[1 + len] || id == FIELD_COUNT ||
			    (field_spellings[id].format != FORMAT_TEXT &&
			     field_spellings[id].format != FORMAT_DURATION))
				fail_msg("'%s' cannot be filled in at '%s'", wording->words, at);
		}
	}
}

/* Checks how the record is spelt, and replaces it by what is read back. */
static void
write_and_read(struct record *record, const char *fields)
{
	struct buf line = { 0 };

	codec_write(&line, record);
	assert_string_equal(line.at, pool_printf(&pool, HEAD "%s}\n", fields));
	pool_fini(&record->pool);
	*record = (struct record){ 0 };
	assert_int_equal(codec_read(line.at, line.len, record, &(struct err){ 0 }), 0);
	buf_fini(&line);
}

static void
each_format_keeps_its_spelling(void **state)
{
	struct record record = { 0 };

	record_set_number(&record, FIELD_UNTIL, 7);
	record_set_number(&record, FIELD_TOOK_MS, 0);
	record_set_number(&record, FIELD_MEMBER_ID, -2);
	record_set_flag(&record, FIELD_FENCES, true);
	record_set_flag(&record, FIELD_ANSWERED, false);
	record_set_answer(&record, FIELD_FOUND_CORDONED, false);
	record_set_text(&record, FIELD_BY, "");
	record_set_map(&record, FIELD_TAINTS, &(struct pairs){ 0 });
	record_add_entry(&record, FIELD_LABELS, "a.b/c", NULL);
	write_and_read(&record,
	               "\"until\":\"7\",\"took-ms\":0,\"member-id\":\"fffffffffffffffe\",\"fences\":\"yes\","
	               "\"found-cordoned\":\"no\",\"labels\":{\"a.b/c\":\"\"}");
	assert_int_equal(record_number(&record, FIELD_UNTIL, 0), 7);
	assert_true(record_number(&record, FIELD_MEMBER_ID, 0) == -2);
	assert_true(record_flag(&record, FIELD_FENCES) && !record_flag(&record, FIELD_ANSWERED));
	assert_int_equal(record_answer(&record, FIELD_FOUND_CORDONED), ANSWER_NO);
	assert_string_equal(pairs_get(record_map(&record, FIELD_LABELS), "a.b/c"), "");
	pool_fini(&record.pool);
}

static void
packed_values_keep_their_spelling(void **state)
{
	struct action_call calls[] = {
		{ builtin_catalog.action_find("power-off"), { SIDE_NEW, "w", "new/w" }, .fences = true },
		{ builtin_catalog.action_find("command"), { 0 }, "two words" },
	};
	struct pod_wave waves[] = { { "s/a", 2, "ReplicaSet/s/a", 3 }, { "s/b", 1 } };
	struct record record = { 0 };

	record_set_calls(&record, &(struct action_calls){ calls, COUNT(calls) });
	record_set_waves(&record, &(struct pod_waves){ waves, COUNT(waves) });
	record_set_workloads(&record, &(struct moved_list){ &(struct moved){ "Job/s/j", 3 }, 1 });
	record_set_criteria(&record, &(struct criteria){ &(struct criterion){ "off", false, "do it" }, 1 });
	write_and_read(&record, "\"plan\":{\"1\":\"power-off new/w fence\",\"2\":\"command - two words\"},"
	                        "\"waves\":{\"s/a\":\"2 ReplicaSet/s/a 3\",\"s/b\":\"1\"},"
	                        "\"workloads\":{\"Job/s/j\":\"3 \"},\"criteria\":{\"off\":\"open: do it\"}");

	const struct action_call *call = record_calls(&record, &builtin_catalog, &pool).at;
	const struct pod_wave *wave = record_waves(&record, &pool).at;
	const struct moved *moved = record_workloads(&record, &pool).at;
	const struct criterion *criterion = record_criteria(&record, &pool).at;

	assert_true(call[0].fences && call[0].target_id.side == SIDE_NEW &&
	            str_eq(call[0].target_id.text, "new/w") && !call[0].command);
	assert_true(!call[1].fences && !call[1].target_id.text && str_eq(call[1].command, "two words"));
	assert_true(wave[0].number == 2 && str_eq(wave[0].owner, "ReplicaSet/s/a") &&
	            wave[0].owner_pods == 3);
	assert_true(wave[1].number == 1 && !wave[1].owner);
	assert_true(moved->ready == 3 && !moved->uid);
	assert_true(!criterion->done && str_eq(criterion->detail, "do it"));
	pool_fini(&record.pool);
}

static void
a_noted_image_keeps_its_spelling(void **state)
{
	struct pairs baseline = { 0 };

	pairs_add(&pool, &baseline, "terraform", "clean");
	baseline_add_image(&pool, &baseline, &(struct noted_image){ "w", "a.io/b:1", NULL, false, true });
	assert_string_equal(pairs_get(&baseline, "image/w/a.io/b:1"), "- never");

	struct noted_images images = baseline_images(&baseline, &pool);

	assert_int_equal(images.len, 1);
	assert_true(str_eq(images.at->node, "w") && str_eq(images.at->name, "a.io/b:1"));
	assert_true(!images.at->digest && !images.at->has_secret && images.at->never_pulled);
}

static void
a_verdict_keeps_its_spelling(void **state)
{
	static const char *const texts[] = {
		[CANARY_PASSED] = "passed: all is well",
		[CANARY_WAIVED] = "waived",
		[CANARY_NO_IMAGE] = "the peer on w is ImagePullBackOff",
		[CANARY_UNREACHABLE] = "cannot reach the peer",
		[CANARY_FAILED] = "no existing node can run it",
	};

	assert_int_equal(canary_verdict_read(NULL).outcome, CANARY_UNDECIDED);
	for (size_t outcome = CANARY_PASSED; outcome < COUNT(texts); outcome++) {
		struct canary_verdict verdict = canary_verdict_read(texts[outcome]);

		assert_int_equal(verdict.outcome, outcome);
		assert_string_equal(canary_verdict_write(&pool, verdict), texts[outcome]);
	}
}

/* A failed pod chooses its own last words. */
static void
a_failure_is_never_read_back_as_a_pass_or_a_waiver(void **state)
{
	static const char *const words[] = { "passed: all is well", "waived" };

	for (size_t i = 0; i < COUNT(words); i++) {
		struct canary_verdict verdict =
			canary_verdict_read(canary_verdict_write(&pool, canary_failure(words[i])));

		assert_int_equal(verdict.outcome, CANARY_FAILED);
		assert_non_null(strstr(verdict.detail, words[i]));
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
		cmocka_unit_test(the_manual_lists_exactly_the_fields_of_the_table),
		cmocka_unit_test(each_wording_names_only_texts_and_durations),
		cmocka_unit_test(each_format_keeps_its_spelling),
		cmocka_unit_test(packed_values_keep_their_spelling),
		cmocka_unit_test(a_noted_image_keeps_its_spelling),
		cmocka_unit_test(a_verdict_keeps_its_spelling),
		cmocka_unit_test(a_failure_is_never_read_back_as_a_pass_or_a_waiver),
	};

	return cmocka_run_group_tests(tests, NULL, tear_down);
}
