#include "base/str.h"
#include "core/forecast/forecast.h"
#include "core/gates/parties.h"

static enum verdict
verdict_of(const struct prospect *prospect)
{
	if (prospect->fate <= FATE_UNSCHEDULABLE && !prospect->for_now)
		return BROKEN;
	return prospect->fate < FATE_MOVES || prospect->loses_data ? DOUBTFUL : MET;
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };
	size_t moving = 0;

	if (party_excuse(party) || !party->node)
		return because(why, SKIPPED, "%s", str_or(party_excuse(party), "it has no Node"));

	struct forecast forecast = forecast_node(scene, party);

	EACH (prospect, &forecast.pods) {
		enum verdict verdict = verdict_of(prospect);

		moving += prospect->fate == FATE_MOVES;
		if (verdict != MET && tally_add(&tally, verdict, "%s %s: %s%s%s", prospect->pod->fact.key,
		                                fate_names[prospect->fate], prospect->reason,
		                                prospect->fix ? "; fix: " : "", str_or(prospect->fix, "")))
			why->pod = prospect->pod->fact.key;
	}
	if (!moving)
		return tally_end(&tally, MET, "nothing to evict");
	return tally_end(&tally, MET, "%zu pod%s will move", moving, str_plural(moving));
}

const struct gate gate_drain_forecast = {
	.name = "drain-forecast",
	.help = "No budget holds a pod for good, and each evicted pod has somewhere to go.",
	.pane = PANE_PODS,
	.scope = ON_ANY & ~ON_NEW,
	.sources = FORECAST_SOURCES,
	.timeout_ms = MINUTES(2),
	.check = check,
};
