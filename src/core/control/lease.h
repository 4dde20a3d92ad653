/* Who holds the cluster's Lease, and whether this process should. */
#pragma once

#include "core/cluster/context.h"

struct core;

/* Returns the name under which this journal holds the Lease. */
const char *lease_own_holder(const struct core *core);
/* Returns the Lease while it keeps this process out, and otherwise NULL. */
const struct lease *lease_of_another(const struct core *core, const struct context *context);
const char *lease_holder_text(const struct lease *lease, struct pool *pool);

void lease_replay(struct core *core, const struct record *record);
/* Halts if the Lease has been lost. */
void lease_track(struct core *core);
/* Adds the process, and whom it may follow, to the subscription. Returns false if the Lease is lost. */
bool lease_add_succession(struct core *core, struct pool *pool, struct pairs *values);
/* Returns why another copy of the journal counts instead of this one, or NULL. */
const char *lease_other_copy(struct core *core);
bool lease_is_needed(struct core *core);
bool lease_is_held(const struct core *core, const struct context *context);
