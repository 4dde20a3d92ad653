/*
 * A small cluster, and what Kubernetes 1.34 may do when its first node is drained in waves. It shares no
 * code with the forecast, so that it can be a witness against it.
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

struct model_node {
	int zone; /* 0 without the label */
	int cpu, memory;
	bool ssd, tainted, cordoned;
};

/* Sets of apps are bits. A rule that selects none is absent. */
struct model_rule {
	unsigned apps;
	bool by_zone;
};

struct model_app {
	enum {
		REPLICA_SET,
		STATEFUL_SET,
		ORDERED_SET,
		BARE_POD
	} kind;
	int cpu, memory;
	bool needs_ssd, tolerates_taint, tolerates_cordon, has_port;
	struct model_rule seeks, shuns, spreads;
	int max_skew;
	bool honours_taints;
};

struct model_budget {
	unsigned apps;
	int min_available;
};

struct model_pod {
	int app;
	int node; /* it is ready there, or Pending if that is NOWHERE */
	int wave;
	bool leads;
};

struct model {
	FEW(struct model_node, NODES_MOST) nodes;
	FEW(struct model_app, APPS_MOST) apps;
	FEW(struct model_budget, APPS_MOST) budgets;
	FEW(struct model_pod, PODS_MOST) pods; /* an app's by ordinal */
};

/* From 0 to `sides` - 1. */
int roll(uint64_t *dice, int sides);
/* Whether a kubelet would run one more pod of the app: it minds only room and ports. */
bool model_has_room(const struct model *model, int app, int node);
/* Drains until nothing more can happen, and adds up by app the pods that got another node. */
void model_play(const struct model *model, uint64_t dice, bool aloud, int moved[APPS_MOST]);
