/* An expression is evaluated as it is parsed, with one function for each level of precedence. */
#include "core/distro/talos/cel.h"

#include <ctype.h>
#include <errno.h>
#include <regex.h>

#include "base/str.h"

enum {
	MOST_DEPTH = 32,
	MOST_STEPS_TAKEN = 10000,
	LONGEST_EXPRESSION = 4096,
	LONGEST_REGEX = 200,
	MOST_REGEX_OPERATORS = 10,
};

struct parser {
	struct pool pool;
	const char *at;
	const struct cel_variable *variables;
	struct cel_variable item; /* A macro such as `exists` binds this. */
	int depth, steps;
	bool failed;
};

static const struct cel_value unknown;

struct cel_value
cel_bool(bool value)
{
	return (struct cel_value){ CEL_BOOL, value };
}

struct cel_value
cel_text(const char *text)
{
	return (struct cel_value){ CEL_TEXT, .text = str_or(text, "") };
}

bool
cel_glob(const char *pattern, const char *text)
{
	const char *star = NULL, *retry = text = str_or(text, "");

	while (*text) {
		if (*pattern == '*') {
			star = ++pattern;
			retry = text;
		} else if (*pattern == *text) {
			pattern++;
			text++;
		} else if (star) {
			pattern = star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

static void
skip_space(struct parser *parser)
{
	for (;;) {
		parser->at += strspn(parser->at, " \t\r\n");
		if (!str_starts(parser->at, "//"))
			return;
		parser->at = strchrnul(parser->at, '\n');
	}
}

static bool
take(struct parser *parser, const char *token)
{
	skip_space(parser);
	if (parser->failed || !str_starts(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static void
expect(struct parser *parser, const char *token)
{
	parser->failed = !take(parser, token);
}

static const char *
take_word(struct parser *parser)
{
	size_t len = 0;

	skip_space(parser);
	while (isalnum((unsigned char)parser->at[len]) || parser->at[len] == '_')
		len++;
	parser->failed |= !len;
	parser->at += len;
	return pool_strn(&parser->pool, parser->at - len, len);
}

static struct cel_value parse_or(struct parser *parser);

static struct cel_value
parse_text(struct parser *parser, bool raw)
{
	char quote = *parser->at++, text[LONGEST_EXPRESSION], *end = text;

	for (; *parser->at && *parser->at != quote; parser->at++) {
		if (*parser->at == '\\' && !raw) {
			parser->failed |= !parser->at[1] || !strchr("\\'\"", parser->at[1]);
			parser->at += parser->at[1] != '\0';
		}
		*end++ = *parser->at;
	}
	parser->failed |= !*parser->at;
	parser->at += *parser->at != '\0';
	return cel_text(pool_strn(&parser->pool, text, (size_t)(end - text)));
}

static struct cel_value
parse_number(struct parser *parser)
{
	char *end;

	errno = 0;

	int64_t number = strtoll(parser->at, &end, str_starts(parser->at, "0x") ? 16 : 10);

	bool is_unsigned = *end == 'u' || *end == 'U';

	parser->at = end + is_unsigned;
	return errno ? unknown : (struct cel_value){ is_unsigned ? CEL_UINT : CEL_INT, number };
}

static struct cel_value
parse_list(struct parser *parser)
{
	struct cel_value list = { CEL_LIST };

	while (!parser->failed && !take(parser, "]")) {
		struct cel_value item = parse_or(parser);

		list.type = item.type == CEL_TEXT ? list.type : CEL_UNKNOWN;
		names_add(&parser->pool, &list.items, str_or(item.text, ""));
		take(parser, ",");
	}
	return list;
}

/* Talos defines kB to PB as powers of 1000, and KiB to PiB as powers of 1024. */
static struct cel_value
look_up(const struct parser *parser, const char *name)
{
	static const char *const units[][2] = {
		{ "kB", "KiB" }, { "MB", "MiB" }, { "GB", "GiB" }, { "TB", "TiB" }, { "PB", "PiB" },
	};
	int64_t metric = 1;

	for (size_t i = 0; i < COUNT(units); i++) {
		metric *= 1000;
		if (str_eq(name, units[i][0]) || str_eq(name, units[i][1]))
			return (struct cel_value){ CEL_UINT,
				                   name[1] == 'i' ? (int64_t)1 << 10 * (i + 1) : metric };
	}
	if (str_eq(name, "true") || str_eq(name, "false"))
		return cel_bool(*name == 't');
	if (str_eq(name, parser->item.name))
		return parser->item.value;
	for (const struct cel_variable *variable = parser->variables; variable->name; variable++) {
		if (str_eq(variable->name, name))
			return variable->value;
	}
	return unknown;
}

/*
 * POSIX agrees with RE2 but for classes such as \d, groups such as (?i) and lazy repeats. The C library's
 * time and memory grow exponentially with repeated groups, and with many groups, repeats and anchors.
 */
static bool
is_portable_regex(const char *pattern)
{
	int operators = 0;

	for (const char *at = pattern; *at; at++) {
		if (*at == '\\') {
			if (!*++at || !strchr(".*+?()[]{}|^$\\/-_:", *at))
				return false;
			continue;
		}
		if (*at == '{' || (strchr("(*+?", *at) && at[1] && strchr("*+?", at[1])) ||
		    str_starts(at, ")*") || str_starts(at, ")+"))
			return false;
		operators += strchr("(*+?^$", *at) != NULL;
	}
	return operators <= MOST_REGEX_OPERATORS && strlen(pattern) <= LONGEST_REGEX;
}

static struct cel_value
match_regex(const char *text, const char *pattern)
{
	regex_t regex;

	if (!is_portable_regex(pattern) || regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB))
		return unknown;

	bool matches = regexec(&regex, text, 0, NULL, 0) == 0;

	regfree(&regex);
	return cel_bool(matches);
}

/* A method gets its receiver as `a`. */
static struct cel_value
call(const char *function, struct cel_value a, struct cel_value b)
{
	if (str_eq(function, "mac") && a.type == CEL_BYTES)
		return cel_text(a.text);
	if (str_eq(function, "size") && (a.type == CEL_TEXT || a.type == CEL_LIST))
		return (struct cel_value){ CEL_INT, (int64_t)(a.text ? strlen(a.text) : a.items.len) };
	if (a.type != CEL_TEXT || b.type != CEL_TEXT)
		return unknown;
	if (str_eq(function, "glob"))
		return cel_bool(cel_glob(a.text, b.text));
	if (str_eq(function, "startsWith"))
		return cel_bool(str_starts(a.text, b.text));
	if (str_eq(function, "endsWith"))
		return cel_bool(str_ends(a.text, b.text));
	if (str_eq(function, "contains"))
		return cel_bool(strstr(a.text, b.text));
	return str_eq(function, "matches") ? match_regex(a.text, b.text) : unknown;
}

/* Returns `a || b`, or `a && b` where `decisive` is false. One decisive side makes up for an unknown one. */
static struct cel_value
combine(struct cel_value a, struct cel_value b, bool decisive)
{
	if ((a.type == CEL_BOOL && a.number == decisive) || (b.type == CEL_BOOL && b.number == decisive))
		return cel_bool(decisive);
	return a.type == CEL_BOOL && b.type == CEL_BOOL ? a : unknown;
}

/* The body of `exists` or `all` is parsed once to find its end, and then once for each item. */
static struct cel_value
parse_macro(struct parser *parser, struct cel_value list, bool exists)
{
	struct cel_variable outer = parser->item;
	struct cel_value result = list.type == CEL_LIST ? cel_bool(!exists) : unknown;

	parser->item = (struct cel_variable){ take_word(parser) };
	expect(parser, ",");

	const char *body = parser->at;

	parse_or(parser);
	EACH (item, &list.items) {
		parser->at = body;
		parser->item.value = cel_text(*item);
		result = combine(result, parse_or(parser), exists);
	}
	parser->item = outer;
	expect(parser, ")");
	return result;
}

/* The opening parenthesis has been taken. `receiver` is NULL for a plain function. */
static struct cel_value
parse_call(struct parser *parser, const char *function, const struct cel_value *receiver)
{
	struct cel_value arguments[2] = { receiver ? *receiver : unknown };

	if (receiver && (str_eq(function, "exists") || str_eq(function, "all")))
		return parse_macro(parser, *receiver, str_eq(function, "exists"));
	for (size_t i = receiver != NULL; !parser->failed && !take(parser, ")"); i++) {
		parser->failed = i == COUNT(arguments);
		arguments[i % COUNT(arguments)] = parse_or(parser);
		take(parser, ",");
	}
	return call(function, arguments[0], arguments[1]);
}

/* `name` is set where the operand is a bare word, since a field of it may follow. */
static struct cel_value
parse_operand(struct parser *parser, const char **name)
{
	if (take(parser, "["))
		return parse_list(parser);
	if (take(parser, "(")) {
		struct cel_value inner = parse_or(parser);

		expect(parser, ")");
		return inner;
	}

	bool raw = take(parser, "r'") || take(parser, "r\"");

	parser->at -= raw;
	if (*parser->at == '\'' || *parser->at == '"')
		return parse_text(parser, raw);
	if (isdigit((unsigned char)*parser->at))
		return parse_number(parser);

	const char *word = take_word(parser);

	if (take(parser, "("))
		return parse_call(parser, word, NULL);
	*name = word;
	return look_up(parser, word);
}

static struct cel_value
parse_unary(struct parser *parser)
{
	const char *name = NULL;
	int negations = 0;

	parser->failed |= ++parser->steps > MOST_STEPS_TAKEN;
	while (take(parser, "!"))
		negations++;

	struct cel_value value = parse_operand(parser, &name);

	while (take(parser, ".")) {
		const char *word = take_word(parser);
		bool is_call = take(parser, "(");

		name = name && !is_call && !strchr(name, '.')
		               ? pool_printf(&parser->pool, "%s.%s", name, word)
		               : NULL;
		value = is_call ? parse_call(parser, word, &value) : name ? look_up(parser, name) : unknown;
	}
	if (!negations)
		return value;
	return value.type == CEL_BOOL ? cel_bool(value.number != negations % 2) : unknown;
}

static struct cel_value
parse_product(struct parser *parser)
{
	struct cel_value a = parse_unary(parser);

	while (take(parser, "*")) {
		struct cel_value b = parse_unary(parser);

		if (a.type != b.type || (a.type != CEL_INT && a.type != CEL_UINT) ||
		    __builtin_mul_overflow(a.number, b.number, &a.number))
			a = unknown;
	}
	return a;
}

static struct cel_value
parse_relation(struct parser *parser)
{
	/* Each row says whether the relation holds where the left side is less, equal or greater. */
	static const struct {
		const char *token;
		bool holds[3];
	} relations[] = {
		{ "==", { 0, 1, 0 } }, { "!=", { 1, 0, 1 } }, { "<=", { 1, 1, 0 } },
		{ ">=", { 0, 1, 1 } }, { "<", { 1, 0, 0 } },  { ">", { 0, 0, 1 } },
	};
	struct cel_value a = parse_product(parser);

	if (take(parser, "in")) {
		struct cel_value b = parse_product(parser);

		return a.type == CEL_TEXT && b.type == CEL_LIST ? cel_bool(names_has(&b.items, a.text))
		                                                : unknown;
	}
	for (size_t i = 0; i < COUNT(relations); i++) {
		if (!take(parser, relations[i].token))
			continue;

		struct cel_value b = parse_product(parser);

		if (a.type != b.type || a.type == CEL_UNKNOWN || a.type == CEL_LIST)
			return unknown;

		int order = a.text && b.text ? strcmp(a.text, b.text)
		                             : (a.number > b.number) - (a.number < b.number);

		return cel_bool(relations[i].holds[1 + (order > 0) - (order < 0)]);
	}
	return a;
}

static struct cel_value
parse_and(struct parser *parser)
{
	struct cel_value value = parse_relation(parser);

	while (take(parser, "&&"))
		value = combine(value, parse_relation(parser), false);
	return value;
}

static struct cel_value
parse_or(struct parser *parser)
{
	parser->failed |= parser->depth == MOST_DEPTH;
	if (parser->failed)
		return unknown;
	parser->depth++;

	struct cel_value value = parse_and(parser);

	while (take(parser, "||"))
		value = combine(value, parse_and(parser), true);
	parser->depth--;
	return value;
}

enum answer
cel_match(const char *expression, const struct cel_variable *variables)
{
	struct parser parser = { .at = expression,
		                 .variables = variables,
		                 .failed = strlen(expression) >= LONGEST_EXPRESSION };
	struct cel_value value = parse_or(&parser);

	skip_space(&parser);
	pool_fini(&parser.pool);
	if (parser.failed || *parser.at || value.type != CEL_BOOL)
		return ANSWER_UNKNOWN;
	return value.number ? ANSWER_YES : ANSWER_NO;
}
