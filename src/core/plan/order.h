/* Whether a window's replacements can be done at all, and in the order given. */
#pragma once

#include "core/cluster/context.h"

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
