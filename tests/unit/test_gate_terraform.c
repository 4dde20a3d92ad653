#include "core/facts/drift.h"
#include "tests/unit/gate_cases.h"

static struct drift *
plan(struct stage *s)
{
	return stage_get(s, SOURCE_TERRAFORM, NULL, "");
}

static struct drift_finding *
find(struct stage *s, const char *machine, const char *kind, enum drift_level level)
{
	struct drift_finding *finding = list_add(&s->pool, &plan(s)->findings);

	*finding = (struct drift_finding){ .address = "vm.node",
		                           .key = pool_printf(&s->pool, "%s %s", machine, kind),
		                           .machine = machine,
		                           .kind = kind,
		                           .effect = kind,
		                           .level = level };
	return finding;
}

static void
create(struct stage *s, const char *machine)
{
	struct drift_creation *creation = list_add(&s->pool, &plan(s)->creations);

	*creation = (struct drift_creation){ "vm.new", machine };
	stage_add_name(s, &creation->names, machine);
}

static struct stage *
planned(void)
{
	struct stage *s = stage_replace(stage_new(), "worker-1", "worker-4");

	s->window.terraform.command = "plan";
	store_put_take(&s->store, stage_feed(s, SOURCE_TERRAFORM, NULL), fact_new(struct drift));
	return s;
}

static void
age(struct stage *s, int64_t ms)
{
	stage_feed(s, SOURCE_TERRAFORM, NULL)->seen_ms = AGO(ms);
}

static void
before_the_window(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };

	ROW(SKIPPED, "no Terraform plan", s->window.terraform.command = NULL);
	ROW(MET, "the plan is clean", create(s, "worker-4"));
	ROW(MET, "the plan of 6m ago is clean", plan(s)->planned_ms = AGO(MINUTES(6)));
	ROW(DOUBTFUL, "live node worker-2", create(s, "worker-2"));
	ROW(DOUBTFUL, "do not apply: worker-1: reboot", find(s, "worker-2", "timeout", DRIFT_REVIEW),
	    find(s, "worker-1", "reboot", DRIFT_DO_NOT_APPLY));
	ROW(UNKNOWN, "locked", stage_fail(s, SOURCE_TERRAFORM, NULL, FEED_FAILED, "locked"));
	ROW(UNKNOWN, "nodes", create(s, "worker-4"), stage_stale(s, SOURCE_NODES, NULL));
	ROW(MET, "clean", age(s, 2 * DRIFT_RUN_MS + DRIFT_REST_MS - 1));
	ROW(UNKNOWN, "no news", age(s, 2 * DRIFT_RUN_MS + DRIFT_REST_MS));
}

static void
during_it(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };
	const enum drift_level harm = DRIFT_DO_NOT_APPLY;

	ROW(DOUBTFUL, "do not apply", find(s, "worker-1", "reboot", harm), stage_begin(s));
	ROW(BROKEN, "new drift: worker-1: datastore", find(s, "worker-1", "reboot", harm), stage_begin(s),
	    find(s, "worker-1", "datastore", harm));
	ROW(BROKEN, "new drift", find(s, "worker-1", "reboot", harm), stage_begin(s),
	    plan(s)->findings.at->after = "8");
	ROW(BROKEN, "new drift", stage_begin(s), find(s, "worker-2", "reboot", harm));
	ROW(BROKEN, "new drift", stage_begin(s), find(s, "worker-1", "power", DRIFT_REVIEW));
	ROW(BROKEN, "new drift", stage_begin(s), find(s, "worker-1", "destroy", harm));
	ROW(BROKEN, "live node worker-2", stage_begin(s), create(s, "worker-2"));
	ROW(DOUBTFUL, "review", stage_begin(s), find(s, "worker-2", "timeout", DRIFT_REVIEW));
	ROW(DOUBTFUL, "review", stage_begin(s), find(s, "worker-1", "netbox", DRIFT_REVIEW));
	ROW(DOUBTFUL, "do not apply", stage_begin(s), find(s, "worker-2", "unmodelled-disk", harm));
	ROW(DOUBTFUL, "live node worker-4", create(s, "worker-4"), stage_join(stage_begin(s)));
	ROW(MET, "this window's", stage_power_on(stage_begin(s)), find(s, "worker-4", "power", DRIFT_REVIEW));
}

static void
once_the_old_vm_is_off(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };

	ROW(MET, "this window's", stage_power_off(stage_begin(s)), find(s, "worker-1", "power", DRIFT_REVIEW),
	    find(s, "worker-1", "destroy", DRIFT_DO_NOT_APPLY),
	    find(s, "worker-1", "vanished", DRIFT_REVIEW));
	ROW(DOUBTFUL, "boot the retired worker-1", stage_delete_node(stage_power_off(stage_begin(s))),
	    create(s, "worker-1"));
	ROW(DOUBTFUL, "boot the retired worker-1", stage_power_off(stage_begin(s)), create(s, "worker-1"));
	ROW(DOUBTFUL, "do not apply", find(s, "worker-1", "other", DRIFT_REVIEW),
	    stage_power_off(stage_begin(s)), plan(s)->findings.at->level = DRIFT_DO_NOT_APPLY);
}

static void
no_step_waits_for_a_newer_plan(void **state)
{
	struct stage *s = planned();

	find(s, "worker-1", "reboot", DRIFT_DO_NOT_APPLY);
	stage_evaluate(s, &gate_terraform, NULL);
	assert_true(s->why.slow);
	stage_evaluate(s, &gate_api_ready, NULL);
	assert_false(s->why.slow);
	stage_free(s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(before_the_window),
		cmocka_unit_test(during_it),
		cmocka_unit_test(once_the_old_vm_is_off),
		cmocka_unit_test(no_step_waits_for_a_newer_plan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
