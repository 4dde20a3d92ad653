/* Which evictions the API server will refuse, by the rules of its eviction handler. */
#include "base/str.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"
#include "core/forecast/world.h"

/* A budget, with the pods that it selects. */
struct account {
	const struct budget *budget;
	int expected, wanted, healthy;
	int at_risk;              /* those that earlier drains let go, and that may not come back */
	int selected;             /* The live pods that it selects, once they have been surveyed. */
	bool scaleless;           /* one of them has an owner without a count of replicas */
	const struct pod *ailing; /* an unready one, a stuck one first */
	struct trips evicted;     /* those that it rules on in this drain */
};

struct ledger {
	struct account *at;
	size_t len;
};

static bool
selects(const struct budget *budget, const struct pod *pod)
{
	return str_eq(budget->meta.space, pod->meta.space) &&
	       selector_matches(&budget->pods, &pod->meta.labels);
}

/* A percentage rounds up, whichever way the budget is put. */
static int
share_of(const char *text, int total)
{
	int64_t number = MIN(strtoll(text, NULL, 10), INT32_MAX);

	return (int)(str_ends(text, "%") ? MIN((number * total + 99) / 100, total) : number);
}

static int
survey(struct world *world, struct account *account)
{
	uint64_t signature = selector_signature(&account->budget->pods);
	int live = 0;

	account->healthy = 0;
	EACH (tenant, &world->tenants) {
		const struct pod *pod = tenant->pod;

		if (!tenant_may_match(tenant, signature) || tenant->imagined ||
		    !selects(account->budget, pod) || !pod_is_live(pod))
			continue;
		live++;
		account->scaleless |=
			str_eq(pod->meta.owner_kind, "Job") || str_eq(pod->meta.owner_kind, "DaemonSet");
		account->healthy += pod->ready;
		if (!pod->ready && (!account->ailing || pod_is_failing(world->context, pod)))
			account->ailing = pod;
	}
	return live;
}

/* Its status will do while it allows an eviction. Otherwise the pods tell whether that will pass. */
static void
open_account(struct world *world, struct account *account)
{
	const struct budget *budget = account->budget;
	const struct pod *pod = account->evicted.at[0]->pod;
	const struct workload *workload =
		workload_find(world->context, pod_workload_name(world->context, pod));

	account->expected = account->healthy = budget->healthy;
	account->wanted = budget->desired_healthy;
	if (budget->sync_error)
		account->expected = 0;
	if (budget->sync_error || (budget->current && budget->allowed > 0))
		return;

	bool by_scale = budget->max_unavailable || str_ends(budget->min_available, "%");
	int live = account->selected = survey(world, account);

	/* The controller cannot count what has no scale, and then allows nothing. */
	if (by_scale && (account->scaleless || budget->current))
		account->expected = account->scaleless ? 0 : budget->expected;
	else
		account->expected = MAX(live, workload ? workload->desired : 0);
	if (budget->max_unavailable)
		account->wanted =
			MAX(account->expected - share_of(budget->max_unavailable, account->expected), 0);
	else if (budget->min_available)
		account->wanted = share_of(budget->min_available, account->expected);
	else
		account->expected = 0;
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
defer_to_operator(struct world *world, const struct account *account, struct trip *trip)
{
	const struct context *context = world->context;
	const struct budget *budget = account->budget;
	bool standby = has_standby(context, budget, trip->pod);
	const char *volume = NULL;

	if (budget->meta.owner_kind &&
	    (standby || account->selected > 1 || str_eq(budget->meta.owner_kind, "VirtualMachineInstance"))) {
		trip_conclude(world, trip, POD_UNKNOWN, NULL,
		              "budget %s allows no eviction unless its %s, %s, changes that",
		              budget->fact.key, budget->meta.owner_kind, budget->meta.owner_name);
		return true;
	}
	if (standby && account->selected == 1) {
		trip_conclude(
			world, trip, POD_UNKNOWN, NULL,
			"budget %s picks this one pod of its set, and holds it until another takes its role",
			budget->fact.key);
		return true;
	}
	if (!str_starts(budget->meta.name, "instance-manager-"))
		return false;
	EACH_FACT (struct attachment, attachment,
	           feed_on_node(context_feed(context, SOURCE_ATTACHMENTS), world->leaving->node->meta.name))
		volume = str_eq(attachment->driver, "driver.longhorn.io") ? attachment->volume : volume;
	trip_conclude(world, trip, POD_UNKNOWN, NULL,
	              "Longhorn lifts budget %s once %s%s detached and no last replica is on the node",
	              budget->fact.key, str_or(volume, "its volumes are"), volume ? " is" : "");
	return true;
}

static void
refuse(struct world *world, const struct account *account, struct trip *trip)
{
	const struct budget *budget = account->budget;
	const struct pod *ailing = account->ailing;
	const char *key = budget->fact.key;

	if (budget->sync_error) {
		trip_conclude(world, trip, POD_BLOCKED,
		              "narrow its selector, or give it a whole number as minAvailable",
		              "budget %s can never allow one: its controller says \"%s\"", key,
		              budget->sync_error);
		return;
	}
	if (defer_to_operator(world, account, trip))
		return;
	if (!account->expected) {
		trip_conclude(world, trip, POD_BLOCKED, "give it a whole number as minAvailable",
		              "budget %s can never allow one: it cannot tell how many pods to expect", key);
	} else if (account->expected <= account->wanted) {
		trip_conclude(world, trip, POD_BLOCKED,
		              budget->max_unavailable ? "raise its maxUnavailable"
		                                      : "add a replica, or lower its minAvailable",
		              "budget %s can never allow one: %s is %s, with %d pod%s", key,
		              budget->max_unavailable ? "maxUnavailable" : "minAvailable",
		              str_or(budget->max_unavailable, budget->min_available), account->expected,
		              str_plural((size_t)account->expected));
	} else if (!ailing) {
		trip_conclude(world, trip, POD_BLOCKED, NULL,
		              "budget %s allows none while only %d of %d are ready", key, account->healthy,
		              account->expected);
		trip->pod_forecast.for_now = true;
	} else {
		trip_conclude(world, trip, POD_BLOCKED,
		              trip->pod->ready ? "mend that pod"
		                               : "mend it, or set unhealthyPodEvictionPolicy: AlwaysAllow",
		              "budget %s allows none while %s is unready (%s)", key, ailing->fact.key,
		              str_or(ailing->trouble, "starting"));
		trip->pod_forecast.for_now = !pod_is_failing(world->context, ailing);
	}
}

static struct toll *
toll_of(struct world *world, const struct budget *budget)
{
	EACH (toll, &world->tolls) {
		if (toll->budget == budget)
			return toll;
	}

	struct toll *toll = list_add(&world->pool, &world->tolls);

	toll->budget = budget;
	return toll;
}

/* One that tolerates the cordon has room on its old node, but other pods may keep it off that too. */
static bool
may_not_come_back(const struct trip *trip)
{
	const struct placement *placement = &trip->pod->placement;
	enum pod_outcome outcome = trip->pod_forecast.outcome;

	if (outcome == POD_RETURNS)
		return trip->pod->ready &&
		       (trip->rivals.len || placement->affinity.len || placement->spreads.len);
	return trip->pod->ready && (outcome > POD_BLOCKED || trip->pod_forecast.in_wake) &&
	       outcome < POD_INTERRUPTED;
}

/*
 * Any replica can keep the promise to the first of them. But a later wave waits for that very pod, which a
 * twin that is evicted sooner could hold.
 */
static bool
goes_before(const struct world *world, const struct trip *trip, const struct trip *other)
{
	return trip_precedes(trip, other) &&
	       (other->set_back != trip->set_back || trip->set_back == MIN(world->waves, 1));
}

/* What would mend its first fate still would, so only the outcome and the reason change. */
static void
hold_back(struct world *world, struct trip *trip, const struct budget *budget)
{
	struct pod_forecast *pod_forecast = &trip->pod_forecast;

	pod_forecast->reason =
		pool_printf(world->context->pool, "budget %s is spent on pods that do not come back: %s",
	                    budget->fact.key, pod_forecast->reason);
	pod_forecast->fix = pod_forecast->outcome == POD_LOST ? "lower its minAvailable" : pod_forecast->fix;
	pod_forecast->outcome = POD_BLOCKED;
	pod_forecast->in_wake = true;
}

/* A pod that is evicted and does not come back keeps its share of the budget, and holds the rest. */
static void
charge(struct world *world, struct account *account)
{
	struct toll *toll = toll_of(world, account->budget);
	int spare = account->healthy - account->wanted;

	account->at_risk = toll->at_risk;
	EACH (each, &account->evicted) {
		bool certain = (*each)->pod_forecast.outcome < POD_UNKNOWN;

		if (!may_not_come_back(*each))
			continue;
		if (certain && toll->lost >= spare) {
			hold_back(world, *each, account->budget);
			continue;
		}
		toll->lost += certain;
		toll->at_risk++;
		toll->example = (*each)->pod;
	}
}

/* A pod that may not come back, if enough such can go before this one to spend the budget; or NULL. */
static const struct pod *
find_spender(struct world *world, const struct account *account, const struct trip *trip)
{
	const struct pod *example = toll_of(world, account->budget)->example;
	int ahead = account->at_risk;

	EACH (other, &account->evicted) {
		if (may_not_come_back(*other) && !goes_before(world, trip, *other)) {
			example = example ? example : (*other)->pod;
			ahead++;
		}
	}
	return ahead >= account->healthy - account->wanted ? example : NULL;
}

static bool
is_open(const struct account *account)
{
	return account->expected && account->healthy > account->wanted;
}

/* Unready pods may go beyond the limit, and an operator may raise it. */
static int
most_away(const struct account *account)
{
	const struct budget *budget = account->budget;
	bool firm = is_open(account) && budget->current && !budget->meta.owner_kind;

	EACH (each, &account->evicted)
		firm &= (*each)->pod->ready;
	return firm ? MAX(budget->expected, account->healthy) - account->wanted : 0;
}

static void
hold(struct world *world, const struct account *account)
{
	int abreast = most_away(account);
	bool lets_unready_go = account->budget->always_allows_unhealthy ||
	                       (account->healthy >= account->wanted && account->wanted > 0);

	EACH (each, &account->evicted) {
		struct trip *trip = *each;

		trip->abreast = abreast;
		if (!is_open(account) && (trip->pod->ready || !lets_unready_go))
			refuse(world, account, trip);
		else if (!account->budget->current)
			trip_conclude(world, trip, POD_UNKNOWN, NULL, "budget %s has no status yet",
			              account->budget->fact.key);
		if (trip->pod_forecast.reason && !pod_forecast_refuses(&trip->pod_forecast)) {
			trip->delay = trip->pod_forecast;
			trip->pod_forecast = (struct pod_forecast){ .pod = trip->pod };
		}
	}
}

/* The one budget that rules on it, or NULL. */
static const struct budget *
ruling_budget(struct world *world, struct trip *trip)
{
	const struct budget *found = NULL;
	const uint64_t *signature = world->budget_signatures;

	if (trip->pod->phase == PHASE_PENDING || trip->pod->meta.deleting)
		return NULL;
	EACH_FACT (struct budget, budget, feed_all(context_feed(world->context, SOURCE_BUDGETS))) {
		if (!tenant_may_match(trip->tenant, *signature++) || !selects(budget, trip->pod))
			continue;
		if (found) {
			trip_conclude(world, trip, POD_BLOCKED, "narrow the selector of one",
			              "budgets %s and %s overlap, and no pod under two can be evicted",
			              found->fact.key, budget->fact.key);
			return NULL;
		}
		found = budget;
	}
	return found;
}

struct ledger *
budgets_hold(struct world *world, const struct trips *evicted)
{
	struct ledger *ledger = pool_alloc(&world->scratch, sizeof(*ledger));

	EACH (each, evicted) {
		const struct budget *budget = ruling_budget(world, *each);
		struct account *found = NULL;

		if (!budget)
			continue;
		EACH (account, ledger)
			found = account->budget == budget ? account : found;
		found = found ? found : list_add(&world->scratch, ledger);
		found->budget = budget;
		*list_add(&world->scratch, &found->evicted) = *each;
	}
	EACH (account, ledger) {
		open_account(world, account);
		hold(world, account);
	}
	return ledger;
}

void
budgets_charge(struct world *world, const struct ledger *ledger)
{
	EACH (account, ledger) {
		if (is_open(account))
			charge(world, account);
		EACH (each, &account->evicted) {
			enum pod_outcome outcome = (*each)->pod_forecast.outcome;

			if ((*each)->delay.reason && outcome >= POD_UNKNOWN)
				(*each)->pod_forecast = (*each)->delay;
		}
	}
}

bool
budgets_doubt(struct world *world, const struct ledger *ledger)
{
	bool changed = false;

	EACH (account, ledger) {
		EACH (each, &account->evicted) {
			bool ruled = is_open(account) && (*each)->pod_forecast.outcome == POD_MOVES &&
			             (*each)->pod->ready;
			const struct pod *spender = ruled ? find_spender(world, account, *each) : NULL;

			if (spender)
				trip_conclude(world, *each, POD_UNKNOWN, NULL,
				              "budget %s holds it if %s goes first and does not come back",
				              account->budget->fact.key, spender->fact.key);
			changed |= spender != NULL;
		}
	}
	return changed;
}
