/* This module stores an etcd snapshot. The file is written and verified off the loop, and kept only whole. */
#pragma once

#include "platform/poller.h"

struct snapshot_source {
	const char *name;   /* This names the file. A .zip cannot be checked against etcd's own hash. */
	const char *sha256; /* This is the digest of the whole file, where the sender gives one. */
	/* This optional callback runs whenever all that was added has been written. */
	void (*written)(struct operation *op);
};

/*
 * The snapshot lives in the operation's pool, as the source's text must. From now on, only snapshot_end may
 * end the operation.
 */
struct snapshot *snapshot_begin(struct operation *op, struct snapshot_source source);
/* Returns false once writing has failed. */
bool snapshot_add(struct snapshot *snapshot, const void *bytes, size_t len);
/*
 * Nothing more will come. With OUTCOME_DONE, the operation ends with the file's path once that is verified
 * and on disk. Otherwise it ends with `error`. A failure to write outranks both.
 */
void snapshot_end(struct snapshot *snapshot, enum outcome outcome, const char *error);
