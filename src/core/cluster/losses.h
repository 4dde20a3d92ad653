/* What cannot be had back, and therefore needs consent by name. */
#pragma once

#include "core/actions/action.h"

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

/* All that the replacement's remaining steps would lose, as the cluster stands now. */
struct losses losses_ahead(const struct context *context);
/* What one change loses, for the journal: key -> text. */
struct pairs losses_of_effect(const struct action_context *act, const struct effect *effect);
/* The window's file gives this consent. */
bool loss_is_allowed(const struct window *window, const struct loss *loss);
/* The flag that gives it, without its dashes. */
const char *loss_flag(const struct loss *loss);

/*
 * Names the job's losses at the head of the brief, and asks for those that are not agreed to yet. The first
 * action of a replacement asks for the losses of all its steps.
 */
void losses_ask(const struct action_context *act, struct preview *preview);
/* Why the job's losses cannot be listed yet, or NULL. */
const char *losses_unread(const struct action_context *act);

/* The claims whose volumes are on the node's own disks, whether or not a pod uses them now. */
struct names node_local_claims(const struct context *context, const struct node *node);
/* The pod keeps data in a directory of whichever node it runs on. */
bool pod_has_host_data(const struct context *context, const struct pod *pod);
