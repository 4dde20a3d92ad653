/* Holds a drain to the order that its forecast assumed. */
#pragma once

#include "core/actions/action.h"
#include "core/forecast/forecast.h"

/* The last wave of a drain that may be evicted now, and a pod that the later ones wait for. */
struct wave {
	long number;
	const char *awaited;
};

/* Pins the forecast's order of the brief's pods, if it has one. */
void preview_waves(const struct action_context *act, struct preview *preview,
                   const struct forecast *forecast);
struct wave wave_open(const struct action_context *act);
bool wave_has(const struct action_context *act, struct wave open, const struct pod *pod);
