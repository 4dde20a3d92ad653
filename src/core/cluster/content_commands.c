/* The lines that an operator would type to see the same facts. All of them only read. */
#include "core/cluster/content.h"
#include "core/distro/talos/setup.h"

static void
add_option(struct pool *pool, struct names *line, const char *option, const char *value)
{
	if (str_empty(value))
		return;
	names_add(pool, line, option);
	names_add(pool, line, value);
}

static void
finish(struct sheet *sheet, struct names *line, const char *const *words)
{
	for (; *words; words++)
		names_add(sheet->context->pool, line, *words);
	lines_command(&sheet->lines, line);
}

void
sheet_run(struct sheet *sheet, const char *const *words)
{
	finish(sheet, &(struct names){ 0 }, words);
}

void
sheet_kubectl(struct sheet *sheet, const char *const *words)
{
	struct pool *pool = sheet->context->pool;
	struct names line = { 0 };

	names_add(pool, &line, "kubectl");
	add_option(pool, &line, "--kubeconfig", sheet->context->window->kubeconfig);
	add_option(pool, &line, "--context", sheet->context->window->context);
	finish(sheet, &line, words);
}

void
sheet_ssh(struct sheet *sheet, const struct machine *machine, const char *const *words)
{
	const struct window *window = sheet->context->window;
	const char *known_hosts = window->ssh.known_hosts;
	struct pool *pool = sheet->context->pool;
	struct names line = { 0 };

	names_add(pool, &line, "ssh");
	add_option(pool, &line, "-F", window->ssh.config);
	add_option(pool, &line, "-i", window->ssh.identity_file);
	add_option(pool, &line, "-o",
	           known_hosts ? phrase(sheet, "UserKnownHostsFile=%s", known_hosts) : NULL);
	add_option(pool, &line, "-p", window->ssh.port ? phrase(sheet, "%d", window->ssh.port) : NULL);
	add_option(pool, &line, "-l", window->ssh.user);
	add_option(pool, &line, "--", str_or(machine->target.address, machine->target.name));

	/* The host's shell reads each word a second time. */
	for (; *words; words++) {
		struct buf quoted = { 0 };

		buf_shell_word(&quoted, *words);
		names_add(pool, &line, quoted.at);
		buf_fini(&quoted);
	}
	lines_command(&sheet->lines, &line);
}

void
sheet_talosctl(struct sheet *sheet, const struct machine *machine, const char *const *words)
{
	const struct window *window = sheet->context->window;
	struct pool *pool = sheet->context->pool;
	bool blank = machine_awaits_join(machine);
	struct names line = { 0 };

	names_add(pool, &line, "talosctl");
	add_option(pool, &line, "--talosconfig", blank ? NULL : window->talos.config);
	add_option(pool, &line, "--context", blank ? NULL : window->talos.context);
	add_option(pool, &line, "-n",
	           str_or(blank ? talos_maintenance_address(machine) : machine->target.address,
	                  machine->target.name));
	for (; *words; words++)
		names_add(pool, &line, *words);
	finish(sheet, &line, WORDS(blank ? "--insecure" : NULL));
}
