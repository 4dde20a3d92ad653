/* An alert that is new since the window began stops it, unless it is expected. */
#include "core/cluster/alerts.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

#define EVERY_MS SECONDS(4)
/* Prometheus notices only after a few scrapes that a node is back. */
#define RESOLVE_MS MINUTES(5)
#define NOTE_OF_READ "alerts"
#define WATCHDOG "Watchdog"

static const char *
note_key(const struct context *context, const struct alert *alert)
{
	return pool_printf(context->pool, "alert/%s", alert->fact.key);
}

static bool
is_severe(const struct context *context, const struct alert *alert)
{
	EACH (severity, &context->window->alertmanager.severities) {
		if (str_eq_nocase(*severity, pairs_get(&alert->labels, "severity")))
			return true;
	}
	return false;
}

static bool
has_watchdog(const struct context *context)
{
	EACH_FACT (struct alert, alert, feed_all(context_feed(context, SOURCE_ALERTS))) {
		if (str_eq(pairs_get(&alert->labels, "alertname"), WATCHDOG))
			return true;
	}
	return false;
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	const struct feed *alerts = context_feed(context, SOURCE_ALERTS);

	if (!feed_fresh(alerts, context->now_ms))
		return;
	pairs_add(context->pool, notes, NOTE_OF_READ, has_watchdog(context) ? WATCHDOG : "read");
	EACH_FACT (struct alert, alert, feed_all(alerts)) {
		if (is_severe(context, alert))
			pairs_add(context->pool, notes, note_key(context, alert), "firing");
	}
}

/* A drain may restart Prometheus, and with it each alert's time. So the time decides only without a baseline.
 */
static bool
is_new(const struct context *context, const struct alert *alert)
{
	const struct run *run = context->run;

	if (!run->has_baseline)
		return false;
	return pairs_get(&run->baseline, NOTE_OF_READ) ? !pairs_get(&run->baseline, note_key(context, alert))
	                                               : alert->starts_ms >= run->began_ms;
}

static bool
is_silenced_by_others(const struct context *context, const struct alert *alert)
{
	EACH (id, &alert->silenced_by) {
		if (!feed_get(context_feed(context, SOURCE_SILENCES), *id))
			return true;
	}
	return false;
}

/*
 * A machine that the window has in hand or has taken out is expected to alert. One that has only just been
 * put back gets time for its alerts to resolve. After a takeover, two machines answer to one name.
 */
static enum verdict
verdict_by_node(const struct context *context, const struct alert *alert)
{
	bool gone = false, serves = false, resolves = false;

	EACH_WINDOW_MACHINE (machine, context) {
		const struct progress *progress = machine->progress;

		if (!alert_is_about(context, alert, machine))
			continue;
		if (progress_is_open(progress))
			return MET;
		if (machine_is_dead(machine) ||
		    (progress->closed_ms && machine->state->expect.node == EXPECT_NO)) {
			gone = true;
			continue;
		}
		serves |= machine_serves(machine);
		resolves |= progress->closed_ms && progress->shape &&
		            alert->starts_ms < progress->closed_ms + MINUTES(1) &&
		            context->now_ms < progress->closed_ms + RESOLVE_MS;
	}
	return gone && !serves ? MET : resolves ? UNMET : BROKEN;
}

static void
add_alert(struct findings *findings, const struct context *context, const struct alert *alert,
          enum verdict verdict)
{
	const char *node = NULL;

	EACH (label, &context->window->alertmanager.node_labels)
		node = str_or(node, pairs_get(&alert->labels, *label));

	const char *subject = str_or(node, pairs_get(&alert->labels, "namespace"));

	findings_add(findings, verdict, "%s is firing%s%s%s%s",
	             str_or(pairs_get(&alert->labels, "alertname"), "an alert"), subject ? " for " : "",
	             str_or(subject, ""), alert->summary ? ": " : "", str_or(alert->summary, ""));
}

static enum verdict
check_alerts(const struct context *context, struct reason *why)
{
	struct findings findings = { why };
	struct reason of_silences = { 0 };
	int earlier = 0;

	if (!gate_need(context, SOURCE_ALERTS, NULL, why))
		return UNKNOWN;
	/* The silences are read rarely, which must not age the verdict. */
	if (context->window->alertmanager.silences &&
	    !gate_need(context, SOURCE_SILENCES, NULL, &of_silences)) {
		why->loading = of_silences.loading;
		return because(why, UNKNOWN, "%s", of_silences.text);
	}
	EACH_FACT (struct alert, alert, feed_all(context_feed(context, SOURCE_ALERTS))) {
		enum verdict verdict = is_severe(context, alert) && !is_silenced_by_others(context, alert)
		                               ? verdict_by_node(context, alert)
		                               : MET;

		if (verdict == MET)
			continue;
		if (is_new(context, alert))
			add_alert(&findings, context, alert, verdict);
		else
			earlier++;
	}
	if (context->run->has_baseline &&
	    str_eq(pairs_get(&context->run->baseline, NOTE_OF_READ), WATCHDOG) && !has_watchdog(context))
		findings_add(&findings, UNKNOWN,
		             WATCHDOG " has stopped firing, so no other alert may arrive either");
	return earlier ? findings_end(&findings, MET, "no new alert; %d from before", earlier)
	               : findings_end(&findings, MET, "no new alert");
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	if (!context->window->alertmanager.given)
		return because(why, SKIPPED, "the window gives no alertmanager");

	enum verdict verdict = check_alerts(context, why);
	const char *away = alerting_that_waits(context);

	/* Only the uncordon brings that pod back, so the gate must not hold the way there. */
	if (verdict == UNKNOWN && away)
		return because(why, DOUBTFUL, "no alert can be heard while %s waits for its node", away);
	return verdict;
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	if (context->window->alertmanager.given)
		subscribe(subscriber, SOURCE_ALERTS, NULL)->every_ms = EVERY_MS;
}

const struct gate gate_alerts = {
	.name = "alerts",
	.help = "No severe alert has begun during the window, except about the node that is being worked on.",
	.advice = "Look at the alert. If it has nothing to do with the window, silence it in Alertmanager.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(5),
	.check = check,
	.baseline = baseline,
	.subscribe = subscribe_sources,
};
