/* A pod that has run for months may be unable to start again. A dry run of its successor tells. */
#pragma once

#include "core/cluster/context.h"

/* Returns what the dry run of the pod's set has found, or NULL if there has been none. */
const struct admission *pod_admission(const struct context *context, const struct pod *pod);
/* Whether the dry runs that the node's drain needs are all fresh. If not, `why` says so. */
bool admissions_are_read(const struct context *context, const struct machine *machine, struct reason *why);
/* Returns one sentence on what the dry runs could not prove, or NULL. */
const char *admissions_unproved(const struct context *context);
/* Subscribes to a dry run for each set that has a ready pod on one of these nodes. */
void admissions_subscribe(const struct context *context, const struct names *nodes,
                          struct subscriber *subscriber);
