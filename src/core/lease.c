/* Whose turn it is: who holds the Lease, and whether this process should. */
#include "base/str.h"
#include "core/state.h"

const char *
core_holder(const struct core *core)
{
	return str_or(core->run.holder, core->options.holder);
}

const struct lease *
core_rival(const struct core *core, const struct scene *scene)
{
	const struct lease *lease = feed_one(scene_feed(scene, SOURCE_LEASE));
	bool held = lease && lease->holder && (lease->replacement || !lease->lapsed);

	return held && !str_eq(lease->holder, core_holder(core)) ? lease : NULL;
}

const char *
rival_text(const struct lease *lease, struct pool *pool)
{
	return pool_printf(pool, "%s holds the Lease%s%s", str_or(lease->operator_name, lease->holder),
	                   lease->replacement ? " for " : "", str_or(lease->replacement, ""));
}

bool
lease_is_held(const struct core *core, const struct scene *scene)
{
	const struct feed *feed = scene_feed(scene, SOURCE_LEASE);
	const struct lease *lease = feed_one(feed);

	return lease && feed->proven_ms >= core->released_ms && str_eq(lease->holder, core_holder(core)) &&
	       lease->held_until_ms > core->now_ms &&
	       (lease->replacement || !progress_is_open(scene->progress));
}

bool
lease_is_needed(struct core *core)
{
	const struct progress *active = run_active(&core->run);

	if (progress_is_open(core->run.latest))
		return true;
	if (!active || !task_is_running(&active->task))
		return false;

	struct job job = task_job(core, active, &active->task);

	return !task_rescues(&job);
}

bool
core_releasing(struct core *core)
{
	const struct feed *feed = store_feed(core->store, SOURCE_LEASE, NULL);
	const struct lease *lease = feed_one(feed);

	core_look(core);
	return !core->options.read_only && !lease_is_needed(core) && feed->state == FEED_LIVE && lease &&
	       str_eq(lease->holder, core_holder(core));
}
