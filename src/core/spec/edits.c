#include "core/spec/edits.h"

#include <inttypes.h>

#include "base/str.h"

#define HASHED "hash:"

enum {
	LONG_TEXT = 60,
};

static int
compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->key, ((const struct pair *)b)->key);
}

static struct pairs
sorted(struct pool *pool, const struct pairs *values)
{
	struct pairs copy = pairs_copy(pool, values);

	if (copy.len)
		qsort(copy.at, copy.len, sizeof(*copy.at), compare_keys);
	return copy;
}

struct edits
edits_between(struct pool *pool, const struct pairs *before, const struct pairs *after)
{
	struct pairs old = sorted(pool, before), new = sorted(pool, after);
	struct edits edits = { 0 };

	for (size_t i = 0, k = 0; i < old.len || k < new.len;) {
		int order = i == old.len ? 1 : k == new.len ? -1 : strcmp(old.at[i].key, new.at[k].key);
		struct edit edit = { order <= 0 ? old.at[i].key : new.at[k].key };

		edit.before = order <= 0 ? old.at[i++].value : NULL;
		edit.after = order >= 0 ? new.at[k++].value : NULL;
		if (!str_eq(edit.before, edit.after))
			*list_add(pool, &edits) = edit;
	}
	return edits;
}

/* Returns the length of the whole words that two texts begin with, unless the texts are short anyway. */
static size_t
shared_start(const char *a, const char *b)
{
	size_t words = 0;

	for (size_t i = 0; a[i] && a[i] == b[i]; i++)
		words = a[i] == ' ' ? i + 1 : words;
	return MAX(strlen(a), strlen(b)) > LONG_TEXT ? words : 0;
}

const char *
edit_text(struct pool *pool, const struct edit *edit)
{
	const char *value = str_or(edit->after, edit->before);

	if (!edit->before || !edit->after)
		return pool_printf(pool, "%s: %s%s%s", edit->path, edit->after ? "added" : "removed",
		                   str_starts(value, HASHED) ? "" : " ",
		                   str_starts(value, HASHED) ? "" : value);
	if (str_starts(value, HASHED))
		return pool_printf(pool, "%s: changed", edit->path);

	size_t shared = shared_start(edit->before, edit->after);
	const char *cut = shared ? "... " : "";

	return pool_printf(pool, "%s: %s%s, was %s%s", edit->path, cut, edit->after + shared, cut,
	                   edit->before + shared);
}

/* A shell line, a URL or an RKE2 setting may have a secret in it, so only these are kept as they are. */
static bool
is_plain(const char *path)
{
	static const char *const keys[] = { "name",    "runbook", "ip",    "vm",       "os",     "kernel",
		                            "version", "gateway", "roles", "dead",     "ends",   "rest",
		                            "pace",    "ticket",  "order", "critical", "timeout" };
	const char *key = strrchr(path, '.') ? strrchr(path, '.') + 1 : path;

	for (size_t i = 0; i < COUNT(keys); i++) {
		if (str_eq(key, keys[i]))
			return true;
	}
	return str_starts(path, "timeouts.") || str_starts(path, "drain.");
}

struct pairs
values_for_journal(struct pool *pool, const struct pairs *values)
{
	struct pairs kept = pairs_copy(pool, values);

	EACH (each, &kept) {
		if (!is_plain(each->key))
			each->value =
				pool_printf(pool, HASHED "%08" PRIx32, (uint32_t)str_hash(0, each->value));
	}
	return kept;
}
