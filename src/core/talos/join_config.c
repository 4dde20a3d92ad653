/* Whether the plan for a Talos machine is sound, and its rendered config says the same. */
#include "base/str.h"
#include "core/action.h"
#include "core/talos/address.h"
#include "core/talos/plan.h"

bool
talos_render_is_ahead(const struct scene *scene)
{
	const struct replacement *replacement = scene->replacement;

	for (size_t i = scene->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct action *action = replacement->steps.at[i].action;

		if (action == &action_render || action == &action_apply)
			return action == &action_render;
	}
	return scene->window->staging;
}

static void
check_name(struct tally *tally, const char *name)
{
	size_t len = strcspn(name, ".");

	if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.")] || !len || len > 63 ||
	    *name == '-' || name[len - 1] == '-')
		tally_add(tally, BROKEN,
		          "a hostname has at most 63 lower-case letters, digits and inner hyphens");
	if (str_eq(name, "global") || str_eq(name, "controller") || str_eq(name, "worker"))
		tally_add(tally, BROKEN, "%s is reserved: it names a directory of shared patches", name);
}

static bool
has_address(const struct names *addresses, const char *address)
{
	EACH (each, addresses) {
		if (address_equals(*each, address))
			return true;
	}
	return false;
}

/* Until its predecessor is off, or where maintenance mode has that address already, an answer is expected. */
static void
check_silence(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct party *old = party_taken_over(scene, party);
	const char *address = party->target.address;

	if (address_equals(address, talos_maintenance_address(party)) ||
	    (old && old->state->expect.power != EXPECT_NO))
		return;

	const struct feed *feed = tally_need(tally, scene, SOURCE_ADDRESS, address, UNKNOWN);
	const struct reply *reply = feed ? feed_one(feed) : NULL;

	if (reply && reply->ok)
		tally_add(tally, UNMET, "something answers at %s already", address);
}

static void
check_address(struct tally *tally, const struct talos_plan *plan)
{
	const struct party *old = party_taken_over(plan->scene, plan->party);
	const char *address = plan->party->target.address;

	EACH (range, &plan->scene->window->talos.dhcp) {
		if (address_in_range(address, *range) && !(plan->block && plan->block->dhcp))
			tally_add(tally, BROKEN, "%s is in the DHCP range %s", address, *range);
	}
	EACH (node, &plan->files->nodes) {
		if (address_equals(node->vip, address) || address_equals(node->gateway, address))
			tally_add(tally, BROKEN, "%s is the %s", address,
			          address_equals(node->vip, address) ? "VIP" : "gateway");
		if (node != plan->block && !(old && str_eq(node->hostname, old->target.name)) &&
		    (has_address(&node->ips, address) || has_address(&node->prefixes, address)))
			tally_add(tally, BROKEN, "address %s is %s's in the talconfig", address,
			          node->hostname);
	}
	if (!plan->prefix && plan->host)
		tally_add(tally, BROKEN, "%s is in no subnet of its peers or of its own links", address);
	if (plan->gateway && !str_starts(plan->gateway, "fe80:") &&
	    !address_in_range(plan->gateway, plan->prefix))
		tally_add(tally, BROKEN, "gateway %s is outside %s", plan->gateway, plan->prefix);
	check_silence(tally, plan->scene, plan->party);
}

/* A joiner that has a member's hostname ejects that member. */
static void
check_members(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct seat *inherited = council_seat(&scene->council, party_taken_over(scene, party));
	bool seeks_seat = party->target.roles & ROLE_ETCD && !scene->window->staging &&
	                  scene->progress == run_current(scene->run);

	EACH (seat, &scene->council.seats) {
		if (seat == inherited)
			continue;
		if (str_eq(seat->member->name, party->target.name))
			tally_add(tally, BROKEN, "a member of etcd has its name");
		else if (address_equals(seat->member->address, party->target.address))
			tally_add(tally, BROKEN, "member %s has its address", seat_name(scene, seat));
		else if (seeks_seat && (!seat->healthy || seat->member->learner))
			tally_add(tally, UNMET, "member %s %s, and etcd admits nobody meanwhile",
			          seat_name(scene, seat), str_or(seat->trouble, "is a learner"));
	}
	if (seeks_seat && !scene->council.quorum)
		tally_add(tally, scene->council.leaderless ? UNMET : UNKNOWN, "etcd proves no quorum");
}

/* What a block and a rendered config must both get right. */
static void
check_node(struct tally *tally, const struct talos_plan *plan, const struct talos_node *node,
           const char *what)
{
	const char *address = plan->party->target.address;

	if (node->control_plane != plan->control_plane)
		tally_add(tally, BROKEN, "%s is a %s's, and the window plans a %s", what,
		          node->control_plane ? "control plane" : "worker",
		          plan->control_plane ? "control plane" : "worker");
	if (node->vip && !plan->control_plane)
		tally_add(tally, BROKEN, "%s gives a worker the VIP %s", what, node->vip);
	if (node->prefixes.len && !node->dhcp && !has_address(&node->prefixes, address))
		tally_add(tally, BROKEN, "%s has the address %s, not %s", what, node->prefixes.at[0],
		          address);
}

static void
check_rendered_hardware(struct tally *tally, const struct talos_plan *plan, const struct talos_node *node)
{
	struct pool *pool = plan->scene->pool;
	const struct talos_disk *disk = NULL;
	size_t count = talos_match_disks(plan->host->talos, &node->disk, &disk);

	if (count != 1)
		tally_add(tally, BROKEN, "its config selects %zu disks by %s", count,
		          talos_selector_text(pool, &node->disk));
	else if (plan->disk && disk != plan->disk)
		tally_add(tally, BROKEN, "its config installs on %s, not %s", disk->path, plan->disk->path);
	if (node->macs.len && !talos_match_mac(plan->host, &node->macs))
		tally_add(tally, BROKEN, "its config selects the MAC %s, which it lacks", node->macs.at[0]);
}

static void
check_rendered(struct tally *tally, const struct talos_plan *plan, const struct talos_node *node)
{
	const struct party *party = plan->party;
	const char *address = party->target.address;

	if (!plan->files->rendered.ours)
		tally_add(tally, BROKEN, "its config is for another cluster: its CA or its name differs");
	if (!str_eq(node->hostname, party->target.name))
		tally_add(tally, BROKEN, "its config has the hostname %s, not %s",
		          str_or(node->hostname, "unset"), party->target.name);
	check_node(tally, plan, node, "its config");
	EACH_FACT (struct node, other, feed_all(scene_feed(plan->scene, SOURCE_NODES))) {
		if (other->addresses.len && !address_equals(other->addresses.at[0], address) &&
		    has_address(&node->prefixes, other->addresses.at[0]))
			tally_add(tally, BROKEN, "its config also has %s's address", other->meta.name);
	}
	if (!has_address(&node->prefixes, address) &&
	    !address_equals(address, talos_maintenance_address(party)))
		tally_add(tally, BROKEN, "its config leaves its address to DHCP, which gave it %s, not %s",
		          talos_maintenance_address(party), address);
	if (plan->gateway && !node->dhcp && node->prefixes.len &&
	    !address_equals(node->gateway, plan->gateway))
		tally_add(tally, party->target.spec->gateway ? BROKEN : DOUBTFUL,
		          "its config has the gateway %s, not %s", str_or(node->gateway, "unset"),
		          plan->gateway);
	if (plan->vip && !address_equals(node->vip, plan->vip))
		tally_add(tally, node->vip ? BROKEN : DOUBTFUL, "its config lacks its peers' VIP %s",
		          plan->vip);
	if (plan->schematics.len && !names_has(&plan->schematics, node->schematic))
		tally_add(tally, BROKEN, "its config installs schematic %.8s, not %.8s",
		          str_or(node->schematic, "none"), plan->schematics.at[0]);
	if (party_need_host(tally, plan->scene, party))
		check_rendered_hardware(tally, plan, node);
}

enum verdict
talos_join_config(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct tally tally = { why };

	if (!party_awaits_join(party))
		return because(why, MET, "applied");
	if (!gate_need(scene, SOURCE_TALCONFIG, party->target.id, why) ||
	    !gate_need(scene, SOURCE_NODES, NULL, why))
		return UNKNOWN;

	struct talos_plan plan = talos_plan(scene, party);
	const struct talos_node *rendered = talos_rendered(&plan);

	check_name(&tally, party->target.name);
	check_members(&tally, scene, party);
	check_address(&tally, &plan);
	if (plan.block)
		check_node(&tally, &plan, plan.block, "its block");
	if (talos_render_is_ahead(scene) || party->state->expect.power != EXPECT_YES)
		return tally_end(&tally, SKIPPED, "name and address will do; not rendered yet");
	if (rendered)
		check_rendered(&tally, &plan, rendered);
	else if (!plan.block)
		tally_add(&tally, BROKEN, "the talconfig has no block for it");
	else if (plan.files->rendered.error)
		tally_add(&tally, BROKEN, "%s", plan.files->rendered.error);
	else
		tally_add(&tally, BROKEN, "nothing was rendered at %s", plan.files->rendered.path);
	return tally_end(&tally, MET, "its config fits the machine and the cluster");
}
