/*
 * The ground truth: machines, etcd, Kubernetes and a site's tools, on a virtual clock. A cluster holds no
 * pointer, so a copy is a checkpoint. It behaves as the real systems do, only sooner.
 */
#pragma once

#include "base/str.h"
#include "base/units.h"
#include "core/spec/subscription.h"

#define EPOCH_MS INT64_C(1780000000000)

enum {
	MOST_MACHINES = 12,
	MOST_PODS = 48,
	NOWHERE = -1,
};

enum fault {
	FAULT_HUNG = 1 << 0,       /* it has power, and nothing on it answers */
	FAULT_SSH = 1 << 1,        /* refused; all else works */
	FAULT_SLOW = 1 << 2,       /* reads over SSH never end, so their facts go stale */
	FAULT_ETCD = 1 << 3,       /* its member has crashed */
	FAULT_LEARNER = 1 << 4,    /* its member is never promoted */
	FAULT_HOSTNAME = 1 << 5,   /* it boots under another name */
	FAULT_NOT_READY = 1 << 6,  /* its kubelet says so */
	FAULT_CSI = 1 << 7,        /* no driver registers */
	FAULT_DETACH = 1 << 8,     /* it never lets a volume go */
	FAULT_CNI = 1 << 9,        /* its critical DaemonSet pod crashes */
	FAULT_APPS = 1 << 10,      /* other pods run there, but are never ready */
	FAULT_DEAF = 1 << 11,      /* it ignores a request to shut down */
	FAULT_RESIZED = 1 << 12,   /* someone has changed its VM */
	FAULT_POWER_API = 1 << 13, /* its power can be neither read nor changed */
	FAULT_KUBELET = 1 << 14,   /* it has died, and its member votes on */
	FAULT_LINGERS = 1 << 15,   /* its power stays on for 20 s after it has begun to shut down */
	FAULT_KINDS = 16,
};

enum membership {
	NO_MEMBER,
	LEARNER,
	VOTER,
	REMOVED,
};

enum cordon {
	UNCORDONED,
	CORDONED_BY_PITWALL,
	CORDONED_BY_HAND,
};

struct fake_node {
	int uid; /* 0: the machine has no Node */
	int boot;
	enum answer ready;
	int64_t registered_ms, ready_ms;
	enum cordon cordon;
	bool deleting, csi, out_of_service, retiring;
	bool excluded;          /* from external load balancers */
	bool patched;           /* it reports the newer kernel */
	bool labelled, tainted; /* by an administrator, so a Node that registers again has neither */
};

/* Cluster API's object for a host that has registered with Rancher. */
struct rancher_machine {
	int uid, node_uid;
	int64_t installs_ms; /* when the agent will start RKE2, or 0 */
	int64_t deleted_ms;
	bool gone, worker;
	int joined_to;         /* the server that its settings name, or NOWHERE for the first server */
	bool restarting;       /* its agent has new settings, and has not reported success */
	int64_t reconciled_ms; /* when that last changed */
};

struct fake_machine {
	char name[16], address[16];
	char label[24]; /* its name, or "new/NAME" in a takeover */
	bool is_new, was_labelled;
	unsigned roles, faults;

	bool on;
	bool halting; /* it is shutting down, and nothing on it answers any more */
	bool reboots; /* it will start again by itself */
	bool patched; /* the site's switch "patch" was set when it last booted */
	enum answer needs_reboot;
	int boots;
	int64_t power_ms, shutdown_ms; /* when its power last changed; when it will, or 0 */
	bool enabled, started;         /* RKE2's unit; on Talos, enabled is installed */
	bool containers;               /* they outlive the unit */
	bool registers;                /* a kubelet does so only as it starts */
	int64_t started_ms, heartbeat_ms;
	int64_t password_ms; /* until when the cluster keeps its node password */

	bool resetting, wiped;
	bool has_block, rendered; /* in the talconfig */

	bool has_agent;
	struct rancher_machine rancher;

	enum membership membership;
	uint64_t member_id;
	int64_t member_ms; /* when that last changed */
	bool voting;
	int64_t voting_ms; /* when that last changed, unless pitwall itself took the vote */

	int64_t outside_change_ms; /* when someone else last changed its power, cordon or faults */
};

enum app {
	APP_WEB, /* a Deployment of three, with a budget that needs two */
	APP_DB,  /* a StatefulSet of one, with a volume */
	APP_DNS, /* a critical Deployment of one */
	APP_CNI, /* a critical DaemonSet */
	/* The rest run only where a scenario or a test deploys them. None has a budget. */
	APP_SCRATCH,    /* no owner, and an emptyDir */
	APP_API,        /* a Deployment of two */
	APP_PG,         /* two pods of an operator, which is slow to make them again */
	APP_QUEUE,      /* a Deployment of two, whose pods are slow to terminate */
	APP_OPERATOR,   /* a Deployment of one that tolerates every taint */
	APP_METRICS,    /* a StatefulSet of one that tolerates every taint, with a volume */
	APP_MIGRATE,    /* a Job with no retry */
	APP_TRAINER,    /* a Deployment of one that asks not to be evicted */
	APP_BACKUPS,    /* a bound local volume, whose StatefulSet is scaled to zero */
	APP_PROMETHEUS, /* a StatefulSet of one, on a local volume */
	/* Only these have a Deployment object and a Service, and so can have a surge. */
	APP_SOLO,  /* a Deployment of one, with a budget that needs one */
	APP_DOOR,  /* a Deployment of one */
	APP_FLEET, /* a Deployment of three, which allows two more */
	APP_COUNT,
};

enum storage {
	STORAGE_NONE,
	STORAGE_ATTACHED,
	STORAGE_LOCAL,
};

extern const struct app_info {
	const char *space, *name, *kind;
	int replicas;
	enum storage storage; /* its claim has its name */
	bool tolerates;
	int64_t remake_ms; /* from a pod's end until its controller makes another */
	int64_t linger_ms; /* added to the time that a pod takes to terminate */
	unsigned consents; /* those that the loss of a pod needs */
	const char *max_surge;
} apps[APP_COUNT];

struct fake_app {
	bool deployed;
	bool cannot_start; /* its image is gone from the registry, so only the pods that run already work */
	int home;          /* the machine that it was deployed on */
	bool needs_lock;   /* a pod becomes ready only while no other is */
	bool empty_dir;    /* Its pods have one. */
	int fewest_ready;  /* since a test last set this */
	int made;
	int64_t deployed_ms;
	int volume_at; /* a machine, or NOWHERE */
	bool attached;
	int64_t gone_ms;   /* when a pod last ended */
	int64_t failed_ms; /* when a ready pod was last lost, other than by an eviction */
};

struct fake_pod {
	int uid; /* 0: a free slot */
	enum app app;
	int at; /* a machine, or NOWHERE */
	char name[16];
	bool running, ready, deleting, pull_fails, released;
	bool from_ended_boot; /* its kubelet has yet to notice */
	int64_t created_ms, changed_ms;
	bool shown;      /* a dialog that was confirmed has named it */
	unsigned agreed; /* the consents that have named it */
};

struct fake_longhorn_node {
	int uid; /* 0: Longhorn has no record of the machine's disk */
	bool allows_scheduling, evicting;
	bool has_backing_image;
};

enum copy_state {
	COPY_NONE,
	COPY_BUILDING,
	COPY_HEALTHY,
	COPY_FAILED,
};

struct fake_volume {
	int wanted;
	bool attached;
	bool backed; /* by the one backing image */
	struct fake_replica {
		enum copy_state state;
		int64_t began_ms;
	} replicas[MOST_MACHINES]; /* by the machine whose disk has each */
	int fewest_copies;         /* that longhorn_copies has ever given */
};

struct fake_longhorn {
	unsigned roles;       /* of the machines that it runs on; 0: it is not installed */
	unsigned full, unfit; /* the machines, by bit, whose disk has no room; that lack a package */
	bool stalled;         /* no copy is completed */
	bool forbidden;       /* the user may not list its Nodes */
	enum outcome refusal; /* of every patch; pending: none is refused */
	struct fake_longhorn_node nodes[MOST_MACHINES];
	struct fake_volume volumes[3];
	int volume_count;
};

struct fake_alertmanager {
	bool down;
	char keep[64]; /* what pitwall's silence matches */
	int64_t silenced_until_ms;
	struct fake_alert {
		char name[24], severity[12], node[24];
		int64_t starts_ms; /* 0: a free slot */
		bool silenced;     /* by someone else */
	} alerts[6];
};

/* What the oracle has seen and no journal holds. It is kept here so that it outlasts a kill. */
struct oracle_history {
	int64_t began_ms; /* when the latest try at a replacement did */
	bool changed;     /* that try has sent a change */
	bool outage_shown[APP_COUNT], data_agreed[APP_COUNT];
	bool return_shown[APP_COUNT]; /* A dialog said that a pod which comes back goes down with its node. */
	/* The workloads that each machine ran. */
	struct baseline {
		int ready; /* before the drain, or else as the replacement began */
		bool evicted;
	} baselines[MOST_MACHINES][APP_COUNT];
};

/* An effect on its way. */
struct change {
	enum effect_kind kind;
	int machine; /* whose power it changes or on which it runs, as aimed when it was sent */
	char object[40], uid[24], detail[48];
	char address[16], host_key[32];
	bool rolls_back, as_worker;
};

struct fake_cluster {
	int64_t now_ms;
	bool talos, rancher;
	int64_t rancher_restart_ms; /* how long Rancher takes over each node that it restarts */
	int serial;

	int machine_count, leader;
	int64_t elected_ms; /* when the leader last changed without being asked to */
	struct fake_machine machines[MOST_MACHINES];
	struct fake_node nodes[MOST_MACHINES]; /* by the machine that registered each */

	struct fake_pod pods[MOST_PODS];
	struct fake_app apps[APP_COUNT];
	struct fake_longhorn longhorn;
	struct fake_alertmanager alertmanager;
	int web_needs; /* the budget's minAvailable */
	bool api_frozen;
	bool may_not_patch_pods;
	int64_t api_ms; /* when the API last answered */

	struct {
		char holder[32], operator_name[24], replacement[48];
		int64_t renewed_ms;
	} lease;
	char switches[4][16]; /* what the site's commands have set */

	struct oracle_history history;
	size_t applied_count;
	struct applied {
		enum effect_kind kind;
		char text[48], uid[24];
		bool rolls_back;
	} applied[96]; /* every change that was accepted, even if there was nothing left for it to do */
};

#define EACH_MACHINE(m, cluster) for (int m = 0; m < (cluster)->machine_count; m++)
#define EACH_APP(app, cluster)                                                                               \
	for (enum app app = 0; app < APP_COUNT; app++)                                                       \
		if ((cluster)->apps[app].deployed)
#define EACH_POD(pod, cluster)                                                                               \
	for (__typeof__(&*(cluster)->pods) pod = (cluster)->pods; pod < (cluster)->pods + MOST_PODS; pod++)  \
		if (pod->uid)

/* cluster.c */
/*
 * `servers` has a letter for each of server-1 and on: s is combined, e etcd-only and c control-plane-only.
 * Two workers follow, and then the window's new machines, parked.
 */
void cluster_init(struct fake_cluster *cluster, const char *servers, const struct window *window);
void cluster_step(struct fake_cluster *cluster, int64_t ms);
/* By label; it must exist. */
int cluster_find(const struct fake_cluster *cluster, const char *label);
int cluster_find_target(const struct fake_cluster *cluster, const char *id);
/* The machine that answers there, or whose Node has this name; else NOWHERE. */
int cluster_at_address(const struct fake_cluster *cluster, const char *address);
int cluster_node_named(const struct fake_cluster *cluster, const char *name);
bool cluster_is_up(const struct fake_cluster *cluster, int m);
bool cluster_kubelet_runs(const struct fake_cluster *cluster, int m);
bool cluster_etcd_runs(const struct fake_cluster *cluster, int m);
/* It has lost its etcd member, its disk or its Machine in Rancher. */
bool cluster_has_left(const struct fake_cluster *cluster, int m);
bool cluster_has_quorum(const struct fake_cluster *cluster);
bool cluster_api_answers(const struct fake_cluster *cluster);
void cluster_power(struct fake_cluster *cluster, int m, bool on);
/* The power goes off after `ms`, or later on a machine that lingers. */
void cluster_shut_down(struct fake_cluster *cluster, int m, int64_t ms);
void cluster_reboot(struct fake_cluster *cluster, int m);
void cluster_start_unit(struct fake_cluster *cluster, int m);
/* By etcd's strict-reconfig rules; false if they refuse. */
bool cluster_remove_member(struct fake_cluster *cluster, int m);
/* "ready, cordoned, voter", "off" */
struct description {
	char text[96];
} cluster_describe(const struct fake_cluster *cluster, int m);
struct description cluster_host_key(const struct fake_cluster *cluster, int m);

/* What others do to it. */
void cluster_set_faults(struct fake_cluster *cluster, int m, unsigned faults);
void cluster_switch_power(struct fake_cluster *cluster, int m, bool on);
/* Gives a new machine that is off a clean disk, if a join has left anything there. */
void cluster_rebuild(struct fake_cluster *cluster, int m);
void cluster_set_cordon(struct fake_cluster *cluster, int m, bool cordoned);

/* pods.c */
struct fake_pod *pods_add(struct fake_cluster *cluster, enum app app, int at);
/* Makes its controller and its claim, but no pod. */
void pods_declare(struct fake_cluster *cluster, enum app app, int home);
/* The same, with all of its pods on that machine. */
void pods_deploy(struct fake_cluster *cluster, enum app app, int m);
void pods_uninstall(struct fake_cluster *cluster, enum app app);
void pods_delete(struct fake_cluster *cluster, struct fake_pod *pod);
/* Where a new pod would go, or NOWHERE. */
int pods_schedule(const struct fake_cluster *cluster, enum app app);
int pods_on(const struct fake_cluster *cluster, enum app app, int m);
void pods_step(struct fake_cluster *cluster);
int pods_ready(const struct fake_cluster *cluster, enum app app);
/* By UID, as a change names it; or NULL. */
const struct fake_pod *pods_find(const struct fake_cluster *cluster, const char *uid);

/* changes.c */
struct change change_of(const struct fake_cluster *cluster, const struct effect *effect);
/* The machine that it is about, or NOWHERE. */
int change_subject(const struct fake_cluster *cluster, const struct change *change);
enum outcome change_apply(struct fake_cluster *cluster, const struct change *change, const char **why);
bool cluster_switch_is_set(const struct fake_cluster *cluster, const char *name);

/* facts.c */
struct source_answer {
	enum feed_state state; /* loading: no answer ever comes */
	const char *error;
	bool forbidden;
	VEC(struct fact *) facts;
};

#define ADD_FACT(answer, type) ((type *)(*vec_add(&(answer)->facts) = fact_alloc(sizeof(type))))

void facts_fail(struct source_answer *answer, enum feed_state state, const char *error);
/* Reading the Lease also takes, renews or releases it, as the subscription asks. */
struct source_answer facts_read(struct fake_cluster *cluster, const struct subscription *subscription);
/* Changes when the objects behind a watched source do. */
uint64_t facts_version(const struct fake_cluster *cluster, enum source source);
bool source_is_watched(enum source source);

/* alertmanager.c */
struct fake_alert *alertmanager_fire(struct fake_cluster *cluster, const char *name, const char *severity,
                                     const char *node);
bool alertmanager_silences(const struct fake_cluster *cluster, const char *node);
/* Reading the silences also makes, renews or ends pitwall's own, as the subscription asks. */
void alertmanager_answer(struct fake_cluster *cluster, const struct subscription *subscription,
                         struct source_answer *answer);

/* facts_kube.c */
void facts_list(const struct fake_cluster *cluster, enum source source, struct source_answer *answer);

/* longhorn.c */
/* It has a replica on each of these machines, given by bit. */
struct fake_volume *longhorn_add_volume(struct fake_cluster *cluster, unsigned machines, bool attached);
/* The complete replicas on machines that are on. */
int longhorn_copies(const struct fake_cluster *cluster, const struct fake_volume *volume);
/* By its Longhorn Node's UID; or NOWHERE. */
int longhorn_find(const struct fake_cluster *cluster, const char *uid);
enum outcome longhorn_patch(struct fake_cluster *cluster, const struct change *change, int m,
                            const char **why);
void longhorn_step(struct fake_cluster *cluster);
void longhorn_answer(const struct fake_cluster *cluster, const char *subject, struct source_answer *answer);

/* rancher.c */
void rancher_register(struct fake_cluster *cluster, int m, bool worker);
/* By its Machine's UID; or NOWHERE. */
int rancher_find(const struct fake_cluster *cluster, const char *uid);
void rancher_delete(struct fake_cluster *cluster, int m);
void rancher_step(struct fake_cluster *cluster, int m);
/* Rancher has a node to restart, or is restarting one. */
bool rancher_is_busy(const struct fake_cluster *cluster);
void rancher_label_node(const struct fake_cluster *cluster, int m, struct node *node);
void rancher_answer(const struct fake_cluster *cluster, const char *subject, struct source_answer *answer);

/* talos.c */
void talos_answer_host(const struct fake_cluster *cluster, int m, const struct subscription *subscription,
                       struct source_answer *answer);
void talos_answer_config(const struct fake_cluster *cluster, const struct subscription *subscription,
                         struct source_answer *answer);
void talos_answer_talconfig(const struct fake_cluster *cluster, const struct subscription *subscription,
                            struct source_answer *answer);
void talos_change_files(struct fake_cluster *cluster, const struct change *change);
/* An apply or a reset. NULL, or why it failed. */
const char *talos_change_machine(struct fake_cluster *cluster, const struct change *change, int m);
