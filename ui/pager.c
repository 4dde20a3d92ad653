/* The pages that are lines to read: the event log, evidence and help. */
#include "ui/draw.h"

enum {
	KEY_CELLS = 11
};

typedef void fetch_fn(struct model *model, size_t first, struct text_page *page);

static void
write_row(struct pen *pen, const struct text_page *page, size_t index)
{
	if (page->at_ms[index])
		pen_printf(pen, ROLE_DIM, "%.8s  ",
		           units_time(page->at_ms[index]).text + strlen("2006-01-02T"));
	draw_line(pen, &page->rows[index]);
}

/* The first line of the last screenful: wrapping makes that a matter of measuring from the end. */
static int
last_top(struct model *model, struct canvas *canvas, struct rect inside, fetch_fn *fetch,
         struct text_page *page)
{
	struct pen pen = pen_measuring(canvas, inside.width);
	size_t first = page->total - MIN(page->total, (size_t)MIN(inside.height, PAGE_ROWS)), index;

	if (page->first > first || page->first + page->count < page->total)
		fetch(model, first, page);
	for (index = page->count; index > 0; index--) {
		write_row(&pen, page, index - 1);
		if (pen.y > inside.height && index < page->count)
			break;
	}
	return (int)(page->first + index);
}

/* `follow` keeps to the end for as long as the scroll is there. Gives the number of lines. */
static size_t
draw_pager(struct model *model, struct canvas *canvas, struct rect box, fetch_fn *fetch,
           struct scroll *scroll, bool follow)
{
	struct text_page page = { 0 };
	struct pen pen = pen_in(canvas, rect_inset(box, 2, 1));
	bool at_end = follow && scroll->top >= scroll->last;

	fetch(model, (size_t)scroll->top, &page);
	scroll->last = last_top(model, canvas, pen.rect, fetch, &page);
	scroll_by(scroll, at_end ? FAR : 0);
	if ((size_t)scroll->top < page.first)
		fetch(model, (size_t)scroll->top, &page);
	scroll->rows = 0;
	for (size_t i = (size_t)scroll->top - page.first; i < page.count && pen.y < pen.rect.height; i++) {
		write_row(&pen, &page, i);
		scroll->rows += pen.y <= pen.rect.height;
	}
	if (!page.total)
		pen_put(&pen, ROLE_DIM, "Nothing to show.");
	return page.total;
}

static void
fetch_log(struct model *model, size_t first, struct text_page *page)
{
	model->link.log(model->link.self, model->page == MODE_LOG ? model->log_filter : "", first, page);
}

void
draw_log(struct model *model, struct canvas *canvas, struct rect box)
{
	struct scroll *scroll = &model->log;
	int total = (int)draw_pager(model, canvas, box, fetch_log, scroll, true);
	struct pen pen = draw_title(canvas, box, ROLE_HEADING, "event log");

	pen_put(&pen, ROLE_DIM, "UTC ");
	if (model->log_filter[0])
		pen_printf(&pen, ROLE_WARN, "matching /%s ", model->log_filter);
	draw_more(canvas, box, scroll->top, total - scroll->top - scroll->rows);
}

void
draw_log_tail(struct model *model, struct canvas *canvas, struct rect box)
{
	struct scroll scroll = { .top = MAX((int)model->view.log_count - box.height, 0) };
	struct pen pen = draw_title(canvas, box, ROLE_HEADING, "event log");

	pen_put(&pen, ROLE_DIM, "UTC ");
	draw_pager(model, canvas, box, fetch_log, &scroll, true);
}

static void
fetch_evidence(struct model *model, size_t first, struct text_page *page)
{
	model->link.evidence(model->link.self, &model->evidence_node, model->evidence_pane, first, page);
}

void
draw_evidence(struct model *model, struct canvas *canvas, struct rect box)
{
	struct scroll *scroll = &model->reading;
	int total = (int)draw_pager(model, canvas, box, fetch_evidence, scroll, false);
	struct pen pen = draw_title(canvas, box, ROLE_HEADING, "evidence");

	pen_printf(&pen, ROLE_FOCUS, "%s ", pane_names[model->evidence_pane]);
	if (model->evidence_node.name[0])
		pen_printf(&pen, ROLE_FOCUS, "on %s ", model->evidence_node.name);
	draw_more(canvas, box, scroll->top, total - scroll->top - scroll->rows);
}

static void
fetch_explanation(struct model *model, size_t first, struct text_page *page)
{
	model->link.explain(model->link.self, model->pod, first, page);
}

void
draw_explanation(struct model *model, struct canvas *canvas, struct rect box)
{
	struct scroll *scroll = &model->reading;
	int total = (int)draw_pager(model, canvas, box, fetch_explanation, scroll, false);

	draw_title(canvas, box, ROLE_HEADING, model->pod[0] ? "pod" : "why");
	draw_more(canvas, box, scroll->top, total - scroll->top - scroll->rows);
}

static void
write_entry(struct pen *pen, const char *key, int cells, const char *help)
{
	pen_put(pen, ROLE_KEY, key);
	pen->x = pen->indent = MAX(cells, pen->x + 1);
	pen_flow(pen, ROLE_TEXT, help);
	pen_break(pen);
}

static void
write_help(struct pen *pen)
{
	const struct binding *binding;
	struct verb verb;
	int cells = 0;

	for (size_t i = 0; (binding = binding_at(i)); i++) {
		if (binding->help)
			write_entry(pen, binding->label, KEY_CELLS, binding->help);
	}
	pen_break(pen);
	draw_line(pen, &(struct line){ TONE_HEADING, "Verbs, after :" });
	for (size_t i = 0; verb_at(i, &verb); i++)
		cells = MAX(cells, (int)strlen(draw_usage(&verb).text) + 2);
	for (size_t i = 0; verb_at(i, &verb); i++)
		write_entry(pen, draw_usage(&verb).text, MIN(cells, pen->rect.width / 2), verb.help);
}

void
draw_help(struct model *model, struct canvas *canvas, struct rect box)
{
	struct scroll *scroll = &model->reading;
	struct pen pen = pen_measuring(canvas, box.width - 4);

	write_help(&pen);
	scroll->rows = box.height - 2;
	scroll->last = MAX(pen.y - scroll->rows, 0);
	scroll_by(scroll, 0);
	pen = pen_in(canvas, rect_inset(box, 2, 1));
	pen.y = -scroll->top;
	write_help(&pen);
	draw_title(canvas, box, ROLE_HEADING, "help");
	draw_more(canvas, box, scroll->top, scroll->last - scroll->top);
}
