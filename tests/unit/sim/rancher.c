/* A Rancher custom cluster: a host registers and gets a Machine, and deleting the Machine removes the Node.
 */
#include "core/distro/rke2/rancher.h"
#include "tests/unit/sim/world.h"

#define INSTALL_MS SECONDS(3) /* from the registration until Rancher's agent starts RKE2 */
#define REMOVAL_MS SECONDS(2) /* from a Machine's deletion until Rancher deletes its Node */

void
rancher_register(struct world *world, int m)
{
	world->machines[m].has_agent = true;
	world->machines[m].rancher =
		(struct rancher_machine){ .uid = ++world->serial, .installs_ms = world->now_ms + INSTALL_MS };
}

int
rancher_find(const struct world *world, const char *uid)
{
	EACH_MACHINE (m, world) {
		if (str_starts(uid, "custom-") &&
		    world->machines[m].rancher.uid == strtol(uid + strlen("custom-"), NULL, 10))
			return m;
	}
	return NOWHERE;
}

void
rancher_delete(struct world *world, int m)
{
	if (m != NOWHERE && !world->machines[m].rancher.deleted_ms)
		world->machines[m].rancher.deleted_ms = world->now_ms;
}

static bool
is_listed(const struct rancher_machine *machine)
{
	return machine->uid && !machine->gone;
}

void
rancher_step(struct world *world, int m)
{
	struct fake_machine *host = &world->machines[m];
	struct rancher_machine *machine = &host->rancher;

	if (!is_listed(machine))
		return;
	if (world->nodes[m].uid)
		machine->node_uid = world->nodes[m].uid;
	if (machine->deleted_ms && world->now_ms >= machine->deleted_ms + REMOVAL_MS) {
		world->nodes[m].deleting = world->nodes[m].uid;
		machine->gone = !world->nodes[m].uid;
	} else if (machine->installs_ms && world->now_ms >= machine->installs_ms && world_is_up(world, m)) {
		machine->installs_ms = 0;
		host->enabled = true;
		world_start_unit(world, m);
	}
}

static struct resource *
add_resource(struct source_answer *answer, const char *name)
{
	struct resource *resource = ADD_FACT(answer, struct resource);

	resource->fact.key = resource->meta.uid = resource->meta.name = pool_str(&resource->fact.pool, name);
	return resource;
}

static void
list_machine(const struct world *world, int m, bool as_node, struct source_answer *answer)
{
	const struct rancher_machine *machine = &world->machines[m].rancher;
	char name[24];

	str_set(name, "custom-%d", machine->uid);

	struct resource *resource = add_resource(answer, name);
	struct pool *pool = &resource->fact.pool;

	resource->meta.deleting = machine->deleted_ms;
	if (!as_node)
		pairs_add(pool, &resource->fields, "spec.infrastructureRef.kind", "CustomMachine");
	if (machine->node_uid)
		pairs_add(pool, &resource->fields, as_node ? "status.nodeName" : "status.nodeRef.uid",
		          as_node ? world->machines[m].name
		                  : pool_printf(pool, "node-%d", machine->node_uid));
}

void
rancher_answer(const struct world *world, const char *subject, struct source_answer *answer)
{
	if (str_ends(subject, "/clusters")) {
		struct resource *cluster = add_resource(answer, "prod");

		pairs_add(&cluster->fact.pool, &cluster->fields, "status.conditions.Connected.status",
		          "True");
		pairs_add(&cluster->fact.pool, &cluster->fields, "status.conditions.Ready.status", "True");
		return;
	}
	EACH_MACHINE (m, world) {
		if (is_listed(&world->machines[m].rancher))
			list_machine(world, m, !str_eq(subject, RANCHER_MACHINES), answer);
	}
}
