/*
 * What a drain will do to each pod. The scheduler's scores and order cannot be known, so a pod `moves`
 * only if it has a node however the others are placed, and is `unschedulable` only if it has none.
 */
#pragma once

#include "core/gate.h"

#define FORECAST_SOURCES                                                                                     \
	(NEEDS(NODES) | NEEDS(PODS) | NEEDS(BUDGETS) | NEEDS(DAEMONSETS) | NEEDS(REPLICASETS) |              \
	 NEEDS(DEPLOYMENTS) | NEEDS(STATEFULSETS) | NEEDS(CLAIMS) | NEEDS(VOLUMES) | NEEDS(CSI_NODES))

/* The gravest first. */
enum fate {
	FATE_BLOCKED,
	FATE_UNSCHEDULABLE,
	FATE_LOST,
	FATE_UNKNOWN,
	FATE_INTERRUPTED,
	FATE_RETURNS,
	FATE_MOVES,
	FATE_STAYS,
	FATE_COUNT,
};

extern const char *const fate_names[FATE_COUNT];

struct prospect {
	const struct pod *pod;
	enum fate fate;
	const char *reason;
	const char *fix;   /* or NULL */
	const char *again; /* a node that it may move to and that the window drains later, or NULL */
	const char *drops; /* its workload, if the drain may leave that without a ready pod */
	bool for_now;      /* blocked, but only until pods that are still starting become ready */
	bool loses_data;
};

struct forecast {
	LIST(struct prospect) pods; /* the gravest first; finished ones are left out */
	const char *assumed;        /* what it takes a machine that has yet to join to be, or NULL */
};

/* For a node that is drained now or, if it is the scene's old one, when its runbook comes to that. */
struct forecast forecast_node(const struct scene *scene, const struct party *party);
/* For replacements done in this order, each after the drains before it. All lives in the scenes' pool. */
void forecast_window(const struct scene *scenes, size_t count, struct forecast *forecasts);
/* Nothing more to say of it than that it moves or stays. */
bool prospect_is_plain(const struct prospect *prospect);
