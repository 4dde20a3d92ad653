/* Whether the source of truth has caught up. Writing it is Terraform's work. */
#include "base/str.h"
#include "core/gates/resources.h"

static bool
is_looked_up(const struct scene *scene, const struct party *party)
{
	if (party_is_old(party))
		return party->state->expect.node == EXPECT_NO;
	return party->progress == scene->progress || party->progress->course == COURSE_FINISHED;
}

/* NetBox knows a VM by the name that vSphere gives it, and a machine with a BMC as a device. */
static const char *
subject_of(const struct scene *scene, const struct party *party)
{
	const struct machine *spec = party->target.spec;

	return pool_printf(scene->pool, "%s/%s",
	                   spec->power == POWER_REDFISH ? "dcim/devices" : "virtualization/virtual-machines",
	                   spec->vm ? basename(spec->vm) : spec->name);
}

static bool
is_awaited(const struct scene *scene)
{
	const struct replacement *replacement = scene->replacement;

	if (scene->progress->course != COURSE_OPEN || scene->progress->step >= replacement->steps.len)
		return false;
	EACH (gate, &replacement->steps.at[scene->progress->step].gates) {
		if (*gate == &gate_netbox)
			return true;
	}
	return false;
}

/* In a takeover, one record may pass from the old machine to the new. */
static bool
passes_on(const struct scene *scene, const struct party *old)
{
	EACH (party, &scene->machines) {
		if (party_taken_over(scene, party) == old &&
		    str_eq(subject_of(scene, party), subject_of(scene, old)))
			return true;
	}
	return false;
}

static void
compare(struct tally *tally, const struct scene *scene, const struct party *party, const struct feed *feed)
{
	enum verdict fault = is_awaited(scene) ? UNMET : DOUBTFUL;
	const char *name = basename(feed->subject), *planned = party->target.spec->ip;
	struct facts records = feed_all(feed);
	const struct resource *record = records.len ? (const struct resource *)records.at[0] : NULL;
	const char *status = record ? resource_text(record, "status") : NULL;
	bool in_use = str_eq(status, "active");

	if (records.len > 1) {
		tally_add(tally, fault, "%zu records are named %s: give netbox.cluster-id", records.len,
		          name);
	} else if (party_is_old(party)) {
		if (in_use && !passes_on(scene, party))
			tally_add(tally, fault, "retired %s is still active", name);
	} else if (!record) {
		tally_add(tally, fault, "%s is not recorded", name);
	} else {
		const char *ip = resource_text(record, planned && strchr(planned, ':') ? "ip6" : "ip4");

		if (planned && !str_eq(ip, planned))
			tally_add(tally, fault, "%s has the primary IP %s, not %s", name, str_or(ip, "none"),
			          planned);
		else if (!in_use && party_serves(party))
			tally_add(tally, fault, "%s serves, but is recorded as %s", name, status);
	}
}

static enum verdict
check(const struct scene *scene, const struct party *unused, struct reason *why)
{
	struct tally tally = { why };
	size_t count = 0;

	if (!scene->window->netbox.url)
		return because(why, SKIPPED, "the window gives no netbox.url");
	EACH (party, &scene->machines) {
		if (!is_looked_up(scene, party))
			continue;

		const struct feed *feed =
			tally_need(&tally, scene, SOURCE_NETBOX, subject_of(scene, party), UNKNOWN);

		count++;
		if (feed)
			compare(&tally, scene, party, feed);
	}
	if (!count)
		return because(why, SKIPPED, "no machine comes or has gone");
	return tally_end(&tally, MET, "%zu machine%s as recorded", count, str_plural(count));
}

static void
wants(const struct scene *scene, struct wanter *wanter)
{
	EACH (party, &scene->machines) {
		if (scene->window->netbox.url && is_looked_up(scene, party))
			wanter_add(wanter, SOURCE_NETBOX, subject_of(scene, party))->every_ms = SECONDS(15);
	}
}

const struct gate gate_netbox = {
	.name = "netbox",
	.help = "NetBox records each new machine with its IP, and no retired one as active.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(15),
	.check = check,
	.wants = wants,
};
