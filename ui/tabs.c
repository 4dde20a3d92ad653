#include "base/str.h"
#include "ui/model.h"

/* The first two need a window. */
static const struct tab tabs[] = {
	{ MODE_BOARD, "board" }, { MODE_WINDOW, "window" }, { MODE_NODES, "nodes" },
	{ MODE_PODS, "pods" },   { MODE_LOG, "log" },
};

static int
first_tab(const struct model *model)
{
	return model_has_board(model) ? 0 : 2;
}

struct tab
tab_after(const struct model *model, int by)
{
	int first = first_tab(model), count = (int)COUNT(tabs) - first, at = 0;

	while (at < count - 1 && tabs[first + at].mode != model->tab)
		at++;
	return tabs[first + (at + by + count) % count];
}

bool
tab_open(struct model *model, const char *name)
{
	for (int i = first_tab(model); i < (int)COUNT(tabs); i++) {
		if (str_eq(tabs[i].name, name)) {
			model->tab = model->page = tabs[i].mode;
			return true;
		}
	}
	return false;
}
