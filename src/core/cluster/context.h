/* The facts and the run, read together at one moment. Valid until either changes. */
#pragma once

#include "core/cluster/etcd.h"
#include "core/journal/run.h"
#include "core/view.h"

/* A machine and its Node, as far as each is known. */
struct machine {
	struct target target;
	enum side side;                    /* in the context's replacement */
	const struct machine_state *state; /* never NULL: a other node is simply expected to serve */
	const struct progress *progress;   /* of the replacement that names it, or NULL */
	const struct node *node;           /* NULL if there is none, or if it is another machine's */
	const struct node *namesake;       /* a Node with its name that is not known to be its own */
};

/* What is costly to work out, and asked of a context more than once. */
struct context_memo {
	const struct node *drained;
	const struct forecast *forecast;
	struct driver_count *drivers;
};

struct context {
	struct pool *pool; /* scratch, as long-lived as the context */
	const struct store *store;
	const struct window *window;
	const struct run *run;
	const struct progress *progress;       /* never NULL */
	const struct replacement *replacement; /* NULL outside any */
	const struct machine *old, *successor; /* NULL where there is no such side */
	LIST(struct machine) machines;         /* all that the window names */
	LIST(struct machine) servers; /* all that should or may be in etcd; none unless on RKE2 or Talos */
	struct etcd_cluster etcd;
	int64_t now_ms;
	struct context_memo *memo;
};

void context_init(struct context *context, struct pool *pool, const struct store *store,
                  const struct window *window, const struct run *run, const struct progress *progress,
                  int64_t now_ms);

/* By a target's id. Never NULL for a well-formed one. */
const struct machine *context_machine(const struct context *context, const char *id);
/* The machine that holds a node's name now, or will next; a other node if the window does not name it. */
const struct machine *context_machine_named(const struct context *context, const char *name);
/* NULL if neither a Node nor the window has that name. */
const struct machine *context_resolve(const struct context *context, const struct node_ref *ref);

/* Name -> address, of each server. */
struct pairs context_server_addresses(const struct context *context);
/* Why the replacement's runbook is not for one of its machines, or NULL. */
const char *context_misfit(const struct context *context);

/* A cluster-wide feed, fresh or not. */
const struct feed *context_feed(const struct context *context, enum source source);
/* The fact of a machine's feed while that is fresh, else NULL. */
const void *machine_fact(const struct context *context, const struct machine *machine, enum source source);
/* Its power as read, or for a machine without power control as attested and not contradicted. */
enum answer machine_power(const struct context *context, const struct machine *machine);
/* It is expected to be on, running and registered. A machine declared dead is not. */
bool machine_serves(const struct machine *machine);
bool machine_is_dead(const struct machine *machine);
/* Starting it would help a lost quorum: it is not dead, and its removal was never sent. */
bool machine_could_vote_again(const struct machine *machine);
/* Its host is read over SSH. */
bool machine_has_host(const struct machine *machine);
/* Its host is read through the Talos API. */
bool machine_is_talos(const struct machine *machine);
/* Only a person can switch it and tell its power: it has no control, or is dead and its BMC is too. */
bool machine_by_hand(const struct context *context, const struct machine *machine);
/* What a restore of etcd needs besides a snapshot. */
const char *restore_needs(const struct context *context);

/* "old" or "new" where a takeover gives two machines its name, else NULL. */
const char *machine_twin_side(const struct machine *machine);
/* Its name, or "the new worker-2" where that is not enough. */
const char *machine_title(const struct machine *machine, struct pool *pool);

/* The roles that a Node's labels give it. */
unsigned node_roles(const struct node *node);
/* None for NULL. */
struct names node_csi_drivers(const struct context *context, const struct node *node);

/* The subjects of the SOURCE_RESOURCES and SOURCE_RANCHER feeds that are kept open when they apply. */
#define SNAPSHOT_FILES "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
#define RANCHER_MACHINES "/apis/cluster.x-k8s.io/v1beta1/machines"
/* Holds at most the node-password Secret of this name. */
const char *context_password_subject(const struct context *context, const char *node);
