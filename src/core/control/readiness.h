/* Whether an action may make its next change: its facts, its guards, the stop gates and the Lease. */
#pragma once

#include "core/control/action_run.h"

struct readiness {
	struct gate_results results; /* These come from the guards and the stop gates. */
	const char *refusal;         /* It says why the action cannot start, gates aside, or is NULL. */
	bool final;                  /* Waiting would not end the refusal. */
	bool of_lease;               /* The refusal is about the Lease. */
	int64_t patience_ms;         /* Waiting for this long might end a refusal that is not final. */
};

struct readiness action_readiness(struct core *core, const struct action_context *act);
/* Returns why the action's facts are not fresh and newer than `since_ms`, or NULL. Sets `act->seen_ms`. */
const char *action_unread(struct action_context *act, int64_t since_ms);
