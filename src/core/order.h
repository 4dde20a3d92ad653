/* Whether a window's replacements can be done at all, and in the order given. */
#pragma once

#include "core/scene.h"

struct finding {
	const char *text;
	bool blocks;
};

struct order_check {
	LIST(struct finding) findings;
	/* Replacements by name, where the window's order is faulted and another works. Otherwise empty. */
	struct names better;
};

/* `scenes` are of the replacements that are left, in the window's order. All lives in their pool. */
struct order_check order_check(const struct scene *scenes, size_t count);
