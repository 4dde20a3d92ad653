/* A gate is a pure rule over a context. Timeouts and waivers are the judge's job. */
#pragma once

#include "base/units.h"
#include "core/cluster/context.h"

enum verdict {
	UNKNOWN,
	MET,
	DOUBTFUL, /* worth a warning, and no more */
	SETTLING, /* unmet as the expected effect of a drain, which therefore goes on */
	UNMET,    /* until its timeout it may still come right */
	BROKEN,   /* waiting cannot help */
	SKIPPED,  /* not configured, not installed, or not expected at this step */
};

struct reason {
	char text[LINE_SIZE];
	const char *node; /* where the fault is, if a gate on the cluster can tell */
	const char *pod;  /* "namespace/name" of the one to blame, whose log is evidence */
	int64_t since_ms; /* when this fault began, if the facts tell */
	int64_t seen_ms;  /* of the oldest fact used; kept by gate_need */
	/* Not 0: a disagreement between reads, the oldest from then. BROKEN if later reads still show it. */
	int64_t disputed_ms;
	bool slow;    /* it rests on a slow source; the same */
	bool loading; /* on one that is still on its first read; the same */
};

enum scope {
	ON_CLUSTER = 0,
	ON_OLD = 1 << SIDE_OLD,
	ON_NEW = 1 << SIDE_NEW,
	ON_ANY = ON_OLD | ON_NEW | 1 << SIDE_NONE,
};

#define NEEDS(source) (1U << SOURCE_##source)

struct subscriber;

struct gate {
	const char *name, *help;
	enum pane pane;
	enum scope scope;
	unsigned sources; /* NEEDS(NODES) | ...: cluster-wide feeds, all fresh before `check` is called */
	int64_t timeout_ms;
	bool unwaivable;   /* it cannot be waived */
	bool every_change; /* as a guard it is read before each change, in a rollback too */
	bool advice;       /* it asks whether something could be done, so "no" is not a fault of the node */
	/* `machine` is NULL for a gate on the cluster. Every verdict gives a reason, MET too. */
	enum verdict (*check)(const struct context *context, const struct machine *machine,
	                      struct reason *why);
	/* Optional: the rule for a Talos machine, in place of `check`. */
	enum verdict (*on_talos)(const struct context *context, const struct machine *machine,
	                         struct reason *why);
	/* Optional: notes how things stand as the window's first replacement begins, for run.baseline. */
	void (*baseline)(const struct context *context, struct pairs *notes);
	/* Optional: asks for the sources that only it reads. */
	void (*subscribe)(const struct context *context, struct subscriber *subscriber);
	const struct site_rule *rule; /* in place of the functions, for a gate that the window declares */
};

/* Sets the reason's text and returns the verdict. */
enum verdict because(struct reason *why, enum verdict verdict, const char *format, ...) PRINTF(3, 4);
/* A feed while it is fresh. Otherwise NULL, with the cause in `why`: return UNKNOWN. */
const struct feed *gate_need(const struct context *context, enum source source, const char *subject,
                             struct reason *why);
/* Whether each of these cluster-wide feeds, given as NEEDS(...), is fresh. If not, `why` says so. */
bool gate_need_all(const struct context *context, unsigned sources, struct reason *why);

/* A gate's verdict after timeouts and waivers. */
struct gate_result {
	const struct context *context;
	const struct gate *gate;
	const struct machine *machine;
	enum verdict verdict;
	enum state state;
	struct reason why;
	int64_t left_ms;
	bool overdue, waived;
};

struct gate_results {
	struct gate_result *at;
	size_t len;
};

/* Pass, warn or skip. */
bool state_is_go(enum state state);
/* The verdict alone, with the gate's sources checked first. */
enum verdict gate_check(const struct gate *gate, const struct context *context, const struct machine *machine,
                        struct reason *why);
bool gate_applies_to(const struct gate *gate, const struct machine *machine);
void result_show(const struct gate_result *result, int64_t now_ms, struct view_gate *out);

extern const struct gate gate_api_ready, gate_old_vms;
extern const struct gate gate_terraform;
extern const struct gate gate_host_identity, gate_node_identity, gate_node_parity, gate_version_skew;
extern const struct gate gate_service, gate_join_config, gate_node_ready, gate_daemonsets;
extern const struct gate gate_etcd_health, gate_etcd_quorum, gate_etcd_snapshot;
/* etcd-quorum for remove-member and reset, which take the seat along with the vote. It is not listed. */
extern const struct gate gate_etcd_removal;
extern const struct gate gate_server_address, gate_all_nodes;
extern const struct gate gate_csi, gate_volumes, gate_pods_healthy, gate_workloads, gate_drain_forecast;
extern const struct gate gate_image_cache;
extern const struct gate gate_flux;
#define FLUX_KUSTOMIZATIONS "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations"
#define FLUX_RELEASES "/apis/helm.toolkit.fluxcd.io/v2/helmreleases"
extern const struct gate gate_controllers, gate_probes, gate_rancher, gate_netbox, gate_permissions;
extern const struct gate gate_dns, gate_canary, gate_storage_redundancy;

enum verdict site_gate_check(const struct gate *gate, const struct context *context, struct reason *why);
void site_gate_subscribe(const struct gate *gate, const struct context *context,
                         struct subscriber *subscriber);
/* Whether each of the window's Nodes is cordoned as a replacement begins, for progress.found. */
void controllers_note_nodes(const struct context *context, struct pairs *notes);
/* The data that cannot leave a node, in words. */
struct names redundancy_pinned(const struct context *context, const struct node *node);
/* Each workload that the replacement has moved and that lacks ready pods now, with the cause; or NULL. */
const char *workloads_left_down(const struct context *context);
