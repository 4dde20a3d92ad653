#include "base/str.h"
#include "core/gates/parties.h"
#include "core/images.h"

static void
check_digest(struct tally *tally, const struct image *image)
{
	if (image->other_digest)
		tally_add(tally, DOUBTFUL, "%s is %.19s here, but the old node runs %.19s", image->name,
		          image->other_digest, image->digest);
}

/* What is not staged only costs time in the window. */
static enum verdict
check_staged(struct tally *tally, const struct scene *scene, const struct images *images)
{
	size_t tags = 0;

	EACH (image, images) {
		bool copied = image->attempt && image->attempt->outcome == OUTCOME_DONE;

		tags += image->is_mutable && !image->never_pulled;
		if (image->place >= IMAGE_STAGED)
			check_digest(tally, image);
		else if (copied && scene->window->staging)
			tally_add(tally, UNMET, "%s was staged, and is gone", image->name);
		else
			tally_add(tally, DOUBTFUL, "%s is %s: it is pulled inside the window", image->name,
			          image->place == IMAGE_LISTED ? "only listed" : "not staged");
	}
	if (tags)
		return tally_end(tally, DOUBTFUL, "%zu staged; %zu by a mutable tag, to be pulled again",
		                 images->len, tags);
	return tally_end(tally, MET, "%zu image%s staged", images->len, str_plural(images->len));
}

static enum verdict
check_stored(struct tally *tally, const struct images *images)
{
	size_t tags = 0;

	EACH (image, images) {
		const struct attempt *pull =
			image->attempt && image->attempt->kind == EFFECT_PULL_IMAGE ? image->attempt : NULL;

		tags += image->is_mutable && !image->never_pulled;
		if (!image_is_due(image))
			check_digest(tally, image);
		else if (image->never_pulled)
			tally_add(tally, BROKEN, "%s is missing, and its pods never pull", image->name);
		else if (pull && pull->outcome == OUTCOME_FAILED && image->has_secret)
			tally_add(tally, DOUBTFUL, "%s is left to its pods, which have a pull secret",
			          image->name);
		else if (pull && pull->outcome == OUTCOME_FAILED)
			tally_add(tally, BROKEN, "cannot pull %s: %s", image->name, pull->text);
		else if (pull)
			tally_add(tally, UNMET, "pulling %s", image->name);
		else if (image->is_late)
			tally_add(tally, DOUBTFUL, "%s came to the old node after the pulls", image->name);
		else
			tally_add(tally, UNMET, "%s is %s; pull-images pulls it", image->name,
			          image->place == IMAGE_STORED ? "a mutable tag" : "missing");
	}
	return tally_end(tally, MET, "%zu image%s in containerd; %zu mutable tag%s pulled again", images->len,
	                 str_plural(images->len), tags, str_plural(tags));
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };

	if (!scene->window->images.of_old && !scene->window->images.names.len)
		return because(why, SKIPPED, "the window names no images");
	if (!images_apply(scene, party))
		return because(why, SKIPPED, "no images apply to this replacement");
	if (party->state->expect.power != EXPECT_YES)
		return because(why, SKIPPED, "not powered on");
	if (!images_readable(scene, party))
		return because(why, SKIPPED, "not installed yet");
	if (!gate_need(scene, SOURCE_PODS, NULL, why) ||
	    !gate_need(scene, SOURCE_IMAGES, party->target.id, why))
		return UNKNOWN;

	const struct image_store *store = party_fact(scene, party, SOURCE_IMAGES);
	struct images images = images_survey(scene, party);

	if (party_awaits_join(party))
		return check_staged(&tally, scene, &images);
	if (!store || !store->running)
		return because(why, UNMET, "containerd is not running");
	return check_stored(&tally, &images);
}

const struct gate gate_image_cache = {
	.name = "image-cache",
	.help = "The new node has the window's images, and has pulled each mutable tag again.",
	.pane = PANE_IDENTITY,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(10),
	.check = check,
	.baseline = images_baseline,
};
