/* These say where the canary runs, with which image, and what its trials have found. */
#pragma once

#include "core/cluster/context.h"

/* For a control run, this stands in the journal where the UID of the Node that was tried would. */
#define CANARY_CONTROL "control"
#define CANARY_OFF "the window has 'canary: false'"

/* Tells whether the window tries its new nodes. */
bool canary_is_on(const struct window *window);
/*
 * Returns the window's image, else the one that passed the control run, else a busybox that the cluster runs.
 */
const char *canary_image(const struct context *context);
/* Returns the subject of the SOURCE_RESOURCES feed that holds the canary's pods. */
const char *canary_pods(const struct context *context);
/* Returns the node other than `taken` that is best fit to run one of the pods, or NULL. */
const struct node *canary_node(const struct context *context, const char *taken);
/* Returns this try's latest verdict on a Node's UID, or for NULL on a control run. */
struct canary_verdict canary_verdict(const struct progress *progress, const char *uid);
