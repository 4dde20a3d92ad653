/* An edit is one difference between the values of two windows. */
#pragma once

#include "base/list.h"

struct edit {
	const char *path;
	const char *before, *after; /* One is NULL if the value was added or removed. */
};

struct edits {
	struct edit *at;
	size_t len;
};

/* Returns the differences, sorted by path. */
struct edits edits_between(struct pool *pool, const struct pairs *before, const struct pairs *after);
/* Returns text such as "ends: 04:00, was 03:00". */
const char *edit_text(struct pool *pool, const struct edit *edit);
/* Returns the values as a journal keeps them. Any that could hold a secret is only a hash there. */
struct pairs values_for_journal(struct pool *pool, const struct pairs *values);
