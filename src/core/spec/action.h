/*
 * An action is a table row: its guards, its confirmation, its undo, and a pure function for what comes next.
 */
#pragma once

#include "core/spec/consent.h"
#include "core/spec/gate.h"

struct action_context;
struct preview;
struct undo_plan;

enum action_result {
	RESULT_WAIT, /* The action goes on, and may have effects to send. */
	RESULT_DONE,
	RESULT_FAILED,
	RESULT_ASK, /* The action cannot go on until a person has answered it. */
};

/*
 * This says what an action does, for the code that looks ahead through a runbook or back through the journal.
 */
enum does {
	DOES_OTHER,
	DOES_POWER_ON,
	DOES_STAGE_IMAGES,
	DOES_JOIN, /* It lets a host into the cluster, so that host's identity is pinned. */
	DOES_PULL_IMAGES,
	DOES_COPY_LABELS,
	DOES_CANARY,
	DOES_EVACUATE,
	DOES_CORDON,
	DOES_CORDON_OTHERS,
	DOES_UNCORDON,
	DOES_DRAIN,
	DOES_REBOOT,
	DOES_REMOVE_MEMBER,
	DOES_WIPE,
	DOES_POWER_OFF,
	DOES_DELETE_NODE,
	DOES_COMMAND,
};

/* This names the machine that a guard is evaluated on. A gate on the cluster is evaluated on none. */
enum guarded {
	GUARD_TARGET,
	GUARD_STRICT, /* It is the target, and a skip counts as unknown. */
	GUARD_NEW,    /* It is the machine that takes over from an old target, once that has joined. */
	GUARD_MEMBER, /* It is the target, but only if that is or will be a member of etcd. */
};

struct guard {
	const struct gate *gate;
	enum guarded on;
};

/* These are the parts of a rollback, in their order. In a takeover the new machine goes first instead. */
enum undo_phase {
	UNDO_OLD_POWER,
	UNDO_OLD_SERVICE,
	UNDO_OLD_NODE,
	UNDO_CORDONS,
	UNDO_OLD_COMMANDS,
	UNDO_NEW_DATA,
	UNDO_NEW_COMMANDS,
	UNDO_NEW_MACHINE,
	UNDO_FILES,
	UNDO_FINALLY,
	UNDO_PHASE_COUNT,
};

/*
 * An undo is how an action's work is taken back. Each function adds calls to the plan for whatever of that
 * work still stands, going by the replayed state. Actions whose work ends the same way share one undo, which
 * then runs once.
 */
struct undo {
	void (*in[UNDO_PHASE_COUNT])(struct undo_plan *plan);
};

struct action {
	const char *name, *help;
	const char
		*advice; /* It says what to do when the action has failed. With NULL, general advice does. */
	enum does does;
	enum scope scope;
	enum confirmation confirmation;
	int64_t timeout_ms;
	uint64_t reads; /* These sources are fresh, and read after the confirmation, when `next` is called. */
	struct guard guards[16];
	/* This gate checks the action's work, so `check` shows it once it has failed. */
	const struct gate *proof;
	struct expectation after; /* This is expected of the machine once the action is done. */

	/* Exactly one of these two is set. */
	const struct undo *undo;
	const char *no_undo; /* It says why a rollback leaves the action's work as it is. */

	bool needs_power;
	bool needs_host;       /* The machine's distribution must list the action. */
	bool holds;            /* Its cordons and taints are this window's to lift. */
	bool lifts;            /* It ends this window's cordon. */
	bool asks_in_rollback; /* It changes etcd's membership or can lose data. */
	bool despite_stop;     /* It exists to clear up after a stop. */
	bool upsets_guards;    /* Once it has begun, its guards can never pass again. */
	bool rechecks;         /* `refuse` is asked before every change, and not only the first. */
	bool pins_pods;        /* It acts on the pods that its confirmation listed. */
	bool invisible;        /* No fact shows whether it has been done. */
	bool on_other_nodes;   /* It is also allowed on another node while a replacement is open. */
	bool unlisted;         /* Only runbooks and rollbacks use it. */

	enum action_result (*next)(struct action_context *act);
	void (*describe)(const struct action_context *act, struct preview *preview);

	/* The rest may be NULL. */

	/* Returns why the action must not start, or NULL. */
	const char *(*refuse)(const struct action_context *act);
	/* Returns when the work that it awaits last advanced, or 0. Its timeout counts from then. */
	int64_t (*advanced_ms)(const struct action_context *act);
	/* Tells whether a runbook's step has anything to do in this window. */
	bool (*applies)(const struct context *context, const struct machine *machine);
	/* Tells whether the action is a way back, which no gate, latch or Lease may block. */
	bool (*rescues)(const struct machine *machine);
	/* Tells whether it would cross the point of no return. */
	bool (*no_return)(const struct context *context, const struct machine *machine);
	/* Returns what it is already known to need that consent for, or NULL. */
	const char *(*will_ask)(const struct context *context, const struct machine *machine,
	                        enum consent consent);
};

/* `action` may be NULL, as it is in a step that awaits gates. */
static inline bool
action_does(const struct action *action, enum does what)
{
	return action && action->does == what;
}

/* Tells whether the action ends a machine's part in the cluster, and with it the use of its disks. */
static inline bool
action_retires(const struct action *action)
{
	return action->does == DOES_DELETE_NODE || action->does == DOES_WIPE;
}

/* A server's kubelet stops with its member, before the power goes. */
static inline bool
action_stops_kubelet(const struct action *action)
{
	return action->after.power == EXPECT_NO || action->after.service == EXPECT_NO ||
	       action->does == DOES_REMOVE_MEMBER || action->does == DOES_REBOOT;
}
