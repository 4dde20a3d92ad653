#include "core/distro/rke2/references.h"
#include "tests/unit/gate_cases.h"

#define SECOND "node/server-2"
#define THIRD "node/server-3"

/* The new server has added itself, and has no Node yet. */
static struct stage *
learning(void)
{
	struct stage *s = stage_start(server());

	stage_add_member(s, NULL, "10.0.0.40", true);
	return s;
}

static void
lose_quorum(struct stage *s)
{
	stage_silence(s, s->old);
	stage_silence(s, SECOND);
	ETCD(s, THIRD)->quorum = false;
}

static void
silence_all(struct stage *s)
{
	lose_quorum(s);
	stage_silence(s, THIRD);
}

/* This member's poll came just before the latest change. */
static struct etcd_report *
earlier(struct stage *s, const char *id)
{
	ETCD(s, id)->applied_index -= 10;
	return ETCD(s, id);
}

static void
health(void **state)
{
	struct table table = { &gate_etcd_health, NULL, server };

	ROW(MET, "3/3 voters, 1 to spare");
	ROW(MET, "3/3", stage_stale(s, SOURCE_NODES, NULL), stage_stale(s, SOURCE_API, NULL));
	ROW(UNMET, "server-2 does not answer: connection", stage_silence(s, SECOND));
	ROW(UNKNOWN, "server-2 does not answer", stage_stale(s, SOURCE_ETCD, SECOND));
	ROW(UNMET, "server-2 proves no quorum", ETCD(s, SECOND)->quorum = false);
	ROW(UNMET, "has no leader", ETCD(s, SECOND)->leader_id = 0);
	ROW(MET, "", earlier(s, SECOND)->leader_id = ETCD(s, THIRD)->member_id);
	ROW(UNMET, "NOSPACE", stage_add_name(s, &ETCD(s, SECOND)->alarms, "NOSPACE"));
	ROW(MET, "", ETCD(s, SECOND)->applied_index -= 5000);
	ROW(UNMET, "5001 entries behind", ETCD(s, SECOND)->applied_index -= 5001);
	ROW(MET, "", ETCD(s, SECOND)->applied_index -= 9000,
	    stage_feed(s, SOURCE_ETCD, SECOND)->seen_ms -= 2000);
	ROW(UNMET, "quorum is lost", lose_quorum(s));
	ROW(UNKNOWN, "cannot read etcd", silence_all(s));
	ROW(UNKNOWN, "cannot read etcd", silence_all(s), POWER(s, s->old)->on = ANSWER_NO);
	ROW(UNMET, "quorum is lost", stage_delete(s, SOURCE_NODES, "server-2"),
	    stage_delete(s, SOURCE_NODES, "server-3"), silence_all(s), POWER(s, s->old)->on = ANSWER_NO);
	ROW(DOUBTFUL, "server-1 does not answer", stage_kill(s));
	ROW(DOUBTFUL, "server-1 is powered off; 2/3 voters, 0 to spare", stage_power_off(s));
	ROW(MET, "2/2 voters, 0 to spare", stage_remove_member(s));
	ROW(UNMET, "server-4 has not joined", stage_start(s));
	table.given = stage_new;
	ROW(SKIPPED, "no RKE2 server");
}

static void
ambiguity(void **state)
{
	struct table table = { &gate_etcd_health, NULL, server };

	ROW(UNMET, "ambiguous: member server-3-0000000a at 10.0.0.13 has no Node",
	    stage_delete(s, SOURCE_NODES, "server-3"));
	ROW(UNMET, "ambiguous: server-1 has a member but no Node", stage_delete(s, SOURCE_NODES, "server-1"));
	ROW(UNMET, "ambiguous: server-5 has no member",
	    stage_add_node(s, "server-5", "5", "10.0.0.15", ROLE_SERVER));
	ROW(UNMET, "different clusters", ETCD(s, SECOND)->cluster_id++);
	ROW(UNMET, "different members", earlier(s, SECOND)->members.len--);
	ROW(UNMET, "not its own", ETCD(s, SECOND)->member_id = ETCD(s, THIRD)->member_id);
	ROW(UNMET, "ambiguous", s->progress->old.identity.member_id++);
	ROW(UNMET, "should not be", s->progress->old.expect.member = EXPECT_NO);
	ROW(UNMET, "ambiguous",
	    stage_set(s, &NODE(s, "server-2")->annotations, "etcd.rke2.cattle.io/node-name", "x"));
	ROW(MET, "3/3", NODE(s, "server-2")->annotations.len = 0);
}

static void
polls_may_differ_by_our_own_change(void **state)
{
	struct table table = { &gate_etcd_health, NULL, joined_server };

	ROW(MET, "4/4", earlier(s, SECOND)->members.len--);
	ROW(MET, "4/4", earlier(s, SECOND)->members.at[3].learner = true);
	ROW(UNMET, "different members", earlier(s, SECOND)->members.at[2].learner = true);
	ROW(MET, "3/4", s->progress->old.expect.member = EXPECT_EITHER, stage_silence(s, s->old));
	ROW(MET, "3/3", struct etcd_report before = *ETCD(s, SECOND); stage_remove_member(s);
	    earlier(s, SECOND)->members = before.members);
	ROW(UNMET, "server-4 has no Node yet", stage_delete(s, SOURCE_NODES, "server-4"));
}

static int64_t
disputed_ms(struct stage *s)
{
	expect_verdict(s, &gate_etcd_health, NULL, UNMET, "ambiguous", __LINE__);

	int64_t ms = s->why.disputed_ms;

	stage_free(s);
	return ms;
}

static void
only_an_ambiguity_that_nothing_explains_can_stop_early(void **state)
{
	struct stage *s = server();

	stage_add_member(s, "stray", "10.0.0.99", true);
	stage_feed(s, SOURCE_ETCD, SECOND)->seen_ms = AGO(4000);
	assert_int_equal(disputed_ms(s), AGO(4000));

	stage_add_member(s = server(), "stray", "10.0.0.99", true);
	stage_stale(s, SOURCE_NODES, NULL);
	assert_int_equal(disputed_ms(s), 0);

	s = server();
	ETCD(s, SECOND)->cluster_id++;
	stage_stale(s, SOURCE_NODES, NULL);
	assert_int_not_equal(disputed_ms(s), 0);

	/* The joiner, on another of its addresses. */
	stage_add_member(s = stage_start(server()), "server-4-0000000b", "10.9.0.40", true);
	assert_int_equal(disputed_ms(s), 0);

	stage_add_member(s = stage_start(server()), NULL, "10.9.0.40", true);
	stage_add_member(s, "stray", "10.0.0.99", false);
	assert_int_not_equal(disputed_ms(s), 0);
}

static void
a_learner_is_implicated(void **state)
{
	struct stage *s = learning();

	expect_verdict(s, &gate_etcd_health, NULL, UNMET, "server-4 is still a learner", __LINE__);
	assert_string_equal(s->why.node, "server-4");
	stage_free(s);
}

static void
a_takeover_never_shares_a_member(void **state)
{
	struct stage *s = swapped_server();
	const struct context *context = stage_context(s);

	assert_int_equal(etcd_member_of(&context->etcd, context->old)->member->id,
	                 UINT64_C(0xf00000000000a001));
	assert_null(etcd_member_of(&context->etcd, context->successor));
	context = stage_context(stage_join(stage_delete_node(s)));
	assert_null(etcd_member_of(&context->etcd, context->old));
	assert_string_equal(etcd_member_of(&context->etcd, context->successor)->member->name,
	                    "server-1-0000000b");
	stage_free(s);
}

static void
the_last_membership_outlives_its_members(void **state)
{
	struct stage *s = server();

	silence_all(s);

	const struct etcd_cluster *etcd = &stage_context(s)->etcd;

	assert_int_equal(etcd->voters, 3);
	assert_int_equal(etcd->healthy_voters, 0);
	assert_false(etcd->quorum || etcd->leaderless);
	stage_free(s);
}

static void
quorum_of_voters(void **state)
{
	struct table table = { &gate_etcd_quorum, "old", server };

	ROW(MET, "spare failures 1 now, 0 after");
	ROW(UNMET, "server-2 does not answer; 1 of 3", stage_silence(s, SECOND));
	ROW(UNMET, "no quorum", stage_stale(s, SOURCE_ETCD, SECOND));
	ROW(MET, "0 now, 0 after", stage_kill(s));
	ROW(UNMET, "quorum is lost", lose_quorum(s));
	ROW(UNKNOWN, "cannot read", silence_all(s));
	ROW(UNMET, "ambiguous", stage_add_member(s, "stray", "10.0.0.99", true));
	ROW(UNMET, "ambiguous", s->progress->old.identity.member_id++);
	ROW(MET, "no longer", stage_remove_member(s), silence_all(s));

	table.given = joined_server;
	ROW(MET, "1 now, 1 after removal, 0 if only powered off");
	/* Two of the three that remain would do, but not two of the four while its seat is kept. */
	ROW(UNMET, "2 of 4 voters", stage_silence(s, SECOND));
	table.given = learning;
	ROW(UNMET, "server-4 has not started: no other voter may go");

	table = (struct table){ &gate_etcd_quorum, SECOND, server };
	ROW(UNMET, "1 of 2 voters", stage_remove_member(s));
	ROW(UNMET, "1 of 3 voters", stage_kill(s));
	ROW(UNMET, "server-1 is leaving", s->progress->old.expect.power = EXPECT_EITHER);
}

static struct stage *
kubeadm(void)
{
	struct stage *s = stage_new();

	stage_add_node(s, "master-1", "master-1", "10.0.0.31", ROLE_CONTROL_PLANE);
	return stage_drain_only(s, "master-1");
}

static void
a_control_plane_may_run_etcd_without_a_label(void **state)
{
	struct table table = { &gate_etcd_quorum, "old", kubeadm };

	ROW(UNKNOWN, "no server to ask");
	ROW(MET, "not a member", s->replacement->distro = &distro_rke2);
}

static struct stage *
two_voters(void)
{
	return stage_remove_member(server());
}

static void
two_voters_become_one_only_by_removal(void **state)
{
	struct table table = { &gate_etcd_removal, SECOND, two_voters };

	ROW(MET, "0 now, 0 after");
	ROW(UNMET, "server-3 does not answer", stage_silence(s, THIRD));
	ROW(UNMET, "no quorum", stage_silence(s, SECOND));
	table.gate = &gate_etcd_quorum;
	ROW(UNMET, "no quorum, unless its member is removed first");
	table = (struct table){ &gate_etcd_removal, "old", server };
	ROW(UNMET, "1 of 3 voters", stage_silence(s, SECOND));
	table.given = joined_server;
	ROW(UNMET, "2 of 4 voters", stage_silence(s, SECOND));
}

/* Five voters, of which one that the window does not name is down. */
static struct stage *
four_of_five(void)
{
	struct stage *s = joined_server();

	stage_add_node(s, "server-5", "server-5", "10.0.0.15", ROLE_SERVER);
	stage_add_member(s, "server-5-0000000a", "10.0.0.15", false);
	return s;
}

static void
a_majority_is_not_enough(void **state)
{
	struct table table = { &gate_etcd_quorum, "old", four_of_five };

	ROW(UNMET, "server-5 does not answer: no other voter may go");
	ROW(UNMET, "no other voter may go", stage_silence(s, s->old));
	ROW(UNMET, "no other voter may go", s->replacement->old.dead = true);
	ROW(MET, "0 now, 0 after", stage_kill(s));
}

static void
quorum_of_others(void **state)
{
	struct table table = { &gate_etcd_quorum, "new", server };

	ROW(MET, "not a member yet", lose_quorum(s));
	ROW(UNMET, "ambiguous", stage_add_member(s, "by-hand", "10.0.0.40", false));
	ROW(MET, "not a member", stage_start(s));
	ROW(UNKNOWN, "", stage_start(s), silence_all(s));
	table.given = learning;
	ROW(MET, "a learner has no vote");
	ROW(MET, "a learner", s->progress->successor.identity.member_id = 1);
	table.given = swapped_server;
	ROW(MET, "not a member yet");

	table = (struct table){ &gate_etcd_quorum, "node/worker-2", stage_new };
	ROW(MET, "not a member");
	ROW(UNKNOWN, "nodes", stage_stale(s, SOURCE_NODES, NULL));
	table.id = SECOND;
	ROW(UNKNOWN, "no server to ask");
	table.id = "node/unheard-of";
	ROW(UNKNOWN, "no server to ask");
	table = (struct table){ &gate_etcd_quorum, THIRD, server };
	ROW(UNMET, "ambiguous", NODE(s, "server-3")->meta.labels.len = 0);
}

#define TAKEN(age_ms) s->run.snapshot = "/state/snap", s->run.snapshot_ms = AGO(age_ms)
#define FILE_AT(location, ready, time)                                                                       \
	stage_add_resource(                                                                                  \
		s, SOURCE_RESOURCES, SNAPSHOT_FILES, "file",                                                 \
		FIELDS("spec.location", location, "status.readyToUse", ready, "status.creationTime", time))

static void
snapshot(void **state)
{
	struct table table = { &gate_etcd_snapshot, NULL, server };

	ROW(UNMET, "none off the node");
	ROW(MET, "server token", TAKEN(MINUTES(60) - 1), stage_stale(s, SOURCE_RESOURCES, SNAPSHOT_FILES));
	ROW(UNMET, "old", TAKEN(MINUTES(60)));
	ROW(MET, "s3://b/f", TAKEN(MINUTES(90)), FILE_AT("s3://b/f", "true", "2027-01-15T07:30:00Z"));
	ROW(UNMET, "old", FILE_AT("s3://b/f", "true", "2027-01-15T06:30:00Z"));
	ROW(UNMET, "none", FILE_AT("s3://b/f", "false", "2027-01-15T07:30:00Z"));
	ROW(UNMET, "none", FILE_AT("file:///f", "true", "2027-01-15T07:30:00Z"));
	ROW(UNKNOWN, "no news", stage_stale(s, SOURCE_RESOURCES, SNAPSHOT_FILES));
	table.given = worker;
	ROW(SKIPPED, "no etcd node");
}

#define HOME(url) ((struct api *)stage_get(s, SOURCE_API, NULL, ""))->home = url

static void
what_names_a_retiring_server(void **state)
{
	struct table table = { &gate_server_address, "old", server };

	ROW(MET, "nothing uses its address", HOME("https://10.0.0.110:6443"));
	ROW(DOUBTFUL, "address: the kubeconfig", HOME("https://10.0.0.11:6443"));
	ROW(DOUBTFUL, "rke2.server", s->window.rke2.server = "https://Server-1.example.org:9345");
	ROW(DOUBTFUL, "server: on server-2",
	    stage_set(s, &HOST(s, SECOND)->config, "server", "https://10.0.0.11:9345"));
	table.given = swapped_server;
	ROW(MET, "nothing uses its address", HOME("https://10.0.0.11:6443"));
	table.given = worker;
	ROW(SKIPPED, "no server");
}

static struct stage *
retired(void)
{
	struct stage *s = stage_delete_node(stage_power_off(stage_remove_member(joined_server())));

	s->progress->resumed_ms = AGO(MINUTES(5));
	stage_feed(s, SOURCE_RESOURCES, NODE_LEASES);
	return s;
}

#define RENEWED(time)                                                                                        \
	stage_add_resource(s, SOURCE_RESOURCES, NODE_LEASES, "kube-node-lease/worker-2",                     \
	                   FIELDS("spec.renewTime", time))
#define UNREADY_FOR(ms)                                                                                      \
	NODE(s, "worker-2")->ready = ANSWER_NO, NODE(s, "worker-2")->ready_changed_ms = AGO(ms)

static void
every_node_outlives_the_server(void **state)
{
	struct table table = { &gate_all_nodes, NULL, retired };

	ROW(MET, "6 nodes", RENEWED("2027-01-15T07:59:58.123456Z"));
	ROW(UNMET, "worker-2 has not reported since server-1 left", RENEWED("2027-01-15T07:54:58.123456Z"));
	ROW(UNMET, "worker-2 is NotReady", UNREADY_FOR(MINUTES(1)));
	ROW(DOUBTFUL, "as it was before", UNREADY_FOR(MINUTES(6)));
	ROW(UNKNOWN, "", stage_stale(s, SOURCE_RESOURCES, NODE_LEASES));
	table.given = joined_server;
	ROW(SKIPPED, "no server");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(health),
		cmocka_unit_test(ambiguity),
		cmocka_unit_test(polls_may_differ_by_our_own_change),
		cmocka_unit_test(only_an_ambiguity_that_nothing_explains_can_stop_early),
		cmocka_unit_test(a_learner_is_implicated),
		cmocka_unit_test(a_takeover_never_shares_a_member),
		cmocka_unit_test(the_last_membership_outlives_its_members),
		cmocka_unit_test(quorum_of_voters),
		cmocka_unit_test(a_control_plane_may_run_etcd_without_a_label),
		cmocka_unit_test(a_majority_is_not_enough),
		cmocka_unit_test(quorum_of_others),
		cmocka_unit_test(snapshot),
		cmocka_unit_test(two_voters_become_one_only_by_removal),
		cmocka_unit_test(what_names_a_retiring_server),
		cmocka_unit_test(every_node_outlives_the_server),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
