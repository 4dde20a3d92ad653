/* These set the images that a new machine should have against those that it has. */
#pragma once

#include "core/cluster/context.h"

struct image {
	const char *name;   /* It is the full name. */
	const char *digest; /* The old node runs this digest. It may be NULL. */
	bool is_mutable;    /* A tag alone names the image. */
	bool has_secret;    /* Its pods bring registry credentials, which pitwall does not read. */
	bool never_pulled;  /* The policy of all its pods is never to pull. */
	bool is_late;       /* Its pods came to the old node only after the pulls began. */

	enum image_place place;
	const char *other_digest;       /* It is the machine's digest, where that is not the old node's. */
	const struct sent_effect *sent; /* It is the latest effect that copies or pulls the image. */
};

struct images {
	struct image *at;
	size_t len;
};

/* Tells whether the window asks for images on this machine. */
bool images_apply(const struct context *context, const struct machine *machine);
/* Tells whether it also has a store by now. Some distributions have none before the join. */
bool images_readable(const struct context *context, const struct machine *machine);
/* Returns the images that the machine should have, by name. All are missing while its store is not fresh. */
struct images images_required(const struct context *context, const struct machine *machine);
/* Tells whether the image is yet to be pulled in this window, or is never pulled and is missing. */
bool image_is_due(const struct image *image);
/* Notes in the baseline the images of old nodes whose pods will be gone before the new node starts. */
void images_baseline(const struct context *context, struct pairs *notes);
