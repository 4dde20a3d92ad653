/* These facts come from the Kubernetes API. Include core/facts/facts.h. */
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
	bool on_name; /* It comes from matchFields, and applies to the node's name. */
	struct names values;
};

/* A selector that is not given selects nothing, and an empty one everything. matchLabels become MATCH_IN. */
struct selector {
	struct requirement *at;
	size_t len;
	bool given;
};

/* A node must match any one of these selector terms. Without terms, every node matches. */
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

/* These are the hard constraints on where a pod may run. Preferences are left out. */
struct scheduling {
	struct pairs node_selector;
	struct terms node_terms;
	LIST(struct toleration) tolerations;
	LIST(struct pod_term) affinity, anti_affinity;
	LIST(struct spread) spreads;
	LIST(struct host_port) host_ports;
	/* They count init containers, sidecars and overhead, as the scheduler does. */
	struct amounts requests;
	const char *unmodelled; /* It names another scheduler, resource claims or scheduling gates. */
};

enum phase {
	PHASE_UNKNOWN,
	PHASE_PENDING,
	PHASE_RUNNING,
	PHASE_SUCCEEDED,
	PHASE_FAILED,
};

/* A surge has taken the pod out of its ReplicaSet. The pod's fact still names that set as its owner. */
struct release {
	const char *hash; /* The pod had this value in its label pod-template-hash. */
	const char *window;
};

struct pod {
	struct fact fact;
	struct meta meta;
	struct scheduling scheduling;
	enum phase phase;
	bool ready, mirror, empty_dir, has_pull_secret;
	bool host_data;           /* It mounts a directory of its node that is not the system's own. */
	bool runs_once;           /* Its restartPolicy is not Always. */
	bool bound_by_owner;      /* Its creator set its nodeName, so no cordon keeps it off that node. */
	const char *do_not_evict; /* It asks by this annotation not to be evicted. */
	const char *finalizer;    /* It is the first finalizer, once the pod has been deleted. */
	int restarts, priority;
	int start_s; /* It became ready this long after it got its node. It is -1 if that cannot be told. */
	int stop_s;  /* By its spec, it is likely to take this long to terminate. */
	const struct release *released; /* It is NULL for nearly every pod. */
	int64_t ready_changed_ms, restarted_ms;
	const char *priority_class;
	/* It says why the pod is unready, such as "CrashLoopBackOff" or "Unschedulable". */
	const char *trouble;
	const char *message;   /* It gives the detail behind `trouble`. */
	const char *container; /* It names the first unready container. */
	const char *crashed;   /* This container restarted last, and has not ended again since. */
	const char *first_container;
	struct names claims; /* They include ephemeral claims. */
	LIST(struct pod_image) images;
};

struct node {
	struct fact fact;
	struct meta meta;
	struct pairs annotations;
	LIST(struct taint) taints;
	struct names addresses; /* The InternalIPs come first, then the ExternalIPs. */
	struct names pressures; /* These conditions are true, and that is bad. */
	struct amounts capacity, allocatable;
	enum answer ready;
	int64_t ready_changed_ms;
	const char *ready_message;
	bool cordoned;
	const char *cordoned_by; /* This field manager owns the cordon, where the server tells. */
	const char *provider_id, *version, *os, *kernel, *machine_id, *system_uuid, *boot_id;
};

/* A workload is a Deployment, ReplicaSet, StatefulSet or DaemonSet. */
struct workload {
	struct fact fact;
	struct meta meta;
	int desired, ready;
	int outdated;                 /* A rollout has yet to replace this many pods. */
	bool current;                 /* Its status describes its latest generation. */
	struct scheduling scheduling; /* It comes from a DaemonSet's template. */
	const char *priority_class;   /* It comes from a DaemonSet's template. */
	const char *pinned_to;        /* It is the nodeName in a ReplicaSet's or StatefulSet's template. */
	bool gated;                   /* That template has scheduling gates. */
	const char *revision;         /* It is a StatefulSet's latest revision. */
	bool ordered;                 /* A StatefulSet makes a pod only while those before it are ready. */
	const char *failure;          /* It says why a ReplicaSet cannot make a pod, in the server's words. */

	/* These are a Deployment's. */
	const char *max_surge; /* It is a text such as "1" or "25%", and NULL for the strategy Recreate. */
	bool paused;
	int64_t min_ready_ms;
};

/* An admission says whether a set's template can still become a pod. Its key is "Kind/namespace/name". */
struct admission {
	struct fact fact;
	const char *refusal;    /* It says why not, in the server's words where there are any; or is NULL. */
	const char *full_quota; /* This quota admits the pod only once another has gone; or it is NULL. */
	struct names unproved;  /* Each says what could not be tried, such as "may not get secrets". */
};

struct kube_service {
	struct fact fact;
	struct meta meta;
	struct selector pods;
};

/* A slice's owner is the key of its Service. */
struct endpoint_slice {
	struct fact fact;
	LIST(uint64_t) ready; /* Each is the str_hash of the UID behind a ready endpoint. */
};

struct network_policy {
	struct fact fact;
	struct meta meta;
	/* Only its selectors on pod-template-hash are kept: those for its own namespace, and those for any.
	 */
	LIST(struct selector) near, far;
};

struct batch_job {
	struct fact fact;
	struct meta meta;
	int retries; /* This many more of its pods can be evicted before the Job fails. */
};

/* This admission webhook runs in the cluster, and refuses every new pod while it cannot be reached. */
struct pod_webhook {
	const char *name;
	const char *space, *service;
	struct selector spaces, pods;
};

/* This is a ValidatingWebhookConfiguration or a MutatingWebhookConfiguration. */
struct webhook_config {
	struct fact fact;
	struct meta meta;
	LIST(struct pod_webhook) webhooks;
};

struct budget {
	struct fact fact;
	struct meta meta;
	struct selector pods;
	const char *min_available, *max_unavailable; /* They are texts such as "2" or "50%". */
	bool always_allows_unhealthy;
	bool current;
	int allowed, healthy, desired_healthy, expected;
	const char *revision; /* It is the resourceVersion. */
	/* It says why its controller cannot count its pods, and so allows no eviction. */
	const char *sync_error;
};

struct csi_node {
	struct fact fact;
	struct meta meta;
	struct names drivers;
	struct amounts limits; /* They say how many volumes a driver can attach, where it says. */
};

struct attachment {
	struct fact fact;
	struct meta meta;
	const char *driver, *volume;
	bool attached;
	const char *error; /* It says why attaching or detaching has failed. */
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
	const char *driver; /* It is NULL unless the volume is a CSI one. */
	const char *claim;  /* It is "namespace/name". */
	bool local;         /* It is a local or a hostPath volume. */
	struct terms node_terms;
};

/* Only warnings are kept. */
struct event {
	struct fact fact;
	const char *kind, *object; /* They are texts such as "Pod" and "shop/db-0". */
	const char *reason, *message;
	int count;
	int64_t at_ms;
};

/*
 * A resource is any other object, flattened: "status.readyToUse" -> "true". An array's elements are named by
 * their "type" where they have one, else by index: "status.conditions.Ready.status", "spec.nodes.0".
 */
struct resource {
	struct fact fact;
	struct meta meta;
	struct pairs fields;
};

struct api {
	struct fact fact;
	bool ready;
	const char *failing; /* It names the checks of /readyz that fail. */
	const char *cluster_uid, *version;
	const char *server; /* It is the URL in use. */
	const char *home;   /* It is the kubeconfig's URL. */
	bool failed_over;   /* The URL in use is not the kubeconfig's. */
	int64_t latency_ms;
};

struct lease {
	struct fact fact;
	const char *holder, *operator_name; /* They are NULL while the Lease is free. */
	const char *replacement;            /* It is the open replacement that the Lease names, or NULL. */
	const char *process;   /* It is its last taker's "HOLDER/PROCESS", also once it is free, or NULL. */
	bool lapsed;           /* Nobody has renewed it for its whole duration. */
	int64_t held_until_ms; /* While this process holds it, changes may start until this time. */
};
