/* Carries a replacement or a rollback forward, one record at a time, and fires the stops. */
#pragma once

#include "core/cluster/context.h"

struct core;

void runner_advance(struct core *core);
/* Cuts short whatever runs, and latches a halt on the open replacement. */
void runner_halt(struct core *core, const char *by, const char *why);
/* Puts back the pods that a drain has released and left. Returns whether any has yet to settle. */
bool runner_undo_surges(struct core *core);
