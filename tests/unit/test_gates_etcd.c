#include "core/distro/rke2/references.h"
#include "core/gates/resources.h"
#include "tests/unit/gate_cases.h"

#define SECOND "node/server-2"
#define THIRD "node/server-3"

/* The new server has added itself, and has no Node yet. */
static struct fixture *
learning(void)
{
	struct fixture *f = fixture_start(server());

	fixture_add_member(f, NULL, "10.0.0.40", true);
	return f;
}

static void
lose_quorum(struct fixture *f)
{
	fixture_silence(f, f->old);
	fixture_silence(f, SECOND);
	ETCD(f, THIRD)->quorum = false;
}

static void
silence_all(struct fixture *f)
{
	lose_quorum(f);
	fixture_silence(f, THIRD);
}

/* This member's poll came just before the latest change. */
static struct etcd_report *
earlier(struct fixture *f, const char *id)
{
	ETCD(f, id)->applied_index -= 10;
	return ETCD(f, id);
}

static void
health(void **state)
{
	struct table table = { &gate_etcd_health, NULL, server };

	ROW(MET, "3/3 voters, 1 to spare");
	ROW(MET, "3/3", fixture_stale(f, SOURCE_NODES, NULL), fixture_stale(f, SOURCE_API, NULL));
	ROW(UNMET, "server-2 does not answer: connection", fixture_silence(f, SECOND));
	ROW(UNKNOWN, "server-2 does not answer", fixture_stale(f, SOURCE_ETCD, SECOND));
	ROW(UNMET, "server-2 proves no quorum", ETCD(f, SECOND)->quorum = false);
	ROW(UNMET, "has no leader", ETCD(f, SECOND)->leader_id = 0);
	ROW(MET, "", earlier(f, SECOND)->leader_id = ETCD(f, THIRD)->member_id);
	ROW(UNMET, "NOSPACE", fixture_add_name(f, &ETCD(f, SECOND)->alarms, "NOSPACE"));
	ROW(MET, "", ETCD(f, SECOND)->applied_index -= 5000);
	ROW(UNMET, "5001 entries behind", ETCD(f, SECOND)->applied_index -= 5001);
	ROW(MET, "", ETCD(f, SECOND)->applied_index -= 9000,
	    fixture_feed(f, SOURCE_ETCD, SECOND)->seen_ms -= 2000);
	ROW(UNMET, "quorum is lost", lose_quorum(f));
	ROW(UNKNOWN, "cannot read etcd", silence_all(f));
	ROW(UNKNOWN, "cannot read etcd", silence_all(f), POWER(f, f->old)->on = ANSWER_NO);
	ROW(UNMET, "quorum is lost", fixture_delete(f, SOURCE_NODES, "server-2"),
	    fixture_delete(f, SOURCE_NODES, "server-3"), silence_all(f), POWER(f, f->old)->on = ANSWER_NO);
	ROW(DOUBTFUL, "server-1 does not answer", fixture_kill(f));
	ROW(DOUBTFUL, "server-1 is powered off; 2/3 voters, 0 to spare", fixture_power_off(f));
	ROW(MET, "2/2 voters, 0 to spare", fixture_remove_member(f));
	ROW(UNMET, "server-4 has not joined", fixture_start(f));
	table.given = fixture_new;
	ROW(SKIPPED, "no RKE2 server");
}

static void
ambiguity(void **state)
{
	struct table table = { &gate_etcd_health, NULL, server };

	ROW(UNMET, "ambiguous: member server-3-0000000a at 10.0.0.13 has no Node",
	    fixture_delete(f, SOURCE_NODES, "server-3"));
	ROW(UNMET, "ambiguous: server-1 has a member but no Node",
	    fixture_delete(f, SOURCE_NODES, "server-1"));
	ROW(UNMET, "ambiguous: server-5 has no member",
	    fixture_add_node(f, "server-5", "5", "10.0.0.15", ROLE_SERVER));
	ROW(UNMET, "different clusters", ETCD(f, SECOND)->cluster_id++);
	ROW(UNMET, "different members", earlier(f, SECOND)->members.len--);
	ROW(UNMET, "not its own", ETCD(f, SECOND)->member_id = ETCD(f, THIRD)->member_id);
	ROW(UNMET, "ambiguous", f->progress->old.identity.member_id++);
	ROW(UNMET, "should not be", f->progress->old.expect.member = EXPECT_NO);
	ROW(UNMET, "ambiguous",
	    fixture_set(f, &NODE(f, "server-2")->annotations, "etcd.rke2.cattle.io/node-name", "x"));
	ROW(MET, "3/3", NODE(f, "server-2")->annotations.len = 0);
}

static void
polls_may_differ_by_our_own_change(void **state)
{
	struct table table = { &gate_etcd_health, NULL, joined_server };

	ROW(MET, "4/4", earlier(f, SECOND)->members.len--);
	ROW(MET, "4/4", earlier(f, SECOND)->members.at[3].learner = true);
	ROW(UNMET, "different members", earlier(f, SECOND)->members.at[2].learner = true);
	ROW(MET, "3/4", f->progress->old.expect.member = EXPECT_EITHER, fixture_silence(f, f->old));
	ROW(MET, "3/3", struct etcd_report before = *ETCD(f, SECOND); fixture_remove_member(f);
	    earlier(f, SECOND)->members = before.members);
	ROW(UNMET, "server-4 has no Node yet", fixture_delete(f, SOURCE_NODES, "server-4"));
}

static int64_t
disputed_ms(struct fixture *f)
{
	expect_verdict(f, &gate_etcd_health, NULL, UNMET, "ambiguous", __LINE__);

	int64_t ms = f->why.disputed_ms;

	fixture_free(f);
	return ms;
}

static void
only_an_ambiguity_that_nothing_explains_can_stop_early(void **state)
{
	struct fixture *f = server();

	fixture_add_member(f, "stray", "10.0.0.99", true);
	fixture_feed(f, SOURCE_ETCD, SECOND)->seen_ms = AGO(4000);
	assert_int_equal(disputed_ms(f), AGO(4000));

	fixture_add_member(f = server(), "stray", "10.0.0.99", true);
	fixture_stale(f, SOURCE_NODES, NULL);
	assert_int_equal(disputed_ms(f), 0);

	f = server();
	ETCD(f, SECOND)->cluster_id++;
	fixture_stale(f, SOURCE_NODES, NULL);
	assert_int_not_equal(disputed_ms(f), 0);

	/* The joiner, on another of its addresses. */
	fixture_add_member(f = fixture_start(server()), "server-4-0000000b", "10.9.0.40", true);
	assert_int_equal(disputed_ms(f), 0);

	fixture_add_member(f = fixture_start(server()), NULL, "10.9.0.40", true);
	fixture_add_member(f, "stray", "10.0.0.99", false);
	assert_int_not_equal(disputed_ms(f), 0);
}

static void
a_learner_is_implicated(void **state)
{
	struct fixture *f = learning();

	expect_verdict(f, &gate_etcd_health, NULL, UNMET, "server-4 is still a learner", __LINE__);
	assert_string_equal(f->why.node, "server-4");
	fixture_free(f);
}

static void
a_takeover_never_shares_a_member(void **state)
{
	struct fixture *f = swapped_server();
	const struct context *context = fixture_context(f);

	assert_int_equal(etcd_member_of(&context->etcd, context->old)->member->id,
	                 UINT64_C(0xf00000000000a001));
	assert_null(etcd_member_of(&context->etcd, context->successor));
	context = fixture_context(fixture_join(fixture_delete_node(f)));
	assert_null(etcd_member_of(&context->etcd, context->old));
	assert_string_equal(etcd_member_of(&context->etcd, context->successor)->member->name,
	                    "server-1-0000000b");
	fixture_free(f);
}

static void
the_last_membership_outlives_its_members(void **state)
{
	struct fixture *f = server();

	silence_all(f);

	const struct etcd_cluster *etcd = &fixture_context(f)->etcd;

	assert_int_equal(etcd->voters, 3);
	assert_int_equal(etcd->healthy_voters, 0);
	assert_false(etcd->quorum || etcd->leaderless);
	fixture_free(f);
}

static void
quorum_of_voters(void **state)
{
	struct table table = { &gate_etcd_quorum, "old", server };

	ROW(MET, "spare failures 1 now, 0 after");
	ROW(UNMET, "server-2 does not answer; 1 of 3", fixture_silence(f, SECOND));
	ROW(UNMET, "no quorum", fixture_stale(f, SOURCE_ETCD, SECOND));
	ROW(MET, "0 now, 0 after", fixture_kill(f));
	ROW(UNMET, "quorum is lost", lose_quorum(f));
	ROW(UNKNOWN, "cannot read", silence_all(f));
	ROW(UNMET, "ambiguous", fixture_add_member(f, "stray", "10.0.0.99", true));
	ROW(UNMET, "ambiguous", f->progress->old.identity.member_id++);
	ROW(MET, "no longer", fixture_remove_member(f), silence_all(f));

	table.given = joined_server;
	ROW(MET, "1 now, 1 after removal, 0 if only powered off");
	/* Two of the three that remain would do, but not two of the four while it is still a member. */
	ROW(UNMET, "2 of 4 voters", fixture_silence(f, SECOND));
	table.given = learning;
	ROW(UNMET, "server-4 has not started: no other voter may go");

	table = (struct table){ &gate_etcd_quorum, SECOND, server };
	ROW(UNMET, "1 of 2 voters", fixture_remove_member(f));
	ROW(UNMET, "1 of 3 voters", fixture_kill(f));
	ROW(UNMET, "server-1 is leaving", f->progress->old.expect.power = EXPECT_EITHER);
}

static struct fixture *
kubeadm(void)
{
	struct fixture *f = fixture_new();

	fixture_add_node(f, "master-1", "master-1", "10.0.0.31", ROLE_CONTROL_PLANE);
	return fixture_drain_only(f, "master-1");
}

static void
a_control_plane_may_run_etcd_without_a_label(void **state)
{
	struct table table = { &gate_etcd_quorum, "old", kubeadm };

	ROW(UNKNOWN, "no server to ask");
	ROW(MET, "not a member", f->replacement->distro = &distro_rke2);
}

static struct fixture *
two_voters(void)
{
	return fixture_remove_member(server());
}

static void
two_voters_become_one_only_by_removal(void **state)
{
	struct table table = { &gate_etcd_removal, SECOND, two_voters };

	ROW(MET, "0 now, 0 after");
	ROW(UNMET, "server-3 does not answer", fixture_silence(f, THIRD));
	ROW(UNMET, "no quorum", fixture_silence(f, SECOND));
	table.gate = &gate_etcd_quorum;
	ROW(UNMET, "no quorum, unless its member is removed first");
	table = (struct table){ &gate_etcd_removal, "old", server };
	ROW(UNMET, "1 of 3 voters", fixture_silence(f, SECOND));
	table.given = joined_server;
	ROW(UNMET, "2 of 4 voters", fixture_silence(f, SECOND));
}

/* Five voters, of which one that the window does not name is down. */
static struct fixture *
four_of_five(void)
{
	struct fixture *f = joined_server();

	fixture_add_node(f, "server-5", "server-5", "10.0.0.15", ROLE_SERVER);
	fixture_add_member(f, "server-5-0000000a", "10.0.0.15", false);
	return f;
}

static void
a_majority_is_not_enough(void **state)
{
	struct table table = { &gate_etcd_quorum, "old", four_of_five };

	ROW(UNMET, "server-5 does not answer: no other voter may go");
	ROW(UNMET, "no other voter may go", fixture_silence(f, f->old));
	ROW(UNMET, "no other voter may go", f->replacement->old.dead = true);
	ROW(MET, "0 now, 0 after", fixture_kill(f));
}

static void
quorum_of_others(void **state)
{
	struct table table = { &gate_etcd_quorum, "new", server };

	ROW(MET, "not a member yet", lose_quorum(f));
	ROW(UNMET, "ambiguous", fixture_add_member(f, "by-hand", "10.0.0.40", false));
	ROW(MET, "not a member", fixture_start(f));
	ROW(UNKNOWN, "", fixture_start(f), silence_all(f));
	table.given = learning;
	ROW(MET, "a learner has no vote");
	ROW(MET, "a learner", f->progress->successor.identity.member_id = 1);
	table.given = swapped_server;
	ROW(MET, "not a member yet");

	table = (struct table){ &gate_etcd_quorum, "node/worker-2", fixture_new };
	ROW(MET, "not a member");
	ROW(UNKNOWN, "nodes", fixture_stale(f, SOURCE_NODES, NULL));
	table.id = SECOND;
	ROW(UNKNOWN, "no server to ask");
	table.id = "node/unheard-of";
	ROW(UNKNOWN, "no server to ask");
	table = (struct table){ &gate_etcd_quorum, THIRD, server };
	ROW(UNMET, "ambiguous", NODE(f, "server-3")->meta.labels.len = 0);
}

#define TAKEN(age_ms) f->run.snapshot = "/state/snap", f->run.snapshot_ms = AGO(age_ms)
#define FILE_AT(location, ready, time)                                                                       \
	fixture_add_resource(                                                                                \
		f, SOURCE_RESOURCES, SNAPSHOT_FILES, "file",                                                 \
		FIELDS("spec.location", location, "status.readyToUse", ready, "status.creationTime", time))

static void
snapshot(void **state)
{
	struct table table = { &gate_etcd_snapshot, NULL, server };

	ROW(UNMET, "none off the node");
	ROW(MET, "server token", TAKEN(MINUTES(60) - 1), fixture_stale(f, SOURCE_RESOURCES, SNAPSHOT_FILES));
	ROW(UNMET, "old", TAKEN(MINUTES(60)));
	ROW(MET, "s3://b/f", TAKEN(MINUTES(90)), FILE_AT("s3://b/f", "true", "2027-01-15T07:30:00Z"));
	ROW(UNMET, "old", FILE_AT("s3://b/f", "true", "2027-01-15T06:30:00Z"));
	ROW(UNMET, "none", FILE_AT("s3://b/f", "false", "2027-01-15T07:30:00Z"));
	ROW(UNMET, "none", FILE_AT("file:///f", "true", "2027-01-15T07:30:00Z"));
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_RESOURCES, SNAPSHOT_FILES));
	table.given = worker;
	ROW(SKIPPED, "no etcd node");
}

#define HOME(url) ((struct api *)fixture_get(f, SOURCE_API, NULL, ""))->home = url

static void
what_names_a_retiring_server(void **state)
{
	struct table table = { &gate_server_address, "old", server };

	ROW(MET, "nothing uses its address", HOME("https://10.0.0.110:6443"));
	ROW(DOUBTFUL, "address: the kubeconfig", HOME("https://10.0.0.11:6443"));
	ROW(DOUBTFUL, "rke2.server", f->window.rke2.server = "https://Server-1.example.org:9345");
	ROW(DOUBTFUL, "server: on server-2",
	    fixture_set(f, &HOST(f, SECOND)->config, "server", "https://10.0.0.11:9345"));
	table.given = swapped_server;
	ROW(MET, "nothing uses its address", HOME("https://10.0.0.11:6443"));
	table.given = worker;
	ROW(SKIPPED, "no server");
}

static struct fixture *
retired(void)
{
	struct fixture *f = fixture_delete_node(fixture_power_off(fixture_remove_member(joined_server())));

	f->progress->resumed_ms = AGO(MINUTES(5));
	fixture_feed(f, SOURCE_RESOURCES, NODE_LEASES);
	return f;
}

#define RENEWED(time)                                                                                        \
	fixture_add_resource(f, SOURCE_RESOURCES, NODE_LEASES, "kube-node-lease/worker-2",                   \
	                     FIELDS("spec.renewTime", time))
#define UNREADY_FOR(ms)                                                                                      \
	NODE(f, "worker-2")->ready = ANSWER_NO, NODE(f, "worker-2")->ready_changed_ms = AGO(ms)

static void
every_node_outlives_the_server(void **state)
{
	struct table table = { &gate_all_nodes, NULL, retired };

	ROW(MET, "6 nodes", RENEWED("2027-01-15T07:59:58.123456Z"));
	ROW(UNMET, "worker-2 has not reported since server-1 left", RENEWED("2027-01-15T07:54:58.123456Z"));
	ROW(UNMET, "worker-2 is NotReady", UNREADY_FOR(MINUTES(1)));
	ROW(DOUBTFUL, "as it was before", UNREADY_FOR(MINUTES(6)));
	ROW(UNKNOWN, "", fixture_stale(f, SOURCE_RESOURCES, NODE_LEASES));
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
