/* The board: the steps, the old and the new node, and the log's tail where there is room. */
#include "ui/draw.h"

static const struct {
	const char *word;
	enum role word_role, title_role;
} step_looks[] = {
	[STEP_AHEAD] = { "", ROLE_DIM, ROLE_TEXT },          [STEP_NEXT] = { "next", ROLE_KEY, ROLE_HEADING },
	[STEP_RUNNING] = { "now", ROLE_WAIT, ROLE_HEADING }, [STEP_DONE] = { "done", ROLE_PASS, ROLE_DIM },
	[STEP_FAILED] = { "FAIL", ROLE_FAIL, ROLE_HEADING },
};

enum {
	WORD_CELLS = 5,
	TIME_CELLS = 6,
	LOG_LEAST = 4
};

/* `node_x` is where the node's name goes, or 0 where there is no room for it. */
static void
write_step(struct pen *pen, const struct view_step *step, int node_x)
{
	pen_put(pen, step_looks[step->state].word_role, step_looks[step->state].word);
	pen->x = WORD_CELLS;
	pen_put(pen, step_looks[step->state].title_role, step->title);
	if (node_x) {
		pen->x = node_x;
		pen_put(pen, ROLE_DIM, step->node);
	}
	if (step->state != STEP_AHEAD && step->state != STEP_NEXT)
		pen_put_right(pen, step->state == STEP_RUNNING ? ROLE_WAIT : ROLE_DIM,
		              draw_seconds(step->took_ms).text);
	pen_break(pen);
}

static void
write_no_return(struct pen *pen)
{
	pen_put(pen, ROLE_WARN, pen->rect.width >= 22 ? "╌ point of no return " : "╌ no return ");
	while (pen->x < pen->rect.width)
		pen_put(pen, ROLE_WARN, "╌");
	pen_break(pen);
}

static void
draw_steps(const struct model *model, struct canvas *canvas, struct rect box, int node_x)
{
	const struct view *view = &model->view;
	struct pen pen = draw_title(canvas, box, view->rollback_steps ? ROLE_WARN : ROLE_HEADING,
	                            view->rollback_steps ? "rollback" : "steps");
	int count = (int)view->step_count, current = (int)model_current_step(model), line = 0, rows, top;

	if (count)
		pen_printf(&pen, ROLE_DIM, "%d/%d ", MIN(current + 1, count), count);
	while (line < count && !view->steps[line].no_return)
		line++;
	rows = count + (line < count);
	pen = pen_in(canvas, rect_inset(box, 2, 1));
	top = MAX(MIN(current + (line <= current) - pen.rect.height / 2, rows - pen.rect.height), 0);
	pen.y = -top;
	for (int i = 0; i < count; i++) {
		if (i == line)
			write_no_return(&pen);
		write_step(&pen, &view->steps[i], node_x);
	}
	draw_more(canvas, box, top, rows - top - pen.rect.height);
}

/* The steps get what the nodes can spare: first their times, then their nodes' names. */
static int
steps_width(const struct view *view, struct canvas *canvas, int width, int columns, int *node_x)
{
	int title = 8, node = 0, spare = width - columns * 44, plain;

	for (size_t i = 0; i < view->step_count; i++) {
		title = MAX(title, canvas_measure(canvas, view->steps[i].title));
		node = MAX(node, canvas_measure(canvas, view->steps[i].node));
	}
	plain = 4 + WORD_CELLS + title + TIME_CELLS;
	*node_x = plain + node + 1 <= spare ? WORD_CELLS + title + 1 : 0;
	return *node_x ? plain + node + 1 : MIN(plain, MAX(spare, width * 11 / 40));
}

void
draw_board(struct model *model, struct canvas *canvas, struct rect box)
{
	const struct view *view = &model->view;
	struct node_column columns[2];
	struct rect steps = box, log = { 0 };
	int count = 0, node_x, x, wanted = (int)view->step_count + 1;

	if (view->old.name[0])
		columns[count++] = (struct node_column){ .node = &view->old, .aimed = !model->on_new };
	if (view->successor.name[0])
		columns[count++] = (struct node_column){ .node = &view->successor, .aimed = model->on_new };
	steps.width = steps_width(view, canvas, box.width, count, &node_x);
	if (!count)
		steps.width = box.width;
	/* By the screen's size and the runbook alone, so that the layout holds still while panes change. */
	wanted = MAX(wanted, box.height * 2 / 3);
	if (box.height - 3 - MAX(wanted, 18) >= LOG_LEAST) {
		log = rect_take_bottom(&steps, box.height - 1 - MAX(wanted, 18));
		log.width = box.width;
		steps.height++;
		canvas_box(canvas, log, ROLE_BORDER);
	}
	canvas_box(canvas, steps, ROLE_BORDER);
	x = steps.x + steps.width - 1;
	for (int i = 0; i < count; i++) {
		int width = (box.x + box.width - 1 - x) / (count - i);

		columns[i].box = (struct rect){ x, box.y, width + 1, steps.height };
		columns[i].pane = model->pane;
		canvas_box(canvas, columns[i].box, ROLE_BORDER);
		x += width;
	}
	draw_steps(model, canvas, steps, node_x);
	draw_node_columns(canvas, columns, count);
	if (log.height)
		draw_log_tail(model, canvas, log);
}
