#include "base/str.h"
#include "cli/drive.h"
#include "core/action.h"

static void
finish(struct drive *drive, const struct progress *progress)
{
	drive_end(drive, "done", "The replacement of %s is finished.%s%s",
	          replacement_name(progress->replacement), progress->replacement->caveat ? " " : "",
	          str_or(progress->replacement->caveat, ""));
}

static void
goal(struct drive *drive)
{
	struct core *core = engine_core(drive->cli->engine);
	const struct flags *flags = &drive->cli->flags;
	const struct progress *current = run_current(core_run(core));
	const struct task *last = run_last_task(core_run(core));
	enum standing standing = drive->view.banner.standing;

	if (drive->current && drive->current->course == COURSE_FINISHED && (!flags->all || !current)) {
		finish(drive, drive->current);
		return;
	}
	drive->current = current;
	if (!current)
		drive_end(drive, "done", "No replacement is left in this window.");
	else if (!flags->irreversible && core_no_return_ahead(core, flags->all))
		drive_end(drive, "refused",
		          "this run would cross the point of no return: it needs --irreversible");
	else if (engine_awaits_slow(drive->cli->engine) || drive_meet_latch(drive))
		return;
	else if (drive->confirmed && last->state == TASK_REFUSED)
		drive_end(drive, "refused", "%s: %s", last->move.action->name, last->why);
	else if (standing != STANDING_RUNNING)
		drive_request(drive, &(struct request){ .kind = REQUEST_NEXT });
}

static enum exit_status
run_main(struct cli *cli)
{
	return drive_main(cli, goal, NULL);
}

const struct cli_command cli_run = {
	.name = "run",
	.usage = "WINDOW",
	.help = "the next replacement, without a screen",
	.flags = DRIVE_FLAGS "all resume irreversible ",
	.least_args = 1,
	.most_args = 1,
	.main = run_main,
};
