/* The list of replacements: node, state, time taken, estimate, forecast and downtime. */
#include "core/control/state.h"
#include "core/view/panes.h"
#include "core/view/table.h"

static struct short_text
whole_seconds(int64_t ms)
{
	return units_duration(MAX(ms / 1000, 1) * 1000);
}

static struct line
state_of(const struct core *core, const struct progress *progress)
{
	static const struct line states[] = {
		[PROGRESS_AHEAD] = { TONE_DIM, "to do" },
		[PROGRESS_OPEN] = { TONE_HEADING, "open" },
		[PROGRESS_ROLLING_BACK] = { TONE_WARN, "rolling back" },
		[PROGRESS_FINISHED] = { TONE_GOOD, "finished" },
		[PROGRESS_ROLLED_BACK] = { TONE_WARN, "rolled back" },
		[PROGRESS_DEFERRED] = { TONE_WARN, "deferred" },
		[PROGRESS_ABANDONED] = { TONE_BAD, "abandoned" },
		[PROGRESS_SKIPPED] = { TONE_DIM, "skipped" },
	};

	if (progress->state == PROGRESS_OPEN && progress_is_latched(progress))
		return progress->stop.cause ? (struct line){ TONE_BAD, "stopped" }
		                            : (struct line){ TONE_WARN, "halted" };
	if (progress->state == PROGRESS_AHEAD && progress == run_current(&core->run))
		return (struct line){ TONE_HEADING, "next" };
	return states[progress->state];
}

static void
set_measured_downtime(struct pool *pool, struct line *cell, const struct downtime *downtime)
{
	if (downtime->down.len)
		table_set(cell, TONE_BAD, "%s%s for %s", downtime->unknown_ms ? "at least " : "",
		          units_duration(downtime->down_ms).text, names_phrase(pool, &downtime->down, 3));
	else if (downtime->unknown_ms)
		table_set(cell, TONE_WARN, "unknown");
	else
		table_set(cell, TONE_PLAIN, "0s");
}

static void
set_forecast(struct pool *pool, struct table_row *row, const struct planned *planned, const char *unread)
{
	enum state state = unread ? STATE_UNKNOWN : planned->state;
	struct names outages = { 0 };

	EACH (outage, &planned->outages)
		names_add(pool, &outages, outage->text);
	table_set(&row->cells[4], state_tone(state), "%s", state_names[state]);
	if (outages.len)
		table_set(&row->cells[5], TONE_WARN, "%s%s",
		          outages.len > 1 ? pool_printf(pool, "%zu outages: ", outages.len) : "",
		          names_phrase(pool, &outages, 3));
	else if (state != STATE_UNKNOWN)
		table_set(&row->cells[5], TONE_DIM, "none expected");
	table_set(&row->detail, state_is_worse(state, STATE_PASS) ? state_tone(state) : TONE_PLAIN,
	          "%s%s%s%s", str_or(unread, planned->verdict), outages.len ? ". Down: " : "",
	          outages.len ? names_phrase(pool, &outages, 3) : "",
	          planned->losses.len ? pool_printf(pool, ". Loses %s%s", planned->losses.at->text,
	                                            planned->losses.len > 1 ? ", and more" : "")
	                              : "");
}

static void
add_replacement(struct core *core, struct table_writer *writer, const struct plan_cache *plan,
                const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;
	const char *name = replacement_name(replacement),
		   *successor = str_or(replacement->successor.name, "");
	struct line state = state_of(core, progress);
	struct table_row *row = table_add(writer, name, WORDS(successor, state.text, replacement->runbook));
	bool open = progress_is_open(progress), pair = replacement->old.name && *successor;

	if (!row)
		return;

	const struct planned *planned = plan_cache_find(plan, progress);
	bool timed = open || (progress->began_ms && !planned);
	int64_t took_ms = (open ? core->now_ms : progress->closed_ms) - progress->began_ms;
	int64_t estimate_ms = timed ? progress->estimate_ms : planned ? planned->estimate_ms : 0;

	table_set(&row->cells[0], TONE_PLAIN, "%s%s%s", name, pair ? " > " : "", pair ? successor : "");
	row->cells[1] = state;
	if (timed || progress->state == PROGRESS_ROLLED_BACK)
		table_set(&row->cells[2], estimate_ms && took_ms > 2 * estimate_ms ? TONE_WARN : TONE_PLAIN,
		          "%s", whole_seconds(took_ms).text);
	if (estimate_ms)
		table_set(&row->cells[3], TONE_DIM, "%s", whole_seconds(estimate_ms).text);
	if (planned)
		set_forecast(&core->scratch, row, planned, plan->unread);
	if (timed && (!open || progress->downtime.services.len))
		set_measured_downtime(&core->scratch, &row->cells[5], &progress->downtime);
	if (!planned)
		table_set(&row->detail, progress->left_down ? TONE_WARN : TONE_PLAIN,
		          "%s of %s: %s at %.5s UTC%s%s", replacement->runbook, name, state.text,
		          units_time(progress->closed_ms).text + strlen("2006-01-02T"),
		          progress->left_down ? ". Down as it ended: " : "", str_or(progress->left_down, ""));
}

/* The step under way has used up part of its estimate. */
static int64_t
left_ms(const struct core *core, const struct plan_cache *plan)
{
	const struct progress *open = core->run.latest;
	const struct planned *planned = open && open->state == PROGRESS_OPEN && !progress_is_latched(open)
	                                        ? plan_cache_find(plan, open)
	                                        : NULL;

	return plan->estimate_ms -
	       (planned && run_active(&core->run)
	                ? MIN(core->now_ms - open->action_run.started_ms, planned->estimate_ms / 2)
	                : 0);
}

static void
summarize(const struct core *core, const struct plan_cache *plan, struct line *summary)
{
	size_t total = core->run.replacements.len;
	int64_t end_ms = core->now_ms + left_ms(core, plan), spare_ms = core->window->ends_ms - end_ms;

	table_set(summary, core->window->ends_ms && spare_ms < 0 && plan->items.len ? TONE_BAD : TONE_HEADING,
	          "%zu of %zu left.", plan->items.len, total);
	if (!plan->items.len)
		return;
	str_append(summary->text, " Ends about %.5s UTC",
	           units_time(end_ms + MINUTES(1) - 1).text + strlen("2006-01-02T"));
	if (core->window->ends_ms)
		str_append(summary->text, ", %s %s the window closes",
		           units_duration(MAX(llabs(spare_ms) / MINUTES(1), 1) * MINUTES(1)).text,
		           spare_ms < 0 ? "after" : "before");
	str_append(summary->text, ".");
	EACH (obstacle, &plan->obstacles) {
		table_set(summary, TONE_BAD, "%s Fails: %s.", summary->text, *obstacle);
	}
}

void
table_write_window(struct core *core, struct table_writer *writer)
{
	const struct plan_cache *plan = plan_cache_get(core, true);

	EACH (progress, &core->run.replacements)
		add_replacement(core, writer, plan, progress);
	summarize(core, plan, &writer->page->summary);
}
