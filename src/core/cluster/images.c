#include "core/cluster/images.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/pods.h"

bool
images_apply(const struct context *context, const struct machine *machine)
{
	const struct window *window = context->window;

	return machine && machine_is_new(machine) && machine_has_host(machine) &&
	       (window->images.names.len || (window->images.of_old && machine_predecessor(context, machine)));
}

bool
images_readable(const struct context *context, const struct machine *machine)
{
	return images_apply(context, machine) && machine->state->expect.power == EXPECT_YES &&
	       (machine_distro(context, machine)->stages_images || !machine_awaits_join(machine));
}

static struct image *
find(const struct images *images, const char *name)
{
	EACH (image, images) {
		if (str_eq(image->name, name))
			return image;
	}
	return NULL;
}

static void
add(const struct context *context, struct images *images, struct image image)
{
	struct image *known = find(images, image.name);

	if (!image.name)
		return;
	if (!known) {
		image.is_mutable = !strchr(image.name, '@');
		*list_add(context->pool, images) = image;
		return;
	}
	known->digest = str_or(known->digest, image.digest);
	known->has_secret |= image.has_secret;
	known->never_pulled &= image.never_pulled;
	known->is_late &= image.is_late;
}

/* Static pods are left out: they belong to the version of the distribution, and a new node brings its own. */
static struct images
images_of_pods(const struct context *context, const struct machine *old, int64_t late_ms)
{
	struct images images = { 0 };

	if (!old || !old->node)
		return images;
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), old->target.name)) {
		if (pod->mirror || pod_is_finished(pod))
			continue;
		EACH (used, &pod->images) {
			add(context, &images,
			    (struct image){ .name = image_full_name(context->pool, used->name),
			                    .digest = used->digest,
			                    .has_secret = pod->has_pull_secret,
			                    .never_pulled = used->never_pulled,
			                    .is_late = pod->meta.created_ms >= late_ms });
		}
	}
	return images;
}

static bool
empties_first(const struct context *context, const struct machine *old)
{
	return !context->window->staging && (old->progress->replacement->takeover || machine_is_dead(old));
}

void
images_baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		const struct machine *old = machine_predecessor(context, machine);

		if (!old || !images_apply(context, machine) || !empties_first(context, old))
			continue;

		struct images images = images_of_pods(context, old, INT64_MAX);

		EACH (image, &images) {
			baseline_add_image(context->pool, notes,
			                   &(struct noted_image){ old->target.name, image->name,
			                                          image->digest, image->has_secret,
			                                          image->never_pulled });
		}
	}
}

static void
add_baseline(const struct context *context, const struct machine *old, struct images *images)
{
	EACH (noted, &context->run->images) {
		if (str_eq(noted->node, old->target.name))
			add(context, images,
			    (struct image){ .name = image_full_name(context->pool, noted->name),
			                    .digest = noted->digest,
			                    .has_secret = noted->has_secret,
			                    .never_pulled = noted->never_pulled });
	}
}

static void
locate(struct image *image, const struct image_store *store)
{
	EACH (stored, &store->images) {
		if (!str_eq(stored->name, image->name) || stored->place < image->place)
			continue;

		bool same = !image->is_mutable || !image->digest || str_eq(image->digest, stored->digest) ||
		            str_eq(image->digest, stored->id);

		image->place = stored->place;
		image->other_digest = same ? NULL : str_or(stored->digest, stored->id);
	}
}

/* A pod's time of creation is in whole seconds. */
static int64_t
pulls_began_ms(const struct progress *progress)
{
	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		if (progress->sent_effects.at[i].kind == EFFECT_PULL_IMAGE)
			return progress->sent_effects.at[i].sent_ms / SECONDS(1) * SECONDS(1);
	}
	return INT64_MAX;
}

static int
by_name(const void *a, const void *b)
{
	return strcmp(((const struct image *)a)->name, ((const struct image *)b)->name);
}

struct images
images_required(const struct context *context, const struct machine *machine)
{
	const struct progress *progress = machine->progress;
	const struct machine *old = machine_predecessor(context, machine);
	const struct image_store *store = machine_fact(context, machine, SOURCE_IMAGES);
	struct images used = images_of_pods(context, old, pulls_began_ms(progress)), images = { 0 };

	if (old && empties_first(context, old))
		add_baseline(context, old, &used);
	if (context->window->images.of_old)
		images = used;
	EACH (name, &context->window->images.names) {
		const struct image *known = find(&used, *name);
		struct image image = known ? *known : (struct image){ .name = *name };

		image.is_late = false;
		add(context, &images, image);
	}
	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];
		bool fetches = sent->kind == EFFECT_PULL_IMAGE || sent->kind == EFFECT_COPY_IMAGE;
		struct image *image = fetches ? find(&images, sent->object) : NULL;

		if (image)
			image->sent = sent;
	}
	EACH (image, &images) {
		if (store)
			locate(image, store);
	}
	if (images.len)
		qsort(images.at, images.len, sizeof(*images.at), by_name);
	return images;
}

bool
image_is_due(const struct image *image)
{
	const struct sent_effect *sent = image->sent;
	bool pulled = sent && sent->kind == EFFECT_PULL_IMAGE && sent->outcome == OUTCOME_DONE;

	return image->place != IMAGE_STORED || (image->is_mutable && !image->never_pulled && !pulled);
}
