#include "core/probes.h"

#include "base/str.h"
#include "base/text.h"
#include "core/gates/resources.h"

/* One bad backend among several fails only some requests, so a single answer is no recovery. */
enum {
	RECENT_SAMPLES = 10,
	FLAPPING_FAILURES = 3,
};

static const struct party *
probed_party(const struct scene *scene, const struct window_probe *probe)
{
	if (str_eq(probe->node, "old") || str_eq(probe->node, "new"))
		return str_eq(probe->node, "old") ? scene->old : scene->new;
	return probe->node ? scene_party_named(scene, probe->node) : NULL;
}

/* Why a probe of one node rests, or NULL: nothing is expected of a node that is coming or going. */
static const char *
excuse(const struct scene *scene, const struct window_probe *probe)
{
	const struct party *party = probed_party(scene, probe);
	struct reason why;

	if (!probe->node)
		return NULL;
	if (!party)
		return "there is no such side";
	if (party_excuse(party))
		return party_excuse(party);
	if (party_is_old(party) && party->node && party->node->cordoned)
		return "cordoned";
	/* Its ingress is one of them, and they have a timeout of their own. */
	if (party == scene->new &&
	    (!party_is_ready(party) || gate_check(&gate_daemonsets, scene, party, &why) == UNMET))
		return "its DaemonSets are starting";
	return NULL;
}

static const struct samples *
samples_of(const struct scene *scene, const struct window_probe *probe)
{
	return excuse(scene, probe) ? NULL : feed_one(store_feed(scene->store, SOURCE_PROBE, probe->name));
}

static int64_t
outage_ms(const struct scene *scene, const struct window_probe *probe)
{
	const struct samples *samples = samples_of(scene, probe);
	int64_t ms = samples && samples->down_ms ? scene->now_ms - samples->down_ms : 0;

	EACH (outage, &scene->run->outages)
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
probe_line(const struct scene *scene, const struct window_probe *probe, int samples)
{
	const struct samples *seen = samples_of(scene, probe);
	int64_t lost_ms = outage_ms(scene, probe);
	struct line line = { .tone = !seen ? TONE_DIM : seen->down_ms ? TONE_BAD : TONE_PLAIN };
	int width = 0;

	EACH (other, &scene->window->probes)
		width = MAX(width, (int)strlen(other->name));
	str_set(line.text, "%-*s  ", width, probe->name);
	if (!seen)
		str_append(line.text, "%s", str_or(excuse(scene, probe), "not asked yet"));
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
check_probe(struct tally *tally, const struct scene *scene, const struct window_probe *probe,
            const struct samples *samples)
{
	const struct party *party = probed_party(scene, probe);
	enum verdict verdict = unless_mourning(scene, UNMET);
	int failures = 0, spells = 0;
	bool blamed = false;

	for (const char *mark = latest(samples, RECENT_SAMPLES); *mark; mark++) {
		failures += *mark == SAMPLE_FAILED;
		spells += *mark == SAMPLE_FAILED && mark[1] != SAMPLE_FAILED;
	}
	if (samples->down_ms)
		blamed = tally_add(tally, verdict, "%s down for %s: %s", probe->name,
		                   units_duration(scene->now_ms - samples->down_ms).text, samples->fault);
	else if (failures >= FLAPPING_FAILURES && spells > 1)
		blamed = tally_add(tally, verdict, "%s failed %d of its last %d: %s", probe->name, failures,
		                   RECENT_SAMPLES, samples->fault);
	if (blamed && party)
		tally->why->node = party->target.name;
}

static enum verdict
check(const struct scene *scene, const struct party *unused, struct reason *why)
{
	struct tally tally = { why };
	int64_t slowest_ms = 0, lost_ms = 0;
	int count = 0;

	EACH (probe, &scene->window->probes) {
		lost_ms = MAX(lost_ms, outage_ms(scene, probe));
		if (excuse(scene, probe))
			continue;
		count++;
		if (probe->node && !probed_party(scene, probe)->target.address) {
			tally_add(&tally, UNKNOWN, "%s: no address of %s is known", probe->name, probe->node);
			continue;
		}

		const struct samples *samples = tally_need(&tally, scene, SOURCE_PROBE, probe->name, UNKNOWN)
		                                        ? samples_of(scene, probe)
		                                        : NULL;

		if (samples) {
			slowest_ms = MAX(slowest_ms, samples->latency_ms);
			check_probe(&tally, scene, probe, samples);
		}
	}
	if (!count)
		return because(why, SKIPPED,
		               scene->window->probes.len ? "none applies at this step"
		                                         : "the window names no probes");
	return tally_end(&tally, MET, "%d up, within %lld ms; %s outage", count, (long long)slowest_ms,
	                 lost_ms ? units_duration(lost_ms).text : "no");
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	EACH (probe, &scene->window->probes) {
		const struct party *party = probed_party(scene, probe);

		if (excuse(scene, probe) || (party && !party->target.address))
			continue;

		struct want *want = wanter_add(wanter, SOURCE_PROBE, probe->name);

		want->target.address = pool_str(&wanter->wants->pool, party ? party->target.address : NULL);
	}
}

const struct gate gate_probes = {
	.name = "probes",
	.help = "Each of the window's representative services answers.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
	.wants = wants,
};
