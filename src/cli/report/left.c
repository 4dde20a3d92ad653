#include "cli/report/left.h"

struct left {
	json_t *report;
	json_t *entries; /* It maps a task, in words, to its entry. */
	struct pool pool;
};

static const struct pair unfinished[] = {
	{ "open", "Open: finish the replacement, or roll it back" },
	{ "rolling-back", "Partly rolled back: finish the rollback" },
	{ "abandoned", "Abandoned as it stood: put the machines right by hand" },
	{ "rolled-back", "Rolled back: the replacement is still to do" },
	{ "deferred", "Deferred: the replacement is still to do" },
	{ "not-begun", "Not begun: the replacement is still to do" },
};

/* Forty replacements leave the same few tasks, so each task is listed once, with all its subjects. */
static void
add(struct left *left, const char *kind, const char *what, const char *subject)
{
	json_t *entry = json_object_get(left->entries, what);

	if (!entry) {
		entry = entry_append_take(
			left->report, "left",
			json_pack("{s:s, s:o, s:[]}", "kind", kind, "what", entry_string(what), "subjects"));
		json_object_set(left->entries, what, entry);
	}
	entry_append_take(entry, "subjects", entry_string(subject));
}

/* What was taken out of the window is no longer to do, unless it was left halfway. */
static void
add_replacements(struct left *left, const struct pair *state)
{
	EACH_ENTRY (entry, json_object_get(left->report, "planned")) {
		bool halfway = entry_is_unfinished(entry) || entry_is(entry, "result", "abandoned");

		if (entry_is(entry, "result", state->key) && (halfway || !entry_flag(entry, "removed")))
			add(left, state->key, state->value, entry_text(entry, "name"));
	}
}

static void
add_criteria(struct left *left, const json_t *try)
{
	const char *name = entry_text(try, "name"), *machine = name;

	EACH_ENTRY (criterion, json_object_get(try, "criteria")) {
		const char *detail = entry_text(criterion, "detail");
		bool retires = entry_is(criterion, "criterion", "old machine retired");

		/* Only this criterion names the VM. */
		if (entry_is(criterion, "criterion", "old machine powered off"))
			machine = detail;
		if (!entry_flag(criterion, "done"))
			add(left, retires ? "old-machine" : "criterion",
			    retires ? pool_printf(&left->pool, "Old machine to retire (%s)", detail)
			            : pool_printf(&left->pool, "Open criterion \"%s\" (%s)",
			                          entry_text(criterion, "criterion"), detail),
			    retires ? machine : name);
	}
}

/* A rollback leaves a sound new node in the cluster. */
static void
add_new_node(struct left *left, const json_t *try)
{
	EACH_ENTRY (difference, json_object_get(try, "differences")) {
		if (entry_is(difference, "set", "nodes") &&
		    entry_is(difference, "name", entry_text(try, "new")) &&
		    !*entry_text(difference, "before"))
			add(left, "new-node",
			    "The new node stayed in the cluster, though its replacement did not finish",
			    entry_text(try, "new"));
	}
}

static void
add_try(struct left *left, const json_t *try)
{
	if (entry_is_unfinished(try))
		return;
	if (*entry_text(try, "down"))
		add(left, "down",
		    pool_printf(&left->pool, "Still down as the replacement ended: %s",
		                entry_text(try, "down")),
		    entry_text(try, "name"));
	if (entry_is(try, "result", "finished"))
		add_criteria(left, try);
	else
		add_new_node(left, try);
}

static void
add_last_if_unfinished(struct left *left, const char *list, const char *what)
{
	json_t *entries = json_object_get(left->report, list),
	       *last = json_array_get(entries, json_array_size(entries) - 1);

	if (entry_is_unfinished(last))
		add(left, "unfinished", what, str_or(entry_text(last, "node"), entry_text(last, "step")));
}

void
left_list(json_t *report, json_t *tries, const struct holds *holds)
{
	struct left left = { .report = report, .entries = json_object() };
	const char *name;
	json_t *value;

	for (size_t i = 0; i < COUNT(unfinished); i++)
		add_replacements(&left, &unfinished[i]);
	add_last_if_unfinished(&left, "actions",
	                       "An action outside any replacement did not end: see what it has done");
	/* The window's own work on a machine overtakes its staging. */
	if (!entry_count(report, "replacements"))
		add_last_if_unfinished(&left, "staging",
		                       "A staging did not end, so the machine may be on: stage again");
	for (enum hold_kind kind = 0; kind < HOLD_KIND_COUNT; kind++) {
		json_object_foreach (holds->objects[kind], name, value)
			add(&left, kind == HOLD_SURGE ? "surge" : "hold", holds_remedy(kind), name);
	}
	json_object_foreach (tries, name, value)
		add_try(&left, value);
	json_decref(left.entries);
	pool_fini(&left.pool);
}
