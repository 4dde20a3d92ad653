/* The report for a change ticket. It shows nothing that the JSON does not hold. */
#include <ctype.h>

#include "base/units.h"
#include "cli/report/report.h"
#include "core/journal/values.h"

struct table {
	const char *key, *title;
	const char *empty; /* said in place of the table; NULL leaves the section out */
	struct pair columns[9];
};

// clang-format off
#define STEP_COLUMNS { { "at", "Time" }, { "step", "Step" }, { "node", "Node" }, { "by", "Confirmed by" }, \
	{ "consents", "Agreed to" }, { "estimate_ms", "Estimate" }, { "took_ms", "Took" }, \
	{ "result", "Result" }, { "reason", "Detail" } }

static const struct table steps = { "steps", NULL, NULL, STEP_COLUMNS };
static const struct table differences = { .columns = { { "name", "" }, { "before", "Before" }, { "after", "After" } } };
static const struct table downtime = { .columns = { { "node", "Replacement" }, { "service", "Service" },
	{ "estimate_ms", "Estimate" }, { "measured", "Without a ready endpoint" } } };

static const struct table overview[] = {
	{ "replacements", "Replacements", "None was begun.", { { "runbook", "Runbook" }, { "old", "Old" },
	  { "new", "New" }, { "at", "From" }, { "until", "Until" }, { "estimate_ms", "Estimate" },
	  { "took_ms", "Took" }, { "result", "Result" } } },
	{ "losses", "Data and work given up", NULL, { { "at", "Time" }, { "replacement", "Replacement" },
	  { "what", "What" } } },
	{ "stops", "Stops", "None fired.", { { "at", "Time" }, { "replacement", "Replacement" }, { "cause", "Cause" },
	  { "node", "Node" }, { "reason", "Reason" } } },
	{ "halts", "Halts and interruptions", NULL, { { "at", "Time" }, { "replacement", "Replacement" }, { "by", "By" },
	  { "reason", "Reason" } } },
	{ "exceptions", "Waivers and other exceptions", "None was made.", { { "at", "Time" }, { "subject", "What" },
	  { "node", "Node" }, { "decision", "Decision" }, { "by", "By" }, { "reason", "Reason" } } },
	{ "outages", "Probe outages", "None was recorded.", { { "at", "From" }, { "probe", "Probe" },
	  { "took_ms", "Lasted" }, { "reason", "Reason" } } },
	{ "notes", "Notes", NULL, { { "at", "Time" }, { "by", "By" }, { "text", "Note" } } },
	{ "actions", "Actions outside a replacement", NULL, STEP_COLUMNS },
};

static const struct table timeline = { "timeline", "Timeline", NULL, { { "at", "Time" }, { "text", "Event" } } };
// clang-format on

/* Text from a cluster must not become a link, an image, a tag, a mention or another cell. */
static void
put_text(struct buf *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		bool links = str_starts(at, "://") || (at - text >= 3 && str_starts(at - 3, "www."));
		bool mentions = *at == '@' && (at == text || !isalnum((unsigned char)at[-1]));

		buf_printf(out, "%s%c", links || mentions || strchr("\\`*_[]<>|&~#$", *at) ? "\\" : "", *at);
	}
}

static const char *
text_in(json_t *entry, const char *key)
{
	return str_or(json_string_value(json_object_get(entry, key)), "");
}

static void
put_cell(struct buf *out, json_t *entry, const char *key)
{
	json_t *value = json_object_get(entry, key), *item;
	size_t indent = strspn(text_in(entry, key), " "), i;

	buf_puts(out, indent ? "&emsp;" : "");
	if (json_is_integer(value))
		buf_puts(out, units_duration(json_integer_value(value)).text);
	else if (json_is_string(value) && (str_eq(key, "at") || str_eq(key, "until")))
		buf_printf(out, "%.8s", text_in(entry, key) + strlen("2026-06-14T"));
	else
		put_text(out, text_in(entry, key) + indent);
	json_array_foreach (value, i, item) {
		buf_puts(out, i ? ", " : "");
		put_text(out, json_string_value(item));
	}
}

static void
put_rows(struct buf *out, const struct table *table, json_t *rows)
{
	size_t count = 0, i;
	json_t *row;

	for (; count < COUNT(table->columns) && table->columns[count].key; count++)
		buf_printf(out, "%s %s |", count ? "" : "\n|", table->columns[count].value);
	for (i = 0; i < count; i++)
		buf_puts(out, i ? "---|" : "\n|---|");
	json_array_foreach (rows, i, row) {
		buf_puts(out, "\n|");
		for (const struct pair *column = table->columns; column < table->columns + count; column++) {
			buf_puts(out, " ");
			put_cell(out, row, column->key);
			buf_puts(out, " |");
		}
	}
	buf_puts(out, "\n");
}

static void
put_section(struct buf *out, const struct table *table, json_t *parent)
{
	json_t *rows = json_object_get(parent, table->key);

	if (table->title && (json_array_size(rows) || table->empty))
		buf_printf(out, "\n## %s\n", table->title);
	if (json_array_size(rows))
		put_rows(out, table, rows);
	else if (table->empty)
		buf_printf(out, "\n%s\n", table->empty);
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
			                  str_or(text_in(owner, "name"), text_in(owner, "node")), "service",
			                  str_or(text_in(service, "service"), "(unread)"), "estimate_ms",
			                  estimate, "measured",
			                  json_is_integer(took) ? json_incref(took)
			                  : seen_ms             ? json_sprintf("unknown, but at least %s",
			                                                       units_duration(seen_ms).text)
			                            : json_string("unknown, since the watch had a gap")));
		}
	}
	return watched;
}

static void
put_downtime(struct buf *out, json_t *report)
{
	json_t *rows = json_array();
	size_t watched = add_downtime_rows(rows, json_object_get(report, "replacements")) +
	                 add_downtime_rows(rows, json_object_get(report, "actions"));
	size_t rest = watched - json_array_size(rows);

	if (watched)
		buf_puts(out, "\n## Downtime\n");
	if (json_array_size(rows))
		put_rows(out, &downtime, rows);
	if (rest)
		buf_printf(out, "\n0s for the %zu %saffected Service%s.\n", rest,
		           rest < watched ? "other " : "", str_plural(rest));
	json_decref(rows);
}

static void
put_criteria(struct buf *out, json_t *criteria)
{
	json_t *criterion;
	size_t i;

	json_array_foreach (criteria, i, criterion) {
		buf_printf(out, "%s- [%c] ", i ? "" : "\n### Finish criteria\n\n",
		           json_is_true(json_object_get(criterion, "done")) ? 'x' : ' ');
		put_cell(out, criterion, "criterion");
		buf_puts(out, ": ");
		put_cell(out, criterion, "detail");
		buf_puts(out, "\n");
	}
}

static void
put_set(struct buf *out, const struct inventory_set *set, json_t *try)
{
	json_t *rows = json_array(), *item;
	bool compared = true;
	size_t i;

	json_array_foreach (json_object_get(try, "not_compared"), i, item)
		compared &= !str_eq(json_string_value(item), field_key(*set->field));
	json_array_foreach (json_object_get(try, "differences"), i, item) {
		if (str_eq(text_in(item, "set"), field_key(*set->field)))
			json_array_append(rows, item);
	}
	buf_printf(out, "\n%s:%s\n", set->title,
	           !compared               ? " not compared, since they were not read both times."
	           : json_array_size(rows) ? ""
	                                   : " unchanged.");
	if (json_array_size(rows))
		put_rows(out, &differences, rows);
	json_decref(rows);
}

static void
put_replacement(struct buf *out, json_t *try)
{
	const char *result = text_in(try, "result");

	buf_puts(out, "\n## ");
	put_cell(out, try, "name");
	buf_puts(out, ": ");
	put_text(out, result);
	buf_puts(out, *text_in(try, "caveat") ? "\n\n" : "");
	put_cell(out, try, "caveat");
	buf_puts(out, *text_in(try, "down") ? "\n\nStill down as it ended: " : "");
	put_cell(out, try, "down");
	buf_puts(out, "\n");
	put_section(out, &steps, try);
	put_criteria(out, json_object_get(try, "criteria"));
	if (!str_eq(result, "finished") && !str_eq(result, "rolled-back") && !str_eq(result, "abandoned"))
		return;
	buf_puts(out, "\n### Before and after\n");
	for (size_t i = 0; i < INVENTORY_SET_COUNT; i++)
		put_set(out, &inventory_sets[i], try);
}

void
report_markdown(json_t *report, struct buf *out)
{
	json_t *try;
	size_t i;

	buf_puts(out, "# ");
	put_text(out, str_or(text_in(report, "window"), "Actions"));
	buf_puts(out, " on ");
	put_cell(out, report, "cluster");
	buf_printf(out, "\n\nFrom %.10s ", text_in(report, "at"));
	put_cell(out, report, "at");
	buf_printf(out, " until %.10s ", text_in(report, "until"));
	put_cell(out, report, "until");
	buf_puts(out, ". All times are UTC.\n");
	put_downtime(out, report);
	for (i = 0; i < COUNT(overview); i++)
		put_section(out, &overview[i], report);
	json_array_foreach (json_object_get(report, "replacements"), i, try)
		put_replacement(out, try);
	put_section(out, &timeline, report);
}
