/* Selectors, taints, and which of a Node's labels belong to its place in the cluster. */
#pragma once

#include "core/facts/facts.h"

#define HOSTNAME_LABEL "kubernetes.io/hostname"
#define TAINT_OUT_OF_SERVICE "node.kubernetes.io/out-of-service"
#define TAINT_RETIRING "pitwall/retiring" /* PreferNoSchedule, on old nodes whose turn is to come */

bool selector_matches(const struct selector *selector, const struct pairs *labels);
bool terms_match(const struct terms *terms, const struct node *node);
bool scheduling_tolerates(const struct scheduling *scheduling, const struct taint *taint);
/* By node selector and node affinity alone. */
bool scheduling_selects(const struct scheduling *scheduling, const struct node *node);

/* False for one that describes the machine or that a controller keeps: never copied or restored. */
bool label_is_portable(const char *key);
bool taint_is_portable(const char *key);
struct pairs labels_portable(struct pool *pool, const struct pairs *labels);
/* Its portable taints, as "key:Effect" -> value. */
struct pairs node_portable_taints(const struct node *node, struct pool *pool);
bool node_has_taint(const struct node *node, const char *key);
