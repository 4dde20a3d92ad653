#include "base/str.h"
#include "core/gates/resources.h"

#define VSPHERE_SCHEME "vsphere://"

static const char *
provider_key(const struct scene *scene, const struct party *party)
{
	return pool_printf(scene->pool, "provider/%s", party->target.name);
}

static void
baseline(const struct scene *scene, struct pairs *notes)
{
	EACH (party, &scene->machines) {
		if (party_is_old(party) && party->node)
			pairs_add(scene->pool, notes, provider_key(scene, party), party->node->provider_id);
	}
}

static bool
name_is_claimed(const struct scene *scene, const char *name)
{
	EACH (party, &scene->machines) {
		if (party->state->expect.node != EXPECT_NO && str_eq(party->target.name, name))
			return true;
	}
	return false;
}

/* A kubelet that restarts registers again: uncordoned, and without its labels. */
static void
check_retired(struct tally *tally, const struct scene *scene)
{
	EACH (party, &scene->machines) {
		const struct identity *identity = &party->state->identity;
		const struct node *node = party->node ? party->node : party->namesake;
		bool has_served = party_is_old(party) || identity->node_uid ||
		                  (party->state->power_touched && !progress_is_open(party->progress));

		if (!node || !has_served || party->state->expect.node != EXPECT_NO)
			continue;
		if (!name_is_claimed(scene, node->meta.name) ||
		    str_eq(identity->machine_id, node->machine_id)) {
			if (tally_add(tally, BROKEN, "retired %s has registered again", node->meta.name))
				tally->why->node = node->meta.name;
		}
	}
}

static void
check_address_is_free(struct tally *tally, const struct scene *scene, const char *address,
                      const struct node *holder)
{
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		if (node != holder && node->addresses.len && str_eq(node->addresses.at[0], address))
			tally_add(tally, BROKEN, "address %s is also %s's", address, node->meta.name);
	}
}

static void
check_provider(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct party *old = party_predecessor(scene, party);
	const char *id = party->node->provider_id;

	if (str_empty(id) && old &&
	    !str_empty(old->node ? old->node->provider_id
	                         : pairs_get(&scene->run->baseline, provider_key(scene, old))))
		tally_add(tally, UNMET, "no provider ID; the old node had one");
	if (!str_starts(id, VSPHERE_SCHEME) || !party->target.spec ||
	    party->target.spec->power != POWER_VSPHERE)
		return;

	const struct power *power = party_need_power(tally, scene, party);
	const char *uuid = id + strlen(VSPHERE_SCHEME);

	if (power && !uuid_equals(uuid, power->bios_uuid) && !uuid_equals(uuid, power->uuid))
		tally_add(tally, BROKEN, "provider ID names another VM: %s", uuid);
}

static void
check_node(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct node *node = party->node;
	const char *machine_id = party->state->identity.machine_id;
	const char *planned = party->target.spec ? party->target.spec->ip : NULL;

	if (node->meta.deleting)
		tally_add(tally, BROKEN, "Node is being deleted, and not by this window");
	if (machine_id && !str_empty(node->machine_id) && !str_eq(machine_id, node->machine_id))
		tally_add(tally, BROKEN, "Node was adopted by another machine");
	if (planned && !node->addresses.len)
		tally_add(tally, party_is_new(party) ? UNMET : DOUBTFUL, "Node has no address yet");
	else if (planned && !names_has(&node->addresses, planned))
		tally_add(tally, BROKEN, "Node's address is %s, not %s", node->addresses.at[0], planned);
	if (node->addresses.len)
		check_address_is_free(tally, scene, node->addresses.at[0], node);
	check_provider(tally, scene, party);
}

static void
check_missing(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct identity *identity = &party->state->identity;
	const struct node *namesake = party->namesake;
	const struct seat *seat = council_seat(&scene->council, party);

	if (identity->node_uid && namesake)
		tally_add(tally, BROKEN, "Node was replaced: its UID is now %.8s", namesake->meta.uid);
	else if (party_is_dead(party) && !namesake)
		tally_add(tally, DOUBTFUL, "Node is already gone");
	else if (identity->node_uid)
		tally_add(tally, BROKEN, "Node was deleted, and not by this window");
	else if (!party_is_new(party))
		tally_add(tally, BROKEN, "no Node of this machine is named %s", party->target.name);
	else if (!namesake || str_empty(namesake->machine_id))
		tally_add(tally, UNMET, "not registered yet%s",
		          seat && seat->member->learner ? ": it is still a learner in etcd" : "");
	else if (identity->machine_id || party_need_host(tally, scene, party))
		tally_add(tally, BROKEN, "Node %s is another machine's", party->target.name);
}

/* RKE2 turns away a new machine for as long as the Secret holds another's password. */
static void
check_password(struct tally *tally, const struct scene *scene, const struct party *party,
               const struct party *old)
{
	const char *name = party->target.name, *subject = scene_password_subject(scene, name);
	const struct feed *feed = store_feed(scene->store, SOURCE_RESOURCES, subject);

	if (feed_is_forbidden(feed))
		tally_add(tally, old ? UNKNOWN : DOUBTFUL,
		          "no right to look for Secret %s.node-password.rke2", name);
	else if (tally_need(tally, scene, SOURCE_RESOURCES, subject, UNKNOWN) && feed_all(feed).len &&
	         !(old && str_eq(old->target.name, name) && old->state->expect.node != EXPECT_NO))
		tally_add(tally, UNMET, "Secret kube-system/%s.node-password.rke2 is left over", name);
}

static enum verdict
check_vacancy(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct party *old = party_taken_over(scene, party);
	const struct node *holder = old ? old->node : NULL;

	if (party->node && party->node != holder)
		tally_add(tally, BROKEN, "registered before its join");
	if (party->namesake && party->namesake != holder)
		tally_add(tally, BROKEN, "a Node named %s exists already", party->target.name);
	check_address_is_free(tally, scene, party->target.address, holder);
	if (party_has_host(party))
		check_password(tally, scene, party, old);
	return tally_end(tally, MET, holder ? "takes over from the old Node" : "name and address are free");
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	enum expect expect = party->state->expect.node;
	struct tally tally = { why };

	check_retired(&tally, scene);
	if (expect == EXPECT_EITHER)
		return tally_end(&tally, MET, "a change is under way");
	if (expect == EXPECT_NO)
		return party_is_new(party) ? check_vacancy(&tally, scene, party)
		                           : tally_end(&tally, MET, "Node is gone");
	if (party->node)
		check_node(&tally, scene, party);
	else
		check_missing(&tally, scene, party);
	return tally_end(&tally, MET, "Node %.8s", party->node ? party->node->meta.uid : "");
}

const struct gate gate_node_identity = {
	.name = "node-identity",
	.help = "The Node is this machine's own, and no retired node has come back.",
	.pane = PANE_IDENTITY,
	.scope = ON_OLD | ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(10),
	.vital = true,
	.check = check,
	.baseline = baseline,
};
