/* One line for a status bar, from files alone once it is known which cluster the kubeconfig leads to. */
#include <time.h>

#include "base/str.h"
#include "base/units.h"
#include "cli/lookup.h"
#include "engine/pairing.h"
#include "engine/paths.h"

static int
read_journal(struct cli *cli, const char *path, struct presence *presence, struct err *err)
{
	struct store store = { 0 };
	struct core *core;
	int status =
		lookup_journal(cli, path, &store, &core, err) || core_start(core, SECONDS(time(NULL)), err);

	if (!status)
		core_presence(core, presence);
	core_free(core);
	return status;
}

/* tmux reads "#[" and "#(" in a status line as commands. */
static void
print_for_tmux(const char *line)
{
	for (; *line; line++)
		putchar(*line == '#' ? '?' : *line);
	putchar('\n');
}

static enum exit_status
status_main(struct cli *cli)
{
	const char *directory = cli_load(cli, cli->args[0]) ? NULL : cli_state_directory(cli);
	struct pool *pool = &cli->window.pool;
	struct err err;
	struct pairing pairing;
	struct presence presence;

	if (!directory)
		return EXIT_USAGE;
	pairing_init(&pairing, pool, directory, cli->window.name);

	bool driven = pairing_read(&pairing, &presence);

	if (!driven &&
	    read_journal(cli, paths_file(pool, directory, cli->window.name, "jsonl"), &presence, &err))
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (cli->flags.json)
		cli_print_json_take(json_pack("{s:s, s:s?}", "status", presence.line, "driver",
		                              driven ? presence.by : NULL));
	else
		print_for_tmux(presence.line);
	return EXIT_GO;
}

const struct cli_command cli_status = {
	.name = "status",
	.usage = "WINDOW",
	.help = "one line, for tmux's status bar",
	.least_args = 1,
	.most_args = 1,
	.main = status_main,
};
