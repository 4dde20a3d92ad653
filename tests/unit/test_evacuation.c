/* Where `plan` says that Longhorn's replicas will go, and what proves a new Longhorn Node. */
#include "core/spec/evacuation.h"
#include "tests/unit/forecast_fixture.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/longhorn_fixture.h"

#define VOLUME(name, workers) add_longhorn_volume(f, name, workers)

/* After the changes, the plan must have this verdict, and these words in "OLD: VOLUME OUTCOME: REASON; fix:
 * FIX". */
#define PLAN(go, words, ...)                                                                                 \
	do {                                                                                                 \
		struct fixture *f = install_longhorn(sized_fixture());                                       \
                                                                                                             \
		__VA_ARGS__;                                                                                 \
		expect_plan(f, go, words, __LINE__);                                                         \
		fixture_free(f);                                                                             \
	} while (0)

static void
expect_plan(struct fixture *f, bool go, const char *words, int line)
{
	struct core *core = open_core(f);
	struct window_plan plan = core_plan(core);
	const char *text = "";
	bool got = plan.go;

	EACH (item, &plan.items) {
		EACH (replica, &item->evacuation.replicas)
			text = pool_printf(&f->pool, "%s%s: %s\n", text, item->replacement->old.name,
			                   replica_forecast_text(replica, &f->pool));
	}
	EACH (finding, &plan.order.findings)
		text = pool_printf(&f->pool, "%s%s\n", text, finding->text);
	core_free(core);
	if (got != go || !(*words ? strstr(text, words) != NULL : !*text))
		fail_msg("line %d: %s \"%s\", not \"%s\"", line, got ? "go" : "no-go", text, words);
}

/* With no successor the cluster shrinks, and with the old name it is a takeover. */
static void
retire(struct fixture *f, const char *old, const char *successor)
{
	static const struct step evacuate = { "evacuate", SIDE_OLD, &action_evacuate };
	bool takeover = str_eq(old, successor);
	struct replacement *replacement = add_replacement(f, takeover ? TAKE_OVER : REPLACE, old, successor);
	size_t index = successor && !takeover;

	if (successor)
		list_add(&f->pool, &replacement->steps);
	for (size_t i = replacement->steps.len - 1; successor && i > index; i--)
		replacement->steps.at[i] = replacement->steps.at[i - 1];
	replacement->steps.at[index] = evacuate;
}

#define SHRINK retire(f, "worker-1", NULL)
#define REPLACED retire(f, "worker-1", "worker-4")
#define TAKEN_OVER retire(f, "worker-1", "worker-1")

static void
nodes_and_zones(void **state)
{
	PLAN(true, "", VOLUME("a", "23"), SHRINK);
	PLAN(true, "a moves: worker-3 has room", VOLUME("a", "12"), SHRINK);
	PLAN(false, "a blocked: every other node that takes replicas has one already, so 2 of 3",
	     VOLUME("a", "123"), SHRINK);
	PLAN(true, "a moves: worker-4 has room", VOLUME("a", "123"), REPLACED);
	PLAN(true, "a moves", VOLUME("a", "123"), SHRINK, SETTING("replica-soft-anti-affinity", "true"));
	PLAN(true, "a moves", VOLUME("a", "123"), SHRINK,
	     SET_VOLUME("a", "spec.replicaSoftAntiAffinity", "enabled"));
	PLAN(false, "a blocked", VOLUME("a", "123"), SHRINK, SETTING("replica-soft-anti-affinity", "true"),
	     SET_VOLUME("a", "spec.replicaSoftAntiAffinity", "disabled"));
	PLAN(false, "every other zone", VOLUME("a", "12"), SHRINK,
	     SETTING("replica-zone-soft-anti-affinity", "false"));
	PLAN(true, "a moves", VOLUME("a", "12"), SHRINK, SETTING("replica-zone-soft-anti-affinity", "false"),
	     SET_NODE("worker-3", "status.zone", "b"));
	PLAN(false, "a blocked", VOLUME("a", "12"), SHRINK,
	     SET_NODE("worker-3", "spec.allowScheduling", "false"));
	PLAN(false, "the cordoned worker-3", VOLUME("a", "12"), SHRINK, CORDON("worker-3"));
	PLAN(true, "a moves", VOLUME("a", "12"), SHRINK, CORDON("worker-3"),
	     SETTING("disable-scheduling-on-cordoned-node", "false"));
}

static void
tags_and_room(void **state)
{
#define TWO VOLUME("a", "12"), SHRINK
	PLAN(false, "tags of worker-3", TWO, SET_VOLUME("a", "spec.nodeSelector.0", "ssd"));
	PLAN(true, "a moves", TWO, SET_VOLUME("a", "spec.nodeSelector.0", "ssd"),
	     SET_NODE("worker-3", "spec.tags.0", "ssd"));
	PLAN(false, "tags of worker-3", TWO, SET_NODE("worker-3", "spec.tags.0", "ssd"),
	     SETTING("allow-empty-node-selector-volume", "false"));
	PLAN(false, "no schedulable disk", TWO, SET_VOLUME("a", "spec.diskSelector.0", "ssd"));
	PLAN(false, "no schedulable disk", TWO, SET_VOLUME("a", "spec.dataEngine", "v2"));
	PLAN(true, "a moves", TWO, SET_NODE("worker-3", DISK "storageScheduled", "90000000000"));
	PLAN(false, "no disk has room", TWO, SET_NODE("worker-3", DISK "storageScheduled", "90000000001"));
	PLAN(true, "a moves", TWO, SET_NODE("worker-3", DISK "storageScheduled", "90000000001"),
	     SETTING("storage-over-provisioning-percentage", "200"));
	PLAN(false, "no disk has room", TWO,
	     SET_NODE("worker-3", "spec.disks.disk.a.storageReserved", "90000000001"));
	PLAN(false, "no disk has room", TWO, SET_NODE("worker-3", DISK "storageAvailable", "30000000000"));
	PLAN(true, "a moves", TWO, SET_NODE("worker-3", DISK "storageAvailable", "30000000001"));
	PLAN(false, "b blocked: no disk has room", TWO, VOLUME("b", "12"),
	     SET_NODE("worker-3", DISK "storageScheduled", "85000000000"));
}

static void
replicas_that_stay(void **state)
{
	PLAN(true,
	     "a stays: every other node that takes replicas has one already, so 2 of 3 replicas are left "
	     "until the new",
	     VOLUME("a", "123"), TAKEN_OVER);
	PLAN(true, "until the volume is attached", VOLUME("a", "123"), TAKEN_OVER,
	     SET_VOLUME("a", "status.state", "detached"));
	PLAN(false, "it is the last replica, and Longhorn never moves a strict-local", VOLUME("a", "1"),
	     TAKEN_OVER, SET_VOLUME("a", "spec.dataLocality", "strict-local"));
	PLAN(true, "a stays", VOLUME("a", "123"), REPLACED, SET_VOLUME("a", "spec.numberOfReplicas", "4"));
	PLAN(true, "", VOLUME("a", "123"), SHRINK, SET_REPLICA("a-0", "spec.failedAt", "then"));
	PLAN(true, "", VOLUME("a", "123"), SHRINK, SET_REPLICA("a-0", "spec.diskID", "gone"));
	PLAN(true, "", VOLUME("a", "123"), SHRINK, f->window.drain.leaves_replicas = true);
	PLAN(false, "no news", VOLUME("a", "12"), SHRINK,
	     fixture_stale(f, SOURCE_RESOURCES, LONGHORN_SETTINGS));
}

static void
last_replicas_that_longhorn_leaves(void **state)
{
	PLAN(false, "a blocked: it is the last replica, and Longhorn evicts none", VOLUME("a", "1"), SHRINK,
	     SET_NODE("worker-1", DISK "conditions.Ready.status", "False"));
	PLAN(false, "a blocked: it is the last replica", VOLUME("a", "1"), REPLACED,
	     SET_REPLICA("a-0", "spec.failedAt", "then"), SET_VOLUME("a", "status.robustness", "faulted"));
}

static void
replicas_that_hold_the_drain(void **state)
{
#define STAYS VOLUME("a", "123"), TAKEN_OVER, fixture_delete(f, SOURCE_PODS, "shop/web-a")
#define POLICY(name) SETTING("node-drain-policy", name)
	PLAN(false, "fix: change Longhorn's node-drain-policy", STAYS, POLICY("block-for-eviction"));
	PLAN(true, "a moves", VOLUME("a", "12"), TAKEN_OVER, POLICY("block-for-eviction"));
	PLAN(true, "a stays", STAYS, CORDON("worker-2"));
	PLAN(false, "fix: uncordon worker-2", STAYS, CORDON("worker-2"), CORDON("worker-3"));
	PLAN(true, "a stays", STAYS, CORDON("worker-2"), CORDON("worker-3"), POLICY("always-allow"));
	PLAN(true, "a stays", STAYS, CORDON("worker-2"), CORDON("worker-3"),
	     POLICY("allow-if-replica-is-stopped"), SET_VOLUME("a", "status.state", "detached"));
}

/* People close a disk to new replicas some days before they replace its node. */
static void
a_closed_disk_is_not_inherited(void **state)
{
#define CLOSED SET_NODE("worker-1", "spec.disks.disk.a.allowScheduling", "false")
	PLAN(true, "a moves: worker-4", VOLUME("a", "123"), REPLACED, CLOSED,
	     SET_NODE("worker-1", DISK "storageScheduled", "10000000000"));
}

static void
later_replacements(void **state)
{
	PLAN(false, "worker-3: a blocked", VOLUME("a", "12"), SHRINK, retire(f, "worker-3", NULL));
	PLAN(true, "worker-2: a moves: worker-5", VOLUME("a", "123"), REPLACED,
	     retire(f, "worker-2", "worker-5"));
	PLAN(true, "worker-2: a stays", VOLUME("a", "123"), TAKEN_OVER, retire(f, "worker-2", "worker-2"));
	PLAN(false, "fix: set drain.others to avoid", VOLUME("a", "2"), SHRINK, retire(f, "worker-2", NULL),
	     retire(f, "worker-3", "worker-5"), f->window.drain.others = OTHERS_CORDONED);
}

/* worker-4 has joined in place of worker-1. */
static struct fixture *
joined(void)
{
	struct fixture *f = install_longhorn(fixture_replace(fixture_new(), "worker-1", "worker-4"));

	VOLUME("a", "12");
	SET_NODE("worker-1", "status.conditions.Multipathd.status", "False");
	SET_NODE("worker-1", "status.conditions.RequiredPackages.status", "True");
	fixture_join(fixture_begin(f));
	add_longhorn_node(f, "worker-4");
	SET_NODE("worker-4", "status.conditions.Multipathd.status", "True");
	return f;
}

static void
the_new_longhorn_node(void **state)
{
	struct table table = { &gate_longhorn_node, "new", joined };

#define NEW(field, value) SET_NODE("worker-4", field, value)
	ROW(MET, "1 disk", (void)0);
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_RESOURCES, LONGHORN_NODES));
	ROW(UNMET, "no Longhorn Node yet",
	    store_delete(&f->store, fixture_feed(f, SOURCE_RESOURCES, LONGHORN_NODES), "lh/worker-4"));
	ROW(UNMET, "not Ready", NEW("status.conditions.Ready.status", "False"));
	ROW(UNMET, "not reported Multipathd", NEW("status.conditions.Multipathd.status", ""));
	ROW(UNMET, "RequiredPackages fails", NEW("status.conditions.RequiredPackages.status", "False"));
	ROW(DOUBTFUL, "as on the old node", NEW("status.conditions.Multipathd.status", "False"));
	ROW(UNMET, "NFSClientInstalled fails", NEW("status.conditions.NFSClientInstalled.status", "False"));
	ROW(DOUBTFUL, "as on other nodes", NEW("status.conditions.NFSClientInstalled.status", "False"),
	    SET_NODE("worker-2", "status.conditions.NFSClientInstalled.status", "False"));
	ROW(UNMET, "may not schedule", NEW("spec.allowScheduling", "false"));
	ROW(UNMET, "may not schedule", NEW("spec.disks.disk.a.allowScheduling", "false"));
	ROW(UNMET, "is not schedulable", NEW(DISK "conditions.Schedulable.status", "False"));
	ROW(MET, "", NEW(DISK "conditions.Schedulable.status", "False"), NEW(DISK "storageScheduled", "9"));
	ROW(UNMET, "an earlier machine", NEW(DISK "conditions.Ready.status", "False"),
	    NEW(DISK "conditions.Ready.reason", "DiskFilesystemChanged"));
	ROW(UNMET, "keep its disks, which hold the last replica of b", VOLUME("b", "1"),
	    NEW(DISK "conditions.Ready.status", "False"),
	    NEW(DISK "conditions.Ready.reason", "DiskFilesystemChanged"));
	ROW(UNMET, "no Longhorn disk",
	    LONGHORN_OBJECT(f, LONGHORN_NODES, "worker-4", "status.conditions.Ready.status", "True"));

	table.given = joined_worker;
	ROW(SKIPPED, "no Longhorn", (void)0);
	ROW(SKIPPED, "does not run on it", VOLUME("a", "23"), install_longhorn(f),
	    store_delete(&f->store, fixture_feed(f, SOURCE_RESOURCES, LONGHORN_NODES), "lh/worker-1"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_and_zones),
		cmocka_unit_test(tags_and_room),
		cmocka_unit_test(replicas_that_stay),
		cmocka_unit_test(later_replacements),
		cmocka_unit_test(the_new_longhorn_node),
		cmocka_unit_test(last_replicas_that_longhorn_leaves),
		cmocka_unit_test(replicas_that_hold_the_drain),
		cmocka_unit_test(a_closed_disk_is_not_inherited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
