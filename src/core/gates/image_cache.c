#include "base/str.h"
#include "core/cluster/images.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static void
check_digest(struct findings *findings, const struct image *image)
{
	if (image->other_digest)
		findings_add(findings, DOUBTFUL, "%s is %.19s here, but the old node runs %.19s", image->name,
		             image->other_digest, image->digest);
}

/* What is not staged only costs time in the window. */
static enum verdict
check_staged(struct findings *findings, const struct context *context, const struct images *images)
{
	size_t tags = 0;

	EACH (image, images) {
		bool copied = image->sent && image->sent->outcome == OUTCOME_DONE;

		tags += image->is_mutable && !image->never_pulled;
		if (image->place >= IMAGE_STAGED)
			check_digest(findings, image);
		else if (copied && context->window->staging)
			findings_add(findings, UNMET, "%s was staged, and is gone", image->name);
		else
			findings_add(findings, DOUBTFUL, "%s is %s: it is pulled inside the window",
			             image->name,
			             image->place == IMAGE_LISTED ? "only listed" : "not staged");
	}
	if (tags)
		return findings_end(findings, DOUBTFUL,
		                    "%zu staged; %zu by a mutable tag, to be pulled again", images->len,
		                    tags);
	return findings_end(findings, MET, "%zu image%s staged", images->len, str_plural(images->len));
}

static enum verdict
check_stored(struct findings *findings, const struct images *images)
{
	size_t tags = 0;

	EACH (image, images) {
		const struct sent_effect *pull =
			image->sent && image->sent->kind == EFFECT_PULL_IMAGE ? image->sent : NULL;

		tags += image->is_mutable && !image->never_pulled;
		if (!image_is_due(image))
			check_digest(findings, image);
		else if (image->never_pulled)
			findings_add(findings, BROKEN, "%s is missing, and its pods never pull", image->name);
		else if (pull && pull->outcome == OUTCOME_FAILED && image->has_secret)
			findings_add(findings, DOUBTFUL, "%s is left to its pods, which have a pull secret",
			             image->name);
		else if (pull && pull->outcome == OUTCOME_FAILED)
			findings_add(findings, BROKEN, "cannot pull %s: %s", image->name, pull->text);
		else if (pull)
			findings_add(findings, UNMET, "pulling %s", image->name);
		else if (image->is_late)
			findings_add(findings, DOUBTFUL, "%s came to the old node after the pulls",
			             image->name);
		else
			findings_add(findings, UNMET, "%s is %s; pull-images pulls it", image->name,
			             image->place == IMAGE_STORED ? "a mutable tag" : "missing");
	}
	return findings_end(findings, MET, "%zu image%s in containerd; %zu mutable tag%s pulled again",
	                    images->len, str_plural(images->len), tags, str_plural(tags));
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (!context->window->images.of_old && !context->window->images.names.len)
		return because(why, SKIPPED, "the window names no images");
	if (!images_apply(context, machine))
		return because(why, SKIPPED, "no images apply to this replacement");
	if (machine->state->expect.power != EXPECT_YES)
		return because(why, SKIPPED, "not powered on");
	if (!images_readable(context, machine))
		return because(why, SKIPPED, "not installed yet");
	if (!gate_need(context, SOURCE_PODS, NULL, why) ||
	    !gate_need(context, SOURCE_IMAGES, machine->target.id.text, why))
		return UNKNOWN;

	const struct image_store *store = machine_fact(context, machine, SOURCE_IMAGES);
	struct images images = images_required(context, machine);

	if (machine_awaits_join(machine))
		return check_staged(&findings, context, &images);
	if (!store || !store->running)
		return because(why, UNMET, "containerd is not running");
	return check_stored(&findings, &images);
}

const struct gate gate_image_cache = {
	.name = "image-cache",
	.help = "The new node has the window's images, and has pulled each mutable tag again.",
	.advice = "Let the node reach the registry, and run :pull-images. If the site has no registry, waive "
		  "the gate.",
	.pane = PANE_IDENTITY,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(10),
	.check = check,
	.baseline = images_baseline,
};
