/* A scope is what one confirmation of many steps has shown, and therefore covers. */
#pragma once

#include "core/control/plan_cache.h"
#include "core/control/proposal.h"

struct approved {
	const struct progress *progress;
	const char *node_uid;
	uint64_t steps;
	bool skipped;
};

struct approval_scope {
	bool all; /* It covers the rest of the window, and not one replacement alone. */
	LIST(struct approved) replacements;
	struct pairs losses; /* It maps each loss's key, or for emptyDir data its workload, to its text. */
	struct names outages;
};

/* Describes the rest of the current replacement, or with `all` of the window. `agreed` need no new consent.
 */
struct approval_scope scope_describe(struct core *core, bool all, const struct pairs *agreed,
                                     struct preview *preview);
struct approval_scope scope_copy(struct pool *pool, const struct approval_scope *scope);
/* Returns NULL for a replacement outside the scope. */
const struct approved *scope_find(const struct approval_scope *scope, const struct progress *progress);
/* Returns why a person must see this proposal of the next step, or NULL if the scope covers it. */
const char *scope_exceeded(const struct approval_scope *scope, const struct proposal_details *details);
