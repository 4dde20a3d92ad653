#include "cli/report/entry.h"

#include "base/text.h"
#include "base/units.h"

json_t *
entry_string(const char *text)
{
	struct pool pool = { 0 };
	json_t *value = json_pack("s?", text_cleaned(&pool, text));

	pool_fini(&pool);
	return value;
}

json_t *
entry_time(int64_t ms)
{
	return json_string(units_time(ms).text);
}

json_t *
entry_append_take(json_t *parent, const char *list, json_t *entry)
{
	json_array_append_new(json_object_get(parent, list), entry);
	return entry;
}

void
entry_set(json_t *entry, const char *key, const char *text)
{
	json_object_set_new(entry, key, entry_string(text));
}

const char *
entry_text(const json_t *entry, const char *key)
{
	return str_or(json_string_value(json_object_get(entry, key)), "");
}

bool
entry_is(const json_t *entry, const char *key, const char *text)
{
	return str_eq(entry_text(entry, key), text);
}

bool
entry_flag(const json_t *entry, const char *key)
{
	return json_is_true(json_object_get(entry, key));
}

int64_t
entry_ms(const json_t *entry, const char *key)
{
	return MIN(MAX(json_integer_value(json_object_get(entry, key)), 0), UINT32_MAX);
}

int64_t
entry_time_ms(const json_t *entry, const char *key, int64_t otherwise)
{
	int64_t ms;

	return units_parse_time(entry_text(entry, key), &ms) ? ms : otherwise;
}

size_t
entry_count(const json_t *entry, const char *list)
{
	return json_array_size(json_object_get(entry, list));
}

bool
entry_is_unfinished(const json_t *entry)
{
	return entry_is(entry, "result", "open") || entry_is(entry, "result", "rolling-back") ||
	       entry_is(entry, "result", "unfinished");
}
