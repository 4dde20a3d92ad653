/* Single reads outside an engine, of the cluster and of a journal. They block. */
#pragma once

#include "cli/cli.h"

/* Reads one source into `store`. A failure's cause does not name the source. */
int lookup_source(struct cli *cli, enum source source, int64_t patience_ms, struct store *store,
                  struct err *err);

enum lookup_need {
	LOOKUP_TO_READ,  /* asks the cluster only if files leave it open whose a journal of this name is */
	LOOKUP_TO_TELL,  /* asks unless this very kubeconfig is known */
	LOOKUP_TO_WATCH, /* these two always ask */
	LOOKUP_TO_DRIVE,
};

/* The directory of the cluster's journals. NULL, with the cause, if there is no home. */
const char *lookup_directory(struct cli *cli, enum lookup_need need, struct err *err);
/* A read-only core that has been given the journal at `path` as far as it is sound; the caller frees it. */
int lookup_journal(struct cli *cli, const char *path, const struct store *store, struct core **core,
                   struct err *err);
