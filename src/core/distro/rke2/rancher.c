#include "core/distro/rke2/rancher.h"

#include "base/str.h"
#include "core/actions/action.h"
#include "core/cluster/machine.h"
#include "core/distro/rke2/join.h"
#include "core/gates/resources.h"

/* Each node may put off a timeout by this much, so that one whose probes flap cannot do so for ever. */
#define RESTART_MS MINUTES(10)

enum {
	NAMES_SHOWN = 4
};

/* Rancher labels the Nodes of its workers. The labels are pinned only before the old node changes. */
static bool
old_is_worker(const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);

	return pairs_get(old && old->node ? &old->node->meta.labels : &machine->progress->old.identity.labels,
	                 "node-role.kubernetes.io/worker");
}

/* Rancher taints a server unless it is a worker too. */
static bool
is_worker(const struct context *context, const struct machine *machine)
{
	unsigned stated = machine->target.spec->roles;

	return (machine->target.roles | stated) & ROLE_WORKER || (!stated && old_is_worker(context, machine));
}

void
rancher_describe_join(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;

	preview_line(preview, TONE_PLAIN,
	             "Runs Rancher's registration command on %s; Rancher picks the version.",
	             machine->target.name);
	if (!is_worker(act->context, machine) && old_is_worker(act->context, machine))
		preview_line(
			preview, TONE_WARN,
			"%s is a worker too, but Rancher will taint its successor. Add worker to new.roles.",
			machine->progress->replacement->old.name);
}

struct pairs
rancher_join_flags(const struct context *context, const struct machine *machine)
{
	const struct target *target = &machine->target;
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);
	struct pool *pool = context->pool;
	struct names labels = early_labels(pool, target->spec), taints = early_taints(pool, target->spec);
	struct pairs flags = { 0 };

	if (target->roles & ROLE_ETCD)
		pairs_add(pool, &flags, "--etcd", "");
	if (target->roles & ROLE_CONTROL_PLANE)
		pairs_add(pool, &flags, "--controlplane", "");
	if (is_worker(context, machine))
		pairs_add(pool, &flags, "--worker", "");
	pairs_add(pool, &flags, "--node-name", target->name);
	pairs_add(pool, &flags, "--internal-address",
	          str_or(host ? join_node_ip(context, machine, host) : NULL, target->address));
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

static const struct feed *
machines(const struct context *context)
{
	return store_feed(context->store, SOURCE_RANCHER, RANCHER_MACHINES);
}

static const char *
node_name(const struct resource *object)
{
	return resource_text(object, "status.nodeRef.name");
}

/*
 * Rancher lists the Machines of all its clusters together, so a node's name alone proves nothing. Only a
 * Machine of v1beta1 has its Node's UID. `node` may be NULL.
 */
static enum answer
is_machine_of(const struct resource *object, const struct node *node, const char *node_uid)
{
	const char *its_uid = pairs_get(&object->fields, "status.nodeRef.uid");
	const char *uid = node ? pairs_get(&node->meta.labels, "rke.cattle.io/machine") : NULL;
	const char *name = node ? pairs_get(&node->annotations, "cluster.x-k8s.io/machine") : NULL;

	if (its_uid)
		return str_eq(its_uid, node_uid) ? ANSWER_YES : ANSWER_NO;
	if (!uid && !name)
		return ANSWER_UNKNOWN;
	return str_eq(uid, object->meta.uid) || str_eq(name, object->meta.name) ? ANSWER_YES : ANSWER_NO;
}

static bool
has_node_here(const struct context *context, const struct resource *object)
{
	const struct node *node = feed_get(context_feed(context, SOURCE_NODES), node_name(object));

	return node && is_machine_of(object, node, node->meta.uid) == ANSWER_YES;
}

/* The window may give the cluster's ID, which no Machine has, or nothing. */
static const char *
cluster_name(const struct context *context)
{
	EACH_FACT (struct resource, object, feed_all(machines(context))) {
		if (has_node_here(context, object))
			return pairs_get(&object->fields, "spec.clusterName");
	}
	return context->window->rancher.cluster;
}

const struct resource *
rancher_find_machine(const struct context *context, const struct machine *machine)
{
	const char *uid = machine->node ? machine->node->meta.uid : machine->state->identity.node_uid;

	EACH_FACT (struct resource, object, feed_all(machines(context))) {
		enum answer answer = is_machine_of(object, machine->node, uid);

		/* In a takeover, the Machine with this name may be the other machine's. */
		if (answer == ANSWER_YES ||
		    (answer == ANSWER_UNKNOWN && uid && str_eq(node_name(object), machine->target.name) &&
		     !has_node_here(context, object) &&
		     str_eq(resource_text(object, "spec.clusterName"), cluster_name(context))))
			return object;
	}
	return NULL;
}

/* Rancher makes a Machine's condition Reconciled unknown while it restarts the node. */
static int64_t
advanced_ms(const struct context *context)
{
	int64_t latest_ms = 0, limit_ms = context->progress->step_began_ms, at_ms;

	EACH_FACT (struct resource, object, feed_all(machines(context))) {
		if (object->meta.deleting || !has_node_here(context, object))
			continue;
		limit_ms += RESTART_MS;
		if (units_parse_time(resource_condition(context, object, "Reconciled", "lastTransitionTime"),
		                     &at_ms))
			latest_ms = MAX(latest_ms, at_ms);
	}
	return MIN(latest_ms, limit_ms);
}

static bool
is_chosen(const struct window *window)
{
	return window->rancher.registration;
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
await_removal(struct action_context *act, const struct resource *deleted)
{
	const struct context *context = act->context;
	const char *name = act->machine->target.name;
	const char *stage = deleted ? resource_condition(context, deleted, "Deleting", "message") : "";

	EACH_FACT (struct resource, object, feed_all(machines(context))) {
		const char *message = resource_condition(context, object, "Reconciled", "message");

		if (act->machine->target.roles & ROLE_SERVER && *message && !object->meta.deleting &&
		    has_node_here(context, object))
			return action_wait(act, "Rancher is configuring %s: %s", node_name(object), message);
	}
	return action_wait(act, "waiting for Rancher to remove %s%s%s", name, *stage ? ": " : "", stage);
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
		return await_removal(act, object);

	struct effect effect = { .kind = EFFECT_DELETE_MACHINE,
		                 .object = object->fact.key,
		                 .uid = object->meta.uid };

	pairs_add(act->context->pool, &effect.values, "apiVersion", resource_text(object, "apiVersion"));
	return action_send(act, effect, NULL);
}

/* RKE2 notes its arguments on its Node, and Rancher names the server by an address. */
static bool
joined_through(const struct context *context, const struct node *node, const struct node *server)
{
	const char *arguments = str_or(pairs_get(&node->annotations, "rke2.io/node-args"), "");

	EACH (address, &server->addresses) {
		if (strstr(arguments,
		           pool_printf(context->pool, strchr(*address, ':') ? "//[%s]:" : "//%s:", *address)))
			return node != server;
	}
	return false;
}

static const char *
delete_warning(const struct context *context, const struct machine *machine)
{
	struct names joined = { 0 };

	if (!(machine->target.roles & ROLE_SERVER) || !machine->node)
		return NULL;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (joined_through(context, node, machine->node))
			names_add(context->pool, &joined, node->meta.name);
	}
	return pool_printf(context->pool,
	                   "delete-node makes Rancher restart RKE2 on each node that joined through %s%s%s",
	                   machine->target.name, joined.len ? ": " : "",
	                   joined.len ? names_phrase(context->pool, &joined, NAMES_SHOWN) : "");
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
	.cluster_name = cluster_name,
	.advanced_ms = advanced_ms,
	.delete_node = delete_node,
	.delete_warning = delete_warning,
	.subscribe = subscribe_machines,
	.refuse_delete = refuse_delete,
	.no_return_reason = machine_is_deleted,
};
