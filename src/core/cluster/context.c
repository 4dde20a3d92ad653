#include "core/cluster/context.h"

#include "base/str.h"
#include "core/cluster/machine.h"

static const struct machine_state other_node_state = { .expect = { EXPECT_YES, EXPECT_YES, EXPECT_YES,
	                                                           EXPECT_YES } };

unsigned
node_roles(const struct node *node)
{
	const struct pairs *labels = &node->meta.labels;
	unsigned roles = 0;

	if (pairs_get(labels, "node-role.kubernetes.io/etcd"))
		roles |= ROLE_ETCD;
	if (pairs_get(labels, "node-role.kubernetes.io/control-plane") ||
	    pairs_get(labels, "node-role.kubernetes.io/master"))
		roles |= ROLE_CONTROL_PLANE;
	/* Talos has no label for it: every control plane is a member. */
	if (roles && str_starts(node->os, "Talos"))
		roles |= ROLE_ETCD;
	return roles ? roles : ROLE_WORKER;
}

const struct feed *
context_feed(const struct context *context, enum source source)
{
	return store_feed(context->store, source, NULL);
}

const void *
machine_fact(const struct context *context, const struct machine *machine, enum source source)
{
	const struct feed *feed = store_feed(context->store, source, machine->target.id);

	return feed->state == FEED_LIVE && feed_fresh(feed, context->now_ms) ? feed_one(feed) : NULL;
}

bool
machine_by_hand(const struct context *context, const struct machine *machine)
{
	const struct machine_spec *spec = machine->target.spec;

	if (machine_is_dead(machine) && spec->power == POWER_REDFISH)
		return store_feed(context->store, SOURCE_POWER, machine->target.id)->state == FEED_FAILED;
	return spec && spec->power == POWER_MANUAL;
}

enum answer
machine_power(const struct context *context, const struct machine *machine)
{
	const struct power *power = machine_fact(context, machine, SOURCE_POWER);

	if (power)
		return power->on;
	if (!machine_by_hand(context, machine))
		return ANSWER_UNKNOWN;
	if (machine_fact(context, machine, SOURCE_HOST))
		return ANSWER_YES;
	/* The last word no longer holds once a person has been asked to switch it. */
	return machine->state->expect.power == EXPECT_EITHER ? ANSWER_UNKNOWN : machine->state->attested;
}

bool
machine_is_dead(const struct machine *machine)
{
	return machine->target.spec && machine->target.spec->dead;
}

bool
machine_could_vote_again(const struct machine *machine)
{
	return machine->state->expect.member == EXPECT_YES && !machine_is_dead(machine);
}

bool
machine_serves(const struct machine *machine)
{
	const struct expectation *expect = &machine->state->expect;

	return expect->power == EXPECT_YES && expect->service == EXPECT_YES && expect->node == EXPECT_YES &&
	       (expect->member == EXPECT_YES || !(machine->target.roles & ROLE_ETCD)) &&
	       !machine_is_dead(machine);
}

bool
machine_has_host(const struct machine *machine)
{
	return machine->progress && machine->progress->replacement->rke2;
}

bool
machine_is_talos(const struct machine *machine)
{
	return machine->progress && machine->progress->replacement->talos;
}

bool
window_is_talos(const struct window *window)
{
	EACH (replacement, &window->replacements) {
		if (replacement->talos)
			return true;
	}
	return false;
}

const char *
restore_needs(const struct context *context)
{
	return window_is_talos(context->window) ? "cluster's secrets" : "server token";
}

const char *
machine_twin_side(const struct machine *machine)
{
	const struct replacement *replacement = machine->progress ? machine->progress->replacement : NULL;

	if (!replacement || !str_eq(replacement->old.name, replacement->successor.name))
		return NULL;
	return machine->target.spec == &replacement->old ? "old" : "new";
}

const char *
machine_title(const struct machine *machine, struct pool *pool)
{
	const char *side = machine_twin_side(machine);

	return side ? pool_printf(pool, "the %s %s", side, machine->target.name) : machine->target.name;
}

const char *
context_password_subject(const struct context *context, const char *node)
{
	return pool_printf(
		context->pool,
		"/api/v1/namespaces/kube-system/secrets?fieldSelector=metadata.name%%3D%s.node-password.rke2",
		node);
}

/* Talos does not tell its machine-id. Its host key starts with its UUID, or with "-" if it has none. */
static bool
talos_owns(const struct context *context, const struct machine *machine, const struct node *node)
{
	const char *key = machine->state->identity.host_key;

	if (!key || machine->state->expect.node == EXPECT_NO)
		return false;
	if (*key == '-' || str_empty(node->system_uuid))
		return names_has(&node->addresses, machine->target.address);
	return uuid_equals(pool_strn(context->pool, key, strcspn(key, " ")), node->system_uuid);
}

/* A name proves nothing: a Node is a machine's own by its pinned UID, or else by its machine-id. */
static bool
owns(const struct context *context, const struct machine *machine, const struct node *node, bool is_new)
{
	const struct identity *identity = &machine->state->identity;
	const struct host *host = machine_fact(context, machine, SOURCE_HOST);

	/* Someone has started it again in mid-rollback, and this second Node must go too. */
	if (is_new && machine->progress->state == PROGRESS_ROLLING_BACK &&
	    machine->state->expect.node != EXPECT_YES && identity->machine_id &&
	    str_eq(identity->machine_id, node->machine_id))
		return true;
	if (identity->node_uid)
		return str_eq(identity->node_uid, node->meta.uid);
	if (is_new && str_eq(machine->progress->old.identity.node_uid, node->meta.uid))
		return false;
	if (is_new && machine_is_talos(machine))
		return talos_owns(context, machine, node);
	/* If someone starts the old machine, it answers at the new one's address and registers again. */
	if (is_new && machine->progress->replacement->takeover && !identity->machine_id && node->machine_id &&
	    str_eq(machine->progress->old.identity.machine_id, node->machine_id))
		return false;
	if (identity->machine_id || is_new)
		return str_eq(node->machine_id, str_or(identity->machine_id, host ? host->machine_id : NULL));
	return true;
}

static unsigned
roles_of(const struct machine *machine, const struct machine *old)
{
	const struct replacement *replacement = machine->progress->replacement;

	if (machine->state->identity.roles)
		return machine->state->identity.roles;
	if (machine->target.spec == &replacement->old)
		return machine->node ? node_roles(machine->node) : 0;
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
	bool is_new = side == SIDE_NEW;
	const struct machine_spec *spec =
		is_new ? &progress->replacement->successor : &progress->replacement->old;
	const struct machine_state *state = is_new ? &progress->successor : &progress->old;
	const struct node *node = feed_get(context_feed(context, SOURCE_NODES), spec->name);
	struct machine machine = {
		.target = {
			.id = pool_printf(context->pool, "%s/%s", is_new ? "new" : "old", spec->name),
			.name = spec->name,
			.address = str_or(spec->ip, state->identity.address),
			.host_key = state->identity.host_key,
			.uuid = state->identity.uuid,
			.spec = spec,
		},
		.side = progress == context->progress ? side : SIDE_NONE,
		.state = state,
		.progress = progress,
	};

	if (node && owns(context, &machine, node, is_new))
		machine.node = node;
	else
		machine.namesake = node;
	if (!machine.target.address && machine.node && machine.node->addresses.len)
		machine.target.address = machine.node->addresses.at[0];
	machine.target.roles = roles_of(&machine, old);
	return machine;
}

static const struct machine *
other_node(const struct context *context, const char *name)
{
	struct machine *machine = pool_alloc(context->pool, sizeof(*machine));
	const struct node *node = feed_get(context_feed(context, SOURCE_NODES), name);
	const char *pinned = pairs_get(&context->run->servers, name);

	machine->target = (struct target){
		.id = pool_printf(context->pool, "node/%s", name),
		.name = pool_str(context->pool, name),
		.address = node && node->addresses.len ? node->addresses.at[0] : pinned,
		.roles = node     ? node_roles(node)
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

	EACH (machine, &context->machines) {
		/* In a takeover the old machine comes first, and keeps the name for as long as its Node. */
		if (str_eq(machine->target.name, name) &&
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
context_machine(const struct context *context, const char *id)
{
	const char *slash = id ? strchr(id, '/') : NULL;

	EACH (machine, &context->machines) {
		if (str_eq(machine->target.id, id))
			return machine;
	}
	return slash ? other_node(context, slash + 1) : NULL;
}

const struct machine *
context_resolve(const struct context *context, const struct node_ref *ref)
{
	const struct machine *machine =
		context_machine(context, pool_printf(context->pool, "%s/%s", ref->side, ref->name));

	if (!machine->progress)
		machine = context_machine_named(context, ref->name);
	return machine->progress || machine->node ? machine : NULL;
}

static void
add_machines(struct context *context)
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
	EACH (machine, &context->machines) {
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

	EACH (machine, &context->machines) {
		bool pinned = machine->target.spec == &machine->progress->replacement->old &&
		              (pairs_get(&context->run->servers, machine->target.name) ||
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
		if (node_roles(node) & ROLE_ETCD)
			add_other_server(context, node->meta.name);
	}
	if (!feed_all(nodes).len) {
		EACH (server, &context->run->servers)
			add_other_server(context, server->key);
	}
}

void
context_init(struct context *context, struct pool *pool, const struct store *store,
             const struct window *window, const struct run *run, const struct progress *progress,
             int64_t now_ms)
{
	bool rke2 = false;

	*context = (struct context){
		.pool = pool,
		.store = store,
		.window = window,
		.run = run,
		.progress = progress,
		.replacement = progress->replacement,
		.now_ms = now_ms,
		.memo = pool_alloc(pool, sizeof(*context->memo)),
	};
	add_machines(context);
	EACH (replacement, &window->replacements)
		rke2 |= replacement->rke2;
	if (rke2 || window_is_talos(window))
		add_servers(context);
	etcd_cluster_init(&context->etcd, context);
}

/* After a takeover, the old Node's CSINode lingers under the same name until it is collected. */
struct names
node_csi_drivers(const struct context *context, const struct node *node)
{
	const struct csi_node *csi =
		node ? feed_get(context_feed(context, SOURCE_CSI_NODES), node->meta.name) : NULL;

	return csi && (!csi->fact.owner || str_eq(csi->fact.owner, node->meta.uid)) ? csi->drivers
	                                                                            : (struct names){ 0 };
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
	return NULL;
}
