/* A node's five panes, in however many rows there are. */
#include "ui/draw.h"

enum {
	LABEL_CELLS = 9,
	SUMMARY_X = 14,
	ROOMY = 42, /* from this width, text hangs under the summary instead of under the label */
};

/* What rows are spent on, the most important first. */
enum claim {
	CLAIM_TROUBLE, /* a first row for each pane that does not pass */
	CLAIM_LABEL,
	CLAIM_FAILURE,
	CLAIM_REASON,
	CLAIM_SUMMARY,
	CLAIM_CAUSES,
	CLAIM_GAP,
	CLAIM_LINES,
	CLAIMS
};

struct needs {
	int rows[CLAIMS][PANE_CLUSTER];
};

static int
text_indent(const struct pen *pen)
{
	return pen->rect.width >= ROOMY ? SUMMARY_X : 2;
}

static void
write_progress(struct pen *pen, const struct view_pane *pane)
{
	char count[32];
	int cells, full;

	str_set(count, " %d/%d", pane->done, pane->total);
	pen->x = text_indent(pen);
	cells = MIN(pen->rect.width - pen->x - (int)strlen(count) - 1, 30);
	full = (int)((int64_t)cells * pane->done / pane->total);
	for (int i = 0; i < cells; i++)
		pen_put(pen, i < full ? ROLE_WAIT : ROLE_BORDER, i < full ? "━" : "─");
	pen_put(pen, ROLE_TEXT, count);
	pen_break(pen);
}

static void
write_summary(struct pen *pen, const struct view_node *node, enum pane which, bool selected)
{
	const struct view_pane *pane = &node->panes[which];
	enum role role = pane->state == STATE_SKIP ? ROLE_DIM : ROLE_TEXT;
	int cells = canvas_measure(pen->canvas, pane->summary);

	pen_put(pen, selected ? ROLE_SELECTED : ROLE_HEADING, pane_names[which]);
	pen->x = LABEL_CELLS;
	pen_printf(pen, state_role(pane->state), "%s ", state_word(pane->state));
	pen->indent = text_indent(pen);
	if (pen->rect.height == 1) {
		pen_put(pen, role, pane->summary);
	} else {
		/* Whole on the next row reads better than split over two. */
		if (cells <= pen->rect.width - pen->indent)
			pen_need(pen, cells);
		pen_flow(pen, role, pane->summary);
	}
	pen_break(pen);
	if (pane->total > 0)
		write_progress(pen, pane);
}

static void
write_detail(struct pen *pen, const struct line *line)
{
	pen->x = text_indent(pen);
	pen->indent = pen->x + 1;
	pen_flow(pen, line->tone == TONE_PLAIN ? ROLE_DIM : tone_role(line->tone), line->text);
	pen_break(pen);
}

/* Raises `needs` to cover this node. */
static void
measure(struct canvas *canvas, const struct view_node *node, int width, struct needs *needs)
{
	for (int i = 0; i < PANE_CLUSTER; i++) {
		const struct view_pane *pane = &node->panes[i];
		struct pen pen = pen_measuring(canvas, width);
		bool quiet = pane->state == STATE_PASS || pane->state == STATE_SKIP;
		int rows[CLAIMS] = { [CLAIM_TROUBLE] = !quiet, [CLAIM_LABEL] = 1 };

		write_summary(&pen, node, i, false);
		rows[pane->state == STATE_FAIL ? CLAIM_FAILURE
		     : quiet                   ? CLAIM_SUMMARY
		                               : CLAIM_REASON] = pen.y;
		for (size_t line = 0; line < pane->line_count; line++) {
			write_detail(&pen, &pane->lines[line]);
			if (!quiet && line < 3)
				rows[CLAIM_CAUSES] = pen.y;
		}
		rows[CLAIM_LINES] = pen.y;
		for (int claim = 0; claim < CLAIMS; claim++)
			needs->rows[claim][i] = MAX(needs->rows[claim][i], rows[claim]);
	}
}

/* Deals out `left` rows a row at a time, and gives the first claim that it could not meet. */
static enum claim
deal(const struct needs *needs, int left, int rows[PANE_CLUSTER], int *gap)
{
	memset(rows, 0, PANE_CLUSTER * sizeof(*rows));
	*gap = 0;
	for (int claim = 0; claim < CLAIMS; claim++) {
		if (claim == CLAIM_GAP && left >= PANE_CLUSTER) {
			left -= PANE_CLUSTER;
			*gap = 1;
		}
		for (bool wanting = true; wanting;) {
			wanting = false;
			for (int i = 0; i < PANE_CLUSTER; i++) {
				if (rows[i] >= needs->rows[claim][i])
					continue;
				if (left-- <= 0)
					return claim;
				rows[i]++;
				wanting = true;
			}
		}
	}
	return CLAIMS;
}

/* The address goes beside the name if it fits, and otherwise after the status. */
static int
draw_heading(struct canvas *canvas, const struct node_column *column)
{
	const struct view_node *node = column->node;
	struct pen title =
		pen_in(canvas, (struct rect){ column->box.x + 1, column->box.y, column->box.width - 2, 1 });
	struct pen pen = pen_in(canvas, rect_inset(column->box, 2, 1));

	if (node->side[0])
		pen_printf(&title, column->aimed ? ROLE_SELECTED : ROLE_DIM, " %s", node->side);
	draw_badge(&title, column->aimed ? ROLE_SELECTED : ROLE_HEADING, node->name);
	pen_flow(&pen, ROLE_TEXT, node->status);
	if (node->address[0] && title.x + canvas_measure(canvas, node->address) + 2 <= title.rect.width) {
		draw_badge(&title, ROLE_DIM, node->address);
	} else {
		pen.x += pen.x ? 2 : 0;
		pen_flow(&pen, ROLE_DIM, node->address);
	}
	return pen_rows(&pen);
}

static void
draw_pane(struct canvas *canvas, const struct node_column *column, enum pane which, struct rect rect)
{
	const struct view_pane *pane = &column->node->panes[which];
	bool selected = column->aimed && column->pane == which;
	struct pen pen = pen_in(canvas, (struct rect){ rect.x - 1, rect.y, 1, MIN(rect.height, 1) });

	pen_put(&pen, ROLE_FOCUS, selected ? "▸" : "");
	pen = pen_in(canvas, rect);
	write_summary(&pen, column->node, which, selected);
	for (size_t i = 0; i < pane->line_count && pen.y < rect.height; i++)
		write_detail(&pen, &pane->lines[i]);
	pen_mark_overflow(&pen);
}

void
draw_node_columns(struct canvas *canvas, const struct node_column *columns, int count)
{
	struct needs both = { 0 };
	int heading = 0;

	for (int i = 0; i < count; i++) {
		int rows = draw_heading(canvas, &columns[i]);

		heading = MAX(heading, rows);
		measure(canvas, columns[i].node, columns[i].box.width - 3, &both);
	}
	for (int i = 0; i < count; i++) {
		struct rect inside = rect_inset(columns[i].box, 2, 1);
		struct needs own = { 0 };
		int rows[PANE_CLUSTER], gap;

		inside.width++;
		rect_take_top(&inside, heading);
		/* Level panes are easier to compare, but not at the price of a reason. */
		if (deal(&both, inside.height, rows, &gap) <= CLAIM_REASON) {
			measure(canvas, columns[i].node, inside.width, &own);
			deal(&own, inside.height, rows, &gap);
		}
		for (int pane = 0; pane < PANE_CLUSTER; pane++) {
			rect_take_top(&inside, gap);
			draw_pane(canvas, &columns[i], pane, rect_take_top(&inside, rows[pane]));
		}
	}
}
