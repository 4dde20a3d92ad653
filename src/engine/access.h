/* How a kubeconfig reaches its cluster: all that tells clusters apart while the API is down. */
#pragma once

#include <jansson.h>

#include "config/kubeconfig.h"

struct access {
	/* Digests of the server's URL, of the URL's path, and of each CA. A URL may hold a password. */
	json_t *digests;
	/* A directory is named NAME-SUFFIX, by the first kubeconfig that led to it. */
	const char *name, *suffix, *url_suffix;
	struct names ca_suffixes; /* those that its CA bundle, or a part of that, would give */
};

/* What two kubeconfigs have in common. */
struct overlap {
	bool url, name;
	bool ca;    /* one's CAs are among the other's, for the same path; or they share a CA and the URL */
	bool no_ca; /* one of them names none */
	bool whole; /* they are the same but for their names */
};

/* The caller ends it with json_decref(access.digests). */
struct access access_of(struct pool *pool, const struct kubeconfig *config);
/* With a directory's name, and the digests of the kubeconfigs that the directory remembers. */
struct overlap access_overlap(const struct access *access, const char *directory_name,
                              const json_t *remembered);
const char *access_suffix(struct pool *pool, uint64_t hash);
