/* The facts and the run, read together at one moment. Valid until either changes. */
#pragma once

#include "core/council.h"
#include "core/run.h"
#include "core/view.h"

/* A machine and its Node, as far as each is known. */
struct party {
	struct target target;
	enum side side;                    /* in the scene's replacement */
	const struct machine_state *state; /* never NULL: a bystander is simply expected to serve */
	const struct progress *progress;   /* of the replacement that names it, or NULL */
	const struct node *node;           /* NULL if there is none, or if it is another machine's */
	const struct node *namesake;       /* a Node with its name that is not known to be its own */
};

/* What is costly to work out, and asked of a scene more than once. */
struct scene_memo {
	const struct node *drained;
	const struct forecast *forecast;
	struct driver_count *drivers;
};

struct scene {
	struct pool *pool; /* scratch, as long-lived as the scene */
	const struct store *store;
	const struct window *window;
	const struct run *run;
	const struct progress *progress;       /* never NULL */
	const struct replacement *replacement; /* NULL outside any */
	const struct party *old, *new;         /* NULL where there is no such side */
	LIST(struct party) machines;           /* all that the window names */
	LIST(struct party) servers; /* all that should or may be in etcd; none unless on RKE2 or Talos */
	struct council council;
	int64_t now_ms;
	struct scene_memo *memo;
};

void scene_init(struct scene *scene, struct pool *pool, const struct store *store,
                const struct window *window, const struct run *run, const struct progress *progress,
                int64_t now_ms);

/* By a target's id. Never NULL for a well-formed one. */
const struct party *scene_party(const struct scene *scene, const char *id);
/* The machine that holds a node's name now, or will next; a bystander if the window does not name it. */
const struct party *scene_party_named(const struct scene *scene, const char *name);
/* NULL if neither a Node nor the window has that name. */
const struct party *scene_resolve(const struct scene *scene, const struct node_ref *ref);

/* Name -> address, of each server. */
struct pairs scene_server_addresses(const struct scene *scene);
/* Why the replacement's runbook is not for one of its machines, or NULL. */
const char *scene_misfit(const struct scene *scene);

/* A cluster-wide feed, fresh or not. */
const struct feed *scene_feed(const struct scene *scene, enum source source);
/* The fact of a machine's feed while that is fresh, else NULL. */
const void *party_fact(const struct scene *scene, const struct party *party, enum source source);
/* Its power as read, or for a machine without power control as attested and not contradicted. */
enum answer party_power(const struct scene *scene, const struct party *party);
/* It is expected to be on, running and registered. A machine declared dead is not. */
bool party_serves(const struct party *party);
bool party_is_dead(const struct party *party);
/* Starting it would help a lost quorum: it is not dead, and its removal was never sent. */
bool party_could_vote_again(const struct party *party);
/* Its host is read over SSH. */
bool party_has_host(const struct party *party);
/* Its host is read through the Talos API. */
bool party_is_talos(const struct party *party);
/* Only a person can switch it and tell its power: it has no control, or is dead and its BMC is too. */
bool party_by_hand(const struct scene *scene, const struct party *party);
/* What a restore of etcd needs besides a snapshot. */
const char *restore_needs(const struct scene *scene);

/* "old" or "new" where a takeover gives two machines its name, else NULL. */
const char *party_twin_side(const struct party *party);
/* Its name, or "the new worker-2" where that is not enough. */
const char *party_title(const struct party *party, struct pool *pool);

/* The roles that a Node's labels give it. */
unsigned node_roles(const struct node *node);
/* None for NULL. */
struct names node_csi_drivers(const struct scene *scene, const struct node *node);

/* The subjects of the SOURCE_RESOURCES and SOURCE_RANCHER feeds that are kept open when they apply. */
#define SNAPSHOT_FILES "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
#define RANCHER_MACHINES "/apis/cluster.x-k8s.io/v1beta1/machines"
/* Holds at most the node-password Secret of this name. */
const char *scene_password_subject(const struct scene *scene, const char *node);
