/*
 * The reference plays what Kubernetes 1.34 may do when the first node of a small cluster is drained in
 * waves. It shares no code with the forecast, so that it can check the forecast.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

enum {
	NODES_MOST = 5,
	APPS_MOST = 6,
	REPLICAS_MOST = 4,
	PODS_MOST = APPS_MOST * REPLICAS_MOST,
	DRAINED = 0,
	NOWHERE = -1,
};

// clang-format off
#define FEW(type, most) struct { type at[most]; size_t len; }
// clang-format on

struct ref_node {
	int zone; /* The zone is 0 if the node lacks the label. */
	int cpu, memory;
	bool ssd, tainted, cordoned;
};

/* Sets of apps are bits. A rule that selects none is absent. */
struct ref_rule {
	unsigned apps;
	bool by_zone;
};

struct ref_app {
	enum {
		REPLICA_SET,
		STATEFUL_SET,
		ORDERED_SET,
		BARE_POD
	} kind;
	int cpu, memory;
	bool needs_ssd, tolerates_taint, tolerates_cordon, has_port;
	struct ref_rule affinity, anti_affinity, spreads;
	int max_skew;
	bool honours_taints;
};

struct ref_budget {
	unsigned apps;
	int min_available;
};

struct ref_pod {
	int app;
	int node; /* The pod is ready on this node, or is Pending if this is NOWHERE. */
	int wave;
	bool leads;
};

struct ref_cluster {
	FEW(struct ref_node, NODES_MOST) nodes;
	FEW(struct ref_app, APPS_MOST) apps;
	FEW(struct ref_budget, APPS_MOST) budgets;
	FEW(struct ref_pod, PODS_MOST) pods; /* An app's pods are in the order of their ordinals. */
};

/* Returns a number from 0 to `sides` - 1. */
int roll(uint64_t *dice, int sides);
/* Whether a kubelet would run one more pod of the app: it minds only room and ports. */
bool ref_has_room(const struct ref_cluster *cluster, int app, int node);
/* Drains until nothing more can happen, and adds up by app the pods that got another node. */
void ref_play(const struct ref_cluster *cluster, uint64_t dice, bool aloud, int moved[APPS_MOST]);
