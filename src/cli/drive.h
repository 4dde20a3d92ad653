/* Drives the core without a screen: prints its log, and answers its proposals from flags or the terminal. */
#pragma once

#include "cli/cli.h"
#include "cli/prompt.h"
#include "core/status.h"

struct drive {
	struct cli *cli;
	/* Called whenever nothing runs and nothing is proposed: makes the next request, or ends. */
	void (*goal)(struct drive *drive);
	/* Optional: takes a refusal, which then does not end the command. */
	void (*refused)(struct drive *drive, const char *why);
	/* Optional: ends the command in its own words, after a halt. */
	void (*halted)(struct drive *drive);
	/* Optional: called as the command ends, while the core can still be read. */
	void (*ended)(struct drive *drive);
	void *state; /* the goal's own */

	struct view view;
	const struct replacement *current; /* at the start, the replacement that was open or next */
	size_t confirmed;                  /* proposals so far, not counting a resume */
	bool resumed;

	/* The rest is its own. */
	struct prompt prompt;
	struct request answer;
	size_t halts, printed, consent_at;
	int64_t started_ms, refused_ms, status_ms;
	bool started;
	struct buf backlog;
	const char *result;
	char shown[LINE_SIZE], why[PLAN_SIZE + 3 * LINE_SIZE];
};

/* Loads the window, and runs until the goal ends it. */
enum exit_status drive_main(struct cli *cli, void (*goal)(struct drive *drive), void *state);
/* The same once the window is loaded, for a drive that has only its first members set. */
enum exit_status drive_serve(struct drive *drive);
struct window_status drive_status(const struct drive *drive);
/* A refusal ends the command, unless `refused` takes it. */
void drive_request(struct drive *drive, const struct request *request);
/* `result` is "done", or how it fell short: "refused", "stopped", "halted", "failed", "held". */
void drive_end(struct drive *drive, const char *result, const char *format, ...) PRINTF(3, 4);
/* If the replacement is stopped or halted: resumes it, once and with --resume, or else ends. */
bool drive_meet_latch(struct drive *drive);
/* The flag that gives a consent. Sets whether it was given. */
const char *drive_flag_for(const struct drive *drive, enum consent consent, bool *given);

/* The flags that answer proposals. */
#define DRIVE_FLAGS "yes", "delete-emptydir-data", "delete-local-data", "force", "attest", "repeat"
