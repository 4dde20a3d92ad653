/* The window's probes: what each has seen. */
#pragma once

#include "core/cluster/context.h"
#include "core/spec/lines.h"

enum {
	PROBE_SAMPLES_SHOWN = 20, /* samples on the board */
};

/* "shop ....XX..  12 ms  4s of outage" */
struct line probe_line(const struct context *context, const struct window_probe *probe, int samples);
