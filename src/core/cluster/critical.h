/* These check that each entry of the window's `critical` list names something, or it protects nothing. */
#pragma once

#include "core/cluster/context.h"

/* Asks for the CronJobs of each namespace in which an entry matches nothing else. */
void critical_subscribe(const struct context *context, struct subscriber *subscriber);
/*
 * Returns why the entry matches nothing, or NULL. `certain` is false while it may yet name a CronJob. The
 * pods and the workloads must have been read.
 */
const char *critical_mismatch(const struct context *context, const char *entry, bool *certain);
