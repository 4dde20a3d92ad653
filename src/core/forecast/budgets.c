/* Which evictions the API server will refuse, by the rules of its eviction handler. */
#include "base/str.h"
#include "core/forecast/world.h"
#include "core/labels.h"
#include "core/pods.h"

#define STARTING_MS MINUTES(5)

/* A budget, with the pods that it selects. */
struct account {
	const struct budget *budget;
	int expected, wanted, healthy;
	const struct pod *ailing; /* an unready one, a stuck one first */
	struct trips evicted;     /* those that it rules on in this drain */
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

static bool
is_stuck(const struct scene *scene, const struct pod *pod)
{
	int64_t since_ms = pod->ready_changed_ms ? pod->ready_changed_ms : pod->meta.created_ms;

	return str_ends(pod->trouble, "BackOff") || str_ends(pod->trouble, "Error") ||
	       str_starts(pod->trouble, "ErrImage") || str_eq(pod->trouble, "Unschedulable") ||
	       scene->now_ms - since_ms > STARTING_MS;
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
		    !selects(account->budget, pod) || pod->meta.deleting || pod_is_finished(pod))
			continue;
		live++;
		account->healthy += pod->ready;
		if (!pod->ready && (!account->ailing || is_stuck(world->scene, pod)))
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
	const struct workload *workload = workload_find(world->scene, pod_workload_name(world->scene, pod));

	account->expected = account->healthy = budget->healthy;
	account->wanted = budget->desired_healthy;
	if (budget->current && budget->allowed > 0)
		return;

	bool by_scale = budget->max_unavailable || str_ends(budget->min_available, "%");
	int live = survey(world, account);

	/* The controller cannot count what has no scale, and then allows nothing. */
	account->expected =
		budget->current && by_scale ? budget->expected : MAX(live, workload ? workload->desired : 0);
	if (budget->max_unavailable)
		account->wanted =
			MAX(account->expected - share_of(budget->max_unavailable, account->expected), 0);
	else if (budget->min_available)
		account->wanted = share_of(budget->min_available, account->expected);
	else
		account->expected = 0;
}

/* Operators such as Longhorn's, Rook's and CloudNativePG's lift their own budgets once a node is cordoned. */
static bool
defer_to_operator(struct world *world, struct trip *trip, const struct budget *budget)
{
	const struct scene *scene = world->scene;
	const char *volume = NULL;

	if (budget->meta.owner_kind) {
		trip_conclude(world, trip, FATE_UNKNOWN, NULL,
		              "budget %s allows no eviction unless its %s, %s, changes that",
		              budget->fact.key, budget->meta.owner_kind, budget->meta.owner_name);
		return true;
	}
	if (!str_starts(budget->meta.name, "instance-manager-"))
		return false;
	EACH_FACT (struct attachment, attachment,
	           feed_on_node(scene_feed(scene, SOURCE_ATTACHMENTS), world->leaving->node->meta.name))
		volume = str_eq(attachment->driver, "driver.longhorn.io") ? attachment->volume : volume;
	trip_conclude(world, trip, FATE_UNKNOWN, NULL,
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

	if (defer_to_operator(world, trip, budget))
		return;
	if (!account->expected) {
		trip_conclude(world, trip, FATE_BLOCKED, "give it a whole number as minAvailable",
		              "budget %s can never allow one: it cannot tell how many pods to expect", key);
	} else if (account->expected <= account->wanted) {
		trip_conclude(world, trip, FATE_BLOCKED,
		              budget->max_unavailable ? "raise its maxUnavailable"
		                                      : "add a replica, or lower its minAvailable",
		              "budget %s can never allow one: %s is %s, with %d pod%s", key,
		              budget->max_unavailable ? "maxUnavailable" : "minAvailable",
		              str_or(budget->max_unavailable, budget->min_available), account->expected,
		              str_plural((size_t)account->expected));
	} else if (!ailing) {
		trip_conclude(world, trip, FATE_BLOCKED, NULL,
		              "budget %s allows none while only %d of %d are ready", key, account->healthy,
		              account->expected);
		trip->prospect.for_now = true;
	} else {
		trip_conclude(world, trip, FATE_BLOCKED,
		              trip->pod->ready ? "mend that pod"
		                               : "mend it, or set unhealthyPodEvictionPolicy: AlwaysAllow",
		              "budget %s allows none while %s is unready (%s)", key, ailing->fact.key,
		              str_or(ailing->trouble, "starting"));
		trip->prospect.for_now = !is_stuck(world->scene, ailing);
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

/* A pod that is evicted and does not come back keeps its share of the budget, and holds the rest. */
static void
charge(struct world *world, const struct account *account)
{
	struct toll *toll = toll_of(world, account->budget);
	int spare = account->healthy - account->wanted;
	const char *key = account->budget->fact.key;

	EACH (each, &account->evicted) {
		struct trip *trip = *each;
		enum fate fate = trip->prospect.fate;

		if (!trip->pod->ready || fate == FATE_BLOCKED || fate >= FATE_INTERRUPTED)
			continue;
		if (fate == FATE_LOST && toll->lost >= spare)
			trip_conclude(world, trip, FATE_BLOCKED, "lower its minAvailable",
			              "budget %s is spent on pods that nothing recreates", key);
		toll->lost += fate == FATE_LOST;
		toll->at_risk++;
		toll->example = trip->pod;
	}
	EACH (each, &account->evicted) {
		if ((*each)->prospect.fate == FATE_MOVES && (*each)->pod->ready && toll->at_risk >= spare)
			trip_conclude(world, *each, FATE_UNKNOWN, NULL,
			              "budget %s holds it if %s goes first and does not come back", key,
			              toll->example->fact.key);
	}
}

static void
settle_account(struct world *world, struct account *account)
{
	const struct budget *budget = account->budget;

	open_account(world, account);

	bool open = account->expected && account->healthy > account->wanted;
	bool intact = account->healthy >= account->wanted && account->wanted > 0;

	EACH (each, &account->evicted) {
		if (!open && ((*each)->pod->ready || !(intact || budget->always_allows_unhealthy)))
			refuse(world, account, *each);
		else if (!budget->current && (*each)->prospect.fate == FATE_MOVES)
			trip_conclude(world, *each, FATE_UNKNOWN, NULL, "budget %s has no status yet",
			              budget->fact.key);
	}
	if (open)
		charge(world, account);
}

/* The one budget that rules on it, or NULL. */
static const struct budget *
ruling_budget(struct world *world, struct trip *trip)
{
	const struct budget *found = NULL;

	if (trip->pod->phase == PHASE_PENDING || trip->pod->meta.deleting)
		return NULL;
	EACH_FACT (struct budget, budget, feed_all(scene_feed(world->scene, SOURCE_BUDGETS))) {
		if (!selects(budget, trip->pod))
			continue;
		if (found) {
			trip_conclude(world, trip, FATE_BLOCKED, "narrow the selector of one",
			              "budgets %s and %s overlap, and no pod under two can be evicted",
			              found->fact.key, budget->fact.key);
			return NULL;
		}
		found = budget;
	}
	return found;
}

void
budgets_apply(struct world *world, const struct trips *evicted)
{
	LIST(struct account) accounts = { 0 };

	EACH (each, evicted) {
		const struct budget *budget = ruling_budget(world, *each);
		struct account *found = NULL;

		if (!budget)
			continue;
		EACH (account, &accounts)
			found = account->budget == budget ? account : found;
		found = found ? found : list_add(&world->scratch, &accounts);
		found->budget = budget;
		*list_add(&world->scratch, &found->evicted) = *each;
	}
	EACH (account, &accounts)
		settle_account(world, account);
}
