/* This module masks the secrets of a config that pitwall has not read, and so knows only by their shape. */
#pragma once

#include "base/mem.h"

/* Returns another program's words about a config, without anything that looks like a key or a token. */
const char *talos_scrub(struct pool *pool, const char *text);
