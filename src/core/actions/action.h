/* An action is a table row: its guards, its confirmation, and a pure function that says what comes next. */
#pragma once

#include "core/gates/evaluator.h"

enum action_result {
	RESULT_WAIT, /* perhaps with effects to send */
	RESULT_DONE,
	RESULT_FAILED,
	RESULT_ASK, /* it cannot go on without job.ask */
};

struct pending_effect {
	struct effect effect;
	const char *basis;
};

/* One look at a task, which may be running or only proposed. Everything lives in the context's pool. */
struct action_context {
	struct evaluator *evaluator;
	const struct context *context;
	const struct action_run *run;
	const struct machine *machine; /* NULL for an action on the cluster */
	const struct command *command; /* for the action `command` */
	int64_t since_ms; /* older facts predate the confirmation, or a change that was on its way */
	int64_t seen_ms;  /* of the oldest fact that the action reads */

	LIST(struct pending_effect) pending;
	const char *status; /* what it waits for, or why it failed */
	const char *note;   /* what the log and the report should say of it, once it is done */
	int64_t delay_ms;   /* spent on the canary's control run, and so not of the action's own time */
	struct view_consent ask;
};

/* What a confirmation shows, and what it pins. */
struct preview {
	struct pool *pool;
	LIST(struct line) lines;
	LIST(struct view_consent) consents;
	struct pairs pods, workloads, waves, outages;
	struct pairs losses; /* Those that its consents cover: key -> text. */
	const char *pinned;  /* anything else whose change must void the confirmation */
};

enum guarded {
	GUARD_TARGET, /* or the cluster, for a gate on it */
	GUARD_STRICT, /* the same, but the gate must really judge: skip counts as unknown */
	GUARD_NEW,    /* the replacement that is to take over from an old target, once it has joined */
	GUARD_MEMBER, /* as GUARD_TARGET, where the target has or will have a seat in etcd */
};

struct guard {
	const struct gate *gate;
	enum guarded on;
};

/* The hosts that an action with `needs_host` works on. */
enum hosts {
	HOSTS_RKE2,
	HOSTS_TALOS,
	HOSTS_BOTH,
};

struct action {
	const char *name, *help;
	enum scope scope;
	enum confirmation confirmation;
	int64_t timeout_ms;
	unsigned reads; /* NEEDS(...): fresh, and read after the confirmation, before `next` is called */
	struct guard guards[16];
	const struct gate
		*proof; /* on the target, of the action's work: `check` shows it once it has failed */
	struct expectation after;
	enum hosts hosts;
	const struct action *on_talos; /* what its name and key mean for a Talos machine, if another action */
	bool needs_power, needs_host;
	bool holds;            /* its cordons and taints are this window's to lift */
	bool asks_in_rollback; /* it changes membership or can lose data */
	bool despite_stop;     /* it exists to clear up after a stop */
	bool upsets_guards;    /* once it has begun, its guards can never pass again */
	bool rechecks;         /* `refuse` is asked before every change, and not only the first */
	bool pins_pods;        /* it acts on the pods that its confirmation listed */
	bool admits;           /* it lets a host into the cluster, so that host's identity is pinned */
	bool lifts;            /* it ends this window's cordon */
	bool invisible;        /* nothing shows whether it has been done */
	bool on_other_nodes;   /* also allowed on another node while a replacement is open */
	bool unlisted;         /* for runbooks and rollbacks only */

	enum action_result (*next)(struct action_context *act);
	void (*describe)(const struct action_context *act, struct preview *preview);
	/* The rest are optional. `refuse` says why it must not start, or NULL. */
	const char *(*refuse)(const struct action_context *act);
	/* Whether a runbook's step has anything to do in this window. */
	bool (*applies)(const struct context *context, const struct machine *machine);
	/* Whether it is a way back, which no gate, latch or Lease may block. */
	bool (*rescues)(const struct machine *machine);
	bool (*no_return)(const struct context *context, const struct machine *machine);
};

extern const struct action action_power_on, action_power_off;
extern const struct action action_join, action_enable, action_disable;
extern const struct action action_cordon, action_uncordon, action_cordon_others;
extern const struct action action_drain, action_delete_pod, action_out_of_service;
extern const struct action action_copy_labels, action_restore_labels, action_delete_node;
extern const struct action action_move_leader, action_remove_member, action_snapshot;
extern const struct action action_command;
extern const struct action action_apply, action_reset;
extern const struct action action_scaffold, action_remove_block, action_restore_block, action_render;
extern const struct action action_stage_images, action_pull_images;
extern const struct action action_run_canary;

/* Whether a runbook's step has anything to do in this replacement. */
bool step_applies(const struct context *context, const struct step *step);

/* Whether this action is among the steps that are left for the old machine. */
bool old_step_is_ahead(const struct context *context, const struct action *action);
/* The action ends a machine's part in the cluster, and with it the use of its disks. */
bool action_retires(const struct action *action);
/* Such an action is among the steps that are left for the old machine. */
bool old_retires(const struct context *context);

/* For actions. The first two set the job's status. */
enum action_result action_wait(struct action_context *act, const char *format, ...) PRINTF(2, 3);
enum action_result action_fail(struct action_context *act, const char *format, ...) PRINTF(2, 3);
enum action_result action_ask(struct action_context *act, enum consent consent, const char *format, ...)
	PRINTF(3, 4);
int64_t action_timeout_ms(const struct action_context *act);
/* How many of the task's effects have no outcome yet. */
size_t action_in_flight(const struct action_context *act);
/* The task's latest attempt of this kind on this object, or NULL. */
const struct sent_effect *action_last_sent(const struct action_context *act, enum effect_kind kind,
                                           const char *object);
/* Adds an order, whatever came before. The target defaults to the job's, the object to the target's name. */
void action_queue(struct action_context *act, struct effect effect, const char *basis);
/*
 * For a change that the facts show to be still needed: orders it, unless it is under way or has been
 * made and is yet to show. One whose outcome was lost goes again only on facts read well after it.
 */
enum action_result action_send(struct action_context *act, struct effect effect, const char *basis);
/* The same, for a change to a Node. */
enum action_result action_send_to(struct action_context *act, enum effect_kind kind, const struct node *node,
                                  struct pairs values);
/* The job's Node. If there is none, NULL, with `*turn` done or failed by what was expected. */
const struct node *action_node(struct action_context *act, enum action_result *result);

void preview_line(struct preview *preview, enum tone tone, const char *format, ...) PRINTF(3, 4);
void preview_consent(struct preview *preview, enum consent consent, const char *format, ...) PRINTF(3, 4);

struct forecast;

/* The last wave of a drain that may be evicted now, and a pod that the later ones wait for. */
struct wave {
	long number;
	const char *awaited;
};

/* Pins the forecast's order of the brief's pods, if it has one. */
void preview_waves(const struct action_context *act, struct preview *preview,
                   const struct forecast *forecast);
struct wave wave_open(const struct action_context *act);
bool wave_has(const struct action_context *act, struct wave open, const struct pod *pod);

/* Pins the outages that the forecast names, and lists them. */
void preview_outages(const struct action_context *act, struct preview *preview,
                     const struct forecast *forecast);
/* Why the pod must not be evicted yet, or NULL: it is its workload's last ready pod. */
const char *pod_awaits_successor(const struct action_context *act, const struct pod *pod);
/* Its workload wants only this one pod, so no successor will come while the pod is there. */
bool pod_has_no_successor(const struct action_context *act, const struct pod *pod);

enum vote {
	VOTE_REMOVED,
	VOTE_SILENCED, /* it keeps its seat */
	VOTE_RETURNS,
	VOTE_JOINS,
	VOTE_STAYS,
};

/* The failures that etcd can spare before and after, if the job's machine has the etcd role. */
void preview_votes(const struct action_context *act, struct preview *preview, enum vote change);

/* Why a machine may not be taken out of service yet, or NULL: it has pods or volumes, or they are not back.
 */
const char *machine_occupied(const struct action_context *act);
/* A live pod that no drain can keep off its cordoned node, and that is no DaemonSet's. */
bool pod_came_back(const struct context *context, const struct pod *pod);
/* Why such a pod must not be switched off under, or NULL. */
const char *pod_holds_machine(const struct context *context, const struct pod *pod);
/* Names the pods that have come back to the job's machine, and that go down with it. */
void preview_remaining_pods(const struct action_context *act, struct preview *preview);
/* Why the old machine may not go for good yet, or NULL: the new one has not joined, or is unproven. */
const char *machine_lacks_successor(const struct action_context *act);
/* The other machine of its takeover, or NULL. */
const struct machine *machine_twin(const struct context *context, const struct machine *machine);
/* The API server records the node's cordon as set by someone other than this window. */
bool cordon_is_anothers(const struct context *context, const struct node *node);
/* It is the old machine of a takeover, and the probe of its address hears it now. */
bool machine_answers_probe(const struct context *context, const struct machine *machine);
/* An old worker of this window whose turn is still to come. */
bool machine_awaits_its_turn(const struct machine *machine);
/* Its kubelet is out of reach, so nothing can leave it in good order. */
bool machine_unreachable(const struct context *context, const struct machine *machine);
/* A reset was sent to the Talos machine, which is still on and shows no sign of finishing it. */
bool reset_has_stalled(const struct context *context, const struct machine *machine);
/* A running, unready pod that its budget will not let go. */
bool pod_is_stuck(const struct context *context, const struct pod *pod);
/* An attachment on the node that no pod there, or none that is to stay, accounts for; or NULL. */
const struct attachment *node_stray_attachment(const struct context *context, const char *node);
/* The latest run of the job's command, or of its undo in a rollback, even by an earlier task; or NULL. */
const struct sent_effect *command_last(const struct action_context *act);
/* A site command's environment. */
struct pairs command_environment(const struct context *context, const struct machine *machine);
