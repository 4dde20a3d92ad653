#include "engine/codec.h"

#include <jansson.h>

#include "base/text.h"
#include "base/units.h"

/* Cleaned once more on the way out, since the journal is what gets attached to tickets. */
static json_t *
text_of(struct pool *pool, const char *text)
{
	return json_string(text_cleaned(pool, text));
}

static json_t *
map_of(struct pool *pool, const struct pairs *entries)
{
	json_t *map = json_object();

	EACH (entry, entries)
		json_object_set_new(map, text_cleaned(pool, entry->key), text_of(pool, entry->value));
	return map;
}

static json_t *
write_field(struct pool *pool, const struct field_value *value)
{
	switch (field_spellings[value->id].format) {
	case FORMAT_TEXT:
		return text_of(pool, value->text);
	case FORMAT_NUMBER:
	case FORMAT_DURATION:
		return json_integer(value->number);
	case FORMAT_TIME:
		return text_of(pool, pool_printf(pool, "%lld", (long long)value->number));
	case FORMAT_HEX:
		return text_of(pool, pool_printf(pool, "%016llx", (unsigned long long)value->number));
	case FORMAT_FLAG:
	case FORMAT_ANSWER:
		return json_string(value->number ? "yes" : "no");
	case FORMAT_MAP:
		break;
	}
	return map_of(pool, &value->map);
}

void
codec_write(struct buf *out, const struct record *record)
{
	json_t *object = json_pack("{s:i, s:s, s:s}", "v", JOURNAL_VERSION, "at",
	                           units_time(record->at_ms).text, "type", record_names[record->type]);
	struct pool pool = { 0 };

	EACH (field, &record->fields)
		json_object_set_new(object, field_spellings[field->id].key, write_field(&pool, field));

	char *line = json_dumps(object, JSON_COMPACT);

	buf_printf(out, "%s\n", line);
	free(line);
	json_decref(object);
	pool_fini(&pool);
}

/* A journal may have been edited, so a string and an integer may stand for each other. Any other misfit is
 * dropped. */
static void
read_field(struct record *record, enum field_id id, json_t *json)
{
	struct pool *pool = &record->pool;
	enum field_format format = field_spellings[id].format;
	const char *key, *text = json_is_integer(json)
	                                 ? pool_printf(pool, "%lld", (long long)json_integer_value(json))
	                                 : json_string_value(json);
	json_t *entry;

	if (!text && format != FORMAT_MAP)
		return;
	switch (format) {
	case FORMAT_TEXT:
		record_put(record, id)->text = pool_str(pool, text);
		break;
	case FORMAT_NUMBER:
	case FORMAT_DURATION:
	case FORMAT_TIME:
		record_put(record, id)->number = strtoll(text, NULL, 10);
		break;
	case FORMAT_HEX:
		record_put(record, id)->number = (int64_t)strtoull(text, NULL, 16);
		break;
	case FORMAT_FLAG:
	case FORMAT_ANSWER:
		record_put(record, id)->number = str_eq(text, "yes");
		break;
	case FORMAT_MAP:
		json_object_foreach (json, key, entry)
			pairs_add(pool, &record_put(record, id)->map, key, json_string_value(entry));
		break;
	}
}

int
codec_read(const char *line, size_t len, struct record *record, struct err *err)
{
	json_error_t error;
	json_t *object = json_loadb(line, len, JSON_REJECT_DUPLICATES, &error), *value;
	const char *key, *at;
	int version, status = -1;
	enum record_type type = 0;

	if (!object)
		return err_set(err, "not JSON: %s", error.text);
	json_object_foreach (object, key, value) {
		enum field_id id = field_find(key);

		if (id < FIELD_COUNT)
			read_field(record, id, value);
	}

	const char *name = json_string_value(json_object_get(object, "type"));

	while (type < RECORD_TYPE_COUNT && !str_eq(record_names[type], name))
		type++;
	if (json_unpack(object, "{s:i, s:s}", "v", &version, "at", &at) ||
	    !units_parse_time(at, &record->at_ms))
		err_set(err, "not a record: it needs a version and a time");
	else if (version > JOURNAL_VERSION)
		err_set(err, "written in format %d by a newer pitwall; this one reads up to %d", version,
		        JOURNAL_VERSION);
	else if (type == RECORD_TYPE_COUNT)
		err_set(err, "unknown type of record '%s'", str_or(name, ""));
	else
		status = 0;
	record->type = type < RECORD_TYPE_COUNT ? type : RECORD_ATTACH;
	json_decref(object);
	return status;
}
