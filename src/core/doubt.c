#include "core/doubt.h"

#include "base/str.h"
#include "base/units.h"
#include "core/join.h"
#include "core/talos/plan.h"

/* A request whose reply was lost may still be on its way through the server. */
#define IN_FLIGHT_MS SECONDS(3)
/* A host that has hung must not hold up the action that is to switch it off. */
#define REPLY_MS SECONDS(30)

int64_t
doubt_ends_ms(const struct attempt *attempt)
{
	if (attempt->outcome == OUTCOME_PENDING)
		return attempt->sent_ms + REPLY_MS;
	return attempt->ended_ms + (attempt->outcome == OUTCOME_UNKNOWN ? IN_FLIGHT_MS : 0);
}

bool
doubt_may_have_landed(const struct attempt *attempt)
{
	return attempt->outcome == OUTCOME_PENDING || attempt->outcome == OUTCOME_UNKNOWN ||
	       attempt->outcome == OUTCOME_DONE;
}

/* A rescue outside any replacement is journalled apart from the machine's own. */
static const struct attempt *
latest(const struct scene *scene, const struct party *party, bool (*counts)(enum effect_kind),
       uint64_t last_id)
{
	const struct progress *journals[] = { party->progress, scene->progress, &scene->run->loose };
	const struct attempt *found = NULL;

	for (size_t i = 0; party->progress && i < COUNT(journals); i++) {
		EACH (attempt, &journals[i]->attempts) {
			if (attempt->machine == party->state && attempt->id <= last_id &&
			    counts(attempt->kind) && doubt_may_have_landed(attempt) &&
			    (!found || attempt->id > found->id))
				found = attempt;
		}
	}
	return found;
}

static bool
changes_machine(enum effect_kind kind)
{
	return !effect_traits[kind].aside;
}

int64_t
doubt_before(const struct scene *scene, const struct party *party, const struct task *task)
{
	const struct attempt *last = party ? latest(scene, party, changes_machine, task->after_id) : NULL;

	return last ? MIN(doubt_ends_ms(last), last->sent_ms + REPLY_MS + IN_FLIGHT_MS) : 0;
}

static bool
changes_power(enum effect_kind kind)
{
	return effect_traits[kind].switches;
}

const struct attempt *
doubt_last_power_change(const struct scene *scene, const struct party *party)
{
	return latest(scene, party, changes_power, UINT64_MAX);
}

static bool
removes_member(enum effect_kind kind)
{
	return effect_traits[kind].unseats;
}

/* The feed in which a removal shows, besides etcd's members; or NULL. */
static const struct feed *
feed_of(const struct scene *scene, const struct attempt *removal)
{
	switch (removal->kind) {
	case EFFECT_DELETE_NODE:
		return scene_feed(scene, SOURCE_NODES);
	case EFFECT_DELETE_MACHINE:
		return store_feed(scene->store, SOURCE_RANCHER, RANCHER_MACHINES);
	case EFFECT_RESET:
		return store_feed(scene->store, SOURCE_HOST, scene->old->target.id);
	default:
		return NULL;
	}
}

/* Whether what the removal was to end is seen to be still there. */
static bool
is_untouched(const struct scene *scene, const struct attempt *removal)
{
	const struct party *old = scene->old;
	const struct feed *feed = feed_of(scene, removal);
	const struct host *host = talos_host(scene, old);
	bool seated = scene->council.quorum && council_seat(&scene->council, old);

	if (!seated && (!effect_traits[removal->kind].retires || old->target.roles & ROLE_ETCD))
		return false;
	if (feed && !feed_fresh(feed, scene->now_ms))
		return false;
	if (removal->kind == EFFECT_DELETE_MACHINE) {
		const struct resource *machine = join_rancher_machine(scene, old);

		return machine && !machine->meta.deleting;
	}
	if (removal->kind == EFFECT_RESET)
		return host && str_eq(host->talos->stage, "running");
	return removal->kind != EFFECT_DELETE_NODE || (old->node && !old->node->meta.deleting);
}

const struct attempt *
doubt_removal(const struct scene *scene)
{
	const struct party *old = scene->old;

	if (!old || old->state->expect.member != EXPECT_EITHER)
		return NULL;

	const struct attempt *last = latest(scene, old, removes_member, UINT64_MAX);

	return last && last->outcome != OUTCOME_DONE && is_untouched(scene, last) ? last : NULL;
}

bool
doubt_removal_missed(const struct scene *scene, const struct attempt *removal)
{
	const struct feed *feed = feed_of(scene, removal);
	int64_t seen_ms = feed ? feed->seen_ms : INT64_MAX;

	EACH (server, &scene->servers) {
		const struct etcd *report = party_fact(scene, server, SOURCE_ETCD);

		if (report && report->quorum)
			seen_ms = MIN(seen_ms,
			              store_feed(scene->store, SOURCE_ETCD, server->target.id)->seen_ms);
	}
	return removal->outcome == OUTCOME_UNKNOWN && seen_ms >= doubt_ends_ms(removal);
}
