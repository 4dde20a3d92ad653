/*
 * Ready says nothing of a node's pod network. Two short-lived Jobs try it: a peer that listens, and the
 * canary itself. The same trial on existing nodes, the control run, shows that the test can pass at all.
 */
#pragma once

#include "core/actions/action.h"

/* The Service to resolve and connect to, as "NAME.NAMESPACE"; NULL if there is no DNS to ask. */
const char *canary_service(const struct context *context, bool control);
int64_t canary_timeout_ms(const struct context *context);

/*
 * Takes a trial of the node a step on, or with NULL a control run. Until it is done there is no verdict.
 * One that is passed in ends the trial early. Failed means that its Jobs could not be deleted.
 */
enum action_result canary_try(struct action_context *act, const struct node *node,
                              struct canary_verdict *verdict);

/* Comes before the `next` of every action: done unless a control run is due. Failed is a refusal. */
enum action_result canary_control(struct action_context *act);
void canary_describe_control(const struct action_context *act, struct preview *preview);
/* Whether this try at the replacement has sent nothing but a control run. */
bool canary_alone_was_sent(const struct progress *progress);
/* What the canary will do in the context's replacement, for a plan; NULL if no join is ahead. */
const char *canary_summary(const struct context *context);
