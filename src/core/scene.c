#include "core/scene.h"

#include "base/str.h"
#include "core/gates/parties.h"

static const struct machine_state bystander = { .expect = { EXPECT_YES, EXPECT_YES, EXPECT_YES,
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
scene_feed(const struct scene *scene, enum source source)
{
	return store_feed(scene->store, source, NULL);
}

const void *
party_fact(const struct scene *scene, const struct party *party, enum source source)
{
	const struct feed *feed = store_feed(scene->store, source, party->target.id);

	return feed->state == FEED_LIVE && feed_fresh(feed, scene->now_ms) ? feed_one(feed) : NULL;
}

bool
party_by_hand(const struct scene *scene, const struct party *party)
{
	const struct machine *spec = party->target.spec;

	if (party_is_dead(party) && spec->power == POWER_REDFISH)
		return store_feed(scene->store, SOURCE_POWER, party->target.id)->state == FEED_FAILED;
	return spec && spec->power == POWER_MANUAL;
}

enum answer
party_power(const struct scene *scene, const struct party *party)
{
	const struct power *power = party_fact(scene, party, SOURCE_POWER);

	if (power)
		return power->on;
	if (!party_by_hand(scene, party))
		return ANSWER_UNKNOWN;
	if (party_fact(scene, party, SOURCE_HOST))
		return ANSWER_YES;
	/* The last word no longer holds once a person has been asked to switch it. */
	return party->state->expect.power == EXPECT_EITHER ? ANSWER_UNKNOWN : party->state->attested;
}

bool
party_is_dead(const struct party *party)
{
	return party->target.spec && party->target.spec->dead;
}

bool
party_could_vote_again(const struct party *party)
{
	return party->state->expect.member == EXPECT_YES && !party_is_dead(party);
}

bool
party_serves(const struct party *party)
{
	const struct expectation *expect = &party->state->expect;

	return expect->power == EXPECT_YES && expect->service == EXPECT_YES && expect->node == EXPECT_YES &&
	       (expect->member == EXPECT_YES || !(party->target.roles & ROLE_ETCD)) && !party_is_dead(party);
}

bool
party_has_host(const struct party *party)
{
	return party->progress && party->progress->replacement->rke2;
}

bool
party_is_talos(const struct party *party)
{
	return party->progress && party->progress->replacement->talos;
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
restore_needs(const struct scene *scene)
{
	return window_is_talos(scene->window) ? "cluster's secrets" : "server token";
}

const char *
party_twin_side(const struct party *party)
{
	const struct replacement *replacement = party->progress ? party->progress->replacement : NULL;

	if (!replacement || !str_eq(replacement->old.name, replacement->new.name))
		return NULL;
	return party->target.spec == &replacement->old ? "old" : "new";
}

const char *
party_title(const struct party *party, struct pool *pool)
{
	const char *side = party_twin_side(party);

	return side ? pool_printf(pool, "the %s %s", side, party->target.name) : party->target.name;
}

const char *
scene_password_subject(const struct scene *scene, const char *node)
{
	return pool_printf(
		scene->pool,
		"/api/v1/namespaces/kube-system/secrets?fieldSelector=metadata.name%%3D%s.node-password.rke2",
		node);
}

/* Talos does not tell its machine-id. Its host key starts with its UUID, or with "-" if it has none. */
static bool
talos_owns(const struct scene *scene, const struct party *party, const struct node *node)
{
	const char *key = party->state->identity.host_key;

	if (!key || party->state->expect.node == EXPECT_NO)
		return false;
	if (*key == '-' || str_empty(node->system_uuid))
		return names_has(&node->addresses, party->target.address);
	return uuid_equals(pool_strn(scene->pool, key, strcspn(key, " ")), node->system_uuid);
}

/* A name proves nothing: a Node is a machine's own by its pinned UID, or else by its machine-id. */
static bool
owns(const struct scene *scene, const struct party *party, const struct node *node, bool is_new)
{
	const struct identity *identity = &party->state->identity;
	const struct host *host = party_fact(scene, party, SOURCE_HOST);

	/* Someone has started it again in mid-rollback, and this second Node must go too. */
	if (is_new && party->progress->course == COURSE_ROLLING_BACK &&
	    party->state->expect.node != EXPECT_YES && identity->machine_id &&
	    str_eq(identity->machine_id, node->machine_id))
		return true;
	if (identity->node_uid)
		return str_eq(identity->node_uid, node->meta.uid);
	if (is_new && str_eq(party->progress->old.identity.node_uid, node->meta.uid))
		return false;
	if (is_new && party_is_talos(party))
		return talos_owns(scene, party, node);
	/* If someone starts the old machine, it answers at the new one's address and registers again. */
	if (is_new && party->progress->replacement->takeover && !identity->machine_id && node->machine_id &&
	    str_eq(party->progress->old.identity.machine_id, node->machine_id))
		return false;
	if (identity->machine_id || is_new)
		return str_eq(node->machine_id, str_or(identity->machine_id, host ? host->machine_id : NULL));
	return true;
}

static unsigned
roles_of(const struct party *party, const struct party *old)
{
	const struct replacement *replacement = party->progress->replacement;

	if (party->state->identity.roles)
		return party->state->identity.roles;
	if (party->target.spec == &replacement->old)
		return party->node ? node_roles(party->node) : 0;
	if (party->target.spec->roles)
		return party->target.spec->roles;
	return old && old->target.roles ? old->target.roles
	       : replacement->roles     ? replacement->roles
	                                : ROLE_WORKER;
}

static struct party
machine_party(const struct scene *scene, const struct progress *progress, enum side side,
              const struct party *old)
{
	bool is_new = side == SIDE_NEW;
	const struct machine *spec = is_new ? &progress->replacement->new : &progress->replacement->old;
	const struct machine_state *state = is_new ? &progress->new : &progress->old;
	const struct node *node = feed_get(scene_feed(scene, SOURCE_NODES), spec->name);
	struct party party = {
		.target = {
			.id = pool_printf(scene->pool, "%s/%s", is_new ? "new" : "old", spec->name),
			.name = spec->name,
			.address = str_or(spec->ip, state->identity.address),
			.host_key = state->identity.host_key,
			.uuid = state->identity.uuid,
			.spec = spec,
		},
		.side = progress == scene->progress ? side : SIDE_NONE,
		.state = state,
		.progress = progress,
	};

	if (node && owns(scene, &party, node, is_new))
		party.node = node;
	else
		party.namesake = node;
	if (!party.target.address && party.node && party.node->addresses.len)
		party.target.address = party.node->addresses.at[0];
	party.target.roles = roles_of(&party, old);
	return party;
}

static const struct party *
bystander_party(const struct scene *scene, const char *name)
{
	struct party *party = pool_alloc(scene->pool, sizeof(*party));
	const struct node *node = feed_get(scene_feed(scene, SOURCE_NODES), name);
	const char *pinned = pairs_get(&scene->run->servers, name);

	party->target = (struct target){
		.id = pool_printf(scene->pool, "node/%s", name),
		.name = pool_str(scene->pool, name),
		.address = node && node->addresses.len ? node->addresses.at[0] : pinned,
		.roles = node     ? node_roles(node)
		         : pinned ? ROLE_SERVER
		                  : 0,
	};
	party->state = &bystander;
	party->node = node;
	return party;
}

static const struct party *
machine_named(const struct scene *scene, const char *name)
{
	const struct party *found = NULL;

	EACH (party, &scene->machines) {
		/* In a takeover the old machine comes first, and keeps the name for as long as its Node. */
		if (str_eq(party->target.name, name) &&
		    (!found || party->node || (!found->node && found->state->expect.node == EXPECT_NO)))
			found = party;
	}
	return found;
}

const struct party *
scene_party_named(const struct scene *scene, const char *name)
{
	const struct party *party = machine_named(scene, name);

	return party ? party : bystander_party(scene, name);
}

const struct party *
scene_party(const struct scene *scene, const char *id)
{
	const char *slash = id ? strchr(id, '/') : NULL;

	EACH (party, &scene->machines) {
		if (str_eq(party->target.id, id))
			return party;
	}
	return slash ? bystander_party(scene, slash + 1) : NULL;
}

const struct party *
scene_resolve(const struct scene *scene, const struct node_ref *ref)
{
	const struct party *party =
		scene_party(scene, pool_printf(scene->pool, "%s/%s", ref->side, ref->name));

	if (!party->progress)
		party = scene_party_named(scene, ref->name);
	return party->progress || party->node ? party : NULL;
}

static void
add_machines(struct scene *scene)
{
	EACH (progress, &scene->run->replacements) {
		struct party old = { 0 };

		if (progress->replacement->old.name) {
			old = machine_party(scene, progress, SIDE_OLD, NULL);
			*list_add(scene->pool, &scene->machines) = old;
		}
		if (progress->replacement->new.name) {
			struct party new = machine_party(scene, progress, SIDE_NEW, &old);

			*list_add(scene->pool, &scene->machines) = new;
		}
	}
	EACH (party, &scene->machines) {
		if (party->side == SIDE_OLD)
			scene->old = party;
		if (party->side == SIDE_NEW)
			scene->new = party;
	}
}

static void
add_bystanding_server(struct scene *scene, const char *name)
{
	if (!machine_named(scene, name))
		*list_add(scene->pool, &scene->servers) = *bystander_party(scene, name);
}

/* With the API down from the start and no journal, only the runbook says what an old machine is. */
static bool
is_presumed_server(const struct scene *scene, const struct party *party)
{
	const struct replacement *replacement = party->progress->replacement;

	return !scene->run->servers.len && !feed_all(scene_feed(scene, SOURCE_NODES)).len &&
	       scene_feed(scene, SOURCE_API)->state == FEED_FAILED && replacement->roles == ROLE_SERVER &&
	       !party_is_dead(party);
}

static void
add_servers(struct scene *scene)
{
	const struct feed *nodes = scene_feed(scene, SOURCE_NODES);

	EACH (party, &scene->machines) {
		bool pinned = party->target.spec == &party->progress->replacement->old &&
		              (pairs_get(&scene->run->servers, party->target.name) ||
		               is_presumed_server(scene, party));

		if (!(party->target.roles & ROLE_ETCD) && !(pinned && !party->target.roles))
			continue;
		if (party->state->expect.member == EXPECT_NO && !party->node)
			continue;

		struct party *server = list_add(scene->pool, &scene->servers);

		*server = *party;
		server->target.roles |= ROLE_ETCD;
		server->target.address =
			str_or(party->target.address, pairs_get(&scene->run->servers, party->target.name));
	}
	EACH_FACT (struct node, node, feed_all(nodes)) {
		if (node_roles(node) & ROLE_ETCD)
			add_bystanding_server(scene, node->meta.name);
	}
	if (!feed_all(nodes).len) {
		EACH (server, &scene->run->servers)
			add_bystanding_server(scene, server->key);
	}
}

void
scene_init(struct scene *scene, struct pool *pool, const struct store *store, const struct window *window,
           const struct run *run, const struct progress *progress, int64_t now_ms)
{
	bool rke2 = false;

	*scene = (struct scene){
		.pool = pool,
		.store = store,
		.window = window,
		.run = run,
		.progress = progress,
		.replacement = progress->replacement,
		.now_ms = now_ms,
		.memo = pool_alloc(pool, sizeof(*scene->memo)),
	};
	add_machines(scene);
	EACH (replacement, &window->replacements)
		rke2 |= replacement->rke2;
	if (rke2 || window_is_talos(window))
		add_servers(scene);
	council_init(&scene->council, scene);
}

/* After a takeover, the old Node's CSINode lingers under the same name until it is collected. */
struct names
node_csi_drivers(const struct scene *scene, const struct node *node)
{
	const struct csi_node *csi =
		node ? feed_get(scene_feed(scene, SOURCE_CSI_NODES), node->meta.name) : NULL;

	return csi && (!csi->fact.owner || str_eq(csi->fact.owner, node->meta.uid)) ? csi->drivers
	                                                                            : (struct names){ 0 };
}

struct pairs
scene_server_addresses(const struct scene *scene)
{
	struct pairs addresses = { 0 };

	EACH (server, &scene->servers)
		pairs_set(scene->pool, &addresses, server->target.name, server->target.address);
	return addresses;
}

const char *
scene_misfit(const struct scene *scene)
{
	const struct replacement *replacement = scene->replacement;
	const struct party *sides[] = { scene->old, scene->new };

	for (size_t i = 0; i < COUNT(sides); i++) {
		if (sides[i] && replacement->roles && sides[i]->target.roles & ~replacement->roles)
			return pool_printf(scene->pool, "%s is a %s, which runbook %s does not replace",
			                   sides[i]->target.name,
			                   sides[i]->target.roles & ROLE_SERVER ? "server" : "worker",
			                   replacement->runbook);
	}
	return NULL;
}
