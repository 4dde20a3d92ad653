#include "base/str.h"
#include "cli/drive.h"
#include "core/catalog.h"

static void
report(struct drive *drive, const struct request *request)
{
	struct action_status last = drive_status(drive).last_action;

	if (!action_find(request->verb) || last.state == ACTION_DONE)
		drive_end(drive, "done", "Done: %s %s", request->verb,
		          str_or(request->text, request->node.name));
	else if (last.state != ACTION_CUT || !drive_meet_latch(drive))
		drive_end(drive, last.state == ACTION_REFUSED ? "refused" : "failed", "%s: %s", request->verb,
		          last.why);
}

static void
goal(struct drive *drive)
{
	const struct request *request = drive->state;
	const struct action *action = action_find(request->verb);

	if (!(action && action->rescues) && core_awaits_predecessor(engine_core(drive->cli->engine)))
		return;
	if (drive->confirmed)
		report(drive, request);
	else if (!drive->cli->flags.resume || !drive_meet_latch(drive))
		drive_request(drive, request);
}

static enum exit_status
do_main(struct cli *cli)
{
	struct request request = { .kind = REQUEST_VERB };
	char **word = cli->args + 2;
	struct verb verb;
	struct err err;

	if (verb_find(cli->args[1], &verb, &err))
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (verb.console_only)
		return cli_fail(EXIT_USAGE, "%s is a verb of the console only; here there is `pitwall run`",
		                verb.name);
	if (verb.argument && !verb.most_words)
		return cli_fail(EXIT_USAGE, "usage: pitwall %s WINDOW %s", verb.name, verb.argument);
	str_set(request.verb, "%s", verb.name);
	for (int i = 0; i < verb.most_words && *word; i++)
		str_append(request.text, "%s%s", *request.text ? " " : "", *word++);
	if (*word)
		request.node = verb_node(*word++);
	if (str_starts(verb.argument, "NODE") && word < cli->args + 2 + verb.most_words)
		*request.text = '\0';
	if (*word || (verb.argument ? !*request.text : verb.on_node && !*request.node.name))
		return cli_fail(EXIT_USAGE, "usage: pitwall do WINDOW %s%s%s%s", verb.name,
		                verb.argument ? " " : "", str_or(verb.argument, ""),
		                verb.on_node ? " NODE" : "");
	return drive_main(cli, goal, &request);
}

const struct cli_command cli_do = {
	.name = "do",
	.usage = "WINDOW ACTION NODE",
	.help = "one action",
	.flags = FLAG_NAMES(DRIVE_FLAGS, "resume", "irreversible", "reason"),
	.least_args = 2,
	.most_args = 5,
	.main = do_main,
};
