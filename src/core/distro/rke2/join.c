#include "core/distro/rke2/join.h"

#include "base/str.h"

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

static struct names
early_labels(struct pool *pool, const struct machine_spec *spec)
{
	struct names labels = { 0 };

	EACH (label, &spec->labels) {
		if (kubelet_may_set(label->key))
			names_add(pool, &labels, pool_printf(pool, "%s=%s", label->key, label->value));
	}
	return labels;
}

static struct names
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

/* "tls-san" and "tls-san[]" name the same setting. */
static bool
same_setting(const char *a, const char *b)
{
	size_t len = strcspn(a, "[");

	return len == strcspn(b, "[") && strncmp(a, b, len) == 0;
}

bool
join_states(const struct pairs *settings, const char *key)
{
	EACH (setting, settings) {
		if (same_setting(setting->key, key))
			return true;
	}
	return false;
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
join_stated(struct pool *pool, const struct window *window, const struct machine_spec *spec)
{
	struct pairs own = spec ? spec->config : (struct pairs){ 0 }, settings = pairs_copy(pool, &own);

	EACH (setting, &window->rke2.config) {
		if (!join_states(&own, setting->key))
			pairs_add(pool, &settings, setting->key, setting->value);
	}
	if (!join_states(&settings, "server"))
		pairs_add(pool, &settings, "server", window->rke2.server);
	return settings;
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

/* Rancher's servers run workloads only if they are workers too, which its label on the old node tells. */
static bool
is_worker(const struct machine *machine)
{
	return machine->target.roles & ROLE_WORKER ||
	       (!machine->target.spec->roles &&
	        pairs_get(&machine->progress->old.identity.labels, "node-role.kubernetes.io/worker"));
}

struct pairs
join_flags(const struct context *context, const struct machine *machine)
{
	const struct target *target = &machine->target;
	struct pool *pool = context->pool;
	struct names labels = early_labels(pool, target->spec), taints = early_taints(pool, target->spec);
	struct pairs flags = { 0 };

	if (target->roles & ROLE_ETCD)
		pairs_add(pool, &flags, "--etcd", "");
	if (target->roles & ROLE_CONTROL_PLANE)
		pairs_add(pool, &flags, "--controlplane", "");
	if (is_worker(machine))
		pairs_add(pool, &flags, "--worker", "");
	pairs_add(pool, &flags, "--node-name", target->name);
	pairs_add(pool, &flags, "--internal-address", target->address);
	EACH (label, &labels)
		pairs_add(pool, &flags, "--label", *label);
	EACH (taint, &taints)
		pairs_add(pool, &flags, "--taints", *taint);
	return flags;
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

bool
join_is_by_rancher(const struct context *context)
{
	return context->window->rancher.registration;
}

bool
join_rancher_owns(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	return (host && host->has_rancher_agent) ||
	       (machine->node && pairs_get(&machine->node->meta.labels, "rke.cattle.io/machine"));
}

/* Rancher lists the Machines of all its clusters together, so a node's name alone proves nothing. */
static bool
machine_is_for(const struct context *context, const struct resource *rancher_machine,
               const struct machine *machine)
{
	const char *uid = machine->node ? machine->node->meta.uid : machine->state->identity.node_uid;
	const char *its_uid = pairs_get(&rancher_machine->fields, "status.nodeRef.uid");
	const struct pairs *notes = machine->node ? &machine->node->annotations : &(struct pairs){ 0 };

	if (its_uid)
		return str_eq(its_uid, uid);
	if (pairs_get(notes, "cluster.x-k8s.io/machine"))
		return str_eq(pairs_get(notes, "cluster.x-k8s.io/machine"), rancher_machine->meta.name);
	return uid &&
	       str_eq(pairs_get(&rancher_machine->fields, "status.nodeRef.name"), machine->target.name) &&
	       str_eq(pairs_get(&rancher_machine->fields, "spec.clusterName"),
	              context->window->rancher.cluster);
}

const struct resource *
join_rancher_machine(const struct context *context, const struct machine *machine)
{
	EACH_FACT (struct resource, rancher_machine,
	           feed_all(store_feed(context->store, SOURCE_RANCHER, RANCHER_MACHINES))) {
		if (machine_is_for(context, rancher_machine, machine))
			return rancher_machine;
	}
	return NULL;
}
