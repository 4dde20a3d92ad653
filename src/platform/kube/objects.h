/* The decoders of single objects share this header. */
#pragma once

#include <jansson.h>

#include "base/str.h"
#include "core/facts/facts.h"
#include "platform/kube/objects.pb-c.h"

/* An absent message reads as an empty one, until the end of the enclosing block. */
#define OR_EMPTY(message) ((message) ? (message) : &(__typeof__(*(message))){ 0 })
/* Declares `item` as each element in turn of a message's repeated `field`. */
#define EACH_OF(item, message, field)                                                                        \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                         \
		for (__typeof__(*(message)->field) item;                                                     \
		     item##_index < (message)->n_##field && (item = (message)->field[item##_index]);         \
		     item##_index++)

/* Returns a copy, or a constant for the words that every pod repeats. Empty text gives NULL. */
const char *object_text(struct pool *pool, const char *text);
int64_t object_time(const Time *time);
struct names object_names(struct pool *pool, char *const *texts, size_t count);
struct pairs object_pairs(struct pool *pool, Label *const *labels, size_t count);
struct selector object_selector(struct pool *pool, const Selector *from);
struct terms object_node_terms(struct pool *pool, const NodeAffinity *affinity);
/* This also sets the fact's key and owner. */
struct meta object_meta(struct fact *fact, const Meta *from);
/* Returns the manager that set a field, or NULL. `field` is spelt as in managedFields. Nothing is copied. */
const char *object_manager(const Meta *meta, const char *field);
/* Returns 0 where the amount is not a quantity. */
int64_t object_milli(const Amount *amount);
void object_scheduling(struct pool *pool, struct scheduling *scheduling, const PodSpec *spec,
                       const PodStatus *status);
/* The pod must have its status already. */
void object_pod_times(struct pod *pod, const PodSpec *spec, const PodStatus *status);
/* The pod must have its metadata already. */
void object_pod_volumes(struct pod *pod, const PodSpec *spec);

/* Each reader takes the message of its name and returns a new fact. */
typedef void *object_reader(const void *message);
object_reader object_pod, object_node, object_deployment, object_replica_set, object_stateful_set,
	object_daemon_set, object_budget, object_csi_node, object_attachment, object_claim, object_volume,
	object_event, object_job, object_service, object_endpoint_slice, object_network_policy,
	object_validating_webhooks, object_mutating_webhooks;
/* Removes from `object` what is not worth keeping, or not safe to. */
struct resource *object_resource(json_t *object, bool secret);
