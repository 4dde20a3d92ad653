#include "core/control/log.h"

#include "base/str.h"
#include "base/text.h"
#include "core/control/wording.h"

void
log_fini(struct log *log)
{
	EACH (entry, &log->entries)
		free(entry->text);
	vec_fini(&log->entries);
	vec_fini(&log->states);
}

void
log_add(struct log *log, int64_t at_ms, enum tone tone, const char *format, ...)
{
	struct pool pool = { 0 };
	va_list args;

	va_start(args, format);

	const char *text = text_clean(pool_vprintf(&pool, format, args));

	va_end(args);
	/* What is too long for a row goes on in the next. */
	do {
		size_t len = line_fit(text);

		*vec_add(&log->entries) =
			(struct log_entry){ at_ms, tone, xstrdup(pool_strn(&pool, text, len)) };
		text += len;
	} while (*text);
	pool_fini(&pool);
}

static void
log_criteria(struct log *log, const struct record *record)
{
	struct pool pool = { 0 };
	struct criteria criteria = record_criteria(record, &pool);

	EACH (criterion, &criteria)
		log_add(log, record->at_ms, criterion->done ? TONE_DIM : TONE_WARN, "  [%c] %s: %s",
		        criterion->done ? 'x' : ' ', criterion->name, criterion->detail);
	pool_fini(&pool);
}

void
log_record(struct log *log, const struct record *record)
{
	const struct wording *wording = wording_of(record);

	if (wording) {
		struct buf text = { 0 };

		wording_fill_in(&text, wording, record);
		log_add(log, record->at_ms, wording->tone, "%s", buf_text(&text));
		buf_fini(&text);
	}
	/* A rollback's record has outages too, but each is logged when its action starts. */
	if (record->type == RECORD_START) {
		EACH (outage, record_map(record, FIELD_OUTAGES))
			log_add(log, record->at_ms, TONE_WARN, "  accepted: an outage of %s, as %s",
			        outage->key, outage->value);
		EACH (surge, record_map(record, FIELD_SURGES))
			log_add(log, record->at_ms, TONE_DIM, "  surge of %s, as %s", surge->key,
			        surge->value);
	}
	if (record_has(record, FIELD_DOWNTIME))
		log_add(log, record->at_ms, TONE_PLAIN, "  %s", record_text(record, FIELD_DOWNTIME));
	EACH (loss, record_map(record, FIELD_LOSSES))
		log_add(log, record->at_ms, TONE_WARN, "  giving up %s", loss->value);
	log_criteria(log, record);
}

void
log_results(struct log *log, const struct gate_results *results, int64_t now_ms)
{
	const struct gate_result *last = NULL;

	EACH (result, results) {
		uint64_t subject = str_hash(str_hash(0, result->gate->name),
		                            result->machine ? result->machine->target.id.text : NULL);
		enum state state = state_is_go(result->state) ? STATE_PASS : result->state;
		struct noted_state *noted = NULL;

		EACH (known, &log->states)
			noted = known->subject == subject ? known : noted;
		if (!noted) {
			noted = vec_add(&log->states);
			*noted = (struct noted_state){ subject, STATE_PASS };
		}
		/* Every source starts out loading, which is no news. */
		if (noted->state == state || (state == STATE_UNKNOWN && result->why.loading))
			continue;
		noted->state = state;

		struct pool *pool = result->context->pool;
		bool repeats = last && result_repeats(result, last);

		log_add(log, now_ms, state == STATE_FAIL ? TONE_BAD : TONE_DIM, "  %s %s",
		        state_names[result->state],
		        repeats ? pool_printf(pool, "%s, for the same reason", result_title(result, pool))
		                : result_text(result, pool));
		last = result;
	}
}
