/* This module runs the shell lines of a window for any platform that polls. */
#pragma once

#include "net/child.h"
#include "platform/poller.h"

/* This directory holds a window's PID files. Each file starts with a line "DEADLINE-MS EFFECT OBJECT". */
#define SITE_RUNNING "running"

/* A shell is one running line. Only the end of its output is kept, so a wordy tool is not cut short. */
struct shell {
	struct pollers *pollers;
	struct child *child;
	struct pool pool;
	struct buf tail;
	uint64_t began_ms;
	void (*done)(void *arg, struct shell *shell, const struct child_result *result);
	void *arg;
};

/*
 * Runs the line in the window's directory. With `merged`, standard error joins the output. `done` gets
 * the request's `arg`, and the shell is freed when `done` returns.
 */
struct shell *shell_start(struct pollers *pollers, const char *line, bool merged,
                          struct child_request request,
                          void (*done)(void *arg, struct shell *shell, const struct child_result *result));
/* Returns the child's error, else the last line that it printed, else its exit status. */
const char *shell_message(struct shell *shell, const struct child_result *result);
/* This is the `abort` of a poller whose `reading` is a shell. */
void shell_abort(struct poller *poller);

/*
 * Runs the line as the operation's change, and ends the operation. `timeout_ms` holds unless the effect has
 * its own.
 */
void shell_change(struct operation *op, const char *line, struct pairs environment, int64_t timeout_ms);
/*
 * Completes the operation's request, whose timeout is set. The command is interrupted before it is killed,
 * and has a PID file while it runs, by which the next pitwall finds it if this one is killed.
 */
void shell_track(struct operation *op, struct child_request *request);
