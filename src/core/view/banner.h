/* Is it safe to go on? If not, why? What will the next key do? How do I get back? */
#pragma once

#include "core/cluster/context.h"
#include "core/view.h"

void banner_show(struct core *core, const struct context *context, struct view_banner *out);
