/* Talos's rules for the gates that go by what the machine says of itself. */
#include "core/gates/gates.h"
#include "base/ip.h"
#include "base/str.h"
#include "core/cluster/reboot.h"
#include "core/distro/talos/config.h"
#include "core/distro/talos/talos.h"
#include "core/facts/identifiers.h"
#include "core/gates/findings.h"
#include "core/gates/skew.h"

/* The installer decides what is installed, so another boot medium only warns. join-config judges the
 * installer. */
static void
check_schematic(struct findings *findings, const struct talos_setup *setup)
{
	const struct talos_host *talos = setup->host->talos;
	bool declared = setup->machine->target.spec->talos.schematic;
	bool ahead = machine_awaits_join(setup->machine);

	if (!setup->schematics.len ||
	    names_has(&setup->schematics, str_or(talos->schematic, STOCK_SCHEMATIC)))
		return;
	if (ahead && !talos->system_disk)
		findings_add(findings, DOUBTFUL, "has booted schematic %.8s, not %.8s; the installer decides",
		             str_or(talos->schematic, "none"), setup->schematics.at[0]);
	else
		findings_add(findings, BROKEN, "%s schematic %.8s, not %s%.8s",
		             ahead ? "skips the install, and so keeps" : "runs",
		             str_or(talos->schematic, "none"),
		             declared ? "the window's "
		             : ahead  ? "its peers' "
		                      : "",
		             setup->schematics.at[0]);
}

static void
check_installed(struct findings *findings, const struct talos_setup *setup)
{
	const struct host *host = setup->host;
	const char *name = setup->machine->target.name, *address = setup->machine->target.address;
	const char *planned = talos_setting(setup->machine, APPLIED_DISK,
	                                    setup->disk ? talos_disk_id(setup->disk) : APPLIED_UNKNOWN);
	const struct talos_disk *system = talos_system_disk(host->talos);

	if (!host_names_match(host->hostname, name))
		findings_add(findings, BROKEN, "hostname is %s, not %s", str_or(host->hostname, "missing"),
		             name);
	if (!ip_is_among(address, &host->addresses))
		findings_add(findings, BROKEN, "address %s is missing", address);
	if (system && !str_eq(planned, APPLIED_UNKNOWN) && !str_eq(planned, talos_disk_id(system)))
		findings_add(findings, BROKEN, "installed on %s, not on %s", system->path, planned);
	if (setup->gateway && !ip_is_among(setup->gateway, &host->talos->gateways))
		findings_add(findings, DOUBTFUL, "gateway is %s, not %s",
		             str_or(talos_gateway_for(address, &host->talos->gateways), "missing"),
		             setup->gateway);
}

static enum verdict
check_new(struct findings *findings, const struct context *context, const struct machine *machine)
{
	if (!machine_need_host(findings, context, machine) ||
	    (context->window->talos.talconfig &&
	     !findings_need(findings, context, SOURCE_TALCONFIG, machine->target.id.text, UNKNOWN)))
		return findings_end(findings, UNKNOWN, "the machine was not read");

	struct talos_setup setup = talos_setup(context, machine);
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	const struct talos_host *talos = setup.host->talos;
	bool ahead = machine_awaits_join(machine);

	if (!ahead && talos_is_installing(talos))
		return findings_end(findings, UNMET, "has yet to boot from its disk: it is %s", talos->stage);
	if (power && power->bios_uuid && setup.host->uuid && !uuid_equals(power->bios_uuid, setup.host->uuid))
		findings_add(findings, BROKEN,
		             "its UUID is not the one that its %s reports: another machine answers",
		             machine->target.spec->vm ? "VM" : "BMC");
	if (ahead && !str_eq(talos->stage, "maintenance"))
		findings_add(findings, UNMET, "is %s, not in maintenance mode", talos->stage);
	if (ahead && setup.hardware_fault)
		findings_add(findings, setup.needs_disk || setup.needs_mac ? UNMET : BROKEN, "%s",
		             setup.hardware_fault);
	if (setup.secure_boot && talos->secure_boot == ANSWER_NO)
		findings_add(findings, DOUBTFUL, "has booted without secure boot, which its peers use");
	if (setup.host->time_synced == ANSWER_NO)
		findings_add(findings, ahead ? UNMET : DOUBTFUL, "clock is not synchronised");
	check_schematic(findings, &setup);
	if (!ahead)
		check_installed(findings, &setup);
	if (ahead && setup.disk)
		return findings_end(findings, MET,
		                    talos->system_disk ? "maintenance mode; Talos is on %s already"
		                                       : "maintenance mode; installs on %s",
		                    setup.disk->path);
	return findings_end(findings, MET, "%s", setup.host->os);
}

static enum verdict
check_old(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_need_host(findings, context, machine);
	const char *uuid = machine->node ? machine->node->system_uuid : NULL;

	if (host && host->uuid && !str_empty(uuid) && !uuid_equals(host->uuid, uuid))
		findings_add(findings, BROKEN, "another machine answers at %s: its UUID is not the Node's",
		             machine->target.address);
	return findings_end(findings, MET, "%s", host ? host->os : "");
}

/* A machine that a person has booted already is checked before anything is changed. */
static bool
is_expected_to_answer(const struct context *context, const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;
	enum feed_state state = machine_feed(context, machine, SOURCE_HOST)->state;

	if (machine_is_new(machine) && expect->power == EXPECT_NO &&
	    machine_power(context, machine) == ANSWER_YES)
		return state != FEED_FAILED;
	return expect->power == EXPECT_YES && expect->service != EXPECT_EITHER && !machine_is_dead(machine);
}

enum verdict
talos_host_identity(const struct context *context, const struct machine *machine, struct reason *why)
{
	enum verdict of_power = gate_host_identity.check(context, machine, why);
	struct findings findings = { why, of_power, of_power != MET && of_power != SKIPPED };

	if (machine->state->expect.service == EXPECT_EITHER && !findings.count)
		return because(why, MET, "a change is under way");
	if (!is_expected_to_answer(context, machine))
		return of_power;
	return machine_is_new(machine) ? check_new(&findings, context, machine)
	                               : check_old(&findings, context, machine);
}

const char *
talos_service_trouble(struct pool *pool, const struct talos_service *service)
{
	bool running = str_eq(service->state, "Running");

	if (running ? service->healthy != ANSWER_NO
	            : str_eq(service->state, "Finished") || str_eq(service->state, "Skipped"))
		return NULL;
	return pool_printf(pool, "%s %s: %s", service->id, running ? "unhealthy" : service->state,
	                   str_or(service->event, "no event"));
}

enum verdict
talos_service(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (machine_skip_reason(machine))
		return because(why, SKIPPED, "%s", machine_skip_reason(machine));

	const struct host *host = machine_need_host(&findings, context, machine);

	if (!host)
		return findings_end(&findings, UNKNOWN, "the machine was not read");

	const struct talos_host *talos = host->talos;

	EACH (service, &talos->services) {
		const char *trouble = talos_service_trouble(context->pool, service);
		/* An extension's fault is no reason to keep a node that is on its way out. */
		bool leaving =
			machine_is_old(machine) && !reboot_sent(machine) && str_starts(service->id, "ext-");

		if (trouble)
			findings_add(&findings, leaving ? DOUBTFUL : UNMET, "%s", trouble);
	}
	if (!findings.count && !str_eq(talos->stage, "running"))
		findings_add(&findings, UNMET, "is %s", talos->stage);
	else if (!talos->ready && (!findings.count || findings.worst == DOUBTFUL))
		findings_add(&findings, UNMET, "not ready: %s", str_or(talos->unmet, "no reason given"));
	return findings_end(&findings, MET, "running, %zu services", talos->services.len);
}

static bool
is_planned(const struct talos_setup *setup, const char *version)
{
	EACH (planned, &setup->versions) {
		if (version && str_eq(version + (*version == 'v'), *planned + (**planned == 'v')))
			return true;
	}
	return !version || !setup->versions.len;
}

/* The installer decides what is installed, so another version on the boot medium only warns. */
static void
check_release(struct findings *findings, const struct talos_setup *setup)
{
	const struct talos_host *talos = setup->host ? setup->host->talos : NULL;
	bool ahead = machine_awaits_join(setup->machine);
	struct talos_outcome outcome =
		ahead && setup->config ? talos_outcome(setup) : (struct talos_outcome){ 0 };
	const char *planned = setup->versions.len ? setup->versions.at[0] : "";

	if (!outcome.as_booted && !is_planned(setup, outcome.version))
		findings_add(findings, BROKEN,
		             "its config installs Talos %s, not %s: fix that, or give it a 'version'",
		             outcome.version, planned);
	if (!talos || is_planned(setup, talos->version) || talos_is_installing(talos))
		return;
	if (!talos->maintenance)
		findings_add(findings, BROKEN, "runs Talos %s, not %s", talos->version, planned);
	else if (outcome.as_booted || talos->system_disk)
		findings_add(findings, BROKEN, "%s, so it keeps %s, not %s",
		             str_or(outcome.as_booted, "Talos skips the install"), talos->version, planned);
	else
		findings_add(findings, DOUBTFUL, "has booted Talos %s, not %s; the installer decides",
		             talos->version, planned);
}

/* Returns the version of the machine's kubelet: its Node's, else its config's, else the talconfig's. */
static const char *
kubelet_of(const struct talos_setup *setup)
{
	if (setup->machine->node)
		return setup->machine->node->version;
	return str_or(setup->config ? setup->config->kubernetes : NULL,
	              setup->files && !setup->has_own_config ? setup->files->kubernetes : NULL);
}

/* Talos tests its upgrades, and migrates its config, only from one minor to the next. */
static enum verdict
check_upgrade(const struct context *context, const struct machine *machine, struct reason *why)
{
	const char *planned = machine->target.spec->version,
		   *running = machine_running_version(context, machine);
	struct version from, to;

	if (!planned || !running || reboot_sent(machine) || !units_parse_version(running, &from) ||
	    !units_parse_version(planned, &to))
		return because(why, SKIPPED, "no upgrade is ahead");
	if (to.major != from.major || abs(to.minor - from.minor) > 1)
		return because(why, BROKEN, "Talos %s skips a minor from %s", planned, running);
	return because(why, MET, "Talos %s may follow %s", planned, running);
}

enum verdict
talos_version_skew(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (machine_is_old(machine))
		return check_upgrade(context, machine, why);
	if (context->window->talos.talconfig &&
	    !gate_need(context, SOURCE_TALCONFIG, machine->target.id.text, why))
		return UNKNOWN;

	struct talos_setup setup = talos_setup(context, machine);
	const char *kubelet = kubelet_of(&setup);
	struct version version;

	check_release(&findings, &setup);
	if (findings.count && findings.worst == BROKEN)
		return findings_end(&findings, MET, "it runs the planned Talos");
	if (!kubelet || !units_parse_version(kubelet, &version)) {
		if (setup.config)
			findings_add(&findings, DOUBTFUL,
			             "its config names no kubelet, so it gets the default of its Talos");
		return findings_end(&findings, SKIPPED, "no Kubernetes version is stated");
	}

	struct reason of_kubelet = { .seen_ms = why->seen_ms };
	struct skew skew = skew_observe(context, machine);
	enum verdict verdict = skew_check(&skew, version, machine->target.roles,
	                                  machine_predecessor(context, machine), &of_kubelet);

	if (verdict == MET && findings.count)
		return findings_end(&findings, MET, "it runs the planned Talos");
	*why = of_kubelet;
	return verdict;
}
