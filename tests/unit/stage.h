/*
 * A cluster, a window and a run in memory, for tests of the core. Builders put a healthy fact in a live
 * feed and return it for the test to bend. Text is borrowed, so pass literals.
 */
#pragma once

#include "core/catalog.h"
#include "core/cluster/machine.h"
#include "core/distro/generic.h"
#include "core/distro/rke2/rke2.h"
#include "core/gates/gates.h"

#define STAGE_NOW_MS INT64_C(1800000000000) /* 2027-01-15T08:00:00Z */
#define STAGE_VERSION "v1.33.4+rke2r1"
#define STAGE_DRIVER "csi.vsphere.vmware.com"
#define AGO(ms) (STAGE_NOW_MS - (ms))

struct stage {
	struct pool pool;
	struct store store;
	struct window window;
	struct run run;
	struct context context;
	struct reason why; /* of the latest stage_evaluate */

	/* The one replacement that stage_replace made. */
	struct replacement *replacement;
	struct progress *progress;
	const char *old, *successor; /* its machines' ids */
	LIST(struct member) members;
	uint64_t raft_index;
};

/*
 * server-1 to -3 at 10.0.0.11 to .13 and worker-1 to -3 at 10.0.0.21 to .23, each with a pod of the
 * DaemonSet kube-system/canal and a CSI driver; the Deployment shop/web on worker-1 and -2. No window.
 */
struct stage *stage_new(void);
void stage_free(struct stage *stage);

/* Facts. */
struct feed *stage_feed(struct stage *stage, enum source source, const char *subject);
void *stage_get(struct stage *stage, enum source source, const char *subject, const char *key);
void stage_delete(struct stage *stage, enum source source, const char *key);
void stage_fail(struct stage *stage, enum source source, const char *subject, enum feed_state state,
                const char *why);
void stage_forbid(struct stage *stage, enum source source, const char *subject, const char *why);
void stage_stale(struct stage *stage, enum source source, const char *subject);
/* `machine` is any word that tells it from other machines: its UID, machine-id and UUID derive from that. */
struct node *stage_add_node(struct stage *stage, const char *name, const char *machine, const char *address,
                            unsigned roles);
/* By a name such as "Deployment/shop/web". A Deployment comes with a ReplicaSet. */
struct workload *stage_add_workload(struct stage *stage, const char *name, int desired);
/* `node` and `workload` may be NULL. */
struct pod *stage_add_pod(struct stage *stage, const char *key, const char *node, const char *workload);
/* Makes the pod a Job's, which survives this many evictions. */
struct pod *stage_add_job(struct stage *stage, struct pod *pod, int retries);
struct pod *stage_unready(struct pod *pod, const char *trouble, int64_t for_ms);
/* A bound claim of the pod's, named "data-" and the pod's name, on a volume with this name. */
struct claim *stage_add_claim(struct stage *stage, struct pod *pod, const char *volume);
struct attachment *stage_add_attachment(struct stage *stage, const char *volume, const char *node);
/* `fields` are keys and values in turn, ending with NULL. */
struct resource *stage_add_resource(struct stage *stage, enum source source, const char *subject,
                                    const char *name, const char *const *fields);
void stage_set(struct stage *stage, struct pairs *pairs, const char *key, const char *value);
void stage_add_name(struct stage *stage, struct names *names, const char *name);

#define NODE(stage, name) ((struct node *)stage_get(stage, SOURCE_NODES, NULL, name))
#define POD(stage, key) ((struct pod *)stage_get(stage, SOURCE_PODS, NULL, key))
#define HOST(stage, id) ((struct host *)stage_get(stage, SOURCE_HOST, id, ""))
#define POWER(stage, id) ((struct power *)stage_get(stage, SOURCE_POWER, id, ""))
#define ETCD(stage, id) ((struct etcd_report *)stage_get(stage, SOURCE_ETCD, id, ""))
#define FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * Gives the window one RKE2 replacement on vSphere, not yet begun. Either name may be NULL. The same
 * name twice is a takeover; otherwise the new machine is at 10.0.0.40.
 */
struct stage *stage_replace(struct stage *stage, const char *old, const char *successor);
/* A replacement by the `drain` runbook: no SSH, no power. */
struct stage *stage_drain_only(struct stage *stage, const char *old);

/* Steps. Each changes the facts and the expectations as the finished step would. */
struct stage *stage_begin(struct stage *stage);
struct stage *stage_power_on(struct stage *stage);
/* The unit is started, and nothing has come of it yet. */
struct stage *stage_start(struct stage *stage);
/* The unit is started, and the node is Ready: a voter, if it is a server. */
struct stage *stage_join(struct stage *stage);
struct stage *stage_remove_member(struct stage *stage);
struct stage *stage_power_off(struct stage *stage);
struct stage *stage_delete_node(struct stage *stage);
/* The old machine fails, and the window declares it dead. */
struct stage *stage_kill(struct stage *stage);
/* Notes that a drain has evicted from a workload that had this many ready pods. */
void stage_moved(struct stage *stage, const char *workload, int ready);

/* Adds a member, which every member then lists. Returns its ID. */
uint64_t stage_add_member(struct stage *stage, const char *name, const char *address, bool learner);
/* The machine's etcd stops answering. */
void stage_silence(struct stage *stage, const char *id);

/* As things stand now. Valid until the next call. */
const struct context *stage_context(struct stage *stage);
/* `id` is NULL for a gate on the cluster. */
enum verdict stage_evaluate(struct stage *stage, const struct gate *gate, const char *id);

/* The parts of a machine, for stage_course.c. */
struct node *stage_register_node(struct stage *stage, const char *name, const char *machine,
                                 const char *address, unsigned roles);
struct host *stage_add_host(struct stage *stage, const char *id, const char *machine, const char *address,
                            unsigned roles);
void stage_add_power(struct stage *stage, const char *id, const char *machine, bool on);
void stage_add_report(struct stage *stage, const char *id, uint64_t member_id);
void stage_member(struct stage *stage, const char *id, struct node *node, unsigned suffix);
void stage_publish_members(struct stage *stage);
/* The subject of the feed that holds the node's password Secret. */
const char *stage_password_subject(struct stage *stage, const char *node);
