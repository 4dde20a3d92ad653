/* A Rancher custom cluster: a host registers and gets a Machine, and deleting the Machine removes the Node.
 */
#include "core/distro/rke2/rancher.h"
#include "tests/unit/sim/cluster.h"

#define INSTALL_MS SECONDS(3) /* from the registration until Rancher's agent starts RKE2 */
#define REMOVAL_MS SECONDS(2) /* from a Machine's deletion until Rancher deletes its Node */

void
rancher_register(struct fake_cluster *cluster, int m)
{
	cluster->machines[m].has_agent = true;
	cluster->machines[m].rancher =
		(struct rancher_machine){ .uid = ++cluster->serial,
		                          .installs_ms = cluster->now_ms + INSTALL_MS };
}

int
rancher_find(const struct fake_cluster *cluster, const char *uid)
{
	EACH_MACHINE (m, cluster) {
		if (str_starts(uid, "custom-") &&
		    cluster->machines[m].rancher.uid == strtol(uid + strlen("custom-"), NULL, 10))
			return m;
	}
	return NOWHERE;
}

void
rancher_delete(struct fake_cluster *cluster, int m)
{
	if (m != NOWHERE && !cluster->machines[m].rancher.deleted_ms)
		cluster->machines[m].rancher.deleted_ms = cluster->now_ms;
}

static bool
is_listed(const struct rancher_machine *machine)
{
	return machine->uid && !machine->gone;
}

void
rancher_step(struct fake_cluster *cluster, int m)
{
	struct fake_machine *host = &cluster->machines[m];
	struct rancher_machine *machine = &host->rancher;

	if (!is_listed(machine))
		return;
	if (cluster->nodes[m].uid)
		machine->node_uid = cluster->nodes[m].uid;
	if (machine->deleted_ms && cluster->now_ms >= machine->deleted_ms + REMOVAL_MS) {
		cluster->nodes[m].deleting = cluster->nodes[m].uid;
		machine->gone = !cluster->nodes[m].uid;
	} else if (machine->installs_ms && cluster->now_ms >= machine->installs_ms &&
	           cluster_is_up(cluster, m)) {
		machine->installs_ms = 0;
		host->enabled = true;
		cluster_start_unit(cluster, m);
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
list_machine(const struct fake_cluster *cluster, int m, bool as_node, struct source_answer *answer)
{
	const struct rancher_machine *machine = &cluster->machines[m].rancher;
	char name[24];

	str_set(name, "custom-%d", machine->uid);

	struct resource *resource = add_resource(answer, name);
	struct pool *pool = &resource->fact.pool;

	resource->meta.deleting = machine->deleted_ms;
	if (!as_node)
		pairs_add(pool, &resource->fields, "spec.infrastructureRef.kind", "CustomMachine");
	if (machine->node_uid)
		pairs_add(pool, &resource->fields, as_node ? "status.nodeName" : "status.nodeRef.uid",
		          as_node ? cluster->machines[m].name
		                  : pool_printf(pool, "node-%d", machine->node_uid));
}

void
rancher_answer(const struct fake_cluster *cluster, const char *subject, struct source_answer *answer)
{
	if (str_ends(subject, "/clusters")) {
		struct resource *object = add_resource(answer, "prod");

		pairs_add(&object->fact.pool, &object->fields, "status.conditions.Connected.status", "True");
		pairs_add(&object->fact.pool, &object->fields, "status.conditions.Ready.status", "True");
		return;
	}
	EACH_MACHINE (m, cluster) {
		if (is_listed(&cluster->machines[m].rancher))
			list_machine(cluster, m, !str_eq(subject, RANCHER_MACHINES), answer);
	}
}
