#include "cli/drive.h"

#include <poll.h>
#include <time.h>

#include "base/str.h"
#include "base/text.h"
#include "cli/answer.h"

static FILE *
progress_stream(const struct drive *drive)
{
	return drive->cli->flags.json ? stderr : stdout;
}

/* A full pipe or a Ctrl-S must not stop the loop, which renews the Lease. The lines wait instead. */
static void
print_backlog(struct drive *drive)
{
	FILE *stream = progress_stream(drive);

	while (drive->backlog.len && poll(&(struct pollfd){ fileno(stream), POLLOUT }, 1, 0)) {
		size_t len = strcspn(drive->backlog.at, "\n") + 1;

		fwrite(drive->backlog.at, 1, len, stream);
		fflush(stream);
		buf_drop(&drive->backlog, len);
	}
}

void
drive_add_line(struct drive *drive, int64_t at_ms, const char *text)
{
	time_t seconds = at_ms / 1000;
	struct tm local;
	char clock[16];

	strftime(clock, sizeof(clock), "%H:%M:%S", localtime_r(&seconds, &local));
	buf_printf(&drive->backlog, "%s  %s\n", clock, text);
}

static void
add_log(struct drive *drive)
{
	struct text_page *page = xcalloc(1, sizeof(*page));

	do {
		core_log(engine_core(drive->cli->engine), NULL, drive->printed, page);
		for (size_t i = 0; i < page->count; i++, drive->printed++)
			drive_add_line(drive, page->at_ms[i], page->rows[i].text);
	} while (page->count);
	free(page);
}

void
drive_end(struct drive *drive, const char *result, const char *format, ...)
{
	va_list args;

	if (drive->cli->ending)
		return;
	va_start(args, format);
	str_vformat(drive->why, sizeof(drive->why), format, args);
	va_end(args);
	drive->result = result;
	cli_end(drive->cli, str_eq(result, "done") ? EXIT_GO : EXIT_NO_GO, text_clean(drive->why));
}

/* Once the loop has run dry, and printing may block. */
static void
print_result(const struct drive *drive)
{
	const struct view_banner *banner = &drive->view.banner;
	bool done = str_eq(drive->result, "done");
	bool latched = !done && (banner->standing == STANDING_STOPPED ||
	                         banner->standing == STANDING_HALTED || banner->standing == STANDING_HELD);
	json_t *causes = json_array();

	for (size_t i = 0; latched && i < banner->cause_count; i++)
		json_array_append_new(causes, json_string(banner->causes[i].text));
	if (drive->cli->flags.json)
		cli_print_json_take(json_pack("{s:s, s:s, s:O, s:s?, s:s?}", "result", drive->result,
		                              "reason", drive->why, "also", causes, "advice",
		                              latched ? str_or(banner->advice, NULL) : NULL, "rollback",
		                              str_or(banner->way_back, NULL)));
	else if (done)
		puts(drive->why);
	json_decref(causes);
	if (!done)
		cli_fail(EXIT_NO_GO, "%s: %s", drive->result, drive->why);
	for (size_t i = 0; latched && i < banner->cause_count; i++)
		cli_fail(EXIT_NO_GO, "also %s", banner->causes[i].text);
	if (latched && *banner->advice && !*banner->question.key)
		cli_fail(EXIT_NO_GO, "what to do: %s", banner->advice);
	if (latched && strstr(banner->advice, ":reload"))
		cli_fail(EXIT_NO_GO, "outside the console, each command reads the window anew");
	else if (latched && strstr(banner->advice, " :"))
		cli_fail(EXIT_NO_GO, "outside the console, :VERB is `pitwall do WINDOW VERB`");
	if (latched && *banner->question.key)
		cli_fail(EXIT_NO_GO, "to go on, %s", answer_instructions(drive).text);
	if (latched && *banner->way_back)
		cli_fail(EXIT_NO_GO, "`pitwall rollback` would %s", banner->way_back);
}

struct window_status
drive_status(const struct drive *drive)
{
	return core_status(engine_core(drive->cli->engine));
}

void
drive_refuse(struct drive *drive, const char *why)
{
	if (drive->refused)
		drive->refused(drive, why);
	else
		drive_end(drive, "refused", "%s", why);
}

void
drive_request(struct drive *drive, const struct request *request)
{
	struct err err;

	if (engine_request(drive->cli->engine, request, &err))
		drive_refuse(drive, err.text);
}

bool
drive_meet_latch(struct drive *drive)
{
	const struct view_banner *banner = &drive->view.banner;
	const char *result = banner->standing == STANDING_STOPPED ? "stopped" : "halted";

	if (banner->standing != STANDING_STOPPED && banner->standing != STANDING_HALTED)
		return false;
	if (drive->resumed || drive->confirmed)
		drive_end(drive, result, "%s", banner->headline);
	else if (!drive->cli->flags.resume)
		drive_end(drive, result, "%s; going on needs --resume", banner->headline);
	else
		drive_request(drive, &(struct request){ .kind = REQUEST_NEXT });
	return true;
}

/* A long wait is explained, without repeating each small change. */
static void
add_status(struct drive *drive)
{
	const char *status = str_or(drive->view.proposal.refusal, drive->view.banner.headline);

	if (drive->view.now_ms < drive->status_ms + SECONDS(10) || str_eq(drive->shown, status))
		return;
	str_set(drive->shown, "%s", status);
	drive_add_line(drive, drive->view.now_ms, drive->shown);
	drive->status_ms = drive->view.now_ms;
}

static void
start(void *arg)
{
	struct drive *drive = arg;

	core_view(engine_core(drive->cli->engine), &drive->view);
	drive->current = drive_status(drive).current.replacement;
	drive->halts = drive_status(drive).halts;
	drive->printed = drive->view.log_count;
	drive->started_ms = drive->status_ms = drive->view.now_ms;
}

/* A rollback that is held halts itself; if it is this command's own, the goal reports that. */
static bool
is_halted(const struct drive *drive)
{
	struct window_status status = drive_status(drive);

	return status.halts > drive->halts && !(drive->view.banner.standing == STANDING_HELD &&
	                                        status.latest.rollback_ms > drive->started_ms);
}

static void
changed(void *arg)
{
	struct drive *drive = arg;
	struct engine *engine = drive->cli->engine;

	drive->started |= engine_loaded(engine);
	core_view(engine_core(engine), &drive->view);
	if (drive->view.proposal.id != drive->answer.id)
		prompt_withdraw(&drive->prompt);
	if (!drive->prompt.asking) {
		drive->status_ms =
			drive->printed < drive->view.log_count ? drive->view.now_ms : drive->status_ms;
		add_log(drive);
		add_status(drive);
		print_backlog(drive);
	}
	if (is_halted(drive) && drive->halted)
		drive->halted(drive);
	else if (is_halted(drive))
		drive_end(drive, "halted", "nothing more is started");
	else if (drive->view.proposal.id)
		answer_proposal(drive);
	else if (drive->started && !drive->view.busy)
		drive->goal(drive);
}

static void
end(void *arg)
{
	struct drive *drive = arg;

	prompt_close(&drive->prompt);
	add_log(drive);
	print_backlog(drive);
	if (drive->ended)
		drive->ended(drive);
}

enum exit_status
drive_serve(struct drive *drive)
{
	struct cli *cli = drive->cli;

	if (cli->flags.read_only)
		return cli_fail(EXIT_NO_GO, "refused: --read-only allows no change");
	if (!cli->flags.yes && !prompt_possible())
		return cli_fail(EXIT_USAGE, "there is no terminal to ask on: give --yes");
	drive->attended |= !cli->flags.yes;
	drive->prompt = (struct prompt){ .answered = answer_typed, .arg = drive };

	enum exit_status status =
		cli_serve(cli, &(struct cli_service){ ENGINE_DRIVE, drive, start, changed, end });

	fputs(buf_text(&drive->backlog), progress_stream(drive));
	buf_fini(&drive->backlog);
	if (drive->result)
		print_result(drive);
	return status;
}

enum exit_status
drive_main(struct cli *cli, void (*goal)(struct drive *drive), void *state)
{
	struct drive drive = { .cli = cli, .goal = goal, .state = state };

	return cli_load(cli, cli->args[0]) ? EXIT_USAGE : drive_serve(&drive);
}
