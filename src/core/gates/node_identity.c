#include "base/str.h"
#include "core/facts/identifiers.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

#define VSPHERE_SCHEME "vsphere://"

static const char *
provider_key(const struct context *context, const struct machine *machine)
{
	return pool_printf(context->pool, "provider/%s", machine->target.name);
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine_is_old(machine) && machine->node)
			pairs_add(context->pool, notes, provider_key(context, machine),
			          machine->node->provider_id);
	}
}

static bool
name_is_claimed(const struct context *context, const char *name)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine->state->expect.node != EXPECT_NO && str_eq(machine->target.name, name))
			return true;
	}
	return false;
}

/* A kubelet that restarts registers again: uncordoned, and without its labels. */
static void
check_retired(struct findings *findings, const struct context *context)
{
	EACH_WINDOW_MACHINE (machine, context) {
		const struct identity *identity = &machine->state->identity;
		const struct node *node = machine->node ? machine->node : machine->namesake;
		bool has_served = machine_is_old(machine) || identity->node_uid ||
		                  (machine->state->power_touched && !progress_is_open(machine->progress));

		if (!node || !has_served || machine->state->expect.node != EXPECT_NO)
			continue;
		if (!name_is_claimed(context, node->meta.name) ||
		    str_eq(identity->machine_id, node->machine_id)) {
			if (findings_add(findings, BROKEN, "retired %s has registered again",
			                 node->meta.name))
				findings->why->node = node->meta.name;
		}
	}
}

static void
check_address_is_free(struct findings *findings, const struct context *context, const char *address,
                      const struct node *holder)
{
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node != holder && node->addresses.len && str_eq(node->addresses.at[0], address))
			findings_add(findings, BROKEN, "address %s is also %s's", address, node->meta.name);
	}
}

static void
check_provider(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);
	const char *id = machine->node->provider_id;

	if (str_empty(id) && old &&
	    !str_empty(old->node ? old->node->provider_id
	                         : pairs_get(&context->run->baseline, provider_key(context, old))))
		findings_add(findings, UNMET, "no provider ID; the old node had one");
	if (!str_starts(id, VSPHERE_SCHEME) || !machine->target.spec ||
	    machine->target.spec->power != POWER_VSPHERE)
		return;

	const struct power *power = machine_need_power(findings, context, machine);
	const char *uuid = id + strlen(VSPHERE_SCHEME);

	if (power && !uuid_equals(uuid, power->bios_uuid) && !uuid_equals(uuid, power->uuid))
		findings_add(findings, BROKEN, "provider ID names another VM: %s", uuid);
}

static void
check_node(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct node *node = machine->node;
	const char *machine_id = machine->state->identity.machine_id;
	const char *planned = machine->target.spec ? machine->target.spec->ip : NULL;

	if (node->meta.deleting)
		findings_add(findings, BROKEN, "Node is being deleted, and not by this window");
	if (machine_id && !str_empty(node->machine_id) && !str_eq(machine_id, node->machine_id))
		findings_add(findings, BROKEN, "Node was adopted by another machine");
	if (planned && !node->addresses.len)
		findings_add(findings, machine_is_new(machine) ? UNMET : DOUBTFUL, "Node has no address yet");
	else if (planned && !names_has(&node->addresses, planned))
		findings_add(findings, BROKEN, "Node's address is %s, not %s", node->addresses.at[0],
		             planned);
	if (node->addresses.len)
		check_address_is_free(findings, context, node->addresses.at[0], node);
	check_provider(findings, context, machine);
}

static void
check_missing(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct identity *identity = &machine->state->identity;
	const struct node *namesake = machine->namesake;
	const struct member_status *status = etcd_member_of(&context->etcd, machine);

	if (identity->node_uid && namesake)
		findings_add(findings, BROKEN, "Node was replaced: its UID is now %.8s", namesake->meta.uid);
	else if (machine_is_dead(machine) && !namesake)
		findings_add(findings, DOUBTFUL, "Node is already gone");
	else if (identity->node_uid)
		findings_add(findings, BROKEN, "Node was deleted, and not by this window");
	else if (!machine_is_new(machine))
		findings_add(findings, BROKEN, "no Node of this machine is named %s", machine->target.name);
	else if (!namesake || str_empty(namesake->machine_id))
		findings_add(findings, UNMET, "not registered yet%s",
		             status && status->member->learner ? ": it is still a learner in etcd" : "");
	else if (identity->machine_id || machine_need_host(findings, context, machine))
		findings_add(findings, BROKEN, "Node %s is another machine's", machine->target.name);
}

static enum verdict
check_vacancy(struct findings *findings, const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_taken_over(context, machine);
	const struct node *holder = old ? old->node : NULL;

	if (machine->node && machine->node != holder)
		findings_add(findings, BROKEN, "registered before its join");
	if (machine->namesake && machine->namesake != holder)
		findings_add(findings, BROKEN, "a Node named %s exists already", machine->target.name);
	check_address_is_free(findings, context, machine->target.address, holder);
	if (machine_distro(context, machine)->check_vacancy)
		machine_distro(context, machine)->check_vacancy(findings, context, machine);
	return findings_end(findings, MET,
	                    holder ? "takes over from the old Node" : "name and address are free");
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	enum expect expect = machine->state->expect.node;
	struct findings findings = { why };

	check_retired(&findings, context);
	if (expect == EXPECT_EITHER)
		return findings_end(&findings, MET, "a change is under way");
	if (expect == EXPECT_NO)
		return machine_is_new(machine) ? check_vacancy(&findings, context, machine)
		                               : findings_end(&findings, MET, "Node is gone");
	if (machine->node)
		check_node(&findings, context, machine);
	else
		check_missing(&findings, context, machine);
	return findings_end(&findings, MET, "Node %.8s", machine->node ? machine->node->meta.uid : "");
}

const struct gate gate_node_identity = {
	.name = "node-identity",
	.help = "The Node is this machine's own, and no retired node has come back.",
	.advice = "If a retired node is back, stop its host and then delete its Node. If a new node's "
		  "address or provider ID is wrong, roll back and correct the machine. Delete a leftover "
		  "node-password Secret only if no live machine has that name.",
	.pane = PANE_IDENTITY,
	.scope = ON_OLD | ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(10),
	.unwaivable = true,
	.check = check,
	.baseline = baseline,
};
