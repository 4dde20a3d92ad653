/* What keeps the window from going on, as it stands now, and what to do about it. */
#pragma once

#include "core/control/stops.h"
#include "core/view.h"

struct obstacle {
	const char *failure; /* An action has failed for this reason, or it is NULL. */
	const char *advice;  /* It is about that failure, or else about the first cause. It may be NULL. */
	const struct machine *machine;
	const struct pod *pod; /* This pod has held the action up, or it is NULL. */
	struct causes causes;
};

struct obstacle obstacle_find(struct core *core, const struct context *context);
/* Gives a banner the causes that its headline does not, and the advice. */
void obstacle_show(const struct context *context, const struct obstacle *obstacle, struct view_banner *out);
