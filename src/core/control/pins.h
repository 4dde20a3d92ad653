/* Records who each machine is, so that no later change can land on another. */
#pragma once

#include "core/cluster/context.h"

struct core;

/* Pins what is newly seen. It commits at most one record, and returns whether it did. */
bool pins_add(struct core *core, const struct context *context);
/* Records one hold that someone else has lifted, and returns whether there was one. */
bool pins_drop_lifted(struct core *core, const struct context *context);
