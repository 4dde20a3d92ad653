/* The journal and the Lease name each process that has driven a window. This is how they spell it. */
#pragma once

#include "base/mem.h"

struct process_id {
	const char *copy;   /* It stands for the host and directory of the journal that the process wrote. */
	const char *random; /* It tells the processes of one copy apart. */
};

/* A process is stored as "COPY.RANDOM". Any other text, and NULL, is read as a process without a copy. */
const char *process_id_write(struct pool *pool, struct process_id id);
struct process_id process_id_read(struct pool *pool, const char *text);

/* The Lease puts a scope before a name: "HOLDER/PROCESS" and "WINDOW/REPLACEMENT". */
const char *scoped_name_write(struct pool *pool, const char *scope, const char *name);
/* Returns the name, or NULL if the text has another scope. Either argument may be NULL. */
const char *scoped_name_read(const char *text, const char *scope);
