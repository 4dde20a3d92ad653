#include "core/control/wording.h"

#include "base/str.h"
#include "core/catalog.h"
#include "core/journal/values.h"

static bool
begins_staging(const struct record *record)
{
	EACH_DISTRO (distro, &builtin_catalog) {
		char runbook[NAME_SIZE];

		str_set(runbook, "%s-stage", str_or(distro->name, ""));
		if (distro->name && str_eq(record_text(record, FIELD_RUNBOOK), runbook))
			return true;
	}
	return false;
}

static bool
ends_staging(const struct record *record)
{
	return record_has(record, FIELD_STAGING);
}

static bool
parks(const struct record *record)
{
	return record_has(record, FIELD_PARKED);
}

static bool
is_finished(const struct record *record)
{
	return str_eq(record_text(record, FIELD_RESULT), progress_state_names[PROGRESS_FINISHED]);
}

static bool
is_rolled_back(const struct record *record)
{
	return str_eq(record_text(record, FIELD_RESULT), progress_state_names[PROGRESS_ROLLED_BACK]);
}

static bool
effect_is_done(const struct record *record)
{
	return str_eq(record_text(record, FIELD_OUTCOME), outcome_names[OUTCOME_DONE]);
}

static bool
action_is_done(const struct record *record)
{
	return str_eq(record_text(record, FIELD_RESULT), action_state_names[ACTION_DONE]);
}

static bool
is_adopted(const struct record *record)
{
	return record_has(record, FIELD_ACTION);
}

static bool
names_service(const struct record *record)
{
	return record_has(record, FIELD_SERVICE);
}

static bool
is_ongoing(const struct record *record)
{
	return record_flag(record, FIELD_ONGOING);
}

static bool
is_by_a_person(const struct record *record)
{
	return record_has(record, FIELD_BY);
}

static const struct wording wordings[] = {
	{ RECORD_BEGIN, begins_staging, TONE_HEADING, "staging {new}" },
	{ RECORD_CLOSE, ends_staging, TONE_PLAIN, "staging of {new}: {staging}[: {reason}]" },
	{ RECORD_CLOSE, parks, TONE_PLAIN, "{parked} is parked" },
	{ RECORD_BEGIN, NULL, TONE_HEADING, "{runbook} begins[: {old} out][, {new} in]" },
	{ RECORD_CLOSE, is_finished, TONE_GOOD, "the replacement of {replacement} is finished[. {caveat}]" },
	{ RECORD_CLOSE, is_rolled_back, TONE_GOOD, "the replacement of {replacement} is rolled back" },
	{ RECORD_CLOSE, NULL, TONE_WARN, "the replacement of {replacement} is {result}[ by {by}: {reason}]" },
	{ RECORD_START, NULL, TONE_PLAIN, "{action}[ {command}][ {node}][, confirmed by {by}]" },
	{ RECORD_CONSENT, NULL, TONE_PLAIN, "confirmed by {by}" },
	{ RECORD_OUTCOME, effect_is_done, TONE_DIM, "  {effect} {object}[: {text}]" },
	{ RECORD_OUTCOME, NULL, TONE_WARN, "  {effect} {object}: {outcome}[: {text}]" },
	{ RECORD_END, action_is_done, TONE_GOOD,
	  "{action}[ {command}][ {node}] done in {took-ms}[: {reason}]" },
	{ RECORD_END, NULL, TONE_BAD, "{action}[ {command}][ {node}] {result}[: {reason}]" },
	{ RECORD_PASS, is_adopted, TONE_WARN, "{title}[ {node}] adopted by {by}: {reason}" },
	{ RECORD_PASS, NULL, TONE_GOOD, "{title}[ {node}] passed in {took-ms}" },
	{ RECORD_STOP, NULL, TONE_BAD, "STOP {cause}[ on {node}]: {reason}" },
	{ RECORD_HALT, NULL, TONE_WARN, "halted[ by {by}]: {reason}" },
	{ RECORD_RESUME, NULL, TONE_PLAIN, "resumed by {by}" },
	{ RECORD_ROLLBACK, NULL, TONE_HEADING, "rollback by {by}: {text}" },
	{ RECORD_LIFTED, NULL, TONE_WARN, "this window's {effect} of {node} is gone" },
	{ RECORD_WAIVE, NULL, TONE_WARN, "{gate}[ on {node}] waived by {by}: {reason}" },
	{ RECORD_EXTEND, NULL, TONE_WARN, "{name} given {extra-ms} more by {by}: {reason}" },
	{ RECORD_OUTAGE, NULL, TONE_WARN, "probe {probe} was down[ for {took-ms}]: {reason}" },
	{ RECORD_DOWNTIME, is_ongoing, TONE_WARN,
	  "  {service} had no ready endpoint for at least {took-ms}" },
	{ RECORD_DOWNTIME, names_service, TONE_WARN, "  {service} had no ready endpoint for {took-ms}" },
	{ RECORD_DOWNTIME, NULL, TONE_WARN, "  downtime is unknown for {took-ms}: {reason}" },
	{ RECORD_SILENCE, NULL, TONE_DIM, "  the silence in Alertmanager {result}" },
	{ RECORD_SET, NULL, TONE_PLAIN, "{name} of {node} set to {text} by {by}" },
	{ RECORD_NOTE, NULL, TONE_PLAIN, "note by {by}: {text}" },
	{ RECORD_WINDOW, is_by_a_person, TONE_HEADING, "the window is reloaded by {by}" },
	{ RECORD_APPROVE, NULL, TONE_HEADING, "{by} confirms {text}" },
	{ RECORD_FAILOVER, NULL, TONE_WARN, "the API server in use is now {server}" },
};

const struct wording *
wording_at(size_t index)
{
	return index < COUNT(wordings) ? &wordings[index] : NULL;
}

const struct wording *
wording_of(const struct record *record)
{
	for (const struct wording *wording = wordings; wording < wordings + COUNT(wordings); wording++) {
		if (wording->type == record->type && (!wording->applies || wording->applies(record)))
			return wording;
	}
	return NULL;
}

/* Returns whether the record has the field. */
static bool
put_field(struct buf *out, const struct record *record, enum field_id id)
{
	const struct field_value *value = record_find(record, id);

	if (id == FIELD_NODE.id && record_has(record, FIELD_TWIN))
		buf_printf(out, "the %s ", record_text(record, FIELD_TWIN));
	if (id < FIELD_COUNT && field_spellings[id].format == FORMAT_DURATION)
		buf_puts(out, units_duration(value ? value->number : 0).text);
	else
		buf_puts(out, value ? value->text : "");
	return value;
}

void
wording_fill_in(struct buf *out, const struct wording *wording, const struct record *record)
{
	size_t optional_from = 0;
	bool missing = false;

	for (const char *at = wording->words; *at; at++) {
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
			missing |= !put_field(out, record, field_find(key));
		} else {
			buf_add(out, at, 1);
		}
	}
}
