/* A run is where a window stands. The journal's records build it, both live and on replay. */
#pragma once

#include "base/err.h"
#include "base/index.h"
#include "core/journal/values.h"

/* An identity says who a machine is. Each member is pinned when first seen, and is NULL or 0 until then. */
struct identity {
	const char *node_uid, *machine_id, *uuid, *host_key, *address;
	uint64_t member_id;
	unsigned roles;
	struct pairs labels, taints; /* They are kept to restore its Node. A taint's key is "key:Effect". */
	int64_t metadata_ms;         /* Its labels, taints and cordon were pinned at this time. */
	bool found_cordoned;         /* Someone else had cordoned its Node. */
	bool answered;               /* In a takeover, the probe of its address has heard the machine. */
};

struct machine_state {
	struct identity identity;
	struct expectation expect;
	struct pairs settings; /* A person gave these, or confirmed them with an action. */
	int64_t set_ms;        /* A person last gave a setting at this time. */
	int retirements; /* It counts the resets and Machine deletions that may have landed, in any try. */
	int landed[EFFECT_COUNT]; /* It counts the effects of each kind that may have landed in this try. */
	bool power_touched;       /* This window has sent the machine a power change. */
	enum answer attested;     /* A person has said whether the machine is on. */
	const char *ended_boot;   /* Its Node showed this boot ID when it was last powered off or on. */
};

struct sent_effect {
	uint64_t id;
	enum effect_kind kind;
	const char *object, *uid, *text;
	enum outcome outcome;
	int64_t sent_ms, ended_ms;
	bool rolls_back;
	struct machine_state *machine_state; /* The effect changed this state's expectation from `before`. */
	struct expectation before;
	const char *basis; /* The effect was sent on this ground, such as a budget's revision or a boot ID. */
	struct canary_verdict verdict; /* Only the removal of a canary has one. */
};

struct action_run {
	struct action_call call;
	enum action_state state;
	const char *why; /* It says why the action did not get done. */
	int step;        /* It is the index in the runbook, or -1. */
	bool rolls_back;
	bool confirmed; /* A person confirmed this action, and not only the rollback that holds it. */
	unsigned consents;
	const char *node_uid;
	const char *pinned;     /* The confirmation pinned this text. */
	struct pairs pods;      /* It maps the key of each confirmed pod to its UID. */
	struct pod_waves waves; /* It gives the order of those pods, where that matters. */
	struct pairs outages;   /* It says which workloads may lose their last ready pod, and why. */
	struct pairs surges;    /* It says which pods get their successor first, and why. */
	size_t first_sent;      /* An action that is taken up again keeps the effects that it sent before. */
	uint64_t after_id;      /* This effect was the last to be sent before the action started. */
	int64_t started_ms;     /* Each further confirmation sets this time again. */
};

struct stop {
	const char *cause; /* It names a gate or an action. NULL means that there is no stop. */
	const char *node, *reason;
	struct target_id target_id;
	int64_t at_ms;
	bool implicates_new;
	bool of_lease; /* The reason is about the Lease. */
	bool extended; /* The cause has since been given more time. */
};

struct rollback_run {
	struct action_calls calls;
	size_t at;
	bool active;
	bool removes_new;
	struct pairs outages; /* The plan named these workloads' outages. Any other needs a person. */
	bool rescue_only;     /* The plan restores quorum, and leaves the rest for another plan. */
	int64_t started_ms;
};

/* What a replacement has done to the site's files, in any try, and has not taken back. */
struct file_changes {
	int edits;   /* These writes may have been made. */
	int renders; /* These may have carried a write into the rendered files. */
};

/* Downtime is measured from the first action that takes pods off a node. */
struct downtime {
	struct names services;       /* These had a ready pod on such a node. */
	const char *unread;          /* It says why the Services could not be told, or is NULL. */
	struct names down;           /* These have been without a ready endpoint. */
	int64_t down_ms, unknown_ms; /* These are the sums. */
	struct index services_index, down_index;
};

struct progress {
	const struct replacement *replacement; /* It is NULL for actions outside any replacement. */
	enum progress_state state;
	const char *shape; /* The replacement had this shape when it began. */
	/* These two say how things stood before it began, in case its first action is refused. */
	struct progress *earlier;
	enum progress_state state_before;
	int64_t began_ms, closed_ms;
	int64_t estimate_ms; /* It was expected to take this long, as it began. */

	size_t step; /* It is the first step that is not done. */
	int64_t step_began_ms, took_ms[MOST_STEPS];
	int64_t resumed_ms; /* The replacement began or was last resumed at this time. */
	struct machine_state old, successor;

	struct action_run action_run; /* It is the latest, and has no action before the first. */
	LIST(struct sent_effect) sent_effects;
	size_t sent_before;       /* Earlier tries at this replacement sent this many effects. */
	struct moved_list moved;  /* Its drains have evicted from these workloads. */
	struct moved_list hosted; /* The old node ran these at first, and may be drained by hand. */
	struct pairs drained;     /* Its latest drain listed these pods, as in struct action_run. */
	struct pairs waiting;     /* These evicted pods wait for the old node: key -> workload. */
	struct pairs agreed;      /* It holds the losses that have been consented to, by their keys. */
	int64_t evicted_ms;       /* The latest eviction was at this time. */
	struct names commands;    /* These commands were sent, in this order, and are not undone. */
	struct file_changes files;
	struct downtime downtime;

	struct pairs found;      /* It maps a target's ID to "cordoned" or "open", as the try began. */
	uint64_t effects_before; /* This effect was the last to be sent before the try began. */

	struct criteria criteria; /* They are kept as they stood when the replacement finished. */
	const char *left_down; /* It names the workloads that lacked ready pods at the close, or is NULL. */

	struct stop stop;
	const char *halted; /* It says why the replacement is halted, or is NULL. */
	int64_t halted_ms;
	bool halt_of_lease; /* That reason is about the Lease. */
	struct rollback_run rollback;

	/* Only the replay uses these, so that a record costs no more in a long journal than in a short one.
	 */
	struct index sent_index, waiting_index, agreed_index;
	size_t first_override; /* No override before this one counts for the replacement. */
};

/* A hold is a cordon, a PreferNoSchedule taint or an exclusion from load balancers that this window put on a
 * node. */
struct hold {
	const char *node, *uid;
	enum effect_kind kind;
	const struct progress *by;
	uint64_t effect_id;
	bool seen; /* The Node has shown it, so its absence means something. This is not journalled. */
};

struct override {
	enum record_type type;      /* It is a waive, an extend, a pass or a close. */
	const char *name;           /* It names the gate, action, step or replacement. */
	struct target_id target_id; /* It is zeroed for the cluster. */
	const struct progress *during;
	uint64_t after_id; /* This effect was the last to be sent before the decision. */
	int64_t extra_ms;
	const char *text; /* It says who did what and why, in one line. */
};

struct outage {
	const char *probe;
	int64_t from_ms, until_ms;
};

struct run {
	struct pool pool;
	const struct catalog *catalog;
	LIST(struct progress) replacements; /* They are in the window's order. */
	struct index by_machine;            /* It finds a replacement by the name of either machine. */
	struct progress outside;
	struct progress unlisted; /* It takes the records of replacements that the window no longer lists. */
	const char *unlisted_name;
	struct progress *latest; /* It is the replacement that began last, or NULL. */
	const char *holder, *cluster_uid;
	uint64_t values_hash; /* The journal last recorded a window with these values. */
	bool attached;        /* The last writer has not detached. */
	uint64_t last_effect_id;
	int64_t last_record_ms;
	size_t halts; /* The journal holds this many halts. */

	bool has_baseline;
	int64_t began_ms;           /* The first replacement began at this time. */
	struct pairs baseline;      /* The gates noted this when the first replacement began. */
	struct noted_images images; /* These are the images among the baseline's notes. */
	struct pairs servers; /* It maps each etcd node's name to its address, for when the API is down. */
	VEC(struct hold) holds;
	LIST(struct override) overrides;
	LIST(struct outage) outages;
	const char *snapshot; /* It says where this window's latest snapshot is kept. */
	int64_t snapshot_ms;

	/* This is what the driving process has seen of the gates since the latest replacement. No journal has
	 * it. */
	struct {
		int64_t since_ms; /* They have held, or with a `fault` have not, since this time. */
		char fault[LINE_SIZE];
	} quiet;
};

void run_init(struct run *run, const struct window *window, const struct catalog *catalog);
void run_fini(struct run *run);
void run_apply(struct run *run, const struct record *record);
/* Call this after a replay. It brings back to `now_ms` any time that is later. */
void run_rewind(struct run *run, int64_t now_ms);
/* Call this after a replay. It fails if the window no longer describes the open replacement. */
int run_check(const struct run *run, const struct window *window, struct err *err);

/* Returns the open replacement, else the next to begin, else NULL. */
struct progress *run_current(const struct run *run);
/* Returns the progress whose action or rollback is under way, or NULL. */
struct progress *run_active(const struct run *run);
/* Tells whether the action that sent this effect is still running. */
bool run_sender_is_running(const struct run *run, uint64_t effect_id);
/* Returns the action run that started last. It has no action if there has been none. */
const struct action_run *run_last_action(const struct run *run);
const struct hold *run_hold(const struct run *run, const char *node, enum effect_kind kind);
/* Returns the progress of the replacement that names the machine, or NULL for any other node. */
struct progress *run_locate(const struct run *run, struct target_id id);
/* Tells whether the replacement is finished, skipped or abandoned, so that the window does no more with it.
 */
bool progress_state_is_final(enum progress_state state);
bool progress_is_open(const struct progress *progress);
/* Returns the time of the step's start or of a later setting. Older facts say nothing of the step. */
int64_t progress_facts_from_ms(const struct progress *progress);
/* Tells whether a stop, a halt or a rollback keeps the replacement from going on. */
bool progress_is_latched(const struct progress *progress);
/* Returns the index of the first sent effect that a run of this call would count as its own. */
size_t progress_first_sent(const struct progress *progress, const struct action_call *call, bool rolls_back);
/* Returns the latest sent effect of this kind on this UID, from the index `first` on, or NULL. */
const struct sent_effect *progress_last_sent(const struct progress *progress, enum effect_kind kind,
                                             const char *uid, size_t first);
bool action_is_running(const struct action_run *action_run);
/* Tells whether the change was done, or may have been. */
bool sent_may_have_landed(const struct sent_effect *sent);
/* `sent` may be NULL. */
bool sent_ended(const struct sent_effect *sent, enum outcome outcome);
bool call_equals(const struct action_call *a, const struct action_call *b);
