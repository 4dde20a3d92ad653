#include "core/gates/probes.h"

#include "base/str.h"
#include "base/text.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

/* One bad backend among several fails only some requests, so a single answer is no recovery. */
enum {
	RECENT_SAMPLES = 10,
	FLAPPING_FAILURES = 3,
};

static const struct machine *
probed_machine(const struct context *context, const struct window_probe *probe)
{
	enum side side = side_parse(probe->node);

	if (side)
		return side == SIDE_OLD ? context->old : context->successor;
	return probe->node ? context_machine_named(context, probe->node) : NULL;
}

/* Returns why a probe of one node is skipped, or NULL. Nothing is expected of a node that comes or goes. */
static const char *
skip_reason(const struct context *context, const struct window_probe *probe)
{
	const struct machine *machine = probed_machine(context, probe);
	struct reason why;

	if (!probe->node)
		return NULL;
	if (!machine)
		return "there is no such side";
	if (machine_skip_reason(machine))
		return machine_skip_reason(machine);
	if (machine_is_old(machine) && machine->node && machine->node->cordoned)
		return "cordoned";
	/* Its ingress is one of its DaemonSets, which have a timeout of their own. */
	if (machine == context->successor &&
	    (!machine_is_ready(machine) || gate_check(&gate_daemonsets, context, machine, &why) == UNMET))
		return "its DaemonSets are starting";
	return NULL;
}

static const struct samples *
samples_of(const struct context *context, const struct window_probe *probe)
{
	return skip_reason(context, probe) ? NULL
	                                   : feed_one(store_feed(context->store, SOURCE_PROBE, probe->name));
}

static int64_t
outage_ms(const struct context *context, const struct window_probe *probe)
{
	const struct samples *samples = samples_of(context, probe);
	int64_t ms = samples && samples->down_ms ? context->now_ms - samples->down_ms : 0;

	EACH (outage, &context->run->outages)
		ms += str_eq(outage->probe, probe->name) ? outage->until_ms - outage->from_ms : 0;
	return ms;
}

static const char *
latest(const struct samples *samples, size_t count)
{
	size_t len = strlen(samples->history);

	return samples->history + len - MIN(len, count);
}

struct line
probe_line(const struct context *context, const struct window_probe *probe, int samples)
{
	const struct samples *seen = samples_of(context, probe);
	int64_t lost_ms = outage_ms(context, probe);
	struct line line = { .tone = !seen ? TONE_DIM : seen->down_ms ? TONE_BAD : TONE_PLAIN };
	int width = 0;

	EACH (other, &context->window->probes)
		width = MAX(width, (int)strlen(other->name));
	str_set(line.text, "%-*s  ", width, probe->name);
	if (!seen)
		str_append(line.text, "%s", str_or(skip_reason(context, probe), "not asked yet"));
	else if (seen->down_ms)
		str_append(line.text, "%-*s  down", samples, latest(seen, (size_t)samples));
	else
		str_append(line.text, "%-*s  %lld ms", samples, latest(seen, (size_t)samples),
		           (long long)seen->latency_ms);
	str_append(line.text, "  %s outage", lost_ms ? units_duration(lost_ms).text : "no");
	if (seen && seen->down_ms)
		str_append(line.text, ": %s", seen->fault);
	text_clean(line.text);
	return line;
}

static void
check_probe(struct findings *findings, const struct context *context, const struct window_probe *probe,
            const struct samples *samples)
{
	const struct machine *machine = probed_machine(context, probe);
	enum verdict verdict = unless_old_is_dead(context, UNMET);
	int failures = 0, streaks = 0;
	bool blamed = false;

	for (const char *mark = latest(samples, RECENT_SAMPLES); *mark; mark++) {
		failures += *mark == SAMPLE_FAILED;
		streaks += *mark == SAMPLE_FAILED && mark[1] != SAMPLE_FAILED;
	}
	if (samples->down_ms)
		blamed =
			findings_add(findings, verdict, "%s down for %s: %s", probe->name,
		                     units_duration(context->now_ms - samples->down_ms).text, samples->fault);
	else if (failures >= FLAPPING_FAILURES && streaks > 1)
		blamed = findings_add(findings, verdict, "%s failed %d of its last %d: %s", probe->name,
		                      failures, RECENT_SAMPLES, samples->fault);
	if (blamed && machine)
		findings->why->node = machine->target.name;
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	struct findings findings = { why };
	int64_t slowest_ms = 0, lost_ms = 0;
	int count = 0;

	EACH (probe, &context->window->probes) {
		lost_ms = MAX(lost_ms, outage_ms(context, probe));
		if (skip_reason(context, probe))
			continue;
		count++;
		if (probe->node && !probed_machine(context, probe)->target.address) {
			findings_add(&findings, UNKNOWN, "%s: no address of %s is known", probe->name,
			             probe->node);
			continue;
		}

		const struct samples *samples =
			findings_need(&findings, context, SOURCE_PROBE, probe->name, UNKNOWN)
				? samples_of(context, probe)
				: NULL;

		if (samples) {
			slowest_ms = MAX(slowest_ms, samples->latency_ms);
			check_probe(&findings, context, probe, samples);
		}
	}
	if (!count)
		return because(why, SKIPPED,
		               context->window->probes.len ? "none applies at this step"
		                                           : "the window names no probes");
	return findings_end(&findings, MET, "%d up, within %lld ms; %s outage", count, (long long)slowest_ms,
	                    lost_ms ? units_duration(lost_ms).text : "no");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	EACH (probe, &context->window->probes) {
		const struct machine *machine = probed_machine(context, probe);

		if (skip_reason(context, probe) || (machine && !machine->target.address))
			continue;

		struct subscription *subscription = subscribe(subscriber, SOURCE_PROBE, probe->name);

		subscription->target.address =
			pool_str(&subscriber->subscriptions->pool, machine ? machine->target.address : NULL);
	}
}

const struct gate gate_probes = {
	.name = "probes",
	.help = "Each of the window's representative services answers.",
	.advice = "Check the ingress and the load balancer in front of that service. If the drain took its "
		  "last ingress pod, roll back.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
	.subscribe = subscribe_sources,
};
