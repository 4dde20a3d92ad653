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

#define FIXTURE_NOW_MS INT64_C(1800000000000) /* 2027-01-15T08:00:00Z */
#define FIXTURE_VERSION "v1.33.4+rke2r1"
#define FIXTURE_DRIVER "csi.vsphere.vmware.com"
#define AGO(ms) (FIXTURE_NOW_MS - (ms))

struct fixture {
	struct pool pool;
	struct store store;
	struct window window;
	struct run run;
	struct context context;
	struct reason why; /* of the latest fixture_evaluate */

	/* The one replacement that fixture_replace made. */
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
struct fixture *fixture_new(void);
void fixture_free(struct fixture *fixture);

/* Facts. */
struct feed *fixture_feed(struct fixture *fixture, enum source source, const char *subject);
void *fixture_get(struct fixture *fixture, enum source source, const char *subject, const char *key);
void fixture_delete(struct fixture *fixture, enum source source, const char *key);
void fixture_fail(struct fixture *fixture, enum source source, const char *subject, enum feed_state state,
                  const char *why);
void fixture_forbid(struct fixture *fixture, enum source source, const char *subject, const char *why);
void fixture_stale(struct fixture *fixture, enum source source, const char *subject);
/* `machine` is any word that tells it from other machines: its UID, machine-id and UUID derive from that. */
struct node *fixture_add_node(struct fixture *fixture, const char *name, const char *machine,
                              const char *address, unsigned roles);
/* By a name such as "Deployment/shop/web". A Deployment comes with a ReplicaSet. */
struct workload *fixture_add_workload(struct fixture *fixture, const char *name, int desired);
/* `node` and `workload` may be NULL. */
struct pod *fixture_add_pod(struct fixture *fixture, const char *key, const char *node, const char *workload);
/* Makes the pod a Job's, which survives this many evictions. */
struct pod *fixture_add_job(struct fixture *fixture, struct pod *pod, int retries);
struct pod *fixture_unready(struct pod *pod, const char *trouble, int64_t for_ms);
/* A bound claim of the pod's, named "data-" and the pod's name, on a volume with this name. */
struct claim *fixture_add_claim(struct fixture *fixture, struct pod *pod, const char *volume);
struct attachment *fixture_add_attachment(struct fixture *fixture, const char *volume, const char *node);
/* `fields` are keys and values in turn, ending with NULL. */
struct resource *fixture_add_resource(struct fixture *fixture, enum source source, const char *subject,
                                      const char *name, const char *const *fields);
void fixture_set(struct fixture *fixture, struct pairs *pairs, const char *key, const char *value);
void fixture_add_name(struct fixture *fixture, struct names *names, const char *name);

#define NODE(fixture, name) ((struct node *)fixture_get(fixture, SOURCE_NODES, NULL, name))
#define POD(fixture, key) ((struct pod *)fixture_get(fixture, SOURCE_PODS, NULL, key))
#define HOST(fixture, id) ((struct host *)fixture_get(fixture, SOURCE_HOST, id, ""))
#define POWER(fixture, id) ((struct power *)fixture_get(fixture, SOURCE_POWER, id, ""))
#define ETCD(fixture, id) ((struct etcd_report *)fixture_get(fixture, SOURCE_ETCD, id, ""))
#define FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * Gives the window one RKE2 replacement on vSphere, not yet begun. Either name may be NULL. The same
 * name twice is a takeover; otherwise the new machine is at 10.0.0.40.
 */
struct fixture *fixture_replace(struct fixture *fixture, const char *old, const char *successor);
/* A replacement by the `drain` runbook: no SSH, no power. */
struct fixture *fixture_drain_only(struct fixture *fixture, const char *old);

/* Steps. Each changes the facts and the expectations as the finished step would. */
struct fixture *fixture_begin(struct fixture *fixture);
struct fixture *fixture_power_on(struct fixture *fixture);
/* The unit is started, and nothing has come of it yet. */
struct fixture *fixture_start(struct fixture *fixture);
/* The unit is started, and the node is Ready: a voter, if it is a server. */
struct fixture *fixture_join(struct fixture *fixture);
struct fixture *fixture_remove_member(struct fixture *fixture);
struct fixture *fixture_power_off(struct fixture *fixture);
struct fixture *fixture_delete_node(struct fixture *fixture);
/* The old machine fails, and the window declares it dead. */
struct fixture *fixture_kill(struct fixture *fixture);
/* Notes that a drain has evicted from a workload that had this many ready pods. */
void fixture_moved(struct fixture *fixture, const char *workload, int ready);

/* Adds a member, which every member then lists. Returns its ID. */
uint64_t fixture_add_member(struct fixture *fixture, const char *name, const char *address, bool learner);
/* The machine's etcd stops answering. */
void fixture_silence(struct fixture *fixture, const char *id);

/* As things stand now. Valid until the next call. */
const struct context *fixture_context(struct fixture *fixture);
/* `id` is NULL for a gate on the cluster. */
enum verdict fixture_evaluate(struct fixture *fixture, const struct gate *gate, const char *id);

/* The parts of a machine, for fixture_steps.c. */
struct node *fixture_register_node(struct fixture *fixture, const char *name, const char *machine,
                                   const char *address, unsigned roles);
struct host *fixture_add_host(struct fixture *fixture, const char *id, const char *machine,
                              const char *address, unsigned roles);
void fixture_add_power(struct fixture *fixture, const char *id, const char *machine, bool on);
void fixture_add_report(struct fixture *fixture, const char *id, uint64_t member_id);
void fixture_member(struct fixture *fixture, const char *id, struct node *node, unsigned suffix);
void fixture_publish_members(struct fixture *fixture);
/* The subject of the feed that holds the node's password Secret. */
const char *fixture_password_subject(struct fixture *fixture, const char *node);
