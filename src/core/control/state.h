/* The core's own state, and how its contexts are kept and its records committed. */
#pragma once

#include "core/control/approval.h"
#include "core/control/downtime.h"
#include "core/control/log.h"
#include "core/control/outages.h"
#include "core/control/plan_cache.h"
#include "core/control/proposal.h"
#include "core/control/reuse.h"
#include "core/control/terminations.h"
#include "core/core.h"

/* A drain's forecast reads every pod of the cluster, so the list keeps each verdict for a while. */
struct node_forecast {
	uint64_t node; /* It is a hash of the machine's ID and its Node's UID. */
	int64_t at_ms;
	enum state state;
	bool evaluated;
};

struct core {
	const struct window *window;
	const struct store *store;
	struct pool pool;
	struct core_options options;
	struct run run;
	struct outbox outbox;
	struct log log;
	int64_t now_ms;
	bool attached, leaving;
	char journal_error[LINE_SIZE];
	struct proposal proposal;
	struct approval approval;
	struct plan_cache plan_cache;

	int64_t released_ms; /* The Lease was last not needed then, so an older read proves nothing. */
	bool lease_taken, lease_lost; /* These two count from `released_ms`. */
	int64_t contested_ms; /* A process on another copy has held the Lease since then. It may be 0. */
	struct history history;

	char orphan[LINE_SIZE]; /* It describes a command that an earlier process left running. */
	int64_t orphan_deadline_ms;
	bool orphan_switches; /* That command may switch a machine's power. */

	bool following, window_edited;
	const struct window *edited; /* A reload has proposed this window, or it is NULL. */
	bool reloaded;
	uint64_t first_values_hash;    /* The journal had a window with these values as this core started. */
	char server[NAME_SIZE];        /* The journal has the failover to this API server, or it is "". */
	const struct progress *warned; /* The log has said that this one may not fit the window. */
	struct presence driver;        /* This is set while following. */

	/* Contexts and gate results are kept until the store, the run or the time moves on. */
	struct pool scratch;
	LIST(struct context *) contexts;
	struct evaluator evaluator;
	uint64_t revision;
	bool stale;
	int queries; /* This many queries have used the scratch pool. */

	/* These describe the running action, as of the last tick. */
	char status[LINE_SIZE];
	bool paused;
	bool status_of_lease; /* The status is about the Lease. */
	int64_t blocked_since_ms;

	LIST(struct open_outage) outages; /* There is one for each of the window's probes. */
	struct downtime_watch downtime;
	struct terminations terminations;
	bool silenced; /* This process has recorded that a silence began, and not yet its end. */
	/* Since this process started, something has ended that may have left a surge unfinished. */
	bool undoes_surges;

	char pod_log[2 * NAME_SIZE]; /* The evidence last asked for the log with this subject. */
	int64_t pod_log_ms;

	bool covers_window; /* The core reads for the rest of the window, not only the next step. */
	bool covers_drains; /* It does so at least for the forecast of each drain. */
	struct node_forecast node_forecasts[2 * PAGE_ROWS];
};

/* The tests read the run through this function. */
const struct run *core_run(const struct core *core);
/* `replacement` is one of the core's window. */
const struct progress *core_progress(const struct core *core, const struct replacement *replacement);

/* Frees the contexts if they are out of date. Nothing from an earlier one may be used afterwards. */
void core_refresh(struct core *core);
void core_set_time(struct core *core, int64_t now_ms);
const struct context *core_context(struct core *core, const struct progress *progress);
/* Returns the replacement on show: the open one, else the next, else the last. */
struct progress *core_focus(struct core *core);
/* Returns the context in focus, for one query. */
const struct context *core_query_context(struct core *core);
/* Returns NULL if neither a Node nor the window has that name. */
const struct machine *context_resolve(const struct context *context, const struct node_ref *ref);
/* Starts a record. `progress` and `machine` may be NULL. */
struct record core_record(struct core *core, enum record_type type, const struct progress *progress,
                          const struct machine *machine);
/* Records this process as the journal's writer, unless it is already. */
void core_attach(struct core *core);
/* Replays the record, and queues it for the journal. */
void core_commit(struct core *core, struct record *record);
void core_commit_outcome(struct core *core, const struct progress *progress, const struct sent_effect *sent,
                         enum outcome outcome, const char *text);
