#include "core/control/log.h"

#include "base/str.h"
#include "base/text.h"
#include "core/control/criteria.h"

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

/*
 * The first row whose type and field match words the record. "{key}" is a field, a "[...]" is left
 * out if a field in it is absent, and a field that ends in "-ms" is a duration.
 */
static const struct {
	enum record_type type;
	const char *key, *value;
	enum tone tone;
	const char *words;
} wordings[] = {
	{ RECORD_BEGIN, "runbook", "rke2-stage", TONE_HEADING, "staging {new}" },
	{ RECORD_BEGIN, "runbook", "talos-stage", TONE_HEADING, "staging {new}" },
	{ RECORD_CLOSE, "staging", NULL, TONE_PLAIN, "staging of {new}: {staging}[: {reason}]" },
	{ RECORD_CLOSE, "parked", NULL, TONE_PLAIN, "{parked} is parked" },
	{ RECORD_BEGIN, NULL, NULL, TONE_HEADING, "{runbook} begins[: {old} out][, {new} in]" },
	{ RECORD_CLOSE, "result", "finished", TONE_GOOD,
	  "the replacement of {replacement} is finished[. {caveat}]" },
	{ RECORD_CLOSE, "result", "rolled-back", TONE_GOOD,
	  "the replacement of {replacement} is rolled back" },
	{ RECORD_CLOSE, NULL, NULL, TONE_WARN,
	  "the replacement of {replacement} is {result}[ by {by}: {reason}]" },
	{ RECORD_START, NULL, NULL, TONE_PLAIN, "{action}[ {command}][ {node}][, confirmed by {by}]" },
	{ RECORD_CONSENT, NULL, NULL, TONE_PLAIN, "confirmed by {by}" },
	{ RECORD_OUTCOME, "outcome", "done", TONE_DIM, "  {effect} {object}[: {text}]" },
	{ RECORD_OUTCOME, NULL, NULL, TONE_WARN, "  {effect} {object}: {outcome}[: {text}]" },
	{ RECORD_END, "result", "done", TONE_GOOD,
	  "{action}[ {command}][ {node}] done in {took-ms}[: {reason}]" },
	{ RECORD_END, NULL, NULL, TONE_BAD, "{action}[ {command}][ {node}] {result}[: {reason}]" },
	{ RECORD_PASS, "action", NULL, TONE_WARN, "{title}[ {node}] adopted by {by}: {reason}" },
	{ RECORD_PASS, NULL, NULL, TONE_GOOD, "{title}[ {node}] passed in {took-ms}" },
	{ RECORD_STOP, NULL, NULL, TONE_BAD, "STOP {cause}[ on {node}]: {reason}" },
	{ RECORD_HALT, NULL, NULL, TONE_WARN, "halted[ by {by}]: {reason}" },
	{ RECORD_RESUME, NULL, NULL, TONE_PLAIN, "resumed by {by}" },
	{ RECORD_ROLLBACK, NULL, NULL, TONE_HEADING, "rollback by {by}: {text}" },
	{ RECORD_LIFTED, NULL, NULL, TONE_WARN, "this window's {effect} of {node} is gone" },
	{ RECORD_WAIVE, NULL, NULL, TONE_WARN, "{gate}[ on {node}] waived by {by}: {reason}" },
	{ RECORD_EXTEND, NULL, NULL, TONE_WARN, "{name} given {extra-ms} more by {by}: {reason}" },
	{ RECORD_OUTAGE, NULL, NULL, TONE_WARN, "probe {probe} was down[ for {took-ms}]: {reason}" },
	{ RECORD_NOTE, NULL, NULL, TONE_PLAIN, "note by {by}: {text}" },
};

static void
fill_in(struct buf *out, const char *words, const struct record *record)
{
	size_t optional_from = 0;
	bool missing = false;

	for (const char *at = words; *at; at++) {
		if (*at == '[') {
			optional_from = out->len;
			missing = false;
		} else if (*at == ']') {
			out->len = missing ? optional_from : out->len;
			buf_puts(out, "");
		} else if (*at == '{') {
			char key[32];

			str_set(key, "%.*s", (int)strcspn(at + 1, "}"), at + 1);
			at += strlen(key) + 1;
			missing |= !record_get(record, key);
			if (str_eq(key, "node") && record_get(record, "twin"))
				buf_printf(out, "the %s ", record_get(record, "twin"));
			buf_puts(out, str_ends(key, "-ms")
			                      ? units_duration(record_number(record, key, 0)).text
			                      : str_or(record_get(record, key), ""));
		} else {
			buf_add(out, at, 1);
		}
	}
}

void
log_record(struct log *log, const struct record *record)
{
	for (size_t i = 0; i < COUNT(wordings); i++) {
		const char *found = wordings[i].key ? record_get(record, wordings[i].key) : "";
		struct buf text = { 0 };

		if (wordings[i].type != record->type || !found ||
		    (wordings[i].value && !str_eq(found, wordings[i].value)))
			continue;
		fill_in(&text, wordings[i].words, record);
		log_add(log, record->at_ms, wordings[i].tone, "%s", buf_text(&text));
		buf_fini(&text);
		break;
	}

	struct pool pool = { 0 };
	struct pairs none = { 0 };
	struct pairs criteria = record->type == RECORD_CLOSE ? record_group(record, "criteria", &pool) : none;
	struct pairs outages = record->type == RECORD_START ? record_group(record, "outages", &pool) : none;
	struct pairs losses = record->type == RECORD_INTENT ? record_group(record, "losses", &pool) : none;

	EACH (outage, &outages)
		log_add(log, record->at_ms, TONE_WARN, "  outage of %s, as %s", outage->key, outage->value);
	EACH (loss, &losses)
		log_add(log, record->at_ms, TONE_WARN, "  giving up %s", loss->value);
	EACH (criterion, &criteria) {
		bool open = criterion_is_open(criterion);

		log_add(log, record->at_ms, open ? TONE_WARN : TONE_DIM, "  [%c] %s: %s", open ? ' ' : 'x',
		        criterion->key, criterion_detail(criterion));
	}
	pool_fini(&pool);
}

void
log_results(struct log *log, const struct gate_results *results, int64_t now_ms)
{
	EACH (result, results) {
		uint64_t subject = str_hash(str_hash(0, result->gate->name),
		                            result->machine ? result->machine->target.id : NULL);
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
		log_add(log, now_ms, state == STATE_FAIL ? TONE_BAD : TONE_DIM, "  %s %s",
		        state_names[result->state], result_text(result, result->context->pool));
	}
}
