/* How a gate asks for the sources that only it reads. */
#pragma once

#include "core/effect.h"

struct wanter {
	struct wants *wants;
	int64_t since_ms;
};

/* Adds a want unless it is there. Valid until the next call; its text must live in the wants' pool. */
struct want *wanter_add(struct wanter *wanter, enum source source, const char *subject);
