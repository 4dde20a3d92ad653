#include "cli/report/report.h"

#include "cli/cli.h"
#include "engine/paths.h"

static enum exit_status
report_main(struct cli *cli)
{
	const char *path = cli->args[0];
	struct buf text = { 0 };
	struct err err;

	if (cli->flags.json && cli->flags.html)
		return cli_fail(EXIT_USAGE, "give --json or --html, not both");
	if (!str_ends(path, ".jsonl")) {
		const char *directory = cli_load(cli, path) ? NULL : cli_state_directory(cli);

		if (!directory)
			return EXIT_USAGE;
		path = paths_file(&cli->window.pool, directory, cli->window.name, "jsonl");
	}

	json_t *report = report_build(path, &err);

	if (!report)
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (cli->flags.json) {
		cli_print_json_take(report);
		return EXIT_GO;
	}
	report_write(report, cli->flags.html ? &format_html : &format_markdown, &text);
	fputs(text.at, stdout);
	buf_fini(&text);
	json_decref(report);
	return EXIT_GO;
}

const struct cli_command cli_report = {
	.name = "report",
	.usage = "WINDOW|JOURNAL",
	.help = "the record for the change ticket, in Markdown or HTML",
	.flags = FLAG_NAMES("html"),
	.least_args = 1,
	.most_args = 1,
	.main = report_main,
};
