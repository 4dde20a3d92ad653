#include "core/gates/skew.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/reboot.h"
#include "core/facts/identifiers.h"
#include "core/gates/gates.h"
#include "core/gates/versions.h"

/* If a 3.6 member joins members older than this, removed members can reappear. */
static const struct version etcd_bridge = { 3, 5, 26 }, etcd_next = { 3, 6, 0 };

static struct short_text
spell(struct version version)
{
	struct short_text out;

	str_set(out.text, "%d.%d.%d", version.major, version.minor, version.patch);
	return out;
}

static bool
before(struct version a, struct version b)
{
	return units_compare_versions(a, b) < 0;
}

/* A later build of one patch release can bring other charts. A version that is stated may name no build. */
static bool
released_before(struct version a, struct version b)
{
	return before(a, b) || (!before(b, a) && a.build && a.build < b.build);
}

static struct short_text
spell_release(struct version version, struct version other)
{
	struct short_text out = spell(version);

	if (!units_compare_versions(version, other))
		str_append(out.text, " build %d", version.build);
	return out;
}

void
skew_add_server(struct skew *skew, struct version version)
{
	if (!skew->oldest.major || before(version, skew->oldest))
		skew->oldest = version;
	if (!before(version, skew->newest) &&
	    (before(skew->newest, version) || skew->newest.build < version.build))
		skew->newest = version;
}

static bool
counts(const struct machine *machine, const struct machine *joiner)
{
	return !machine_is_dead(machine) && machine->state->expect.power != EXPECT_NO &&
	       !(joiner && machine_equals(machine, joiner));
}

static struct version
oldest_etcd(const struct context *context, const struct machine *joiner)
{
	struct version oldest = { 0 }, version;

	EACH (status, &context->etcd.members) {
		if (status->machine && !counts(status->machine, joiner))
			continue;
		if (!status->report || !status->report->version ||
		    !units_parse_version(status->report->version, &version))
			return (struct version){ 0 };
		if (!oldest.major || before(version, oldest))
			oldest = version;
	}
	return oldest;
}

struct skew
skew_for(const struct context *context, const struct machine *joiner)
{
	const struct distro *distro = context->distro;
	struct skew skew = { .etcd_of = distro->etcd_of, .applies_charts = distro->servers_apply_charts };

	if (joiner && machine_is_new(joiner) && distro->pinned_etcd)
		skew.joiner_etcd = distro->pinned_etcd(context, joiner);
	return skew;
}

struct version
skew_etcd_of(const struct skew *skew, struct version version)
{
	return skew->joiner_etcd.major || !skew->etcd_of ? skew->joiner_etcd : skew->etcd_of(version);
}

struct skew
skew_observe(const struct context *context, const struct machine *joiner)
{
	const struct api *api = feed_one(context_feed(context, SOURCE_API));
	struct skew skew = skew_for(context, joiner);
	struct version version;

	skew.oldest_etcd = oldest_etcd(context, joiner);
	/* /version speaks only for the server that answered. Each server's kubelet tells its own. */
	if (api && api->version && units_parse_version(api->version, &version))
		skew_add_server(&skew, version);
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node_roles(context, node) & ROLE_CONTROL_PLANE &&
		    counts(context_machine_named(context, node->meta.name), joiner) && node->version &&
		    units_parse_version(node->version, &version))
			skew_add_server(&skew, version);
	}
	return skew;
}

enum verdict
skew_check(const struct skew *skew, struct version version, unsigned roles, bool replaces, struct reason *why)
{
	struct short_text own = spell(version), oldest = spell(skew->oldest), newest = spell(skew->newest);
	struct version etcd = skew_etcd_of(skew, version);
	bool serves_api = roles & ROLE_CONTROL_PLANE, joins_etcd = roles & ROLE_ETCD && etcd.major;
	int ahead = version.minor - skew->oldest.minor, behind = skew->newest.minor - version.minor;

	if (!skew->oldest.major)
		return because(why, UNKNOWN, "no API server tells its version");
	if (version.major != skew->oldest.major || (serves_api && ahead > 1))
		return because(why, BROKEN, "v%s skips a minor from API server v%s", own.text, oldest.text);
	if (!serves_api && ahead > 0)
		return because(why, BROKEN, "v%s is ahead of API server v%s", own.text, oldest.text);
	if ((serves_api && ahead < 0) || behind > (serves_api ? 1 : KUBELET_MINORS_BEHIND))
		return because(why, BROKEN, "v%s is too far behind API server v%s", own.text, newest.text);
	if (!replaces && (before(version, skew->oldest) || before(skew->newest, version)))
		return because(why, BROKEN, "v%s is not the cluster's own v%s", own.text, oldest.text);
	if (joins_etcd && before(etcd, etcd_next) && !before(skew->oldest_etcd, etcd_next))
		return because(why, BROKEN, "v%s brings etcd %d.%d, which cannot join members of %s",
		               own.text, etcd.major, etcd.minor, spell(skew->oldest_etcd).text);
	if (joins_etcd && !before(etcd, etcd_next)) {
		if (!skew->oldest_etcd.major)
			return because(why, UNKNOWN, "v%s brings etcd 3.6, and a member's version is unknown",
			               own.text);
		if (before(skew->oldest_etcd, etcd_bridge))
			return because(why, BROKEN,
			               "v%s brings etcd 3.6: every member needs %s first, and one has %s",
			               own.text, spell(etcd_bridge).text, spell(skew->oldest_etcd).text);
	}
	if (serves_api && skew->applies_charts && released_before(version, skew->newest))
		return because(
			why, BROKEN,
			"v%s would take the whole cluster's CNI, DNS and ingress back from v%s: install "
			"that release, or waive version-skew",
			spell_release(version, skew->newest).text, spell_release(skew->newest, version).text);
	if (serves_api && skew->applies_charts && released_before(skew->newest, version))
		return because(
			why, DOUBTFUL,
			"v%s upgrades the whole cluster's CNI, DNS and ingress from v%s as it starts; a "
			"rollback does not undo that",
			spell_release(version, skew->newest).text, spell_release(skew->newest, version).text);
	return because(why, MET, "v%s fits API server v%s", own.text, oldest.text);
}

/* A reboot starts whatever is installed, whether or not the window states a version. */
static enum verdict
check_in_place(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);
	const char *running = machine_running_version(context, machine);
	const char *text = machine->progress->replacement->old.version;
	struct version version;

	if (!replacement_reboots(machine->progress->replacement) || !running || reboot_sent(machine))
		return because(why, SKIPPED, "no reboot is ahead");
	if (host && host->version && context->distro->runs_on(machine->node) &&
	    !release_fits(running, host->version))
		text = host->version;
	if (!text || release_fits(running, text))
		return because(why, SKIPPED, "its version stays");
	if (!units_parse_version(text, &version))
		return because(why, UNKNOWN, "%s is no version", text);

	struct skew skew = skew_observe(context, NULL);

	return skew_check(&skew, version, machine->target.roles, true, why);
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	const char *text = machine->target.spec ? machine->target.spec->version : NULL;
	struct version version;

	if (machine_is_old(machine))
		return check_in_place(context, machine, why);
	if (context->variant)
		return because(why, SKIPPED, "%s picks the version", context->variant->title);
	if (machine->state->expect.power == EXPECT_YES && machine_uses_ssh(machine)) {
		const struct host *host = machine_fact(context, machine, SOURCE_HOST);

		if (!gate_need(context, SOURCE_HOST, machine->target.id.text, why))
			return UNKNOWN;
		text = host ? host->version : NULL;
		if (!text)
			return because(why, UNKNOWN, "%s is not installed", context->distro->title);
	}
	if (!text)
		return because(why, SKIPPED, "the window states no version");
	if (!units_parse_version(text, &version))
		return because(why, UNKNOWN, "%s is no version", text);

	struct skew skew =
		context->window->staging ? versions_skew_ahead(context) : skew_observe(context, machine);

	return skew_check(&skew, version, machine->target.roles, machine_predecessor(context, machine), why);
}

const struct gate gate_version_skew = {
	.name = "version-skew",
	.help = "The version that a node joins or reboots with fits these API servers and etcd members.",
	.advice = "Install a version that fits, or upgrade the servers first.",
	.pane = PANE_IDENTITY,
	.scope = ON_OLD | ON_NEW,
	.sources = NEEDS(API) | NEEDS(NODES),
	.timeout_ms = MINUTES(2),
	.check = check,

};
