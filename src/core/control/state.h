/* The core's own state, shared by the files that make it up and by nothing else. */
#pragma once

#include "core/actions/action.h"
#include "core/control/log.h"
#include "core/core.h"
#include "core/gates/probes.h"
#include "core/view/node_states.h"

enum proposal_kind {
	PROPOSAL_NONE,
	PROPOSAL_CALL,
	PROPOSAL_ANSWER, /* the running task needs a person */
	PROPOSAL_RESUME,
	PROPOSAL_ROLLBACK,
	PROPOSAL_DECISION,
};

/* Only what was asked for. What it would do is worked out afresh each time that it is shown. */
struct proposal {
	enum proposal_kind kind;
	uint64_t serial;
	struct progress *progress;
	const struct action *action;
	const struct decision *decision;
	char target_id[NAME_SIZE + 8], argument[LINE_SIZE];
};

/* The latest try at a replacement, as the journal describes it. */
struct past_work {
	const char *name, *text;
	const char *machines; /* a digest; NULL in a journal of release 0.1 */
	int state;            /* as it closed */
	int64_t closed_ms;
};

/* What the journal says of its own writers, and of the windows that they had loaded. */
struct history {
	struct pairs processes;           /* each -> "attach" or "detach" */
	struct pairs listed, listed_then; /* replacement -> machines: now, and when the latest began */
	LIST(struct past_work) works;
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
	int answers; /* to queries, from this scratch */

	/* Of the running task, as of the last tick. */
	char status[LINE_SIZE];
	bool paused;
	int64_t hindered_ms;

	LIST(struct open_outage) outages; /* by probe */

	char pod_log[2 * NAME_SIZE]; /* the subject that evidence last asked for */
	int64_t pod_log_ms;

	bool covers_window; /* it reads for all that is left of the window, not only for the next step */
	struct node_forecast node_forecasts[2 * PAGE_ROWS];
};

/* core.c */
/* Ends the contexts if they are out of date. Nothing from an earlier one may be used afterwards. */
void core_look(struct core *core);
void core_set_time(struct core *core, int64_t now_ms);
const struct context *core_context(struct core *core, const struct progress *progress);
/* The replacement on show: the open one, else the next, else the last. */
struct progress *core_focus(struct core *core);
/* Starts a record about a progress (or none) and a machine (or none); core_commit applies and queues it. */
struct record core_record(struct core *core, enum record_type type, const struct progress *progress,
                          const struct machine *machine);
/* Records this process as the journal's writer, unless it is already. */
void core_attach(struct core *core);
/* Whether a job may go ahead although the journal cannot be written. */
bool core_excuses_journal(const struct action_context *act);
void core_commit(struct core *core, struct record *record);
void core_settle(struct core *core, const struct progress *progress, const struct sent_effect *sent,
                 enum outcome outcome, const char *text);

/* lease.c */
const char *core_holder(const struct core *core);
/* The Lease, while it keeps this process out; else NULL. */
const struct lease *core_rival(const struct core *core, const struct context *context);
const char *rival_text(const struct lease *lease, struct pool *pool);
void lease_replay(struct core *core, const struct record *record);
/* Halts if the Lease has been lost. */
void lease_track(struct core *core);
/* Adds the process, and whom it may follow, to the Lease's want. False once the Lease has been lost. */
bool lease_add_succession(struct core *core, struct pool *pool, struct pairs *values);
/* Why another copy of the journal counts, and not this one; or NULL. */
const char *lease_other_copy(struct core *core);
bool lease_is_needed(struct core *core);
bool lease_is_held(const struct core *core, const struct context *context);

/* reuse.c */
void reuse_record(const struct core *core, struct record *attach);
void reuse_replay(struct core *core, const struct record *record);
/* That the window's name was used for other work, or NULL. It needs no facts. */
const char *reuse_conflict(struct core *core);
/* That a finished result no longer holds, or NULL. */
const char *reuse_lapsed(struct core *core);
/* The conflict, or else the lapse. */
const char *reuse_trouble(struct core *core);

/* task.c */
struct readiness {
	struct gate_results results; /* guards, and the gates that stop the runbook */
	const char *refusal;         /* why it cannot start, gates aside; or NULL */
	bool final;                  /* and waiting would not help */
	int64_t patience_ms;         /* otherwise, how long it might */
};

struct action_context action_context_of(struct core *core, const struct progress *progress,
                                        const struct action_run *action_run);
/* The task that a move would become if it were confirmed now. */
struct action_run *action_draft(struct core *core, const struct progress *progress, struct action_call call,
                                bool rolls_back);
bool action_rescues(const struct action_context *act);
/* It has made, or may have made, a change. */
bool action_is_underway(const struct action_context *act);
/* The same, since its latest confirmation: an action that is taken up again meets its guards again. */
bool action_is_past_guards(const struct action_context *act);
/* Why the facts that it reads are not fresh and newer than `since_ms`, or NULL. Sets job->seen_ms. */
const char *action_unread(struct action_context *act, int64_t since_ms);
struct readiness action_readiness(struct core *core, const struct action_context *act);
struct preview action_preview(const struct action_context *act);
void action_start(struct core *core, const struct action_context *act, const struct preview *preview,
                  unsigned consents, const char *by);
void action_end(struct core *core, const struct progress *progress, enum action_state state, const char *why);
const char *call_title(const struct context *context, const struct action_call *call);
void record_consents(struct record *record, unsigned consents);

/* steps.c */
const struct machine *step_machine(const struct context *context, const struct step *step);
/* The first that is left and applies, or with `acting` the first such action; NULL if there is none. */
const struct step *step_next(const struct context *context, bool acting);
struct action_call step_call(const struct context *context, const struct step *step);
bool step_no_return(const struct context *context, const struct step *step);
/* The stop gates, and the gates that are awaited before the next action. */
struct gate_results step_results(struct core *core, const struct context *context);

/* runner.c */
void runner_advance(struct core *core);
void runner_take_inventory(struct core *core, const struct context *context, const char *when);
/* Cuts short whatever runs, and latches a halt on the open replacement. */
void runner_halt(struct core *core, const char *by, const char *why);

/* pins.c: each commits at most one record, and says whether it did. */
bool pins_add(struct core *core, const struct context *context);
bool pins_drop_lifted(struct core *core, const struct context *context);

/* proposal.c */
void proposal_open(struct core *core, enum proposal_kind kind, struct progress *progress);
void proposal_show(struct core *core, struct view_proposal *out);
/* "" if there is none. */
const char *proposal_title(struct core *core);
int proposal_confirm(struct core *core, const struct request *request, struct err *err);

/* decision.c */
struct decision {
	const char *name, *help, *argument;
	bool on_node;
	/* Describes it, or says why not. With a record, also fills that in. */
	const char *(*consider)(struct core *core, const struct context *context, struct preview *preview,
	                        struct record *record);
};

const struct decision *decision_at(size_t index);

/* rollback.c */
struct rollback_plan {
	struct progress *progress;
	struct action_calls calls;
	struct pairs outages; /* workload -> "namespace/name" */
	bool possible, rescue_only, removes_new;
	const char *text; /* the plan in one sentence, or why there is none */
	const char *note; /* what it leaves as it is, and what it takes down; or NULL */
	uint64_t id;
};

/* With `asked`, the replacement leaves even if the stop was not its fault. */
struct rollback_plan rollback_compose(struct core *core, bool asked);
void rollback_start(struct core *core, const struct rollback_plan *rollback, const char *by);
/* Why a move that was planned for a machine out of reach must not go ahead without a drain, or NULL. */
const char *rollback_fence_refusal(const struct action_context *act);

/* view.c */
/* The context in focus, for one query. */
const struct context *core_query_context(struct core *core);

/* deadline.c: NULL while there is time. */
const char *deadline_warning(const struct context *context);

/* presence.c */
void presence_show(const struct core *core, struct view_banner *banner);

/* banner.c */
void banner_note(struct view_banner *banner, const char *format, ...) PRINTF(2, 3);
void banner_show(struct core *core, const struct context *context, struct view_banner *out);
/* The reading behind a stop while it still stands in the way of a resume, else NULL. */
const struct gate_result *stop_cause(struct core *core, const struct context *context);
