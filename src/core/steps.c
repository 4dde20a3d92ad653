/* Where a replacement is in its runbook. */
#include "core/canary.h"
#include "core/gates/parties.h"
#include "core/state.h"
#include "core/talos/plan.h"

const struct party *
step_party(const struct scene *scene, const struct step *step)
{
	return step->side == SIDE_OLD ? scene->old : step->side == SIDE_NEW ? scene->new : NULL;
}

bool
step_applies(const struct scene *scene, const struct step *step)
{
	const struct party *party = step_party(scene, step);
	const struct party *subject = party ? party : scene->old ? scene->old : scene->new;

	if (step->implied && !canary_is_on(scene->window))
		return false;
	if (step->if_dead && (step->if_dead == ANSWER_YES) != scene->replacement->old.dead)
		return false;
	if (step->roles && subject && !(subject->target.roles & step->roles))
		return false;
	return !step->action || !step->action->applies || step->action->applies(scene, party);
}

const struct step *
step_next(const struct scene *scene, bool acting)
{
	const struct replacement *replacement = scene->replacement;

	for (size_t i = scene->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step_applies(scene, step) && (step->action || !acting))
			return step;
	}
	return NULL;
}

struct move
step_move(const struct scene *scene, const struct step *step)
{
	const struct party *party = step_party(scene, step);

	return (struct move){ step->action, party ? party->target.id : NULL,
		              step->command ? step->command->name : NULL };
}

bool
step_no_return(const struct scene *scene, const struct step *step)
{
	return step->action && step->action->no_return && step_applies(scene, step) &&
	       step->action->no_return(scene, step_party(scene, step));
}

struct readings
step_readings(struct core *core, const struct scene *scene)
{
	struct readings readings = { 0 };
	const struct step *step = step_next(scene, false);

	if (!scene->replacement)
		return readings;
	judge_read_all(&core->judge, scene, &scene->replacement->stops, SIDE_NONE, &readings);
	for (; step && step < scene->replacement->steps.at + scene->replacement->steps.len; step++) {
		if (!step_applies(scene, step))
			continue;
		if (step->action)
			break;
		judge_read_all(&core->judge, scene, &step->gates, step->side, &readings);
	}
	return readings;
}

/* The current replacement, or with `all` the first that is left, if it has such a step ahead; or NULL. */
static const struct replacement *
find_ahead(struct core *core, bool all, bool (*matches)(const struct scene *, const struct step *))
{
	core_look(core);
	EACH (progress, &core->run.replacements) {
		if (all ? course_is_final(progress->course) : progress != run_current(&core->run))
			continue;
		for (size_t i = progress->step; i < progress->replacement->steps.len; i++) {
			if (matches(core_scene(core, progress), &progress->replacement->steps.at[i]))
				return progress->replacement;
		}
	}
	return NULL;
}

bool
core_no_return_ahead(struct core *core, bool all)
{
	return find_ahead(core, all, step_no_return) != NULL;
}

static bool
asks_for_fingerprint(const struct scene *scene, const struct step *step)
{
	return step->action == &action_apply && step_applies(scene, step) && party_awaits_join(scene->new) &&
	       talos_lacks_fingerprint(scene->new);
}

const char *
core_fingerprint_ahead(struct core *core, bool all)
{
	const struct replacement *replacement = find_ahead(core, all, asks_for_fingerprint);

	return replacement ? replacement->new.name : NULL;
}
