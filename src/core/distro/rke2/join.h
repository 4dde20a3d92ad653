/* How a new machine enters an RKE2 cluster. */
#pragma once

#include "core/cluster/context.h"

/*
 * Returns the settings that EFFECT_JOIN writes: the window's and the machine's, and what follows from its
 * name, address, roles, labels and taints, where the host's own files do not say so already. Labels that a
 * kubelet may not set are left out.
 */
struct pairs join_settings(const struct context *context, const struct machine *machine,
                           const struct host *host);
/* Returns the window's labels that must be put on the Node afterwards. */
struct pairs join_late_labels(const struct context *context, const struct machine *machine);
/* Returns a setting as the host would have it once `settings` are written. A list is joined with ",". */
const char *join_setting(const struct context *context, const struct pairs *settings, const struct host *host,
                         const char *key);
/* Returns the items of a list setting, as join_setting and a host's config give it. */
struct names join_split(struct pool *pool, const char *list);

/* These return the labels that a kubelet may set, and the taints, as a command line spells them. */
struct names early_labels(struct pool *pool, const struct machine_spec *spec);
struct names early_taints(struct pool *pool, const struct machine_spec *spec);
