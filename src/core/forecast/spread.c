/* Topology spread, where some of the pods that are counted could be in any of several domains. */
#include <limits.h>

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

/* By default a node's domain counts even though the node is cordoned or tainted. */
static bool
counts(struct world *world, const struct trip *trip, const struct spread *spread, const struct site *site)
{
	const struct placement *placement = &trip->pod->placement;

	if (!site->present || (!spread->ignores_affinity && !placement_selects(placement, site->node)))
		return false;
	EACH (each, &placement->spreads) {
		if (world_topology(world, each->topology_key)->of_site[site->index] < 0)
			return false;
	}
	if (!spread->honours_taints)
		return true;
	EACH (taint, &site->taints) {
		if (!placement_tolerates(placement, taint))
			return false;
	}
	return !site->cordoned || trip->tolerates_cordon;
}

/*
 * A pod that is placed later can only be still on the node. It stays there until this one is ready if their
 * budget is spent by then, and only until this one has had its turn if it is merely in a later wave.
 */
static void
count_lingerer(struct world *world, const struct trip *trip, struct balance *balance,
               const struct trip *other)
{
	int home = balance->topology->of_site[world->leaving->index];
	bool held = trip->abreast && other->abreast && other->rank >= trip->rank + trip->abreast &&
	            str_eq(other->pod->fact.owner, trip->pod->fact.owner);

	balance->most[home]++;
	balance->least[home] += held;
	balance->at_first[home] += !held && trip_leaves_behind(trip, other);
	/* Without a budget to keep it or a later wave to take the room, its going late cannot matter. */
	balance->floating += !held && (world->waves || pod_budget(world->context, other->pod));
}

static void
count_peer(struct world *world, struct trip *trip, struct balance *balance, const struct tie *peer,
           const bool *counted)
{
	const int *of_site = balance->topology->of_site;
	const struct site *held = tenant_site(world, peer->other);
	const struct trip *other = peer->other->trip;

	/* The scheduler leaves out a terminating pod, but not the one that is made in its place. */
	if (held || !other) {
		if (held && peer->sure && counted[held->index]) {
			balance->least[of_site[held->index]]++;
			balance->most[of_site[held->index]]++;
		}
		return;
	}
	if (trip_precedes(trip, other)) {
		if (counted[world->leaving->index])
			count_lingerer(world, trip, balance, other);
		return;
	}

	bool *seen = pool_alloc(&world->scratch, balance->topology->domains), any = false;
	bool placed = trip_precedes(other, trip);

	EACH (site, &world->sites) {
		if (!counted[site->index] || seen[of_site[site->index]] ||
		    (placed && site == world->leaving) || !tie_may_be_on(world, peer, site))
			continue;
		any = seen[of_site[site->index]] = true;
		balance->most[of_site[site->index]]++;
	}
	balance->floating += any;
}

struct balance
balance_of(struct world *world, struct trip *trip, size_t constraint)
{
	const struct spread *spread = &trip->pod->placement.spreads.at[constraint];
	const struct topology *topology = world_topology(world, spread->topology_key);
	bool *counted = pool_alloc(&world->scratch, world->sites.len);
	struct balance balance = {
		.topology = topology,
		.max_skew = spread->max_skew,
		.self = spread_counts(spread, trip->pod, trip->pod),
		.exists = pool_alloc(&world->scratch, topology->domains),
		.least = pool_alloc(&world->scratch, topology->domains * sizeof(int)),
		.most = pool_alloc(&world->scratch, topology->domains * sizeof(int)),
		.at_first = pool_alloc(&world->scratch, topology->domains * sizeof(int)),
		.least_floor = INT_MAX,
		.most_floor = INT_MAX,
	};
	int domains = 0;

	EACH (site, &world->sites) {
		counted[site->index] = counts(world, trip, spread, site);
		if (counted[site->index])
			balance.exists[topology->of_site[site->index]] = true;
	}
	EACH (peer, &trip->peers[constraint])
		count_peer(world, trip, &balance, peer, counted);
	for (size_t d = 0; d < topology->domains; d++) {
		if (!balance.exists[d])
			continue;
		domains++;
		balance.at_first[d] += balance.least[d];
		balance.least_floor = MIN(balance.least_floor, balance.at_first[d]);
		balance.most_floor = MIN(balance.most_floor, balance.most[d]);
	}
	balance.floored = domains < MAX(spread->min_domains, 1);
	if (balance.floored)
		balance.least_floor = balance.most_floor = 0;
	return balance;
}

enum answer
balance_admits(const struct balance *balance, const struct site *site)
{
	int domain = balance->topology->of_site[site->index];

	if (domain < 0 || balance->least[domain] + balance->self - balance->most_floor > balance->max_skew)
		return ANSWER_NO;
	return balance->most[domain] + balance->self - balance->least_floor <= balance->max_skew
	               ? ANSWER_YES
	               : ANSWER_UNKNOWN;
}

/* The emptiest of the other domains, or INT_MAX if there is no other. */
static int
floor_outside(const struct balance *balance, const bool *domains, const int *counts_by_domain)
{
	int floor = balance->floored ? 0 : INT_MAX;

	for (size_t d = 0; d < balance->topology->domains; d++) {
		if (balance->exists[d] && !domains[d])
			floor = MIN(floor, counts_by_domain[d]);
	}
	return floor;
}

/*
 * The emptiest domain always admits a pod. So to shut all of these, the emptiest must be another, and
 * there must be enough floating pods to lift each of these beyond the skew from it.
 */
bool
balance_admits_one_of(const struct balance *balance, const bool *domains)
{
	int64_t shut_at = (int64_t)floor_outside(balance, domains, balance->at_first) + balance->max_skew +
	                  1 - balance->self;
	int64_t needed = 0;

	for (size_t d = 0; d < balance->topology->domains; d++) {
		if (!domains[d])
			continue;
		if (balance->most[d] < shut_at)
			return true;
		needed += MAX(shut_at - balance->least[d], 0);
	}
	return needed > balance->floating;
}

int64_t
balance_capacity(const struct balance *balance, const bool *domains)
{
	int64_t full_at = (int64_t)floor_outside(balance, domains, balance->most) + balance->max_skew;
	int64_t room = 0;

	for (size_t d = 0; d < balance->topology->domains; d++)
		room += domains[d] ? MAX(full_at - balance->least[d], 0) : 0;
	return balance->self ? room : INT_MAX;
}
