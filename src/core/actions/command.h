/* Runs a site's own tool, and in a rollback its undo. */
#pragma once

#include "core/actions/action.h"

/*
 * Returns the latest run of the action's command, or of its undo in a rollback, or NULL. An earlier action
 * run counts too.
 */
const struct sent_effect *command_last(const struct action_context *act);
