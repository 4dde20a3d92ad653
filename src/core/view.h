/*
 * What the core shows. Every type here is a bounded value without pointers, so it can be kept,
 * compared or sent. Its text has been through text_clean.
 */
#pragma once

#include <assert.h>

#include "core/request.h"
#include "core/spec/consent.h"
#include "core/spec/lines.h"
#include "core/spec/state.h"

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
	struct consent_box consents[8];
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

	size_t strip_count, step_count, override_count;
	struct view_gate strip[MOST_GATES];
	size_t probe_count;
	struct line probes[4]; /* the history of each, those that are down first */
	bool rollback_steps;   /* the steps are those of a rollback */
	struct view_step steps[MOST_STEPS];
	struct view_node old, successor;
	struct view_banner banner;
	struct view_proposal proposal;
	struct line overrides[8]; /* waivers, extensions and the like, the latest first */
	size_t earlier_overrides; /* how many more there are */
	size_t log_count;         /* rows in the event log */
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

struct core;

/* These answer as struct console_link describes, at the time of the latest call into the core. */
void core_view(struct core *core, struct view *view);
void core_nodes(struct core *core, const char *filter, size_t first, struct node_page *page);
void core_node_states(struct core *core, struct node_page *page, size_t count);
void core_node(struct core *core, const struct node_ref *node, struct view_node *view);
void core_log(struct core *core, const char *filter, size_t first, struct text_page *page);
void core_evidence(struct core *core, const struct node_ref *node, enum pane pane, size_t first,
                   struct text_page *page);

/* The rows of `pitwall check`. */
struct verdicts {
	struct view_gate *at;
	size_t len, cap;
};

/* The gates for what comes next, with anything else in its way as the row "next-step".
 * The caller frees them with vec_fini. */
void core_check(struct core *core, struct verdicts *verdicts);
/* The rows of core_check, and after them what would refuse or warn in all that is left of the window. */
void core_check_window(struct core *core, struct verdicts *verdicts);
