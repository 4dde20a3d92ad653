/* `halt` and `note`: a word for whoever drives the window, or for its journal if nobody does. */
#include "base/str.h"
#include "base/units.h"
#include "cli/cli.h"
#include "config/staging.h"
#include "engine/journal.h"
#include "engine/pairing.h"
#include "engine/places.h"

#define DELIVERY_MS SECONDS(10)

struct telling {
	struct cli *cli;
	struct request request;
	int64_t sent_ms;
	bool staged;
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
	const char *result = telling->request.kind == REQUEST_HALT ? "halted" : "noted";
	bool driven = engine_is_copilot(cli->engine) || telling->staged;

	if (engine_delivered(cli->engine)) {
		if (cli->flags.json)
			cli_print_json_take(json_pack("{s:s, s:b}", "result", result, "driven", driven));
		else
			printf("%s%s\n", result,
			       driven ? "" : "; nobody drives this window from this state directory");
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
	const char *directory = cli_state_directory(cli), *staging = staging_name(&cli->window);
	struct pairing pairing;
	struct err err;

	if (!directory)
		return -1;
	telling->staged = journal_is_taken(places_file(&cli->pool, directory, staging, "jsonl"));
	pairing_init(&pairing, &cli->pool, directory, staging);
	str_set(telling->request.by, "%s", places_operator(&cli->pool));
	if (telling->staged && pairing_post(&pairing, &telling->request, &err))
		return cli_fail(EXIT_NO_GO, "%s", err.text);
	return 0;
}

static enum exit_status
tell(struct cli *cli, struct request request)
{
	struct telling telling = { cli, request };
	struct cli_service service = {
		.mode = ENGINE_EITHER, .offline = true, .arg = &telling, .start = start, .changed = changed
	};

	if (cli_load(cli, cli->args[0]) ||
	    (request.kind == REQUEST_HALT && !cli->flags.read_only && halt_staging(&telling)))
		return EXIT_USAGE;
	return cli_serve(cli, &service);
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
	.flags = "reason yes ",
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
