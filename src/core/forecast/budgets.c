/* The rules here are those of the API server's eviction handler and of the disruption controller. */
#include "core/forecast/budgets.h"

#include "base/str.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "core/forecast/affinity.h"
#include "core/forecast/explain.h"
#include "core/forecast/operators.h"
#include "core/forecast/surge.h"

/* This is the status of one budget in one drain. */
struct budget_status {
	const struct budget *budget;
	int expected, desired_healthy, healthy;
	int at_risk;                   /* Earlier drains evicted this many pods that may not come back. */
	int selected;                  /* The budget selects this many live pods. Only count_pods sets it. */
	bool lacks_scale;              /* Some selected pod has an owner without a count of replicas. */
	const struct pod *unready;     /* This selected pod is unready. A failing pod is preferred. */
	struct pod_placements evicted; /* The budget rules on these pods in this drain. */
};

struct budget_statuses {
	struct budget_status *at;
	size_t len;
};

static bool
selects(const struct budget *budget, const struct pod *pod)
{
	return str_eq(budget->meta.space, pod->meta.space) &&
	       selector_matches(&budget->pods, &pod->meta.labels);
}

static int
count_pods(struct cluster_model *model, struct budget_status *status)
{
	uint64_t signature = selector_signature(&status->budget->pods);
	int live = 0;

	status->healthy = 0;
	EACH (model_pod, &model->pods) {
		const struct pod *pod = model_pod->pod;

		if (!model_pod_may_match(model_pod, signature) || model_pod->future ||
		    !selects(status->budget, pod) || !pod_is_live(pod))
			continue;
		live++;
		status->lacks_scale |=
			str_eq(pod->meta.owner_kind, "Job") || str_eq(pod->meta.owner_kind, "DaemonSet");
		status->healthy += pod->ready;
		if (!pod->ready && (!status->unready || pod_is_failing(model->context, pod)))
			status->unready = pod;
	}
	return live;
}

/*
 * The budget's own status will do while it allows an eviction. Otherwise the pods tell whether it ever will.
 */
static void
compute_status(struct cluster_model *model, struct budget_status *status)
{
	const struct budget *budget = status->budget;
	const struct pod *pod = status->evicted.at[0]->pod;
	const struct workload *workload =
		workload_find(model->context, pod_workload_name(model->context, pod));

	status->expected = status->healthy = budget->healthy;
	status->desired_healthy = budget->desired_healthy;
	if (budget->sync_error)
		status->expected = 0;
	if (budget->sync_error || (budget->current && budget->allowed > 0))
		return;

	bool by_scale = budget->max_unavailable || str_ends(budget->min_available, "%");
	int live = status->selected = count_pods(model, status);

	/* The controller cannot count what has no scale, and then allows nothing. */
	if (by_scale && (status->lacks_scale || budget->current))
		status->expected = status->lacks_scale ? 0 : budget->expected;
	else
		status->expected = MAX(live, workload ? workload->desired : 0);
	if (budget->max_unavailable)
		status->desired_healthy =
			MAX(status->expected - share_of(budget->max_unavailable, status->expected), 0);
	else if (budget->min_available)
		status->desired_healthy = share_of(budget->min_available, status->expected);
	else
		status->expected = 0;
}

/* Whether the pod's controller, or the budget's own, has another pod that could take the pod's part. */
static bool
has_standby(const struct context *context, const struct budget *budget, const struct pod *pod)
{
	static const enum source owned[] = { SOURCE_PODS, SOURCE_DEPLOYMENTS, SOURCE_STATEFULSETS };
	size_t siblings = 0;

	for (size_t i = 0; i < COUNT(owned); i++)
		siblings += feed_owned_by(context_feed(context, owned[i]), budget->fact.owner).len;
	if (siblings > 1)
		return true;

	struct replicas replicas =
		pod_role(pod) == POD_REPLICA ? replicas_of(context, pod) : (struct replicas){ 0 };

	EACH (other, &replicas.pods) {
		if (*other != pod && pod_is_live(*other))
			return true;
	}
	return false;
}

/*
 * Once a node is cordoned, an operator may move the primary's role, and its budget with it, to a standby.
 * KubeVirt migrates the machine, and Longhorn lifts its budget. With one instance, nothing lifts the hold.
 */
static bool
defer_to_operator(struct cluster_model *model, const struct budget_status *status,
                  struct pod_placement *placement)
{
	const struct context *context = model->context;
	const struct budget *budget = status->budget;
	bool standby = has_standby(context, budget, placement->pod);
	const char *volume = NULL;

	if (budget->meta.owner_kind &&
	    (standby || status->selected > 1 || str_eq(budget->meta.owner_kind, "VirtualMachineInstance"))) {
		placement_conclude(model, placement, POD_UNKNOWN, NULL,
		                   "budget %s allows no eviction unless its %s, %s, changes that",
		                   budget->fact.key, budget->meta.owner_kind, budget->meta.owner_name);
		return true;
	}
	if (standby && status->selected == 1) {
		placement_conclude(
			model, placement, POD_UNKNOWN, NULL,
			"budget %s picks this one pod of its set, and holds it until another takes its role",
			budget->fact.key);
		return true;
	}
	if (!budget_is_longhorns(budget))
		return false;
	EACH_FACT (
		struct attachment, attachment,
		feed_on_node(context_feed(context, SOURCE_ATTACHMENTS), model->draining->object->meta.name))
		volume = str_eq(attachment->driver, "driver.longhorn.io") ? attachment->volume : volume;
	placement_conclude(model, placement, POD_UNKNOWN, NULL,
	                   "Longhorn lifts budget %s once %s%s detached and no last replica is on the node",
	                   budget->fact.key, str_or(volume, "its volumes are"), volume ? " is" : "");
	return true;
}

static void
refuse(struct cluster_model *model, const struct budget_status *status, struct pod_placement *placement)
{
	const struct budget *budget = status->budget;
	const struct pod *unready = status->unready;
	const char *key = budget->fact.key;

	if (budget->sync_error) {
		placement_conclude(model, placement, POD_BLOCKED,
		                   "narrow its selector, or give it a whole number as minAvailable",
		                   "budget %s can never allow one: its controller says \"%s\"", key,
		                   budget->sync_error);
		return;
	}
	if (operators_block(model, budget, placement) || defer_to_operator(model, status, placement))
		return;
	if (!status->expected) {
		placement_conclude(model, placement, POD_BLOCKED, "give it a whole number as minAvailable",
		                   "budget %s can never allow one: it cannot tell how many pods to expect",
		                   key);
	} else if (status->expected <= status->desired_healthy) {
		placement_conclude(model, placement, POD_BLOCKED,
		                   budget->max_unavailable ? "raise its maxUnavailable"
		                                           : "add a replica, or lower its minAvailable",
		                   "budget %s can never allow one: %s is %s, with %d pod%s", key,
		                   budget->max_unavailable ? "maxUnavailable" : "minAvailable",
		                   str_or(budget->max_unavailable, budget->min_available), status->expected,
		                   str_plural((size_t)status->expected));
	} else if (!unready) {
		placement_conclude(model, placement, POD_BLOCKED, NULL,
		                   "budget %s allows none while only %d of %d are ready", key,
		                   status->healthy, status->expected);
		placement->forecast.for_now = placement->forecast.is_churn = true;
	} else {
		bool starting = !pod_is_failing(model->context, unready);

		placement_conclude(model, placement, POD_BLOCKED,
		                   starting ? NULL
		                   : placement->pod->ready
		                           ? "repair that pod"
		                           : "repair it, or set unhealthyPodEvictionPolicy: AlwaysAllow",
		                   "budget %s allows none while %s is unready (%s)", key, unready->fact.key,
		                   str_or(unready->trouble, "starting"));
		placement->forecast.for_now = placement->forecast.is_churn = starting;
	}
}

static struct budget_disruptions *
disruptions_of(struct cluster_model *model, const struct budget *budget)
{
	EACH (disruptions, &model->disruptions) {
		if (disruptions->budget == budget)
			return disruptions;
	}

	struct budget_disruptions *disruptions = list_add(&model->pool, &model->disruptions);

	disruptions->budget = budget;
	return disruptions;
}

/* A pod that tolerates the cordon has room on its old node, but other pods may keep it off that node too. */
static bool
may_not_come_back(const struct pod_placement *placement)
{
	const struct scheduling *rules = &placement->pod->scheduling;
	enum pod_outcome outcome = placement->forecast.outcome;

	if (outcome == POD_RETURNS)
		return placement->pod->ready &&
		       (placement->conflicts.len || rules->affinity.len || rules->spreads.len);
	return placement->pod->ready && (outcome > POD_BLOCKED || placement->forecast.blocked_by_others) &&
	       outcome < POD_INTERRUPTED;
}

/*
 * Any replica can keep the promise to the first of them. But a later wave waits for that very pod, which a
 * replica that is evicted sooner could hold.
 */
static bool
goes_before(const struct cluster_model *model, const struct pod_placement *placement,
            const struct pod_placement *other)
{
	return placement_precedes(placement, other) && (other->wave_from_last != placement->wave_from_last ||
	                                                placement->wave_from_last == MIN(model->waves, 1));
}

/* The fix for the pod's first outcome still applies, so only the outcome and the reason change. */
static void
block_as_spent(struct cluster_model *model, struct pod_placement *placement, const struct budget *budget)
{
	struct pod_forecast *entry = &placement->forecast;

	entry->reason =
		pool_printf(model->context->pool, "budget %s is spent on pods that do not come back: %s",
	                    budget->fact.key, entry->reason);
	entry->fix = entry->outcome == POD_LOST ? "lower its minAvailable" : entry->fix;
	entry->outcome = POD_BLOCKED;
	entry->blocked_by_others = true;
}

/* A pod that is evicted and does not come back keeps its share of the budget, and holds the rest. */
static void
count_disruptions(struct cluster_model *model, struct budget_status *status)
{
	struct budget_disruptions *disruptions = disruptions_of(model, status->budget);
	int spare = status->healthy - status->desired_healthy;

	status->at_risk = disruptions->at_risk;
	EACH (each, &status->evicted) {
		bool certain = (*each)->forecast.outcome < POD_UNKNOWN;

		if (!may_not_come_back(*each))
			continue;
		if (certain && disruptions->lost >= spare &&
		    (*each)->forecast.outcome != POD_WILL_NOT_START) {
			block_as_spent(model, *each, status->budget);
			continue;
		}
		disruptions->lost += certain;
		disruptions->at_risk++;
		disruptions->example = (*each)->pod;
	}
}

/* Returns a pod that may not come back, if enough such pods can go first to spend the budget; or NULL. */
static const struct pod *
find_spender(struct cluster_model *model, const struct budget_status *status,
             const struct pod_placement *placement)
{
	const struct pod *example = disruptions_of(model, status->budget)->example;
	int ahead = status->at_risk;

	EACH (other, &status->evicted) {
		if (may_not_come_back(*other) && !goes_before(model, placement, *other)) {
			example = example ? example : (*other)->pod;
			ahead++;
		}
	}
	return ahead >= status->healthy - status->desired_healthy ? example : NULL;
}

static bool
allows_disruption(const struct budget_status *status)
{
	return status->expected && status->healthy > status->desired_healthy;
}

/*
 * Returns how many pods may be away at once, or 0 if that is uncertain: unready pods may go beyond the
 * limit, and an operator may raise it.
 */
static int
most_away(const struct budget_status *status)
{
	const struct budget *budget = status->budget;
	bool certain = allows_disruption(status) && budget->current && !budget->meta.owner_kind;

	EACH (each, &status->evicted)
		certain &= (*each)->pod->ready;
	return certain ? MAX(budget->expected, status->healthy) - status->desired_healthy : 0;
}

/* A released pod still counts as healthy, but not as expected. So its successor frees one disruption. */
static bool
yields_to_surge(const struct budget_status *status)
{
	return !budget_is_longhorns(status->budget) && !status->budget->meta.owner_kind && status->expected &&
	       status->expected <= status->desired_healthy && status->healthy >= status->desired_healthy;
}

static void
apply_budget(struct cluster_model *model, const struct budget_status *status)
{
	int max_unavailable = most_away(status);
	bool lets_unready_go = status->budget->always_allows_unhealthy ||
	                       (status->healthy >= status->desired_healthy && status->desired_healthy > 0);

	EACH (each, &status->evicted) {
		struct pod_placement *placement = *each;

		placement->max_unavailable = max_unavailable;
		if (!allows_disruption(status) && (placement->pod->ready || !lets_unready_go))
			refuse(model, status, placement);
		else if (!status->budget->current)
			placement_conclude(model, placement, POD_UNKNOWN, NULL, "budget %s has no status yet",
			                   status->budget->fact.key);
		if (placement->forecast.reason && !pod_forecast_refuses(&placement->forecast))
			placement->budget_wait = placement_set_aside(model, placement);
		else if (placement->forecast.reason && placement->pod->ready && yields_to_surge(status))
			surge_hold(model, placement);
	}
}

/* Returns the one budget that rules on the pod, or NULL. A pod under two budgets is blocked. */
static const struct budget *
ruling_budget(struct cluster_model *model, struct pod_placement *placement)
{
	const struct budget *found = NULL;
	const uint64_t *signature = model->budget_signatures;

	if (placement->pod->phase == PHASE_PENDING || placement->pod->meta.deleting ||
	    placement->pod->released)
		return NULL;
	EACH_FACT (struct budget, budget, feed_all(context_feed(model->context, SOURCE_BUDGETS))) {
		if (!model_pod_may_match(placement->model_pod, *signature++) ||
		    !selects(budget, placement->pod))
			continue;
		if (found) {
			placement_conclude(model, placement, POD_BLOCKED, "narrow the selector of one",
			                   "budgets %s and %s overlap, and no pod under two can be evicted",
			                   found->fact.key, budget->fact.key);
			return NULL;
		}
		found = budget;
	}
	return found;
}

struct budget_statuses *
budgets_block(struct cluster_model *model, const struct pod_placements *evicted)
{
	struct budget_statuses *budgets = pool_alloc(&model->scratch, sizeof(*budgets));

	EACH (each, evicted) {
		const struct budget *budget = ruling_budget(model, *each);
		struct budget_status *found = NULL;

		if (!budget)
			continue;
		EACH (status, budgets)
			found = status->budget == budget ? status : found;
		found = found ? found : list_add(&model->scratch, budgets);
		found->budget = budget;
		*list_add(&model->scratch, &found->evicted) = *each;
	}
	EACH (status, budgets) {
		compute_status(model, status);
		apply_budget(model, status);
	}
	return budgets;
}

void
budgets_count_disruptions(struct cluster_model *model, const struct budget_statuses *budgets)
{
	EACH (status, budgets) {
		if (allows_disruption(status))
			count_disruptions(model, status);
		EACH (each, &status->evicted) {
			enum pod_outcome outcome = (*each)->forecast.outcome;

			if ((*each)->budget_wait && outcome >= POD_UNKNOWN)
				(*each)->forecast = *(*each)->budget_wait;
		}
	}
}

bool
budgets_withdraw_promises(struct cluster_model *model, const struct budget_statuses *budgets)
{
	bool changed = false;

	EACH (status, budgets) {
		EACH (each, &status->evicted) {
			bool ruled = allows_disruption(status) && (*each)->forecast.outcome == POD_MOVES &&
			             (*each)->pod->ready;
			const struct pod *spender = ruled ? find_spender(model, status, *each) : NULL;

			if (spender)
				placement_conclude(
					model, *each, POD_UNKNOWN, NULL,
					"budget %s holds it if %s goes first and does not come back",
					status->budget->fact.key, spender->fact.key);
			changed |= spender != NULL;
		}
	}
	return changed;
}
