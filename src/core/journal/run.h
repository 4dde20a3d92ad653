/* Where a window stands: a fold over its journal, the same live and on replay. */
#pragma once

#include "base/err.h"
#include "core/journal/record.h"
#include "core/spec/catalog.h"

/* Who a machine is. Each is pinned when first seen, and NULL or 0 until then. */
struct identity {
	const char *node_uid, *machine_id, *uuid, *host_key, *address;
	uint64_t member_id;
	unsigned roles;
	struct pairs labels, taints; /* its Node's, to restore; a taint is "key:Effect" -> value */
	int64_t marked_ms;
	bool found_cordoned; /* by someone else */
	bool answered;       /* the probe of its address has heard it, in a takeover */
};

struct machine_state {
	struct identity identity;
	struct expectation expect;
	int retirements;          /* Resets and deletions of its Machine that may have landed, in any try. */
	int landed[EFFECT_COUNT]; /* How many effects of each kind may have reached it in this try. */
	bool power_touched;       /* this window has sent it a power change */
	enum answer attested;     /* its power, by a person's word */
	const char *ended_boot;   /* the boot ID that its Node showed when it was last powered off or on */
};

struct sent_effect {
	uint64_t id;
	enum effect_kind kind;
	const char *object, *uid, *text;
	enum outcome outcome;
	int64_t sent_ms, ended_ms;
	bool rolls_back;
	struct machine_state *machine_state; /* whose expectations it changed, and from what */
	struct expectation before;
	const char *basis; /* what it was sent on: a budget's revision, a boot ID */
};

/* An action on a machine: a runbook's step, a rollback's, or one asked for by name. */
struct action_call {
	const struct action *action;
	const char *target_id; /* a target's id; NULL for the cluster */
	const char *command;   /* its name */
	bool fences;           /* the machine is out of reach, so its pods cannot leave first */
	int64_t took_ms;       /* in a rollback, once done */
};

struct action_calls {
	struct action_call *at;
	size_t len;
};

enum action_state {
	ACTION_RUNNING,
	ACTION_DONE,
	ACTION_REFUSED, /* by a guard, before it changed anything */
	ACTION_FAILED,
	ACTION_CUT, /* by a stop, a halt or an interruption */
};

extern const char *const action_state_names[ACTION_CUT + 1];

struct action_run {
	struct action_call call;
	enum action_state state;
	const char *why; /* it did not get done */
	int step;        /* in the runbook, or -1 */
	bool rolls_back;
	bool confirmed; /* by a person, and not only as part of a rollback plan */
	unsigned consents;
	const char *node_uid;
	const char *pinned;   /* by its confirmation */
	struct pairs pods;    /* those confirmed: "namespace/name" -> UID */
	struct pairs waves;   /* their order, where it matters */
	struct pairs outages; /* The workloads whose last ready pod may go without a successor, and why. */
	size_t first_sent;    /* a task taken up again keeps the attempts of its earlier tries */
	uint64_t after_id;    /* the last effect that was sent before it started */
	int64_t started_ms;   /* or when it was last confirmed */
};

enum progress_state {
	PROGRESS_AHEAD,
	PROGRESS_OPEN,
	PROGRESS_ROLLING_BACK,
	PROGRESS_FINISHED,
	PROGRESS_ROLLED_BACK,
	PROGRESS_DEFERRED,
	PROGRESS_ABANDONED,
};

extern const char *const progress_state_names[PROGRESS_ABANDONED + 1];
/* The replacement is finished or abandoned, so it has no turn left in the window. */
bool progress_state_is_final(enum progress_state state);

struct stop {
	const char *cause; /* a gate's or an action's name; NULL: there is no stop */
	const char *node, *target_id, *reason;
	int64_t at_ms;
	bool implicates_new;
	bool extended; /* its cause has since been given more time */
};

struct rollback_run {
	struct action_calls calls;
	size_t at;
	bool active;
	bool removes_new;
	struct pairs outages; /* The workloads whose outage the plan named. Any other needs a person. */
	bool rescue_only;     /* it restores quorum, and leaves the rest for another plan */
	int64_t started_ms;
};

/* A workload that has to be back before the old machine goes. */
struct moved {
	const char *workload; /* "Deployment/shop/web" */
	int ready;            /* How many ready pods it had before. */
	const char *uid;      /* Its controller's, or NULL. */
};

struct moved_list {
	struct moved *at;
	size_t len;
};

struct progress {
	const struct replacement *replacement; /* NULL for actions outside any */
	enum progress_state state;
	const char *shape; /* of the replacement when it began */
	/* How things stood before it began, in case its first action is refused. */
	struct progress *earlier;
	enum progress_state state_before;
	int64_t closed_ms;

	size_t step; /* the first that is not done */
	int64_t step_began_ms, took_ms[MOST_STEPS];
	int64_t armed_ms; /* when it began or was last resumed */
	struct machine_state old, successor;

	struct action_run action_run; /* the latest; it has no action before the first */
	LIST(struct sent_effect) sent_effects;
	size_t sent_before;       /* those of earlier tries at this replacement */
	struct moved_list moved;  /* What its drains have evicted from. */
	struct moved_list hosted; /* What the old node ran as it began, in case that is drained by hand. */
	struct pairs drained;     /* The pods that its latest drain listed, as in struct action_run. */
	struct pairs agreed;      /* The losses that have been consented to, by their keys. */
	int64_t evicted_ms;       /* the latest eviction */
	struct names commands;    /* sent and not undone, in order */

	struct pairs found;      /* as it began: a target's id -> "cordoned" or "open" */
	uint64_t effects_before; /* the last effect's ID then */

	struct pairs criteria; /* as it finished */
	const char *left_down; /* The workloads that were short of ready pods as it closed, or NULL. */

	struct stop stop;
	const char *halted; /* why; NULL when not */
	struct rollback_run rollback;
};

/* A cordon or a PreferNoSchedule taint that this window put on a node. */
struct hold {
	const char *node, *uid;
	enum effect_kind kind;
	const struct progress *by;
	uint64_t effect_id;
	bool seen; /* on the Node, so that its absence now means something. Not journalled */
};

struct override {
	enum record_type type; /* waive, extend, pass or close */
	const char *name;      /* of the gate, action, step or replacement */
	const char *target_id; /* a target's id; NULL for the cluster */
	const struct progress *during;
	int64_t extra_ms;
	const char *text; /* who, what and why, in one line */
};

struct outage {
	const char *probe;
	int64_t from_ms, until_ms;
};

struct run {
	struct pool pool;
	const struct catalog *catalog;
	LIST(struct progress) replacements; /* in the window's order */
	struct progress outside;
	struct progress unlisted; /* takes the records of replacements that the window no longer lists */
	const char *unlisted_name;
	struct progress *latest; /* the replacement that began last, or NULL */
	const char *holder, *cluster_uid;
	bool attached; /* the last writer has not detached */
	uint64_t last_effect_id;
	size_t halts; /* how many have been recorded */

	bool has_baseline;
	struct pairs baseline; /* what the gates noted when the first replacement began */
	struct pairs servers;  /* name -> address of each etcd node, for when the API is down */
	VEC(struct hold) holds;
	LIST(struct override) overrides;
	LIST(struct outage) outages;
	const char *snapshot; /* where the latest that this window took is kept */
	int64_t snapshot_ms;
};

void run_init(struct run *run, const struct window *window, const struct catalog *catalog);
void run_fini(struct run *run);
void run_apply(struct run *run, const struct record *record);
/* After a replay: brings back to `now_ms` any time that is ahead of it. */
void run_rewind(struct run *run, int64_t now_ms);
/* After a replay: fails if the window no longer describes the replacement that the journal left open. */
int run_check(const struct run *run, const struct window *window, struct err *err);

/* The open replacement, else the next to begin, else NULL. */
struct progress *run_current(const struct run *run);
/* The progress whose task or rollback is under way, or NULL. */
struct progress *run_active(const struct run *run);
/* Whether the task that ordered this effect is still running. */
bool run_stands_by(const struct run *run, uint64_t effect_id);
/* The task that started last. It has no action if there has been none. */
const struct action_run *run_last_action(const struct run *run);
const struct hold *run_hold(const struct run *run, const char *node, enum effect_kind kind);
/* The progress and side of a target's id; NULL for a node that the window does not name. */
struct progress *run_locate(const struct run *run, const char *id, enum side *side);
bool progress_is_open(const struct progress *progress);
/* Whether a stop, a halt or a rollback keeps the replacement from going on. */
bool progress_is_latched(const struct progress *progress);
/* The first attempt that a task for this move would count as its own. */
size_t progress_first_sent(const struct progress *progress, const struct action_call *call, bool rolls_back);
/* The latest attempt of this kind on this UID, among the attempts from `first` on; or NULL. */
const struct sent_effect *progress_last_sent(const struct progress *progress, enum effect_kind kind,
                                             const char *uid, size_t first);
bool action_is_running(const struct action_run *action_run);
const struct moved *moved_find(const struct moved_list *list, const char *workload);
/* Whether the change was done, or may have been. */
bool sent_may_have_landed(const struct sent_effect *sent);
/* `sent` may be NULL. */
bool sent_ended(const struct sent_effect *sent, enum outcome outcome);
bool call_equals(const struct action_call *a, const struct action_call *b);
