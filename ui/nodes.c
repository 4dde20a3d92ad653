/* The list of all nodes, with the selected one's panes beside or below it. */
#include "ui/draw.h"

enum {
	NAME,
	STATE,
	STATUS,
	PLAN,
	PODS,
	ROLES,
	VERSION,
	ADDRESS,
	OS,
	COLUMNS
}; /* the last are dropped first */

enum {
	BESIDE = 132
}; /* from this width the panes go beside the list */

static const char *const headings[COLUMNS] = { "NAME",  "GATES",   "STATUS",  "PLAN", "PODS",
	                                       "ROLES", "VERSION", "ADDRESS", "OS" };

struct row_text {
	const char *cells[COLUMNS];
	char pods[40];
};

static void
describe(const struct view_row *row, struct row_text *text)
{
	*text = (struct row_text){ .cells = { row->name, state_word(row->state), row->status, row->plan,
		                              text->pods, row->roles, row->version, row->address, row->os } };
	if (row->pods < 0)
		str_set(text->pods, "?");
	else
		str_set(text->pods, "%d/%d", row->pods - row->unready, row->pods);
}

/* A column that is empty, or does not fit, gets no width. */
static void
fit_columns(struct canvas *canvas, const struct node_page *page, int room, int widths[COLUMNS])
{
	struct row_text text;

	for (size_t i = 0; i < page->count; i++) {
		describe(&page->rows[i], &text);
		for (int column = 0; column < COLUMNS; column++) {
			int width = canvas_measure(canvas, text.cells[column]);

			if (width)
				widths[column] =
					MAX(widths[column], MAX(width, (int)strlen(headings[column])));
		}
	}
	widths[NAME] = MIN(widths[NAME], room * 3 / 5);
	for (int column = 0; column < COLUMNS; column++) {
		if (widths[column] > room)
			widths[column] = column <= STATUS ? MAX(room, 0) : 0;
		room -= widths[column] ? widths[column] + 2 : 0;
	}
}

static void
write_cells(struct canvas *canvas, struct rect row, const int widths[COLUMNS],
            const char *const cells[COLUMNS], const enum role roles[COLUMNS])
{
	for (int column = 0; column < COLUMNS; column++) {
		struct pen pen = pen_in(canvas, (struct rect){ row.x, row.y, widths[column], row.height });

		pen_put(&pen, roles ? roles[column] : ROLE_DIM, cells[column]);
		row.x += widths[column] ? widths[column] + 2 : 0;
	}
}

static void
draw_list(struct model *model, struct canvas *canvas, struct rect box)
{
	struct node_list *list = &model->nodes;
	struct rect inside = rect_inset(box, 2, 1);
	struct pen pen = draw_title(canvas, box, ROLE_HEADING, "nodes");
	int widths[COLUMNS] = { 0 };

	list->rows = MAX(MIN(inside.height - 1, PAGE_ROWS), 1);
	selection_follow(model);
	model->link.node_states(model->link.self, &list->page, (size_t)list->rows);
	pen_printf(&pen, ROLE_DIM, "%zu ", list->page.total);
	if (list->filter[0])
		pen_printf(&pen, ROLE_WARN, "matching /%s ", list->filter);
	if (!list->page.count) {
		pen = pen_in(canvas, inside);
		pen_put(&pen, ROLE_DIM,
		        list->filter[0] ? "No node matches the filter." : "No nodes are known yet.");
		return;
	}
	fit_columns(canvas, &list->page, inside.width, widths);
	write_cells(canvas, rect_take_top(&inside, 1), widths, headings, NULL);
	for (size_t i = 0; i < list->page.count && inside.height; i++) {
		const struct view_row *row = &list->page.rows[i];
		struct rect line = rect_take_top(&inside, 1);
		enum role roles[COLUMNS] = { [STATE] = state_role(row->state),
			                     [PLAN] = ROLE_KEY,
			                     [PODS] = row->unready ? ROLE_WARN : ROLE_TEXT,
			                     [ROLES] = ROLE_DIM,
			                     [VERSION] = ROLE_DIM,
			                     [ADDRESS] = ROLE_DIM,
			                     [OS] = ROLE_DIM };
		struct row_text text;

		describe(row, &text);
		write_cells(canvas, line, widths, text.cells, roles);
		if (!list->gone && list->top + (int)i == list->index)
			draw_selected_row(canvas, line);
	}
}

void
draw_nodes(struct model *model, struct canvas *canvas, struct rect box)
{
	const struct node_list *list = &model->nodes;
	struct view_node node = { 0 };
	struct node_column column = { .node = &node, .aimed = true, .pane = model->pane };

	if (box.width >= BESIDE) {
		column.box = box;
		column.box.width = MAX(box.width * 3 / 8, 50);
		box.width -= column.box.width - 1;
		column.box.x += box.width - 1;
	} else if (box.height >= 13) {
		column.box = rect_take_bottom(&box, MAX(box.height * 2 / 5, 8));
		box.height++;
	}
	canvas_box(canvas, column.box, ROLE_BORDER);
	draw_list(model, canvas, box);
	if (column.box.height && !list->gone) {
		model->link.node(model->link.self, &list->selected, &node);
		draw_node_columns(canvas, &column, 1);
	} else if (list->gone && list->page.count) {
		struct pen pen = pen_in(canvas, rect_inset(column.box, 2, 1));

		pen_flow(&pen, ROLE_WARN, list->selected.name);
		pen_flow(&pen, ROLE_WARN, " has left the list. Select another node.");
	}
	draw_more(canvas, box, list->top, (int)list->page.total - list->top - list->rows);
}
