/* The catalog lists the actions and distributions. The layers below it find them through the run. */
#pragma once

#include "core/spec/distro.h"

struct catalog {
	/* Each of these gives NULL past the last, or for a name that is not known. */
	const struct action *(*action_find)(const char *name);
	const struct distro *(*distro_at)(size_t index);
};

/* The first distribution is the generic one. */
#define EACH_DISTRO(item, catalog)                                                                           \
	for (size_t item##_index = 0, item##_more = 1; item##_more; item##_more = 0)                         \
		for (const struct distro *item; (item = (catalog)->distro_at(item##_index++));)

/* Returns the roles that a Node has by its labels, and by the rules of the distribution that it runs. */
unsigned catalog_node_roles(const struct catalog *catalog, const struct node *node);

/*
 * Returns the distribution that hosts are taken to run: `named`, unless that is NULL or the generic one. Any
 * host that is read then is read over SSH, so the first distribution that is reached that way stands in.
 */
const struct distro *catalog_host_distro(const struct catalog *catalog, const struct distro *named);
