/* The banner says whether it is safe to go on and why, what the next key does, and how to get back. */
#pragma once

#include "core/cluster/context.h"
#include "core/view.h"

void banner_show(struct core *core, const struct context *context, struct view_banner *out);
