/* The images that a new machine should have, set against those that it has. */
#pragma once

#include "core/cluster/context.h"

struct image {
	const char *name;   /* in full */
	const char *digest; /* that the old node runs, or NULL */
	bool is_mutable;    /* named by a tag alone */
	bool has_secret;    /* its pods bring registry credentials, which pitwall does not read */
	bool never_pulled;  /* by the policy of all its pods */
	bool is_late;       /* its pods came to the old node only after the pulls began */

	enum image_place place;
	const char *other_digest;       /* the machine's, where that is not the old node's */
	const struct sent_effect *sent; /* the latest to copy or to pull it */
};

struct images {
	struct image *at;
	size_t len;
};

/* Whether the window asks for images on this machine. */
bool images_apply(const struct context *context, const struct machine *machine);
/* And it has a store by now: some distributions have none before the join. */
bool images_readable(const struct context *context, const struct machine *machine);
/* By name. All are missing while the store is not fresh. */
struct images images_required(const struct context *context, const struct machine *machine);
/* It is yet to be pulled in this window, or must be there without a pull and is not. */
bool image_is_due(const struct image *image);
/* A gate's baseline: keeps the images of old nodes whose pods will be gone before the new one starts. */
void images_baseline(const struct context *context, struct pairs *notes);
