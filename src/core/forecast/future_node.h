/* A future node is the Node that a new machine is expected to be, before the machine has joined. */
#pragma once

#include "core/forecast/model.h"

/* Adds the context's successor to the model, as not yet present. `assumed` says what size it was given. */
struct model_node *future_node_add(struct cluster_model *model, const struct context *context,
                                   const char **assumed);
