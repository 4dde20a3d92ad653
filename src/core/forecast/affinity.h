/* Affinity, anti-affinity, host ports and topology spread each make a pod's node depend on other pods. */
#pragma once

#include "core/forecast/placement.h"

/* A signature is a Bloom filter of labels, so that one AND rules out nearly every pod of a large cluster. */
uint64_t selector_signature(const struct selector *selector);
uint64_t model_pod_sign(struct model_pod *model_pod);

/* Returns false if a selector with this signature cannot match the pod. */
static inline bool
model_pod_may_match(struct model_pod *model_pod, uint64_t signature)
{
	return ((model_pod->signature ? model_pod->signature : model_pod_sign(model_pod)) & signature) ==
	       signature;
}

/* Finds the pod's conflicts, its affinity targets and the pods that its spread constraints count, once. */
void affinity_find_matches(struct cluster_model *model, struct pod_placement *placement);
/* Whether all of the pod's affinity terms select the pod itself. */
bool affinity_selects_self(const struct pod_placement *placement);
/* Whether a spread constraint of `owner` counts `pod`. */
bool spread_selects(const struct spread *spread, const struct pod *owner, const struct pod *pod);

/* Returns the node that the other pod is certainly on, or NULL. A match that is not sure has no such node. */
struct model_node *match_node(const struct cluster_model *model, const struct pod_match *match);
bool match_may_be_on(struct cluster_model *model, const struct pod_match *match, struct model_node *node);
/* Sets the flag of each domain that the other pod is in or may come to. Returns whether there is any. */
bool match_mark_domains(struct cluster_model *model, const struct pod_match *match,
                        const struct topology *topology, bool *domains);
