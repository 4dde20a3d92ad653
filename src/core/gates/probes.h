/* These show what each of the window's probes has seen. */
#pragma once

#include "core/cluster/context.h"
#include "core/spec/lines.h"

enum {
	PROBE_SAMPLES_SHOWN = 20, /* The board shows this many samples. */
};

/* Returns a line such as "shop ....XX.. 12 ms 4s of outage". */
struct line probe_line(const struct context *context, const struct window_probe *probe, int samples);
