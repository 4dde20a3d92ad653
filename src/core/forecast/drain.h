/* A drain of the model gives each pod on one node an outcome, and moves the pods for the drains after it. */
#pragma once

#include "core/forecast/placement.h"

/*
 * With `dead`, the pods are not evicted but all go at once. With `last`, the model is not used again, and is
 * not brought up to date.
 */
void drain_model_node(struct cluster_model *model, struct model_node *node, bool dead, bool last,
                      struct forecast *forecast);
