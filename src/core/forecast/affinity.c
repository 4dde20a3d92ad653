#include "core/forecast/affinity.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"

/* This bit marks a signature as computed, even for a pod without labels. */
#define COMPUTED (UINT64_C(1) << 63)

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
model_pod_sign(struct model_pod *model_pod)
{
	model_pod->signature = COMPUTED;
	EACH (label, &model_pod->pod->meta.labels)
		model_pod->signature |= label_bits(label->key, label->value);
	return model_pod->signature;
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

	EACH (term, &owner->scheduling.affinity) {
		enum answer answer = term_matches(term, owner, pod);

		if (answer == ANSWER_NO)
			return ANSWER_NO;
		all = answer == ANSWER_UNKNOWN ? answer : all;
	}
	return all;
}

bool
affinity_selects_self(const struct pod_placement *placement)
{
	return affinity_matches(placement->pod, placement->pod) != ANSWER_NO;
}

static void
add_match(struct cluster_model *model, struct pod_placement *placement, struct pod_matches *matches,
          struct model_pod *other, const char *key, enum answer answer)
{
	if (answer != ANSWER_NO && other != placement->model_pod)
		*list_add(&model->pool, matches) =
			(struct pod_match){ other, model_topology(model, key),
			                    answer == ANSWER_YES && !other->pod->meta.deleting };
}

static bool
ports_clash(const struct pod *a, const struct pod *b)
{
	EACH (one, &a->scheduling.host_ports) {
		EACH (other, &b->scheduling.host_ports) {
			const char *ip = str_or(one->ip, "0.0.0.0"), *other_ip = str_or(other->ip, "0.0.0.0");

			if (one->port == other->port && str_eq(one->protocol, other->protocol) &&
			    (str_eq(ip, other_ip) || str_eq(ip, "0.0.0.0") || str_eq(other_ip, "0.0.0.0")))
				return true;
		}
	}
	return false;
}

/* Two replicas each have anti-affinity for the other, which would otherwise count as two conflicts. */
static bool
has_anti_affinity(const struct pod *pod, const struct pod *other, const char *key)
{
	EACH (term, &pod->scheduling.anti_affinity) {
		if (str_eq(term->topology_key, key) && term_matches(term, pod, other) == ANSWER_YES)
			return true;
	}
	return false;
}

static void
find_conflicts(struct cluster_model *model, struct pod_placement *placement)
{
	const struct pod *pod = placement->pod;

	EACH (term, &pod->scheduling.anti_affinity) {
		uint64_t signature = selector_signature(&term->pods);

		EACH (other, &model->pods) {
			if (model_pod_may_match(other, signature))
				add_match(model, placement, &placement->conflicts, other, term->topology_key,
				          term_matches(term, pod, other->pod));
		}
	}
	EACH (anti_affinity, &model->anti_affinity_terms) {
		const char *key = anti_affinity->term->topology_key;

		if (model_pod_may_match(placement->model_pod, anti_affinity->signature) &&
		    !has_anti_affinity(pod, anti_affinity->model_pod->pod, key))
			add_match(model, placement, &placement->conflicts, anti_affinity->model_pod, key,
			          term_matches(anti_affinity->term, anti_affinity->model_pod->pod, pod));
	}
	for (size_t i = 0; pod->scheduling.host_ports.len && i < model->host_port_pods.len; i++) {
		if (ports_clash(pod, model->host_port_pods.at[i]->pod))
			add_match(model, placement, &placement->conflicts, model->host_port_pods.at[i], NULL,
			          ANSWER_YES);
	}
}

bool
spread_selects(const struct spread *spread, const struct pod *owner, const struct pod *pod)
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
	/* In a spread constraint, unlike elsewhere, an empty selector matches no other pod. */
	return selects || pod == owner;
}

void
affinity_find_matches(struct cluster_model *model, struct pod_placement *placement)
{
	const struct scheduling *rules = &placement->pod->scheduling;

	if (placement->matched)
		return;
	placement->matched = true;
	find_conflicts(model, placement);
	if (rules->affinity.len) {
		uint64_t signature = selector_signature(&rules->affinity.at[0].pods);

		EACH (other, &model->pods) {
			if (model_pod_may_match(other, signature))
				add_match(model, placement, &placement->affinity_targets, other, NULL,
				          affinity_matches(placement->pod, other->pod));
		}
	}
	placement->spread_pods =
		pool_alloc(&model->pool, rules->spreads.len * sizeof(*placement->spread_pods));
	EACH (spread, &rules->spreads) {
		uint64_t signature = selector_signature(&spread->pods);

		EACH (other, &model->pods) {
			if (model_pod_may_match(other, signature) && !pod_is_finished(other->pod) &&
			    spread_selects(spread, placement->pod, other->pod))
				add_match(model, placement,
				          &placement->spread_pods[spread - rules->spreads.at], other,
				          spread->topology_key, ANSWER_YES);
		}
	}
}

struct model_node *
match_node(const struct cluster_model *model, const struct pod_match *match)
{
	struct model_node *node = match->sure ? model_pod_node(model, match->other) : NULL;

	return node && node->present ? node : NULL;
}

bool
match_may_be_on(struct cluster_model *model, const struct pod_match *match, struct model_node *node)
{
	struct pod_placement *placement = match->other->placement;

	if (!node->present || (placement && placement->gone && !placement->moving))
		return false;
	if (!placement || !(placement->displaced || placement->moving))
		return model_pod_node(model, match->other) == node;
	if (node == model->draining && placement_may_be_on_draining(placement))
		return true;
	return !(placement->evicted && placement->wave_from_last) &&
	       placement_may_be_on(model, placement, node);
}

bool
match_mark_domains(struct cluster_model *model, const struct pod_match *match,
                   const struct topology *topology, bool *domains)
{
	const struct model_node *held = model_pod_node(model, match->other);
	size_t first = held ? held->index : 0, end = held ? first + 1 : model->nodes.len;
	bool any = false;

	for (size_t i = first; i < end; i++) {
		if (topology->of_node[i] >= 0 && match_may_be_on(model, match, &model->nodes.at[i]))
			any = domains[topology->of_node[i]] = true;
	}
	return any;
}
