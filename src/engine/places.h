/* Where state is kept, and who is keeping it. */
#pragma once

#include <jansson.h>

#include "base/err.h"

/* Holds a directory for each cluster: `given`, or else $XDG_STATE_HOME/pitwall. NULL if there is no home. */
const char *places_root(struct pool *pool, const char *given, struct err *err);
/* "WINDOW.SUFFIX" in a cluster's directory. */
const char *places_file(struct pool *pool, const char *directory, const char *window, const char *suffix);
/* A reader sees the whole document or none of it. Gives -1 with errno set. */
int places_put(const char *path, const json_t *document);
/* "user@host", seeing through sudo. */
const char *places_operator(struct pool *pool);
/* Sixteen hexadecimal digits. */
const char *places_random(struct pool *pool);
/* A fresh name for this process, as core_options wants it, on the journal at this path. */
const char *places_process(struct pool *pool, const char *journal);
