#include "core/distro/talos/block.h"

#include <inttypes.h>

#include "base/ip.h"
#include "base/str.h"
#include "core/cluster/steps.h"
#include "core/distro/talos/devices.h"
#include "core/distro/talos/substitutes.h"
#include "core/distro/talos/talos.h"
#include "core/facts/identifiers.h"

/* The window may give a name with its domain, which the Node's name lacks. */
static const char *
written_name(const struct machine *machine)
{
	return str_or(machine->target.spec ? machine->target.spec->name : NULL, machine->target.name);
}

static const struct talos_node *
block_of(const struct talconfig_fact *files, const struct machine *machine)
{
	const struct talos_node *found = NULL;

	for (size_t i = 0; machine && i < files->nodes.len; i++) {
		const char *hostname = files->nodes.at[i].hostname, *name = written_name(machine);

		if (str_eq(hostname, name) || (!found && host_names_match(hostname, name)))
			found = &files->nodes.at[i];
	}
	return found;
}

/* Returns the block's static address on the subnet of this address, or NULL. */
static const char *
prefix_around(const struct talos_node *node, const char *address)
{
	const char *found = NULL;

	EACH (prefix, &node->prefixes) {
		if (ip_in_range(address, *prefix) && (!found || ip_is_among(*prefix, &node->ips)))
			found = *prefix;
	}
	return found;
}

/* The role counts most, then the subnet, and then that the block is one machine's. */
static int
fitness(const struct talos_setup *setup, const struct talos_node *node)
{
	return 4 * (node->control_plane == setup->control_plane) +
	       2 * (prefix_around(node, setup->machine->target.address) != NULL) + (node->ips.len == 1);
}

/* A block is modelled on its predecessor's, else on the most typical of those that fit best. */
void
talos_choose_blocks(struct talos_setup *setup)
{
	const struct talos_node *old =
		block_of(setup->files, machine_predecessor(setup->context, setup->machine));

	setup->block = block_of(setup->files, setup->machine);
	setup->peer = old;
	EACH (node, &setup->files->nodes) {
		if (old || node == setup->block)
			continue;

		int lead = setup->peer ? fitness(setup, node) - fitness(setup, setup->peer) : 1;

		if (lead > 0 || (!lead && node->typicality >= setup->peer->typicality))
			setup->peer = node;
	}
}

static bool
is_ahead(const struct context *context, const struct action *action)
{
	const struct replacement *replacement = context->replacement;

	for (size_t i = context->progress->step; replacement && i < replacement->steps.len; i++) {
		if (replacement->steps.at[i].action == action &&
		    step_applies(context, &replacement->steps.at[i]))
			return true;
	}
	return false;
}

/* Returns the model's address in whose place the machine has its own, or NULL if the block's stays. */
static const char *
replaced_address(const struct talos_setup *setup, const struct talos_node *model, bool succeeds)
{
	const struct machine *old = succeeds ? machine_predecessor(setup->context, setup->machine) : NULL;
	const char *address = setup->machine->target.address, *former = old ? old->target.address : NULL;

	if (talos_node_has_address(model, former))
		return setup->block && ip_equals(former, address) ? NULL : former;
	if (setup->block)
		return NULL;
	return ip_canonical(setup->context->pool, str_or(prefix_around(model, address),
	                                                 model->ips.len == 1 ? *model->ips.at : NULL));
}

/* The result has no model if the machine has no block to write. */
static struct substitutes
substitutes_of(const struct talos_setup *setup)
{
	struct substitutes substitutes = { setup, .model = setup->block ? setup->block : setup->peer };

	if (!setup->files || !substitutes.model || !machine_awaits_join(setup->machine) ||
	    !action_scaffold.applies(setup->context, setup->machine))
		return (struct substitutes){ setup };
	substitutes.succeeds = substitutes.model ==
	                       block_of(setup->files, machine_predecessor(setup->context, setup->machine));
	substitutes.old_address = replaced_address(setup, substitutes.model, substitutes.succeeds);
	substitutes_find(&substitutes);
	return substitutes;
}

static bool
names_one_disk(const struct pairs *selector)
{
	return pairs_get(selector, "serial") || pairs_get(selector, "wwid") || pairs_get(selector, "uuid") ||
	       str_starts(pairs_get(selector, "path"), "/dev/disk/by-id/");
}

/* The model's selector stays if it finds the right disk, and nobody has asked for another. */
static void
add_disk(struct pairs *values, const struct substitutes *substitutes)
{
	const struct talos_setup *setup = substitutes->setup;
	const struct pairs *own = &substitutes->model->disk,
			   *stated = &setup->machine->target.spec->talos.disk;
	const struct pairs *selector = setup->disk ? &setup->selector : stated;
	struct disk_match match =
		setup->disk ? talos_match_disks(setup->host->talos, own, NULL) : (struct disk_match){ 0 };
	struct pool *pool = setup->context->pool;

	if (!stated->len && match.count == 1 && match.first == setup->disk)
		return;
	EACH (term, selector)
		pairs_add(pool, values, pool_printf(pool, "disk.%s", term->key), term->value);
	if (!selector->len && names_one_disk(own) && (!setup->block || substitutes->succeeds))
		pairs_add(pool, values, "disk.serial", "placeholder");
}

static bool
leaves_address_to_dhcp(const struct talos_node *node)
{
	EACH (identifier, &node->identifiers) {
		if (identifier->kind == TALOS_ADDRESS && (identifier->on_main_link || !identifier->link))
			return false;
	}
	return true;
}

static void
add_address(struct pairs *values, const struct substitutes *substitutes)
{
	const struct talos_setup *setup = substitutes->setup;
	const struct talos_node *model = substitutes->model;
	const char *address = setup->machine->target.address;
	struct pool *pool = setup->context->pool;
	bool moves =
		ip_is_among(substitutes->old_address, &model->prefixes) && !prefix_around(model, address);
	bool pins = !setup->block && !model->prefixes.len && !model->dhcp &&
	            !ip_equals(address, talos_maintenance_address(setup->machine));

	pairs_add(pool, values, "ip", address);
	pairs_add(pool, values, "old-ip", substitutes->old_address);
	pairs_add(pool, values, "prefix", moves || pins ? setup->prefix : NULL);
	pairs_add(pool, values, "mac", pins ? setup->mac : NULL);
	if (!setup->block || substitutes->succeeds)
		pairs_add(pool, values, "gateway",
		          moves || pins ? setup->gateway : setup->machine->target.spec->gateway);
}

struct pairs
talos_edit_values(const struct context *context, const struct machine *machine)
{
	struct pool *pool = context->pool;
	struct pairs values = { 0 };

	if (machine_is_old(machine)) {
		pairs_add(pool, &values, "remove", written_name(machine));
		return values;
	}

	struct talos_setup setup = talos_setup(context, machine);
	struct substitutes substitutes = substitutes_of(&setup);
	const struct machine *old = machine_predecessor(context, machine);

	if (old && machine_awaits_join(machine) && is_ahead(context, &action_remove_block))
		pairs_add(pool, &values, "retires", written_name(old));
	if (!substitutes.model)
		return values;

	const struct host *running = talos_block_host(&setup, substitutes.model);
	const char *schematic = machine->target.spec->talos.schematic;

	pairs_add(pool, &values, "hostname", written_name(machine));
	pairs_add(pool, &values, "peer", substitutes.model->hostname);
	pairs_add(pool, &values, "succeeds", substitutes.succeeds ? "yes" : NULL);
	pairs_add(pool, &values, "control-plane", setup.control_plane ? "yes" : NULL);
	/* A schematic that the model spells out may be the one that the window states. */
	if (substitutes.model->schematic || !running || !str_eq(running->talos->schematic, schematic))
		pairs_add(pool, &values, "schematic", schematic);
	add_address(&values, &substitutes);
	add_disk(&values, &substitutes);
	EACH (value, &substitutes.values)
		pairs_add(pool, &values, value->key, value->value);
	EACH (patch, &machine->target.spec->talos.patches)
		pairs_add(pool, &values, "patch", *patch);
	return values;
}

/* Each edit has a feed of its own, which is loading until that very edit has been tried. */
static const char *
subject_of(const struct context *context, const struct machine *machine, struct pairs values)
{
	uint64_t hash = 0;

	EACH (value, &values)
		hash = str_hash(str_hash(hash, value->key), value->value);
	return pool_printf(context->pool, "%s %016" PRIx64, machine->target.id.text, hash);
}

const char *
talos_edit_subject(const struct context *context, const struct machine *machine)
{
	return subject_of(context, machine, talos_edit_values(context, machine));
}

void
talos_subscribe_talconfig(const struct context *context, const struct machine *machine,
                          struct subscriber *subscriber)
{
	struct pool *pool = &subscriber->subscriptions->pool;
	struct pairs values = talos_edit_values(context, machine);

	subscribe(subscriber, SOURCE_TALCONFIG, machine->target.id.text)->target =
		target_copy(pool, &machine->target);
	if (!values.len)
		return;

	struct subscription *edit =
		subscribe(subscriber, SOURCE_TALCONFIG, subject_of(context, machine, values));

	edit->target = target_copy(pool, &machine->target);
	edit->values = pairs_copy(pool, &values);
}

const struct talos_edit *
talos_edit(const struct context *context, const struct machine *machine, int64_t since_ms)
{
	const struct feed *feed = gate_need(context, SOURCE_TALCONFIG, talos_edit_subject(context, machine),
	                                    &(struct reason){ .text = "" });
	const struct talconfig_fact *files = feed && feed->seen_ms >= since_ms ? feed_one(feed) : NULL;

	return files ? &files->edit : NULL;
}

static const char *
open_question(const struct substitutes *substitutes)
{
	return pool_printf(substitutes->setup->context->pool,
	                   "%s Answer in the console, or under 'substitute'", substitutes->question.text);
}

const char *
talos_scaffold_lacks(const struct context *context, const struct machine *machine)
{
	struct talos_setup setup = talos_setup(context, machine);
	struct substitutes substitutes = substitutes_of(&setup);

	if (!substitutes.model)
		return setup.files ? "the talconfig lists no node to follow"
		                   : "the talconfig has not been read";
	if (substitutes.fault || substitutes.question.key)
		return substitutes.fault ? substitutes.fault : open_question(&substitutes);
	if (!setup.host || setup.hardware_fault || !setup.disk || !setup.prefix)
		return str_or(setup.hardware_fault, "the machine's disk and subnet are not known yet");
	return NULL;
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

static void
check_block(struct findings *findings, const struct talos_setup *setup, const struct substitutes *substitutes)
{
	const struct talos_node *node = setup->block;
	const char *address = setup->machine->target.address, *other = prefix_around(node, address);
	bool will_move = substitutes->old_address && is_ahead(setup->context, &action_scaffold);

	if (node->control_plane != setup->control_plane)
		findings_add(findings, BROKEN, "its block is a %s's, and the window plans a %s",
		             node->control_plane ? "control plane" : "worker",
		             setup->control_plane ? "control plane" : "worker");
	if (node->vip && !setup->control_plane)
		findings_add(findings, BROKEN, "its block gives a worker the VIP %s", node->vip);
	/* The address may also come from DHCP, or from a variable that cannot be read. */
	if (!will_move && node->prefixes.len && !node->dhcp && !ip_is_among(address, &node->prefixes) &&
	    (other || !ip_is_among(address, &node->ips)))
		findings_add(findings, BROKEN, "its block has the address %s, not %s",
		             str_or(other, node->prefixes.at[0]), address);
}

static void
check_scaffold(struct findings *findings, const struct substitutes *substitutes,
               const struct talos_edit *edit)
{
	const struct talos_setup *setup = substitutes->setup;
	const char *lease = talos_maintenance_address(setup->machine),
		   *address = setup->machine->target.address;

	if (!substitutes->model) {
		findings_add(findings, BROKEN, "the talconfig lists no node to follow");
		return;
	}
	if (substitutes->question.key && !substitutes->fault)
		findings_add(findings, UNMET, "%s", open_question(substitutes));
	if (edit && edit->error)
		findings_add(findings, BROKEN, "scaffold would fail: %s", edit->error);
	if (edit && edit->unverified.len)
		findings_add(findings, DOUBTFUL, "scaffold will need consent (--unverified): %s",
		             names_phrase(setup->context->pool, &edit->unverified, 2));
	if (substitutes->edits.len)
		findings_add(findings, DOUBTFUL,
		             "scaffold edits no patch file, so %s must be replaced by hand",
		             names_phrase(setup->context->pool, &substitutes->edits, 2));
	if (substitutes->likely.len)
		findings_add(findings, DOUBTFUL,
		             "scaffold may have to ask what replaces %s; 'substitute' can say so",
		             names_phrase(setup->context->pool, &substitutes->likely, 3));
	if (substitutes->model->dhcp && leaves_address_to_dhcp(substitutes->model) &&
	    !ip_equals(lease, address))
		findings_add(findings, DOUBTFUL,
		             "its block will leave its address to DHCP, which gives it %s, not %s", lease,
		             address);
}

void
talos_check_blocks(struct findings *findings, const struct talos_setup *setup)
{
	const struct context *context = setup->context;
	const struct talos_node *inherited =
		block_of(setup->files, machine_taken_over(context, setup->machine));
	const char *address = setup->machine->target.address;
	struct substitutes substitutes = substitutes_of(setup);
	const struct talos_edit *edit = talos_edit(context, setup->machine, 0);
	bool scaffolds = is_ahead(context, &action_scaffold);

	EACH (node, &setup->files->nodes) {
		if (ip_equals(node->vip, address) || ip_equals(node->gateway, address))
			findings_add(findings, BROKEN, "%s is the %s", address,
			             ip_equals(node->vip, address) ? "VIP" : "gateway");
		if (node != setup->block && node != inherited && talos_node_has_address(node, address))
			findings_add(findings, BROKEN, "address %s is %s's in the talconfig", address,
			             node->hostname);
	}
	if (setup->host)
		check_distinct(findings, setup);
	if (setup->block && substitutes.model)
		check_block(findings, setup, &substitutes);
	if (substitutes.fault)
		findings_add(findings, substitutes.question.key ? UNMET : BROKEN, "%s", substitutes.fault);
	if (scaffolds)
		check_scaffold(findings, &substitutes, edit);
	else if (setup->block && substitutes.foreign.len)
		findings_add(findings, UNMET,
		             "its block has %s, which the machine lacks: run scaffold, or map each to itself "
		             "under 'substitute'",
		             names_phrase(context->pool, &substitutes.foreign, 2));
	if (edit && edit->removal_error)
		findings_add(findings, BROKEN, "remove-block would fail: %s", edit->removal_error);
	if (!edit && substitutes.model && scaffolds)
		findings_need(findings, context, SOURCE_TALCONFIG,
		              talos_edit_subject(context, setup->machine), UNKNOWN);
}

bool
talos_block_question(const struct talos_setup *setup, struct question *question)
{
	struct substitutes substitutes = substitutes_of(setup);

	if (!substitutes.question.key || !is_ahead(setup->context, &action_scaffold))
		return false;
	*question = substitutes.question;
	return true;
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
