/* Journals the outages that the probes have seen. */
#pragma once

#include "core/spec/sizes.h"
#include "core/spec/window.h"

struct core;

/* An open outage has yet to end. */
struct open_outage {
	const struct window_probe *probe;
	int64_t from_ms;
	char reason[LINE_SIZE];
};

/* Records each outage that has ended, and with `leaving` those that go on too. */
void outages_track(struct core *core, bool leaving);
