/* The lists of pods and of the window's replacements. */
#include "ui/draw.h"

enum {
	DETAIL_ROWS = 2,
	GAP = 2,
	LAST_LEAST = 12, /* The last column is cut rather than dropped, down to this width. */
};

static const struct look {
	const char *title, *headings[TABLE_COLUMNS];
} looks[] = {
	[TABLE_PODS] = { "pods", { "POD", "STATUS", "NODE", "AGE", "RESTARTS", "REASON" } },
	[TABLE_WINDOW] = { "window", { "NODE", "STATE", "TOOK", "ESTIMATE", "FORECAST", "DOWNTIME" } },
};

static enum table_kind
table_on_show(const struct model *model)
{
	return model->tab == MODE_PODS ? TABLE_PODS : TABLE_WINDOW;
}

struct table_list *
table_list(struct model *model)
{
	return model->tab == MODE_PODS ? &model->pods : &model->window;
}

/* Fetches the rows around the selection, and gives the selected one, or NULL if the table is empty. */
static const struct table_row *
fetch(struct model *model)
{
	struct table_list *list = table_list(model);
	struct table_page *page = &model->table;

	for (int tries = 0; tries < 2; tries++) {
		list->top = MAX(MAX(MIN(list->top, list->index), list->index - list->rows + 1), 0);
		page->first = (size_t)list->top;
		page->count = (size_t)MAX(list->rows, 1);
		model->link.table(model->link.self, table_on_show(model), list->filter, page);
		for (size_t i = 0; i < page->count; i++) {
			if (str_eq(page->rows[i].key, list->selected))
				list->index = list->top + (int)i;
		}
		list->index = MAX(MIN(list->index, (int)page->total - 1), 0);
		if (list->top <= MAX((int)page->total - list->rows, 0))
			break;
		list->top = MAX((int)page->total - list->rows, 0);
	}
	return page->count ? &page->rows[MIN((size_t)(list->index - list->top), page->count - 1)] : NULL;
}

void
table_move(struct model *model, int rows)
{
	struct table_list *list = table_list(model);

	list->index = MAX(list->index + rows, 0);
	list->selected[0] = '\0';

	const struct table_row *row = fetch(model);

	str_set(list->selected, "%s", row ? row->key : "");
}

void
table_open(struct model *model)
{
	const struct table_list *list = table_list(model);
	size_t at = (size_t)(list->index - list->top);

	if (at >= model->table.count)
		return;
	model->reading = (struct scroll){ 0 };
	model->page = model->tab == MODE_PODS ? MODE_EXPLAIN : MODE_EVIDENCE;
	model->evidence_pane = PANE_PODS;
	model->evidence_node = (struct node_ref){ 0 };
	if (model->tab == MODE_PODS)
		str_set(model->pod, "%s", model->table.rows[at].key);
	else
		str_set(model->evidence_node.name, "%s", model->table.rows[at].key);
}

/* The first column gives way to the second, and those after the second are dropped where they do not fit. */
static void
fit_columns(struct canvas *canvas, const struct look *look, const struct table_page *page, int room,
            int widths[TABLE_COLUMNS])
{
	for (int column = 0; column < TABLE_COLUMNS; column++) {
		for (size_t i = 0; i < page->count; i++)
			widths[column] =
				MAX(widths[column], canvas_measure(canvas, page->rows[i].cells[column].text));
		widths[column] =
			widths[column] ? MAX(widths[column], (int)strlen(look->headings[column])) : 0;
	}
	widths[1] = MIN(widths[1], room / 3);
	widths[0] = MIN(widths[0], room - widths[1] - GAP);
	for (int column = 0; column < TABLE_COLUMNS; column++) {
		if (widths[column] > room)
			widths[column] = column == TABLE_COLUMNS - 1 && room >= LAST_LEAST ? room : 0;
		room -= widths[column] ? widths[column] + GAP : 0;
	}
}

static void
write_cells(struct canvas *canvas, struct rect row, const int widths[TABLE_COLUMNS], const struct look *look,
            const struct table_row *cells)
{
	for (int column = 0; column < TABLE_COLUMNS; column++) {
		struct pen pen = pen_in(canvas, (struct rect){ row.x, row.y, widths[column], row.height });

		if (cells)
			pen_put(&pen, tone_role(cells->cells[column].tone), cells->cells[column].text);
		else
			pen_put(&pen, ROLE_DIM, look->headings[column]);
		row.x += widths[column] ? widths[column] + GAP : 0;
	}
}

static void
write_within(struct canvas *canvas, struct rect rect, const struct line *line)
{
	struct pen pen = pen_in(canvas, rect);

	pen_flow(&pen, tone_role(line->tone), line->text);
	pen_mark_overflow(&pen);
}

void
draw_table(struct model *model, struct canvas *canvas, struct rect box)
{
	const struct look *look = &looks[table_on_show(model)];
	const struct table_page *page = &model->table;
	struct table_list *list = table_list(model);
	struct pen title = draw_title(canvas, box, ROLE_HEADING, look->title);
	struct rect detail = { 0 };
	int widths[TABLE_COLUMNS] = { 0 };

	if (box.height >= 10) {
		detail = rect_take_bottom(&box, DETAIL_ROWS + 2);
		box.height++;
		canvas_box(canvas, detail, ROLE_BORDER);
	}

	struct rect inside = rect_inset(box, 2, 1), summary = rect_take_top(&inside, 1);

	list->rows = MAX(MIN(inside.height - 1, PAGE_ROWS), 1);
	/* Until the operator moves, the window's selection stays with the replacement in hand. */
	if (model->tab == MODE_WINDOW && !list->selected[0] && !list->filter[0])
		list->index = MAX(model->view.replacement - 1, 0);

	const struct table_row *selected = fetch(model);

	pen_printf(&title, ROLE_DIM, "%zu ", page->total);
	if (list->filter[0])
		pen_printf(&title, ROLE_WARN, "matching /%s ", list->filter);
	write_within(canvas, summary, &page->summary);
	if (!selected) {
		write_within(canvas, inside, &(struct line){ TONE_DIM, "Nothing to show." });
		return;
	}
	fit_columns(canvas, look, page, inside.width, widths);
	write_cells(canvas, rect_take_top(&inside, 1), widths, look, NULL);
	for (size_t i = 0; i < page->count && inside.height; i++) {
		struct rect line = rect_take_top(&inside, 1);

		write_cells(canvas, line, widths, look, &page->rows[i]);
		if (&page->rows[i] == selected)
			draw_selected_row(canvas, line);
	}
	write_within(canvas, rect_inset(detail, 2, 1), &selected->detail);
	draw_more(canvas, box, list->top, (int)page->total - list->top - list->rows);
}
