/* Rook's pods that are tied to a host: in the forecast, the consents, the gates and the finish. */
#include "core/actions/occupancy.h"
#include "core/cluster/losses.h"
#include "core/cluster/rook.h"
#include "tests/unit/drain_fixture.h"
#include "tests/unit/forecast_cases.h"

#define OSD "ceph/osd-1"
#define MON "ceph/mon-1"
#define EXPORTER "ceph/exporter-1"
#define UNTIE(key) (POD(f, key)->scheduling.node_selector.len = 0)
#define DROP(key) fixture_delete(f, SOURCE_PODS, key)

/* Each pod has a Deployment of its own. Rook's example makes the OSDs and monitors critical. */
static struct pod *
add_tied(struct fixture *f, const char *part, const char *id, const char *node)
{
	const char *key = pool_printf(&f->pool, "ceph/%s-%s", part, id);
	const char *deployment = pool_printf(&f->pool, "Deployment/%s", key);

	fixture_add_workload(f, deployment, 1)->meta.created_ms = NODE(f, node)->meta.created_ms + 1;

	struct pod *pod = fixture_add_pod(f, key, node, deployment);

	fixture_set(f, &pod->meta.labels, "app", pool_printf(&f->pool, "rook-ceph-%s", part));
	fixture_set(f, &pod->meta.labels, "ceph_daemon_id", id);
	fixture_set(f, &pod->scheduling.node_selector, HOSTNAME, node);
	pod->priority_class = "system-node-critical";
	pod->host_data = str_eq(part, "osd") || str_eq(part, "mon");
	return pod;
}

static struct fixture *
with_ceph(struct fixture *f)
{
	static const char *const parts[] = { "osd", "mon", "exporter", "crashcollector" };

	for (int i = 1; i <= 3; i++) {
		for (size_t part = 0; part < COUNT(parts); part++)
			add_tied(f, parts[part], pool_printf(&f->pool, "%d", i),
			         pool_printf(&f->pool, "worker-%d", i));
	}
	return f;
}

static struct fixture *
ceph_replaced(void)
{
	return with_ceph(replaced());
}

static struct fixture *
ceph_drained(void)
{
	return with_ceph(drained());
}

/* The pod has been evicted, and its successor has found no node for ten minutes. */
static struct pod *
pend(struct fixture *f, const char *key)
{
	struct pod before = *POD(f, key);
	const char *set = pool_printf(&f->pool, "ReplicaSet/%s-rs", key);
	struct pod *pod = fixture_add_pod(f, key, NULL, set);

	pod->meta.uid = "successor";
	pod->meta.labels = before.meta.labels;
	pod->scheduling = before.scheduling;
	pod->priority_class = before.priority_class;
	return fixture_unready(pod, "Unschedulable", MINUTES(10));
}

/* Rook owns this budget, and swaps it for others once one OSD of a cordoned node is down. */
static void
add_osd_budget(struct fixture *f, int allowed)
{
	struct budget *budget = add_budget(f, "ceph/rook-ceph-osd", "rook-ceph-osd");

	budget->meta.owner_kind = "CephCluster";
	budget->meta.owner_name = "ceph";
	budget->max_unavailable = allowed ? "1" : "0";
	budget->expected = budget->healthy = 4;
	budget->desired_healthy = 4 - allowed;
	budget->allowed = allowed;
	add_tied(f, "osd", "4", "worker-1");
}

static void
tied_pods_end_with_the_node(void **state)
{
	given = ceph_replaced;
	FORECAST_OF(EXPORTER, POD_ENDS, "Rook ties it to this node; fix: -");
	FORECAST_OF("ceph/crashcollector-1", POD_ENDS, "Rook ties it to this node; fix: -");
	FORECAST_OF(OSD, POD_ENDS, "it loses the data of osd.1; fix: consent with drain.delete-local-data");
	FORECAST_OF(MON, POD_ENDS, "it loses the data of mon.1; fix: -",
	            f->window.drain.delete_local_data = true);
	FORECAST_OF(OSD, POD_ENDS, "osd.1", add_osd_budget(f, 1));
	FORECAST_OF("ceph/osd-4", POD_ENDS, "osd.4", add_osd_budget(f, 1));
	FORECAST_OF(OSD, POD_UNKNOWN, "unless its CephCluster", add_osd_budget(f, 0));
	FORECAST_OF("ceph/osd-2", POD_ENDS, "osd.2", add_osd_budget(f, 1),
	            add_replacement(f, REPLACE, "worker-2", "worker-5"));
	FORECAST_OF(OSD, POD_MOVES, "", UNTIE(OSD));
	FORECAST(POD_UNSCHEDULABLE, "", fixture_set(f, &p->scheduling.node_selector, HOSTNAME, "worker-1"));
	given = ceph_drained;
	FORECAST_OF(OSD, POD_ENDS, "this node; Ceph lacks osd.1 while the node is cordoned; fix: -");
}

static void
ceph_keeps_its_quorum_and_an_osd(void **state)
{
	struct table table = { &gate_drain_forecast, "old/worker-1", ceph_replaced };

	ROW(DOUBTFUL, "it loses the data of");
	ROW(BROKEN, "needs 2 ready monitors on other nodes, and has 1;", DROP("ceph/mon-3"));
	ROW(BROKEN, "fix: raise mon.count", DROP("ceph/mon-2"), DROP("ceph/mon-3"));
	ROW(BROKEN, "needs 3 ready monitors", add_tied(f, "mon", "4", "worker-1"));
	ROW(BROKEN, "needs 2 ready monitors",
	    fixture_set(f, &POD(f, "ceph/mon-3")->meta.labels, "mon_canary", "true"));
	ROW(DOUBTFUL, "and has 1; it loses the data of mon.1; fix: wait", pend(f, "ceph/mon-3"));
	ROW(BROKEN, "needs 1 ready OSD on other nodes, and has 0", DROP("ceph/osd-2"), DROP("ceph/osd-3"));
}

static const char *
lost(struct fixture *f)
{
	struct losses losses = losses_ahead(fixture_context(f));
	const char *text = "";

	EACH (loss, &losses)
		text = pool_printf(&f->pool, "%s--%s %s;", text, loss_flag(loss), loss->name);
	return text;
}

static void
one_consent_covers_the_daemons(void **state)
{
	static const char both[] = "--delete-local-data ceph/mon.1;--delete-local-data ceph/osd.1;";
	struct fixture *f = ceph_replaced();
	const char *key = losses_ahead(fixture_context(f)).at[1].key;

	assert_string_equal(lost(f), both);
	pend(f, OSD);
	assert_string_equal(losses_ahead(fixture_context(f)).at[1].key, key);
	FIRST->old.dead = true;
	assert_string_equal(lost(f), both);
	fixture_free(f);

	f = ceph_drained();
	assert_string_equal(lost(f), "");
	fixture_free(f);
}

static void
the_drain_evicts_them_and_awaits_no_successor(void **state)
{
	struct fixture *f = ceph_replaced();
	struct preview preview = confirm(f);

	assert_true(pairs_get(&preview.pods, OSD) && pairs_get(&preview.pods, EXPORTER));
	assert_int_equal(preview.workloads.len, 1);
	assert_string_equal(preview.workloads.at[0].workload, APP);
	CORDON("worker-1");
	assert_non_null(strstr(next(f), "evict " OSD));
	fixture_free(f);
}

/* Only an eviction asks Rook's budgets. */
static void
a_daemon_that_tolerates_the_cordon_still_needs_a_drain(void **state)
{
	struct fixture *f = replaced();

	DROP("shop/app-0");
	CORDON("worker-1");
	add_tied(f, "osd", "1", "worker-1");
	*list_add(&f->pool, &POD(f, OSD)->scheduling.tolerations) = (struct toleration){ .exists = true };

	struct action_context act = drain_context(f);

	assert_string_equal(machine_occupied(&act), OSD " still runs there: drain it first");
	fixture_free(f);
}

static struct fixture *
ceph_worker(void)
{
	return with_ceph(joined_worker());
}

/* The old OSD's Deployment now selects the new worker-1, where it fails for lack of its disk. */
static struct fixture *
ceph_taken_over(void)
{
	struct fixture *f = fixture_join(fixture_delete_node(with_ceph(swapped_worker())));

	NODE(f, "worker-1")->meta.created_ms = AGO(MINUTES(7));
	CRASH(POD(f, OSD));
	DROP("shop/web-a");
	return f;
}

static void
pods_healthy_still_sees_every_other_pod(void **state)
{
	struct table table = { &gate_pods_healthy, NULL, ceph_worker };

	ROW(MET, "ready", CORDON("worker-1"), pend(f, EXPORTER));
	ROW(DOUBTFUL, OSD " Unschedulable", CORDON("worker-1"), pend(f, OSD));
	ROW(DOUBTFUL, OSD, pend(f, OSD), fixture_delete_node(fixture_power_off(f)));
	ROW(DOUBTFUL, "ceph/", fixture_kill(f), pend(f, OSD));
	ROW(UNMET, "ceph/osd-2 CrashLoop", CORDON("worker-1"), pend(f, OSD), CRASH(POD(f, "ceph/osd-2")));
	ROW(UNMET, OSD " CrashLoop", CORDON("worker-1"), CRASH(POD(f, OSD)));
	ROW(UNMET, "ceph/osd-2", CORDON("worker-2"), pend(f, "ceph/osd-2"));
	ROW(UNMET, OSD, CORDON("worker-1"), pend(f, OSD), UNTIE(OSD));
	ROW(UNMET, "ceph/osd-4", CRASH(add_tied(f, "osd", "4", "worker-4")));
	table.given = ceph_taken_over;
	ROW(DOUBTFUL, OSD " CrashLoop");
	ROW(UNMET, "ceph/osd-4", CRASH(add_tied(f, "osd", "4", "worker-1")));
}

static void
an_uncordon_starts_the_timeout_afresh(void **state)
{
	struct fixture *f = ceph_worker();

	pend(f, OSD);
	assert_int_equal(fixture_evaluate(f, &gate_pods_healthy, NULL), UNMET);
	assert_int_equal(f->why.since_ms, 0);
	fixture_free(f);
}

static void
an_osd_that_is_left_over_is_a_follow_up_and_no_second_loss(void **state)
{
	struct fixture *f = ceph_taken_over();
	struct losses losses = { 0 };

	DROP(MON);
	add_tied(f, "osd", "4", "worker-1");
	assert_non_null(strstr(rook_follow_up(fixture_context(f)), "purge osd.1:"));
	losses_add_node(fixture_context(f), &losses, NODE(f, "worker-1"));
	assert_int_equal(losses.len, 1);
	assert_string_equal(losses.at[0].name, "ceph/osd.4");
	/* The site has moved the disk to the new machine. */
	POD(f, OSD)->ready = true;
	assert_null(rook_follow_up(fixture_context(f)));
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tied_pods_end_with_the_node),
		cmocka_unit_test(ceph_keeps_its_quorum_and_an_osd),
		cmocka_unit_test(one_consent_covers_the_daemons),
		cmocka_unit_test(the_drain_evicts_them_and_awaits_no_successor),
		cmocka_unit_test(a_daemon_that_tolerates_the_cordon_still_needs_a_drain),
		cmocka_unit_test(pods_healthy_still_sees_every_other_pod),
		cmocka_unit_test(an_uncordon_starts_the_timeout_afresh),
		cmocka_unit_test(an_osd_that_is_left_over_is_a_follow_up_and_no_second_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
