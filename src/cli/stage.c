/* Stages a window's new machines, by driving a window that is derived from it and has its own journal. */
#include "base/str.h"
#include "base/text.h"
#include "cli/drive.h"
#include "config/staging.h"
#include "core/action.h"
#include "core/staging.h"
#include "engine/journal.h"
#include "engine/places.h"

enum result {
	RESULT_NOT_STAGED, /* it was never powered on */
	RESULT_FAILED,
	RESULT_STAGED,
	RESULT_SKIPPED, /* there is nothing to stage */
};

static const char *const result_names[] = { "not-staged", "failed", "staged", "skipped" };

struct report {
	const char *name;
	enum result result;
	const char *reason; /* NULL until it has a result */
	bool left_on;
	json_t *images;
	struct names warnings;
};

struct stage {
	struct pool pool;
	LIST(struct report) reports;    /* of every new machine */
	const struct progress *current; /* being staged, or being powered off after that failed */
	bool ran, restarted, rolling_back;
	const char *interruption; /* why the machines that are left get no turn */
};

static struct report *
report_of(const struct stage *stage, const struct progress *progress)
{
	struct report *report = stage->reports.at;

	while (!str_eq(report->name, progress->replacement->new.name))
		report++;
	return report;
}

static json_t *
image_json(const struct image *image, bool talos)
{
	const struct attempt *copy = image->attempt;
	bool failed = copy && copy->outcome == OUTCOME_FAILED;

	return json_pack("{s:s, s:s, s:b, s:s?}", "image", image->name, "state",
	                 image_place_names[image->place], "mutable", image->is_mutable, "reason",
	                 talos                         ? "Talos keeps no images until it is installed"
	                 : failed                      ? copy->text
	                 : image->place < IMAGE_STAGED ? "there is no old node to copy it from"
	                                               : NULL);
}

/* Notes what can be seen only while the machine is on. */
static void
observe(struct stage *stage, struct core *core, struct report *report)
{
	struct verdicts verdicts = { 0 };
	struct images images;

	if (staging_images(core, &images)) {
		json_array_clear(report->images);
		EACH (image, &images)
			json_array_append_new(report->images,
			                      image_json(image, stage->current->replacement->talos));
	}
	core_check(core, &verdicts);
	report->warnings = (struct names){ 0 };
	EACH (gate, &verdicts) {
		if (gate->state == STATE_WARN && str_eq(gate->name, gate_host_identity.name))
			names_add(&stage->pool, &report->warnings, gate->reason);
	}
	vec_fini(&verdicts);
}

static void
note_staged(struct stage *stage, const struct progress *progress)
{
	struct report *report = report_of(stage, progress);
	const char *cut = "it did not shut down cleanly, so its power was cut";

	report->result = RESULT_STAGED;
	report->reason = progress->replacement->talos
	                         ? "its hardware held over two boots in maintenance mode; its name, address "
	                           "and install show only once its config is applied"
	                         : "its identity held over two boots";
	for (size_t i = progress->attempts_before; i < progress->attempts.len; i++) {
		if (progress->attempts.at[i].kind == EFFECT_POWER_OFF && !names_has(&report->warnings, cut) &&
		    progress->replacement->new.power != POWER_MANUAL)
			names_add(&stage->pool, &report->warnings, cut);
	}
}

static void
note_failure(struct stage *stage, const char *why)
{
	const struct progress *progress = stage->current;
	struct report *report = report_of(stage, progress);
	int boots = 0;

	for (size_t i = progress->attempts_before; progress_is_open(progress) && i < progress->attempts.len;
	     i++) {
		const struct attempt *attempt = &progress->attempts.at[i];

		boots += attempt->kind == EFFECT_POWER_ON && attempt->outcome != OUTCOME_NOT_NOW;
	}
	report->result = boots ? RESULT_FAILED : RESULT_NOT_STAGED;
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
refused(struct drive *drive, const char *why)
{
	struct stage *stage = drive->state;

	if (stage->rolling_back)
		interrupt(drive, pool_printf(&stage->pool, "%s could not be powered off: %s",
		                             stage->current->replacement->new.name, why));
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

static const char *
trouble_of(struct stage *stage, const struct drive *drive)
{
	const struct progress *progress = stage->current;
	const struct task *task = &progress->task;

	if (progress->stop.cause)
		return pool_printf(&stage->pool, "%s: %s", progress->stop.cause, progress->stop.reason);
	if (drive->confirmed && task->move.action && task->state == TASK_REFUSED)
		return pool_printf(&stage->pool, "%s: %s", task->move.action->name, task->why);
	return progress->halted;
}

static void
advance(struct drive *drive, struct core *core)
{
	struct stage *stage = drive->state;
	struct report *report = report_of(stage, stage->current);
	const char *trouble = report->reason ? NULL : trouble_of(stage, drive);

	if (trouble)
		note_failure(stage, trouble);
	if (report->reason && progress_is_open(stage->current)) {
		power_off(drive);
	} else if (report->reason) {
		staging_set_aside(core, report->reason);
	} else if (drive->view.banner.standing != STANDING_RUNNING) {
		if (stage->current->new.expect.power == EXPECT_YES)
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
		staging_restart(core);
		stage->restarted = true;
		stage->current = NULL;
	}
	if (stage->current && stage->current == run_current(run)) {
		advance(drive, core);
		return;
	}
	if (stage->current && stage->current->course == COURSE_FINISHED)
		note_staged(stage, stage->current);
	stage->current = run_current(run);
	stage->rolling_back = false;
	drive->confirmed = 0;
	drive->refused_ms = 0;
	if (!stage->current)
		cli_end(drive->cli, EXIT_GO, "staging is over");
}

static void
replay(void *run, const struct record *record)
{
	run_apply(run, record);
}

static int
read_run(struct stage *stage, const struct cli *cli, struct run *run, struct err *err)
{
	const char *directory = places_cluster(&stage->pool, cli->flags.state_dir, &cli->kubeconfig, err);
	struct journal journal;

	run_init(run, &cli->window);
	if (!directory)
		return -1;
	journal_init(&journal, places_file(&stage->pool, directory, cli->window.name, "jsonl"));

	int status = journal_read(&journal, replay, run, err);

	journal_fini(&journal);
	return status;
}

static const char *
why_skipped(const struct progress *progress)
{
	const struct replacement *replacement = progress->replacement;

	if (progress->course == COURSE_FINISHED)
		return "its replacement is finished";
	if (progress->new.expect.node != EXPECT_NO)
		return "it has joined";
	if (!replacement->rke2 && !replacement->talos)
		return "its runbook reads no host";
	if (replacement->new.power == POWER_NONE || !replacement->new.ip)
		return "the window does not give both its power and its ip";
	return NULL;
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
	else if (progress_is_open(run.latest) || progress_is_open(&run.stray))
		status = cli_fail(EXIT_NO_GO,
		                  "refused: the replacement of %s is open: finish it or roll it back first",
		                  progress_is_open(run.latest) ? replacement_name(run.latest->replacement)
		                                               : run.stray_name);
	EACH (progress, &run.replacements) {
		const char *skipped = why_skipped(progress);

		if (!progress->replacement->new.name)
			continue;
		*list_add(&stage->pool, &stage->reports) = (struct report){
			.name = progress->replacement->new.name,
			.result = skipped ? RESULT_SKIPPED : RESULT_NOT_STAGED,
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

static json_t *
report_json(const struct report *report)
{
	json_t *warnings = json_array();

	EACH (warning, &report->warnings)
		json_array_append_new(warnings, json_string(*warning));
	return json_pack("{s:s, s:s, s:s, s:b, s:O, s:o}", "node", report->name, "result",
	                 result_names[report->result], "reason", report->reason, "left_on", report->left_on,
	                 "images", report->images, "warnings", warnings);
}

static void
print_report(const struct report *report)
{
	json_t *image;
	size_t i;

	printf("%s  %s: %s\n", report->name, result_names[report->result], report->reason);
	EACH (warning, &report->warnings)
		printf("  warn    %s\n", *warning);
	json_array_foreach (report->images, i, image) {
		const char *why = json_string_value(json_object_get(image, "reason"));

		printf("  %-7s %s%s%s\n", json_string_value(json_object_get(image, "state")),
		       json_string_value(json_object_get(image, "image")),
		       why ? ", to be pulled inside the window: "
		       : json_is_true(json_object_get(image, "mutable"))
		               ? ", a mutable tag: to be pulled again"
		               : "",
		       str_or(why, ""));
	}
}

static enum exit_status
conclude(struct stage *stage, const struct cli *cli, enum exit_status status)
{
	json_t *machines = json_array();

	if (!cli->flags.json)
		puts(stage->reports.len ? "" : "The window has no new machine.");
	EACH (report, &stage->reports) {
		report->reason = text_clean(pool_str(
			&stage->pool,
			str_or(report->reason, str_or(stage->interruption, "staging was interrupted"))));
		if (report->result < RESULT_STAGED)
			status = EXIT_NO_GO;
		if (report->left_on && report->result == RESULT_NOT_STAGED)
			report->result = RESULT_FAILED;
		json_array_append_new(machines, report_json(report));
		if (!cli->flags.json)
			print_report(report);
	}
	EACH (report, &stage->reports) {
		if (report->left_on)
			cli_fail(EXIT_NO_GO, "%s; stage the window again to power %s off",
			         str_or(stage->interruption, "staging was interrupted"), report->name);
	}
	if (cli->flags.json)
		cli_print_json_take(
			json_pack("{s:s, s:O}", "verdict", status ? "no-go" : "go", "machines", machines));
	json_decref(machines);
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
	*(bool *)arg = str_eq_nocase(line, "y") || str_eq_nocase(line, "yes");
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
		if (replacement->new.power == POWER_MANUAL)
			return true;
	}
	fputs("Each is booted twice, and ends powered off. None joins.\n", stderr);
	EACH (replacement, &cli->window.replacements)
		fprintf(stderr, "  %s  %s\n", replacement->new.name, replacement->new.ip);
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
		status = drive_serve(&(struct drive){
			.cli = cli, .goal = goal, .refused = refused, .ended = ended, .state = &stage });
	if (!status || stage.ran)
		status = conclude(&stage, cli, status);
	EACH (report, &stage.reports)
		json_decref(report->images);
	pool_fini(&stage.pool);
	return status;
}

const struct cli_command cli_stage = {
	.name = "stage",
	.usage = "WINDOW",
	.help = "before the window: boot, validate, warm and shut down each new machine",
	.flags = "yes attest ",
	.least_args = 1,
	.most_args = 1,
	.main = stage_main,
};
