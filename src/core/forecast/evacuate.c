/* One drain: who leaves, what becomes of each, and where they may all be afterwards. */
#include "base/str.h"
#include "base/text.h"
#include "core/cluster/losses.h"
#include "core/cluster/pods.h"
#include "core/forecast/world.h"

struct drain {
	struct world *world;
	struct site *site;
	struct forecast *forecast;
	bool dead;
	struct trips evicted; /* certainly on the node */
	struct trips strays;  /* perhaps on it, after an earlier drain */
};

static void
report(struct drain *drain, struct pod_forecast pod_forecast)
{
	*list_add(drain->world->context->pool, &drain->forecast->pods) = pod_forecast;
}

/* Says why the drain leaves the pod alone. The reason is NULL if the pod is evicted. */
static struct pod_forecast
exemption(const struct drain *drain, const struct pod *pod)
{
	const struct context *context = drain->world->context;
	struct pod_forecast stays = { pod, POD_STAYS };

	if (pod_drain_verdict(context, pod).stays)
		stays.reason = pod->mirror ? "it is a static pod" : "it belongs to a DaemonSet";
	else if (!drain->dead && pod_is_awaited(context, pod))
		stays.reason = "the drain waits for its Job to finish";
	else if (!drain->site->retires && pod_is_pinned(context, pod))
		stays.reason = stays.warning = "its template has nodeName, so it runs on past the cordon";
	return stays;
}

/* Nothing runs in such a pod, so it holds no drain. But it stays until someone removes the finalizer. */
static void
report_stuck_pods(struct drain *drain)
{
	const struct context *context = drain->world->context;

	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(context, SOURCE_PODS), drain->site->node->meta.name)) {
		if (!pod->finalizer || !pod_is_finished(pod) ||
		    str_starts(pod->finalizer, "batch.kubernetes.io/"))
			continue;

		const char *reason = text_clean(pool_printf(
			context->pool, "it has ended, but the finalizer %s holds it", pod->finalizer));

		report(drain, (struct pod_forecast){ pod, POD_STAYS, reason, .warning = reason });
	}
}

static void
add_evicted(struct drain *drain, struct trip *trip)
{
	struct world *world = drain->world;

	trip_start(world, trip);
	trip->resident = true;
	*list_add(&world->scratch, &drain->evicted) = trip;
	*list_add(&world->pool, &world->trips) = trip;
}

static void
gather(struct drain *drain)
{
	struct world *world = drain->world;
	struct stock *stock = site_stock(world, drain->site);
	struct load known = { 0 };
	size_t kept = 0;

	EACH (each, &world->trips) {
		(*each)->first_open = 0;
		if ((*each)->homeless || (*each)->may_be_on[drain->site->index])
			trip_start(world, *each);
		if ((*each)->moving && !(*each)->homeless)
			*list_add(&world->scratch, &drain->strays) = *each;
	}
	EACH (resident, &stock->residents) {
		const struct pod *pod = *resident;
		struct pod_forecast stays = exemption(drain, pod);

		if (stays.reason)
			report(drain, stays);
		/* Only a StatefulSet waits for a pod's end before it makes the next. */
		if (stays.reason || (pod->meta.deleting && !str_eq(pod->meta.owner_kind, "StatefulSet"))) {
			stock->residents.at[kept++] = *resident;
			continue;
		}

		struct trip *trip = trip_of(world, world_tenant(world, pod));

		add_evicted(drain, trip);
		load_add(world, &known, &trip->need, 1);
		if (pod->meta.deleting)
			load_add(world, &stock->ebbing, &trip->need, -1);
	}
	stock->residents.len = kept;
	load_add(world, &stock->settled, &known, -1);

	/* However many strays may be on the node, they are no more than it holds. */
	for (size_t r = 0; r < RESOURCES_MOST; r++) {
		int64_t room = r < world->resource_count ? site_limit(world, drain->site, r) : 0;

		world->most_sent.of[r] = MAX(known.of[r], room - stock->settled.of[r] + stock->ebbing.of[r]);
	}
}

/* A blocked pod stays where it is, and takes no room from the others. Those line up behind their twins. */
static void
line_up(struct drain *drain)
{
	EACH (each, &drain->evicted) {
		struct trip *trip = *each;

		trip->moving = !trip->pod_forecast.reason;
		for (struct trip **twin = drain->evicted.at; trip->moving && twin < each; twin++) {
			if ((*twin)->moving && !(*twin)->next_twin &&
			    str_eq(trip->pod->meta.owner_kind, "ReplicaSet") &&
			    str_eq((*twin)->pod->fact.owner, trip->pod->fact.owner)) {
				(*twin)->next_twin = trip;
				trip->rank = (*twin)->rank + 1;
			}
		}
	}
}

static void
retire(struct world *world, struct trip *trip)
{
	memset(trip->bars, BAR_ABSENT, world->sites.len);
	trip->gone = true;
}

static bool
may_return(const struct drain *drain, struct trip *trip)
{
	return !drain->dead && trip->tolerates_cordon &&
	       trip_bar(drain->world, trip, drain->site) == BAR_CORDON;
}

/* A pod that takes a node by force sets others adrift, and no promise to a lesser pod then holds. */
static void
allow_for_preemption(struct drain *drain, const struct trips *unplaced)
{
	struct world *world = drain->world;

	EACH (each, unplaced) {
		const struct pod *pod = (*each)->pod;

		if (!crowd_yields_to(world, *each))
			continue;
		trip_conclude(world, *each, POD_UNKNOWN, "add capacity",
		              "it may have to preempt pods of lower priority to find a node");
		EACH (other, &drain->evicted) {
			if ((*other)->pod_forecast.outcome == POD_MOVES &&
			    (*other)->pod->priority < pod->priority)
				trip_conclude(world, *other, POD_UNKNOWN, "add capacity",
				              "pods that %s preempts may take its place", pod->fact.key);
		}
	}
}

static void
place_all(struct drain *drain)
{
	struct world *world = drain->world;
	struct trips seeking = { 0 }, unplaced = { 0 };

	EACH (each, &drain->evicted) {
		trip_tie(world, *each);
		if (!(*each)->moving)
			continue;
		if (obstacle_decides(world, *each) && (*each)->pod_forecast.outcome <= POD_LOST)
			retire(world, *each);
		else if (may_return(drain, *each) && (*each)->pod_forecast.outcome != POD_INTERRUPTED)
			trip_conclude(world, *each, POD_RETURNS, "narrow its tolerations",
			              "it tolerates the cordon, and may come back to the same node");
	}
	EACH (each, &drain->evicted) {
		enum pod_outcome outcome = (*each)->pod_forecast.outcome;

		if (!(*each)->pod_forecast.reason || (*each)->gone || outcome == POD_INTERRUPTED ||
		    outcome == POD_RETURNS)
			*list_add(&world->scratch, &seeking) = *each;
	}
	/* A dead node's pods are not evicted, and all go at once. */
	waves_place(world, &seeking, !drain->dead);
	EACH (each, &seeking) {
		if ((*each)->pod_forecast.outcome <= POD_UNKNOWN)
			*list_add(&world->scratch, &unplaced) = *each;
	}
	allow_for_preemption(drain, &unplaced);
	EACH (each, &drain->evicted) {
		if ((*each)->pod_forecast.outcome == POD_MOVES)
			obstacle_qualifies(world, *each);
	}
}

/* A pod that was to follow another stays behind, or waits, if that one does. */
static void
hold_follower(struct world *world, struct trip *trip)
{
	const struct trip *leader = trip->leader;

	if (leader && leader->resident && leader->pod_forecast.outcome != POD_MOVES)
		trip_conclude(world, trip, POD_UNKNOWN, NULL, "it must follow %s, which may not move",
		              leader->pod->fact.key);
}

/* Each promise that is taken back may have been what another rested on. */
static void
withdraw_promises(struct drain *drain, const struct ledger *ledger)
{
	for (bool changed = true; changed;) {
		changed = budgets_doubt(drain->world, ledger);
		EACH (each, &drain->evicted) {
			if ((*each)->pod_forecast.outcome != POD_MOVES)
				continue;
			hold_follower(drain->world, *each);
			obstacle_in_line(drain->world, *each);
			changed |= (*each)->pod_forecast.outcome != POD_MOVES;
		}
	}
}

static void
annotate(struct drain *drain, struct trip *trip)
{
	struct world *world = drain->world;
	struct pool *pool = world->context->pool;
	struct pod_forecast *pod_forecast = &trip->pod_forecast;
	const struct pod *pod = trip->pod;
	const char *loss = pod_has_host_data(world->context, pod) ? "the data of its hostPath volume"
	                   : pod->empty_dir                       ? "its emptyDir data"
	                                                          : NULL;

	for (size_t i = 0; pod_forecast->outcome != POD_LOST && !pod_forecast->again && i < world->sites.len;
	     i++) {
		struct site *site = &world->sites.at[i];

		if (site->doomed && trip_bar(world, trip, site) == BAR_NONE)
			pod_forecast->again = site->node->meta.name;
	}
	if (!drain->dead)
		last_pod_weigh(world, trip);
	if (pod->do_not_evict && !drain->dead) {
		pod_forecast->warning =
			pool_printf(pool, "it asks not to be evicted (%s)", pod->do_not_evict);
		if (!world->context->window->drain.force)
			pod_forecast->fix = str_or(pod_forecast->fix, "consent with drain.force");
	}
	if (pod_forecast->outcome == POD_RETURNS && pod->claims.len && drain->site->retires)
		pod_forecast->warning = "if it does, its volume keeps the machine on, and the run stops";
	pod_forecast->loses_data = loss;
	if (loss)
		pod_forecast->reason = pool_printf(pool, "%s; it loses %s", pod_forecast->reason, loss);
	if (pod->empty_dir && !world->context->window->drain.delete_emptydir_data)
		pod_forecast->fix = str_or(pod_forecast->fix, "consent with drain.delete-emptydir-data");
	if (pod_forecast->drops && trip->moving)
		pod_forecast->reason = pool_printf(pool, "%s; outage: %s drops to zero", pod_forecast->reason,
		                                   pod_forecast->drops);
	if (pod_forecast->warning)
		pod_forecast->reason =
			text_clean(pool_printf(pool, "%s; %s", pod_forecast->reason, pod_forecast->warning));
}

/* One that has somewhere to go was promised nothing here, so only one that has not is worth a line. */
static void
report_stray(struct drain *drain, struct trip *trip)
{
	struct world *world = drain->world;

	EACH (site, &world->sites) {
		if (site->present && trip_bar(world, trip, site) == BAR_NONE)
			return;
	}
	explain_homeless(world, trip);
	trip_conclude(world, trip, POD_UNKNOWN, trip->pod_forecast.fix,
	              "if an earlier drain sent it here: %s", trip->pod_forecast.reason);
	report(drain, trip->pod_forecast);
}

/* The window goes on only once a drain is done, so a blocked pod is taken to have been let go. */
static void
disperse(struct drain *drain)
{
	struct world *world = drain->world;
	size_t kept = 0;

	EACH (each, &drain->evicted) {
		if ((*each)->moving)
			continue;
		trip_start(world, *each);
		if (obstacle_decides(world, *each) && (*each)->pod_forecast.outcome <= POD_LOST)
			retire(world, *each);
	}
	EACH (each, &world->trips) {
		if ((*each)->moving)
			trip_widen(world, *each);
	}
	EACH (each, &world->trips) {
		struct trip *trip = *each;

		trip->homeless |= trip->resident && !trip->gone &&
		                  (trip->pod_forecast.outcome == POD_UNSCHEDULABLE ||
		                   trip->pod_forecast.outcome == POD_INTERRUPTED);
		if (trip->moving)
			trip_end(world, trip);
		if (trip->displaced && !trip->gone)
			world->trips.at[kept++] = trip;
	}
	world->trips.len = kept;
}

/* A cause comes before what follows from it. */
static int
rank_of(const struct pod_forecast *pod_forecast)
{
	return pod_forecast->in_wake ? 2 * POD_LOST + 1 : 2 * (int)pod_forecast->outcome;
}

static int
by_gravity(const void *a, const void *b)
{
	const struct pod_forecast *one = a, *other = b;
	int order = rank_of(one) - rank_of(other);

	order = order ? order : pod_forecast_is_plain(one) - pod_forecast_is_plain(other);
	return order ? order : strcmp(one->pod->fact.key, other->pod->fact.key);
}

void
evacuate(struct world *world, struct site *site, bool dead, bool last, struct forecast *forecast)
{
	struct drain drain = { world, site, forecast, dead };

	world->round++;
	world->leaving = site;
	site->cordoned = site->emptied = true;
	site->doomed = site->shut_by_window = false;
	gather(&drain);
	report_stuck_pods(&drain);

	const struct ledger *ledger = budgets_hold(world, dead ? &(struct trips){ 0 } : &drain.evicted);

	line_up(&drain);
	place_all(&drain);
	budgets_charge(world, ledger);
	withdraw_promises(&drain, ledger);
	waves_number(world, &drain.evicted);
	EACH (each, &drain.evicted) {
		annotate(&drain, *each);
		report(&drain, (*each)->pod_forecast);
	}
	EACH (each, &drain.strays)
		report_stray(&drain, *each);
	if (forecast->pods.len)
		qsort(forecast->pods.at, forecast->pods.len, sizeof(*forecast->pods.at), by_gravity);
	if (!last)
		disperse(&drain);
	pool_fini(&world->scratch);
}
