/* These facts are about container images. Include core/facts/facts.h. */
#pragma once

/* This is one container's image, as its pod has it. */
struct pod_image {
	const char *name; /* It is as the pod spells it. */
	/* It is the running manifest's, else the image's ID. It is NULL before the start. */
	const char *digest;
	bool never_pulled;
};

/* A place says how near an image is to a pod that needs it. */
enum image_place {
	IMAGE_MISSING,
	IMAGE_LISTED, /* A list names it, so RKE2 pulls it as it starts. */
	IMAGE_STAGED, /* It is in a tarball, which RKE2 imports as it starts. */
	IMAGE_STORED, /* It is in the runtime that the kubelet uses. */
};

extern const char *const image_place_names[IMAGE_STORED + 1];

struct stored_image {
	const char *name; /* It is the full name. */
	enum image_place place;
	const char *digest, *id; /* They are its manifest's and its configuration's. Either may be NULL. */
};

/* This is the store that a machine's kubelet uses or, before the runtime starts, what will fill it. */
struct image_store {
	struct fact fact;
	bool running;
	bool has_staged; /* pitwall has files in agent/images. */
	LIST(struct stored_image) images;
};

/*
 * Returns containerd's name, such as "docker.io/library/nginx:latest" for "nginx", or NULL if none is valid.
 */
const char *image_full_name(struct pool *pool, const char *name);
/* Returns the store's entry for this name and place, which is added if need be. */
struct stored_image *image_store_add(struct image_store *store, const char *name, enum image_place place);
/* Fills an empty store from containerd's list, which maps names to digests. */
void image_store_fill(struct image_store *store, const struct pairs *digests);
