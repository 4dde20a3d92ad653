/* Stages a window's new machines, by driving a window that is derived from it and has its own journal. */
#include "base/str.h"
#include "cli/drive.h"
#include "cli/lookup.h"
#include "cli/stage/staged.h"
#include "config/staging.h"
#include "core/catalog.h"
#include "core/control/staging.h"
#include "core/gates/gates.h"
#include "engine/journal.h"
#include "engine/paths.h"

struct stage {
	struct pool pool;
	struct staged_list reports;     /* There is one for every new machine. */
	const struct progress *current; /* being staged, or being powered off after that failed */
	bool ran, restarted, rolling_back;
	const char *interruption; /* It says why the remaining machines are not staged. */
};

static struct staged *
report_of(const struct stage *stage, const struct progress *progress)
{
	struct staged *report = stage->reports.at;

	while (!str_eq(report->name, progress->replacement->successor.name))
		report++;
	return report;
}

/* Notes what can be seen only while the machine is on. */
static void
observe(struct stage *stage, struct core *core, struct staged *report)
{
	struct verdicts verdicts = { 0 };
	struct images images;

	if (staging_images(core, &images)) {
		json_array_clear(report->images);
		EACH (image, &images)
			json_array_append_new(
				report->images,
				staged_image(image,
			                     stage->current->replacement->distro->access == ACCESS_TALOS));
	}
	core_check(core, &verdicts);
	report->warnings = (struct names){ 0 };
	EACH (gate, &verdicts) {
		if (gate->state == STATE_WARN && str_eq(gate->name, gate_host_identity.name))
			names_add(&stage->pool, &report->warnings, gate->reason);
	}
	vec_fini(&verdicts);
	report->version = str_or(pool_str(&stage->pool, staging_version(core)), report->version);

	const char *warning = staging_join_warning(core);

	if (warning)
		names_add(&stage->pool, &report->warnings, warning);
}

static void
note_staged(struct stage *stage, struct window *window, const struct progress *progress)
{
	struct staged *report = report_of(stage, progress);
	struct machine_spec *spec =
		&window->replacements.at[progress->replacement - window->replacements.at].successor;

	/* The machines after it must fit its version, which the window need not state. */
	if (report->version)
		spec->version = pool_str(&window->pool, report->version);
	report->result = STAGING_DONE;
	report->reason = progress->replacement->distro->access == ACCESS_TALOS
	                         ? "its hardware held over two boots in maintenance mode; its name, address "
	                           "and install show only once its config is applied"
	                         : "its identity held over two boots";
	if (staging_cut_power(progress))
		names_add(&stage->pool, &report->warnings,
		          "it did not shut down cleanly, so its power was cut");
}

static void
note_failure(struct stage *stage, const char *why)
{
	const struct progress *progress = stage->current;
	struct staged *report = report_of(stage, progress);
	int boots = staging_boots(progress);

	report->result = boots ? STAGING_FAILED : STAGING_NOT_BEGUN;
	report->reason = pool_printf(&stage->pool, "%s%s",
	                             !boots       ? ""
	                             : boots == 1 ? "on the first boot: "
	                                          : "on the second boot: ",
	                             why);
}

static void
interrupt(struct drive *drive, const char *why)
{
	struct stage *stage = drive->state;

	stage->interruption = pool_str(&stage->pool, why);
	cli_end(drive->cli, EXIT_NO_GO, why);
}

static void
halted(struct drive *drive)
{
	interrupt(drive, "staging was halted");
}

static void
request_or_interrupt(struct drive *drive, const struct request *request)
{
	struct err err;

	if (engine_request(drive->cli->engine, request, &err))
		interrupt(drive, err.text);
}

static void
refused(struct drive *drive, const char *why)
{
	struct stage *stage = drive->state;

	if (stage->rolling_back)
		interrupt(drive, pool_printf(&stage->pool, "%s could not be powered off: %s",
		                             stage->current->replacement->successor.name, why));
	else
		note_failure(stage, why);
}

/* A rollback powers the machine off without asking the gates that have just failed. */
static void
power_off(struct drive *drive)
{
	struct stage *stage = drive->state;
	const struct view_banner *banner = &drive->view.banner;

	if (stage->rolling_back && banner->standing == STANDING_HELD) {
		refused(drive, banner->headline);
		return;
	}
	stage->rolling_back = true;
	drive_request(drive, &(struct request){ .kind = REQUEST_ROLLBACK, .id = banner->plan_id });
}

static void
advance(struct drive *drive, struct core *core)
{
	struct stage *stage = drive->state;
	struct staged *report = report_of(stage, stage->current);
	const char *trouble =
		report->reason ? NULL : staging_trouble(stage->current, drive->confirmed, &stage->pool);

	if (trouble)
		note_failure(stage, trouble);
	if (report->reason && progress_is_open(stage->current)) {
		power_off(drive);
	} else if (report->reason) {
		struct request set_aside = { .kind = REQUEST_SET_ASIDE };

		str_set(set_aside.text, "%s", report->reason);
		request_or_interrupt(drive, &set_aside);
	} else if (drive->view.banner.standing != STANDING_RUNNING && !core_is_paused(core)) {
		if (stage->current->successor.expect.power == EXPECT_YES)
			observe(stage, core, report);
		drive_request(drive, &(struct request){ .kind = REQUEST_NEXT });
	}
}

static void
goal(struct drive *drive)
{
	struct stage *stage = drive->state;
	struct core *core = engine_core(drive->cli->engine);
	const struct run *run = core_run(core);

	/* An earlier staging was interrupted, and may have left its machine on. */
	if (!stage->restarted && progress_is_open(run->latest)) {
		stage->current = run->latest;
		power_off(drive);
		return;
	}
	if (!stage->restarted) {
		request_or_interrupt(drive, &(struct request){ .kind = REQUEST_RESTAGE });
		stage->restarted = true;
		stage->current = NULL;
	}
	if (stage->current && stage->current == run_current(run)) {
		advance(drive, core);
		return;
	}
	if (stage->current && stage->current->state == PROGRESS_FINISHED)
		note_staged(stage, &drive->cli->window, stage->current);
	stage->current = run_current(run);
	stage->rolling_back = false;
	drive->confirmed = 0;
	drive->refused_ms = 0;
	if (!stage->current)
		cli_end(drive->cli, EXIT_GO, "staging is over");
}

static void
apply(void *run, const struct record *record)
{
	run_apply(run, record);
}

static int
read_run(struct stage *stage, struct cli *cli, struct run *run, struct err *err)
{
	const char *directory = lookup_directory(cli, LOOKUP_TO_WATCH, err);
	struct journal journal;

	run_init(run, &cli->window, &builtin_catalog);
	if (!directory)
		return -1;
	journal_init(&journal, paths_file(&stage->pool, directory, cli->window.name, "jsonl"));

	int status = journal_read(&journal, apply, run, err);

	journal_fini(&journal);
	return status;
}

/* Leaves in the window only the replacements that there is a machine to stage for. */
static enum exit_status
choose(struct stage *stage, struct cli *cli)
{
	struct window *window = &cli->window;
	enum exit_status status = EXIT_GO;
	size_t kept = 0;
	struct run run;
	struct err err;

	if (read_run(stage, cli, &run, &err))
		status = cli_fail(EXIT_USAGE, "%s", err.text);
	else if (progress_is_open(run.latest) || progress_is_open(&run.unlisted))
		status = cli_fail(EXIT_NO_GO,
		                  "refused: the replacement of %s is open: finish it or roll it back first",
		                  progress_is_open(run.latest) ? replacement_name(run.latest->replacement)
		                                               : run.unlisted_name);
	EACH (progress, &run.replacements) {
		const char *skipped = staging_why_skipped(progress);

		if (!progress->replacement->successor.name)
			continue;
		*list_add(&stage->pool, &stage->reports) = (struct staged){
			.name = progress->replacement->successor.name,
			.result = skipped ? STAGING_SKIPPED : STAGING_NOT_BEGUN,
			.reason = skipped,
			.images = json_array(),
		};
		if (!skipped)
			window->replacements.at[kept++] = *progress->replacement;
	}
	window->replacements.len = kept;
	run_fini(&run);
	return status;
}

/* The last moment at which the run can be read. */
static void
ended(struct drive *drive)
{
	struct stage *stage = drive->state;
	const struct progress *latest = core_run(engine_core(drive->cli->engine))->latest;

	stage->ran = true;
	if (progress_is_open(latest))
		report_of(stage, latest)->left_on = true;
}

static void
answered(void *arg, const char *line)
{
	*(bool *)arg = prompt_is_yes(line);
}

/* One question for it all, so that no machine waits powered on for a person. Power by hand needs one. */
static bool
agreed(struct cli *cli)
{
	bool yes = false;
	struct prompt prompt = { .answered = answered, .arg = &yes };
	uv_loop_t loop;

	if (cli->flags.yes || cli->flags.read_only || !prompt_possible())
		return true;
	EACH (replacement, &cli->window.replacements) {
		if (replacement->successor.power == POWER_MANUAL)
			return true;
	}
	fputs("Each is booted twice, and ends powered off. None joins.\n", stderr);
	EACH (replacement, &cli->window.replacements)
		fprintf(stderr, "  %s  %s\n", replacement->successor.name, replacement->successor.ip);
	uv_loop_init(&loop);
	prompt_ask(&prompt, &loop, "Go ahead? [y/N] ");
	uv_run(&loop, UV_RUN_DEFAULT);
	prompt_close(&prompt);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	cli->flags.yes = yes ? "" : NULL;
	return yes;
}

static enum exit_status
stage_main(struct cli *cli)
{
	struct stage stage = { 0 };
	struct err err;
	enum exit_status status = cli_load(cli, cli->args[0]) ? EXIT_USAGE : choose(&stage, cli);

	if (!status && staging_derive(&cli->window, &err))
		status = cli_fail(EXIT_USAGE, "%s", err.text);
	if (!status && cli->window.replacements.len && !agreed(cli))
		status = cli_fail(EXIT_NO_GO, "refused: it was not confirmed");
	if (!status && cli->window.replacements.len)
		status = drive_serve(&(struct drive){ .cli = cli,
		                                      .goal = goal,
		                                      .refused = refused,
		                                      .halted = halted,
		                                      .ended = ended,
		                                      .state = &stage });
	if (!status || stage.ran)
		status = staged_conclude(&stage.reports, cli, status,
		                         str_or(stage.interruption, "staging was interrupted"));
	EACH (report, &stage.reports)
		json_decref(report->images);
	pool_fini(&stage.pool);
	return status;
}

const struct cli_command cli_stage = {
	.name = "stage",
	.usage = "WINDOW",
	.help = "before the window: boot, validate, warm and shut down each new machine",
	.flags = FLAG_NAMES("yes", "attest"),
	.least_args = 1,
	.most_args = 1,
	.main = stage_main,
};
