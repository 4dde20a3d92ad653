#include "core/distro/rke2/join.h"

#include "base/ip.h"
#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/distro/rke2/effective.h"
#include "core/facts/labels.h"
#include "core/spec/rke2.h"

struct names
early_labels(struct pool *pool, const struct machine_spec *spec)
{
	struct names labels = { 0 };

	EACH (label, &spec->labels) {
		if (label_is_for_kubelet(label->key))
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

/* Returns the host's settings as they are once these entries are in the join's file. */
static struct pairs
written_over(struct pool *pool, const struct host *host, const struct pairs *entries)
{
	struct pairs settings = pairs_copy(pool, &host->config);

	rke2_settings_apply(pool, &settings, entries);
	return settings;
}

/* A list in a later file replaces the earlier one whole, so its items are written again. */
static void
extend_list(struct pool *pool, struct pairs *entries, const struct host *host, const char *key,
            struct names wanted)
{
	struct pairs settings = written_over(pool, host, entries), others = { 0 };
	struct names items = setting_items(pool, pairs_get(&settings, key));
	size_t before = items.len;

	EACH (item, &wanted)
		names_add_once(pool, &items, *item);
	if (items.len == before)
		return;
	EACH (entry, entries) {
		if (!same_setting(entry->key, key))
			pairs_add(pool, &others, entry->key, entry->value);
	}
	EACH (item, &items)
		pairs_add(pool, &others, pool_printf(pool, "%s[]", key), *item);
	*entries = others;
}

static void
set_switch(struct pool *pool, struct pairs *settings, const struct host *host, const char *key, bool on)
{
	if (!join_states(settings, key) && setting_is_on(pairs_get(&host->config, key)) != on)
		pairs_add(pool, settings, key, on ? "true" : "false");
}

struct names
join_pod_ranges(const struct context *context)
{
	struct effective server;

	EACH (machine, &context->servers) {
		if (machine_serves(machine) && effective_read(context, machine, &server))
			return setting_items(context->pool, pairs_get(&server.settings, "cluster-cidr"));
	}
	return (struct names){ 0 };
}

const char *
join_same_family(const struct names *addresses, const char *range)
{
	EACH (address, addresses) {
		if (!strchr(*address, ':') == !strchr(range, ':'))
			return *address;
	}
	return NULL;
}

const char *
join_node_ip(const struct context *context, const struct machine *machine, const struct host *host)
{
	struct pool *pool = context->pool;
	const char *address = machine->target.address, *text = NULL;
	struct names ranges = join_pod_ranges(context), candidates = { 0 };

	if (!address || ranges.len < 2)
		return address;
	names_add(pool, &candidates, address);
	EACH (other, &host->links) {
		if (str_eq(other->value, pairs_get(&host->links, ip_canonical(pool, address))))
			names_add(pool, &candidates, other->key);
	}
	EACH (range, &ranges) {
		const char *found = join_same_family(&candidates, *range);

		if (found)
			text = text ? pool_printf(pool, "%s,%s", text, found) : found;
	}
	return text;
}

struct pairs
join_settings(const struct context *context, const struct machine *machine, const struct host *host)
{
	const struct target *target = &machine->target;
	struct pool *pool = context->pool;
	struct pairs settings = join_stated(pool, context->window, target->spec);
	const char *node_ip = join_node_ip(context, machine, host);
	struct names own_addresses = setting_items(pool, pairs_get(&host->config, "node-ip"));

	if (!join_states(&settings, "node-name") &&
	    !str_eq_nocase(str_or(pairs_get(&host->config, "node-name"), host->hostname), target->name))
		pairs_add(pool, &settings, "node-name", target->name);
	if (!join_states(&settings, "node-ip") && (!names_has(&own_addresses, target->address) ||
	                                           own_addresses.len < setting_items(pool, node_ip).len))
		pairs_add(pool, &settings, "node-ip", node_ip);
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

struct pairs
join_outcome(const struct context *context, const struct machine *machine, const struct host *host)
{
	struct pairs entries = join_settings(context, machine, host);
	struct pairs settings = written_over(context->pool, host, &entries);

	rke2_settings_apply(context->pool, &settings, &host->overrides);
	EACH (variable, &host->environment) {
		if (str_empty(pairs_get(&settings, variable->key)))
			pairs_set(context->pool, &settings, variable->key, variable->value);
	}
	return settings;
}

struct pairs
join_late_labels(const struct context *context, const struct machine *machine)
{
	struct pairs labels = { 0 };

	if (!machine->target.spec)
		return labels;
	EACH (label, &machine->target.spec->labels) {
		if (!label_is_for_kubelet(label->key))
			pairs_add(context->pool, &labels, label->key, label->value);
	}
	return labels;
}
