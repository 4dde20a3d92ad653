#include "base/str.h"
#include "cli/drive.h"

static void
goal(struct drive *drive)
{
	const struct progress *latest = core_run(engine_core(drive->cli->engine))->latest;
	const struct view_banner *banner = &drive->view.banner;
	const char *remove_new = drive->cli->flags.remove_new;
	struct request request = { .kind = REQUEST_ROLLBACK };
	bool rolled_back = latest && latest->course == COURSE_ROLLED_BACK;

	if (core_in_doubt(engine_core(drive->cli->engine)))
		return;
	if (rolled_back && (drive->confirmed || !remove_new || !banner->plan_id)) {
		drive_end(drive, "done", "The replacement of %s is rolled back.%s%s",
		          replacement_name(latest->replacement),
		          banner->plan_id ? " With --remove-new, a rollback would go on to " : "",
		          banner->way_back);
	} else if (drive->confirmed && banner->standing == STANDING_HELD) {
		drive_end(drive, "held", "%s", banner->headline);
	} else if (drive->confirmed) {
		drive_end(
			drive, "held",
			"only etcd's members were powered on; once it has quorum, roll back again or resume");
	} else if (!latest && !banner->plan_id) {
		drive_end(drive, "done", "There is nothing to roll back.");
	} else {
		str_set(request.text, "%s", remove_new ? "remove-new" : "");
		drive_request(drive, &request);
	}
}

static enum exit_status
rollback_main(struct cli *cli)
{
	return drive_main(cli, goal, NULL);
}

const struct cli_command cli_rollback = {
	.name = "rollback",
	.usage = "WINDOW",
	.help = "undo the latest replacement",
	.flags = DRIVE_FLAGS "remove-new ",
	.least_args = 1,
	.most_args = 1,
	.main = rollback_main,
};
