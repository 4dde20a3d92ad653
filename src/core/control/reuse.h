/* Finds a window's name that is used again. Its journal then says "finished" of work that is not done. */
#pragma once

#include "core/journal/run.h"

struct core;

/* Past work is the latest try at a replacement, as the journal describes it. */
struct past_work {
	const char *name, *text;
	const char *machines; /* It is a digest, or NULL in a journal of release 0.1. */
	int state;            /* The replacement closed in this state. */
	int64_t closed_ms;
};

/* A writer is a process that has attached to the journal. */
struct journal_writer {
	const char *process;
	bool same_copy; /* It wrote the copy of the journal that this process has. */
	bool detached;
};

/* The history holds what the journal says of its own writers, and of the windows that they had loaded. */
struct history {
	LIST(struct journal_writer) writers;
	struct pairs listed,
		listed_then; /* They map replacements to their machines, now and at the last begin. */
	LIST(struct past_work) works;
	struct index works_by_name;
};

void reuse_record(const struct core *core, struct record *attach);
void reuse_replay(struct core *core, const struct record *record);
/* Returns a message if the window's name was used for other work, or NULL. It needs no facts. */
const char *reuse_conflict(struct core *core);
/* Returns a message if a finished result no longer holds, or NULL. */
const char *reuse_lapsed(struct core *core);
/* Returns the conflict, or else the lapse. */
const char *reuse_trouble(struct core *core);
