#include "cli/report/summary.h"

#include "base/units.h"

#define NOT_RECORDED "Not recorded."

enum {
	MOST_NAMED = 4, /* The report's sections have the rest. */
};

/* Returns "None.", or the count and the first few entries, each by one of its members. */
static const char *
counted(const json_t *report, const char *list, const char *key, struct pool *pool)
{
	struct names names = { 0 };
	json_t *named = json_object();

	EACH_ENTRY (entry, json_object_get(report, list)) {
		if (!json_object_get(named, entry_text(entry, key)))
			names_add(pool, &names, entry_text(entry, key));
		json_object_set_new(named, entry_text(entry, key), json_true());
	}
	json_decref(named);
	return names.len ? pool_printf(pool, "%zu (%s).", entry_count(report, list),
	                               names_phrase(pool, &names, MOST_NAMED))
	                 : "None.";
}

static const char *
listed(const json_t *report, const char *list, struct pool *pool)
{
	struct names names = { 0 };

	EACH_ENTRY (name, json_object_get(report, list))
		names_add(pool, &names,
		          str_or(json_string_value(name), "a release that did not record its version"));
	return names.len ? names_phrase(pool, &names, names.len) : NULL;
}

static size_t
count_results(const json_t *report, const char *result)
{
	size_t count = 0;

	EACH_ENTRY (entry, json_object_get(report, "planned")) {
		bool dropped = entry_flag(entry, "removed") && entry_is(entry, "result", "not-begun");

		count += str_eq(dropped ? "removed" : entry_text(entry, "result"), result);
	}
	return count;
}

static const char *
replacements_text(const json_t *report, struct pool *pool)
{
	static const struct pair others[] = {
		{ "skipped", "skipped as not needed" },
		{ "open", "still open" },
		{ "rolling-back", "partly rolled back" },
		{ "rolled-back", "rolled back" },
		{ "abandoned", "abandoned" },
		{ "deferred", "deferred" },
		{ "not-begun", "not begun" },
		{ "removed", "taken out of the window" },
	};
	size_t planned = entry_count(report, "planned"), finished = count_results(report, "finished");
	bool recorded = entry_flag(report, "plan_recorded");
	const char *text = recorded ? pool_printf(pool, "%zu of %zu planned finished", finished, planned)
	                            : pool_printf(pool, "%zu finished", finished);

	for (size_t i = 0; i < COUNT(others); i++) {
		size_t count = count_results(report, others[i].key);

		text = count ? pool_printf(pool, "%s, %zu %s", text, count, others[i].value) : text;
	}
	if (!*entry_text(report, "window") && !planned)
		return "None: the actions had no window.";
	return pool_printf(pool, "%s.%s", text, recorded ? "" : " How many were planned is not recorded.");
}

static const char *
time_text(const json_t *report, struct pool *pool)
{
	int64_t took_ms = 0, estimate_ms = 0;
	bool estimated = true;
	const char *text = pool_printf(
		pool, "%s from the first record to the last.",
		units_duration(MAX(entry_time_ms(report, "until", 0) - entry_time_ms(report, "at", 0), 0))
			.text);

	EACH_ENTRY (try, json_object_get(report, "replacements")) {
		if (!entry_is(try, "result", "finished"))
			continue;
		took_ms += entry_ms(try, "took_ms");
		estimate_ms += entry_ms(try, "estimate_ms");
		estimated &= entry_ms(try, "estimate_ms") > 0;
	}
	if (took_ms)
		text = pool_printf(pool, "%s With any halts, what finished took %s%s%s.", text,
		                   units_duration(took_ms).text, estimated ? ", against an estimate of " : "",
		                   estimated ? units_duration(estimate_ms).text : "");
	if (*entry_text(report, "ends"))
		text = pool_printf(pool, "%s The window's end was set for %s.", text,
		                   entry_text(report, "ends"));
	return text;
}

struct downtime_sum {
	json_t *seen; /* It maps each Service that was down to its milliseconds. */
	int64_t longest_ms;
	bool measured, unknown, unrecorded;
};

static bool
is_drain(const json_t *step)
{
	return entry_is(step, "step", "drain") && !entry_is(step, "result", "refused");
}

static void
add_downtime(struct downtime_sum *sum, const json_t *owner)
{
	json_t *services = json_object_get(owner, "services");
	bool drained = is_drain(owner);

	EACH_ENTRY (step, json_object_get(owner, "steps"))
		drained |= is_drain(step);
	sum->measured |= json_is_array(services);
	sum->unrecorded |= drained && !json_is_array(services);
	EACH_ENTRY (service, services) {
		const char *name = entry_text(service, "service");

		sum->unknown |= !*name || !json_is_integer(json_object_get(service, "took_ms"));
		if (entry_ms(service, "seen_ms"))
			json_object_set_new(
				sum->seen, name,
				json_integer(entry_ms(sum->seen, name) + entry_ms(service, "seen_ms")));
	}
}

static const char *
downtime_text(const json_t *report, struct pool *pool)
{
	struct downtime_sum sum = { .seen = json_object() };
	struct names down = { 0 };
	const char *name;
	json_t *ms;

	EACH_ENTRY (try, json_object_get(report, "replacements"))
		add_downtime(&sum, try);
	EACH_ENTRY (action, json_object_get(report, "actions"))
		add_downtime(&sum, action);
	json_object_foreach (sum.seen, name, ms) {
		names_add(pool, &down,
		          pool_printf(pool, "%s for %s", name, units_duration(json_integer_value(ms)).text));
		/* The longest goes first, so that it is always named. */
		if (json_integer_value(ms) > sum.longest_ms) {
			const char *first = down.at[0];

			sum.longest_ms = json_integer_value(ms);
			down.at[0] = down.at[down.len - 1];
			down.at[down.len - 1] = first;
		}
	}
	json_decref(sum.seen);
	if (!sum.measured)
		return sum.unrecorded ? NOT_RECORDED : "Not measured: no node was drained.";

	bool whole = !sum.unknown && !sum.unrecorded;

	if (!down.len)
		return whole ? "None: every affected Service kept a ready endpoint."
		             : "Unknown: none was seen, but the watch had a gap.";
	return pool_printf(pool, "No ready endpoint: %s.%s", names_phrase(pool, &down, MOST_NAMED),
	                   whole ? "" : " There may have been more, since the watch had a gap.");
}

/* A workload without a Service can be down although no downtime is measured. */
static const char *
accepted_text(const json_t *report, struct pool *pool)
{
	struct names names = { 0 };

	EACH_ENTRY (name, json_object_get(report, "accepted_outages"))
		names_add(pool, &names, json_string_value(name));
	return names.len ? pool_printf(pool,
	                               "A drain was allowed to leave %s without a ready pod. Downtime counts "
	                               "only Services.",
	                               names_phrase(pool, &names, MOST_NAMED))
	                 : NULL;
}

static const char *
losses_text(const json_t *report, struct pool *pool)
{
	size_t count = entry_count(report, "losses");
	bool recorded = entry_flag(report, "losses_recorded");
	const char *text = count ? "" : recorded ? "None." : NOT_RECORDED;

	/* A person may have deleted what pitwall was allowed to. */
	if (!count && recorded && entry_count(report, "only_agreed"))
		return "None by pitwall. Losses that were only agreed to are listed below.";
	for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
		text = pool_printf(pool, "%s%s%s", text, i ? "\n" : "",
		                   entry_text(json_array_get(json_object_get(report, "losses"), i), "what"));
	if (count > MOST_NAMED)
		text = pool_printf(pool, "%s\nand %zu more", text, count - MOST_NAMED);
	return count && !recorded ? pool_printf(pool, "%s\nOther losses were not recorded.", text) : text;
}

static const char *
outages_text(const json_t *report, struct pool *pool)
{
	int64_t longest_ms = 0;

	if (!entry_count(report, "outages"))
		return NULL;
	EACH_ENTRY (outage, json_object_get(report, "outages"))
		longest_ms = MAX(longest_ms, entry_ms(outage, "took_ms"));
	return pool_printf(pool, "%s The longest lasted %s.", counted(report, "outages", "probe", pool),
	                   units_duration(longest_ms).text);
}

/* A release that did not record its version did not record the window either. */
static const char *
edits_text(const json_t *report, struct pool *pool)
{
	bool partial = false;

	if (!entry_flag(report, "window_recorded"))
		return NOT_RECORDED;
	EACH_ENTRY (version, json_object_get(report, "versions"))
		partial |= json_is_null(version);
	return pool_printf(pool, "%s%s", counted(report, "edits", "path", pool),
	                   partial ? " Edits under an older release were not recorded." : "");
}

static const char *
staging_text(const json_t *report, struct pool *pool)
{
	json_t *latest = json_object(), *entry;
	size_t staged = 0;
	const char *node;

	EACH_ENTRY (each, json_object_get(report, "staging"))
		json_object_set(latest, entry_text(each, "node"), each);
	json_object_foreach (latest, node, entry)
		staged += entry_is(entry, "result", "staged");

	size_t tried = json_object_size(latest);

	json_decref(latest);
	if (*entry_text(report, "staging_error"))
		return pool_printf(pool, "Its journal cannot be read: %s",
		                   entry_text(report, "staging_error"));
	return tried ? pool_printf(pool, "%zu of %zu new machine%s passed.", staged, tried, str_plural(tried))
	             : NULL;
}

static const char *
left_text(const json_t *report, struct pool *pool)
{
	size_t count = entry_count(report, "left");

	if (count)
		return pool_printf(pool, "%zu item%s, listed below.", count, str_plural(count));
	return entry_flag(report, "plan_recorded") ? "Nothing." : "Nothing of what was begun.";
}

struct names
summary_lines(const json_t *report, struct pool *pool)
{
	bool has_window = entry_flag(report, "window_recorded");
	bool has_version = json_is_string(
		json_array_get(json_object_get(report, "versions"), entry_count(report, "versions") - 1));
	const struct pair lines[] = {
		{ "Ticket",
		  str_or(entry_text(report, "ticket"), has_window ? "None was given." : NOT_RECORDED) },
		{ "Replacements", replacements_text(report, pool) },
		{ "Time", time_text(report, pool) },
		{ "Downtime", downtime_text(report, pool) },
		{ "Outages accepted", accepted_text(report, pool) },
		{ "Probe outages", outages_text(report, pool) },
		{ "Data lost", losses_text(report, pool) },
		{ "Stops", counted(report, "stops", "cause", pool) },
		{ "Exceptions", counted(report, "exceptions", "decision", pool) },
		{ "Edits of the window", edits_text(report, pool) },
		{ "API failovers",
		  entry_count(report, "failovers") ? counted(report, "failovers", "server", pool) : NULL },
		{ "Staging", staging_text(report, pool) },
		{ "Driven by", str_or(listed(report, "drivers", pool), "Nobody.") },
		{ "pitwall's version", has_version || entry_count(report, "versions") > 1
		                               ? listed(report, "versions", pool)
		                               : NOT_RECORDED },
		{ "Left to do", left_text(report, pool) },
	};
	struct names cells = { 0 };

	for (size_t i = 0; i < COUNT(lines); i++) {
		if (!lines[i].value)
			continue;
		names_add(pool, &cells, lines[i].key);
		names_add(pool, &cells, lines[i].value);
	}
	return cells;
}
