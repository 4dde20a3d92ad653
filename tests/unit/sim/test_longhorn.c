/* Longhorn's replicas leave before their node does, and come back before a rollback takes the new node out.
 */
#include "tests/unit/sim/scripted.h"

#define NO_CANARY "canary: false\n"
#define ON(label) (1U << machine(label))
#define BOTH (ON("worker-1") | ON("worker-2"))
#define LONGHORN_NODE(label) (&sim->cluster->longhorn.nodes[machine(label)])
#define VOLUME(index) (&sim->cluster->longhorn.volumes[index])
#define BLANK NEW("worker-3", "23", ", fingerprint: none")
#define TWO_WORKERS                                                                                          \
	"replacements: [{runbook: rke2-worker, " PAIR                                                        \
	"}, {runbook: rke2-worker, " OLD("worker-2", "") ", " NEW("worker-4", "24", "") "}]\n"

static struct sim *
install(struct sim *sim)
{
	sim->cluster->longhorn.roles = ROLE_WORKER;
	sim_wait(sim, 10);
	return sim;
}

static void
add_volume(struct sim *sim, unsigned machines, bool attached)
{
	longhorn_add_volume(sim->cluster, machines, attached);
	sim_wait(sim, 5);
}

/* pvc-1 is attached and on both workers. pvc-2 is detached, and only on worker-1. */
static struct sim *
with_volumes(const char *text, const char *steps)
{
	struct sim *sim = install(begin(text, steps));

	add_volume(sim, BOTH, true);
	add_volume(sim, ON("worker-1"), false);
	return sim;
}

static void
expect_every_copy_kept(struct sim *sim)
{
	sim_wait(sim, 1);
	for (int i = 0; i < sim->cluster->longhorn.volume_count; i++)
		expect(VOLUME(i)->fewest_copies == VOLUME(i)->wanted);
}

static const char *
criterion(struct sim *sim, const char *name)
{
	EACH (each, &core_run(sim->core)->replacements.at[0].criteria) {
		if (str_eq(each->name, name))
			return each->done ? "done" : each->detail;
	}
	return "none";
}

static void
test_replicas_leave_before_the_cordon(void **state)
{
	static const char *const windows[][2] = {
		{ WORKER },
		{ TALOS("talos-rename", OLD("worker-1", "") ", " BLANK) },
		{ ONE("./own.yaml", PAIR),
		  JOIN LEAVE "- {do: power-off, node: old}\n- {do: delete-node, node: old}\n"
		             "- {await: [api-ready]}\n" },
	};

	for (size_t i = 0; i < COUNT(windows); i++) {
		struct sim *sim = with_volumes(windows[i][0], windows[i][1]);

		expect_ok(sim_run_to(sim, "evacuate"));
		expect_in(dialog(sim), "pvc-2 moves: worker-");
		sim_trace(sim);
		expect_ok(sim_start_step(sim));
		sim_wait(sim, 6);
		expect_in(sim_view(sim)->banner.headline, "2 replicas left; pvc-1 moves: its copy is at 40%");
		expect_ok(sim_run_to(sim, "drain"));
		expect_trace("evacuate worker-1, cordon worker-1");
		expect_ok(sim_run_to(sim, NULL));
		expect_every_copy_kept(sim);
		expect(!LONGHORN_NODE("worker-1")->uid);
		sim_free(sim);
	}
}

static void
test_nothing_is_asked_without_replicas_that_would_be_lost(void **state)
{
	for (int i = 0; i < 4; i++) {
		const char *windows[] = { WORKER, WORKER, ONE("drain", "old: {name: worker-1}"),
			                  "drain: {evacuate: false}\n" WORKER };
		struct sim *sim = begin(windows[i], NULL);

		if (i)
			add_volume(install(sim), i == 1 ? ON("worker-2") : BOTH, true);
		if (i == 1)
			LONGHORN_NODE("worker-1")->allows_scheduling = false;
		expect_ok(sim_run_to(sim, NULL));
		EACH (record, &sim->journal)
			expect(!str_eq(record_text(record, FIELD_ACTION), "evacuate"));
		expect_in(criterion(sim, "old node removed from Longhorn"),
		          i == 1   ? "done"
		          : i == 3 ? "delete its replicas, and then the Node"
		                   : "none");
		sim_free(sim);
	}
}

/* Longhorn would keep its Node, and hand the record of the old disk to a machine of the same name. */
static void
test_an_empty_node_is_closed_to_replicas(void **state)
{
	struct sim *sim = install(begin(TAKEOVER, NULL));

	add_volume(sim, ON("worker-2"), true);
	expect_ok(sim_run_to(sim, "evacuate"));
	expect_in(dialog(sim), "\"evictionRequested\":true");
	expect_ok(sim_run_to(sim, NULL));
	expect(LONGHORN_NODE("new/worker-1")->allows_scheduling);
	sim_free(sim);
}

static void
test_each_role_is_evacuated_before_its_own_drain(void **state)
{
	struct sim *sim = with_volumes(ONE("./own.yaml", PAIR),
	                               JOIN "- {do: drain, node: old, dead: true}\n"
	                                    "- {do: cordon, node: old, role: server}\n"
	                                    "- {do: drain, node: old, role: server}\n"
	                                    "- {do: cordon, node: old, role: worker}\n"
	                                    "- {do: drain, node: old, role: worker}\n"
	                                    "- {do: power-off, node: old}\n- {do: delete-node, node: old}\n");

	expect_ok(sim_run_to(sim, NULL));
	expect_in(sim_trace(sim), "evacuate worker-1, cordon worker-1");
	expect_every_copy_kept(sim);
	sim_free(sim);
}

static void
test_a_node_that_returns_is_listed_until_its_eviction_ends(void **state)
{
	struct sim *sim = install(begin(ONE("drain", "old: {name: worker-1}"), NULL));

	add_volume(sim, ON("worker-1"), true);
	expect_ok(sim_do(sim, "evacuate", "worker-1", NULL));
	expect_ok(sim_run_to(sim, NULL));
	expect_in(criterion(sim, "Longhorn's eviction ended"), "worker-1");
	sim_free(sim);
}

static void
test_a_last_replica_that_is_not_evacuated_needs_consent(void **state)
{
	static const char *const windows[] = {
		ONE("rke2-worker", OLD("worker-1", ", dead: true") ", " NEW("worker-3", "23", "")),
		"drain: {evacuate: false}\n" WORKER,
	};

	for (size_t i = 0; i < COUNT(windows); i++) {
		struct sim *sim = begin(windows[i], NULL);

		*LONGHORN_NODE("worker-1") = (struct fake_longhorn_node){ ++sim->cluster->serial, true };
		add_volume(install(sim), BOTH, false);
		add_volume(sim, ON("worker-1"), false);
		expect_in(dialog(sim), "Loses the last Longhorn replica of pvc-2, on worker-1");
		expect(!strstr(dialog(sim), "replica of pvc-1"));
		sim->withheld = CONSENT_LOCAL_DATA;
		expect(sim_start_step(sim));
		expect_trace("");
		sim->withheld = 0;
		if (!i) {
			sim_propose(sim, REQUEST_CANCEL, NULL, NULL, NULL);
			expect_ok(sim_run_to(sim, NULL));
			expect_in(criterion(sim, "old node removed from Longhorn"),
			          "keep the disks of worker-1, which holds the last replica of pvc-2");
		}
		sim_free(sim);
	}
}

static void
test_a_dead_node_is_not_evacuated(void **state)
{
	struct sim *sim = begin(
		ONE("rke2-worker", OLD("worker-1", ", dead: true") ", " NEW("worker-3", "23", "")), NULL);

	*LONGHORN_NODE("worker-1") = (struct fake_longhorn_node){ ++sim->cluster->serial, true };
	add_volume(install(sim), BOTH, true);
	expect_ok(sim_run_to(sim, NULL));
	expect(!strstr(sim_trace(sim), "evacuate"));
	expect_in(criterion(sim, "old node removed from Longhorn"), "delete its replicas");
	sim_free(sim);
}

/* The second node is cordoned from the first replacement on, and holds a last replica. */
static void
test_a_node_that_is_cordoned_already_is_evacuated(void **state)
{
	struct sim *sim = with_volumes("drain: {others: cordon}\n" TWO_WORKERS, NULL);

	add_volume(sim, ON("worker-2"), true);
	expect_ok(sim_run_to(sim, NULL));
	expect_in(criterion(sim, "old node removed from Longhorn"), "done");
	expect_ok(sim_run_to(sim, NULL));
	expect_in(sim_trace(sim), "evacuate worker-2");
	expect_every_copy_kept(sim);
	sim_free(sim);
}

static void
test_a_drain_by_name_does_not_count_on_the_evacuation(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	expect_ok(sim_run_to(sim, "evacuate"));
	expect_in(sim_do(sim, "drain", "worker-1", NULL), "holds the last healthy replica of pvc-2");
	expect(!strstr(sim_trace(sim), "evict"));
	sim_free(sim);
}

static void
test_a_replica_without_a_place_holds_the_node_until_that_is_waived(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	expect_ok(sim_run_to(sim, "evacuate"));
	sim->cluster->longhorn.full = ON("worker-3");
	sim_wait(sim, 3);
	expect_ok(sim_do(sim, "waive", "worker-3", "longhorn-node"));
	expect_in(sim_do(sim, "evacuate", "worker-1", NULL),
	          "pvc-1 blocked: no disk has room for it on worker-3");
	expect_ok(sim_do(sim, "waive", "worker-1", "evacuation"));
	expect_ok(sim_run_to(sim, NULL));
	expect_in(record_text(recorded(sim, RECORD_END, "evacuate"), FIELD_REASON),
	          "it keeps a replica of pvc-1");
	expect(VOLUME(1)->fewest_copies == 1);
	sim_free(sim);
}

static void
test_a_last_replica_without_a_place_is_refused_before_the_first_change(void **state)
{
	struct sim *sim =
		install(begin(ONE("./own.yaml", OLD("worker-1", "")),
	                      "- {do: command, name: c, run: set c, check: none, undo: none}\n" LEAVE
	                      "- {do: power-off, node: old}\n- {do: delete-node, node: old}\n"));

	sim->cluster->longhorn.full = ON("worker-2");
	add_volume(sim, ON("worker-1"), true);
	expect_in(sim_start_step(sim), "it is the last replica, and no disk has room for it on worker-2");
	expect_trace("");
	sim_free(sim);
}

static void
test_a_new_node_that_longhorn_finds_unfit_gets_nothing(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	sim->cluster->longhorn.unfit = ON("worker-3");
	expect_in(sim_run_to(sim, "run-canary"), "Missing packages: [open-iscsi]");
	sim->cluster->longhorn.unfit = 0;
	sim_wait(sim, 3);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

/* With a replica on every node, Longhorn's Node outlives the old machine and the new one inherits its disk.
 */
static void
test_a_takeover_of_a_node_whose_replica_cannot_move(void **state)
{
	struct sim *sim = install(begin(TAKEOVER, NULL));

	add_volume(sim, BOTH, true);
	expect_ok(sim_run_to(sim, "evacuate"));
	expect_in(dialog(sim), "1 of 2 replicas are left until the new node has one");
	expect_in(sim_run_to(sim, "run-canary"), "record of disk default is of an earlier machine");
	expect(!strstr(sim_trace(sim), "evacuate"));

	VOLUME(0)->replicas[machine("worker-1")].state = COPY_NONE;
	LONGHORN_NODE("worker-1")->uid = 0;
	sim_wait(sim, 3);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_wait(sim, 10);
	expect(longhorn_copies(sim->cluster, VOLUME(0)) == 2);
	sim_free(sim);
}

static void
test_a_takeover_of_an_emptied_node_gets_a_fresh_longhorn_node(void **state)
{
	struct sim *sim = install(begin(TAKEOVER, NULL));

	add_volume(sim, ON("worker-1"), false);
	expect_ok(sim_run_to(sim, NULL));
	expect_every_copy_kept(sim);
	expect(LONGHORN_NODE("new/worker-1")->allows_scheduling);
	sim_free(sim);
}

static void
test_a_rollback_allows_scheduling_only_if_it_was_allowed(void **state)
{
	for (int before = 0; before < 3; before++) {
		struct sim *sim = install(begin(WORKER, NULL));
		struct fake_longhorn_node *node = LONGHORN_NODE("worker-1");

		add_volume(sim, ON("worker-1"), true);
		sim->cluster->longhorn.stalled = true;
		expect_ok(sim_run_to(sim, "evacuate"));
		node->allows_scheduling = before == 0;
		node->evicting = before == 2;
		sim_wait(sim, 3);
		expect_ok(sim_start_step(sim));
		sim_wait(sim, 5);
		expect(node->evicting);
		sim->cluster->longhorn.stalled = false;
		expect_ok(sim_roll_back(sim));
		expect(node->allows_scheduling == (before == 0) && node->evicting == (before == 2));
		expect_every_copy_kept(sim);
		sim_free(sim);
	}
}

static void
test_a_rollback_names_a_last_replica_on_a_new_node_that_is_down(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	expect_ok(sim_run_to(sim, "cordon"));
	cluster_set_faults(sim->cluster, machine("worker-3"), FAULT_HUNG);
	sim_wait(sim, 90);
	expect_ok(sim_propose(sim, REQUEST_ROLLBACK, NULL, NULL, NULL));

	const char *lines = "";

	for (size_t i = 0; i < sim_view(sim)->proposal.line_count; i++)
		lines = pool_printf(&site.pool, "%s%s\n", lines, sim_view(sim)->proposal.lines[i].text);
	expect_in(lines, "keep the disks of worker-3, which holds the last replica of pvc-2");
	sim_free(sim);
}

static void
test_a_withdrawn_request_stops_the_step(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	sim->cluster->longhorn.stalled = true;
	expect_ok(sim_run_to(sim, "evacuate"));
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 5);
	LONGHORN_NODE("worker-1")->evicting = false;
	expect_in(sim_settle(sim), "someone has withdrawn the eviction");
	expect_ok(sim_resume(sim));
	expect_ok(sim_start_step(sim));
	sim_wait(sim, 5);
	expect(LONGHORN_NODE("worker-1")->evicting);
	sim->cluster->longhorn.stalled = false;
	expect_ok(sim_roll_back(sim));
	expect(LONGHORN_NODE("worker-1")->allows_scheduling);
	sim_free(sim);
}

static void
test_a_backing_image_is_awaited_until_that_is_waived(void **state)
{
	for (int waives = 0; waives < 2; waives++) {
		struct sim *sim = install(begin("timeouts: {evacuate: 20s}\n" WORKER, NULL));

		LONGHORN_NODE("worker-1")->has_backing_image = sim->cluster->longhorn.stalled = true;
		add_volume(sim, ON("worker-2"), false);
		expect_in(sim_run_to(sim, "cordon"), "1 backing image left");
		sim->cluster->longhorn.stalled = waives;
		if (waives)
			expect_ok(sim_do(sim, "waive", "worker-1", "evacuation"));
		expect_ok(sim_resume(sim));
		expect_ok(sim_run_to(sim, "cordon"));
		expect(LONGHORN_NODE("worker-1")->has_backing_image == waives);
		sim_free(sim);
	}
}

static void
test_a_replica_that_stays_keeps_only_its_own_backing_image(void **state)
{
	for (int backed = 0; backed < 2; backed++) {
		struct sim *sim = install(begin("timeouts: {evacuate: 20s}\n" TAKEOVER, NULL));

		LONGHORN_NODE("worker-1")->has_backing_image = sim->cluster->longhorn.stalled = true;
		longhorn_add_volume(sim->cluster, BOTH, true)->backed = backed;
		sim_wait(sim, 5);
		if (backed)
			expect_ok(sim_run_to(sim, "cordon"));
		else
			expect_in(sim_run_to(sim, "cordon"), "1 backing image left");
		sim_free(sim);
	}
}

static void
test_a_rollback_does_not_wait_for_a_right_that_the_user_lacks(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	expect_ok(sim_run_to(sim, "cordon"));
	sim->cluster->longhorn.forbidden = true;
	sim_wait(sim, 3);

	int64_t began_ms = sim->cluster->now_ms;

	expect_in(sim_roll_back(sim), "nodes.longhorn.io is forbidden");
	expect(sim->cluster->now_ms - began_ms < MINUTES(1));
	expect(!LONGHORN_NODE("worker-1")->evicting);
	expect_ok(sim_do(sim, "waive", "worker-3", "evacuation"));
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	sim_free(sim);
}

static void
test_a_refused_patch_does_not_lock_a_rollback_out(void **state)
{
	for (int i = 0; i < 4; i++) {
		struct sim *sim = install(begin(WORKER, NULL));
		bool evacuated = i / 2;

		add_volume(sim, BOTH, true);
		expect_ok(sim_run_to(sim, evacuated ? "cordon" : "evacuate"));
		sim->cluster->longhorn.refusal = i % 2 ? OUTCOME_NOT_NOW : OUTCOME_FAILED;
		if (evacuated) {
			expect_in(sim_roll_back(sim), "the patch is refused");
			expect_ok(sim_do(sim, "waive", "worker-1", "evacuation"));
			expect_ok(sim_do(sim, "waive", "worker-3", "evacuation"));
		}
		expect_ok(sim_roll_back(sim));
		expect_ok(mismatch_when_rolled_back(sim));
		expect_in(record_text(recorded(sim, RECORD_END, evacuated ? "cancel-evacuation" : "evacuate"),
		                      FIELD_REASON),
		          "the patch is refused");
		sim_free(sim);
	}
}

static void
test_no_disk_is_wiped_unasked_while_longhorn_cannot_be_read(void **state)
{
	struct sim *sim = with_volumes(TALOS("talos-rename", OLD("worker-1", "") ", " BLANK), NULL);

	expect_ok(sim_run_to(sim, "evacuate"));
	add_volume(sim, ON("worker-3"), false);
	sim->cluster->longhorn.forbidden = true;
	sim->withheld = CONSENT_LOCAL_DATA;
	sim_wait(sim, 3);
	expect_ok(sim_do(sim, "waive", "worker-3", "evacuation"));
	expect(sim_roll_back(sim));
	expect(!strstr(sim_trace(sim), "reset"));
	sim->withheld = 0;
	expect_ok(sim_roll_back(sim));
	sim_free(sim);
}

/* pvc-1 is only on worker-1, and no other node has room for it. */
static struct sim *
takeover_of_a_last_replica(void)
{
	struct sim *sim = install(begin(TAKEOVER, NULL));

	sim->cluster->longhorn.full = ON("worker-2");
	add_volume(sim, ON("worker-1"), false);
	expect_ok(sim_do(sim, "waive", "worker-1", "evacuation"));
	expect_ok(sim_do(sim, "waive", "worker-1", "storage-redundancy"));
	return sim;
}

static void
test_a_waiver_is_no_consent(void **state)
{
	struct sim *sim = takeover_of_a_last_replica();

	sim->withheld = CONSENT_LOCAL_DATA;
	expect(sim_run_to(sim, NULL));
	expect_trace("");
	sim_free(sim);
}

static void
test_a_rollback_brings_back_the_disk_that_a_takeover_left(void **state)
{
	struct sim *sim = takeover_of_a_last_replica();

	expect_in(sim_run_to(sim, NULL), "which hold the last replica of pvc-1; fix: roll back");
	sim->withheld = CONSENT_LOCAL_DATA;
	expect_ok(sim_roll_back(sim));
	expect(longhorn_copies(sim->cluster, VOLUME(0)) == 1);
	sim_free(sim);
}

static void
test_an_evacuation_that_cannot_help_does_not_count(void **state)
{
#define RETIRE LEAVE "- {do: power-off, node: old}\n- {do: delete-node, node: old}\n"
	static const char *const runbooks[] = { JOIN "- {do: evacuate, node: old, dead: true}\n" RETIRE,
		                                JOIN RETIRE "- {do: evacuate, node: old}\n" };

	for (size_t i = 0; i < COUNT(runbooks); i++) {
		struct sim *sim = with_volumes(ONE("./own.yaml", PAIR), runbooks[i]);

		sim->withheld = CONSENT_LOCAL_DATA;
		expect_ok(sim_run_to(sim, NULL));
		expect_every_copy_kept(sim);
		sim_free(sim);
	}
}

static void
restart_from(const struct checkpoint *checkpoint, bool forward)
{
	struct sim *sim = sim_restore(checkpoint, false);

	sim_wait(sim, 2);
	if (forward) {
		expect_ok(sim_resume(sim));
		expect_ok(sim_run_to(sim, NULL));
		expect_ok(mismatch_when_finished(sim));
	} else {
		if (core_run(sim->core)->latest->state != PROGRESS_ROLLED_BACK)
			expect_ok(sim_roll_back(sim));
		expect_ok(mismatch_when_rolled_back(sim));
		expect(LONGHORN_NODE("worker-1")->allows_scheduling && !LONGHORN_NODE("worker-1")->evicting);
	}
	expect_every_copy_kept(sim);
	expect_ok(rules_repeated(sim->cluster));
	sim_free(sim);
}

static void
test_a_kill_at_any_record_loses_no_copy(void **state)
{
	struct sim *sim = with_volumes(NO_CANARY WORKER, NULL);
	struct checkpoints checkpoints = { 0 };

	expect_ok(sim_run_to(sim, "evacuate"));
	sim_collect(sim, &checkpoints);
	expect_ok(sim_run_to(sim, "drain"));

	size_t forward = checkpoints.len;

	sim_trace(sim);
	expect_ok(sim_roll_back(sim));
	expect_in(sim_trace(sim),
	          "uncordon worker-1, cancel-evacuation worker-1, evacuate worker-3, cordon worker-3");
	for (size_t i = 0; i < checkpoints.len; i++) {
		if (i < forward)
			restart_from(&checkpoints.at[i], true);
		restart_from(&checkpoints.at[i], false);
	}
	sim_free(sim);
	vec_fini(&checkpoints);
}

/* The old node has a fresh Longhorn Node by then, which the replicas must wait for. */
static void
test_a_finished_replacement_is_rolled_back_with_its_replicas(void **state)
{
	struct sim *sim = with_volumes(WORKER, NULL);

	expect_ok(sim_run_to(sim, NULL));
	sim_wait(sim, 5);
	expect_ok(sim_roll_back(sim));
	expect_ok(mismatch_when_rolled_back(sim));
	expect_every_copy_kept(sim);
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_last_replica_without_a_place_is_refused_before_the_first_change),
		cmocka_unit_test(test_a_backing_image_is_awaited_until_that_is_waived),
		cmocka_unit_test(test_replicas_leave_before_the_cordon),
		cmocka_unit_test(test_nothing_is_asked_without_replicas_that_would_be_lost),
		cmocka_unit_test(test_a_dead_node_is_not_evacuated),
		cmocka_unit_test(test_a_refused_patch_does_not_lock_a_rollback_out),
		cmocka_unit_test(test_no_disk_is_wiped_unasked_while_longhorn_cannot_be_read),
		cmocka_unit_test(test_a_waiver_is_no_consent),
		cmocka_unit_test(test_a_rollback_brings_back_the_disk_that_a_takeover_left),
		cmocka_unit_test(test_an_evacuation_that_cannot_help_does_not_count),
		cmocka_unit_test(test_an_empty_node_is_closed_to_replicas),
		cmocka_unit_test(test_each_role_is_evacuated_before_its_own_drain),
		cmocka_unit_test(test_a_node_that_returns_is_listed_until_its_eviction_ends),
		cmocka_unit_test(test_a_last_replica_that_is_not_evacuated_needs_consent),
		cmocka_unit_test(test_a_replica_that_stays_keeps_only_its_own_backing_image),
		cmocka_unit_test(test_a_rollback_does_not_wait_for_a_right_that_the_user_lacks),
		cmocka_unit_test(test_a_node_that_is_cordoned_already_is_evacuated),
		cmocka_unit_test(test_a_drain_by_name_does_not_count_on_the_evacuation),
		cmocka_unit_test(test_a_replica_without_a_place_holds_the_node_until_that_is_waived),
		cmocka_unit_test(test_a_new_node_that_longhorn_finds_unfit_gets_nothing),
		cmocka_unit_test(test_a_takeover_of_a_node_whose_replica_cannot_move),
		cmocka_unit_test(test_a_takeover_of_an_emptied_node_gets_a_fresh_longhorn_node),
		cmocka_unit_test(test_a_rollback_allows_scheduling_only_if_it_was_allowed),
		cmocka_unit_test(test_a_rollback_names_a_last_replica_on_a_new_node_that_is_down),
		cmocka_unit_test(test_a_withdrawn_request_stops_the_step),
		cmocka_unit_test(test_a_kill_at_any_record_loses_no_copy),
		cmocka_unit_test(test_a_finished_replacement_is_rolled_back_with_its_replicas),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
