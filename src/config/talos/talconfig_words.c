/* Replacing words in a scalar as it is written, so that its variables survive wherever they still hold. */
#include <ctype.h>

#include "base/ip.h"
#include "base/str.h"
#include "config/talos/talconfig_revision.h"

/* A run is one character of a scalar, or one variable. */
struct run {
	size_t written, resolved; /* It starts at these offsets. */
};

struct scalar {
	const char *written, *resolved;
	LIST(struct run) runs; /* One more run marks the end. */
};

static struct scalar
scalar_read(const struct revision *revision, const char *text)
{
	struct scalar scalar = { text };
	struct buf resolved = { 0 };

	for (size_t at = 0, len;; at += len) {
		*list_add(revision->pool, &scalar.runs) = (struct run){ at, resolved.len };
		len = 1;
		if (!text[at])
			break;

		const char *value =
			text[at] == '$' ? talconfig_variable(revision->config, text + at, &len) : NULL;

		if (value)
			buf_puts(&resolved, value);
		else if (len > 1 && text[at + 1] != '{')
			buf_printf(&resolved, "${%.*s}", (int)len - 1, text + at + 1);
		else
			buf_add(&resolved, text + at, len);
	}
	scalar.resolved = pool_str(revision->pool, buf_text(&resolved));
	buf_fini(&resolved);
	return scalar;
}

const char *
words_resolve(const struct revision *revision, const char *text)
{
	return scalar_read(revision, text).resolved;
}

static bool
is_letter(char c)
{
	return isalnum((unsigned char)c);
}

static bool
word_at(const char *text, const char *at, const char *word)
{
	size_t len = strlen(word);

	if (!len || strncasecmp(at, word, len) != 0 || (at > text && is_letter(at[-1])) || is_letter(at[len]))
		return false;

	/* An address, a MAC or a pattern must not be only a part of a longer one. */
	int joint = strchr(word, ':') ? ':' : ip_parse(word).size ? '.' : 0;

	return !joint || !((at[len] == joint && (is_letter(at[len + 1]) || at[len + 1] == ':')) ||
	                   (at > text + 1 && at[-1] == joint && isxdigit((unsigned char)at[-2])));
}

const char *
words_find(const char *text, const char *word)
{
	for (const char *at = text; *word && (at = strcasestr(at, word)); at++) {
		if (word_at(text, at, word))
			return at;
	}
	return NULL;
}

/* Quotes, indentation and the spelling of an unknown variable make no difference. */
static bool
same_letters(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (*a && !is_letter(*a))
			a++;
		while (*b && !is_letter(*b))
			b++;
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool
tree_has(const struct yaml *tree, const char *under, const char *field, const char *text)
{
	bool found = tree->text && str_eq(str_or(tree->key, under), field) && same_letters(tree->text, text);

	for (size_t i = 0; !found && i < tree->items.len; i++)
		found = tree_has(&tree->items.at[i], str_or(tree->key, under), field, text);
	return found;
}

bool
words_are_shared(const struct revision *revision, const char *scalar, const char *field)
{
	const struct talconfig *config = revision->config;
	const char *text = words_resolve(revision, scalar);

	/* 192.0.2.111 and 192.0.21.11 have the same letters, and a node's own address is never shared. */
	if (str_eq(field, "ipAddress") || str_eq(field, "addresses") || str_eq(field, "hostname"))
		return false;
	EACH (node, &config->nodes) {
		if (node != revision->model &&
		    tree_has(talconfig_block(config->root, (size_t)(node - config->nodes.at)), NULL, field,
		             text))
			return true;
	}
	return false;
}

static bool
is_near(const struct revision *revision, const char *text, const char *at, const char *field,
        const char *near)
{
	const char *start = at;

	while (start > text && start[-1] != '\n')
		start--;

	const char *line = pool_strn(revision->pool, start, strcspn(start, "\n"));

	return !near || str_eq(field, near) || str_eq(field, "match") || strstr(line, near);
}

/* A name without a digit may be an ordinary word, as "talos" is in factory.talos.dev. */
static bool
stands_alone(const char *text, const char *at, const struct change *change, const char *field)
{
	char after = at[strlen(change->from)];

	return !change->yields || strpbrk(change->from, "0123456789.:$") || str_eq(field, "hostname") ||
	       !((at > text && strchr("-._/", at[-1])) || (after && strchr("-._/:", after)));
}

static const struct change *
change_at(const struct revision *revision, const struct scalar *scalar, size_t offset, const char *field)
{
	const char *text = scalar->resolved, *at = text + offset;
	const struct change *longest = NULL;

	EACH (change, &revision->changes) {
		if (word_at(text, at, change->from) &&
		    (!longest || strlen(change->from) > strlen(longest->from)) &&
		    stands_alone(text, at, change, field) &&
		    is_near(revision, text, at, field, change->near) &&
		    !(change->yields && words_are_shared(revision, scalar->written, field)))
			longest = change;
	}
	return longest;
}

/* A site that keeps such values in variables may have one for the new machine. A short one may fit by chance.
 */
static const char *
variable_for(const struct revision *revision, const char *text)
{
	EACH (variable, &revision->config->variables) {
		if (strlen(text) > strlen("255/24") && str_eq(variable->value, text))
			return pool_printf(revision->pool, "${%s}", variable->key);
	}
	return NULL;
}

static bool
is_plain(const char *text)
{
	while (is_letter(*text) || (*text && strchr("-_./:*+", *text)))
		text++;
	return !*text;
}

/*
 * Returns the written form of `text`, which replaces the runs from `first` up to `end`. The runs at both of
 * its ends stay as they are for as long as they hold.
 */
static const char *
rewritten(struct revision *revision, const struct scalar *scalar, const struct run *first,
          const struct run *end, const char *text)
{
	const struct run *head = first, *tail = end;
	size_t len = strlen(text);

	for (size_t size; head < tail && (size = head[1].resolved - head->resolved) <= len &&
	                  strncmp(text, scalar->resolved + head->resolved, size) == 0;
	     head++, len -= size)
		text += size;
	for (size_t size; head < tail && (size = tail->resolved - tail[-1].resolved) <= len &&
	                  strncmp(text + len - size, scalar->resolved + tail[-1].resolved, size) == 0;
	     tail--)
		len -= size;
	text = pool_strn(revision->pool, text, len);

	const char *lost = memchr(scalar->written + head->written, '$', tail->written - head->written);
	const char *variable = lost ? variable_for(revision, text) : NULL;

	if (lost && !variable)
		revision_note(revision, &revision->splice->notes,
		              "The new value is written out in place of %.*s.",
		              (int)(tail->written - head->written), scalar->written + head->written);
	return pool_printf(revision->pool, "%.*s%s%.*s", (int)(head->written - first->written),
	                   scalar->written + first->written, str_or(variable, text),
	                   (int)(end->written - tail->written), scalar->written + tail->written);
}

/* A machine reports its own serials, so those may hold anything. */
static bool
needs_quotes(const char *scalar, const char *value)
{
	return !is_plain(value) || (!strchr("\"'", *scalar) && (*value == '*' || str_ends(value, ":")));
}

const char *
words_change(struct revision *revision, const char *text, const char *field)
{
	struct scalar scalar = scalar_read(revision, text);
	const struct run *first = scalar.runs.at;
	const char *out = "";
	size_t done = 0, quote = *text == '"' || *text == '\'';

	for (size_t at = 0; scalar.resolved[at]; at++) {
		const struct change *change = change_at(revision, &scalar, at, field);

		if (!change)
			continue;

		size_t stop = at + strlen(change->from);

		while (first[1].resolved <= at)
			first++;

		const struct run *end = first;

		while (end->resolved < stop)
			end++;

		const char *rest = pool_strn(revision->pool, scalar.resolved + stop, end->resolved - stop);

		if (needs_quotes(text, change->to) && at == quote && stop + quote == strlen(scalar.resolved))
			return revision_quote(revision, change->to);
		if (!is_plain(change->to) && strpbrk(change->to, "\"'\\$#\r\n"))
			revision_fail(revision, "'%s' cannot stand inside the %s of %s; edit it by hand",
			              change->to, field, revision->hostname);
		/* Apart from an address's length, the rest of a variable's value must not come to light. */
		if (first->resolved < at ||
		    (*rest && (*rest != '/' || rest[1 + strspn(rest + 1, "0123456789")]))) {
			revision_note(revision, &revision->splice->unverified, "%.*s holds a value of %s's",
			              (int)(end->written - first->written), text + first->written,
			              revision->model->hostname);
		} else {
			out = pool_printf(revision->pool, "%s%.*s%s", out, (int)(first->written - done),
			                  text + done,
			                  rewritten(revision, &scalar, first, end,
			                            pool_printf(revision->pool, "%s%s", change->to, rest)));
			done = end->written;
		}
		first = end;
		at = end->resolved - 1;
	}
	return pool_printf(revision->pool, "%s%s", out, text + done);
}
