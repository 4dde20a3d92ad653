#include "core/forecast/drain.h"

#include "base/str.h"
#include "base/text.h"
#include "core/cluster/losses.h"
#include "core/cluster/pods.h"
#include "core/cluster/rook.h"
#include "core/forecast/affinity.h"
#include "core/forecast/budgets.h"
#include "core/forecast/explain.h"
#include "core/forecast/obstacles.h"
#include "core/forecast/outage.h"
#include "core/forecast/packing.h"
#include "core/forecast/surge.h"
#include "core/forecast/waves.h"

struct drain {
	struct cluster_model *model;
	struct model_node *node;
	struct forecast *forecast;
	bool dead;
	struct pod_placements evicted;         /* These pods are certainly on the node. */
	struct pod_placements perhaps_evicted; /* An earlier drain may have sent these pods to the node. */
};

static void
report(struct drain *drain, struct pod_forecast entry)
{
	*list_add(drain->model->context->pool, &drain->forecast->pods) = entry;
}

/* Says why the drain leaves the pod alone. The reason is NULL if the pod is evicted. */
static struct pod_forecast
exemption(const struct drain *drain, const struct pod *pod)
{
	const struct context *context = drain->model->context;
	struct pod_forecast stays = { pod, POD_STAYS };

	if (pod_drain_verdict(context, pod).stays)
		stays.reason = pod->mirror ? "it is a static pod" : "it belongs to a DaemonSet";
	else if (!drain->dead && pod_is_awaited(context, pod))
		stays.reason = "the drain waits for its Job to finish";
	else if (!drain->node->retires && pod_is_pinned(context, pod))
		stays.reason = stays.warning = "its template has nodeName, so it runs on past the cordon";
	return stays;
}

/* Nothing runs in such a pod, so it holds no drain. But it stays until someone removes the finalizer. */
static void
report_stuck_pods(struct drain *drain)
{
	const struct context *context = drain->model->context;

	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(context, SOURCE_PODS), drain->node->object->meta.name)) {
		if (!pod->finalizer || !pod_is_finished(pod) ||
		    str_starts(pod->finalizer, "batch.kubernetes.io/"))
			continue;

		const char *reason = text_clean(pool_printf(
			context->pool, "it has ended, but the finalizer %s holds it", pod->finalizer));

		report(drain, (struct pod_forecast){ pod, POD_STAYS, reason, .warning = reason });
	}
}

static void
add_evicted(struct drain *drain, struct pod_placement *placement)
{
	struct cluster_model *model = drain->model;

	placement_start(model, placement);
	placement->evicted = true;
	*list_add(&model->scratch, &drain->evicted) = placement;
	*list_add(&model->pool, &model->placements) = placement;
}

static void
gather_pods(struct drain *drain)
{
	struct cluster_model *model = drain->model;
	struct node_usage *usage = model_node_usage(model, drain->node);
	struct quantities known = { 0 };
	size_t kept = 0;

	EACH (each, &model->placements) {
		if ((*each)->pending || (*each)->fits[drain->node->index].may_be_on)
			placement_start(model, *each);
		if ((*each)->moving && !(*each)->pending)
			*list_add(&model->scratch, &drain->perhaps_evicted) = *each;
	}
	EACH (each, &usage->pods) {
		const struct pod *pod = *each;
		struct pod_forecast stays = exemption(drain, pod);

		if (stays.reason)
			report(drain, stays);
		/* Only a StatefulSet waits for a pod's end before it makes the next. */
		if (stays.reason || (pod->meta.deleting && !str_eq(pod->meta.owner_kind, "StatefulSet"))) {
			usage->pods.at[kept++] = *each;
			continue;
		}

		struct pod_placement *placement = placement_of(model, model_find_pod(model, pod));

		add_evicted(drain, placement);
		quantities_add(model, &known, &placement->requests, 1);
		if (pod->meta.deleting)
			quantities_add(model, &usage->terminating, &placement->requests, -1);
	}
	usage->pods.len = kept;
	quantities_add(model, &usage->requested, &known, -1);

	/* Whatever earlier drains may have sent here, the node holds no more than its allocatable. */
	for (size_t r = 0; r < RESOURCES_MOST; r++) {
		int64_t room = r < model->resource_count ? model_node_allocatable(model, drain->node, r) : 0;

		model->most_evicted.of[r] =
			MAX(known.of[r], room - usage->requested.of[r] + usage->terminating.of[r]);
	}
}

/* A blocked pod stays where it is and takes no room from the others, so it gets no rank. */
static void
rank_replicas(struct drain *drain)
{
	EACH (each, &drain->evicted) {
		struct pod_placement *placement = *each;

		placement->moving = !placement->forecast.reason;
		for (struct pod_placement **replica = drain->evicted.at; placement->moving && replica < each;
		     replica++) {
			if ((*replica)->moving && !(*replica)->next_replica &&
			    str_eq(placement->pod->meta.owner_kind, "ReplicaSet") &&
			    str_eq((*replica)->pod->fact.owner, placement->pod->fact.owner)) {
				(*replica)->next_replica = placement;
				placement->rank = (*replica)->rank + 1;
			}
		}
	}
}

static void
mark_gone(struct cluster_model *model, struct pod_placement *placement)
{
	placement_set_filters(model, placement, FILTER_ABSENT);
	placement->gone = true;
}

/* Decides what can be decided without a node, and tells whether that leaves the pod no successor to place. */
static bool
is_decided_gone(struct cluster_model *model, struct pod_placement *placement)
{
	return obstacles_decide(model, placement) &&
	       (placement->forecast.outcome <= POD_LOST || placement->forecast.outcome == POD_ENDS);
}

static bool
may_return(const struct drain *drain, struct pod_placement *placement)
{
	return !drain->dead && placement->tolerates_cordon &&
	       placement_filter(drain->model, placement, drain->node) == FILTER_CORDON;
}

/* A pod that preempts makes its victims compete for nodes, so no promise to a pod of lower priority holds. */
static void
allow_for_preemption(struct drain *drain, const struct pod_placements *unplaced)
{
	struct cluster_model *model = drain->model;

	EACH (each, unplaced) {
		const struct pod *pod = (*each)->pod;

		if (!packing_can_preempt(model, *each))
			continue;
		placement_conclude(model, *each, POD_UNKNOWN, "add capacity",
		                   "it may have to preempt pods of lower priority to find a node");
		EACH (other, &drain->evicted) {
			if ((*other)->forecast.outcome == POD_MOVES &&
			    (*other)->pod->priority < pod->priority)
				placement_conclude(model, *other, POD_UNKNOWN, "add capacity",
				                   "pods that %s preempts may take its place", pod->fact.key);
		}
	}
}

static void
schedule_all(struct drain *drain)
{
	struct cluster_model *model = drain->model;
	struct pod_placements to_schedule = { 0 }, unplaced = { 0 };

	EACH (each, &drain->evicted) {
		affinity_find_matches(model, *each);
		if (!(*each)->moving)
			continue;
		if (is_decided_gone(model, *each))
			mark_gone(model, *each);
		else if (may_return(drain, *each) && (*each)->forecast.outcome != POD_INTERRUPTED)
			placement_conclude(model, *each, POD_RETURNS, "narrow its tolerations",
			                   "it tolerates the cordon, and may come back to the same node");
	}
	EACH (each, &drain->evicted) {
		enum pod_outcome outcome = (*each)->forecast.outcome;

		if (!(*each)->forecast.reason || (*each)->gone || outcome == POD_INTERRUPTED ||
		    outcome == POD_RETURNS)
			*list_add(&model->scratch, &to_schedule) = *each;
	}
	/* A dead node's pods are not evicted, and all go at once. */
	waves_schedule(model, &to_schedule, !drain->dead);
	EACH (each, &to_schedule) {
		if ((*each)->forecast.outcome <= POD_UNKNOWN)
			*list_add(&model->scratch, &unplaced) = *each;
	}
	allow_for_preemption(drain, &unplaced);
	EACH (each, &drain->evicted) {
		if ((*each)->forecast.outcome == POD_MOVES)
			obstacles_check_volumes(model, *each);
	}
}

/* A pod that follows a leader is sure of a node only as long as the leader is. */
static void
check_leader(struct cluster_model *model, struct pod_placement *placement)
{
	const struct pod_placement *leader = placement->leader;

	if (leader && leader->evicted && leader->forecast.outcome != POD_MOVES)
		placement_conclude(model, placement, POD_UNKNOWN, NULL,
		                   "it must follow %s, which may not move", leader->pod->fact.key);
}

/* A promise that is withdrawn may have been what another promise rested on. */
static void
withdraw_promises(struct drain *drain, const struct budget_statuses *budgets)
{
	for (bool changed = true; changed;) {
		changed = budgets_withdraw_promises(drain->model, budgets);
		EACH (each, &drain->evicted) {
			if ((*each)->forecast.outcome != POD_MOVES)
				continue;
			check_leader(drain->model, *each);
			obstacles_check_ordinals(drain->model, *each);
			changed |= (*each)->forecast.outcome != POD_MOVES;
		}
	}
}

/* A pod that merely lacks room would have had another node, so that stays a fault of the plan. */
static void
wait_for_own_node(struct drain *drain, struct pod_placement *placement)
{
	struct cluster_model *model = drain->model;

	if (!drain->node->returns || placement->forecast.outcome != POD_UNSCHEDULABLE)
		return;
	EACH (node, &model->nodes) {
		enum filter filter = placement_filter(model, placement, node);

		if (node != drain->node && node->present &&
		    (filter == FILTER_RESOURCES || filter == FILTER_PASSED))
			return;
	}
	placement_conclude(model, placement, POD_RETURNS, NULL, "it waits until %s is back, since %s",
	                   drain->node->object->meta.name, placement->forecast.reason);
	placement->forecast.waits = true;
}

static const char *
data_lost(const struct drain *drain, const struct pod *pod)
{
	const struct context *context = drain->model->context;

	if (rook_is_daemon(pod) && drain->node->retires)
		return pool_printf(context->pool, "the data of %s", rook_daemon_name(context, pod));
	if (!rook_is_daemon(pod) && pod_has_host_data(context, pod))
		return "the data of its hostPath volume";
	return pod->empty_dir ? "its emptyDir data" : NULL;
}

static void
annotate(struct drain *drain, struct pod_placement *placement)
{
	struct cluster_model *model = drain->model;
	struct pool *pool = model->context->pool;
	struct pod_forecast *entry = &placement->forecast;
	const struct pod *pod = placement->pod;
	const char *loss = data_lost(drain, pod);

	for (size_t i = 0; entry->outcome != POD_LOST && !entry->again && i < model->nodes.len; i++) {
		struct model_node *node = &model->nodes.at[i];

		if (node->drained_later && placement_filter(model, placement, node) == FILTER_PASSED)
			entry->again = node->object->meta.name;
	}
	if (!drain->dead) {
		surge_check(model, placement);
		outage_check(model, placement);
	}
	if (pod->do_not_evict && !drain->dead) {
		entry->warning = pool_printf(pool, "it asks not to be evicted (%s)", pod->do_not_evict);
		if (!model->context->window->drain.force)
			entry->fix = str_or(entry->fix, "consent with drain.force");
	}
	if (entry->outcome == POD_RETURNS && pod->claims.len && drain->node->retires)
		entry->warning = "if it does, its volume keeps the machine on, and the run stops";
	if (rook_is_daemon(pod) && !drain->node->retires)
		entry->warning = pool_printf(pool, "Ceph lacks %s while the node is cordoned",
		                             rook_daemon_name(model->context, pod));
	else if (rook_is_daemon(pod) && !model->context->window->drain.delete_local_data)
		entry->fix = str_or(entry->fix, "consent with drain.delete-local-data");
	entry->loses_data = loss;
	if (loss)
		entry->reason = text_clean(pool_printf(pool, "%s; it loses %s", entry->reason, loss));
	if (pod->empty_dir && !model->context->window->drain.delete_emptydir_data)
		entry->fix = str_or(entry->fix, "consent with drain.delete-emptydir-data");
	if (entry->drops && placement->moving)
		entry->reason =
			pool_printf(pool, "%s; outage: %s drops to zero", entry->reason, entry->drops);
	if (entry->surge || entry->no_surge)
		entry->reason = text_clean(pool_printf(pool, "%s; %s, as %s", entry->reason,
		                                       entry->surge ? "surge" : "no surge",
		                                       str_or(entry->surge, entry->no_surge)));
	if (entry->warning)
		entry->reason = text_clean(pool_printf(pool, "%s; %s", entry->reason, entry->warning));
}

/* A pod from an earlier drain is listed only if it would have no node to go to from here. */
static void
report_perhaps_evicted(struct drain *drain, struct pod_placement *placement)
{
	struct cluster_model *model = drain->model;

	if (placement_has_node(model, placement))
		return;
	explain_unschedulable(model, placement);
	placement_conclude(model, placement, POD_UNKNOWN, placement->forecast.fix,
	                   "if an earlier drain sent it here: %s", placement->forecast.reason);
	report(drain, placement->forecast);
}

/* The window goes on only once a drain is done, so a blocked pod is taken to have been let go. */
static void
update_model(struct drain *drain)
{
	struct cluster_model *model = drain->model;
	size_t kept = 0;

	EACH (each, &drain->evicted) {
		if ((*each)->moving)
			continue;
		placement_start(model, *each);
		if (is_decided_gone(model, *each))
			mark_gone(model, *each);
	}
	EACH (each, &model->placements) {
		if ((*each)->moving)
			placement_widen(model, *each);
	}
	EACH (each, &model->placements) {
		struct pod_placement *placement = *each;

		placement->pending |= placement->evicted && !placement->gone &&
		                      (placement->forecast.outcome == POD_UNSCHEDULABLE ||
		                       placement->forecast.outcome == POD_INTERRUPTED);
		if (placement->moving)
			placement_end(model, placement);
		if (placement->displaced && !placement->gone)
			model->placements.at[kept++] = placement;
	}
	model->placements.len = kept;
}

/*
 * A node that is back empty has room for as much as it has sent elsewhere. So later drains are forecast as if
 * its pods had never left, and no budget stays spent on those that waited for it.
 */
static void
put_back(struct drain *drain)
{
	struct cluster_model *model = drain->model;
	struct node_usage *usage = model_node_usage(model, drain->node);

	EACH (each, &drain->evicted) {
		struct pod_placement *placement = *each;

		placement->moving = placement->evicted = placement->gone = false;
		*list_add(&model->pool, &usage->pods) = placement->pod;
		quantities_add(model, &usage->requested, &placement->requests, 1);
		if (placement->pod->meta.deleting)
			quantities_add(model, &usage->terminating, &placement->requests, 1);
	}
	drain->evicted.len = 0;
	EACH (disruptions, &model->disruptions)
		*disruptions = (struct budget_disruptions){ disruptions->budget };
	drain->node->drained = false;
}

/* A cause comes before what follows from it. */
static int
rank_of(const struct pod_forecast *entry)
{
	return entry->blocked_by_others ? 2 * POD_LOST + 1 : 2 * (int)entry->outcome;
}

static int
by_severity(const void *a, const void *b)
{
	const struct pod_forecast *one = a, *other = b;
	int order = rank_of(one) - rank_of(other);

	order = order ? order : pod_forecast_is_plain(one) - pod_forecast_is_plain(other);
	return order ? order : strcmp(one->pod->fact.key, other->pod->fact.key);
}

static void
begin_drain(struct cluster_model *model, struct model_node *node)
{
	model->round++;
	model->draining = node;
	node->cordoned = node->drained = true;
	node->drained_later = node->cordoned_by_window = false;
	model->earlier = model->placements.len;
	model->earlier_sums.len = 0;
	model->open = pool_alloc(&model->scratch, model->nodes.len);
	model->uncordoned = pool_alloc(&model->scratch, model->nodes.len);
	EACH (other, &model->nodes) {
		model->open[other->index] = other->present && other != node;
		model->uncordoned[other->index] = other->present && !other->cordoned;
	}
}

void
drain_model_node(struct cluster_model *model, struct model_node *node, bool dead, bool last,
                 struct forecast *forecast)
{
	struct drain drain = { model, node, forecast, dead };

	begin_drain(model, node);
	gather_pods(&drain);
	report_stuck_pods(&drain);

	const struct budget_statuses *budgets =
		budgets_block(model, dead ? &(struct pod_placements){ 0 } : &drain.evicted);

	rank_replicas(&drain);
	schedule_all(&drain);
	budgets_count_disruptions(model, budgets);
	withdraw_promises(&drain, budgets);
	waves_number(model, &drain.evicted);
	EACH (each, &drain.evicted)
		wait_for_own_node(&drain, *each);
	EACH (each, &drain.evicted) {
		annotate(&drain, *each);
		report(&drain, (*each)->forecast);
	}
	EACH (each, &drain.perhaps_evicted)
		report_perhaps_evicted(&drain, *each);
	if (forecast->pods.len)
		qsort(forecast->pods.at, forecast->pods.len, sizeof(*forecast->pods.at), by_severity);
	if (!last && node->returns)
		put_back(&drain);
	if (!last)
		update_model(&drain);
	pool_fini(&model->scratch);
}
