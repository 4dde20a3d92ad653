/*
 * Some fields pack several values into one string. Each such spelling has a struct here, with one writer and
 * one reader, so that nothing else takes a string apart. The readers copy into the pool that they are given.
 */
#pragma once

#include "base/index.h"
#include "core/journal/record.h"
#include "core/spec/catalog.h"

/* A call is an action on a machine: a step of a runbook or a rollback, or one that was asked for by name. */
struct action_call {
	const struct action *action;
	struct target_id target_id; /* It is zeroed for an action on the cluster. */
	const char *command;        /* It names the command, for the action `command`. */
	bool fences;                /* The machine is out of reach, so its pods cannot leave first. */
	int64_t took_ms;            /* It is set once a rollback has done the call. */
};

struct action_calls {
	struct action_call *at;
	size_t len;
};

/* A rollback's calls are "ACTION MACHINE [fence]" or "command MACHINE NAME", with "-" for no machine. */
void record_set_calls(struct record *record, const struct action_calls *calls);
/* A call of an action that the catalog lacks is left out. */
struct action_calls record_calls(const struct record *record, const struct catalog *catalog,
                                 struct pool *pool);

/* `consents` is a set of enum consent. Each is stored under its name. */
void record_set_consents(struct record *record, unsigned consents);
unsigned record_consents(const struct record *record);

/* An inventory is taken as a replacement opens, and again as it closes. */
enum inventory_time {
	INVENTORY_BEFORE,
	INVENTORY_AFTER,
};

enum inventory_set_id {
	INVENTORY_NODES,
	INVENTORY_UNHEALTHY_PODS,
	INVENTORY_CLAIMS,
	INVENTORY_ATTACHMENTS,
	INVENTORY_SYSTEM_PODS,
	INVENTORY_UPGRADE_PLANS,
	INVENTORY_ETCD,
	INVENTORY_SET_COUNT,
};

/* A set is one map of an inventory's record. It gives each member's name and its state in a few words. */
struct inventory_set {
	const struct map_field *field;
	const char *title;
};

extern const struct inventory_set inventory_sets[INVENTORY_SET_COUNT];

void record_set_inventory_time(struct record *record, enum inventory_time when);
enum inventory_time record_inventory_time(const struct record *record);

/* Tells whether a halt or a stop was about the Lease. The journal keeps nothing but its reason. */
bool record_is_about_lease(const struct record *record);

/* A moved workload has to be back before the old machine goes. */
struct moved {
	const char *workload; /* It is a name such as "Deployment/shop/web". */
	int ready;            /* The workload had this many ready pods before. */
	const char *uid;      /* It is the controller's UID, or NULL. */
};

struct moved_list {
	struct moved *at;
	size_t len;
	struct index by_workload;
};

/* The list borrows the text, and ignores a workload that it has already. */
void moved_add(struct pool *pool, struct moved_list *list, struct moved moved);
const struct moved *moved_find(const struct moved_list *list, const char *workload);
/* Each workload is stored as "READY UID". */
void record_set_workloads(struct record *record, const struct moved_list *workloads);
struct moved_list record_workloads(const struct record *record, struct pool *pool);

/* This is a pod's place in the order of a drain. The later waves wait for a pod that leads. */
struct pod_wave {
	const char *pod; /* It is the pod's key. */
	int number;
	const char *owner; /* Only a pod that leads has this: a name such as "ReplicaSet/shop/web-5d9c". */
	int owner_pods;    /* The owner had this many pods. */
};

struct pod_waves {
	struct pod_wave *at;
	size_t len;
};

/* Each pod's wave is stored as "NUMBER [OWNER PODS]". */
void record_set_waves(struct record *record, const struct pod_waves *waves);
struct pod_waves record_waves(const struct record *record, struct pool *pool);

/* A criterion is one item of the checklist with which a replacement finishes. */
struct criterion {
	const char *name;
	bool done;
	const char *detail; /* It says how the criterion was met, or what is left to do. */
};

struct criteria {
	struct criterion *at;
	size_t len;
};

/* Each criterion is stored as "done: DETAIL" or "open: DETAIL". */
void record_set_criteria(struct record *record, const struct criteria *criteria);
struct criteria record_criteria(const struct record *record, struct pool *pool);

/* An old node's pods used this image as the window's first replacement began. */
struct noted_image {
	const char *node, *name;
	const char *digest; /* It may be NULL. */
	bool has_secret, never_pulled;
};

struct noted_images {
	struct noted_image *at;
	size_t len;
};

/* The baseline maps "image/NODE/NAME" to "DIGEST [secret] [never]", with "-" for no digest. */
void baseline_add_image(struct pool *pool, struct pairs *baseline, const struct noted_image *image);
struct noted_images baseline_images(const struct pairs *baseline, struct pool *pool);

enum canary_outcome {
	CANARY_UNDECIDED,
	CANARY_PASSED,
	CANARY_WAIVED,
	CANARY_NO_IMAGE,    /* The image cannot be pulled, or is no busybox. */
	CANARY_UNREACHABLE, /* The pod ran, but could not do one of its tests. */
	CANARY_FAILED,      /* It failed in some other way. */
};

/* A verdict is what a trial of the canary found. It is stored as the basis of the deletion of its Jobs. */
struct canary_verdict {
	enum canary_outcome outcome;
	const char *detail; /* It says what a pass has shown, or why the trial did not pass. */
};

extern const struct canary_verdict canary_waived;

/* A verdict is stored as "passed: DETAIL", as "waived", or as the reason for its failure. */
const char *canary_verdict_write(struct pool *pool, struct canary_verdict verdict);
/* The verdict borrows from `text`. NULL gives an undecided verdict. */
struct canary_verdict canary_verdict_read(const char *text);
/* Returns the verdict on a trial that failed for this reason. Without a reason it is undecided. */
struct canary_verdict canary_failure(const char *reason);

/* An action run is in one of these states. The record of its end stores the name. */
enum action_state {
	ACTION_RUNNING,
	ACTION_DONE,
	ACTION_REFUSED, /* A guard refused the action before it changed anything. */
	ACTION_FAILED,
	ACTION_CUT, /* A stop, a halt or an interruption ended the action. */
};

extern const char *const action_state_names[ACTION_CUT + 1];

/* A replacement is in one of these states. The record of its close stores the name. */
enum progress_state {
	PROGRESS_AHEAD,
	PROGRESS_OPEN,
	PROGRESS_ROLLING_BACK,
	PROGRESS_FINISHED,
	PROGRESS_ROLLED_BACK,
	PROGRESS_DEFERRED,
	PROGRESS_ABANDONED,
	PROGRESS_SKIPPED, /* Its machine needed no reboot. */
};

extern const char *const progress_state_names[PROGRESS_SKIPPED + 1];
