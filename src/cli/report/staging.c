#include "cli/report/staging.h"

#include "core/spec/effect.h"
#include "engine/journal.h"

struct reader {
	json_t *report;
	json_t *entry; /* It is the entry of the machine whose turn it is, or NULL. */
	bool booted;
};

static void
begin(struct reader *reader, const struct record *record)
{
	reader->booted = false;
	reader->entry = entry_append_take(
		reader->report, "staging",
		json_pack("{s:o, s:o, s:o, s:s, s:n}", "at", entry_time(record->at_ms), "node",
	                  entry_string(record_text(record, FIELD_NEW)), "by",
	                  entry_string(record_text(record, FIELD_BY)), "result", "unfinished", "reason"));
}

/* A machine that fails is rolled back, and then given up with the reason. One that is refused never begins.
 */
static void
note_close(struct reader *reader, const struct record *record)
{
	bool staged = str_eq(record_text(record, FIELD_RESULT), "finished");
	bool given_up = str_eq(record_text(record, FIELD_STAGING), "given up");

	if (given_up && !entry_is(reader->entry, "node", record_text(record, FIELD_NEW)))
		begin(reader, record);
	entry_set(reader->entry, "result", staged ? "staged" : reader->booted ? "failed" : "not-staged");
	entry_set(reader->entry, "reason", record_text(record, FIELD_REASON));
	if (staged || record_has(record, FIELD_STAGING))
		reader->entry = NULL;
}

static void
note(void *arg, const struct record *record)
{
	struct reader *reader = arg;

	reader->booted |= str_eq(record_text(record, FIELD_EFFECT), effect_names[EFFECT_POWER_ON]);
	if (record->type == RECORD_BEGIN)
		begin(reader, record);
	else if (record->type == RECORD_CLOSE)
		note_close(reader, record);
}

void
staging_list(json_t *report, const char *window_journal_path)
{
	struct reader reader = { .report = report };
	struct pool pool = { 0 };
	struct journal journal;
	struct err err;

	if (!str_ends(window_journal_path, ".jsonl"))
		return;
	journal_init(&journal,
	             pool_printf(&pool, "%.*s.stage.jsonl",
	                         (int)(strlen(window_journal_path) - strlen(".jsonl")), window_journal_path));
	if (journal_read(&journal, note, &reader, &err))
		entry_set(report, "staging_error", err.text);
	journal_fini(&journal);
	pool_fini(&pool);
}
