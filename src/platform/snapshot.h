/* An etcd snapshot on its way into a file here. It is written and verified off the loop, and kept only whole.
 */
#pragma once

#include "platform/poller.h"

struct snapshot_source {
	const char *name;   /* of the file; one that ends in .zip cannot be checked against etcd's own hash */
	const char *sha256; /* of the whole, where the sender gives one */
	/* If set, runs whenever all that was added has been written. */
	void (*written)(struct operation *op);
};

/* It lives in the operation's pool, as the source's text must. Only snapshot_end may end the operation from
 * now on. */
struct snapshot *snapshot_begin(struct operation *op, struct snapshot_source source);
/* False once writing has failed. */
bool snapshot_add(struct snapshot *snapshot, const void *bytes, size_t len);
/*
 * Nothing more will come. With OUTCOME_DONE, the operation ends with the file's path once that is verified
 * and on disk. Otherwise it ends with `error`. A failure to write outranks both.
 */
void snapshot_end(struct snapshot *snapshot, enum outcome outcome, const char *error);
