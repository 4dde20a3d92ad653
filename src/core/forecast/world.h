/* The forecast's model of a cluster, shared by the files in this folder and by nothing else. */
#pragma once

#include "core/forecast/forecast.h"

enum {
	RESOURCE_PODS,
	RESOURCE_CPU,
	RESOURCES_MOST = 32,
};

enum {
	REHEARSALS = 300,
};

/* By the index of a resource in the world: thousandths of a CPU, and whole units of anything else. */
struct load {
	int64_t of[RESOURCES_MOST];
};

struct resource_kind {
	const char *name;
	bool of_driver; /* attachments of the CSI driver with this name, unlimited unless the node says */
};

/* A node, or a machine that will be one. */
struct site {
	const struct node *node;
	const struct csi_node *csi;
	size_t index;
	bool present, cordoned;
	bool future;
	bool doubtful;                    /* it may take no pods, or its size is not known */
	bool shut_by_window;              /* cordoned by the step cordon-others */
	bool emptied;                     /* this drain or an earlier one is of it */
	bool doomed;                      /* a later replacement drains it */
	bool retires;                     /* Its replacement deletes its Node, or wipes it. */
	LIST(struct taint) taints;        /* those that keep pods off, but for the cordon's */
	LIST(struct taint) likely_taints; /* that it may or may not have */
	LIST(struct pod *) daemons;       /* that a future one will start with */
	struct stock *stock;              /* see site_stock */
};

struct stock {
	LIST(const struct pod *) residents;
	struct load limit;
	uint32_t limits_read;
	struct load settled; /* by the residents */
	struct load ebbing;  /* the part of that which is terminating */
	struct load strays;  /* by all that an earlier drain may have sent here */
	/* By all that this drain may send: from the node, and those that were without one. */
	struct load evicted, homeless;
	unsigned round;
};

struct tenant {
	const struct pod *pod;
	struct site *site; /* see tenant_site */
	struct trip *trip;
	uint64_t signature;
	bool imagined; /* one of a future site's daemons */
};

/* Which of the scheduler's filters keeps a pod off a node. The later, the nearer the miss. */
enum bar {
	BAR_UNASKED,
	BAR_VOLUME,
	BAR_SELECTOR,
	BAR_TAINT,
	BAR_ROOM,
	BAR_RIVAL,
	BAR_AFFINITY,
	BAR_SPREAD,
	BAR_CORDON,
	BAR_ABSENT,
	BAR_NONE,
};

/* The domains of a topology key, numbered. A NULL key makes each node its own. */
struct topology {
	const char *key;
	int *of_site; /* -1 without the label */
	size_t domains;
};

struct tie {
	struct tenant *other;
	const struct topology *topology;
	bool sure; /* not so where it depends on a namespace's labels */
};

struct ties {
	struct tie *at;
	size_t len;
};

/* A pod that has to find a node. The arrays are by site. */
struct trip {
	struct tenant *tenant;
	const struct pod *pod;
	struct load need;
	LIST(const struct volume *) volumes;
	bool tolerates_cordon;
	bool displaced;       /* it is no longer where the facts say, and `may_be_on` tells where */
	bool homeless;        /* and it may have no node at all */
	bool gone;            /* nothing takes its place */
	bool moving;          /* in this drain */
	bool resident;        /* and certainly from the node being drained */
	bool founds;          /* its group starts anew elsewhere, once all of it has left the node */
	bool can_go_ahead;    /* of the pods that it seeks, since there is room for it near their node */
	bool overflows;       /* it asks for more kinds of resource than are counted */
	bool *may_be_on;      /* after the drains so far */
	unsigned char *fixed; /* enum bar, by volumes, labels and taints alone */
	unsigned char *bars;  /* enum bar, in this drain */
	bool *firm;           /* while it is undecided: only other moving pods can be in its way there */
	int odds;             /* see siege_rehearse */
	bool unblocks;        /* some pod has a node if this one goes last, and not otherwise */
	size_t first_open;    /* in this drain, it cannot be on a site before this one */
	bool *shunned;        /* in this drain, a rival is certainly in the site's domain */

	/* Replicas cannot be told apart, so the nth stands for the nth that the scheduler places. */
	struct trip *next_twin;
	int rank;
	int set_back; /* its wave, counted from the last; 0 for the first */
	int abreast;  /* how many its budget lets be away at once; 0 where there is no sure limit */

	bool tied;
	struct ties rivals;        /* by anti-affinity, either way round, or by a host port */
	struct ties companions;    /* that satisfy its affinity */
	struct ties *peers;        /* by spread constraint: those that it counts */
	const struct trip *leader; /* the companion on whose move its own depends */
	struct pod_forecast pod_forecast;
	struct pod_forecast delay; /* by a budget that may yet open; it counts unless there is worse to say */
};

struct trips {
	struct trip **at;
	size_t len;
};

/* A pod's anti-affinity term. */
struct grudge {
	struct tenant *tenant;
	const struct pod_term *term;
	uint64_t signature;
};

/* The pods that a budget lets go and that may not come back. */
struct toll {
	const struct budget *budget;
	const struct pod *example;
	int at_risk, lost;
};

struct world {
	struct pool pool;
	struct pool scratch;           /* ends with each drain */
	const struct context *context; /* words that outlive the world go in its pool */
	LIST(struct site) sites;       /* as the feed of nodes, then the future ones */
	LIST(struct tenant) tenants;
	LIST(struct grudge) grudges;
	LIST(struct tenant *) listeners; /* with host ports */
	LIST(struct topology *) topologies;
	LIST(struct toll) tolls;
	uint64_t *budget_signatures; /* as the feed of budgets */
	struct resource_kind resources[RESOURCES_MOST];
	size_t resource_count;
	int lowest_priority;
	struct trips trips; /* those that are displaced or moving */

	unsigned round; /* changes whenever the pods that may arrive do */
	int waves;      /* that have been set back in this drain */
	int64_t effort; /* that its searches may yet spend */
	struct site *leaving;
	struct site *newest;   /* the likeliest to have room, so the first to try */
	struct site *awaited;  /* a replacement that joins only after this drain */
	struct load most_sent; /* all that the leaving node can have held, less what stays */
};

#define EACH_RESOURCE(r, world) for (size_t r = 0; r < (world)->resource_count; r++)

/* world.c. Between the two, add up to `futures` sites. */
void world_begin(struct world *world, const struct context *context, size_t futures);
void world_populate(struct world *world);
struct site *world_add_site(struct world *world, const struct node *node);
/* The site of a Node that exists now, or NULL. */
struct site *world_site(const struct world *world, const struct node *node);
/* Of a pod in the store. */
struct tenant *world_tenant(const struct world *world, const struct pod *pod);
const struct topology *world_topology(struct world *world, const char *key);
struct stock *site_take_stock(struct world *world, struct site *site);
int64_t site_read_limit(struct world *world, struct site *site, size_t resource);
/* Where it certainly is, or NULL. */
struct site *tenant_site(const struct world *world, struct tenant *tenant);
/* Pods on several nodes can have it at once. */
bool claim_is_shareable(const struct claim *claim);
/* Adds what it asks for. False if that is more kinds of resource than are counted. */
bool pod_need(struct world *world, const struct pod *pod, struct load *need);
/* -1 where it is not named. */
int64_t amounts_get(const struct amounts *amounts, const char *name);

/* Who is on it and what they take. Counted at first use, since most nodes are never looked at. */
static inline struct stock *
site_stock(struct world *world, struct site *site)
{
	return site->stock ? site->stock : site_take_stock(world, site);
}

static inline int64_t
site_limit(struct world *world, struct site *site, size_t resource)
{
	const struct stock *stock = site_stock(world, site);

	return stock->limits_read & 1U << resource ? stock->limit.of[resource]
	                                           : site_read_limit(world, site, resource);
}

static inline void
load_add(const struct world *world, struct load *sum, const struct load *part, int sign)
{
	EACH_RESOURCE (r, world)
		sum->of[r] += sign * part->of[r];
}

/* joiner.c: the context's new machine as it will join, not yet present. Says what is assumed of it. */
struct site *joiner_add(struct world *world, const struct context *context, const char **assumed);

/* trip.c */
bool volume_reaches(const struct volume *volume, const struct site *site);
struct trip *trip_of(struct world *world, struct tenant *tenant);
/* Enters it in this drain. */
void trip_start(struct world *world, struct trip *trip);
/* What certainly keeps it off a site in this drain, wherever the other moving pods go. */
enum bar trip_find_bar(struct world *world, struct trip *trip, struct site *site);
/* The first resource that it certainly lacks there, or -1. */
int trip_lacks(struct world *world, const struct trip *trip, struct site *site);
/* Whether `other` is placed after it: it is in a later wave, or a later replica. */
bool trip_precedes(const struct trip *trip, const struct trip *other);
/* Whether `other` is still on the node when it is placed, since that is evicted in a later wave. */
bool trip_leaves_behind(const struct trip *trip, const struct trip *other);
/* Whether the pod that replaces it is made while it is still terminating. */
bool trip_overlaps(const struct trip *trip);
/* After the drain it may be on any site that did not bar it. Widen every trip, and only then end each. */
void trip_widen(struct world *world, struct trip *trip);
void trip_end(struct world *world, struct trip *trip);

static inline enum bar
trip_bar(struct world *world, struct trip *trip, struct site *site)
{
	if (!trip->bars[site->index])
		trip->bars[site->index] = trip_find_bar(world, trip, site);
	return trip->bars[site->index];
}

/* On the node being drained, which a Pending pod that tolerates the cordon may yet get. */
static inline bool
trip_may_be_home(const struct trip *trip)
{
	return trip->resident || (trip->moving && trip->tolerates_cordon);
}

static inline bool
trip_may_be_on(struct world *world, struct trip *trip, struct site *site)
{
	return trip->may_be_on[site->index] || (trip->moving && trip_bar(world, trip, site) == BAR_NONE);
}

/* ties.c */
uint64_t selector_signature(const struct selector *selector);
uint64_t tenant_sign(struct tenant *tenant);

/* False if a selector with this signature cannot match it. */
static inline bool
tenant_may_match(struct tenant *tenant, uint64_t signature)
{
	return ((tenant->signature ? tenant->signature : tenant_sign(tenant)) & signature) == signature;
}

bool spread_counts(const struct spread *spread, const struct pod *owner, const struct pod *pod);
/* Finds its rivals, companions and peers, once. */
void trip_tie(struct world *world, struct trip *trip);
/* Whether its affinity terms all select the pod itself. */
bool trip_seeks_itself(const struct trip *trip);
/* The site that a tie certainly binds to, or NULL. */
struct site *tie_site(const struct world *world, const struct tie *tie);
bool tie_may_be_on(struct world *world, const struct tie *tie, struct site *site);
/* Sets the domains in which the other pod is or may come to be, and says whether there is any. */
bool tie_mark(struct world *world, const struct tie *tie, const struct topology *topology, bool *domains);

/* spread.c: one topology spread constraint of a moving pod. The arrays are by domain. */
struct balance {
	const struct topology *topology;
	int max_skew;
	int self;     /* 1 if the pod counts itself */
	int floating; /* pods that it counts, whose domains are not known */
	bool floored; /* there are too few domains, so the emptiest counts as 0 */
	bool *exists;
	int *least, *most; /* pods that it counts */
	int *at_first;     /* as least, with those that leave in a later wave */
	int least_floor;   /* the emptiest domain's count at first, at least */
	int most_floor;    /* and at most */
};

struct balance balance_of(struct world *world, struct trip *trip, size_t constraint);
enum answer balance_admits(const struct balance *balance, const struct site *site);
/* Whether one of these domains admits the pod, wherever the floating pods go. */
bool balance_admits_one_of(const struct balance *balance, const bool *domains);
/* How many replicas these domains can admit at most. */
int64_t balance_capacity(const struct balance *balance, const bool *domains);

/* place.c: sets the fate to moves, unschedulable or unknown, the last for want of a proof of either. */
void place(struct world *world, struct trip *trip);

/* waves.c: places the pods, if `ordered` in the order that promises the most of them a node. */
void waves_place(struct world *world, const struct trips *trips, bool ordered);
/* Once their fates are final. */
void waves_number(const struct world *world, const struct trips *evicted);

/* crowd.c: the packing arguments. `sites` are those where only other moving pods can be in the way. */
bool crowd_leaves_room(struct world *world, struct trip *trip, struct site *site);
/* With `singly`, only that no one resource can run out on them all. */
bool crowd_leaves_one_of(struct world *world, struct trip *trip, const bool *sites, bool singly);
/* Of the pods that `place` left unknown, makes unschedulable as many as certainly find no room. */
void crowd_find_surplus(struct world *world, const struct trips *undecided);
/* Whether it could get a node by evicting pods of lower priority. */
bool crowd_yields_to(struct world *world, struct trip *trip);

/* siege.c: as crowd_leaves_one_of, but exact, and only for a few sites and pods. */
bool siege_leaves_one_of(struct world *world, struct trip *trip, const bool *sites);
/* In how many of REHEARSALS the others leave it one of the sites. They end early after ten losses. */
int siege_rehearse(struct world *world, struct trip *trip, const bool *sites);
/* Whether the pods that move before it leave it no node, wherever they go. */
bool siege_leaves_none(struct world *world, struct trip *trip);

/* explain.c */
const char *resource_name(struct world *world, size_t resource);
const char *resource_amount(struct world *world, size_t resource, int64_t amount);
void trip_conclude(const struct world *world, struct trip *trip, enum pod_outcome outcome, const char *fix,
                   const char *format, ...) PRINTF(5, 6);
/* Concludes that it is unschedulable, by its nearest miss. */
void explain_homeless(struct world *world, struct trip *trip);
/* The same, where there is room for some of several pods. */
void explain_surplus(struct world *world, struct trip *trip, const char *shortage);
/* Concludes that it is unknown, though `site` might take it. */
void explain_doubt(struct world *world, struct trip *trip, const struct site *site);

/* obstacles.c. The first says whether it has set the fate; the second may take back a `moves`. */
bool obstacle_decides(struct world *world, struct trip *trip);
void obstacle_qualifies(struct world *world, struct trip *trip);
/* So may this, once the budgets have ruled: a StatefulSet's pod waits for those before it. */
void obstacle_in_line(struct world *world, struct trip *trip);

/* last_pod.c: once the fates are final, names the outage that the pod's eviction causes, or refuses it. */
void last_pod_weigh(struct world *world, struct trip *trip);

/* budgets.c. Before the pods of a drain are placed: blocks those that will never be let go. */
struct ledger *budgets_hold(struct world *world, const struct trips *evicted);
/* Once the rest are placed. */
void budgets_charge(struct world *world, const struct ledger *ledger);
/* Takes back a `moves` that the pods without one could hold. Says whether it did. */
bool budgets_doubt(struct world *world, const struct ledger *ledger);

/* evacuate.c: empties a site. With `last`, the world is not used again and need not be brought up to date. */
void evacuate(struct world *world, struct site *site, bool dead, bool last, struct forecast *forecast);
