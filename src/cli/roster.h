/* The cluster's Nodes, listed once, for commands that have no window and need nothing else. */
#pragma once

#include "cli/cli.h"

enum roster_failure {
	ROSTER_NO_CLUSTER = -1, /* there is no kubeconfig to use */
	ROSTER_UNREAD = -2,
};

/*
 * Loads the kubeconfig that the flags name, and blocks until `store` holds the Nodes or they cannot be
 * had. Gives 0 or a roster_failure. The caller ends the store either way.
 */
int roster_take(struct cli *cli, struct store *store, struct err *err);
