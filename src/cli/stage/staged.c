#include "cli/stage/staged.h"

#include "base/str.h"
#include "base/text.h"

static const char *const result_names[] = { "not-staged", "failed", "staged", "skipped" };

/* Says why the image has to be pulled inside the window, or returns NULL. */
static const char *
why_pulled_later(const struct staged *report, const struct staged_image *image)
{
	if (report->distro->access == ACCESS_TALOS)
		return "Talos keeps no images until it is installed";
	if (image->failure)
		return image->failure;
	return image->place < IMAGE_STAGED ? "there is no old node to copy it from" : NULL;
}

static json_t *
report_json(const struct staged *report)
{
	json_t *images = json_array();

	EACH (image, &report->findings.images)
		json_array_append_new(images,
		                      json_pack("{s:s, s:s, s:b, s:s?}", "image", image->name, "state",
		                                image_place_names[image->place], "mutable", image->is_mutable,
		                                "reason", why_pulled_later(report, image)));
	return json_pack("{s:s, s:s, s:s, s:b, s:o, s:o}", "node", report->name, "result",
	                 result_names[report->result], "reason", report->reason, "left_on", report->left_on,
	                 "images", images, "warnings", cli_names_json(&report->findings.warnings));
}

static void
print_report(const struct staged *report)
{

	printf("%s  %s: %s\n", report->name, result_names[report->result], report->reason);
	EACH (warning, &report->findings.warnings)
		printf("  warn    %s\n", *warning);
	EACH (image, &report->findings.images) {
		const char *why = why_pulled_later(report, image);

		printf("  %-7s %s%s%s\n", image_place_names[image->place], image->name,
		       why                 ? ", to be pulled inside the window: "
		       : image->is_mutable ? ", a mutable tag: to be pulled again"
		                           : "",
		       str_or(why, ""));
	}
}

enum exit_status
staged_conclude(struct staged_list *reports, const struct cli *cli, enum exit_status status,
                const char *otherwise)
{
	json_t *machines = json_array();
	struct pool pool = { 0 };

	if (!cli->flags.json)
		puts(reports->len ? "" : "The window has no new machine.");
	EACH (report, reports) {
		report->reason = text_cleaned(&pool, str_or(report->reason, otherwise));
		if (report->result < STAGING_DONE)
			status = EXIT_NO_GO;
		if (report->left_on && report->result == STAGING_NOT_BEGUN)
			report->result = STAGING_FAILED;
		json_array_append_new(machines, report_json(report));
		if (!cli->flags.json)
			print_report(report);
	}
	EACH (report, reports) {
		if (report->left_on)
			cli_fail(EXIT_NO_GO, "%s; stage the window again to power %s off", otherwise,
			         report->name);
	}
	if (cli->flags.json)
		cli_print_json_take(
			json_pack("{s:s, s:O}", "verdict", status ? "no-go" : "go", "machines", machines));
	json_decref(machines);
	pool_fini(&pool);
	return status;
}
