/* Facts from the Kubernetes API. Include core/facts/facts.h. */
#pragma once

struct meta {
	const char *space, *name, *uid;
	const char *owner_kind, *owner_name;
	struct pairs labels;
	int64_t created_ms;
	bool deleting;
};

enum match {
	MATCH_IN,
	MATCH_NOT_IN,
	MATCH_EXISTS,
	MATCH_ABSENT,
	MATCH_GREATER,
	MATCH_LESS,
};

struct requirement {
	const char *key;
	enum match match;
	bool on_name; /* from matchFields: applies to the node's name */
	struct names values;
};

/* One that is not given selects nothing; given and empty, everything. matchLabels become MATCH_IN. */
struct selector {
	struct requirement *at;
	size_t len;
	bool given;
};

/* Node selector terms: any one must match, and none at all means any node. */
struct terms {
	struct selector *at;
	size_t len;
};

struct taint {
	const char *key, *value, *effect;
};

struct toleration {
	const char *key, *value, *effect;
	bool exists;
};

struct amount {
	const char *name;
	int64_t milli;
};

struct amounts {
	struct amount *at;
	size_t len;
};

struct pod_term {
	struct selector pods, space_selector;
	struct names spaces;
	const char *topology_key;
};

struct spread {
	struct selector pods;
	struct names match_label_keys;
	const char *topology_key;
	int max_skew, min_domains;
	bool ignores_affinity, honours_taints;
};

struct host_port {
	const char *ip, *protocol;
	int port;
};

/* The hard constraints on where a pod may run. Preferences are left out. */
struct scheduling {
	struct pairs node_selector;
	struct terms node_terms;
	LIST(struct toleration) tolerations;
	LIST(struct pod_term) affinity, anti_affinity;
	LIST(struct spread) spreads;
	LIST(struct host_port) host_ports;
	struct amounts requests; /* as the scheduler counts them: init containers, sidecars and overhead */
	const char *unmodelled;  /* another scheduler, resource claims or scheduling gates */
};

enum phase {
	PHASE_UNKNOWN,
	PHASE_PENDING,
	PHASE_RUNNING,
	PHASE_SUCCEEDED,
	PHASE_FAILED,
};

struct pod {
	struct fact fact;
	struct meta meta;
	struct scheduling scheduling;
	enum phase phase;
	bool ready, mirror, empty_dir;
	bool host_data;           /* it mounts a directory of its node that is not the system's own */
	bool runs_once;           /* Its restartPolicy is not Always. */
	bool bound_by_owner;      /* Its creator set its nodeName, so no cordon keeps it off that node. */
	const char *do_not_evict; /* The annotation by which it asks not to be evicted. */
	const char *finalizer;    /* The first, once the pod has been deleted. */
	int restarts, priority;
	int64_t ready_changed_ms, restarted_ms;
	const char *priority_class;
	const char *trouble; /* while unready: "CrashLoopBackOff", "ContainerCreating", "Unschedulable"... */
	const char *message; /* the detail behind it */
	const char *container; /* the first unready one */
	struct names claims;   /* ephemeral ones too */
	LIST(struct pod_image) images;
	bool has_pull_secret;
};

struct node {
	struct fact fact;
	struct meta meta;
	struct pairs annotations;
	LIST(struct taint) taints;
	struct names addresses; /* InternalIP first, then ExternalIP */
	struct names pressures; /* conditions that are bad when true, and true */
	struct amounts capacity, allocatable;
	enum answer ready;
	int64_t ready_changed_ms;
	const char *ready_message;
	bool cordoned;
	const char *cordoned_by; /* The field manager that owns the cordon, where the server tells. */
	const char *provider_id, *version, *os, *kernel, *machine_id, *system_uuid, *boot_id;
};

/* A Deployment, ReplicaSet, StatefulSet or DaemonSet. */
struct workload {
	struct fact fact;
	struct meta meta;
	int desired, ready;
	bool current;                 /* its status describes its latest generation */
	struct scheduling scheduling; /* of a DaemonSet's template */
	const char *priority_class;   /* the same */
	const char *pinned_to;        /* the nodeName in a ReplicaSet's or StatefulSet's template */
	bool gated;                   /* that template has scheduling gates */
	const char *revision;         /* a StatefulSet's latest */
	bool ordered;        /* a StatefulSet that makes a pod only while those before it are ready */
	const char *failure; /* Why a ReplicaSet cannot make a pod, in the server's words. */
};

struct batch_job {
	struct fact fact;
	struct meta meta;
	int retries; /* How many more of its pods can be evicted before the Job fails. */
};

/* An admission webhook in the cluster that refuses every new pod while it cannot be reached. */
struct pod_webhook {
	const char *name;
	const char *space, *service;
	struct selector spaces, pods;
};

/* A ValidatingWebhookConfiguration or a MutatingWebhookConfiguration. */
struct webhook_config {
	struct fact fact;
	struct meta meta;
	LIST(struct pod_webhook) webhooks;
};

struct budget {
	struct fact fact;
	struct meta meta;
	struct selector pods;
	const char *min_available, *max_unavailable; /* "2" or "50%" */
	bool always_allows_unhealthy;
	bool current;
	int allowed, healthy, desired_healthy, expected;
	const char *revision;   /* resourceVersion */
	const char *sync_error; /* Why its controller cannot count its pods, and so allows no eviction. */
};

struct csi_node {
	struct fact fact;
	struct meta meta;
	struct names drivers;
	struct amounts limits; /* how many volumes a driver can attach, where it says */
};

struct attachment {
	struct fact fact;
	struct meta meta;
	const char *driver, *volume;
	bool attached;
	const char *error; /* of attaching or detaching */
};

struct claim {
	struct fact fact;
	struct meta meta;
	const char *phase, *volume, *storage_class;
	struct names access_modes;
};

struct volume {
	struct fact fact;
	struct meta meta;
	const char *driver; /* NULL unless CSI */
	const char *claim;  /* "namespace/name" */
	bool local;         /* local or hostPath */
	struct terms node_terms;
};

/* Warnings only. */
struct event {
	struct fact fact;
	const char *kind, *object; /* "Pod", "shop/db-0" */
	const char *reason, *message;
	int count;
	int64_t at_ms;
};

/*
 * Any other object, flattened: "status.readyToUse" -> "true". An array's elements are named by their
 * "type" where they have one, else by index: "status.conditions.Ready.status", "spec.nodes.0".
 */
struct resource {
	struct fact fact;
	struct meta meta;
	struct pairs fields;
};

struct api {
	struct fact fact;
	bool ready;
	const char *failing; /* the checks of /readyz that fail */
	const char *cluster_uid, *version;
	const char *server; /* the URL in use */
	const char *home;   /* the kubeconfig's */
	bool failed_over;   /* it is not the kubeconfig's */
	int64_t latency_ms;
};

struct lease {
	struct fact fact;
	const char *holder, *operator_name; /* NULL when free */
	const char *replacement;            /* the open one that it names, or NULL */
	const char *process;   /* "HOLDER/PROCESS" of the last to take it, also once free; or NULL */
	bool lapsed;           /* unrenewed for its whole duration */
	int64_t held_until_ms; /* while ours: changes may start until then */
};
