/* What a new machine should share with its peers, which are the talconfig's blocks and the running nodes. */
#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/setup.h"

/* Each peer is read in full every two seconds, so only a few are. */
#define MOST_PEERS 4
#define SCHEMATIC_ANNOTATION "extensions.talos.dev/schematic"

struct peers {
	const struct node **at;
	size_t len;
};

/* Returns the Nodes with the machine's role, or else all. Its predecessor's comes first. */
static struct peers
peers_of(const struct context *context, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);
	struct peers alike = { 0 }, all = { 0 };

	if (old && old->node)
		*list_add(context->pool, &alike) = old->node;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node == machine->node || (old && node == old->node) || !str_starts(node->os, "Talos"))
			continue;
		*list_add(context->pool, &all) = node;
		if (!((node_roles(context, node) ^ machine->target.roles) & ROLE_CONTROL_PLANE))
			*list_add(context->pool, &alike) = node;
	}
	return alike.len ? alike : all;
}

struct asked_peers {
	const struct machine *at[MOST_PEERS];
	size_t len;
};

static struct asked_peers
peers_to_ask(const struct context *context, const struct machine *machine)
{
	struct peers peers = peers_of(context, machine);
	struct asked_peers asked = { 0 };

	EACH (node, &peers) {
		if (asked.len == MOST_PEERS)
			break;

		const struct machine *peer = context_machine_named(context, (*node)->meta.name);

		if (machine_serves(peer) && machine_is_ready(peer) && peer->target.address)
			asked.at[asked.len++] = peer;
	}
	return asked;
}

void
talos_subscribe_peers(const struct context *context, const struct machine *machine,
                      struct subscriber *subscriber)
{
	struct asked_peers asked = peers_to_ask(context, machine);

	for (size_t i = 0; i < asked.len; i++) {
		const struct target *target = &asked.at[i]->target;

		subscribe_target(subscriber, SOURCE_HOST, target);
		if (!target->spec)
			pairs_set(&subscriber->subscriptions->pool,
			          &subscribe(subscriber, SOURCE_HOST, target->id.text)->values, "peer",
			          "yes");
	}
}

static void
take_subnet(struct talos_setup *setup, const char *prefix, const char *gateway)
{
	const char *address = setup->machine->target.address;

	if (setup->prefix || !strchr(prefix, '/') || !ip_in_range(address, prefix))
		return;
	setup->prefix = pool_printf(setup->context->pool, "%s%s", address, strchr(prefix, '/'));
	/* A default route of another family or over another link says nothing about this subnet. */
	if (ip_in_range(gateway, prefix) || (str_starts(gateway, "fe80:") && strchr(address, ':')))
		setup->gateway = str_or(setup->gateway, gateway);
}

static void
take_subnet_of_block(struct talos_setup *setup, const struct talos_node *node)
{
	for (size_t i = 0; node && i < node->prefixes.len; i++)
		take_subnet(setup, node->prefixes.at[i], node->gateway);
}

static void
take_subnet_of_host(struct talos_setup *setup, const struct talos_host *host)
{
	EACH (prefix, &host->prefixes) {
		const char *gateway = talos_gateway_for(prefix->key, &host->gateways);

		/* A host may have a default route over each of its links, and one that a router advertises.
		 */
		EACH (each, &host->gateways) {
			if (!ip_in_range(gateway, prefix->key) && ip_in_range(*each, prefix->key))
				gateway = *each;
		}
		take_subnet(setup, prefix->key, gateway);
	}
}

static void
follow_blocks(struct talos_setup *setup)
{
	const struct talos_node *peer = setup->peer;

	names_add_once(setup->context->pool, &setup->versions, setup->files->version);
	take_subnet_of_block(setup, setup->block);
	take_subnet_of_block(setup, peer);
	EACH (node, &setup->files->nodes) {
		take_subnet_of_block(setup, node);
		if (!peer || (node == setup->block && node != peer) ||
		    node->control_plane != peer->control_plane)
			continue;
		if (setup->control_plane && ip_parse(node->vip).size)
			setup->vip = str_or(setup->vip, node->vip);
		names_add_once(setup->context->pool, &setup->schematics, node->schematic);
	}
}

/* A Node tells its release as "Talos (v1.13.2)". */
static void
follow_nodes(struct talos_setup *setup)
{
	struct pool *pool = setup->context->pool;
	struct peers peers = peers_of(setup->context, setup->machine);
	bool takes_versions = !setup->versions.len;

	EACH (node, &peers) {
		const char *release = strchr(str_or((*node)->os, ""), '(');

		if (release && takes_versions)
			names_add_once(pool, &setup->versions,
			               pool_strn(pool, release + 1, strcspn(release + 1, ")")));
		names_add_once(pool, &setup->schematics,
		               pairs_get(&(*node)->annotations, SCHEMATIC_ANNOTATION));
	}
}

static void
follow_hosts(struct talos_setup *setup)
{
	struct asked_peers asked = peers_to_ask(setup->context, setup->machine);
	bool loading = false;

	setup->peers = FEED_FAILED;
	for (size_t i = 0; i < asked.len; i++) {
		const struct host *host = talos_host(setup->context, asked.at[i]);

		/* A server's brief answer may be older than this machine's need of the rest. */
		if (!host || !host->os) {
			loading |= host || machine_feed(setup->context, asked.at[i], SOURCE_HOST)->state ==
			                           FEED_LOADING;
			continue;
		}
		setup->peers = FEED_LIVE;
		setup->secure_boot |= host->talos->secure_boot == ANSWER_YES;
		if (setup->control_plane && host->talos->vips.len)
			setup->vip = str_or(setup->vip, host->talos->vips.at[0]);
		names_add_once(setup->context->pool, &setup->schematics,
		               str_or(host->talos->schematic, STOCK_SCHEMATIC));
		take_subnet_of_host(setup, host->talos);
	}
	if (loading && setup->peers != FEED_LIVE)
		setup->peers = FEED_LOADING;
}

/* Returns the one value that the window states or the apply has pinned, and otherwise the peers' own. */
static struct names
unless_stated(const struct talos_setup *setup, struct names peers, const char *stated, const char *key)
{
	const char *applied =
		machine_awaits_join(setup->machine) ? NULL : talos_setting(setup->machine, key, NULL);
	struct names one = { 0 };

	if (!str_eq(applied, APPLIED_UNKNOWN))
		stated = str_or(applied, stated);
	names_add_once(setup->context->pool, &one, stated);
	return stated || applied ? one : peers;
}

void
talos_follow_peers(struct talos_setup *setup)
{
	const struct machine_spec *spec = setup->machine->target.spec;

	setup->gateway = spec->gateway;
	if (setup->files && !setup->has_own_config)
		follow_blocks(setup);
	follow_nodes(setup);
	follow_hosts(setup);
	if (setup->host)
		take_subnet_of_host(setup, setup->host->talos);
	/* Peers without extensions may well run images of the site's own, which tell no schematic. */
	if (setup->schematics.len == 1 && names_has(&setup->schematics, STOCK_SCHEMATIC))
		setup->schematics.len = 0;
	setup->versions = unless_stated(setup, setup->versions, spec->version, APPLIED_VERSION);
	setup->schematics = unless_stated(setup, setup->schematics, spec->talos.schematic, APPLIED_SCHEMATIC);
}
