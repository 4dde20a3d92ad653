#include "base/str.h"
#include "config/talos/talconfig_edit.h"

enum {
	HUNK_GAP = 12,   /* After this many lines without a change, the diff says again where it is. */
	MAX_HUNK = 1000, /* A longer change is shown as a whole. */
};

struct side {
	struct names lines;
	const char **shown;
	size_t at;
};

static struct names
lines_of(struct pool *pool, const char *text)
{
	struct names lines = { 0 };

	for (char *rest = pool_str(pool, text), *line; (line = strsep(&rest, "\n"));)
		names_add(pool, &lines, strsep(&line, "\r"));
	return lines;
}

/* How much of a line may be shown. Sets whether it speaks of a secret at all. */
static size_t
open_len(const char *line, bool *secret)
{
	static const char *const words[] = { "key", "token", "secret", "pass", "auth" };
	size_t len = strlen(line);

	*secret = false;
	for (size_t i = 0; i < COUNT(words); i++) {
		const char *word = strcasestr(line, words[i]), *mark = word ? strpbrk(word, ":=") : NULL;

		*secret |= word != NULL;
		if (mark && mark[1])
			len = MIN(len, (size_t)(mark + 1 - line));
	}
	return len;
}

/*
 * A block may hold a WireGuard key or a token: behind its key, below it, or as the value of a patch's path.
 */
static const char **
masked(struct pool *pool, const struct names *lines)
{
	const char **shown = pool_alloc(pool, (lines->len + 1) * sizeof(*shown));
	size_t below = SIZE_MAX;
	bool of_path = false, secret;

	EACH (line, lines) {
		size_t indent = strspn(*line, " -"), len = open_len(*line, &secret);
		bool is_value = of_path && str_starts(*line + indent, "value:");

		if (!**line) {
			len = 0;
		} else if (indent > below) {
			len = indent - 1;
		} else {
			len = is_value ? indent + strlen("value:") : len;
			of_path = secret && str_starts(*line + indent, "path:");
			below = is_value || (secret && !of_path) ? indent : SIZE_MAX;
		}
		shown[line - lines->at] =
			pool_printf(pool, "%.*s%s", (int)len, *line, (*line)[len] ? " (hidden)" : "");
	}
	return shown;
}

/* Blocks have many lines in common, so a match that is far off must hold for the next line too. */
static bool
agree_below(const struct side *old, const struct side *new, size_t dropped, size_t added)
{
	size_t i = old->at + dropped + 1, j = new->at + added + 1;

	return i == old->lines.len || j == new->lines.len || str_eq(old->lines.at[i], new->lines.at[j]);
}

/* Counts the lines on each side before both agree again. */
static void
resume(const struct side *old, const struct side *new, size_t *dropped, size_t *added)
{
	size_t old_left = old->lines.len - old->at, new_left = new->lines.len - new->at;

	for (size_t sum = 0; sum < MIN(old_left + new_left, MAX_HUNK); sum++) {
		for (*added = 0; *added <= sum; ++*added) {
			*dropped = sum - *added;
			if (*dropped < old_left && *added < new_left &&
			    str_eq(old->lines.at[old->at + *dropped], new->lines.at[new->at + *added]) &&
			    (*added + *dropped < 3 || agree_below(old, new, *dropped, *added)))
				return;
		}
	}
	*dropped = old_left;
	*added = new_left;
}

static void
show(struct pool *pool, struct names *diff, struct side *side, size_t count, char sign)
{
	for (; count-- && side->at < side->lines.len; side->at++) {
		if (*side->lines.at[side->at])
			names_add(pool, diff, pool_printf(pool, "%c%s", sign, side->shown[side->at]));
	}
}

struct names
splice_diff(const struct talconfig *config, const struct splice *splice)
{
	struct pool *pool = config->pool;
	struct side old = { lines_of(pool, splice->removed) }, new = { lines_of(pool, splice->added) };
	struct names diff = { 0 };
	size_t line = 1, kept = SIZE_MAX / 2;

	old.shown = masked(pool, &old.lines);
	new.shown = masked(pool, &new.lines);
	for (size_t i = 0; i < splice->at; i++)
		line += config->text[i] == '\n';
	while (old.at < old.lines.len || new.at < new.lines.len) {
		size_t dropped, added;

		resume(&old, &new, &dropped, &added);
		if (!dropped && !added) {
			old.at++;
			new.at++;
			kept++;
			continue;
		}
		if (kept > HUNK_GAP)
			names_add(pool, &diff, pool_printf(pool, "@@ %s:%zu", config->path, line + old.at));
		show(pool, &diff, &old, dropped, '-');
		show(pool, &diff, &new, added, '+');
		kept = 0;
	}
	return diff;
}
