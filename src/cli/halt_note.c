/* `halt` and `note` go to the window's driver, or straight into its journal if there is no driver. */
#include "base/str.h"
#include "base/units.h"
#include "cli/lookup.h"
#include "config/staging.h"
#include "core/status.h"
#include "engine/journal.h"
#include "engine/pairing.h"
#include "engine/paths.h"
#include "engine/self.h"

#define DELIVERY_MS SECONDS(10)
#define LEASE_MS SECONDS(10)
#define SHORT_LEASE_MS SECONDS(2) /* It applies once a driver here has received the halt. */

struct delivery {
	struct cli *cli;
	struct request request;
	int64_t sent_ms;
	const char *directory; /* Only a halt needs it. */
	bool staged, driven;
};

static void
start(void *arg)
{
	struct delivery *delivery = arg;
	struct cli *cli = delivery->cli;
	struct err err;

	delivery->sent_ms = engine_now_ms(cli->engine);
	if (engine_request(cli->engine, &delivery->request, &err))
		cli_end(cli, cli_fail(EXIT_NO_GO, "%s", err.text), NULL);
}

static void
changed(void *arg)
{
	struct delivery *delivery = arg;
	struct cli *cli = delivery->cli;

	delivery->driven = engine_is_copilot(cli->engine) || delivery->staged;
	if (engine_delivered(cli->engine)) {
		cli_end(cli, EXIT_GO, NULL);
	} else if (engine_now_ms(cli->engine) >= delivery->sent_ms + DELIVERY_MS) {
		cli_end(cli,
		        cli_fail(
				EXIT_NO_GO,
				"the driver does not answer; it will read this before it does anything more"),
		        NULL);
	}
}

/* A staging of the window has a journal and a driver of its own. */
static int
halt_staging(struct delivery *delivery)
{
	struct cli *cli = delivery->cli;
	const char *directory = delivery->directory, *staging = staging_name(&cli->window);
	struct pairing pairing;
	struct err err;

	delivery->staged = journal_is_taken(paths_file(&cli->pool, directory, staging, "jsonl"));
	pairing_init(&pairing, &cli->pool, directory, staging);
	str_set(delivery->request.by, "%s", self_operator(&cli->pool));
	if (delivery->staged && pairing_post(&pairing, &delivery->request, &err))
		return cli_fail(EXIT_NO_GO, "%s", err.text);
	return 0;
}

/* A halt reaches only this state directory, so the Lease must not show the window at work elsewhere. */
static enum exit_status
check_lease(struct delivery *delivery)
{
	struct cli *cli = delivery->cli;
	const char *names[] = { cli->window.name, staging_name(&cli->window) };
	struct store store = { 0 };
	struct err err;
	bool unread = lookup_source(cli, SOURCE_LEASE, delivery->driven ? SHORT_LEASE_MS : LEASE_MS, &store,
	                            &err),
	     begun = false;
	enum exit_status status = EXIT_GO;

	for (size_t i = 0; i < COUNT(names) && !status; i++) {
		struct core *core;

		lookup_journal(cli, paths_file(&cli->pool, delivery->directory, names[i], "jsonl"), &store,
		               &core, &(struct err){ 0 });
		begun |= core_status(core).latest.replacement != NULL;

		const char *elsewhere = core_driven_elsewhere(core, names[i]);

		if (elsewhere)
			status = cli_fail(EXIT_NO_GO, "the halt has not reached the driver: %s", elsewhere);
		core_free(core);
	}
	store_fini(&store);
	if (unread && !begun && !delivery->driven)
		return cli_fail(
			EXIT_NO_GO,
			"nothing has begun in this state directory, and the Lease cannot be read to see "
			"whether the window is driven elsewhere: %s",
			err.text);
	return status;
}

static enum exit_status
deliver(struct cli *cli, struct request request)
{
	struct delivery delivery = { cli, request };
	struct cli_service service = {
		.mode = ENGINE_EITHER, .offline = true, .arg = &delivery, .start = start, .changed = changed
	};
	bool halts = request.kind == REQUEST_HALT && !cli->flags.read_only;
	const char *result = halts ? "halted" : "noted";

	if (cli_load(cli, cli->args[0]))
		return EXIT_USAGE;
	if (halts && (!(delivery.directory = cli_state_directory(cli)) || halt_staging(&delivery)))
		return EXIT_USAGE;

	enum exit_status status = cli_serve(cli, &service);

	if (!status && halts)
		status = check_lease(&delivery);
	if (status)
		return status;
	if (cli->flags.json)
		cli_print_json_take(json_pack("{s:s, s:b}", "result", result, "driven", delivery.driven));
	else
		printf("%s%s\n", result,
		       delivery.driven ? "" : "; nobody drives this window from this state directory");
	return EXIT_GO;
}

static enum exit_status
halt_main(struct cli *cli)
{
	struct request request = { .kind = REQUEST_HALT };

	str_set(request.text, "%s", str_or(cli->flags.reason, ""));
	return deliver(cli, request);
}

const struct cli_command cli_halt = {
	.name = "halt",
	.usage = "WINDOW",
	.help = "from another terminal: start nothing more",
	.flags = FLAG_NAMES("reason", "yes"),
	.least_args = 1,
	.most_args = 1,
	.main = halt_main,
};

static enum exit_status
note_main(struct cli *cli)
{
	struct request request = { .kind = REQUEST_VERB, .verb = "note" };

	for (char **word = cli->args + 1; *word; word++) {
		if (strlen(request.text) + strlen(*word) + 2 > sizeof(request.text))
			return cli_fail(EXIT_USAGE, "a note holds at most %zu bytes",
			                sizeof(request.text) - 2);
		str_append(request.text, "%s%s", *request.text ? " " : "", *word);
	}
	return deliver(cli, request);
}

const struct cli_command cli_note = {
	.name = "note",
	.usage = "WINDOW TEXT...",
	.help = "add a note to the journal",
	.least_args = 2,
	.most_args = SIZE_MAX,
	.main = note_main,
};
