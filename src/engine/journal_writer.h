/* The journal writer holds each effect back until the records before it are on disk. */
#pragma once

#include <uv.h>

#include "core/core.h"
#include "engine/journal.h"

struct journal_writer {
	uv_loop_t *loop;
	struct journal *journal;
	/* It is called for each effect once its batch is written, or with `error` if the write failed. */
	void (*release)(void *arg, const struct effect *effect, const char *error);
	/* It is called after each write. Lines that failed are kept, and tried again with the next write. */
	void (*wrote)(void *arg, const char *error);
	void *arg;

	/* The remaining members are private. */
	VEC(struct outbox) waiting;
	struct buf lines, writing;
	size_t batch; /* The write under way covers this many of `waiting`. */
	bool busy, failed;
	struct err error;
	uv_work_t work;
};

void journal_writer_add_take(struct journal_writer *writer, struct outbox *outbox);
/* Starts a write, unless one is under way or there is nothing to write. */
void journal_writer_write(struct journal_writer *writer);
/* Tells whether every record that the writer was given is on disk. */
bool journal_writer_is_done(const struct journal_writer *writer);
/* Writes what is left, blocking, and frees everything. Call this once the loop has run dry. */
int journal_writer_finish(struct journal_writer *writer, struct err *err);
