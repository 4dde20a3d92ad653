/* Parsers, as functions of bytes. The sanitizers are the judge. */
#pragma once

#include "base/str.h"

struct fuzz_input {
	struct pool *pool; /* ends with the round */
	const char *bytes; /* with a NUL after them */
	size_t len;
};

struct fuzz_target {
	const char *name; /* and that of its file in seeds/ */
	/* Whether the input was accepted. */
	bool (*run)(struct fuzz_input input);
};

/* The last has no name. */
extern const struct fuzz_target fuzz_targets[];

/* Reads the seeds, and moves to an empty directory that is removed at exit. */
void fuzz_prepare(const char *from);
struct fuzz_input fuzz_seed(const char *name);
bool fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len);
/* Writes a file in that directory, and gives its name. */
const char *fuzz_file(const char *name, struct fuzz_input input);
/* Aborts unless the text is fit for a terminal. */
void fuzz_expect_clean(const char *text);

/* replies.c. What each accepts goes on to the gates and the views, beside the seeds of the others. */
bool fuzz_cluster(struct fuzz_input input);
bool fuzz_host(struct fuzz_input input);
bool fuzz_etcd(struct fuzz_input input);
bool fuzz_soap(struct fuzz_input input);
bool fuzz_journal(struct fuzz_input input);
