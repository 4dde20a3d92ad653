#include "base/str.h"
#include "base/text.h"
#include "core/drift.h"
#include "core/gates/parties.h"
#include "core/labels.h"
#include "core/wants.h"

/* In the baseline, if a plan had been read by then. */
#define NOTED "terraform"

static const char *
key_of(const struct scene *scene, const struct drift_finding *finding)
{
	return text_clean(pool_printf(scene->pool, NOTED "/%s", finding->key));
}

static const char *
note_of(const struct scene *scene, const struct drift_finding *finding)
{
	return text_clean(pool_printf(scene->pool, "%s: %s -> %s", drift_level_names[finding->level],
	                              str_or(finding->before, "-"), str_or(finding->after, "-")));
}

static struct drift_findings
findings_of(const struct scene *scene, const struct drift *drift)
{
	return drift_against(drift, feed_all(scene_feed(scene, SOURCE_NODES)), scene->pool);
}

static void
baseline(const struct scene *scene, struct pairs *notes)
{
	const struct drift *drift = feed_one(scene_feed(scene, SOURCE_TERRAFORM));

	if (!drift)
		return;

	struct drift_findings findings = findings_of(scene, drift);

	pairs_add(scene->pool, notes, NOTED, drift_level_names[drift_verdict(&findings)]);
	EACH (finding, &findings)
		pairs_set(scene->pool, notes, key_of(scene, finding), note_of(scene, finding));
}

/* The window's machine of that name. A VM's own name counts first: in a takeover, two share the node's. */
static const struct party *
party_of(const struct scene *scene, const char *machine)
{
	EACH (party, &scene->machines) {
		if (party->target.spec->vm && str_eq(basename(party->target.spec->vm), machine))
			return party;
	}
	EACH (party, &scene->machines) {
		if (host_names_match(party->target.name, machine))
			return party;
	}
	return NULL;
}

static bool
is_retired(const struct party *party)
{
	return party && party_is_old(party) &&
	       (party->state->expect.power == EXPECT_NO || party->state->expect.node == EXPECT_NO ||
	        party_is_dead(party));
}

/* What the window itself brings about. */
static bool
is_declared(const struct party *party, const struct drift_finding *finding)
{
	if (!party)
		return false;
	if (str_eq(finding->kind, "power"))
		return party->state->power_touched || party_is_new(party) || is_retired(party);
	return is_retired(party) && (str_eq(finding->kind, "destroy") || str_eq(finding->kind, "vanished"));
}

/* Whether it was not there at the window's start, and nothing in the window explains it. */
static bool
is_news(const struct scene *scene, const struct party *party, const struct drift_finding *finding)
{
	const struct pairs *notes = &scene->run->baseline;

	if (!pairs_get(notes, NOTED) ||
	    str_eq(pairs_get(notes, key_of(scene, finding)), note_of(scene, finding)))
		return false;
	/* A CSI driver attaches and detaches these as pods move. NetBox follows the window's machines. */
	if (str_eq(finding->kind, "unmodelled-disk") || str_eq(finding->kind, "netbox"))
		return false;
	/* A plan that predates a replacement collides with it once it joins; a Node outlasts its retired VM.
	 */
	if (str_eq(finding->kind, "collision") && party && (party_is_new(party) || is_retired(party)))
		return false;
	/* Being switched on or off changes what an apply would do to it, but not what differs. */
	if (party && party->state->power_touched) {
		const char *noted = pairs_get(notes, key_of(scene, finding));

		if (noted && str_eq(strchr(noted, ':'), strchr(note_of(scene, finding), ':')))
			return false;
	}
	return party || finding->level == DRIFT_DO_NOT_APPLY;
}

static void
weigh(struct tally *tally, const struct scene *scene, const struct drift_finding *finding)
{
	const struct party *party = party_of(scene, finding->machine);

	if (is_declared(party, finding))
		return;

	bool news = is_news(scene, party, finding);
	const char *advice = finding->level == DRIFT_DO_NOT_APPLY ? "do not apply" : "review";

	if (tally_add(tally, news ? BROKEN : DOUBTFUL, "%s: %s%s%s: %s", news ? "new drift" : advice,
	              str_or(finding->machine, finding->address), finding->attribute ? " " : "",
	              str_or(finding->attribute, ""), finding->effect))
		tally->why->node = party && party_is_old(party) ? party->target.name : NULL;
}

static enum verdict
check(const struct scene *scene, const struct party *unused, struct reason *why)
{
	if (!scene->window->terraform.plan && !scene->window->terraform.command)
		return because(why, SKIPPED, "the window names no Terraform plan");

	const struct feed *feed = gate_need(scene, SOURCE_TERRAFORM, NULL, why);
	const struct drift *drift = feed ? feed_one(feed) : NULL;

	if (!drift || (drift->births.len && !gate_need(scene, SOURCE_NODES, NULL, why)))
		return UNKNOWN;

	struct drift_findings findings = findings_of(scene, drift);
	struct tally tally = { why };

	EACH (birth, &drift->births) {
		if (is_retired(party_of(scene, birth->machine)))
			tally_add(&tally, DOUBTFUL, "do not apply: it would create and boot the retired %s",
			          birth->machine);
	}
	/* Of equal verdicts the first is the reason. */
	for (enum drift_level level = DRIFT_DO_NOT_APPLY; level > DRIFT_CLEAN; level--) {
		EACH (finding, &findings) {
			if (finding->level == level)
				weigh(&tally, scene, finding);
		}
	}

	const char *state = findings.len ? "holds only this window's changes" : "is clean";

	if (!drift->planned_ms)
		return tally_end(&tally, MET, "the plan %s", state);
	return tally_end(&tally, MET, "the plan of %s ago %s",
	                 units_duration(MAX(scene->now_ms - drift->planned_ms, 0)).text, state);
}

/* A plan takes minutes, so no step waits for a new one. */
static void
wants(const struct scene *scene, struct wanter *wanter)
{
	if (scene->window->terraform.plan || scene->window->terraform.command)
		wanter_add(wanter, SOURCE_TERRAFORM, NULL)->since_ms = 0;
}

const struct gate gate_terraform = {
	.name = "terraform",
	.help = "The Terraform plan shows no drift that is new since the window began.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = DRIFT_RUN_MS + MINUTES(5),
	.check = check,
	.baseline = baseline,
	.wants = wants,
};
