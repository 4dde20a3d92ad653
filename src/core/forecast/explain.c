/* A pod without a node is explained by its nearest miss: the node on which it passes the most filters. */
#include "core/forecast/explain.h"

#include "base/str.h"
#include "base/text.h"
#include "core/facts/labels.h"
#include "core/forecast/affinity.h"

#define SAY(model, ...) pool_printf(&(model)->scratch, __VA_ARGS__)

void
placement_conclude(const struct cluster_model *model, struct pod_placement *placement,
                   enum pod_outcome outcome, const char *fix, const char *format, ...)
{
	struct pool *pool = model->context->pool;
	va_list args;

	va_start(args, format);
	placement->forecast.reason = text_clean(pool_vprintf(pool, format, args));
	va_end(args);
	placement->forecast.outcome = outcome;
	placement->forecast.opening = NULL;
	placement->forecast.for_now = placement->forecast.is_churn = placement->forecast.presumed = false;
	placement->forecast.fix = fix ? text_cleaned(pool, fix) : NULL;
}

const char *
resource_name(struct cluster_model *model, size_t resource)
{
	const struct resource_kind *kind = &model->resources[resource];

	return kind->of_driver             ? SAY(model, "%s attachments", kind->name)
	       : resource != RESOURCE_PODS ? kind->name
	                                   : "pod slots";
}

const char *
resource_amount(struct cluster_model *model, size_t resource, int64_t amount)
{
	const char *name = model->resources[resource].name;

	if (str_eq(name, "memory") || str_eq(name, "ephemeral-storage") || str_starts(name, "hugepages-"))
		return SAY(model, "%s", units_bytes(amount).text);
	return SAY(model, "%lld%s", (long long)amount, str_eq(name, "cpu") ? "m" : "");
}

struct miss {
	const char *cause, *fix;
};

static struct miss
miss_volume(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	const struct volume *const *volume = placement->volumes.at;

	while (volume_reaches(*volume, node))
		volume++;
	if ((*volume)->local && model->draining->returns)
		return (struct miss){ SAY(model, "volume %s is local", (*volume)->meta.name) };
	if ((*volume)->local)
		return (struct miss){ SAY(model, "volume %s is local, and its data ends with %s",
			                  (*volume)->meta.name, model->draining->object->meta.name),
			              SAY(model, "move the data of claim %s, or delete the claim",
			                  str_or((*volume)->claim, (*volume)->meta.name)) };
	return (struct miss){ SAY(model, "volume %s cannot be reached from another node",
		                  (*volume)->meta.name),
		              "add a node in the volume's topology" };
}

/* Returns a label that the pod asks for and the draining node has, but `object` lacks; or NULL. */
static const char *
missing_label(struct cluster_model *model, const struct scheduling *rules, const struct node *object)
{
	EACH (label, &model->draining->object->meta.labels) {
		bool asked = pairs_get(&rules->node_selector, label->key);

		EACH (term, &rules->node_terms) {
			EACH (requirement, term)
				asked |= str_eq(requirement->key, label->key);
		}
		if (asked && !str_eq(pairs_get(&object->meta.labels, label->key), label->value))
			return SAY(model, "%s=%s", label->key, label->value);
	}
	return NULL;
}

static struct miss
miss_selector(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	const char *label = missing_label(model, &placement->pod->scheduling, node->object);
	const char *name = node->object->meta.name;

	if (!label || str_starts(label, "kubernetes.io/hostname="))
		return (struct miss){ SAY(model, "its node selector or affinity%s%s matches no other node",
			                  label ? " for " : "", str_or(label, "")),
			              "let it run on other nodes" };
	if (!node->future)
		return (struct miss){ SAY(model, "it needs the label %s, and no other node matches", label),
			              "label another node" };
	return (struct miss){ SAY(model, "it needs the label %s, which %s will lack", label, name),
		              SAY(model, "state the label under new.labels of %s", name) };
}

static const struct taint *
untolerated(const struct pod_placement *placement, const struct taint *taints, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!scheduling_tolerates(&placement->pod->scheduling, &taints[i]))
			return &taints[i];
	}
	return NULL;
}

static struct miss
miss_taint(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	const struct taint *taint = untolerated(placement, node->taints.at, node->taints.len);

	return (struct miss){ SAY(model, "it does not tolerate the taint %s on %s", taint ? taint->key : "",
		                  node->object->meta.name),
		              "add a node that it may use, or a toleration" };
}

static struct miss
miss_resources(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	size_t r = (size_t)MAX(placement_lacks(model, placement, node), 0);
	int64_t spare = MAX(
		model_node_allocatable(model, node, r) - model_node_usage(model, node)->requested.of[r], 0);

	return (struct miss){ SAY(model, "no node has enough %s: it needs %s, and %s has %s free",
		                  resource_name(model, r),
		                  resource_amount(model, r, placement->requests.of[r]),
		                  node->object->meta.name, resource_amount(model, r, spare)),
		              "add capacity, or lower its requests" };
}

static struct miss
miss_conflict(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	const char *name = node->object->meta.name;

	EACH (match, &placement->conflicts) {
		const struct model_node *held = match_node(model, match);
		const int *of_node = match->topology->of_node;

		if (!held || of_node[node->index] < 0 || of_node[held->index] != of_node[node->index])
			continue;
		if (!match->topology->key)
			return (struct miss){ SAY(model, "its host port is taken on %s by %s", name,
				                  match->other->pod->fact.key),
				              "add a node, or scale it down" };
		return (struct miss){ SAY(model, "anti-affinity with %s keeps it off %s",
			                  match->other->pod->fact.key, name),
			              "add a node, or make the anti-affinity preferred" };
	}
	return (struct miss){ "anti-affinity leaves it no node" };
}

static struct miss
miss_affinity(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	return (struct miss){ "no other node will have a pod that its pod affinity needs",
		              "run such a pod elsewhere, or make the affinity preferred" };
}

static struct miss
miss_spread(struct cluster_model *model, struct pod_placement *placement, struct model_node *node)
{
	return (struct miss){
		SAY(model, "its topology spread would be too skewed on %s", node->object->meta.name),
		"raise maxSkew, or set nodeTaintsPolicy: Honor so that a cordoned node is not counted"
	};
}

/* Returns a cordoned node that would take the pod, or NULL. A node that is cordoned already is preferred. */
static const struct model_node *
find_cordoned_fit(struct cluster_model *model, struct pod_placement *placement)
{
	const struct model_node *found = NULL;

	EACH (node, &model->nodes) {
		if (node->drained || node->uncertain ||
		    placement_filter(model, placement, node) != FILTER_CORDON)
			continue;
		if (node->object->cordoned)
			return node;
		found = !found || node->cordoned_by_window ? node : found;
	}
	return found;
}

/* If a cordoned node would take the pod, the fix is to uncordon that node. */
static void
conclude_unschedulable(struct cluster_model *model, struct pod_placement *placement, struct miss miss)
{
	const struct model_node *cordoned = find_cordoned_fit(model, placement);
	struct model_node *awaited = model->awaited, *newest = model->newest;

	if (awaited && placement_filter(model, placement, awaited) == FILTER_ABSENT) {
		miss.cause = SAY(model, "it stays Pending until the new %s has joined: %s",
		                 awaited->object->meta.name, miss.cause);
		miss.fix = "add capacity first, or waive drain-forecast to accept the outage";
	}
	if (cordoned)
		miss.fix = cordoned->cordoned_by_window
		                   ? "set drain.others to avoid"
		                   : SAY(model, "uncordon %s", cordoned->object->meta.name);
	placement_conclude(model, placement, POD_UNSCHEDULABLE, miss.fix, "%s", miss.cause);
	if (cordoned && cordoned->object->cordoned)
		placement->forecast.opening = cordoned->object->meta.name;
	placement->forecast.presumed =
		newest && newest->future && placement_filter(model, placement, newest) != FILTER_VOLUME;
}

static struct miss
nearest_miss(struct cluster_model *model, struct pod_placement *placement)
{
	static struct miss (*const explainers[FILTER_CORDON])(struct cluster_model *, struct pod_placement *,
	                                                      struct model_node *) = {
		[FILTER_VOLUME] = miss_volume,     [FILTER_NODE_AFFINITY] = miss_selector,
		[FILTER_TAINT] = miss_taint,       [FILTER_RESOURCES] = miss_resources,
		[FILTER_CONFLICT] = miss_conflict, [FILTER_POD_AFFINITY] = miss_affinity,
		[FILTER_SPREAD] = miss_spread,
	};
	struct model_node *nearest = NULL;
	enum filter filter = FILTER_NOT_RUN;
	int labels = 0;

	EACH (node, &model->nodes) {
		enum filter own = placement_filter(model, placement, node);
		int met = 0;

		EACH (label, &placement->pod->scheduling.node_selector)
			met += str_eq(pairs_get(&node->object->meta.labels, label->key), label->value);
		if (node->present && !node->drained &&
		    (own > filter ||
		     (own == filter && (met > labels || (met == labels && node == model->newest))))) {
			nearest = node;
			labels = met;
			filter = own;
		}
	}
	if (filter == FILTER_NOT_RUN)
		return (struct miss){ "there is no other node",
			              "add a node first, or waive drain-forecast to accept the outage" };
	if (filter >= FILTER_CORDON)
		return (struct miss){ "only a cordoned node could take it" };
	return explainers[filter](model, placement, nearest);
}

void
explain_unschedulable(struct cluster_model *model, struct pod_placement *placement)
{
	conclude_unschedulable(model, placement, nearest_miss(model, placement));
}

void
explain_surplus(struct cluster_model *model, struct pod_placement *placement, const char *shortage)
{
	conclude_unschedulable(model, placement, (struct miss){ shortage, "add capacity" });
}

void
explain_unknown(struct cluster_model *model, struct pod_placement *placement, const struct model_node *node)
{
	const struct taint *taint =
		untolerated(placement, node->possible_taints.at, node->possible_taints.len);
	const char *name = node->object->meta.name;

	if (taint)
		placement_conclude(model, placement, POD_UNKNOWN, NULL,
		                   "it fits on %s only if that has no taint %s", name, taint->key);
	else if (node->uncertain)
		placement_conclude(model, placement, POD_UNKNOWN, NULL, "it may fit on %s, %s", name,
		                   node->object->allocatable.len ? "which is not Ready"
		                                                 : "whose size is not known");
	else
		placement_conclude(model, placement, POD_UNKNOWN,
		                   placement->pod->scheduling.affinity.len ? NULL : "add capacity",
		                   "whether it fits, on %s for one, depends on where the other pods go",
		                   name);
}
