/* Times how long the evicted pods take to go, which no pod tells beforehand. Later estimates use that. */
#pragma once

#include "core/cluster/context.h"

struct termination {
	const char *workload;
	int64_t took_ms; /* It is 0 until the pod has gone. */
};

/* Each is of one effect of the running action, from its `first_sent` on. */
struct terminations {
	struct pool pool;
	LIST(struct termination) list;
};

/* The context is that of the running action. */
void terminations_track(struct terminations *terminations, const struct context *context);
/* Adds each workload's longest time to the record of the action's end, and starts afresh. */
void terminations_record(struct terminations *terminations, struct record *end);
