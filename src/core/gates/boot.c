/* Before a reboot in place, whether it can be sent and proven. After it, whether the machine is as planned.
 */
#include "core/cluster/pods.h"
#include "core/cluster/reboot.h"
#include "core/gates/findings.h"
#include "core/gates/gates.h"

/* A pod's times are by the node's clock, so they can prolong the wait only this much. */
#define POD_REPORT_MS SECONDS(30)

static void
check_host(struct findings *findings, const struct context *context, const struct machine *machine)
{
	bool by_command = context->window->reboot.command;

	if (!machine_has_host(machine) && !by_command)
		findings_add(findings, BROKEN,
		             "the runbook names no platform, and the window no reboot.command");
	if (!machine_has_host(machine))
		return;
	if (!by_command && findings_need(findings, context, SOURCE_HOST, machine->target.id.text, UNKNOWN) &&
	    !machine_fact(context, machine, SOURCE_HOST))
		findings_add(findings, UNKNOWN, "the host does not answer");

	const struct host *host =
		machine_uses_ssh(machine) ? machine_fact(context, machine, SOURCE_HOST) : NULL;

	if (host && !host->sudo && !by_command)
		findings_add(findings, BROKEN, "sudo needs a password, or is refused");
	if (host && context->distro->host_is_running(host) && !host->service.enabled)
		findings_add(findings, BROKEN, "%s would not start at boot: enable it", host->service.name);
}

static enum verdict
check_before(const struct context *context, const struct machine *machine, struct reason *why)
{
	struct findings findings = { why };

	if (str_empty(machine->node->boot_id))
		findings_add(&findings, BROKEN, "its Node reports no boot ID, so no reboot could be proven");
	check_host(&findings, context, machine);
	return findings_end(&findings, MET, "can be rebooted; runs kernel %s",
	                    str_or(machine->node->kernel, "?"));
}

/* After a quick reboot, pods stay Ready from the boot before until the kubelet has got round to them. */
static const struct pod *
pod_from_ended_boot(const struct context *context, const struct machine *machine)
{
	int64_t sent_ms = reboot_sent(machine)->sent_ms - SECONDS(1);

	if (context->now_ms >= context->progress->step_began_ms + POD_REPORT_MS || !machine->node->cordoned)
		return NULL;
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), machine->target.name)) {
		if (pod->ready && !pod->mirror && pod_is_live(pod) &&
		    MAX(MAX(pod->meta.created_ms, pod->restarted_ms), pod->ready_changed_ms) < sent_ms)
			return pod;
	}
	return NULL;
}

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	if (!context->replacement || !replacement_reboots(context->replacement))
		return because(why, SKIPPED, "no reboot is planned");
	if (machine_skip_reason(machine) || !machine->node)
		return because(why, SKIPPED, "%s", str_or(machine_skip_reason(machine), "it has no Node"));
	if (!machine_has_rebooted(machine) || context->progress->state == PROGRESS_ROLLED_BACK)
		return check_before(context, machine, why);

	const char *unlike = machine_unlike_plan(context, machine);
	const struct pod *stale = pod_from_ended_boot(context, machine);

	if (unlike)
		return because(why, BROKEN, "it has rebooted, but %s", unlike);
	if (stale)
		return because(why, UNMET, "%s has not reported since the reboot", stale->fact.key);
	return because(why, MET, "rebooted into kernel %s, %s, %s", str_or(machine->node->kernel, "?"),
	               str_or(machine->node->os, "?"), str_or(machine->node->version, "?"));
}

const struct gate gate_boot = {
	.name = "boot",
	.help = "A node can be rebooted, and afterwards runs the kernel, OS and version that the window "
		"states.",
	.advice = "Before the reboot, fix what the reason names. After it, fix the host and reboot it by "
		  "hand, or correct the window and use :reload.",
	.pane = PANE_IDENTITY,
	.scope = ON_OLD,
	.sources = NEEDS(NODES) | NEEDS(PODS),
	.timeout_ms = MINUTES(5),
	.check = check,
};
