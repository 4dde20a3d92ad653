#include "cli/report/planned.h"

#include "core/spec/edits.h"

void
planned_init(struct planned *planned, json_t *report)
{
	*planned = (struct planned){ .report = report, .entries = json_object() };
}

static json_t *
entry_for(struct planned *planned, const char *name)
{
	json_t *cleaned = entry_string(name),
	       *entry = json_object_get(planned->entries, json_string_value(cleaned));

	if (!entry) {
		entry = entry_append_take(planned->report, "planned",
		                          json_pack("{s:O, s:n, s:s, s:b, s:b}", "name", cleaned, "runbook",
		                                    "result", "not-begun", "added", planned->listed != NULL,
		                                    "removed", false));
		json_object_set(planned->entries, json_string_value(cleaned), entry);
	}
	json_decref(cleaned);
	return entry;
}

/* An attach lists the names too, which is all that some older journals have. */
static void
note_listed(struct planned *planned, const struct record *record)
{
	json_t *listed = json_object();

	EACH (replacement, record_map(record, FIELD_LISTED)) {
		json_t *entry = entry_for(planned, replacement->key);

		json_object_set_new(listed, entry_text(entry, "name"), json_true());
		if (record->type == RECORD_WINDOW)
			entry_set(entry, "runbook", replacement->value);
	}
	json_decref(planned->listed);
	planned->listed = listed;
	json_object_set_new(planned->report, "plan_recorded", json_true());
}

static void
note_values(struct planned *planned, const struct record *record)
{
	const struct pairs *values = record_map(record, FIELD_VALUES);
	const char *by = record_text(record, FIELD_BY);
	struct pool *pool = &planned->pool;
	struct edits edits =
		planned->values.len ? edits_between(pool, &planned->values, values) : (struct edits){ 0 };

	EACH (edit, &edits)
		entry_append_take(planned->report, "edits",
		                  json_pack("{s:o, s:o?, s:b, s:o, s:o}", "at", entry_time(record->at_ms),
		                            "by", by ? entry_string(by) : json_incref(planned->loader),
		                            "reloaded", by != NULL, "path", entry_string(edit->path), "text",
		                            entry_string(edit_text(pool, edit))));
	pool_fini(pool);
	planned->values = pairs_copy(pool, values);
	entry_set(planned->report, "ticket", pairs_get(values, "ticket"));
	entry_set(planned->report, "ends", pairs_get(values, "ends"));
	json_object_set_new(planned->report, "window_recorded", json_true());
}

static void
note_progress(struct planned *planned, const struct record *record)
{
	json_t *entry = entry_for(planned, str_or(record_text(record, FIELD_REPLACEMENT), "?"));
	const char *result = record_text(record, FIELD_RESULT);

	if (record_has(record, FIELD_RUNBOOK))
		entry_set(entry, "runbook", record_text(record, FIELD_RUNBOOK));
	if (record->type == RECORD_CLOSE)
		entry_set(entry, "result",
		          str_eq(result, "untouched") ? "not-begun" : str_or(result, "abandoned"));
	else
		entry_set(entry, "result", record->type == RECORD_BEGIN ? "open" : "rolling-back");
}

void
planned_note(struct planned *planned, const struct record *record)
{
	if (record->type == RECORD_ATTACH) {
		json_decref(planned->loader);
		planned->loader = entry_string(record_text(record, FIELD_BY));
	}
	if (record->type == RECORD_WINDOW ||
	    (record->type == RECORD_ATTACH && record_has(record, FIELD_LISTED)))
		note_listed(planned, record);
	if (record->type == RECORD_WINDOW)
		note_values(planned, record);
	if (record->type == RECORD_BEGIN || record->type == RECORD_CLOSE ||
	    (record->type == RECORD_ROLLBACK && record_has(record, FIELD_REPLACEMENT) &&
	     !record_flag(record, FIELD_RESCUE_ONLY)))
		note_progress(planned, record);
}

void
planned_fini(struct planned *planned)
{
	EACH_ENTRY (entry, json_object_get(planned->report, "planned"))
		json_object_set_new(
			entry, "removed",
			json_boolean(planned->listed &&
		                     !json_object_get(planned->listed, entry_text(entry, "name"))));
	json_decref(planned->entries);
	json_decref(planned->listed);
	json_decref(planned->loader);
	pool_fini(&planned->pool);
}
