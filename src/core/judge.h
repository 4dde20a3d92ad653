/* The one place where a gate's verdict meets its timeout and its waivers. */
#pragma once

#include "core/gate.h"

struct timer {
	const struct gate *gate;
	const struct progress *progress;
	char *machine;
	int64_t since_ms; /* when the gate was first seen unmet or unknown */
	int64_t read_ms;
	int64_t disputed_ms; /* when it was first seen to rest on a disagreement; 0 while it does not */
};

struct judge {
	VEC(struct timer) timers;
	/* The readings already taken of each scene; whoever ends the scenes empties it. */
	VEC(struct reading *) taken;
};

void judge_fini(struct judge *judge);
/* Lives as long as the scene. */
const struct reading *judge_read(struct judge *judge, const struct scene *scene, const struct gate *gate,
                                 const struct party *party);
/* Adds each gate on the cluster, or on `side`, or on every side that it judges, unless it is there. */
void judge_read_all(struct judge *judge, const struct scene *scene, const struct gates *gates, enum side side,
                    struct readings *out);
void readings_add(struct readings *readings, const struct scene *scene, const struct reading *reading);
/* The gravest that is not go, or NULL. With `settling`, a drain's expected effects are let through. */
const struct reading *readings_blocker(const struct readings *readings, bool settling);
/* "csi on worker-4: driver x is not registered" */
const char *reading_text(const struct reading *reading, struct pool *pool);

/* A gate's or action's timeout: the window's or else the default, plus extensions. */
int64_t judge_timeout(const struct scene *scene, const char *name, int64_t default_ms);
bool judge_waived(const struct scene *scene, const struct gate *gate, const struct party *party);
