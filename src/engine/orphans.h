/* A site's commands that were still running when the pitwall that started them was killed. */
#pragma once

#include "core/core.h"
#include "net/process.h"

struct orphan {
	const char *path; /* of its PID file */
	const char *text; /* for the operator */
	struct process process;
	int64_t deadline_ms;
	bool switches; /* it changes a machine's power */
};

struct orphans {
	struct pool pool;
	LIST(struct orphan) list;
};

/* Only for the process that has just locked the window's journal: then no live pitwall owns a PID file. */
void orphans_find(struct orphans *orphans, const char *directory, const char *window);
/* Forgets those that have ended, kills those past their timeout, and tells the core what is left. */
void orphans_poll(struct orphans *orphans, struct core *core, int64_t now_ms);
