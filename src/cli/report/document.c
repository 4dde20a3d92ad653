/* This is the one layout of the report: its sections, their order and their columns. */
#include "base/units.h"
#include "cli/report/report.h"
#include "cli/report/summary.h"
#include "core/journal/values.h"

struct document {
	json_t *report;
	const struct format *format;
	struct buf *out;
	struct pool pool;
};

struct table {
	const char *key, *title; /* A section without rows is left out, since the summary has said so. */
	struct pair columns[9];
};

// clang-format off
#define STEP_COLUMNS { { "at", "Time" }, { "step", "Step" }, { "node", "Node" }, { "by", "Confirmed by" }, \
	{ "consents", "Agreed to" }, { "estimate_ms", "Estimate" }, { "took_ms", "Took" }, \
	{ "result", "Result" }, { "reason", "Detail" } }
#define LOSS_COLUMNS { { "at", "Time" }, { "replacement", "Replacement" }, { "what", "What" } }

static const struct table left = { "left", "Left to do", { { "what", "What" }, { "subjects", "For" } } };
static const struct table planned = { NULL, "Planned against done", { { "name", "Replacement" },
	{ "runbook", "Runbook" }, { "new", "New" }, { "at", "From" }, { "until", "Until" },
	{ "estimate_ms", "Estimate" }, { "took_ms", "Took" }, { "result", "Result" } } };
static const struct table downtime = { NULL, NULL, { { "node", "Replacement" }, { "service", "Service" },
	{ "estimate_ms", "Estimate" }, { "measured", "Without a ready endpoint" } } };

static const struct table overview[] = {
	{ "outages", "Probe outages", { { "at", "From" }, { "probe", "Probe" }, { "took_ms", "Lasted" },
	  { "reason", "Reason" } } },
	{ "losses", "Data lost", LOSS_COLUMNS },
	{ "only_agreed", "Losses agreed to, but not carried out by pitwall", LOSS_COLUMNS },
	{ "stops", "Stops", { { "at", "Time" }, { "replacement", "Replacement" }, { "cause", "Cause" },
	  { "node", "Node" }, { "reason", "Reason" }, { "other_causes", "Other causes" } } },
	{ "halts", "Halts and interruptions", { { "at", "Time" }, { "replacement", "Replacement" }, { "by", "By" },
	  { "reason", "Reason" } } },
	{ "exceptions", "Waivers and other exceptions", { { "at", "Time" }, { "subject", "What" },
	  { "node", "Node" }, { "decision", "Decision" }, { "by", "By" }, { "reason", "Reason" } } },
	{ "edits", "Edits of the window", { { "at", "In force from" }, { "by", "Loaded by" }, { "text", "Edit" } } },
	{ "approvals", "Confirmations of many steps", { { "at", "Time" }, { "by", "By" }, { "text", "What" },
	  { "replacements", "Replacements" }, { "agreed", "Losses agreed to" }, { "outages", "Outages accepted" } } },
	{ "failovers", "API failovers", { { "at", "Time" }, { "server", "Server in use from then" } } },
	{ "staging", "Staging", { { "at", "Time" }, { "node", "Machine" }, { "by", "By" }, { "result", "Result" },
	  { "reason", "Reason" } } },
	{ "notes", "Notes", { { "at", "Time" }, { "by", "By" }, { "text", "Note" } } },
	{ "actions", "Actions outside a replacement", STEP_COLUMNS },
};

static const struct table steps = { "steps", NULL, STEP_COLUMNS };
static const struct table differences = { NULL, NULL, { { "name", "Name" }, { "before", "Before" }, { "after", "After" } } };
static const struct table timeline = { "timeline", "Timeline", { { "at", "Time" }, { "text", "Event" } } };
// clang-format on

/* A time has its date only if that is not the report's first. */
static const char *
time_text(struct document *document, const char *time, bool dated)
{
	size_t date = strcspn(time, "T");

	if (!time[date])
		return time;
	dated |= strncmp(time, entry_text(document->report, "at"), date) != 0;
	return pool_printf(&document->pool, "%.*s%s%.8s", dated ? (int)date : 0, time, dated ? " " : "",
	                   time + date + 1);
}

static const char *
cell_text(struct document *document, const json_t *entry, const char *key)
{
	json_t *value = json_object_get(entry, key);
	struct buf items = { 0 };

	if (json_is_integer(value))
		return pool_str(&document->pool, units_duration(json_integer_value(value)).text);
	if (str_eq(key, "at") || str_eq(key, "until"))
		return time_text(document, entry_text(entry, key), false);
	if (!json_is_array(value))
		return entry_text(entry, key);
	EACH_ENTRY (item, value) {
		const char *name = json_string_value(item);

		buf_puts(&items, !items.len ? "" : name && !strchr(name, ' ') ? ", " : "\n");
		if (name)
			buf_puts(&items, name);
		else
			buf_printf(&items, "%s: %s", entry_text(item, "cause"), entry_text(item, "reason"));
	}

	const char *text = pool_str(&document->pool, buf_text(&items));

	buf_fini(&items);
	return text;
}

static bool
is_used(const json_t *rows, const char *key)
{
	EACH_ENTRY (row, rows) {
		if (*entry_text(row, key) || entry_count(row, key) ||
		    json_is_integer(json_object_get(row, key)))
			return true;
	}
	return false;
}

/* A column that no row fills is left out, so that the others fit on paper. */
static void
put_rows(struct document *document, const struct table *table, const json_t *rows)
{
	struct pool *pool = &document->pool;
	struct grid grid = { 0 };
	struct names keys = { 0 };

	for (size_t i = 0; i < COUNT(table->columns) && table->columns[i].key; i++) {
		if (!is_used(rows, table->columns[i].key))
			continue;
		names_add(pool, &keys, table->columns[i].key);
		names_add(pool, &grid.titles, table->columns[i].value);
	}
	EACH_ENTRY (row, rows) {
		EACH (key, &keys)
			*list_add(pool, &grid.cells) = cell_text(document, row, *key);
	}
	if (keys.len && table->title)
		document->format->heading(document->out, 2, table->title);
	if (keys.len)
		document->format->table(document->out, &grid);
}

static void
put_section(struct document *document, const struct table *table, const json_t *parent)
{
	put_rows(document, table, json_object_get(parent, table->key));
}

/* Each try has a row. A replacement has one more where no try tells how it stands. */
static void
put_planned(struct document *document)
{
	json_t *rows = json_array(), *latest = json_object();

	EACH_ENTRY (try, json_object_get(document->report, "replacements")) {
		json_array_append(rows, try);
		json_object_set(latest, entry_text(try, "name"), try);
	}
	EACH_ENTRY (entry, json_object_get(document->report, "planned")) {
		const char *result = entry_text(entry, "result");

		if (!entry_is(json_object_get(latest, entry_text(entry, "name")), "result", result))
			json_array_append_new(
				rows,
				json_pack("{s:s, s:s, s:s+}", "name", entry_text(entry, "name"), "runbook",
			                  entry_text(entry, "runbook"), "result", result,
			                  entry_flag(entry, "removed") ? ", taken out of the window" : ""));
	}
	put_rows(document, &planned, rows);
	json_decref(rows);
	json_decref(latest);
}

/* Returns how many Services were watched, and adds a row for each that was down or expected to be. */
static size_t
add_downtime_rows(json_t *rows, json_t *owners)
{
	json_t *owner, *service;
	size_t i, k, watched = 0;

	json_array_foreach (owners, i, owner) {
		json_array_foreach (json_object_get(owner, "services"), k, service) {
			json_t *took = json_object_get(service, "took_ms"),
			       *estimate = json_object_get(service, "estimate_ms");
			int64_t seen_ms = json_integer_value(json_object_get(service, "seen_ms"));

			watched++;
			if (!seen_ms && json_is_integer(took) && json_is_integer(estimate) &&
			    !json_integer_value(estimate))
				continue;
			json_array_append_new(
				rows,
				json_pack("{s:s, s:s, s:O, s:o}", "node",
			                  str_or(entry_text(owner, "name"), entry_text(owner, "node")),
			                  "service", str_or(entry_text(service, "service"), "(unread)"),
			                  "estimate_ms", estimate, "measured",
			                  json_is_integer(took) ? json_incref(took)
			                  : seen_ms             ? json_sprintf("unknown, but at least %s",
			                                                       units_duration(seen_ms).text)
			                            : json_string("unknown, since the watch had a gap")));
		}
	}
	return watched;
}

static void
put_downtime(struct document *document)
{
	json_t *rows = json_array();
	size_t watched = add_downtime_rows(rows, json_object_get(document->report, "replacements"));

	watched += add_downtime_rows(rows, json_object_get(document->report, "actions"));

	size_t rest = watched - json_array_size(rows);

	if (watched)
		document->format->heading(document->out, 2, "Downtime");
	put_rows(document, &downtime, rows);
	if (rest)
		document->format->paragraph(
			document->out, pool_printf(&document->pool, "0s for the %zu %saffected Service%s.",
		                                   rest, rest < watched ? "other " : "", str_plural(rest)));
	json_decref(rows);
}

static void
put_set(struct document *document, const struct inventory_set *set, const json_t *try)
{
	json_t *rows = json_array();
	bool compared = true;

	EACH_ENTRY (name, json_object_get(try, "not_compared"))
		compared &= !str_eq(json_string_value(name), field_key(*set->field));
	EACH_ENTRY (difference, json_object_get(try, "differences")) {
		if (entry_is(difference, "set", field_key(*set->field)))
			json_array_append_new(
				rows,
				json_pack("{s:s, s:s, s:s}", "name", entry_text(difference, "name"), "before",
			                  str_or(entry_text(difference, "before"), "(absent)"), "after",
			                  str_or(entry_text(difference, "after"), "(absent)")));
	}
	document->format->paragraph(
		document->out, pool_printf(&document->pool, "%s:%s", set->title,
	                                   !compared ? " not compared, since they were not read both times."
	                                   : json_array_size(rows) ? ""
	                                                           : " unchanged."));
	put_rows(document, &differences, rows);
	json_decref(rows);
}

/* The label comes first, so that the text cannot start a list or a heading. */
static void
put_labelled(struct document *document, const char *label, const char *text)
{
	if (*text)
		document->format->paragraph(document->out,
		                            pool_printf(&document->pool, "%s: %s", label, text));
}

static void
put_replacement(struct document *document, const json_t *try)
{
	const struct format *format = document->format;
	struct pool *pool = &document->pool;

	format->heading(document->out, 2,
	                pool_printf(pool, "%s: %s", entry_text(try, "name"), entry_text(try, "result")));
	put_labelled(document, "Note", entry_text(try, "caveat"));
	put_labelled(document, "Still down as it ended", entry_text(try, "down"));
	put_section(document, &steps, try);
	if (entry_count(try, "criteria"))
		format->heading(document->out, 3, "Finish criteria");
	EACH_ENTRY (criterion, json_object_get(try, "criteria"))
		format->check(document->out, !criterion_index, entry_flag(criterion, "done"),
		              pool_printf(pool, "%s: %s", entry_text(criterion, "criterion"),
		                          entry_text(criterion, "detail")));
	if (!entry_is(try, "result", "finished") && !entry_is(try, "result", "rolled-back") &&
	    !entry_is(try, "result", "abandoned"))
		return;
	format->heading(document->out, 3, "Before and after");
	for (size_t i = 0; i < INVENTORY_SET_COUNT; i++)
		put_set(document, &inventory_sets[i], try);
}

void
report_write(json_t *report, const struct format *format, struct buf *out)
{
	struct document document = { report, format, out };
	struct pool *pool = &document.pool;

	format->begin(out, pool_printf(pool, "%s on %s", str_or(entry_text(report, "window"), "Actions"),
	                               entry_text(report, "cluster")));
	format->paragraph(out, pool_printf(pool, "From %s until %s. All times are UTC.",
	                                   time_text(&document, entry_text(report, "at"), true),
	                                   time_text(&document, entry_text(report, "until"), true)));
	format->heading(out, 2, "Result");
	format->table(out, &(struct grid){ .cells = summary_lines(report, pool) });
	put_section(&document, &left, report);
	put_planned(&document);
	if (format->picture) {
		format->heading(out, 2, "Steps, stops and outages");
		format->picture(out, report);
	}
	put_downtime(&document);
	for (size_t i = 0; i < COUNT(overview); i++)
		put_section(&document, &overview[i], report);
	EACH_ENTRY (try, json_object_get(report, "replacements"))
		put_replacement(&document, try);
	put_section(&document, &timeline, report);
	buf_puts(out, format->end);
	pool_fini(pool);
}
