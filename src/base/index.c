#include "base/index.h"

#include "base/str.h"

struct index_slot {
	const char *key;
	struct positions positions;
};

/* Returns the key's slot, or the free one that it would take. The number of slots is a power of two. */
static struct index_slot *
slot_of(const struct index *index, const char *key)
{
	uint64_t hash = str_hash(0, key);
	size_t at = (size_t)(hash ^ hash >> 32) & (index->len - 1);

	while (index->at[at].key && !str_eq(index->at[at].key, key))
		at = (at + 1) & (index->len - 1);
	return &index->at[at];
}

static void
grow(struct pool *pool, struct index *index)
{
	struct index smaller = *index;

	index->len = MAX(smaller.len * 2, 4);
	index->at = pool_alloc(pool, index->len * sizeof(*index->at));
	EACH (slot, &smaller) {
		if (slot->key)
			*slot_of(index, slot->key) = *slot;
	}
}

void
index_add(struct pool *pool, struct index *index, const char *key, size_t position)
{
	if (!key)
		return;
	if (index->keys * 4 >= index->len * 3)
		grow(pool, index);

	struct index_slot *slot = slot_of(index, key);

	index->keys += !slot->key;
	slot->key = key;
	*list_add(pool, &slot->positions) = position;
}

struct positions
index_find(const struct index *index, const char *key)
{
	return key && index->len ? slot_of(index, key)->positions : (struct positions){ 0 };
}

void
index_add_name(struct pool *pool, struct index *index, struct names *names, const char *name)
{
	if (!name || index_find(index, name).len)
		return;
	names_add(pool, names, name);
	index_add(pool, index, names->at[names->len - 1], names->len - 1);
}

void
index_set_pair(struct pool *pool, struct index *index, struct pairs *pairs, const char *key,
               const char *value)
{
	struct positions found = index_find(index, key);

	if (found.len) {
		pairs->at[found.at[0]].value = pool_str(pool, value);
	} else if (value) {
		pairs_add(pool, pairs, key, value);
		index_add(pool, index, pairs->at[pairs->len - 1].key, pairs->len - 1);
	}
}

const char *
index_get_pair(const struct index *index, const struct pairs *pairs, const char *key)
{
	struct positions found = index_find(index, key);

	return found.len ? pairs->at[found.at[0]].value : NULL;
}

struct index
index_of_pairs(struct pool *pool, const struct pairs *pairs)
{
	struct index index = { 0 };

	for (size_t i = 0; i < pairs->len; i++)
		index_add(pool, &index, pairs->at[i].key, i);
	return index;
}
