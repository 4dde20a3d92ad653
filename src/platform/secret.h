/* This module fetches a window's secret off the loop when it is needed. text_clean then masks it. */
#pragma once

#include "base/str.h"
#include "platform/platform.h"

/* Exactly one of `value` and `error` is set; both are borrowed for the call. */
typedef void secret_done(void *arg, const char *value, const char *error);

struct secret_waiter {
	secret_done *done;
	void *arg;
};

/* Set the first three fields, and leave the rest zeroed. */
struct secret {
	const struct platform_env *env;
	const char *name; /* Messages name the secret by this key of the window. */
	secret_ref ref;

	char *value;
	struct err error;
	uint64_t expires_ms;
	struct child *child;
	VEC(struct secret_waiter) waiters;
	bool closed;
};

/* `done` runs exactly once, perhaps inside this call. A command's answer is kept until it is refused. */
void secret_get(struct secret *secret, secret_done *done, void *arg);
/* This callback ends the read of the SOURCE_SECRET poller that is its `arg`. It discards the value. */
secret_done secret_report;
/* The value was refused, so it will be fetched anew, though not at once. */
void secret_refused(struct secret *secret);
/* Whoever waits, now or later, gets an error. */
void secret_cancel(struct secret *secret);
/* Call this once nobody waits. */
void secret_fini(struct secret *secret);
