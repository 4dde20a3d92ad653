#include "base/str.h"
#include "core/cluster/reboot.h"
#include "core/facts/identifiers.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

/* A guest never sees all the memory that it was given. */
static bool
is_about(int64_t have, int64_t planned)
{
	return llabs(have - planned) <= planned / 8;
}

static void
expect_text(struct findings *findings, const char *what, const char *have, const char *planned)
{
	if (planned && !release_fits(have, planned))
		findings_add(findings, BROKEN, "%s is %s, not %s", what, str_or(have, "missing"), planned);
}

static void
expect_all(struct findings *findings, const char *what, const struct names *have, const struct names *planned)
{
	EACH (item, planned) {
		if (!names_has(have, *item))
			findings_add(findings, BROKEN, "%s %s is missing", what, *item);
	}
}

static void
check_plan(struct findings *findings, const struct machine *machine, const struct host *host)
{
	const struct machine_spec *spec = machine->target.spec;

	if (!host_names_match(host->hostname, spec->name))
		findings_add(findings, BROKEN, "hostname is %s, not %s", str_or(host->hostname, "missing"),
		             spec->name);
	if (spec->ip && !names_has(&host->addresses, spec->ip))
		findings_add(findings, BROKEN, "address %s is missing", spec->ip);
	expect_text(findings, "OS", host->os, spec->os);
	expect_text(findings, "kernel", host->kernel, spec->kernel);
	expect_text(findings, "gateway", host->gateway, spec->gateway);
	if (spec->version && host->version && !release_fits(host->version, spec->version))
		findings_add(findings, BROKEN, "%s is %s, not %s",
		             machine->progress->replacement->distro->title, host->version, spec->version);
	expect_all(findings, "resolver", &host->resolvers, &spec->resolvers);
	expect_all(findings, "mount", &host->mounts, &spec->mounts);
	if (spec->cpus && host->cpus != spec->cpus)
		findings_add(findings, BROKEN, "%d CPU%s, not %d", host->cpus, str_plural(host->cpus),
		             spec->cpus);
	if (spec->memory_bytes && !is_about(host->memory_bytes, spec->memory_bytes))
		findings_add(findings, BROKEN, "memory is %s, not %s", units_bytes(host->memory_bytes).text,
		             units_bytes(spec->memory_bytes).text);
}

static bool
is_data_mount(const char *path)
{
	return !str_starts(path, "/var/lib/kubelet/") && !str_starts(path, "/run/") &&
	       !str_starts(path, "/snap/") && !str_starts(path, "/boot");
}

/* Where the window says nothing, the old host is the best guess at what was meant. */
static void
compare_with_old(struct findings *findings, const struct machine_spec *spec, const struct host *host,
                 const struct host *old)
{
	if (!spec->cpus && host->cpus != old->cpus)
		findings_add(findings, DOUBTFUL, "%d CPU%s; the old host has %d", host->cpus,
		             str_plural(host->cpus), old->cpus);
	if (!spec->memory_bytes && !is_about(host->memory_bytes, old->memory_bytes))
		findings_add(findings, DOUBTFUL, "memory is %s; the old host has %s",
		             units_bytes(host->memory_bytes).text, units_bytes(old->memory_bytes).text);
	EACH (mount, &old->mounts) {
		if (!spec->mounts.len && is_data_mount(*mount) && !names_has(&host->mounts, *mount))
			findings_add(findings, DOUBTFUL, "mount %s is only on the old host", *mount);
	}
	if (old->gateway && !host->gateway)
		findings_add(findings, DOUBTFUL, "no default route; the old host has one");
	if (old->resolvers.len && !host->resolvers.len)
		findings_add(findings, DOUBTFUL, "no resolver; the old host has one");
}

/* A clock that the hypervisor keeps, as VMware Tools does, is right although no time service says so. */
static void
check_clock(struct findings *findings, const struct context *context, const struct machine *machine,
            const struct host *host)
{
	enum verdict verdict = machine_awaits_join(machine) ? UNMET : DOUBTFUL;
	const char *reference = "pitwall";
	int64_t apart_ms = llabs(host->clock_ahead_ms);
	bool compared = false;

	EACH (server, &context->servers) {
		const struct host *peer = machine_fact(context, server, SOURCE_HOST);

		if (!peer || peer == host || !peer->has_clock)
			continue;
		if (!compared || llabs(host->clock_ahead_ms - peer->clock_ahead_ms) < apart_ms) {
			apart_ms = llabs(host->clock_ahead_ms - peer->clock_ahead_ms);
			reference = server->target.name;
		}
		compared = true;
	}
	if (host->has_clock && apart_ms > SECONDS(2))
		findings_add(findings, verdict,
		             "clock is not synchronised, and %s off %s's: set up a time service",
		             units_duration(apart_ms).text, reference);
	else if (!host->has_clock && host->time_synced == ANSWER_NO)
		findings_add(findings, verdict, "clock is not synchronised");
	else if (!host->has_clock)
		findings_add(findings, DOUBTFUL, "clock has no time service to ask");
}

static void
check_boot(struct findings *findings, const struct context *context, const struct machine *machine,
           const struct host *host)
{
	const struct service *unit = &host->service;
	bool ahead = machine_awaits_join(machine);

	if (!host->sudo)
		findings_add(findings, BROKEN, "sudo needs a password, or is refused");
	if (host->cloud_init_fresh)
		findings_add(findings, BROKEN, "cloud-init ran afresh on this boot");
	if (str_eq(host->cloud_init, "error"))
		findings_add(findings, DOUBTFUL, "cloud-init ended in an error");
	if (!host->version && !context->variant)
		findings_add(findings, BROKEN, "%s is not installed", context->distro->title);
	if (ahead && (unit->enabled || str_eq(unit->state, "active") || str_eq(unit->state, "activating")))
		findings_add(findings, BROKEN, "%s is %s before its join",
		             str_or(unit->name, context->distro->title),
		             unit->enabled ? "enabled" : "running");
	if (ahead && host->version && unit->missing && !context->variant)
		findings_add(findings, BROKEN, "%s.service is missing: install the package for this role",
		             unit->name);
	if (host->time_synced != ANSWER_YES)
		check_clock(findings, context, machine, host);
}

/* These tell one machine from another, as far as each is known. */
struct identifiers {
	const char *machine_id, *uuid;
	struct names macs;
};

static struct identifiers
identifiers_of(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	struct identifiers identifiers = { machine->state->identity.machine_id };

	if (host)
		identifiers = (struct identifiers){ host->machine_id, host->uuid, host->macs };
	if (power)
		identifiers.uuid = str_or(power->bios_uuid, identifiers.uuid);
	if (power && power->macs.len)
		identifiers.macs = power->macs;
	return identifiers;
}

static void
check_distinct(struct findings *findings, const struct identifiers *own, const struct identifiers *other,
               const char *name)
{
	if (!str_empty(own->machine_id) && str_eq(own->machine_id, other->machine_id))
		findings_add(findings, BROKEN, "machine-id is also %s's", name);
	if (uuid_equals(own->uuid, other->uuid))
		findings_add(findings, BROKEN, "UUID is also %s's", name);
	EACH (mac, &own->macs) {
		/* Calico gives all of its interfaces one address. */
		if (str_eq(*mac, "ee:ee:ee:ee:ee:ee") || str_eq(*mac, "00:00:00:00:00:00"))
			continue;
		EACH (theirs, &other->macs) {
			if (str_eq_nocase(*mac, *theirs))
				findings_add(findings, BROKEN, "MAC %s is also %s's", *mac, name);
		}
	}
}

static void
check_unique(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_taken_over(context, machine);
	const char *address = machine->target.address;
	struct identifiers own = identifiers_of(context, machine);

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		/* Whose a Node with its own name is, node-identity decides. */
		if (str_eq(node->meta.name, machine->target.name) && !(old && node == old->node))
			continue;
		check_distinct(findings, &own, &(struct identifiers){ node->machine_id, node->system_uuid },
		               node->meta.name);
		if (names_has(&node->addresses, address) && !(old && node == old->node))
			findings_add(findings, BROKEN, "address %s is also %s's", address, node->meta.name);
	}
	EACH_WINDOW_MACHINE (other, context) {
		bool yields =
			other == old || (machine_is_old(other) && other->state->expect.power == EXPECT_NO);
		struct identifiers identifiers = identifiers_of(context, other);

		if (machine_equals(other, machine))
			continue;
		if (other->node)
			identifiers.machine_id = identifiers.uuid = NULL;
		if (yields)
			identifiers.macs.len = 0;
		check_distinct(findings, &own, &identifiers, other->target.name);
		if (!yields && !other->node && str_eq(address, other->target.address))
			findings_add(findings, BROKEN, "address %s is also %s's", address,
			             other->target.name);
	}
}

static void
check_pins(struct findings *findings, const struct machine *machine, const struct host *host)
{
	const struct identity *pinned = &machine->state->identity;
	const char *machine_id = str_or(pinned->machine_id, machine->node ? machine->node->machine_id : NULL);

	if (pinned->host_key && host->host_key && !str_eq(pinned->host_key, host->host_key))
		findings_add(findings, BROKEN, "host key has changed");
	if (!str_empty(machine_id) && host->machine_id && !str_eq(machine_id, host->machine_id))
		findings_add(findings, BROKEN, "machine-id is %.8s, not %.8s: another machine answers",
		             host->machine_id, machine_id);
}

static enum verdict
check_new(const struct context *context, const struct machine *machine, struct reason *why)
{
	enum expect powered = machine->state->expect.power;
	struct findings findings = { why };

	if (powered == EXPECT_EITHER)
		return because(why, MET, "a change of power is under way");

	const struct power *power =
		machine_has_power(machine) ? machine_need_power(&findings, context, machine) : NULL;

	if (power && power->is_template)
		findings_add(&findings, BROKEN, "VM %s is a template",
		             str_or(machine->target.spec->vm, machine->target.name));
	if (powered == EXPECT_NO) {
		/* Were it a live node's VM, a rollback would power that node off. */
		EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
			if (power && node != machine->node &&
			    uuid_equals(power->bios_uuid, node->system_uuid))
				findings_add(&findings, BROKEN, "its %s is node %s",
				             machine->target.spec->vm ? "VM" : "machine", node->meta.name);
		}
		return machine->state->expect.node == EXPECT_NO ? findings_end(&findings, SKIPPED, "parked")
		                                                : findings_end(&findings, MET, "powered off");
	}
	if (power && power->on == ANSWER_NO)
		findings_add(&findings, UNMET, "powered off, and not by this window");
	if (!machine_uses_ssh(machine))
		return findings_end(&findings, SKIPPED, "this runbook reads no host");

	const struct host *host = machine_need_host(&findings, context, machine);

	/* Until cloud-init is done, the name and the address may still change. */
	if (host && str_eq(host->cloud_init, "running"))
		findings_add(&findings, UNMET, "cloud-init is still running");
	if (!host || str_eq(host->cloud_init, "running"))
		return findings_end(&findings, UNKNOWN, "the host was not read");

	const struct machine *old = machine_predecessor(context, machine);
	const struct host *old_host = old ? feed_one(machine_feed(context, old, SOURCE_HOST)) : NULL;

	if (power && power->bios_uuid && host->uuid && !uuid_equals(power->bios_uuid, host->uuid))
		findings_add(&findings, BROKEN, "the guest's UUID is not its VM's: another machine answers");
	if (str_empty(host->machine_id))
		findings_add(&findings, BROKEN, "machine-id is missing");
	check_pins(&findings, machine, host);
	check_plan(&findings, machine, host);
	check_boot(&findings, context, machine, host);
	if (findings_need(&findings, context, SOURCE_NODES, NULL, UNKNOWN))
		check_unique(&findings, context, machine);
	if (old_host)
		compare_with_old(&findings, machine->target.spec, host, old_host);
	return findings_end(&findings, MET, "%s  %s", str_or(host->os, host->hostname),
	                    str_or(host->version, ""));
}

/* A window that names the wrong VM would drain one node and power off another. */
static void
check_old_vm(struct findings *findings, const struct machine *machine, const struct power *power,
             const struct host *host)
{
	const char *vm = str_or(machine->target.spec->vm, "its machine"), *address = machine->target.address;
	const char *uuid =
		str_or(machine->node ? machine->node->system_uuid : NULL, host ? host->uuid : NULL);

	if (uuid && power->bios_uuid) {
		if (!uuid_equals(uuid, power->bios_uuid))
			findings_add(findings, BROKEN, "%s is not this node: their UUIDs differ", vm);
	} else if (address && power->addresses.len) {
		if (!names_has(&power->addresses, address))
			findings_add(findings, BROKEN, "%s is not this node: it lacks %s", vm, address);
	} else if (machine->target.spec->power == POWER_VSPHERE) {
		findings_add(findings,
		             machine_is_dead(machine) || power->on == ANSWER_NO ? DOUBTFUL : UNKNOWN,
		             "%s shows no UUID or address of this node", vm);
	}
}

static enum verdict
check_old(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct expectation *expect = &machine->state->expect;
	bool up = expect->power == EXPECT_YES && !machine_is_dead(machine) && !machine_is_rebooting(machine);
	struct findings findings = { why };

	if (!machine_uses_ssh(machine) && !machine_has_power(machine))
		return because(why, SKIPPED, "no host or VM is named");
	if (expect->power == EXPECT_NO && expect->node == EXPECT_NO)
		return because(why, MET, "retired");

	const struct host *host =
		up && machine_uses_ssh(machine) ? machine_need_host(&findings, context, machine) : NULL;
	const struct power *power =
		machine_has_power(machine) ? machine_need_power(&findings, context, machine) : NULL;

	if (host)
		check_pins(&findings, machine, host);
	/* Once this window has changed its power, the pinned UUID vouches for the VM. */
	if (power && !(machine->state->power_touched && machine->target.uuid) &&
	    findings_need(&findings, context, SOURCE_NODES, NULL, UNKNOWN))
		check_old_vm(&findings, machine, power, host);
	if (host)
		return findings_end(&findings, MET, "%s  %s", str_or(host->os, machine->target.name),
		                    str_or(host->version, ""));
	return findings_end(&findings, MET, "%s",
	                    str_or(machine_skip_reason(machine), "its machine is this node"));
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	return machine_is_new(machine) ? check_new(context, machine, why) : check_old(context, machine, why);
}

const struct gate gate_host_identity = {
	.name = "host-identity",
	.help = "The machine is the one that the window describes, and no clone of another.",
	.advice = "If the window is wrong, correct it and use :reload. If the machine is wrong, roll back "
		  "and fix it. A clone needs a new `/etc/machine-id`.",
	.pane = PANE_IDENTITY,
	.scope = ON_OLD | ON_NEW,
	.timeout_ms = MINUTES(5),
	.unwaivable = true,
	.check = check,

};
