#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/mman.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/err.h"
#include "base/file.h"
#include "base/index.h"
#include "base/ip.h"
#include "base/str.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"

#define REFUSED INT64_MIN

struct parse_case {
	const char *text;
	int64_t value;
};

static void
assert_parses(bool (*parse)(const char *, int64_t *), const struct parse_case *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int64_t value;

		if (!parse(cases[i].text, &value))
			value = REFUSED;
		if (value != cases[i].value)
			fail_msg("'%s' gives %lld, not %lld", cases[i].text, (long long)value,
			         (long long)cases[i].value);
	}
}

static void
pool_gives_zeroed_aligned_memory_that_stays(void **state)
{
	struct pool pool = { 0 };
	const char *first = pool_printf(&pool, "%s-%d", "worker", 4);

	for (size_t size = 1; size < 200000; size = size * 3 + 1) {
		char *memory = pool_alloc(&pool, size);

		assert_int_equal((uintptr_t)memory % 8, 0);
		assert_int_equal(memory[0] | memory[size - 1], 0);
		memset(memory, 0xff, size);
		assert_string_equal(pool_strn(&pool, "abc", 2), "ab");
	}
	assert_string_equal(first, "worker-4");
	assert_null(pool_str(&pool, NULL));
	pool_fini(&pool);
	assert_null(pool.chunks);
}

static void
arrays_grow_and_keep_their_order(void **state)
{
	struct pool pool = { 0 };
	VEC(int) vec = { 0 };
	LIST(int) list = { 0 };
	int expected = 0;

	for (int i = 0; i < 100; i++) {
		*vec_add(&vec) += i;
		*list_add(&pool, &list) += i;
	}
	EACH (item, &list)
		assert_int_equal(*item, expected++);
	assert_int_equal(expected, 100);
	vec_remove(&vec, 99);
	vec_remove(&vec, 0);
	assert_int_equal(vec.len, 98);
	assert_memory_equal(vec.at, list.at + 1, 98 * sizeof(int));
	assert_int_equal(*vec_add(&vec), 0);
	vec_fini(&vec);
	pool_fini(&pool);
}

static void
pairs_repeat_keys_and_copies_outlive_their_source(void **state)
{
	struct pool first = { 0 }, second = { 0 };
	struct pairs pairs = { 0 };
	struct names names = { 0 };

	pairs_add(&first, &pairs, "san", "a");
	pairs_add(&first, &pairs, "san", "b");
	pairs_add(&first, &pairs, "absent", NULL);
	pairs_set(&first, &pairs, "san", "c");
	pairs_set(&first, &pairs, "cni", "canal");
	names_add(&first, &names, "worker-1");
	pairs = pairs_copy(&second, &pairs);
	names = names_copy(&second, &names);
	pool_fini(&first);
	assert_int_equal(pairs.len, 3);
	assert_string_equal(pairs_get(&pairs, "san"), "c");
	assert_string_equal(pairs.at[1].value, "b");
	assert_null(pairs_get(&pairs, "absent"));
	assert_true(names_has(&names, "worker-1"));
	assert_false(names_has(&names, NULL));
	pool_fini(&second);
}

static void
index_finds_every_position_in_order(void **state)
{
	struct pool pool = { 0 };
	struct index index = { 0 };

	assert_int_equal(index_find(&index, "key0").len, 0);
	index_add(&pool, &index, NULL, 0);
	for (size_t i = 0; i < 3000; i++)
		index_add(&pool, &index, pool_printf(&pool, "key%zu", i % 1000), i);
	for (size_t i = 0; i < 1000; i++) {
		struct positions found = index_find(&index, pool_printf(&pool, "key%zu", i));

		assert_int_equal(found.len, 3);
		assert_memory_equal(found.at, ((size_t[]){ i, i + 1000, i + 2000 }), 3 * sizeof(size_t));
	}
	assert_int_equal(index_find(&index, "key1000").len, 0);
	assert_int_equal(index_find(&index, NULL).len, 0);
	pool_fini(&pool);
}

static void
indexed_lists_hold_each_key_once(void **state)
{
	struct pool pool = { 0 };
	struct names names = { 0 };
	struct pairs pairs = { 0 };
	struct index of_names = { 0 };

	index_add_name(&pool, &of_names, &names, "a");
	index_add_name(&pool, &of_names, &names, NULL);
	index_add_name(&pool, &of_names, &names, "a");
	assert_int_equal(names.len, 1);
	pairs_add(&pool, &pairs, "a", "1");

	struct index of_pairs = index_of_pairs(&pool, &pairs);

	index_set_pair(&pool, &of_pairs, &pairs, "b", "2");
	index_set_pair(&pool, &of_pairs, &pairs, "a", "3");
	index_set_pair(&pool, &of_pairs, &pairs, "c", NULL);
	assert_int_equal(pairs.len, 2);
	assert_string_equal(index_get_pair(&of_pairs, &pairs, "a"), "3");
	assert_string_equal(index_get_pair(&of_pairs, &pairs, "b"), "2");
	assert_null(index_get_pair(&of_pairs, &pairs, "c"));
	pool_fini(&pool);
}

static void
null_equals_nothing(void **state)
{
	assert_false(str_eq(NULL, NULL));
	assert_false(str_eq_nocase(NULL, NULL));
	assert_false(str_starts(NULL, ""));
	assert_false(str_ends(NULL, ""));
	assert_false(str_ends("a", "aa"));
	assert_true(str_ends("a.yaml", ".yaml"));
	assert_string_equal(str_or("", "other"), "other");
}

static void
trim_cuts_all_white_space(void **state)
{
	char text[] = "\f\v \t a b\r\n\f", blank[] = " \n";

	assert_string_equal(str_trim(text), "a b");
	assert_string_equal(str_trim(blank), "");
}

static void
nearest_finds_the_word_meant(void **state)
{
	const char *words[] = { "ip",          "os",   "vm",      "name", "dead", "identity-file",
		                "known-hosts", "user", "password" };
	const struct names known = { words, COUNT(words) }, none = { 0 };

	assert_string_equal(str_nearest("nmae", &known), "name");
	assert_string_equal(str_nearest("IdentityFile", &known), "identity-file");
	assert_string_equal(str_nearest("known_hosts", &known), "known-hosts");
	assert_string_equal(str_nearest("pass", &known), "password");
	assert_string_equal(str_nearest("so", &known), "os");
	assert_null(str_nearest("name", &none));
}

static void
hash_tells_where_strings_end(void **state)
{
	assert_int_not_equal(str_hash(str_hash(0, "ab"), "c"), str_hash(str_hash(0, "a"), "bc"));
	assert_int_equal(str_hash(0, NULL), str_hash(0, ""));
}

static void
fixed_text_is_cut_between_characters(void **state)
{
	char text[6];

	str_set(text, "abcd%s", "é");
	assert_string_equal(text, "abcd");
	str_set(text, "abc%sx", "é");
	assert_string_equal(text, "abcé");
	str_set(text, "ab");
	str_append(text, "cdefg");
	str_append(text, "h");
	assert_string_equal(text, "abcde");
}

static void
buffers_hold_bytes_and_shell_words(void **state)
{
	struct buf buf = { 0 };

	assert_string_equal(buf_text(&buf), "");
	buf_drop(&buf, 0);
	buf_printf(&buf, "%300s", "");
	buf_shell_word(&buf, "/dc1/vm-1");
	buf_shell_word(&buf, "");
	buf_shell_word(&buf, "it's $(x)");
	buf_drop(&buf, 300);
	assert_string_equal(buf_text(&buf), "/dc1/vm-1'''it'\\''s $(x)'");
	buf_fini(&buf);
}

static void
errors_take_context(void **state)
{
	struct err err;

	assert_int_equal(err_set(&err, "timed out"), -1);
	err_set(&err, "evict %s: %s", "shop/db-0", err.text);
	assert_int_equal(err_wrap(&err, "drain %s", "worker-3"), -1);
	assert_string_equal(err.text, "drain worker-3: evict shop/db-0: timed out");
}

static void
assert_cleaned(const char *text, const char *expected)
{
	char *copy = xstrdup(text);

	assert_string_equal(text_clean(copy), expected);
	free(copy);
}

static void
remote_text_stays_text(void **state)
{
	assert_cleaned("a\033]52;c;x\a\tb\r\n", "a?]52;c;x? b  ");
	assert_cleaned("naïve 日本 \xf0\x9f\x98\x80", "naïve 日本 \xf0\x9f\x98\x80");
	assert_cleaned("\xc2\x9b|\x7f|\xe2\x80\xae|\xe2\x80\xac", "?|?|?|?");
	assert_cleaned("\xc0\xaf|\xed\xa0\x80|\xff|\xe2\x82", "??|???|?|??");
}

static void
secrets_are_masked(void **state)
{
	text_hide("hunter2");
	text_hide("hunter2-longer");
	text_hide("tiny");
	assert_cleaned("a hunter2-longer hunter2 tiny", "a ****** ****** tiny");
	assert_cleaned("u:hunter2@h, hunter2. /hunter2/", "u:******@h, ******. /******/");
	assert_cleaned("hunter2-01 old/db.hunter2 hunter2.example",
	               "hunter2-01 old/db.hunter2 hunter2.example");
	assert_cleaned("-phunter2 %20hunter2 \\nhunter2", "-p****** %20****** \\n******");
	text_hide("Hunter3");
	text_hide("abcdef.0123456789abcdef");
	assert_cleaned("xHunter3-01 xabcdef.0123456789abcdefx", "x******-01 x******x");
	assert_cleaned(
		"token K100123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef::server:x bad",
		"token ****** bad");
	assert_cleaned("-----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY----- next",
	               "-----BEGIN EC ****** next");
	assert_cleaned("-----BEGIN PRIVATE KEY-----\nMHcC", "-----BEGIN ******");
}

static void
durations(void **state)
{
	static const struct parse_case cases[] = {
		{ "90s", 90000 },    { "1h30m", 5400000 }, { "1h 30m", 5400000 },
		{ "1.5h", 5400000 }, { "250ms", 250 },     { "2d", 172800000 },
		{ "", REFUSED },     { "10", REFUSED },    { "-1s", REFUSED },
		{ "5min", REFUSED }, { ".s", REFUSED },    { "999999999999999d", REFUSED },
	};

	assert_parses(units_parse_duration, cases, COUNT(cases));
	assert_string_equal(units_duration(-5).text, "0s");
	assert_string_equal(units_duration(450).text, "0.4s");
	assert_string_equal(units_duration(59999).text, "59s");
	assert_string_equal(units_duration(65000).text, "1m05s");
	assert_string_equal(units_duration(MINUTES(6)).text, "6m");
	assert_string_equal(units_duration(MINUTES(130)).text, "2h10m");
	assert_string_equal(units_duration(MINUTES(72 * 60)).text, "3d");
}

static void
times(void **state)
{
	static const struct parse_case cases[] = {
		{ "2024-02-29T12:00:00Z", 1709208000000 },
		{ "2024-02-29T12:00:00.123456Z", 1709208000123 },
		{ "2024-02-29T17:30:00+05:30", 1709208000000 },
		{ "2024-02-29 04:00:00.007-08:00", 1709208000007 },
		{ "2024-02-29T12:00:00", REFUSED },
		{ "2024-02-29", REFUSED },
		{ "2023-02-29T12:00:00Z", REFUSED },
		{ "24-02-28T12:00:00Z", REFUSED },
		{ "2024-13-01T12:00:00Z", REFUSED },
		{ "2024-02-29T14:30:00+0230", 1709208000000 },
		{ "2024-02-29T12:00:00+230", REFUSED },
		{ "2024-02-29T12:00:00Zx", REFUSED },
		{ "2024-02-29T12:00Z", 1709208000000 },
		{ "2024-02-29 13:00+01", 1709208000000 },
		{ "2024-02-29 12:00 UTC", 1709208000000 },
		{ "2024-02-29 08:30:00 -0330", 1709208000000 },
		{ "2024-02-29 12:00", REFUSED },
		{ "2024-02-29 12:00 CET", REFUSED },
		{ "2024-02-29 12:00 UTC+1", REFUSED },
		{ "2024-02-29T12:00.5Z", REFUSED },
		{ "2024-02-29T12:00+25:00", REFUSED },
	};

	assert_parses(units_parse_time, cases, COUNT(cases));
	assert_string_equal(units_time(1709208000007).text, "2024-02-29T12:00:00.007Z");
	assert_string_equal(units_time(-1).text, "1969-12-31T23:59:59.999Z");
}

static void
quantities(void **state)
{
	static const struct parse_case cases[] = {
		{ "100m", 100 },
		{ "0.1", 100 },
		{ "+2", 2000 },
		{ "1.5Gi", 1610612736000 },
		{ "1e3", 1000000 },
		{ "1E-3", 1 },
		{ "1n", 1 },
		{ "0", 0 },
		{ "8Ei", INT64_MAX },
		{ "1E", INT64_MAX },
		{ "", REFUSED },
		{ "1GB", REFUSED },
		{ "-1", REFUSED },
		{ "1e", REFUSED },
		{ "1e 3", REFUSED },
		{ "1e+", REFUSED },
		{ "64Ti", 70368744177664000 },
	};

	assert_parses(units_parse_quantity, cases, COUNT(cases));
	assert_string_equal(units_bytes(1023).text, "1023 B");
	assert_string_equal(units_bytes(1536).text, "1.5 KiB");
	assert_string_equal(units_bytes(24 << 20).text, "24.0 MiB");
}

static void
versions(void **state)
{
	struct version older, newer;

	assert_true(units_parse_version("v1.9.14+rke2r1", &older));
	assert_true(units_parse_version("1.34", &newer));
	assert_int_equal(older.patch, 14);
	assert_true(units_compare_versions(older, newer) < 0);
	assert_int_equal(units_compare_versions(newer, (struct version){ 1, 34, 0 }), 0);
	assert_false(units_parse_version("v1", &newer));
	assert_false(units_parse_version(NULL, &newer));
}

static void
assert_text(const char *input, const char *actual, const char *expected)
{
	if (actual != expected && !str_eq(actual, expected))
		fail_msg("'%s' gives '%s', not '%s'", input ? input : "NULL", actual ? actual : "NULL",
		         expected ? expected : "NULL");
}

static void
addresses_have_one_spelling(void **state)
{
	static const struct {
		const char *text, *canonical;
		size_t size;
	} cases[] = {
		{ "192.0.2.7", "192.0.2.7", 4 },
		{ "192.0.2.7/24", "192.0.2.7", 0 },
		{ "2001:DB8:0:0::7", "2001:db8::7", 16 },
		{ "fe80::1%eth0", "fe80::1", 0 },
		{ "::ffff:192.0.2.7", "::ffff:192.0.2.7", 16 },
		{ "[2001:db8::7]", NULL, 0 },
		{ " 192.0.2.7", NULL, 0 },
		{ "192.0.2", NULL, 0 },
		{ "192.0.2.7:22", NULL, 0 },
		{ "", NULL, 0 },
		{ NULL, NULL, 0 },
	};
	struct pool pool = { 0 };

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_text(cases[i].text, ip_canonical(&pool, cases[i].text), cases[i].canonical);
		assert_int_equal(ip_parse(cases[i].text).size, cases[i].size);
	}
	pool_fini(&pool);
}

static void
addresses_are_compared_by_value(void **state)
{
	static const struct {
		const char *address, *other;
		bool equal, is_range, in_range;
	} cases[] = {
		{ "192.0.2.7", "192.0.2.7", .equal = true },
		{ "2001:db8::7", " 2001:DB8:0::7 ", .equal = true },
		{ "192.0.2.7", "192.0.2.7/32", true, true, true },
		{ "192.0.2.77/8", "192.0.2.70/27", false, true, true },
		{ "192.0.2.96", "192.0.2.70/27", .is_range = true },
		{ "192.0.2.7", "0.0.0.0/0", false, true, true },
		{ "192.0.2.7", "::/0", .is_range = true },
		{ "2001:db8::7", "2001:db8::/128", .is_range = true },
		{ "192.0.2.9", "192.0.2.7 - 192.0.2.9", false, true, true },
		{ "192.0.2.6", "192.0.2.7-192.0.2.9", .is_range = true },
		{ "192.0.2.8", "192.0.2.9-192.0.2.7" },
		{ "192.0.2.8", "192.0.2.7-192.0.2.9/24" },
		{ "192.0.2.8", "192.0.2.7-2001:db8::7" },
		{ "192.0.2.8", "192.0.2.0/33" },
		{ "192.0.2.8", "192.0.2.0/" },
		{ "192.0.2.8", "192.0.2.0/24x" },
		{ "fe80::1%eth0", "fe80::1" },
		{ "worker", "worker" },
		{ NULL, "192.0.2.0/24", .is_range = true },
		{ NULL, NULL },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *address = cases[i].address, *other = cases[i].other;

		if (ip_equals(address, other) != cases[i].equal || ip_is_range(other) != cases[i].is_range ||
		    ip_in_range(address, other) != cases[i].in_range)
			fail_msg("'%s' against '%s'", str_or(address, "NULL"), str_or(other, "NULL"));
	}
}

static void
urls_are_split_around_their_host(void **state)
{
	static const struct {
		const char *text, *scheme, *host, *rest;
	} cases[] = {
		{ "https://cp-1:9345/v1", "https", "cp-1", ":9345/v1" },
		{ "https://192.0.2.7/", "https", "192.0.2.7", "/" },
		{ "https://[2001:db8::7]:2380", "https", "2001:db8::7", ":2380" },
		{ "https://[fe80::1%25eth0]", "https", "fe80::1%25eth0", "" },
		{ "https://[2001:db8::7", "https", "2001:db8::7", NULL },
		{ "https://", "https", "", "" },
		{ "cp-1:2380", NULL, "cp-1", ":2380" },
		{ "[2001:db8::7]", NULL, "2001:db8::7", "" },
		{ NULL, NULL, "", "" },
	};
	struct pool pool = { 0 };

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *text = cases[i].text;
		struct url url = url_split(&pool, text, ":/");

		assert_text(text, url.scheme, cases[i].scheme);
		assert_text(text, url.host, cases[i].host);
		assert_text(text, url.rest, cases[i].rest);
		assert_text(text, url_host(&pool, text), cases[i].scheme ? cases[i].host : "");
	}
	assert_string_equal(url_split(&pool, "http://shop?page=1", ":/?").rest, "?page=1");
	assert_string_equal(url_bracket(&pool, "2001:db8::7"), "[2001:db8::7]");
	assert_string_equal(url_bracket(&pool, "192.0.2.7"), "192.0.2.7");
	pool_fini(&pool);
}

static void
base64_keeps_every_byte(void **state)
{
	static const struct {
		const char *bytes;
		size_t len;
		const char *text;
	} cases[] = {
		{ "", 0, "" },
		{ "f", 1, "Zg==" },
		{ "fo", 2, "Zm8=" },
		{ "foo", 3, "Zm9v" },
		{ "\0\xff\xfe\0", 4, "AP/+AA==" },
	};
	struct pool pool = { 0 };
	unsigned char bytes[6];

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_string_equal(encoding_base64_bytes(&pool, cases[i].bytes, cases[i].len),
		                    cases[i].text);
		assert_int_equal(encoding_unbase64_bytes(bytes, cases[i].text, strlen(cases[i].text)),
		                 cases[i].len);
		assert_memory_equal(bytes, cases[i].bytes, cases[i].len);
	}
	assert_int_equal(encoding_unbase64_bytes(bytes, "Zm\n9vZg=", 8), -1);
	pool_fini(&pool);
}

static void
base64_text_may_be_wrapped(void **state)
{
	static const struct pair cases[] = {
		{ "Zm9vYg==", "foob" }, { " Zm9v\r\nYm\tE=\n", "fooba" }, { "", "" }, { "Zm9vYg", NULL },
		{ "Zm!v", NULL },
	};
	struct pool pool = { 0 };

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_text(cases[i].key, encoding_unbase64(&pool, cases[i].key), cases[i].value);
	pool_fini(&pool);
}

static void
text_files_are_read_as_utf8(void **state)
{
#define BYTES(text) text, sizeof(text) - 1
	static const struct {
		const char *bytes;
		size_t len;
		const char *text, *error;
	} cases[] = {
		{ BYTES(""), "" },
		{ BYTES("é\r\n"), "é\r\n" },
		{ BYTES("\xef\xbb\xbfé"), "é" },
		{ BYTES("\xff\xfe"), "" },
		{ BYTES("\xff\xfek\0\xe9\0\xac\x20\x34\xd8\x1e\xdd\r\0\n\0"), "ké€𝄞\r\n" },
		{ BYTES("\xfe\xff\0k\0\xe9\x20\xac\xd8\x34\xdd\x1e"), "ké€𝄞" },
		{ BYTES("\xff\xfek\0\n\0e"), .error = ":2: its UTF-16 is damaged or cut short" },
		{ BYTES("\xff\xfe\x1e\xddk\0"), .error = "its UTF-16 is damaged or cut short" },
		{ BYTES("k\0e\0y\0"), .error = "it holds a zero byte" },
		{ BYTES("\xff\xfe\0\0k\0\0\0"), .error = "it holds a zero byte" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		int fd = memfd_create("text", 0);
		struct buf text = { 0 };
		struct err err = { 0 };
		char path[40];

		str_set(path, "/proc/self/fd/%d", fd);
		assert_int_equal(file_write_all(fd, cases[i].bytes, cases[i].len), 0);
		buf_puts(&text, ">");
		assert_int_equal(file_read(path, 64, &text, &err) < 0, cases[i].error != NULL);
		if (cases[i].error)
			assert_true(str_starts(err.text, path) && strstr(err.text, cases[i].error));
		else
			assert_string_equal(text.at + 1, cases[i].text);
		buf_fini(&text);
		close(fd);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pool_gives_zeroed_aligned_memory_that_stays),
		cmocka_unit_test(arrays_grow_and_keep_their_order),
		cmocka_unit_test(pairs_repeat_keys_and_copies_outlive_their_source),
		cmocka_unit_test(index_finds_every_position_in_order),
		cmocka_unit_test(indexed_lists_hold_each_key_once),
		cmocka_unit_test(null_equals_nothing),
		cmocka_unit_test(trim_cuts_all_white_space),
		cmocka_unit_test(nearest_finds_the_word_meant),
		cmocka_unit_test(hash_tells_where_strings_end),
		cmocka_unit_test(fixed_text_is_cut_between_characters),
		cmocka_unit_test(buffers_hold_bytes_and_shell_words),
		cmocka_unit_test(errors_take_context),
		cmocka_unit_test(remote_text_stays_text),
		cmocka_unit_test(secrets_are_masked),
		cmocka_unit_test(durations),
		cmocka_unit_test(times),
		cmocka_unit_test(quantities),
		cmocka_unit_test(versions),
		cmocka_unit_test(addresses_have_one_spelling),
		cmocka_unit_test(addresses_are_compared_by_value),
		cmocka_unit_test(urls_are_split_around_their_host),
		cmocka_unit_test(base64_keeps_every_byte),
		cmocka_unit_test(base64_text_may_be_wrapped),
		cmocka_unit_test(text_files_are_read_as_utf8),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
