/* Images for a new machine: copied to it before the window, and pulled once it has joined. */
#include "core/cluster/images.h"
#include "base/str.h"
#include "core/actions/action.h"
#include "core/cluster/machine.h"

enum {
	PULLS_AT_ONCE = 3,
};

static bool
ended(const struct sent_effect *sent, enum outcome outcome)
{
	return sent && sent->outcome == outcome;
}

/* The machine that images can be exported from, or NULL. */
static const struct machine *
source_of(const struct action_context *act)
{
	const struct machine *old = machine_predecessor(act->context, act->machine);

	return old && old->target.address && machine_serves(old) ? old : NULL;
}

static enum action_result
copy(struct action_context *act, const struct image *image, const struct machine *old)
{
	struct effect effect = { .kind = EFFECT_COPY_IMAGE, .object = image->name };

	pairs_add(act->context->pool, &effect.values, "id", old->target.id);
	pairs_add(act->context->pool, &effect.values, "address", old->target.address);
	pairs_add(act->context->pool, &effect.values, "host-key", old->target.host_key);
	return action_send(act, effect, NULL);
}

/* One at a time, since each takes room on the old node while it is copied. */
static enum action_result
stage_next(struct action_context *act)
{
	const struct progress *progress = act->context->progress;
	const struct machine *old = source_of(act);
	struct images images = images_survey(act->context, act->machine);

	if (action_in_flight(act))
		return action_wait(act, "staging %s",
		                   progress->sent_effects.at[progress->sent_effects.len - 1].object);
	EACH (image, &images) {
		const struct sent_effect *copied = action_last_sent(act, EFFECT_COPY_IMAGE, image->name);

		if (ended(copied, OUTCOME_DONE) || (image->place >= IMAGE_STAGED && !image->other_digest))
			continue;
		if (old && !ended(copied, OUTCOME_FAILED))
			return copy(act, image, old);
		if (image->place == IMAGE_MISSING && !image->never_pulled &&
		    !ended(action_last_sent(act, EFFECT_LIST_IMAGE, image->name), OUTCOME_DONE))
			return action_send(
				act, (struct effect){ .kind = EFFECT_LIST_IMAGE, .object = image->name },
				NULL);
	}
	return RESULT_DONE;
}

static const char *
stage_refuse(const struct action_context *act)
{
	if (machine_is_talos(act->machine))
		return "Talos keeps no images before it is installed: use pull-images";
	if (act->machine->state->expect.power != EXPECT_YES)
		return "it has not been powered on by this window";
	return machine_awaits_join(act->machine) ? NULL : "it has joined: use pull-images";
}

static void
list_images(const struct action_context *act, struct preview *preview)
{
	struct images images = images_survey(act->context, act->machine);

	if (!images_apply(act->context, act->machine))
		preview_line(preview, TONE_WARN, "The window names no images for it.");
	EACH (image, &images)
		preview_line(preview, TONE_DIM, "  %-7s %s%s", image_place_names[image->place], image->name,
		             image->is_mutable ? " (mutable tag)" : "");
}

static void
stage_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *old = source_of(act);

	if (old)
		preview_line(preview, TONE_PLAIN, "Copies images from %s into agent/images on %s.",
		             old->target.name, act->machine->target.name);
	preview_line(preview, TONE_PLAIN, "What cannot be copied is listed, for RKE2 to pull as it starts.");
	list_images(act, preview);
}

const struct action action_stage_images = {
	.name = "stage-images",
	.help = "Copy the window's images from the old node to a host that has not joined.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(120),
	.reads = NEEDS(PODS) | NEEDS(IMAGES),
	.guards = { { &gate_host_identity, GUARD_STRICT } },
	.needs_host = true,
	.next = stage_next,
	.describe = stage_describe,
	.refuse = stage_refuse,
	.applies = images_apply,
};

/* RKE2 imports the tarballs again at each start, which would turn a tag back to its staged digest. */
static enum action_result
clear_staged(struct action_context *act, const struct image_store *store)
{
	const struct sent_effect *last =
		action_last_sent(act, EFFECT_CLEAR_IMAGES, act->machine->target.name);

	if (!store->has_staged || ended(last, OUTCOME_DONE))
		return RESULT_DONE;
	return action_send(act, (struct effect){ .kind = EFFECT_CLEAR_IMAGES }, NULL);
}

static enum action_result
pull_next(struct action_context *act)
{
	const struct image_store *store = machine_fact(act->context, act->machine, SOURCE_IMAGES);
	struct images images = images_survey(act->context, act->machine);
	bool waived = gate_is_waived(act->context, &gate_image_cache, act->machine);
	const struct sent_effect *failure = NULL;
	size_t left = 0;

	if (!store || !store->running)
		return action_wait(act, "containerd is not running on %s", act->machine->target.name);
	EACH (image, &images) {
		const struct sent_effect *last = action_last_sent(act, EFFECT_PULL_IMAGE, image->name);

		if (image->never_pulled || ended(last, OUTCOME_DONE) ||
		    (!image->is_mutable && image->place == IMAGE_STORED))
			continue;
		if (ended(last, OUTCOME_FAILED)) {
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

/* Before that, RKE2 may still be importing what was staged. */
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
	list_images(act, preview);
}

const struct action action_pull_images = {
	.name = "pull-images",
	.help = "Have the new node pull the images that it lacks, and each mutable tag again.",
	.scope = ON_NEW,
	.timeout_ms = MINUTES(30),
	.reads = NEEDS(NODES) | NEEDS(PODS) | NEEDS(IMAGES),
	.guards = { { &gate_host_identity }, { &gate_node_identity } },
	.proof = &gate_image_cache,
	.next = pull_next,
	.describe = pull_describe,
	.refuse = pull_refuse,
	.applies = images_apply,
};
