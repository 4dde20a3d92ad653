#include <ctype.h>
#include <strings.h>

#include "base/str.h"
#include "core/gates/parties.h"
#include "core/join.h"
#include "core/labels.h"
#include "core/talos/plan.h"

/* "Ubuntu 24.04" fits "Ubuntu 24.04.1 LTS", but "6.1" does not fit "6.12". */
static bool
fits(const char *have, const char *planned)
{
	size_t len = strlen(planned);

	return have && strncasecmp(have, planned, len) == 0 &&
	       !(len && isdigit((unsigned char)planned[len - 1]) && isdigit((unsigned char)have[len]));
}

/* A guest never sees all the memory that it was given. */
static bool
about(int64_t have, int64_t planned)
{
	return llabs(have - planned) <= planned / 8;
}

static const char *
without_v(const char *version)
{
	return version + str_starts(version, "v");
}

static void
expect_text(struct tally *tally, const char *what, const char *have, const char *planned)
{
	if (planned && !fits(have, planned))
		tally_add(tally, BROKEN, "%s is %s, not %s", what, str_or(have, "missing"), planned);
}

static void
expect_all(struct tally *tally, const char *what, const struct names *have, const struct names *planned)
{
	EACH (item, planned) {
		if (!names_has(have, *item))
			tally_add(tally, BROKEN, "%s %s is missing", what, *item);
	}
}

static void
check_plan(struct tally *tally, const struct party *party, const struct host *host)
{
	const struct machine *spec = party->target.spec;

	if (!host_names_match(host->hostname, spec->name))
		tally_add(tally, BROKEN, "hostname is %s, not %s", str_or(host->hostname, "missing"),
		          spec->name);
	if (spec->ip && !names_has(&host->addresses, spec->ip))
		tally_add(tally, BROKEN, "address %s is missing", spec->ip);
	expect_text(tally, "OS", host->os, spec->os);
	expect_text(tally, "kernel", host->kernel, spec->kernel);
	expect_text(tally, "gateway", host->gateway, spec->gateway);
	if (spec->version && host->version && !fits(without_v(host->version), without_v(spec->version)))
		tally_add(tally, BROKEN, "RKE2 is %s, not %s", host->version, spec->version);
	expect_all(tally, "resolver", &host->resolvers, &spec->resolvers);
	expect_all(tally, "mount", &host->mounts, &spec->mounts);
	if (spec->cpus && host->cpus != spec->cpus)
		tally_add(tally, BROKEN, "%d CPU%s, not %d", host->cpus, str_plural(host->cpus), spec->cpus);
	if (spec->memory_bytes && !about(host->memory_bytes, spec->memory_bytes))
		tally_add(tally, BROKEN, "memory is %s, not %s", units_bytes(host->memory_bytes).text,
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
check_likeness(struct tally *tally, const struct machine *spec, const struct host *host,
               const struct host *old)
{
	if (!spec->cpus && host->cpus != old->cpus)
		tally_add(tally, DOUBTFUL, "%d CPU%s; the old host has %d", host->cpus,
		          str_plural(host->cpus), old->cpus);
	if (!spec->memory_bytes && !about(host->memory_bytes, old->memory_bytes))
		tally_add(tally, DOUBTFUL, "memory is %s; the old host has %s",
		          units_bytes(host->memory_bytes).text, units_bytes(old->memory_bytes).text);
	EACH (mount, &old->mounts) {
		if (!spec->mounts.len && is_data_mount(*mount) && !names_has(&host->mounts, *mount))
			tally_add(tally, DOUBTFUL, "mount %s is only on the old host", *mount);
	}
	if (old->gateway && !host->gateway)
		tally_add(tally, DOUBTFUL, "no default route; the old host has one");
	if (old->resolvers.len && !host->resolvers.len)
		tally_add(tally, DOUBTFUL, "no resolver; the old host has one");
}

static void
check_boot(struct tally *tally, const struct scene *scene, const struct party *party, const struct host *host)
{
	const struct service *unit = &host->service;
	bool ahead = party_awaits_join(party);

	if (!host->sudo)
		tally_add(tally, BROKEN, "sudo needs a password, or is refused");
	if (host->cloud_init_fresh)
		tally_add(tally, BROKEN, "cloud-init ran afresh on this boot");
	if (str_eq(host->cloud_init, "error"))
		tally_add(tally, DOUBTFUL, "cloud-init ended in an error");
	if (!host->version && !join_is_by_rancher(scene))
		tally_add(tally, BROKEN, "RKE2 is not installed");
	if (ahead && (unit->enabled || str_eq(unit->state, "active") || str_eq(unit->state, "activating")))
		tally_add(tally, BROKEN, "%s is %s before its join", str_or(unit->name, "RKE2"),
		          unit->enabled ? "enabled" : "running");
	if (host->time_synced == ANSWER_NO)
		tally_add(tally, ahead ? UNMET : DOUBTFUL, "clock is not synchronised");
	if (host->time_synced == ANSWER_UNKNOWN)
		tally_add(tally, DOUBTFUL, "clock has no time service to ask");
}

/* What tells one machine from another, as far as each is known. */
struct marks {
	const char *machine_id, *uuid;
	struct names macs;
};

static struct marks
marks_of(const struct scene *scene, const struct party *party)
{
	const struct host *host = party_fact(scene, party, SOURCE_HOST);
	const struct power *power = party_fact(scene, party, SOURCE_POWER);
	struct marks marks = { party->state->identity.machine_id };

	if (host)
		marks = (struct marks){ host->machine_id, host->uuid, host->macs };
	if (power)
		marks.uuid = str_or(power->bios_uuid, marks.uuid);
	if (power && power->macs.len)
		marks.macs = power->macs;
	return marks;
}

static void
check_distinct(struct tally *tally, const struct marks *own, const struct marks *other, const char *name)
{
	if (!str_empty(own->machine_id) && str_eq(own->machine_id, other->machine_id))
		tally_add(tally, BROKEN, "machine-id is also %s's", name);
	if (uuid_equals(own->uuid, other->uuid))
		tally_add(tally, BROKEN, "UUID is also %s's", name);
	EACH (mac, &own->macs) {
		/* Calico gives all of its interfaces one address. */
		if (str_eq(*mac, "ee:ee:ee:ee:ee:ee") || str_eq(*mac, "00:00:00:00:00:00"))
			continue;
		EACH (theirs, &other->macs) {
			if (str_eq_nocase(*mac, *theirs))
				tally_add(tally, BROKEN, "MAC %s is also %s's", *mac, name);
		}
	}
}

static void
check_unique(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct party *old = party_taken_over(scene, party);
	const char *address = party->target.address;
	struct marks own = marks_of(scene, party);

	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		/* Whose a Node with its own name is, node-identity decides. */
		if (str_eq(node->meta.name, party->target.name) && !(old && node == old->node))
			continue;
		check_distinct(tally, &own, &(struct marks){ node->machine_id, node->system_uuid },
		               node->meta.name);
		if (names_has(&node->addresses, address) && !(old && node == old->node))
			tally_add(tally, BROKEN, "address %s is also %s's", address, node->meta.name);
	}
	EACH (other, &scene->machines) {
		bool yields =
			other == old || (party_is_old(other) && other->state->expect.power == EXPECT_NO);
		struct marks marks = marks_of(scene, other);

		if (str_eq(other->target.id, party->target.id))
			continue;
		if (other->node)
			marks.machine_id = marks.uuid = NULL;
		if (yields)
			marks.macs.len = 0;
		check_distinct(tally, &own, &marks, other->target.name);
		if (!yields && !other->node && str_eq(address, other->target.address))
			tally_add(tally, BROKEN, "address %s is also %s's", address, other->target.name);
	}
}

static void
check_pins(struct tally *tally, const struct party *party, const struct host *host)
{
	const struct identity *pinned = &party->state->identity;
	const char *machine_id = str_or(pinned->machine_id, party->node ? party->node->machine_id : NULL);

	if (pinned->host_key && host->host_key && !str_eq(pinned->host_key, host->host_key))
		tally_add(tally, BROKEN, "host key has changed");
	if (!str_empty(machine_id) && host->machine_id && !str_eq(machine_id, host->machine_id))
		tally_add(tally, BROKEN, "machine-id is %.8s, not %.8s: another machine answers",
		          host->machine_id, machine_id);
}

static enum verdict
check_new(const struct scene *scene, const struct party *party, struct reason *why)
{
	enum expect powered = party->state->expect.power;
	struct tally tally = { why };

	if (powered == EXPECT_EITHER)
		return because(why, MET, "a change of power is under way");

	const struct power *power = party_has_power(party) ? party_need_power(&tally, scene, party) : NULL;

	if (power && power->is_template)
		tally_add(&tally, BROKEN, "VM %s is a template",
		          str_or(party->target.spec->vm, party->target.name));
	if (powered == EXPECT_NO) {
		/* Were it a live node's VM, a rollback would power that node off. */
		EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
			if (power && node != party->node && uuid_equals(power->bios_uuid, node->system_uuid))
				tally_add(&tally, BROKEN, "its %s is node %s",
				          party->target.spec->vm ? "VM" : "machine", node->meta.name);
		}
		return party->state->expect.node == EXPECT_NO ? tally_end(&tally, SKIPPED, "parked")
		                                              : tally_end(&tally, MET, "powered off");
	}
	if (power && power->on == ANSWER_NO)
		tally_add(&tally, UNMET, "powered off, and not by this window");
	if (!party_has_host(party))
		return tally_end(&tally, SKIPPED, "this runbook reads no host");

	const struct host *host = party_need_host(&tally, scene, party);

	/* Until cloud-init is done, the name and the address may still change. */
	if (host && str_eq(host->cloud_init, "running"))
		tally_add(&tally, UNMET, "cloud-init is still running");
	if (!host || str_eq(host->cloud_init, "running"))
		return tally_end(&tally, UNKNOWN, "the host was not read");

	const struct party *old = party_predecessor(scene, party);
	const struct host *old_host =
		old ? feed_one(store_feed(scene->store, SOURCE_HOST, old->target.id)) : NULL;

	if (power && power->bios_uuid && host->uuid && !uuid_equals(power->bios_uuid, host->uuid))
		tally_add(&tally, BROKEN, "the guest's UUID is not its VM's: another machine answers");
	if (str_empty(host->machine_id))
		tally_add(&tally, BROKEN, "machine-id is missing");
	check_pins(&tally, party, host);
	check_plan(&tally, party, host);
	check_boot(&tally, scene, party, host);
	if (tally_need(&tally, scene, SOURCE_NODES, NULL, UNKNOWN))
		check_unique(&tally, scene, party);
	if (old_host)
		check_likeness(&tally, party->target.spec, host, old_host);
	return tally_end(&tally, MET, "%s  %s", str_or(host->os, host->hostname), str_or(host->version, ""));
}

/* A window that names the wrong VM would drain one node and power off another. */
static void
check_old_vm(struct tally *tally, const struct party *party, const struct power *power,
             const struct host *host)
{
	const char *vm = str_or(party->target.spec->vm, "its machine"), *address = party->target.address;
	const char *uuid = str_or(party->node ? party->node->system_uuid : NULL, host ? host->uuid : NULL);

	if (uuid && power->bios_uuid) {
		if (!uuid_equals(uuid, power->bios_uuid))
			tally_add(tally, BROKEN, "%s is not this node: their UUIDs differ", vm);
	} else if (address && power->addresses.len) {
		if (!names_has(&power->addresses, address))
			tally_add(tally, BROKEN, "%s is not this node: it lacks %s", vm, address);
	} else if (party->target.spec->power == POWER_VSPHERE) {
		tally_add(tally, party_is_dead(party) || power->on == ANSWER_NO ? DOUBTFUL : UNKNOWN,
		          "%s shows no UUID or address of this node", vm);
	}
}

static enum verdict
check_old(const struct scene *scene, const struct party *party, struct reason *why)
{
	const struct expectation *expect = &party->state->expect;
	bool up = expect->power == EXPECT_YES && !party_is_dead(party);
	struct tally tally = { why };

	if (!party_has_host(party) && !party_has_power(party))
		return because(why, SKIPPED, "no host or VM is named");
	if (expect->power == EXPECT_NO && expect->node == EXPECT_NO)
		return because(why, MET, "retired");

	const struct host *host = up && party_has_host(party) ? party_need_host(&tally, scene, party) : NULL;
	const struct power *power = party_has_power(party) ? party_need_power(&tally, scene, party) : NULL;

	if (host)
		check_pins(&tally, party, host);
	/* Once this window has changed its power, the pinned UUID vouches for the VM. */
	if (power && !(party->state->power_touched && party->target.uuid) &&
	    tally_need(&tally, scene, SOURCE_NODES, NULL, UNKNOWN))
		check_old_vm(&tally, party, power, host);
	if (host)
		return tally_end(&tally, MET, "%s  %s", str_or(host->os, party->target.name),
		                 str_or(host->version, ""));
	return tally_end(&tally, MET, "%s", str_or(party_excuse(party), "its machine is this node"));
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	return party_is_new(party) ? check_new(scene, party, why) : check_old(scene, party, why);
}

const struct gate gate_host_identity = {
	.name = "host-identity",
	.help = "The machine is the one that the window describes, and no clone of another.",
	.pane = PANE_IDENTITY,
	.scope = ON_OLD | ON_NEW,
	.timeout_ms = MINUTES(5),
	.vital = true,
	.check = check,
	.on_talos = talos_host_identity,
};
