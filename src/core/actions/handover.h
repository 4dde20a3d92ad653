/* The order between a replacement's two machines: when the new one may join, and when the old one may go. */
#pragma once

#include "core/actions/action.h"

/* Returns why a new machine may not join yet, whatever its distribution, or NULL. */
const char *join_refusal(const struct action_context *act);
/* Returns why the old machine may not go for good, or NULL. The new one must have joined, or be proven. */
const char *machine_lacks_successor(const struct action_context *act);

/* Whether the old machine's API server goes while the new machine does not yet run one. */
bool handover_loses_api_server(const struct context *context);
