/* What is replaced tonight, and how: a window file with its runbooks resolved. Never changed once loaded. */
#pragma once

#include "core/facts/facts.h"

/* Where to find a secret: "env:NAME", "file:/absolute/path" or "command:SHELL LINE". NULL if not given. */
typedef const char *secret_ref;

#include "core/spec/site.h"

/* A site's own tool. Each line runs in /bin/sh, from the window's directory. */
struct command {
	const char *name, *run;
	const char *check; /* exits 0 once `run` has had its effect; may be NULL */
	const char *undo;  /* NULL: rollback has nothing to do */
	int64_t timeout_ms;
};

enum power_kind {
	POWER_NONE,
	POWER_VSPHERE,
	POWER_COMMAND,
	POWER_MANUAL, /* a person does it, and says so */
	POWER_REDFISH,
};

struct bmc {
	const char *url, *username, *ca_file;
	const char *system; /* its ID or its path; NULL: the only one */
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
	const char *name; /* NULL: the replacement has no such side */
	const char *ip, *host_key;
	bool dead;

	enum power_kind power;
	const char *vm;
	struct bmc bmc;
	const char *power_on, *power_off, *power_shutdown, *power_status;

	unsigned roles; /* else those of the old node, else the runbook's */
	const char *os, *kernel, *version, *gateway;
	struct names resolvers, mounts;
	int cpus;
	int64_t memory_bytes;
	struct amounts allocatable; /* for the forecast alone */
	struct pairs labels;
	LIST(struct taint) taints;
	struct pairs config; /* RKE2 settings that the join writes; a list repeats its key, ending "[]" */

	struct {
		const char *maintenance_ip, *fingerprint, *mac, *schematic;
		bool unpinned;        /* `fingerprint: none` */
		struct pairs disk;    /* a selector; a device is its "path" */
		struct names patches; /* absolute */
	} talos;
};

enum side {
	SIDE_NONE, /* the cluster, or a node that the replacement does not name */
	SIDE_OLD,
	SIDE_NEW,
};

struct gates {
	const struct gate **at;
	size_t len;
};

/* Either an action or gates to await. */
struct step {
	const char *title; /* the action's or command's name, or a word for the wait */
	enum side side;    /* none in a wait: each gate on every side that it judges */
	const struct action *action;
	const struct command *command; /* for the action `command` */
	struct gates gates;
	unsigned roles;      /* the step applies only where the side's node has one of these; 0: always */
	enum answer if_dead; /* yes: only with old.dead; no: only without */
	bool implied;        /* added for the canary, where the runbook does not name it */
};

enum cordon_others {
	OTHERS_STAY,
	OTHERS_CORDONED,
	OTHERS_AVOIDED, /* tainted PreferNoSchedule */
};

struct replacement {
	const char *runbook;
	const char *caveat;          /* the runbook's, shown when it ends */
	const struct distro *distro; /* It is never NULL: a runbook that names none has the generic one. */
	unsigned roles;              /* the roles that the runbook may replace; 0: any */
	bool takeover;               /* the new machine has the old one's name or address */
	struct machine_spec old, successor;
	LIST(struct step) steps; /* flat, with the window's hooks in place */
	struct gates stops;
};

struct timeout {
	const char *name; /* of a gate or an action */
	int64_t ms;
};

struct window {
	struct pool pool;
	const char *name;
	const char *path, *directory; /* absolute; NULL without a file */
	const char *digest;           /* of what the replacements mean, not of comments or timeouts */
	const char *context, *kubeconfig;
	struct names servers; /* more API URLs to fail over to */

	struct {
		const char *user, *config, *identity_file, *known_hosts;
		int port;
	} ssh;
	struct {
		const char *url, *username, *ca_file;
		secret_ref password;
		bool insecure, verifies; /* neither, if the window does not say */
	} vsphere;
	struct {
		const char *server;
		secret_ref token;
		struct pairs config; /* as in struct machine_spec, which wins */
	} rke2;
	struct {
		const char *config, *context, *talconfig, *render, *rendered;
		struct names dhcp; /* ranges */
		bool no_reboot;
	} talos;
	struct {
		const char *url, *cluster, *ca_file;
		secret_ref token, registration; /* the second gives the custom cluster's node command */
	} rancher;
	struct {
		const char *plan,
			*command; /* at most one: a file of plan JSON, or a shell line that prints it */
		int64_t every_ms; /* the command's rest between runs */
	} terraform;
	struct {
		const char *directory; /* on the operator's machine */
		int64_t max_age_ms;
	} snapshot;
	struct {
		bool delete_emptydir_data, delete_local_data, force, wait_for_jobs;
		enum cordon_others others;
	} drain;

	int64_t pace_ms;    /* between two evictions; 0: as fast as the budgets allow */
	int64_t ends_ms;    /* when the window closes; 0 if it does not say */
	secret_ref webhook; /* a URL to tell of each stop */
	struct {
		bool of_old;        /* those of the pods on each old node */
		struct names names; /* in full */
	} images;
	bool staging; /* derived from the file's, to prepare its new machines: nothing joins or leaves */

	LIST(struct window_probe) probes;
	struct window_canary canary;
	struct window_netbox netbox;
	struct gates gates; /* its own */

	struct names critical; /* "namespace", or "namespace/name" of a workload or pod */
	LIST(struct timeout) timeouts;
	LIST(struct replacement) replacements;
};

/* The distribution that the window's runbooks name, or NULL if they name none. A window has at most one. */
const struct distro *window_distro(const struct window *window);
/* The name under which the API server records this window's cordons. */
const char *window_field_manager(const struct window *window, struct pool *pool);

/* Names a replacement in the journal and the Lease, however the window's list is reordered. */
const char *replacement_name(const struct replacement *replacement);
/* Changes when a name, a VM or an address does. Journals hold it, so it must stay as it is. */
uint64_t replacement_machines_hash(const struct replacement *replacement);
/* Changes when the machines or the steps do. */
const char *replacement_shape(const struct replacement *replacement, struct pool *pool);
/* Whether one of its steps lets a new node into the cluster. */
bool replacement_joins(const struct replacement *replacement);
/* A step's number in the journal, and the way back from one; -1 if no step has that number. */
int64_t replacement_step_number(const struct replacement *replacement, const struct step *step);
int replacement_step_index(const struct replacement *replacement, int64_t number);
