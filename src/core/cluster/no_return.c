#include "core/cluster/no_return.h"

#include "core/cluster/machine.h"
#include "core/distro/rke2/join.h"

/* Someone else may have deleted it. Both lists must be fresh, or an outage of Rancher would bar a rescue. */
static bool
has_lost_its_machine(const struct context *context, const struct machine *old)
{
	const struct feed *machines = store_feed(context->store, SOURCE_RANCHER, RANCHER_MACHINES);

	if (!join_is_by_rancher(context))
		return false;
	if (old->state->expect.node == EXPECT_NO)
		return true;
	if (machines->state != FEED_LIVE || !feed_fresh(machines, context->now_ms) ||
	    !feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms))
		return false;

	const struct resource *rancher_machine = join_rancher_machine(context, old);

	return rancher_machine ? rancher_machine->meta.deleting : !old->node && old->state->identity.node_uid;
}

const char *
no_return_reason(const struct context *context, const struct machine *machine)
{
	if (!machine_is_old(machine))
		return NULL;
	if (machine->state->retirements && machine_is_talos(machine))
		return "it has been reset";
	if (etcd_has_lost(&context->etcd, machine))
		return "its etcd member has been removed, and a removed member must never start again";
	if (machine->state->retirements || has_lost_its_machine(context, machine))
		return "its Machine in Rancher has been deleted";
	return NULL;
}
