/* How a whole window will go: its steps, its order and its drains. */
#pragma once

#include "core/cluster/losses.h"
#include "core/core.h"
#include "core/forecast/forecast.h"
#include "core/plan/order.h"

struct planned_step {
	const struct step *step;
	const char *node; /* NULL for the cluster, or for a wait on both sides */
	bool done;
	bool reversible; /* false from the point of no return on */
};

struct replacement_plan {
	const struct replacement *replacement;
	enum progress_state state;
	LIST(struct planned_step) steps; /* those that apply; none once it is finished or abandoned */
	struct forecast forecast;
	const char *canary;      /* what it will do, or NULL */
	struct names local_data; /* claims on the old node's own disks, whether or not a pod uses them now */
	struct losses losses;
	struct names cannot_undo; /* What a rollback does not bring back, in words. */
};

struct window_plan {
	LIST(struct replacement_plan) items; /* in the window's order */
	struct order_check order;            /* with a finding, too, for facts that could not be read */
	bool go;
};

/* Changes and records nothing. Valid until the next call into the core. */
struct window_plan core_plan(struct core *core);
