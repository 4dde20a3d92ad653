#include "core/control/downtime.h"

#include "core/cluster/services.h"
#include "core/control/state.h"

/* A watch is renewed every minute or two. That takes a moment, and it then catches up on what it missed. */
#define RENEWAL_MS SECONDS(1)
#define ENDPOINT_LAG_MS SECONDS(5)

void
downtime_fini(struct downtime_watch *watch)
{
	EACH (outage, &watch->outages)
		free(outage->service);
	vec_fini(&watch->outages);
}

void
downtime_pin(const struct action_context *act, const struct preview *preview, struct record *start)
{
	const struct context *context = act->context;
	const struct action *action = act->run->call.action;
	struct reason why = { 0 };

	if ((!action_does(action, DOES_DRAIN) && !action_stops_kubelet(action)) || !act->machine->node)
		return;

	struct names services = node_services(context, act->machine->node);

	record_set_flag(start, FIELD_MEASURES, true);
	if (!gate_need_all(context, NEEDS(PODS) | NEEDS(SERVICES) | NEEDS(SLICES), &why))
		record_add_entry(start, FIELD_UNREAD, field_key(FIELD_SERVICES), why.text);
	EACH (service, &services) {
		const char *estimate = "0";

		EACH (outage, &preview->estimate.outages) {
			if (str_eq(outage->service, *service))
				estimate = outage->ms
				                   ? pool_printf(context->pool, "%lld", (long long)outage->ms)
				                   : "";
		}
		record_add_entry(start, FIELD_SERVICES, *service, estimate);
	}
}

/* Returns the replacement, or the action outside any, whose downtime is being measured; or NULL. */
static const struct progress *
measured(const struct run *run)
{
	const struct progress *progress = progress_is_open(run->latest) ? run->latest : run_active(run);
	const struct downtime *downtime = progress ? &progress->downtime : NULL;

	return downtime && (downtime->services.len || downtime->unread) ? progress : NULL;
}

/* An observer is given the driver's records. */
static void
commit(struct core *core, struct record *record, int64_t from_ms, int64_t until_ms)
{
	record_set_number(record, FIELD_FROM, from_ms);
	record_set_number(record, FIELD_UNTIL, until_ms);
	record_set_number(record, FIELD_TOOK_MS, until_ms - from_ms);
	if (core->options.read_only)
		pool_fini(&record->pool);
	else
		core_commit(core, record);
}

static void
record_gap(struct core *core, const struct progress *progress, int64_t from_ms, int64_t until_ms,
           const char *why)
{
	struct record record = core_record(core, RECORD_DOWNTIME, progress, NULL);

	record_set_text(&record, FIELD_REASON, why);
	commit(core, &record, from_ms, until_ms);
}

void
downtime_attach(struct core *core, int64_t since_ms, bool crashed)
{
	int64_t until_ms = core->downtime.seen_from_ms ? core->downtime.seen_from_ms : core->now_ms;

	/* A reload takes a moment. A crash may lose an outage that had begun long before. */
	if (measured(&core->run) && (crashed || llabs(until_ms - since_ms) > RENEWAL_MS))
		record_gap(core, measured(&core->run), MIN(since_ms, until_ms), until_ms,
		           "no pitwall was recording");
}

static void
end_outage(struct core *core, size_t index, int64_t until_ms, bool ongoing)
{
	struct downtime_watch *watch = &core->downtime;
	struct service_outage outage = watch->outages.at[index];
	struct record record = core_record(core, RECORD_DOWNTIME, watch->progress, NULL);

	vec_remove(&watch->outages, index);
	record_set_text(&record, FIELD_SERVICE, outage.service);
	record_set_flag(&record, FIELD_ONGOING, ongoing);
	commit(core, &record, outage.from_ms, MAX(until_ms, outage.from_ms));
	free(outage.service);
}

static void
cut_outages(struct core *core, int64_t until_ms)
{
	while (core->downtime.outages.len)
		end_outage(core, 0, until_ms, true);
}

/* Until this process has attached, the gap that its attach records covers this one. */
static void
end_gap(struct core *core)
{
	struct downtime_watch *watch = &core->downtime;
	int64_t from_ms = watch->gap_from_ms;

	watch->gap_from_ms = 0;
	if (from_ms && core->attached &&
	    (core->now_ms - from_ms > RENEWAL_MS || watch->progress->downtime.unread))
		record_gap(core, watch->progress, from_ms, core->now_ms, watch->gap_reason);
}

/* A Service that has been deleted is not down. */
static void
track_service(struct core *core, const struct context *context, const char *service)
{
	struct downtime_watch *watch = &core->downtime;
	bool down = feed_get(context_feed(context, SOURCE_SERVICES), service) &&
	            !service_has_endpoint(context, service, NULL);
	size_t index = 0;

	while (index < watch->outages.len && !str_eq(watch->outages.at[index].service, service))
		index++;
	if (index < watch->outages.len && !down) {
		end_outage(core, index, core->now_ms, false);
	} else if (index == watch->outages.len && down) {
		*vec_add(&watch->outages) = (struct service_outage){ xstrdup(service), core->now_ms };
		log_add(&core->log, core->now_ms, TONE_WARN, "  %s has no ready endpoint", service);
	}
}

/* Returns since when the endpoints cannot be told, with the cause in `why`; or 0. */
static int64_t
blind_since_ms(struct core *core, const struct context *context, struct reason *why)
{
	const struct feed *slices = context_feed(context, SOURCE_SLICES);
	bool broken = slices->broken_ms > slices->resumed_ms,
	     renewed = slices->resumed_ms != core->downtime.resumed_ms;
	int64_t back_ms = broken ? core->now_ms : slices->resumed_ms;

	core->downtime.resumed_ms = slices->resumed_ms;
	if (context->progress->downtime.unread) {
		because(why, UNKNOWN, "%s", context->progress->downtime.unread);
		return core->now_ms;
	}
	if (!gate_need(context, SOURCE_SLICES, NULL, why))
		return slices->proven_ms ? slices->proven_ms : core->now_ms;
	because(why, UNKNOWN, "the watch of the endpoints was broken");
	return slices->broken_ms && (broken || renewed) && back_ms - slices->broken_ms > RENEWAL_MS
	               ? slices->broken_ms
	               : 0;
}

void
downtime_track(struct core *core, bool ending)
{
	struct downtime_watch *watch = &core->downtime;
	const struct progress *progress = ending ? NULL : measured(&core->run);
	struct reason why = { 0 };

	if (progress != watch->progress) {
		cut_outages(core, core->now_ms);
		end_gap(core);
		watch->progress = progress;
		watch->resumed_ms = store_feed(core->store, SOURCE_SLICES, NULL)->resumed_ms;
	}
	if (!progress)
		return;

	const struct context *context = core_context(core, progress);
	int64_t blind_ms = blind_since_ms(core, context, &why);

	if (blind_ms && !watch->gap_from_ms) {
		cut_outages(core, blind_ms);
		watch->gap_from_ms = blind_ms;
		str_set(watch->gap_reason, "%s", why.text);
	}
	if (blind_ms || core->options.read_only)
		watch->seen_from_ms = 0;
	else if (!watch->seen_from_ms)
		watch->seen_from_ms = core->now_ms;
	if (blind_ms)
		return;
	end_gap(core);
	EACH (service, &progress->downtime.services)
		track_service(core, context, *service);
}

bool
downtime_is_ending(struct core *core, const struct context *context)
{
	bool ending = false;

	EACH (outage, &core->downtime.outages) {
		const struct kube_service *service =
			feed_get(context_feed(context, SOURCE_SERVICES), outage->service);

		if (!service || !service_is_served_elsewhere(context, service, NULL))
			outage->served_ms = 0;
		else if (!outage->served_ms)
			outage->served_ms = core->now_ms;
		ending |= outage->served_ms && core->now_ms < outage->served_ms + ENDPOINT_LAG_MS;
	}
	return ending;
}

const char *
downtime_text(const struct core *core, const struct context *context)
{
	const struct downtime *downtime = &context->progress->downtime;
	const struct downtime_watch *watch = &core->downtime;
	bool live = watch->progress == context->progress,
	     unknown = downtime->unknown_ms || (live && watch->gap_from_ms);
	struct pool *pool = context->pool;
	struct names down = { 0 };

	if (!downtime->services.len && !downtime->unread)
		return NULL;
	for (size_t i = 0; live && i < watch->outages.len; i++)
		names_add(pool, &down,
		          pool_printf(
				  pool, "%s for %s", watch->outages.at[i].service,
				  units_duration((core->now_ms - watch->outages.at[i].from_ms) / 1000 * 1000)
					  .text));
	if (down.len)
		return pool_printf(pool, "No ready endpoint: %s", names_phrase(pool, &down, 2));
	if (downtime->down.len)
		return pool_printf(pool, "Downtime: %s%s for %s", unknown ? "at least " : "",
		                   units_duration(downtime->down_ms).text,
		                   names_phrase(pool, &downtime->down, 2));
	if (unknown)
		return "Downtime: unknown, since the watch had a gap";
	return pool_printf(pool, "Downtime: 0s for %zu Service%s", downtime->services.len,
	                   str_plural(downtime->services.len));
}
