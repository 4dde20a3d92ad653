/* Where state is kept, and who is keeping it. */
#pragma once

#include "config/kubeconfig.h"

/*
 * The directory of one cluster's journals, under `root` or else $XDG_STATE_HOME/pitwall. It must be
 * found with the API down, so it is named by the kubeconfig: by the cluster's name and its CA, which
 * stay the same when the server's address is edited. NULL, with the cause, if there is no home.
 */
const char *places_cluster(struct pool *pool, const char *root, const struct kubeconfig *config,
                           struct err *err);
/* "WINDOW.SUFFIX" in that directory. */
const char *places_file(struct pool *pool, const char *directory, const char *window, const char *suffix);
/* "user@host", seeing through sudo. */
const char *places_operator(struct pool *pool);
