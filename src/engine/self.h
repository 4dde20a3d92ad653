/* These functions name this process and its operator, for the journal and the Lease. */
#pragma once

#include "base/mem.h"

/* Returns "user@host". Under sudo, the user is the one who ran sudo. */
const char *self_operator(struct pool *pool);
/* Returns sixteen random hexadecimal digits. */
const char *self_random(struct pool *pool);
/* Returns a fresh ID for this process on the journal at this path, for core_options.process. */
const char *self_process_id(struct pool *pool, const char *journal);
