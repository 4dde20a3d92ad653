/* RKE2 in a custom cluster of Rancher's, which registers each host and keeps a Machine for its Node. */
#pragma once

#include "core/cluster/context.h"

/* The platform puts the version that Rancher prefers in the place of the star. */
#define RANCHER_MACHINES "/apis/cluster.x-k8s.io/*/machines"

extern const struct distro_variant variant_rancher;

/* Returns the flags of Rancher's registration command, for EFFECT_REGISTER. */
struct pairs rancher_join_flags(const struct context *context, const struct machine *machine);
void rancher_describe_join(const struct action_context *act, struct preview *preview);
/* Returns Rancher's Machine for the machine's Node, or NULL. */
const struct resource *rancher_find_machine(const struct context *context, const struct machine *machine);
/* Whether its host or its Node shows that Rancher provisioned the machine. */
bool rancher_owns(const struct context *context, const struct machine *machine);
