#include "core/spec/evacuation.h"

#include "base/str.h"

const char *const replica_outcome_names[] = {
	[REPLICA_BLOCKED] = "blocked",
	[REPLICA_STAYS] = "stays",
	[REPLICA_MOVES] = "moves",
};

const char *
evacuation_totals(const struct evacuation *evacuation, struct pool *pool)
{
	size_t counts[REPLICA_OUTCOME_COUNT] = { 0 };
	const char *text = "";

	EACH (replica, &evacuation->replicas)
		counts[replica->outcome]++;
	for (size_t i = 0; i < COUNT(counts); i++) {
		if (counts[i])
			text = pool_printf(pool, "%s%s%s %zu", text, *text ? ", " : "",
			                   replica_outcome_names[i], counts[i]);
	}
	return str_or(text, "none");
}

const char *
replica_forecast_text(const struct replica_forecast *replica, struct pool *pool)
{
	return pool_printf(pool, "%s %s: %s%s%s", replica->volume, replica_outcome_names[replica->outcome],
	                   replica->reason, replica->fix ? "; fix: " : "", str_or(replica->fix, ""));
}
