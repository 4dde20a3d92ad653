/* Stages a window's new machines, by driving a window that is derived from it and has its own journal. */
#include "base/str.h"
#include "cli/drive.h"
#include "cli/lookup.h"
#include "cli/stage/staged.h"
#include "config/staging.h"
#include "engine/paths.h"

struct stage {
	struct pool pool;
	struct staged_list reports;        /* There is one for every new machine. */
	const struct replacement *current; /* It is being staged, or being powered off after a failure. */
	bool ran, restarted, rolling_back;
	const char *interruption; /* It says why the remaining machines are not staged. */
};

static struct staged *
report_of(const struct stage *stage, const struct replacement *replacement)
{
	struct staged *report = stage->reports.at;

	while (!str_eq(report->name, replacement->successor.name))
		report++;
	return report;
}

static struct staging_status
current_status(const struct drive *drive)
{
	struct stage *stage = drive->state;

	return core_staging_status(engine_core(drive->cli->engine), stage->current, drive->confirmed,
	                           &stage->pool);
}

static void
note_staged(struct drive *drive)
{
	struct stage *stage = drive->state;
	struct window *window = &drive->cli->window;
	struct staged *report = report_of(stage, stage->current);
	struct machine_spec *spec =
		&window->replacements.at[stage->current - window->replacements.at].successor;

	/* The machines after it must fit its version, which the window need not state. */
	if (report->findings.version)
		spec->version = pool_str(&window->pool, report->findings.version);
	report->result = STAGING_DONE;
	report->reason = stage->current->distro->access == ACCESS_TALOS
	                         ? "its hardware held over two boots in maintenance mode; its name, address "
	                           "and install show only once its config is applied"
	                         : "its identity held over two boots";
	if (current_status(drive).power_cut)
		names_add(&stage->pool, &report->findings.warnings,
		          "it did not shut down cleanly, so its power was cut");
}

static void
note_failure(struct drive *drive, const char *why)
{
	struct stage *stage = drive->state;
	struct staged *report = report_of(stage, stage->current);
	int boots = current_status(drive).boots;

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
		                             stage->current->successor.name, why));
	else
		note_failure(drive, why);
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
	struct staging_status status = current_status(drive);

	if (status.trouble && !report->reason)
		note_failure(drive, status.trouble);
	if (report->reason && core_replacement_status(core, stage->current).open) {
		power_off(drive);
	} else if (report->reason) {
		struct request set_aside = { .kind = REQUEST_SET_ASIDE };

		str_set(set_aside.text, "%s", report->reason);
		request_or_interrupt(drive, &set_aside);
	} else if (*drive->view.banner.question.key) {
		drive_request(drive, &(struct request){ .kind = REQUEST_NEXT });
	} else if (drive->view.banner.standing != STANDING_RUNNING && !core_is_paused(core)) {
		if (status.powered_on)
			core_staging_findings(core, &report->findings, &stage->pool);
		drive_request(drive, &(struct request){ .kind = REQUEST_NEXT });
	}
}

static void
goal(struct drive *drive)
{
	struct stage *stage = drive->state;
	struct core *core = engine_core(drive->cli->engine);
	struct replacement_status latest = core_status(core).latest;

	/* An earlier staging was interrupted, and may have left its machine on. */
	if (!stage->restarted && latest.open) {
		stage->current = latest.replacement;
		power_off(drive);
		return;
	}
	if (!stage->restarted) {
		request_or_interrupt(drive, &(struct request){ .kind = REQUEST_RESTAGE });
		stage->restarted = true;
		stage->current = NULL;
	}

	const struct replacement *current = core_status(core).current.replacement;

	if (current && current == stage->current) {
		advance(drive, core);
		return;
	}
	if (stage->current && core_replacement_status(core, stage->current).state == PROGRESS_FINISHED)
		note_staged(drive);
	stage->current = current;
	stage->rolling_back = false;
	drive->confirmed = 0;
	drive->refused_ms = 0;
	if (!stage->current)
		cli_end(drive->cli, EXIT_GO, "staging is over");
}

/* Leaves in the window only the replacements that there is a machine to stage for. */
static enum exit_status
choose(struct stage *stage, struct cli *cli)
{
	struct window *window = &cli->window;
	enum exit_status status = EXIT_GO;
	size_t kept = 0;
	struct store store = { 0 };
	struct core *core;
	struct err err;
	const char *directory = lookup_directory(cli, LOOKUP_TO_WATCH, &err);

	if (!directory)
		return cli_fail(EXIT_USAGE, "%s", err.text);
	if (lookup_journal(cli, paths_file(&stage->pool, directory, window->name, "jsonl"), &store, &core,
	                   &err))
		status = cli_fail(EXIT_USAGE, "%s", err.text);
	else if (core_status(core).open_name)
		status = cli_fail(EXIT_NO_GO,
		                  "refused: the replacement of %s is open: finish it or roll it back first",
		                  core_status(core).open_name);
	EACH (replacement, &window->replacements) {
		const char *skipped = core_why_not_staged(core, replacement);

		if (!replacement->successor.name)
			continue;
		*list_add(&stage->pool, &stage->reports) = (struct staged){
			.name = replacement->successor.name,
			.result = skipped ? STAGING_SKIPPED : STAGING_NOT_BEGUN,
			.reason = skipped,
			.distro = replacement->distro,
		};
		if (!skipped)
			window->replacements.at[kept++] = *replacement;
	}
	window->replacements.len = kept;
	core_free(core);
	return status;
}

/* This is the last moment at which the core can be read. */
static void
ended(struct drive *drive)
{
	struct stage *stage = drive->state;
	struct replacement_status latest = drive_status(drive).latest;

	stage->ran = true;
	if (latest.open)
		report_of(stage, latest.replacement)->left_on = true;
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
	bool attended = !cli->flags.yes;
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
		                                      .state = &stage,
		                                      .attended = attended });
	if (!status || stage.ran)
		status = staged_conclude(&stage.reports, cli, status,
		                         str_or(stage.interruption, "staging was interrupted"));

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
