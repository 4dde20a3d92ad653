/* A node's panes, the list of nodes and the evidence behind them. */
#pragma once

#include "core/gate.h"

/* `readings` holds every gate on the cluster, and every gate that judges `party`. */
void panes_show(const struct scene *scene, const struct party *party, const struct readings *readings,
                struct view_node *out);
void nodes_show(const struct scene *scene, const char *filter, size_t first, struct node_page *page);

/* `party` is NULL for PANE_CLUSTER. Returns the SOURCE_POD_LOG subject that it would like read, or NULL. */
const char *evidence_show(const struct scene *scene, const struct party *party,
                          const struct readings *readings, enum pane pane, size_t first,
                          struct text_page *page);
