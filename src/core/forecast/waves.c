/*
 * The order of a drain, where its pods may crowd each other out. A pod that has a node wherever the
 * others go can go last, and is then in nobody's way. That may leave a node for another, which can go
 * last but one, and so on. Each round is a wave of the drain, which runs them backwards.
 */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/forecast/world.h"

/* What one drain may spend, since it must not hold up the loop. Pods that are left then stay unknown. */
enum {
	SEARCH_MOST = 2000000, /* looks at a foe */
	TRIES_MOST = 1000000,  /* after the first round: looks at a pod on a site */
};

enum {
	ODDS_FAIR = 30, /* rehearsals that it survives before they are given up: three in four */
};

struct queue {
	struct world *world;
	struct trips crowd; /* those without a wave yet */
};

static bool
is_undecided(const struct trip *trip)
{
	return !trip->pod_forecast.reason || trip->pod_forecast.outcome == POD_UNKNOWN;
}

static bool
is_last_twin(const struct trip *trip)
{
	return !trip->next_twin || trip->next_twin->set_back;
}

/* Those that follow other pods come second, when it is known whether those have a node. */
static struct trips
place_undecided(struct queue *queue)
{
	struct trips left = { 0 };

	queue->world->round++;
	for (int follows = 0; follows < 2; follows++) {
		EACH (each, &queue->crowd) {
			if (!is_undecided(*each) || ((*each)->pod->placement.affinity.len > 0) != follows)
				continue;
			place(queue->world, *each);
			if (is_undecided(*each))
				*list_add(&queue->world->scratch, &left) = *each;
		}
	}
	return left;
}

/* Some pod can count on a node only if this one has been placed before it. */
static bool
is_sought(const struct queue *queue, const struct trip *trip)
{
	EACH (other, &queue->crowd) {
		EACH (tie, &(*other)->companions) {
			if (tie->other == trip->tenant && !((*other)->can_go_ahead && tie->sure) &&
			    !str_eq((*other)->pod->fact.owner, trip->pod->fact.owner))
				return true;
		}
	}
	return false;
}

/* A replica's promise holds only ahead of its later twins, and a follower's only behind its leader. */
static bool
can_go_last(const struct queue *queue, const struct trip *trip)
{
	const struct trip *twin = trip->next_twin;

	if (twin && (!twin->set_back || (twin->set_back == queue->world->waves &&
	                                 twin->pod_forecast.outcome != trip->pod_forecast.outcome)))
		return false;
	return trip->pod_forecast.outcome <= POD_LOST || !is_sought(queue, trip);
}

/* Makes a wave of those that are decided, or of `victim` alone. False if there are none. */
static bool
set_back(struct queue *queue, const struct trip *victim)
{
	size_t before = queue->crowd.len, kept = 0;

	queue->world->waves++;
	for (size_t i = before; i--;) {
		struct trip *trip = queue->crowd.at[i];

		if (victim ? trip == victim : !is_undecided(trip) && can_go_last(queue, trip))
			trip->set_back = queue->world->waves;
	}
	EACH (each, &queue->crowd) {
		if (!(*each)->set_back)
			queue->crowd.at[kept++] = *each;
	}
	queue->crowd.len = kept;
	queue->world->waves -= kept == before;
	return kept < before;
}

/* An earlier drain may have sent pods where these want to go, so it is too soon to tell who will lose. */
static bool
is_unsettled(struct world *world, const struct trips *undecided)
{
	EACH (site, &world->sites) {
		for (size_t i = 0; site->stock && site->stock->strays.of[RESOURCE_PODS] && i < undecided->len;
		     i++) {
			if (site == world->leaving || trip_bar(world, undecided->at[i], site) == BAR_NONE)
				return true;
		}
	}
	return false;
}

/* The greatest share that it takes of anything on the node that it leaves. */
static double
bulk_of(struct world *world, const struct trip *trip)
{
	double bulk = 0;

	EACH_RESOURCE (r, world)
		bulk = MAX(bulk,
		           (double)trip->need.of[r] / (double)MAX(site_limit(world, world->leaving, r), 1));
	return bulk;
}

/*
 * To shut a pod out may take the others filling some nodes in one resource and the rest in another, each
 * to the brim. No proof excludes that, so rehearsals must.
 */
static void
rehearse(struct world *world, const struct trips *undecided)
{
	EACH (each, undecided) {
		struct trip *trip = *each;

		trip->odds = is_undecided(trip) ? siege_rehearse(world, trip, trip->firm) : 0;
		if (trip->odds == REHEARSALS && crowd_leaves_one_of(world, trip, trip->firm, true))
			trip_conclude(world, trip, POD_MOVES, NULL,
			              "room is tight, but it had a node in each of %d rehearsals",
			              REHEARSALS);
	}
}

/* Whether its going last leaves some other pod a node, which can then go last but one. */
static bool
unblocks(struct world *world, struct trip *trip, const struct trips *undecided)
{
	bool found = false;

	trip->set_back = world->waves + 1;
	for (size_t i = 0; !found && i < undecided->len; i++) {
		struct trip *other = undecided->at[i];

		found = other != trip && is_last_twin(other) &&
		        siege_leaves_one_of(world, other, other->firm);
	}
	trip->set_back = 0;
	return found;
}

/*
 * Of the lowest priority, and one that unblocks others, so that few go without a promise. Then the likeliest
 * to find a node still, or if none is likely, the one that frees most.
 */
static bool
goes_later(struct world *world, const struct trip *trip, const struct trip *other)
{
	if (trip->pod->priority != other->pod->priority)
		return trip->pod->priority < other->pod->priority;
	if (trip->unblocks != other->unblocks)
		return trip->unblocks;
	if (trip->odds != other->odds && MAX(trip->odds, other->odds) >= ODDS_FAIR)
		return trip->odds > other->odds;
	return bulk_of(world, trip) > bulk_of(world, other);
}

/* The pod to go last without a promise. */
static struct trip *
choose_victim(const struct queue *queue, const struct trips *undecided)
{
	struct trip *victim = NULL;

	EACH (each, undecided) {
		struct trip *trip = *each;

		if (!is_last_twin(trip) || is_sought(queue, trip))
			continue;
		trip->unblocks = unblocks(queue->world, trip, undecided);
		if (!victim || goes_later(queue->world, trip, victim))
			victim = trip;
	}
	return victim;
}

/* Takes the next wave off the crowd. False if there is none to take. */
static bool
thin_out(struct queue *queue, const struct trips *undecided)
{
	if (set_back(queue, NULL))
		return true;
	if (is_unsettled(queue->world, undecided))
		return false;
	crowd_find_surplus(queue->world, undecided);
	if (set_back(queue, NULL))
		return true;
	rehearse(queue->world, undecided);
	return set_back(queue, NULL) || set_back(queue, choose_victim(queue, undecided));
}

void
waves_place(struct world *world, const struct trips *trips, bool ordered)
{
	struct queue queue = { world };
	int64_t tries = ordered ? TRIES_MOST : 0;

	world->waves = 0;
	world->effort = SEARCH_MOST;
	EACH (each, trips)
		*list_add(&world->scratch, &queue.crowd) = *each;

	struct trips undecided = place_undecided(&queue);

	while (undecided.len) {
		tries -= (int64_t)(undecided.len * world->trips.len * world->sites.len);
		if (tries < 0 || !thin_out(&queue, &undecided))
			break;
		undecided = place_undecided(&queue);
	}
	crowd_find_surplus(world, &undecided);
	EACH (each, trips) {
		if (is_undecided(*each) && world->waves && siege_leaves_none(world, *each))
			explain_surplus(world, *each, "the pods that go before it leave it no node");
	}
}

/* One without a promise is given its chance too, where the scheduler is sure to be asked at once. */
static bool
is_worth_awaiting(const struct world *world, const struct trip *trip)
{
	const struct pod *pod = trip->pod;

	return trip->pod_forecast.outcome == POD_MOVES ||
	       (trip->pod_forecast.outcome == POD_UNKNOWN && trip->set_back &&
	        str_eq(pod->meta.owner_kind, "ReplicaSet") && !pod_budget(world->context, pod));
}

/* A wave that nobody waits for is one with the next. */
void
waves_number(const struct world *world, const struct trips *evicted)
{
	int wave = 1;

	for (int back = world->waves + 1; back; back--) {
		bool led = false;

		EACH (each, evicted) {
			struct pod_forecast *pod_forecast = &(*each)->pod_forecast;

			if ((*each)->set_back != back % (world->waves + 1))
				continue;
			pod_forecast->wave = wave;
			pod_forecast->leads = back > 1 && is_worth_awaiting(world, *each);
			led |= pod_forecast->leads;
		}
		wave += led;
	}
}
