/*
 * Pairing lets the processes that share a window's state directory know of each other. The driver keeps a
 * presence file up to date and empties an inbox; it never waits for a co-pilot.
 */
#pragma once

#include <uv.h>

#include "core/core.h"

struct pairing {
	const char *presence, *inbox; /* Both are paths. */

	/* Only the driver uses the remaining members. */
	struct presence written;
	int64_t written_ms;
	bool writing;
	uv_work_t work;
};

void pairing_init(struct pairing *pairing, struct pool *pool, const char *directory, const char *window);

/* The driver calls the next three functions. Publishing writes off the loop, on a change or now and then. */
void pairing_publish(struct pairing *pairing, uv_loop_t *loop, const struct presence *presence,
                     int64_t now_ms);
/* Call this once the loop has run dry. */
void pairing_withdraw(const struct pairing *pairing);
/* Passes on and removes each message, oldest first. */
void pairing_collect(const struct pairing *pairing, void (*each)(void *arg, const struct request *request),
                     void *arg);

/* Any process may call the rest. Reading returns false if no driver has been heard from lately. */
bool pairing_read(const struct pairing *pairing, struct presence *presence);
/* Leaves a halt or a note in the driver's inbox. */
int pairing_post(const struct pairing *pairing, const struct request *request, struct err *err);
bool pairing_delivered(const struct pairing *pairing);
