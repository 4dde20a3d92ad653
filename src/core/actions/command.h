/* Runs a site's own tool, and in a rollback its undo. */
#pragma once

#include "core/actions/action.h"

/* Returns the latest run of the command, or in a rollback of its undo, by any action run; or NULL. */
const struct sent_effect *command_last(const struct action_context *act);
