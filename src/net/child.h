/* Child processes on the loop. Each has a session of its own, so it cannot reach the terminal. */
#pragma once

#include <uv.h>

#include "base/str.h"

struct child; /* valid until its `done` callback returns */

struct child_result {
	const char *error; /* NULL when it exited by itself, with any status */
	bool started, cancelled;
	int status;
	struct buf out, err; /* capped: a flood ends the child with an error */
};

/* Copied by child_start. */
struct child_request {
	const char *const *argv; /* ends with NULL; argv[0] is sought on PATH */
	const char *directory;
	struct pairs environment; /* added to ours */
	const void *input;
	size_t input_len;
	int64_t timeout_ms;
	/* If set, a timeout or cancel sends SIGINT first, and gives the whole group this long to end. */
	int64_t interrupt_ms;
	/* If set, a file that holds `label` and the child's line of /proc/PID/stat for as long as it runs. */
	const char *pid_file, *label;
	bool terminal; /* the exception, for a login: it shares our session, standard input and error */
	/* If set, takes standard output as it arrives, uncapped; false ends the child with an error. */
	bool (*chunk)(void *arg, const char *bytes, size_t len);
	void (*done)(void *arg, const struct child_result *result);
	void *arg;
};

/* `done` runs exactly once, and never inside these calls. A timeout or cancel ends its process group. */
struct child *child_start(uv_loop_t *loop, const struct child_request *request);
void child_cancel(struct child *child);
