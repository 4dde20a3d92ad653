/* An orphan is a site's command that was still running when the pitwall that started it was killed. */
#pragma once

#include "core/core.h"
#include "net/process.h"

struct orphan {
	const char *path; /* It is the path of the PID file. */
	const char *text; /* It describes the command to the operator. */
	struct process process;
	int64_t deadline_ms;
	bool switches; /* The command changes a machine's power. */
};

struct orphans {
	struct pool pool;
	LIST(struct orphan) list;
};

/* Call this only just after locking the window's journal, when no live pitwall owns a PID file. */
void orphans_find(struct orphans *orphans, const char *directory, const char *window);
/* Forgets the orphans that have ended, kills those past their timeout, and tells the core what is left. */
void orphans_poll(struct orphans *orphans, struct core *core, int64_t now_ms);
