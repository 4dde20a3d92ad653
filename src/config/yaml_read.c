/* From a tree to typed values. */
#include "config/yaml.h"

#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "base/str.h"
#include "base/text.h"
#include "base/units.h"

static const struct yaml *
find(const struct yaml *map, const char *key)
{
	if (!map)
		return NULL;
	EACH (item, &map->items) {
		if (str_eq(item->key, key))
			return item;
	}
	return NULL;
}

const struct yaml *
yaml_get(const struct yaml *map, const char *key)
{
	const struct yaml *node = find(map, key);

	return node && node->kind != YAML_NULL ? node : NULL;
}

const char *
yaml_get_text(const struct yaml *map, const char *key)
{
	const struct yaml *node = yaml_get(map, key);

	return node ? node->text : NULL;
}

void
yaml_format(const struct yaml *node, struct err *err, const char *format, ...)
{
	struct err cause;
	va_list args;

	va_start(args, format);
	str_vformat(cause.text, sizeof(cause.text), format, args);
	va_end(args);
	err_format(err, "%s:%d: %s", node->file->name, node->line, cause.text);
	text_clean(err->text);
}

int
yaml_unknown(const struct yaml *node, const char *what, const char *word, const struct names *known,
             struct err *err)
{
	if (!known->len)
		return yaml_fail(node, err, "unknown %s '%.80s'", what, word);
	return yaml_fail(node, err, "unknown %s '%.80s'; did you mean '%s'?", what, word,
	                 str_nearest(word, known));
}

/* Never quotes the value, which may be a secret in the wrong place. */
static int
must_be(const struct yaml *node, const char *expected, struct err *err)
{
	if (node->key && node->kind == YAML_NULL)
		return yaml_fail(node, err, "'%.80s' has no value", node->key);
	if (node->key)
		return yaml_fail(node, err, "'%.80s' must be %s", node->key, expected);
	return yaml_fail(node, err, "expected %s", expected);
}

int
yaml_expect(const struct yaml *node, enum yaml_kind kind, struct err *err)
{
	static const char *const kinds[] = {
		[YAML_NULL] = "empty",
		[YAML_TEXT] = "a single value",
		[YAML_LIST] = "a list",
		[YAML_MAP] = "a mapping of keys to values",
	};

	if (node->kind == kind || (node->kind == YAML_NULL && kind != YAML_TEXT))
		return 0;
	return must_be(node, kinds[kind], err);
}

int
yaml_node(const struct yaml *node, void *out, struct err *err)
{
	*(const struct yaml **)out = node;
	return 0;
}

static const char *
trimmed(const struct yaml *node)
{
	return str_trim(pool_str(node->file->pool, str_or(node->text, "")));
}

int
yaml_text(const struct yaml *node, void *out, struct err *err)
{
	const char *text = trimmed(node);

	if (yaml_expect(node, YAML_TEXT, err) < 0)
		return -1;
	if (!*text && node->file->mode == YAML_STRICT)
		return must_be(node, "text that is not empty", err);
	*(const char **)out = text;
	return 0;
}

int
yaml_choice(const struct yaml *node, const char *what, const char *const *words, struct err *err)
{
	struct names known = { 0 };
	const char *word;

	if (yaml_text(node, &word, err) < 0)
		return -1;
	for (int i = 0; words[i]; i++) {
		if (str_eq(word, words[i]))
			return i;
		names_add(node->file->pool, &known, words[i]);
	}
	return yaml_unknown(node, what, word, &known, err);
}

const char *
yaml_truth(const char *text)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < COUNT(words); i++) {
		if (str_eq_nocase(text, words[i]))
			return words[i % 2];
	}
	return NULL;
}

int
yaml_bool(const struct yaml *node, void *out, struct err *err)
{
	const char *truth = yaml_truth(trimmed(node));

	if (!truth)
		return must_be(node, "true or false", err);
	*(bool *)out = str_eq(truth, "true");
	return 0;
}

int
yaml_int(const struct yaml *node, void *out, struct err *err)
{
	const char *text = trimmed(node);
	long long value = strtoll(text, NULL, 10);

	if (!*text || text[strspn(text, "0123456789")] || value > INT_MAX)
		return must_be(node, "a whole number", err);
	*(int *)out = (int)value;
	return 0;
}

int
yaml_duration(const struct yaml *node, void *out, struct err *err)
{
	int64_t ms;

	if (!units_parse_duration(trimmed(node), &ms) || ms <= 0)
		return must_be(node, "a duration above zero, with its unit, such as 90s, 10m or 1h30m", err);
	*(int64_t *)out = ms;
	return 0;
}

const char *
yaml_resolve(const struct yaml *node, const char *path, struct err *err)
{
	struct pool *pool = node->file->pool;

	if (*path == '/')
		return pool_str(pool, path);
	if (*path != '~') {
		while (str_starts(path, "./"))
			path += 1 + strspn(path + 1, "/");
		return pool_printf(pool, "%s/%s", node->file->directory, path);
	}

	const char *rest = path + strcspn(path, "/");
	const char *user = pool_strn(pool, path + 1, (size_t)(rest - path - 1));
	const char *home = *user ? NULL : getenv("HOME");

	if (str_empty(home)) {
		const struct passwd *account = *user ? getpwnam(user) : getpwuid(getuid());

		home = account ? account->pw_dir : NULL;
	}
	if (home)
		return pool_printf(pool, "%s%s", home, rest);
	yaml_format(node, err, "no home directory is known for '~%.80s'", user);
	return NULL;
}

int
yaml_path(const struct yaml *node, void *out, struct err *err)
{
	const char *text, **path = out;

	if (yaml_text(node, &text, err) < 0)
		return -1;
	*path = *text ? yaml_resolve(node, text, err) : NULL;
	return *text && !*path ? -1 : 0;
}

int
yaml_each(const struct yaml *node, yaml_reader *read, void *out, struct err *err)
{
	if (node->kind != YAML_LIST)
		return node->kind == YAML_NULL ? 0 : read(node, out, err);
	EACH (item, &node->items) {
		if (read(item, out, err) < 0)
			return -1;
	}
	return 0;
}

static int
add_name(const struct yaml *node, void *out, struct err *err)
{
	return yaml_text(node, list_add(node->file->pool, (struct names *)out), err);
}

int
yaml_names(const struct yaml *node, void *out, struct err *err)
{
	return node->kind == YAML_MAP ? must_be(node, "a list", err) : yaml_each(node, add_name, out, err);
}

int
yaml_pairs(const struct yaml *node, void *out, struct err *err)
{
	if (yaml_expect(node, YAML_MAP, err) < 0)
		return -1;
	EACH (item, &node->items) {
		if (item->kind != YAML_NULL && yaml_expect(item, YAML_TEXT, err) < 0)
			return -1;
		pairs_add(node->file->pool, out, item->key, trimmed(item));
	}
	return 0;
}

static int
check_key(const struct yaml *item, const struct yaml_field *fields, struct err *err)
{
	struct names known = { 0 };

	for (const struct yaml_field *field = fields; field->key; field++) {
		if (str_eq(item->key, field->key))
			return 0;
	}

	/* In {password:hunter2} the value has become part of the key, and must not be shown. */
	size_t len = strcspn(item->key, ":= ");
	const char *word = pool_strn(item->file->pool, item->key, len);

	for (const struct yaml_field *field = fields; field->key; field++)
		names_add(item->file->pool, &known, field->key);
	if (names_has(&known, word))
		return yaml_fail(item, err, "'%s' must be followed by a colon and a space", word);
	return yaml_unknown(item, "key", word, &known, err);
}

int
yaml_read(const struct yaml *map, const struct yaml_field *fields, void *out, struct err *err)
{
	if (yaml_expect(map, YAML_MAP, err) < 0)
		return -1;
	EACH (item, &map->items) {
		if (map->file->mode == YAML_STRICT && check_key(item, fields, err) < 0)
			return -1;
	}
	for (const struct yaml_field *field = fields; field->key; field++) {
		/* `context:` left empty by a template must not quietly mean the current context. */
		const struct yaml *value =
			(map->file->mode == YAML_STRICT ? find : yaml_get)(map, field->key);
		void *member = (char *)out + field->offset;

		if (!value && field->required)
			return yaml_fail(map, err, "missing key '%s'", field->key);
		if (value && value->kind == YAML_NULL && field->required)
			return must_be(value, "given", err);
		if (value && (field->fields ? yaml_read(value, field->fields, member, err)
		                            : field->read(value, member, err)) < 0)
			return -1;
	}
	return 0;
}

bool
yaml_get_flag(const struct yaml *map, const char *key, bool otherwise)
{
	const char *truth = yaml_truth(str_or(yaml_get_text(map, key), ""));

	return truth ? str_eq(truth, "true") : otherwise;
}

const struct yaml_items *
yaml_items(const struct yaml *node)
{
	static const struct yaml_items none;

	return node ? &node->items : &none;
}
