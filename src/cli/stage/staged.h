/* What staging made of each new machine, and how that is printed. */
#pragma once

#include "cli/cli.h"
#include "core/cluster/images.h"

enum result {
	STAGING_NOT_BEGUN, /* it was never powered on */
	STAGING_FAILED,
	STAGING_DONE,
	STAGING_SKIPPED, /* there is nothing to stage */
};

struct staged {
	const char *name;
	enum result result;
	const char *reason;  /* NULL until it has a result */
	const char *version; /* of RKE2, as seen on the machine; or NULL */
	bool left_on;
	json_t *images;
	struct names warnings;
};

struct staged_list {
	struct staged *at;
	size_t len, cap;
};

json_t *staged_image(const struct image *image, bool talos);
/* Prints them all, with `otherwise` as the reason of each that has none, and gives the exit status. */
enum exit_status staged_conclude(struct staged_list *reports, const struct cli *cli, enum exit_status status,
                                 const char *otherwise);
