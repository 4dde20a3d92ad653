#include "ui/model.h"

#include "base/str.h"
#include "base/text.h"

enum {
	NOTICE_MS = 20000
};

bool
model_has_board(const struct model *model)
{
	return model->view.window[0] || model->view.step_count;
}

/* Tells whether there is a stop or a held rollback, whose banner is the confirmation for `B`. */
static bool
model_stopped(const struct model *model)
{
	return model->view.banner.standing == STANDING_STOPPED ||
	       model->view.banner.standing == STANDING_HELD;
}

size_t
model_current_step(const struct model *model)
{
	const struct view *view = &model->view;
	size_t ahead = view->step_count;

	for (size_t i = 0; i < view->step_count; i++) {
		if (view->steps[i].state == STEP_AHEAD)
			ahead = MIN(ahead, i);
		else if (view->steps[i].state != STEP_DONE)
			return i;
	}
	return ahead;
}

/* The column follows the steps until the operator picks a node, and then that node while it is on show. */
static void
aim(struct model *model)
{
	const struct view *view = &model->view;
	size_t current = model_current_step(model);

	if (!str_eq(model->picked, model->on_new ? view->successor.name : view->old.name))
		model->picked[0] = '\0';
	if (!model->picked[0] && current < view->step_count && view->steps[current].node[0]) {
		const struct view_step *step = &view->steps[current];

		model->on_new =
			step->side[0] ? str_eq(step->side, "new") : str_eq(step->node, view->successor.name);
	}
	if (!view->old.name[0] || !view->successor.name[0])
		model->on_new = view->successor.name[0];
}

/* After a stop, the selection starts at the pane that fails. */
static void
select_failure(struct model *model)
{
	const struct view *view = &model->view;

	for (size_t i = 0; i < view->strip_count; i++) {
		if (view->strip[i].state == STATE_FAIL)
			model->pane = PANE_CLUSTER;
	}
	for (int pane = PANE_CLUSTER - 1; pane >= 0; pane--) {
		if (view->old.panes[pane].state == STATE_FAIL ||
		    view->successor.panes[pane].state == STATE_FAIL)
			model->pane = pane;
	}
}

void
model_update(struct model *model)
{
	const struct view *view = &model->view;
	uint64_t proposal_id = view->proposal.id, plan_id = view->banner.plan_id;
	bool was_stopped = model_stopped(model), was_question = view->proposal.confirmation == CONFIRM_VALUE;
	bool ran_on = view->runs_on;

	model->link.view(model->link.self, &model->view);
	if (view->proposal.id != proposal_id) {
		model->unseen = true;
		model->notice[0] = '\0';
		/* A consent was given to the old plan's words. What is typed is still the operator's. */
		model->dialog.consents = 0;
		model->dialog.focus = 0;
		/* A number would stand for another choice now, and an answer is no confirmation. */
		if (!proposal_id || was_question || view->proposal.confirmation == CONFIRM_VALUE)
			model->dialog = (struct dialog){ 0 };
		if (model->prompt == MODE_QUIT)
			model->prompt = 0;
	}
	/* Whoever has let pitwall run on is not watching for the moment at which it needs them. */
	model->bell |=
		ran_on && (!view->runs_on || (view->proposal.id && !proposal_id &&
	                                      (view->proposal.asks_again || view->proposal.consent_count)));
	model->on_causes &= model_stopped(model);
	if (model_stopped(model) && !was_stopped) {
		model->unseen = model->bell = model->on_causes = true;
		model->notice[0] = '\0';
		select_failure(model);
	}
	if (model_stopped(model) && view->banner.plan_id != plan_id)
		model->unseen = true;
	if (view->now_ms - model->notice_ms > NOTICE_MS)
		model->notice[0] = '\0';
	if (model->tab == MODE_BOARD && !model_has_board(model))
		model->tab = model->page = MODE_NODES;
	aim(model);
}

void
model_init(struct model *model, const struct console_link *link)
{
	model->link = *link;
	model->tab = model->page = MODE_BOARD;
	model->unseen = true;
	model_update(model);
}

void
model_shown(struct model *model)
{
	model->unseen = model->bell = false;
}

void
model_notice(struct model *model, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	str_vformat(model->notice, sizeof(model->notice), format, args);
	va_end(args);
	text_clean(model->notice);
	model->notice_ms = model->view.now_ms;
}

bool
model_request(struct model *model, const struct request *request)
{
	struct err err = { "" };

	if (model->link.request(model->link.self, request, &err) == 0)
		return true;
	model_notice(model, "%s", err.text);
	return false;
}

bool
model_target(const struct model *model, struct node_ref *node)
{
	const struct view_node *column = model->on_new ? &model->view.successor : &model->view.old;

	*node = (struct node_ref){ 0 };
	if (model->page == MODE_EVIDENCE && model->evidence_node.name[0]) {
		*node = model->evidence_node;
	} else if (model->tab == MODE_NODES && !model->nodes.gone) {
		*node = model->nodes.selected;
	} else if (model->tab == MODE_BOARD) {
		str_set(node->name, "%s", column->name);
		str_set(node->side, "%s", column->side);
	}
	return node->name[0];
}

void
scroll_by(struct scroll *scroll, int rows)
{
	scroll->top = MAX(MIN(scroll->top + rows, scroll->last), 0);
}

/* The strip lies above the first pane, though it is numbered after the last. */
static void
move_pane(struct model *model, int by)
{
	int place = (model->pane == PANE_CLUSTER ? -1 : (int)model->pane) + by;

	model->on_causes = false;
	model->pane = place < 0 ? PANE_CLUSTER : MIN(place, PANE_CLUSTER - 1);
}

void
model_move(struct model *model, int rows)
{
	if (model->drawn.mode & MODES_DIALOG)
		scroll_by(&model->dialog.scroll, rows);
	else if (model->page == MODE_BOARD)
		move_pane(model, rows);
	else if (model->page == MODE_NODES)
		selection_move(model, rows);
	else if (model->page & MODES_TABLE)
		table_move(model, rows);
	else
		scroll_by(model->page == MODE_LOG ? &model->log : &model->reading, rows);
}

void
model_move_across(struct model *model, int columns)
{
	const struct view_node *column = columns > 0 ? &model->view.successor : &model->view.old;

	if (model->page == MODE_NODES) {
		move_pane(model, columns);
	} else if (column->name[0]) {
		model->on_causes = false;
		model->on_new = columns > 0;
		str_set(model->picked, "%s", column->name);
	}
}
