/* One action on one machine, from its draft to its end. A key, a runbook and a script all come here. */
#pragma once

#include "core/actions/action.h"

struct core;

/* Returns the context of the action run that a call would become if it were confirmed now. */
struct action_context action_draft(struct core *core, const struct progress *progress,
                                   struct action_call call, bool rolls_back);
/* Returns the context of the latest action run in `progress`. */
struct action_context action_current(struct core *core, const struct progress *progress);

bool action_rescues(const struct action_context *act);
/* Whether the action may go ahead although the journal cannot be written. */
bool action_may_skip_journal(const struct action_context *act);
/* Whether the action has made, or may have made, a change. */
bool action_is_underway(const struct action_context *act);
/* Whether the action has made a change since its latest confirmation. Until then it meets its guards. */
bool action_is_past_guards(const struct action_context *act);

struct preview action_preview(const struct action_context *act);
void action_start(struct core *core, const struct action_context *act, const struct preview *preview,
                  unsigned consents, const char *by);
void action_end(struct core *core, const struct progress *progress, enum action_state state, const char *why);
