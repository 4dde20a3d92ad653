/* A replacement's finish criteria. Those that are other tools' work stay open, and block nothing. */
#pragma once

#include "core/cluster/context.h"

/* Returns the criteria that apply to the context's replacement, as they stand now. */
struct criteria criteria_of(const struct context *context);
