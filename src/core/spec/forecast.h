/* A forecast says what a drain will do to each pod. These are its results; forecast/ works them out. */
#pragma once

#include "core/facts/store.h"

/* The outcomes are in order of severity, the worst first. */
enum pod_outcome {
	POD_BLOCKED,
	POD_WILL_NOT_START,
	POD_UNSCHEDULABLE,
	POD_LOST,
	POD_UNKNOWN,
	POD_INTERRUPTED,
	POD_RETURNS,
	POD_MOVES,
	POD_ENDS, /* The pod is tied to its node by design, and is not made elsewhere. */
	POD_STAYS,
	POD_COUNT,
};

extern const char *const pod_outcome_names[POD_COUNT];

/* Every text but `reason` may be NULL. */
struct pod_forecast {
	const struct pod *pod;
	enum pod_outcome outcome;
	const char *reason;
	const char *fix;
	const char *again;      /* The pod may move to this node, which the window drains later. */
	const char *drops;      /* The drain leaves this workload, the pod's own, without a ready pod. */
	const char *outage;     /* With `drops`, this says why no successor can be ready first. */
	const char *warning;    /* The operator should know this beforehand too. */
	const char *opening;    /* No node can take the pod, but this cordoned node could. */
	const char *surge;      /* The pod's successor is started first, for this reason. */
	const char *no_surge;   /* The pod needs a surge, and cannot have one for this reason. */
	bool surge_unread;      /* That reason is only that some facts are not there yet. */
	int wave;               /* The pod is evicted in this wave, from 1. It is 0 for a pod that stays. */
	bool leads;             /* Later waves wait until the scheduler has tried the pod's successor. */
	bool for_now;           /* The pod is blocked only until pods that are starting become ready. */
	bool is_churn;          /* Its outcome comes of a rollout or a Job's run, and passes with that. */
	bool presumed;          /* The pod is unschedulable only if a future node is as assumed. */
	bool blocked_by_others; /* The pod is blocked only because other pods do not come back. */
	bool may_stay_down;     /* With `drops`, the pod's successor may never start. */
	bool waits; /* No other node will do, so the pod waits until its own is back from the reboot. */
	bool loses_data;
};

struct forecast {
	/* The worst come first. A finished pod is listed only if it is stuck. */
	LIST(struct pod_forecast) pods;
	const char *assumed; /* This says what size a future node is assumed to have, or is NULL. */
};

/* Returns text such as "blocked 2, moves 14, stays 3". */
const char *forecast_totals(const struct forecast *forecast, struct pool *pool);
/* Returns the number of waves, which is at least 1. */
int forecast_waves(const struct forecast *forecast);
/* Returns text such as "shop/db-0 moves", with the pod's wave if there are several. */
const char *pod_forecast_title(const struct forecast *forecast, const struct pod_forecast *entry,
                               struct pool *pool);

/* A workload has no ready pod, or a Service no ready endpoint, for about this long. */
struct outage_estimate {
	const char *workload; /* It is a key such as "shop/db". */
	const char *service;  /* This Service has no ready endpoint meanwhile. It is NULL if there is none. */
	int64_t ms;           /* It is 0 if nobody can tell. */
	bool waits;           /* The time for which the node is away is yet to be added. */
};

struct drain_estimate {
	int64_t ms; /* The pods are gone and their workloads are back after this long. */
	LIST(struct outage_estimate) outages;
};

struct replacement_estimate {
	int64_t ms;
	int64_t guessed_ms; /* This part is for steps that this cluster has never timed. */
	struct drain_estimate drain;
};
