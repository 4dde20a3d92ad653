/* This matches the window's machines with their Nodes, and finds the servers among all nodes. */
#include "base/str.h"
#include "core/cluster/machine.h"

static const struct machine_state other_node_state = {
	.expect = { EXPECT_YES, EXPECT_YES, EXPECT_YES, EXPECT_YES },
};

/* A name proves nothing: a Node is a machine's own by its pinned UID, or else by its machine-id. */
static bool
owns_node(const struct context *context, const struct machine *machine, const struct node *node)
{
	bool successor = machine_is_new(machine);
	const struct identity *identity = &machine->state->identity;
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	/* Someone has started it again in mid-rollback, and this second Node must go too. */
	if (successor && machine->progress->state == PROGRESS_ROLLING_BACK &&
	    machine->state->expect.node != EXPECT_YES && identity->machine_id &&
	    str_eq(identity->machine_id, node->machine_id))
		return true;
	if (identity->node_uid)
		return str_eq(identity->node_uid, node->meta.uid);
	if (successor && str_eq(machine->progress->old.identity.node_uid, node->meta.uid))
		return false;
	if (successor && machine_distro(context, machine)->owns_node)
		return machine_distro(context, machine)->owns_node(context, machine, node);
	/* If someone starts the old machine, it answers at the new one's address and registers again. */
	if (successor && machine->progress->replacement->takeover && !identity->machine_id &&
	    node->machine_id && str_eq(machine->progress->old.identity.machine_id, node->machine_id))
		return false;
	if (identity->machine_id || successor)
		return str_eq(node->machine_id, str_or(identity->machine_id, host ? host->machine_id : NULL));
	return true;
}

static unsigned
roles_of(const struct context *context, const struct machine *machine, const struct machine *old)
{
	const struct replacement *replacement = machine->progress->replacement;

	if (machine->state->identity.roles)
		return machine->state->identity.roles;
	if (machine_is_old(machine))
		return machine->node ? node_roles(context, machine->node) : 0;
	if (machine->target.spec->roles)
		return machine->target.spec->roles;
	return old && old->target.roles ? old->target.roles
	       : replacement->roles     ? replacement->roles
	                                : ROLE_WORKER;
}

static struct machine
window_machine(const struct context *context, const struct progress *progress, enum side side,
               const struct machine *old)
{
	const struct distro *distro = progress->replacement->distro;
	const struct machine_spec *spec =
		side == SIDE_NEW ? &progress->replacement->successor : &progress->replacement->old;
	const struct machine_state *state = side == SIDE_NEW ? &progress->successor : &progress->old;
	const char *name =
		distro->node_name ? distro->node_name(context, spec->name, &state->settings) : spec->name;
	const struct node *node = feed_get(context_feed(context, SOURCE_NODES), name);
	struct machine machine = {
		.target = {
			.id = target_id_make(context->pool, side, spec->name),
			.name = name,
			.address = str_or(spec->ip, state->identity.address),
			.host_key = state->identity.host_key,
			.uuid = state->identity.uuid,
			.spec = spec,
		},
		.side = progress == context->progress ? side : SIDE_NONE,
		.state = state,
		.progress = progress,
	};

	if (node && owns_node(context, &machine, node))
		machine.node = node;
	else
		machine.namesake = node;
	if (!machine.target.address && machine.node && machine.node->addresses.len)
		machine.target.address = machine.node->addresses.at[0];
	machine.target.roles = roles_of(context, &machine, old);
	/* The window may call a server a worker too, but its Node counts as a server alone. */
	if (machine.target.roles & ROLE_SERVER)
		machine.target.roles &= ROLE_SERVER;
	return machine;
}

static const struct machine *
other_node(const struct context *context, const char *name)
{
	struct machine *machine = pool_alloc(context->pool, sizeof(*machine));
	const struct node *node = feed_get(context_feed(context, SOURCE_NODES), name);
	const char *pinned = pairs_get(&context->run->servers, name);

	machine->target = (struct target){
		.id = target_id_make(context->pool, SIDE_NONE, name),
		.name = pool_str(context->pool, name),
		.address = node && node->addresses.len ? node->addresses.at[0] : pinned,
		.roles = node     ? node_roles(context, node)
		         : pinned ? ROLE_SERVER
		                  : 0,
	};
	machine->state = &other_node_state;
	machine->node = node;
	return machine;
}

static const struct machine *
machine_named(const struct context *context, const char *name)
{
	const struct machine *found = NULL;

	EACH_WINDOW_MACHINE (machine, context) {
		/* In a takeover the old machine comes first, and keeps the name for as long as its Node. */
		if ((str_eq(machine->target.name, name) || str_eq(machine->target.id.name, name)) &&
		    (!found || machine->node || (!found->node && found->state->expect.node == EXPECT_NO)))
			found = machine;
	}
	return found;
}

const struct machine *
context_machine_named(const struct context *context, const char *name)
{
	const struct machine *machine = machine_named(context, name);

	return machine ? machine : other_node(context, name);
}

const struct machine *
context_machine(const struct context *context, struct target_id id)
{
	EACH_WINDOW_MACHINE (machine, context) {
		if (target_id_equals(machine->target.id, id) ||
		    (id.side == machine->target.id.side && str_eq(id.name, machine->target.name)))
			return machine;
	}
	return id.name ? other_node(context, id.name) : NULL;
}

static void
add_window_machines(struct context *context)
{
	EACH (progress, &context->run->replacements) {
		struct machine old = { 0 };

		if (progress->replacement->old.name) {
			old = window_machine(context, progress, SIDE_OLD, NULL);
			*list_add(context->pool, &context->machines) = old;
		}
		if (progress->replacement->successor.name) {
			struct machine successor = window_machine(context, progress, SIDE_NEW, &old);

			*list_add(context->pool, &context->machines) = successor;
		}
	}
	EACH_WINDOW_MACHINE (machine, context) {
		if (machine->side == SIDE_OLD)
			context->old = machine;
		if (machine->side == SIDE_NEW)
			context->successor = machine;
	}
}

static void
add_other_server(struct context *context, const char *name)
{
	if (!machine_named(context, name))
		*list_add(context->pool, &context->servers) = *other_node(context, name);
}

/* With the API down from the start and no journal, only the runbook says what an old machine is. */
static bool
is_presumed_server(const struct context *context, const struct machine *machine)
{
	const struct replacement *replacement = machine->progress->replacement;

	return !context->run->servers.len && !feed_all(context_feed(context, SOURCE_NODES)).len &&
	       context_feed(context, SOURCE_API)->state == FEED_FAILED && replacement->roles == ROLE_SERVER &&
	       !machine_is_dead(machine);
}

static void
add_servers(struct context *context)
{
	const struct feed *nodes = context_feed(context, SOURCE_NODES);

	EACH_WINDOW_MACHINE (machine, context) {
		bool pinned =
			machine_is_old(machine) && (pairs_get(&context->run->servers, machine->target.name) ||
		                                    is_presumed_server(context, machine));

		if (!(machine->target.roles & ROLE_ETCD) && !(pinned && !machine->target.roles))
			continue;
		if (machine->state->expect.member == EXPECT_NO && !machine->node)
			continue;

		struct machine *server = list_add(context->pool, &context->servers);

		*server = *machine;
		server->target.roles |= ROLE_ETCD;
		server->target.address = str_or(machine->target.address,
		                                pairs_get(&context->run->servers, machine->target.name));
	}
	EACH_FACT (struct node, node, feed_all(nodes)) {
		if (node_roles(context, node) & ROLE_ETCD)
			add_other_server(context, node->meta.name);
	}
	if (!feed_all(nodes).len) {
		EACH (server, &context->run->servers)
			add_other_server(context, server->key);
	}
}

void
context_add_machines(struct context *context)
{
	add_window_machines(context);
	if (window_distro(context->window))
		add_servers(context);
}

struct pairs
context_server_addresses(const struct context *context)
{
	struct pairs addresses = { 0 };

	EACH (server, &context->servers)
		pairs_set(context->pool, &addresses, server->target.name, server->target.address);
	return addresses;
}

const char *
context_misfit(const struct context *context)
{
	const struct replacement *replacement = context->replacement;
	const struct machine *sides[] = { context->old, context->successor };

	for (size_t i = 0; i < COUNT(sides); i++) {
		if (sides[i] && replacement->roles && sides[i]->target.roles & ~replacement->roles)
			return pool_printf(context->pool, "%s is a %s, which runbook %s does not replace",
			                   sides[i]->target.name,
			                   sides[i]->target.roles & ROLE_SERVER ? "server" : "worker",
			                   replacement->runbook);
	}
	/* A runbook for either platform goes by the window, which may not have said. */
	EACH_DISTRO (distro, context->run->catalog) {
		if (context->old && context->old->node && machine_uses_ssh(context->old) &&
		    distro->access != ACCESS_NONE && distro->access != ACCESS_SSH &&
		    distro->runs_on(context->old->node))
			return pool_printf(
				context->pool, "%s runs %s: give the window a section '%s', if only '%s: {}'",
				context->old->target.name, distro->title, distro->name, distro->name);
	}
	return NULL;
}
