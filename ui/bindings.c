#include "base/str.h"
#include "ui/model.h"

/* Bindings with a direction list their keys in pairs: forward, back. */
static int
direction(int key_index)
{
	return key_index % 2 ? -1 : 1;
}

static void
run_next(struct model *model, const struct binding *binding, int key_index)
{
	model_request(model, &(struct request){ .kind = REQUEST_NEXT });
}

static void
run_rest(struct model *model, const struct binding *binding, int key_index)
{
	model_request(model, &(struct request){ .kind = REQUEST_RUN });
}

static void
run_why(struct model *model, const struct binding *binding, int key_index)
{
	model->pod[0] = '\0';
	model->page = MODE_EXPLAIN;
	model->reading = (struct scroll){ 0 };
}

static bool
enter_opens_causes(const struct model *model)
{
	return model->on_causes && model->page == MODE_BOARD;
}

static void
run_rollback(struct model *model, const struct binding *binding, int key_index)
{
	if (model->drawn.plan_whole)
		model_request(model,
		              &(struct request){ .kind = REQUEST_ROLLBACK, .id = model->drawn.plan_id });
	else
		model_notice(model, "enlarge the terminal to see the whole rollback plan");
}

static void
run_halt(struct model *model, const struct binding *binding, int key_index)
{
	model_request(model, &(struct request){ .kind = REQUEST_HALT });
}

static void
run_verb(struct model *model, const struct binding *binding, int key_index)
{
	struct request request = { .kind = REQUEST_VERB };

	str_set(request.verb, "%s", binding->verb);
	if (model_target(model, &request.node))
		model_request(model, &request);
	else
		model_notice(model, "select a node to %s", binding->verb);
}

static void
run_evidence(struct model *model, const struct binding *binding, int key_index)
{
	struct node_ref node = { 0 };

	if (enter_opens_causes(model)) {
		run_why(model, binding, key_index);
		return;
	}
	if (model->page & MODES_TABLE) {
		table_open(model);
		return;
	}
	model->evidence_pane =
		model->pane != PANE_CLUSTER && model_target(model, &node) ? model->pane : PANE_CLUSTER;
	model->evidence_node = node;
	model->page = MODE_EVIDENCE;
	model->reading = (struct scroll){ 0 };
}

static void
run_help(struct model *model, const struct binding *binding, int key_index)
{
	model->page = model->page == MODE_HELP ? model->tab : MODE_HELP;
	model->reading = (struct scroll){ 0 };
}

static void
run_tab(struct model *model, const struct binding *binding, int key_index)
{
	model->tab = model->page = tab_after(model, direction(key_index)).mode;
}

static void
run_back(struct model *model, const struct binding *binding, int key_index)
{
	if (model->page != model->tab)
		model->page = model->tab;
	else if (model->tab != MODE_BOARD && *field_filter(model))
		*field_filter(model) = '\0';
	else
		model->tab = model->page = model_has_board(model) ? MODE_BOARD : MODE_NODES;
}

static void
run_move(struct model *model, const struct binding *binding, int key_index)
{
	model_move(model, direction(key_index));
}

static void
run_across(struct model *model, const struct binding *binding, int key_index)
{
	model_move_across(model, -direction(key_index));
}

static void
run_page(struct model *model, const struct binding *binding, int key_index)
{
	int rows = model->drawn.mode & MODES_DIALOG ? model->dialog.scroll.rows
	           : model->page == MODE_BOARD      ? PANE_CLUSTER
	           : model->page == MODE_NODES      ? model->nodes.rows
	           : model->page & MODES_TABLE      ? table_list(model)->rows
	           : model->page == MODE_LOG        ? model->log.rows
	                                            : model->reading.rows;

	model_move(model, direction(key_index) * MAX(rows - 1, 1));
}

static void
run_end(struct model *model, const struct binding *binding, int key_index)
{
	model_move(model, -direction(key_index) * FAR);
}

static void
run_palette(struct model *model, const struct binding *binding, int key_index)
{
	model->prompt = MODE_PALETTE;
	model->command[0] = '\0';
	model->choice = -1;
}

static void
run_filter(struct model *model, const struct binding *binding, int key_index)
{
	if (model->tab == MODE_BOARD)
		model->tab = model->page = model->pane == PANE_PODS ? MODE_PODS : MODE_NODES;
	model->prompt = MODE_FILTER;
}

static void
run_quit(struct model *model, const struct binding *binding, int key_index)
{
	if (model->view.busy && model->drawn.mode != MODE_QUIT)
		model->prompt = MODE_QUIT;
	else
		model->pending = PENDING_QUIT;
}

static void
run_suspend(struct model *model, const struct binding *binding, int key_index)
{
	if (model->view.busy)
		model_notice(model, "a step is under way: halt it with X before suspending");
	else
		model->pending = PENDING_SUSPEND;
}

static void
run_redraw(struct model *model, const struct binding *binding, int key_index)
{
	model->pending = PENDING_REDRAW;
}

static void
run_accept(struct model *model, const struct binding *binding, int key_index)
{
	if (model->drawn.mode == MODE_PALETTE)
		palette_submit(model);
	else if (model->drawn.mode == MODE_FILTER)
		model->prompt = 0;
	else
		dialog_confirm(model);
}

static void
run_cancel(struct model *model, const struct binding *binding, int key_index)
{
	if (model->prompt == MODE_FILTER)
		*field_filter(model) = '\0';
	if (model->prompt)
		model->prompt = 0;
	else if (model->view.proposal.id)
		dialog_cancel(model);
}

static void
run_focus(struct model *model, const struct binding *binding, int key_index)
{
	dialog_focus(model, direction(key_index));
}

static void
run_tick(struct model *model, const struct binding *binding, int key_index)
{
	dialog_tick(model);
}

static void
run_complete(struct model *model, const struct binding *binding, int key_index)
{
	if (key_index == 2)
		palette_complete(model);
	else
		palette_choose(model, direction(key_index));
}

static void
run_erase(struct model *model, const struct binding *binding, int key_index)
{
	field_erase(model, binding->keys[key_index] == KEY_CTRL_U);
}

static const char *
word_next(const struct model *model)
{
	enum standing standing = model->view.banner.standing;

	if (!model->view.banner.next[0] || model->view.read_only)
		return NULL;
	if (model->view.banner.question.key[0])
		return "answer";
	return standing == STANDING_STOPPED || standing == STANDING_HALTED ? "resume" : "step";
}

static const char *
word_rollback(const struct model *model)
{
	return model->view.banner.way_back[0] && !model->view.read_only ? "roll back" : NULL;
}

static const char *
word_halt(const struct model *model)
{
	return model->view.busy || model->view.copilot ? "halt" : NULL;
}

static const char *
word_halt_in_text(const struct model *model)
{
	return model->drawn.mode & MODES_TEXT ? word_halt(model) : NULL;
}

static const char *
word_tab(const struct model *model)
{
	return tab_after(model, 1).name;
}

static const char *
word_rest(const struct model *model)
{
	const struct view *view = &model->view;

	return view->replacement && !view->runs_on && !view->read_only && !view->banner.question.key[0] &&
	                       (view->banner.standing == STANDING_GO ||
	                        view->banner.standing == STANDING_RUNNING ||
	                        view->banner.standing == STANDING_HALTED)
	               ? "run on"
	               : NULL;
}

static const char *
word_open(const struct model *model)
{
	return enter_opens_causes(model) ? "why" : "open";
}

static const char *
word_why(const struct model *model)
{
	return model->view.banner.explains && !enter_opens_causes(model) &&
	                       (model->page != MODE_EXPLAIN || model->pod[0])
	               ? "why"
	               : NULL;
}

static const char *
word_back(const struct model *model)
{
	if (model->page != model->tab)
		return "back";
	if (model->tab != MODE_BOARD && *field_filter((struct model *)model))
		return "unfilter";
	return model->tab == MODE_LOG ? "back" : NULL;
}

static const char *
word_accept(const struct model *model)
{
	if (model->drawn.mode & MODES_PROMPT)
		return model->drawn.mode == MODE_PALETTE ? "propose" : "keep";
	return model->view.proposal.refusal[0] ? NULL : "confirm";
}

static const char *
word_tick(const struct model *model)
{
	return model->view.proposal.consent_count ? "tick" : NULL;
}

static const char *
word_focus(const struct model *model)
{
	if (model->view.proposal.choice_count)
		return "choose";
	return model->view.proposal.consent_count > (model->drawn.mode == MODE_ASK) ? "next" : NULL;
}

static const char *
word_scroll(const struct model *model)
{
	return model->drawn.mode & MODES_DIALOG && model->dialog.scroll.last ? "scroll" : NULL;
}

/* In the footer's order, which drops the last ones first. */
// clang-format off
static const struct binding bindings[] = {
	{ "s", { 's' }, MODES_PAGE, .run = run_next, .word = word_next,
	  .help = "Propose the next step, or answer a question; after a stop or a halt, resume" },
	{ "S", { 'S' }, MODES_PAGE, .run = run_rest, .word = word_rest,
	  .help = "Confirm the rest of this replacement at once; after a stop or a halt, resume and run on" },
	{ "B", { 'B' }, MODES_PAGE, .run = run_rollback, .word = word_rollback,
	  .help = "Roll back as the banner says: at once after a stop, otherwise after asking" },
	{ "X", { 'X' }, MODES_ALL & ~MODES_TEXT, ORIGIN_HELD, .urgent = true, .run = run_halt, .word = word_halt,
	  .help = "Halt: start nothing more" },
	{ "Ctrl-C", { KEY_CTRL_C }, MODES_ALL, ORIGIN_BURST, .urgent = true, .run = run_halt,
	  .word = word_halt_in_text, .help = "Halt, in a text field too" },
	{ "Esc", { KEY_ESCAPE }, MODES_PAGE, ORIGIN_HELD, .run = run_back, .word = word_back,
	  .help = "Go back, or clear the filter" },
	{ "Enter", { KEY_ENTER }, MODES_TAB & ~MODE_LOG, .run = run_evidence, .word = word_open,
	  .help = "Open what is selected: a pane, the strip, a pod or a replacement; after a stop, its causes" },
	{ "w", { 'w' }, MODES_PAGE, .run = run_why, .word = word_why,
	  .help = "Show why the window cannot go on, and what to do" },
	{ "Tab", { KEY_TAB, KEY_BACK_TAB }, MODES_PAGE, ORIGIN_HELD, .run = run_tab, .word = word_tab,
	  .help = "Move between the board, the window, the nodes, the pods and the event log" },
	{ "?", { '?' }, MODES_PAGE, .run = run_help, .footer = "help", .help = "Show the keys and the verbs" },
	{ "q", { 'q' }, MODES_PAGE | MODE_SMALL, .run = run_quit, .footer = "quit",
	  .help = "Quit, asking first while a step is under way" },
	{ ":", { ':' }, MODES_PAGE, .run = run_palette, .footer = "verbs",
	  .help = "Open the palette: VERB [ARGUMENT] [NODE], or a page such as pods" },
	{ "/", { '/' }, MODES_TAB, .run = run_filter, .footer = "filter", .help = "Filter the list on show" },
	{ "c", { 'c' }, MODES_NODE, .run = run_verb, .verb = "cordon", .help = "Cordon the selected node" },
	{ "u", { 'u' }, MODES_NODE, .run = run_verb, .verb = "uncordon", .help = "Uncordon the selected node" },
	{ "r", { 'r' }, MODES_NODE, .run = run_verb, .verb = "drain", .help = "Drain the selected node" },
	{ "P", { 'P' }, MODES_NODE, .run = run_verb, .verb = "power-on", .help = "Power the selected node on" },
	{ "I", { 'I' }, MODES_NODE, .run = run_verb, .verb = "join", .help = "Join the selected node to the cluster" },
	{ "j k", { 'j', 'k', KEY_DOWN, KEY_UP }, MODES_PAGE, ORIGIN_HELD, .run = run_move,
	  .help = "Move down or up, as the arrows do; above the first pane is the strip" },
	{ "h l", { 'h', 'l', KEY_LEFT, KEY_RIGHT }, MODE_BOARD | MODE_NODES, ORIGIN_HELD, .run = run_across,
	  .help = "Select the old or the new node; in the list of nodes, a pane" },
	{ "g G", { 'g', 'G', KEY_HOME, KEY_END }, MODES_PAGE | MODE_ASK, ORIGIN_HELD, .run = run_end,
	  .help = "Go to the start or the end" },
	{ "Ctrl-Z", { KEY_CTRL_Z }, MODES_ALL, .run = run_suspend, .help = "Suspend, unless a step is under way" },
	{ "Ctrl-L", { KEY_CTRL_L }, MODES_ALL, .run = run_redraw, .help = "Draw the screen afresh" },

	{ "y", { 'y' }, MODE_ASK, .run = run_accept, .word = word_accept,
	  .help = "Confirm a dialog that asks for no text" },
	{ "y", { 'y' }, MODE_QUIT, .run = run_quit, .footer = "quit" },
	{ "Enter", { KEY_ENTER }, MODES_TEXT | MODE_BOXES, .run = run_accept, .word = word_accept,
	  .help = "Submit what was typed; in a dialog that asks for no text, cancel" },
	{ "Esc", { KEY_ESCAPE }, MODES_ALL & ~MODES_PAGE, ORIGIN_HELD, .run = run_cancel, .footer = "cancel",
	  .help = "Cancel a dialog, the palette or the filter" },
	{ "n", { 'n', KEY_ENTER }, MODE_ASK | MODE_QUIT, .run = run_cancel },
	{ "Space", { ' ' }, MODE_ASK | MODE_BOXES, .run = run_tick, .word = word_tick,
	  .help = "Tick or clear a consent" },
	{ "Tab", { KEY_TAB, KEY_BACK_TAB, KEY_DOWN, KEY_UP }, MODES_DIALOG, ORIGIN_HELD, .run = run_focus,
	  .word = word_focus, .help = "Move between a dialog's choices, or its consents and field, as the arrows do" },
	{ "j k", { 'j', 'k' }, MODE_ASK, ORIGIN_HELD, .run = run_move },
	{ "PgDn PgUp", { KEY_PAGE_DOWN, KEY_PAGE_UP }, MODES_PAGE | MODES_DIALOG, ORIGIN_HELD, .run = run_page,
	  .word = word_scroll, .help = "Scroll a page or a dialog" },
	{ "Tab", { KEY_DOWN, KEY_UP, KEY_TAB }, MODE_PALETTE, ORIGIN_HELD, .run = run_complete, .footer = "complete",
	  .help = "Complete a verb or a node in the palette; the arrows choose a verb" },
	{ "Ctrl-U", { KEY_CTRL_U, KEY_BACKSPACE }, MODES_TEXT | MODE_BOXES, ORIGIN_BURST, .run = run_erase,
	  .help = "Clear the text field" },
};
// clang-format on

const struct binding *
binding_at(size_t index)
{
	return index < COUNT(bindings) ? &bindings[index] : NULL;
}

static bool
dispatch(struct model *model, struct key key)
{
	for (const struct binding *binding = bindings; binding < bindings + COUNT(bindings); binding++) {
		for (int i = 0; i < (int)COUNT(binding->keys) && binding->keys[i]; i++) {
			if (binding->keys[i] != key.code || !(binding->modes & model->drawn.mode))
				continue;
			if (key.origin > binding->trusts || (model->unseen && !binding->urgent))
				return false;
			model->notice[0] = '\0';
			binding->run(model, binding, i);
			return true;
		}
	}
	return false;
}

void
bindings_press(struct model *model, struct key key)
{
	if (dispatch(model, key))
		return;
	if (model->drawn.mode & (MODES_TEXT | MODE_BOXES)) {
		if (key_is_text(key.code))
			field_type(model, key.code);
	} else if (key.origin >= ORIGIN_BURST) {
		model_notice(model, "pasted input is ignored: press one key at a time");
	}
}
