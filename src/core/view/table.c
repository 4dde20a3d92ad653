#include "core/view/table.h"

#include "base/str.h"
#include "core/control/state.h"

struct table_row *
table_add(struct table_writer *writer, const char *key, const char *const *texts)
{
	struct table_page *page = writer->page;
	bool matches = !*writer->filter || strcasestr(key, writer->filter);

	for (; !matches && *texts; texts++)
		matches = strcasestr(*texts, writer->filter);
	if (!matches || page->total++ < page->first || page->count == writer->room)
		return NULL;

	struct table_row *row = &page->rows[page->count++];

	*row = (struct table_row){ 0 };
	clean_set(row->key, "%s", key);
	return row;
}

void
table_set(struct line *cell, enum tone tone, const char *format, ...)
{
	char text[4 * LINE_SIZE];
	va_list args;

	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	cell->tone = tone;
	clean_set(cell->text, "%s", text);
}

void
core_table(struct core *core, enum table_kind table, const char *filter, struct table_page *page)
{
	const struct context *context = core_query_context(core);
	struct table_writer writer = { page, MIN(page->count, PAGE_ROWS), str_or(filter, "") };

	page->total = page->count = 0;
	page->summary = (struct line){ 0 };
	if (table == TABLE_PODS)
		table_write_pods(context, &writer);
	else
		table_write_window(core, &writer);
}
