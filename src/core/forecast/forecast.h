/*
 * What a drain will do to each pod. The scheduler's scores cannot be known, so a pod `moves` only if it
 * has a node however those evicted before it or with it are placed, and is `unschedulable` if it has none.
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
	const char *fix;     /* or NULL */
	const char *again;   /* a node that it may move to and that the window drains later, or NULL */
	const char *drops;   /* its workload, if the drain leaves that without a ready pod */
	const char *outage;  /* With `drops`: why no successor can be ready first. */
	const char *warning; /* Anything else that the operator should know beforehand, or NULL. */
	const char *opening; /* a cordoned node that could take it, if no other can; or NULL */
	int wave;            /* of its eviction, from 1; 0 for one that is not evicted */
	bool leads;          /* later waves wait until the scheduler has ruled on the pod that replaces it */
	bool for_now;        /* blocked, but only until pods that are still starting become ready */
	bool presumed;       /* unschedulable, but only if a machine that has yet to join is as assumed */
	bool in_wake;        /* blocked, but only because others do not come back */
	bool may_stay_down;  /* With `drops`: its successor may never start. */
	bool loses_data;
};

struct forecast {
	LIST(struct prospect) pods; /* the gravest first; of finished pods, only those that are stuck */
	const char *assumed;        /* what it takes a machine that has yet to join to be, or NULL */
};

/* For a node that is drained now or, if it is the scene's old one, when its runbook comes to that. */
struct forecast forecast_node(const struct scene *scene, const struct party *party);
/* For replacements done in this order, each after the drains before it. All lives in the scenes' pool. */
void forecast_window(const struct scene *scenes, size_t count, struct forecast *forecasts);
/* Whether a drain that began now would certainly not end well for it. */
bool prospect_refuses(const struct prospect *prospect);
/* What the gate drain-forecast makes of it. */
enum verdict prospect_verdict(const struct prospect *prospect);
enum tone prospect_tone(const struct prospect *prospect);
/* "blocked 2, moves 14, stays 3" */
const char *forecast_totals(const struct forecast *forecast, struct pool *pool);
/* How many waves the drain has. */
int forecast_waves(const struct forecast *forecast);
/* "shop/db-0 moves", and its wave if there are several. */
const char *prospect_title(const struct forecast *forecast, const struct prospect *prospect,
                           struct pool *pool);
/* Nothing more to say of it than that it moves or stays. */
bool prospect_is_plain(const struct prospect *prospect);
