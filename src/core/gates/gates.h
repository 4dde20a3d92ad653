/* The generic gates. */
#pragma once

#include "core/gates/evaluator.h"

extern const struct gate gate_api_ready, gate_old_vms;
extern const struct gate gate_terraform;
extern const struct gate gate_host_identity, gate_node_identity, gate_node_parity, gate_version_skew;
extern const struct gate gate_service, gate_join_config, gate_node_ready, gate_daemonsets;
extern const struct gate gate_etcd_health, gate_etcd_quorum, gate_etcd_snapshot;
/* etcd-quorum for remove-member and reset, which take the member along with the vote. It is not listed. */
extern const struct gate gate_etcd_removal;
extern const struct gate gate_csi, gate_volumes, gate_pods_healthy, gate_workloads, gate_drain_forecast;
extern const struct gate gate_image_cache, gate_server_address;
extern const struct gate gate_flux;
#define FLUX_KUSTOMIZATIONS "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations"
#define FLUX_RELEASES "/apis/helm.toolkit.fluxcd.io/v2/helmreleases"
extern const struct gate gate_controllers, gate_probes, gate_rancher, gate_netbox, gate_permissions;
extern const struct gate gate_dns, gate_canary, gate_storage_redundancy;
/* It guards each step of every runbook, so it is not in the catalog. */
extern const struct gate gate_secrets;
/* Only `check` reads it: a replacement works without its webhook. */
extern const struct gate gate_webhook;
/* This is the first step of every staging. It is not in the catalog, since no runbook has a use for it. */
extern const struct gate gate_parked;

enum verdict site_gate_check(const struct gate *gate, const struct context *context, struct reason *why);
void site_gate_subscribe(const struct gate *gate, const struct context *context,
                         struct subscriber *subscriber);
/* Whether each of the window's Nodes is cordoned as a replacement begins, for progress.found. */
void controllers_note_nodes(const struct context *context, struct pairs *notes);
/* The data that cannot leave a node, in words. */
struct names redundancy_pinned(const struct context *context, const struct node *node);
/* Each workload that the replacement has moved and that lacks ready pods now, with the cause; or NULL. */
const char *workloads_left_down(const struct context *context);

/* The subject of SOURCE_RESOURCES that lists the snapshots which the servers take by themselves. */
#define SNAPSHOT_FILES "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
