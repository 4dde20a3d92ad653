/* What `pitwall stage` needs of the core, beyond what any window does. */
#pragma once

#include "core/cluster/images.h"
#include "core/core.h"

/* Of a replacement in the window itself: why there is no machine to stage for it, or NULL. */
const char *staging_why_skipped(const struct progress *progress);

/* The rest is of the staging's own run. */
int staging_request(struct core *core, const struct request *request, struct err *err);
/* Why this try cannot go on, or NULL. A refusal counts only once the try has `begun`. */
const char *staging_trouble(const struct progress *progress, bool begun, struct pool *pool);
int staging_boots(const struct progress *progress);
bool staging_cut_power(const struct progress *progress);
/* Those of the current new machine, valid until the next call on the core. False if they are not known. */
bool staging_images(struct core *core, struct images *images);
/* The same machine's version of RKE2, and what join-config warns of. Each may be NULL, and lasts as long. */
const char *staging_version(struct core *core);
const char *staging_join_warning(struct core *core);
