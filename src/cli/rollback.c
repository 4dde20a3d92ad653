#include "base/str.h"
#include "cli/drive.h"

static void
goal(struct drive *drive)
{
	struct core *core = engine_core(drive->cli->engine);
	struct replacement_status latest = core_status(core).latest;
	const struct view_banner *banner = &drive->view.banner;
	const char *remove_new = drive->cli->flags.remove_new;
	struct request request = { .kind = REQUEST_ROLLBACK };
	bool rolled_back = latest.state == PROGRESS_ROLLED_BACK;

	if (core_removal_in_flight(core) || core_awaits_predecessor(core))
		return;

	const char *elsewhere =
		drive->confirmed ? NULL : core_driven_elsewhere(core, drive->cli->window.name);

	if (elsewhere) {
		drive_end(drive, "refused", "%s", elsewhere);
	} else if (rolled_back && (drive->confirmed || !remove_new || !banner->plan_id)) {
		drive_end(drive, "done", "The replacement of %s is rolled back.%s%s%s%s%s",
		          replacement_name(latest.replacement), latest.left_down ? " Still down: " : "",
		          str_or(latest.left_down, ""), latest.left_down ? "." : "",
		          banner->plan_id ? " With --remove-new, a rollback would go on to " : "",
		          banner->way_back);
	} else if (drive->confirmed && banner->standing == STANDING_HELD) {
		drive_end(drive, "held", "%s", banner->headline);
	} else if (drive->confirmed) {
		drive_end(
			drive, "held",
			"only etcd's members were powered on; once it has quorum, roll back again or resume");
	} else if (!latest.replacement && !banner->plan_id && !core_knows_lease(core)) {
		drive_end(drive, "refused",
		          "no journal here has anything to roll back, and the Lease cannot be read to see "
		          "whether another has");
	} else if (!latest.replacement && !banner->plan_id) {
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
	.flags = FLAG_NAMES(DRIVE_FLAGS, "remove-new"),
	.least_args = 1,
	.most_args = 1,
	.main = rollback_main,
};
