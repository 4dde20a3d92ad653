/* The cluster as Rancher itself sees it. */
#include "base/str.h"
#include "core/cluster/steps.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

#define MANAGEMENT "/apis/management.cattle.io/v3"

/* A window for a custom cluster need not name it, since its Machines do. */
static const char *
cluster_name(const struct context *context)
{
	return str_or(context->window->rancher.cluster,
	              context->variant ? context->variant->cluster_name(context) : NULL);
}

/* A user who is no administrator may get the cluster by its ID, though not list them all. */
static const char *
cluster_subject(const struct context *context)
{
	const char *name = cluster_name(context);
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
	const char *name = cluster_name(context);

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

static void
check_listed(struct findings *findings, const struct context *context, const char *subject)
{
	const struct feed *nodes = findings_need(findings, context, SOURCE_RANCHER, subject, UNKNOWN);
	const char *name = context->successor->target.name;

	EACH_FACT (struct resource, node, feed_all(nodes)) {
		if (!node->meta.deleting && str_eq(resource_text(node, "status.nodeName"), name))
			return;
	}
	if (nodes)
		findings_add(findings, UNMET, "Rancher does not list %s yet", name);
}

/* A join keeps Rancher busy as well, and has gates of its own. */
static bool
must_have_finished(const struct context *context)
{
	const struct machine *old = context->old, *successor = context->successor;

	if (!progress_is_open(context->progress))
		return true;
	return old && old->state->retirements && !old->node &&
	       (!successor || (machine_serves(successor) && machine_is_ready(successor)));
}

/* Once a server's Machine is deleted, Rancher restarts every node that joined through that server. */
static void
check_finished(struct findings *findings, const struct context *context, const struct resource *cluster)
{
	/* Rancher says these when it has nothing to change, but lacks a node or has a sick one. */
	static const char *const idle[] = { "non-ready ", "failing ", "waiting for at least one " };
	const char *status = resource_condition(context, cluster, "Updated", "status");
	const char *message = resource_condition(context, cluster, "Updated", "message");
	enum verdict verdict = unless_old_is_dead(context, UNMET);
	bool open = progress_is_open(context->progress);

	for (size_t i = 0; i < COUNT(idle); i++)
		verdict = str_starts(message, idle[i]) ? DOUBTFUL : verdict;
	if (*status && !str_eq(status, "True"))
		findings_add(findings, verdict, "Rancher has not finished: %s",
		             str_or(message, "it is updating"));
	if (!open)
		return;

	const struct feed *machines = context->variant->machines(context);

	if (findings_need(findings, context, SOURCE_RANCHER, machines->subject, UNKNOWN) &&
	    context->variant->find_machine(context, context->old))
		findings_add(findings, UNMET, "Rancher still has a Machine for %s",
		             context->old->target.name);
	findings->why->since_ms = context->variant->advanced_ms(context);
}

/* The confirmation of delete-node comes past the point of no return, and a script never sees it. */
static void
announce_restarts(struct findings *findings, const struct context *context)
{
	const char *warning = context->old ? context->variant->delete_warning(context, context->old) : NULL;

	if (warning && old_step_is_ahead(context, DOES_DELETE_NODE))
		findings_add(findings, DOUBTFUL, "%s", warning);
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	static const char *const conditions[] = { "Connected", "Ready" };
	const char *name = cluster_name(context);
	struct findings findings = { why };

	if (context->window->rancher.url && !name && context->variant &&
	    !gate_need(context, SOURCE_RANCHER, context->variant->machines(context)->subject, why))
		return UNKNOWN;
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

	if (nodes)
		check_listed(&findings, context, nodes);
	if (context->variant && must_have_finished(context))
		check_finished(&findings, context, cluster);
	if (context->variant)
		announce_restarts(&findings, context);
	return nodes ? findings_end(&findings, MET, "connected and ready, with %s listed",
	                            context->successor->target.name)
	             : findings_end(&findings, MET, "connected and ready");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	if (!context->window->rancher.url || !cluster_name(context))
		return;

	const char *nodes = nodes_subject(context, find_cluster(context));

	subscribe(subscriber, SOURCE_RANCHER, cluster_subject(context));
	if (nodes)
		subscribe(subscriber, SOURCE_RANCHER, nodes);
}

const struct gate gate_rancher = {
	.name = "rancher",
	.help = "Rancher has the cluster connected and ready, lists the new node, and is not restarting any "
		"node.",
	.advice = "Look at the pods of `cattle-system/cattle-cluster-agent`, or at the Machine that the "
		  "reason names. If Rancher itself is down, waive the gate.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(3),
	.check = check,
	.subscribe = subscribe_sources,
};
