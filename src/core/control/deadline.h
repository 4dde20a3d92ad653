/* Whether what is left of a replacement, and its rollback, fit before the window closes. */
#pragma once

#include "core/cluster/context.h"

/* Returns NULL while there is time. */
const char *deadline_warning(const struct context *context);
