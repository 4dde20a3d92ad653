/* A drain in waves whose leader does not simply leave. */
#include "tests/unit/drain_stage.h"

#define APP "Deployment/shop/app"
#define LEADER "shop/app-0"
#define FOLLOWER "shop/db-0"

static struct pod *
add(struct stage *s, const char *key, const char *node, const char *workload, int64_t cpu)
{
	struct pod *pod = stage_add_pod(s, key, node, workload);

	set_amount(s, &pod->scheduling.requests, "cpu", cpu);
	return pod;
}

/*
 * The leader fits only on worker-2, where the follower would take its room. Another replica fills worker-3.
 */
static struct stage *
tight(const char *app)
{
	struct stage *s = sized_stage();

	stage_delete(s, SOURCE_PODS, "shop/web-a");
	stage_add_workload(s, app, 2);
	if (str_eq(app, APP))
		((struct workload *)stage_get(s, SOURCE_REPLICASETS, NULL, "shop/app-rs"))->desired = 2;
	stage_add_workload(s, "StatefulSet/shop/db", 1);
	add(s, LEADER, "worker-1", app, 2500);
	add(s, FOLLOWER, "worker-1", "StatefulSet/shop/db", 1000);
	add(s, "shop/hog", "worker-2", NULL, 1500);
	add(s, "shop/app-1", "worker-3", app, 2500);
	add_replacement(s, DRAIN, "worker-1", NULL);
	NODE(s, "worker-1")->cordoned = true;
	return s;
}

static void
a_refused_leader_holds_up_nobody_under_a_waiver(void **state)
{
	struct stage *s = tight(APP);

	confirm(s);
	assert_string_equal(next(s), "evict " LEADER);

	struct sent_effect *eviction = evicted(s, LEADER, OUTCOME_HELD);

	assert_string_equal(next(s), "wait: 2 of 2 pods left; " LEADER " is held: denied");
	eviction->outcome = OUTCOME_FAILED;
	assert_string_equal(next(s), "fail: evict " LEADER ": denied");
	*list_add(&s->pool, &s->run.overrides) =
		(struct override){ RECORD_WAIVE, gate_drain_forecast.name, stage_context(s)->old->target.id,
		                   s->progress };
	assert_string_equal(next(s), "evict " FOLLOWER);
	stage_delete(s, SOURCE_PODS, FOLLOWER);
	assert_string_equal(next(s), "fail: evict " LEADER ": denied");
	stage_free(s);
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
		struct stage *s = tight(cases[i].app);

		confirm(s);
		evicted(s, LEADER, OUTCOME_DONE);
		POD(s, LEADER)->meta.deleting = true;
		if (cases[i].made)
			stage_unready(add(s, cases[i].successor, NULL, cases[i].app, 2500), "Unschedulable",
			              0);
		for (int resumes = 0; resumes < 2; resumes++) {
			confirm(s);
			assert_string_equal(next(s), "wait: 2 of 2 pods left; wave 1: " LEADER
			                             " is yet to get a node");
		}
		add(s, cases[i].successor, "worker-2", cases[i].app, 2500)->meta.uid = "successor";
		assert_string_equal(next(s), "evict " FOLLOWER);
		stage_free(s);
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
