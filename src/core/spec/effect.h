/* The single changes that the core asks the platforms to make. */
#pragma once

#include "core/facts/store.h"
#include "core/spec/target_id.h"

/* A machine, with as much of its identity as is pinned. What is not yet known is NULL. */
struct target {
	struct target_id id;
	const char *name, *address;
	const char *host_key; /* when set, the only key that may answer */
	const char *uuid;     /* when set, power acts only on the machine that has it */
	unsigned roles;
	const struct machine_spec
		*spec; /* lives as long as the window; NULL for a node that it does not name */
};

/* Unless noted, `object` is a node's name. Every change to an object is conditional on its `uid`. */
enum effect_kind {
	EFFECT_CORDON, /* refused if it is cordoned already, so that the cordon is provably ours */
	EFFECT_UNCORDON,
	EFFECT_LABEL,   /* values: labels to set */
	EFFECT_TAINT,   /* values: "key:Effect" -> value; other taints are kept */
	EFFECT_UNTAINT, /* the same, to remove */
	EFFECT_DELETE_NODE,
	EFFECT_EVICT,      /* object: "namespace/pod" */
	EFFECT_DELETE_POD, /* the same */
	EFFECT_POWER_ON,
	EFFECT_SHUTDOWN, /* asks the guest */
	EFFECT_POWER_OFF,
	EFFECT_JOIN,        /* values: settings to write, as in struct machine_spec; then enable and start */
	EFFECT_REGISTER,    /* runs Rancher's registration command; values: flags to add, a bare one "" */
	EFFECT_ENABLE,      /* the unit, now and at boot */
	EFFECT_DISABLE,     /* the same */
	EFFECT_RESTART,     /* the unit, or Talos's kubelet, so that it registers again */
	EFFECT_MOVE_LEADER, /* on the leader's host; uid: the next leader's ID, in hexadecimal */
	EFFECT_REMOVE_MEMBER,  /* on a healthy member's host; uid: the ID to remove, in hexadecimal */
	EFFECT_SNAPSHOT,       /* object: its name. Done once verified off the node; the text says where */
	EFFECT_DELETE_MACHINE, /* in Rancher; object: "namespace/name" */
	EFFECT_COMMAND,        /* object: its name; values: its environment */
	EFFECT_COPY_IMAGE,     /* object: its name; values: the old node's "id", "address", "host-key" */
	EFFECT_LIST_IMAGE,     /* object: its name, for RKE2 to pull as it starts */
	EFFECT_PULL_IMAGE,     /* object: its name */
	EFFECT_CLEAR_IMAGES,   /* removes what was copied and listed */
	EFFECT_APPLY,          /* uid: the rendered config's digest; values: "maintenance", "fingerprint" */
	EFFECT_RESET,          /* values: "graceful", if it is */
	EFFECT_WRITE_BLOCK,    /* in the talconfig; uid: the edit's digest; values: as for its want */
	EFFECT_REMOVE_BLOCK,   /* the same */
	EFFECT_RESTORE_BLOCK,  /* undoes what was written */
	EFFECT_RENDER,         /* line: the site's command; values: its environment */
	EFFECT_START_CANARY,   /* object: "namespace/job"; values: see canary_job */
	EFFECT_REMOVE_CANARY,  /* the same object, by name alone; uid: the Node's that was tried */
	EFFECT_COUNT,
};

/* What a machine should be like, given what this window has done to it. */
enum expect {
	EXPECT_SAME, /* only in a change of expectations: leave it as it is */
	EXPECT_NO,
	EXPECT_EITHER, /* a change was sent, and has not been seen through */
	EXPECT_YES,
};

struct expectation {
	enum expect power;
	enum expect service; /* RKE2 is enabled and running, or Talos is installed */
	enum expect node;    /* its Node exists */
	enum expect member;  /* it is in etcd, if its roles include that */
};

struct effect_traits {
	struct expectation unsettles; /* what is in doubt from the moment that it is sent */
	bool prelude;                 /* it only prepares for its action's real change */
	bool aside; /* it leaves the machine as it was: pods go by their UIDs, and a command has its own check
	             */
	bool switches;       /* it changes the power, and nothing else */
	bool removes_member; /* it can take an etcd member out */
	bool retires;        /* an old machine cannot come back after it, whatever its role */
	bool atomic;         /* if it failed, it did nothing; a script may have got part of the way */
};

extern const struct effect_traits effect_traits[EFFECT_COUNT];

/* Borrowed for the length of the call that receives it. */
struct effect {
	uint64_t id;
	enum effect_kind kind;
	struct target target;
	const char *object, *uid;
	const char *line; /* for a command */
	int64_t timeout_ms;
	struct pairs values;
};

enum outcome {
	OUTCOME_PENDING,
	OUTCOME_DONE,
	OUTCOME_HELD,    /* not done: a disruption budget or an admission webhook said "not yet" */
	OUTCOME_NOT_NOW, /* not done, and worth another try: unreachable, throttled, a lost race */
	OUTCOME_FAILED,  /* not done, and another try would end the same */
	OUTCOME_UNKNOWN, /* it was sent, and may have happened */
};

/* Their names in the journal. */
extern const char *const effect_names[EFFECT_COUNT];
extern const char *const outcome_names[OUTCOME_UNKNOWN + 1];

struct target target_copy(struct pool *pool, const struct target *target);
