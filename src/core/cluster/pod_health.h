/* Tells a pod in trouble from the pods that any cluster starts and ends all the time. */
#pragma once

#include "core/cluster/pods.h"

#define BACKOFF_MAX_MS MINUTES(5)
#define RECOVERED_MS SECONDS(30) /* A looping pod has recovered once it stays ready this long. */

/* Tells whether the pod keeps crashing, even if it is ready for the moment. */
bool pod_is_looping(const struct context *context, const struct pod *pod);
/* A pod that is only starting, finished or terminating is not troubled. */
bool pod_is_troubled(const struct context *context, const struct pod *pod);
/* Returns a troubled DaemonSet pod on the node, preferring one with `word` in its name, or NULL. */
const struct pod *node_troubled_daemon(const struct context *context, const struct node *node,
                                       const char *word);
