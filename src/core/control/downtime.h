/* Measures how long each affected Service is without a ready endpoint, and for how long nobody can tell. */
#pragma once

#include "core/actions/action.h"

struct core;

struct service_outage {
	char *service;
	int64_t from_ms;
	int64_t served_ms; /* It has had a ready pod since this time, or 0. */
};

/* These have begun, and are not in the journal yet. */
struct downtime_watch {
	int64_t seen_from_ms; /* This process would have recorded any outage since this time, or it is 0. */
	const struct progress *progress; /* It is NULL while nothing is measured. */
	VEC(struct service_outage) outages;
	int64_t gap_from_ms;
	char gap_reason[LINE_SIZE];
	int64_t resumed_ms; /* The watch of the endpoints last began at this time, as far as is accounted for.
	                     */
};

void downtime_fini(struct downtime_watch *watch);
/* Adds to the record of its start the Services that an action may take down, with their estimates. */
void downtime_pin(const struct action_context *act, const struct preview *preview, struct record *start);
/* Records that nobody has watched since the journal's previous record, which is from `since_ms`. */
void downtime_attach(struct core *core, int64_t since_ms, bool crashed);
/* Records what has ended, and with `ending` what goes on too. */
void downtime_track(struct core *core, bool ending);
/* Tells whether an outage is over but for its EndpointSlice, so that a moment's wait gives its true length.
 */
bool downtime_is_ending(struct core *core, const struct context *context);
/* Returns how the replacement's downtime stands, in a few words; or NULL if none is measured. */
const char *downtime_text(const struct core *core, const struct context *context);
