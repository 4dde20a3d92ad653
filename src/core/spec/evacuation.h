/* An evacuation says what becomes of each Longhorn replica on a node that leaves. forecast/ works it out. */
#pragma once

#include "base/list.h"

/* The outcomes are in order of severity, the worst first. */
enum replica_outcome {
	REPLICA_BLOCKED, /* It has nowhere to go, and its volume would be left with fewer replicas than it
	                    had. */
	REPLICA_STAYS,   /* It has nowhere to go, but its volume can do without it. */
	REPLICA_MOVES,
	REPLICA_OUTCOME_COUNT,
};

extern const char *const replica_outcome_names[REPLICA_OUTCOME_COUNT];

struct replica_forecast {
	const char *volume; /* It is the "namespace/name" of the volume's claim, or else the volume's own. */
	enum replica_outcome outcome;
	const char *reason;
	const char *fix; /* It may be NULL. */
	bool rebuilding; /* The copying has begun. */
	bool awaited;    /* Longhorn has a copy of the volume to make, or this replica to remove. */
};

struct evacuation {
	LIST(struct replica_forecast) replicas; /* The worst come first. */
	const char *assumed; /* It says what disks a future node is assumed to have, or is NULL. */
};

/* Returns text such as "stays 1, moves 14". */
const char *evacuation_totals(const struct evacuation *evacuation, struct pool *pool);
/* Returns text such as "shop/db blocked: REASON; fix: FIX". */
const char *replica_forecast_text(const struct replica_forecast *replica, struct pool *pool);
