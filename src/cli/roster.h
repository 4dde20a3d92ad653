/* The cluster's Nodes, listed once, for commands that have no window and need nothing else. */
#pragma once

#include "cli/cli.h"

/*
 * Loads the kubeconfig that the flags name, and blocks until `store` holds the Nodes or they cannot be
 * had. The caller ends the store either way.
 */
int roster_take(struct cli *cli, struct store *store, struct err *err);
