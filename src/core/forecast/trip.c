/* Where a pod may go, by what is certain alone, and where it may have gone. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

struct trip *
trip_of(struct world *world, struct tenant *tenant)
{
	struct trip *trip = tenant->trip;

	if (trip)
		return trip;
	trip = tenant->trip = pool_alloc(&world->pool, sizeof(*trip));
	trip->tenant = tenant;
	trip->pod = tenant->pod;
	trip->overflows = !pod_need(world, trip->pod, &trip->need);
	trip->tolerates_cordon = pod_tolerates_cordon(trip->pod);
	trip->may_be_on = pool_alloc(&world->pool, world->sites.len);
	trip->fixed = pool_alloc(&world->pool, world->sites.len);
	trip->bars = pool_alloc(&world->pool, world->sites.len);
	EACH (name, &trip->pod->claims) {
		const struct claim *claim = pod_claim(world->context, trip->pod, *name);
		const struct volume *volume = claim_volume(world->context, claim);

		/* An ephemeral volume ends with its pod, and the next one's is made anew. */
		if (volume && !str_eq(claim->meta.owner_kind, "Pod"))
			*list_add(&world->pool, &trip->volumes) = volume;
	}
	return trip;
}

void
trip_start(struct world *world, struct trip *trip)
{
	trip->moving = true;
	trip->next_twin = NULL;
	trip->rank = trip->set_back = trip->abreast = 0;
	trip->shunned = NULL;
	trip->leader = NULL;
	trip->founds = trip->can_go_ahead = false;
	trip->pod_forecast = trip->delay = (struct pod_forecast){ .pod = trip->pod };
	memset(trip->bars, BAR_UNASKED, world->sites.len);
}

/* Old volumes tell their zones by a label, as "a__b". A node without the label takes any. */
static bool
in_zone(const struct volume *volume, const struct node *node, const char *topic)
{
	static const char *const spaces[] = { "topology.kubernetes.io", "failure-domain.beta.kubernetes.io" };
	const char *zones = NULL, *zone = NULL;
	char all[LINE_SIZE], one[NAME_SIZE];

	for (size_t i = 0; i < COUNT(spaces) && volume->meta.labels.len; i++) {
		str_set(one, "%s/%s", spaces[i], topic);
		zones = str_or(zones, pairs_get(&volume->meta.labels, one));
		zone = str_or(zone, pairs_get(&node->meta.labels, one));
	}
	if (!zones || !zone)
		return true;
	str_set(all, "__%s__", zones);
	str_set(one, "__%s__", zone);
	return strstr(all, one);
}

bool
volume_reaches(const struct volume *volume, const struct site *site)
{
	/* A machine that takes over a name does not take over the disks. */
	if (volume->local && volume->node_terms.len && site->future)
		return false;
	return terms_match(&volume->node_terms, site->node) && in_zone(volume, site->node, "zone") &&
	       in_zone(volume, site->node, "region");
}

static enum bar
fixed_bar(const struct trip *trip, const struct site *site)
{
	EACH (volume, &trip->volumes) {
		if (!volume_reaches(*volume, site))
			return BAR_VOLUME;
	}
	if (!placement_selects(&trip->pod->placement, site->node))
		return BAR_SELECTOR;
	EACH (taint, &site->taints) {
		if (!placement_tolerates(&trip->pod->placement, taint))
			return BAR_TAINT;
	}
	return BAR_NONE;
}

int
trip_lacks(struct world *world, const struct trip *trip, struct site *site)
{
	const struct stock *stock = site_stock(world, site);

	EACH_RESOURCE (r, world) {
		if (trip->need.of[r] && stock->settled.of[r] - stock->ebbing.of[r] + trip->need.of[r] >
		                                site_limit(world, site, r))
			return (int)r;
	}
	return -1;
}

static bool
is_shunned(struct world *world, struct trip *trip, const struct site *site)
{
	if (!trip->rivals.len)
		return false;
	if (trip->shunned)
		return trip->shunned[site->index];
	trip->shunned = pool_alloc(&world->scratch, world->sites.len);
	EACH (topology, &world->topologies) {
		const int *of_site = (*topology)->of_site;
		bool *taken = NULL;

		EACH (tie, &trip->rivals) {
			const struct site *held = tie->topology == *topology ? tie_site(world, tie) : NULL;

			if (!held || of_site[held->index] < 0)
				continue;
			taken = taken ? taken : pool_alloc(&world->scratch, (*topology)->domains);
			taken[of_site[held->index]] = true;
		}
		for (size_t i = 0; taken && i < world->sites.len; i++)
			trip->shunned[i] |= of_site[i] >= 0 && taken[of_site[i]];
	}
	return trip->shunned[site->index];
}

enum bar
trip_find_bar(struct world *world, struct trip *trip, struct site *site)
{
	if (!trip->fixed[site->index])
		trip->fixed[site->index] = fixed_bar(trip, site);
	if (trip->fixed[site->index] != BAR_NONE)
		return trip->fixed[site->index];
	if (trip_lacks(world, trip, site) >= 0)
		return BAR_ROOM;
	if (is_shunned(world, trip, site))
		return BAR_RIVAL;
	if (!site->present)
		return BAR_ABSENT;
	return site == world->leaving || (site->cordoned && !trip->tolerates_cordon) ? BAR_CORDON : BAR_NONE;
}

bool
trip_precedes(const struct trip *trip, const struct trip *other)
{
	if (!other->moving || !other->resident || !trip->resident)
		return false;
	if (other->set_back != trip->set_back)
		return other->set_back && (!trip->set_back || other->set_back < trip->set_back);
	return trip->next_twin && other->rank > trip->rank &&
	       str_eq(other->pod->fact.owner, trip->pod->fact.owner);
}

bool
trip_leaves_behind(const struct trip *trip, const struct trip *other)
{
	return other->set_back != trip->set_back && trip_precedes(trip, other) && !other->pod->meta.deleting;
}

bool
trip_overlaps(const struct trip *trip)
{
	return trip->resident && str_eq(trip->pod->meta.owner_kind, "ReplicaSet");
}

void
trip_widen(struct world *world, struct trip *trip)
{
	bool *end = trip->may_be_on + world->sites.len;

	for (bool *flag = trip->may_be_on; (flag = memchr(flag, false, (size_t)(end - flag))); flag++) {
		struct site *site = &world->sites.at[flag - trip->may_be_on];

		if (!site->present || trip_bar(world, trip, site) != BAR_NONE)
			continue;
		*flag = true;
		load_add(world, &site_stock(world, site)->strays, &trip->need, 1);
	}
}

void
trip_end(struct world *world, struct trip *trip)
{
	struct site *only = NULL;
	size_t count = 0;

	if (trip->may_be_on[world->leaving->index])
		load_add(world, &world->leaving->stock->strays, &trip->need, -1);
	trip->may_be_on[world->leaving->index] = false;
	trip->moving = trip->resident = false;
	trip->displaced = true;
	for (size_t i = 0; i < world->sites.len && count < 2; i++) {
		if (trip->may_be_on[i]) {
			only = &world->sites.at[i];
			count++;
		}
	}
	trip->homeless |= !count;
	if (count != 1 || trip->homeless)
		return;
	trip->displaced = trip->may_be_on[only->index] = false;
	trip->tenant->site = only;
	*list_add(&world->pool, &only->stock->residents) = trip->pod;
	load_add(world, &only->stock->strays, &trip->need, -1);
	load_add(world, &only->stock->settled, &trip->need, 1);
}
