/* A reload takes an edited window in place of the one in force, where that fits what has been done. */
#pragma once

#include "core/control/proposal.h"

/* Tells whether the journal's latest record of the window has these values. */
bool reload_is_recorded(struct core *core, const struct window *window);
struct record reload_record(struct core *core, const struct window *window);
void reload_describe(struct core *core, struct proposal_details *details);
void reload_accept(struct core *core, const char *by);
