/* What cannot be had back, and therefore needs consent by name. */
#pragma once

#include "core/cluster/context.h"

struct loss_kind {
	enum consent consent;
	const char *question;
	const char *flag; /* Its key under the window's `drain` has the same name. */
	size_t offset;    /* This is where that key is in struct window. */
};

extern const struct loss_kind loss_kinds[3];
const struct loss_kind *loss_kind_of(enum consent consent);

struct loss {
	enum consent consent;
	const char *key;  /* Tells it from every other loss, in the journal too. */
	const char *name; /* Of the pod or the claim: "shop/backups". */
	const char *text; /* "the local volume of claim shop/backups" */
};

struct losses {
	struct loss *at;
	size_t len;
};

/* These add what is lost with a pod, and with a node's local volumes. A hostPath counts only if the node
 * `retires`. */
void losses_add_pod(const struct context *context, struct losses *losses, const struct pod *pod,
                    bool retires);
void losses_add_volumes(const struct context *context, struct losses *losses, const struct node *node);
/* All that the replacement's remaining steps would lose, as the cluster stands now. */
struct losses losses_ahead(const struct context *context);
/* The window's file gives this consent. */
bool loss_is_allowed(const struct window *window, const struct loss *loss);
/* The flag that gives it, without its dashes. */
const char *loss_flag(const struct loss *loss);

/* The claims whose volumes are on the node's own disks, whether or not a pod uses them now. */
struct names node_local_claims(const struct context *context, const struct node *node);
/* The pod keeps data in a directory of whichever node it runs on. */
bool pod_has_host_data(const struct context *context, const struct pod *pod);
