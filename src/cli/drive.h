/*
 * A drive runs the core without a screen. It prints the log, and answers proposals from flags or the
 * terminal.
 */
#pragma once

#include "cli/cli.h"
#include "cli/prompt.h"
#include "core/status.h"

struct drive {
	struct cli *cli;
	/*
	 * It is called whenever nothing runs and nothing is proposed. It makes the next request, or ends the
	 * drive.
	 */
	void (*goal)(struct drive *drive);
	/* This optional hook takes a refusal, which then does not end the command. */
	void (*refused)(struct drive *drive, const char *why);
	/* This optional hook ends the command in its own words, after a halt. */
	void (*halted)(struct drive *drive);
	/* This optional hook is called as the command ends, while the core can still be read. */
	void (*ended)(struct drive *drive);
	void *state;   /* It belongs to the goal. */
	bool attended; /* A person is at the terminal for a machine's questions, even if `yes` is set. */

	struct view view;
	const struct replacement *current; /* At the start, it is the replacement that was open or next. */
	size_t confirmed; /* It counts the confirmed proposals, but no resume and no answer. */
	bool resumed;

	/* The remaining members are private. */
	struct prompt prompt;
	struct request answer;
	size_t halts, printed, consent_at;
	int64_t started_ms, refused_ms, status_ms;
	bool started;
	bool asked_in_stop; /* A stop was latched already when the question was put. */
	struct buf backlog;
	const char *result;
	char shown[LINE_SIZE], why[PLAN_SIZE + 3 * LINE_SIZE];
};

/* Loads the window, and runs until the goal ends it. */
enum exit_status drive_main(struct cli *cli, void (*goal)(struct drive *drive), void *state);
/* Runs until the goal ends the drive. The window must be loaded, and only the members up to `attended` set.
 */
enum exit_status drive_serve(struct drive *drive);
struct window_status drive_status(const struct drive *drive);
/* With either of these two, a refusal ends the command unless `refused` takes it. */
void drive_request(struct drive *drive, const struct request *request);
void drive_refuse(struct drive *drive, const char *why);
/* Adds a line to the progress that is printed. */
void drive_add_line(struct drive *drive, int64_t at_ms, const char *text);
/*
 * `result` is "done", or says how the command fell short: "refused", "stopped", "halted", "failed" or "held".
 */
void drive_end(struct drive *drive, const char *result, const char *format, ...) PRINTF(3, 4);
/*
 * Returns false unless the replacement is stopped or halted. With --resume it then resumes once; otherwise it
 * ends the drive.
 */
bool drive_meet_latch(struct drive *drive);
/* Returns the flag that gives a consent, and sets whether that flag was given. */
const char *drive_flag_for(const struct drive *drive, enum consent consent, bool *given);

/* These flags answer proposals. */
#define DRIVE_FLAGS                                                                                          \
	"yes", "delete-emptydir-data", "delete-local-data", "force", "attest", "repeat", "unverified"
