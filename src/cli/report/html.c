/* The page is one file. Its policy forbids scripts and requests, should any text ever escape. */
#include "cli/report/format.h"

enum {
	SHORT_CELL = 20, /* A cell that is shorter, such as a time or a node, stays on one line. */
};

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	"'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<style>\n"
	"body { font: 14px/1.4 system-ui, sans-serif; color: #111; background: #fff; max-width: 70em;\n"
	"  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
	"h2 { font-size: 1.3em; margin: 1.5em 0 .4em; border-bottom: 2px solid #111 }\n"
	"h3 { font-size: 1.05em; margin: 1.1em 0 .3em }\n"
	"p { margin: .5em 0 }\n"
	"table { border-collapse: collapse; width: 100%; margin: .4em 0; font-variant-numeric: tabular-nums "
	"}\n"
	"th, td { text-align: left; vertical-align: top; padding: .2em 1.6em .2em 0; border-bottom: 1px "
	"solid "
	"#ccc }\n"
	"th, .short { white-space: nowrap; overflow-wrap: normal }\n"
	"th { width: 1% } th:last-child, th.wide { width: auto }\n"
	"tbody th { padding-right: 2em }\n"
	"td:not(.short) { min-width: 7em }\n"
	".indent { padding-left: 1.5em; color: #444 }\n"
	".check { margin: .1em 0 .1em 2em; text-indent: -2em } .check code { white-space: pre } .open { "
	"font-weight: 600 }\n"
	"svg { display: block; width: 100%; font-size: 12px }\n"
	"svg .name { font-weight: 700 } svg .on-dark { fill: #fff } svg .end { text-anchor: end }\n"
	".action { fill: #1f4e79; stroke: #fff; stroke-width: .5 } .gates { fill: #fff; stroke: #1f4e79 }\n"
	".rollback { fill: #ddd; stroke: #111; stroke-dasharray: 4 2 }\n"
	".failed { fill: #ffd9b3; stroke: #111; stroke-width: 2.5 }\n"
	".stop { fill: #b34700 } .halt { fill: #111 } .axis { stroke: #999 }\n"
	".service { fill: url(#hatch); stroke: #b34700 } .probe { fill: #b34700; stroke: #b34700 }\n"
	".unknown { fill: #fff; stroke: #111; stroke-dasharray: 1 2 }\n"
	"@page { margin: 15mm; @bottom-right { content: counter(page) ' / ' counter(pages); font: 8pt "
	"sans-serif } }\n"
	"@media print {\n"
	"  body { font-size: 8.5pt; max-width: none; margin: 0; padding: 0 } th, td { padding-right: .9em }\n"
	"  h2, h3, thead, .lead, .legend { break-after: avoid } tr, svg { break-inside: avoid }\n"
	"}\n"
	"</style>\n";

void
html_escape(struct buf *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (strchr("<>&\"'", *at))
			buf_printf(out, "&#%d;", *at);
		else if (*at == '\n')
			buf_puts(out, "<br>");
		else
			buf_add(out, at, 1);
	}
}

static void
put_element(struct buf *out, const char *tag, const char *attributes, const char *text)
{
	buf_printf(out, "<%s%s>", tag, attributes);
	html_escape(out, text);
	buf_printf(out, "</%s>\n", tag);
}

static void
begin(struct buf *out, const char *title)
{
	buf_puts(out, head);
	put_element(out, "title", "", title);
	buf_puts(out, "</head>\n<body>\n");
	put_element(out, "h1", "", title);
}

static void
heading(struct buf *out, int level, const char *text)
{
	put_element(out, level == 2 ? "h2" : "h3", "", text);
}

static void
paragraph(struct buf *out, const char *text)
{
	put_element(out, "p", "", text);
}

static bool
is_wide(const struct grid *grid, size_t column)
{
	for (size_t i = column; i < grid->cells.len; i += grid->titles.len) {
		if (strlen(grid->cells.at[i]) >= SHORT_CELL)
			return true;
	}
	return false;
}

static void
table(struct buf *out, const struct grid *grid)
{
	size_t width = grid->titles.len ? grid->titles.len : 2;

	buf_puts(out, grid->titles.len ? "<table>\n<thead><tr>\n" : "<table>\n");
	for (size_t i = 0; i < grid->titles.len; i++)
		put_element(out, "th", is_wide(grid, i) ? " class=\"wide\"" : "", grid->titles.at[i]);
	buf_puts(out, grid->titles.len ? "</tr></thead>\n<tbody>\n" : "<tbody>\n");
	for (size_t i = 0; i < grid->cells.len; i++) {
		const char *cell = grid->cells.at[i];

		buf_puts(out, i % width ? "" : "<tr>");
		if (!grid->titles.len && i % width == 0)
			put_element(out, "th", " scope=\"row\"", cell);
		else
			put_element(out, "td",
			            *cell == ' '                ? " class=\"indent\""
			            : strlen(cell) < SHORT_CELL ? " class=\"short\""
			                                        : "",
			            cell);
		buf_puts(out, (i + 1) % width ? "" : "</tr>");
	}
	buf_puts(out, "</tbody>\n</table>\n");
}

static void
check(struct buf *out, bool first, bool done, const char *text)
{
	buf_printf(out, "<p class=\"check%s\"><code>[%c]</code> ", done ? "" : " open", done ? 'x' : ' ');
	html_escape(out, text);
	buf_puts(out, "</p>\n");
}

const struct format format_html = {
	.begin = begin,
	.heading = heading,
	.paragraph = paragraph,
	.table = table,
	.check = check,
	.picture = picture_draw,
	.end = "</body>\n</html>\n",
};
