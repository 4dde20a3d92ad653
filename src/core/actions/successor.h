/* Keeps a workload's last ready pod until a successor is ready. */
#pragma once

#include "core/actions/action.h"
#include "core/forecast/forecast.h"

/* Returns the workloads that the drain will leave without a ready pod: "shop/db" -> cause. */
struct pairs outages_ahead(const struct context *context, const struct forecast *forecast);
/* Pins the outages that the forecast names, and lists them. */
void preview_outages(const struct action_context *act, struct preview *preview,
                     const struct forecast *forecast);
/* Returns why the pod must not be evicted yet, or NULL. Only a workload's last ready pod waits. */
const char *pod_awaits_successor(const struct action_context *act, const struct pod *pod);
/* Whether its workload has only this one replica, so that no successor will come while the pod is there. */
bool pod_has_no_successor(const struct action_context *act, const struct pod *pod);
/* The watch shows an eviction only some time after it was sent, so this asks the journal and the queue. */
bool pod_is_being_evicted(const struct action_context *act, const struct pod *pod);
/* Whether a ready pod has been so for `least_ms`, or for longer if it has crashed lately. */
bool pod_is_steady(const struct context *context, const struct pod *pod, int64_t least_ms);
