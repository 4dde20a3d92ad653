/* Reboots an empty node in place. The reboot is sent once, and only a new boot ID on its Node proves it. */
#include "core/cluster/reboot.h"
#include "core/actions/actions.h"
#include "core/actions/etcd.h"
#include "core/actions/occupancy.h"
#include "core/actions/undo.h"
#include "core/gates/gates.h"

static enum action_result
send_reboot(struct action_context *act)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;
	const struct member_status *status = etcd_member_of(&context->etcd, machine);
	struct effect effect = {
		.kind = EFFECT_REBOOT,
		.uid = machine->node->boot_id,
		.line = context->window->reboot.command,
		.values = command_environment(context, machine),
	};

	/* An election may have handed the leadership back since the step that moved it. */
	if (status && status->leader)
		return action_move_leader.next(act);
	if (!machine_is_rebooting(machine))
		return action_send(act, effect, NULL);
	action_queue(act, effect, NULL);
	return action_wait(act, "sending the reboot of %s again", machine->target.name);
}

static const char *
describe_absence(const struct context *context, const struct machine *machine)
{
	const struct sent_effect *sent = reboot_sent(machine);

	if (machine_has_rebooted(machine))
		return pool_printf(context->pool, "it has booted, but is NotReady: %s",
		                   str_or(machine->node->ready_message, "its kubelet gives no cause"));
	if (machine_power(context, machine) == ANSWER_NO)
		return "it is powered off";
	if (machine_fact(context, machine, SOURCE_HOST) && machine_shows_ended_boot(context, machine))
		return "the host is up, but its kubelet has not reported";
	if (sent->outcome == OUTCOME_PENDING && context->window->reboot.command)
		return "the site's command is running";
	return machine_is_ready(machine) ? "its Node has no new boot ID yet" : "it does not answer";
}

/* The machine may be checking its disks, so a power cycle is offered and never made unasked. */
static enum action_result
await_boot(struct action_context *act)
{
	const struct context *context = act->context;
	const struct machine *machine = act->machine;
	const char *name = machine->target.name, *absence = describe_absence(context, machine);

	if (machine_is_back(machine))
		return RESULT_DONE;
	if (context->now_ms < act->run->started_ms + action_timeout_ms(act))
		return action_wait(act, "%s", absence);
	return action_fail(
		act, "%s is not back after %s: %s%s", name, units_duration(action_timeout_ms(act)).text,
		absence,
		machine_has_power(machine) && !machine_has_rebooted(machine)
			? pool_printf(context->pool, "; `power-cycle %s` switches it off and on", name)
			: "");
}

static enum action_result
reboot_next(struct action_context *act)
{
	const struct machine *machine = act->machine;
	const struct sent_effect *sent = reboot_sent(machine);
	enum action_result result;

	if (!machine->node)
		return action_fail(act, "there is no Node %s", machine->target.name);
	if (!action_node(act, &result))
		return result;
	if (!machine_is_rebooting(machine))
		return send_reboot(act);
	if (!reboot_was_missed(act->context, machine))
		return await_boot(act);
	/* A request that was lost is worth another try. One that was taken and ignored needs a look first. */
	if (sent->sent_ms >= act->run->started_ms &&
	    (sent->outcome != OUTCOME_UNKNOWN || act->context->window->reboot.command))
		return action_fail(act, "%s has not rebooted%s%s", machine->target.name,
		                   str_empty(sent->text) ? "" : ": ", str_or(sent->text, ""));
	if (act->run->consents & CONSENT_REPEAT)
		return send_reboot(act);
	return action_ask(act, CONSENT_REPEAT, "Reboot %s again, since the first try has had no effect",
	                  machine->target.name);
}

static const char *
reboot_refuse(const struct action_context *act)
{
	if (!replacement_reboots(act->context->replacement))
		return "its runbook has no reboot";
	if (!machine_is_rebooting(act->machine) && machine_skip_reason(act->machine))
		return pool_printf(act->context->pool, "it would not come back: %s",
		                   machine_skip_reason(act->machine));
	return machine_is_rebooting(act->machine) && !reboot_was_missed(act->context, act->machine)
	               ? NULL
	               : machine_occupied(act);
}

static void
reboot_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;
	const struct machine_spec *spec = machine->target.spec;
	const struct pair planned[] = { { "kernel", spec->kernel },
		                        { "OS", spec->os },
		                        { "version", spec->version } };
	const char *name = machine->target.name, *command = act->context->window->reboot.command;

	if (machine_is_rebooting(machine)) {
		preview_line(preview, TONE_PLAIN, "Waits for %s, which has been sent its reboot.", name);
		return;
	}
	preview->pinned = machine->node ? machine->node->boot_id : NULL;
	preview_line(preview, TONE_PLAIN,
	             "Reboots %s once, and waits until its Node is Ready with a new boot ID.", name);
	for (size_t i = 0; i < COUNT(planned); i++) {
		if (planned[i].value)
			preview_line(preview, TONE_PLAIN, "Its %s must then be %s.", planned[i].key,
			             planned[i].value);
	}
	preview_line(preview, TONE_WARN,
	             "A patch has no undo: a rollback only puts the node back in service.");
	preview_votes(act, preview, VOTE_SILENCED);
	if (command)
		preview_line(preview, TONE_COMMAND, "%s", command);
	else if (machine_uses_ssh(machine))
		preview_line(preview, TONE_COMMAND, "ssh %s sudo systemctl reboot", name);
	else
		preview_line(preview, TONE_COMMAND, "talosctl -n %s reboot",
		             str_or(machine->target.address, name));
}

static const struct undo undo_reboot = { .in[UNDO_OLD_SERVICE] = undo_enable_old };

const struct action action_reboot = {
	.name = "reboot",
	.help = "Reboot an empty node in place, and wait until it is back.",
	.advice = "Look at the machine's console. If it hangs, use :power-cycle. Resume once it is back.",
	.does = DOES_REBOOT,
	.scope = ON_OLD,
	.confirmation = CONFIRM_NAME,
	.timeout_ms = MINUTES(15),
	.reads = NEEDS(NODES),
	.guards = { { &gate_etcd_quorum, GUARD_STRICT },
	            { &gate_host_identity },
	            { &gate_node_identity },
	            { &gate_node_ready },
	            { &gate_boot },
	            { &gate_version_skew },
	            { &gate_storage_redundancy } },
	.after = { .power = EXPECT_YES, .service = EXPECT_YES },
	.rechecks = true,
	.undo = &undo_reboot,
	.next = reboot_next,
	.describe = reboot_describe,
	.refuse = reboot_refuse,
};
