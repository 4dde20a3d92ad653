/* These functions say where the state files are, and write the small ones. */
#pragma once

#include <jansson.h>

#include "base/err.h"

/*
 * Returns the state root, which holds a directory for each cluster: `given`, or else $XDG_STATE_HOME/pitwall.
 * Returns NULL if there is no home.
 */
const char *paths_root(struct pool *pool, const char *given, struct err *err);
/* Returns the path of "WINDOW.SUFFIX" in a cluster's directory. */
const char *paths_file(struct pool *pool, const char *directory, const char *window, const char *suffix);
/* Writes a document so that a reader sees all of it or none. Returns 0, or -1 with errno set. */
int paths_put(const char *path, const json_t *document);
