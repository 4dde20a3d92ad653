/* This module runs child processes on the loop. Each has its own session, away from the terminal. */
#pragma once

#include <uv.h>

#include "base/str.h"

struct child; /* A child is valid until its `done` callback returns. */

struct child_result {
	const char *error; /* This is NULL if the child exited by itself, with any status. */
	bool started, cancelled;
	int status;
	struct buf out, err; /* Too much output ends the child with an error. */
};

/* child_start copies the request. */
struct child_request {
	const char *const *argv; /* The list ends with NULL, and argv[0] is sought on PATH. */
	const char *directory;
	struct pairs environment; /* These variables are added to pitwall's own. */
	const void *input;
	size_t input_len;
	int64_t timeout_ms;
	/* If this is set, a timeout or cancel sends SIGINT first, and gives the group this long to end. */
	int64_t interrupt_ms;
	/* While the child runs, this optional file holds `label` and the child's line of /proc/PID/stat. */
	const char *pid_file, *label;
	bool terminal; /* The child shares pitwall's session, standard input and error, for a login. */
	/*
	 * This optional callback takes standard output as it arrives, without a limit. Returning false ends
	 * the child with an error.
	 */
	bool (*chunk)(void *arg, const char *bytes, size_t len);
	void (*done)(void *arg, const struct child_result *result);
	void *arg;
};

/* `done` runs exactly once, and never inside these calls. A timeout or cancel ends its process group. */
struct child *child_start(uv_loop_t *loop, const struct child_request *request);
void child_cancel(struct child *child);
