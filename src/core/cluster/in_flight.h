/* Changes that were sent and may yet land, although the action that sent them has ended. */
#pragma once

#include "core/cluster/context.h"

/* From when a read must show the change, if it was made. Ahead of now while its reply is awaited. */
int64_t sent_shows_by_ms(const struct sent_effect *sent);
/* The same for all that was sent to the task's machine before the task started; 0 if nothing was. */
int64_t in_flight_until_ms(const struct context *context, const struct machine *machine,
                           const struct action_run *action_run);
/* The latest power change that may have reached the machine, or NULL. */
const struct sent_effect *machine_last_power_change(const struct context *context,
                                                    const struct machine *machine);
/* A removal or reset of the old machine whose outcome is not known and does not show; or NULL. */
const struct sent_effect *in_flight_removal(const struct context *context);
/* Whether the facts were all read after it would have shown. */
bool removal_was_missed(const struct context *context, const struct sent_effect *removal);
