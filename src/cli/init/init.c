#include "cli/init/draft.h"

#include <errno.h>

#include "base/ip.h"
#include "cli/drift.h"
#include "cli/roster.h"
#include "config/talos/talconfig.h"

#define SKETCH "window"

/* The window may be kept anywhere. NULL gives NULL. */
static const char *
absolute(struct pool *pool, const char *path)
{
	char *real = path ? realpath(path, NULL) : NULL;

	path = pool_str(pool, str_or(real, path));
	free(real);
	return path;
}

static int
read_outputs(struct sketch *sketch, const char *path, struct err *err)
{
	json_t *document = cli_read_terraform(path, OUTPUTS_REMEDY, err);
	int failed = !document || outputs_read(&sketch->inventory, &sketch->pool, document, err);

	if (document && failed)
		err_prepend(err, "%s", cli_input_name(path));
	EACH (name, &sketch->inventory.skipped)
		sketch_note(sketch, "the output %s is sensitive, and was not read", *name);
	json_decref(document);
	return failed;
}

/* A block's ipAddress is only where talosctl reaches it, which may be a name or a passing DHCP lease. */
static int
read_talconfig(struct sketch *sketch, const char *path, struct err *err)
{
	struct pool *pool = &sketch->pool;
	struct talconfig config;

	if (talconfig_load(&config, pool, path, err))
		return -1;
	sketch->talconfig = absolute(pool, path);
	EACH (node, &config.nodes) {
		const char *reached = node->ips.len ? ip_canonical(pool, *node->ips.at) : NULL;
		const char *own = node->prefixes.len ? ip_canonical(pool, *node->prefixes.at) : NULL;

		EACH (prefix, &node->prefixes)
			own = str_eq(ip_canonical(pool, *prefix), reached) ? reached : own;
		list_add(pool, &sketch->inventory.machines)->machine = (struct machine_spec){
			.name = node->hostname,
			.ip = str_or(own, reached),
			.roles = node->control_plane ? ROLE_CONTROL_PLANE : ROLE_WORKER,
			.talos.maintenance_ip = own && !str_eq(own, reached) ? reached : NULL,
		};
	}
	return 0;
}

/* Nothing is printed that the other commands would refuse. */
static int
proofread(const struct buf *text, struct err *err)
{
	struct window window;

	if (window_parse(&window, SKETCH, text, err))
		return err_set(err, "no window can be made of this: %s",
		               str_starts(err->text, SKETCH ":") ? strchr(err->text, ' ') + 1 : err->text);
	window_fini(&window);
	return 0;
}

static enum exit_status
print_window(const struct cli *cli, const struct sketch *sketch, const struct buf *text)
{
	json_t *notes = json_array();

	EACH (note, &sketch->notes) {
		json_array_append_new(notes, json_string(*note));
		cli_fail(EXIT_GO, "%s", *note);
	}
	if (cli->flags.json)
		cli_print_json_take(json_pack("{s:s, s:O}", "window", buf_text(text), "notes", notes));
	else
		fputs(buf_text(text), stdout);
	json_decref(notes);
	if (fflush(stdout) || ferror(stdout))
		return cli_fail(EXIT_NO_GO, "cannot write the window: %s", strerror(errno));
	return EXIT_GO;
}

static enum exit_status
compose(struct cli *cli, struct sketch *sketch, struct buf *text)
{
	const struct flags *flags = &cli->flags;
	struct err err;

	if ((flags->terraform && read_outputs(sketch, flags->terraform, &err)) ||
	    (flags->talconfig && read_talconfig(sketch, flags->talconfig, &err)))
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (roster_take(cli, &sketch->store, &err))
		return cli_fail(cli->kubeconfig.context ? EXIT_NO_GO : EXIT_USAGE, "%s", err.text);
	sketch->context = cli->kubeconfig.context;
	sketch->api_url = cli->kubeconfig.server;
	sketch->kubeconfig = absolute(&sketch->pool, flags->kubeconfig);
	sketch->folder = flags->vm_folder;
	if (sketch_pair(sketch, cli->args, &err))
		return cli_fail(EXIT_USAGE, "%s", err.text);
	sketch_write(sketch, text);
	return proofread(text, &err) ? cli_fail(EXIT_USAGE, "%s", err.text) : print_window(cli, sketch, text);
}

static enum exit_status
init_main(struct cli *cli)
{
	struct sketch sketch = { 0 };
	struct buf text = { 0 };
	enum exit_status status = compose(cli, &sketch, &text);

	buf_fini(&text);
	store_fini(&sketch.store);
	pool_fini(&sketch.pool);
	return status;
}

const struct cli_command cli_init = {
	.name = "init",
	.usage = "[OLD[=NEW[@IP]]...]",
	.help = "print a window, from the cluster, Terraform's outputs or a talconfig",
	.flags = FLAG_NAMES("terraform", "talconfig", "vm-folder"),
	.most_args = SIZE_MAX,
	.main = init_main,
};
