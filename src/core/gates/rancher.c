/* The cluster as Rancher itself sees it. */
#include "base/str.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

#define MANAGEMENT "/apis/management.cattle.io/v3"

/* A user who is no administrator may get the cluster by its ID, though not list them all. */
static const char *
cluster_subject(const struct context *context)
{
	const char *name = context->window->rancher.cluster;
	bool is_id = (str_starts(name, "c-m-") && strlen(name) == strlen("c-m-xxxxxxxx")) ||
	             (str_starts(name, "c-") && strlen(name) == strlen("c-xxxxx"));

	return is_id && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")]
	               ? pool_printf(context->pool, MANAGEMENT "/clusters/%s", name)
	               : MANAGEMENT "/clusters";
}

static const struct resource *
find_cluster(const struct context *context)
{
	const struct feed *feed = store_feed(context->store, SOURCE_RANCHER, cluster_subject(context));
	const char *name = context->window->rancher.cluster;

	EACH_FACT (struct resource, cluster, feed_all(feed)) {
		if (str_eq(cluster->meta.name, name) ||
		    str_eq(resource_text(cluster, "spec.displayName"), name))
			return cluster;
	}
	return NULL;
}

/* NULL until there is a new node that Rancher should list. */
static const char *
nodes_subject(const struct context *context, const struct resource *cluster)
{
	if (!cluster || !context->successor || !machine_serves(context->successor) ||
	    !machine_is_ready(context->successor))
		return NULL;
	return pool_printf(context->pool, MANAGEMENT "/namespaces/%s/nodes", cluster->meta.name);
}

/* Evicting Rancher's agent drops its tunnel until the next pod has dialled. */
static bool
agent_was_moved(const struct context *context)
{
	EACH (moved, &context->progress->moved) {
		if (str_ends(moved->workload, "/cattle-system/cattle-cluster-agent"))
			return true;
	}
	return false;
}

static enum verdict
check_listed(const struct context *context, const char *subject, struct reason *why)
{
	const struct feed *nodes = gate_need(context, SOURCE_RANCHER, subject, why);
	const char *name = context->successor->target.name;

	if (!nodes)
		return UNKNOWN;
	EACH_FACT (struct resource, node, feed_all(nodes)) {
		if (!node->meta.deleting && str_eq(resource_text(node, "status.nodeName"), name))
			return because(why, MET, "connected and ready, with %s listed", name);
	}
	return because(why, UNMET, "Rancher does not list %s yet", name);
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	static const char *const conditions[] = { "Connected", "Ready" };
	const char *name = context->window->rancher.cluster;

	if (!context->window->rancher.url || !name)
		return because(why, SKIPPED, "the window gives no rancher.%s",
		               context->window->rancher.url ? "cluster" : "url");
	if (!gate_need(context, SOURCE_RANCHER, cluster_subject(context), why))
		return UNKNOWN;

	const struct resource *cluster = find_cluster(context);

	if (!cluster)
		return because(why, BROKEN, "Rancher has no cluster %s", name);
	/* Rancher's own cluster needs no tunnel. */
	for (size_t i = str_eq(cluster->meta.name, "local"); i < COUNT(conditions); i++) {
		const char *message = resource_condition(context, cluster, conditions[i], "message");

		if (!str_eq(resource_condition(context, cluster, conditions[i], "status"), "True"))
			return because(
				why, unless_old_is_dead(context, agent_was_moved(context) ? SETTLING : UNMET),
				"%s is %s%s%s", name, i ? "not ready" : "disconnected", *message ? ": " : "",
				message);
	}

	const char *nodes = nodes_subject(context, cluster);

	return nodes ? check_listed(context, nodes, why) : because(why, MET, "connected and ready");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	if (!context->window->rancher.url || !context->window->rancher.cluster)
		return;

	const char *nodes = nodes_subject(context, find_cluster(context));

	subscribe(subscriber, SOURCE_RANCHER, cluster_subject(context));
	if (nodes)
		subscribe(subscriber, SOURCE_RANCHER, nodes);
}

const struct gate gate_rancher = {
	.name = "rancher",
	.help = "Rancher has the cluster connected and ready, and lists the new node.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(3),
	.check = check,
	.subscribe = subscribe_sources,
};
