/* Images for a new machine: copied to it before the window, and pulled once it has joined. */
#include "core/images.h"
#include "base/str.h"
#include "core/action.h"
#include "core/gates/parties.h"

enum {
	PULLS_AT_ONCE = 3,
};

static bool
ended(const struct attempt *attempt, enum outcome outcome)
{
	return attempt && attempt->outcome == outcome;
}

/* The machine that images can be exported from, or NULL. */
static const struct party *
source_of(const struct job *job)
{
	const struct party *old = party_predecessor(job->scene, job->party);

	return old && old->target.address && party_serves(old) ? old : NULL;
}

static enum turn
copy(struct job *job, const struct image *image, const struct party *old)
{
	struct effect effect = { .kind = EFFECT_COPY_IMAGE, .object = image->name };

	pairs_add(job->scene->pool, &effect.values, "id", old->target.id);
	pairs_add(job->scene->pool, &effect.values, "address", old->target.address);
	pairs_add(job->scene->pool, &effect.values, "host-key", old->target.host_key);
	return job_send(job, effect, NULL);
}

/* One at a time, since each takes room on the old node while it is copied. */
static enum turn
stage_next(struct job *job)
{
	const struct progress *progress = job->scene->progress;
	const struct party *old = source_of(job);
	struct images images = images_survey(job->scene, job->party);

	if (job_in_flight(job))
		return job_wait(job, "staging %s", progress->attempts.at[progress->attempts.len - 1].object);
	EACH (image, &images) {
		const struct attempt *copied = job_attempt(job, EFFECT_COPY_IMAGE, image->name);

		if (ended(copied, OUTCOME_DONE) || (image->place >= IMAGE_STAGED && !image->other_digest))
			continue;
		if (old && !ended(copied, OUTCOME_FAILED))
			return copy(job, image, old);
		if (image->place == IMAGE_MISSING && !image->never_pulled &&
		    !ended(job_attempt(job, EFFECT_LIST_IMAGE, image->name), OUTCOME_DONE))
			return job_send(job,
			                (struct effect){ .kind = EFFECT_LIST_IMAGE, .object = image->name },
			                NULL);
	}
	return TURN_DONE;
}

static const char *
stage_refuse(const struct job *job)
{
	if (party_is_talos(job->party))
		return "Talos keeps no images before it is installed: use pull-images";
	if (job->party->state->expect.power != EXPECT_YES)
		return "it has not been powered on by this window";
	return party_awaits_join(job->party) ? NULL : "it has joined: use pull-images";
}

static void
list_images(const struct job *job, struct brief *brief)
{
	struct images images = images_survey(job->scene, job->party);

	if (!images_apply(job->scene, job->party))
		brief_line(brief, TONE_WARN, "The window names no images for it.");
	EACH (image, &images)
		brief_line(brief, TONE_DIM, "  %-7s %s%s", image_place_names[image->place], image->name,
		           image->is_mutable ? " (mutable tag)" : "");
}

static void
stage_describe(const struct job *job, struct brief *brief)
{
	const struct party *old = source_of(job);

	if (old)
		brief_line(brief, TONE_PLAIN, "Copies images from %s into agent/images on %s.",
		           old->target.name, job->party->target.name);
	brief_line(brief, TONE_PLAIN, "What cannot be copied is listed, for RKE2 to pull as it starts.");
	list_images(job, brief);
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
static enum turn
clear_staged(struct job *job, const struct image_store *store)
{
	const struct attempt *last = job_attempt(job, EFFECT_CLEAR_IMAGES, job->party->target.name);

	if (!store->has_staged || ended(last, OUTCOME_DONE))
		return TURN_DONE;
	return job_send(job, (struct effect){ .kind = EFFECT_CLEAR_IMAGES }, NULL);
}

static enum turn
pull_next(struct job *job)
{
	const struct image_store *store = party_fact(job->scene, job->party, SOURCE_IMAGES);
	struct images images = images_survey(job->scene, job->party);
	bool waived = judge_waived(job->scene, &gate_image_cache, job->party);
	const struct attempt *failure = NULL;
	size_t left = 0;

	if (!store || !store->running)
		return job_wait(job, "containerd is not running on %s", job->party->target.name);
	EACH (image, &images) {
		const struct attempt *last = job_attempt(job, EFFECT_PULL_IMAGE, image->name);

		if (image->never_pulled || ended(last, OUTCOME_DONE) ||
		    (!image->is_mutable && image->place == IMAGE_STORED))
			continue;
		if (ended(last, OUTCOME_FAILED)) {
			failure = failure || waived || image->has_secret ? failure : last;
			continue;
		}
		left++;
		if (job_in_flight(job) + job->orders.len < PULLS_AT_ONCE)
			job_send(job, (struct effect){ .kind = EFFECT_PULL_IMAGE, .object = image->name },
			         NULL);
	}
	if (left)
		return job_wait(job, "%zu of %zu images left to pull", left, images.len);
	if (failure)
		return job_fail(job, "cannot pull %s: %s", failure->object, failure->text);
	return clear_staged(job, store);
}

/* Before that, RKE2 may still be importing what was staged. */
static const char *
pull_refuse(const struct job *job)
{
	return party_is_ready(job->party) ? NULL : "it is not Ready";
}

static void
pull_describe(const struct job *job, struct brief *brief)
{
	brief_line(brief, TONE_PLAIN, "Has %s pull each image that it lacks, and each mutable tag again.",
	           job->party->target.name);
	list_images(job, brief);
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
