/* The builder adds each record of the journal to the report. */
#include "base/units.h"
#include "cli/report/differences.h"
#include "cli/report/downtime.h"
#include "cli/report/left.h"
#include "cli/report/planned.h"
#include "cli/report/report.h"
#include "cli/report/staging.h"
#include "cli/report/stakes.h"
#include "core/status.h"
#include "engine/journal.h"

struct builder {
	json_t *report;
	json_t *tries;  /* It maps a replacement's name to its latest entry in the report. */
	json_t *before; /* It maps a replacement's name to the inventory at its start. */
	json_t *step;   /* It is the entry of the action that started last. */
	json_t *named;  /* It has a key for each driver and version that is listed already. */
	struct stakes stakes;
	struct planned planned;
	struct holds holds;
	int64_t last_ms;

	/* These members describe the current record. */
	const struct record *record;
	json_t *try; /* It is NULL outside any replacement. */
	struct pool pool;
};

static const char *
field(const struct builder *builder, struct text_field which)
{
	return record_text(builder->record, which);
}

struct text_fields {
	const struct text_field *at;
	size_t len;
};

#define TEXT_FIELDS(...)                                                                                     \
	((struct text_fields){ (struct text_field[]){ __VA_ARGS__ },                                         \
	                       COUNT(((struct text_field[]){ __VA_ARGS__ })) })

static void
copy_as(struct builder *builder, json_t *entry, const char *key, struct text_field from)
{
	json_object_set_new(entry, key, entry_string(field(builder, from)));
}

/* The entry takes each field under the key that the journal uses. */
static void
copy(struct builder *builder, json_t *entry, struct text_fields fields)
{
	EACH (from, &fields)
		copy_as(builder, entry, field_key(*from), *from);
}

static json_t *
add(struct builder *builder, json_t *parent, const char *list, struct text_fields fields)
{
	json_t *entry = json_pack("{s:o}", "at", entry_time(builder->record->at_ms));

	copy(builder, entry, fields);
	json_array_append_new(json_object_get(parent, list), entry);
	return entry;
}

static void
add_override(struct builder *builder, const char *decision, const char *subject)
{
	json_t *entry = add(builder, builder->report, "exceptions",
	                    TEXT_FIELDS(FIELD_REPLACEMENT, FIELD_BY, FIELD_NODE, FIELD_REASON));

	json_object_set_new(entry, "decision", entry_string(decision));
	json_object_set_new(entry, "subject", entry_string(subject));
}

static void
add_consents(struct builder *builder)
{
	EACH (consent, record_map(builder->record, FIELD_CONSENTS))
		json_array_append_new(json_object_get(builder->step, "consents"), entry_string(consent->key));
}

static json_t *
add_step(struct builder *builder, const char *title, const char *result)
{
	json_t *step = builder->try ? add(builder, builder->try, "steps",
	                                  TEXT_FIELDS(FIELD_NODE, FIELD_BY, FIELD_REASON))
	                            : add(builder, builder->report, "actions",
	                                  TEXT_FIELDS(FIELD_NODE, FIELD_BY, FIELD_REASON));
	bool rolls_back = str_eq(json_string_value(json_object_get(builder->try, "result")), "rolling-back");

	json_object_update_new(step, json_pack("{s:o, s:s, s:b, s:[], s:n, s:n}", "step", entry_string(title),
	                                       "result", result, "rollback", rolls_back, "consents",
	                                       "took_ms", "estimate_ms"));
	return step;
}

static void
set_took(struct builder *builder, json_t *step)
{
	if (record_has(builder->record, FIELD_TOOK_MS))
		json_object_set_new(step, "took_ms",
		                    json_integer(record_number(builder->record, FIELD_TOOK_MS, 0)));
}

static void
set_estimate(struct builder *builder, json_t *entry)
{
	json_object_set_new(entry, "estimate_ms",
	                    record_has(builder->record, FIELD_ESTIMATE_MS)
	                            ? json_integer(record_number(builder->record, FIELD_ESTIMATE_MS, 0))
	                            : json_null());
}

static void
add_once(struct builder *builder, const char *list, const char *name)
{
	const char *key = pool_printf(&builder->pool, "%s/%s", list, str_or(name, ""));

	if (!json_object_get(builder->named, key))
		entry_append_take(builder->report, list, entry_string(name));
	json_object_set_new(builder->named, key, json_true());
}

static void
on_attach(struct builder *builder)
{
	add_once(builder, "versions", field(builder, FIELD_VERSION));
	copy(builder, builder->report, TEXT_FIELDS(FIELD_WINDOW, FIELD_CLUSTER));
}

static void
on_pin(struct builder *builder)
{
	if (field(builder, FIELD_CLUSTER_UID))
		copy_as(builder, builder->report, "cluster_uid", FIELD_CLUSTER_UID);
}

static void
on_begin(struct builder *builder)
{
	json_t *try = add(builder, builder->report, "replacements", (struct text_fields){ 0 });

	copy_as(builder, try, "name", FIELD_REPLACEMENT);
	copy(builder, try, TEXT_FIELDS(FIELD_RUNBOOK, FIELD_OLD, FIELD_NEW, FIELD_BY));
	json_object_update_new(try, json_pack("{s:s, s:n, s:n, s:n, s:n, s:n, s:[], s:[], s:[], s:[]}",
	                                      "result", "open", "until", "took_ms", "services", "caveat",
	                                      "down", "steps", "criteria", "differences", "not_compared"));
	set_estimate(builder, try);
	json_object_set(builder->tries, field(builder, FIELD_REPLACEMENT), try);
	builder->try = try;
}

/* A reload may correct the name of an open replacement's new machine. */
static void
on_window(struct builder *builder)
{
	if (builder->try && field(builder, FIELD_MACHINE))
		entry_set(builder->try, "new",
		          target_id_parse(&builder->pool, field(builder, FIELD_MACHINE)).name);
}

/* Older journals end with the claim that nothing was destroyed, even after a reset. */
static const char *
corrected(struct builder *builder, const char *line)
{
	const char *claim = strstr(str_or(line, ""), "pitwall destroys nothing");

	if (!claim || !stakes_old_was_reset(&builder->stakes, field(builder, FIELD_REPLACEMENT)))
		return line;
	return pool_printf(&builder->pool, "%.*sit was reset, so there is no way back: retire it",
	                   (int)(claim - line), line);
}

static void
on_close(struct builder *builder)
{
	struct criteria criteria = record_criteria(builder->record, &builder->pool);
	bool skipped = str_eq(field(builder, FIELD_RESULT), progress_state_names[PROGRESS_SKIPPED]);

	/* A skipped replacement never began. The window asked for the skip, so it is no exception. */
	if (skipped)
		on_begin(builder);
	else if (field(builder, FIELD_REASON))
		add_override(builder, field(builder, FIELD_RESULT), field(builder, FIELD_REPLACEMENT));
	/* To defer or abandon what is not open says nothing of an earlier try. */
	if (!entry_is_unfinished(builder->try))
		return;
	copy(builder, builder->try, TEXT_FIELDS(FIELD_RESULT, FIELD_DOWN));
	copy_as(builder, builder->try, "caveat", skipped ? FIELD_REASON : FIELD_CAVEAT);
	json_object_set_new(builder->try, "until", entry_time(builder->record->at_ms));
	json_object_set_new(builder->try, "took_ms",
	                    json_integer(builder->record->at_ms -
	                                 entry_time_ms(builder->try, "at", builder->record->at_ms)));

	json_t *list = json_object_get(builder->try, "criteria");

	json_array_clear(list);
	EACH (criterion, &criteria) {
		json_array_append_new(list,
		                      json_pack("{s:o, s:b, s:o}", "criterion", entry_string(criterion->name),
		                                "done", criterion->done, "detail",
		                                entry_string(corrected(builder, criterion->detail))));
	}
}

static void
on_start(struct builder *builder)
{
	builder->step = add_step(builder, str_or(field(builder, FIELD_COMMAND), field(builder, FIELD_ACTION)),
	                         "unfinished");
	add_consents(builder);
	set_estimate(builder, builder->step);
	EACH (outage, record_map(builder->record, FIELD_OUTAGES))
		add_once(builder, "accepted_outages", outage->key);
	downtime_note_start(builder->try ? builder->try : builder->step, builder->record);
}

static void
on_downtime(struct builder *builder)
{
	downtime_note(builder->try ? builder->try : builder->step,
	              json_object_get(builder->report, "downtime"), builder->record);
}

static void
on_consent(struct builder *builder)
{
	copy(builder, builder->step, TEXT_FIELDS(FIELD_BY));
	add_consents(builder);
}

static void
on_end(struct builder *builder)
{
	copy(builder, builder->step, TEXT_FIELDS(FIELD_RESULT, FIELD_REASON));
	set_took(builder, builder->step);
}

static void
on_pass(struct builder *builder)
{
	bool adopted = field(builder, FIELD_ACTION);

	set_took(builder, add_step(builder, field(builder, FIELD_TITLE), adopted ? "adopted" : "passed"));
	if (adopted)
		add_override(builder, "adopted", field(builder, FIELD_TITLE));
}

static void
on_rollback(struct builder *builder)
{
	json_object_set_new(add_step(builder, "rollback", "started"), "reason",
	                    entry_string(field(builder, FIELD_TEXT)));
	if (!record_flag(builder->record, FIELD_RESCUE_ONLY))
		json_object_set_new(builder->try, "result", json_string("rolling-back"));
}

static void
on_resume(struct builder *builder)
{
	add_step(builder, "resume", "done");
}

static void
on_stop(struct builder *builder)
{
	json_t *stop = add(builder, builder->report, "stops",
	                   TEXT_FIELDS(FIELD_REPLACEMENT, FIELD_CAUSE, FIELD_NODE, FIELD_REASON));

	json_object_set_new(stop, "other_causes", json_array());
	EACH (other, record_map(builder->record, FIELD_LISTED))
		entry_append_take(stop, "other_causes",
		                  json_pack("{s:o, s:o}", "cause", entry_string(other->key), "reason",
		                            entry_string(other->value)));
	if (field(builder, FIELD_TITLE))
		set_took(builder, add_step(builder, field(builder, FIELD_TITLE), "stopped"));
}

static void
on_halt(struct builder *builder)
{
	add(builder, builder->report, "halts", TEXT_FIELDS(FIELD_REPLACEMENT, FIELD_BY, FIELD_REASON));
}

static void
on_waive(struct builder *builder)
{
	add_override(builder, "waived", field(builder, FIELD_GATE));
}

static void
on_extend(struct builder *builder)
{
	add_override(builder, "extended",
	             pool_printf(&builder->pool, "%s by %s", str_or(field(builder, FIELD_NAME), "?"),
	                         units_duration(record_number(builder->record, FIELD_EXTRA_MS, 0)).text));
}

static void
on_note(struct builder *builder)
{
	add(builder, builder->report, "notes", TEXT_FIELDS(FIELD_BY, FIELD_TEXT));
}

static void
on_outage(struct builder *builder)
{
	json_t *outage = add(builder, builder->report, "outages", TEXT_FIELDS(FIELD_PROBE, FIELD_REASON));

	json_object_set_new(outage, "at", entry_time(record_number(builder->record, FIELD_FROM, 0)));
	json_object_set_new(outage, "until", entry_time(record_number(builder->record, FIELD_UNTIL, 0)));
	set_took(builder, outage);
}

static void
on_inventory(struct builder *builder)
{
	const char *name = field(builder, FIELD_REPLACEMENT);
	json_t *inventory = differences_inventory(builder->record);

	if (record_inventory_time(builder->record) == INVENTORY_BEFORE)
		json_object_set(builder->before, name, inventory);
	else
		differences_list(builder->try, json_object_get(builder->before, name), inventory);
	json_decref(inventory);
}

static void
on_approve(struct builder *builder)
{
	json_t *approval = add(builder, builder->report, "approvals", TEXT_FIELDS(FIELD_BY, FIELD_TEXT));

	json_object_update_new(approval,
	                       json_pack("{s:[], s:[], s:[]}", "replacements", "agreed", "outages"));
	EACH (replacement, record_map(builder->record, FIELD_LISTED))
		entry_append_take(approval, "replacements", entry_string(replacement->key));
	EACH (loss, record_map(builder->record, FIELD_AGREED))
		entry_append_take(approval, "agreed", entry_string(loss->value));
	EACH (outage, record_map(builder->record, FIELD_OUTAGES))
		entry_append_take(approval, "outages", entry_string(outage->key));
}

static void
on_failover(struct builder *builder)
{
	add(builder, builder->report, "failovers", TEXT_FIELDS(FIELD_SERVER));
}

/* Whoever only starts pitwall, writes a note or halts has not driven. */
static bool
drives(enum record_type type)
{
	return type != RECORD_ATTACH && type != RECORD_DETACH && type != RECORD_NOTE && type != RECORD_HALT;
}

static void
add_to_timeline(struct builder *builder)
{
	struct names rows = record_log_rows(builder->record, &builder->pool);

	EACH (row, &rows)
		json_array_append_new(json_object_get(builder->report, "timeline"),
		                      json_pack("{s:o, s:s}", "at", entry_time(builder->record->at_ms),
		                                "text", corrected(builder, *row)));
}

static void
add_record(void *arg, const struct record *record)
{
	static void (*const handlers[RECORD_TYPE_COUNT])(struct builder *) = {
		[RECORD_ATTACH] = on_attach,   [RECORD_PIN] = on_pin,
		[RECORD_BEGIN] = on_begin,     [RECORD_CLOSE] = on_close,
		[RECORD_START] = on_start,     [RECORD_CONSENT] = on_consent,
		[RECORD_END] = on_end,         [RECORD_PASS] = on_pass,
		[RECORD_STOP] = on_stop,       [RECORD_ROLLBACK] = on_rollback,
		[RECORD_HALT] = on_halt,       [RECORD_RESUME] = on_resume,
		[RECORD_WAIVE] = on_waive,     [RECORD_EXTEND] = on_extend,
		[RECORD_NOTE] = on_note,       [RECORD_INVENTORY] = on_inventory,
		[RECORD_OUTAGE] = on_outage,   [RECORD_DOWNTIME] = on_downtime,
		[RECORD_APPROVE] = on_approve, [RECORD_FAILOVER] = on_failover,
		[RECORD_WINDOW] = on_window,
	};
	struct builder *builder = arg;

	builder->record = record;
	builder->last_ms = record->at_ms;
	builder->try = json_object_get(builder->tries, field(builder, FIELD_REPLACEMENT));
	if (json_is_null(json_object_get(builder->report, "at")))
		json_object_set_new(builder->report, "at", entry_time(record->at_ms));
	json_object_set_new(builder->report, "until", entry_time(record->at_ms));
	if (drives(record->type) && field(builder, FIELD_BY))
		add_once(builder, "drivers", field(builder, FIELD_BY));
	stakes_note(&builder->stakes, record);
	planned_note(&builder->planned, record);
	holds_note(&builder->holds, record);
	if (handlers[record->type])
		handlers[record->type](builder);
	add_to_timeline(builder);
	pool_fini(&builder->pool);
}

static json_t *
empty_report(void)
{
	static const char *const texts[] = { "window", "cluster", "cluster_uid", "at",
		                             "until",  "ticket",  "ends",        "staging_error" };
	static const char *const lists[] = { "drivers",      "versions", "planned",   "left",
		                             "replacements", "actions",  "stops",     "halts",
		                             "exceptions",   "edits",    "approvals", "failovers",
		                             "downtime",     "outages",  "losses",    "only_agreed",
		                             "staging",      "notes",    "timeline",  "accepted_outages" };
	json_t *report = json_object();

	for (size_t i = 0; i < COUNT(texts); i++)
		json_object_set_new(report, texts[i], json_null());
	json_object_update_new(report, json_pack("{s:b, s:b, s:b}", "plan_recorded", false, "window_recorded",
	                                         false, "losses_recorded", false));
	for (size_t i = 0; i < COUNT(lists); i++)
		json_object_set_new(report, lists[i], json_array());
	return report;
}

json_t *
report_build(const char *journal_path, struct err *err)
{
	json_t *report = empty_report();
	struct builder builder = {
		.report = report, .tries = json_object(), .before = json_object(), .named = json_object()
	};
	struct journal journal;

	stakes_init(&builder.stakes);
	planned_init(&builder.planned, report);
	holds_init(&builder.holds);
	journal_init(&journal, journal_path);

	int status = journal_read(&journal, add_record, &builder, err);

	if (!status && !journal.lines)
		status = err_set(err, "nothing has been recorded in %s", journal_path);
	journal_fini(&journal);
	staging_list(report, journal_path);
	planned_fini(&builder.planned);
	stakes_list(&builder.stakes, report);
	for (const char *const *key = (const char *const[]){ "replacements", "actions", NULL }; *key; key++)
		downtime_note_unfinished(json_object_get(report, *key), json_object_get(report, "downtime"),
		                         builder.last_ms);
	left_list(report, builder.tries, &builder.holds);
	json_decref(builder.tries);
	json_decref(builder.before);
	json_decref(builder.named);
	stakes_fini(&builder.stakes);
	holds_fini(&builder.holds);
	if (!status)
		return report;
	json_decref(report);
	return NULL;
}
