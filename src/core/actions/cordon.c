#include "base/str.h"
#include "core/actions/action.h"
#include "core/actions/actions.h"
#include "core/actions/undo.h"
#include "core/cluster/no_return.h"
#include "core/facts/labels.h"
#include "core/gates/gates.h"

static struct pairs
retiring_taint(const struct action_context *act)
{
	struct pairs taint = { 0 };

	pairs_add(act->context->pool, &taint, TAINT_RETIRING ":PreferNoSchedule", "");
	return taint;
}

static enum action_result
cordon_next(struct action_context *act)
{
	enum action_result result = RESULT_DONE;
	const struct node *node = action_node(act, &result);

	return node && !node->cordoned ? action_send_to(act, EFFECT_CORDON, node, (struct pairs){ 0 })
	                               : result;
}

static void
cordon_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;

	preview_line(preview, TONE_PLAIN, "Keeps new pods off %s. Those that are there stay.",
	             machine->target.name);
	if (machine->node && machine->node->cordoned &&
	    !run_hold(act->context->run, machine->target.name, EFFECT_CORDON))
		preview_line(preview, TONE_WARN,
		             "Someone else has cordoned it already, so a rollback will leave it cordoned.");
	preview_line(preview, TONE_COMMAND, "kubectl cordon %s", machine->target.name);
}

/* A hold stays if it is on a finished replacement's old node, or was made outside any replacement. */
static bool
hold_is_kept(const struct context *context, const struct hold *hold, const struct machine *machine)
{
	if (!hold->by->replacement || machine->side == SIDE_NEW)
		return true;
	if (machine->side == SIDE_OLD)
		return no_return_reason(context, machine) || machine_is_dead(machine);
	return hold->by->state == PROGRESS_ABANDONED ||
	       (machine_is_old(machine) && machine->progress->state == PROGRESS_FINISHED);
}

static void
lift_holds(struct undo_plan *plan)
{
	const struct context *context = plan->context;
	struct names lifted = { 0 };

	EACH (hold, &context->run->holds) {
		const struct machine *machine = context_machine_named(context, hold->node);

		if (hold_is_kept(context, hold, machine) || names_has(&lifted, hold->node))
			continue;
		names_add(context->pool, &lifted, hold->node);
		undo_add(plan, &action_uncordon, machine);
	}
}

const struct undo undo_cordon = { .in[UNDO_CORDONS] = lift_holds };

const struct action action_cordon = {
	.name = "cordon",
	.help = "Keep new pods off a node.",
	.does = DOES_CORDON,
	.scope = ON_ANY,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.guards = { { &gate_node_identity } },
	.holds = true,
	.on_other_nodes = true,
	.undo = &undo_cordon,
	.next = cordon_next,
	.describe = cordon_describe,
};

/* The uncordon after a reboot is, like a rollback's, only for this window's own cordon. */
static bool
only_undoes(const struct action_context *act)
{
	return act->run->rolls_back ||
	       (act->run->step >= 0 && replacement_reboots(act->context->replacement));
}

static enum action_result
uncordon_next(struct action_context *act)
{
	const struct run *run = act->context->run;
	enum action_result result = RESULT_DONE;
	const struct node *node = action_node(act, &result);

	if (!node)
		return result;

	const struct hold *hold = run_hold(run, node->meta.name, EFFECT_CORDON);
	bool ours = hold && str_eq(hold->uid, node->meta.uid);
	const struct sent_effect *last = action_last_sent(act, EFFECT_UNCORDON, node->meta.name);
	const struct sent_effect *included = action_last_sent(act, EFFECT_INCLUDE, node->meta.name);
	bool undoes = only_undoes(act), spared = undoes && cordon_is_anothers(act->context, node);

	/* A cordon of ours that the watch has yet to show is lifted all the same. */
	if (!spared && ((node->cordoned && (ours || last || !undoes)) || (ours && !hold->seen && !last)))
		return action_send_to(act, EFFECT_UNCORDON, node, (struct pairs){ 0 });
	if (node_has_taint(node, TAINT_RETIRING))
		return action_send_to(act, EFFECT_UNTAINT, node, retiring_taint(act));
	if (run_hold(run, node->meta.name, EFFECT_EXCLUDE) ||
	    (included && pairs_get(&node->meta.labels, EXCLUDE_LABEL)))
		return action_send_to(act, EFFECT_INCLUDE, node, (struct pairs){ 0 });
	if (node->cordoned && !last)
		act->note = "it stays cordoned, since that cordon is not from this window";
	return last && last->outcome == OUTCOME_PENDING ? action_wait(act, "uncordon %s", node->meta.name)
	                                                : RESULT_DONE;
}

static void
uncordon_describe(const struct action_context *act, struct preview *preview)
{
	const struct machine *machine = act->machine;
	bool tainted = machine->node && node_has_taint(machine->node, TAINT_RETIRING);
	bool only_tainted = tainted && !machine->node->cordoned;

	if (!only_tainted)
		preview_line(preview, TONE_PLAIN, "Lets pods be scheduled on %s again.",
		             machine->target.name);
	if (tainted)
		preview_line(preview, TONE_PLAIN, "Removes the taint by which pods avoid %s.",
		             machine->target.name);
	if (machine->node && machine->node->cordoned &&
	    !run_hold(act->context->run, machine->target.name, EFFECT_CORDON))
		preview_line(preview, TONE_WARN, "This cordon is not from this window%s.",
		             only_undoes(act) ? ", so it stays" : "");
	if (run_hold(act->context->run, machine->target.name, EFFECT_EXCLUDE))
		preview_line(preview, TONE_PLAIN, "Lets external load balancers use it again.");
	if (!only_tainted)
		preview_line(preview, TONE_COMMAND, "kubectl uncordon %s", machine->target.name);
	if (tainted)
		preview_line(preview, TONE_COMMAND, "kubectl taint node %s " TAINT_RETIRING "-",
		             machine->target.name);
}

static bool
uncordon_rescues(const struct machine *machine)
{
	return machine->side != SIDE_NEW;
}

const struct action action_uncordon = {
	.name = "uncordon",
	.help = "Let pods onto a node again.",
	.does = DOES_UNCORDON,
	.scope = ON_ANY,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.lifts = true,
	.no_undo = "It is itself a way back.",
	.next = uncordon_next,
	.describe = uncordon_describe,
	.rescues = uncordon_rescues,
};

static enum action_result
others_next(struct action_context *act)
{
	bool avoid = act->context->window->drain.others == OTHERS_AVOIDED;
	enum action_result result = RESULT_DONE;

	EACH_WINDOW_MACHINE (machine, act->context) {
		if (!machine_is_upcoming_worker(machine) || machine->node->cordoned ||
		    result == RESULT_FAILED)
			continue;
		if (!avoid)
			result = action_send_to(act, EFFECT_CORDON, machine->node, (struct pairs){ 0 });
		else if (!node_has_taint(machine->node, TAINT_RETIRING))
			result = action_send_to(act, EFFECT_TAINT, machine->node, retiring_taint(act));
	}
	return result;
}

static void
others_describe(const struct action_context *act, struct preview *preview)
{
	preview_line(preview, TONE_PLAIN,
	             "So that no pod moves twice, %s the old workers whose turn is to come:",
	             act->context->window->drain.others == OTHERS_AVOIDED ? "taints (PreferNoSchedule)"
	                                                                  : "cordons");
	EACH_WINDOW_MACHINE (machine, act->context) {
		if (machine_is_upcoming_worker(machine))
			preview_line(preview, TONE_PLAIN, "  %s", machine->target.name);
	}
	preview_line(preview, TONE_DIM, "The nodes that remain open must have room for all that is evicted.");
}

static bool
others_apply(const struct context *context, const struct machine *machine)
{
	bool any = false;

	EACH_WINDOW_MACHINE (other, context)
		any |= machine_is_upcoming_worker(other);
	return any && context->window->drain.others != OTHERS_STAY;
}

const struct action action_cordon_others = {
	.name = "cordon-others",
	.help = "Keep evicted pods off the window's other old workers.",
	.does = DOES_CORDON_OTHERS,
	.timeout_ms = MINUTES(1),
	.reads = NEEDS(NODES),
	.holds = true,
	.undo = &undo_cordon,
	.next = others_next,
	.describe = others_describe,
	.applies = others_apply,
};
