#include "platform/terraform/plan.h"
#include "tests/unit/gate_cases.h"

static struct drift *
plan(struct fixture *f)
{
	return fixture_get(f, SOURCE_TERRAFORM, NULL, "");
}

static struct drift_finding *
find(struct fixture *f, const char *machine, const char *kind, enum drift_level level)
{
	struct drift_finding *finding = list_add(&f->pool, &plan(f)->findings);

	*finding = (struct drift_finding){ .address = "vm.node",
		                           .key = pool_printf(&f->pool, "%s %s", machine, kind),
		                           .machine = machine,
		                           .kind = kind,
		                           .effect = kind,
		                           .level = level };
	return finding;
}

static void
create(struct fixture *f, const char *machine)
{
	struct drift_creation *creation = list_add(&f->pool, &plan(f)->creations);

	*creation = (struct drift_creation){ "vm.new", machine };
	fixture_add_name(f, &creation->names, machine);
}

static struct fixture *
planned(void)
{
	struct fixture *f = fixture_replace(fixture_new(), "worker-1", "worker-4");

	f->window.terraform.command = "plan";
	store_put_take(&f->store, fixture_feed(f, SOURCE_TERRAFORM, NULL), fact_new(struct drift));
	return f;
}

static void
age(struct fixture *f, int64_t ms)
{
	fixture_feed(f, SOURCE_TERRAFORM, NULL)->seen_ms = AGO(ms);
}

static void
before_the_window(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };

	ROW(SKIPPED, "no Terraform plan", f->window.terraform.command = NULL);
	ROW(MET, "the plan is clean", create(f, "worker-4"));
	ROW(MET, "the plan of 6m ago is clean", plan(f)->planned_ms = AGO(MINUTES(6)));
	ROW(DOUBTFUL, "live node worker-2", create(f, "worker-2"));
	ROW(DOUBTFUL, "do not apply: worker-1: reboot", find(f, "worker-2", "timeout", DRIFT_REVIEW),
	    find(f, "worker-1", "reboot", DRIFT_DO_NOT_APPLY));
	ROW(UNKNOWN, "locked", fixture_fail(f, SOURCE_TERRAFORM, NULL, FEED_FAILED, "locked"));
	ROW(UNKNOWN, "nodes", create(f, "worker-4"), fixture_stale(f, SOURCE_NODES, NULL));
	ROW(MET, "clean", age(f, 2 * DRIFT_RUN_MS + DRIFT_REST_MS - 1));
	ROW(UNKNOWN, "no news", age(f, 2 * DRIFT_RUN_MS + DRIFT_REST_MS));
}

static void
during_it(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };
	const enum drift_level harm = DRIFT_DO_NOT_APPLY;

	ROW(DOUBTFUL, "do not apply", find(f, "worker-1", "reboot", harm), fixture_begin(f));
	ROW(BROKEN, "new drift: worker-1: datastore", find(f, "worker-1", "reboot", harm), fixture_begin(f),
	    find(f, "worker-1", "datastore", harm));
	ROW(BROKEN, "new drift", find(f, "worker-1", "reboot", harm), fixture_begin(f),
	    plan(f)->findings.at->after = "8");
	ROW(BROKEN, "new drift", fixture_begin(f), find(f, "worker-2", "reboot", harm));
	ROW(BROKEN, "new drift", fixture_begin(f), find(f, "worker-1", "power", DRIFT_REVIEW));
	ROW(BROKEN, "new drift", fixture_begin(f), find(f, "worker-1", "destroy", harm));
	ROW(BROKEN, "live node worker-2", fixture_begin(f), create(f, "worker-2"));
	ROW(DOUBTFUL, "review", fixture_begin(f), find(f, "worker-2", "timeout", DRIFT_REVIEW));
	ROW(DOUBTFUL, "review", fixture_begin(f), find(f, "worker-1", "netbox", DRIFT_REVIEW));
	ROW(DOUBTFUL, "do not apply", fixture_begin(f), find(f, "worker-2", "unmodelled-disk", harm));
	ROW(DOUBTFUL, "live node worker-4", create(f, "worker-4"), fixture_join(fixture_begin(f)));
	ROW(MET, "this window's", fixture_power_on(fixture_begin(f)),
	    find(f, "worker-4", "power", DRIFT_REVIEW));
}

static void
once_the_old_vm_is_off(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };

	ROW(MET, "this window's", fixture_power_off(fixture_begin(f)),
	    find(f, "worker-1", "power", DRIFT_REVIEW), find(f, "worker-1", "destroy", DRIFT_DO_NOT_APPLY),
	    find(f, "worker-1", "vanished", DRIFT_REVIEW));
	ROW(DOUBTFUL, "boot the retired worker-1", fixture_delete_node(fixture_power_off(fixture_begin(f))),
	    create(f, "worker-1"));
	ROW(DOUBTFUL, "boot the retired worker-1", fixture_power_off(fixture_begin(f)),
	    create(f, "worker-1"));
	ROW(DOUBTFUL, "do not apply", find(f, "worker-1", "other", DRIFT_REVIEW),
	    fixture_power_off(fixture_begin(f)), plan(f)->findings.at->level = DRIFT_DO_NOT_APPLY);
}

#define UPDATE(name, before, after)                                                                          \
	"{'address': '" name "', 'type': 'vsphere_virtual_machine', 'change': {'actions': ['update'], "      \
	"'before': {'name': '" name "', " before "}, 'after': {'name': '" name "', " after "}}}"
#define OFF "'power_state': 'off', 'storage_policy_id': 'vsan', "
#define TIMEOUT(name, power) UPDATE(name, power "'poweron_timeout': 1", power "'poweron_timeout': 2")
#define SET(key, before, after) UPDATE("worker-1", "'" key "': " before, "'" key "': " after)
#define DISK(store) "[{'label': 'disk0', 'datastore_id': '" store "'}]"

/* The entries are JSON with single quotes. */
static void
read_plan(struct fixture *f, const char *changes, const char *outside)
{
	char *text = pool_printf(
		&f->pool, "{'format_version': '1.2', 'resource_changes': [%s], 'resource_drift': [%s]}",
		changes, outside);
	struct err err;

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';

	json_t *document = json_loads(text, 0, NULL);
	struct drift *drift = plan_read(document, &err);

	assert_non_null(drift);
	store_put_take(&f->store, fixture_feed(f, SOURCE_TERRAFORM, NULL), drift);
	json_decref(document);
}

static void
any_update_may_boot_a_vm_that_is_off(void **state)
{
	struct table table = { &gate_terraform, NULL, planned };
	const char *off = "do not apply: worker-1 poweron_timeout: boots the VM, which is off";

	ROW(DOUBTFUL, off, read_plan(f, TIMEOUT("worker-1", ""), ""), fixture_power_off(fixture_begin(f)),
	    read_plan(f, TIMEOUT("worker-1", OFF), ""));
	ROW(DOUBTFUL, off, fixture_power_off(fixture_begin(f)), read_plan(f, TIMEOUT("worker-1", OFF), ""));
	ROW(DOUBTFUL, "do not apply: worker-1 poweron_timeout: may boot the VM, which is retired",
	    read_plan(f, TIMEOUT("worker-1", ""), ""), fixture_power_off(fixture_begin(f)));
	ROW(DOUBTFUL, "do not apply: worker-1 power_state", fixture_power_off(fixture_begin(f)),
	    read_plan(f, SET("power_state", "'off'", "'on'"), ""));
	ROW(DOUBTFUL, "do not apply: template", fixture_begin(f), read_plan(f, TIMEOUT("template", OFF), ""));
	ROW(BROKEN, "new drift", read_plan(f, TIMEOUT("worker-1", ""), ""), fixture_begin(f),
	    read_plan(f, TIMEOUT("worker-1", OFF), ""));
	ROW(BROKEN, "new drift: worker-1 memory", fixture_power_off(fixture_begin(f)),
	    read_plan(f, UPDATE("worker-1", OFF "'memory': 1", OFF "'memory': 2"), ""));
}

static struct fixture *
begun(void)
{
	return fixture_begin(planned());
}

static void
the_daily_work_of_vsphere_and_of_backups_only_warns(void **state)
{
	struct table table = { &gate_terraform, NULL, begun };

	ROW(DOUBTFUL, "review: worker-1 custom_attributes",
	    read_plan(f, SET("custom_attributes", "{'101': 'Monday'}", "{}"), ""));
	ROW(DOUBTFUL, "review: worker-1 custom_attributes",
	    read_plan(f, "", SET("custom_attributes", "{'101': 'Sunday'}", "{'101': 'Monday'}")));
	ROW(DOUBTFUL, "review: worker-1 annotation", read_plan(f, SET("annotation", "'Saved'", "''"), ""));
	ROW(DOUBTFUL, "do not apply: worker-1 host_system_id",
	    read_plan(f, SET("host_system_id", "'b'", "'a'"), SET("host_system_id", "'a'", "'b'")));
	ROW(DOUBTFUL, "review: worker-1 datastore_id", read_plan(f, "", SET("datastore_id", "'a'", "'b'")));
	ROW(DOUBTFUL, "do not apply: worker-1 datastore_id",
	    read_plan(f, SET("datastore_id", "'b'", "'a'"), SET("datastore_id", "'a'", "'b'")));
	ROW(DOUBTFUL, "do not apply: worker-1 disk[0].datastore_id",
	    read_plan(f, SET("disk", DISK("b"), DISK("a")), SET("disk", DISK("a"), DISK("b"))));
	/* Here the configuration has changed, and not the VM. */
	ROW(BROKEN, "new drift", read_plan(f, SET("datastore_id", "'a'", "'b'"), ""));
	ROW(BROKEN, "new drift", read_plan(f, SET("resource_pool_id", "'a'", "'b'"), ""));
}

static void
no_step_waits_for_a_newer_plan(void **state)
{
	struct fixture *f = planned();

	find(f, "worker-1", "reboot", DRIFT_DO_NOT_APPLY);
	fixture_evaluate(f, &gate_terraform, NULL);
	assert_true(f->why.slow);
	fixture_evaluate(f, &gate_api_ready, NULL);
	assert_false(f->why.slow);
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(before_the_window),
		cmocka_unit_test(during_it),
		cmocka_unit_test(once_the_old_vm_is_off),
		cmocka_unit_test(any_update_may_boot_a_vm_that_is_off),
		cmocka_unit_test(the_daily_work_of_vsphere_and_of_backups_only_warns),
		cmocka_unit_test(no_step_waits_for_a_newer_plan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
