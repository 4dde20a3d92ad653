/* A console link is all that a console may do. No call waits for I/O. */
#pragma once

#include "core/view.h"

struct console_link {
	void *self;
	void (*view)(void *self, struct view *view);
	/* A refusal says why in `err`, for the operator to read. */
	int (*request)(void *self, const struct request *request, struct err *err);
	/*
	 * It lists by name the nodes whose row contains `filter`, with the window's machines that are not yet
	 * nodes.
	 */
	void (*nodes)(void *self, const char *filter, size_t first, struct node_page *page);
	/* It fills in the panes of any node. */
	void (*node)(void *self, const struct node_ref *node, struct view_node *view);
	/* It gives a page of the event log, oldest first. */
	void (*log)(void *self, const char *filter, size_t first, struct text_page *page);
	/*
	 * It gives the gates, events, logs and equivalent commands behind a pane. PANE_CLUSTER needs no node.
	 */
	void (*evidence)(void *self, const struct node_ref *node, enum pane pane, size_t first,
	                 struct text_page *page);
	/*
	 * It gives a page's first rows the worst state of their gates. It is costly, so call it once a frame.
	 */
	void (*node_states)(void *self, struct node_page *page, size_t count);
	/* It gives the rows that contain `filter`. */
	void (*table)(void *self, enum table_kind table, const char *filter, struct table_page *page);
	/* It gives a pod's events and log, or with "" those of whatever blocks the window, and what to do. */
	void (*explain)(void *self, const char *pod, size_t first, struct text_page *page);
};
