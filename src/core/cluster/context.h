/* The facts and the run, read together at one moment. Valid until either changes. */
#pragma once

#include "core/cluster/etcd.h"
#include "core/journal/run.h"
#include "core/spec/gate.h"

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
	const struct distro *distro;           /* The window's, or the generic one if it names none. */
	const struct distro_variant *variant;  /* The one that makes and removes the Nodes, or NULL. */
	const struct progress *progress;       /* never NULL */
	const struct replacement *replacement; /* NULL outside any */
	const struct machine *old, *successor; /* NULL where there is no such side */
	LIST(struct machine) machines;         /* all that the window names */
	LIST(struct machine)
	servers; /* all that should or may be in etcd; none on the generic distribution */
	struct etcd_cluster etcd;
	int64_t now_ms;
	struct context_memo *memo;
};

void context_init(struct context *context, struct pool *pool, const struct store *store,
                  const struct window *window, const struct run *run, const struct progress *progress,
                  int64_t now_ms);

/* By a target's id. Never NULL for a well-formed one. */
const struct machine *context_machine(const struct context *context, struct target_id id);
/* The machine that holds a node's name now, or will next; a other node if the window does not name it. */
const struct machine *context_machine_named(const struct context *context, const char *name);

/* Name -> address, of each server. */
struct pairs context_server_addresses(const struct context *context);
/* Why the replacement's runbook is not for one of its machines, or NULL. */
const char *context_role_mismatch(const struct context *context);

/* A cluster-wide feed, fresh or not. */
const struct feed *context_feed(const struct context *context, enum source source);

/* The roles that a Node's labels give it. */
unsigned node_roles(const struct context *context, const struct node *node);
/* None for NULL. */
struct names node_csi_drivers(const struct context *context, const struct node *node);

/* A feed while it is fresh. Otherwise NULL, with the cause in `why`: return UNKNOWN. */
const struct feed *gate_need(const struct context *context, enum source source, const char *subject,
                             struct reason *why);
/* Whether each of these cluster-wide feeds, given as NEEDS(...), is fresh. If not, `why` says so. */
bool gate_need_all(const struct context *context, unsigned sources, struct reason *why);

/* A gate's or action's timeout: the window's or else the default, plus extensions. */
int64_t context_timeout_ms(const struct context *context, const char *name, int64_t default_ms);
/* Whether an operator has waived the gate of this name, on the machine or with NULL on the cluster. */
bool context_waives(const struct context *context, const char *gate, const struct machine *machine);
