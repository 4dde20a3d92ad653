#include "engine/codec.h"

#include <jansson.h>

#include "base/text.h"
#include "base/units.h"

static bool
is_number(const char *key)
{
	return str_eq(key, "id") || str_eq(key, "step") || str_eq(key, "roles") || str_ends(key, "-ms");
}

/* Cleaned once more on the way out, since the journal is what gets attached to tickets. */
static json_t *
text_of(struct pool *pool, const char *text)
{
	return json_string(text_cleaned(pool, text));
}

static void
put_field(json_t *object, const struct pair *field, struct pool *pool)
{
	char *name = text_cleaned(pool, field->key);
	const char *key = strsep(&name, ".");

	if (!name) {
		json_object_set_new(object, key,
		                    is_number(key) ? json_integer(strtoll(field->value, NULL, 10))
		                                   : text_of(pool, field->value));
		return;
	}
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_object());
	json_object_set_new(json_object_get(object, key), name, text_of(pool, field->value));
}

void
codec_write(struct buf *out, const struct record *record)
{
	json_t *object = json_pack("{s:i, s:s, s:s}", "v", JOURNAL_VERSION, "at",
	                           units_time(record->at_ms).text, "type", record_names[record->type]);
	struct pool pool = { 0 };

	EACH (field, &record->fields)
		put_field(object, field, &pool);

	char *line = json_dumps(object, JSON_COMPACT);

	buf_printf(out, "%s\n", line);
	free(line);
	json_decref(object);
	pool_fini(&pool);
}

static void
take_field(struct record *record, const char *key, json_t *value)
{
	const char *name;
	json_t *entry;

	if (json_is_integer(value))
		record_set_number(record, key, json_integer_value(value));
	pairs_add(&record->pool, &record->fields, key, json_string_value(value));
	json_object_foreach (value, name, entry)
		pairs_add(&record->pool, &record->fields, pool_printf(&record->pool, "%s.%s", key, name),
		          json_string_value(entry));
}

int
codec_read(const char *line, size_t len, struct record *record, struct err *err)
{
	json_error_t error;
	json_t *object = json_loadb(line, len, JSON_REJECT_DUPLICATES, &error), *value;
	const char *key, *at;
	int version, type, status = -1;

	if (!object)
		return err_set(err, "not JSON: %s", error.text);
	json_object_foreach (object, key, value)
		take_field(record, key, value);
	type = record_choice(record, "type", record_names, RECORD_TYPE_COUNT);
	if (json_unpack(object, "{s:i, s:s}", "v", &version, "at", &at) ||
	    !units_parse_time(at, &record->at_ms))
		err_set(err, "not a record: it needs a version and a time");
	else if (version > JOURNAL_VERSION)
		err_set(err, "written in format %d by a newer pitwall; this one reads up to %d", version,
		        JOURNAL_VERSION);
	else if (type < 0)
		err_set(err, "unknown type of record '%s'", str_or(record_get(record, "type"), ""));
	else
		status = 0;
	record->type = (enum record_type)MAX(type, 0);
	json_decref(object);
	return status;
}
