#include "base/list.h"

#include <string.h>

#include "base/str.h"

void *
vec_grow(void *at, size_t len, size_t *cap, size_t size)
{
	if (!at || len == *cap) {
		*cap = MAX(len * 2, 8);
		at = xrealloc(at, *cap, size);
	}
	memset((char *)at + len * size, 0, size);
	return at;
}

void
vec_shift(void *at, size_t len, size_t index, size_t size)
{
	char *gap = (char *)at + index * size;

	memmove(gap, gap + size, (len - index) * size);
}

/* A list's capacity is its length rounded up to a power of two, so it need not be stored. */
void *
list_grow(struct pool *pool, void *at, size_t len, size_t size)
{
	if (len & (len - 1)) {
		memset((char *)at + len * size, 0, size);
		return at;
	}

	void *larger = pool_alloc(pool, MAX(len * 2, 1) * size);

	return len ? memcpy(larger, at, len * size) : larger;
}

void
names_add(struct pool *pool, struct names *names, const char *name)
{
	*list_add(pool, names) = pool_str(pool, name);
}

bool
names_has(const struct names *names, const char *name)
{
	EACH (each, names) {
		if (str_eq(*each, name))
			return true;
	}
	return false;
}

void
names_add_once(struct pool *pool, struct names *names, const char *name)
{
	if (name && !names_has(names, name))
		names_add(pool, names, name);
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void
names_sort(struct names *names)
{
	if (names->len)
		qsort((void *)names->at, names->len, sizeof(*names->at), compare_names);
}

struct names
names_copy(struct pool *pool, const struct names *names)
{
	struct names copy = { 0 };

	EACH (name, names)
		names_add(pool, &copy, *name);
	return copy;
}

static struct pair *
pairs_find(const struct pairs *pairs, const char *key)
{
	EACH (pair, pairs) {
		if (str_eq(pair->key, key))
			return pair;
	}
	return NULL;
}

const char *
names_phrase(struct pool *pool, const struct names *names, size_t most)
{
	size_t named = MIN(names->len, most);
	const char *text = "";

	for (size_t i = 0; i < named; i++)
		text = pool_printf(pool, "%s%s%s", text,
		                   !i                   ? ""
		                   : i + 1 < names->len ? ", "
		                                        : " and ",
		                   names->at[i]);
	return named < names->len ? pool_printf(pool, "%s and %zu more", text, names->len - named) : text;
}

void
pairs_add(struct pool *pool, struct pairs *pairs, const char *key, const char *value)
{
	if (value)
		*list_add(pool, pairs) = (struct pair){ pool_str(pool, key), pool_str(pool, value) };
}

void
pairs_set(struct pool *pool, struct pairs *pairs, const char *key, const char *value)
{
	struct pair *pair = pairs_find(pairs, key);

	if (pair)
		pair->value = pool_str(pool, value);
	else
		pairs_add(pool, pairs, key, value);
}

const char *
pairs_get(const struct pairs *pairs, const char *key)
{
	const struct pair *pair = pairs_find(pairs, key);

	return pair ? pair->value : NULL;
}

struct pairs
pairs_copy(struct pool *pool, const struct pairs *pairs)
{
	struct pairs copy = { 0 };

	EACH (pair, pairs)
		pairs_add(pool, &copy, pair->key, pair->value);
	return copy;
}

uint64_t
pairs_hash(const struct pairs *pairs)
{
	uint64_t hash = 0;

	EACH (pair, pairs)
		hash = str_hash(str_hash(hash, pair->key), pair->value);
	return hash;
}
