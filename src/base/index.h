/* An index finds the elements of a list by a key, in constant time. Zeroed, it is empty. */
#pragma once

#include "base/list.h"

/* These are positions in the list, in the order in which they were added. */
struct positions {
	size_t *at;
	size_t len;
};

struct index {
	struct index_slot *at;
	size_t len; /* It counts the slots, of which `keys` are in use. */
	size_t keys;
};

/* The index borrows the key, and lives as long as the pool. A NULL key is ignored, and finds nothing. */
void index_add(struct pool *pool, struct index *index, const char *key, size_t position);
struct positions index_find(const struct index *index, const char *key);

/* These are names_add_once, pairs_set and pairs_get for a long list, which has all its keys in `index`. */
void index_add_name(struct pool *pool, struct index *index, struct names *names, const char *name);
void index_set_pair(struct pool *pool, struct index *index, struct pairs *pairs, const char *key,
                    const char *value);
const char *index_get_pair(const struct index *index, const struct pairs *pairs, const char *key);
struct index index_of_pairs(struct pool *pool, const struct pairs *pairs);
