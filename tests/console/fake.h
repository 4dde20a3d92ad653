/* Stands in for the core behind a console_link, so that the console can be tested and looked at alone. */
#pragma once

#include "core/console.h"

struct fake {
	struct view view;
	int first_node, node_count; /* worker-001 and on */
	const char *refusal;        /* the answer to every request, where it is set */
	int request_count;
	struct request request; /* the latest */
	uint64_t last_id;
	size_t rows_evaluated; /* in the list of nodes, by the latest frame */
};

/* "running", "stop", "dialog", "single" or "nodes"; false for any other name. */
bool fake_context(struct fake *fake, const char *name);
/* Raises a proposal: to drain asks for the name and two consents, to waive for a reason, others for `y`. */
void fake_propose(struct fake *fake, const char *verb, const char *node);
struct console_link fake_link(struct fake *fake);
