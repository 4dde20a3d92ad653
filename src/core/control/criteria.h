/* A replacement's finish criteria. Those that are other tools' work stay open, and block nothing. */
#pragma once

#include "core/cluster/context.h"

/* Each criterion that applies -> "done: how" or "open: what is left". */
struct pairs criteria_of(const struct context *context);
bool criterion_is_open(const struct pair *criterion);
/* What follows its first word. */
const char *criterion_detail(const struct pair *criterion);
