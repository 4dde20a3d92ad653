/* How a new machine enters an RKE2 cluster. */
#pragma once

#include "core/cluster/context.h"

/* The settings that the window states: the machine's own, if any, over rke2.config over rke2.server. */
struct pairs join_stated(struct pool *pool, const struct window *window, const struct machine_spec *spec);
/*
 * The settings that a join writes, for EFFECT_JOIN: the window's and the machine's, and what follows
 * from its name, address, roles, labels and taints, where the host's own files do not say so already.
 * Labels that a kubelet may not set are left out.
 */
struct pairs join_settings(const struct context *context, const struct machine *machine,
                           const struct host *host);
/* The flags for Rancher's registration command, for EFFECT_REGISTER. */
struct pairs join_flags(const struct context *context, const struct machine *machine);
/* The window's labels that must be put on the Node afterwards. */
struct pairs join_late_labels(const struct context *context, const struct machine *machine);
/* Rancher's Machine for a Node, or NULL. */
const struct resource *join_rancher_machine(const struct context *context, const struct machine *machine);
/* Its host or its Node shows that Rancher provisioned it. */
bool join_rancher_owns(const struct context *context, const struct machine *machine);
/* The window gives Rancher's registration command, so Rancher owns the config and the version. */
bool join_is_by_rancher(const struct context *context);
/* A setting as the host's files would have it after `settings` are written; a list is joined with ",". */
const char *join_setting(const struct context *context, const struct pairs *settings, const struct host *host,
                         const char *key);
/* Whether the settings have this key, as a value or as a list. */
bool join_states(const struct pairs *settings, const char *key);
/* The items of a list setting, as join_setting and a host's config give it. */
struct names join_split(struct pool *pool, const char *list);
