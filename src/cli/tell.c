/* `halt` and `note`: a word for whoever drives the window, or for its journal if nobody does. */
#include "base/str.h"
#include "base/units.h"
#include "cli/lookup.h"
#include "config/staging.h"
#include "engine/journal.h"
#include "engine/pairing.h"
#include "engine/places.h"

#define DELIVERY_MS SECONDS(10)
#define LEASE_MS SECONDS(10)
#define GLANCE_MS SECONDS(2) /* at the Lease, once a driver here has heard the halt */

struct telling {
	struct cli *cli;
	struct request request;
	int64_t sent_ms;
	const char *directory; /* for a halt */
	bool staged, driven;
};

static void
start(void *arg)
{
	struct telling *telling = arg;
	struct cli *cli = telling->cli;
	struct err err;

	telling->sent_ms = engine_now_ms(cli->engine);
	if (engine_request(cli->engine, &telling->request, &err))
		cli_end(cli, cli_fail(EXIT_NO_GO, "%s", err.text), NULL);
}

static void
changed(void *arg)
{
	struct telling *telling = arg;
	struct cli *cli = telling->cli;

	telling->driven = engine_is_copilot(cli->engine) || telling->staged;
	if (engine_delivered(cli->engine)) {
		cli_end(cli, EXIT_GO, NULL);
	} else if (engine_now_ms(cli->engine) >= telling->sent_ms + DELIVERY_MS) {
		cli_end(cli,
		        cli_fail(
				EXIT_NO_GO,
				"the driver does not answer; it will read this before it does anything more"),
		        NULL);
	}
}

/* A staging of the window has a journal and a driver of its own. */
static int
halt_staging(struct telling *telling)
{
	struct cli *cli = telling->cli;
	const char *directory = telling->directory, *staging = staging_name(&cli->window);
	struct pairing pairing;
	struct err err;

	telling->staged = journal_is_taken(places_file(&cli->pool, directory, staging, "jsonl"));
	pairing_init(&pairing, &cli->pool, directory, staging);
	str_set(telling->request.by, "%s", places_operator(&cli->pool));
	if (telling->staged && pairing_post(&pairing, &telling->request, &err))
		return cli_fail(EXIT_NO_GO, "%s", err.text);
	return 0;
}

/* A halt reaches only this state directory, so the Lease must not show the window at work elsewhere. */
static enum exit_status
check_lease(struct telling *telling)
{
	struct cli *cli = telling->cli;
	const char *names[] = { cli->window.name, staging_name(&cli->window) };
	struct store store = { 0 };
	struct err err;
	bool unread = lookup_source(cli, SOURCE_LEASE, telling->driven ? GLANCE_MS : LEASE_MS, &store, &err),
	     begun = false;
	enum exit_status status = EXIT_GO;

	for (size_t i = 0; i < COUNT(names) && !status; i++) {
		struct core *core;

		lookup_journal(cli, places_file(&cli->pool, telling->directory, names[i], "jsonl"), &store,
		               &core, &(struct err){ 0 });
		begun |= core_run(core)->latest != NULL;

		const char *elsewhere = core_driven_elsewhere(core, names[i]);

		if (elsewhere)
			status = cli_fail(EXIT_NO_GO, "the halt has not reached the driver: %s", elsewhere);
		core_free(core);
	}
	store_fini(&store);
	if (unread && !begun && !telling->driven)
		return cli_fail(
			EXIT_NO_GO,
			"nothing has begun in this state directory, and the Lease cannot be read to see "
			"whether the window is driven elsewhere: %s",
			err.text);
	return status;
}

static enum exit_status
tell(struct cli *cli, struct request request)
{
	struct telling telling = { cli, request };
	struct cli_service service = {
		.mode = ENGINE_EITHER, .offline = true, .arg = &telling, .start = start, .changed = changed
	};
	bool halts = request.kind == REQUEST_HALT && !cli->flags.read_only;
	const char *result = halts ? "halted" : "noted";

	if (cli_load(cli, cli->args[0]))
		return EXIT_USAGE;
	if (halts && (!(telling.directory = cli_state_directory(cli)) || halt_staging(&telling)))
		return EXIT_USAGE;

	enum exit_status status = cli_serve(cli, &service);

	if (!status && halts)
		status = check_lease(&telling);
	if (status)
		return status;
	if (cli->flags.json)
		cli_print_json_take(json_pack("{s:s, s:b}", "result", result, "driven", telling.driven));
	else
		printf("%s%s\n", result,
		       telling.driven ? "" : "; nobody drives this window from this state directory");
	return EXIT_GO;
}

static enum exit_status
halt_main(struct cli *cli)
{
	struct request request = { .kind = REQUEST_HALT };

	str_set(request.text, "%s", str_or(cli->flags.reason, ""));
	return tell(cli, request);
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
	return tell(cli, request);
}

const struct cli_command cli_note = {
	.name = "note",
	.usage = "WINDOW TEXT...",
	.help = "add a note to the journal",
	.least_args = 2,
	.most_args = SIZE_MAX,
	.main = note_main,
};
