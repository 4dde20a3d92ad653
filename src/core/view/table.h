/* A table is written row by row. Only the rows that fall on its page are kept. */
#pragma once

#include "core/cluster/context.h"
#include "core/view.h"

struct table_writer {
	struct table_page *page;
	size_t room;
	const char *filter; /* It is never NULL. */
};

/* Counts a row if any of `texts` holds the filter. Returns it to be filled in if it is on the page, else
 * NULL. */
struct table_row *table_add(struct table_writer *writer, const char *key, const char *const *texts);
void table_set(struct line *cell, enum tone tone, const char *format, ...) PRINTF(3, 4);

void table_write_pods(const struct context *context, struct table_writer *writer);
void table_write_window(struct core *core, struct table_writer *writer);
