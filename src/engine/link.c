/* The engine as a console sees it. */
#include "engine/engine.h"

static void
link_view(void *self, struct view *view)
{
	core_view(engine_core(self), view);
}

static int
link_request(void *self, const struct request *request, struct err *err)
{
	return engine_request(self, request, err);
}

static void
link_nodes(void *self, const char *filter, size_t first, struct node_page *page)
{
	core_nodes(engine_core(self), filter, first, page);
}

static void
link_node(void *self, const struct node_ref *node, struct view_node *view)
{
	core_node(engine_core(self), node, view);
}

static void
link_log(void *self, const char *filter, size_t first, struct text_page *page)
{
	core_log(engine_core(self), filter, first, page);
}

static void
link_evidence(void *self, const struct node_ref *node, enum pane pane, size_t first, struct text_page *page)
{
	core_evidence(engine_core(self), node, pane, first, page);
}

static void
link_node_states(void *self, struct node_page *page, size_t count)
{
	core_node_states(engine_core(self), page, count);
}

static void
link_table(void *self, enum table_kind table, const char *filter, struct table_page *page)
{
	core_table(engine_core(self), table, filter, page);
}

static void
link_explain(void *self, const char *pod, size_t first, struct text_page *page)
{
	core_explain(engine_core(self), pod, first, page);
}

struct console_link
engine_link(struct engine *engine)
{
	return (struct console_link){ engine,   link_view,     link_request,     link_nodes, link_node,
		                      link_log, link_evidence, link_node_states, link_table, link_explain };
}
