/* Finds a window's name that is used again. Its journal then says "finished" of work that is not done. */
#pragma once

#include "core/journal/run.h"

struct core;

/* The latest try at a replacement, as the journal describes it. */
struct past_work {
	const char *name, *text;
	const char *machines; /* a digest; NULL in a journal of release 0.1 */
	int state;            /* as it closed */
	int64_t closed_ms;
};

/* What the journal says of its own writers, and of the windows that they had loaded. */
struct history {
	struct pairs processes;           /* each -> "attach" or "detach" */
	struct pairs listed, listed_then; /* replacement -> machines: now, and when the latest began */
	LIST(struct past_work) works;
};

void reuse_record(const struct core *core, struct record *attach);
void reuse_replay(struct core *core, const struct record *record);
/* That the window's name was used for other work, or NULL. It needs no facts. */
const char *reuse_conflict(struct core *core);
/* That a finished result no longer holds, or NULL. */
const char *reuse_lapsed(struct core *core);
/* The conflict, or else the lapse. */
const char *reuse_trouble(struct core *core);
