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

const struct machine *
context_machine_at(const struct context *context, size_t position)
{
	if (position >= context->table->named.len)
		return NULL;

	const struct machine *machine = &context->table->named.at[position];
	const struct progress *first = context->run->replacements.at;
	const struct look_ahead *ahead = context->ahead;

	if (machine->progress == context->progress)
		return machine_is_old(machine) ? context->old : context->successor;
	if (ahead && ahead->turns[machine->progress - first] < ahead->turns[context->progress - first])
		return &ahead->finished->named.at[position];
	return machine;
}

/* Returns the machine as the table has it, or NULL. */
static const struct machine *
find_side(const struct context *context, const struct progress *progress, enum side side)
{
	const struct replacement *replacement = progress ? progress->replacement : NULL;

	if (!replacement)
		return NULL;

	const struct machine_spec *spec = side == SIDE_NEW ? &replacement->successor : &replacement->old;
	struct positions named = index_find(&context->table->by_name, spec->name);

	EACH (position, &named) {
		if (context->table->named.at[*position].target.spec == spec)
			return &context->table->named.at[*position];
	}
	return NULL;
}

const struct machine *
context_side_of(const struct context *context, const struct progress *progress, enum side side)
{
	const struct machine *shared = find_side(context, progress, side);

	return shared ? context_machine_at(context, shared->position) : NULL;
}

static const struct machine *
machine_named(const struct context *context, const char *name)
{
	struct positions named = index_find(&context->table->by_name, name);
	const struct machine *found = NULL;

	EACH (position, &named) {
		const struct machine *machine = context_machine_at(context, *position);

		/* In a takeover the old machine comes first, and keeps the name for as long as its Node. */
		if (!found || machine->node || (!found->node && found->state->expect.node == EXPECT_NO))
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
	struct positions named = index_find(&context->table->by_name, id.name);

	EACH (position, &named) {
		if (context->table->named.at[*position].target.id.side == id.side)
			return context_machine_at(context, *position);
	}
	return id.name ? other_node(context, id.name) : NULL;
}

static const struct machine *
add_machine(struct pool *pool, struct machine_table *table, struct machine machine)
{
	machine.position = table->named.len;
	index_add(pool, &table->by_name, machine.target.id.name, machine.position);
	if (!str_eq(machine.target.name, machine.target.id.name))
		index_add(pool, &table->by_name, machine.target.name, machine.position);
	*list_add(pool, &table->named) = machine;
	return &table->named.at[machine.position];
}

static void
add_other_server(const struct context *context, struct machine_table *table, const char *name)
{
	if (!machine_named(context, name))
		*list_add(context->pool, &table->other_servers) = *other_node(context, name);
}

void
context_add_table(struct context *context)
{
	struct machine_table *table = pool_alloc(context->pool, sizeof(*table));
	struct facts nodes = feed_all(context_feed(context, SOURCE_NODES));

	context->table = table;
	EACH (progress, &context->run->replacements) {
		const struct machine *old = NULL;

		if (progress->replacement->old.name)
			old = add_machine(context->pool, table,
			                  window_machine(context, progress, SIDE_OLD, NULL));
		if (progress->replacement->successor.name)
			add_machine(context->pool, table, window_machine(context, progress, SIDE_NEW, old));
	}
	table->has_hosts = window_distro(context->window);
	if (!table->has_hosts)
		return;
	EACH_FACT (struct node, node, nodes) {
		if (node_roles(context, node) & ROLE_ETCD)
			add_other_server(context, table, node->meta.name);
	}
	if (!nodes.len) {
		EACH (server, &context->run->servers)
			add_other_server(context, table, server->key);
	}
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
	EACH_WINDOW_MACHINE (machine, context) {
		bool pinned = !machine->target.roles && machine_is_old(machine) &&
		              (pairs_get(&context->run->servers, machine->target.name) ||
		               is_presumed_server(context, machine));

		if (!(machine->target.roles & ROLE_ETCD) && !pinned)
			continue;
		if (machine->state->expect.member == EXPECT_NO && !machine->node)
			continue;

		struct machine *server = list_add(context->pool, &context->servers);

		*server = *machine;
		server->target.roles |= ROLE_ETCD;
		server->target.address = str_or(machine->target.address,
		                                pairs_get(&context->run->servers, machine->target.name));
	}
	EACH (server, &context->table->other_servers)
		*list_add(context->pool, &context->servers) = *server;
}

static const struct machine *
own_machine(const struct context *context, enum side side)
{
	const struct machine *shared = find_side(context, context->progress, side);
	struct machine *own = shared ? pool_alloc(context->pool, sizeof(*own)) : NULL;

	if (own) {
		*own = *shared;
		own->side = side;
	}
	return own;
}

void
context_add_machines(struct context *context)
{
	context->old = own_machine(context, SIDE_OLD);
	context->successor = own_machine(context, SIDE_NEW);
	context->servers.len = 0;
	if (context->table->has_hosts)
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
