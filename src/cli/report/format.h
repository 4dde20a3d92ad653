/* A format writes the parts of a document. It takes each text as plain, and escapes it. */
#pragma once

#include <jansson.h>

#include "base/str.h"

/* In a cell, a line feed starts a new line, and leading spaces indent. No text from a journal has a line
 * feed. */
struct grid {
	struct names titles; /* A grid without titles has two columns, of which the first names each row. */
	struct names cells;  /* They go row by row. */
};

struct format {
	void (*begin)(struct buf *out, const char *title);
	void (*heading)(struct buf *out, int level, const char *text);
	void (*paragraph)(struct buf *out, const char *text);
	void (*table)(struct buf *out, const struct grid *grid);
	void (*check)(struct buf *out, bool first, bool done, const char *text);
	void (*picture)(struct buf *out, json_t *report); /* It is NULL if the format has none. */
	const char *end;
};

extern const struct format format_markdown, format_html;

void html_escape(struct buf *out, const char *text);
/* Draws the report's steps, stops and outages as inline SVG. */
void picture_draw(struct buf *out, json_t *report);
