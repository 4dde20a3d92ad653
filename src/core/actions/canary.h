/*
 * Ready says nothing of a node's pod network. Two short-lived Jobs try it: a peer that listens, and the
 * canary itself. The same trial on existing nodes, the control run, shows that the test can pass at all.
 */
#pragma once

#include "core/actions/action.h"

/* Whether the window tries its new nodes. */
bool canary_is_on(const struct window *window);
/* The window's image, else the one that passed the control run, else a busybox that the cluster runs. */
const char *canary_image(const struct context *context);
/* The subject of the SOURCE_RESOURCES feed that holds the canary's pods. */
const char *canary_pods(const struct context *context);
bool pod_is_canary(const struct pod *pod);
/* The existing node that is best fit to run one of the pods, other than `taken`; or NULL. */
const struct node *canary_node(const struct context *context, const char *taken);
/* The Service to resolve and connect to, as "NAME.NAMESPACE"; NULL if there is no DNS to ask. */
const char *canary_service(const struct context *context, bool control);
int64_t canary_timeout_ms(const struct context *context);

/* A verdict is the reason for a failure, or begins with this. */
#define CANARY_PASSED "passed: "

/* The latest verdict on a Node's UID in this try at the replacement, or with NULL of a control run. */
const char *canary_verdict(const struct progress *progress, const char *uid);
/*
 * Takes a trial of the node a step on, or with NULL a control run. Until it is done there is no verdict.
 * One that is passed in ends the trial early. Failed means that its Jobs could not be deleted.
 */
enum action_result canary_try(struct action_context *act, const struct node *node, const char **verdict);

/* actions/canary.c */
/* Comes before the `next` of every action: done unless a control run is due. Failed is a refusal. */
enum action_result canary_control(struct action_context *act);
void canary_describe_control(const struct action_context *act, struct preview *preview);
/* Whether this try at the replacement has sent nothing but a control run. */
bool canary_is_all_sent(const struct progress *progress);
/* What the canary will do in the context's replacement, for a plan; NULL if no join is ahead. */
const char *canary_summary(const struct context *context);
