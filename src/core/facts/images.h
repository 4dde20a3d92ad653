/* Facts about container images. Include core/facts/facts.h. */
#pragma once

/* One container's image, as its pod has it. */
struct pod_image {
	const char *name;   /* as written */
	const char *digest; /* of what runs: a manifest's, or else the image's ID; NULL until it starts */
	bool never_pulled;
};

/* How near an image is to a pod that needs it. */
enum image_place {
	IMAGE_MISSING,
	IMAGE_LISTED, /* named in a list, so that RKE2 pulls it as it starts */
	IMAGE_STAGED, /* in a tarball, which RKE2 imports as it starts */
	IMAGE_STORED, /* in the runtime that the kubelet uses */
};

struct stored_image {
	const char *name; /* in full */
	enum image_place place;
	const char *digest, *id; /* of its manifest and of its configuration; either may be NULL */
};

/* The store that a machine's kubelet uses, or before the runtime starts, what it will be filled from. */
struct image_store {
	struct fact fact;
	bool running;
	bool has_staged; /* files of pitwall's are in agent/images */
	LIST(struct stored_image) images;
};

/* The name as containerd has it: "nginx" is "docker.io/library/nginx:latest". NULL if it is no image's. */
const char *image_full_name(struct pool *pool, const char *name);
/* The store's entry for this name and place, which is added if need be. */
struct stored_image *image_store_add(struct image_store *store, const char *name, enum image_place place);
/* Into an empty store: what containerd lists, as name -> digest. */
void image_store_fill(struct image_store *store, const struct pairs *digests);
extern const char *const image_place_names[IMAGE_STORED + 1];
