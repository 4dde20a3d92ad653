/* This module journals the ways in which work ends: a halt, a stop, a failed action and a close. */
#pragma once

#include "core/cluster/inventory.h"
#include "core/control/action_run.h"

void ending_halt(struct core *core, const struct progress *progress, const char *by, const char *why);
/* `cause` names a gate, an action or a command. `machine` may be NULL. */
void ending_stop(struct core *core, const struct context *context, const char *cause,
                 const struct machine *machine, const struct reason *why);
/* Ends an action that did not get done, and with it whatever it was part of. */
void ending_give_up(struct core *core, const struct action_context *act, enum action_state state,
                    const char *why);
void ending_close(struct core *core, const struct progress *progress, enum progress_state state);
/* Journals the inventory from before or after a replacement. The report compares the two. */
void inventory_commit(struct core *core, const struct context *context, enum inventory_time when);
