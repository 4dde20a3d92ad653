/*
 * What a drain will do to each pod. The scheduler's scores cannot be known, so a pod `moves` only if it
 * has a node however those evicted before it or with it are placed, and is `unschedulable` if it has none.
 */
#pragma once

#include "core/cluster/context.h"
#include "core/spec/lines.h"

#define FORECAST_SOURCES                                                                                     \
	(NEEDS(NODES) | NEEDS(PODS) | NEEDS(BUDGETS) | NEEDS(DAEMONSETS) | NEEDS(REPLICASETS) |              \
	 NEEDS(DEPLOYMENTS) | NEEDS(STATEFULSETS) | NEEDS(CLAIMS) | NEEDS(VOLUMES) | NEEDS(CSI_NODES))

/* The gravest first. */
enum pod_outcome {
	POD_BLOCKED,
	POD_UNSCHEDULABLE,
	POD_LOST,
	POD_UNKNOWN,
	POD_INTERRUPTED,
	POD_RETURNS,
	POD_MOVES,
	POD_STAYS,
	POD_COUNT,
};

extern const char *const pod_outcome_names[POD_COUNT];

struct pod_forecast {
	const struct pod *pod;
	enum pod_outcome outcome;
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
	LIST(struct pod_forecast) pods; /* the gravest first; of finished pods, only those that are stuck */
	const char *assumed;            /* what it takes a machine that has yet to join to be, or NULL */
};

/* For a node that is drained now or, if it is the context's old one, when its runbook comes to that. */
struct forecast forecast_node(const struct context *context, const struct machine *machine);
/* For replacements done in this order, each after the drains before it. All lives in the contexts' pool. */
void forecast_window(const struct context *contexts, size_t count, struct forecast *forecasts);
/* Whether a drain that began now would certainly not end well for it. */
bool pod_forecast_refuses(const struct pod_forecast *pod_forecast);
/* What the gate drain-forecast makes of it. */
enum verdict pod_forecast_verdict(const struct pod_forecast *pod_forecast);
enum tone pod_forecast_tone(const struct pod_forecast *pod_forecast);
/* "blocked 2, moves 14, stays 3" */
const char *forecast_totals(const struct forecast *forecast, struct pool *pool);
/* How many waves the drain has. */
int forecast_waves(const struct forecast *forecast);
/* "shop/db-0 moves", and its wave if there are several. */
const char *pod_forecast_title(const struct forecast *forecast, const struct pod_forecast *pod_forecast,
                               struct pool *pool);
/* Nothing more to say of it than that it moves or stays. */
bool pod_forecast_is_plain(const struct pod_forecast *pod_forecast);
