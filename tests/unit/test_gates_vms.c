/* These are the gates' rules about what vSphere does by itself, and about its privileges. */
#include "core/actions/actions.h"
#include "tests/unit/gate_cases.h"

static struct power *
old_vm(struct fixture *f)
{
	return fixture_get(f, SOURCE_POWER, f->old, "");
}

static struct node *
old_node(struct fixture *f)
{
	return fixture_get(f, SOURCE_NODES, NULL, "worker-1");
}

/* A vMotion has unset the VM's boot time. */
static struct fixture *
migrated(void)
{
	struct fixture *f = fixture_replace(fixture_new(), "worker-1", "worker-4");

	old_vm(f)->booted = NULL;
	old_node(f)->boot_id = "first";
	fixture_set(f, &old_vm(f)->shape, "datastores", "fast");
	return fixture_begin(f);
}

static void
a_restart_shows_in_the_boot_id(void **state)
{
	struct table table = { &gate_old_vms, NULL, migrated };

	ROW(MET, "unchanged");
	ROW(BROKEN, "worker-1 was restarted", old_node(f)->boot_id = "second");
	ROW(MET, "", old_node(f)->boot_id = "");
	ROW(MET, "", old_node(f)->boot_id = "second", f->progress->old.power_touched = true);
	ROW(DOUBTFUL, "perhaps by a command", old_node(f)->boot_id = "second",
	    list_add(&f->pool, &f->progress->sent_effects)->kind = EFFECT_COMMAND);
}

static void
a_migration_is_no_stop(void **state)
{
	struct table table = { &gate_old_vms, NULL, worker };

	ROW(MET, "unchanged", old_vm(f)->booted = NULL);
	table.given = migrated;
	ROW(DOUBTFUL, "worker-1 datastores changed: fast -> slow",
	    fixture_set(f, &old_vm(f)->shape, "datastores", "slow"));
}

/* The cluster reviews no rights, so only vCenter's privileges are left to check. */
static struct fixture *
not_begun(void)
{
	struct fixture *f = fixture_replace(fixture_new(), "worker-1", "worker-4");

	*list_add(&f->pool, &f->replacement->steps) =
		(struct step){ .side = SIDE_OLD, .action = &action_power_off };
	fixture_fail(f, SOURCE_RIGHT, "get leases.coordination.k8s.io kube-system pitwall", FEED_ABSENT, "");
	return f;
}

static void
privileges_are_checked_beforehand(void **state)
{
	struct table table = { &gate_permissions, NULL, not_begun };

	ROW(SKIPPED, "reviews no rights");
	ROW(BROKEN, "lacks PowerOff on", fixture_add_name(f, &old_vm(f)->denied, "PowerOff"));
	ROW(DOUBTFUL, "not known: NotSupported", old_vm(f)->privileges_error = "NotSupported");
	ROW(UNKNOWN, "power state", fixture_feed(f, SOURCE_POWER, f->old)->state = FEED_LOADING);
	ROW(SKIPPED, "", fixture_add_name(f, &old_vm(f)->denied, "PowerOff"), f->replacement->steps.len = 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_shows_in_the_boot_id),
		cmocka_unit_test(a_migration_is_no_stop),
		cmocka_unit_test(privileges_are_checked_beforehand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
