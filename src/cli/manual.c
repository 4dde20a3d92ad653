#include "base/str.h"
#include "cli/usage.h"

static const char description[] =
	"pitwall shows every gate of a node replacement live, runs its steps behind confirmations, stops "
	"when a stop condition fires, and shows the way back. A window file says what is replaced; see "
	"pitwall-window(5).\n\n"
	"A command that changes something asks on a terminal, and otherwise needs `--yes`. That never "
	"waives a gate, consents to data loss or attests a power state.";

static const char closing[] =
	"## Environment\n\n"
	"| Variable | Holds |\n|---|---|\n"
	"| `KUBECONFIG`, `TALOSCONFIG`, `GOVC_*` | as for kubectl, talosctl and govc |\n"
	"| `XDG_CONFIG_HOME` | `pitwall/runbooks` and `pitwall/themes`; default `~/.config` |\n"
	"| `XDG_STATE_HOME` | `pitwall`, with the journals; default `~/.local/state` |\n"
	"| `NO_COLOR` | anything, for the theme `mono` |\n\n"
	"## Exit status\n\n"
	"| Status | Means |\n|---|---|\n"
	"| 0 | go, or done |\n| 1 | no-go, refused or stopped |\n| 2 | bad usage, or a bad file |\n\n"
	"## See also\n\n"
	"pitwall-window(5), pitwall-runbooks(5), pitwall-console(7), pitwall-gates(7)";

static void
print_term(const char *prefix, const char *name, const char *value, const char *help)
{
	printf("| `%s%s%s%s` | %s |\n", prefix, name, str_empty(value) ? "" : " ", str_or(value, ""), help);
}

static void
print_flags(const struct usage *usage, const struct cli_command *command)
{
	puts("\n| Flag | Does |\n|---|---|");
	EACH (flag, &usage->flags) {
		if (command ? !flag->common && usage_takes(command, flag) : flag->common)
			print_term("--", flag->name, flag->value, flag->help);
	}
}

void
usage_print_manual(const struct usage *usage)
{
	struct verb verb;

	puts("# a console for replacing Kubernetes nodes, one at a time\n\n## Synopsis\n");
	printf("`pitwall [COMMAND] [ARGUMENT...] [FLAG...]`\n\n## Description\n\n%s\n\n## Commands\n",
	       description);
	EACH (each, &usage->commands) {
		const struct cli_command *command = *each;

		printf("\n### pitwall %s%s%s\n\n%s\n", command->name, *command->name ? " " : "",
		       command->usage, command->help);
		print_flags(usage, command);
	}
	puts("\n## Flags of every command");
	print_flags(usage, NULL);
	print_term("--", "help", NULL, "the commands; after a command, its flags");
	print_term("--", "version", NULL, "pitwall's version");
	puts("\n## Actions\n\nFor the console's palette. `pitwall do` takes all but run, run-all and "
	     "reload.\n\n| Action | Does "
	     "|\n|---|---|");
	for (size_t i = 0; verb_at(i, &verb); i++)
		print_term("", verb.name, verb.argument, verb.help);
	printf("\n%s\n", closing);
}
