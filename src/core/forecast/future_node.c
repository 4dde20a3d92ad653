#include "core/forecast/future_node.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/facts/labels.h"

#define ROLE_LABEL "node-role.kubernetes.io/"

enum {
	DEFAULT_MOST_PODS = 110,
	/* Of a machine's memory, firmware and the kernel keep some from the kubelet. */
	VISIBLE_PERCENT = 95,
	SAME_SIZE_PERCENT = 90,
};

static void
set_amount(struct pool *pool, struct amounts *amounts, const char *name, int64_t milli)
{
	EACH (amount, amounts) {
		if (str_eq(amount->name, name)) {
			amount->milli = milli;
			return;
		}
	}
	*list_add(pool, amounts) = (struct amount){ name, milli };
}

/* Returns what the old node's kubelet reserves. The new kubelet is assumed to reserve as much. */
static int64_t
reserved(const struct node *old, const char *name)
{
	return old ? MAX(amounts_get(&old->capacity, name) - amounts_get(&old->allocatable, name), 0) : 0;
}

static struct amounts
allocatable_of(struct pool *pool, const struct machine_spec *spec, const struct node *old)
{
	struct amounts amounts = { 0 };
	int64_t percent = spec->memory_bytes * 10,
		old_memory = old ? amounts_get(&old->capacity, "memory") : 0;

	for (size_t i = 0; old && i < old->allocatable.len; i++)
		*list_add(pool, &amounts) = old->allocatable.at[i];
	if (spec->cpus)
		set_amount(pool, &amounts, "cpu", MAX((int64_t)spec->cpus * 1000 - reserved(old, "cpu"), 0));
	if (percent && (old_memory < percent * SAME_SIZE_PERCENT || old_memory > percent * 100))
		set_amount(pool, &amounts, "memory",
		           MAX(percent * VISIBLE_PERCENT - reserved(old, "memory"), 0));
	EACH (stated, &spec->allocatable)
		set_amount(pool, &amounts, stated->name, stated->milli);
	if (amounts_get(&amounts, "cpu") < 0 || amounts_get(&amounts, "memory") < 0)
		return (struct amounts){ 0 };
	if (amounts_get(&amounts, "pods") < 0)
		set_amount(pool, &amounts, "pods", (int64_t)DEFAULT_MOST_PODS * 1000);
	return amounts;
}

static struct names
registered(struct pool *pool, const struct context *context, distro_list_fn *list)
{
	return list ? list(pool, context->window, context->successor->target.spec) : (struct names){ 0 };
}

/* Ends the text at the mark, and returns what followed it. */
static const char *
cut(char *text, char mark)
{
	char *at = strchr(text, mark);

	if (!at)
		return "";
	*at = '\0';
	return at + 1;
}

static bool
copies_labels(const struct replacement *replacement)
{
	EACH (step, &replacement->steps) {
		if (action_does(step->action, DOES_COPY_LABELS))
			return true;
	}
	return false;
}

/*
 * The labels that describe the machine are assumed to be the old node's. Labels that someone added to the
 * old node come only if the runbook copies them.
 */
static void
add_labels(struct pool *pool, struct node *object, const struct context *context, const struct node *old)
{
	struct pairs *labels = &object->meta.labels;
	struct names configured = registered(pool, context, context->distro->join_labels);
	unsigned roles = context->successor->target.roles;

	for (size_t i = 0; old && i < old->meta.labels.len; i++) {
		const struct pair *label = &old->meta.labels.at[i];

		if (label_is_portable(label->key) ? copies_labels(context->replacement)
		                                  : !str_starts(label->key, ROLE_LABEL))
			pairs_add(pool, labels, label->key,
			          str_eq(label->value, old->meta.name) ? object->meta.name : label->value);
	}
	pairs_set(pool, labels, "kubernetes.io/hostname", object->meta.name);
	pairs_set(pool, labels, "kubernetes.io/os", "linux");
	for (unsigned role = ROLE_ETCD; role <= ROLE_CONTROL_PLANE; role++) {
		const char *key = role == ROLE_ETCD ? ROLE_LABEL "etcd" : ROLE_LABEL "control-plane";
		const char *value = old ? pairs_get(&old->meta.labels, key) : NULL;

		if (roles & role)
			pairs_set(pool, labels, key, value ? value : "true");
	}
	EACH (item, &configured) {
		char *key = pool_str(pool, *item);
		const char *value = cut(key, '=');

		pairs_set(pool, labels, key, value);
	}
	EACH (label, &context->successor->target.spec->labels)
		pairs_set(pool, labels, label->key, label->value);
}

static void
add_taints(struct pool *pool, struct node *object, const struct context *context, const struct node *old)
{
	struct names configured = registered(pool, context, context->distro->join_taints);

	EACH (taint, &context->successor->target.spec->taints)
		*list_add(pool, &object->taints) = *taint;
	EACH (item, &configured) {
		char *key = pool_str(pool, *item);
		const char *effect = cut(key, ':'), *value = cut(key, '=');

		*list_add(pool, &object->taints) = (struct taint){ key, value, effect };
	}
	for (size_t i = 0; old && copies_labels(context->replacement) && i < old->taints.len; i++) {
		if (taint_is_portable(old->taints.at[i].key))
			*list_add(pool, &object->taints) = old->taints.at[i];
	}
}

static void
add_daemonset_pod(struct cluster_model *model, struct model_node *node, const struct workload *set)
{
	struct facts pods = feed_owned_by(context_feed(model->context, SOURCE_PODS), set->meta.uid);
	struct pod *pod;

	if (!scheduling_selects(&set->scheduling, node->object))
		return;
	EACH (taint, &node->taints) {
		if (!scheduling_tolerates(&set->scheduling, taint))
			return;
	}
	pod = pool_alloc(&model->pool, sizeof(*pod));
	/* An existing pod of the DaemonSet has the labels, and whatever requests admission added. */
	*pod = pods.len ? *(const struct pod *)pods.at[0]
	                : (struct pod){ .meta = set->meta, .scheduling = set->scheduling };
	pod->fact.key = set->fact.key;
	pod->meta.owner_kind = "DaemonSet";
	pod->meta.owner_name = set->meta.name;
	pod->meta.deleting = false;
	pod->phase = PHASE_RUNNING;
	*list_add(&model->pool, &node->initial_pods) = pod;
}

static const char *
describe(const struct context *context, const struct node *object, const struct node *old)
{
	const struct machine_spec *spec = context->successor->target.spec;
	int64_t cpu = amounts_get(&object->allocatable, "cpu"),
		memory = amounts_get(&object->allocatable, "memory");
	bool stated = spec->cpus || spec->memory_bytes || spec->allocatable.len;

	if (!object->allocatable.len)
		return pool_printf(context->pool, "%s is of unknown size: state its cpus and memory",
		                   spec->name);
	return pool_printf(context->pool, "%s will offer %g CPUs and %s, as %s%s", spec->name,
	                   (double)cpu / 1000, units_bytes(memory / 1000).text,
	                   stated || !old ? "the window" : old->meta.name, stated ? " states" : " does");
}

struct model_node *
future_node_add(struct cluster_model *model, const struct context *context, const char **assumed)
{
	const struct node *old = context->old ? context->old->node : NULL;
	const struct model_node *old_node = model_find_node(model, old);
	struct pool *pool = &model->pool;
	struct node *object = pool_alloc(pool, sizeof(*object));

	object->meta.name = context->successor->target.name;
	object->ready = ANSWER_YES;
	object->allocatable = allocatable_of(pool, context->successor->target.spec, old);
	add_labels(pool, object, context, old);
	add_taints(pool, object, context, old);
	*assumed = describe(context, object, old);

	struct model_node *node = model_add_node(model, object);

	node->future = true;
	EACH_FACT (struct workload, set, feed_all(context_feed(context, SOURCE_DAEMONSETS)))
		add_daemonset_pod(model, node, set);
	if (!old || !old_node)
		return node;
	node->csi = old_node->csi;
	/* The host's own files, which cannot be read while it is off, may give it the old node's taints. */
	EACH (taint, &old_node->taints) {
		if (taint_is_portable(taint->key))
			*list_add(pool, &node->possible_taints) = *taint;
	}
	EACH_FACT (struct pod, pod, feed_on_node(context_feed(context, SOURCE_PODS), old->meta.name)) {
		if (pod->mirror && !pod_is_finished(pod))
			*list_add(pool, &node->initial_pods) =
				memcpy(pool_alloc(pool, sizeof(*pod)), pod, sizeof(*pod));
	}
	return node;
}
