/* Whether the source of truth has caught up. Writing it is Terraform's work. */
#include "base/str.h"
#include "core/facts/resource.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static bool
is_looked_up(const struct context *context, const struct machine *machine)
{
	if (machine_is_old(machine))
		return machine->state->expect.node == EXPECT_NO;
	return machine->progress == context->progress || machine->progress->state == PROGRESS_FINISHED;
}

/* NetBox knows a VM by the name that vSphere gives it, and a machine with a BMC as a device. */
static const char *
subject_of(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	return pool_printf(context->pool, "%s/%s",
	                   spec->power == POWER_REDFISH ? "dcim/devices" : "virtualization/virtual-machines",
	                   spec->vm ? basename(spec->vm) : spec->name);
}

static bool
is_awaited(const struct context *context)
{
	const struct replacement *replacement = context->replacement;

	if (context->progress->state != PROGRESS_OPEN || context->progress->step >= replacement->steps.len)
		return false;
	EACH (gate, &replacement->steps.at[context->progress->step].gates) {
		if (*gate == &gate_netbox)
			return true;
	}
	return false;
}

/* In a takeover, one record may pass from the old machine to the new. */
static bool
passes_on(const struct context *context, const struct machine *old)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine_taken_over(context, machine) == old &&
		    str_eq(subject_of(context, machine), subject_of(context, old)))
			return true;
	}
	return false;
}

static void
compare(struct findings *findings, const struct context *context, const struct machine *machine,
        const struct feed *feed)
{
	enum verdict fault = is_awaited(context) ? UNMET : DOUBTFUL;
	const char *name = basename(feed->subject), *planned = machine->target.spec->ip;
	struct facts records = feed_all(feed);
	const struct resource *record = records.len ? (const struct resource *)records.at[0] : NULL;
	const char *status = record ? resource_text(record, "status") : NULL;
	bool in_use = str_eq(status, "active");

	if (records.len > 1) {
		findings_add(findings, fault, "%zu records are named %s: give netbox.cluster-id", records.len,
		             name);
	} else if (machine_is_old(machine)) {
		if (in_use && !passes_on(context, machine))
			findings_add(findings, fault, "retired %s is still active", name);
	} else if (!record) {
		findings_add(findings, fault, "%s is not recorded", name);
	} else {
		const char *ip = resource_text(record, planned && strchr(planned, ':') ? "ip6" : "ip4");

		if (planned && !str_eq(ip, planned))
			findings_add(findings, fault, "%s has the primary IP %s, not %s", name,
			             str_or(ip, "none"), planned);
		else if (!in_use && machine_serves(machine))
			findings_add(findings, fault, "%s serves, but is recorded as %s", name, status);
	}
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	struct findings findings = { why };
	size_t count = 0;

	if (!context->window->netbox.url)
		return because(why, SKIPPED, "the window gives no netbox.url");
	EACH_WINDOW_MACHINE (machine, context) {
		if (!is_looked_up(context, machine))
			continue;

		const struct feed *feed = findings_need(&findings, context, SOURCE_NETBOX,
		                                        subject_of(context, machine), UNKNOWN);

		count++;
		if (feed)
			compare(&findings, context, machine, feed);
	}
	if (!count)
		return because(why, SKIPPED, "no machine comes or has gone");
	return findings_end(&findings, MET, "%zu machine%s as recorded", count, str_plural(count));
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (context->window->netbox.url && is_looked_up(context, machine))
			subscribe(subscriber, SOURCE_NETBOX, subject_of(context, machine))->every_ms =
				SECONDS(15);
	}
}

const struct gate gate_netbox = {
	.name = "netbox",
	.help = "NetBox records each new machine with its IP, and no retired one as active.",
	.advice = "Apply the Terraform change that records or retires the machine.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(15),
	.check = check,
	.subscribe = subscribe_sources,
};
