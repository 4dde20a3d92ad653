/* A VEC is an array that grows on the heap, and a LIST one that grows in a pool. Zeroed, both are empty. */
#pragma once

#include <stdlib.h>

#include "base/mem.h"

// clang-format off
#define VEC(type)  struct { type *at; size_t len, cap; }
#define LIST(type) struct { type *at; size_t len; }
// clang-format on

/* Declares `item` as a pointer to each element in turn. */
#define EACH(item, list)                                                                                     \
	for (__typeof__(&*(list)->at) item = (list)->at; item && item < (list)->at + (list)->len; item++)

/* Each macro adds a zeroed last element and returns it. Earlier elements may move. */
#define vec_add(vec)                                                                                         \
	((vec)->at = vec_grow((vec)->at, (vec)->len, &(vec)->cap, sizeof(*(vec)->at)),                       \
	 &(vec)->at[(vec)->len++])
#define list_add(pool, list)                                                                                 \
	((list)->at = list_grow(pool, (list)->at, (list)->len, sizeof(*(list)->at)),                         \
	 &(list)->at[(list)->len++])
/* Gives a list exactly `count` zeroed elements. list_add must not follow. */
#define list_make(pool, list, count)                                                                         \
	((list)->len = (count),                                                                              \
	 (list)->at = (list)->len ? pool_alloc(pool, (list)->len * sizeof(*(list)->at)) : NULL)
#define vec_remove(vec, index) vec_shift((vec)->at, --(vec)->len, index, sizeof(*(vec)->at))
/* Removes each element that equals `value`. */
#define vec_forget(vec, value)                                                                               \
	do {                                                                                                 \
		for (size_t index_ = (vec)->len; index_--;) {                                                \
			if ((vec)->at[index_] == (value))                                                    \
				vec_remove(vec, index_);                                                     \
		}                                                                                            \
	} while (0)
#define vec_fini(vec) (free((void *)(vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

void *vec_grow(void *at, size_t len, size_t *cap, size_t size) __attribute__((returns_nonnull));
void vec_shift(void *at, size_t len, size_t index, size_t size);
void *list_grow(struct pool *pool, void *at, size_t len, size_t size) __attribute__((returns_nonnull));

struct names {
	const char **at;
	size_t len;
};

struct pair {
	const char *key, *value;
};

/* Pairs keep their order, and a key may repeat. */
struct pairs {
	struct pair *at;
	size_t len;
};

/* The adders copy their text into the pool. pairs_add ignores a NULL value. */
void names_add(struct pool *pool, struct names *names, const char *name);
/* This adder ignores NULL, and a name that is in the list already. */
void names_add_once(struct pool *pool, struct names *names, const char *name);
bool names_has(const struct names *names, const char *name);
void names_sort(struct names *names);
struct names names_copy(struct pool *pool, const struct names *names);
/* Returns "a", "a and b" or "a, b and c". Past the `most`th name, it returns "a, b and 3 more". */
const char *names_phrase(struct pool *pool, const struct names *names, size_t most);
void pairs_add(struct pool *pool, struct pairs *pairs, const char *key, const char *value);
/* Replaces the key's first value, or adds it. */
void pairs_set(struct pool *pool, struct pairs *pairs, const char *key, const char *value);
/* Returns the key's first value, or NULL. */
const char *pairs_get(const struct pairs *pairs, const char *key);
struct pairs pairs_copy(struct pool *pool, const struct pairs *pairs);
/* Returns a hash that depends on the order too. */
uint64_t pairs_hash(const struct pairs *pairs);
