#include "core/distro/talos/block.h"

#include "base/ip.h"
#include "base/str.h"

/* A block is modelled on its predecessor's, else on one with its role, else on any. */
void
talos_choose_blocks(struct talos_setup *setup)
{
	const struct machine *old = machine_predecessor(setup->context, setup->machine);

	EACH (node, &setup->files->nodes) {
		if (str_eq(node->hostname, setup->machine->target.name))
			setup->block = node;
		else if (!setup->peer || node->control_plane == setup->control_plane)
			setup->peer = node;
	}
	EACH (node, &setup->files->nodes) {
		if (old && str_eq(node->hostname, old->target.name))
			setup->peer = node;
	}
}

struct pairs
talos_edit_values(const struct context *context, const struct machine *machine)
{
	struct pool *pool = context->pool;
	struct pairs values = { 0 };

	if (machine_is_old(machine)) {
		pairs_add(pool, &values, "remove", "yes");
		return values;
	}

	struct talos_setup setup = talos_setup(context, machine);

	if (!machine_awaits_join(machine) || !setup.files || !setup.disk || !setup.mac || !setup.prefix)
		return values;
	pairs_add(pool, &values, "hostname", machine->target.name);
	pairs_add(pool, &values, "ip", machine->target.address);
	pairs_add(pool, &values, "prefix", setup.prefix);
	pairs_add(pool, &values, "mac", setup.mac);
	pairs_add(pool, &values, "control-plane", setup.control_plane ? "yes" : NULL);
	pairs_add(pool, &values, "gateway", setup.gateway);
	pairs_add(pool, &values, "vip", setup.vip);
	pairs_add(pool, &values, "schematic", machine->target.spec->talos.schematic);
	pairs_add(pool, &values, "peer", setup.peer ? setup.peer->hostname : NULL);
	EACH (term, &setup.selector)
		pairs_add(pool, &values, pool_printf(pool, "disk.%s", term->key), term->value);
	EACH (patch, &machine->target.spec->talos.patches)
		pairs_add(pool, &values, "patch", *patch);
	return values;
}

static void
check_distinct(struct findings *findings, const struct talos_setup *setup)
{
	EACH (node, &setup->files->nodes) {
		EACH (mac, &node->macs) {
			/* A pattern may fit many machines, and a takeover may keep a network card. */
			if (node != setup->block && !strchr(*mac, '*') &&
			    !machine_taken_over(setup->context, setup->machine) &&
			    talos_match_mac(setup->host, &(struct names){ mac, 1 }))
				findings_add(findings, BROKEN, "MAC %s is also %s's", *mac, node->hostname);
		}
	}
}

/* What a block and a rendered config must both get right. */
static void
check_node(struct findings *findings, const struct talos_setup *setup, const struct talos_node *node,
           const char *what)
{
	const char *address = setup->machine->target.address;

	if (node->control_plane != setup->control_plane)
		findings_add(findings, BROKEN, "%s is a %s's, and the window plans a %s", what,
		             node->control_plane ? "control plane" : "worker",
		             setup->control_plane ? "control plane" : "worker");
	if (node->vip && !setup->control_plane)
		findings_add(findings, BROKEN, "%s gives a worker the VIP %s", what, node->vip);
	if (node->prefixes.len && !node->dhcp && !ip_is_among(address, &node->prefixes))
		findings_add(findings, BROKEN, "%s has the address %s, not %s", what, node->prefixes.at[0],
		             address);
}

void
talos_check_blocks(struct findings *findings, const struct talos_setup *setup)
{
	const struct machine *old = machine_taken_over(setup->context, setup->machine);
	const char *address = setup->machine->target.address;

	EACH (node, &setup->files->nodes) {
		if (ip_equals(node->vip, address) || ip_equals(node->gateway, address))
			findings_add(findings, BROKEN, "%s is the %s", address,
			             ip_equals(node->vip, address) ? "VIP" : "gateway");
		if (node != setup->block && !(old && str_eq(node->hostname, old->target.name)) &&
		    (ip_is_among(address, &node->ips) || ip_is_among(address, &node->prefixes)))
			findings_add(findings, BROKEN, "address %s is %s's in the talconfig", address,
			             node->hostname);
	}
	if (setup->host)
		check_distinct(findings, setup);
	if (setup->block)
		check_node(findings, setup, setup->block, "its block");
}

bool
talos_block_question(const struct talos_setup *setup, struct question *question)
{
	return false;
}

const char *
talos_commit(const struct context *context, const struct machine *machine)
{
	const char *name = machine->target.name;

	if (machine_is_old(machine))
		return pool_printf(context->pool, "git commit -m 'feat(talos): retire %s'", name);
	if (machine_taken_over(context, machine))
		return pool_printf(context->pool, "git commit -m 'feat(talos): move %s to new hardware'",
		                   name);
	return pool_printf(context->pool, "git commit -m 'feat(talos): join %s as %s'", name,
	                   machine->target.roles & ROLE_CONTROL_PLANE ? "control-plane" : "worker");
}
