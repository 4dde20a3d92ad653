/* These are the lines that an operator would type to see the same facts. All of them only read. */
#include "base/str.h"
#include "core/cluster/content.h"

void
command_add_option(struct pool *pool, struct names *line, const char *option, const char *value)
{
	if (str_empty(value))
		return;
	names_add(pool, line, option);
	names_add(pool, line, value);
}

static void
finish(struct pane_content *content, struct names *line, const char *const *words)
{
	for (; *words; words++)
		names_add(content->context->pool, line, *words);
	lines_command(&content->lines, line);
}

void
content_run(struct pane_content *content, const char *const *words)
{
	finish(content, &(struct names){ 0 }, words);
}

void
content_kubectl(struct pane_content *content, const char *const *words)
{
	struct pool *pool = content->context->pool;
	struct names line = { 0 };

	names_add(pool, &line, "kubectl");
	command_add_option(pool, &line, "--kubeconfig", content->context->window->kubeconfig);
	command_add_option(pool, &line, "--context", content->context->window->context);
	finish(content, &line, words);
}

void
content_ssh(struct pane_content *content, const struct machine *machine, const char *const *words)
{
	const struct window *window = content->context->window;
	const char *known_hosts = window->ssh.known_hosts;
	struct pool *pool = content->context->pool;
	struct names line = { 0 };

	names_add(pool, &line, "ssh");
	command_add_option(pool, &line, "-F", window->ssh.config);
	command_add_option(pool, &line, "-i", window->ssh.identity_file);
	command_add_option(pool, &line, "-o",
	                   known_hosts ? phrase(content, "UserKnownHostsFile=%s", known_hosts) : NULL);
	command_add_option(pool, &line, "-p",
	                   window->ssh.port ? phrase(content, "%d", window->ssh.port) : NULL);
	command_add_option(pool, &line, "-l", window->ssh.user);
	command_add_option(pool, &line, "--", str_or(machine->target.address, machine->target.name));

	/* The host's shell reads each word a second time. */
	for (; *words; words++) {
		struct buf quoted = { 0 };

		buf_shell_word(&quoted, *words);
		names_add(pool, &line, quoted.at);
		buf_fini(&quoted);
	}
	lines_command(&content->lines, &line);
}
