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
	DOUBTFUL, /* worth a warning, and no more */
	SETTLING, /* unmet as the expected effect of a drain, which therefore goes on */
	UNMET,    /* until its timeout it may still come right */
	BROKEN,   /* waiting cannot help */
	SKIPPED,  /* not configured, not installed, or not expected at this step */
};

struct reason {
	char text[LINE_SIZE];
	const char *node; /* where the fault is, if a gate on the cluster can tell */
	const char *pod;  /* "namespace/name" of the one to blame, whose log is evidence */
	int64_t since_ms; /* when this fault began, if the facts tell */
	int64_t seen_ms;  /* of the oldest fact used; kept by gate_need */
	/* Not 0: a disagreement between reads, the oldest from then. BROKEN if later reads still show it. */
	int64_t disputed_ms;
	bool slow;    /* it rests on a slow source; the same */
	bool loading; /* on one that is still on its first read; the same */
};

enum scope {
	ON_CLUSTER = 0,
	ON_OLD = 1 << SIDE_OLD,
	ON_NEW = 1 << SIDE_NEW,
	ON_ANY = ON_OLD | ON_NEW | 1 << SIDE_NONE,
};

/* Sets the reason's text and returns the verdict. */
enum verdict because(struct reason *why, enum verdict verdict, const char *format, ...) PRINTF(3, 4);

struct gate {
	const char *name, *help;
	enum pane pane;
	enum scope scope;
	unsigned sources; /* NEEDS(NODES) | ...: cluster-wide feeds, all fresh before `check` is called */
	int64_t timeout_ms;
	bool unwaivable;   /* it cannot be waived */
	bool every_change; /* as a guard it is read before each change, in a rollback too */
	bool advice;       /* it asks whether something could be done, so "no" is not a fault of the node */
	/* `machine` is NULL for a gate on the cluster. Every verdict gives a reason, MET too. */
	enum verdict (*check)(const struct context *context, const struct machine *machine,
	                      struct reason *why);
	/* Optional: notes how things stand as the window's first replacement begins, for run.baseline. */
	void (*baseline)(const struct context *context, struct pairs *notes);
	/* Optional: asks for the sources that only it reads. */
	void (*subscribe)(const struct context *context, struct subscriber *subscriber);
	const struct site_rule *rule; /* in place of the functions, for a gate that the window declares */
};
