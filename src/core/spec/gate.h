/* A gate is a pure rule over a context. Timeouts and waivers are left to the evaluator. */
#pragma once

#include "core/spec/sizes.h"
#include "core/spec/state.h"
#include "core/spec/subscription.h"

struct context;
struct machine;

enum verdict {
	UNKNOWN,
	MET,
	DOUBTFUL, /* The fault is worth a warning, and no more. */
	SETTLING, /* The fault is the expected effect of a drain, which therefore goes on. */
	UNMET,    /* The fault may still come right before the gate's timeout. */
	BROKEN,   /* Waiting cannot help. */
	SKIPPED,  /* The subject is not configured, not installed, or not expected at this step. */
};

struct reason {
	struct pool *pool;    /* Without a pool, further faults are only counted. */
	char text[LINE_SIZE]; /* It gives the gravest fault. */
	struct names others;  /* It gives the first few of the rest. */
	int unlisted;         /* There are this many more. */
	const char *node;     /* The fault is on this node, if a gate on the cluster can tell. */
	const char *pod;      /* It is the key of the pod to blame, whose log is evidence. */
	int64_t since_ms;     /* The fault began at this time, if the facts tell. */
	int64_t seen_ms; /* The oldest fact used is from this time. gate_need keeps it, and both flags. */
	/* If reads disagree, the oldest is from this time. The gate is BROKEN if later reads do too. */
	int64_t disputed_ms;
	bool slow;     /* The verdict depends on a slow source. */
	bool loading;  /* The verdict depends on a source that is still on its first read. */
	bool is_churn; /* Each fault comes of a rollout or a Job's run, so no pane warns of it. */
};

enum scope {
	ON_CLUSTER = 0,
	ON_OLD = 1 << SIDE_OLD,
	ON_NEW = 1 << SIDE_NEW,
	ON_ANY = ON_OLD | ON_NEW | 1 << SIDE_NONE,
};

/* Sets the reason's text and returns the verdict. */
enum verdict because(struct reason *why, enum verdict verdict, const char *format, ...) PRINTF(3, 4);
/* Adds a fault besides the gravest. */
void reason_add(struct reason *why, const char *text);
/* Returns every fault in one text. */
const char *reason_text(const struct reason *why, struct pool *pool);

struct gate {
	const char *name;
	const char *help;   /* It says when the gate passes. */
	const char *advice; /* It says what to do when the gate does not. */
	enum pane pane;
	enum scope scope;
	uint64_t sources; /* These cluster-wide feeds are all fresh before `check` is called. */
	int64_t timeout_ms;
	bool unwaivable;
	bool every_change; /* As a guard, it is evaluated before each change, in a rollback too. */
	bool hypothetical; /* It asks whether something could be done, so "no" is not a fault of the node. */
	/* `machine` is NULL for a gate on the cluster. Every verdict gives a reason, MET too. */
	enum verdict (*check)(const struct context *context, const struct machine *machine,
	                      struct reason *why);
	/* Notes for run.baseline how things stand as the first replacement begins. It may be NULL. */
	void (*baseline)(const struct context *context, struct pairs *notes);
	/* Subscribes to the sources that only this gate reads. It may be NULL. */
	void (*subscribe)(const struct context *context, struct subscriber *subscriber);
	/* A gate that the window declares has this in place of the functions. */
	const struct site_rule *rule;
};
