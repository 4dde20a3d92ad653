/* Whether the scheduler will find a node for one pod. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

struct search {
	struct world *world;
	struct trip *trip;
	bool *near;      /* by site: a pod that stays there, or nearby, meets its affinity */
	bool *home;      /* by site: a pod on the leaving node would */
	bool *contested; /* by site: a rival may come into its domain */
	LIST(struct balance) balances;
};

static bool *
new_flags(const struct search *search, size_t count)
{
	return pool_alloc(&search->world->scratch, count);
}

static void
bar_from(struct search *search, struct site *site, enum bar bar)
{
	if (trip_bar(search->world, search->trip, site) > bar)
		search->trip->bars[site->index] = bar;
}

/*
 * A group that seeks only its own kind is bound to the old node's domain until its last pod has gone, and
 * may then start anywhere. The first replica can count on that unless a budget keeps a twin behind, or a
 * later wave may take its room while it waits.
 */
static bool
starts_anew(struct world *world, const struct trip *trip)
{
	return !world->waves && (!trip->next_twin || !pod_budget(world->context, trip->pod));
}

/* Its budget never lets all of such a group be away at once, so that cannot leave the domain at all. */
static bool
is_anchored(const struct trip *trip)
{
	bool anchored = trip->abreast && trip->companions.len >= (size_t)trip->abreast;

	EACH (tie, &trip->companions) {
		const struct trip *other = tie->other->trip;

		anchored &= tie->sure && other && other->resident && other->abreast &&
		            str_eq(other->pod->fact.owner, trip->pod->fact.owner);
	}
	return anchored && trip_seeks_itself(trip);
}

/* Where a companion certainly is when the pod is placed, or NULL. */
static const struct site *
companion_site(const struct world *world, const struct trip *trip, const struct tie *tie)
{
	const struct trip *other = tie->other->trip;
	const struct site *site = tie_site(world, tie);

	if (tie->sure && other && other->resident && (!other->moving || trip_leaves_behind(trip, other)))
		return world->leaving;
	return site == world->leaving ? NULL : site;
}

/* The scheduler overlooks a companion on a node that has none of the terms' labels. */
static bool
is_in_a_domain(struct world *world, const struct trip *trip, const struct site *site)
{
	EACH (term, &trip->pod->placement.affinity) {
		if (site && world_topology(world, term->topology_key)->of_site[site->index] >= 0)
			return true;
	}
	return false;
}

static void
weigh_affinity(struct search *search)
{
	struct world *world = search->world;
	struct trip *trip = search->trip;
	bool anchored = is_anchored(trip) && is_in_a_domain(world, trip, world->leaving);
	/* A ReplicaSet's pod can be drawn by the one that it replaces, while that is terminating. */
	bool drawn_home = anchored || (trip_seeks_itself(trip) && trip_overlaps(trip));
	/* The first of a group that seeks only its own kind may go anywhere. */
	bool founder = !anchored && trip_seeks_itself(trip), first = founder;

	EACH (tie, &trip->companions) {
		const struct trip *other = tie->other->trip;

		founder &= !is_in_a_domain(world, trip, tie_site(world, tie));
		first &= other && other->rank && trip_precedes(trip, other);
	}
	trip->founds = first && starts_anew(world, trip);
	search->near = memset(new_flags(search, world->sites.len), true, world->sites.len);
	search->home = memset(new_flags(search, world->sites.len), true, world->sites.len);
	EACH (term, &trip->pod->placement.affinity) {
		const struct topology *topology = world_topology(world, term->topology_key);
		bool *surely = new_flags(search, topology->domains),
		     *perhaps = new_flags(search, topology->domains);

		EACH (tie, &trip->companions) {
			const struct site *site = companion_site(world, trip, tie);

			if (!anchored)
				tie_mark(world, tie, topology, perhaps);
			if (site && topology->of_site[site->index] >= 0)
				surely[topology->of_site[site->index]] = true;
		}
		EACH (site, &world->sites) {
			int domain = topology->of_site[site->index];
			bool home = domain >= 0 && domain == topology->of_site[world->leaving->index];

			search->home[site->index] &= home;
			search->near[site->index] &=
				domain >= 0 &&
				(surely[domain] || (home && (first || anchored)) || trip->founds);
			if (domain < 0 || !(founder || perhaps[domain] || (home && drawn_home)))
				bar_from(search, site, BAR_AFFINITY);
		}
	}
}

static void
weigh_rivals(struct search *search)
{
	struct world *world = search->world;

	search->contested = new_flags(search, world->sites.len);
	for (size_t i = 0; i < world->topologies.len; i++) {
		const struct topology *topology = world->topologies.at[i];
		bool *domains = new_flags(search, topology->domains), any = false;

		EACH (tie, &search->trip->rivals) {
			if (tie->topology == topology)
				any |= tie_mark(world, tie, topology, domains);
		}
		for (size_t s = 0; any && s < world->sites.len; s++)
			search->contested[s] |= topology->of_site[s] >= 0 && domains[topology->of_site[s]];
	}
}

static void
weigh_spread(struct search *search, size_t constraint)
{
	struct world *world = search->world;
	struct balance *balance = list_add(&world->scratch, &search->balances);

	*balance = balance_of(world, search->trip, constraint);

	bool *domains = new_flags(search, balance->topology->domains);

	EACH (site, &world->sites) {
		if (site->present && balance_admits(balance, site) == ANSWER_NO)
			bar_from(search, site, BAR_SPREAD);
		else if (trip_bar(world, search->trip, site) == BAR_NONE)
			domains[balance->topology->of_site[site->index]] = true;
	}
	/* The replicas before this one have used up the skew, wherever they went. */
	if (search->trip->rank && balance_capacity(balance, domains) <= search->trip->rank) {
		EACH (site, &world->sites) {
			if (trip_bar(world, search->trip, site) == BAR_NONE)
				bar_from(search, site, BAR_SPREAD);
		}
	}
}

/* Nothing is in doubt but what other moving pods will do, and the spread constraint `except`. */
static bool
is_firm(const struct search *search, struct site *site, const struct balance *except)
{
	if (site->doubtful || trip_bar(search->world, search->trip, site) != BAR_NONE)
		return false;
	EACH (taint, &site->likely_taints) {
		if (!placement_tolerates(&search->trip->pod->placement, taint))
			return false;
	}
	EACH (balance, &search->balances) {
		if (balance != except && balance_admits(balance, site) != ANSWER_YES)
			return false;
	}
	return true;
}

static bool
is_near(const struct search *search, const struct site *site)
{
	return !search->near || search->near[site->index];
}

static bool
is_safe(const struct search *search, struct site *site, const struct balance *except)
{
	return !(search->contested && search->contested[site->index]) && is_firm(search, site, except) &&
	       crowd_leaves_room(search->world, search->trip, site);
}

static struct site *
find_safe_site(const struct search *search)
{
	struct site *newest = search->world->newest;

	if (newest && is_near(search, newest) && is_safe(search, newest, NULL))
		return newest;
	EACH (site, &search->world->sites) {
		if (is_near(search, site) && is_safe(search, site, NULL))
			return site;
	}
	return NULL;
}

static bool
has_safe_domain(const struct search *search)
{
	EACH (balance, &search->balances) {
		bool *domains = new_flags(search, balance->topology->domains);

		EACH (site, &search->world->sites) {
			if (is_near(search, site) && is_safe(search, site, balance))
				domains[balance->topology->of_site[site->index]] = true;
		}
		if (balance_admits_one_of(balance, domains))
			return true;
	}
	return false;
}

/*
 * Whether the leader, or one that it follows in turn, may be unable to go first: this pod may have spent its
 * budget, or it founds a group that a later wave keeps at home.
 */
static bool
may_lag(const struct world *world, const struct trip *trip, const struct trip *leader)
{
	const struct budget *budget = pod_budget(world->context, trip->pod);

	for (; leader && leader->moving; leader = leader->leader) {
		if ((leader->founds && world->waves) || (budget && !trip_precedes(leader, trip) &&
		                                         pod_budget(world->context, leader->pod) == budget))
			return true;
	}
	return false;
}

/* A pod that is sure to have a node, and near which there is room on any that it may get. */
static const struct trip *
find_leader(const struct search *search)
{
	struct world *world = search->world;
	const struct placement *placement = &search->trip->pod->placement;

	if (!search->trip->companions.len)
		return NULL;

	/* Under several terms, only its own node is sure to be near by all. */
	const struct topology *topology = world_topology(
		world, placement->affinity.len == 1 ? placement->affinity.at->topology_key : NULL);
	bool *safe = new_flags(search, topology->domains);

	EACH (site, &world->sites) {
		if (topology->of_site[site->index] >= 0 && is_safe(search, site, NULL))
			safe[topology->of_site[site->index]] = true;
	}
	EACH (tie, &search->trip->companions) {
		struct trip *leader = tie->other->trip;
		bool follows =
			tie->sure && leader && !leader->homeless && !leader->gone &&
			(leader->moving ? leader->pod_forecast.outcome == POD_MOVES : leader->displaced);

		for (size_t i = 0; follows && i < world->sites.len; i++)
			follows = !trip_may_be_on(world, leader, &world->sites.at[i]) ||
			          (topology->of_site[i] >= 0 && safe[topology->of_site[i]]);
		if (follows && !may_lag(world, search->trip, leader))
			return leader;
	}
	return NULL;
}

static bool
is_safe_at_home(const struct search *search)
{
	for (size_t i = 0; search->home && i < search->world->sites.len; i++) {
		if (search->home[i] && is_safe(search, &search->world->sites.at[i], NULL))
			return true;
	}
	return false;
}

/* A rival can shut its old domain and its new one at once, and a later wave does not wait that out. */
static bool
is_haunted(const struct search *search, const struct site *site)
{
	const struct world *world = search->world;

	for (size_t i = 0; world->waves && i < search->trip->rivals.len; i++) {
		const struct tie *tie = &search->trip->rivals.at[i];
		int domain = tie->topology->of_site[site->index];

		if (tie->other->trip && trip_overlaps(tie->other->trip) && domain >= 0 &&
		    domain == tie->topology->of_site[world->leaving->index])
			return true;
	}
	return false;
}

static void
conclude_by_count(const struct search *search)
{
	struct world *world = search->world;
	struct trip *trip = search->trip;
	bool *firm = new_flags(search, world->sites.len);
	const struct site *possible = NULL;
	size_t firm_count = 0;

	EACH (site, &world->sites) {
		firm[site->index] =
			is_near(search, site) && is_firm(search, site, NULL) && !is_haunted(search, site);
		firm_count += firm[site->index];
		if (trip_bar(world, trip, site) == BAR_NONE)
			possible = site;
	}
	trip->firm = firm;
	if (!possible)
		explain_homeless(world, trip);
	else if (firm_count &&
	         (crowd_leaves_one_of(world, trip, firm, false) || siege_leaves_one_of(world, trip, firm)))
		trip_conclude(world, trip, POD_MOVES, NULL, "a node has room for it, wherever the others go");
	else
		explain_doubt(world, trip, possible);
}

void
place(struct world *world, struct trip *trip)
{
	struct search search = { world, trip };
	const struct placement *placement = &trip->pod->placement;

	if (placement->affinity.len)
		weigh_affinity(&search);
	for (size_t i = 0; i < placement->spreads.len; i++)
		weigh_spread(&search, i);
	if (trip->rivals.len)
		weigh_rivals(&search);

	const struct site *site = find_safe_site(&search);

	trip->leader = site ? NULL : find_leader(&search);
	if (site)
		trip_conclude(world, trip, POD_MOVES, NULL, "%s has room for it", site->node->meta.name);
	else if (trip->leader)
		trip_conclude(world, trip, POD_MOVES, NULL, "it follows %s", trip->leader->pod->fact.key);
	else if (has_safe_domain(&search))
		trip_conclude(world, trip, POD_MOVES, NULL,
		              "its topology spread leaves a node with room for it");
	else
		conclude_by_count(&search);
	trip->can_go_ahead = trip->pod_forecast.outcome == POD_UNKNOWN && is_safe_at_home(&search);
}
