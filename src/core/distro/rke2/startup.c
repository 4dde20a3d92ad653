#include "core/distro/rke2/startup.h"

#include "base/str.h"
#include "core/distro/rke2/effective.h"
#include "core/distro/rke2/join.h"
#include "core/distro/rke2/rke2.h"
#include "core/facts/labels.h"

static bool
is_set(const struct pairs *settings, const char *key)
{
	return !str_empty(pairs_get(settings, key));
}

/* Returns a fault that no other setting can make good, or NULL. */
static const char *
fatal_value(struct pool *pool, const struct pairs *settings, const char *release)
{
	struct names labels = setting_items(pool, pairs_get(settings, "node-label"));
	const char *profile = pairs_get(settings, "profile");
	struct version version = { 0 };

	units_parse_version(release, &version);
	EACH (setting, settings) {
		if (str_eq(setting->value, SETTING_EMPTY) && !str_eq(setting->key, "ingress-controller"))
			return pool_printf(pool,
			                   "%s is empty, with which RKE2 does not start: remove the key",
			                   setting->key);
	}
	EACH (label, &labels) {
		const char *key = pool_strn(pool, *label, strcspn(*label, "="));

		if (!label_is_for_kubelet(key))
			return pool_printf(pool,
			                   "node-label has %s, with which no kubelet starts: move it to the "
			                   "machine's labels, which pitwall sets after the join",
			                   key);
	}
	if (!str_empty(profile) && !str_eq(profile, "cis") && !str_eq(profile, "etcd") &&
	    !(version.minor < 30 && str_starts(profile, "cis-")))
		return pool_printf(pool, "RKE2 has no profile %s: set cis or etcd, or none", profile);
	if (setting_is_on(pairs_get(settings, "cluster-reset")))
		return "cluster-reset is on, with which RKE2 does not join: remove it";
	if (is_set(settings, "cloud-provider-name") && is_set(settings, "node-external-ip"))
		return "RKE2 does not start with both node-external-ip and cloud-provider-name: remove one";
	return NULL;
}

const char *
rke2_join_refusal(const struct context *context, const struct machine *machine)
{
	struct pairs settings = join_outcome(context, machine, &(struct host){ 0 });

	return context->variant ? NULL : fatal_value(context->pool, &settings, machine->target.spec->version);
}

static void
check_overrides(struct findings *findings, const struct context *context, const struct machine *machine,
                const struct host *host, const struct pairs *settings)
{
	struct host without = *host;

	without.overrides = (struct pairs){ 0 };

	struct pairs meant = join_outcome(context, machine, &without);

	EACH (entry, &host->overrides) {
		const char *value = pairs_get(settings, entry->key);

		if (value && !str_eq_nocase(value, pairs_get(&meant, entry->key)))
			findings_add(findings, BROKEN,
			             "the join's %s would lose to a flag of the unit, or to a drop-in that "
			             "sorts after "
			             "90-pitwall.yaml: remove it there",
			             entry->key);
	}
}

static void
check_hardening(struct findings *findings, const struct machine *machine, const struct host *host,
                const struct pairs *settings)
{
	static const struct pair sysctls[] = {
		{ "vm.overcommit_memory", "1" },
		{ "vm.panic_on_oom", "0" },
		{ "kernel.panic", "10" },
		{ "kernel.panic_on_oops", "1" },
	};
	const char *profile = pairs_get(settings, "profile");
	const char *protects = pairs_get(settings, "protect-kernel-defaults");
	bool cis = str_starts(profile, "cis");

	if (!str_empty(profile) && machine->target.roles & ROLE_SERVER && host->lacks_etcd_user)
		findings_add(findings, BROKEN,
		             "profile %s needs the user and group etcd: run useradd -r -M -U -s "
		             "/sbin/nologin etcd",
		             profile);
	if (cis && !str_empty(protects) && !setting_is_on(protects))
		findings_add(findings, BROKEN, "profile %s needs protect-kernel-defaults: do not turn it off",
		             profile);
	for (size_t i = 0; i < COUNT(sysctls) && (cis || setting_is_on(protects)); i++) {
		const char *value = pairs_get(&host->sysctls, sysctls[i].key);

		if (value && !str_eq(value, sysctls[i].value))
			findings_add(findings, BROKEN,
			             "%s needs %s=%s, not %s: install RKE2's rke2-cis-sysctl.conf in "
			             "/etc/sysctl.d, "
			             "and run sysctl --system",
			             cis ? "profile cis" : "protect-kernel-defaults", sysctls[i].key,
			             sysctls[i].value, value);
	}
}

void
startup_check_families(struct findings *findings, const struct context *context, const char *node_ip)
{
	struct names ranges = join_pod_ranges(context);
	struct names addresses = setting_items(context->pool, node_ip);

	EACH (range, &ranges) {
		if (addresses.len && !join_same_family(&addresses, *range))
			findings_add(findings, BROKEN,
			             "node-ip has no IPv%d address, which cluster-cidr %s needs: give the "
			             "link of %s "
			             "one, or state a node-ip of each family",
			             strchr(*range, ':') ? 6 : 4, *range, addresses.at[0]);
	}
}

void
startup_check(struct findings *findings, const struct context *context, const struct machine *machine,
              const struct host *host, const struct pairs *settings)
{
	const char *fatal = fatal_value(context->pool, settings, host->version),
		   *file = pairs_get(settings, "config");

	if (!str_empty(file) && !str_eq(file, "/etc/rancher/rke2/config.yaml"))
		findings_add(
			findings, BROKEN,
			"RKE2_CONFIG_FILE or --config names %s, so RKE2 would not read the join's settings: "
			"use /etc/rancher/rke2/config.yaml",
			file);
	if (fatal)
		findings_add(findings, BROKEN, "%s", fatal);
	if (is_set(settings, "cloud-provider-config") && !is_set(settings, "cloud-provider-name"))
		findings_add(findings, BROKEN,
		             "cloud-provider-config needs cloud-provider-name: set both or neither");
	check_overrides(findings, context, machine, host, settings);
	check_hardening(findings, machine, host, settings);
	startup_check_families(findings, context, pairs_get(settings, "node-ip"));
}
