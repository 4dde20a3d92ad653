/* Whether the plan for a Talos machine is sound, and its rendered config says the same. */
#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/setup.h"
#include "core/distro/talos/talos.h"
#include "core/gates/findings.h"

static void
check_name(struct findings *findings, const char *name)
{
	size_t len = strcspn(name, ".");

	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.")] || !len || len > 63 ||
	    *name == '-' || name[len - 1] == '-')
		findings_add(findings, BROKEN,
		             "a hostname has at most 63 lower-case letters, digits and inner hyphens");
	if (str_eq(name, "global") || str_eq(name, "controller") || str_eq(name, "worker"))
		findings_add(findings, BROKEN, "%s is reserved: it names a directory of shared patches",
		             name);
}

/* Until its predecessor is off, or where maintenance mode has that address already, an answer is expected. */
static void
check_silence(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_taken_over(context, machine);
	const char *address = machine->target.address;

	if (ip_equals(address, talos_maintenance_address(machine)) ||
	    (old && old->state->expect.power != EXPECT_NO))
		return;

	const struct feed *feed = findings_need(findings, context, SOURCE_ADDRESS, address, UNKNOWN);
	const struct reply *reply = feed ? feed_one(feed) : NULL;

	if (reply && reply->ok)
		findings_add(findings, UNMET, "something answers at %s already", address);
}

static void
check_address(struct findings *findings, const struct talos_setup *setup)
{
	const char *address = setup->machine->target.address;

	EACH (range, &setup->context->window->talos.dhcp) {
		if (ip_in_range(address, *range) && !(setup->block && setup->block->dhcp))
			findings_add(findings, BROKEN, "%s is in the DHCP range %s", address, *range);
	}
	if (!setup->prefix && setup->host)
		findings_add(findings, BROKEN, "%s is in no subnet of its peers or of its own links",
		             address);
	if (setup->gateway && !str_starts(setup->gateway, "fe80:") &&
	    !ip_in_range(setup->gateway, setup->prefix))
		findings_add(findings, BROKEN, "gateway %s is outside %s", setup->gateway, setup->prefix);
	check_silence(findings, setup->context, setup->machine);
}

/* A joiner that has a member's hostname ejects that member. */
static void
check_members(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct member_status *inherited =
		etcd_member_of(&context->etcd, machine_taken_over(context, machine));
	bool joins_etcd = machine->target.roles & ROLE_ETCD && !context->window->staging &&
	                  context->progress == run_current(context->run);

	EACH (status, &context->etcd.members) {
		if (status == inherited)
			continue;
		if (str_eq(status->member->name, machine->target.name))
			findings_add(findings, BROKEN, "a member of etcd has its name");
		else if (ip_equals(status->member->address, machine->target.address))
			findings_add(findings, BROKEN, "member %s has its address",
			             member_name(context, status));
		else if (joins_etcd && (!status->healthy || status->member->learner))
			findings_add(findings, UNMET, "member %s %s, and etcd admits nobody meanwhile",
			             member_name(context, status), str_or(status->trouble, "is a learner"));
	}
	if (joins_etcd && !context->etcd.quorum)
		findings_add(findings, context->etcd.leaderless ? UNMET : UNKNOWN, "etcd proves no quorum");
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

static void
check_rendered_hardware(struct findings *findings, const struct talos_setup *setup,
                        const struct talos_node *node)
{
	struct pool *pool = setup->context->pool;
	const struct talos_disk *disk = NULL;
	size_t count = talos_match_disks(setup->host->talos, &node->disk, &disk);

	if (count != 1)
		findings_add(findings, BROKEN, "its config selects %zu disks by %s", count,
		             talos_selector_text(pool, &node->disk));
	else if (setup->disk && disk != setup->disk)
		findings_add(findings, BROKEN, "its config installs on %s, not %s", disk->path,
		             setup->disk->path);
	if (node->macs.len && !talos_match_mac(setup->host, &node->macs))
		findings_add(findings, BROKEN, "its config selects the MAC %s, which it lacks",
		             node->macs.at[0]);
}

static void
check_rendered(struct findings *findings, const struct talos_setup *setup, const struct talos_node *node)
{
	const struct machine *machine = setup->machine;
	const char *address = machine->target.address;

	if (!setup->files->rendered.ours)
		findings_add(findings, BROKEN,
		             "its config is for another cluster: its CA or its name differs");
	if (!str_eq(node->hostname, machine->target.name))
		findings_add(findings, BROKEN, "its config has the hostname %s, not %s",
		             str_or(node->hostname, "unset"), machine->target.name);
	check_node(findings, setup, node, "its config");
	EACH_FACT (struct node, other, feed_all(context_feed(setup->context, SOURCE_NODES))) {
		if (other->addresses.len && !ip_equals(other->addresses.at[0], address) &&
		    ip_is_among(other->addresses.at[0], &node->prefixes))
			findings_add(findings, BROKEN, "its config also has %s's address", other->meta.name);
	}
	if (!ip_is_among(address, &node->prefixes) && !ip_equals(address, talos_maintenance_address(machine)))
		findings_add(findings, BROKEN,
		             "its config leaves its address to DHCP, which gave it %s, not %s",
		             talos_maintenance_address(machine), address);
	if (setup->gateway && !node->dhcp && node->prefixes.len && !ip_equals(node->gateway, setup->gateway))
		findings_add(findings, machine->target.spec->gateway ? BROKEN : DOUBTFUL,
		             "its config has the gateway %s, not %s", str_or(node->gateway, "unset"),
		             setup->gateway);
	if (setup->vip && !ip_equals(node->vip, setup->vip))
		findings_add(findings, node->vip ? BROKEN : DOUBTFUL, "its config lacks its peers' VIP %s",
		             setup->vip);
	if (setup->schematics.len && !names_has(&setup->schematics, node->schematic))
		findings_add(findings, BROKEN, "its config installs schematic %.8s, not %.8s",
		             str_or(node->schematic, "none"), setup->schematics.at[0]);
	if (machine_need_host(findings, setup->context, machine))
		check_rendered_hardware(findings, setup, node);
}

enum verdict
talos_join_config(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (!machine_awaits_join(machine))
		return because(why, MET, "applied");
	if (!gate_need(context, SOURCE_TALCONFIG, machine->target.id.text, why) ||
	    !gate_need(context, SOURCE_NODES, NULL, why))
		return UNKNOWN;

	struct talos_setup setup = talos_setup(context, machine);
	const struct talos_node *rendered = talos_rendered(&setup);

	check_name(&findings, machine->target.name);
	check_members(&findings, context, machine);
	check_address(&findings, &setup);
	talos_check_blocks(&findings, &setup);
	if (talos_render_is_ahead(context) || machine->state->expect.power != EXPECT_YES)
		return findings_end(&findings, SKIPPED, "name and address will do; not rendered yet");
	if (rendered)
		check_rendered(&findings, &setup, rendered);
	else if (!setup.block)
		findings_add(&findings, BROKEN, "the talconfig has no block for it");
	else if (setup.files->rendered.error)
		findings_add(&findings, BROKEN, "%s", setup.files->rendered.error);
	else
		findings_add(&findings, BROKEN, "nothing was rendered at %s", setup.files->rendered.path);
	return findings_end(&findings, MET, "its config fits the machine and the cluster");
}
