/* These serve the gates that read other controllers' objects. */
#pragma once

#include "core/cluster/longhorn.h"
#include "core/gates/findings.h"

/* Returns a part of a condition, such as "status" or "message", or "" if it is absent. */
const char *resource_condition(const struct context *context, const struct resource *resource,
                               const char *type, const char *part);
/* Returns the Deployment or DaemonSet whose name holds this word, or NULL. */
const struct workload *workload_named_like(const struct context *context, const char *word);
/*
 * Returns the collection of a system that may not be installed, or NULL, with a finding unless it is absent.
 * The server refuses a user before it looks for the type, so a refusal counts only if `workload` runs.
 */
const struct feed *resources_optional(struct findings *findings, const struct context *context,
                                      const char *subject, const char *workload);
/* A fault that a dead old node may explain only warns, until its successor is Ready. */
enum verdict unless_old_is_dead(const struct context *context, enum verdict verdict);

/* These are subjects of SOURCE_RESOURCES. */
#define DNS_SLICES                                                                                           \
	"/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices?labelSelector=k8s-app%3Dkube-dns"
#define CEPH_CLUSTERS "/apis/ceph.rook.io/v1/cephclusters"
#define FLUX_KUSTOMIZATIONS "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations"
#define FLUX_RELEASES "/apis/helm.toolkit.fluxcd.io/v2/helmreleases"
/* It lists the snapshots that the servers take by themselves. */
#define SNAPSHOT_FILES "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
