/*
 * Ready says nothing of a node's pod network. Two short-lived Jobs try it: a peer that listens, and the
 * canary itself. The same test on existing nodes, the control run, shows that it can pass at all.
 */
#pragma once

#include "core/actions/action.h"

/* Returns the Service to resolve and connect to, as "NAME.NAMESPACE", or NULL if there is no DNS to ask. */
const char *canary_service(const struct context *context, bool control);
int64_t canary_timeout_ms(const struct context *context);

/*
 * Advances the canary's run on the node, or with NULL the control run. There is no verdict until it is done.
 * A verdict that is passed in ends the run early. It fails only if the Jobs cannot be deleted.
 */
enum action_result canary_try(struct action_context *act, const struct node *node,
                              struct canary_verdict *verdict);

/* Precedes every action's `next`, and is done unless a control run is due. A failure refuses the action. */
enum action_result canary_control(struct action_context *act);
void canary_describe_control(const struct action_context *act, struct preview *preview);
/* Whether this try at the replacement has sent nothing but a control run. */
bool canary_alone_was_sent(const struct progress *progress);
/* Returns what the canary will do in the context's replacement, or NULL if no join is ahead. */
const char *canary_summary(const struct context *context);
