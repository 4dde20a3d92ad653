/* Talos's rules for the gates that go by what the machine says of itself. */
#include "core/gates/gates.h"
#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/facts/identifiers.h"
#include "core/gates/findings.h"
#include "core/gates/skew.h"

/* A declared schematic is the one to install, whichever was booted. */
static void
check_schematic(struct findings *findings, const struct talos_setup *setup)
{
	const struct talos_host *talos = setup->host->talos;
	bool declared = setup->machine->target.spec->talos.schematic;

	if (!setup->schematics.len || names_has(&setup->schematics, talos->schematic) ||
	    (talos->maintenance && (declared || !talos->schematic)))
		return;
	findings_add(findings, BROKEN, "runs schematic %.8s, not %s %.8s%s", str_or(talos->schematic, "none"),
	             declared ? "the window's" : "its peers'", setup->schematics.at[0],
	             talos->maintenance ? ": boot theirs, or give it a 'schematic'" : "");
}

static void
check_installed(struct findings *findings, const struct talos_setup *setup)
{
	const struct host *host = setup->host;
	const char *name = setup->machine->target.name, *hostname = str_or(host->hostname, "missing");
	size_t len = strlen(hostname);
	bool addressed = false;

	/* Talos gives its hostname without the domain. */
	if (strncmp(name, hostname, len) != 0 || (name[len] && name[len] != '.'))
		findings_add(findings, BROKEN, "hostname is %s, not %s", hostname, name);
	EACH (address, &host->addresses)
		addressed |= ip_equals(*address, setup->machine->target.address);
	if (!addressed)
		findings_add(findings, BROKEN, "address %s is missing", setup->machine->target.address);
	if (setup->disk && host->talos->system_disk && !str_eq(setup->disk->path, host->talos->system_disk))
		findings_add(findings, BROKEN, "installed on %s, not %s", host->talos->system_disk,
		             setup->disk->path);
	if (setup->gateway && !ip_equals(host->gateway, setup->gateway))
		findings_add(findings, DOUBTFUL, "gateway is %s, not %s", str_or(host->gateway, "missing"),
		             setup->gateway);
}

static enum verdict
check_new(struct findings *findings, const struct context *context, const struct machine *machine)
{
	if (!machine_need_host(findings, context, machine) ||
	    !findings_need(findings, context, SOURCE_TALCONFIG, machine->target.id.text, UNKNOWN))
		return findings_end(findings, UNKNOWN, "the machine was not read");

	struct talos_setup setup = talos_setup(context, machine);
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);
	const struct talos_host *talos = setup.host->talos;
	bool ahead = machine_awaits_join(machine);

	if (power && power->bios_uuid && setup.host->uuid && !uuid_equals(power->bios_uuid, setup.host->uuid))
		findings_add(findings, BROKEN,
		             "its UUID is not the one that its %s reports: another machine answers",
		             machine->target.spec->vm ? "VM" : "BMC");
	if (ahead && !str_eq(talos->stage, "maintenance"))
		findings_add(findings, UNMET, "is %s, not in maintenance mode", talos->stage);
	if (ahead && setup.hardware_fault)
		findings_add(findings, BROKEN, "%s", setup.hardware_fault);
	if (setup.host->time_synced == ANSWER_NO)
		findings_add(findings, ahead ? UNMET : DOUBTFUL, "clock is not synchronised");
	check_schematic(findings, &setup);
	if (!ahead)
		check_installed(findings, &setup);
	if (ahead && setup.disk)
		return findings_end(findings, MET, "maintenance mode; installs on %s", setup.disk->path);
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
		bool leaving = machine_is_old(machine) && str_starts(service->id, "ext-");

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
differs(const char *have, const char *planned)
{
	return have && planned && !str_eq(have + (*have == 'v'), planned + (*planned == 'v'));
}

/* Maintenance mode may not tell its version, so the rendered config is asked too, and then the node. */
enum verdict
talos_version_skew(const struct context *context, const struct machine *machine, struct reason *why)
{
	if (!gate_need(context, SOURCE_TALCONFIG, machine->target.id.text, why))
		return UNKNOWN;

	struct talos_setup setup = talos_setup(context, machine);
	const struct talos_node *rendered = machine_awaits_join(machine) ? talos_rendered(&setup) : NULL;
	const char *kubelet = str_or(rendered ? rendered->kubernetes : NULL, setup.files->kubernetes);
	struct version version;

	if (setup.host && differs(setup.host->talos->version, setup.version))
		return because(why, BROKEN, "runs Talos %s, not %s", setup.host->talos->version,
		               setup.version);
	if (rendered && differs(rendered->version, setup.version))
		return because(why, BROKEN, "its config installs Talos %s, not %s", rendered->version,
		               setup.version);
	if (!kubelet || !units_parse_version(kubelet, &version))
		return because(why, rendered ? UNKNOWN : SKIPPED, "no Kubernetes version is stated");

	struct skew skew = skew_observe(context, machine);

	return skew_check(&skew, version, machine->target.roles, machine_predecessor(context, machine), why);
}
