/* A plan says how a whole window will go: its steps, its order and its drains. Asking changes nothing. */
#pragma once

#include "core/journal/values.h"
#include "core/spec/evacuation.h"
#include "core/spec/forecast.h"
#include "core/spec/loss.h"

struct catalog;
struct core;

struct planned_step {
	const struct step *step;
	const char *node; /* It is NULL for the cluster, or for a wait on both sides. */
	bool done;
	bool reversible; /* It is false from the point of no return on. */
};

struct replacement_plan {
	const struct replacement *replacement;
	enum progress_state state;
	size_t turn; /* Of those that are left, it is the first with 1. It is 0 if it is not planned. */
	LIST(struct planned_step)
	steps; /* These steps apply. A finished or abandoned replacement has none. */
	struct forecast forecast;
	struct evacuation evacuation;
	struct replacement_estimate estimate; /* It is for the steps that are left. */
	int64_t last_start_ms;                /* It is 0 unless the window has an end. */
	const char *skip;                     /* It says why the replacement will be skipped, or is NULL. */
	const char *canary;                   /* It says what the canary will do, or is NULL. */
	struct names local_data; /* These claims are on the old node's own disks, in use or not. */
	struct losses losses;
	struct pairs outages;     /* These workloads will have no ready pod, and why: "shop/db" -> cause. */
	struct names cannot_undo; /* They say what a rollback does not bring back, the losses last. */
};

struct order_finding {
	const char *text;
	bool blocks;
};

/* An order check says whether a window's replacements can be done at all, and in the order given. */
struct order_check {
	LIST(struct order_finding) findings;
	/* It is empty, unless the window's order is faulted and this order of names works. */
	struct names better;
};

struct window_plan {
	LIST(struct replacement_plan) items; /* They are in the window's order. */
	struct order_check order;            /* It also has a finding for facts that could not be read. */
	bool go;
	const char *unread; /* It says which facts a forecast lacks, or is NULL. */
	int64_t estimate_ms;
};

/* The plan is valid until the next call into the core. */
struct window_plan core_plan(struct core *core);
/* Checks the order of a window that has not begun, and has no core. The result lives in `pool`. */
struct order_check window_check_order(const struct window *window, const struct catalog *catalog,
                                      const struct store *store, struct pool *pool);

struct consent_ahead {
	const char *what; /* It is NULL if no step is known to need the consent. */
	const char *successor;
};

/* Finds the first step to need that consent in the current replacement, or with `all` in any that is left. */
struct consent_ahead core_consent_ahead(struct core *core, bool all, enum consent consent);
