/*
 * Which directory of the state root is a cluster's. A cluster is known by its UID. So that the directory is
 * found with the API down too, it remembers the kubeconfigs that have led to that UID.
 */
#pragma once

#include "config/kubeconfig.h"

struct cluster_query {
	const char *root;
	const struct kubeconfig *kubeconfig;
	const char *window; /* its name, or NULL */
	const char *uid;    /* as the API gave it; NULL if that was not asked, or did not answer */
};

struct cluster_match {
	const char *directory; /* may not exist yet */
	bool found;            /* it is not a new one */
	bool certain;          /* this very kubeconfig has led to it before */
	bool name_in_use;      /* some directory holds a journal of the window's name */
};

/* Changes nothing. */
struct cluster_match clusters_find(struct pool *pool, const struct cluster_query *query);
/* Notes that the query's kubeconfig leads to the directory. A failure is no error. */
void clusters_remember(const struct cluster_query *query, const char *directory);
