/*
 * This module finds runbooks and themes. `kind` is "runbooks" or "themes". The user's own, in
 * $XDG_CONFIG_HOME/pitwall/KIND, come before the shipped ones, which are found from the executable.
 */
#pragma once

#include "base/err.h"
#include "base/list.h"

/* Returns whether `name` is a file's path. A path holds a slash, or ends in .yaml or .yml. */
bool data_is_path(const char *name);
/* Returns the path of NAME.yaml, or NULL with "unknown theme 'x'; did you mean 'y'?". */
const char *data_find(struct pool *pool, const char *kind, const char *name, struct err *err);
/* The names are sorted, and none repeats. */
struct names data_list(struct pool *pool, const char *kind);
