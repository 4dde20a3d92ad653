#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/str.h"
#include "config/yaml.h"

static struct pool pool;
static struct err err;

struct sample {
	const char *name, *path;
	bool flag;
	int count;
	int64_t wait_ms;
	struct names names;
	struct pairs pairs;
};

static const struct yaml_field inner_fields[] = { { "count", yaml_int, offsetof(struct sample, count) },
	                                          { 0 } };
static const struct yaml_field sample_fields[] = {
	{ "name", yaml_text, offsetof(struct sample, name), .required = true },
	{ "path", yaml_path, offsetof(struct sample, path) },
	{ "flag", yaml_bool, offsetof(struct sample, flag) },
	{ "wait", yaml_duration, offsetof(struct sample, wait_ms) },
	{ "names", yaml_names, offsetof(struct sample, names) },
	{ "pairs", yaml_pairs, offsetof(struct sample, pairs) },
	{ "inner", .fields = inner_fields },
	{ 0 },
};

static const struct yaml *
parse(const char *text, enum yaml_mode mode)
{
	return yaml_parse(&pool, "/f", text, strlen(text), mode, &err);
}

static struct sample
read_sample(const struct yaml *root)
{
	struct sample sample = { 0 };

	if (!root || yaml_read(root, sample_fields, &sample, &err) < 0)
		fail_msg("%s", err.text);
	return sample;
}

static void
assert_refused(const char *text, const char *message)
{
	const struct yaml *root = parse(text, YAML_STRICT);
	struct sample sample = { 0 };

	if (root && yaml_read(root, sample_fields, &sample, &err) == 0)
		fail_msg("accepted: %s", text);
	assert_string_equal(err.text, message);
}

static void
values_are_read_as_people_write_them(void **state)
{
	struct sample sample =
		read_sample(parse("\xef\xbb\xbf---\r\nname: ' 1.30 '  \r\nflag: Yes\r\nwait: 1h30m\r\n"
	                          "names: one\r\npairs: {a: 010, b: }\r\n"
	                          "inner: {count: \"010\"}\r\n---\r\n",
	                          YAML_STRICT));

	assert_string_equal(sample.name, "1.30");
	assert_true(sample.flag);
	assert_int_equal(sample.wait_ms, 5400000);
	assert_int_equal(sample.count, 10);
	assert_true(names_has(&sample.names, "one"));
	assert_string_equal(pairs_get(&sample.pairs, "a"), "010");
	assert_string_equal(pairs_get(&sample.pairs, "b"), "");
	assert_null(sample.path);
}

static void
utf16_is_read_in_both_byte_orders(void **state)
{
	static const char little[] = "\xff\xfen\0a\0m\0e\0:\0 \0\xe9\0\r\0\n\0";
	static const char big[] = "\xfe\xff\0n\0a\0m\0e\0:\0 \0\xe9";

	assert_string_equal(
		read_sample(yaml_parse(&pool, "f", little, sizeof(little) - 1, YAML_STRICT, &err)).name, "é");
	assert_string_equal(read_sample(yaml_parse(&pool, "f", big, sizeof(big) - 1, YAML_STRICT, &err)).name,
	                    "é");
}

static void
paths_start_at_home_or_beside_the_file(void **state)
{
	const struct yaml *root = yaml_parse(&pool, "/usr/../etc/f", "a", 1, YAML_STRICT, &err);

	setenv("HOME", "/home/zoë", 1);
	assert_string_equal(yaml_resolve(root, "~/.ssh/id", &err), "/home/zoë/.ssh/id");
	assert_string_equal(yaml_resolve(root, "./keys/clé", &err), "/etc/keys/clé");
	assert_string_equal(yaml_resolve(root, "/ca.pem", &err), "/ca.pem");
	assert_null(yaml_resolve(root, "~no-such-user/id", &err));
	assert_string_equal(err.text, "/usr/../etc/f:1: no home directory is known for '~no-such-user'");
}

static void
aliases_and_merges_are_resolved(void **state)
{
	const struct yaml *root = parse("a: &x {p: 1, q: 1}\n"
	                                "b: *x\n"
	                                "c: &x {p: 2, q: 2, r: 2}\n"
	                                "d: {<<: [{q: 3}, *x], p: 4}\n",
	                                YAML_STRICT);
	const struct yaml *merged = yaml_get(root, "d");

	assert_string_equal(yaml_get_text(yaml_get(root, "b"), "p"), "1");
	assert_int_equal(yaml_get(root, "b")->line, 2);
	assert_int_equal(merged->items.len, 3);
	assert_string_equal(yaml_get_text(merged, "p"), "4");
	assert_string_equal(yaml_get_text(merged, "q"), "3");
	assert_string_equal(yaml_get_text(merged, "r"), "2");
}

static void
lenient_mode_takes_other_tools_files(void **state)
{
	struct sample sample =
		read_sample(parse("name: a\nname: !x b\npath: ''\nextra: 1\n---\n[", YAML_LENIENT));

	assert_string_equal(sample.name, "b");
	assert_null(sample.path);
}

static void
mistakes_are_named_with_their_line(void **state)
{
	static const struct pair cases[] = {
		{ "", "/f:1: missing key 'name'" },
		{ "- a", "/f:1: expected a mapping of keys to values" },
		{ "name: a\nnmae: b", "/f:2: unknown key 'nmae'; did you mean 'name'?" },
		{ "name: a\ninner:\n  cuont: 1", "/f:3: unknown key 'cuont'; did you mean 'count'?" },
		{ "\"fl\\eag\": 1", "/f:1: unknown key 'fl?ag'; did you mean 'flag'?" },
		{ "{name:hunter2}", "/f:1: 'name' must be followed by a colon and a space" },
		{ "name: a\n\nname: b", "/f:3: duplicate key 'name', first on line 1" },
		{ "name: a\npath:", "/f:2: 'path' has no value" },
		{ "name:\xc2\xa0x\nflag: no",
		  "/f:1: not valid YAML: replace the no-break space with a plain one" },
		{ "a:\n  b:\u00a0c\n", "/f:2: not valid YAML: replace the no-break space with a plain one" },
		{ "a:\n\u00a0\u00a0b: c\n",
		  "/f:2: not valid YAML: replace the no-break space with a plain one" },
		{ "name: [a]", "/f:1: 'name' must be a single value" },
		{ "name: ' '", "/f:1: 'name' must be text that is not empty" },
		{ "name: a\nflag: 2", "/f:2: 'flag' must be true or false" },
		{ "name: a\nwait: 90",
		  "/f:2: 'wait' must be a duration above zero, with its unit, such as 90s, 10m or 1h30m" },
		{ "name: a\ninner: {count: 99999999999}", "/f:2: 'count' must be a whole number" },
		{ "name: a\nnames:\n- [b]", "/f:3: expected a single value" },
		{ "name: a\n---\nname: b", "/f:3: a second document; the file must hold one" },
		{ "name: \"a\\0b\"", "/f:1: text may not hold a NUL character" },
		{ "name: ! grep x", "/f:1: tags are not supported; quote a value that starts with !" },
		{ "name: !!binary YQ==", "/f:1: tags are not supported; quote a value that starts with !" },
		{ "name: *hunter2", "/f:1: an alias of no earlier anchor; quote a value that starts with *" },
		{ "name: &a [*a]", "/f:1: an alias of no earlier anchor; quote a value that starts with *" },
		{ "name: {{ node }}", "/f:1: a key must be text; quote a value that starts with {" },
		{ "<<: a", "/f:1: '<<' must be a mapping or a list of mappings" },
		{ "inner:\n\tcount: 1", "/f:2: not valid YAML: indent with spaces, not tabs, and quote a "
		                        "value that starts with @, % or `" },
		{ "name: 'a\n\n", "/f:3: not valid YAML: found unexpected end of stream while scanning a "
		                  "quoted scalar from line 1" },
		{ "name: a\n# caf\xe9 au lait\n",
		  "/f:2: invalid trailing UTF-8 octet; save the file as UTF-8 text" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_refused(cases[i].key, cases[i].value);
	assert_null(yaml_load(&pool, "/no/such/file", YAML_STRICT, &err));
	assert_string_equal(err.text, "/no/such/file: No such file or directory");
	assert_null(yaml_load(&pool, "/", YAML_STRICT, &err));
	assert_string_equal(err.text, "/: Is a directory");
}

/* `first`, then a printf for each `i` from 1. */
#define REPEAT(first, count, ...)                                                                            \
	({                                                                                                   \
		struct buf lines = { 0 };                                                                    \
		buf_puts(&lines, first);                                                                     \
		for (int i = 1; i <= (count); i++)                                                           \
			buf_printf(&lines, __VA_ARGS__);                                                     \
		const char *whole = pool_str(&pool, lines.at);                                               \
		buf_fini(&lines);                                                                            \
		whole;                                                                                       \
	})

static void
limits_are_enforced(void **state)
{
	assert_refused(REPEAT("", 100000, "["), "/f:1: nested more than 64 deep");
	assert_refused(REPEAT("- &a0 x\n", 100, "- &a%d [*a%d]\n", i, i - 1),
	               "/f:64: nested more than 64 deep");
	assert_refused(REPEAT("- &a0 x\n", 40, "- &a%d [*a%d, *a%d]\n", i, i - 1, i - 1),
	               "/f:17: more than 200000 values or 16 MiB, with aliases expanded");
	assert_refused(REPEAT("", 1001, "k%d: v\n", i), "/f:1001: more than 1000 keys in one mapping");
	assert_refused(REPEAT("", 1001, "- &a%d v\n", i), "/f:1001: more than 1000 anchors");
	assert_null(yaml_load(&pool, "/dev/zero", YAML_STRICT, &err));
	assert_string_equal(err.text, "/dev/zero: larger than 16.0 MiB");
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
		cmocka_unit_test(values_are_read_as_people_write_them),
		cmocka_unit_test(utf16_is_read_in_both_byte_orders),
		cmocka_unit_test(paths_start_at_home_or_beside_the_file),
		cmocka_unit_test(aliases_and_merges_are_resolved),
		cmocka_unit_test(lenient_mode_takes_other_tools_files),
		cmocka_unit_test(mistakes_are_named_with_their_line),
		cmocka_unit_test(limits_are_enforced),
	};

	return cmocka_run_group_tests(tests, NULL, tear_down);
}
