#include "core/status.h"
#include "core/control/state.h"

static struct replacement_status
status_of(const struct progress *progress)
{
	if (!progress)
		return (struct replacement_status){ 0 };
	return (struct replacement_status){
		.replacement = progress->replacement,
		.state = progress->state,
		.open = progress_is_open(progress),
		.left_down = progress->left_down,
		.rollback_ms = progress->rollback.started_ms,
	};
}

struct window_status
core_status(const struct core *core)
{
	const struct run *run = &core->run;
	const struct action_run *last = run_last_action(run);

	return (struct window_status){
		.current = status_of(run_current(run)),
		.latest = status_of(run->latest),
		.open_name = progress_is_open(run->latest)      ? replacement_name(run->latest->replacement)
		             : progress_is_open(&run->unlisted) ? run->unlisted_name
		                                                : NULL,
		.last_action = { last->call.action ? last->call.action->name : NULL, last->state, last->why,
		                 last->started_ms },
		.busy = run_active(run) != NULL,
		.halts = run->halts,
	};
}

struct replacement_status
core_replacement_status(const struct core *core, const struct replacement *replacement)
{
	return status_of(replacement ? core_progress(core, replacement) : NULL);
}

struct names
record_log_rows(const struct record *record, struct pool *pool)
{
	struct log log = { 0 };
	struct names rows = { 0 };

	log_record(&log, record);
	EACH (entry, &log.entries)
		*list_add(pool, &rows) = pool_str(pool, entry->text);
	log_fini(&log);
	return rows;
}
