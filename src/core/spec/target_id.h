/* A target's ID tells machines apart. A name cannot, since the two machines of a takeover share theirs. */
#pragma once

#include "core/spec/window.h"

/* A zeroed ID stands for no machine, as in an action on the cluster. */
struct target_id {
	enum side side; /* This is its side in the replacement that names it. Any other node has none. */
	const char *name;
	const char *text; /* The journal and the store spell it as "old/worker-1" or "node/server-2". */
};

/* Both copy what they are given into the pool. NULL gives a zeroed ID. */
struct target_id target_id_make(struct pool *pool, enum side side, const char *name);
struct target_id target_id_parse(struct pool *pool, const char *text);
/* Two zeroed IDs are equal too. */
bool target_id_equals(struct target_id a, struct target_id b);

/* The two convert between a side and "old", "new" or "". */
const char *side_name(enum side side);
enum side side_parse(const char *name);
