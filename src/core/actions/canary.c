/* The canary in a replacement: the control run before its first change, and the step. */
#include "core/actions/canary.h"

#include "core/actions/actions.h"
#include "core/cluster/canary.h"
#include "core/cluster/machine.h"
#include "core/gates/gates.h"

static bool
applies(const struct context *context, const struct machine *machine)
{
	return canary_is_on(context->window);
}

static bool
join_is_ahead(const struct context *context)
{
	return context->successor && machine_awaits_join(context->successor) &&
	       replacement_joins(context->replacement);
}

/* The control run precedes whichever step comes first, so no runbook and no script has to name it. */
static bool
control_precedes(const struct action_context *act)
{
	const struct context *context = act->context;
	const struct action *action = act->run->call.action;
	bool brings_in = act->machine == context->successor &&
	                 (action == &action_power_on || action->does == DOES_JOIN);

	return canary_is_on(context->window) && !act->run->rolls_back && (act->run->step >= 0 || brings_in) &&
	       join_is_ahead(context);
}

static bool
control_is_due(const struct context *context)
{
	return canary_verdict(context->progress, NULL).outcome != CANARY_PASSED &&
	       !gate_is_waived(context, &gate_canary, context->successor) &&
	       (!feed_fresh(context_feed(context, SOURCE_NODES), context->now_ms) ||
	        canary_node(context, NULL));
}

static bool
is_of_canary(const struct sent_effect *sent)
{
	return sent->kind == EFFECT_START_CANARY || sent->kind == EFFECT_REMOVE_CANARY;
}

/* Returns when the action last sent something for the canary, or 0. */
static int64_t
last_sent_ms(const struct action_context *act)
{
	const struct progress *progress = act->context->progress;

	for (size_t i = progress->sent_effects.len; i-- > act->run->first_sent;) {
		if (is_of_canary(&progress->sent_effects.at[i]))
			return progress->sent_effects.at[i].sent_ms;
	}
	return 0;
}

static const char *
remedy(enum canary_outcome outcome)
{
	if (outcome == CANARY_NO_IMAGE)
		return "Set canary.image to a busybox that the nodes can pull";
	if (outcome == CANARY_UNREACHABLE)
		return "If a NetworkPolicy is the cause, allow this or set canary.namespace";
	return "Set canary.namespace or canary.image to one that is admitted";
}

enum action_result
canary_control(struct action_context *act)
{
	const struct context *context = act->context;

	if (!control_precedes(act) || (!last_sent_ms(act) && !control_is_due(context)))
		return RESULT_DONE;

	bool waived = gate_is_waived(context, &gate_canary, context->successor);
	struct canary_verdict verdict = waived ? canary_waived : (struct canary_verdict){ CANARY_UNDECIDED };
	enum action_result result = canary_try(act, NULL, &verdict);

	act->delay_ms = result == RESULT_WAIT ? canary_timeout_ms(context)
	                                      : MAX(last_sent_ms(act) - act->run->started_ms, 0);
	if (result == RESULT_WAIT)
		return action_wait(act, "control run of the canary: %s", act->status);
	if (result == RESULT_DONE && (waived || verdict.outcome == CANARY_PASSED))
		return RESULT_DONE;
	if (result == RESULT_FAILED && verdict.outcome == CANARY_PASSED)
		verdict = canary_failure(act->status);
	/* The cause is cut short rather than the way out. */
	return action_fail(act, "the canary fails on existing nodes: %.165s. %s, or set 'canary: false'",
	                   verdict.detail, remedy(verdict.outcome));
}

void
canary_describe_control(const struct action_context *act, struct preview *preview)
{
	if (control_precedes(act) && control_is_due(act->context))
		preview_line(preview, TONE_DIM,
		             "First the canary must pass on existing nodes: %s, in the namespace %s.",
		             canary_image(act->context), act->context->window->canary.space);
}

bool
canary_alone_was_sent(const struct progress *progress)
{
	for (size_t i = progress->sent_before; i < progress->sent_effects.len; i++) {
		if (!is_of_canary(&progress->sent_effects.at[i]))
			return false;
	}
	return true;
}

const char *
canary_summary(const struct context *context)
{
	if (!join_is_ahead(context))
		return NULL;
	if (!canary_is_on(context->window))
		return pool_printf(context->pool, "off, so nothing tries the pod network of %s",
		                   context->successor->target.name);
	return pool_printf(
		context->pool,
		"%s, in the namespace %s. It must pass on existing nodes before the first change, and "
		"on %s after its join.",
		canary_image(context), context->window->canary.space, context->successor->target.name);
}

static enum action_result
canary_next(struct action_context *act)
{
	const struct context *context = act->context;
	bool waived = gate_is_waived(context, &gate_canary, act->machine);
	struct canary_verdict verdict = waived ? canary_waived : (struct canary_verdict){ CANARY_UNDECIDED };
	enum action_result result = RESULT_DONE;

	if (!canary_is_on(context->window))
		return action_fail(act, CANARY_OFF);
	if (!action_node(act, &result))
		return result;
	result = canary_try(act, act->machine->node, &verdict);
	act->note = canary_verdict_write(context->pool, verdict);
	return result != RESULT_DONE || waived || verdict.outcome == CANARY_PASSED
	               ? result
	               : action_fail(act, "%s", verdict.detail);
}

static const char *
canary_refuse(const struct action_context *act)
{
	if (!canary_is_on(act->context->window))
		return CANARY_OFF;
	return machine_is_ready(act->machine) ? NULL : "it is not Ready";
}

static void
canary_describe(const struct action_context *act, struct preview *preview)
{
	const struct context *context = act->context;
	const struct window_canary *canary = &context->window->canary;

	if (!canary_is_on(context->window))
		return;

	const char *service = canary_service(context, false);

	preview_line(preview, TONE_PLAIN, "Runs %s on %s, in the namespace %s, to:", canary_image(context),
	             act->machine->target.name, canary->space);
	if (service)
		preview_line(preview, TONE_PLAIN, "  resolve %s and connect to its port %d", service,
		             canary->port);
	if (canary_node(context, act->machine->target.name))
		preview_line(preview, TONE_PLAIN, "  connect to a second pod, on another node");
	if (canary->storage_class)
		preview_line(preview, TONE_PLAIN, "  write to a fresh volume of the class %s",
		             canary->storage_class);
	preview_line(preview, TONE_DIM,
	             "Its Jobs are then deleted. If pitwall dies first, the cluster deletes them.");
}

const struct action action_run_canary = {
	.name = "run-canary",
	.help = "Try DNS, a Service and the pod network from a short-lived pod on the new node.",
	.does = DOES_CANARY,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(30),
	.reads = NEEDS(NODES) | NEEDS(PODS),
	.guards = { { &gate_node_identity } },
	.no_undo = "It deletes its own Jobs.",
	.next = canary_next,
	.describe = canary_describe,
	.refuse = canary_refuse,
	.applies = applies,
};
