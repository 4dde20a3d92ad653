/* An append-only file of records, with one writer at a time. */
#pragma once

#include <sys/types.h>

#include "base/err.h"
#include "base/str.h"
#include "core/core.h"

struct journal {
	char *path;
	int fd; /* -1 until the file exists */
	bool locked;
	off_t size; /* of the whole records read or written so far */
	size_t lines;
};

/* Touches nothing. */
void journal_init(struct journal *journal, const char *path);
void journal_fini(struct journal *journal);
/* Creates the file and becomes its writer. Gives 1 if another process is. */
int journal_lock(struct journal *journal, struct err *err);
void journal_unlock(struct journal *journal);
/* Whether some process is the writer of the journal at this path. */
bool journal_is_taken(const char *path);
/*
 * Passes on each record that has been added since the last call. A missing file has none. A torn last
 * line is left for the writer to finish or replace; damage anywhere else is an error.
 */
int journal_read(struct journal *journal, void (*each)(void *arg, const struct record *record), void *arg,
                 struct err *err);
int journal_replay(struct journal *journal, struct core *core, struct err *err);
/* Blocks until all of the lines are on disk, or leaves none of them. It may run off the loop. */
int journal_append(struct journal *journal, const struct buf *lines, struct err *err);
