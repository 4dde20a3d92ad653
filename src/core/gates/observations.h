/* Some gates share what they observe with the journal and the panes. */
#pragma once

#include "core/cluster/context.h"

/* Notes for progress.found whether each of the window's Nodes is cordoned as a replacement begins. */
void controllers_note_nodes(const struct context *context, struct pairs *notes);
/* Returns a phrase for each piece of data that cannot leave the node. */
struct names redundancy_pinned(const struct context *context, const struct node *node);
/* Names each workload that the replacement has moved and that lacks ready pods, and why, or gives NULL. */
const char *workloads_left_down(const struct context *context);
