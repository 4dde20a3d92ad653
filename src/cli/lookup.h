/* A lookup is a single read of the cluster or of a journal, outside an engine. It blocks. */
#pragma once

#include "cli/cli.h"

/* Reads one source into `store`. A failure's cause does not name the source. */
int lookup_source(struct cli *cli, enum source source, int64_t patience_ms, struct store *store,
                  struct err *err);

enum lookup_failure {
	LOOKUP_NO_CLUSTER = -1, /* There is no kubeconfig to use. */
	LOOKUP_UNREAD = -2,
};

/*
 * Loads the kubeconfig that the flags name, and reads the Nodes into `store`, for a command that has no
 * window. Returns 0 or a lookup_failure. The caller ends the store either way.
 */
int lookup_nodes(struct cli *cli, struct store *store, struct err *err);

/* A need decides when the cluster is asked for its UID. */
enum lookup_need {
	LOOKUP_TO_READ,  /* It is asked only if the files leave open whose journal has this name. */
	LOOKUP_TO_POST,  /* It is asked unless this very kubeconfig is known. */
	LOOKUP_TO_WATCH, /* It is always asked, for this need and the next. */
	LOOKUP_TO_DRIVE,
};

/* Returns the directory of the cluster's journals, or NULL if there is no home. */
const char *lookup_directory(struct cli *cli, enum lookup_need need, struct err *err);
/* Replays the journal at `path`, as far as it is sound, into a new read-only core. The caller always frees
 * it. */
int lookup_journal(struct cli *cli, const char *path, const struct store *store, struct core **core,
                   struct err *err);
