#include "base/str.h"
#include "core/action.h"
#include "core/forecast/forecast.h"
#include "core/gates/parties.h"

static enum verdict
verdict_of(const struct prospect *prospect)
{
	if (prospect_refuses(prospect))
		return BROKEN;
	return prospect->fate < FATE_MOVES || prospect->loses_data ? DOUBTFUL : MET;
}

/* Half-way through a drain, spent budgets and pods without a node are only its own doing. */
static bool
is_draining(const struct scene *scene, const struct party *party)
{
	const struct progress *active = run_active(scene->run);

	if (!active || !task_is_running(&active->task) || active->task.move.action != &action_drain ||
	    !str_eq(active->task.move.machine, party->target.id))
		return false;
	for (size_t i = active->task.first_attempt; i < active->attempts.len; i++) {
		if (active->attempts.at[i].kind == EFFECT_EVICT &&
		    active->attempts.at[i].outcome == OUTCOME_DONE)
			return true;
	}
	return false;
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };
	size_t moving = 0;

	if (party_excuse(party) || !party->node)
		return because(why, SKIPPED, "%s", str_or(party_excuse(party), "it has no Node"));
	if (is_draining(scene, party))
		return because(why, SKIPPED, "its drain is under way");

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
		return tally_end(&tally, MET, "no pod has to move");
	return tally_end(&tally, MET, "%zu pod%s will move", moving, str_plural(moving));
}

const struct gate gate_drain_forecast = {
	.name = "drain-forecast",
	.help = "No budget holds a pod for good, and each evicted pod has somewhere to go.",
	.pane = PANE_PODS,
	.scope = ON_ANY & ~ON_NEW,
	.sources = FORECAST_SOURCES,
	.timeout_ms = MINUTES(2),
	.advice = true,
	.check = check,
};
