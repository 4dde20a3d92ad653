/* One action on one machine, from its draft to its end. A key, a runbook and a script all come here. */
#pragma once

#include "core/actions/action.h"

struct core;

struct readiness {
	struct gate_results results; /* They are of the guards, and of the gates that stop the runbook. */
	const char *refusal;         /* It says why the action cannot start, gates aside, or is NULL. */
	bool final;                  /* Waiting would not end the refusal. */
	bool of_lease;               /* The refusal is about the Lease. */
	int64_t patience_ms;         /* Waiting for this long might end a refusal that is not final. */
};

struct action_context action_context_of(struct core *core, const struct progress *progress,
                                        const struct action_run *action_run);
/* Returns the action run that a call would become if it were confirmed now. */
struct action_run *action_draft(struct core *core, const struct progress *progress, struct action_call call,
                                bool rolls_back);
bool action_rescues(const struct action_context *act);
/* It has made, or may have made, a change. */
bool action_is_underway(const struct action_context *act);
/* The same, since its latest confirmation: an action that is taken up again meets its guards again. */
bool action_is_past_guards(const struct action_context *act);
/* Why the facts that it reads are not fresh and newer than `since_ms`, or NULL. Sets act->seen_ms. */
const char *action_unread(struct action_context *act, int64_t since_ms);
struct readiness action_readiness(struct core *core, const struct action_context *act);
struct preview action_preview(const struct action_context *act);
void action_start(struct core *core, const struct action_context *act, const struct preview *preview,
                  unsigned consents, const char *by);
void action_end(struct core *core, const struct progress *progress, enum action_state state, const char *why);
const char *call_title(const struct context *context, const struct action_call *call);

/* Tells whether an action may go ahead although the journal cannot be written. */
bool core_excuses_journal(const struct action_context *act);
