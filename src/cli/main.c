#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "base/str.h"
#include "cli/usage.h"

static const struct cli_command *const commands[] = {
	&cli_console, &cli_init,     &cli_drift, &cli_plan, &cli_stage,  &cli_check,  &cli_run,
	&cli_do,      &cli_rollback, &cli_halt,  &cli_note, &cli_status, &cli_report,
};

#define AT(member) offsetof(struct flags, member)

static const struct flag flags[] = {
	{ "kubeconfig", "FILE", "in place of $KUBECONFIG and ~/.kube/config", AT(kubeconfig), true },
	{ "context", "NAME", "in place of the current context", AT(context), true },
	{ "state-dir", "DIR", "where journals are kept; default $XDG_STATE_HOME/pitwall", AT(state_dir),
	  true },
	{ "theme", "NAME", "dark, light, high-contrast, mono, or a file", AT(theme), true },
	{ "read-only", NULL, "change nothing, and record nothing", AT(read_only), true },
	{ "json", NULL, "print the result as JSON", AT(json), true },
	{ "html", NULL, "print one HTML page, with a picture of the timeline", AT(html) },
	{ "command", "LINE", "a shell line that prints the plan, in place of a file", AT(command) },
	{ "terraform", "FILE", "what `terraform output -json` prints; - for a pipe", AT(terraform) },
	{ "talconfig", "FILE", "talhelper's talconfig.yaml", AT(talconfig) },
	{ "vm-folder", "PATH", "where the VMs are in vCenter, such as /dc1/vm", AT(vm_folder) },
	{ "runbook", "NAME", "reboot, remove or drain, for each node that is chosen", AT(runbook) },
	{ "selector", "LABELS", "choose the nodes as kubectl does; also -l", AT(selector) },
	{ "wait", "DURATION", "keep checking until go, for at most this long", AT(wait) },
	{ "next", NULL, "only the gates for the next step", AT(next) },
	{ "all", NULL, "every replacement that is left, in turn", AT(all) },
	{ "yes", NULL, "confirm each action without asking", AT(yes) },
	{ "resume", NULL, "go on after a stop, a halt or an interruption", AT(resume) },
	{ "irreversible", NULL, "allow crossing the point of no return", AT(irreversible) },
	{ "delete-emptydir-data", NULL, "allow evicting pods whose emptyDir data is lost",
	  AT(delete_emptydir_data) },
	{ "delete-local-data", NULL, "allow leaving or wiping the local volumes of a machine that goes",
	  AT(delete_local_data) },
	{ "force", NULL, "allow evicting pods that will not come back, or that ask not to be evicted",
	  AT(force) },
	{ "attest", "NODE", "vouch for this machine's power, where it is switched by hand", AT(attest) },
	{ "repeat", NULL, "run a site's command or a reboot again, although it may have run", AT(repeat) },
	{ "unverified", NULL, "accept a Talos config that pitwall cannot copy or evaluate in full",
	  AT(unverified) },
	{ "remove-new", NULL, "take the new machine out even if the stop was not its fault", AT(remove_new) },
	{ "reason", "TEXT", "why, for halt, waive, extend, adopt, defer and abandon", AT(reason) },
};

static const char **
slot(struct cli *cli, const struct flag *flag)
{
	return (const char **)((char *)&cli->flags + flag->offset);
}

bool
usage_takes(const struct cli_command *command, const struct flag *flag)
{
	for (const char *const *name = command->flags; name && *name; name++) {
		if (str_eq(*name, flag->name))
			return true;
	}
	return flag->common;
}

static void
print_help(const struct cli_command *command)
{
	struct verb verb;
	char left[64];

	if (command == &cli_console)
		puts("pitwall: a console for replacing Kubernetes nodes, one at a time.\n");
	for (size_t i = 0; i < COUNT(commands); i++) {
		str_set(left, "%s%s%s", commands[i]->name, *commands[i]->name ? " " : "", commands[i]->usage);
		if (command == &cli_console || command == commands[i])
			printf("  pitwall %-26s %s\n", left, commands[i]->help);
	}
	if (command == &cli_do)
		puts("\nActions:");
	for (size_t i = 0; command == &cli_do && verb_at(i, &verb); i++) {
		str_set(left, "%s %s", verb.name, str_or(verb.argument, ""));
		printf("  %-23s %s\n", left, verb.help);
	}
	puts("\nFlags:");
	for (size_t i = 0; i < COUNT(flags); i++) {
		str_set(left, "--%s %s", flags[i].name, str_or(flags[i].value, ""));
		if (usage_takes(command, &flags[i]))
			printf("  %-23s %s\n", left, flags[i].help);
	}
	printf("  %-23s %s\n  %-23s %s\n", "--help", "this text; after a command, that command's flags",
	       "--version", "pitwall's version");
	puts("\nExit status: 0 go or done; 1 no-go, refused or stopped; 2 bad usage or a bad file.");
}

static enum exit_status
unknown(const char *kind, const char *word, bool is_flag)
{
	struct pool pool = { 0 };
	struct names names = { 0 };

	for (size_t i = 0; i < (is_flag ? COUNT(flags) : COUNT(commands)); i++) {
		if (is_flag || *commands[i]->name)
			names_add(&pool, &names,
			          is_flag ? pool_printf(&pool, "--%s", flags[i].name) : commands[i]->name);
	}
	cli_fail(EXIT_USAGE, "unknown %s '%s'; did you mean '%s'?", kind, word, str_nearest(word, &names));
	pool_fini(&pool);
	return EXIT_USAGE;
}

/* Not getopt_long, whose abbreviations would break a script each time that a flag is added. */
static int
take_flag(struct cli *cli, char ***word)
{
	static char selector[] = "--selector";

	if (str_eq(**word, "-l"))
		**word = selector;

	const char *name = **word + strlen("--"), *equals = strchr(name, '=');
	size_t len = strcspn(name, "=");

	for (const struct flag *flag = flags; flag < flags + COUNT(flags); flag++) {
		if (!str_starts(**word, "--") || strlen(flag->name) != len ||
		    strncmp(flag->name, name, len) != 0)
			continue;

		const char *value = equals ? equals + 1 : flag->value ? *++*word : "";

		if (flag->value ? str_empty(value) : equals != NULL)
			return cli_fail(EXIT_USAGE, "--%s %s %s", flag->name,
			                flag->value ? "needs its" : "takes no", str_or(flag->value, "value"));
		*slot(cli, flag) = value;
		return 0;
	}
	(*word)[0][len + strlen("--")] = '\0';
	return unknown("flag", **word, true);
}

/* A shell leaves the tilde of --state-dir=~/state as it is. */
static const char *
from_home(struct cli *cli, const char *path)
{
	return str_starts(path, "~/") && getenv("HOME")
	               ? pool_printf(&cli->pool, "%s%s", getenv("HOME"), path + 1)
	               : path;
}

static enum exit_status
dispatch(struct cli *cli, bool help)
{
	const struct cli_command *command = &cli_console;

	for (size_t i = 1; i < COUNT(commands); i++)
		command = str_eq(commands[i]->name, cli->args[0]) ? commands[i] : command;
	if (command != &cli_console) {
		cli->args++;
		cli->arg_count--;
	}
	if (help) {
		print_help(command);
		return EXIT_GO;
	}
	if (command == &cli_console && cli->arg_count &&
	    (cli->arg_count > 1 || (!strpbrk(cli->args[0], "./") && access(cli->args[0], F_OK))))
		return unknown("command", cli->args[0], false);
	if (cli->arg_count < command->least_args || cli->arg_count > command->most_args)
		return cli_fail(EXIT_USAGE, "usage: pitwall %s %s", command->name, command->usage);
	for (size_t i = 0; i < COUNT(flags); i++) {
		if (*slot(cli, &flags[i]) && !usage_takes(command, &flags[i]))
			return cli_fail(EXIT_USAGE, "%s does not take --%s",
			                str_or(command->name, "the console"), flags[i].name);
	}
	if (cli->flags.reason && strlen(cli->flags.reason) >= TEXT_SIZE) {
		/* Nothing may stand in the way of a halt. */
		if (command != &cli_halt)
			return cli_fail(EXIT_USAGE, "--reason holds at most %d bytes", TEXT_SIZE - 1);
		cli_fail(EXIT_GO, "--reason holds at most %d bytes, so its end is left out", TEXT_SIZE - 1);
	}
	return command->main(cli);
}

int
main(int argc, char **argv)
{
	struct cli cli = { .args = argv + 1 };
	bool help = false, flags_ended = false;

	setlocale(LC_CTYPE, "");
	/* A closed pipe or a size limit must come back as an error, to be handled where it happens. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* For the build and for shells. */
	if (str_eq(argv[1], "--manual") || str_eq(argv[1], "--complete")) {
		const struct usage usage = { { commands, COUNT(commands) }, { flags, COUNT(flags) } };

		if (str_eq(argv[1], "--manual"))
			usage_print_manual(&usage);
		else
			usage_complete(&usage, argv + 2);
		return fflush(stdout) != 0;
	}
	for (char **word = argv + 1; *word; word++) {
		if (flags_ended || **word != '-' || !(*word)[1])
			cli.args[cli.arg_count++] = *word;
		else if (str_eq(*word, "--"))
			flags_ended = true;
		else if (str_eq(*word, "--help") || str_eq(*word, "-h"))
			help = true;
		else if (str_eq(*word, "--version"))
			return puts(PACKAGE_STRING) < 0;
		else if (take_flag(&cli, &word))
			return EXIT_USAGE;
	}
	cli.args[cli.arg_count] = NULL;
	cli.flags.state_dir = from_home(&cli, cli.flags.state_dir);
	cli.flags.kubeconfig = from_home(&cli, cli.flags.kubeconfig);

	enum exit_status status = dispatch(&cli, help);

	kubeconfig_fini(&cli.kubeconfig);
	window_fini(&cli.window);
	pool_fini(&cli.pool);
	return (int)status;
}
