#include "base/str.h"
#include "config/talos/talconfig_edit.h"

static struct names
lines_of(struct pool *pool, const char *text)
{
	struct names lines = { 0 };

	for (char *rest = pool_str(pool, text), *line; (line = strsep(&rest, "\r\n"));) {
		if (*line)
			names_add(pool, &lines, line);
	}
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

		if (indent > below) {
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

struct names
splice_diff(const struct talconfig *config, const struct splice *splice)
{
	struct pool *pool = config->pool;
	struct names diff = { 0 }, removed = lines_of(pool, splice->removed),
		     added = lines_of(pool, splice->added);
	const char **minus = masked(pool, &removed), **plus = masked(pool, &added);
	size_t lead = strspn(str_or(splice->added, splice->removed), "\r\n"), line = 1;

	if (str_eq(splice->removed, splice->added))
		return diff;
	for (const char *
	             text = splice_apply(config, &(struct splice){ splice->at, "",
	                                                           str_or(splice->added, splice->removed) }),
	            *end = text + splice->at + lead;
	     text < end; text++)
		line += *text == '\n';
	names_add(pool, &diff, pool_printf(pool, "@@ %s:%zu", config->path, line));
	while (removed.len || added.len) {
		bool drops = !added.len || (removed.len && !names_has(&added, *removed.at));
		bool keeps = removed.len && !drops && str_eq(*removed.at, *added.at);

		if (!keeps)
			names_add(pool, &diff,
			          pool_printf(pool, "%c%s", drops ? '-' : '+', drops ? *minus : *plus));
		if (drops || keeps) {
			removed = (struct names){ removed.at + 1, removed.len - 1 };
			minus++;
		}
		if (!drops) {
			added = (struct names){ added.at + 1, added.len - 1 };
			plus++;
		}
	}
	return diff;
}
