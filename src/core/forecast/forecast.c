/* This file plays the steps of each runbook on the model. */
#include "core/forecast/forecast.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/reboot.h"
#include "core/cluster/steps.h"
#include "core/facts/labels.h"
#include "core/forecast/admission.h"
#include "core/forecast/drain.h"
#include "core/forecast/future_node.h"
#include "core/forecast/webhooks.h"

bool
pod_forecast_is_plain(const struct pod_forecast *entry)
{
	return entry->outcome >= POD_MOVES && !entry->loses_data && !entry->drops && !entry->warning &&
	       !entry->surge;
}

bool
pod_forecast_finds_node(const struct pod_forecast *entry)
{
	return entry->outcome > POD_UNSCHEDULABLE && !entry->waits;
}

bool
pod_forecast_refuses(const struct pod_forecast *entry)
{
	return entry->outcome <= POD_UNSCHEDULABLE && !entry->for_now && !entry->presumed;
}

enum tone
pod_forecast_tone(const struct pod_forecast *entry)
{
	if (pod_forecast_refuses(entry) || entry->outcome == POD_LOST || entry->loses_data)
		return TONE_BAD;
	if (entry->surge && pod_forecast_verdict(entry) == MET)
		return TONE_PLAIN;
	return pod_forecast_is_plain(entry) ? TONE_DIM : TONE_WARN;
}

/* Returns the action of a step that is still to be done, or NULL. */
static const struct action *
action_ahead(const struct context *context, const struct step *step)
{
	return step >= context->replacement->steps.at + context->progress->step && step_applies(context, step)
	               ? step->action
	               : NULL;
}

/* The taints that a node starts with are lifted automatically, and other gates wait for that. */
static struct model_node *
successor_node(struct cluster_model *model, const struct context *context, struct forecast *forecast)
{
	struct model_node *node =
		context->successor ? model_find_node(model, context->successor->node) : NULL;
	size_t kept = 0;

	if (!node)
		return context->successor ? future_node_add(model, context, &forecast->assumed) : NULL;
	EACH (taint, &node->taints) {
		if (taint_is_portable(taint->key))
			node->taints.at[kept++] = *taint;
		else
			*list_add(&model->pool, &node->possible_taints) = *taint;
	}
	node->taints.len = kept;
	return node;
}

static void
cordon_others(struct cluster_model *model, const struct context *context)
{
	EACH_WINDOW_MACHINE (machine, context) {
		struct model_node *node =
			machine_is_upcoming_worker(machine) ? model_find_node(model, machine->node) : NULL;

		if (node && !node->cordoned && context->window->drain.others == OTHERS_CORDONED)
			node->cordoned = node->cordoned_by_window = true;
	}
}

static void
join(struct cluster_model *model, struct model_node *successor)
{
	if (successor) {
		successor->present = true;
		model->newest = successor;
	}
	model->awaited = NULL;
}

static void
play_runbook(struct cluster_model *model, const struct context *context, struct model_node *successor,
             bool last, struct forecast *forecast)
{
	struct model_node *old = context->old ? model_find_node(model, context->old->node) : NULL;
	bool dead = context->replacement->old.dead, drained = false;

	if (old) {
		old->retires = old_retires(context);
		old->returns = old_node_returns(context);
	}
	model->awaited = successor;
	if (successor && successor->present)
		join(model, successor);
	EACH (step, &context->replacement->steps) {
		const struct action *action = action_ahead(context, step);

		if (action_does(action, DOES_CORDON_OTHERS))
			cordon_others(model, context);
		if (action && step->side == SIDE_NEW && action->after.node == EXPECT_YES)
			join(model, successor);
		if (!action || !old || step->side != SIDE_OLD)
			continue;
		old->evacuated |= action_does(action, DOES_EVACUATE);
		if (action_does(action, DOES_DRAIN) && !drained) {
			drain_model_node(model, old, dead, last, forecast);
			drained = true;
		}
		if (action_does(action, DOES_CORDON) || action_does(action, DOES_UNCORDON))
			old->cordoned = action_does(action, DOES_CORDON);
		old->present &= action->after.node != EXPECT_NO;
	}
	join(model, successor);
	/* A dead node's pods are not evicted, and can wait for its replacement. */
	if (old && !old->present && !drained)
		drain_model_node(model, old, true, last, forecast);
}

static void
mark_later_drains(struct cluster_model *model, const struct context *context)
{
	EACH_WINDOW_MACHINE (machine, context) {
		const struct progress *progress = machine->progress;
		struct model_node *node =
			machine_is_old(machine) ? model_find_node(model, machine->node) : NULL;

		if (node && !progress_state_is_final(progress->state))
			node->drained_later = true;
	}
}

void
forecast_window(const struct context *contexts, size_t count, struct forecast *forecasts)
{
	struct cluster_model model;

	if (!count)
		return;
	model_begin(&model, contexts, count);

	struct model_node **successors =
		(struct model_node **)pool_alloc(&model.pool, count * sizeof(*successors));

	for (size_t i = 0; i < count; i++) {
		forecasts[i] = (struct forecast){ 0 };
		successors[i] = successor_node(&model, &contexts[i], &forecasts[i]);
	}
	mark_later_drains(&model, contexts);
	model_add_pods(&model);
	for (size_t i = 0; i < count; i++)
		play_runbook(&model, &contexts[i], successors[i], i + 1 == count, &forecasts[i]);
	pool_fini(&model.pool);
}

struct forecast
forecast_node(const struct context *context, const struct machine *machine)
{
	struct cluster_model model;

	if (!machine->node)
		return (struct forecast){ 0 };
	if (context->memo->drained == machine->node)
		return *context->memo->forecast;

	struct forecast *forecast = pool_alloc(context->pool, sizeof(*forecast));

	if (machine->side == SIDE_OLD && old_step_is_ahead(context, DOES_DRAIN)) {
		forecast_window(context, 1, forecast);
	} else {
		model_begin(&model, context, 0);
		mark_later_drains(&model, context);
		model_add_pods(&model);
		drain_model_node(&model, model_find_node(&model, machine->node), false, true, forecast);
		pool_fini(&model.pool);
	}
	context->memo->drained = machine->node;
	context->memo->forecast = forecast;
	return *forecast;
}

enum verdict
pod_forecast_verdict(const struct pod_forecast *entry)
{
	if (pod_forecast_refuses(entry))
		return BROKEN;
	return entry->outcome < POD_MOVES || entry->loses_data || entry->warning ? DOUBTFUL : MET;
}

bool
forecast_is_read(const struct context *context, const struct machine *machine,
                 const struct forecast *forecast, struct reason *why)
{
	EACH (entry, &forecast->pods) {
		struct reason unread = { 0 };

		if (entry->surge_unread) {
			because(why, UNKNOWN, "%s may need a surge: %s", entry->pod->fact.key,
			        entry->no_surge);
			why->loading = true;
			return false;
		}
		if (entry->drops && !webhooks_are_read(context, entry->pod, &unread)) {
			because(why, UNKNOWN, "%s may serve a webhook: %s", entry->drops, unread.text);
			why->loading |= unread.loading;
			return false;
		}
	}
	return admissions_are_read(context, machine, why);
}
