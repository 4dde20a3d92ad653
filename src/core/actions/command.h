/* Runs a site's own tool, and in a rollback its undo. */
#pragma once

#include "core/actions/action.h"

/* The latest run of the job's command, or of its undo in a rollback, even by an earlier task; or NULL. */
const struct sent_effect *command_last(const struct action_context *act);
