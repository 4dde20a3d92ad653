/* Plays runbooks through on the model. */
#include "base/str.h"
#include "core/forecast/world.h"
#include "core/gates/parties.h"
#include "core/labels.h"
#include "core/state.h"

const char *const fate_names[] = {
	[FATE_BLOCKED] = "blocked",
	[FATE_UNSCHEDULABLE] = "unschedulable",
	[FATE_LOST] = "lost",
	[FATE_UNKNOWN] = "unknown",
	[FATE_INTERRUPTED] = "interrupted",
	[FATE_RETURNS] = "returns",
	[FATE_MOVES] = "moves",
	[FATE_STAYS] = "stays",
};

bool
prospect_is_plain(const struct prospect *prospect)
{
	return prospect->fate >= FATE_MOVES && !prospect->loses_data && !prospect->drops &&
	       !prospect->warning;
}

bool
prospect_refuses(const struct prospect *prospect)
{
	return prospect->fate <= FATE_UNSCHEDULABLE && !prospect->for_now && !prospect->presumed;
}

enum tone
prospect_tone(const struct prospect *prospect)
{
	if (prospect_refuses(prospect) || prospect->fate == FATE_LOST || prospect->loses_data)
		return TONE_BAD;
	return prospect_is_plain(prospect) ? TONE_DIM : TONE_WARN;
}

int
forecast_waves(const struct forecast *forecast)
{
	int waves = 1;

	EACH (prospect, &forecast->pods)
		waves = MAX(waves, prospect->wave);
	return waves;
}

const char *
prospect_title(const struct forecast *forecast, const struct prospect *prospect, struct pool *pool)
{
	const char *title = pool_printf(pool, "%s %s", prospect->pod->fact.key, fate_names[prospect->fate]);

	return prospect->wave && forecast_waves(forecast) > 1
	               ? pool_printf(pool, "%s (wave %d)", title, prospect->wave)
	               : title;
}

const char *
forecast_totals(const struct forecast *forecast, struct pool *pool)
{
	size_t counts[FATE_COUNT] = { 0 };
	char text[LINE_SIZE] = "";

	EACH (prospect, &forecast->pods)
		counts[prospect->fate]++;
	for (size_t fate = 0; fate < FATE_COUNT; fate++) {
		if (counts[fate])
			str_append(text, "%s%s %zu", *text ? ", " : "", fate_names[fate], counts[fate]);
	}
	if (forecast_waves(forecast) > 1)
		str_append(text, "; in %d waves", forecast_waves(forecast));
	return pool_str(pool, str_or(text, "no pods"));
}

/* The action of a step that is still to be done, or NULL. */
static const struct action *
action_ahead(const struct scene *scene, const struct step *step)
{
	return step >= scene->replacement->steps.at + scene->progress->step && step_applies(scene, step)
	               ? step->action
	               : NULL;
}

/* The taints that a node is born with lift by themselves, and other gates wait for that. */
static struct site *
site_of_new(struct world *world, const struct scene *scene, struct forecast *forecast)
{
	struct site *site = scene->new ? world_site(world, scene->new->node) : NULL;
	size_t kept = 0;

	if (!site)
		return scene->new ? joiner_add(world, scene, &forecast->assumed) : NULL;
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
cordon_others(struct world *world, const struct scene *scene)
{
	EACH (party, &scene->machines) {
		struct site *site = party_awaits_its_turn(party) ? world_site(world, party->node) : NULL;

		if (site && !site->cordoned && scene->window->drain.others == OTHERS_CORDONED)
			site->cordoned = site->shut_by_window = true;
	}
}

static void
admit(struct world *world, struct site *new)
{
	if (new) {
		new->present = true;
		world->newest = new;
	}
	world->awaited = NULL;
}

static void
rehearse(struct world *world, const struct scene *scene, struct site *new, bool last,
         struct forecast *forecast)
{
	struct site *old = scene->old ? world_site(world, scene->old->node) : NULL;
	bool dead = scene->replacement->old.dead, drained = false;

	if (old)
		old->retires = old_retires(scene);
	world->awaited = new;
	if (new &&new->present)
		admit(world, new);
	EACH (step, &scene->replacement->steps) {
		const struct action *action = action_ahead(scene, step);

		if (action == &action_cordon_others)
			cordon_others(world, scene);
		if (action && step->side == SIDE_NEW && action->after.node == EXPECT_YES)
			admit(world, new);
		if (!action || !old || step->side != SIDE_OLD)
			continue;
		if (action == &action_drain && !drained) {
			evacuate(world, old, dead, last, forecast);
			drained = true;
		}
		if (action == &action_cordon || action == &action_uncordon)
			old->cordoned = action == &action_cordon;
		old->present &= action->after.node != EXPECT_NO;
	}
	admit(world, new);
	/* A dead node's pods are not evicted, and can wait for its replacement. */
	if (old && !old->present && !drained)
		evacuate(world, old, true, last, forecast);
}

static void
doom_later(struct world *world, const struct scene *scene)
{
	EACH (party, &scene->machines) {
		const struct progress *progress = party->progress;
		struct site *site = party_is_old(party) ? world_site(world, party->node) : NULL;

		if (site && !course_is_final(progress->course))
			site->doomed = true;
	}
}

void
forecast_window(const struct scene *scenes, size_t count, struct forecast *forecasts)
{
	struct world world;

	if (!count)
		return;
	world_begin(&world, scenes, count);

	struct site **joiners = (struct site **)pool_alloc(&world.pool, count * sizeof(*joiners));

	for (size_t i = 0; i < count; i++) {
		forecasts[i] = (struct forecast){ 0 };
		joiners[i] = site_of_new(&world, &scenes[i], &forecasts[i]);
	}
	doom_later(&world, scenes);
	world_populate(&world);
	for (size_t i = 0; i < count; i++)
		rehearse(&world, &scenes[i], joiners[i], i + 1 == count, &forecasts[i]);
	pool_fini(&world.pool);
}

struct forecast
forecast_node(const struct scene *scene, const struct party *party)
{
	struct world world;

	if (!party->node)
		return (struct forecast){ 0 };
	if (scene->memo->drained == party->node)
		return *scene->memo->forecast;

	struct forecast *forecast = pool_alloc(scene->pool, sizeof(*forecast));

	if (party->side == SIDE_OLD && old_step_is_ahead(scene, &action_drain)) {
		forecast_window(scene, 1, forecast);
	} else {
		world_begin(&world, scene, 0);
		doom_later(&world, scene);
		world_populate(&world);
		evacuate(&world, world_site(&world, party->node), false, true, forecast);
		pool_fini(&world.pool);
	}
	scene->memo->drained = party->node;
	scene->memo->forecast = forecast;
	return *forecast;
}
