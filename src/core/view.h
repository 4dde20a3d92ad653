/*
 * What the core shows. Every type here is a bounded value without pointers, so it can be kept,
 * compared or sent. Its text has been through text_clean.
 */
#pragma once

#include <assert.h>

#include "base/mem.h"

enum {
	NAME_SIZE = 256,  /* a node's name has up to 253 characters */
	WORD_SIZE = 64,   /* that of a gate, an action or a site's command has up to 63 */
	LINE_SIZE = 320,  /* a longer text ends in "..." */
	TEXT_SIZE = 2048, /* what an operator writes: a reason or a note */
	PLAN_SIZE = 8192, /* a rollback plan in one sentence */
	PAGE_ROWS = 128,
	MOST_STEPS = 64,      /* of a replacement, with its hooks and implied steps */
	MOST_SITE_GATES = 12, /* that a window declares */
	MOST_GATES = 48,      /* those and the catalog's */
};

/* Zero is unknown, and unknown blocks. */
enum state {
	STATE_UNKNOWN,
	STATE_PASS,
	STATE_WARN,
	STATE_WAIT,
	STATE_FAIL,
	STATE_SKIP,
};

/* "unknown", "pass"... */
extern const char *const state_names[STATE_SKIP + 1];

enum pane {
	PANE_IDENTITY,
	PANE_SERVICE,
	PANE_ETCD,
	PANE_STORAGE,
	PANE_PODS,
	PANE_CLUSTER, /* the strip; also the number of panes that a node has */
};

/* "identity", "service", "etcd", "storage", "pods", "cluster" */
extern const char *const pane_names[PANE_CLUSTER + 1];

enum tone {
	TONE_PLAIN,
	TONE_HEADING,
	TONE_DIM,
	TONE_GOOD,
	TONE_WARN,
	TONE_BAD,
	TONE_COMMAND, /* something to type elsewhere */
};

struct line {
	enum tone tone;
	char text[LINE_SIZE];
};

struct view_gate {
	char name[WORD_SIZE];
	char node[NAME_SIZE]; /* "" for the whole cluster */
	enum state state;
	char reason[LINE_SIZE];
	int64_t age_ms;  /* of its oldest fact */
	int64_t left_ms; /* until its timeout, while it waits or is unknown */
	bool waived;
};

enum step_state {
	STEP_AHEAD,
	STEP_NEXT,
	STEP_RUNNING,
	STEP_DONE,
	STEP_FAILED,
};

struct view_step {
	char title[WORD_SIZE], node[NAME_SIZE];
	char side[8]; /* "old", "new" or "": the name alone is ambiguous in a takeover */
	enum step_state state;
	bool awaits, no_return;
	int64_t took_ms; /* so far, while it runs */
};

struct view_pane {
	enum state state; /* the worst of its gates */
	char summary[LINE_SIZE];
	int done, total; /* a progress bar, when total > 0 */
	size_t line_count;
	struct line lines[8]; /* the most important first */
};

struct view_node {
	char name[NAME_SIZE]; /* "" when there is none */
	char side[8];         /* "old", "new" or "" */
	char address[48];
	char status[64]; /* "Ready, cordoned", "powered off" */
	struct view_pane panes[PANE_CLUSTER];
};

/* The answer to "is it safe to go on?" */
enum standing {
	STANDING_WATCHING, /* no window, and nothing runs */
	STANDING_GO,       /* `s` would start the next step */
	STANDING_NO_GO,
	STANDING_RUNNING,
	STANDING_PAUSED, /* a stop gate or the Lease holds changes back */
	STANDING_HALTED, /* by an operator, or by an interruption */
	STANDING_STOPPED,
	STANDING_ROLLING_BACK,
	STANDING_HELD, /* a rollback that could not finish */
	STANDING_FINISHED,
};

/* "WATCHING", "GO", "NO-GO"... */
extern const char *const standing_names[STANDING_FINISHED + 1];

struct view_banner {
	enum standing standing;
	char headline[LINE_SIZE]; /* why, or what is going on */
	char note[LINE_SIZE];     /* "the cause has cleared", a runbook's caveat; often "" */
	char next[LINE_SIZE];     /* what `s` would do; "" if nothing */
	char way_back[PLAN_SIZE]; /* what `B` would do; "" if nothing */
	uint64_t plan_id;         /* names that rollback plan */
};

enum confirmation {
	CONFIRM_KEY,    /* y */
	CONFIRM_NAME,   /* the node's name, typed */
	CONFIRM_REASON, /* any text */
};

/* Things that must be agreed to one by one. `--yes` gives none of them. */
enum consent {
	CONSENT_EMPTYDIR = 1,
	CONSENT_UNMANAGED = 2,
	CONSENT_NO_RETURN = 4,
	CONSENT_ATTEST = 8,  /* a power state that nothing can read */
	CONSENT_REPEAT = 16, /* send again what may have happened */
	CONSENT_LOCAL_DATA = 32,
	CONSENT_FINGERPRINT = 64, /* a certificate is the machine's own; no flag gives it */
	CONSENT_LAST = CONSENT_FINGERPRINT,
};

struct view_consent {
	enum consent consent;
	char text[LINE_SIZE]; /* "Delete the emptyDir data of 2 pods" */
};

struct view_proposal {
	uint64_t id;           /* 0: none. It changes with the target or the plan, which voids the old one */
	char title[LINE_SIZE]; /* "drain worker-1" */
	char node[NAME_SIZE], address[48];
	enum confirmation confirmation;
	char refusal[LINE_SIZE]; /* why it cannot be confirmed now; "" when it can */
	int64_t patience_ms;     /* how long the refusal is worth waiting on */
	bool awaits_gate;        /* the refusal is a gate that is inside its timeout */
	bool resumes;
	size_t line_count, gate_count, consent_count;
	struct line lines[64];
	struct view_gate gates[2 * MOST_GATES]; /* a gate may judge both machines */
	struct view_consent consents[8];
};

static_assert(CONSENT_LAST < 1U << COUNT(((struct view_proposal *)NULL)->consents),
              "a dialog has a box for each consent");

struct view {
	int64_t now_ms;
	char cluster[NAME_SIZE], window[NAME_SIZE]; /* window is "" without a file */
	char runbook[NAME_SIZE];
	char server[NAME_SIZE];  /* set only after a failover */
	bool read_only, copilot; /* a co-pilot is read-only too, but may halt and add notes */
	int64_t ends_ms;         /* when the window closes, or 0 */
	bool busy;               /* a step is under way: quitting or suspending would interrupt it */
	int replacement, replacement_count; /* from 1; 0 without a window */
	int64_t oldest_ms;                  /* age of the oldest fact on show; -1 before the first */

	size_t strip_count, step_count, exception_count;
	struct view_gate strip[MOST_GATES];
	size_t probe_count;
	struct line probes[4]; /* the history of each, those that are down first */
	bool rollback_steps;   /* the steps are those of a rollback */
	struct view_step steps[MOST_STEPS];
	struct view_node old, successor;
	struct view_banner banner;
	struct view_proposal proposal;
	struct line exceptions[8]; /* waivers, extensions and the like, the latest first */
	size_t earlier_exceptions; /* how many more there are */
	size_t log_count;          /* rows in the event log */
};

struct view_row {
	char name[NAME_SIZE], roles[32], address[48], version[32], os[64];
	char status[64];
	char plan[48]; /* "old 1/3", "new 2/3", "" */
	enum state state;
	int pods, unready; /* both -1 while pods are unknown */
};

/* Rows `first` and on of a longer list. */
struct node_page {
	size_t total, first, count;
	struct view_row rows[PAGE_ROWS];
};

struct text_page {
	size_t total, first, count;
	struct line rows[PAGE_ROWS];
	int64_t at_ms[PAGE_ROWS]; /* in the event log; else 0 */
};

/* Names a node for a query or request. A side tells the two machines of a takeover apart. */
struct node_ref {
	char name[NAME_SIZE];
	char side[8];
};
