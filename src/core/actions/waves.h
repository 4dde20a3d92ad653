/* Holds a drain to the order that its forecast assumed. */
#pragma once

#include "core/actions/action.h"
#include "core/forecast/forecast.h"

/* A drain may evict up to this wave now. The later waves wait for the pod `awaited`. */
struct wave {
	int number;
	const char *awaited;
};

/* Pins the forecast's order of the preview's pods, if it has one. */
void preview_waves(const struct action_context *act, struct preview *preview,
                   const struct forecast *forecast);
struct wave wave_open(const struct action_context *act);
bool wave_has(const struct action_context *act, struct wave open, const struct pod *pod);
