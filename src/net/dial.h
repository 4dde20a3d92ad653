/* This module opens a TCP connection that notices within seconds when its peer loses power. */
#pragma once

#include <uv.h>

struct dial; /* A dial is valid until `done` runs or it is cancelled. */

/*
 * Tries each of the host's addresses for `timeout_ms`. `done` runs later, with a non-blocking socket that
 * is now the caller's, or with a negative libuv error.
 */
struct dial *dial_start(uv_loop_t *loop, const char *host, int port, uint64_t timeout_ms,
                        void (*done)(void *arg, int fd), void *arg);
/* `done` will not run. */
void dial_cancel(struct dial *dial);
