/* A node's panes, the list of nodes and the evidence behind them. */
#pragma once

#include "core/gates/gate.h"

/* `results` holds every gate on the cluster, and every gate that judges `machine`. */
void panes_show(const struct context *context, const struct machine *machine,
                const struct gate_results *results, struct view_node *out);
void nodes_show(const struct context *context, const char *filter, size_t first, struct node_page *page);

/* `machine` is NULL for PANE_CLUSTER. Returns the SOURCE_POD_LOG subject that it would like read, or NULL. */
const char *evidence_show(const struct context *context, const struct machine *machine,
                          const struct gate_results *results, enum pane pane, size_t first,
                          struct text_page *page);
