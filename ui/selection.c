/* The selection in the list of nodes. It holds a name, so that a change in the list cannot re-aim a key. */
#include "base/str.h"
#include "ui/model.h"

static void
fetch(struct model *model, int first)
{
	model->link.nodes(model->link.self, model->nodes.filter, (size_t)first, &model->nodes.page);
}

/* Only the two machines of a takeover need a side. */
static struct node_ref
row_ref(const struct view *view, const struct view_row *row)
{
	struct node_ref ref = { 0 };

	str_set(ref.name, "%s", row->name);
	if (str_eq(row->name, view->old.name) && str_eq(row->name, view->successor.name))
		str_set(ref.side, "%.3s", row->plan);
	return ref;
}

static bool
find_in_page(struct model *model)
{
	struct node_list *list = &model->nodes;

	for (size_t i = 0; i < list->page.count; i++) {
		struct node_ref ref = row_ref(&model->view, &list->page.rows[i]);

		if (str_eq(ref.name, list->selected.name) &&
		    (!ref.side[0] || !list->selected.side[0] || str_eq(ref.side, list->selected.side))) {
			list->index = (int)(list->page.first + i);
			list->selected = ref;
			return true;
		}
	}
	return false;
}

static void
select_row(struct model *model, int index)
{
	struct node_list *list = &model->nodes;

	list->index = MAX(MIN(index, (int)list->page.total - 1), 0);
	fetch(model, list->index);
	if (list->page.count)
		list->selected = row_ref(&model->view, &list->page.rows[0]);
	list->gone = !list->page.count;
}

void
selection_follow(struct model *model)
{
	struct node_list *list = &model->nodes;
	bool found;

	fetch(model, list->top);
	found = find_in_page(model);
	for (int first = 0; !found && first < (int)list->page.total; first += PAGE_ROWS) {
		fetch(model, first);
		found = find_in_page(model);
	}
	list->gone = !found;
	if (!found && (!list->selected.name[0] || model->prompt == MODE_FILTER))
		select_row(model, 0);
	list->top = MAX(MIN(list->top, list->index), list->index - list->rows + 1);
	list->top = MAX(MIN(list->top, (int)list->page.total - list->rows), 0);
	if ((int)list->page.first != list->top)
		fetch(model, list->top);
}

void
selection_move(struct model *model, int rows)
{
	selection_follow(model);
	/* The row below a node that has gone now has its index. */
	select_row(model, model->nodes.index + rows - (model->nodes.gone && rows > 0));
}
