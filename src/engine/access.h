/*
 * An access is how a kubeconfig reaches its cluster. Nothing else tells clusters apart while the API is down.
 */
#pragma once

#include <jansson.h>

#include "config/kubeconfig.h"

struct access {
	/*
	 * It holds digests of the server's URL, of the URL's path, and of each CA, since a URL may hold a
	 * password.
	 */
	json_t *digests;
	/* A directory is named NAME-SUFFIX, by the first kubeconfig that led to it. */
	const char *name, *suffix, *url_suffix;
	struct names ca_suffixes; /* The CA bundle, or a part of it, would give these suffixes. */
};

/* An overlap is what two kubeconfigs have in common. */
struct overlap {
	bool url, name;
	bool ca;    /* One has all the other's CAs and its path, or they share a CA and the URL. */
	bool no_ca; /* One of the kubeconfigs names no CA. */
	bool whole; /* The kubeconfigs are the same but for their names. */
};

/* The caller ends the access with json_decref(access.digests). */
struct access access_of(struct pool *pool, const struct kubeconfig *config);
/* Compares the access with a directory's name, and with the digests that the directory remembers. */
struct overlap access_overlap(const struct access *access, const char *directory_name,
                              const json_t *remembered);
const char *access_suffix(struct pool *pool, uint64_t hash);
