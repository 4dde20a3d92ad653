/*
 * A Rancher custom cluster: a host registers and gets a Machine, and deleting the Machine removes the Node.
 * Machines are listed as Cluster API's v1beta2 has them, without their Node's UID.
 */
#include "core/distro/rke2/rancher.h"
#include "tests/unit/sim/cluster.h"

#define INSTALL_MS SECONDS(3) /* from the registration until Rancher's agent starts RKE2 */
#define REMOVAL_MS SECONDS(2) /* from a Machine's deletion until Rancher deletes its Node */

static bool
is_listed(const struct rancher_machine *machine)
{
	return machine->uid && !machine->gone;
}

static bool
stays(const struct rancher_machine *machine)
{
	return is_listed(machine) && !machine->deleted_ms;
}

/* Servers join through the first etcd node, and workers through a control-plane node. */
static int
server_for(const struct fake_cluster *cluster, int m)
{
	unsigned role = cluster->machines[m].roles & ROLE_SERVER ? ROLE_ETCD : ROLE_CONTROL_PLANE;

	EACH_MACHINE (server, cluster) {
		if (cluster->machines[server].roles & role && stays(&cluster->machines[server].rancher))
			return server == m ? NOWHERE : server;
	}
	return NOWHERE;
}

void
rancher_register(struct fake_cluster *cluster, int m, bool worker)
{
	struct fake_machine *host = &cluster->machines[m];

	host->has_agent = true;
	host->rancher = (struct rancher_machine){ .uid = ++cluster->serial,
		                                  .installs_ms = cluster->now_ms + INSTALL_MS,
		                                  .worker = worker };
	host->rancher.joined_to = server_for(cluster, m);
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
needs_restart(const struct fake_cluster *cluster, int m)
{
	const struct rancher_machine *machine = &cluster->machines[m].rancher;

	return stays(machine) && machine->joined_to != NOWHERE &&
	       !stays(&cluster->machines[machine->joined_to].rancher);
}

/* The planner attends to one node at a time. */
static int
next_to_restart(const struct fake_cluster *cluster)
{
	int next = NOWHERE;

	EACH_MACHINE (m, cluster) {
		if (stays(&cluster->machines[m].rancher) && cluster->machines[m].rancher.restarting)
			return m;
		if (next == NOWHERE && needs_restart(cluster, m))
			next = m;
	}
	return next;
}

bool
rancher_is_busy(const struct fake_cluster *cluster)
{
	return next_to_restart(cluster) != NOWHERE;
}

static void
restart(struct fake_cluster *cluster, int m)
{
	struct rancher_machine *machine = &cluster->machines[m].rancher;

	if (machine->restarting && (!cluster_is_up(cluster, m) ||
	                            cluster->now_ms < machine->reconciled_ms + cluster->rancher_restart_ms))
		return;
	machine->joined_to = server_for(cluster, m);
	machine->restarting = !machine->restarting;
	machine->reconciled_ms = cluster->now_ms;
}

/* Only an etcd node's Machine is kept until every node has been given another server. */
static bool
is_held(const struct fake_cluster *cluster, int server)
{
	EACH_MACHINE (m, cluster) {
		if (needs_restart(cluster, m) && cluster->machines[m].rancher.joined_to == server)
			return cluster->machines[server].roles & ROLE_ETCD;
	}
	return false;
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
	if (next_to_restart(cluster) == m)
		restart(cluster, m);
	if (machine->deleted_ms && cluster->now_ms >= machine->deleted_ms + REMOVAL_MS &&
	    !is_held(cluster, m)) {
		cluster->nodes[m].deleting = cluster->nodes[m].uid;
		machine->gone = !cluster->nodes[m].uid;
	} else if (machine->installs_ms && cluster->now_ms >= machine->installs_ms &&
	           cluster_is_up(cluster, m)) {
		machine->installs_ms = 0;
		host->enabled = true;
		cluster_start_unit(cluster, m);
	}
}

void
rancher_label_node(const struct fake_cluster *cluster, int m, struct node *node)
{
	const struct rancher_machine *machine = &cluster->machines[m].rancher;
	struct pool *pool = &node->fact.pool;
	const char *name = pool_printf(pool, "custom-%d", machine->uid);

	pairs_add(pool, &node->meta.labels, "rke.cattle.io/machine", name);
	pairs_add(pool, &node->meta.labels, "plan.cattle.io/machine-name", name);
	pairs_add(pool, &node->meta.labels, "node-role.kubernetes.io/worker",
	          machine->worker ? "true" : NULL);
	pairs_add(pool, &node->annotations, "cluster.x-k8s.io/machine", name);
	if (machine->joined_to != NOWHERE)
		pairs_add(pool, &node->annotations, "rke2.io/node-args",
		          pool_printf(pool, "[\"agent\",\"--server\",\"https://%s:9345\"]",
		                      cluster->machines[machine->joined_to].address));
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
	if (machine->node_uid)
		pairs_add(pool, &resource->fields, as_node ? "status.nodeName" : "status.nodeRef.name",
		          cluster->machines[m].name);
	if (as_node)
		return;
	pairs_add(pool, &resource->fields, "apiVersion", "cluster.x-k8s.io/v1beta2");
	pairs_add(pool, &resource->fields, "spec.clusterName", "prod");
	pairs_add(pool, &resource->fields, "spec.infrastructureRef.kind", "CustomMachine");
	pairs_add(pool, &resource->fields, "status.conditions.Reconciled.status",
	          machine->restarting ? "Unknown" : "True");
	pairs_add(pool, &resource->fields, "status.conditions.Reconciled.message",
	          machine->restarting ? "waiting for plan to be applied" : "");
	pairs_add(pool, &resource->fields, "status.conditions.Reconciled.lastTransitionTime",
	          units_time(MAX(machine->reconciled_ms, EPOCH_MS)).text);
}

void
rancher_answer(const struct fake_cluster *cluster, const char *subject, struct source_answer *answer)
{
	if (str_ends(subject, "/clusters")) {
		struct resource *object = add_resource(answer, "prod");

		pairs_add(&object->fact.pool, &object->fields, "status.conditions.Connected.status", "True");
		pairs_add(&object->fact.pool, &object->fields, "status.conditions.Ready.status", "True");
		pairs_add(&object->fact.pool, &object->fields, "status.conditions.Updated.status",
		          rancher_is_busy(cluster) ? "Unknown" : "True");
		pairs_add(&object->fact.pool, &object->fields, "status.conditions.Updated.message",
		          rancher_is_busy(cluster) ? "configuring worker node(s)" : NULL);
		return;
	}
	EACH_MACHINE (m, cluster) {
		if (is_listed(&cluster->machines[m].rancher))
			list_machine(cluster, m, !str_eq(subject, RANCHER_MACHINES), answer);
	}
}
