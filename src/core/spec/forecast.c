#include "core/spec/forecast.h"

#include "base/str.h"
#include "core/spec/sizes.h"

const char *const pod_outcome_names[] = {
	[POD_BLOCKED] = "blocked",
	[POD_WILL_NOT_START] = "will-not-start",
	[POD_UNSCHEDULABLE] = "unschedulable",
	[POD_LOST] = "lost",
	[POD_UNKNOWN] = "unknown",
	[POD_INTERRUPTED] = "interrupted",
	[POD_RETURNS] = "returns",
	[POD_MOVES] = "moves",
	[POD_ENDS] = "ends",
	[POD_STAYS] = "stays",
};

int
forecast_waves(const struct forecast *forecast)
{
	int waves = 1;

	EACH (entry, &forecast->pods)
		waves = MAX(waves, entry->wave);
	return waves;
}

const char *
pod_forecast_title(const struct forecast *forecast, const struct pod_forecast *entry, struct pool *pool)
{
	const char *title =
		pool_printf(pool, "%s %s", entry->pod->fact.key, pod_outcome_names[entry->outcome]);

	return entry->wave && forecast_waves(forecast) > 1
	               ? pool_printf(pool, "%s (wave %d)", title, entry->wave)
	               : title;
}

const char *
forecast_totals(const struct forecast *forecast, struct pool *pool)
{
	size_t counts[POD_COUNT] = { 0 };
	char text[LINE_SIZE] = "";

	EACH (entry, &forecast->pods)
		counts[entry->outcome]++;
	for (size_t outcome = 0; outcome < POD_COUNT; outcome++) {
		if (counts[outcome])
			str_append(text, "%s%s %zu", *text ? ", " : "", pod_outcome_names[outcome],
			           counts[outcome]);
	}
	if (forecast_waves(forecast) > 1)
		str_append(text, "; in %d waves", forecast_waves(forecast));
	return pool_str(pool, str_or(text, "no pods"));
}
