#include "base/str.h"
#include "core/action.h"
#include "core/forecast/forecast.h"
#include "core/forecast/webhooks.h"
#include "core/gates/parties.h"
#include "core/wants.h"

enum verdict
prospect_verdict(const struct prospect *prospect)
{
	if (prospect_refuses(prospect))
		return BROKEN;
	return prospect->fate < FATE_MOVES || prospect->loses_data || prospect->warning ? DOUBTFUL : MET;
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
	const char *outage = NULL;

	if (party_excuse(party) || !party->node)
		return because(why, SKIPPED, "%s", str_or(party_excuse(party), "it has no Node"));
	if (is_draining(scene, party))
		return because(why, SKIPPED, "its drain is under way");

	struct forecast forecast = forecast_node(scene, party);

	EACH (prospect, &forecast.pods) {
		enum verdict verdict = prospect_verdict(prospect);
		struct reason unread = { 0 };

		moving += prospect->fate == FATE_MOVES;
		outage = str_or(outage, prospect->drops);
		if (prospect->drops && !webhooks_are_read(scene, prospect->pod, &unread)) {
			why->loading |= unread.loading;
			tally_add(&tally, UNKNOWN, "%s may serve a webhook: %s", prospect->drops,
			          unread.text);
		}
		if (verdict != MET && tally_add(&tally, verdict, "%s %s: %s%s%s", prospect->pod->fact.key,
		                                fate_names[prospect->fate], prospect->reason,
		                                prospect->fix ? "; fix: " : "", str_or(prospect->fix, "")))
			why->pod = prospect->pod->fact.key;
	}
	if (!moving)
		return tally_end(&tally, MET, "no pod has to move");
	return tally_end(&tally, MET, "%zu pod%s will move%s%s", moving, str_plural(moving),
	                 outage ? ", with an outage of " : "", str_or(outage, ""));
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	wanter_add(wanter, SOURCE_JOBS, NULL);
	webhooks_want(scene, wanter);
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
	.wants = wants,
};
