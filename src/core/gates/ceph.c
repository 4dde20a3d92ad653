#include "core/gates/ceph.h"

#include "base/str.h"

#define DETAILS "status.ceph.details."
#define SILENCE_MS MINUTES(10) /* Rook looks every minute. */
#define NOTICE_MS SECONDS(15)  /* Ceph's manager takes a few seconds to hear of a daemon that has stopped. */

static const char *
note_key(const struct context *context, const struct resource *resource, const char *part)
{
	return pool_printf(context->pool, "redundancy/%s/%s", resource->fact.key, part);
}

/* The name of the health check whose message this field is, or NULL. */
static const char *
health_check_name(const struct context *context, const struct pair *field)
{
	if (!str_starts(field->key, DETAILS) || !str_ends(field->key, ".message"))
		return NULL;

	const char *name = field->key + strlen(DETAILS);

	return pool_strn(context->pool, name, strcspn(name, "."));
}

void
ceph_note_health(const struct context *context, struct pairs *notes)
{
	EACH_FACT (struct resource, cluster,
	           feed_all(store_feed(context->store, SOURCE_RESOURCES, CEPH_CLUSTERS))) {
		EACH (field, &cluster->fields) {
			const char *name = health_check_name(context, field);

			if (name)
				pairs_add(context->pool, notes, note_key(context, cluster, name),
				          field->value);
		}
	}
}

static bool
predates_last_eviction(const struct context *context, int64_t checked_ms)
{
	int64_t evicted_ms = context->run->outside.evicted_ms;

	EACH (progress, &context->run->replacements)
		evicted_ms = MAX(evicted_ms, progress->evicted_ms);
	return evicted_ms && checked_ms < evicted_ms + NOTICE_MS;
}

void
ceph_check(struct findings *findings, const struct context *context, const struct machine *machine,
           const struct resource *cluster, enum verdict degraded)
{
	const char *health = resource_text(cluster, "status.ceph.health");
	enum verdict severe = machine->side == SIDE_OLD ? UNMET : DOUBTFUL;
	int64_t checked_ms = 0;

	units_parse_time(resource_text(cluster, "status.ceph.lastChecked"), &checked_ms);
	if (!*health || (checked_ms && context->now_ms - checked_ms > SILENCE_MS)) {
		findings_add(findings, severe == UNMET ? UNKNOWN : DOUBTFUL,
		             "Rook has no recent health of Ceph %s", cluster->meta.name);
		return;
	}
	if (checked_ms && machine->side == SIDE_OLD && predates_last_eviction(context, checked_ms))
		findings_add(findings, SETTLING, "Rook has not looked at Ceph %s since the last eviction",
		             cluster->meta.name);
	if (str_eq(health, "HEALTH_OK"))
		return;

	bool error = !str_eq(health, "HEALTH_WARN"), explained = false;

	EACH (field, &cluster->fields) {
		const char *name = health_check_name(context, field);

		if (!name)
			continue;

		bool at_risk = str_eq(name, "PG_DEGRADED") || str_eq(name, "PG_AVAILABILITY") ||
		               str_eq(name, "MON_DOWN");
		bool newly_down =
			str_starts(name, "OSD_") && str_ends(name, "_DOWN") && context->run->has_baseline &&
			!str_eq(pairs_get(&context->run->baseline, note_key(context, cluster, name)),
		                field->value);

		explained = true;
		findings_add(findings,
		             error                   ? severe
		             : at_risk || newly_down ? degraded
		                                     : DOUBTFUL,
		             "Ceph %s: %s", health, field->value);
	}
	if (!explained)
		findings_add(findings, error ? severe : DOUBTFUL, "Ceph %s", health);
}
