/* A change is in flight if it was sent and may yet land, although the action that sent it has ended. */
#pragma once

#include "core/cluster/context.h"

/* Returns from when a read must show the change, if it was made. That is ahead while a reply is awaited. */
int64_t sent_shows_by_ms(const struct sent_effect *sent);
/*
 * Returns that time for all that was sent to the machine before the action run started, or 0 if nothing was.
 */
int64_t in_flight_until_ms(const struct context *context, const struct machine *machine,
                           const struct action_run *action_run);
/* Returns the latest power change that may have reached the machine, or NULL. */
const struct sent_effect *machine_last_power_change(const struct context *context,
                                                    const struct machine *machine);
/* Returns a removal or reset of the old machine whose outcome is not known and does not show, or NULL. */
const struct sent_effect *in_flight_removal(const struct context *context);
/* Tells whether the facts were all read after the removal would have shown. */
bool removal_was_missed(const struct context *context, const struct sent_effect *removal);
/* Tells whether the watch may have yet to show a change to a pod. `sent` may be NULL. */
bool pod_change_may_lag(const struct context *context, const struct sent_effect *sent);
/* Tells whether an eviction of the pod has been made, or may yet turn out to have been. */
bool pod_eviction_is_sent(const struct context *context, const struct pod *pod);
