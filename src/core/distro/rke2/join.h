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
/* Returns all of the host's settings as they will be after the join. A list is joined with ",". */
struct pairs join_outcome(const struct context *context, const struct machine *machine,
                          const struct host *host);

/* Returns the cluster-cidr that a server sets. It has two ranges in a dual-stack cluster. */
struct names join_pod_ranges(const struct context *context);
/* Returns the first of the addresses that is of the range's family, or NULL. */
const char *join_same_family(const struct names *addresses, const char *range);
/* Returns the machine's address. In a dual-stack cluster its link's address of the other family goes with it.
 */
const char *join_node_ip(const struct context *context, const struct machine *machine,
                         const struct host *host);

/* These return the labels that a kubelet may set, and the taints, as a command line spells them. */
struct names early_labels(struct pool *pool, const struct machine_spec *spec);
struct names early_taints(struct pool *pool, const struct machine_spec *spec);
