#include "core/distro/rke2/join.h"

#include "base/str.h"
#include "core/spec/rke2.h"

/* In the Kubernetes namespaces, a kubelet refuses to start with any label but a few. */
static bool
kubelet_may_set(const char *key)
{
	static const char *const allowed[] = {
		"kubernetes.io/hostname",        "kubernetes.io/arch",          "kubernetes.io/os",
		"topology.kubernetes.io/region", "topology.kubernetes.io/zone",
	};
	char space[256];

	if (!strchr(key, '/'))
		return true;
	for (size_t i = 0; i < COUNT(allowed); i++) {
		if (str_eq(key, allowed[i]))
			return true;
	}
	str_set(space, ".%.*s", (int)strcspn(key, "/"), key);
	return str_ends(space, ".node.kubernetes.io") || str_ends(space, ".kubelet.kubernetes.io") ||
	       !(str_ends(space, ".kubernetes.io") || str_ends(space, ".k8s.io"));
}

struct names
early_labels(struct pool *pool, const struct machine_spec *spec)
{
	struct names labels = { 0 };

	EACH (label, &spec->labels) {
		if (kubelet_may_set(label->key))
			names_add(pool, &labels, pool_printf(pool, "%s=%s", label->key, label->value));
	}
	return labels;
}

struct names
early_taints(struct pool *pool, const struct machine_spec *spec)
{
	struct names taints = { 0 };

	EACH (taint, &spec->taints) {
		names_add(pool, &taints,
		          pool_printf(pool, "%s%s%s:%s", taint->key, str_empty(taint->value) ? "" : "=",
		                      str_or(taint->value, ""), taint->effect));
	}
	return taints;
}

struct names
join_split(struct pool *pool, const char *list)
{
	struct names items = { 0 };

	while (list && *list) {
		size_t len = strcspn(list, ",");

		*list_add(pool, &items) = pool_strn(pool, list, len);
		list += len + (list[len] == ',');
	}
	return items;
}

/* A list in a later file replaces the host's whole, so the host's own items are written again. */
static void
extend_list(struct pool *pool, struct pairs *settings, const struct host *host, const char *key,
            struct names wanted)
{
	const char *list_key = pool_printf(pool, "%s[]", key);
	bool stated = join_states(settings, key), lacking = false;
	struct names own = join_split(pool, stated ? NULL : pairs_get(&host->config, key));

	EACH (item, &wanted)
		lacking |= !names_has(&own, *item);
	if (!lacking)
		return;
	EACH (setting, settings) {
		if (same_setting(setting->key, key))
			setting->key = list_key;
	}
	EACH (item, &own) {
		if (!names_has(&wanted, *item))
			pairs_add(pool, settings, list_key, *item);
	}
	EACH (item, &wanted)
		pairs_add(pool, settings, list_key, *item);
}

static void
set_switch(struct pool *pool, struct pairs *settings, const struct host *host, const char *key, bool on)
{
	if (!join_states(settings, key) && str_eq(pairs_get(&host->config, key), "true") != on)
		pairs_add(pool, settings, key, on ? "true" : "false");
}

struct pairs
join_settings(const struct context *context, const struct machine *machine, const struct host *host)
{
	const struct target *target = &machine->target;
	struct pool *pool = context->pool;
	struct pairs settings = join_stated(pool, context->window, target->spec);
	struct names own_addresses = join_split(pool, pairs_get(&host->config, "node-ip"));

	if (!join_states(&settings, "node-name") &&
	    !str_eq_nocase(str_or(pairs_get(&host->config, "node-name"), host->hostname), target->name))
		pairs_add(pool, &settings, "node-name", target->name);
	if (!join_states(&settings, "node-ip") && !names_has(&own_addresses, target->address))
		pairs_add(pool, &settings, "node-ip", target->address);
	if (target->roles & ROLE_SERVER) {
		bool etcd_only = !(target->roles & ROLE_CONTROL_PLANE);

		set_switch(pool, &settings, host, "disable-etcd", !(target->roles & ROLE_ETCD));
		set_switch(pool, &settings, host, "disable-apiserver", etcd_only);
		set_switch(pool, &settings, host, "disable-controller-manager", etcd_only);
		set_switch(pool, &settings, host, "disable-scheduler", etcd_only);
	}
	extend_list(pool, &settings, host, "node-label", early_labels(pool, target->spec));
	extend_list(pool, &settings, host, "node-taint", early_taints(pool, target->spec));
	return settings;
}

const char *
join_setting(const struct context *context, const struct pairs *settings, const struct host *host,
             const char *key)
{
	const char *value = NULL;

	EACH (setting, settings) {
		if (same_setting(setting->key, key))
			value = value ? pool_printf(context->pool, "%s,%s", value, setting->value)
			              : setting->value;
	}
	return value ? value : pairs_get(&host->config, key);
}

struct pairs
join_late_labels(const struct context *context, const struct machine *machine)
{
	struct pairs labels = { 0 };

	if (!machine->target.spec)
		return labels;
	EACH (label, &machine->target.spec->labels) {
		if (!kubelet_may_set(label->key))
			pairs_add(context->pool, &labels, label->key, label->value);
	}
	return labels;
}
