/* A machine may go out of service only when nothing is left on it, and what it ran is back. */
#pragma once

#include "core/actions/action.h"

/* Whether the pod is live, is no DaemonSet's, and cannot be kept off its cordoned node by any drain. */
bool pod_came_back(const struct context *context, const struct pod *pod);
/* Returns why a pod that came back keeps its machine from being switched off, or NULL. */
const char *pod_holds_machine(const struct context *context, const struct pod *pod);
/* Whether the pod is running and unready, and its budget will not let it go. */
bool pod_is_stuck(const struct context *context, const struct pod *pod);
/* Returns an attachment on the node that belongs to no pod that is to stay there, or NULL. */
const struct attachment *node_stray_attachment(const struct context *context, const char *node);

/* Returns why the action's machine may not go out of service yet, or NULL. */
const char *machine_occupied(const struct action_context *act);
/* Is like machine_occupied, but lets a call that fences go ahead. */
const char *occupancy_refusal(const struct action_context *act);
/* Returns why a call that was planned to fence must not go ahead without a drain, or NULL. */
const char *fence_refusal(const struct action_context *act);

/* Names the pods that have come back to the action's machine, and that go down with it. */
void preview_remaining_pods(const struct action_context *act, struct preview *preview);
/* Names the outage of a pod that would go down with its drained machine. */
const char *pod_past_cordon(const struct context *context, const struct pod *pod);
