/*
 * The model is the forecast's copy of the cluster, like the scheduler's snapshot. The drains of a window
 * change it one after another. Only the files in this folder use it.
 */
#pragma once

#include "core/cluster/context.h"

struct pod_placement;

enum {
	RESOURCE_PODS,
	RESOURCE_CPU,
	RESOURCES_MOST = 32,
};

struct resource_kind {
	const char *name;
	bool of_driver; /* The resource is the attachments of the CSI driver with this name. */
};

/* The index is that of `cluster_model.resources`. CPU is in thousandths, and all else is in whole units. */
struct quantities {
	int64_t of[RESOURCES_MOST];
};

/* A node's usage is what its pods request, and what the pods that may yet arrive would add. */
struct node_usage {
	LIST(const struct pod *) pods; /* These pods are certainly on the node. */
	struct quantities requested;   /* `pods` request this much. */
	struct quantities terminating; /* This part of `requested` is freed when the terminating pods end. */
	struct quantities allocatable; /* Read it with model_node_allocatable. */
	uint32_t allocatable_read;     /* A bit is set for each resource that has been read. */

	/* Each of these adds up every pod that may be on the node, as if all of them were. */
	struct quantities from_earlier_drains;
	struct quantities from_drain;
	struct quantities from_pending;
	unsigned round; /* `from_drain` and `from_pending` were added up in this round of the model. */
};

/* A model node is a Node, or a machine that will be one. The scheduler calls it NodeInfo. */
struct model_node {
	const struct node *object;
	const struct csi_node *csi;
	size_t index;
	bool present; /* The node is in the cluster at this point of the window. */
	bool future;  /* The node has yet to join, so `object` is a prediction. */
	bool cordoned;
	bool cordoned_by_window;            /* The step cordon-others is what cordons the node. */
	bool uncertain;                     /* The node is not Ready, or its size is not known. */
	bool drained;                       /* This drain or an earlier one empties the node. */
	bool drained_later;                 /* A later replacement drains the node. */
	bool evacuated;                     /* Longhorn moves the node's replicas off before the drain. */
	bool retires;                       /* The node's replacement deletes its Node, or wipes it. */
	bool returns;                       /* The node only reboots, and is then uncordoned. */
	LIST(struct taint) taints;          /* These keep pods off. The cordon's taint is left out. */
	LIST(struct taint) possible_taints; /* The node may or may not have these. */
	LIST(struct pod *) initial_pods;    /* A future node starts with these DaemonSet and static pods. */
	struct node_usage *usage;           /* Read it with model_node_usage. */
};

/* A model pod is any pod of the cluster, whether or not it moves. The scheduler calls it PodInfo. */
struct model_pod {
	const struct pod *pod;
	struct model_node *node;         /* Read it with model_pod_node. */
	struct pod_placement *placement; /* This is NULL until the pod needs a node. */
	uint64_t signature;              /* See model_pod_may_match. */
	bool future;                     /* The pod is one of a future node's initial pods. */
	unsigned serving; /* In an owner's first pod, it is the replica that was last seen to keep serving. */
};

struct pod_placements {
	struct pod_placement **at;
	size_t len;
};

/* A topology numbers the domains of one topology key. With a NULL key, each node is its own domain. */
struct topology {
	const char *key;
	int *of_node; /* This is each node's domain, or -1 if the node lacks the label. */
	size_t domains;
};

/* An anti-affinity term also keeps the pods that it selects away from its own pod. */
struct anti_affinity_term {
	struct model_pod *model_pod;
	const struct pod_term *term;
	uint64_t signature;
};

/* A budget's disruptions are the pods that it has let go in the drains so far, and that may not come back. */
struct budget_disruptions {
	const struct budget *budget;
	const struct pod *example;
	int at_risk;
	int lost; /* This many of `at_risk` certainly do not come back. */
};

struct cluster_model {
	struct pool pool;
	struct pool scratch;           /* This pool is emptied after each drain. */
	const struct context *context; /* Text that outlives the model goes in the context's pool. */
	LIST(struct model_node) nodes; /* They are in the order of their feed, with the future nodes last. */
	LIST(struct model_pod) pods;   /* They are in the order of their feed, with the future pods last. */
	LIST(struct anti_affinity_term) anti_affinity_terms;
	LIST(struct model_pod *) host_port_pods;
	LIST(struct topology *) topologies;
	LIST(struct budget_disruptions) disruptions;
	uint64_t *budget_signatures; /* They are in the order of the feed of budgets. */
	struct resource_kind resources[RESOURCES_MOST];
	size_t resource_count;
	int lowest_priority;
	struct pod_placements placements; /* These pods are displaced or moving. */

	/* The rest is about the drain that is being forecast. */
	struct model_node *draining;
	bool *open,
		*uncordoned; /* These flag the other nodes that are present, and those without a cordon. */
	size_t earlier;      /* This many of `placements` were there before the drain began. */
	LIST(struct earlier_sum) earlier_sums; /* packing.c keeps what it has added up of those. */
	struct model_node *newest;             /* This node joined last. It is the likeliest to have room. */
	struct model_node *awaited;            /* This successor joins only after the drain. */
	struct quantities most_evicted; /* The pods that leave the node cannot request more than this. */
	unsigned round;                 /* The round changes whenever the pods that may arrive do. */
	int waves;                      /* This many waves have been put behind the first. */
	int64_t search_steps;           /* The searches may still take this many steps. */
};

#define EACH_RESOURCE(r, model) for (size_t r = 0; r < (model)->resource_count; r++)

/* A model begins with the Nodes that exist. Add up to `futures` more nodes, and only then the pods. */
void model_begin(struct cluster_model *model, const struct context *context, size_t futures);
struct model_node *model_add_node(struct cluster_model *model, const struct node *object);
void model_add_pods(struct cluster_model *model);

/* Returns NULL unless the Node exists now. */
struct model_node *model_find_node(const struct cluster_model *model, const struct node *object);
/* The pod must be in the store. */
struct model_pod *model_find_pod(const struct cluster_model *model, const struct pod *pod);
/* Returns the node that the pod is certainly on, or NULL. */
struct model_node *model_pod_node(const struct cluster_model *model, struct model_pod *model_pod);
const struct topology *model_topology(struct cluster_model *model, const char *key);
/* Adds what the pod requests. Returns false if that is more kinds of resource than the model counts. */
bool model_add_requests(struct cluster_model *model, const struct pod *pod, struct quantities *requests);
/* Returns -1 if the name is not among the amounts. */
int64_t amounts_get(const struct amounts *amounts, const char *name);

/* Most nodes are never looked at, so these two fill in a node at its first use by the functions below. */
struct node_usage *model_node_count_usage(struct cluster_model *model, struct model_node *node);
int64_t model_node_read_allocatable(struct cluster_model *model, struct model_node *node, size_t resource);

static inline struct node_usage *
model_node_usage(struct cluster_model *model, struct model_node *node)
{
	return node->usage ? node->usage : model_node_count_usage(model, node);
}

static inline int64_t
model_node_allocatable(struct cluster_model *model, struct model_node *node, size_t resource)
{
	const struct node_usage *usage = model_node_usage(model, node);

	return usage->allocatable_read & 1U << resource ? usage->allocatable.of[resource]
	                                                : model_node_read_allocatable(model, node, resource);
}

static inline void
quantities_add(const struct cluster_model *model, struct quantities *sum, const struct quantities *part,
               int sign)
{
	EACH_RESOURCE (r, model)
		sum->of[r] += sign * part->of[r];
}
