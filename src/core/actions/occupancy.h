/* Whether a machine may go: nothing is left on it, and what replaces it works. */
#pragma once

#include "core/actions/action.h"

/* Why a machine may not be taken out of service yet, or NULL: it has pods or volumes, or they are not back.
 */
const char *machine_occupied(const struct action_context *act);
/* A live pod that no drain can keep off its cordoned node, and that is no DaemonSet's. */
bool pod_came_back(const struct context *context, const struct pod *pod);
/* Why such a pod must not be switched off under, or NULL. */
const char *pod_holds_machine(const struct context *context, const struct pod *pod);
/* Names the pods that have come back to the job's machine, and that go down with it. */
void preview_remaining_pods(const struct action_context *act, struct preview *preview);
/* Why the old machine may not go for good yet, or NULL: the new one has not joined, or is unproven. */
const char *machine_lacks_successor(const struct action_context *act);
/* A running, unready pod that its budget will not let go. */
bool pod_is_stuck(const struct context *context, const struct pod *pod);
/* An attachment on the node that no pod there, or none that is to stay, accounts for; or NULL. */
const struct attachment *node_stray_attachment(const struct context *context, const char *node);
/* Why a call that was planned for a machine out of reach must not go ahead without a drain, or NULL. */
const char *fence_refusal(const struct action_context *act);

/* Why a new machine may not join yet, whatever its distribution, or NULL. */
const char *join_refusal(const struct action_context *act);
