/* A staged machine's report says what the staging made of it. */
#pragma once

#include "cli/cli.h"
#include "core/status.h"

enum staging_result {
	STAGING_NOT_BEGUN, /* The machine was never powered on. */
	STAGING_FAILED,
	STAGING_DONE,
	STAGING_SKIPPED, /* There is nothing to stage. */
};

struct staged {
	const char *name;
	const struct distro *distro;
	enum staging_result result;
	const char *reason; /* It is NULL until the machine has a result. */
	bool left_on;
	struct staging_findings findings;
};

struct staged_list {
	struct staged *at;
	size_t len, cap;
};

/* Prints the reports, with `otherwise` as the reason of each that has none. Returns the exit status. */
enum exit_status staged_conclude(struct staged_list *reports, const struct cli *cli, enum exit_status status,
                                 const char *otherwise);
