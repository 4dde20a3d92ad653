#include "core/no_return.h"

#include "core/gates/parties.h"
#include "core/join.h"

/* Someone else may have deleted it. Both lists must be fresh, or an outage of Rancher would bar a rescue. */
static bool
has_lost_its_machine(const struct scene *scene, const struct party *old)
{
	const struct feed *machines = store_feed(scene->store, SOURCE_RANCHER, RANCHER_MACHINES);

	if (!join_is_by_rancher(scene))
		return false;
	if (old->state->expect.node == EXPECT_NO)
		return true;
	if (machines->state != FEED_LIVE || !feed_fresh(machines, scene->now_ms) ||
	    !feed_fresh(scene_feed(scene, SOURCE_NODES), scene->now_ms))
		return false;

	const struct resource *machine = join_rancher_machine(scene, old);

	return machine ? machine->meta.deleting : !old->node && old->state->identity.node_uid;
}

const char *
no_return_reason(const struct scene *scene, const struct party *party)
{
	if (!party_is_old(party))
		return NULL;
	if (party->state->retirements && party_is_talos(party))
		return "it has been reset";
	if (council_has_lost(&scene->council, party))
		return "its etcd member has been removed, and a removed member must never start again";
	if (party->state->retirements || has_lost_its_machine(scene, party))
		return "its Machine in Rancher has been deleted";
	return NULL;
}
