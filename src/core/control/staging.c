#include "core/control/staging.h"

#include "base/str.h"
#include "core/control/state.h"

static void
close_as(struct core *core, const struct progress *progress, enum progress_state state, const char *why)
{
	struct record record = core_record(core, RECORD_CLOSE, progress, NULL);

	record_set_text(&record, FIELD_RESULT, progress_state_names[state]);
	record_set_text(&record, FIELD_BY, core->options.operator_name);
	record_set_text(&record, FIELD_REASON, why);
	record_set_text(&record, FIELD_NEW, progress->replacement->successor.name);
	record_set_text(&record, FIELD_STAGING, why ? "given up" : "due again");
	core_commit(core, &record);
}

static void
restart(struct core *core)
{
	bool begun = false;

	EACH (progress, &core->run.replacements)
		begun |= progress->state != PROGRESS_AHEAD;
	/* All or none, since those that are deferred come after the others. */
	for (size_t i = 0; begun && i < core->run.replacements.len; i++)
		close_as(core, &core->run.replacements.at[i], PROGRESS_DEFERRED, NULL);
}

int
staging_request(struct core *core, const struct request *request, struct err *err)
{
	const struct progress *current = run_current(&core->run);

	if (!core->window->staging || progress_is_open(core->run.latest))
		return err_set(err, "that is only for a staging, between its machines");
	if (request->kind == REQUEST_RESTAGE)
		restart(core);
	else if (current)
		close_as(core, current, PROGRESS_ABANDONED, str_or(request->text, "it was set aside"));
	return 0;
}
