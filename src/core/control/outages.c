#include "core/control/outages.h"

#include "base/str.h"
#include "core/control/state.h"

static void
record_outage(struct core *core, const struct open_outage *outage, int64_t until_ms)
{
	struct record record = core_record(core, RECORD_OUTAGE, NULL, NULL);

	record_set_text(&record, FIELD_PROBE, outage->probe->name);
	record_set_number(&record, FIELD_FROM, outage->from_ms);
	record_set_number(&record, FIELD_UNTIL, until_ms);
	record_set_number(&record, FIELD_TOOK_MS, until_ms - outage->from_ms);
	record_set_text(&record, FIELD_REASON, outage->reason);
	if (!core->options.read_only) {
		core_commit(core, &record);
		return;
	}
	/* An observer counts for itself. While there is a driver, it is given the driver's. */
	if (!core->following && !core->run.attached)
		core_replay(core, &record);
	pool_fini(&record.pool);
}

void
outages_track(struct core *core, bool leaving)
{
	if (!core->outages.len)
		list_make(&core->pool, &core->outages, core->window->probes.len);
	for (size_t i = 0; i < core->outages.len; i++) {
		struct open_outage *outage = &core->outages.at[i];
		const struct window_probe *probe = &core->window->probes.at[i];
		const struct feed *feed = store_feed(core->store, SOURCE_PROBE, probe->name);
		const struct samples *samples = leaving ? NULL : feed_one(feed);
		int64_t down_ms = samples ? samples->down_ms : 0;

		if (outage->from_ms && outage->from_ms != down_ms)
			record_outage(core, outage, samples ? feed->seen_ms : core->now_ms);
		if (down_ms && outage->from_ms != down_ms)
			str_set(outage->reason, "%s", samples->fault);
		outage->probe = probe;
		outage->from_ms = down_ms;
	}
}
