/* Whether a window's replacements can be done at all, and in the order given. */
#pragma once

#include "core/cluster/context.h"
#include "core/gates/skew.h"

struct order_finding {
	const char *text;
	bool blocks;
};

struct order_check {
	LIST(struct order_finding) findings;
	/* Replacements by name, where the window's order is faulted and another works. Otherwise empty. */
	struct names better;
};

/* `contexts` are of the replacements that are left, in the window's order. All lives in their pool. */
struct order_check order_check(const struct context *contexts, size_t count);
/* Whether one replacement is still to be done, and before another. Both are of the context's run. */
bool order_precedes(const struct context *context, const struct progress *first,
                    const struct progress *second);
/* What the context's new machine must fit once the replacements before its own are done. */
struct skew order_skew(const struct context *context);
