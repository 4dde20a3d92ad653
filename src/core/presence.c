/* What a driver tells the others, and what a co-pilot makes of it. */
#include "base/str.h"
#include "base/text.h"
#include "core/state.h"

/* From the journal alone, which is all that there is while nobody drives. */
static const char *
journalled_standing(const struct core *core, const struct progress *progress)
{
	if (progress->course == COURSE_ROLLING_BACK)
		return standing_names[STANDING_HELD];
	if (progress->stop.cause)
		return standing_names[STANDING_STOPPED];
	if (progress->halted || (progress_is_open(progress) && core->run.attached))
		return progress->halted ? standing_names[STANDING_HALTED] : "INTERRUPTED";
	return progress == run_current(&core->run) ? "IDLE" : standing_names[STANDING_FINISHED];
}

void
core_presence(struct core *core, struct presence *presence)
{
	core_look(core);

	const struct progress *progress = core_focus(core), *active = run_active(&core->run);
	const struct scene *scene = core_scene(core, progress);
	const struct step *step = progress == run_current(&core->run) ? step_next(scene, false) : NULL;
	const char *subject = step ? step->title : "";
	struct view_banner banner = { 0 };

	*presence = (struct presence){ 0 };
	if (!core->options.read_only)
		banner_show(core, scene, &banner);
	if (active && task_is_running(&active->task))
		subject = move_title(core_scene(core, active), &active->task.move);
	else if (progress->stop.cause)
		subject = pool_printf(scene->pool, "%s %s", progress->stop.cause,
		                      str_or(progress->stop.node, ""));
	str_set(presence->by, "%s", str_or(core->options.operator_name, ""));
	str_set(presence->doing, "%s", active ? core->status : "");
	str_set(presence->confirming, "%s", proposal_title(core));
	str_set(presence->line, "%s %td/%zu %s %s", core->window->name,
	        progress - core->run.replacements.at + 1, core->run.replacements.len,
	        core->options.read_only ? journalled_standing(core, progress)
	                                : standing_names[banner.standing],
	        subject);
	str_trim(presence->line);
	if (core->window->ends_ms > core->now_ms)
		str_append(presence->line, ", %lldm left",
		           (long long)(core->window->ends_ms - core->now_ms) / MINUTES(1));
	text_clean(presence->by);
	text_clean(presence->confirming);
	text_clean(presence->line);
}

void
core_follow(struct core *core, const struct presence *driver)
{
	core->following = true;
	core->driver = *driver;
	str_set(core->status, "%s", driver->doing);
}

int
core_take_over(struct core *core, int64_t now_ms, struct err *err)
{
	if (run_check(&core->run, core->window, err))
		return -1;
	core->following = false;
	core->options.read_only = NULL;
	log_add(&core->log, now_ms, TONE_HEADING, "%s has taken over", core->options.operator_name);
	return core_start(core, now_ms, err);
}

void
presence_show(const struct core *core, struct view_banner *banner)
{
	const struct presence *driver = &core->driver;

	if (!*driver->by)
		str_set(banner->next, "take over, since the driver has gone");
	else if (*driver->confirming)
		banner_note(banner, "%s drives, and is about to confirm: %s", driver->by, driver->confirming);
	else
		banner_note(banner, "%s drives; X halts", driver->by);
}
