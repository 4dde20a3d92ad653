/* Why a pod has no node, or may have none, and what would give it one. */
#include "base/str.h"
#include "base/text.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

#define SAY(world, ...) pool_printf(&(world)->scratch, __VA_ARGS__)

void
trip_conclude(const struct world *world, struct trip *trip, enum pod_outcome outcome, const char *fix,
              const char *format, ...)
{
	struct pool *pool = world->context->pool;
	va_list args;

	va_start(args, format);
	trip->pod_forecast.reason = text_clean(pool_vprintf(pool, format, args));
	va_end(args);
	trip->pod_forecast.outcome = outcome;
	trip->pod_forecast.opening = NULL;
	trip->pod_forecast.for_now = trip->pod_forecast.presumed = false;
	trip->pod_forecast.fix = fix ? text_cleaned(pool, fix) : NULL;
}

const char *
resource_name(struct world *world, size_t resource)
{
	const struct resource_kind *kind = &world->resources[resource];

	return kind->of_driver             ? SAY(world, "%s attachments", kind->name)
	       : resource != RESOURCE_PODS ? kind->name
	                                   : "pod slots";
}

const char *
resource_amount(struct world *world, size_t resource, int64_t amount)
{
	const char *name = world->resources[resource].name;

	if (str_eq(name, "memory") || str_eq(name, "ephemeral-storage") || str_starts(name, "hugepages-"))
		return SAY(world, "%s", units_bytes(amount).text);
	return SAY(world, "%lld%s", (long long)amount, str_eq(name, "cpu") ? "m" : "");
}

struct miss {
	const char *cause, *fix;
};

static struct miss
miss_volume(struct world *world, struct trip *trip, struct site *site)
{
	const struct volume *const *volume = trip->volumes.at;

	while (volume_reaches(*volume, site))
		volume++;
	if ((*volume)->local)
		return (struct miss){ SAY(world, "volume %s is local, and its data ends with %s",
			                  (*volume)->meta.name, world->leaving->node->meta.name),
			              SAY(world, "move the data of claim %s, or delete the claim",
			                  str_or((*volume)->claim, (*volume)->meta.name)) };
	return (struct miss){ SAY(world, "volume %s cannot be reached from another node",
		                  (*volume)->meta.name),
		              "add a node in the volume's topology" };
}

/* A label that the pod asks for and that the old node has, but this one lacks; or NULL. */
static const char *
missing_label(struct world *world, const struct placement *placement, const struct node *node)
{
	EACH (label, &world->leaving->node->meta.labels) {
		bool asked = pairs_get(&placement->node_selector, label->key);

		EACH (term, &placement->node_terms) {
			EACH (requirement, term)
				asked |= str_eq(requirement->key, label->key);
		}
		if (asked && !str_eq(pairs_get(&node->meta.labels, label->key), label->value))
			return SAY(world, "%s=%s", label->key, label->value);
	}
	return NULL;
}

static struct miss
miss_selector(struct world *world, struct trip *trip, struct site *site)
{
	const char *label = missing_label(world, &trip->pod->placement, site->node);
	const char *name = site->node->meta.name;

	if (!label || str_starts(label, "kubernetes.io/hostname="))
		return (struct miss){ SAY(world, "its node selector or affinity%s%s matches no other node",
			                  label ? " for " : "", str_or(label, "")),
			              "let it run on other nodes" };
	if (!site->future)
		return (struct miss){ SAY(world, "it needs the label %s, and no other node matches", label),
			              "label another node" };
	return (struct miss){ SAY(world, "it needs the label %s, which %s will lack", label, name),
		              SAY(world, "state the label under new.labels of %s", name) };
}

static const struct taint *
untolerated(const struct trip *trip, const struct taint *taints, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!placement_tolerates(&trip->pod->placement, &taints[i]))
			return &taints[i];
	}
	return NULL;
}

static struct miss
miss_taint(struct world *world, struct trip *trip, struct site *site)
{
	const struct taint *taint = untolerated(trip, site->taints.at, site->taints.len);

	return (struct miss){ SAY(world, "it does not tolerate the taint %s on %s", taint ? taint->key : "",
		                  site->node->meta.name),
		              "add a node that it may use, or a toleration" };
}

static struct miss
miss_room(struct world *world, struct trip *trip, struct site *site)
{
	size_t r = (size_t)MAX(trip_lacks(world, trip, site), 0);
	int64_t spare = MAX(site_limit(world, site, r) - site_stock(world, site)->settled.of[r], 0);

	return (struct miss){ SAY(world, "no node has enough %s: it needs %s, and %s has %s free",
		                  resource_name(world, r), resource_amount(world, r, trip->need.of[r]),
		                  site->node->meta.name, resource_amount(world, r, spare)),
		              "add capacity, or lower its requests" };
}

static struct miss
miss_rival(struct world *world, struct trip *trip, struct site *site)
{
	const char *name = site->node->meta.name;

	EACH (tie, &trip->rivals) {
		const struct site *held = tie_site(world, tie);
		const int *of_site = tie->topology->of_site;

		if (!held || of_site[site->index] < 0 || of_site[held->index] != of_site[site->index])
			continue;
		if (!tie->topology->key)
			return (struct miss){ SAY(world, "its host port is taken on %s by %s", name,
				                  tie->other->pod->fact.key),
				              "add a node, or scale it down" };
		return (struct miss){ SAY(world, "anti-affinity with %s keeps it off %s",
			                  tie->other->pod->fact.key, name),
			              "add a node, or make the anti-affinity preferred" };
	}
	return (struct miss){ "anti-affinity leaves it no node" };
}

static struct miss
miss_affinity(struct world *world, struct trip *trip, struct site *site)
{
	return (struct miss){ "no other node will have a pod that its pod affinity needs",
		              "run such a pod elsewhere, or make the affinity preferred" };
}

static struct miss
miss_spread(struct world *world, struct trip *trip, struct site *site)
{
	return (struct miss){
		SAY(world, "its topology spread would be too skewed on %s", site->node->meta.name),
		"raise maxSkew, or set nodeTaintsPolicy: Honor so that a cordoned node is not counted"
	};
}

/* A cordoned node that would take it, one that is cordoned already first; or NULL. */
static const struct site *
find_opening(struct world *world, struct trip *trip)
{
	const struct site *found = NULL;

	EACH (site, &world->sites) {
		if (site->emptied || site->doubtful || trip_bar(world, trip, site) != BAR_CORDON)
			continue;
		if (site->node->cordoned)
			return site;
		found = !found || site->shut_by_window ? site : found;
	}
	return found;
}

/* Opening a node that would take it is the nearest fix of all. */
static void
conclude_homeless(struct world *world, struct trip *trip, struct miss miss)
{
	const struct site *opening = find_opening(world, trip);
	struct site *awaited = world->awaited, *newest = world->newest;

	if (awaited && trip_bar(world, trip, awaited) == BAR_ABSENT) {
		miss.cause = SAY(world, "it stays Pending until the new %s has joined: %s",
		                 awaited->node->meta.name, miss.cause);
		miss.fix = "add capacity first, or waive drain-forecast to accept the outage";
	}
	if (opening)
		miss.fix = opening->shut_by_window ? "set drain.others to avoid"
		                                   : SAY(world, "uncordon %s", opening->node->meta.name);
	trip_conclude(world, trip, POD_UNSCHEDULABLE, miss.fix, "%s", miss.cause);
	if (opening && opening->node->cordoned)
		trip->pod_forecast.opening = opening->node->meta.name;
	trip->pod_forecast.presumed = newest && newest->future && trip_bar(world, trip, newest) != BAR_VOLUME;
}

static struct miss
nearest_miss(struct world *world, struct trip *trip)
{
	static struct miss (*const explainers[BAR_CORDON])(struct world *, struct trip *, struct site *) = {
		[BAR_VOLUME] = miss_volume, [BAR_SELECTOR] = miss_selector, [BAR_TAINT] = miss_taint,
		[BAR_ROOM] = miss_room,     [BAR_RIVAL] = miss_rival,       [BAR_AFFINITY] = miss_affinity,
		[BAR_SPREAD] = miss_spread,
	};
	struct site *nearest = NULL;
	enum bar bar = BAR_UNASKED;
	int labels = 0;

	EACH (site, &world->sites) {
		enum bar own = trip_bar(world, trip, site);
		int met = 0;

		EACH (label, &trip->pod->placement.node_selector)
			met += str_eq(pairs_get(&site->node->meta.labels, label->key), label->value);
		if (site->present && !site->emptied &&
		    (own > bar ||
		     (own == bar && (met > labels || (met == labels && site == world->newest))))) {
			nearest = site;
			labels = met;
			bar = own;
		}
	}
	if (bar == BAR_UNASKED)
		return (struct miss){ "there is no other node",
			              "add a node first, or waive drain-forecast to accept the outage" };
	if (bar >= BAR_CORDON)
		return (struct miss){ "only a cordoned node could take it" };
	return explainers[bar](world, trip, nearest);
}

void
explain_homeless(struct world *world, struct trip *trip)
{
	conclude_homeless(world, trip, nearest_miss(world, trip));
}

void
explain_surplus(struct world *world, struct trip *trip, const char *shortage)
{
	conclude_homeless(world, trip, (struct miss){ shortage, "add capacity" });
}

void
explain_doubt(struct world *world, struct trip *trip, const struct site *site)
{
	const struct taint *taint = untolerated(trip, site->likely_taints.at, site->likely_taints.len);
	const char *name = site->node->meta.name;

	if (taint)
		trip_conclude(world, trip, POD_UNKNOWN, NULL, "it fits on %s only if that has no taint %s",
		              name, taint->key);
	else if (site->doubtful)
		trip_conclude(world, trip, POD_UNKNOWN, NULL, "it may fit on %s, %s", name,
		              site->node->allocatable.len ? "which is not Ready" : "whose size is not known");
	else
		trip_conclude(world, trip, POD_UNKNOWN,
		              trip->pod->placement.affinity.len ? NULL : "add capacity",
		              "whether it fits, on %s for one, depends on where the other pods go", name);
}
