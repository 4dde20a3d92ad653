/* What a server's end can cut off: whatever reaches the cluster through it. */
#include "base/str.h"
#include "core/cluster/content.h"
#include "core/distro/rke2/references.h"
#include "core/distro/rke2/rke2.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

/* A host that is read only for its `server:` is read rarely. */
void
rke2_subscribe_retirement(const struct context *context, struct subscriber *subscriber)
{
	struct machines nodes =
		references_matter(context) ? references_nodes(context) : (struct machines){ 0 };
	struct subscriptions *subscriptions = subscriber->subscriptions;
	size_t before = subscriptions->list.len;

	EACH (machine, &nodes)
		subscribe_target(subscriber, SOURCE_HOST, &(*machine)->target);
	for (size_t i = before; i < subscriptions->list.len; i++) {
		subscriptions->list.at[i].since_ms = 0;
		subscriptions->list.at[i].every_ms = MINUTES(1);
	}
	if (server_has_retired(context))
		subscribe(subscriber, SOURCE_RESOURCES, NODE_LEASES);
}

void
rke2_write_references(struct pane_content *content)
{
	if (content->machine != content->context->old || !references_matter(content->context))
		return;

	struct references references = references_find(content->context);

	lines_heading(&content->lines, "Its address is named by");
	EACH (what, &references.found)
		lines_add(&content->lines, TONE_WARN, "  %s", *what);
	lines_add(&content->lines, TONE_DIM, "  %s%zu of the %zu other nodes were read",
	          references.found.len ? "" : "nothing; ", references.read, references.nodes);
}

enum verdict
rke2_server_address(const struct context *context, const struct machine *machine, struct reason *why)
{
	if (machine != context->old || !references_matter(context))
		return gate_server_address.check(context, machine, why);

	const struct host *host = machine_fact(context, machine, SOURCE_HOST);
	struct references references = references_find(context);

	if (!references.found.len && host && names_has(&host->missing_programs, "rke2-killall.sh"))
		return because(why, DOUBTFUL,
		               "rke2-killall.sh is missing, so its API server runs on without its etcd until "
		               "the power-off");
	because(why, MET,
	        references.found.len ? "repoint what uses its address:" : "nothing uses its address");
	EACH (what, &references.found)
		str_append(why->text, "%s %s", what == references.found.at ? "" : ",", *what);
	if (references.read < references.nodes)
		str_append(why->text, " (read %zu of %zu nodes)", references.read, references.nodes);
	return references.found.len ? DOUBTFUL : MET;
}

/* When this try first sent anything, and when it deleted the old Node, whose machine was off by then. */
static void
find_times(const struct progress *progress, int64_t *began_ms, int64_t *gone_ms)
{
	*began_ms = *gone_ms = progress->resumed_ms;
	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		const struct sent_effect *sent = &progress->sent_effects.at[i];

		*began_ms = MIN(*began_ms, sent->sent_ms);
		if (sent->machine_state == &progress->old &&
		    (sent->kind == EFFECT_DELETE_NODE || sent->kind == EFFECT_DELETE_MACHINE))
			*gone_ms = sent->sent_ms;
	}
}

/* A Node stays Ready for most of a minute after its kubelet is cut off. Its Lease tells at once. */
static bool
silent_since(const struct context *context, const struct feed *leases, const char *node, int64_t since_ms)
{
	const struct resource *lease =
		feed_get(leases, pool_printf(context->pool, "kube-node-lease/%s", node));
	int64_t renewed_ms;

	return lease &&
	       units_parse_time(str_or(pairs_get(&lease->fields, "spec.renewTime"), ""), &renewed_ms) &&
	       renewed_ms < since_ms;
}

static enum verdict
check_nodes(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };
	int64_t began_ms, gone_ms;
	int count = 0;

	if (!server_has_retired(context))
		return because(why, SKIPPED, "no server has just retired");

	const struct feed *leases = gate_need(context, SOURCE_RESOURCES, NODE_LEASES, why);

	if (!leases || !gate_need(context, SOURCE_NODES, NULL, why))
		return UNKNOWN;
	find_times(context->progress, &began_ms, &gone_ms);
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const char *name = node->meta.name;
		bool ready = node->ready == ANSWER_YES;

		count++;
		if ((ready && !silent_since(context, leases, name, gone_ms)) ||
		    machine_skip_reason(context_machine_named(context, name)))
			continue;
		if (ready)
			findings_add(&findings, UNMET, "%s has not reported since %s left", name,
			             context->old->target.name);
		else if (node->ready_changed_ms < began_ms)
			findings_add(&findings, DOUBTFUL, "%s is NotReady, as it was before", name);
		else
			findings_add(&findings, UNMET, "%s is NotReady", name);
	}
	return findings_end(&findings, MET, "%d node%s Ready and reporting", count, str_plural(count));
}

const struct gate gate_all_nodes = {
	.name = "all-nodes",
	.help = "After a server has left, every node is still Ready and has reported since.",
	.advice = "Correct `server:` on the node that the reason names, and restart RKE2 there.",
	.pane = PANE_SERVICE,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(5),
	.check = check_nodes,
};
