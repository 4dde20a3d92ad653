#include "base/str.h"
#include "config/talconfig_edit.h"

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

/* A block may hold a WireGuard key or an extension's token. */
static void
add_line(struct pool *pool, struct names *diff, char sign, const char *line)
{
	static const char *const words[] = { "key", "token", "secret", "pass", "auth" };
	size_t len = strlen(line);

	for (size_t i = 0; i < COUNT(words); i++) {
		const char *word = strcasestr(line, words[i]), *mark = word ? strpbrk(word, ":=") : NULL;

		if (mark && mark[1])
			len = MIN(len, (size_t)(mark + 1 - line));
	}
	names_add(pool, diff,
	          pool_printf(pool, "%c%.*s%s", sign, (int)len, line, line[len] ? " (hidden)" : ""));
}

struct names
splice_diff(const struct talconfig *config, const struct splice *splice)
{
	struct pool *pool = config->pool;
	struct names diff = { 0 }, removed = lines_of(pool, splice->removed),
		     added = lines_of(pool, splice->added);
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
			add_line(pool, &diff, drops ? '-' : '+', drops ? *removed.at : *added.at);
		if (drops || keeps)
			removed = (struct names){ removed.at + 1, removed.len - 1 };
		if (!drops)
			added = (struct names){ added.at + 1, added.len - 1 };
	}
	return diff;
}
