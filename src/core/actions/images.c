#include "core/actions/images.h"

#include "core/actions/actions.h"
#include "core/cluster/images.h"
#include "core/cluster/machine.h"
#include "core/gates/gates.h"

enum {
	PULLS_AT_ONCE = 3,
};

void
preview_images(const struct action_context *act, struct preview *preview)
{
	struct images images = images_required(act->context, act->machine);

	if (!images_apply(act->context, act->machine))
		preview_line(preview, TONE_WARN, "The window names no images for it.");
	EACH (image, &images)
		preview_line(preview, TONE_DIM, "  %-7s %s%s", image_place_names[image->place], image->name,
		             image->is_mutable ? " (mutable tag)" : "");
}

/* The host imports the tarballs again at each start, which would turn a tag back to its staged digest. */
static enum action_result
clear_staged(struct action_context *act, const struct image_store *store)
{
	const struct sent_effect *last =
		action_last_sent(act, EFFECT_CLEAR_IMAGES, act->machine->target.name);

	if (!store->has_staged || sent_ended(last, OUTCOME_DONE))
		return RESULT_DONE;
	return action_send(act, (struct effect){ .kind = EFFECT_CLEAR_IMAGES }, NULL);
}

static enum action_result
pull_next(struct action_context *act)
{
	const struct image_store *store = machine_fact(act->context, act->machine, SOURCE_IMAGES);
	struct images images = images_required(act->context, act->machine);
	bool waived = gate_is_waived(act->context, &gate_image_cache, act->machine);
	const struct sent_effect *failure = NULL;
	size_t left = 0;

	if (!store || !store->running)
		return action_wait(act, "containerd is not running on %s", act->machine->target.name);
	EACH (image, &images) {
		const struct sent_effect *last = action_last_sent(act, EFFECT_PULL_IMAGE, image->name);

		if (image->never_pulled || sent_ended(last, OUTCOME_DONE) ||
		    (!image->is_mutable && image->place == IMAGE_STORED))
			continue;
		if (sent_ended(last, OUTCOME_FAILED)) {
			failure = failure || waived || image->has_secret ? failure : last;
			continue;
		}
		left++;
		if (action_in_flight(act) + act->pending.len < PULLS_AT_ONCE)
			action_send(act, (struct effect){ .kind = EFFECT_PULL_IMAGE, .object = image->name },
			            NULL);
	}
	if (left)
		return action_wait(act, "%zu of %zu images left to pull", left, images.len);
	if (failure)
		return action_fail(act, "cannot pull %s: %s", failure->object, failure->text);
	return clear_staged(act, store);
}

/* Until its Node is Ready, the host may still be importing what was staged. */
static const char *
pull_refuse(const struct action_context *act)
{
	return machine_is_ready(act->machine) ? NULL : "it is not Ready";
}

static void
pull_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN, "Has %s pull each image that it lacks, and each mutable tag again.",
	             act->machine->target.name);
	preview_images(act, preview);
}

const struct action action_pull_images = {
	.name = "pull-images",
	.help = "Have the new node pull the images that it lacks, and each mutable tag again.",
	.does = DOES_PULL_IMAGES,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(30),
	.reads = NEEDS(NODES) | NEEDS(PODS) | NEEDS(IMAGES),
	.guards = { { &gate_host_identity }, { &gate_node_identity } },
	.proof = &gate_image_cache,
	.no_undo = "The images leave with the new machine.",
	.next = pull_next,
	.describe = pull_describe,
	.refuse = pull_refuse,
	.applies = images_apply,
};
