/* Data that lives on the nodes themselves: Longhorn's replicas, Ceph, and local volumes. */
#include "base/str.h"
#include "core/cluster/reboot.h"
#include "core/cluster/steps.h"
#include "core/facts/labels.h"
#include "core/gates/ceph.h"
#include "core/gates/gates.h"
#include "core/gates/observations.h"

static void
baseline(const struct context *context, struct pairs *notes)
{
	longhorn_note_volumes(context, notes);
	ceph_note_health(context, notes);
}

/* Nothing but the runbook's own steps runs before the evacuation, which will take the replicas off. */
static bool
evacuation_comes_first(const struct context *context)
{
	const struct action_run *action_run = &context->progress->action_run;

	if (action_is_running(action_run) && action_run->step < 0)
		return action_does(action_run->call.action, DOES_EVACUATE);
	return old_step_is_ahead(context, DOES_EVACUATE);
}

/*
 * What lost redundancy weighs. Once the drain has begun it is expected, and holds only the next node. But a
 * node that is back from its reboot can have its own copies again.
 */
static enum verdict
degraded_verdict(const struct context *context, const struct machine *machine)
{
	const struct progress *progress = context->progress;

	if (machine->side == SIDE_OLD && machine_has_rebooted(machine) && !machine->node->cordoned)
		return UNMET;
	if (machine->side != SIDE_OLD || (progress_is_open(progress) && progress->evicted_ms))
		return DOUBTFUL;
	return UNMET;
}

/* A last replica may need the new node to move to, so it blocks only once its own is cordoned. */
static enum verdict
last_replica_verdict(const struct context *context, const struct machine *machine)
{
	bool leaving = machine->side ? machine->node->cordoned
	                             : run_hold(context->run, machine->target.name, EFFECT_CORDON) != NULL;

	return leaving && !(machine->side == SIDE_OLD && evacuation_comes_first(context)) ? UNMET : DOUBTFUL;
}

static void
check_volume(struct findings *findings, const struct context *context, const struct machine *machine,
             const struct longhorn_volume *volume)
{
	int healthy = longhorn_healthy(volume, NULL);
	bool here = false, built = false, in_use = volume->attached || volume->faulted;

	if (longhorn_is_last_on(context, volume, machine) &&
	    findings_add(findings, last_replica_verdict(context, machine), "holds the last %sreplica of %s%s",
	                 volume->faulted ? "" : "healthy ", volume->name,
	                 volume->rebuild ? pool_printf(context->pool, ", rebuild at %s%%", volume->rebuild)
	                                 : "") &&
	    findings->worst == UNMET)
		return;
	EACH (replica, &volume->replicas) {
		here |= str_eq(replica->node, machine->target.name);
		built |= replica->built;
	}
	if (healthy >= volume->wanted || (machine->side != SIDE_OLD && !here))
		return;
	if (volume->rebuild)
		findings_add(findings, degraded_verdict(context, machine),
		             "%s is rebuilding, at %s%%: %d of %d replicas healthy", volume->name,
		             volume->rebuild, healthy, volume->wanted);
	/* A detached volume is not rebuilt, and one that was never attached has no healthy replica yet. */
	else if (in_use || built)
		findings_add(findings,
		             in_use && healthy < longhorn_healthy_at_first(context, volume)
		                     ? degraded_verdict(context, machine)
		                     : DOUBTFUL,
		             "%s has %d of %d replicas healthy", volume->name, healthy, volume->wanted);
}

static bool
is_only_on(const struct context *context, const struct volume *volume, const struct node *here)
{
	if (!volume->claim || !volume->node_terms.len || !terms_match(&volume->node_terms, here))
		return false;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node != here && terms_match(&volume->node_terms, node))
			return false;
	}
	return true;
}

struct names
redundancy_pinned(const struct context *context, const struct node *node)
{
	struct names pinned = { 0 };

	EACH_FACT (struct volume, volume, feed_all(context_feed(context, SOURCE_VOLUMES))) {
		if (is_only_on(context, volume, node))
			names_add(context->pool, &pinned,
			          pool_printf(context->pool, "the volume of %s", volume->claim));
	}
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), node->meta.name)) {
		const char *app = pairs_get(&pod->meta.labels, "app");

		if (!pod->claims.len && (str_eq(app, "rook-ceph-osd") || str_eq(app, "rook-ceph-mon")))
			names_add(context->pool, &pinned,
			          pool_printf(context->pool, "the data of %s", pod->fact.key));
	}
	return pinned;
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (machine_skip_reason(machine) || !machine->node)
		return because(why, SKIPPED, "%s", str_or(machine_skip_reason(machine), "it has no Node"));

	const struct feed *longhorn =
		resources_optional(&findings, context, LONGHORN_VOLUMES, LONGHORN_MANAGER);
	const struct feed *ceph = resources_optional(&findings, context, CEPH_CLUSTERS, "rook-ceph-operator");
	struct names pinned = machine->side == SIDE_OLD && !replacement_reboots(context->replacement)
	                              ? redundancy_pinned(context, machine->node)
	                              : (struct names){ 0 };
	const struct longhorn *copies = longhorn_of(context);

	if (longhorn && !longhorn_need(context, why))
		return UNKNOWN;
	EACH (volume, &copies->volumes)
		check_volume(&findings, context, machine, volume);
	EACH_FACT (struct resource, cluster, feed_all(ceph))
		ceph_check(&findings, context, machine, cluster, degraded_verdict(context, machine));
	EACH (data, &pinned)
		findings_add(&findings, DOUBTFUL, "%s ends with this node", *data);
	if (longhorn)
		return findings_end(&findings, MET, "%zu Longhorn volume%s in order%s", copies->volumes.len,
		                    str_plural(copies->volumes.len), ceph ? "; Ceph HEALTH_OK" : "");
	return ceph ? findings_end(&findings, MET, "Ceph HEALTH_OK")
	            : findings_end(&findings, SKIPPED, "no Longhorn or Rook Ceph");
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	subscribe(subscriber, SOURCE_RESOURCES, CEPH_CLUSTERS);
	longhorn_subscribe(context, subscriber);
}

const struct gate gate_storage_redundancy = {
	.name = "storage-redundancy",
	.help = "Longhorn and Ceph have all their copies, and no last copy is on a node that leaves.",
	.advice = "Wait for the rebuild. For a last replica, raise the volume's replica count, or run "
		  ":evacuate.",
	.pane = PANE_STORAGE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(45),
	.check = check,
	.baseline = baseline,
	.subscribe = subscribe_sources,
};
