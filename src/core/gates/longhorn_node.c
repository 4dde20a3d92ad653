/* Longhorn checks each host for what its volumes need, so a new Longhorn Node is a test of the template. */
#include "base/str.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

#define DISK "disk"

static const char *const conditions[] = { "RequiredPackages", "Multipathd", "KernelModulesLoaded",
	                                  "NFSClientInstalled", "MountPropagation" };

/* A summary maps each condition to its status, and DISK to "yes" or "no". */
static struct pairs
summarise(const struct context *context, const struct longhorn_node *node)
{
	struct pairs summary = { 0 };

	pairs_add(context->pool, &summary, DISK, longhorn_is_for_storage(node) ? "yes" : "no");
	for (size_t i = 0; i < COUNT(conditions); i++)
		pairs_add(context->pool, &summary, conditions[i],
		          str_or(resource_condition(context, node->object, conditions[i], "status"), NULL));
	return summary;
}

static const char *
prefix(const struct context *context, const struct machine *old)
{
	return pool_printf(context->pool, "longhorn/%s/", old->target.name);
}

static void
baseline(const struct context *context, struct pairs *notes)
{
	EACH_WINDOW_MACHINE (machine, context) {
		const struct longhorn_node *node =
			machine_is_old(machine) ? longhorn_node_named(context, machine->target.name) : NULL;
		struct pairs summary = node ? summarise(context, node) : (struct pairs){ 0 };

		EACH (each, &summary)
			pairs_add(context->pool, notes,
			          pool_printf(context->pool, "%s%s", prefix(context, machine), each->key),
			          each->value);
	}
}

/* The summary is empty if the old machine had no Longhorn Node. */
static struct pairs
summary_of_old(const struct context *context, const struct machine *old)
{
	const struct longhorn_node *node = old->node ? longhorn_node_named(context, old->target.name) : NULL;
	const char *start = prefix(context, old);
	struct pairs summary = { 0 };

	EACH (note, &context->run->baseline) {
		if (str_starts(note->key, start))
			pairs_add(context->pool, &summary, note->key + strlen(start), note->value);
	}
	return summary.len || !node ? summary : summarise(context, node);
}

static bool
runs_manager(const struct context *context, const struct machine *machine)
{
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (str_eq(pod->meta.owner_name, LONGHORN_MANAGER))
			return true;
	}
	return false;
}

static bool
fails_on_a_peer(const struct context *context, const struct longhorn_node *node, const char *condition)
{
	EACH (peer, &longhorn_of(context)->nodes) {
		if (peer != node &&
		    str_eq(resource_condition(context, peer->object, condition, "status"), "False"))
			return true;
	}
	return false;
}

/* Many sound clusters live with a failing condition, so only one that is new is a fault. */
static void
check_conditions(struct findings *findings, const struct context *context, const struct longhorn_node *node,
                 const struct pairs *old)
{
	for (size_t i = 0; i < COUNT(conditions); i++) {
		const char *status = resource_condition(context, node->object, conditions[i], "status");
		const char *message = resource_condition(context, node->object, conditions[i], "message");
		const char *before = pairs_get(old, conditions[i]);

		/* Longhorn leaves the first condition out on a system whose packages it does not know. */
		if (i && before && !*status)
			findings_add(findings, UNMET, "Longhorn has not reported %s yet", conditions[i]);
		if (!str_eq(status, "False"))
			continue;
		if (before ? str_eq(before, "False") : fails_on_a_peer(context, node, conditions[i]))
			findings_add(findings, DOUBTFUL, "%s fails, as on %s: %s", conditions[i],
			             before ? "the old node" : "other nodes", message);
		else
			findings_add(findings, UNMET,
			             "%s fails: %s; fix: repair the host, and restart its %s pod",
			             conditions[i], message, LONGHORN_MANAGER);
	}
}

/* `last` names the volumes whose last replica is on the old machine, or is NULL. */
static void
check_disks(struct findings *findings, const struct longhorn_node *node, const char *last)
{
	const struct longhorn_disk *troubled = NULL;

	EACH (disk, &node->disks) {
		/* A disk may be full because the old node's replicas have moved to it. */
		if (node->allows_scheduling && (disk->schedulable || (disk->ready && disk->scheduled_bytes)))
			return;
		troubled = !troubled || disk->mismatched ? disk : troubled;
	}
	if (!troubled)
		findings_add(findings, UNMET,
		             "it has no Longhorn disk, and the old node had; fix: add one in Longhorn");
	else if (troubled->mismatched && last)
		findings_add(
			findings, UNMET,
			"Longhorn's record of disk %s is of an earlier machine: keep its disks, which hold "
			"the last replica of %s; fix: roll back, or delete that volume",
			troubled->name, last);
	else if (troubled->mismatched)
		findings_add(
			findings, UNMET,
			"Longhorn's record of disk %s is of an earlier machine; fix: in Longhorn, delete "
			"its replicas, remove it, add it again, end any eviction and allow scheduling",
			troubled->name);
	else if (!node->allows_scheduling || !troubled->allows_scheduling)
		findings_add(findings, UNMET,
		             "Longhorn may not schedule on it; fix: allow scheduling in Longhorn");
	else
		findings_add(findings, UNMET, "its Longhorn disk %s is not schedulable: %s", troubled->name,
		             str_or(troubled->trouble, "Longhorn has not reported on it yet"));
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct machine *predecessor = machine_predecessor(context, machine);
	struct findings findings = { why };

	if (!longhorn_is_used(context) || machine_skip_reason(machine))
		return because(why, SKIPPED, "%s",
		               str_or(machine_skip_reason(machine), "no Longhorn volume"));
	if (!longhorn_need(context, why))
		return UNKNOWN;

	struct pairs old = predecessor ? summary_of_old(context, predecessor) : (struct pairs){ 0 };
	const struct longhorn_node *node = longhorn_node_named(context, machine->target.name);

	if (!node && !old.len && !runs_manager(context, machine))
		return because(why, SKIPPED, "Longhorn does not run on it");
	if (!node || !node->ready) {
		because(why, UNMET, "Longhorn is not Ready on it: %s",
		        node ? str_or(resource_condition(context, node->object, "Ready", "message"),
		                      "no report yet")
		             : "it has no Longhorn Node yet");
		why->since_ms = machine_grace_ms(context, machine);
		return UNMET;
	}
	if (str_eq(pairs_get(&old, DISK), "yes"))
		check_disks(&findings, node, longhorn_last_on(context, predecessor));
	check_conditions(&findings, context, node, &old);
	return findings_end(&findings, MET, "Ready, with %zu disk%s", node->disks.len,
	                    str_plural(node->disks.len));
}

const struct gate gate_longhorn_node = {
	.name = "longhorn-node",
	.help = "The new node passes Longhorn's checks, and has a schedulable disk if the old node had one.",
	.advice = "Fix the host or its disk. `kubectl -n longhorn-system describe nodes.longhorn.io NODE` "
		  "shows more.",
	.pane = PANE_STORAGE,
	.scope = ON_NEW,
	.sources = NEEDS(NODES) | NEEDS(PODS),
	.timeout_ms = MINUTES(10),
	.check = check,
	.baseline = baseline,
	.subscribe = longhorn_subscribe,
};
