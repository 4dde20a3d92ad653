#include "core/distro/talos/setup.h"

#include <fnmatch.h>

#include "base/str.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/config.h"

const struct host *
talos_host(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	return host && host->talos ? host : NULL;
}

const char *
talos_setting(const struct machine *machine, const char *key, const char *stated)
{
	return str_or(pairs_get(&machine->state->settings, key), stated);
}

const char *
talos_maintenance_address(const struct machine *machine)
{
	return str_or(talos_setting(machine, "maintenance-ip", machine->target.spec->talos.maintenance_ip),
	              machine->target.address);
}

const char *
talos_fingerprint(const struct machine *machine)
{
	return talos_setting(machine, "fingerprint", machine->target.spec->talos.fingerprint);
}

const char *
talos_match_mac(const struct host *host, const struct names *patterns)
{
	EACH (pattern, patterns) {
		EACH (mac, &host->macs) {
			if (fnmatch(*pattern, *mac, FNM_CASEFOLD) == 0)
				return *mac;
		}
	}
	return NULL;
}

const char *
talos_gateway_for(const char *address, const struct names *gateways)
{
	EACH (gateway, gateways) {
		if (!strchr(*gateway, ':') == !strchr(address, ':'))
			return *gateway;
	}
	return NULL;
}

struct talos_setup
talos_setup(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;
	const struct machine_config *config = talos_config_fact(context, machine);
	struct talos_setup setup = {
		.context = context,
		.machine = machine,
		.host = talos_host(context, machine),
		.files = machine_fact(context, machine, SOURCE_TALCONFIG),
		.control_plane = machine->target.roles & ROLE_CONTROL_PLANE,
		.has_own_config = spec->talos.config_path || spec->talos.config_command,
		.config = config && config->digest ? config : NULL,
	};

	if (setup.files)
		talos_choose_blocks(&setup);
	talos_follow_peers(&setup);
	if (setup.host)
		talos_choose_hardware(&setup);
	return setup;
}

struct pairs
talos_host_values(const struct context *context, const struct machine *machine)
{
	struct pairs values = { 0 };
	enum expect service = machine->state->expect.service;

	if (machine_is_new(machine) && service != EXPECT_YES) {
		pairs_add(context->pool, &values, "maintenance", talos_maintenance_address(machine));
		pairs_add(context->pool, &values, "fingerprint", talos_fingerprint(machine));
		pairs_add(context->pool, &values, "blank", service == EXPECT_NO ? "yes" : NULL);
	}
	return values;
}

/*
 * From 1.13 the API trusts the cluster as soon as it has a config, while the ISO still runs. Only the boot
 * that follows the install has both a system disk and a kubelet.
 */
bool
talos_is_installing(const struct talos_host *host)
{
	bool has_kubelet = false;

	EACH (service, &host->services)
		has_kubelet |= str_eq(service->id, "kubelet");
	if (host->maintenance || str_eq(host->stage, "resetting"))
		return false;
	if (!host->system_disk || (host->install_phase && !str_eq(host->install_phase, "installed")))
		return true;
	return !str_eq(host->stage, "running") && !(str_eq(host->stage, "booting") && has_kubelet);
}
