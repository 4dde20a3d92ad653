#include "base/str.h"
#include "core/cluster/pod_health.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

#define VSPHERE_DRIVER "csi.vsphere.vmware.com"

static const char *
prefix(const struct context *context, const struct machine *machine)
{
	return pool_printf(context->pool, "csi/%s/", machine->target.name);
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		struct names drivers =
			node_csi_drivers(context, machine_is_old(machine) ? machine->node : NULL);

		EACH (driver, &drivers)
			pairs_add(context->pool, notes,
			          pool_printf(context->pool, "%s%s", prefix(context, machine), *driver),
			          "registered");
	}
}

/* Those that it has, and those that it had when the window began. */
static struct names
drivers_of_old(const struct context *context, const struct machine *old)
{
	struct names live = node_csi_drivers(context, old->node), drivers = names_copy(context->pool, &live);
	const char *start = prefix(context, old);

	EACH (note, &context->run->baseline) {
		if (str_starts(note->key, start) && !names_has(&drivers, note->key + strlen(start)))
			names_add(context->pool, &drivers, note->key + strlen(start));
	}
	return drivers;
}

struct driver_share {
	const char *driver;
	int nodes;
};

/* This counts the drivers of the Ready nodes with one set of roles. */
struct driver_count {
	unsigned roles;
	int nodes;
	LIST(struct driver_share) shares;
	struct driver_count *next;
};

static bool
is_counted(const struct context *context, const struct node *node, unsigned roles)
{
	return node && node->ready == ANSWER_YES && node_roles(context, node) == roles;
}

static const struct driver_count *
count_drivers(const struct context *context, unsigned roles)
{
	struct driver_count *count = context->memo->drivers;

	while (count && count->roles != roles)
		count = count->next;
	if (count)
		return count;
	count = pool_alloc(context->pool, sizeof(*count));
	*count = (struct driver_count){ roles, .next = context->memo->drivers };
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (!is_counted(context, node, roles))
			continue;

		struct names drivers = node_csi_drivers(context, node);

		count->nodes++;
		EACH (driver, &drivers) {
			size_t at = 0;

			while (at < count->shares.len && !str_eq(count->shares.at[at].driver, *driver))
				at++;
			if (at == count->shares.len)
				list_add(context->pool, &count->shares)->driver = *driver;
			count->shares.at[at].nodes++;
		}
	}
	return context->memo->drivers = count;
}

/* Those that most other Ready nodes with its roles have: a driver of one special pool is not for all. */
static struct names
drivers_of_peers(const struct context *context, const struct machine *machine)
{
	const struct driver_count *count = count_drivers(context, machine->target.roles);
	bool counted = is_counted(context, machine->node, machine->target.roles);
	struct names own = node_csi_drivers(context, counted ? machine->node : NULL), common = { 0 };

	EACH (share, &count->shares) {
		if (2 * (share->nodes - names_has(&own, share->driver)) > count->nodes - counted)
			names_add(context->pool, &common, share->driver);
	}
	return common;
}

/* The setting can be changed only while the VM is off, so it is worth knowing before the power-on. */
static void
check_disk_uuids(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct power *power = machine_need_power(findings, context, machine);

	if (power && power->disk_uuids != ANSWER_YES)
		findings_add(findings, power->disk_uuids == ANSWER_NO ? BROKEN : DOUBTFUL,
		             "disk.EnableUUID is not set, and vSphere volumes need it");
}

/* Nothing says which pod registers a driver, so only one that is named like a CSI plugin is put in the
 * reason. */
static void
add_missing(struct findings *findings, const struct context *context, const struct machine *machine,
            const char *driver)
{
	const struct pod *pod = node_troubled_daemon(context, machine->node, "csi");
	const char *plugin =
		pod && strstr(pod->meta.name, "csi")
			? pool_printf(context->pool, "; %s %s", pod->fact.key,
	                              pod->ready ? "keeps restarting" : str_or(pod->trouble, "is not ready"))
			: "";

	if (!findings_add(findings, machine_fault(machine, UNMET), "driver %s is not registered%s", driver,
	                  plugin))
		return;
	findings->why->since_ms = machine_grace_ms(context, machine);
	findings->why->pod = pod ? pod->fact.key : NULL;
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct names have = node_csi_drivers(context, machine->node);
	const struct machine *old = machine_is_old(machine) ? machine : machine_predecessor(context, machine);
	bool known = old && (old->node || old->state->identity.node_uid);
	struct names wanted = known ? drivers_of_old(context, old) : drivers_of_peers(context, machine);
	struct findings findings = { why };

	if (machine->side == SIDE_NEW && machine->target.spec->power == POWER_VSPHERE &&
	    machine->state->expect.power != EXPECT_EITHER && names_has(&wanted, VSPHERE_DRIVER))
		check_disk_uuids(&findings, context, machine);
	if (machine_skip_reason(machine))
		return findings_end(&findings, SKIPPED, "%s", machine_skip_reason(machine));
	EACH (driver, &wanted) {
		if (!names_has(&have, *driver))
			add_missing(&findings, context, machine, *driver);
	}
	if (have.len > 1)
		return findings_end(&findings, MET, "%zu drivers", have.len);
	return have.len ? findings_end(&findings, MET, "%s", have.at[0])
	                : findings_end(&findings, SKIPPED, "no driver in use");
}

const struct gate gate_csi = {
	.name = "csi",
	.help = "The node serves every CSI driver of the old one, or of its peers.",
	.advice = "Read the log of the driver's pod on that node, and fix it. For vSphere, set "
		  "`disk.EnableUUID=TRUE` while the VM is off.",
	.pane = PANE_STORAGE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES) | NEEDS(CSI_NODES),
	/* A driver registers from a DaemonSet's pod, so this waits as long as `daemonsets`. */
	.timeout_ms = MINUTES(5),
	.check = check,
	.baseline = baseline,
};
