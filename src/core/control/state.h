/* The core's own state, and how its contexts are kept and its records committed. */
#pragma once

#include "core/control/log.h"
#include "core/control/outages.h"
#include "core/control/proposal.h"
#include "core/control/reuse.h"
#include "core/core.h"

/* A drain's forecast reads every pod of the cluster, so the list keeps each verdict for a while. */
struct node_forecast {
	uint64_t node; /* a hash of the machine's id and its Node's UID */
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
	int64_t released_ms; /* when the Lease was last not needed: an older read of it proves nothing */
	bool lease_taken, lease_lost; /* since the Lease was last not needed */
	int64_t contested_ms;         /* since when an earlier process on another copy has held it, or 0 */
	struct history history;
	char orphan[LINE_SIZE];
	int64_t orphan_deadline_ms;
	bool orphan_switches;
	bool following, window_edited;
	const struct progress *warned; /* the latest that the log says may not fit the window */
	struct presence driver;        /* while following */

	/* Contexts and readings are kept until the store, the run or the time moves on. */
	struct pool scratch;
	LIST(struct context *) contexts;
	struct evaluator evaluator;
	uint64_t revision;
	bool stale;
	int queries; /* to queries, from this scratch */

	/* These describe the running action, as of the last tick. */
	char status[LINE_SIZE];
	bool paused;
	bool status_of_lease; /* The status is about the Lease. */
	int64_t blocked_since_ms;

	LIST(struct open_outage) outages; /* by probe */

	char pod_log[2 * NAME_SIZE]; /* the subject that evidence last asked for */
	int64_t pod_log_ms;

	bool covers_window; /* it reads for all that is left of the window, not only for the next step */
	struct node_forecast node_forecasts[2 * PAGE_ROWS];
};

/* The tests read the run through this function. */
const struct run *core_run(const struct core *core);
/* `replacement` is one of the core's window. */
const struct progress *core_progress(const struct core *core, const struct replacement *replacement);

/* Ends the contexts if they are out of date. Nothing from an earlier one may be used afterwards. */
void core_refresh(struct core *core);
void core_set_time(struct core *core, int64_t now_ms);
const struct context *core_context(struct core *core, const struct progress *progress);
/* The replacement on show: the open one, else the next, else the last. */
struct progress *core_focus(struct core *core);
/* Starts a record about a progress (or none) and a machine (or none); core_commit applies and queues it. */
struct record core_record(struct core *core, enum record_type type, const struct progress *progress,
                          const struct machine *machine);
/* Records this process as the journal's writer, unless it is already. */
void core_attach(struct core *core);
void core_commit(struct core *core, struct record *record);
void core_commit_outcome(struct core *core, const struct progress *progress, const struct sent_effect *sent,
                         enum outcome outcome, const char *text);

/* The context in focus, for one query. */
const struct context *core_query_context(struct core *core);
/* NULL if neither a Node nor the window has that name. */
const struct machine *context_resolve(const struct context *context, const struct node_ref *ref);
