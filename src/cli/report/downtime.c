#include "cli/report/downtime.h"

#include "base/units.h"
#include "cli/report/entry.h"

static json_t *
find_service(json_t *owner, const json_t *name)
{
	json_t *service;
	size_t i;

	json_array_foreach (json_object_get(owner, "services"), i, service) {
		if (json_equal(json_object_get(service, "service"), name))
			return service;
	}
	return NULL;
}

static void
add_ms(json_t *entry, const char *key, int64_t ms)
{
	json_t *sum = json_object_get(entry, key);

	json_integer_set(sum, json_integer_value(sum) + ms);
}

static void
add_service(json_t *owner, const char *key, const char *estimate)
{
	json_t *name = entry_string(key);

	if (!find_service(owner, name))
		json_array_append_new(json_object_get(owner, "services"),
		                      json_pack("{s:O, s:i, s:i, s:i}", "service", name, "estimate_ms", 0,
		                                "took_ms", 0, "seen_ms", 0));
	add_ms(find_service(owner, name), "estimate_ms", MIN(MAX(strtoll(estimate, NULL, 10), 0), INT32_MAX));
	if (!*estimate)
		json_object_set_new(find_service(owner, name), "estimate_ms", json_null());
	json_decref(name);
}

/* Services that could not be read are one entry without a name. */
void
downtime_note_start(json_t *owner, const struct record *start)
{
	if (!record_flag(start, FIELD_MEASURES))
		return;
	if (!json_is_array(json_object_get(owner, "services")))
		json_object_set_new(owner, "services", json_array());
	EACH (service, record_map(start, FIELD_SERVICES))
		add_service(owner, service->key, service->value);
	if (record_has(start, FIELD_UNREAD))
		add_service(owner, NULL, "0");
}

/* After a gap, or an outage that outlasted the watch, only `seen_ms` is known. */
void
downtime_note(json_t *owner, json_t *events, const struct record *record)
{
	const char *key = record_text(record, FIELD_SERVICE);
	int64_t ms = MIN(MAX(record_number(record, FIELD_TOOK_MS, 0), 0), INT32_MAX);
	bool known = key && !record_flag(record, FIELD_ONGOING);
	json_t *name = entry_string(key), *service;
	size_t i;

	json_array_foreach (json_object_get(owner, "services"), i, service) {
		if (key && !json_equal(json_object_get(service, "service"), name))
			continue;
		add_ms(service, "took_ms", ms);
		add_ms(service, "seen_ms", key ? ms : 0);
		if (!known)
			json_object_set_new(service, "took_ms", json_null());
		json_array_append_new(
			events, json_pack("{s:b, s:O, s:s, s:s, s:o?, s:O?, s:o}", "ongoing", key && !known,
		                          "service", json_object_get(service, "service"), "at",
		                          units_time(record_number(record, FIELD_FROM, 0)).text, "until",
		                          units_time(record_number(record, FIELD_UNTIL, 0)).text, "took_ms",
		                          known ? json_integer(ms) : NULL, "replacement",
		                          json_object_get(owner, "name"), "reason",
		                          entry_string(key && !known ? "it was still down as the watch ended"
		                                                     : record_text(record, FIELD_REASON))));
	}
	json_decref(name);
}

/* An outage is recorded once it is over, so the journal of unfinished work may be silent about one. */
void
downtime_note_unfinished(json_t *owners, json_t *events, int64_t last_ms)
{
	struct record gap = { .type = RECORD_DOWNTIME };
	json_t *owner;
	size_t i;

	record_set_number(&gap, FIELD_FROM, last_ms);
	record_set_number(&gap, FIELD_UNTIL, last_ms);
	record_set_text(&gap, FIELD_REASON, "the journal ends before the work does");
	json_array_foreach (owners, i, owner) {
		if (entry_is_unfinished(owner))
			downtime_note(owner, events, &gap);
	}
	pool_fini(&gap.pool);
}
