/* The frame around every page: header, strip and footer. */
#include "ui/draw.h"

static void
draw_header(const struct model *model, struct canvas *canvas, struct rect row)
{
	const struct view *view = &model->view;
	struct pen pen = pen_in(canvas, row), badges = pen;
	const char *standing = standing_names[view->banner.standing];
	const char *mode = view->copilot ? "CO-PILOT" : "READ-ONLY";
	long long minutes = (view->ends_ms - view->now_ms) / 60000;
	char progress[48] = "", left[32] = "";
	int spare;

	if (view->ends_ms && llabs(minutes) >= 60)
		str_set(left, "%lldh", llabs(minutes) / 60);
	if (view->ends_ms)
		str_append(left, "%0*lldm %s ", left[0] ? 2 : 1, llabs(minutes) % 60,
		           view->ends_ms > view->now_ms ? "left" : "over");
	canvas_fill(canvas, row, ROLE_BAR);
	/* The standing is here too, because a dialog may cover the banner. */
	badges.x = row.width - (int)(strlen(standing) + strlen(left)) - 2 -
	           (view->read_only ? (int)strlen(mode) + 3 : 0);
	pen.rect.width = badges.x - 1;
	pen_put(&badges, ROLE_BAR_STRONG, left);
	if (view->read_only) {
		draw_badge(&badges, ROLE_BADGE_WARN, mode);
		badges.x++;
	}
	draw_badge(&badges, standing_badge(view->banner.standing), standing);

	if (view->replacement)
		str_set(progress, "  replacement %d of %d", view->replacement, view->replacement_count);
	spare = pen.rect.width - canvas_measure(canvas, view->cluster) -
	        canvas_measure(canvas, view->window) - 3 - (int)strlen(progress);
	if (spare >= (int)strlen(" pitwall "))
		draw_badge(&pen, ROLE_BAR_KEY, "pitwall");
	pen.rect.width -= (int)strlen(progress);
	pen_printf(&pen, ROLE_BAR_STRONG, " %s", view->cluster);
	if (view->window[0])
		pen_printf(&pen, ROLE_BAR, "  %s", view->window);
	pen.rect.width += (int)strlen(progress);
	pen_put(&pen, ROLE_BAR_STRONG, progress);
	if (pen.x + 2 + canvas_measure(canvas, view->runbook) <= pen.rect.width)
		pen_printf(&pen, ROLE_BAR, "  %s", view->runbook);
}

/* `compact` counts the skipped gates instead of naming them, for when that saves a row. */
static void
write_strip(const struct model *model, struct pen *pen, bool compact)
{
	const struct view *view = &model->view;
	bool selected = model->pane == PANE_CLUSTER && model->page & (MODE_BOARD | MODE_NODES);
	int skipped = 0;

	pen_put(pen, ROLE_FOCUS, selected ? "▸" : " ");
	pen->indent = 1;
	for (size_t i = 0; i < view->strip_count; i++) {
		const struct view_gate *gate = &view->strip[i];
		const char *word = gate->waived ? "WAIVED" : state_word(gate->state);

		if (compact && gate->state == STATE_SKIP) {
			skipped++;
			continue;
		}
		pen_need(pen, (int)(strlen(gate->name) + 1 + strlen(word)));
		pen_put(pen, selected ? ROLE_SELECTED : ROLE_DIM, gate->name);
		pen_printf(pen, state_role(gate->state), " %s", word);
		pen->x += pen->rect.width < 120 ? 2 : 3;
	}
	if (skipped) {
		pen_need(pen, (int)strlen("9 skip"));
		pen_printf(pen, ROLE_DIM, "%d skip", skipped);
	}
	pen_break(pen);
}

static void
draw_strip(const struct model *model, struct canvas *canvas, struct rect *area)
{
	const struct view *view = &model->view;
	struct pen pen = pen_measuring(canvas, area->width);
	bool compact;
	int rows, reasons = MAX(canvas->height - 26, 0) / 4;

	write_strip(model, &pen, false);
	rows = pen.y;
	pen = pen_measuring(canvas, area->width);
	write_strip(model, &pen, true);
	compact = pen.y < rows;
	pen = pen_in(canvas, *area);
	if (view->server[0]) {
		pen_printf(&pen, ROLE_WARN, " failed over to %s", view->server);
		pen_break(&pen);
	}
	write_strip(model, &pen, compact);
	for (size_t i = 0; i < MIN(view->probe_count, (size_t)reasons + 1); i++) {
		pen_put(&pen, ROLE_DIM, " probe ");
		pen_put(&pen, tone_role(view->probes[i].tone), view->probes[i].text);
		pen_break(&pen);
	}
	for (size_t i = 0; i < view->strip_count && reasons; i++) {
		const struct view_gate *gate = &view->strip[i];

		if (gate->state == STATE_PASS || gate->state == STATE_SKIP || !gate->reason[0])
			continue;
		pen_printf(&pen, state_role(gate->state), " %s: ", gate->name);
		pen_put(&pen, ROLE_TEXT, gate->reason);
		pen_break(&pen);
		reasons--;
	}
	rect_take_top(area, pen.y);
}

static void
write_keys(const struct model *model, struct pen *pen)
{
	const struct binding *binding;

	for (size_t i = 0; (binding = binding_at(i)); i++) {
		const char *word = binding->word ? binding->word(model) : binding->footer;

		if (binding->verb && !model->view.read_only)
			word = binding->verb;
		if (!word || !(binding->modes & model->drawn.mode))
			continue;
		if (pen->x + (int)(strlen(binding->label) + strlen(word)) + 3 > pen->rect.width)
			return;
		pen_printf(pen, ROLE_BAR_KEY, " %s", binding->label);
		pen_printf(pen, ROLE_BAR, " %s ", word);
	}
}

static void
draw_footer(const struct model *model, struct canvas *canvas, struct rect row)
{
	struct pen pen = pen_in(canvas, row);
	char age[64] = "no data yet ";

	canvas_fill(canvas, row, ROLE_BAR);
	if (model->view.oldest_ms >= 0)
		str_set(age, "%s %3s ", row.width < 100 ? "data" : "oldest data",
		        draw_seconds(model->view.oldest_ms).text);
	pen_put_right(&pen, ROLE_BAR, age);
	pen.x = 0;
	pen.rect.width -= (int)strlen(age);
	write_keys(model, &pen);
}

static void
draw_prompt(struct model *model, struct canvas *canvas, struct rect row)
{
	struct pen pen = pen_in(canvas, rect_inset(row, 1, 0));
	const char *filter = field_filter(model);
	struct node_ref node;
	char hint[LINE_SIZE];

	pen_put(&pen, ROLE_KEY, model->prompt == MODE_PALETTE ? ":" : "/");
	draw_field(&pen, model->prompt == MODE_PALETTE ? model->command : filter, true);
	if (model->prompt == MODE_PALETTE && model_target(model, &node)) {
		str_set(hint, "NODE defaults to %s", node.name);
		pen_put_right(&pen, ROLE_DIM, hint);
	}
}

static void
draw_too_small(struct model *model, struct canvas *canvas)
{
	struct pen pen = pen_in(canvas, (struct rect){ 0, 0, canvas->width, canvas->height });

	model->drawn.mode = model->prompt == MODE_QUIT ? MODE_QUIT : MODE_SMALL;
	canvas_fill(canvas, pen.rect, ROLE_TEXT);
	pen_flow(&pen, ROLE_HEADING, standing_names[model->view.banner.standing]);
	pen_break(&pen);
	pen_flow(&pen, ROLE_TEXT,
	         model->prompt == MODE_QUIT ? "A step is under way. y quits all the same, Esc stays."
	                                    : "The terminal is too small to confirm anything. Enlarge it to "
	                                      "80x24. X halts, q quits.");
}

static enum mode
mode_now(const struct model *model)
{
	const struct view_proposal *proposal = &model->view.proposal;

	/* A prompt keeps the keys from a dialog that the core raises, lest a typed word confirm it. */
	if (model->prompt)
		return model->prompt;
	if (!proposal->id)
		return model->page;
	if (proposal->confirmation == CONFIRM_KEY)
		return MODE_ASK;
	return model->dialog.focus < (int)proposal->consent_count ? MODE_BOXES : MODE_FIELD;
}

static void
draw_page(struct model *model, struct canvas *canvas, struct rect box)
{
	static const struct {
		unsigned modes;
		void (*draw)(struct model *model, struct canvas *canvas, struct rect box);
	} pages[] = {
		{ MODE_BOARD, draw_board },       { MODE_NODES, draw_nodes },
		{ MODES_TABLE, draw_table },      { MODE_LOG, draw_log },
		{ MODE_EVIDENCE, draw_evidence }, { MODE_EXPLAIN, draw_explanation },
		{ MODE_HELP, draw_help },
	};

	if (box.height < 3)
		return;
	canvas_box(canvas, box, ROLE_BORDER);
	for (size_t i = 0; i < COUNT(pages); i++) {
		if (pages[i].modes & model->page)
			pages[i].draw(model, canvas, box);
	}
}

void
draw_screen(struct model *model, struct canvas *canvas)
{
	struct rect area = { 0, 0, canvas->width, canvas->height }, footer, overlay, banner;
	struct pen notice = pen_measuring(canvas, canvas->width - 2);

	model->drawn.mode = mode_now(model);
	model->drawn.proposal_id = model->view.proposal.id;
	if (canvas->width < MIN_WIDTH || canvas->height < MIN_HEIGHT) {
		draw_too_small(model, canvas);
		return;
	}
	draw_header(model, canvas, rect_take_top(&area, 1));
	footer = rect_take_bottom(&area, 1);
	if (model->prompt & MODES_PROMPT)
		draw_prompt(model, canvas, rect_take_bottom(&area, 1));
	if (!model->view.proposal.id) {
		draw_notice(&notice, model->notice);
		notice = pen_in(canvas,
		                rect_inset(rect_take_bottom(&area, MIN(notice.y, area.height / 3)), 1, 0));
		draw_notice(&notice, model->notice);
		pen_mark_overflow(&notice);
	}
	overlay = area;
	draw_strip(model, canvas, &area);
	banner = banner_place(model, canvas, &area);
	canvas_box(canvas, banner, ROLE_BORDER);
	draw_page(model, canvas, area);
	draw_banner(model, canvas, banner);
	if (model->view.proposal.id && !draw_dialog(model, canvas, overlay)) {
		draw_too_small(model, canvas);
		return;
	}
	if (model->prompt == MODE_PALETTE && !model->view.proposal.id)
		draw_palette(model, canvas, (struct rect){ area.x, area.y, area.width, area.height - 1 });
	if (model->prompt == MODE_QUIT)
		draw_quit_question(canvas, overlay);
	draw_footer(model, canvas, footer);
}
