/* How a gate asks for the sources that only it reads. */
#pragma once

#include "core/spec/effect.h"

struct subscriber {
	struct subscriptions *subscriptions;
	int64_t since_ms;
};

/* Adds a want unless it is there. Valid until the next call; its text must live in the wants' pool. */
struct subscription *subscribe(struct subscriber *subscriber, enum source source, const char *subject);
