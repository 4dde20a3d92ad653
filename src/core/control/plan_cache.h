/* A window's plan reads every pod of the cluster, so the console keeps what it shows of one for a while. */
#pragma once

#include "core/journal/run.h"
#include "core/spec/loss.h"

struct core;

struct planned_outage {
	const char *subject; /* It is as a preview lists it in `down`, such as "shop/db". */
	const char *text;    /* It is a text such as "shop/db for about 8s". */
	const char *cause;
};

/* This is a replacement that is still to be done. It has no pointer into the facts. */
struct planned {
	const struct progress *progress;
	const char *node_uid;         /* The old machine had this Node, or none. */
	const char *skip;             /* It says why the replacement will be skipped, or is NULL. */
	uint64_t steps;               /* Each step that is left to do has its bit. */
	const struct step *no_return; /* This step is the point of no return, or it is NULL. */
	int64_t estimate_ms;
	struct losses losses;
	LIST(struct planned_outage) outages;
	struct names cannot_undo; /* A rollback leaves these too, besides the losses. */
	enum state state;         /* It is the forecast's verdict. */
	const char *verdict;      /* It names the gravest pod, or else counts the pods. */
};

struct plan_cache {
	struct pool pool;
	bool all;
	uint64_t position; /* The window had come this far. */
	int64_t until_ms, asked_ms;
	LIST(struct planned) items; /* They are in the order in which they will run. */
	struct names obstacles;     /* These faults of the window's order will hold it. */
	const char *unread;         /* It says which facts a forecast lacks, or is NULL. */
	int64_t estimate_ms;
};

/* Returns the plan of the current replacement, and with `all` of every one that is left. */
const struct plan_cache *plan_cache_get(struct core *core, bool all);
/* Returns NULL for a replacement that the plan does not cover. */
const struct planned *plan_cache_find(const struct plan_cache *cache, const struct progress *progress);
/* Tells whether every drain's dry runs are wanted, because a command or a person looks at the whole plan. */
bool covers_drains(const struct core *core);
