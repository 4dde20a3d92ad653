/* What the key `s` asks for, which an approval asks for too. */
#pragma once

#include "base/err.h"

struct core;

/* Fails if no replacement can go on at all, as opposed to not yet. */
int request_refusal(struct core *core, struct err *err);
/* Proposes the next step, or to resume. It asks no question of the new machine. */
int request_step(struct core *core, struct err *err);
