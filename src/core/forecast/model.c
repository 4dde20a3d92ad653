#include "core/forecast/model.h"

#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/forecast/affinity.h"

/* The cap is small enough that the sum over any cluster fits. */
#define AMOUNT_MOST (INT64_C(1) << 45)

static int
compare_key(const void *key, const void *fact)
{
	return strcmp(key, (*(struct fact *const *)fact)->key);
}

/* Returns the index of a fact in its feed, or -1. */
static ptrdiff_t
index_of(const struct cluster_model *model, enum source source, const char *key)
{
	struct facts all = feed_all(context_feed(model->context, source));
	struct fact **found = key && all.len ? (struct fact **)bsearch(key, (void *)all.at, all.len,
	                                                               sizeof(*all.at), compare_key)
	                                     : NULL;

	return found ? found - all.at : -1;
}

int64_t
amounts_get(const struct amounts *amounts, const char *name)
{
	EACH (amount, amounts) {
		if (str_eq(amount->name, name))
			return amount->milli;
	}
	return -1;
}

struct model_node *
model_add_node(struct cluster_model *model, const struct node *object)
{
	struct model_node *node = &model->nodes.at[model->nodes.len];

	*node = (struct model_node){
		.object = object,
		.index = model->nodes.len++,
		.cordoned = object->cordoned,
		.uncertain = object->ready != ANSWER_YES || !object->allocatable.len,
	};
	EACH (taint, &object->taints) {
		if (!str_eq(taint->effect, "PreferNoSchedule") &&
		    !str_eq(taint->key, "node.kubernetes.io/unschedulable"))
			*list_add(&model->pool, &node->taints) = *taint;
	}
	return node;
}

void
model_begin(struct cluster_model *model, const struct context *context, size_t futures)
{
	struct facts nodes = feed_all(context_feed(context, SOURCE_NODES));
	const struct feed *csi_nodes = context_feed(context, SOURCE_CSI_NODES);

	*model = (struct cluster_model){ .context = context,
		                         .resources = { { "pods" }, { "cpu" } },
		                         .resource_count = 2 };
	model->nodes.at = pool_alloc(&model->pool, (nodes.len + futures) * sizeof(struct model_node));
	EACH_FACT (struct node, object, nodes) {
		struct model_node *node = model_add_node(model, object);

		node->present = true;
		node->csi = feed_get(csi_nodes, object->meta.name);
	}
}

struct model_node *
model_find_node(const struct cluster_model *model, const struct node *object)
{
	ptrdiff_t index = object ? index_of(model, SOURCE_NODES, object->meta.name) : -1;

	return index < 0 ? NULL : &model->nodes.at[index];
}

struct model_pod *
model_find_pod(const struct cluster_model *model, const struct pod *pod)
{
	return &model->pods.at[index_of(model, SOURCE_PODS, pod->fact.key)];
}

static struct model_pod *
add_pod(struct cluster_model *model, const struct pod *pod)
{
	struct model_pod *model_pod = &model->pods.at[model->pods.len++];

	model_pod->pod = pod;
	if (pod_is_finished(pod))
		return model_pod;
	model->lowest_priority = MIN(model->lowest_priority, pod->priority);
	EACH (term, &pod->scheduling.anti_affinity)
		*list_add(&model->pool, &model->anti_affinity_terms) =
			(struct anti_affinity_term){ model_pod, term, selector_signature(&term->pods) };
	if (pod->scheduling.host_ports.len)
		*list_add(&model->pool, &model->host_port_pods) = model_pod;
	return model_pod;
}

static void
add_to_usage(struct cluster_model *model, struct node_usage *usage, const struct pod *pod)
{
	*list_add(&model->pool, &usage->pods) = pod;
	model_add_requests(model, pod, &usage->requested);
	if (pod->meta.deleting)
		model_add_requests(model, pod, &usage->terminating);
}

void
model_add_pods(struct cluster_model *model)
{
	struct facts pods = feed_all(context_feed(model->context, SOURCE_PODS));
	struct facts budgets = feed_all(context_feed(model->context, SOURCE_BUDGETS));
	size_t count = pods.len;

	model->budget_signatures = pool_alloc(&model->pool, budgets.len * sizeof(uint64_t));
	for (size_t i = 0; i < budgets.len; i++)
		model->budget_signatures[i] =
			selector_signature(&((const struct budget *)budgets.at[i])->pods);
	EACH (node, &model->nodes)
		count += node->initial_pods.len;
	model->pods.at = pool_alloc(&model->pool, count * sizeof(struct model_pod));
	EACH_FACT (struct pod, pod, pods) {
		struct model_pod *model_pod = add_pod(model, pod);

		/* A pod that is Pending now competes for whatever room the window makes. */
		if (!pod->fact.node && pod_is_live(pod)) {
			struct pod_placement *placement = placement_of(model, model_pod);

			placement->displaced = placement->pending = true;
			*list_add(&model->pool, &model->placements) = placement;
		}
	}
	EACH (node, &model->nodes) {
		EACH (pod, &node->initial_pods) {
			struct model_pod *model_pod = add_pod(model, *pod);

			model_pod->node = node;
			model_pod->future = true;
			add_to_usage(model, model_node_usage(model, node), *pod);
		}
	}
}

struct node_usage *
model_node_count_usage(struct cluster_model *model, struct model_node *node)
{
	node->usage = pool_alloc(&model->pool, sizeof(*node->usage));
	if (node->future)
		return node->usage;
	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(model->context, SOURCE_PODS), node->object->meta.name)) {
		if (!pod_is_finished(pod))
			add_to_usage(model, node->usage, pod);
	}
	return node->usage;
}

struct model_node *
model_pod_node(const struct cluster_model *model, struct model_pod *model_pod)
{
	if (model_pod->placement && (model_pod->placement->displaced || model_pod->placement->moving))
		return NULL;
	if (!model_pod->node) {
		ptrdiff_t index = index_of(model, SOURCE_NODES, model_pod->pod->fact.node);

		model_pod->node = index < 0 ? NULL : &model->nodes.at[index];
	}
	return model_pod->node;
}

static int64_t
in_units(size_t resource, int64_t milli)
{
	return MIN(resource == RESOURCE_CPU ? milli : milli / 1000 + (milli % 1000 > 0), AMOUNT_MOST);
}

int64_t
model_node_read_allocatable(struct cluster_model *model, struct model_node *node, size_t resource)
{
	const struct resource_kind *kind = &model->resources[resource];
	struct node_usage *usage = model_node_usage(model, node);
	int64_t milli = !kind->of_driver ? amounts_get(&node->object->allocatable, kind->name)
	                : node->csi      ? amounts_get(&node->csi->limits, kind->name)
	                                 : -1;
	bool unlimited = kind->of_driver || !node->object->allocatable.len;

	usage->allocatable.of[resource] = milli >= 0  ? in_units(resource, milli)
	                                  : unlimited ? AMOUNT_MOST
	                                              : 0;
	usage->allocatable_read |= 1U << resource;
	return usage->allocatable.of[resource];
}

/* Most names are constants that the decoder shares, so that their addresses tell them apart. */
static size_t
resource_index(struct cluster_model *model, struct resource_kind kind)
{
	EACH_RESOURCE (r, model) {
		if (model->resources[r].name == kind.name && model->resources[r].of_driver == kind.of_driver)
			return r;
	}
	EACH_RESOURCE (r, model) {
		if (model->resources[r].of_driver == kind.of_driver &&
		    str_eq(model->resources[r].name, kind.name)) {
			model->resources[r] = kind;
			return r;
		}
	}
	if (model->resource_count == RESOURCES_MOST)
		return RESOURCES_MOST;
	model->resources[model->resource_count] = kind;
	return model->resource_count++;
}

static bool
add_request(struct cluster_model *model, struct quantities *requests, struct resource_kind kind,
            int64_t milli)
{
	size_t r = resource_index(model, kind);

	if (r < RESOURCES_MOST)
		requests->of[r] += in_units(r, milli);
	return r < RESOURCES_MOST;
}

bool
model_add_requests(struct cluster_model *model, const struct pod *pod, struct quantities *requests)
{
	bool counted = true;

	requests->of[RESOURCE_PODS]++;
	EACH (request, &pod->scheduling.requests) {
		if (request->milli > 0)
			counted &= add_request(model, requests, (struct resource_kind){ request->name },
			                       request->milli);
	}
	EACH (name, &pod->claims) {
		const struct volume *volume =
			claim_volume(model->context, pod_claim(model->context, pod, *name));

		if (volume && volume->driver)
			counted &= add_request(model, requests,
			                       (struct resource_kind){ volume->driver, true }, 1000);
	}
	return counted;
}

struct labelled {
	const char *value;
	size_t index;
};

static int
compare_labelled(const void *a, const void *b)
{
	return strcmp(((const struct labelled *)a)->value, ((const struct labelled *)b)->value);
}

const struct topology *
model_topology(struct cluster_model *model, const char *key)
{
	EACH (known, &model->topologies) {
		if ((*known)->key == key || str_eq((*known)->key, key))
			return *known;
	}

	struct topology *topology = pool_alloc(&model->pool, sizeof(*topology));
	struct labelled *sorted = pool_alloc(&model->pool, model->nodes.len * sizeof(*sorted));
	size_t count = 0;

	*list_add(&model->pool, &model->topologies) = topology;
	topology->key = key;
	topology->of_node = pool_alloc(&model->pool, model->nodes.len * sizeof(int));
	EACH (node, &model->nodes) {
		const char *value = key ? pairs_get(&node->object->meta.labels, key) : NULL;

		topology->of_node[node->index] = key ? -1 : (int)topology->domains++;
		if (value)
			sorted[count++] = (struct labelled){ value, node->index };
	}
	qsort(sorted, count, sizeof(*sorted), compare_labelled);
	for (size_t i = 0; i < count; i++) {
		topology->domains += !i || compare_labelled(&sorted[i - 1], &sorted[i]);
		topology->of_node[sorted[i].index] = (int)topology->domains - 1;
	}
	return topology;
}
