/*
 * This module finds a cluster's directory in the state root. A cluster is known by its UID. The directory
 * remembers the kubeconfigs that have led to that UID, so that it is found with the API down too.
 */
#pragma once

#include "config/kubeconfig.h"

struct cluster_query {
	const char *root;
	const struct kubeconfig *kubeconfig;
	const char *window; /* It is the window's name, or NULL. */
	const char *uid;    /* It is NULL if the API was not asked, or did not answer. */
};

struct cluster_match {
	const char *directory; /* It may not exist yet. */
	bool found;            /* The directory is not a new one. */
	bool certain;          /* This very kubeconfig has led to the directory before. */
	bool name_in_use;      /* Some directory holds a journal of the window's name. */
};

/* Finds the directory, and changes nothing. */
struct cluster_match clusters_find(struct pool *pool, const struct cluster_query *query);
/* Notes that the query's kubeconfig leads to the directory. A failure is no error. */
void clusters_remember(const struct cluster_query *query, const char *directory);
