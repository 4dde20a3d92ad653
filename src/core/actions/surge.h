/* Carries out a drain's surges, and undoes those that the drain leaves unfinished. */
#pragma once

#include "core/actions/action.h"
#include "core/forecast/forecast.h"

/* Pins the surges that the forecast names. */
void preview_surges(struct preview *preview, const struct forecast *forecast);
/* Takes the pod's surge a step on. Done means that it has none, or that its successor serves. */
enum action_result surge_next(struct action_context *act, const struct pod *pod);
/*
 * Queues the way back for each pod that the replacement has released and not evicted. Returns whether any
 * such pod has yet to settle in its ReplicaSet.
 */
bool surges_undo(struct action_context *act);
/* Names a pod that the replacement has released, and neither evicted nor restored; or returns NULL. */
const char *surges_left(const struct context *context);
