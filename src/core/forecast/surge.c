#include "core/forecast/surge.h"

#include "core/cluster/surge.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "core/forecast/admission.h"
#include "core/forecast/affinity.h"
#include "core/forecast/packing.h"
#include "core/forecast/spread.h"

static bool
is_near_old_node(struct cluster_model *model, const char *topology_key, const struct model_node *node)
{
	const int *of_node = model_topology(model, topology_key)->of_node;

	return of_node[node->index] >= 0 && of_node[node->index] == of_node[model->draining->index];
}

/* Scheduling took the old pod to be gone. Returns the rule by which it keeps its successor off the node. */
static const char *
rule_against(struct cluster_model *model, struct pod_placement *placement, const struct model_node *node)
{
	const struct scheduling *rules = &placement->pod->scheduling;

	EACH (term, &rules->anti_affinity) {
		if (selector_matches(&term->pods, &placement->pod->meta.labels) &&
		    is_near_old_node(model, term->topology_key, node))
			return "anti-affinity";
	}
	EACH (term, &rules->affinity) {
		if (affinity_selects_self(placement) && !is_near_old_node(model, term->topology_key, node))
			return "pod affinity";
	}
	EACH (spread, &rules->spreads) {
		if (!is_near_old_node(model, spread->topology_key, node) ||
		    names_has(&spread->match_label_keys, TEMPLATE_HASH_LABEL))
			continue;

		struct spread_counts counts =
			spread_count(model, placement, (size_t)(spread - rules->spreads.at));

		if (!spread_admits_second(model, &counts, node))
			return "topology spread";
	}
	return NULL;
}

static const char *
lack_of_node(struct cluster_model *model, struct pod_placement *placement)
{
	const char *rule = NULL;

	if (!pod_forecast_finds_node(&placement->forecast))
		return placement->forecast.waits ? "no other node will do" : placement->forecast.reason;
	EACH (node, &model->nodes) {
		if (placement_filter(model, placement, node) != FILTER_PASSED)
			continue;

		const char *against = rule_against(model, placement, node);

		if (!against && packing_leaves_room(model, placement, node))
			return NULL;
		rule = str_or(rule, against);
	}
	return rule ? pool_printf(model->context->pool, "its %s leaves no node for a second pod", rule)
	            : NULL;
}

void
surge_hold(struct cluster_model *model, struct pod_placement *placement)
{
	struct surge_obstacle obstacle = surge_obstacle(model->context, placement->pod);

	placement->forecast.no_surge = obstacle.text;
	placement->forecast.surge_unread = obstacle.unread;
	if (!obstacle.text)
		placement->held = placement_set_aside(model, placement);
}

bool
surge_plan(struct cluster_model *model, struct pod_placement *placement, const char *reason)
{
	const struct admission *admission = pod_admission(model->context, placement->pod);
	struct pod_forecast *entry = &placement->forecast;
	struct surge_obstacle obstacle = surge_obstacle(model->context, placement->pod);

	if (!obstacle.text && admission)
		obstacle.text = admission->full_quota;
	if (!obstacle.text)
		obstacle.text = lack_of_node(model, placement);
	entry->no_surge = obstacle.text;
	entry->surge_unread = obstacle.unread;
	entry->surge = obstacle.text || !placement->moving ? NULL : reason;
	return entry->surge;
}

void
surge_check(struct cluster_model *model, struct pod_placement *placement)
{
	const struct context *context = model->context;
	const struct pod *pod = placement->pod;
	struct pod_forecast *entry = &placement->forecast;

	if (pod->released) {
		entry->surge = "an earlier surge has started its successor";
	} else if (placement->held) {
		if (surge_plan(model, placement,
		               pool_printf(context->pool, "budget %s would hold it for good",
		                           pod_budget(context, pod)->fact.key)))
			return;
		if (entry->outcome == POD_WILL_NOT_START) {
			entry->no_surge = NULL;
			return;
		}

		const char *no_surge = entry->no_surge;

		*entry = *placement->held;
		entry->no_surge = no_surge;
		placement->moving = false;
	} else if (context->window->drain.surge == SURGE_ALL && pod_role(pod) == POD_REPLICA &&
	           pod_serves(context, pod) && pod_forecast_finds_node(entry)) {
		surge_plan(model, placement, "the window has 'surge: all'");
	}
}
