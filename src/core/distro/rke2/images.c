/* Copies images to a new host before the window, into the directory that RKE2 imports as it starts. */
#include "core/actions/images.h"
#include "core/cluster/images.h"
#include "core/cluster/machine.h"
#include "core/distro/rke2/rke2.h"
#include "core/gates/gates.h"

/* Returns the machine that images can be exported from, or NULL. */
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

	pairs_add(act->context->pool, &effect.values, "id", old->target.id.text);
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
	struct images images = images_required(act->context, act->machine);

	if (action_in_flight(act))
		return action_wait(act, "staging %s",
		                   progress->sent_effects.at[progress->sent_effects.len - 1].object);
	EACH (image, &images) {
		const struct sent_effect *copied = action_last_sent(act, EFFECT_COPY_IMAGE, image->name);

		if (sent_ended(copied, OUTCOME_DONE) ||
		    (image->place >= IMAGE_STAGED && !image->other_digest))
			continue;
		if (old && !sent_ended(copied, OUTCOME_FAILED))
			return copy(act, image, old);
		if (image->place == IMAGE_MISSING && !image->never_pulled &&
		    !sent_ended(action_last_sent(act, EFFECT_LIST_IMAGE, image->name), OUTCOME_DONE))
			return action_send(
				act, (struct effect){ .kind = EFFECT_LIST_IMAGE, .object = image->name },
				NULL);
	}
	return RESULT_DONE;
}

static const char *
stage_refuse(const struct action_context *act)
{
	const struct host *host = machine_fact(act->context, act->machine, SOURCE_HOST);

	if (host && names_has(&host->missing_programs, "tar"))
		return "tar is missing, and pitwall checks the staged images with it: install it";
	if (act->machine->state->expect.power != EXPECT_YES)
		return "it has not been powered on by this window";
	return machine_awaits_join(act->machine) ? NULL : "it has joined: use pull-images";
}

static void
stage_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *old = source_of(act);

	if (old)
		preview_line(preview, TONE_PLAIN, "Copies images from %s into agent/images on %s.",
		             old->target.name, act->machine->target.name);
	preview_line(preview, TONE_PLAIN, "What cannot be copied is listed, for RKE2 to pull as it starts.");
	preview_images(act, preview);
}

const struct action action_stage_images = {
	.name = "stage-images",
	.help = "Copy the window's images from the old node to a host that has not joined.",
	.does = DOES_STAGE_IMAGES,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(120),
	.reads = NEEDS(PODS) | NEEDS(IMAGES),
	.guards = { { &gate_host_identity, GUARD_STRICT } },
	.needs_host = true,
	.no_undo = "The images do no harm, and save time in the next try.",
	.next = stage_next,
	.describe = stage_describe,
	.refuse = stage_refuse,
	.applies = images_apply,
};
