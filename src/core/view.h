/*
 * The view is what the core shows. Its types are bounded values without pointers, so they can be kept,
 * compared or sent. Their text has been through text_clean.
 */
#pragma once

#include <assert.h>

#include "core/request.h"
#include "core/spec/consent.h"
#include "core/spec/lines.h"
#include "core/spec/state.h"

struct view_gate {
	char name[WORD_SIZE];
	char node[NAME_SIZE]; /* It is "" for the whole cluster. */
	enum state state;
	char reason[3 * LINE_SIZE]; /* It gives every fault that the gate has found. */
	int64_t age_ms;             /* It is the age of the gate's oldest fact. */
	int64_t left_ms;            /* A gate that waits or is unknown has this long until its timeout. */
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
	char side[8]; /* It is "old", "new" or "", since a name is ambiguous in a takeover. */
	enum step_state state;
	bool awaits, no_return;
	int64_t took_ms; /* It counts up while the step runs. */
};

struct view_pane {
	enum state state; /* It is the worst state of the pane's gates. */
	char summary[LINE_SIZE];
	int done, total; /* They make a progress bar, when total > 0. */
	size_t line_count;
	struct line lines[8]; /* The most important lines come first. */
};

struct view_node {
	char name[NAME_SIZE]; /* It is "" when there is no node. */
	char side[8];         /* It is "old", "new" or "". */
	char address[48];
	char status[64]; /* It is a text such as "Ready, cordoned" or "powered off". */
	struct view_pane panes[PANE_CLUSTER];
};

/* The standing answers the question "is it safe to go on?" */
enum standing {
	STANDING_WATCHING, /* There is no window, and nothing runs. */
	STANDING_GO,       /* The key `s` would start the next step. */
	STANDING_NO_GO,
	STANDING_RUNNING,
	STANDING_PAUSED, /* A stop gate or the Lease holds changes back. */
	STANDING_HALTED, /* An operator or an interruption has halted the replacement. */
	STANDING_STOPPED,
	STANDING_ROLLING_BACK,
	STANDING_HELD, /* A rollback could not finish. */
	STANDING_FINISHED,
};

/* The names are "WATCHING", "GO", "NO-GO" and so on. */
extern const char *const standing_names[STANDING_FINISHED + 1];

/* This is the new machine's question, while answering it is the next thing to do. */
struct view_question {
	char key[NAME_SIZE];        /* It names the setting, and is "" without a question. */
	char window_key[WORD_SIZE]; /* A window gives the answer under this key. */
	bool may_settle;            /* The machine may yet do without an answer. */
};

struct view_banner {
	enum standing standing;
	char headline[3 * LINE_SIZE]; /* It gives the reason, or says what is going on. */
	/* A stop has these causes too, as they stand now. */
	size_t cause_count;
	struct line causes[8];
	char advice[LINE_SIZE];   /* It says what to do about a stop, or is "". */
	bool explains;            /* Something blocks, and the page of causes has more on it. */
	char note[LINE_SIZE];     /* It is a remark such as a runbook's caveat, and is often "". */
	char next[LINE_SIZE];     /* It says what `s` would do, or is "". */
	char way_back[PLAN_SIZE]; /* It says what `B` would do, or is "". */
	uint64_t plan_id;         /* It names that rollback plan. */
	struct view_question question;
};

struct view_proposal {
	uint64_t id;           /* It is 0 for no proposal. A change of target or plan gives a new ID. */
	char title[LINE_SIZE]; /* It is a text such as "drain worker-1". */
	char node[NAME_SIZE], address[48];
	enum confirmation confirmation;
	char name[NAME_SIZE]; /* A confirmation by name takes this. */
	bool asks_again; /* No key has asked for it: a confirmation of many steps does not cover this one. */
	char refusal[3 * LINE_SIZE]; /* It says why the proposal cannot be confirmed now, or is "". */
	int64_t patience_ms;         /* The refusal is worth waiting on for this long. */
	bool awaits_gate;            /* The refusal comes from a gate that is inside its timeout. */
	bool awaits_answer; /* The refusal is about the machine that the banner's question is about. */
	bool resumes;
	size_t line_count, gate_count, consent_count, choice_count;
	struct line lines[256];
	struct line choices[64];                /* They are numbered from 1. A further choice is typed out. */
	struct view_gate gates[2 * MOST_GATES]; /* A gate may apply to both machines. */
	struct consent_box consents[8];
};

static_assert(CONSENT_LAST < 1U << COUNT(((struct view_proposal *)NULL)->consents),
              "a dialog has a box for each consent");

struct view {
	int64_t now_ms;
	char cluster[NAME_SIZE], window[NAME_SIZE]; /* `window` is "" without a file. */
	char runbook[NAME_SIZE];
	char server[NAME_SIZE];  /* It is set only after a failover. */
	bool read_only, copilot; /* A co-pilot is read-only too, but may halt and add notes. */
	int64_t ends_ms;         /* The window closes at this time. It is 0 for no end. */
	bool busy;               /* A step is under way, so quitting or suspending would interrupt it. */
	bool runs_on;            /* One confirmation covers the steps that follow. */
	int replacement, replacement_count; /* They count from 1, and are 0 without a window. */
	int64_t oldest_ms;                  /* It is the age of the oldest fact on show, or -1. */

	size_t strip_count, step_count, override_count;
	struct view_gate strip[MOST_GATES];
	size_t probe_count;
	struct line probes[4]; /* Each line is a probe's history. Probes that are down come first. */
	bool rollback_steps;   /* The steps are those of a rollback. */
	struct view_step steps[MOST_STEPS];
	struct view_node old, successor;
	struct view_banner banner;
	struct view_proposal proposal;
	struct line overrides[8]; /* They are waivers, extensions and the like, the latest first. */
	size_t earlier_overrides; /* This many more overrides did not fit. */
	size_t log_count;         /* The event log has this many rows. */
};

struct view_row {
	char name[NAME_SIZE], roles[32], address[48], version[32], os[64];
	char status[64];
	char plan[48]; /* It is a text such as "old 1/3" or "new 2/3", or is "". */
	enum state state;
	int pods, unready; /* Both are -1 while the pods are unknown. */
};

/* A page holds the rows of a longer list from `first` on. */
struct node_page {
	size_t total, first, count;
	struct view_row rows[PAGE_ROWS];
};

struct text_page {
	size_t total, first, count;
	struct line rows[PAGE_ROWS];
	int64_t at_ms[PAGE_ROWS]; /* Only the event log has times. Elsewhere they are 0. */
};

enum table_kind {
	TABLE_PODS,   /* The troubled pods come first. */
	TABLE_WINDOW, /* It has each replacement, in the window's order. */
};

enum {
	TABLE_COLUMNS = 6,
};

struct table_row {
	char key[2 * NAME_SIZE]; /* It names the pod, or the replacement. */
	struct line cells[TABLE_COLUMNS];
	struct line detail; /* It is shown while the row is selected. */
};

/* The caller sets `first`, and in `count` how many rows it has room for. */
struct table_page {
	size_t total, first, count;
	struct line summary;
	struct table_row rows[PAGE_ROWS];
};

struct core;

/* These functions answer as struct console_link describes, as of the latest call into the core. */
void core_view(struct core *core, struct view *view);
void core_nodes(struct core *core, const char *filter, size_t first, struct node_page *page);
void core_node_states(struct core *core, struct node_page *page, size_t count);
void core_node(struct core *core, const struct node_ref *node, struct view_node *view);
void core_log(struct core *core, const char *filter, size_t first, struct text_page *page);
void core_evidence(struct core *core, const struct node_ref *node, enum pane pane, size_t first,
                   struct text_page *page);
void core_table(struct core *core, enum table_kind table, const char *filter, struct table_page *page);
void core_explain(struct core *core, const char *key, size_t first, struct text_page *page);

/* The verdicts are the rows of `pitwall check`. */
struct verdicts {
	struct view_gate *at;
	size_t len, cap;
};

/*
 * Gives the gates for what comes next, with any other obstacle as the row "next-step". The caller frees the
 * verdicts with vec_fini.
 */
void core_check(struct core *core, struct verdicts *verdicts);
/* Gives the rows of core_check, and then what would refuse or warn in all that is left of the window. */
void core_check_window(struct core *core, struct verdicts *verdicts);
