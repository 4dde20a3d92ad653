/* A context is the facts and the run at one moment. It is valid until either changes. */
#pragma once

#include "core/cluster/etcd.h"
#include "core/journal/run.h"
#include "core/spec/gate.h"

/* This is a machine and its Node, as far as each is known. */
struct machine {
	struct target target;
	enum side side;                    /* It is the side in the context's replacement. */
	const struct machine_state *state; /* It is never NULL. Any other node is expected to serve. */
	const struct progress *progress;   /* It is that of the replacement that names it, or NULL. */
	const struct node *node;           /* It is NULL if no Node is the machine's own. */
	const struct node *namesake;       /* This Node has its name, but is not known to be its own. */
	size_t position;                   /* It is the machine's place among those of the window. */
};

/* These are the machines at one moment, with no side. Every context of that moment may share them. */
struct machine_table {
	LIST(struct machine) named; /* The window names these. */
	struct index by_name;       /* It has each one's name in the window, and that of its Node. */
	LIST(struct machine) other_servers;
	bool has_hosts; /* A runbook names a distribution. Otherwise there are no servers. */
};

/* With this, a context sees the replacements whose turn comes before its own as finished. */
struct look_ahead {
	const size_t *turns;                  /* It has one for each replacement of the run, or SIZE_MAX. */
	const struct machine_table *finished; /* Here every replacement that has a turn is finished. */
};

/* The memo keeps what is costly to work out, and asked of a context more than once. */
struct context_memo {
	const struct node *drained;
	const struct forecast *forecast;
	struct driver_count *drivers;
	const struct longhorn *longhorn;
};

struct context {
	struct pool *pool; /* It holds scratch values, and lives as long as the context. */
	const struct store *store;
	const struct window *window;
	const struct run *run;
	const struct distro *distro;          /* The cluster's hosts run this. It is never the generic one. */
	const struct distro_variant *variant; /* It makes and removes the Nodes, or is NULL. */
	const struct progress *progress;      /* It is never NULL. */
	const struct replacement *replacement; /* It is NULL outside any replacement. */
	const struct machine *old, *successor; /* Each is NULL where there is no such side. */
	const struct machine_table *table;     /* Use EACH_WINDOW_MACHINE, which knows the sides. */
	/* It may be NULL. It applies to the machines and not to `run`, so it is unfit for gates. */
	const struct look_ahead *ahead;
	/* These should or may be in etcd. The generic distribution has none. */
	LIST(struct machine) servers;
	struct etcd_cluster etcd;
	int64_t now_ms;
	struct context_memo *memo;
};

void context_init(struct context *context, struct pool *pool, const struct store *store,
                  const struct window *window, const struct run *run, const struct progress *progress,
                  int64_t now_ms);
/* Makes a context for another replacement of `base->run`. That is cheap, and `base` must outlive it. */
void context_derive(struct context *context, struct pool *pool, const struct context *base,
                    const struct progress *progress);
/* These fill `table`, and then the sides and `servers`. Only the two functions above call them. */
void context_add_table(struct context *context);
void context_add_machines(struct context *context);

/* Declares `item` as each machine that the window names, in the window's order. */
#define EACH_WINDOW_MACHINE(item, context)                                                                   \
	for (const struct machine *item = context_machine_at(context, 0); item;                              \
	     item = context_machine_at(context, item->position + 1))
/* Returns NULL past the last machine. */
const struct machine *context_machine_at(const struct context *context, size_t position);
/* Returns one machine of any replacement, or NULL if that has no such side. */
const struct machine *context_side_of(const struct context *context, const struct progress *progress,
                                      enum side side);

/* Returns NULL only for a zeroed ID. */
const struct machine *context_machine(const struct context *context, struct target_id id);
/* Returns the machine that holds a node's name now or will next, even if the window does not name it. */
const struct machine *context_machine_named(const struct context *context, const char *name);

/* Returns a map from each server's name to its address. */
struct pairs context_server_addresses(const struct context *context);
/* Returns why the replacement's runbook is not for one of its machines, or NULL. */
const char *context_misfit(const struct context *context);

/* Returns a cluster-wide feed, fresh or not. */
const struct feed *context_feed(const struct context *context, enum source source);
/* Returns a feed while it is fresh. Otherwise it returns NULL, and `why` has the reason for UNKNOWN. */
const struct feed *gate_need(const struct context *context, enum source source, const char *subject,
                             struct reason *why);
/* Tells whether each of these cluster-wide feeds, given as NEEDS(...), is fresh. If not, `why` says so. */
bool gate_need_all(const struct context *context, uint64_t sources, struct reason *why);

/* Returns a gate's or action's timeout: the window's or else the default, plus extensions. */
int64_t context_timeout_ms(const struct context *context, const char *name, int64_t default_ms);
/* Tells whether an operator has waived the gate of this name, on the machine or with NULL on the cluster. */
bool context_waives(const struct context *context, const char *gate, const struct machine *machine);
/* Tells whether that was done after the effect with this ID was sent. */
bool context_waives_since(const struct context *context, const char *gate, const struct machine *machine,
                          uint64_t effect_id);

/* Returns the roles that a Node's labels give it. */
unsigned node_roles(const struct context *context, const struct node *node);
/* `node` may be NULL, and then has no drivers. */
struct names node_csi_drivers(const struct context *context, const struct node *node);
/* Tells whether the API server records the node's cordon as set by someone other than this window. */
bool cordon_is_anothers(const struct context *context, const struct node *node);

/* Returns the environment of a site's command. `machine` may be NULL. */
struct pairs command_environment(const struct context *context, const struct machine *machine);
