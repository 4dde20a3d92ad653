/* The other pods that bear on where one may run. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

/* Signatures are Bloom filters of labels, so that one AND rules out nearly every pod of a large cluster. */
#define SIGNED (UINT64_C(1) << 63)

static uint64_t
label_bits(const char *key, const char *value)
{
	uint64_t hash = str_hash(str_hash(0, key), value);

	return UINT64_C(1) << hash % 63 | UINT64_C(1) << (hash >> 24) % 63 | UINT64_C(1) << (hash >> 40) % 63;
}

uint64_t
selector_signature(const struct selector *selector)
{
	uint64_t bits = 0;

	EACH (requirement, selector) {
		if (requirement->match == MATCH_IN && requirement->values.len == 1)
			bits |= label_bits(requirement->key, requirement->values.at[0]);
	}
	return bits;
}

uint64_t
tenant_sign(struct tenant *tenant)
{
	tenant->signature = SIGNED;
	EACH (label, &tenant->pod->meta.labels)
		tenant->signature |= label_bits(label->key, label->value);
	return tenant->signature;
}

/* Of a namespace's labels, only the one that repeats its name is known. */
static enum answer
space_matches(const struct pod_term *term, const struct pod *owner, const char *space)
{
	struct pair name = { "kubernetes.io/metadata.name", space };

	if (names_has(&term->spaces, space))
		return ANSWER_YES;
	if (!term->space_selector.given)
		return !term->spaces.len && str_eq(owner->meta.space, space) ? ANSWER_YES : ANSWER_NO;
	EACH (requirement, &term->space_selector) {
		if (!str_eq(requirement->key, name.key))
			return ANSWER_UNKNOWN;
	}
	return selector_matches(&term->space_selector, &(struct pairs){ &name, 1 }) ? ANSWER_YES : ANSWER_NO;
}

static enum answer
term_matches(const struct pod_term *term, const struct pod *owner, const struct pod *pod)
{
	enum answer answer = pod_is_finished(pod) ? ANSWER_NO : space_matches(term, owner, pod->meta.space);

	return answer != ANSWER_NO && selector_matches(&term->pods, &pod->meta.labels) ? answer : ANSWER_NO;
}

/* The scheduler counts a pod towards an affinity only if it matches every term. */
static enum answer
affinity_matches(const struct pod *owner, const struct pod *pod)
{
	enum answer all = ANSWER_YES;

	EACH (term, &owner->placement.affinity) {
		enum answer answer = term_matches(term, owner, pod);

		if (answer == ANSWER_NO)
			return ANSWER_NO;
		all = answer == ANSWER_UNKNOWN ? answer : all;
	}
	return all;
}

bool
trip_seeks_itself(const struct trip *trip)
{
	return affinity_matches(trip->pod, trip->pod) != ANSWER_NO;
}

static void
add_tie(struct world *world, struct trip *trip, struct ties *ties, struct tenant *other, const char *key,
        enum answer answer)
{
	if (answer != ANSWER_NO && other != trip->tenant)
		*list_add(&world->pool, ties) =
			(struct tie){ other, world_topology(world, key),
			              answer == ANSWER_YES && !other->pod->meta.deleting };
}

static bool
ports_clash(const struct pod *a, const struct pod *b)
{
	EACH (one, &a->placement.host_ports) {
		EACH (other, &b->placement.host_ports) {
			const char *ip = str_or(one->ip, "0.0.0.0"), *other_ip = str_or(other->ip, "0.0.0.0");

			if (one->port == other->port && str_eq(one->protocol, other->protocol) &&
			    (str_eq(ip, other_ip) || str_eq(ip, "0.0.0.0") || str_eq(other_ip, "0.0.0.0")))
				return true;
		}
	}
	return false;
}

/* Two replicas each shun the other, and would otherwise count as two rivals. */
static bool
shuns(const struct pod *pod, const struct pod *other, const char *key)
{
	EACH (term, &pod->placement.anti_affinity) {
		if (str_eq(term->topology_key, key) && term_matches(term, pod, other) == ANSWER_YES)
			return true;
	}
	return false;
}

static void
find_rivals(struct world *world, struct trip *trip)
{
	const struct pod *pod = trip->pod;

	EACH (term, &pod->placement.anti_affinity) {
		uint64_t signature = selector_signature(&term->pods);

		EACH (other, &world->tenants) {
			if (tenant_may_match(other, signature))
				add_tie(world, trip, &trip->rivals, other, term->topology_key,
				        term_matches(term, pod, other->pod));
		}
	}
	EACH (grudge, &world->grudges) {
		const char *key = grudge->term->topology_key;

		if (tenant_may_match(trip->tenant, grudge->signature) &&
		    !shuns(pod, grudge->tenant->pod, key))
			add_tie(world, trip, &trip->rivals, grudge->tenant, key,
			        term_matches(grudge->term, grudge->tenant->pod, pod));
	}
	for (size_t i = 0; pod->placement.host_ports.len && i < world->listeners.len; i++) {
		if (ports_clash(pod, world->listeners.at[i]->pod))
			add_tie(world, trip, &trip->rivals, world->listeners.at[i], NULL, ANSWER_YES);
	}
}

bool
spread_counts(const struct spread *spread, const struct pod *owner, const struct pod *pod)
{
	bool selects = spread->pods.len;

	if (!str_eq(owner->meta.space, pod->meta.space) ||
	    !selector_matches(&spread->pods, &pod->meta.labels))
		return false;
	EACH (key, &spread->match_label_keys) {
		const char *value = pairs_get(&owner->meta.labels, *key);

		if (value && !str_eq(value, pairs_get(&pod->meta.labels, *key)))
			return false;
		selects |= value != NULL;
	}
	/* Here alone, an empty selector counts no other pod. */
	return selects || pod == owner;
}

void
trip_tie(struct world *world, struct trip *trip)
{
	const struct placement *placement = &trip->pod->placement;

	if (trip->tied)
		return;
	trip->tied = true;
	find_rivals(world, trip);
	if (placement->affinity.len) {
		uint64_t signature = selector_signature(&placement->affinity.at[0].pods);

		EACH (other, &world->tenants) {
			if (tenant_may_match(other, signature))
				add_tie(world, trip, &trip->companions, other, NULL,
				        affinity_matches(trip->pod, other->pod));
		}
	}
	trip->peers = pool_alloc(&world->pool, placement->spreads.len * sizeof(*trip->peers));
	EACH (spread, &placement->spreads) {
		uint64_t signature = selector_signature(&spread->pods);

		EACH (other, &world->tenants) {
			if (tenant_may_match(other, signature) && !pod_is_finished(other->pod) &&
			    spread_counts(spread, trip->pod, other->pod))
				add_tie(world, trip, &trip->peers[spread - placement->spreads.at], other,
				        spread->topology_key, ANSWER_YES);
		}
	}
}

struct site *
tie_site(const struct world *world, const struct tie *tie)
{
	struct site *site = tie->sure ? tenant_site(world, tie->other) : NULL;

	return site && site->present ? site : NULL;
}

bool
tie_may_be_on(struct world *world, const struct tie *tie, struct site *site)
{
	struct trip *trip = tie->other->trip;

	if (!site->present || (trip && trip->gone && !trip->moving))
		return false;
	if (!trip || !(trip->displaced || trip->moving))
		return tenant_site(world, tie->other) == site;
	if (site == world->leaving && trip_may_be_home(trip))
		return true;
	return !(trip->resident && trip->set_back) && trip_may_be_on(world, trip, site);
}

bool
tie_mark(struct world *world, const struct tie *tie, const struct topology *topology, bool *domains)
{
	const struct site *held = tenant_site(world, tie->other);
	size_t first = held ? held->index : 0, end = held ? first + 1 : world->sites.len;
	bool any = false;

	for (size_t i = first; i < end; i++) {
		if (topology->of_site[i] >= 0 && tie_may_be_on(world, tie, &world->sites.at[i]))
			any = domains[topology->of_site[i]] = true;
	}
	return any;
}
