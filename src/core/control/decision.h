/* What an operator may decide, with a reason, so as never to be trapped. */
#pragma once

#include "core/actions/action.h"

struct core;

struct decision {
	const char *name, *help, *argument;
	bool on_node;
	int most_words; /* The argument has up to this many words. */
	/* Describes the decision, or returns why it cannot be made. Fills in `record` unless that is NULL. */
	const char *(*consider)(struct core *core, const struct context *context, struct preview *preview,
	                        struct record *record);
};

const struct decision *decision_at(size_t index);
