/* Which pods get a surge, which will not start again, and how long it all takes. */
#include "core/facts/labels.h"
#include "tests/unit/forecast_cases.h"

#define SURGE "; surge, as "
#define NO_SURGE "drops to zero; no surge, as "

static struct reply *
right(struct fixture *f, const char *subject, bool granted)
{
	struct reply *reply = fact_new(struct reply);

	reply->ok = granted;
	store_put_take(&f->store, fixture_feed(f, SOURCE_RIGHT, subject), reply);
	return reply;
}

static struct pod *
hashed(struct fixture *f, struct pod *pod)
{
	fixture_set(f, &pod->meta.labels, TEMPLATE_HASH_LABEL, "5d9c");
	pod->start_s = 10;
	return pod;
}

static struct fixture *
surging(void)
{
	struct fixture *f = drained();

	hashed(f, POD(f, "shop/app-0"));
	WORKLOAD(APP)->max_surge = "25%";
	SET->desired = 1;
	right(f, "patch pods", true);
	return f;
}

static struct admission *
admission(struct fixture *f)
{
	struct admission *admission = fact_new(struct admission);

	admission->fact.key = "ReplicaSet/shop/app-rs";
	store_put_take(&f->store, fixture_feed(f, SOURCE_ADMISSION, NULL), admission);
	return admission;
}

static struct pod_term
own_term(struct fixture *f, const char *key)
{
	return (struct pod_term){ selector_of(f, "app", "app"), .topology_key = key };
}

static void
spread_by_zone(struct fixture *f, struct pod *pod)
{
	*list_add(&f->pool, &pod->scheduling.spreads) =
		(struct spread){ selector_of(f, "app", "app"), .topology_key = ZONE, .max_skew = 1 };
}

static void
who_gets_one(void **state)
{
	given = surging;
	FORECAST(POD_MOVES, SURGE "shop/app would drop to zero", (void)0);
	FORECAST(POD_MOVES, "has room for it; fix", hashed(f, add(f, APP, "worker-2")));
	FORECAST(POD_MOVES, SURGE "the window has 'surge: all'", hashed(f, add(f, APP, "worker-2")),
	         f->window.drain.surge = SURGE_ALL);
	FORECAST(POD_MOVES, NO_SURGE "the window has 'surge: never'", f->window.drain.surge = SURGE_NEVER);
	FORECAST(POD_MOVES, SURGE "budget shop/app would hold it for good", guard(f, "1", NULL, 1, 1));
	FORECAST(POD_MOVES, SURGE "budget", hashed(f, add(f, APP, "worker-2")), guard(f, NULL, "0", 2, 2));
	FORECAST(POD_BLOCKED, "can never allow one", guard(f, "2", NULL, 1, 2));
	FORECAST(POD_BLOCKED, "with 1 pod; no surge, as ", guard(f, "1", NULL, 1, 1), needs_label(f, p));
	FORECAST(POD_BLOCKED, "its newer pod app-1 is failing", CRASH(hashed(f, add(f, APP, "worker-2"))));
	FORECAST(POD_ENDS, "an earlier surge has started its successor", guard(f, "1", NULL, 1, 1),
	         p->released = &(struct release){ "5d9c", "june" });
}

static void
what_forbids_one(void **state)
{
	given = surging;
	FORECAST(POD_MOVES, NO_SURGE "its Deployment is being rolled out", WORKLOAD(APP)->outdated = 1);
	FORECAST(POD_MOVES, NO_SURGE "its Deployment has maxSurge 0", WORKLOAD(APP)->max_surge = "0%");
	FORECAST(POD_UNKNOWN, NO_SURGE "only one node can mount", fixture_add_claim(f, p, "pv"));
	FORECAST(POD_UNKNOWN, SURGE,
	         fixture_add_name(f, &fixture_add_claim(f, p, "pv")->access_modes, "ReadWriteMany"));
	FORECAST(POD_MOVES, NO_SURGE "it keeps data in a hostPath", p->host_data = true);
	FORECAST(POD_RETURNS, NO_SURGE "it tolerates the cordon",
	         list_add(&f->pool, &p->scheduling.tolerations)->exists = true);
	FORECAST(POD_MOVES, NO_SURGE "Service shop/blue selects on",
	         service_of(f, "blue", "app")->pods = selector_of(f, TEMPLATE_HASH_LABEL, "5d9c"));
	FORECAST(POD_MOVES, SURGE,
	         service_of(f, "green", "app")->pods = selector_of(f, TEMPLATE_HASH_LABEL, "other"));
	FORECAST(POD_BLOCKED, "no surge, as budget shop/app selects on",
	         guard(f, "1", NULL, 1, 1)->pods = selector_of(f, TEMPLATE_HASH_LABEL, "5d9c"));
	FORECAST(POD_MOVES, NO_SURGE "exceeded quota", admission(f)->full_quota = "exceeded quota");
	FORECAST(POD_MOVES, NO_SURGE "this user may not patch pods", right(f, "patch pods", false),
	         right(f, "patch pods shop", false));
	FORECAST(POD_MOVES, SURGE, right(f, "patch pods", false), right(f, "patch pods shop", true));
	FORECAST(POD_MOVES, NO_SURGE "this user may not watch endpoint slices",
	         fixture_forbid(f, SOURCE_SLICES, NULL, "no"));
}

/* worker-2 is in the old node's zone, and worker-3 in another. */
static void
the_old_pod_still_counts(void **state)
{
	given = surging;
	FORECAST(POD_MOVES, SURGE, *list_add(&f->pool, &p->scheduling.anti_affinity) = own_term(f, ZONE));
	FORECAST(POD_MOVES, NO_SURGE "its anti-affinity leaves no node", CORDON("worker-3"),
	         *list_add(&f->pool, &p->scheduling.anti_affinity) = own_term(f, ZONE));
	FORECAST(POD_MOVES, SURGE, CORDON("worker-3"),
	         *list_add(&f->pool, &p->scheduling.anti_affinity) = own_term(f, HOSTNAME));
	FORECAST(POD_MOVES, NO_SURGE "its pod affinity leaves no node",
	         *list_add(&f->pool, &p->scheduling.affinity) = own_term(f, HOSTNAME));
	FORECAST(POD_MOVES, SURGE, spread_by_zone(f, p));
	FORECAST(POD_MOVES, NO_SURGE "its topology spread leaves no node", spread_by_zone(f, p),
	         CORDON("worker-3"));
}

static void
verdicts(void **state)
{
	struct table table = { &gate_drain_forecast, "old/worker-1", surging };

	ROW(MET, "1 pod will move, 1 by a surge", admission(f));
	ROW(BROKEN, "will-not-start: violates PodSecurity", admission(f)->refusal = "violates PodSecurity");
	ROW(BROKEN, "will-not-start: violates PodSecurity", admission(f)->refusal = "violates PodSecurity",
	    guard(f, "1", NULL, 1, 1));
	ROW(MET, "1 pod will move", admission(f)->refusal = "violates PodSecurity",
	    CRASH(POD(f, "shop/app-0")));
	ROW(UNKNOWN, "cannot read the dry runs",
	    fixture_fail(f, SOURCE_ADMISSION, NULL, FEED_FAILED, "HTTP 503"));
	ROW(UNKNOWN, "may need a surge: no news of network policies",
	    fixture_stale(f, SOURCE_POLICIES, NULL));
}

/* After the changes, the drain and its first outage must take this many seconds. */
#define TAKES(drain_s, outage_s, ...)                                                                        \
	do {                                                                                                 \
		struct fixture *f = surging();                                                               \
		struct pod *p = POD(f, "shop/app-0");                                                        \
                                                                                                             \
		(void)p;                                                                                     \
		__VA_ARGS__;                                                                                 \
		expect_times(f, drain_s, outage_s, __LINE__);                                                \
	} while (0)

static void
expect_times(struct fixture *f, double drain_s, double outage_s, int line)
{
	struct core *core = open_core(f);
	struct drain_estimate estimate = core_plan(core).items.at->estimate.drain;
	int64_t outage_ms = estimate.outages.len ? estimate.outages.at->ms : 0;

	core_free(core);
	fixture_free(f);
	if (estimate.ms != (int64_t)(drain_s * 1000) || outage_ms != (int64_t)(outage_s * 1000))
		fail_msg("line %d: %lld ms, with an outage of %lld", line, (long long)estimate.ms,
		         (long long)outage_ms);
}

static void
scale_to(struct fixture *f, int replicas)
{
	while (WORKLOAD(APP)->desired < replicas)
		hashed(f, add(f, APP, "worker-1"));
}

static void
timed(struct fixture *f, const char *key, int64_t ms)
{
	struct timing *timing = fact_new(struct timing);

	timing->fact.key = key;
	timing->ms = ms;
	store_put_take(&f->store, fixture_feed(f, SOURCE_TIMINGS, NULL), timing);
}

static void
estimates(void **state)
{
	TAKES(14, 0, (void)0);
	TAKES(44, 0, p->stop_s = 30);
	TAKES(15.5, 0, p->stop_s = 30, timed(f, APP, 2000));
	TAKES(71, 0, WORKLOAD(APP)->min_ready_ms = MINUTES(1));
	TAKES(31, 10.5, p->stop_s = 30, WORKLOAD(APP)->max_surge = NULL);
	TAKES(41.5, 41, p->stop_s = 30, fixture_add_claim(f, p, "pv"));
	TAKES(24, 0, scale_to(f, 2));
	TAKES(11, 0, needs_label(f, p));
	TAKES(84.5, 0, scale_to(f, 8), guard(f, NULL, "1", 8, 7));
	TAKES(43, 0, scale_to(f, 8), f->window.drain.surge = SURGE_ALL);
}

static void
list_in(struct fixture *f, struct kube_service *service, const struct pod *one, const struct pod *other)
{
	struct endpoint_slice *slice = fact_new(struct endpoint_slice);

	slice->fact.key = slice->fact.owner = service->fact.key;
	*list_add(&f->pool, &slice->ready) = str_hash(0, one->meta.uid);
	if (other)
		*list_add(&f->pool, &slice->ready) = str_hash(0, other->meta.uid);
	store_put_take(&f->store, fixture_feed(f, SOURCE_SLICES, NULL), slice);
}

static void
a_service_can_be_down_while_its_workload_is_up(void **state)
{
	struct fixture *f = surging();
	struct pod *primary = POD(f, "shop/app-0"), *standby = hashed(f, add(f, APP, "worker-2"));
	struct kube_service *by_hand = service_of(f, "by-hand", "app"),
			    *by_name = service_of(f, "by-name", "app");
	char found[200] = "";

	by_hand->pods = (struct selector){ 0 };
	by_name->pods = selector_of(f, "statefulset.kubernetes.io/pod-name", "app-0");
	list_in(f, by_hand, primary, NULL);
	list_in(f, by_name, primary, NULL);
	list_in(f, service_of(f, "read", "app"), primary, standby);
	list_in(f, service_of(f, "write", "app"), primary, NULL);
	service_of(f, "external-name", "app");

	struct core *core = open_core(f);
	struct drain_estimate estimate = core_plan(core).items.at->estimate.drain;

	EACH (outage, &estimate.outages)
		str_append(found, "%s %lld; ", outage->service, (long long)outage->ms);
	assert_string_equal(found, "shop/by-hand 0; shop/by-name 10500; shop/write 0; ");
	core_free(core);
	fixture_free(f);
}

static void
the_last_safe_start_leaves_time_for_the_rest_and_a_rollback(void **state)
{
	struct fixture *f = surging();

	add_replacement(f, REPLACE, "worker-2", "worker-4");
	f->window.ends_ms = FIXTURE_NOW_MS + MINUTES(60);
	timed(f, "test/join", MINUTES(10));

	struct core *core = open_core(f);
	struct window_plan plan = core_plan(core);
	const struct replacement_plan *first = &plan.items.at[0], *second = &plan.items.at[1];

	assert_in_range(second->estimate.ms - second->estimate.guessed_ms, MINUTES(10), MINUTES(11));
	assert_int_equal(plan.estimate_ms, first->estimate.ms + second->estimate.ms);
	assert_int_equal(second->last_start_ms, f->window.ends_ms - 2 * second->estimate.ms);
	assert_int_equal(first->last_start_ms, second->last_start_ms - first->estimate.ms);
	core_free(core);
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(who_gets_one),
		cmocka_unit_test(what_forbids_one),
		cmocka_unit_test(the_old_pod_still_counts),
		cmocka_unit_test(verdicts),
		cmocka_unit_test(estimates),
		cmocka_unit_test(a_service_can_be_down_while_its_workload_is_up),
		cmocka_unit_test(the_last_safe_start_leaves_time_for_the_rest_and_a_rollback),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
