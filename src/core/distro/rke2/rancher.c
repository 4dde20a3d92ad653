#include "core/distro/rke2/rancher.h"

#include "base/str.h"
#include "core/actions/action.h"
#include "core/cluster/machine.h"
#include "core/distro/rke2/join.h"

/* Rancher's servers run workloads only if they are workers too, which its label on the old node tells. */
static bool
is_worker(const struct machine *machine)
{
	return machine->target.roles & ROLE_WORKER ||
	       (!machine->target.spec->roles &&
	        pairs_get(&machine->progress->old.identity.labels, "node-role.kubernetes.io/worker"));
}

struct pairs
rancher_join_flags(const struct context *context, const struct machine *machine)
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

/* Rancher's agent proves nothing, since Rancher 2.15 installs it on imported clusters too. */
bool
rancher_owns(const struct context *context, const struct machine *machine)
{
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	return (host && host->has_rancher_config) ||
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
rancher_find_machine(const struct context *context, const struct machine *machine)
{
	EACH_FACT (struct resource, rancher_machine,
	           feed_all(store_feed(context->store, SOURCE_RANCHER, RANCHER_MACHINES))) {
		if (machine_is_for(context, rancher_machine, machine))
			return rancher_machine;
	}
	return NULL;
}

static bool
is_chosen(const struct window *window)
{
	return window->rancher.registration;
}

static const struct feed *
machines(const struct context *context)
{
	return store_feed(context->store, SOURCE_RANCHER, RANCHER_MACHINES);
}

static void
subscribe_machines(const struct context *context, struct subscriber *subscriber)
{
	if (context->window->rancher.url)
		subscribe(subscriber, SOURCE_RANCHER, RANCHER_MACHINES);
}

/* An earlier action run deleted the Machine, so Rancher will not remove a Node that has registered since. */
static bool
has_outlived_its_machine(const struct action_context *act)
{
	const struct progress *progress = act->context->progress;

	for (size_t i = act->run->first_sent; i < progress->sent_effects.len; i++) {
		if (progress->sent_effects.at[i].kind == EFFECT_DELETE_MACHINE)
			return false;
	}
	return act->machine->state->retirements;
}

static enum action_result
delete_node(struct action_context *act)
{
	const struct node *node = act->machine->node;
	const struct resource *object = rancher_find_machine(act->context, act->machine);
	struct reason why = { 0 };

	if (!gate_need(act->context, SOURCE_RANCHER, RANCHER_MACHINES, &why))
		return action_wait(act, "%s", why.text);
	if (!object && has_outlived_its_machine(act))
		return action_send_to(act, EFFECT_DELETE_NODE, node, (struct pairs){ 0 });
	if (!object || object->meta.deleting)
		return action_wait(act, "waiting for Rancher to remove %s", node->meta.name);

	struct effect effect = { .kind = EFFECT_DELETE_MACHINE,
		                 .object = object->fact.key,
		                 .uid = object->meta.uid };

	return action_send(act, effect, NULL);
}

static const char *
refuse_delete(const struct context *context, const struct machine *machine)
{
	const struct resource *object = rancher_find_machine(context, machine);

	if (object && !str_eq(pairs_get(&object->fields, "spec.infrastructureRef.kind"), "CustomMachine"))
		return "it is a node driver's, and Rancher would destroy its VM";
	if (rancher_owns(context, machine) && !is_chosen(context->window))
		return "Rancher owns it: the window needs rancher.url and rancher.registration";
	return NULL;
}

/* Someone else may have deleted the Machine. Stale lists prove nothing, and must not bar a rescue. */
static bool
has_lost_its_machine(const struct context *context, const struct machine *old)
{
	const struct feed *feed = machines(context);

	if (!context->variant)
		return false;
	if (old->state->expect.node == EXPECT_NO)
		return true;
	if (feed->state != FEED_LIVE || !feed_fresh(feed, context->now_ms) ||
	    !feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms))
		return false;

	const struct resource *object = rancher_find_machine(context, old);

	return object ? object->meta.deleting : !old->node && old->state->identity.node_uid;
}

static const char *
machine_is_deleted(const struct context *context, const struct machine *old)
{
	return old->state->retirements || has_lost_its_machine(context, old)
	               ? "its Machine in Rancher has been deleted"
	               : NULL;
}

const struct distro_variant variant_rancher = {
	.title = "Rancher",
	.is_chosen = is_chosen,
	.machines = machines,
	.find_machine = rancher_find_machine,
	.delete_node = delete_node,
	.subscribe = subscribe_machines,
	.refuse_delete = refuse_delete,
	.no_return_reason = machine_is_deleted,
};
