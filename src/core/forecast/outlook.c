#include "core/forecast/outlook.h"

#include "core/canary.h"
#include "core/forecast/webhooks.h"
#include "core/state.h"

static void
list_steps(struct outlook_item *item, const struct scene *scene)
{
	const struct party *old = scene->old;
	bool crossed = old && old->target.roles & ROLE_ETCD && old->state->expect.member == EXPECT_NO;

	item->canary = canary_summary(scene);
	for (size_t i = 0; i < scene->replacement->steps.len; i++) {
		const struct step *step = &scene->replacement->steps.at[i];
		const struct party *party = step_party(scene, step);
		bool done = i < scene->progress->step;

		if (!step_applies(scene, step))
			continue;
		crossed |= step_no_return(scene, step);
		*list_add(scene->pool, &item->steps) =
			(struct outlook_step){ step, party ? party->target.name : NULL, done, !crossed };
	}
}

static void
list_losses(struct outlook_item *item, const struct scene *scene)
{
	item->local_data = node_local_claims(scene, scene->old ? scene->old->node : NULL);
	item->losses = losses_ahead(scene);
	EACH (each, &item->steps) {
		const struct command *command = each->step->command;

		if (command && !command->undo)
			names_add(
				scene->pool, &item->cannot_undo,
				pool_printf(scene->pool, "the command %s, which has no undo", command->name));
	}
	EACH (loss, &item->losses)
		names_add(scene->pool, &item->cannot_undo, loss->text);
}

/* Why it is not known whether an outage in the forecast takes an admission webhook down, or NULL. */
static const char *
unread_webhooks(const struct scene *scene, const struct forecast *forecast)
{
	struct reason why = { 0 };

	EACH (prospect, &forecast->pods) {
		if (prospect->drops && !webhooks_are_read(scene, prospect->pod, &why))
			return pool_printf(scene->pool, "%s may serve a webhook: %s", prospect->drops,
			                   why.text);
	}
	return NULL;
}

/* A scene as it will be when this replacement's turn comes: those before it are over. */
static void
look_ahead(struct scene *scene, struct core *core, const size_t *turns, size_t turn)
{
	struct run *run = pool_alloc(&core->scratch, sizeof(*run));

	*run = core->run;
	list_make(&core->scratch, &run->replacements, core->run.replacements.len);
	for (size_t i = 0; i < run->replacements.len; i++)
		run->replacements.at[i] = core->run.replacements.at[i];
	for (size_t i = 0; i < turn; i++)
		run->replacements.at[turns[i]].course = COURSE_FINISHED;
	scene_init(scene, &core->scratch, core->store, core->window, run, &run->replacements.at[turns[turn]],
	           core->now_ms);
}

/* The open replacement comes first, and those that were deferred last. */
static size_t
list_turns(const struct run *run, size_t *turns)
{
	static const int lateness[] = {
		[COURSE_OPEN] = 1,        [COURSE_ROLLING_BACK] = 1, [COURSE_AHEAD] = 2,
		[COURSE_ROLLED_BACK] = 2, [COURSE_DEFERRED] = 3,     [COURSE_ABANDONED] = 0,
	};
	size_t count = 0;

	for (int late = 1; late <= 3; late++) {
		for (size_t i = 0; i < run->replacements.len; i++) {
			if (lateness[run->replacements.at[i].course] == late)
				turns[count++] = i;
		}
	}
	return count;
}

static const char *
unread(const struct scene *scene)
{
	struct reason why = { 0 };

	if (!gate_need_all(scene, FORECAST_SOURCES | NEEDS(API), &why))
		return pool_str(scene->pool, why.text);
	return NULL;
}

struct outlook
core_outlook(struct core *core)
{
	core_look(core);

	struct pool *pool = &core->scratch;
	struct outlook outlook = { .go = true };
	size_t *turns = pool_alloc(pool, core->run.replacements.len * sizeof(*turns));
	size_t count = list_turns(&core->run, turns);
	struct scene *scenes = pool_alloc(pool, count * sizeof(*scenes));
	struct forecast *forecasts = pool_alloc(pool, count * sizeof(*forecasts));
	const char *blind = unread(core_scene(core, &core->run.loose));

	outlook.items.len = core->run.replacements.len;
	outlook.items.at = pool_alloc(pool, outlook.items.len * sizeof(*outlook.items.at));
	for (size_t i = 0; i < outlook.items.len; i++) {
		const struct progress *progress = &core->run.replacements.at[i];

		outlook.items.at[i] = (struct outlook_item){ progress->replacement, progress->course };
	}
	for (size_t i = 0; i < count; i++)
		look_ahead(&scenes[i], core, turns, i);
	if (blind) {
		*list_add(pool, &outlook.order.findings) = (struct finding){ blind, true };
	} else {
		outlook.order = order_check(scenes, count);
		forecast_window(scenes, count, forecasts);
	}

	const char *reused = reuse_trouble(core);

	if (reused)
		*list_add(pool, &outlook.order.findings) = (struct finding){ reused, true };
	for (size_t i = 0; i < count; i++) {
		struct outlook_item *item = &outlook.items.at[turns[i]];

		list_steps(item, &scenes[i]);
		list_losses(item, &scenes[i]);
		item->forecast = forecasts[i];
		if (!blind && (blind = unread_webhooks(&scenes[i], &item->forecast)))
			*list_add(pool, &outlook.order.findings) = (struct finding){ blind, true };
		EACH (prospect, &item->forecast.pods)
			outlook.go &= prospect->fate > FATE_UNSCHEDULABLE;
	}
	EACH (finding, &outlook.order.findings)
		outlook.go &= !finding->blocks;
	return outlook;
}
