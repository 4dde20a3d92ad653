#include "core/journal/record.h"

#include "base/str.h"

const char *const record_names[RECORD_TYPE_COUNT] = {
	[RECORD_ATTACH] = "attach",   [RECORD_DETACH] = "detach",     [RECORD_BEGIN] = "begin",
	[RECORD_CLOSE] = "close",     [RECORD_PIN] = "pin",           [RECORD_START] = "start",
	[RECORD_INTENT] = "intent",   [RECORD_OUTCOME] = "outcome",   [RECORD_END] = "end",
	[RECORD_PASS] = "pass",       [RECORD_STOP] = "stop",         [RECORD_HALT] = "halt",
	[RECORD_RESUME] = "resume",   [RECORD_ROLLBACK] = "rollback", [RECORD_LIFTED] = "lifted",
	[RECORD_CONSENT] = "consent", [RECORD_WAIVE] = "waive",       [RECORD_EXTEND] = "extend",
	[RECORD_NOTE] = "note",       [RECORD_INVENTORY] = "census",  [RECORD_OUTAGE] = "outage",
};

void
record_set(struct record *record, const char *key, const char *value)
{
	if (!str_empty(value))
		pairs_set(&record->pool, &record->fields, key, value);
}

void
record_set_number(struct record *record, const char *key, int64_t value)
{
	record_set(record, key, pool_printf(&record->pool, "%lld", (long long)value));
}

void
record_set_group(struct record *record, const char *group, const struct pairs *entries)
{
	EACH (entry, entries) {
		const char *key = pool_printf(&record->pool, "%s.%s", group, entry->key);

		pairs_add(&record->pool, &record->fields, key, str_or(entry->value, ""));
	}
}

const char *
record_get(const struct record *record, const char *key)
{
	return pairs_get(&record->fields, key);
}

int64_t
record_number(const struct record *record, const char *key, int64_t otherwise)
{
	const char *text = record_get(record, key);

	return text ? strtoll(text, NULL, 10) : otherwise;
}

struct pairs
record_group(const struct record *record, const char *group, struct pool *pool)
{
	struct pairs entries = { 0 };
	size_t len = strlen(group);

	EACH (field, &record->fields) {
		if (str_starts(field->key, group) && field->key[len] == '.')
			pairs_add(pool, &entries, field->key + len + 1, field->value);
	}
	return entries;
}

int
record_choice(const struct record *record, const char *key, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (str_eq(names[i], record_get(record, key)))
			return (int)i;
	}
	return -1;
}
