/* The confirmation of a proposal. Its target and its questions stay put while the middle scrolls. */
#include "base/text.h"
#include "ui/draw.h"

enum {
	WIDEST = 100,
	STATE_CELLS = 8
};

static bool
all_ticked(const struct model *model)
{
	const struct view_proposal *proposal = &model->view.proposal;

	for (size_t i = 0; i < proposal->consent_count; i++) {
		if (!(model->dialog.consents & proposal->consents[i].consent))
			return false;
	}
	return true;
}

void
dialog_confirm(struct model *model)
{
	const struct view_proposal *proposal = &model->view.proposal;
	struct request request = { .kind = REQUEST_CONFIRM,
		                   .id = model->drawn.proposal_id,
		                   .consents = model->dialog.consents };
	struct dialog typed = model->dialog;

	if (proposal->confirmation != CONFIRM_KEY)
		str_set(request.text, "%s", text_clean(str_trim(typed.typed)));
	if (proposal->refusal[0] || !field_fits(model, model->dialog.typed))
		return;
	if (!all_ticked(model))
		model_notice(model, "tick every box first: Tab moves, Space ticks");
	else if (proposal->confirmation != CONFIRM_KEY && !request.text[0])
		model_notice(model, "type %s first",
		             proposal->confirmation == CONFIRM_NAME     ? "the name"
		             : proposal->confirmation == CONFIRM_REASON ? "a reason"
		             : proposal->choice_count                   ? "a choice's number"
		                                                        : "the answer");
	else if (model_request(model, &request))
		model->dialog = (struct dialog){ 0 };
}

void
dialog_cancel(struct model *model)
{
	if (model_request(model, &(struct request){ .kind = REQUEST_CANCEL, .id = model->drawn.proposal_id }))
		model->dialog = (struct dialog){ 0 };
}

/* Returns the number of the choice that is typed, or 0. */
static int
chosen(const struct model *model)
{
	char *end;
	long number = strtol(model->dialog.typed, &end, 10);

	return !*end && number > 0 && number <= (long)model->view.proposal.choice_count ? (int)number : 0;
}

void
dialog_focus(struct model *model, int by)
{
	const struct view_proposal *proposal = &model->view.proposal;
	int stops = (int)proposal->consent_count + (proposal->confirmation != CONFIRM_KEY);

	/* The arrows type a choice's number, so the field alone says what Enter sends. */
	if (proposal->choice_count)
		str_set(model->dialog.typed, "%d",
		        MAX(MIN(chosen(model) + by, (int)proposal->choice_count), 1));
	else if (stops > 1)
		model->dialog.focus = (model->dialog.focus + by + stops) % stops;
	else
		scroll_by(&model->dialog.scroll, by);
}

void
dialog_tick(struct model *model)
{
	if (model->dialog.focus < (int)model->view.proposal.consent_count)
		model->dialog.consents ^= model->view.proposal.consents[model->dialog.focus].consent;
}

static void
write_fact(struct pen *pen, const char *label, const char *value)
{
	if (!value[0])
		return;
	pen_need(pen, (int)strlen(label) + canvas_measure(pen->canvas, value));
	pen_put(pen, ROLE_DIM, label);
	pen_flow(pen, ROLE_HEADING, value);
	pen->x += 3;
}

static void
write_target(struct pen *pen, const struct model *model)
{
	pen_flow(pen, ROLE_KEY, model->view.proposal.title);
	pen_break(pen);
	write_fact(pen, "cluster ", model->view.cluster);
	write_fact(pen, "node ", model->view.proposal.node);
	write_fact(pen, "address ", model->view.proposal.address);
	pen_break(pen);
}

/* The reason is left out if `said`, which the dialog shows too, ends with it. */
static void
write_gate(struct pen *pen, const struct view_gate *gate, const char *said)
{
	const char *reason = str_ends(said, gate->reason) ? "" : gate->reason;
	char text[sizeof(gate->node) + sizeof(gate->reason) + 8];

	pen_put(pen, state_role(gate->state), gate->waived ? "WAIVED" : state_word(gate->state));
	pen->x = pen->indent = STATE_CELLS;
	pen_flow(pen, ROLE_HEADING, gate->name);
	str_set(text, "%s%s%s%s", gate->node[0] ? " on " : "", gate->node, reason[0] ? ": " : "", reason);
	pen_flow(pen, ROLE_TEXT, text);
	if (gate->left_ms > 0) {
		str_set(text, " (%s left)", draw_seconds(gate->left_ms).text);
		pen_flow(pen, ROLE_DIM, text);
	}
	pen_break(pen);
}

/* Gates with nothing to say share a paragraph. */
static void
write_quiet_gates(struct pen *pen, const struct view_proposal *proposal, enum state state)
{
	for (size_t i = 0; i < proposal->gate_count; i++) {
		const struct view_gate *gate = &proposal->gates[i];
		bool named = false;

		/* Once each, on however many nodes: the rows are needed for what will happen. */
		for (const struct view_gate *earlier = proposal->gates; earlier < gate; earlier++)
			named |= earlier->state == state && !earlier->waived &&
			         str_eq(earlier->name, gate->name);
		if (gate->state != state || gate->waived || named)
			continue;
		if (pen->x) {
			pen_flow(pen, ROLE_DIM, ", ");
		} else {
			pen_put(pen, state_role(state), state_word(state));
			pen->x = pen->indent = STATE_CELLS;
		}
		pen_need(pen, canvas_measure(pen->canvas, gate->name) + 1);
		pen_flow(pen, ROLE_DIM, gate->name);
	}
	if (pen->x)
		pen_break(pen);
}

/* One host that cannot be read leaves several gates with the same error, so only the first gives it. */
static void
write_gates(struct pen *pen, const struct view_proposal *proposal, enum state state)
{
	for (const struct view_gate *gate = proposal->gates; gate < proposal->gates + proposal->gate_count;
	     gate++) {
		const char *said = proposal->refusal;

		for (const struct view_gate *earlier = proposal->gates; earlier < gate; earlier++)
			said = earlier->state == state && str_eq(earlier->reason, gate->reason)
			               ? earlier->reason
			               : said;
		if (gate->state == state && (gate->waived || (state != STATE_PASS && state != STATE_SKIP)))
			write_gate(pen, gate, said);
	}
}

/* The rows go to what blocks, then to losses and outages, then to warnings. The gates that pass come last. */
static void
write_plan(struct pen *pen, const struct model *model)
{
	const struct view_proposal *proposal = &model->view.proposal;
	size_t line = 0;

	write_gates(pen, proposal, STATE_FAIL);
	write_gates(pen, proposal, STATE_UNKNOWN);
	write_gates(pen, proposal, STATE_WAIT);
	for (; line < proposal->line_count && proposal->lines[line].tone == TONE_BAD; line++)
		draw_line(pen, &proposal->lines[line]);
	write_gates(pen, proposal, STATE_WARN);
	for (; line < proposal->line_count; line++)
		draw_line(pen, &proposal->lines[line]);
	write_gates(pen, proposal, STATE_PASS);
	write_quiet_gates(pen, proposal, STATE_PASS);
	write_quiet_gates(pen, proposal, STATE_SKIP);
}

static void
write_choices(struct pen *pen, const struct model *model, int count)
{
	for (int number = 1; number <= count; number++) {
		bool selected = number == chosen(model);

		pen_put(pen, ROLE_FOCUS, selected ? "▸" : " ");
		pen_printf(pen, ROLE_KEY, "%2d  ", number);
		pen->indent = pen->x;
		pen_flow(pen, selected ? ROLE_SELECTED : ROLE_TEXT,
		         model->view.proposal.choices[number - 1].text);
		pen_break(pen);
	}
}

static void
write_middle(struct pen *pen, const struct model *model)
{
	write_plan(pen, model);
	write_choices(pen, model, (int)model->view.proposal.choice_count);
}

/* Returns the row of the middle that follows the first `count` choices. */
static int
row_after(const struct model *model, struct canvas *canvas, int width, int count)
{
	struct pen pen = pen_measuring(canvas, width);

	write_plan(&pen, model);
	write_choices(&pen, model, count);
	return pen.y;
}

/* The choice that Enter would send is always in sight. */
static void
scroll_to_choice(struct model *model, struct canvas *canvas, int width)
{
	struct scroll *scroll = &model->dialog.scroll;
	int number = chosen(model);

	if (!number)
		return;
	scroll->top = MAX(scroll->top, row_after(model, canvas, width, number) - scroll->rows);
	scroll->top = MIN(scroll->top, row_after(model, canvas, width, number - 1));
}

static void
write_buttons(struct pen *pen, const char *cancel, const char *confirm, bool ready)
{
	draw_badge(pen, ROLE_SELECTED, cancel);
	pen->x += 2;
	draw_badge(pen, ready ? ROLE_KEY : ROLE_DIM, confirm);
	pen_break(pen);
}

static void
write_questions(struct pen *pen, const struct model *model)
{
	const struct view_proposal *proposal = &model->view.proposal;
	const struct dialog *dialog = &model->dialog;
	bool ready = !proposal->refusal[0] && all_ticked(model);

	for (size_t i = 0; i < proposal->consent_count; i++) {
		bool focused = dialog->focus == (int)i;

		pen_put(pen, ROLE_FOCUS, focused ? "▸ " : "  ");
		pen_put(pen, focused ? ROLE_SELECTED : ROLE_KEY,
		        dialog->consents & proposal->consents[i].consent ? "[x]" : "[ ]");
		pen->indent = ++pen->x;
		pen_flow(pen, ROLE_WARN, proposal->consents[i].text);
		pen_break(pen);
	}
	if (proposal->confirmation != CONFIRM_KEY) {
		bool named = proposal->confirmation == CONFIRM_NAME;

		pen_put(pen, ROLE_FOCUS, model->drawn.mode == MODE_FIELD ? "▸ " : "  ");
		pen->indent = pen->x;
		if (proposal->confirmation == CONFIRM_VALUE) {
			pen_put(pen, ROLE_TEXT,
			        proposal->choice_count ? "Choose with the arrows or by number: "
			                               : "Answer: ");
		} else {
			pen_put(pen, ROLE_TEXT, named ? "Type " : "Give a reason");
			pen_flow(pen, ROLE_HEADING, named ? str_or(proposal->name, "the name") : "");
			pen_flow(pen, ROLE_TEXT, " to confirm: ");
		}
		pen_need(pen, 20);
		draw_field(pen, dialog->typed, model->drawn.mode == MODE_FIELD);
		pen_break(pen);
		ready &= named ? str_eq(dialog->typed, proposal->name) : dialog->typed[0] != '\0';
	}
	draw_notice(pen, str_or(proposal->refusal, model->notice));
	if (pen->y && pen->canvas->height >= 30)
		pen_break(pen);
	write_buttons(pen, "Esc Cancel",
	              proposal->confirmation == CONFIRM_KEY ? "y Confirm" : "Enter Confirm", ready);
}

/* Dims what lies behind, and opens a box in the middle of it. */
static struct rect
open_box(struct canvas *canvas, struct rect area, int width, int height, const char *title)
{
	struct rect box = { area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width,
		            height };

	canvas_tint(canvas, area, ROLE_BORDER);
	/* Strips of it above and below a box as wide as the screen would pass for part of the box. */
	canvas_fill(canvas, width == area.width ? area : rect_inset(box, -1, 0), ROLE_TEXT);
	canvas_box(canvas, box, ROLE_FOCUS);
	draw_title(canvas, box, ROLE_FOCUS, title);
	return box;
}

static int
rows_of(void (*write)(struct pen *, const struct model *), const struct model *model, struct canvas *canvas,
        int width)
{
	struct pen pen = pen_measuring(canvas, width);

	write(&pen, model);
	return pen.y;
}

bool
draw_dialog(struct model *model, struct canvas *canvas, struct rect area)
{
	struct scroll *scroll = &model->dialog.scroll;
	int width = area.width > WIDEST + 8 ? WIDEST : area.width;
	int target = rows_of(write_target, model, canvas, width - 4);
	int middle = rows_of(write_middle, model, canvas, width - 4);
	int questions = rows_of(write_questions, model, canvas, width - 4);
	int fixed = target + questions + (middle ? 4 : 3);
	struct rect box, inside;
	struct pen pen;

	if (fixed + MIN(middle, 2) > area.height)
		return false;
	scroll->rows = MIN(middle, area.height - fixed);
	scroll->last = middle - scroll->rows;
	scroll_to_choice(model, canvas, width - 4);
	scroll_by(scroll, 0);
	box = open_box(canvas, area, width, fixed + scroll->rows,
	               model->view.proposal.confirmation == CONFIRM_VALUE ? "question" : "confirm");
	inside = rect_inset(box, 0, 1);
	pen = pen_in(canvas, rect_inset(rect_take_top(&inside, target), 2, 0));
	write_target(&pen, model);
	pen = pen_in(canvas, rect_inset(rect_take_bottom(&inside, questions), 2, 0));
	write_questions(&pen, model);
	canvas_box(canvas, inside, ROLE_FOCUS);
	pen = pen_in(canvas, rect_inset(inside, 2, 1));
	pen.y = -scroll->top;
	write_middle(&pen, model);
	draw_more(canvas, inside, scroll->top, scroll->last - scroll->top);
	return true;
}

void
draw_quit_question(struct canvas *canvas, struct rect area)
{
	struct pen pen = pen_in(canvas, rect_inset(open_box(canvas, area, MIN_WIDTH - 2, 7, "quit"), 2, 1));

	draw_line(&pen, &(struct line){ TONE_HEADING, "A step is under way. Quit all the same?" });
	pen_flow(&pen, ROLE_TEXT,
	         "Quitting interrupts it. The next start shows where things stand, to go on or roll back.");
	pen_break(&pen);
	pen_break(&pen);
	write_buttons(&pen, "Esc Stay", "y Quit", true);
}
