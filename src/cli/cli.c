#include "cli/cli.h"

#include <signal.h>

#include "base/str.h"
#include "base/text.h"
#include "cli/lookup.h"
#include "platform/kube/login.h"

enum exit_status
cli_fail(enum exit_status status, const char *format, ...)
{
	struct pool pool = { 0 };
	va_list args;

	va_start(args, format);
	fflush(stdout);
	fprintf(stderr, "pitwall: %s\n", text_clean(pool_vprintf(&pool, format, args)));
	va_end(args);
	pool_fini(&pool);
	return status;
}

void
cli_print_json_take(json_t *document)
{
	json_dumpf(document, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(document);
}

json_t *
cli_names_json(const struct names *names)
{
	struct pool pool = { 0 };
	json_t *list = json_array();

	EACH (name, names)
		json_array_append_new(list, json_string(text_cleaned(&pool, *name)));
	pool_fini(&pool);
	return list;
}

json_t *
cli_gate_json(const struct view_gate *gate)
{
	return json_pack("{s:s, s:s?, s:s, s:s, s:I, s:b}", "gate", gate->name, "node",
	                 str_or(gate->node, NULL), "state", state_names[gate->state], "reason", gate->reason,
	                 "age_ms", (json_int_t)gate->age_ms, "waived", gate->waived);
}

int
cli_load(struct cli *cli, const char *window_path)
{
	const struct window *window = &cli->window;
	const struct flags *flags = &cli->flags;
	struct err err;

	if (!window_path)
		window_init(&cli->window);
	else if (window_load(&cli->window, window_path, &err))
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (flags->context && window->context && !str_eq(flags->context, window->context))
		return cli_fail(EXIT_USAGE, "%s is for the context %s, not %s", window_path, window->context,
		                flags->context);
	if (kubeconfig_load(&cli->kubeconfig, str_or(flags->kubeconfig, window->kubeconfig),
	                    str_or(flags->context, window->context), &err))
		return cli_fail(EXIT_USAGE, "%s", err.text);
	return 0;
}

const char *
cli_state_directory(struct cli *cli)
{
	struct err err;
	const char *directory = lookup_directory(cli, LOOKUP_TO_READ, &err);

	if (!directory)
		cli_fail(EXIT_USAGE, "%s", err.text);
	return directory;
}

void
cli_end(struct cli *cli, enum exit_status status, const char *why)
{
	if (cli->ending)
		return;
	cli->ending = true;
	cli->status = status;
	engine_stop(cli->engine, why);
	/* The handlers stay, so that a second signal cannot cut the journal's last write short. */
	for (size_t i = 0; i < COUNT(cli->signals); i++)
		uv_unref((uv_handle_t *)&cli->signals[i]);
	if (cli->service->end)
		cli->service->end(cli->service->arg);
}

static void
on_signal(uv_signal_t *handle, int number)
{
	struct cli *cli = handle->data;
	struct request halt = { .kind = REQUEST_HALT };
	struct err ignored;

	/* In the console, Ctrl-C halts and stays. */
	if (number == SIGINT && cli->service->takes_sigint)
		return;
	cli->signalled = true;
	str_set(halt.text, "%s", number == SIGHUP ? "the terminal was lost" : "pitwall was told to quit");
	/* A co-pilot that loses its terminal is no reason to halt the driver. */
	if (!engine_is_copilot(cli->engine))
		engine_request(cli->engine, &halt, &ignored);
	cli_end(cli, EXIT_NO_GO, halt.text);
}

enum exit_status
cli_serve(struct cli *cli, const struct cli_service *service)
{
	static const int numbers[COUNT(cli->signals)] = { SIGHUP, SIGTERM, SIGINT };
	struct engine_options options = {
		.window = &cli->window,
		.edited = service->edited,
		.kubeconfig = &cli->kubeconfig,
		.mode = cli->flags.read_only ? ENGINE_OBSERVE : service->mode,
		.offline = service->offline,
		.changed = service->changed,
		.arg = service->arg,
	};
	struct err err;

	/* The console must open with its login broken too, and the gates then say why. */
	if (!service->offline && kube_login(&cli->kubeconfig, &err))
		cli_fail(EXIT_NO_GO, "%s", err.text);
	options.state_directory = lookup_directory(cli,
	                                           service->offline                 ? LOOKUP_TO_POST
	                                           : options.mode == ENGINE_OBSERVE ? LOOKUP_TO_WATCH
	                                                                            : LOOKUP_TO_DRIVE,
	                                           &err);
	if (!options.state_directory)
		return cli_fail(EXIT_USAGE, "%s", err.text);
	uv_loop_init(&cli->loop);

	int failure = engine_open(&cli->engine, &cli->loop, &options, &err);

	if (failure) {
		uv_loop_close(&cli->loop);
		return cli_fail(failure == ENGINE_TAKEN ? EXIT_NO_GO : EXIT_USAGE, "%s", err.text);
	}
	cli->service = service;
	for (size_t i = 0; i < COUNT(numbers); i++) {
		cli->signals[i].data = cli;
		uv_signal_init(&cli->loop, &cli->signals[i]);
		uv_signal_start(&cli->signals[i], on_signal, numbers[i]);
	}
	if (service->start)
		service->start(service->arg);
	uv_run(&cli->loop, UV_RUN_DEFAULT);
	failure = engine_free(cli->engine, &err);
	if (failure)
		cli->status = cli_fail(failure == ENGINE_UNRECORDED ? cli->status
		                       : failure == ENGINE_BAD_FILE ? EXIT_USAGE
		                                                    : EXIT_NO_GO,
		                       "%s", err.text);
	for (size_t i = 0; i < COUNT(numbers); i++)
		uv_close((uv_handle_t *)&cli->signals[i], NULL);
	uv_run(&cli->loop, UV_RUN_DEFAULT);
	uv_loop_close(&cli->loop);
	return cli->status;
}
