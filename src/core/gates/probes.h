/* The window's probes: which run now, what each has seen, and their outages. */
#pragma once

#include "core/cluster/context.h"

enum {
	PROBE_GLANCE = 20, /* samples on the board */
};

struct core;

/* An outage that has yet to end. */
struct open_outage {
	const struct window_probe *probe;
	int64_t from_ms;
	char reason[LINE_SIZE];
};

/* "shop ....XX..  12 ms  4s of outage" */
struct line probe_line(const struct context *context, const struct window_probe *probe, int samples);
/* Records each outage that has ended, and with `leaving` those that go on too. */
void probes_track(struct core *core, bool leaving);
