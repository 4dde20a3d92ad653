/*
 * A status says where a window stands, for the commands that drive it or report on it. Asking changes
 * nothing. A text is valid until the next call into the core, unless the function takes a pool.
 */
#pragma once

#include "core/facts/facts.h"
#include "core/journal/values.h"
#include "core/spec/window.h"

struct core;

struct replacement_status {
	const struct replacement *replacement; /* If it is NULL, the other members are zero too. */
	enum progress_state state;
	bool open;             /* The replacement is under way, or is being rolled back. */
	const char *left_down; /* It names the workloads that lacked ready pods at the close, or is NULL. */
	int64_t rollback_ms;   /* The latest rollback began at this time. */
};

struct action_status {
	const char *name; /* It is NULL before the first action. */
	enum action_state state;
	const char *why; /* It says why the action did not get done. */
	int64_t started_ms;
};

struct window_status {
	struct replacement_status current; /* It is the open replacement, or else the next to begin. */
	struct replacement_status latest;  /* This replacement began last. */
	const char *open_name; /* It names the open replacement, even if the window no longer lists it. */
	struct action_status last_action;
	bool busy;    /* An action or a rollback is under way. */
	size_t halts; /* The journal holds this many halts. */
};

struct window_status core_status(const struct core *core);
/* `replacement` is one of the core's window, or NULL. */
struct replacement_status core_replacement_status(const struct core *core,
                                                  const struct replacement *replacement);
/* Returns the rows that the event log shows for a record. */
struct names record_log_rows(const struct record *record, struct pool *pool);

/* Says why a replacement of an ordinary window has no machine to stage, or returns NULL. */
const char *core_why_not_staged(const struct core *core, const struct replacement *replacement);

/* This is how far the staging of one machine has come. */
struct staging_status {
	const char *trouble; /* It says why the staging cannot go on, or is NULL. */
	int boots;           /* The open try has powered the machine on this many times. */
	bool powered_on;
	bool power_cut; /* The machine did not shut down cleanly. */
};

/* The core's window is a staging. A refused action counts as trouble only once the try has `begun`. */
struct staging_status core_staging_status(const struct core *core, const struct replacement *replacement,
                                          bool begun, struct pool *pool);

struct staged_image {
	const char *name;
	enum image_place place;
	bool is_mutable;     /* The image is named by a tag alone. */
	const char *failure; /* It says why the image could not be copied, or is NULL. */
};

/* These findings can be made only while a staged machine is on. */
struct staging_findings {
	LIST(struct staged_image) images;
	const char *version; /* It is the distribution's version on the machine, or NULL. */
	struct names warnings;
};

/* Updates the findings about the current machine. Its images and version stay while they cannot be read. */
void core_staging_findings(struct core *core, struct staging_findings *findings, struct pool *pool);
