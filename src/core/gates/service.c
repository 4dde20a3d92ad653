/* A node at work: its unit, its Ready condition and its DaemonSets. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/cluster/reboot.h"
#include "core/facts/labels.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

static enum verdict
check_service(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (!machine_uses_ssh(machine) || machine_skip_reason(machine))
		return because(why, SKIPPED, "%s",
		               str_or(machine_skip_reason(machine), "this runbook reads no host"));

	const struct host *host = machine_need_host(&findings, context, machine);

	if (!host)
		return findings_end(&findings, UNKNOWN, "the host was not read");

	const struct service *unit = &host->service;
	const char *name = str_or(unit->name, context->distro->title);

	/* Any host that has SSH can be rebooted. */
	if (machine_is_old(machine) && replacement_reboots(machine->progress->replacement) && machine->node &&
	    !context->distro->runs_on(machine->node))
		return because(why, SKIPPED, "the node does not run %s", context->distro->title);
	if (!str_eq(unit->state, "active")) {
		because(why, UNMET, "%s %s", name, str_or(unit->state, "is not installed"));
		if (unit->restarts)
			str_append(why->text, ", %d restart%s", unit->restarts, str_plural(unit->restarts));
		if (!unit->log.len)
			return UNMET;

		/* Of a logfmt line, the message is enough. */
		const char *line = unit->log.at[unit->log.len - 1], *message = strstr(line, " msg=");

		return because(why, UNMET, "%s: %s", why->text, message ? message + strlen(" msg=") : line);
	}
	if (!unit->enabled)
		return because(why, DOUBTFUL, "%s would not start at boot", name);
	return because(why, MET, "%s active", name);
}

const struct gate gate_service = {
	.name = "service",
	.help = "The RKE2 unit is active and enabled, or Talos and all its services are well.",
	.advice = "Read the host's log: `journalctl -u rke2-agent` or `-u rke2-server`, or `talosctl "
		  "services`.",
	.pane = PANE_SERVICE,
	.scope = ON_OLD | ON_NEW,
	.timeout_ms = MINUTES(10),
	.check = check_service,

};

static enum verdict
check_ready(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct node *node = machine->node;
	enum verdict fault = machine_fault(machine, UNMET);

	if (machine_is_dead(machine) && machine_is_ready(machine))
		return because(why, DOUBTFUL, "declared dead, but Ready");
	if (machine_skip_reason(machine))
		return because(why, SKIPPED, "%s", machine_skip_reason(machine));
	if (!node)
		return because(why, fault,
		               machine_is_new(machine) ? "not registered yet" : "Node is missing");
	if (node->ready != ANSWER_YES) {
		why->since_ms = node->ready_changed_ms;
		return because(why, fault, "NotReady: %s",
		               str_or(node->ready_message, "no status from its kubelet"));
	}
	if (machine_shows_ended_boot(context, machine))
		return because(why, fault, "its kubelet has not reported since the machine booted");
	if (names_has(&node->pressures, "NetworkUnavailable"))
		return because(why, fault, "NetworkUnavailable");
	if (node_has_taint(node, "node.cloudprovider.kubernetes.io/uninitialized"))
		return because(why, fault, "awaits its cloud provider");
	if (node->pressures.len)
		return because(why, DOUBTFUL, "Ready, with %s", node->pressures.at[0]);
	if (node->cordoned)
		return because(why, machine_is_new(machine) ? DOUBTFUL : MET, "Ready, cordoned");
	return because(why, MET, "Ready");
}

const struct gate gate_node_ready = {
	.name = "node-ready",
	.help = "The Node is registered and Ready, by a report from the machine's present boot.",
	.advice = "Look at the node's CNI pod and at its image pulls, or roll back.",
	.pane = PANE_SERVICE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES),
	.timeout_ms = MINUTES(10),
	.check = check_ready,
};

static bool
belongs_on(const struct workload *set, const struct node *node)
{
	EACH (taint, &node->taints) {
		/* These follow a node's conditions. The controller tolerates them, or waits them out. */
		bool passing = str_starts(taint->key, "node.kubernetes.io/");

		if (!passing && !str_eq(taint->effect, "PreferNoSchedule") &&
		    !scheduling_tolerates(&set->scheduling, taint))
			return false;
	}
	return !set->meta.deleting && scheduling_selects(&set->scheduling, node);
}

/* Its best pod among these: during a rolling update there may be two. */
static const struct pod *
pod_among(struct facts pods, const struct workload *set)
{
	const struct pod *found = NULL;

	EACH_FACT (struct pod, pod, pods) {
		if (str_eq(pod->fact.owner, set->meta.uid) && !pod->meta.deleting && (!found || pod->ready))
			found = pod;
	}
	return found;
}

/* It works on no other node, or not on the one being replaced: then this node is not to blame. */
static bool
broken_elsewhere(const struct context *context, const struct workload *set, const struct machine *machine)
{
	const struct machine *old = machine_predecessor(context, machine);
	bool others = false, works = false;

	EACH_FACT (struct pod, pod, feed_owned_by(context_feed(context, SOURCE_PODS), set->meta.uid)) {
		const struct node *node = feed_get(context_feed(context, SOURCE_NODES), pod->fact.node);

		if (!node || node == machine->node || node->ready != ANSWER_YES || pod->meta.deleting)
			continue;
		if (!pod->ready && old && node == old->node && machine_serves(old))
			return true;
		others = true;
		works |= pod->ready;
	}
	/* One that has no pods at all, though other nodes should have them, is refused at admission. */
	return others ? !works
	              : set->desired > 1 &&
	                        !feed_owned_by(context_feed(context, SOURCE_PODS), set->meta.uid).len;
}

static enum verdict
check_daemonsets(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct facts pods = feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name);
	struct findings findings = { why };
	int expected = 0;

	if (machine_skip_reason(machine))
		return because(why, SKIPPED, "%s", machine_skip_reason(machine));
	if (!machine->node) {
		why->since_ms = machine_grace_ms(context, machine);
		return because(why, machine_fault(machine, UNMET), "not registered yet");
	}
	EACH_FACT (struct workload, set, feed_all(context_feed(context, SOURCE_DAEMONSETS))) {
		if (!belongs_on(set, machine->node))
			continue;
		expected++;

		const struct pod *pod = pod_among(pods, set);

		if (pod && pod->ready)
			continue;

		const struct sent_effect *reboot = machine->side == SIDE_OLD ? reboot_sent(machine) : NULL;
		bool since_reboot = reboot && (!pod || pod->ready_changed_ms >= reboot->sent_ms - SECONDS(1));
		bool matters = machine->side == SIDE_NEW || since_reboot ||
		               (machine->side == SIDE_OLD && workload_is_critical(context, set));
		bool shared = matters && broken_elsewhere(context, set, machine);

		if (findings_add(&findings, matters && !shared ? UNMET : DOUBTFUL, "%s %s%s", set->meta.name,
		                 pod ? str_or(pod->trouble, "is not ready") : "has no pod here",
		                 shared ? ", as elsewhere" : "")) {
			why->pod = pod ? pod->fact.key : NULL;
			why->since_ms = machine_grace_ms(context, machine);
		}
	}
	return findings_end(&findings, MET, "%d of %d ready", expected, expected);
}

const struct gate gate_daemonsets = {
	.name = "daemonsets",
	.help = "Every DaemonSet that belongs on the node has a ready pod there.",
	.advice = "Read the pod's events and log, and fix it. Roll back if the new machine is at fault.",
	.pane = PANE_SERVICE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES) | NEEDS(PODS) | NEEDS(DAEMONSETS),
	.timeout_ms = MINUTES(5),
	.check = check_daemonsets,
};
