#include <ctype.h>

#include "cli/report/format.h"

/* Text from a cluster must not become a link, an image, a tag, a mention or another cell. */
static void
put_text(struct buf *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		bool links = str_starts(at, "://") || (at - text >= 3 && str_starts(at - 3, "www."));
		bool mentions = *at == '@' && (at == text || !isalnum((unsigned char)at[-1]));

		if (links || mentions || strchr("\\`*_[]<>|&~#$", *at))
			buf_puts(out, "\\");
		if (*at == '\n')
			buf_puts(out, "<br>");
		else
			buf_add(out, at, 1);
	}
}

static void
put_line(struct buf *out, const char *start, const char *text)
{
	buf_puts(out, start);
	put_text(out, text);
	buf_puts(out, "\n");
}

static void
begin(struct buf *out, const char *title)
{
	put_line(out, "# ", title);
}

static void
heading(struct buf *out, int level, const char *text)
{
	put_line(out, level == 2 ? "\n## " : "\n### ", text);
}

static void
paragraph(struct buf *out, const char *text)
{
	put_line(out, "\n", text);
}

static void
table(struct buf *out, const struct grid *grid)
{
	size_t width = grid->titles.len ? grid->titles.len : 2;

	for (size_t i = 0; i < width; i++)
		buf_printf(out, "%s %s |", i ? "" : "\n|", grid->titles.len ? grid->titles.at[i] : "");
	for (size_t i = 0; i < width; i++)
		buf_puts(out, i ? "---|" : "\n|---|");
	for (size_t i = 0; i < grid->cells.len; i++) {
		size_t indent = strspn(grid->cells.at[i], " ");

		buf_printf(out, "%s %s", i % width ? "" : "\n|", indent ? "&emsp;" : "");
		put_text(out, grid->cells.at[i] + indent);
		buf_puts(out, " |");
	}
	buf_puts(out, "\n");
}

static void
check(struct buf *out, bool first, bool done, const char *text)
{
	buf_puts(out, first ? "\n" : "");
	put_line(out, done ? "- [x] " : "- [ ] ", text);
}

const struct format format_markdown = {
	.begin = begin,
	.heading = heading,
	.paragraph = paragraph,
	.table = table,
	.check = check,
	.end = "",
};
