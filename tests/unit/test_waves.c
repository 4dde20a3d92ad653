/* A drain in waves whose leader does not simply leave. */
#include "tests/unit/drain_fixture.h"

#define APP "Deployment/shop/app"
#define LEADER "shop/app-0"
#define FOLLOWER "shop/db-0"

static struct pod *
add(struct fixture *f, const char *key, const char *node, const char *workload, int64_t cpu)
{
	struct pod *pod = fixture_add_pod(f, key, node, workload);

	set_amount(f, &pod->scheduling.requests, "cpu", cpu);
	return pod;
}

/*
 * The leader fits only on worker-2, where the follower would take its room. Another replica fills worker-3.
 */
static struct fixture *
tight(const char *app)
{
	struct fixture *f = sized_fixture();

	fixture_delete(f, SOURCE_PODS, "shop/web-a");
	fixture_add_workload(f, app, 2);
	if (str_eq(app, APP))
		((struct workload *)fixture_get(f, SOURCE_REPLICASETS, NULL, "shop/app-rs"))->desired = 2;
	fixture_add_workload(f, "StatefulSet/shop/db", 1);
	add(f, LEADER, "worker-1", app, 2500);
	add(f, FOLLOWER, "worker-1", "StatefulSet/shop/db", 1000);
	add(f, "shop/hog", "worker-2", NULL, 1500);
	add(f, "shop/app-1", "worker-3", app, 2500);
	add_replacement(f, DRAIN, "worker-1", NULL);
	NODE(f, "worker-1")->cordoned = true;
	return f;
}

static void
a_refused_leader_holds_up_nobody_under_a_waiver(void **state)
{
	struct fixture *f = tight(APP);

	confirm(f);
	assert_string_equal(next(f), "evict " LEADER);

	struct sent_effect *eviction = evicted(f, LEADER, OUTCOME_HELD);

	assert_string_equal(next(f), "wait: 0 of 2 pods evicted; " LEADER " is held: denied");
	eviction->outcome = OUTCOME_FAILED;
	assert_string_equal(next(f), "fail: evict " LEADER ": denied");
	*list_add(&f->pool, &f->run.overrides) =
		(struct override){ RECORD_WAIVE, gate_drain_forecast.name, fixture_context(f)->old->target.id,
		                   f->progress };
	assert_string_equal(next(f), "evict " FOLLOWER);
	fixture_delete(f, SOURCE_PODS, FOLLOWER);
	assert_string_equal(next(f), "fail: evict " LEADER ": denied");
	fixture_free(f);
}

static void
a_leader_that_is_terminating_at_a_resume_is_still_awaited(void **state)
{
	static const struct {
		const char *app, *successor;
		bool made; /* by the time of the resume */
	} cases[] = {
		{ "StatefulSet/shop/app", LEADER },
		{ APP, "shop/app-2" },
		{ APP, "shop/app-2", .made = true },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct fixture *f = tight(cases[i].app);

		confirm(f);
		evicted(f, LEADER, OUTCOME_DONE);
		POD(f, LEADER)->meta.deleting = true;
		if (cases[i].made)
			fixture_unready(add(f, cases[i].successor, NULL, cases[i].app, 2500), "Unschedulable",
			                0);
		for (int resumes = 0; resumes < 2; resumes++) {
			confirm(f);
			assert_string_equal(next(f), "wait: 1 of 2 pods evicted; wave 1: " LEADER
			                             " is yet to get a node");
		}
		add(f, cases[i].successor, "worker-2", cases[i].app, 2500)->meta.uid = "successor";
		assert_string_equal(next(f), "evict " FOLLOWER);
		fixture_free(f);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refused_leader_holds_up_nobody_under_a_waiver),
		cmocka_unit_test(a_leader_that_is_terminating_at_a_resume_is_still_awaited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
