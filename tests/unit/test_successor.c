/* Nothing goes until what replaces it works: the last ready pod, and the machine under it. */
#include "core/actions/occupancy.h"
#include "core/control/criteria.h"
#include "core/gates/observations.h"
#include "tests/unit/drain_fixture.h"
#include "tests/unit/forecast_fixture.h"

#define assert_has(text, words)                                                                              \
	do {                                                                                                 \
		const char *got = str_or(text, "(nothing)");                                                 \
                                                                                                             \
		if (!strstr(got, words))                                                                     \
			fail_msg("\"%s\" lacks \"%s\"", got, words);                                         \
	} while (0)

/* shop/app has this many pods, all on the cordoned worker-1, which is to be replaced. */
static struct fixture *
with_replicas(int count)
{
	struct fixture *f = replaced();

	for (int i = 1; i < count; i++)
		add(f, APP, "worker-1");
	SET->desired = count;
	CORDON("worker-1");
	f->progress->state = PROGRESS_OPEN;
	return f;
}

/* A pod of the operator's database shop/pg. */
static struct pod *
add_instance(struct fixture *f, const char *key, const char *node, const char *owner_uid)
{
	struct pod *pod = fact_new(struct pod);

	pod->fact.key = pod->meta.uid = key;
	pod->fact.node = node;
	pod->fact.owner = owner_uid;
	pod->meta = (struct meta){ "shop", key + strlen("shop/"), key, "Cluster", "pg" };
	pod->phase = node ? PHASE_RUNNING : PHASE_PENDING;
	pod->ready = node;
	store_put_take(&f->store, fixture_feed(f, SOURCE_PODS, NULL), pod);
	return pod;
}

static void
leave(struct fixture *f, const char *key)
{
	evicted(f, key, OUTCOME_DONE);
	fixture_delete(f, SOURCE_PODS, key);
}

static void
the_last_ready_pod_waits_for_a_steady_successor(void **state)
{
	struct fixture *f = with_replicas(3);

	assert_int_equal(confirm(f).outages.len, 0);
	assert_string_equal(next(f), "evict shop/app-0, evict shop/app-1");
	evicted(f, "shop/app-0", OUTCOME_PENDING);
	evicted(f, "shop/app-1", OUTCOME_UNKNOWN);
	assert_has(next(f), "app-2 is the last ready pod of shop/app");
	leave(f, "shop/app-0");
	leave(f, "shop/app-1");

	struct pod *successor = fixture_add_pod(f, "shop/app-3", "worker-2", APP);

	fixture_unready(successor, "ImagePullBackOff", 0)->message = "Back-off pulling image \"shop:2\"";
	assert_has(next(f), "waits for a successor: ImagePullBackOff: Back-off pulling image \"shop:2\"");
	successor->ready = true;
	assert_has(next(f), "only just become ready");
	successor->ready_changed_ms = AGO(SECONDS(3));
	successor->restarts = 1;
	successor->restarted_ms = AGO(SECONDS(4));
	assert_has(next(f), "only just become ready");
	successor->restarts = 0;
	assert_string_equal(next(f), "evict shop/app-2");
	fixture_free(f);
}

static void
the_wait_rests_on_the_pods_and_not_on_the_forecast(void **state)
{
	struct fixture *f = with_replicas(1);
	struct pod *other = add(f, APP, "worker-2");

	confirm(f);
	CRASH(other);
	assert_has(next(f), "last ready pod");
	fixture_delete(f, SOURCE_PODS, "shop/app-1");
	WORKLOAD(APP)->desired = 1;
	assert_has(next(f), "fail: shop/app-0 is now its workload's only pod");
	assert_has(confirm(f).lines.at[0].text, "Outage: shop/app is down");
	assert_string_equal(next(f), "evict shop/app-0");
	fixture_free(f);
}

static void
waive(struct fixture *f, const struct gate *gate)
{
	*list_add(&f->pool, &f->run.overrides) =
		(struct override){ RECORD_WAIVE, gate->name,
		                   machine_target_id(gate->scope ? fixture_context(f)->old : NULL),
		                   f->progress };
}

static void
a_resume_makes_no_outage_of_a_pod_that_was_kept(void **state)
{
	struct fixture *f = with_replicas(1);

	fixture_delete(f, SOURCE_PODS, "shop/app-0");
	add_instance(f, "shop/pg-2", "worker-1", "uid-pg");
	moved_add(&f->pool, &f->progress->moved, (struct moved){ "Cluster/shop/pg", 2, "uid-pg" });
	add(f, DB, "worker-1")->meta.deleting = true;
	add(f, DB, "worker-1");
	assert_int_equal(confirm(f).outages.len, 0);
	assert_has(next(f), "last ready pod");

	/* A waiver gives up on the workloads that are short, and on no other. */
	add(f, APP, "worker-1");
	add(f, APP, "worker-1");
	waive(f, &gate_workloads);
	assert_int_equal(confirm(f).outages.len, 2);
	assert_string_equal(next(f), "evict shop/app-1, evict shop/db-1, evict shop/pg-2");
	fixture_free(f);
}

static void
a_waived_budget_still_gets_its_eviction(void **state)
{
	struct fixture *f = with_replicas(1);

	guard(f, "1", NULL, 1, 1);
	waive(f, &gate_drain_forecast);
	confirm(f);
	assert_string_equal(next(f), "evict shop/app-0");
	fixture_free(f);
}

static void
a_rollback_keeps_a_pod_that_may_not_start_elsewhere(void **state)
{
	struct fixture *f = with_replicas(1);

	f->progress->action_run.rolls_back = true;
	confirm(f);
	assert_string_equal(next(f), "evict shop/app-0");
	SET->failure = "exceeded quota";
	confirm(f);
	assert_has(next(f), "fail: shop/app-0 is its workload's only pod, and may not start elsewhere");
	waive(f, &gate_workloads);
	confirm(f);
	assert_string_equal(next(f), "evict shop/app-0");
	fixture_free(f);
}

static void
each_set_of_a_blue_green_rollout_keeps_a_pod(void **state)
{
	struct fixture *f = with_replicas(2);

	add(f, "Deployment/shop/preview", "worker-2");

	struct workload *preview = WORKLOAD("ReplicaSet/shop/preview-rs");

	preview->meta.owner_kind = SET->meta.owner_kind = "Rollout";
	preview->meta.owner_name = SET->meta.owner_name;
	preview->fact.owner = SET->fact.owner;
	confirm(f);
	assert_string_equal(next(f), "evict shop/app-0");
	fixture_free(f);
}

static void
an_operators_pods_are_a_workload_too(void **state)
{
	struct fixture *f = with_replicas(1);

	fixture_delete(f, SOURCE_PODS, "shop/app-0");
	add_instance(f, "shop/pg-1", "worker-1", "uid-pg");
	add_instance(f, "shop/pg-2", "worker-1", "uid-pg");

	struct preview preview = confirm(f);

	assert_int_equal(moved_find(&preview.workloads, "Cluster/shop/pg")->ready, 2);
	assert_string_equal(moved_find(&preview.workloads, "Cluster/shop/pg")->uid, "uid-pg");
	moved_add(&f->pool, &f->progress->moved, (struct moved){ "Cluster/shop/pg", 2, "uid-pg" });
	assert_string_equal(next(f), "evict shop/pg-1");
	leave(f, "shop/pg-1");
	add_instance(f, "shop/pg-3", "worker-2", "uid-pg");
	assert_string_equal(next(f), "evict shop/pg-2");
	leave(f, "shop/pg-2");
	add_instance(f, "shop/pg-4", NULL, "uid-pg")->trouble = "Unschedulable";
	assert_string_equal(next(f), "wait: shop/pg 1/2 ready: Unschedulable");

	struct action_context act = drain_context(f);

	assert_has(machine_occupied(&act), "not back yet: shop/pg 1/2 ready");
	fixture_delete(f, SOURCE_PODS, "shop/pg-3");
	fixture_delete(f, SOURCE_PODS, "shop/pg-4");
	add_instance(f, "shop/pg-5", "worker-2", "uid-of-its-namesake");
	add_instance(f, "shop/pg-6", "worker-3", "uid-of-its-namesake");
	assert_string_equal(next(f), "done");
	fixture_free(f);
}

static void
add_warning(struct fixture *f, const char *object, const char *reason, const char *message)
{
	struct event *event = fact_new(struct event);

	*event = (struct event){ event->fact, "", object, reason, message, 1, FIXTURE_NOW_MS };
	event->fact.key = pool_printf(&f->pool, "%s.1", object);
	store_put_take(&f->store, fixture_feed(f, SOURCE_EVENTS, NULL), event);
}

static void
finalize(struct pod *pod)
{
	pod->meta.deleting = true;
	pod->phase = PHASE_FAILED;
	pod->finalizer = "x/y";
}

static struct fixture *
one_evicted(void)
{
	struct fixture *f = with_replicas(2);

	fixture_moved(f, APP, 2);
	fixture_delete(f, SOURCE_PODS, "shop/app-0");
	return f;
}

static void
a_stop_names_the_cause(void **state)
{
	struct table table = { &gate_workloads, NULL, one_evicted };

	ROW(SETTLING, "ReplicaSet app-rs cannot make a pod: exceeded quota", SET->failure = "exceeded quota");
	ROW(SETTLING, "no new pod yet: violates PodSecurity",
	    add_warning(f, "shop/app-rs", "FailedCreate", "violates PodSecurity"));
	ROW(SETTLING, "ContainerCreating: secret \"tls\" not found",
	    fixture_unready(add(f, APP, "worker-2"), "ContainerCreating", 0),
	    add_warning(f, "shop/app-2", "FailedMount", "secret \"tls\" not found"));
	ROW(SETTLING, "the finalizer x/y holds db-0", fixture_moved(f, DB, 1), add(f, APP, "worker-2"),
	    finalize(add(f, DB, "worker-1")));
}

static struct fixture *
hosted(void)
{
	struct fixture *f = with_replicas(1);

	moved_add(&f->pool, &f->progress->hosted, (struct moved){ APP, 1 });
	return f;
}

static void
a_drain_by_hand_is_awaited_too(void **state)
{
	struct table table = { &gate_workloads, NULL, hosted };

	ROW(MET, "none moved", CRASH(POD(f, "shop/app-0")));
	ROW(SETTLING, "shop/app 0/1 ready", fixture_delete(f, SOURCE_PODS, "shop/app-0"));
	ROW(SETTLING, "shop/app 0/1 ready", POD(f, "shop/app-0")->meta.deleting = true,
	    fixture_moved(f, APP, 0));
	ROW(MET, "1 moved", fixture_delete(f, SOURCE_PODS, "shop/app-0"), add(f, APP, "worker-2"));
	ROW(MET, "none moved", fixture_delete(f, SOURCE_PODS, "shop/app-0"),
	    NODE(f, "worker-1")->cordoned = false);
}

static void
a_dead_nodes_workloads_earn_a_tick_only_once_they_are_back(void **state)
{
	struct fixture *f = with_replicas(1);
	struct action_context act = drain_context(f);

	FIRST->old.dead = true;
	assert_has(machine_occupied(&act), "declared dead, but is Ready and runs shop/app-0");
	NODE(f, "worker-1")->ready = ANSWER_UNKNOWN;
	POD(f, "shop/app-0")->ready = false;
	assert_null(machine_occupied(&act));

	struct moved_list found = workloads_on_node(fixture_context(f), NODE(f, "worker-1"));

	assert_int_equal(moved_find(&found, APP)->ready, 1);
	assert_string_equal(moved_find(&found, APP)->uid, "uid-shop/app");
	moved_add(&f->pool, &f->progress->hosted, (struct moved){ APP, 1 });
	fixture_delete(f, SOURCE_NODES, "worker-1");
	fixture_delete(f, SOURCE_PODS, "shop/app-0");
	expect_verdict(f, &gate_workloads, NULL, DOUBTFUL, "shop/app 0/1 ready", __LINE__);
	assert_string_equal(workloads_left_down(fixture_context(f)), "shop/app 0/1 ready: no new pod yet");
	add(f, APP, "worker-2");
	assert_null(workloads_left_down(fixture_context(f)));
	fixture_free(f);
}

/* The drain has evicted shop/app's only pod, and its successor is on the same node. */
static struct pod *
come_back(struct fixture *f)
{
	confirm(f);
	fixture_moved(f, APP, 1);
	leave(f, "shop/app-0");
	return fixture_add_pod(f, "shop/app-1", "worker-1", APP);
}

static const char *
criterion(struct fixture *f, const char *name)
{
	struct criteria criteria = criteria_of(fixture_context(f));

	EACH (each, &criteria) {
		if (str_eq(each->name, name))
			return pool_printf(&f->pool, "%s: %s", each->done ? "done" : "open", each->detail);
	}
	return NULL;
}

static void
a_pod_that_comes_back_is_named_and_awaited(void **state)
{
	for (int by_name = 0; by_name < 2; by_name++) {
		struct fixture *f = with_replicas(1);
		struct pod *pod = come_back(f);
		struct preview preview = { &f->pool };

		assert_has(next(f), "fail: shop/app-1 arrived after the confirmation");
		pod->bound_by_owner = by_name;
		if (!by_name)
			list_add(&f->pool, &pod->scheduling.tolerations)->exists = true;
		assert_string_equal(next(f), "done");
		assert_has(criterion(f, "old node drained"), "open: worker-1 still has shop/app-1");

		struct action_context act = drain_context(f);

		assert_null(machine_occupied(&act));
		preview_remaining_pods(&act, &preview);
		assert_has(preview.lines.at[0].text, "Outage: shop/app-1 runs there past the cordon");

		/* It turns unready with its machine, and only the Node's removal frees it. */
		f->progress->old.expect.power = EXPECT_EITHER;
		pod->ready = false;
		expect_verdict(f, &gate_workloads, NULL, MET, "", __LINE__);
		fixture_delete(f, SOURCE_NODES, "worker-1");
		pod->ready = true;
		expect_verdict(f, &gate_workloads, NULL, SETTLING, "bound to worker-1, which is gone",
		               __LINE__);
		fixture_free(f);
	}
}

static void
no_machine_goes_off_under_a_volume_or_a_grace_period(void **state)
{
	struct fixture *f = with_replicas(1);
	struct pod *pod = come_back(f);
	struct action_context act = drain_context(f);

	list_add(&f->pool, &pod->scheduling.tolerations)->exists = true;
	fixture_add_claim(f, pod, "pv");
	assert_has(next(f), "fail: shop/app-1 runs on worker-1 with its claim data-app-1");
	assert_has(machine_occupied(&act), "with its claim data-app-1");
	pod->meta.deleting = true;
	fixture_add_pod(f, "shop/app-2", "worker-2", APP);
	assert_string_equal(machine_occupied(&act), "shop/app-1 is still shutting down there");
	pod->phase = PHASE_SUCCEEDED;
	assert_null(machine_occupied(&act));
	fixture_free(f);
}

static void
a_finalizer_on_a_finished_pod_holds_no_drain(void **state)
{
	struct fixture *f = with_replicas(1);
	struct pod *pod = POD(f, "shop/app-0");

	confirm(f);
	pod->meta.deleting = true;
	pod->finalizer = "x/y";
	assert_has(next(f), "is terminating");
	pod->phase = PHASE_FAILED;
	assert_string_equal(next(f), "done");
	fixture_free(f);
}

static void
a_webhooks_denial_backs_off(void **state)
{
	struct fixture *f = with_replicas(1);

	confirm(f);
	for (int64_t wait_ms = SECONDS(2); wait_ms <= SECONDS(16); wait_ms *= 2) {
		struct sent_effect *denied = evicted(f, "shop/app-0", OUTCOME_HELD);

		denied->ended_ms = AGO(wait_ms - 1);
		assert_has(next(f), "shop/app-0 is held: denied");
		denied->ended_ms = AGO(wait_ms);
		assert_string_equal(next(f), "evict shop/app-0");
	}
	fixture_free(f);
}

static void
a_warning_earns_no_tick(void **state)
{
	struct fixture *f = with_replicas(1);

	assert_has(criterion(f, "critical pods healthy"), "done");
	fixture_unready(fixture_add_job(f, add(f, DB, "worker-2"), 6), "ContainerCreating", SECONDS(1));
	assert_has(criterion(f, "critical pods healthy"), "done");
	fixture_unready(add_instance(f, "shop/pg-2", NULL, "uid-pg"), "Unschedulable", 0);
	assert_has(criterion(f, "critical pods healthy"), "open: shop/pg-2 Unschedulable");
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_ready_pod_waits_for_a_steady_successor),
		cmocka_unit_test(the_wait_rests_on_the_pods_and_not_on_the_forecast),
		cmocka_unit_test(a_resume_makes_no_outage_of_a_pod_that_was_kept),
		cmocka_unit_test(a_waived_budget_still_gets_its_eviction),
		cmocka_unit_test(a_rollback_keeps_a_pod_that_may_not_start_elsewhere),
		cmocka_unit_test(each_set_of_a_blue_green_rollout_keeps_a_pod),
		cmocka_unit_test(an_operators_pods_are_a_workload_too),
		cmocka_unit_test(a_stop_names_the_cause),
		cmocka_unit_test(a_drain_by_hand_is_awaited_too),
		cmocka_unit_test(a_dead_nodes_workloads_earn_a_tick_only_once_they_are_back),
		cmocka_unit_test(a_pod_that_comes_back_is_named_and_awaited),
		cmocka_unit_test(no_machine_goes_off_under_a_volume_or_a_grace_period),
		cmocka_unit_test(a_finalizer_on_a_finished_pod_holds_no_drain),
		cmocka_unit_test(a_webhooks_denial_backs_off),
		cmocka_unit_test(a_warning_earns_no_tick),

	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
