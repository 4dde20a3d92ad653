/*
 * A placement is what the model knows of a pod that needs a node. The scheduler's scores are not modelled, so
 * a placement holds every node that the pod may get, and never one choice.
 */
#pragma once

#include "core/forecast/forecast.h"
#include "core/forecast/model.h"

/* This names the filter that keeps a pod off a node. The later the filter, the nearer the miss. */
enum filter {
	FILTER_NOT_RUN,
	FILTER_VOLUME,
	FILTER_NODE_AFFINITY, /* The node selector is part of this filter. */
	FILTER_TAINT,
	FILTER_RESOURCES,
	FILTER_CONFLICT, /* Another pod is in the way, by anti-affinity or with a host port. */
	FILTER_POD_AFFINITY,
	FILTER_SPREAD,
	FILTER_CORDON,
	FILTER_ABSENT, /* The node has yet to join, or has left. */
	FILTER_PASSED,
};

/* A match is another pod that bears on where a pod may run, within the domains of one topology. */
struct pod_match {
	struct model_pod *other;
	const struct topology *topology;
	bool sure; /* The other pod is not terminating, and no namespace's labels are in question. */
};

struct pod_matches {
	struct pod_match *at;
	size_t len;
};

/* A fit is what is known of one pod on one node. Fits are most of the model, so each is one byte. */
struct fit {
	bool may_be_on : 1; /* An earlier drain may have sent the pod to the node. */
	/* This caches the filter by volumes, labels and taints alone. It is FILTER_RESOURCES if they pass. */
	unsigned char static_filter : 3;
	unsigned char filter : 4; /* Read it with placement_filter. */
};

static_assert(sizeof(struct fit) == 1 && FILTER_RESOURCES < 1 << 3 && FILTER_PASSED < 1 << 4,
              "a fit is a byte");

/* The arrays of flags and of fits have an element for each node of the model. */
struct pod_placement {
	struct model_pod *model_pod;
	const struct pod *pod;
	struct quantities requests;
	bool too_many_resources; /* `requests` is incomplete, since the model counts no more kinds. */
	LIST(const struct volume *) volumes;
	bool tolerates_cordon;
	struct fit *fits;

	/* affinity_find_matches fills these in. */
	bool matched;
	struct pod_matches conflicts; /* Anti-affinity, in either direction, or a host port parts them. */
	struct pod_matches affinity_targets; /* These pods meet all of the pod's affinity terms. */
	struct pod_matches *spread_pods;     /* Each spread constraint counts one of these lists. */

	/* These say where the drains so far have left the pod. */
	bool displaced; /* The pod is not where the facts say, but on a node whose fit has `may_be_on`. */
	bool pending;   /* The displaced pod may also have no node at all. */
	bool gone;      /* Nothing replaces the pod. */

	/* The rest is about the drain that is being forecast. */
	bool moving;         /* The pod may be given a node during this drain. */
	bool evicted;        /* The pod starts on the draining node. A budget may yet block it. */
	bool *in_conflict;   /* A conflicting pod is certainly in the node's domain. */
	bool *candidates;    /* Only other moving pods could keep the undecided pod off the node. */
	int max_unavailable; /* Its budget lets this many pods be away at once. It is 0 if uncertain. */

	/* Replicas cannot be told apart, so the replica of rank N stands for the Nth that is scheduled. */
	int rank;
	struct pod_placement *next_replica;

	/* The pod has a node because it can follow this affinity target. */
	const struct pod_placement *leader;
	bool starts_group; /* The pod is the first of a group with affinity for itself to start elsewhere. */
	bool can_go_first; /* The pod has room near the old node, so it can leave before its targets. */

	int wave_from_last; /* This is 1 in the last wave, 2 in the one before, and 0 in the first. */
	int trials_passed;  /* See search_run_trials. */
	bool unblocks;      /* Some other pod is sure of a node only if this pod goes last. */

	struct pod_forecast forecast;
	/* A budget may yet let the pod go. Only a worse outcome hides this. */
	const struct pod_forecast *budget_wait;
	/* Its budget holds the pod for good, unless it has a surge. This is its outcome without one. */
	const struct pod_forecast *held;
};

/* Returns the pod's placement, which is made at the first call. */
struct pod_placement *placement_of(struct cluster_model *model, struct model_pod *model_pod);
/* Makes the pod one of the moving pods of this drain. */
void placement_start(struct cluster_model *model, struct pod_placement *placement);
/* Gives the pod this filter on every node. */
void placement_set_filters(const struct cluster_model *model, struct pod_placement *placement,
                           enum filter filter);
/* Returns the pod's forecast so far, which lasts for this drain, and starts a new one. */
const struct pod_forecast *placement_set_aside(struct cluster_model *model, struct pod_placement *placement);
/* After a drain, a pod may be on any node that passed its filters. Widen all before ending any. */
void placement_widen(struct cluster_model *model, struct pod_placement *placement);
void placement_end(struct cluster_model *model, struct pod_placement *placement);

/* Whether some node passes the pod's filters. */
bool placement_has_node(struct cluster_model *model, struct pod_placement *placement);
/* This is placement_may_be_on for any of the flagged nodes. */
bool placement_may_be_among(struct cluster_model *model, struct pod_placement *placement, const bool *nodes);

/* Whether a pod on this node could mount the volume. */
bool volume_reaches(const struct volume *volume, const struct model_node *node);
/* Returns the first resource of which the node certainly has too little for the pod, or -1. */
int placement_lacks(struct cluster_model *model, const struct pod_placement *placement,
                    struct model_node *node);
/* This is placement_filter without the cache. */
enum filter placement_run_filters(struct cluster_model *model, struct pod_placement *placement,
                                  struct model_node *node);

/* Whether `other` is scheduled after the pod, because it is in a later wave or is a later replica. */
bool placement_precedes(const struct pod_placement *placement, const struct pod_placement *other);
/* Whether `other` is still on the draining node when the pod is scheduled, because it is in a later wave. */
bool placement_leaves_behind(const struct pod_placement *placement, const struct pod_placement *other);
/* Whether the pod's successor is made while the pod is still terminating. */
bool placement_overlaps(const struct pod_placement *placement);

/* Returns the filter that keeps the pod off the node in this drain, wherever the other moving pods go. */
static inline enum filter
placement_filter(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	struct fit *fit = &placement->fits[node->index];

	if (!fit->filter)
		fit->filter = placement_run_filters(model, placement, node);
	return fit->filter;
}

/* Whether the pod may be on the draining node, as even a Pending pod may if it tolerates the cordon. */
static inline bool
placement_may_be_on_draining(const struct pod_placement *placement)
{
	return placement->evicted || (placement->moving && placement->tolerates_cordon);
}

/* Whether an earlier drain may have sent the pod to the node, or this drain may. */
static inline bool
placement_may_be_on(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	return placement->fits[node->index].may_be_on ||
	       (placement->moving && placement_filter(model, placement, node) == FILTER_PASSED);
}
