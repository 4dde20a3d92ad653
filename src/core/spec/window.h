/*
 * A window says what is replaced tonight and how, with its runbooks resolved. It never changes once loaded.
 */
#pragma once

#include "core/facts/facts.h"

/*
 * This locates a secret: "env:NAME", "file:/absolute/path" or "command:SHELL LINE". It is NULL if not given.
 */
typedef const char *secret_ref;

#include "core/spec/site.h"

/* A command is a site's own tool. Each line runs in /bin/sh, from the window's directory. */
struct command {
	const char *name, *run;
	const char *check;   /* It exits 0 once `run` has had its effect. It may be NULL. */
	const char *undo;    /* With NULL, a rollback has nothing to do. */
	const char *finally; /* It runs as the replacement ends, in either way. It may be NULL. */
	const char *follows; /* This command is the `finally` of the command with that name, or it is NULL. */
	int64_t timeout_ms;
};

#define FINALLY_PREFIX "finally:" /* It begins the name of such a command. */

enum power_kind {
	POWER_NONE,
	POWER_VSPHERE,
	POWER_COMMAND,
	POWER_MANUAL, /* A person switches the machine, and says so. */
	POWER_REDFISH,
};

struct bmc {
	const char *url, *username, *ca_file;
	const char *fingerprint; /* It is the SHA-256 of the one certificate to trust, as "AA:BB:...". */
	const char *system;      /* It is the system's ID or path, or NULL for the only one. */
	secret_ref password;
	bool insecure;
};

enum role {
	ROLE_ETCD = 1,
	ROLE_CONTROL_PLANE = 2,
	ROLE_SERVER = ROLE_ETCD | ROLE_CONTROL_PLANE,
	ROLE_WORKER = 4,
};

/* NULL, zero and empty mean "not stated". */
struct machine_spec {
	const char *name; /* It is NULL if the replacement has no such side. */
	const char *ip, *host_key;
	bool dead;

	enum power_kind power;
	const char *vm;
	struct bmc bmc;
	const char *power_on, *power_off, *power_shutdown, *power_status;

	unsigned roles; /* With 0, it has the old node's roles, or else the runbook's. */
	const char *os, *kernel, *version, *gateway;
	struct names resolvers, mounts;
	int cpus;
	int64_t memory_bytes;
	struct amounts allocatable; /* Only the forecast uses this. */
	struct pairs labels;
	LIST(struct taint) taints;
	/* The join writes these RKE2 settings. A list repeats its key, ending in "[]". */
	struct pairs config;

	struct {
		const char *maintenance_ip, *fingerprint, *mac, *schematic;
		bool unpinned;            /* The window has `fingerprint: none`. */
		struct pairs disk;        /* It is a selector, in which a device is the "path". */
		struct names patches;     /* The paths are absolute. */
		struct pairs substitutes; /* Its block has each value where its model's has the key. */
		/* At most one is set: the absolute path of its machine config, or a line that prints that. */
		const char *config_path, *config_command;
	} talos;
};

enum side {
	SIDE_NONE, /* This is the cluster, or a node that the replacement does not name. */
	SIDE_OLD,
	SIDE_NEW,
};

struct gates {
	const struct gate **at;
	size_t len;
};

/* This says why a runbook has a step that it does not name. Each kind has its own numbers in the journal. */
enum implied {
	NOT_IMPLIED,
	IMPLIED_BY_CANARY,
	IMPLIED_BY_LONGHORN,
	IMPLIED_BY_FINALLY,
	IMPLIED_BY_LOAD_BALANCERS,
};

/* A step is either an action or gates to await. */
struct step {
	const char *title; /* It is the action's or command's name, or a word for the wait. */
	enum side side;    /* A wait has none: each gate is evaluated on every side in its scope. */
	const struct action *action;
	const struct command *command; /* The action `command` runs this. */
	struct gates gates;
	unsigned roles;      /* Unless it is 0, the step applies only to a node with one of these roles. */
	enum answer if_dead; /* With yes the step applies only if old.dead is set, and with no only if not. */
	enum implied implied;
	bool swapped; /* The runbook and the journal have this action after the wait that follows it here. */
};

enum cordon_others {
	OTHERS_STAY,
	OTHERS_CORDONED,
	OTHERS_AVOIDED, /* They are tainted PreferNoSchedule. */
};

/* This says which pods of a drain get their successor before they are evicted. */
enum surge {
	SURGE_AUTO, /* Only those do whose workload would drop to zero, or whose budget would hold for good.
	             */
	SURGE_ALL,
	SURGE_NEVER,
};

struct replacement {
	const char *runbook;
	const char *caveat;          /* It is the runbook's, and is shown at the end. */
	const struct distro *distro; /* It is never NULL: a runbook that names none has the generic one. */
	unsigned roles;              /* The runbook may replace these roles, or with 0 any. */
	bool takeover;               /* The new machine has the old one's name or address. */
	struct machine_spec old, successor;
	LIST(struct step) steps; /* The list is flat, with the window's hooks in place. */
	struct gates stops;
};

struct timeout {
	const char *name; /* It names a gate or an action. */
	int64_t ms;
};

struct window {
	struct pool pool;
	const char *name;
	const char *path, *directory; /* They are absolute, or NULL without a file. */
	const char *digest; /* It covers what the replacements mean, and not comments or timeouts. */
	const char *ticket; /* The report quotes it. It may be NULL. */
	/* It holds every value of the file and its runbooks, by paths such as
	 * "replacements[worker-1].new.ip". */
	struct pairs values;
	const char *context, *kubeconfig;
	struct names servers; /* These are more API URLs to fail over to. */

	struct {
		const char *user, *config, *identity_file, *known_hosts;
		int port;
	} ssh;
	struct {
		const char *url, *username, *ca_file;
		secret_ref password;
		bool insecure, verifies; /* Neither is set if the window does not say. */
	} vsphere;
	struct {
		const char *server;
		secret_ref token;
		struct pairs config; /* It is as in struct machine_spec, which wins. */
	} rke2;
	struct {
		const char *config, *context, *talconfig, *render, *rendered;
		struct names dhcp; /* These are address ranges. */
		bool no_reboot;
		bool given; /* The window has this section, if only an empty one. */
	} talos;
	struct {
		const char *url, *cluster, *ca_file;
		secret_ref token, registration; /* `registration` gives the custom cluster's node command. */
	} rancher;
	struct {
		const char *plan,
			*command; /* At most one is set: a file of plan JSON, or a line that prints it. */
		int64_t every_ms; /* The command rests this long between runs. */
	} terraform;
	struct {
		const char *directory; /* It is on the operator's machine. */
		int64_t max_age_ms;
	} snapshot;
	struct {
		bool delete_emptydir_data, delete_local_data, force, wait_for_jobs;
		bool leaves_replicas; /* The window has `evacuate: false`. */
		enum cordon_others others;
		enum surge surge;
		int64_t balancers_ms; /* External load balancers get this long to let a node go. It may be 0.
		                       */
	} drain;
	struct {
		const char *command; /* It takes the place of SSH or the Talos API, or is NULL. */
		const char *os, *kernel, *version; /* They are the defaults for each machine that reboots. */
		bool only_if_needed;
	} reboot;

	int64_t pace_ms;    /* It is the time between two evictions. With 0, only the budgets limit them. */
	int64_t rest_ms;    /* Every gate must hold this long between two replacements. It may be 0. */
	int64_t ends_ms;    /* The window closes at this time. It is 0 if the file does not say. */
	secret_ref webhook; /* It gives a URL that is told of each stop. */
	struct {
		bool of_old;        /* The images of the pods on each old node are wanted. */
		struct names names; /* These are full names. */
	} images;
	/* The window is derived from the file's, to prepare new machines. None joins or leaves. */
	bool staging;

	LIST(struct window_probe) probes;
	struct window_canary canary;
	struct window_netbox netbox;
	struct window_alertmanager alertmanager;
	struct gates gates; /* The window declares these gates itself. */

	struct names critical; /* Each is a namespace, or the "namespace/name" of a workload or pod. */
	LIST(struct timeout) timeouts;
	LIST(struct replacement) replacements;
};

/* Returns the one distribution that the window's runbooks name, or NULL if they name none. */
const struct distro *window_distro(const struct window *window);
/* Returns the name under which the API server records this window's cordons. */
const char *window_field_manager(const struct window *window, struct pool *pool);

/* Names a replacement in the journal and the Lease, however the window's list is reordered. */
const char *replacement_name(const struct replacement *replacement);
/* The hash changes when a name, a VM or an address does. Journals hold it, so it must stay as it is. */
uint64_t replacement_machines_hash(const struct replacement *replacement);
/* The shape changes when the machines or the steps do. */
const char *replacement_shape(const struct replacement *replacement, struct pool *pool);
/* Tells whether one of its steps lets a new node into the cluster. */
bool replacement_joins(const struct replacement *replacement);
/* Tells whether one of its steps reboots the old machine. */
bool replacement_reboots(const struct replacement *replacement);
/* Tells whether one of its steps ends the old machine's part in the cluster, and nothing takes its place. */
bool replacement_removes(const struct replacement *replacement);
/* These convert between a step and its number in the journal. The index is -1 if no step has the number. */
int64_t replacement_step_number(const struct replacement *replacement, const struct step *step);
int replacement_step_index(const struct replacement *replacement, int64_t number);
