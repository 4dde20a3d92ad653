/* This follows the changes that a window makes for a while only: cordons, taints, labels and surges. */
#pragma once

#include "cli/report/entry.h"

enum hold_kind {
	HOLD_CORDON,
	HOLD_TAINT,
	HOLD_EXCLUSION,
	HOLD_SURGE,
	HOLD_KIND_COUNT,
};

struct holds {
	/* Each maps a node or a pod to the ID of the effect that may have changed it. */
	json_t *objects[HOLD_KIND_COUNT];
	bool action_holds; /* A taint of the latest action is not meant to stay. */
};

void holds_init(struct holds *holds);
void holds_fini(struct holds *holds);
/* Takes each record of the journal in turn. */
void holds_note(struct holds *holds, const struct record *record);
/* Says in words how to take back a hold. */
const char *holds_remedy(enum hold_kind kind);
