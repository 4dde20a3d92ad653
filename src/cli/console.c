#include <unistd.h>

#include "cli/cli.h"
#include "ui/ui.h"

struct console {
	struct cli *cli;
	struct theme *theme;
	struct ui *ui;
	struct window edited;
	bool reloads;
};

static void
quit(void *arg)
{
	struct console *console = arg;

	cli_end(console->cli, EXIT_GO, "the console was closed");
}

static void
start(void *arg)
{
	struct console *console = arg;
	struct cli *cli = console->cli;
	struct console_link link = engine_link(cli->engine);
	struct err err;

	console->ui = ui_open(&cli->loop, &link, console->theme, quit, console, &err);
	if (!console->ui)
		cli_end(cli, cli_fail(EXIT_USAGE, "%s", err.text), err.text);
}

static void
changed(void *arg)
{
	struct console *console = arg;

	console->reloads = core_is_reloaded(engine_core(console->cli->engine));
	if (console->reloads)
		cli_end(console->cli, EXIT_GO, "the window is reloaded");
	else
		ui_refresh(console->ui);
}

static void
end(void *arg)
{
	struct console *console = arg;

	ui_close(console->ui);
}

/* Every part keeps pointers into its window, so a reload starts them all again, as a restart would. */
static enum exit_status
serve(struct console *console)
{
	struct cli *cli = console->cli;
	const struct cli_service service = {
		ENGINE_EITHER, console, start, changed, end, .takes_sigint = true, .edited = &console->edited
	};
	enum exit_status status;

	window_init(&console->edited);
	while ((status = cli_serve(cli, &service)) == EXIT_GO && console->reloads && !cli->signalled) {
		window_fini(&cli->window);
		cli->window = console->edited;
		window_init(&console->edited);
		cli->ending = console->reloads = false;
	}
	window_fini(&console->edited);
	return status;
}

static enum exit_status
console_main(struct cli *cli)
{
	struct err err;
	struct console console = { cli, theme_load(cli->flags.theme, &err) };
	enum exit_status status;

	if (!console.theme)
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (cli_load(cli, cli->args[0]))
		status = EXIT_USAGE;
	else if (cli->flags.json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		status = cli_fail(EXIT_USAGE,
		                  "the console needs a terminal; for scripts there are check and run");
	else
		status = serve(&console);
	theme_free(console.theme);
	return status;
}

const struct cli_command cli_console = {
	.name = "",
	.usage = "[WINDOW]",
	.help = "the console; without WINDOW, the current cluster",
	.most_args = 1,
	.main = console_main,
};
