/* What the other moving pods can do to one pod's chances, and it to theirs. */
#include "base/str.h"
#include "core/forecast/world.h"

static int64_t
free_on(struct world *world, struct site *site, size_t resource)
{
	return site_limit(world, site, resource) - site_stock(world, site)->settled.of[resource];
}

/* The same once the terminating pods are gone. */
static int64_t
freed_on(struct world *world, struct site *site, size_t resource)
{
	return MAX(free_on(world, site, resource) + site_stock(world, site)->ebbing.of[resource], 0);
}

static const struct stock *
with_arrivals(struct world *world, struct site *site)
{
	struct stock *stock = site_stock(world, site);

	if (stock->round == world->round)
		return stock;
	stock->round = world->round;
	stock->evicted = stock->homeless = (struct load){ 0 };
	EACH (each, &world->trips) {
		struct trip *trip = *each;

		if (trip->moving && !trip->set_back && !trip->may_be_on[site->index] &&
		    trip_bar(world, trip, site) == BAR_NONE)
			load_add(world, trip->homeless ? &stock->homeless : &stock->evicted, &trip->need, 1);
	}
	return stock;
}

/* The most that can be on a site with the pod there, beyond its residents. */
static int64_t
worst_load(struct world *world, struct trip *trip, struct site *site, size_t r)
{
	const struct stock *stock = with_arrivals(world, site);
	int64_t load = stock->evicted.of[r];

	for (struct trip *twin = trip->next_twin; twin && !twin->set_back; twin = twin->next_twin)
		load -= trip_bar(world, twin, site) == BAR_NONE ? twin->need.of[r] : 0;
	return MIN(load, world->most_sent.of[r]) + stock->homeless.of[r] + stock->strays.of[r];
}

bool
crowd_leaves_room(struct world *world, struct trip *trip, struct site *site)
{
	EACH_RESOURCE (r, world) {
		int64_t room = trip->need.of[r] ? free_on(world, site, r) : 0;

		/* Late in a large window the strays alone settle it, which spares counting the arrivals. */
		if (trip->need.of[r] &&
		    (site->stock->strays.of[r] > room || worst_load(world, trip, site, r) > room))
			return false;
	}
	return true;
}

static bool
may_fill(struct world *world, struct site *site, size_t r)
{
	int64_t room = free_on(world, site, r) - site_stock(world, site)->strays.of[r];
	const struct stock *stock = room < 0 ? NULL : with_arrivals(world, site);

	return !stock || stock->evicted.of[r] + stock->homeless.of[r] > room;
}

static int
ascending(const void *a, const void *b)
{
	int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;

	return (one > other) - (one < other);
}

/* All that the others may bring to these sites. */
static struct load
sum_others(struct world *world, struct trip *trip, const bool *sites)
{
	struct load sum = { 0 };

	EACH (each, &world->trips) {
		struct trip *other = *each;
		bool competes = false;

		if (other == trip || trip_precedes(trip, other))
			continue;
		while (other->first_open < world->sites.len &&
		       !trip_may_be_on(world, other, &world->sites.at[other->first_open]))
			other->first_open++;
		for (size_t i = other->first_open; i < world->sites.len && !competes; i++)
			competes = sites[i] && trip_may_be_on(world, other, &world->sites.at[i]);
		if (competes)
			load_add(world, &sum, &other->need, 1);
	}
	return sum;
}

/* How many of the sites can be filled with one resource, taking the fullest first. */
static size_t
most_filled(int64_t *slacks, size_t count, int64_t supply)
{
	size_t filled = 0;

	qsort(slacks, count, sizeof(*slacks), ascending);
	for (; filled < count && slacks[filled] < supply; filled++)
		supply -= MAX(slacks[filled] + 1, 0);
	return filled;
}

/* A rival shuts one domain at most, so the rivals shut no more than the largest domains hold. */
static size_t
most_shut(struct world *world, struct trip *trip, const struct topology *topology, const bool *sites)
{
	bool *contested = pool_alloc(&world->scratch, topology->domains);
	int64_t *sizes = pool_alloc(&world->scratch, topology->domains * sizeof(*sizes));
	size_t rivals = 0, shut = 0;

	EACH (tie, &trip->rivals) {
		if (tie->topology == topology && !tie_site(world, tie))
			rivals += tie_mark(world, tie, topology, contested);
	}
	for (size_t i = 0; rivals && i < world->sites.len; i++) {
		if (sites[i] && topology->of_site[i] >= 0)
			sizes[topology->of_site[i]] += contested[topology->of_site[i]];
	}
	if (rivals)
		qsort(sizes, topology->domains, sizeof(*sizes), ascending);
	for (size_t i = 0; i < MIN(rivals, topology->domains); i++)
		shut += (size_t)sizes[topology->domains - 1 - i];
	return shut;
}

/*
 * To keep the pod off a site, the others must fill it in some resource or put a rival near it. Each of
 * them is in only one place, which bounds the sites that they can take in each of those ways.
 */
bool
crowd_leaves_one_of(struct world *world, struct trip *trip, const bool *sites, bool singly)
{
	struct load supply = sum_others(world, trip, sites);
	size_t count = 0, ebbing = 0, taken = 0, filled = 0;

	EACH (site, &world->sites) {
		count += sites[site->index];
		ebbing += sites[site->index] && site->stock->ebbing.of[RESOURCE_PODS];
	}
	for (size_t i = 0; trip->rivals.len && i < world->topologies.len; i++)
		taken += most_shut(world, trip, world->topologies.at[i], sites);
	if (taken + ebbing + (size_t)supply.of[RESOURCE_PODS] < count)
		return true;

	int64_t *slacks = pool_alloc(&world->scratch, count * sizeof(*slacks));

	EACH_RESOURCE (r, world) {
		size_t at_risk = 0;

		for (size_t i = 0; trip->need.of[r] && i < world->sites.len; i++) {
			struct site *site = &world->sites.at[i];

			if (sites[i] && may_fill(world, site, r))
				slacks[at_risk++] = free_on(world, site, r) - trip->need.of[r];
		}

		size_t by_this = most_filled(slacks, at_risk, supply.of[r]);

		filled = singly ? MAX(filled, by_this) : filled + by_this;
	}
	return taken + filled < count;
}

/* It is to have a node, and can get one only among these. */
static bool
is_confined(struct world *world, struct trip *trip, const bool *sites)
{
	enum pod_outcome outcome = trip->pod_forecast.outcome;

	if (trip->homeless || trip->set_back ||
	    (trip->resident && (outcome < POD_UNKNOWN || outcome == POD_RETURNS)))
		return false;
	EACH (site, &world->sites) {
		if (!sites[site->index] && site != world->leaving && trip_may_be_on(world, trip, site))
			return false;
	}
	return true;
}

static bool
needs_as_much(const struct world *world, const struct trip *trip, const struct trip *other)
{
	EACH_RESOURCE (r, world) {
		if (other->need.of[r] < trip->need.of[r])
			return false;
	}
	return true;
}

/* Counts the places for pods of its size, and the pods of that size or more that want them. */
static void
count_places(struct world *world, struct trip *trip)
{
	bool *sites = pool_alloc(&world->scratch, world->sites.len);
	int64_t places = 0, pods = 0;
	size_t scarcest = 0;

	EACH (site, &world->sites) {
		int64_t fit = INT64_MAX;

		sites[site->index] = trip_bar(world, trip, site) == BAR_NONE;
		for (size_t r = 0; sites[site->index] && r < world->resource_count; r++) {
			if (trip->need.of[r] && freed_on(world, site, r) / trip->need.of[r] < fit) {
				fit = freed_on(world, site, r) / trip->need.of[r];
				scarcest = r;
			}
		}
		places += sites[site->index] ? fit : 0;
	}
	for (size_t i = 0; places < (int64_t)world->trips.len && i < world->trips.len; i++)
		pods += needs_as_much(world, trip, world->trips.at[i]) &&
		        is_confined(world, world->trips.at[i], sites);
	if (pods > places)
		explain_surplus(world, trip,
		                pool_printf(&world->scratch,
		                            "the nodes that suit it have %s for only %lld such pod%s",
		                            resource_name(world, scarcest), (long long)places,
		                            str_plural((size_t)places)));
}

/* Adds up one resource over the nodes that suit it, and over the pods that can go nowhere else. */
static bool
count_amounts(struct world *world, struct trip *trip, size_t resource)
{
	bool *sites = pool_alloc(&world->scratch, world->sites.len);
	int64_t room = 0, all = 0, wanted = 0;

	EACH (site, &world->sites) {
		sites[site->index] =
			site->present && !site->cordoned && trip_bar(world, trip, site) >= BAR_ROOM;
		if (sites[site->index] || trip_bar(world, trip, site) == BAR_NONE)
			room += freed_on(world, site, resource);
	}
	EACH (other, &world->trips)
		all += (*other)->need.of[resource];
	for (size_t i = 0; all > room && i < world->trips.len; i++)
		wanted += is_confined(world, world->trips.at[i], sites)
		                  ? world->trips.at[i]->need.of[resource]
		                  : 0;
	if (wanted <= room)
		return false;
	explain_surplus(world, trip,
	                pool_printf(&world->scratch, "the nodes that suit it are short of %s by %s",
	                            resource_name(world, resource),
	                            resource_amount(world, resource, wanted - room)));
	return true;
}

static void
find_surplus_among(struct world *world, const struct trips *peers)
{
	for (size_t i = peers->len; i--;)
		count_places(world, peers->at[i]);
	EACH_RESOURCE (r, world) {
		struct trip *largest;

		do {
			largest = NULL;
			EACH (each, peers) {
				if ((*each)->pod_forecast.outcome == POD_UNKNOWN &&
				    (*each)->need.of[r] >= (largest ? largest->need.of[r] : 1))
					largest = *each;
			}
		} while (largest && count_amounts(world, largest, r));
	}
}

/* Only those of the lowest priority, since any other would take the place of one of them. */
void
crowd_find_surplus(struct world *world, const struct trips *undecided)
{
	struct trips lowest = { 0 };

	EACH (each, undecided) {
		if (lowest.len && (*each)->pod->priority < lowest.at[0]->pod->priority)
			lowest = (struct trips){ 0 };
		if (!lowest.len || (*each)->pod->priority == lowest.at[0]->pod->priority)
			*list_add(&world->scratch, &lowest) = *each;
	}
	find_surplus_among(world, &lowest);
}

static bool
outranks_rivals(struct world *world, const struct trip *trip, const struct site *site)
{
	EACH (tie, &trip->rivals) {
		const struct site *held = tie_site(world, tie);
		int domain = tie->topology->of_site[site->index];

		if (held && domain >= 0 && tie->topology->of_site[held->index] == domain &&
		    (held != site || tie->other->pod->priority >= trip->pod->priority))
			return false;
	}
	return true;
}

static bool
can_preempt_on(struct world *world, struct trip *trip, struct site *site)
{
	struct load kept = { 0 };
	bool any = false;

	EACH (resident, &site_stock(world, site)->residents) {
		if ((*resident)->priority >= trip->pod->priority)
			pod_need(world, *resident, &kept);
		else
			any = true;
	}
	EACH (other, &world->trips)
		any |= (*other)->pod->priority < trip->pod->priority && trip_may_be_on(world, *other, site);
	EACH_RESOURCE (r, world)
		any &= !trip->need.of[r] || kept.of[r] + trip->need.of[r] <= site_limit(world, site, r);
	return any && outranks_rivals(world, trip, site);
}

bool
crowd_yields_to(struct world *world, struct trip *trip)
{
	for (size_t i = 0; trip->pod->priority > world->lowest_priority && i < world->sites.len; i++) {
		struct site *site = &world->sites.at[i];
		enum bar bar = trip_bar(world, trip, site);

		if ((bar == BAR_ROOM || bar == BAR_RIVAL || bar == BAR_NONE) && site->present &&
		    !site->cordoned && can_preempt_on(world, trip, site))
			return true;
	}
	return false;
}
