/* A server applies the charts of its own release as it starts, which replaces pods on every node. */
#include "base/str.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static bool
brings_a_release(const struct context *context, const struct machine *machine)
{
	if (!context->distro->servers_apply_charts || !(machine->target.roles & ROLE_CONTROL_PLANE) ||
	    !machine->node)
		return false;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (node_roles(context, node) & ROLE_CONTROL_PLANE &&
		    !str_eq(node->version, machine->node->version))
			return true;
	}
	return false;
}

static bool
is_bundled(const char *space)
{
	return str_eq(space, "kube-system") || str_eq(space, "calico-system") ||
	       str_eq(space, "tigera-operator");
}

static void
check_rollouts(struct findings *findings, const struct context *context, enum source source)
{
	EACH_FACT (struct workload, workload, feed_all(context_feed(context, source))) {
		if (!is_bundled(workload->meta.space))
			continue;
		if (!workload->current)
			findings_add(findings, UNMET, "%s has changed, and is about to roll out",
			             workload->fact.key);
		else if (workload->outdated)
			findings_add(findings, UNMET, "%s is rolling out: %d pod%s to go", workload->fact.key,
			             workload->outdated, str_plural(workload->outdated));
	}
}

/* Helm's own pods come before any rollout, and a rollout's last pod is counted before it is ready. */
static void
check_pods(struct findings *findings, const struct context *context, int64_t since_ms)
{
	struct names applied = { 0 }, failed = { 0 };

	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		const char *chart = pairs_get(&pod->meta.labels, "helmcharts.helm.cattle.io/chart");

		if (!is_bundled(pod->meta.space) || pod->meta.created_ms < since_ms)
			continue;
		if (pod->phase == PHASE_SUCCEEDED || pod->phase == PHASE_FAILED)
			names_add_once(context->pool, pod->phase == PHASE_FAILED ? &failed : &applied, chart);
		else if (chart ? findings_add(findings, UNMET, "chart %s is being applied", chart)
		               : !pod->ready && !pod->runs_once && !pod->meta.deleting &&
		                         findings_add(findings, UNMET, "%s is not ready yet", pod->fact.key))
			findings->why->pod = pod->fact.key;
	}
	EACH (chart, &failed) {
		if (!names_has(&applied, *chart))
			findings_add(findings, UNMET, "applying chart %s has failed", *chart);
	}
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (!brings_a_release(context, machine))
		return because(why, SKIPPED, "it brings no other release's charts");
	if (!gate_need_all(context, NEEDS(PODS) | NEEDS(DAEMONSETS) | NEEDS(DEPLOYMENTS), why))
		return UNKNOWN;
	check_rollouts(&findings, context, SOURCE_DAEMONSETS);
	check_rollouts(&findings, context, SOURCE_DEPLOYMENTS);
	check_pods(&findings, context, machine->node->meta.created_ms - MINUTES(5));
	return findings_end(&findings, MET, "the charts of %s have rolled out", machine->node->version);
}

const struct gate gate_charts = {
	.name = "charts",
	.help = "The charts that a server of another RKE2 release has applied have rolled out.",
	.advice = "`kubectl -n kube-system get jobs,daemonsets,deployments` shows what is stuck. Waive the "
		  "gate for a DaemonSet that is updated only by hand.",
	.pane = PANE_SERVICE,
	.scope = ON_NEW,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(30),
	.check = check,
};
