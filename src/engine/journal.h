/* A journal is an append-only file of records, with one writer at a time. */
#pragma once

#include <sys/types.h>

#include "base/err.h"
#include "base/str.h"
#include "core/core.h"

struct journal {
	char *path;
	int fd; /* It is -1 until the file exists. */
	bool locked;
	bool rewritten;  /* An append found the file gone or changed. The owner clears this flag. */
	struct buf kept; /* It holds the whole records that were read or written so far. */
	off_t end;       /* It is the file's size as last seen, with any torn line. */
	size_t lines;
};

/* This does not touch the file. */
void journal_init(struct journal *journal, const char *path);
void journal_fini(struct journal *journal);
/* Creates the file and becomes its writer. Returns 1 if another process is the writer. */
int journal_lock(struct journal *journal, struct err *err);
void journal_unlock(struct journal *journal);
/* Tells whether some process is the writer of the journal at this path. */
bool journal_is_taken(const char *path);
/*
 * Passes on each record that has been added since the last call. A missing file has none. A torn last
 * line is left for the writer to finish or replace; damage anywhere else is an error.
 */
int journal_read(struct journal *journal, void (*each)(void *arg, const struct record *record), void *arg,
                 struct err *err);
int journal_replay(struct journal *journal, struct core *core, struct err *err);
/* Tells whether the journal's path still leads to the file as this process left it. */
bool journal_is_in_place(const struct journal *journal);
/*
 * Blocks until all of the lines are on disk, or leaves none of them. It may run off the loop. A journal that
 * is not in place is first written again, unless a longer one has taken its place.
 */
int journal_append(struct journal *journal, const struct buf *lines, struct err *err);
