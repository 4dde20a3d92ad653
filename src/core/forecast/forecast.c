/* Plays runbooks through on the model. */
#include "core/forecast/forecast.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

const char *const pod_outcome_names[] = {
	[POD_BLOCKED] = "blocked",
	[POD_UNSCHEDULABLE] = "unschedulable",
	[POD_LOST] = "lost",
	[POD_UNKNOWN] = "unknown",
	[POD_INTERRUPTED] = "interrupted",
	[POD_RETURNS] = "returns",
	[POD_MOVES] = "moves",
	[POD_STAYS] = "stays",
};

bool
pod_forecast_is_plain(const struct pod_forecast *pod_forecast)
{
	return pod_forecast->outcome >= POD_MOVES && !pod_forecast->loses_data && !pod_forecast->drops &&
	       !pod_forecast->warning;
}

bool
pod_forecast_refuses(const struct pod_forecast *pod_forecast)
{
	return pod_forecast->outcome <= POD_UNSCHEDULABLE && !pod_forecast->for_now &&
	       !pod_forecast->presumed;
}

enum tone
pod_forecast_tone(const struct pod_forecast *pod_forecast)
{
	if (pod_forecast_refuses(pod_forecast) || pod_forecast->outcome == POD_LOST ||
	    pod_forecast->loses_data)
		return TONE_BAD;
	return pod_forecast_is_plain(pod_forecast) ? TONE_DIM : TONE_WARN;
}

int
forecast_waves(const struct forecast *forecast)
{
	int waves = 1;

	EACH (pod_forecast, &forecast->pods)
		waves = MAX(waves, pod_forecast->wave);
	return waves;
}

const char *
pod_forecast_title(const struct forecast *forecast, const struct pod_forecast *pod_forecast,
                   struct pool *pool)
{
	const char *title = pool_printf(pool, "%s %s", pod_forecast->pod->fact.key,
	                                pod_outcome_names[pod_forecast->outcome]);

	return pod_forecast->wave && forecast_waves(forecast) > 1
	               ? pool_printf(pool, "%s (wave %d)", title, pod_forecast->wave)
	               : title;
}

const char *
forecast_totals(const struct forecast *forecast, struct pool *pool)
{
	size_t counts[POD_COUNT] = { 0 };
	char text[LINE_SIZE] = "";

	EACH (pod_forecast, &forecast->pods)
		counts[pod_forecast->outcome]++;
	for (size_t outcome = 0; outcome < POD_COUNT; outcome++) {
		if (counts[outcome])
			str_append(text, "%s%s %zu", *text ? ", " : "", pod_outcome_names[outcome],
			           counts[outcome]);
	}
	if (forecast_waves(forecast) > 1)
		str_append(text, "; in %d waves", forecast_waves(forecast));
	return pool_str(pool, str_or(text, "no pods"));
}

/* The action of a step that is still to be done, or NULL. */
static const struct action *
action_ahead(const struct context *context, const struct step *step)
{
	return step >= context->replacement->steps.at + context->progress->step && step_applies(context, step)
	               ? step->action
	               : NULL;
}

/* The taints that a node is born with lift by themselves, and other gates wait for that. */
static struct site *
site_of_new(struct world *world, const struct context *context, struct forecast *forecast)
{
	struct site *site = context->successor ? world_site(world, context->successor->node) : NULL;
	size_t kept = 0;

	if (!site)
		return context->successor ? joiner_add(world, context, &forecast->assumed) : NULL;
	EACH (taint, &site->taints) {
		if (taint_is_portable(taint->key))
			site->taints.at[kept++] = *taint;
		else
			*list_add(&world->pool, &site->likely_taints) = *taint;
	}
	site->taints.len = kept;
	return site;
}

static void
cordon_others(struct world *world, const struct context *context)
{
	EACH (machine, &context->machines) {
		struct site *site =
			machine_awaits_its_turn(machine) ? world_site(world, machine->node) : NULL;

		if (site && !site->cordoned && context->window->drain.others == OTHERS_CORDONED)
			site->cordoned = site->shut_by_window = true;
	}
}

static void
admit(struct world *world, struct site *successor)
{
	if (successor) {
		successor->present = true;
		world->newest = successor;
	}
	world->awaited = NULL;
}

static void
rehearse(struct world *world, const struct context *context, struct site *successor, bool last,
         struct forecast *forecast)
{
	struct site *old = context->old ? world_site(world, context->old->node) : NULL;
	bool dead = context->replacement->old.dead, drained = false;

	if (old)
		old->retires = old_retires(context);
	world->awaited = successor;
	if (successor && successor->present)
		admit(world, successor);
	EACH (step, &context->replacement->steps) {
		const struct action *action = action_ahead(context, step);

		if (action_does(action, DOES_CORDON_OTHERS))
			cordon_others(world, context);
		if (action && step->side == SIDE_NEW && action->after.node == EXPECT_YES)
			admit(world, successor);
		if (!action || !old || step->side != SIDE_OLD)
			continue;
		if (action_does(action, DOES_DRAIN) && !drained) {
			evacuate(world, old, dead, last, forecast);
			drained = true;
		}
		if (action_does(action, DOES_CORDON) || action_does(action, DOES_UNCORDON))
			old->cordoned = action_does(action, DOES_CORDON);
		old->present &= action->after.node != EXPECT_NO;
	}
	admit(world, successor);
	/* A dead node's pods are not evicted, and can wait for its replacement. */
	if (old && !old->present && !drained)
		evacuate(world, old, true, last, forecast);
}

static void
doom_later(struct world *world, const struct context *context)
{
	EACH (machine, &context->machines) {
		const struct progress *progress = machine->progress;
		struct site *site = machine_is_old(machine) ? world_site(world, machine->node) : NULL;

		if (site && !progress_state_is_final(progress->state))
			site->doomed = true;
	}
}

void
forecast_window(const struct context *contexts, size_t count, struct forecast *forecasts)
{
	struct world world;

	if (!count)
		return;
	world_begin(&world, contexts, count);

	struct site **joiners = (struct site **)pool_alloc(&world.pool, count * sizeof(*joiners));

	for (size_t i = 0; i < count; i++) {
		forecasts[i] = (struct forecast){ 0 };
		joiners[i] = site_of_new(&world, &contexts[i], &forecasts[i]);
	}
	doom_later(&world, contexts);
	world_populate(&world);
	for (size_t i = 0; i < count; i++)
		rehearse(&world, &contexts[i], joiners[i], i + 1 == count, &forecasts[i]);
	pool_fini(&world.pool);
}

struct forecast
forecast_node(const struct context *context, const struct machine *machine)
{
	struct world world;

	if (!machine->node)
		return (struct forecast){ 0 };
	if (context->memo->drained == machine->node)
		return *context->memo->forecast;

	struct forecast *forecast = pool_alloc(context->pool, sizeof(*forecast));

	if (machine->side == SIDE_OLD && old_step_is_ahead(context, DOES_DRAIN)) {
		forecast_window(context, 1, forecast);
	} else {
		world_begin(&world, context, 0);
		doom_later(&world, context);
		world_populate(&world);
		evacuate(&world, world_site(&world, machine->node), false, true, forecast);
		pool_fini(&world.pool);
	}
	context->memo->drained = machine->node;
	context->memo->forecast = forecast;
	return *forecast;
}

enum verdict
pod_forecast_verdict(const struct pod_forecast *pod_forecast)
{
	if (pod_forecast_refuses(pod_forecast))
		return BROKEN;
	return pod_forecast->outcome < POD_MOVES || pod_forecast->loses_data || pod_forecast->warning
	               ? DOUBTFUL
	               : MET;
}
