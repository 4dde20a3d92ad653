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
	[RECORD_SET] = "set",         [RECORD_DOWNTIME] = "downtime", [RECORD_SILENCE] = "silence",
	[RECORD_WINDOW] = "window",   [RECORD_APPROVE] = "approve",   [RECORD_FAILOVER] = "failover",
};

#define X(name, key, kind, format) { key, FORMAT_##format },
const struct field_spelling field_spellings[FIELD_COUNT] = { RECORD_FIELDS(X) };
#undef X

enum field_id
field_find(const char *key)
{
	enum field_id id = 0;

	while (id < FIELD_COUNT && !str_eq(field_spellings[id].key, key))
		id++;
	return id;
}

const struct field_value *
record_find(const struct record *record, enum field_id id)
{
	EACH (value, &record->fields) {
		if (value->id == id)
			return value;
	}
	return NULL;
}

struct field_value *
record_put(struct record *record, enum field_id id)
{
	struct field_value *value = (struct field_value *)record_find(record, id);

	value = value ? value : list_add(&record->pool, &record->fields);
	value->id = id;
	return value;
}

void
record_set_text(struct record *record, struct text_field field, const char *text)
{
	if (!str_empty(text))
		record_put(record, field.id)->text = pool_str(&record->pool, text);
}

void
record_set_number(struct record *record, struct number_field field, int64_t number)
{
	record_put(record, field.id)->number = number;
}

void
record_set_flag(struct record *record, struct flag_field field, bool set)
{
	if (set)
		record_put(record, field.id)->number = true;
}

void
record_set_answer(struct record *record, struct answer_field field, bool yes)
{
	record_put(record, field.id)->number = yes;
}

void
record_add_entry(struct record *record, struct map_field field, const char *key, const char *value)
{
	pairs_add(&record->pool, &record_put(record, field.id)->map, key, str_or(value, ""));
}

void
record_set_map(struct record *record, struct map_field field, const struct pairs *entries)
{
	EACH (entry, entries)
		record_add_entry(record, field, entry->key, entry->value);
}

const char *
record_text(const struct record *record, struct text_field field)
{
	const struct field_value *value = record_find(record, field.id);

	return value ? value->text : NULL;
}

int64_t
record_number(const struct record *record, struct number_field field, int64_t otherwise)
{
	const struct field_value *value = record_find(record, field.id);

	return value ? value->number : otherwise;
}

bool
record_flag(const struct record *record, struct flag_field field)
{
	return record_has(record, field);
}

enum answer
record_answer(const struct record *record, struct answer_field field)
{
	const struct field_value *value = record_find(record, field.id);

	return !value ? ANSWER_UNKNOWN : value->number ? ANSWER_YES : ANSWER_NO;
}

const struct pairs *
record_map(const struct record *record, struct map_field field)
{
	static const struct pairs empty;
	const struct field_value *value = record_find(record, field.id);

	return value ? &value->map : &empty;
}

int
record_choice(const struct record *record, struct text_field field, const char *const *names, size_t count)
{
	const char *text = record_text(record, field);

	for (size_t i = 0; i < count; i++) {
		if (str_eq(names[i], text))
			return (int)i;
	}
	return -1;
}
